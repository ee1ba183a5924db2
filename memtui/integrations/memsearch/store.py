import os
import time
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import MemtuiError, Unsupported
from memtui.memory import Fields, Memory, Shelf
from memtui.plan import Plan
from memtui.projects import FOLDER, real_folder
from memtui.stores.contract import Keepsake
from memtui.stores.databases import opencode_databases, opencode_folders
from memtui.stores.files import BLOCKED, Stamp, is_inside, scan, stamp_of
from memtui.stores.sectioned import SectionedStore

if TYPE_CHECKING:
    from memtui.stores.sections import Document, Section
    from memtui.stores.strays import Shelves, Stray

ROOT = ".memsearch"
JOURNALS = "memory"
MARKDOWN = (".md", ".markdown")
DIGESTS = {"PROJECT.md": "Project digest", "USER.md": "User digest"}


class MemsearchStore(SectionedStore):
    name = "memsearch"
    is_portable = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        chosen = os.path.expanduser(os.environ.get("MEMSEARCH_DIR", ""))
        self._shared = real_folder(chosen) if os.path.isabs(chosen) else None
        self._roots = [ROOT] if self._shared or chosen in ("", ROOT) else [chosen, ROOT]  # within each project
        if self._shared:
            self.scopes = ("project", "user")

    def places(self) -> list[str]:
        return [self._shared] if self._shared else []

    def looked_in(self) -> list[str]:
        return [*self.places(), *(os.path.join("<each project>", root) for root in self._roots)]

    def places_in(self, project: str) -> list[str]:
        return [os.path.join(project, ".memsearch")]

    def shelves(self, folders: list[str]) -> list[Shelf]:
        found: dict[str, Shelf] = {}
        outward, real_parent = [], cache(os.path.realpath)  # resolving is slow, and most projects are siblings
        for folder in folders:
            for name in self._roots:
                if os.access(root := folder + os.sep + name, os.F_OK) and _holds_memory(root):
                    parent, leaf = os.path.split(folder)
                    home = (
                        os.path.realpath(folder) if os.path.islink(folder) else os.path.join(real_parent(parent), leaf)
                    )
                    own = Shelf(self.name, os.path.join(home, name), "project", home)
                    if name == ROOT and not os.path.islink(root):
                        found.setdefault(own.root, own)
                    elif self._may_enter(real := os.path.realpath(root), home):
                        found.setdefault(real, own._replace(root=real))
                    else:
                        outward.append((real, own))
        if self._shared and _holds_memory(self._shared):
            found.setdefault(self._shared, Shelf(self.name, self._shared, "user", None))
        # A symlink that we do not follow becomes a flagged row, unless what it leads to is shown anyway.
        return [*found.values(), *(shelf for real, shelf in outward if real not in found)]

    def live_sources(self, shelf: Shelf) -> dict[str, Stamp]:
        journals = shelf.root + os.sep + JOURNALS
        in_project = shelf.home and shelf.root == shelf.home + os.sep + ROOT
        if not in_project or os.path.islink(shelf.root) or os.path.islink(journals):  # resolving is slow
            self._refuse_outside(shelf, journals)
        digests = scan(shelf.root, tuple(DIGESTS), deep=False, symlinks=False, faults=True)
        if shelf.root in digests:
            return digests
        return {path: stamp for path, stamp in digests.items() if os.path.basename(path) in DIGESTS} | {
            path: stamp
            for path, stamp in scan(journals, ("",), symlinks=False, faults=True).items()
            if stamp == BLOCKED or (path.lower().endswith(MARKDOWN) and path[path.rindex(os.sep) + 1] != ".")
        }

    def derived(self, shelf: Shelf) -> Iterable[str]:
        return [path for path in self.live_sources(shelf) if os.path.dirname(path) == shelf.root]

    def working_copies(self, shelf: Shelf) -> Iterable[str]:
        return [os.path.expanduser(f"~/{ROOT}/milvus.db")]

    def archive_beside(self, shelf: Shelf) -> str | None:
        return None if shelf.home else super().archive_beside(shelf)

    def watched(self, shelf: Shelf) -> list[tuple[str, bool]]:
        journals = os.path.join(shelf.root, JOURNALS)
        if not self._may_enter(os.path.realpath(journals), shelf.home):
            return []
        return [(shelf.root, False), (journals, True)] if os.path.isdir(journals) else [(shelf.root, True)]

    # memsearch keeps no list of projects, so OpenCode's sessions supply folders to probe.

    def leads(self) -> Iterable[str]:
        return [f"{stamp}|{path}" for path, stamp in opencode_databases().items()]

    def follow(self, leads: list[str]) -> Iterable[str]:
        return [folder for lead in leads for folder in opencode_folders(lead.partition("|")[2])]

    def split(self, shelf: Shelf, path: str, text: str) -> list["Section"]:
        from memtui.integrations.memsearch import journal
        from memtui.stores.sections import whole

        return whole(text) if os.path.dirname(path) == shelf.root else journal.split(text)

    def describe(self, shelf: Shelf, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        from memtui.integrations.memsearch import journal

        if section.key:
            return journal.describe(path, section, mtime)
        origin = "memsearch's summary of the journals"
        return {"title": DIGESTS.get(os.path.basename(path)), "modified": mtime, "kind": "digest", "origin": origin}

    def keeps_head(self, document: "Document", section: "Section") -> bool:
        from memtui.integrations.memsearch import journal

        return not journal.is_bare_entry(section) or document.has_twin(section)  # twins are known by their order

    def document(self, plan: Plan, shelf: Shelf, path: str) -> "Document":
        self._refuse_links(shelf, path)
        return super().document(plan, shelf, path)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.memsearch import journal

        shelf = self.shelf_for(plan, homes[0] if homes else None)
        day, minute = time.strftime("%Y-%m-%d %H:%M").split()
        path = os.path.join(shelf.root, JOURNALS, f"{day}.md")
        section = self.document(plan, shelf, path).append(plan, f"### {minute}", journal.bullets(fields))
        return self._changed(plan, next(made for made in self.staged(plan, shelf, path) if made.key == section.key))

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.integrations.memsearch import journal

        if memory.key:
            fields = Fields(body=journal.without_new_headings(fields.body or "", memory.body))
        return self._changed(plan, super().edit(plan, memory, fields))

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> Keepsake:
        return super().remove(plan, self._changed(plan, memory))

    def restore(self, plan: Plan, memory: Memory, keepsake: Keepsake | None) -> Memory:
        self._refuse_links(memory.shelf, memory.path)
        return self._changed(plan, super().restore(plan, memory, keepsake))

    def shelf_named(self, name: str, project: str | None) -> Shelf | None:
        if name != "memory":
            return None
        if project is None:
            return Shelf(self.name, self._shared, "user", None) if self._shared else None
        root = os.path.realpath(os.path.join(project, self._roots[0]))
        return Shelf(self.name, root, "project", project) if self._may_enter(root, project) else None

    def carries(self, shelf: Shelf, path: str) -> bool:
        return is_inside(path, os.path.join(shelf.root, JOURNALS)) and path.lower().endswith(MARKDOWN)

    def bookkeep(self, plan: Plan) -> None:
        """An undo passes through none of the methods above."""
        if paths := [edit.path for edit in plan.files if f"{os.sep}{JOURNALS}{os.sep}" in edit.path]:
            for shelf in self.shelves(list(plan.state.records(FOLDER))):
                journals = os.path.join(shelf.root, JOURNALS, "")
                if any(path.startswith(journals) for path in paths):
                    _offer_index(plan, shelf)

    def strays(self, shelves: "Shelves", folders: list[str], projects: Mapping[str, str]) -> Iterable["Stray"]:
        from memtui.integrations.memsearch.empty_headings import crowded

        return crowded(shelves, self.live_sources)

    def without_empty_headings(self, text: str) -> str:
        from memtui.integrations.memsearch.empty_headings import without_empty_sessions

        return without_empty_sessions(text)

    def _changed(self, plan: Plan, memory: Memory) -> Memory:
        if memory.key:
            _offer_index(plan, memory.shelf)
        else:
            plan.note(f"If its digest task is on, memsearch writes {os.path.basename(memory.path)} anew.")
        return memory

    def shelf_for(self, plan: Plan, home: str | None) -> Shelf:
        if self._shared:
            if home and self._shared == os.path.join(home, ROOT):
                return Shelf(self.name, self._shared, "project", home)
            plan.note(f"MEMSEARCH_DIR is set, so this goes to {self._shared}, which every project shares.")
            return Shelf(self.name, self._shared, "user", None)
        if not (home and os.path.isabs(home) and os.path.isdir(home)):
            raise Unsupported(f"memsearch keeps its journals in the project's folder, and '{home}' is not a folder.")
        return Shelf(self.name, os.path.realpath(os.path.join(home, self._roots[0])), "project", home)

    def _may_enter(self, real: str, home: str | None) -> bool:
        allowed = [*map(real_folder, self.settings.trusted_memory_dirs), *filter(None, [self._shared])]
        return home is None or any(is_inside(real, folder) for folder in (home, *allowed))

    def _refuse_outside(self, shelf: Shelf, folder: str) -> None:
        if not self._may_enter(real := os.path.realpath(folder), shelf.home):
            raise MemtuiError(
                f"A symlink in {shelf.home} leads out of it, to {real}. To allow that, add it to trusted_memory_dirs."
            )

    def _refuse_links(self, shelf: Shelf, path: str) -> None:
        self._refuse_outside(shelf, os.path.dirname(path))
        if os.path.islink(path):
            raise MemtuiError(f"{path} is a symlink, which memtui does not follow in a memsearch folder.")


def _holds_memory(root: str) -> bool:
    """~/.memsearch has the same name, but may hold only settings and the index."""
    paths = [root + os.sep + name for name in (JOURNALS, *DIGESTS)]
    return any(map(os.path.lexists, paths)) or stamp_of(paths[0]) == BLOCKED


def _offer_index(plan: Plan, shelf: Shelf) -> None:
    from memtui.integrations.memsearch.milvus import reindexing

    if not any(os.path.join(shelf.root, JOURNALS) in follow_up.command for follow_up in plan.follow_ups):
        plan.follow_ups.append(reindexing(shelf))
