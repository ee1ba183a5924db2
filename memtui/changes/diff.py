"""A plan as a unified diff, the same for the app, a dry run and the journal."""

import os
from collections.abc import Iterable

from memtui.file_state import FileState
from memtui.plan import OWN_DATABASE, FileEdit, RowEdit
from memtui.storage.database import Row
from memtui.text import Hunk, decode, hunks, readable

CONTEXT = 2  # lines


def diff_of(files: Iterable[FileEdit], rows: Iterable[RowEdit] = ()) -> str:
    """Return the unified diff of the edits that can be undone, apart from our own records."""
    files = [edit for edit in files if edit.undoable]
    edits = [edit for edit in files if not edit.splices]
    made, removed = [e for e in edits if not e.before], [e for e in edits if not e.after]
    parts = [_excerpt(edit) for edit in files if edit.splices]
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
    groups: list[list[Hunk]] = []
    for hunk in hunks(old, new):  # difflib takes minutes on a long memory with many changes
        if groups and hunk.start - groups[-1][-1].end <= 2 * CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    lines = [f"--- {old_name}", f"+++ {new_name}"] if groups else []
    for group in groups:
        position = start = max(0, group[0].start - CONTEXT)
        end = min(len(old), group[-1].end + CONTEXT)
        new_start, new_end = start + group[0].new_start - group[0].start, end + group[-1].new_end - group[-1].end
        lines.append(f"@@ -{_range(start, end)} +{_range(new_start, new_end)} @@")
        for hunk in group:
            lines += [f" {line}" for line in old[position : hunk.start]]
            lines += [f"-{line}" for line in old[hunk.start : hunk.end]]
            lines += [f"+{line}" for line in new[hunk.new_start : hunk.new_end]]
            position = hunk.end
        lines += [f" {line}" for line in old[position:end]]
    return "".join(f"{line}\n" for line in lines)


def _excerpt(edit: FileEdit) -> str:
    lines = [f"--- {edit.path if edit.before else '/dev/null'}", f"+++ {edit.path if edit.after else '/dev/null'}"]
    for splice in sorted(edit.splices):
        sides = (("-", splice.old), ("+", splice.new))
        changed = [sign + line for sign, text in sides for line in text.splitlines() if line.strip(", \t")]
        lines += [f"@@ line {splice.line} @@", *changed] if changed else []
    return readable("".join(f"{line}\n" for line in lines))


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _file_text(file: FileState | None) -> str | None:
    return file and (f"symlink to {file.link}" if file.link else readable(decode(file.data)))


def _row_text(row: Row | None) -> str | None:
    return None if row is None else "\n".join(f"{column}: {value}" for column, value in row.items())
