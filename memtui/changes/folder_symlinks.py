"""A symlink in place of a folder that a change empties.

While it stands, the folder's old paths lead to other files, which the edits of those paths must not touch.
"""

import os
from collections.abc import Iterator

from memtui.errors import Conflict
from memtui.file_state import FileState, read_entry
from memtui.plan import FileEdit, Plan


def leave(plan: Plan, folder: str, target: str) -> None:
    """Stage the link. It is relative, so that it also holds where both folders are mounted under another path."""
    link = os.path.relpath(target, os.path.dirname(folder)) + os.sep  # the separator tells it from a file's
    plan.stage(FileEdit(folder, None, FileState(b"", link=link)))


def is_folder_link(edit: FileEdit) -> bool:
    return any(side and side.link and side.link.endswith(os.sep) for side in (edit.before, edit.after))


def entry_at(edit: FileEdit) -> FileState | None:
    """Return what is at the edit's path now. The folder that a link replaces counts as nothing."""
    is_folder = is_folder_link(edit) and os.path.isdir(edit.path) and not os.path.islink(edit.path)
    return None if is_folder else read_entry(edit.path)


def standing(edits: list[FileEdit]) -> tuple[str, ...]:
    """Return the start of the paths that lie behind one of these edits' links just now."""
    return tuple(edit.path + os.sep for edit in edits if is_folder_link(edit) and os.path.islink(edit.path))


def reachable(edits: list[FileEdit]) -> Iterator[FileEdit]:
    """Yield the edits, but for those that lie behind a link when their turn comes."""
    links = list(filter(is_folder_link, edits))
    return (edit for edit in edits if not edit.path.startswith(standing(links)))


def rank(edit: FileEdit) -> int:
    """Return an edit's place in the order of writing: a link goes first, and comes last."""
    return 0 if not is_folder_link(edit) else 1 if edit.after else -1


def clear(folder: str) -> None:
    """Remove a folder that holds only folders."""
    tree = [] if os.path.islink(folder) else list(os.walk(folder, topdown=False))
    if any(names for _, _, names in tree):
        raise Conflict(f"Someone else has put a file into {folder} in the meantime.")
    for path, _, _ in tree:
        os.rmdir(path)
