"""One module per store, whose `prepare(home)` lays out that store's fixture for the contract tests."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


def replace_in_file(memory, old, new):
    path = Path(memory["path"])
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


class Prepared(NamedTuple):
    project: Path
    type: str  # one that the store takes
    contents: Callable[[], object]  # what undo must bring back exactly, the store's own bookkeeping aside
    outside_edit: Callable[[dict, str, str], None] = replace_in_file  # as the owning tool would change a body
    has_header: bool = True  # name and description are fields of their own, rather than part of the text
    add: Callable[[str, str], dict] | None = None  # for a store that `memtui add` cannot add to
    scope: str = "project"  # of a new memory
