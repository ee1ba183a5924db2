"""Carrying out edits: one file at a time, or one database's rows."""

import os
import signal
import sqlite3
import stat
import sys
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from glob import escape, glob
from typing import BinaryIO

from memtui.changes import folder_symlinks
from memtui.config import flush_folder
from memtui.errors import Busy, Conflict, MemtuiError
from memtui.file_state import FileState, check_writable, is_hard_linked, read_entry, same
from memtui.memory import short_id
from memtui.plan import FileEdit, RowEdit
from memtui.storage.database import connect, is_locked, read_row, transaction, write_row
from memtui.stores.files import inherit_owner
from memtui.text import decode

OTHERS_WAIT_MS = 500  # for another program to close a file
DRAFT = ".memtui-{}.tmp"  # no store takes this for a memory
SHARED = ".memtui-{}-{}.link"  # holds a hard-linked file while its own name is swapped; digests of name and content


def missing_folders(paths: Iterable[str]) -> list[str]:
    """Return the folders that writing these files would create, deepest first."""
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
    """Clear up after writes that were cut short."""
    for folder in set(folders):
        for draft in glob(os.path.join(escape(folder), DRAFT.format("*"))):
            os.remove(draft)
        for shared in glob(os.path.join(escape(folder), SHARED.format("*", "*"))):
            names = (name for name in os.listdir(folder) if f"-{short_id(name)}-" in os.path.basename(shared))
            _rejoin(os.path.join(folder, next(names, "")), shared)


def sync_folders(paths: Iterable[str]) -> None:
    """Make the names of these entries outlast a power cut. Windows and some network drives cannot."""
    for folder in set(map(os.path.dirname, paths)):
        with suppress(OSError):
            flush_folder(folder)


def write_file(edit: FileEdit) -> None:
    """Swap the file in one step, provided that it still is what the edit expects. Its other names see the edit."""
    path, before, after = edit[:3]
    check_writable(path)
    if after and folder_symlinks.is_folder_link(edit):
        folder_symlinks.clear(path)
    if not (before and after and not before.link and not after.link and is_hard_linked(path)):
        _replace(edit)
    elif not same(read_entry(path), after) or same(before, after):  # else it was written under another of its names
        folder, name = os.path.split(path)
        shared = os.path.join(folder, SHARED.format(short_id(name), short_id(decode(before.data))))
        os.link(path, shared)
        _replace(edit)
        _rejoin(path, shared, is_checked=True)


def _rejoin(path: str, shared: str, *, is_checked: bool = False) -> None:
    """Copy a swapped file into the one that other names share, and give that its name back.

    The copy cannot be made in one step, but `path` is whole meanwhile, so this can be done again after a kill.
    """
    new = read_entry(path) if os.path.isfile(path) and not os.path.samefile(path, shared) else None
    old = read_entry(shared)
    is_ours = old and new and (is_checked or new.data.startswith(old.data) or short_id(decode(old.data)) in shared)
    if not (new and is_ours):
        os.remove(shared)  # nothing was swapped, or someone has written to one of the names since
        return
    with open(shared, "wb") as file:
        _fill(file, new)
    if same(read_entry(path), new):
        os.replace(shared, path)
    else:
        _rejoin(path, shared, is_checked=True)


def _replace(edit: FileEdit) -> None:
    path, before = edit.path, edit.before
    draft = os.path.join(os.path.dirname(path), DRAFT.format(os.urandom(4).hex()))
    try:
        if edit.after:
            _write_draft(draft, edit.after, path)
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
                _write_draft(draft, FileState(final, None, before.mode), path)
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


def _write_draft(draft: str, content: FileState, path: str) -> None:
    for folder in reversed(missing_folders([draft])):
        os.makedirs(folder, exist_ok=True)
        inherit_owner(folder)
    if content.link:
        os.symlink(content.link, draft)
    else:
        with open(draft, "xb") as file:
            _fill(file, content)
    inherit_owner(draft, path)


def _fill(file: BinaryIO, content: FileState) -> None:
    if content.mode is not None and content.mode != stat.S_IMODE(os.stat(file.name).st_mode):
        os.chmod(file.name, content.mode)
    file.write(content.data)
    file.flush()
    os.fsync(file.fileno())
    if content.mtime_ns is not None:
        with suppress(PermissionError):  # only its owner may date a file
            os.utime(file.name, ns=(content.mtime_ns, content.mtime_ns))


def rows_stand(database: str, edits: list[RowEdit]) -> bool | None:
    """Return whether every row is what its edit expects, found without the write lock. None: it cannot be read."""
    with suppress(sqlite3.Error), closing(connect(database)) as db:
        return all(edit.applies_to(read_row(db, edit.table, edit.key)) for edit in edits)
    return None


def write_rows(database: str, edits: list[RowEdit], wait: float) -> None:
    """Write the rows in one short transaction. A row that is not what its edit expects is a conflict."""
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
