"""What a plan does, as counts and names, for a question that shows its diff further down."""

import os
from collections.abc import Sequence
from pathlib import Path

from rich.table import Table
from rich.text import Text

from memtui.engine.describe import tilde
from memtui.memory import grouped
from memtui.plan import OWN_DATABASE, FileEdit, RowEdit
from memtui.stores.archive import CATALOGUE, COPY_SUFFIX
from memtui.text import counted
from memtui.tui.styles import plain

NAMED = 6  # in each line
NEAR = 3  # folders up, as from a day of the archive to the memory beside it


def plan_summary(files: Sequence[FileEdit], rows: Sequence[RowEdit]) -> Table:
    """Return a line for each thing that happens to files: how many, and which."""
    edits = [edit for edit in files if edit.undoable and not edit.path.endswith((COPY_SUFFIX, CATALOGUE))]
    arrivals = grouped((edit for edit in edits if not edit.before), lambda edit: os.path.basename(edit.path))
    fates: dict[str, list[str]] = {}
    for edit in (edit for edit in edits if edit.before):
        name = os.path.basename(edit.path)
        if edit.after:
            fate = "changed"
        elif arrivals.get(name):
            fate = f"moved to {_place(arrivals[name].pop().path, edit.path)}"
        else:
            fate = "removed"
        fates.setdefault(fate, []).append(name)
    fates["new"] = [name for name, new in arrivals.items() for _ in new]
    table = Table.grid(padding=(0, 1))
    table.add_column(overflow="fold")
    for fate, names in sorted(fates.items(), key=lambda item: item[0] == "changed"):
        if names:
            more = f" and {len(names) - NAMED:,} more" if names[NAMED:] else ""
            count = plain(f"{counted(len(names), 'file')} {fate}: ", "key")
            table.add_row(Text.assemble(count, plain(", ".join(names[:NAMED]) + more)))
    others = (row for row in rows if row.undoable and row.database != OWN_DATABASE and not row.table.endswith("_fts"))
    for database, own in grouped(others, lambda row: row.database).items():
        table.add_row(Text.assemble((f"{counted(len(own), 'row')} changed: ", "key"), plain(tilde(database))))
    return table


def _place(new: str, old: str) -> str:
    """Return the folder of a file's new path, without the part that it shares with the old one if they lie close."""
    folder = os.path.dirname(new)
    for near in Path(old).parents[:NEAR]:
        if Path(folder).is_relative_to(near) and near.is_relative_to(Path.home()) and near != Path.home():
            return os.path.relpath(folder, near) if folder != str(near) else near.name
    return tilde(folder)
