"""The store of OpenCode's localmemory plugin."""

import hashlib
import os
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from stat import S_ISDIR
from typing import Any

from memtui.config import Settings
from memtui.errors import Conflict, MemtuiError
from memtui.file_state import FileState
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.stores.abilities import IndexUsage, Portable, RestoreData
from memtui.stores.files import INDEX, Stamp, may_be, scan, stamp_of, subfolders
from memtui.stores.folder import FolderStore, for_index, is_reserved
from memtui.text import decode, encode, one_line

LEGACY = (".json", ".json.bak")
LONGEST_NAME = 60  # characters, of one that is made from the text of a legacy entry
RESTORE_FIRST = "it is an entry of the plugin's first version. Restore it to make it a memory."


class LocalMemoryStore(FolderStore, Portable):
    """Shows the user's folder, each project's, and what is left in the first version's JSON files."""

    name = "localmemory"
    holds = frozenset({"name", "description", "type", "tags", "body"})
    scopes = (Scope.PROJECT, Scope.USER)
    trips_on_bom = "the plugin"

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.base = os.path.realpath(os.path.expanduser("~/.config/opencode/localmemory"))  # no variable moves it

    def search_paths(self) -> list[str]:
        return [self.base, os.path.join(self.base, "projects")]

    def collections(self, folders: list[str]) -> list[Collection]:
        """Return the user's collection and each project's.

        Each legacy file is a collection of its own, since each stands for one project.
        """
        if not may_be(S_ISDIR, self.base):
            return []
        homes = {folder_hash(spelling): folder for folder in folders for spelling in {folder, _as_git_prints(folder)}}
        found = [self._collection(Scope.USER, None)]
        blocked: list[str] = []
        projects = subfolders(os.path.realpath(os.path.join(self.base, "projects")), blocked)
        # Symlinks come last, so that a shared folder is listed under the project that really holds it.
        for project in sorted(projects, key=_is_linked):
            name, root = os.path.basename(project), f"{project}{os.sep}memory"
            root = os.path.realpath(root) if _is_linked(project) else root
            found.append(Collection(self.name, root, Scope.PROJECT, homes.get(name, name)))
        found += [Collection(self.name, folder, Scope.USER, None) for folder in blocked]
        found = [collection for collection in found if may_be(S_ISDIR, collection.root)]
        for path in scan(self.base, LEGACY, deep=False):
            name = os.path.basename(path).rpartition(".json")[0].removeprefix("project_")
            found.append(Collection(self.name, path, Scope.PROJECT, homes.get(name, name), "legacy"))
        return found

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        if self.has_index(collection):
            return scan(collection.root, deep=False, faults=True)
        return {collection.root: stamp} if (stamp := stamp_of(collection.root)) else {}

    def derived(self, collection: Collection) -> Iterable[str]:
        return scan(self.base, LEGACY, deep=False)  # its migration leaves the originals there

    def archive_beside(self, collection: Collection) -> str | None:
        return None  # the whole tree is the plugin's

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        return [(collection.root if self.has_index(collection) else self.base, False)]

    def has_index(self, collection: Collection) -> bool:
        return not collection.root.endswith(LEGACY)

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        if self.has_index(collection):
            return super().parse(collection, path, text, mtime, context)
        from memtui.integrations.localmemory.legacy import left_behind

        return [
            self.memory(
                collection._replace(scope=Scope.USER, home=None) if entry.for_user else collection,
                path,
                entry.updated or mtime,
                entry.content.partition("\n")[0],
                entry.key,
                status=Status.LEGACY,
                type=entry.type,
                tags=entry.tags,
                dated=entry.updated is not None,
                readonly=RESTORE_FIRST,
                body=entry.content,
            )
            for entry in left_behind(path, text)
        ]

    def parse_file(self, collection: Collection, path: str, text: str, mtime: float, **more: Any) -> Memory:
        from memtui.integrations.localmemory import files

        # The plugin's ages are mtimes too.
        return self.memory(collection, path, mtime, **files.read(path, text), **more)

    def rewrite(self, text: str, memory: Memory, fields: Fields) -> str:
        from memtui.integrations.localmemory import files

        return files.rewrite(text, fields)

    def pointer(self, memory: Memory) -> str:
        from memtui.integrations.localmemory import files

        memory = for_index(memory._replace(title=memory.name or memory.title))
        return files.pointer(memory.title, memory.path, memory.description or "")

    def measure_index(self, index: str) -> IndexUsage:
        from memtui.integrations.localmemory import limits

        return limits.load(index)

    def add_to_index(self, plan: Plan, memory: Memory) -> bool:
        from memtui.integrations.localmemory.limits import MAX_LINES

        usage = self.measure_index(plan.text(os.path.join(memory.root, INDEX)))
        return usage.lines < MAX_LINES and super().add_to_index(plan, memory)

    def repair_header(self, memory: Memory, text: str) -> str:
        from memtui.integrations.localmemory import files

        return files.mended(text, memory)

    def collection_read_in(self, folder: str, like: Collection) -> Collection | None:
        return self._collection(Scope.PROJECT, folder) if self.has_index(like) else None

    def portable_name(self, collection: Collection) -> str | None:
        return "memory" if self.has_index(collection) else None

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        return self._collection(Scope.PROJECT if project else Scope.USER, project) if name == "memory" else None

    def carries(self, collection: Collection, path: str) -> bool:
        return path.endswith(".md") and os.path.dirname(path) == collection.root

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        return self._add(plan, self._collection_for(homes if scope != Scope.USER else []), fields, time.time())

    def renamed_path(self, plan: Plan, memory: Memory, name: str) -> str:
        return memory.path if memory.kind == MemoryKind.INDEX else self._path_for(plan, memory.root, name, memory.path)

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        with self._within_limits(plan, memory.collection):
            return super().edit(plan, memory, fields)

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData | None:
        with self._within_limits(plan, memory.collection):  # a successor with a longer file name can inherit the line
            return super().remove(plan, memory, successor)

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        if not self.has_index(memory.collection):
            return self._recover(plan, memory)
        with self._within_limits(plan, memory.collection):
            return super().restore(plan, memory, restore_data)

    def put_back(
        self,
        plan: Plan,
        collection: Collection,
        path: str,
        file: FileState,
        restore_data: RestoreData,
        target: str | None = None,
    ) -> Memory:
        """Stage a file's return.

        Beside a file that has taken its place, it needs a new name to match its new file name.
        """
        if plan.exists(path) and not file.link:
            (old,) = self._parsed(collection, path, file, None)
            name = self._free_name(plan, collection.root, old.name or old.title)
            plan.note(f"'{old.title}' exists again, so this came back as '{name}'.")
            file = file._replace(data=encode(self.rewrite(decode(file.data), old, Fields(name=name))))
            back = super().put_back(
                plan, collection, path, file, restore_data, self._path_for(plan, collection.root, name)
            )
            self.index_file(collection).follow_edit(plan, old, for_index(back))
            return back
        return super().put_back(plan, collection, path, file, restore_data, target)

    def bookkeep(self, plan: Plan) -> None:
        if indexes := [edit for edit in plan.files if os.path.basename(edit.path) == INDEX]:
            from memtui.integrations.localmemory.limits import check_merged

            roots = {collection.root for collection in self.collections([])}
            for edit in indexes:
                if os.path.dirname(edit.path) in roots:
                    check_merged(edit)

    def _recover(self, plan: Plan, memory: Memory) -> Memory:
        """Move a legacy entry into a file of its own."""
        from memtui.integrations.localmemory import files, legacy

        text = plan.text(memory.path)
        entries = legacy.left_behind(memory.path, text) if text else []
        entry = next((entry for entry in entries if entry.key == memory.key), None)
        if entry is None:
            raise Conflict(f"'{memory.title}' is no longer in {memory.path}.")
        words = one_line(memory.title.replace("[", "(").replace("]", ")"))
        homes = [home for home in (memory.project, memory.home) if home and (os.path.isabs(home) or self._has(home))]
        if memory.home and not homes:
            words = f"{memory.home}: {words}"
            plan.note(f"No known folder fits the project '{memory.home}', so its entry went to the user scope.")
        collection = self._collection_for(homes)
        wanted = words if len(words) <= LONGEST_NAME else words[:LONGEST_NAME].rsplit(" ", 1)[0]
        name = self._free_name(plan, collection.root, wanted)
        fields = Fields(
            name, files.shortened(words, files.LONGEST_DESCRIPTION).strip(), entry.type, entry.tags, entry.content
        )
        plan.write(memory.path, legacy.without(memory.path, text, entry.key))
        return self._add(plan, collection, fields, entry.created or memory.modified)

    def _add(self, plan: Plan, collection: Collection, fields: Fields, created: float) -> Memory:
        from memtui.integrations.localmemory import files

        text = files.new(fields, created)
        with self._within_limits(plan, collection):
            return self.add_file(plan, collection, self._path_for(plan, collection.root, fields.name or ""), text)

    def _collection_for(self, homes: list[str]) -> Collection:
        """Return where the plugin looks when it runs in the project's folder, or else an assigned collection."""
        if not homes:
            return self._collection(Scope.USER, None)
        existing = [] if os.path.isdir(homes[0]) else [home for home in homes if self._has(home)]
        if not existing and not os.path.isabs(homes[0]):
            raise MemtuiError(f"localmemory needs the folder of '{homes[0]}'. Give it with `memtui project assign`.")
        return self._collection(Scope.PROJECT, (existing or homes)[0])

    def _collection(self, scope: str, home: str | None) -> Collection:
        if home is None:
            return Collection(self.name, os.path.realpath(os.path.join(self.base, "user", "memory")), scope, None)
        in_git = os.path.exists(os.path.join(home, ".git"))
        name = folder_hash(_as_git_prints(home) if in_git else home) if os.path.isabs(home) else os.path.basename(home)
        return Collection(self.name, os.path.realpath(os.path.join(self.base, "projects", name, "memory")), scope, home)

    def _has(self, home: str) -> bool:
        return os.path.isdir(self._collection(Scope.PROJECT, home).root)

    @staticmethod
    def _path_for(plan: Plan, root: str, name: str, own: str = "") -> str:
        from memtui.integrations.localmemory.files import usable_file_name

        path = os.path.join(root, usable_file_name(name))
        if path != own and plan.exists(path):
            raise MemtuiError(f"The name '{name}' leads to {path}, which is taken. Edit that, or pick another name.")
        return path

    @staticmethod
    def _free_name(plan: Plan, root: str, wanted: str) -> str:
        from memtui.integrations.localmemory.files import file_name

        name, number = wanted, 1
        while is_reserved(file_name(name)) or plan.exists(os.path.join(root, file_name(name))):
            number += 1
            name = f"{wanted} {number}".strip()
        return name

    @staticmethod
    def _within_limits(plan: Plan, collection: Collection) -> AbstractContextManager[None]:
        from memtui.integrations.localmemory.limits import watching

        return watching(plan, os.path.join(collection.root, INDEX))


def folder_hash(folder: str) -> str:
    """Return the name that the plugin gives a project's folder."""
    return hashlib.sha256(encode(folder)).hexdigest()[:16]


def _is_linked(project: str) -> bool:
    return os.path.islink(project) or os.path.islink(f"{project}{os.sep}memory")


def _as_git_prints(folder: str) -> str:
    return folder.replace(os.sep, "/")
