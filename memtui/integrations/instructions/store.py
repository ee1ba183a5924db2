"""The store of standing instructions, such as CLAUDE.md and AGENTS.md."""

import os
import time
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memtui.config import Settings, own_folders
from memtui.errors import MemtuiError, Unsupported, UsageError
from memtui.integrations.instructions.listing import FileListing, SearchRequest, cache_listing, cached_listing
from memtui.integrations.instructions.project_folders import project_folders
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.registry import INSTRUCTION_FILES
from memtui.stores.abilities import Portable, RestoreData
from memtui.stores.archive import Archive
from memtui.stores.files import Stamp, stamp_of
from memtui.stores.instruction_files import PROJECT_NAMES, folder_of, may_follow, user_names
from memtui.stores.sectioned import SectionedStore

if TYPE_CHECKING:
    from memtui.stores.sections import Document, Section

OWNED = "another tool writes this block, and would undo a change."


class InstructionArchive(Archive):
    """The archive of sections that were taken out of instruction files."""

    def files_in(self, dated: str) -> dict[str, Stamp]:
        """Return the archived sections in a dated folder.

        Instruction files lie in dot folders, and have several suffixes.
        """
        paths = (os.path.join(folder, name) for folder, _, names in os.walk(dated) for name in names)
        return {path: stamp for path in paths if self.origin(path)[1] and (stamp := stamp_of(path))}


class InstructionStore(SectionedStore, Portable):
    """A collection is a project's folder or an agent's own, and a memory is one section of a file there."""

    name = "instructions"
    scopes = ()
    archive_type = InstructionArchive

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._users = user_names(settings)
        self._launch_folders: dict[str, set[str]] = {}  # by project
        self._other_roots: set[str] = set()
        self._places: dict[object, tuple[str, str]] | None = None

    def search_paths(self) -> list[str]:
        return []  # a collection is watched even while it holds no file

    def looked_in(self) -> list[str]:
        return [*self._users, "<each project>"]

    def leave_out(self, collections: list[Collection]) -> None:
        self._other_roots = {collection.root for collection in collections}

    def collections(self, folders: list[str]) -> list[Collection]:
        """Return a collection for each agent's own folder and each project.

        A project keeps its collection when it has no file left, since a checkout of another branch can do that.
        """
        self._places = None
        found = [Collection(self.name, root, Scope.USER, None) for root in self._users if os.path.isdir(root)]
        for root, inside in project_folders(folders).items():
            if inside:
                self._launch_folders[root] = {*self._launch_folders.get(root, ()), *inside}
            if root not in self._users:
                found.append(Collection(self.name, root, Scope.PROJECT, root))
        return [collection for collection in found if collection.root not in self._other_roots]

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        found, users = self._listing(collection.root), self._users_places()
        own = (path for path, identity in found.files.items() if users.get(identity) in (None, (collection.root, path)))
        return {path: stamp for path in own if (stamp := found.stamps.get(path)) and not self._is_a_memory(path)}

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        return [(path, False) for path in self._listing(collection.root).stamps if os.path.isdir(path)]

    def archive_beside(self, collection: Collection) -> None:
        return None

    def instructions(self, project: str | None) -> list[str]:
        return []

    def split(self, collection: Collection, path: str, text: str) -> list["Section"]:
        from memtui.stores.instruction_text import split

        return split(text)

    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        from memtui.stores.instruction_text import heading_of, owner_of

        heading, owner = heading_of(section)[1], owner_of(section)
        base = collection.home or os.path.dirname(collection.root)
        return {
            "title": heading or (f"Block of {owner}" if owner else os.path.basename(path)),
            "name": heading or None,
            "description": os.path.relpath(path, base).replace(os.sep, "/"),
            "modified": mtime,
            "kind": MemoryKind.INSTRUCTIONS,
            "readonly": OWNED if owner else None,
        }

    def keeps_head(self, document: "Document", section: "Section") -> bool:
        """Return whether a removed section's head stays.

        A heading stays for the sections or the block under it, and a block's closing marker always.
        """
        from memtui.stores.instruction_text import heading_of

        level, following = heading_of(section)[0], document.after(section)
        is_parent = following is not None and not 0 < heading_of(following)[0] <= level
        return not level or is_parent or document.has_twin(section)

    def document(self, plan: Plan, collection: Collection, path: str) -> "Document":
        if collection.home and not may_follow(path, (collection.root, *self._trusted)):
            raise MemtuiError(f"A symlink leads {path} out of its project, and memtui does not follow it.")
        return super().document(plan, collection, path)

    def editable(self, memory: Memory) -> frozenset[str]:
        return frozenset({"name", "body"} if memory.name else {"body"})

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        raise Unsupported("Instructions take no new memory. Save it in another store, and then use `memtui promote`.")

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        """Stage a section's new text or name.

        The name is the heading. New headings in the text start sections of their own.
        """
        from memtui.stores.instruction_text import renamed_head

        if fields.body == "":
            raise UsageError("The text is empty. To remove a section, move it to the trash.")
        document = self.document(plan, memory.collection, memory.path)
        head = document.sections[memory.key].head
        if fields.name:
            head = renamed_head(head, fields.name)
        section = document.rewrite(plan, memory.key, fields.body or memory.body, head=head, may_divide=True)
        return self._memory(memory.collection, memory.path, section, document.mtime)

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData:
        top = next(iter(self.document(plan, memory.collection, memory.path).sections.values()))
        return super().remove(plan, memory) | {"top": top.head}

    def entry_text(self, plan: Plan, memory: Memory) -> str:
        section = self.document(plan, memory.collection, memory.path).sections[memory.key]
        return section.head + section.body if memory.name else section.body

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        """Stage a section's return.

        A file that is gone comes back with its front matter, without which a rule would apply everywhere.
        """
        self.document(plan, memory.collection, memory.path)
        if restore_data and not plan.exists(memory.path):
            plan.write(memory.path, restore_data.get("top", ""))
        return super().restore(plan, memory, restore_data)

    def portable_name(self, collection: Collection) -> str | None:
        """Return a collection's name for sync.

        The user's files go by their tool's name. A project's travel in its repository.
        """
        if collection.home:
            return None
        return next((name for name, root in _tools_folders().items() if root == collection.root), "other")

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        root = None if project else _tools_folders().get(name)
        return Collection(self.name, root, Scope.USER, None) if root else None

    def carries(self, collection: Collection, path: str) -> bool:
        """Return whether sync takes a file.

        It leaves what an instruction file imports, and the rules that are a store's memories.
        """
        is_named = any(folder_of(path, name) == collection.root for name in self._users.get(collection.root, ()))
        return is_named and not self._is_a_memory(path)

    @cached_property
    def _cache(self) -> str:
        return os.path.join(own_folders().cache, "instructions", "")

    @property
    def _trusted(self) -> tuple[str, ...]:
        return tuple(map(real_folder, self.settings.trusted_memory_dirs))

    def _listing(self, root: str) -> FileListing:
        if root in self._users:
            return self._search(SearchRequest(root, self._users[root]))
        inside = tuple(sorted(self._launch_folders.get(root, ())))
        return self._search(SearchRequest(root, PROJECT_NAMES, inside, (root, *self._trusted)))

    def _search(self, request: SearchRequest) -> FileListing:
        """Return the files as they are now, from the cache if nothing has changed."""
        earlier, still_holds = cached_listing(self._cache, request)
        if earlier and still_holds:
            return earlier
        from memtui.integrations.instructions.file_discovery import Search

        started = time.time_ns()
        found = Search(request).run(earlier)
        cache_listing(self._cache, request, found, started)
        return found

    def _users_places(self) -> dict[object, tuple[str, str]]:
        """Return the one root and path for each of the user's files, which several agents and a project may share."""
        places = self._places
        if places is None:
            roots = filter(os.path.isdir, self._users)
            names = [(root, *file) for root in roots for file in self._listing(root).files.items()]
            names.sort(key=lambda name: os.path.islink(name[1]))
            places = self._places = {identity: (root, path) for root, path, identity in reversed(names)}
        return places

    def _is_a_memory(self, path: str) -> bool:
        """Return whether another store shows the file, as with the user's rules or an imported MEMORY.md."""
        if not path.endswith(".md"):
            return False
        folder, name = os.path.split(path)
        while folder not in self._other_roots and name:
            folder, name = os.path.split(folder)
            if name.startswith("."):  # stores do not enter dot folders
                return False
        return folder in self._other_roots


def _tools_folders() -> dict[str, str]:
    """Return the real folder of the user's own instructions, by the tool's name."""
    return {name: os.path.realpath(files.folder()) for name, files in INSTRUCTION_FILES.items() if files.folder}
