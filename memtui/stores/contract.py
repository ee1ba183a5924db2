"""What a store must do, and what it may do. Stores read files and stage edits in a plan; they never write."""

import os
import time
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.config import Settings, own_folders
from memtui.errors import Unsupported
from memtui.file_state import FileState, read_file
from memtui.identity.moves import FolderMove, former_roots
from memtui.markdown.links import read_path
from memtui.memory import TYPES, Collection, Fields, Memory, short_id
from memtui.plan import Plan
from memtui.registry import LABELS
from memtui.stores.archive import ARCHIVED, COPY_SUFFIX, COPY_TITLE, Archive
from memtui.stores.conflicts import flagged
from memtui.stores.files import Stamp, scan
from memtui.text import decode, ends_lines_with_cr, one_line, readable, trimmed

if TYPE_CHECKING:
    from memtui.stores.misplaced import Collections, Misplaced

RestoreData = dict[str, Any]  # JSON that `restore` needs to put a removed memory back

READ_ONLY = "memtui only reads the memory of {}. Copy a memory to another store to change it."
NEARLY_FULL = 0.9  # of an index's limits
HIDDEN_HEADER = "It starts with a byte order mark, which hides its header from {}. Any edit removes the mark."


class IndexUsage(NamedTuple):
    """How much of an index reaches the model, counted by the owning tool's own rule."""

    text: str  # the part that does
    cut: int | None  # the file's first line, from 0, that does not
    lines: int
    max_lines: int
    size: int
    max_size: int
    unit: str
    danger: str | None = None  # what else goes wrong in the tool at this size

    @property
    def fits(self) -> bool:
        return self.cut is None and not self.danger

    @property
    def share(self) -> float:
        """Of the tighter limit."""
        return max(self.lines / self.max_lines, self.size / self.max_size)


def require_lines(path: str, text: str) -> None:
    """Refuse a file that the agents, and our line edits, would not see the lines of."""
    if "\0" in text[:4]:
        raise Unsupported(f"{path} is not UTF-8 text (UTF-16, perhaps). Save it as UTF-8.")
    if ends_lines_with_cr(text):
        raise Unsupported(f"{path} has lone carriage returns for line ends. Save it with LF or CRLF.")


class Store(ABC):
    name: str
    holds: frozenset[str] = frozenset({"name", "description", "type", "body"})  # of `Fields`
    types: tuple[str, ...] = TYPES
    scopes: tuple[str, ...] = ("project",)  # in which it can create
    archives_itself = False  # its `retire` takes every memory
    archive_type = Archive
    is_portable = False  # sync can place its files on another machine; otherwise they are only exported
    names_projects = False  # it keeps its own list of projects
    trips_on_bom: str | None = None  # what to call the tool, if it misses a header behind a byte order mark

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._archives: dict[str, Archive] = {}
        self._moves: list[FolderMove] = []

    @property
    def label(self) -> str:
        return LABELS[self.name]

    # Finding. These run on every command, so they only list and stat.

    @abstractmethod
    def search_paths(self) -> list[str]:
        """The folders that are watched, not recursively, for new collections."""

    def search_paths_in(self, project: str) -> list[str]:
        """Return the further folders that change when this project gets a new collection."""
        return []

    def looked_in(self) -> list[str]:
        """Where it looks, in words for the user. These need not be paths."""
        return self.search_paths()

    def leave_out(self, collections: list[Collection]) -> None:
        """Learn the collections of the stores before this one, so as not to show their files again."""
        return

    @abstractmethod
    def collections(self, folders: list[str]) -> list[Collection]:
        """Its collections, given every project folder that we know. A root is a real path."""

    def sources(self, collection: Collection) -> dict[str, Stamp]:
        """The files to read, each with a stamp that changes when the file does, and any folder that is out of reach."""
        stamps = self.live_sources(collection)
        stamps.update(self.archive(collection).sources())
        return stamps

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        """Return the sources that are not in the archive."""
        return scan(collection.root, faults=True)

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        """(folder, recursively) for the app to watch."""
        return [(collection.root, True)]

    def project_hints(self) -> Iterable[str]:
        """Cheap tokens for places that name project folders. Each new token is followed once."""
        return ()

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        """The project folders that these leads name."""
        return ()

    # Reading.

    def context(self, collection: Collection, paths: list[str]) -> dict[str, Any]:
        """What a collection's other files say about each file, as plain data. A change has the file read again."""
        return {}

    def read(self, collection: Collection, path: str, context: Any = None) -> list[Memory]:
        """The memories in one source. An error becomes one flagged row."""
        return self._parsed(collection, path, read_file(path), context)

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        """The memory as it stands now, with what the plan has staged; None when it is gone."""
        entries = self.staged(plan, memory.collection, memory.path)
        return next((entry for entry in entries if entry.key == memory.key), None)

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        """The memories in a text file, given `readable` text. Other stores override `read` and `current`."""
        raise NotImplementedError

    def surroundings(self, memory: Memory) -> str:
        """The text around a memory, as it is stored."""
        found = read_file(memory.path)
        return readable(decode(found.data)) if found else memory.body

    def trashed(self, collections: list[Collection]) -> list[Memory]:
        """What lies in the owning tool's own trash."""
        return []

    def derived(self, collection: Collection) -> Iterable[str]:
        """Return the text files in which the tool repeats or sums up what this collection's memories say."""
        return ()

    def working_copies(self, collection: Collection) -> Iterable[str]:
        """Return the files and folders outside the collection in which the tool may keep its text, for a purge to search."""
        return ()

    # Changing.

    def editable(self, memory: Memory) -> frozenset[str]:
        """The fields that `edit` takes for this memory. A pin that it does not take is kept in our data."""
        return frozenset({"body"}) if memory.key else self.holds

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        """Stage a new memory. `homes` is the project's folder or name, then its other names in this store."""
        raise Unsupported(READ_ONLY.format(self.label))

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        """Stage the given fields, which all differ from the memory's, and return it as it will be."""
        raise Unsupported(READ_ONLY.format(self.label))

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData | None:
        """Stage its removal, turning references to it towards the successor. None: it went to a native trash."""
        raise Unsupported(READ_ONLY.format(self.label))

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        """Bring back a removed memory. Without a restore data it comes from `trashed`, or is not active."""
        raise Unsupported(READ_ONLY.format(self.label))

    def duplicate(self, plan: Plan, memory: Memory, scope: str, home: str | None) -> Memory | None:
        """Stage an exact copy elsewhere in this store. None: it must be made anew from its fields."""
        return None

    def retire(self, plan: Plan, memory: Memory, successor: Memory | None) -> bool:
        """Stage a native supersede, or with no successor an archive. False: the store has none."""
        return False

    def link(self, plan: Plan, source: Memory, predicate: str, target: Memory, present: bool) -> bool:
        """Stage adding or removing a native link. False: the store cannot hold this link."""
        return False

    def add_to_index(self, plan: Plan, memory: Memory) -> bool:
        """Stage an index line for an unindexed memory. False: it would not fit what the tool loads."""
        return False

    def rehook(self, plan: Plan, memory: Memory, title: str, hook: str, *, was: str = "") -> None:
        """Stage a new title or hook on a memory's index line, if it has one. Its hook must still start as it `was`."""
        return

    def bookkeep(self, plan: Plan) -> None:
        """Called under the write lock for every change, undo included: stage what the owning tool needs."""
        return

    def write_lock(self, plan: Plan) -> AbstractContextManager[object]:
        """The owning tool's lock, if the plan touches its files. Raises Busy."""
        return nullcontext()

    def busy(self, collection: Collection) -> str | None:
        """Why a dream must leave this collection alone just now."""
        return None

    # The archive, for what `retire` does not take. `changes/archive.py` moves memories by `remove` and `restore`.

    def archive(self, collection: Collection) -> Archive:
        if collection.root not in self._archives:
            *beside, ours = self._archive_folders(collection)
            former = (
                self._archive_folders(collection._replace(root=old))
                for old in former_roots(self._moves, collection.root)
            )
            left_behind = (
                folder for folders in former for folder in folders if os.path.realpath(folder) + os.sep == folder
            )
            folders = (*beside, *left_behind, ours) if beside else (ours, *left_behind, ours)
            self._archives[collection.root] = self.archive_type(self.archive_base(collection), folders)
        return self._archives[collection.root]

    def follow_moves(self, moves: list[FolderMove]) -> None:
        """Learn which folders have moved. A collection's archives stay its own when it leaves them behind."""
        if moves != self._moves:
            self._moves, self._archives = moves, {}

    def _archive_folders(self, collection: Collection) -> tuple[str, ...]:
        beside, ours = (
            self.archive_beside(collection),
            self._our_archives + short_id(self.name, collection.root) + os.sep,
        )
        return (beside + os.sep, ours) if beside else (ours,)

    @cached_property
    def _our_archives(self) -> str:
        return os.path.join(os.path.realpath(own_folders().data), "archive", f"{self.name}-")

    def archive_beside(self, collection: Collection) -> str | None:
        """Return a folder beside the collection that the tool never reads, or None to archive in our data."""
        return f"{collection.root}-archive"

    def archive_base(self, collection: Collection) -> str:
        """Return the folder that holds all that can go to the archive."""
        return collection.root

    def in_archive(self, memory: Memory) -> bool:
        return self.archive(memory.collection).holds(memory.path)

    def entry_text(self, plan: Plan, memory: Memory) -> str:
        """Return one entry of a file as the text of a file of its own."""
        return f"{memory.body}\n"

    def refilled(self, restore_data: RestoreData, memory: Memory, file: FileState) -> RestoreData:
        """Return the restore data, which may be empty, with this content in place of what was removed."""
        raise NotImplementedError

    # Sync, for a store that `is_portable`.

    def portable_name(self, collection: Collection) -> str | None:
        """Return the name that tells a collection from its project's others on every machine. None: it never travels."""
        return "memory"

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        """Return the collection with this portable name, which need not exist. None: this machine has no place for it."""
        return None

    def carries(self, collection: Collection, path: str) -> bool:
        """Whether a file at this path would be one of the collection's sources, and one that its tool does not derive."""
        return path.endswith(".md")

    def portable_text(self, collection: Collection, data: bytes) -> bytes:
        """Return a file's content without what ties it to this machine. `local_text` puts that back."""
        return data

    def local_text(self, collection: Collection, data: bytes) -> bytes:
        return data

    # What the doctor asks about the owning tool.

    def index_of(self, collection: Collection) -> str | None:
        """The path of the index that the tool gives to its model. A store that names one also has `load`."""
        return None

    def measure_index(self, index: str) -> IndexUsage:
        raise NotImplementedError

    def header_problem(self, memory: Memory) -> str | None:
        """Why the tool reads this memory's header in another way than its author meant."""
        return memory.problem

    def repair_header(self, memory: Memory, text: str) -> str:
        """A misread file's stored text, repaired as far as that loses nothing."""
        return text.removeprefix("\ufeff")

    def stale_locks(self, collection: Collection) -> list[str]:
        """Lock files whose holder has gone."""
        return []

    def misplaced(
        self, collections: "Collections", folders: list[str], projects: Mapping[str, str]
    ) -> Iterable["Misplaced"]:
        """Return what the tool fails to read, given the folders that exist and the project of each collection's home."""
        return ()

    def without_empty_headings(self, text: str) -> str:
        """Return a file for which `strays` reports empty headings, without them."""
        return text

    def collection_read_in(self, folder: str, like: Collection) -> Collection | None:
        """The counterpart of a collection that the tool reads in this folder. None: such a collection follows no folder."""
        return None

    def collisions(self, folders: list[str]) -> dict[str, list[str]]:
        """By root, the folders that the tool gives one collection only because their names come out alike."""
        return {}

    # Projects, for a store that keeps a list of them.

    def project_names(self) -> list[str]:
        return []

    def change_project(self, plan: Plan, old: str | None, new: str | None) -> None:
        """Create (no old name), delete (no new name) or rename a project."""
        raise Unsupported(f"{self.label} keeps no list of projects: it follows your folders.")

    # Helpers.

    def memory(
        self, collection: Collection, path: str, modified: float, title: str | None, key: str = "", **more: Any
    ) -> Memory:
        """A memory of this store, with an id from its place and a title that is never empty."""
        title = one_line(title or "")[:200] or os.path.splitext(os.path.basename(path))[0]
        own_id = more.pop("id", None) or short_id(self.name, path, key)
        scope, home = more.pop("scope", collection.scope), more.pop("home", collection.home)
        return Memory(own_id, self.name, collection.root, path, scope, home, title, modified, key, **more)

    def staged(self, plan: Plan, collection: Collection, path: str) -> list[Memory]:
        """The memories in a text file as the plan leaves it."""
        return self._parsed(collection, path, plan.file(path), None)

    def _parsed(self, collection: Collection, path: str, file: FileState | None, context: Any) -> list[Memory]:
        if file is None:
            return []
        require_lines(path, text := decode(file.data))
        mtime = file.mtime_ns / 1e9 if file.mtime_ns is not None else time.time()
        text = readable(text)
        if self.archive(collection).holds(path):
            memories = [self._archived(collection, path, text, mtime, context)]
        else:
            memories = flagged(self.parse(collection, path, text, mtime, context), path, text)
        if self.trips_on_bom and file.data.startswith(BOM_UTF8):
            problem = HIDDEN_HEADER.format(self.trips_on_bom)
            memories = [memory if memory.key else memory._replace(problem=problem) for memory in memories]
        return [_with_paths_resolved(memory) if memory.links else memory for memory in memories]

    def _archived(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> Memory:
        """Return the one memory in an archived file, read as it would be in its old place."""
        found = self.parse(collection, self.archive(collection).origin(path)[0], text, mtime, context)
        found = [memory for memory in found if memory.status == "active"]  # not an index's dead links
        if len(found) != 1:
            found = [self.memory(collection, path, mtime, text.strip().partition("\n")[0], body=trimmed(text))]
        memory = found[0]._replace(id=short_id(self.name, path, ""), path=path, key="", status="archived")
        if path.endswith(COPY_SUFFIX):  # links mean the live one
            memory = memory._replace(title=COPY_TITLE.format(memory.title), name=None, links=())
        return memory._replace(kind="memory" if memory.kind == "index-line" else memory.kind, readonly=ARCHIVED)


def _with_paths_resolved(memory: Memory) -> Memory:
    """Return it with whole paths for header links that leave its folder, as those to and from an archive do."""
    links = (
        link._replace(target=read_path(link.target, memory.path)) if link.target.startswith("../") else link
        for link in memory.links
    )
    return memory._replace(links=tuple(links))
