"""What the contract tests need to know of a store's sample."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from memtui.testing.commands import Json


def replace_in_file(memory: Json, old: str, new: str) -> None:
    """Replace some text in a memory's file, as another program would."""
    path = Path(memory["path"])
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


class Sample(NamedTuple):
    """A store's files in a scratch home, with at least two memories."""

    project: Path  # an existing folder, in which the commands run
    contents: Callable[[], Any]  # returns what reading must leave alone, and an undo bring back exactly
    type: str = "project"  # one that the store takes
    outside_edit: Callable[[Json, str, str], None] = replace_in_file  # replaces a word of a memory as its tool would
    has_header: bool = True  # name and description are fields of their own, rather than part of the text
    add: Callable[[str, str], Json] | None = None  # adds a title and a body, if `memtui add` cannot
    scope: str = "project"  # of its memories, and of a new one

    @property
    def expected_project(self) -> str | None:
        return str(self.project) if self.scope == "project" else None


def snapshot(folder: Path, mtimes: bool = True) -> dict[str, object]:
    """Return everything under a folder, to the byte and the mtime."""
    return {
        str(path.relative_to(folder)): os.readlink(path)
        if path.is_symlink()
        else path.is_file() and (path.read_bytes(), path.stat().st_mode, mtimes and path.stat().st_mtime_ns)
        for path in folder.rglob("*")
    }
