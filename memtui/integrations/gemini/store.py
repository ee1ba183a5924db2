"""Gemini CLI's private memory: a MEMORY.md that it loads whole, the notes beside it, and its inbox."""

import os
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from stat import S_ISDIR
from typing import Any

from memtui.config import Settings
from memtui.errors import Busy, MemtuiError, Unsupported
from memtui.integrations.gemini import FOLDER, layout
from memtui.memory import Collection, Fields, Loads, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.projects import FOLDER as KNOWN_FOLDERS
from memtui.projects import checkout_of, project_root, real_folder
from memtui.stores.abilities import IndexUsage, Portable, RestoreData
from memtui.stores.files import INDEX, Stamp, is_inside, may_be, scan
from memtui.stores.folder import FolderStore, for_index, free_path, kept_file, take_file, without_secrets
from memtui.text import lines_of, tokens

CONTEXT_WINDOW = 1_048_576  # tokens, and nothing else limits the index
INBOX, PATCH = ".inbox", ".patch"
SKILLS = "skills"  # auto memory's drafts, which are no memories


class GeminiStore(FolderStore, Portable):
    """Shows each launch folder's memory as a collection, with the inbox's patches as proposals."""

    name = "gemini"
    holds = frozenset({"name", "description", "type", "tags", "body"})
    can_park = False  # its index holds facts rather than a list, and its file tool follows no relative link

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._asked_for: set[str] = set()  # launch folders; sync asks for some that are no known project's

    # Finding.

    def search_paths(self) -> list[str]:
        return layout.temp_folders()

    def search_paths_in(self, project: str) -> list[str]:
        return [found for found in layout.project_dirs() if layout.launch_folder(found) == os.path.normcase(project)]

    def collections(self, folders: list[str]) -> list[Collection]:
        found: dict[str, Collection] = {}  # by root, since a folder that was merged is a link to another
        blocked: list[str] = []
        for directory in layout.project_dirs(blocked):
            memory = os.path.join(directory, "memory")
            if may_be(S_ISDIR, memory):
                launched, root = layout.launch_folder(directory), layout.memory_of(directory)
                home = real_folder(launched) if launched else os.path.basename(directory)
                if root not in found or not os.path.islink(memory):
                    found[root] = Collection(self.name, root, Scope.PROJECT, home)
        return [*found.values(), *(Collection(self.name, os.path.realpath(path), Scope.USER, None) for path in blocked)]

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        skills = os.path.join(collection.root, SKILLS)
        stamps = scan(collection.root, faults=True)
        notes = {path: stamp for path, stamp in stamps.items() if not is_inside(path, skills)}
        return notes | _patches(collection.root)

    def project_hints(self) -> Iterable[str]:
        return [found for found in layout.project_dirs() if os.path.exists(os.path.join(found, layout.MARKER))]

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        return [real_folder(folder) for folder in map(layout.launch_folder, hints) if folder]

    def collection_read_in(self, folder: str, like: Collection) -> Collection | None:
        # Each subfolder and worktree has a memory of its own, which is in use for as long as that folder exists.
        return self._collection_in(like.home if like.home and os.path.isdir(like.home) else project_root(folder))

    def _collection_in(self, folder: str) -> Collection | None:
        """Return the collection of a launch folder, which need not exist. None: it cannot have one yet."""
        directories = layout.Directories()
        if not os.path.isdir(FOLDER()) or directories.awaits_migration(folder):
            return None
        self._asked_for.add(folder)
        return Collection(self.name, layout.memory_of(directories.of(folder)), Scope.PROJECT, folder)

    # Reading.

    def measure_index(self, index: str) -> IndexUsage:
        unit = "tokens of the context window"
        return IndexUsage(
            index.strip(), None, len(lines_of(index)), CONTEXT_WINDOW, tokens(index), CONTEXT_WINDOW, unit
        )

    def context(self, collection: Collection, paths: list[str]) -> dict[str, Any]:
        earlier = os.path.join(collection.root, layout.CONTEXT_FILE)
        if earlier in paths and self.index_of(collection) not in paths:
            return {earlier: {"loads": Loads.YES.value}}
        return super().context(collection, [path for path in paths if not path.endswith(PATCH)])

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        if not path.endswith(PATCH):
            return super().parse(collection, path, text, mtime, context)
        from memtui.integrations.gemini import inbox

        return [self.memory(collection, path, mtime, **inbox.describe(collection.root, path, text))]

    def parse_file(self, collection: Collection, path: str, text: str, mtime: float, **more: Any) -> Memory:
        from memtui.integrations.gemini import notes

        return self.memory(collection, path, mtime, **notes.read(text), **more)

    # Changing.

    def editable(self, memory: Memory) -> frozenset[str]:
        return frozenset() if memory.path.endswith(PATCH) else super().editable(memory)

    def rewrite(self, text: str, memory: Memory, fields: Fields) -> str:
        from memtui.integrations.gemini import notes

        return notes.rewrite(text, fields)

    def pointer(self, memory: Memory) -> str:
        from memtui.integrations.gemini import pointers

        shown = for_index(memory)
        return pointers.line(shown.title, shown.path, shown.description or "", os.path.join(memory.root, INDEX))

    def rehook(self, plan: Plan, memory: Memory, title: str, hook: str, *, was: str = "") -> None:
        from memtui.integrations.gemini.pointers import without_imports

        super().rehook(plan, memory, without_imports(title), without_imports(hook), was=was)

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.claude.files import file_name
        from memtui.integrations.gemini import notes

        if not (homes and os.path.isabs(homes[0])):
            raise Unsupported("Gemini CLI keeps memory by folder, and this project's folder is not known.")
        if not (collection := self._collection_in(homes[0])):
            raise Unsupported(f"Gemini CLI is not set up for {homes[0]}. Start it there once, and try again.")
        name = file_name(without_secrets(fields.name or ""))
        # Where case does not count, that would be a file of instructions.
        path = os.path.join(collection.root, "gemini-note.md" if name == layout.CONTEXT_FILE.lower() else name)
        if any(taken.name == fields.name for taken in self.staged(plan, collection, path)):
            raise MemtuiError(f"There is already a memory named '{fields.name}', in {path}. Edit it, or rename one.")
        _keep_earlier_index(plan, collection)
        return self.add_file(plan, collection, free_path(plan, path), notes.new(fields))

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData | None:
        return take_file(plan, memory.path) if memory.path.endswith(PATCH) else super().remove(plan, memory, successor)

    def retire(self, plan: Plan, memory: Memory, successor: Memory | None) -> bool:
        if memory.path.endswith(PATCH):
            raise Unsupported("A proposal cannot be archived. Restore it to apply it, or trash it to drop it.")
        return False

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        """Bring back a removed memory or, for a proposal that still waits, apply it."""
        from memtui.integrations.gemini import inbox

        if not memory.path.endswith(PATCH):
            return super().restore(plan, memory, restore_data)
        if restore_data is not None:
            if plan.exists(memory.path):
                raise MemtuiError(f"A newer proposal waits in {memory.path}. Apply or trash that one first.")
            plan.put(memory.path, kept_file(restore_data))
            return self.staged(plan, memory.collection, memory.path)[0]
        made = [path for path in inbox.apply(plan, memory.root, memory.path) if is_inside(path, memory.root)]
        staged = (note for path in made for note in self.staged(plan, memory.collection, path))
        notes = [note for note in staged if note.kind == MemoryKind.MEMORY]
        for note in notes:
            _keep_earlier_index(plan, memory.collection)
            mention = rf"(?<![\w.-]){re.escape(os.path.basename(note.path))}"  # also in prose, which is no link
            if not re.search(mention, plan.text(os.path.join(memory.root, INDEX))):
                self.add_to_index(plan, note)
        return notes[0] if notes else memory._replace(status=Status.ACTIVE)

    def bookkeep(self, plan: Plan) -> None:
        """Mark a new project directory as its folder's, and name the proposals that the plan spoils."""
        roots = _roots_changed_by(plan)
        for directory in roots:
            _mark(plan, directory, self._asked_for)
        is_users = os.path.realpath(layout.user_file()) in (edit.path for edit in plan.files)
        for root in [collection.root for collection in self.collections([])] if is_users else roots.values():
            for path in _patches(root):
                from memtui.integrations.gemini import inbox

                inbox.note_if_spoiled(plan, root, path)

    def write_lock(self, plan: Plan) -> AbstractContextManager[object]:
        """Refuse a change to an inbox that auto memory is writing to. The memory itself has no lock."""
        for root in _roots_changed_by(plan).values():
            is_inbox = any(is_inside(edit.path, os.path.join(root, INBOX)) for edit in plan.files)
            if is_inbox and (why := self.busy(Collection(self.name, root, Scope.PROJECT, None))):
                raise Busy(why)
        return nullcontext()

    def busy(self, collection: Collection) -> str | None:
        from memtui.integrations.gemini import inbox

        return inbox.why_busy(collection.root)

    # Sync.

    def portable_name(self, collection: Collection) -> str | None:
        """Return `memory`, and for a subfolder of a repository also its path there."""
        from urllib.parse import quote

        checkout = checkout_of(collection.home) if collection.home and os.path.isabs(collection.home) else None
        if not (collection.home and checkout) or checkout == collection.home:
            return "memory"
        return "memory." + quote(os.path.relpath(collection.home, checkout).replace(os.sep, "/"), safe="")

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        from urllib.parse import unquote

        kind, _, below = name.partition(".")
        if kind != "memory" or not project or "\0" in unquote(below):
            return None
        folder = real_folder(os.path.join(project, unquote(below)))
        return self._collection_in(folder) if is_inside(folder, project) and os.path.isdir(folder) else None

    def carries(self, collection: Collection, path: str) -> bool:
        return path.endswith(".md") and not is_inside(path, os.path.join(collection.root, SKILLS))

    def portable_text(self, collection: Collection, data: bytes) -> bytes:
        from memtui.integrations.gemini import pointers

        return pointers.portable(collection.root, data)

    def local_text(self, collection: Collection, data: bytes) -> bytes:
        from memtui.integrations.gemini import pointers

        return pointers.local(collection.root, data)


def _patches(root: str) -> dict[str, Stamp]:
    return scan(os.path.join(root, INBOX), (PATCH,), symlinks=False)


def _roots_changed_by(plan: Plan) -> dict[str, str]:
    """Return the memory folder of each project directory in which a plan changes a file."""
    directories = set()
    for temp in layout.temp_folders():
        real = os.path.realpath(temp)
        inner = (os.path.relpath(edit.path, real) for edit in plan.files if is_inside(edit.path, real))
        directories |= {os.path.join(temp, path.partition(os.sep)[0]) for path in inner}
    return {directory: layout.memory_of(directory) for directory in directories}


def _mark(plan: Plan, directory: str, folders: set[str]) -> None:
    """Stage the marker by which Gemini CLI adopts a project directory, unless that has one."""
    marker = os.path.join(directory, layout.MARKER)
    if not plan.exists(marker):
        directories = layout.Directories()
        for folder in folders.union(plan.state.records(KNOWN_FOLDERS)):
            if directories.of(folder) == directory:
                plan.write(marker, os.path.normcase(folder))


def _keep_earlier_index(plan: Plan, collection: Collection) -> None:
    """Start a new MEMORY.md with an import of the GEMINI.md that it would otherwise hide."""
    index = os.path.join(collection.root, INDEX)
    if not plan.exists(index) and plan.exists(os.path.join(collection.root, layout.CONTEXT_FILE)):
        plan.write(index, f"@{layout.CONTEXT_FILE}\n\n")
