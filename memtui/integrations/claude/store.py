"""Claude Code's store: its memory for each project, the user's rules and subagents' memory."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import MemtuiError
from memtui.file_state import is_hard_linked, read_file
from memtui.integrations.claude.layout import Layout
from memtui.memory import Collection, Fields, Loads, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.stores.abilities import IndexUsage, Portable, RestoreData
from memtui.stores.files import Stamp, is_inside, scan
from memtui.stores.folder import FolderStore, free_path, without_secrets
from memtui.text import decode

if TYPE_CHECKING:
    from memtui.stores.misplaced import Collections, Misplaced


class ClaudeStore(FolderStore, Portable):
    """Reads and changes the memory folders that `Layout` finds."""

    name = "claude"
    holds = frozenset({"name", "description", "type", "tags", "body", "pinned"})
    scopes = (Scope.PROJECT, Scope.USER)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.layout = Layout(settings)

    def search_paths(self) -> list[str]:
        kinds = ("projects", "rules", "agent-memory")
        return [os.path.join(config, kind) for config in self.layout.configs for kind in kinds]

    def search_paths_in(self, project: str) -> list[str]:
        inside = (".claude", ".claude/agent-memory", ".claude/agent-memory-local")
        own = self.layout.collection_for(Scope.PROJECT, project).root
        return [os.path.dirname(own), *(os.path.join(project, name) for name in inside)]

    def collections(self, folders: list[str]) -> list[Collection]:
        return self.layout.collections(folders)

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        def stays_inside(link: str) -> bool:
            return is_inside(os.path.realpath(link), collection.root)

        # A repository's symlinks do not choose what we read and write.
        is_in_repository = collection.scope == Scope.AGENT and collection.home
        return scan(collection.root, faults=True, follows=stays_inside if is_in_repository else None)

    def archive_beside(self, collection: Collection) -> str | None:
        """Return the folder for a collection's archive.

        Every folder under agent-memory is some subagent's memory, so their archives lie beside that.
        """
        if collection.scope != Scope.AGENT:
            return super().archive_beside(collection)
        parent, name = os.path.split(collection.root)
        is_users = not collection.home and parent in self.search_paths()
        return os.path.join(f"{parent}-archive", name) if is_users else None

    def working_copies(self, collection: Collection) -> Iterable[str]:
        """Return the folders that may hold copies of memories.

        Claude Code backs up each file before it edits it, and the OpenCode plugin keeps a trash and snapshots.
        """
        return [os.path.join(c, name) for c in self.layout.configs for name in ("file-history", "opencode-memory")]

    def project_hints(self) -> Iterable[str]:
        return [folder for folder in self.layout.project_dirs() if os.access(folder, os.R_OK)]

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        from memtui.integrations.claude.project_paths import folders_behind

        return folders_behind(self.layout, hints)

    def has_index(self, collection: Collection) -> bool:
        return collection.scope != Scope.USER or not self.layout.is_rules(collection.root)

    def measure_index(self, index: str) -> IndexUsage:
        from memtui.integrations.claude.index_limit import load

        return load(index)

    def parse_file(self, collection: Collection, path: str, text: str, mtime: float, **more: Any) -> Memory:
        from memtui.integrations.claude import files

        memory = self.memory(collection, path, **files.read(text, mtime), **more)
        if collection.shared:
            from memtui.integrations.claude.project_paths import folder_of_origin

            return memory._replace(home=folder_of_origin(collection.root, text) or collection.home)
        if collection.scope == Scope.AGENT:
            return memory._replace(details=(("subagent", os.path.basename(collection.root)), *memory.details))
        if not self.has_index(collection) and "paths" not in dict(memory.details):
            return memory._replace(loads=Loads.YES.value)  # a rule
        return memory

    def editable(self, memory: Memory) -> frozenset[str]:
        # A pin must not put a header on someone's standing instructions.
        return super().editable(memory) - (set() if self.has_index(memory.collection) else {"pinned"})

    def rewrite(self, text: str, memory: Memory, fields: Fields) -> str:
        from memtui.integrations.claude import files

        return files.rewrite(text, fields)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.claude import files

        collection = self.layout.collection_for(scope, homes[0] if homes else None)
        if homes and (moved := self.layout.moved_by(homes[0])) and scope != Scope.USER and moved != collection.root:
            plan.note(f"This repository asks to keep memory in {moved}. To allow it, add that to trusted_memory_dirs.")
        path = self._path_for(plan, collection, collection.root, fields.name or "")
        return self.add_file(plan, collection, path, files.new(fields))

    def duplicate(self, plan: Plan, memory: Memory, scope: str, home: str | None) -> Memory | None:
        from memtui.stores.index_file import hook_of

        if memory.key or memory.kind != MemoryKind.MEMORY or not (file := plan.file(memory.path)):
            return None
        collection = self.layout.collection_for(scope, home)
        if collection.root == memory.root:
            raise MemtuiError(f"'{memory.title}' is there already.")
        path = free_path(plan, os.path.join(collection.root, os.path.basename(memory.path)))
        plan.put(path, file)
        (copy,) = self.staged(plan, collection, path)
        if self.has_index(collection):
            self.index_file(collection).add(plan, copy._replace(description=hook_of(memory) or copy.description))
        return copy

    def renamed_path(self, plan: Plan, memory: Memory, name: str) -> str:
        """Return the path that a memory has under a new name.

        A file that was named after the memory follows its name; any other keeps the name that it was given.
        """
        from memtui.integrations.claude.files import file_name
        from memtui.markdown.links import loose, stem

        old = loose(stem(memory.path))
        named = [loose(file_name(words)) for words in (memory.name or "", without_secrets(memory.name or ""))]
        if memory.kind == MemoryKind.INDEX or old not in named or old == loose(file_name(without_secrets(name))):
            return memory.path
        links = (path for collection in self.collections([]) for path in scan(collection.root) if os.path.islink(path))
        if is_hard_linked(memory.path) or memory.path in map(os.path.realpath, links):
            return memory.path  # another folder shares it under this file name
        return self._path_for(plan, memory.collection, os.path.dirname(memory.path), name)

    def _path_for(self, plan: Plan, collection: Collection, folder: str, name: str) -> str:
        from memtui.integrations.claude.files import file_name

        path = os.path.join(folder, file_name(without_secrets(name)))  # the index will give this name
        if any(taken.name == name for taken in self.staged(plan, collection, path)):
            raise MemtuiError(f"There is already a memory named '{name}', in {path}. Edit it, or pick another name.")
        return free_path(plan, path)

    def trashed(self, collections: list[Collection]) -> list[Memory]:
        from memtui.integrations.claude.other_writers import plugin_trashes

        by_root = {collection.root: collection for collection in collections}
        found: list[Memory] = []
        for root, deletion in plugin_trashes(self.layout, list(by_root)):
            collection = by_root.get(root) or Collection(
                self.name, root, Scope.PROJECT, os.path.basename(os.path.dirname(root))
            )
            for path in scan(deletion):
                with suppress(MemtuiError, OSError):
                    (memory,) = self.read(collection, path)
                    origin = f"deleted by the OpenCode plugin on {os.path.basename(deletion)[:10]}"
                    found.append(memory._replace(key=os.path.relpath(path, deletion), origin=origin))
        return found

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        if restore_data is not None or memory.status != Status.TRASHED or not (file := plan.entry(memory.path)):
            return super().restore(plan, memory, restore_data)
        plan.delete(memory.path)
        return self.put_back(plan, memory.collection, os.path.join(memory.root, memory.key), file, {"listed": True})

    def portable_name(self, collection: Collection) -> str | None:
        if collection.scope == Scope.AGENT:
            parent, agent = os.path.split(collection.root)
            return f"{os.path.basename(parent)}.{agent}"
        return "memory" if self.has_index(collection) else "rules"

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        kind, _, agent = name.partition(".")
        if agent:
            return self.layout.subagents_collection(kind, agent, project)
        if name == "memory":
            return self.layout.memory_collection(project)
        return self.layout.collection_for(Scope.USER, None) if name == "rules" and not project else None

    def busy(self, collection: Collection) -> str | None:
        from memtui.integrations.claude.other_writers import dreaming

        return dreaming(self.layout, collection.root)

    def header_problem(self, memory: Memory) -> str | None:
        if not self.has_index(memory.collection):
            return None  # a rule's header is only dropped
        if " #" in f"{memory.name}\n{memory.description}" and (file := read_file(memory.path)):
            from memtui.integrations.claude import files

            if keys := files.cut_at_a_hash(decode(file.data)):
                return f"Claude Code takes ' #' in its {keys[0]} for a comment, and drops the rest at its next edit."
        return memory.problem

    def repair_header(self, memory: Memory, text: str) -> str:
        from memtui.integrations.claude import files

        return files.mended(text)

    def stale_locks(self, collection: Collection) -> list[str]:
        from memtui.integrations.claude.other_writers import stale_locks

        return stale_locks(self.layout, collection.root)

    def misplaced(
        self, collections: "Collections", folders: list[str], projects: Mapping[str, str]
    ) -> Iterable["Misplaced"]:
        from memtui.integrations.claude import misplaced, subagents

        yield from misplaced.ignored_settings(self.layout, folders)
        yield from misplaced.stranded(self.layout, collections, projects)
        yield from misplaced.misplaced(self.layout, collections, folders)
        yield from subagents.split(self.layout, collections)

    def collection_read_in(self, folder: str, like: Collection) -> Collection | None:
        return self.layout.collection_read_in(folder, like)

    def collisions(self, folders: list[str]) -> dict[str, list[str]]:
        return self.layout.collisions(folders)
