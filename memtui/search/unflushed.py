"""Long writes to the catalog that wait for the disk once, at their end, rather than after each batch.

A kill does such a write no harm, but a power cut may, in ways that SQLite would not notice. So a mark that names the
system's current start stands beside the file meanwhile, and a mark from an earlier start condemns it.
"""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from memtui.config import flush_folder, private_file

BOOT_ID = "/proc/sys/kernel/random/boot_id"
MARK = "-unflushed-"


@contextmanager
def writing(path: str, connection: Callable[[], sqlite3.Connection]) -> Iterator[Callable[[], object]]:
    """Gives what the writing thread must call first."""
    if not (mark := _mark(path)):
        yield lambda: None
        return
    hurried = []

    def begin() -> None:
        hurried.append(connection())
        hurried[0].execute("PRAGMA synchronous = OFF")

    try:
        yield begin
    finally:
        for db in hurried:
            with suppress(sqlite3.ProgrammingError):  # closed already
                db.execute("PRAGMA synchronous = NORMAL")
    db = connection()
    db.execute("PRAGMA user_version = 1")  # only a checkpoint that has something to copy flushes the file
    is_busy, logged, copied = db.execute("PRAGMA wal_checkpoint").fetchone()
    if not is_busy and logged == copied:
        with suppress(FileNotFoundError):
            os.remove(mark)


def cut_short(path: str) -> list[str]:
    """The marks of writes that had not ended when the system stopped."""
    folder, name = os.path.split(path)
    marks = [other for other in os.listdir(folder) if other.startswith(name + MARK)]
    return [os.path.join(folder, mark) for mark in marks if not mark.endswith(f"-{_boot()}")]


def _mark(path: str) -> str | None:
    """None where no lasting mark can be made. The write is then flushed as any other."""
    folder, name = os.path.split(path)
    with suppress(OSError):
        if boot := _boot():
            mark = private_file(folder, f"{name}{MARK}{os.getpid()}-{boot}")
            flush_folder(folder)
            return mark
    return None


def _boot() -> str:
    with suppress(OSError), open(BOOT_ID, encoding="ascii") as file:
        return file.read().strip()
    return ""
