"""SQLite connections, to our own databases and to other programs', and single rows in them."""

import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar
from weakref import WeakSet

from memtui.errors import Busy, MemtuiError

Row = dict[str, Any]
WAIT_SECONDS = 30


class OwnConnection(sqlite3.Connection):
    """A connection to a database of ours."""

    every: ClassVar[WeakSet["OwnConnection"]] = WeakSet()

    def __init__(self, path: str) -> None:
        super().__init__(path, timeout=WAIT_SECONDS, isolation_level=None, check_same_thread=False)
        self.path = path
        self.every.add(self)


def close_all(folder: str = "") -> None:
    """Close every thread's connections under a folder. That empties their logs, and lets Windows delete the files."""
    for db in list(OwnConnection.every):
        if db.path.startswith(folder):
            db.close()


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
    """Run the block in a transaction that takes the write lock at once."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield db


def open_data(path: str, holds: str, migrations: Sequence[Callable[[sqlite3.Connection], None]]) -> sqlite3.Connection:
    """Open a database of ours that must last, and bring it to the newest format, whole or not at all."""

    def version() -> int:
        return int(db.execute("PRAGMA user_version").fetchone()[0])

    with naming_damage(path, holds):
        db = OwnConnection(path)
        if version() < len(migrations):
            db.execute("PRAGMA page_size = 16384")
            with transaction(db):
                for number in range(version(), len(migrations)):  # another process may have been first
                    migrations[number](db)
                    db.execute(f"PRAGMA user_version = {number + 1}")
        if version() > len(migrations):
            raise MemtuiError(f"{path} was written by a newer memtui. Upgrade memtui to open it.")
    return db


@contextmanager
def naming_damage(path: str, holds: str) -> Iterator[None]:
    """Turn SQLite's errors into messages that name the file and what to do."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        if is_locked(error):
            raise Busy(f"Another program keeps {path} locked. Try again later.") from None
        raise MemtuiError(
            f"Cannot open {path}, which holds {holds}: {error}. "
            "Restore it from a backup, or move it away to start afresh. Your memories are not in it."
        ) from None


def is_locked(error: sqlite3.Error) -> bool:
    return primary_code(error) in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)


def primary_code(error: sqlite3.Error) -> int:
    """Return SQLite's result code without the bits that extend it."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def read_row(db: sqlite3.Connection, table: str, key: Row) -> Row | None:
    """Return the row whose columns have the values in `key`, or None."""
    found = db.execute(f"SELECT * FROM {_name(table)} WHERE {_equal(key, ' AND ')}", [*key.values()]).fetchone()
    return dict(found) if found else None


def write_row(db: sqlite3.Connection, table: str, key: Row, row: Row | None) -> None:
    """Update, insert or (with None) delete the row that `key` selects."""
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
