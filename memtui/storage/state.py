"""Our own data: the journal, and records such as the trash, pins, links and the review queue."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memtui.config import private_file
from memtui.errors import Busy, MemtuiError
from memtui.storage.database import WAIT_SECONDS, is_locked, transaction

FORMAT_VERSION = 1
SCHEMA = """
CREATE TABLE records (kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (kind, key));
CREATE TABLE operations (
    id INTEGER PRIMARY KEY AUTOINCREMENT, time REAL NOT NULL, actor TEXT NOT NULL, summary TEXT NOT NULL,
    undoes INTEGER, finished INTEGER NOT NULL);
CREATE INDEX unfinished ON operations (id) WHERE NOT finished;
CREATE TABLE edits (operation INTEGER NOT NULL, edit TEXT NOT NULL, before BLOB, after BLOB);
CREATE INDEX edits_by_operation ON edits (operation)
"""


class State:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = private_file(folder, "memtui.sqlite")
        self._local = threading.local()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection."""
        if not hasattr(self._local, "db"):
            with self._naming_damage():
                self._local.db = self._open()
        db: sqlite3.Connection = self._local.db
        return db

    def close(self) -> None:
        """This thread's connection, which is opened again when it is next needed."""
        self.db.close()
        del self._local.db

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            if is_locked(error):
                raise Busy(f"Another program keeps {self.path} locked. Try again later.") from None
            raise MemtuiError(
                f"Cannot open {self.path}, which holds the journal and the trash: {error}. "
                "Restore it from a backup, or move it away to start afresh. Your memories are not in it."
            ) from None

    def _rows(self, query: str, *values: str) -> list[Any]:
        with self._naming_damage():
            return self.db.execute(query, values).fetchall()

    def _open(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.path, timeout=WAIT_SECONDS, isolation_level=None)
        db.row_factory = sqlite3.Row
        if not _version(db):
            with transaction(db):
                if not _version(db):
                    for statement in (*SCHEMA.split(";"), f"PRAGMA user_version = {FORMAT_VERSION}"):
                        db.execute(statement)
        if _version(db) > FORMAT_VERSION:
            raise MemtuiError(f"{self.path} was written by a newer memtui. Upgrade memtui to open it.")
        return db

    def unfinished(self) -> list[str]:
        """Operations that are being applied, or that a kill cut short."""
        return [str(number) for (number,) in self._rows("SELECT id FROM operations WHERE NOT finished")]

    def records(self, kind: str) -> dict[str, Any]:
        rows = dict(self._rows("SELECT key, value FROM records WHERE kind = ? ORDER BY rowid", kind))
        return dict(zip(rows, json.loads(f"[{','.join(rows.values())}]"), strict=True))  # one call is much quicker

    def record(self, kind: str, key: str) -> Any:
        rows = self._rows("SELECT value FROM records WHERE kind = ? AND key = ?", kind, key)
        return json.loads(rows[0][0]) if rows else None

    def keep(self, kind: str, values: dict[str, Any]) -> None:
        """Set records (None deletes one) outside the journal. What undo must reverse goes through a plan."""
        with transaction(self.db) as db:
            for key, value in values.items():
                db.execute("DELETE FROM records WHERE kind = ? AND key = ?", [kind, key])
                if value is not None:
                    db.execute("INSERT INTO records VALUES (?, ?, ?)", [kind, key, json.dumps(value)])


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])
