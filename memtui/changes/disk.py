"""Carrying out one edit, and fitting an edit to what is on disk by now."""

import os
import signal
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import closing, suppress
from glob import escape, glob

from memtui.changes.merge import merge
from memtui.database import WAIT_SECONDS, connect, is_locked, read_row, transaction, write_row
from memtui.errors import Busy, Conflict, MemtuiError
from memtui.plan import FileEdit, FileState, RowEdit, check_writable, read_entry
from memtui.text import decode, encode

WRITER_WAIT_MS = 500
DRAFT = ".memtui-{}.tmp"  # no store takes this for a memory


def same(a: FileState | None, b: FileState | None) -> bool:
    return (a and (a.data, a.link)) == (b and (b.data, b.link))


def rebased(edit: FileEdit) -> FileEdit:
    """The edit as it applies to the file now, with anyone else's change merged in."""
    now, after = read_entry(edit.path), edit.after
    if not same(now, edit.before):
        if same(now, after):
            return edit._replace(before=now, after=now)
        texts = (decode(side.data) if side else "" for side in (edit.before, after, now))
        if now and not now.link and _mergeable(edit) and (merged := merge(*texts)) is not None:
            after = FileState(encode(merged), None, now.mode)
        elif edit.undoable:
            raise Conflict(f"{edit.path} was {'changed' if now else 'deleted'} by someone else in the meantime.")
    if after and not after.link and after.mtime_ns is None:
        after = after._replace(mtime_ns=time.time_ns())
    return edit._replace(before=now, after=after)


def _mergeable(edit: FileEdit) -> bool:
    """A memory is made or removed whole, but two writers can both start an index, or add to a new journal."""
    sides = [side for side in (edit.before, edit.after) if side]
    shared = all(side.data.lstrip().startswith((b"- [", b"### ")) for side in sides)
    return not any(side.link for side in sides) and (len(sides) == 2 or shared)


def was_written(reverse: FileEdit, now: FileState | None) -> bool:
    """Whether the edit that `reverse` takes back had happened, judged by which side the file is nearer to."""
    if not (now and reverse.before and reverse.after):
        return True
    sides = (reverse.before, reverse.after, now)
    written, original, found = (Counter(side.data.splitlines()) for side in sides)
    return _distance(found, written) <= _distance(found, original)


def _distance(a: Counter[bytes], b: Counter[bytes]) -> int:
    return (a - b).total() + (b - a).total()


def missing_folders(paths: Iterable[str]) -> list[str]:
    """The folders that writing these files would create, deepest first."""
    missing = set()
    for path in paths:
        while not os.path.lexists(path := os.path.dirname(path)):
            missing.add(path)
    return sorted(missing, reverse=True)


def remove_if_empty(folders: Iterable[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def remove_drafts(paths: Iterable[str]) -> None:
    for folder in set(map(os.path.dirname, paths)):
        for draft in glob(os.path.join(escape(folder), DRAFT.format("*"))):
            os.remove(draft)


def write_file(edit: FileEdit) -> None:
    """Swap the file in one step, provided that it still is what the edit expects."""
    check_writable(edit.path)
    draft = _draft(edit.path, edit.after) if edit.after else None
    try:
        # Windows cannot replace an open file. Elsewhere the old one stays open, to catch a last-moment write.
        expected = edit.before.data if edit.before and os.name != "nt" and os.path.isfile(edit.path) else None
        with open(os.devnull if expected is None or os.path.islink(edit.path) else edit.path, "rb") as old:
            if not same(read_entry(edit.path), edit.before):
                raise Conflict(f"{edit.path} was changed by someone else in the meantime.")
            if draft:
                os.replace(draft, edit.path)
            else:
                os.remove(edit.path)
            _wait_for_writers(old.fileno())
            final = old.read()
        if expected is not None and final != expected:
            appended = draft and final.startswith(expected)
            with open(edit.path, "ab" if appended else "wb") as file:
                file.write(final[len(expected) :] if appended else final)
            if not appended:
                raise Conflict(f"{edit.path} was changed by someone else in the meantime.")
    finally:
        if draft and os.path.lexists(draft):
            os.remove(draft)


def _wait_for_writers(descriptor: int) -> None:
    """Give whoever opened the old file before the swap a moment to finish. Only Linux can tell, by a lease."""
    if sys.platform == "linux":
        import fcntl

        for _ in range(WRITER_WAIT_MS):
            try:
                fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)  # a broken lease must not end this process
                fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                return
            except BlockingIOError:
                time.sleep(0.001)
            except OSError:  # this file system has no leases
                return


def _draft(path: str, content: FileState) -> str:
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, DRAFT.format(os.getpid()))
    if content.link:
        os.symlink(content.link, draft)
        return draft
    with open(draft, "xb") as file:
        if content.mode is not None:
            os.chmod(draft, content.mode)
        file.write(content.data)
        file.flush()
        os.fsync(file.fileno())
    if content.mtime_ns is not None:
        os.utime(draft, ns=(content.mtime_ns, content.mtime_ns))
    return draft


def rows_stand(database: str, edits: list[RowEdit]) -> bool | None:
    """Whether every row is what its edit expects, found without the write lock. None: it cannot be read."""
    with suppress(sqlite3.Error), closing(connect(database)) as db:
        return all(read_row(db, edit.table, edit.key) == edit.before for edit in edits if edit.undoable)
    return None


def write_rows(database: str, edits: list[RowEdit]) -> None:
    """One short transaction. A row that is not what its edit expects is a conflict."""
    try:
        with closing(connect(database, "rw", WAIT_SECONDS)) as db, transaction(db):
            # Cascades would delete rows that no edit names, so keys are checked here rather than enforced.
            orphans = len(db.execute("PRAGMA foreign_key_check").fetchall())
            for edit in sorted(edits, key=lambda edit: edit.after is not None):
                if edit.undoable and read_row(db, edit.table, edit.key) != edit.before:
                    raise Conflict(f"An entry in {database} was changed in the meantime.")
                write_row(db, edit.table, edit.key, edit.after)
            if len(db.execute("PRAGMA foreign_key_check").fetchall()) > orphans:
                raise sqlite3.IntegrityError("other entries depend on it")
    except sqlite3.IntegrityError as error:
        raise Conflict(f"{database} was changed in the meantime: {error}.") from None
    except sqlite3.Error as error:
        raise (Busy if is_locked(error) else MemtuiError)(f"Cannot write to {database}: {error}.") from None
