"""The SQLite file behind listing and search. It can be deleted at any time."""

import os
import sqlite3
import threading
from contextlib import suppress

from memtui.config import private_file
from memtui.database import WAIT_SECONDS, is_locked, transaction
from memtui.search import words

NAME = "catalog-2.sqlite"  # a new schema or a new reading of the stores takes a new number
SCHEMA = """
CREATE TABLE shelves (store TEXT, root TEXT, shelf TEXT, fingerprint BLOB, PRIMARY KEY (store, root));
CREATE TABLE stamps (store TEXT, root TEXT, stamps BLOB, PRIMARY KEY (store, root));
CREATE TABLE homes (home TEXT PRIMARY KEY, project TEXT);
CREATE TABLE leads (store TEXT, lead BLOB, PRIMARY KEY (store, lead));
CREATE TABLE memories (
    row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, store TEXT, root TEXT, scope TEXT, home TEXT, project TEXT,
    type TEXT, status TEXT, pinned INTEGER, modified REAL, title TEXT, superseded INTEGER, supersedes INTEGER,
    digest BLOB);
CREATE TABLE tags (row INTEGER, tag TEXT, PRIMARY KEY (row, tag)) WITHOUT ROWID;
CREATE TABLE contents (row INTEGER PRIMARY KEY, path TEXT, fields TEXT, body TEXT);
CREATE INDEX by_id ON memories (id);
CREATE INDEX by_age ON memories (modified, status);
CREATE INDEX by_project ON memories (project, scope, store, status);
CREATE INDEX by_path ON contents (path)
"""


class Cache:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = os.path.join(folder, NAME)
        self._local = threading.local()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection, opened again if the file was deleted or replaced."""
        identity = os.stat(private_file(self.folder, NAME)).st_ino
        if getattr(self._local, "identity", None) != identity:
            self._local.db, self._local.identity = self._open(), identity
        db: sqlite3.Connection = self._local.db
        return db

    def _open(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
        db.execute("PRAGMA synchronous = NORMAL")
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            db.execute("PRAGMA journal_mode = WAL")
            with transaction(db):
                if not db.execute("PRAGMA user_version").fetchone()[0]:
                    for statement in (*SCHEMA.split(";"), *words.SCHEMA, "PRAGMA user_version = 1"):
                        db.execute(statement)
        return db

    def discard(self, error: sqlite3.Error) -> bool:
        """Delete the cache if this error says that it is damaged."""
        if is_locked(error):
            return False
        self._local.__dict__.clear()
        for suffix in ("", "-wal", "-shm"):
            with suppress(FileNotFoundError):
                os.remove(self.path + suffix)
        return True
