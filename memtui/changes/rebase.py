"""Fitting an edit to what is on disk by now."""

import time
from collections import Counter

from memtui.changes import folder_symlinks
from memtui.changes.merge import merge
from memtui.changes.redacted_edits import expanded
from memtui.errors import Conflict
from memtui.file_state import FileState, same
from memtui.plan import FileEdit
from memtui.text import decode, encode


def fitted(edits: list[FileEdit]) -> list[FileEdit]:
    """Return the edits as they apply now, in the order of writing.

    Removals go last, so that at no moment is a fact in neither place.
    """
    behind = folder_symlinks.standing(edits)
    for edit in edits:
        if edit.path.startswith(behind) and edit.before:
            raise Conflict(f"{edit.path} was moved by someone else in the meantime.")
    files = (edit if edit.path.startswith(behind) else rebased(edit) for edit in edits)
    return sorted(files, key=lambda edit: (folder_symlinks.rank(edit), edit.after is None))


def rebased(edit: FileEdit) -> FileEdit:
    """Return the edit as it applies to the file now, with anyone else's change merged in."""
    return rebased_on(edit, folder_symlinks.entry_at(edit))


def rebased_on(edit: FileEdit, now: FileState | None) -> FileEdit:
    """Return the edit as it applies to this content."""
    edit = expanded(edit, now) if edit.splices else edit
    after = edit.after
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
    """Return whether an edit can be merged by lines.

    A memory is made or removed whole, but two writers can both start an index, or add to a new journal.
    """
    sides = [side for side in (edit.before, edit.after) if side]
    shared = all(side.data.lstrip().startswith((b"- [", b"### ")) for side in sides)
    return not any(side.link for side in sides) and (len(sides) == 2 or shared)


def was_written(reverse: FileEdit, now: FileState | None) -> bool:
    """Return whether the edit that `reverse` takes back had happened, judged by which side the file is nearer to."""
    if not (now and reverse.before and reverse.after) or reverse.splices:  # splices fit only where it had
        return True
    sides = (reverse.before, reverse.after, now)
    written, original, found = (Counter(side.data.splitlines()) for side in sides)
    return _distance(found, written) <= _distance(found, original)


def _distance(a: Counter[bytes], b: Counter[bytes]) -> int:
    return (a - b).total() + (b - a).total()
