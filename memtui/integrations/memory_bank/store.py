"""A memory is a section. The agent's rule names the files, so none is ever renamed or removed."""

import os

from memtui.memory import Memory, Shelf
from memtui.stores.markdown_folder.store import MAIN, MarkdownFolderStore

BANKS = {MAIN: "memory-bank", "kilocode": ".kilocode/rules/memory-bank"}  # by portable name
FOR_NEW = ("activeContext.md", "context.md")  # Cline's and Kilo's file for what was learnt lately


class MemoryBankStore(MarkdownFolderStore):
    name = "memory-bank"
    unit = "section"

    def places(self) -> list[str]:
        return []

    def places_in(self, project: str) -> list[str]:
        return [os.path.join(project, os.path.normpath(bank)) for bank in BANKS.values()]

    def looked_in(self) -> list[str]:
        return self.places_in("<each project>")

    def shelves(self, folders: list[str]) -> list[Shelf]:
        """A repository may itself be called memory-bank, and is then none."""
        found = (shelf for bank in BANKS.values() for shelf in self.shelves_in(folders, bank))
        return [
            shelf for shelf in found if not os.path.exists(os.path.join(shelf.root, ".git")) or _file_for_new(shelf)
        ]

    def portable_name(self, shelf: Shelf) -> str | None:
        return next((name for name in BANKS if self.shelf_named(name, shelf.home) == shelf), None)

    def shelf_named(self, name: str, project: str | None) -> Shelf | None:
        return self.shelf_in(project, os.path.normpath(BANKS[name])) if project and name in BANKS else None

    def enters(self, shelf: Shelf, name: str) -> bool:
        return name.rpartition("/")[2] != "node_modules"

    def is_form(self, memory: Memory) -> bool:
        return True

    def new_shelf(self, project: str | None) -> Shelf | None:
        """Without the rule, no agent would read a bank that we began."""
        return next(iter(self.shelves([project])), None) if project and os.path.isabs(project) else None

    def new_path(self, shelf: Shelf, name: str) -> str:
        return _file_for_new(shelf) or os.path.join(shelf.root, FOR_NEW[0])


def _file_for_new(shelf: Shelf) -> str | None:
    return next(filter(os.path.isfile, (os.path.join(shelf.root, name) for name in FOR_NEW)), None)
