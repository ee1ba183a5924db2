"""SQLite connections to databases that may belong to someone else, and single rows in them."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar
from weakref import WeakSet

Row = dict[str, Any]
WAIT_SECONDS = 30


class Logged(sqlite3.Connection):
    """A connection to a database with a write-ahead log, which the last one to close empties."""

    every: ClassVar[WeakSet["Logged"]] = WeakSet()

    def __init__(self, path: str) -> None:
        super().__init__(path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        self.every.add(self)


def connect(path: str, mode: str = "ro", timeout: float = 2) -> sqlite3.Connection:
    """Open a database that exists already; opening never creates one."""
    from pathlib import Path

    db = sqlite3.connect(
        f"{Path(os.path.abspath(path)).as_uri()}?mode={mode}", uri=True, timeout=timeout, isolation_level=None
    )
    db.row_factory = sqlite3.Row
    return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield db


def is_locked(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def read_row(db: sqlite3.Connection, table: str, key: Row) -> Row | None:
    found = db.execute(f"SELECT * FROM {_name(table)} WHERE {_equal(key, ' AND ')}", [*key.values()]).fetchone()
    return dict(found) if found else None


def write_row(db: sqlite3.Connection, table: str, key: Row, row: Row | None) -> None:
    table, where = _name(table), _equal(key, " AND ")
    if row is None:
        db.execute(f"DELETE FROM {table} WHERE {where}", [*key.values()])
        return
    update = f"UPDATE {table} SET {_equal(row, ', ')} WHERE {where}"
    if not db.execute(update, [*row.values(), *key.values()]).rowcount:
        columns, marks = ", ".join(map(_name, row)), ", ".join("?" * len(row))
        db.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", [*row.values()])


def _name(identifier: str) -> str:
    return '"' + identifier.replace('"', '""') + '"'


def _equal(columns: Row, separator: str) -> str:
    return separator.join(f"{_name(column)} = ?" for column in columns)
