"""Our own data: the journal, and records such as the trash, pins, links and the review queue."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from memtui.config import private_file
from memtui.storage import database
from memtui.storage.database import naming_damage, open_data, transaction
from memtui.storage.migrations import MIGRATIONS
from memtui.storage.records import Records, T

HOLDS = "the journal and the trash"
BRIEF_WAIT_MS = 500


class State:
    """memtui.sqlite, with a connection for each thread."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.path = private_file(folder, "memtui.sqlite")
        self._local = threading.local()

    @property
    def db(self) -> sqlite3.Connection:
        """This thread's connection."""
        if not hasattr(self._local, "db"):
            self._local.db = open_data(self.path, HOLDS, MIGRATIONS)
            self._local.db.row_factory = sqlite3.Row
        db: sqlite3.Connection = self._local.db
        return db

    def close(self) -> None:
        """Close this thread's connection, which is opened again when it is next needed."""
        self.db.close()
        del self._local.db

    def rows(self, query: str, *values: str) -> list[Any]:
        with naming_damage(self.path, HOLDS):
            return self.db.execute(query, values).fetchall()

    @contextmanager
    def brief_transaction(self) -> Iterator[sqlite3.Connection]:
        """Yield the connection in a transaction or, so that reading never fails for that, without if it is locked."""
        db = self.db
        db.execute(f"PRAGMA busy_timeout = {BRIEF_WAIT_MS}")
        with suppress(sqlite3.OperationalError):
            db.execute("BEGIN IMMEDIATE")
        db.execute(f"PRAGMA busy_timeout = {database.WAIT_SECONDS * 1000:.0f}")
        with naming_damage(self.path, HOLDS), db:
            yield db

    def unfinished(self) -> list[str]:
        """Return the numbers of the operations that are being applied, or that a kill cut short."""
        return [str(number) for (number,) in self.rows("SELECT id FROM operations WHERE NOT finished")]

    def journal_mark(self) -> int | None:
        """Return a number that every operation changes, or None while one is being applied."""
        begun = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'operations'"
        ((mark, busy),) = self.rows(f"SELECT ({begun}), EXISTS (SELECT 1 FROM operations WHERE NOT finished)")
        return None if busy else int(mark)

    def records(self, records: Records[T]) -> dict[str, T]:
        """Return all records of one kind by key, the oldest first."""
        rows = dict(self.rows("SELECT key, value FROM records WHERE kind = ? ORDER BY rowid", records.kind))
        stored = json.loads(f"[{','.join(rows.values())}]")  # one call is much quicker
        return dict(zip(rows, map(records.load, stored), strict=True))

    def record(self, records: Records[T], key: str) -> T | None:
        rows = self.rows("SELECT value FROM records WHERE kind = ? AND key = ?", records.kind, key)
        return records.load(json.loads(rows[0][0])) if rows else None

    def keep(self, records: Records[T], values: Mapping[str, T | None]) -> None:
        """Set records (None deletes one) outside the journal. What undo must reverse goes through a plan."""
        with transaction(self.db) as db:
            for key, value in values.items():
                db.execute("DELETE FROM records WHERE kind = ? AND key = ?", [records.kind, key])
                if value is not None:
                    db.execute(
                        "INSERT INTO records VALUES (?, ?, ?)", [records.kind, key, json.dumps(records.dump(value))]
                    )
