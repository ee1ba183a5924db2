"""A plan as a unified diff, the same for the app, a dry run and the journal."""

import os
from collections.abc import Iterable
from difflib import unified_diff

from memtui.database import Row
from memtui.plan import OWN_DATABASE, FileEdit, FileState, RowEdit
from memtui.text import decode, readable


def diff_of(files: Iterable[FileEdit], rows: Iterable[RowEdit] = ()) -> str:
    edits = [edit for edit in files if edit.undoable]
    made, removed = [e for e in edits if not e.before], [e for e in edits if not e.after]
    parts = []
    if len(made) == len(removed) == 1 and os.path.dirname(made[0].path) == os.path.dirname(removed[0].path):
        edits = [edit for edit in edits if edit.before and edit.after]  # those two are a rename
        parts.append(_diff(removed[0].path, _file_text(removed[0].before), _file_text(made[0].after), made[0].path))
    parts += [_diff(edit.path, _file_text(edit.before), _file_text(edit.after)) for edit in edits]
    for row in rows:
        if row.undoable and row.database != OWN_DATABASE and not row.table.endswith("_fts"):
            parts.append(_diff(f"{row.database} ({row.table})", _row_text(row.before), _row_text(row.after)))
    return "".join(parts)


def _diff(name: str, before: str | None, after: str | None, new_name: str = "") -> str:
    old_name = "/dev/null" if before is None else readable(name)
    new_name = "/dev/null" if after is None else readable(new_name or name)
    old, new = (side.removesuffix("\n").split("\n") if side else [] for side in (before, after))
    return "".join(f"{line}\n" for line in unified_diff(old, new, old_name, new_name, n=2, lineterm=""))


def _file_text(file: FileState | None) -> str | None:
    return file and (f"symlink to {file.link}" if file.link else readable(decode(file.data)))


def _row_text(row: Row | None) -> str | None:
    return None if row is None else "\n".join(f"{column}: {value}" for column, value in row.items())
