"""The store of the memory banks in projects."""

import os

from memtui.memory import Collection, Memory
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore, Unit

BANKS = {MAIN: "memory-bank", "kilocode": ".kilocode/rules/memory-bank"}  # by portable name
FOR_NEW = ("activeContext.md", "context.md")  # Cline's and Kilo's file for what was learnt lately


class MemoryBankStore(MarkdownFolderStore):
    """Shows each section as a memory. The agent's rule names the files, so none is ever renamed or removed."""

    name = "memory-bank"
    unit = Unit.SECTION

    def search_paths(self) -> list[str]:
        return []

    def search_paths_in(self, project: str) -> list[str]:
        return [os.path.join(project, os.path.normpath(bank)) for bank in BANKS.values()]

    def looked_in(self) -> list[str]:
        return self.search_paths_in("<each project>")

    def collections(self, folders: list[str]) -> list[Collection]:
        """Return the banks in these folders. A repository may itself be called memory-bank, and is then none."""
        found = (collection for bank in BANKS.values() for collection in self.collections_in(folders, bank))
        return [
            collection
            for collection in found
            if not os.path.exists(os.path.join(collection.root, ".git")) or _file_for_new(collection)
        ]

    def portable_name(self, collection: Collection) -> str | None:
        return next((name for name in BANKS if self.collection_named(name, collection.home) == collection), None)

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        return self.collection_in(project, os.path.normpath(BANKS[name])) if project and name in BANKS else None

    def enters(self, collection: Collection, name: str) -> bool:
        return name.rpartition("/")[2] != "node_modules"

    def is_form(self, memory: Memory) -> bool:
        return True

    def new_collection(self, project: str | None) -> Collection | None:
        """Return the project's existing bank, if any. Without the rule, no agent would read a bank that we began."""
        return next(iter(self.collections([project])), None) if project and os.path.isabs(project) else None

    def new_path(self, collection: Collection, name: str) -> str:
        return _file_for_new(collection) or os.path.join(collection.root, FOR_NEW[0])


def _file_for_new(collection: Collection) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(collection.root, name) for name in FOR_NEW)), None)
