"""The store of a `[[folders]]` table, and the stand-in for one whose table has been removed."""

import os
from collections.abc import Callable, Mapping
from functools import cache
from stat import S_ISDIR

from memtui.config import Settings
from memtui.errors import MemtuiError, Unsupported
from memtui.memory import Collection, Memory, Scope
from memtui.plan import Plan
from memtui.projects import project_root
from memtui.stores.abilities import RestoreData
from memtui.stores.contract import Store
from memtui.stores.files import Stamp, may_be
from memtui.stores.markdown_folder.folder_config import FolderTable, reaches
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore, Unit, lies_in_repository

READ_ONLY = "its [[folders]] table in config.toml says 'read_only = true'."
NO_NOTES = "node_modules"


class ConfiguredStore(MarkdownFolderStore):
    """The folder that one `[[folders]]` table describes."""

    reads_headers = True

    def __init__(self, settings: Settings, table: FolderTable, stores: Mapping[str, Store]) -> None:
        self.name, self.unit, self._table, self._stores = table.name, table.unit, table, stores
        self._collection = Collection(
            table.name, table.path, Scope.PROJECT if table.project else Scope.USER, table.project
        )
        self.scopes = (self._collection.scope,)
        if table.front_matter and table.unit == Unit.FILE:
            self.header_fields = ("name", "description", "type", "tags")
        stays_here = table.read_only or table.sensitive or lies_in_repository(table.path)
        self.is_portable = not stays_here if table.sync is None else table.sync
        super().__init__(settings)

    @property
    def label(self) -> str:
        return self.name

    def search_paths(self) -> list[str]:
        return [self._table.path]

    def collections(self, folders: list[str]) -> list[Collection]:
        return [self._collection] if may_be(S_ISDIR, self._table.path) else []

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        fits = name == MAIN and self.is_portable and self._is_for(project) and not self._shown_by()
        return self._collection if fits else None

    def new_collection(self, project: str | None) -> Collection | None:
        return self._collection if self._is_for(project) and not self._shown_by() else None

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        if other := self._shown_by():
            raise MemtuiError(
                f"The store '{other}' shows this folder already. Remove the [[folders]] table '{self.name}'."
            )
        return super().live_sources(collection)

    def enters(self, collection: Collection, name: str) -> bool:
        return name.rpartition("/")[2] != NO_NOTES and not _matcher(self._table.exclude)(name + "/")

    def shows(self, collection: Collection, name: str) -> bool:
        include, exclude = self._table.include, self._table.exclude
        return (not include or _matcher(include)(name)) and not _matcher(exclude)(name)

    def why_read_only(self, collection: Collection, name: str) -> str | None:
        return READ_ONLY if self._table.read_only else None

    def is_sensitive(self, collection: Collection, name: str) -> bool:
        return self._table.sensitive or super().is_sensitive(collection, name)

    def rules(self, collection: Collection) -> str:
        return repr(self._table)

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        if self._table.read_only:
            raise Unsupported(f"'{memory.title}' cannot be restored: {READ_ONLY}")
        return super().restore(plan, memory, restore_data)

    def _is_for(self, project: str | None) -> bool:
        return project == (self._table.project and project_root(self._table.project))

    def _shown_by(self) -> str | None:
        """Return the name of another store that shows the files of this folder."""
        root = self._table.path
        for other in self.other_collections:
            if reaches(other.root, root) and self._stores[other.store].carries(other, os.path.join(root, "any.md")):
                return other.store
            if other.root == root:
                return other.store
        return None


class RemovedStore(MarkdownFolderStore):
    """The stand-in for a store that is no longer set up.

    It finds nothing and changes nothing, but can read the old versions that the history has.
    """

    reads_headers = True
    is_portable = False
    scopes = ()

    def __init__(self, settings: Settings, name: str) -> None:
        super().__init__(settings)
        self.name = name

    @property
    def label(self) -> str:
        return self.name

    def search_paths(self) -> list[str]:
        return []

    def collections(self, folders: list[str]) -> list[Collection]:
        return []

    def why_read_only(self, collection: Collection, name: str) -> str:
        return f"the store '{self.name}' is no longer set up. Put it back in config.toml first."

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        raise Unsupported(f"'{memory.title}' cannot be restored: {self.why_read_only(memory.collection, '')}")


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    """Return a test for paths. As in .gitignore, a bare name counts at any depth, and a folder with its content."""
    if not patterns:
        return lambda name: False
    from wcmatch import glob

    bare = (pattern.removeprefix("./").rstrip("/") for pattern in patterns)
    rooted = [pattern.lstrip("/") if "/" in pattern else f"**/{pattern}" for pattern in bare]
    return glob.compile([*rooted, *(f"{pattern}/**" for pattern in rooted)], flags=glob.GLOBSTAR).match
