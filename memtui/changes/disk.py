"""Carrying out edits: one file at a time, or one database's rows."""

import os
import signal
import sqlite3
import sys
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from glob import escape, glob

from memtui.config import flush_folder
from memtui.errors import Busy, Conflict, MemtuiError
from memtui.plan import FileEdit, FileState, RowEdit, check_writable, read_entry, same
from memtui.storage.database import connect, is_locked, read_row, transaction, write_row

OTHERS_WAIT_MS = 500  # for another program to close a file
DRAFT = ".memtui-{}.tmp"  # no store takes this for a memory


def missing_folders(paths: Iterable[str]) -> list[str]:
    """The folders that writing these files would create, deepest first."""
    missing = set()
    for path in paths:
        while (path := os.path.dirname(path)) not in missing and not os.path.lexists(path):  # a drive can be missing
            missing.add(path)
    return sorted(missing, reverse=True)


def remove_if_empty(folders: Iterable[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def remove_drafts(folders: Iterable[str]) -> None:
    for folder in set(folders):
        for draft in glob(os.path.join(escape(folder), DRAFT.format("*"))):
            os.remove(draft)


def sync_folders(paths: Iterable[str]) -> None:
    """Make the names of these entries outlast a power cut. Windows and some network drives cannot."""
    for folder in set(map(os.path.dirname, paths)):
        with suppress(OSError):
            flush_folder(folder)


def write_file(edit: FileEdit) -> None:
    """Swap the file in one step, provided that it still is what the edit expects."""
    path, before = edit.path, edit.before
    check_writable(path)
    draft = os.path.join(os.path.dirname(path), DRAFT.format(os.urandom(4).hex()))
    try:
        if edit.after:
            _write_draft(draft, edit.after)
        # Windows cannot replace an open file. Elsewhere the old one stays open, to catch a last-moment write.
        if before and not before.link and sys.platform != "win32" and os.path.isfile(path):
            with open(path, "rb") as old:
                _swap(edit, draft)
                _wait_for_writers(old.fileno())
                if (final := old.read()) == before.data:
                    return
            if edit.after and final.startswith(before.data):
                with open(path, "ab") as file:
                    file.write(final[len(before.data) :])
            else:
                _write_draft(draft, FileState(final, None, before.mode))
                os.replace(draft, path)
                raise Conflict(f"{path} was changed by someone else in the meantime.")
        else:
            _swap(edit, draft)
    finally:
        with suppress(OSError):
            os.remove(draft)


def _swap(edit: FileEdit, draft: str) -> None:
    for tries_left in reversed(range(OTHERS_WAIT_MS // 10 if sys.platform == "win32" else 1)):
        if not same(read_entry(edit.path), edit.before):
            raise Conflict(f"{edit.path} was changed by someone else in the meantime.")
        try:
            os.replace(draft, edit.path) if edit.after else os.remove(edit.path)
            return
        except PermissionError:  # on Windows, also while a virus scanner or any other reader has it open
            if not tries_left:
                raise
            time.sleep(0.01)


def _wait_for_writers(descriptor: int) -> None:
    """Give whoever opened the old file before the swap a moment to finish. Only Linux can tell, by a lease."""
    if sys.platform == "linux":
        import fcntl

        for _ in range(OTHERS_WAIT_MS):
            try:
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease must not end this process
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                return
            except BlockingIOError:
                time.sleep(0.001)
            except OSError:  # this file system has no leases
                return


def _write_draft(draft: str, content: FileState) -> None:
    os.makedirs(os.path.dirname(draft), exist_ok=True)
    if content.link:
        os.symlink(content.link, draft)
        return
    with open(draft, "xb") as file:
        if content.mode is not None:
            os.chmod(draft, content.mode)
        file.write(content.data)
        file.flush()
        os.fsync(file.fileno())
    if content.mtime_ns is not None:
        os.utime(draft, ns=(content.mtime_ns, content.mtime_ns))


def rows_stand(database: str, edits: list[RowEdit]) -> bool | None:
    """Whether every row is what its edit expects, found without the write lock. None: it cannot be read."""
    with suppress(sqlite3.Error), closing(connect(database)) as db:
        return all(edit.applies_to(read_row(db, edit.table, edit.key)) for edit in edits)
    return None


def write_rows(database: str, edits: list[RowEdit], wait: float) -> None:
    """One short transaction. A row that is not what its edit expects is a conflict."""
    try:
        with closing(connect(database, "rw", wait)) as db, transaction(db):
            # Cascades would delete rows that no edit names, so keys are checked here rather than enforced.
            orphans = len(db.execute("PRAGMA foreign_key_check").fetchall())
            for edit in sorted(edits, key=lambda edit: edit.after is not None):
                if not edit.applies_to(read_row(db, edit.table, edit.key)):
                    raise Conflict(f"An entry in {database} was changed in the meantime.")
                write_row(db, edit.table, edit.key, edit.after)
            if len(db.execute("PRAGMA foreign_key_check").fetchall()) > orphans:
                raise sqlite3.IntegrityError("other entries depend on it")
    except sqlite3.IntegrityError as error:
        raise Conflict(f"{database} was changed in the meantime: {error}.") from None
    except sqlite3.Error as error:
        raise (Busy if is_locked(error) else MemtuiError)(f"Cannot write to {database}: {error}.") from None
