"""The store of a `[[folders]]` table, and the stand-in for one whose table has been removed."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from stat import S_ISDIR

from memtui.config import Settings
from memtui.errors import MemtuiError, Unsupported
from memtui.memory import Memory, Shelf
from memtui.plan import Plan
from memtui.projects import project_root
from memtui.stores.contract import Keepsake, Store
from memtui.stores.files import Stamp, may_be
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore, lies_in_repository
from memtui.stores.markdown_folder.tables import Table, reaches

READ_ONLY = "its [[folders]] table in config.toml says 'read_only = true'."
NO_NOTES = "node_modules"


class ConfiguredStore(MarkdownFolderStore):
    reads_headers = True

    def __init__(self, settings: Settings, table: Table, stores: Mapping[str, Store]) -> None:
        self.name, self.unit, self._table, self._stores = table.name, table.unit, table, stores
        self._shelf = Shelf(table.name, table.path, "project" if table.project else "user", table.project)
        self.scopes = (self._shelf.scope,)
        if table.front_matter and table.unit == "file":
            self.header_fields = ("name", "description", "type", "tags")
        stays_here = table.read_only or table.sensitive or lies_in_repository(table.path)
        self.is_portable = not stays_here if table.sync is None else table.sync
        super().__init__(settings)

    @property
    def label(self) -> str:
        return self.name

    def places(self) -> list[str]:
        return [self._table.path]

    def shelves(self, folders: list[str]) -> list[Shelf]:
        return [self._shelf] if may_be(S_ISDIR, self._table.path) else []

    def shelf_named(self, name: str, project: str | None) -> Shelf | None:
        fits = name == MAIN and self.is_portable and self._is_for(project) and not self._shown_by()
        return self._shelf if fits else None

    def new_shelf(self, project: str | None) -> Shelf | None:
        return self._shelf if self._is_for(project) and not self._shown_by() else None

    def live_sources(self, shelf: Shelf) -> dict[str, Stamp]:
        if other := self._shown_by():
            raise MemtuiError(
                f"The store '{other}' shows this folder already. Remove the [[folders]] table '{self.name}'."
            )
        return super().live_sources(shelf)

    def enters(self, shelf: Shelf, name: str) -> bool:
        return name.rpartition("/")[2] != NO_NOTES and not _matcher(self._table.exclude)(name + "/")

    def shows(self, shelf: Shelf, name: str) -> bool:
        include, exclude = self._table.include, self._table.exclude
        return (not include or _matcher(include)(name)) and not _matcher(exclude)(name)

    def why_read_only(self, shelf: Shelf, name: str) -> str | None:
        return READ_ONLY if self._table.read_only else None

    def is_sensitive(self, shelf: Shelf, name: str) -> bool:
        return self._table.sensitive or super().is_sensitive(shelf, name)

    def rules(self, shelf: Shelf) -> str:
        return repr(self._table)

    def restore(self, plan: Plan, memory: Memory, keepsake: Keepsake | None) -> Memory:
        if self._table.read_only:
            raise Unsupported(f"'{memory.title}' cannot be restored: {READ_ONLY}")
        return super().restore(plan, memory, keepsake)

    def _is_for(self, project: str | None) -> bool:
        return project == (self._table.project and project_root(self._table.project))

    def _shown_by(self) -> str | None:
        """Return the name of another store that shows the files of this folder."""
        root = self._table.path
        for other in self.other_shelves:
            if reaches(other.root, root) and self._stores[other.store].carries(other, os.path.join(root, "any.md")):
                return other.store
            if other.root == root:
                return other.store
        return None


class RemovedStore(MarkdownFolderStore):
    """It finds nothing and changes nothing, but can read the old versions that the history has."""

    reads_headers = True
    is_portable = False
    scopes = ()

    def __init__(self, settings: Settings, name: str) -> None:
        super().__init__(settings)
        self.name = name

    @property
    def label(self) -> str:
        return self.name

    def places(self) -> list[str]:
        return []

    def shelves(self, folders: list[str]) -> list[Shelf]:
        return []

    def why_read_only(self, shelf: Shelf, name: str) -> str:
        return f"the store '{self.name}' is no longer set up. Put it back in config.toml first."

    def restore(self, plan: Plan, memory: Memory, keepsake: Keepsake | None) -> Memory:
        raise Unsupported(f"'{memory.title}' cannot be restored: {self.why_read_only(memory.shelf, '')}")


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test for paths. As in .gitignore, a bare name counts at any depth, and a folder with its content."""
    if not patterns:
        return lambda name: False
    from wcmatch import glob

    bare = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    rooted = [pattern.lstrip("/") if "/" in pattern else f"**/{pattern}" for pattern in bare]
    return glob.compile([*rooted, *(f"{pattern}/**" for pattern in rooted)], flags=glob.GLOBSTAR).match
