"""SQLite files of ours that can be deleted or damaged at any time, and then start afresh."""

import json
import os
import re
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from memtui.config import private_file
from memtui.errors import MemtuiError
from memtui.storage.database import WAIT_SECONDS, OwnConnection, is_locked, primary_code, transaction

T = TypeVar("T")
RELEASE_TRIES = 100


class Cache:
    """One disposable SQLite file, with a connection for each thread. It is opened on first use."""

    def __init__(self, folder: str, name: str, schema: Sequence[str]) -> None:
        self.folder, self._name, self._schema = folder, name, schema
        self.path = os.path.join(folder, name)
        self._local = threading.local()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection, opened again if the file was deleted or replaced."""
        local, identity = self._local, self._identity()
        if getattr(local, "identity", None) != identity:
            local.db = OwnConnection(self.path)
            local.identity, local.ready = identity, False
        db: sqlite3.Connection = local.db
        if not local.ready:
            self._prepare(db)
            local.ready = True
        return db

    def version(self) -> object:
        """Return a value that differs after any write, whoever made it."""
        db = self.db
        return db, db.execute("PRAGMA data_version").fetchone(), db.total_changes

    def rows(self, statement: str, *values: object) -> list[Any]:
        """Run one statement and return its rows. A damaged cache is emptied first."""
        return self.retrying(lambda: self.db.execute(statement, values).fetchall())

    def retrying(self, use: Callable[[], T], refill: Callable[[], object] = lambda: None) -> T:
        """Return `use()`. If that finds the cache damaged, start it afresh and try once more.

        Only the outermost call does so, since what it has read so far may mean nothing in the new cache.
        """
        if getattr(self._local, "retrying", False):
            return use()
        self._local.retrying = True
        try:
            return use()
        except sqlite3.DatabaseError as error:
            if not self._discard(error):
                raise
            refill()
            return use()
        finally:
            self._local.retrying = False

    def _discard(self, error: sqlite3.Error) -> bool:
        """Delete the cache if this error says that it is damaged."""
        if is_locked(error):
            return False
        if primary_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
            raise MemtuiError(f"Cannot use {self.path}: {error}. Check that its disk has room.") from None
        damaged = getattr(self._local, "identity", None)
        for _ in range(RELEASE_TRIES):
            with suppress(PermissionError):  # Windows deletes no open file, but others close it as they meet the damage
                self._delete(damaged)
                return True
            time.sleep(0.05)
        raise MemtuiError(f"{self.path} is damaged and cannot be deleted. Close every memtui, and try again.")

    def _delete(self, damaged: int | None) -> None:
        from filelock import FileLock

        with FileLock(private_file(self.folder, "discard.lock"), mode=0o600):
            # Another process may have met the same damage, and be filling a new file by now.
            is_ours = damaged == self._identity()
            if hasattr(self._local, "db"):
                self._local.db.close()
            self._local.__dict__.clear()
            files = [self.path + suffix for suffix in ("-wal", "-shm", "")]
            for path in files if is_ours else ():
                with suppress(FileNotFoundError):
                    os.remove(path)

    def _identity(self) -> int:
        with suppress(FileNotFoundError):
            return os.stat(self.path).st_ino
        created = private_file(self.folder, self._name)
        self._remove_other_releases()
        return os.stat(created).st_ino

    def _remove_other_releases(self) -> None:
        """Delete other releases' files of the two large caches, which would just take up room."""
        kind, number = re.split("[-.]", self._name)[:2]
        for name in os.listdir(self.folder) if kind in ("catalog", "vectors") else ():
            if re.match(rf"{kind}-(?!{number}\b)\d", name):
                with suppress(OSError):
                    os.remove(os.path.join(self.folder, name))

    def _prepare(self, db: sqlite3.Connection) -> None:
        db.execute("PRAGMA synchronous = NORMAL")
        db.execute("PRAGMA temp_store = MEMORY")  # or a long statement spills into the shared temporary folder
        deadline = time.monotonic() + WAIT_SECONDS
        while not db.execute("PRAGMA user_version").fetchone()[0]:
            try:
                db.execute("PRAGMA page_size = 16384")
                db.execute("PRAGMA journal_mode = WAL")
            except sqlite3.OperationalError as error:  # SQLite does not wait for this lock by itself
                if not is_locked(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)
                continue
            with transaction(db):
                if not db.execute("PRAGMA user_version").fetchone()[0]:
                    for statement in (*self._schema, "PRAGMA user_version = 1"):
                        db.execute(statement)


def from_json(text: str) -> Any:
    """Return the value of JSON out of the cache, or raise DatabaseError.

    SQLite does not notice damage inside a long value.
    """
    try:
        return json.loads(text)
    except (ValueError, TypeError) as error:
        raise sqlite3.DatabaseError(f"the cache is damaged: {error}") from None
