"""memsearch's store: the journals and digests in each `.memsearch` folder."""

import os
import time
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import MemtuiError, Unsupported
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope
from memtui.plan import Plan
from memtui.projects import FOLDER, real_folder
from memtui.stores.abilities import Portable, RestoreData
from memtui.stores.databases import opencode_databases, opencode_folders
from memtui.stores.files import BLOCKED, Stamp, is_inside, scan, stamp_of
from memtui.stores.sectioned import SectionedStore

if TYPE_CHECKING:
    from memtui.stores.misplaced import Collections, Misplaced
    from memtui.stores.sections import Document, Section

ROOT = ".memsearch"
JOURNALS = "memory"
MARKDOWN = (".md", ".markdown")
DIGESTS = {"PROJECT.md": "Project digest", "USER.md": "User digest"}


class MemsearchStore(SectionedStore, Portable):
    """Shows each journal entry and digest as a memory, and offers to index a journal again after a change."""

    name = "memsearch"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        chosen = os.path.expanduser(os.environ.get("MEMSEARCH_DIR", ""))
        self._shared = real_folder(chosen) if os.path.isabs(chosen) else None
        self._roots = [ROOT] if self._shared or chosen in ("", ROOT) else [chosen, ROOT]  # within each project
        if self._shared:
            self.scopes = (Scope.PROJECT, Scope.USER)

    def search_paths(self) -> list[str]:
        return [self._shared] if self._shared else []

    def looked_in(self) -> list[str]:
        return [*self.search_paths(), *(os.path.join("<each project>", root) for root in self._roots)]

    def search_paths_in(self, project: str) -> list[str]:
        return [os.path.join(project, ".memsearch")]

    def collections(self, folders: list[str]) -> list[Collection]:
        found: dict[str, Collection] = {}
        outward, real_parent = [], cache(os.path.realpath)  # resolving is slow, and most projects are siblings
        for folder in folders:
            for name in self._roots:
                if os.access(root := folder + os.sep + name, os.F_OK) and _holds_memory(root):
                    parent, leaf = os.path.split(folder)
                    home = (
                        os.path.realpath(folder) if os.path.islink(folder) else os.path.join(real_parent(parent), leaf)
                    )
                    own = Collection(self.name, os.path.join(home, name), Scope.PROJECT, home)
                    if name == ROOT and not os.path.islink(root):
                        found.setdefault(own.root, own)
                    elif self._may_enter(real := os.path.realpath(root), home):
                        found.setdefault(real, own._replace(root=real))
                    else:
                        outward.append((real, own))
        if self._shared and _holds_memory(self._shared):
            found.setdefault(self._shared, Collection(self.name, self._shared, Scope.USER, None))
        # A symlink that we do not follow becomes a flagged row, unless what it leads to is shown anyway.
        return [*found.values(), *(collection for real, collection in outward if real not in found)]

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        journals = collection.root + os.sep + JOURNALS
        in_project = collection.home and collection.root == collection.home + os.sep + ROOT
        if not in_project or os.path.islink(collection.root) or os.path.islink(journals):  # resolving is slow
            self._refuse_outside(collection, journals)
        digests = scan(collection.root, tuple(DIGESTS), deep=False, symlinks=False, faults=True)
        if collection.root in digests:
            return digests
        return {path: stamp for path, stamp in digests.items() if os.path.basename(path) in DIGESTS} | {
            path: stamp
            for path, stamp in scan(journals, ("",), symlinks=False, faults=True).items()
            if stamp == BLOCKED or (path.lower().endswith(MARKDOWN) and path[path.rindex(os.sep) + 1] != ".")
        }

    def derived(self, collection: Collection) -> Iterable[str]:
        return [path for path in self.live_sources(collection) if os.path.dirname(path) == collection.root]

    def working_copies(self, collection: Collection) -> Iterable[str]:
        return [os.path.expanduser(f"~/{ROOT}/milvus.db")]

    def archive_beside(self, collection: Collection) -> str | None:
        return None if collection.home else super().archive_beside(collection)

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        journals = os.path.join(collection.root, JOURNALS)
        if not self._may_enter(os.path.realpath(journals), collection.home):
            return []
        return [(collection.root, False), (journals, True)] if os.path.isdir(journals) else [(collection.root, True)]

    # memsearch keeps no list of projects, so OpenCode's sessions supply folders to probe.

    def project_hints(self) -> Iterable[str]:
        return [f"{stamp}|{path}" for path, stamp in opencode_databases().items()]

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        return [folder for hint in hints for folder in opencode_folders(hint.partition("|")[2])]

    def split(self, collection: Collection, path: str, text: str) -> list["Section"]:
        from memtui.integrations.memsearch import journal
        from memtui.stores.sections import whole

        return whole(text) if os.path.dirname(path) == collection.root else journal.split(text)

    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        from memtui.integrations.memsearch import journal

        if section.key:
            return journal.describe(path, section, mtime)
        origin = "memsearch's summary of the journals"
        return {
            "title": DIGESTS.get(os.path.basename(path)),
            "modified": mtime,
            "kind": MemoryKind.DIGEST,
            "origin": origin,
        }

    def keeps_head(self, document: "Document", section: "Section") -> bool:
        from memtui.integrations.memsearch import journal

        return not journal.is_bare_entry(section) or document.has_twin(section)  # twins are known by their order

    def document(self, plan: Plan, collection: Collection, path: str) -> "Document":
        self._refuse_links(collection, path)
        return super().document(plan, collection, path)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.memsearch import journal

        collection = self.collection_for(plan, homes[0] if homes else None)
        day, minute = time.strftime("%Y-%m-%d %H:%M").split()
        path = os.path.join(collection.root, JOURNALS, f"{day}.md")
        section = self.document(plan, collection, path).append(plan, f"### {minute}", journal.bullets(fields))
        return self._changed(
            plan, next(made for made in self.staged(plan, collection, path) if made.key == section.key)
        )

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.integrations.memsearch import journal

        if memory.key:
            fields = Fields(body=journal.without_new_headings(fields.body or "", memory.body))
        return self._changed(plan, super().edit(plan, memory, fields))

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData:
        return super().remove(plan, self._changed(plan, memory))

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        self._refuse_links(memory.collection, memory.path)
        return self._changed(plan, super().restore(plan, memory, restore_data))

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        if name != "memory":
            return None
        if project is None:
            return Collection(self.name, self._shared, Scope.USER, None) if self._shared else None
        root = os.path.realpath(os.path.join(project, self._roots[0]))
        return Collection(self.name, root, Scope.PROJECT, project) if self._may_enter(root, project) else None

    def carries(self, collection: Collection, path: str) -> bool:
        return is_inside(path, os.path.join(collection.root, JOURNALS)) and path.lower().endswith(MARKDOWN)

    def bookkeep(self, plan: Plan) -> None:
        """Offer to index the journals that a plan changes. An undo passes through none of the methods above."""
        if paths := [edit.path for edit in plan.files if f"{os.sep}{JOURNALS}{os.sep}" in edit.path]:
            for collection in self.collections(list(plan.state.records(FOLDER))):
                journals = os.path.join(collection.root, JOURNALS, "")
                if any(path.startswith(journals) for path in paths):
                    _offer_index(plan, collection)

    def misplaced(
        self, collections: "Collections", folders: list[str], projects: Mapping[str, str]
    ) -> Iterable["Misplaced"]:
        from memtui.integrations.memsearch.empty_headings import crowded

        return crowded(collections, self.live_sources)

    def without_empty_headings(self, text: str) -> str:
        from memtui.integrations.memsearch.empty_headings import without_empty_sessions

        return without_empty_sessions(text)

    def _changed(self, plan: Plan, memory: Memory) -> Memory:
        if memory.key:
            _offer_index(plan, memory.collection)
        else:
            plan.note(f"If its digest task is on, memsearch writes {os.path.basename(memory.path)} anew.")
        return memory

    def collection_for(self, plan: Plan, home: str | None) -> Collection:
        """Return the collection that takes a project's new entries, or raise Unsupported."""
        if self._shared:
            if home and self._shared == os.path.join(home, ROOT):
                return Collection(self.name, self._shared, Scope.PROJECT, home)
            plan.note(f"MEMSEARCH_DIR is set, so this goes to {self._shared}, which every project shares.")
            return Collection(self.name, self._shared, Scope.USER, None)
        if not (home and os.path.isabs(home) and os.path.isdir(home)):
            raise Unsupported(f"memsearch keeps its journals in the project's folder, and '{home}' is not a folder.")
        return Collection(self.name, os.path.realpath(os.path.join(home, self._roots[0])), Scope.PROJECT, home)

    def _may_enter(self, real: str, home: str | None) -> bool:
        allowed = [*map(real_folder, self.settings.trusted_memory_dirs), *filter(None, [self._shared])]
        return home is None or any(is_inside(real, folder) for folder in (home, *allowed))

    def _refuse_outside(self, collection: Collection, folder: str) -> None:
        if not self._may_enter(real := os.path.realpath(folder), collection.home):
            raise MemtuiError(
                f"A symlink in {collection.home} leads out of it, to {real}. "
                "To allow that, add it to trusted_memory_dirs."
            )

    def _refuse_links(self, collection: Collection, path: str) -> None:
        self._refuse_outside(collection, os.path.dirname(path))
        if os.path.islink(path):
            raise MemtuiError(f"{path} is a symlink, which memtui does not follow in a memsearch folder.")


def _holds_memory(root: str) -> bool:
    """Return whether it has journals or digests. The folder ~/.memsearch may hold only settings and the index."""
    paths = [root + os.sep + name for name in (JOURNALS, *DIGESTS)]
    return any(map(os.path.lexists, paths)) or stamp_of(paths[0]) == BLOCKED


def _offer_index(plan: Plan, collection: Collection) -> None:
    from memtui.integrations.memsearch.reindex_command import reindexing

    if not any(os.path.join(collection.root, JOURNALS) in follow_up.command for follow_up in plan.follow_ups):
        plan.follow_ups.append(reindexing(collection))
