"""The contract for reading a store. `abilities.py` has what a store may do besides."""

import os
import time
from abc import ABC, abstractmethod
from codecs import BOM_UTF8
from collections.abc import Iterable
from enum import StrEnum
from functools import cached_property
from typing import Any

from memtui.config import Settings, own_folders
from memtui.errors import Unsupported
from memtui.file_state import FileState, read_file
from memtui.identity.moved_collections import FolderMove, former_roots
from memtui.markdown.links import read_path
from memtui.memory import Collection, Memory, MemoryKind, Status, short_id
from memtui.plan import Plan
from memtui.registry import VERSIONS, integration
from memtui.stores.archive import ARCHIVED, COPY_SUFFIX, COPY_TITLE, Archive
from memtui.stores.conflicts import flagged
from memtui.stores.files import Stamp, scan
from memtui.text import decode, ends_lines_with_cr, one_line, readable, trimmed

READ_ONLY = "memtui only reads the memory of {}. Copy a memory to another store to change it."
HIDDEN_HEADER = "It starts with a byte order mark, which hides its header from {}. Any edit removes the mark."


class Storage(StrEnum):
    """What a store's sources are."""

    TEXT = "text"  # `parse` reads them, and the history keeps whole files
    DATABASE = "database"  # SQLite files: `read` reads them, and the history keeps single entries


def require_lines(path: str, text: str) -> None:
    """Refuse a file that the agents, and our line edits, would not see the lines of."""
    if "\0" in text[:4]:
        raise Unsupported(f"{path} is not UTF-8 text (UTF-16, perhaps). Save it as UTF-8.")
    if ends_lines_with_cr(text):
        raise Unsupported(f"{path} has lone carriage returns for line ends. Save it with LF or CRLF.")


class Store(ABC):
    """One tool's memory. A store reads files and stages edits in a plan; it never writes.

    A subclass sets `name`, and writes `search_paths`, `collections` and `parse`. The other methods have defaults.
    """

    name: str  # as in its `Integration`
    storage = Storage.TEXT
    parser_version = 1  # raising it has the cache read every source again
    holds: frozenset[str] = frozenset()  # the `Fields` that a new memory can have
    types: tuple[str, ...] = ()  # that a memory can be given
    scopes: tuple[str, ...] = ()  # in which it can create
    archive_type = Archive
    is_portable = False  # sync can place its files on another machine; otherwise they are only exported
    trips_on_bom: str | None = None  # what to call the tool, if it misses a header behind a byte order mark

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._archives: dict[str, Archive] = {}
        self._moves: list[FolderMove] = []

    @property
    def label(self) -> str:
        """The tool's name, as people write it."""
        return tool.label if (tool := integration(self.name)) else self.name

    @property
    def options(self) -> dict[str, Any]:
        """Its own settings: the defaults of its `Integration`, and over them its `[plugins.NAME]` table."""
        tool = integration(self.name)
        return {**(tool.options if tool else {}), **self.settings.plugins.get(self.name, {})}

    @cached_property
    def version(self) -> str:
        """A text that changes when it may read an unchanged source in another way."""
        return f"{VERSIONS.get(self.name)} {self.parser_version} {self.settings.plugins.get(self.name)}"

    # Finding. These run on every command, so they only list and stat.

    @abstractmethod
    def search_paths(self) -> list[str]:
        """Return the folders in which a new collection would appear. They are watched, but not recursively."""

    def search_paths_in(self, project: str) -> list[str]:
        """Return the further folders that change when this project gets a new collection."""
        return []

    def looked_in(self) -> list[str]:
        """Return where it looks, in words for the user. These need not be paths."""
        return self.search_paths()

    def leave_out(self, collections: list[Collection]) -> None:
        """Learn the collections of the stores before this one, so as not to show their files again."""
        return

    @abstractmethod
    def collections(self, folders: list[str]) -> list[Collection]:
        """Return its collections, given every project folder that we know. A root is a real path."""

    def sources(self, collection: Collection) -> dict[str, Stamp]:
        """Return the files to read, archived ones included, each with a stamp that changes when the file does."""
        stamps = self.live_sources(collection)
        stamps.update(self.archive(collection).sources())
        return stamps

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        """Return the sources that are not in the archive: by default, every `.md` file below the root."""
        return scan(collection.root, faults=True)

    def carries(self, collection: Collection, path: str) -> bool:
        """Return whether a file at this path would be a source, and one that its tool does not derive."""
        return path.endswith(".md")

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        """Return the folders to watch for changes, each with whether to do so recursively."""
        return [(collection.root, True)]

    def project_hints(self) -> Iterable[str]:
        """Return cheap tokens for whatever names project folders. Each new token is resolved once."""
        return ()

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        """Return the project folders that these hints name."""
        return ()

    # Reading.

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        """Return the memories in a text file. Its line ends are LF. An error becomes one flagged row."""
        raise NotImplementedError

    def read(self, collection: Collection, path: str, context: Any = None) -> list[Memory]:
        """Return the memories in one source. A store whose `storage` is a database overrides this."""
        return self._parsed(collection, path, read_file(path), context)

    def context(self, collection: Collection, paths: list[str]) -> dict[str, Any]:
        """Return what a collection's other files say about each file, as plain data. A change has it read again."""
        return {}

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        """Return the memory as it stands now, with what the plan has staged; None when it is gone."""
        is_text = self.storage is Storage.TEXT
        where = memory.collection, memory.path
        entries = self.staged(plan, *where) if is_text else self.read(*where)
        return next((entry for entry in entries if entry.key == memory.key), None)

    def surroundings(self, memory: Memory) -> str:
        """Return the text around a memory, as it is stored."""
        found = read_file(memory.path) if self.storage is Storage.TEXT else None
        return readable(decode(found.data)) if found else memory.body

    def editable(self, memory: Memory) -> frozenset[str]:
        """Return the fields that an edit of this memory takes. A pin that it does not take is kept in our data."""
        return self.holds & {"body"} if memory.key else self.holds

    def busy(self, collection: Collection) -> str | None:
        """Return why a dream or a sync must leave this collection alone just now, or None."""
        return None

    def is_served_in(self, project: str) -> bool:
        """Return whether its tool's own settings let agents be given its memories in this project."""
        return True

    def why_closed(self, project: str) -> str | None:
        """Return why its tool's own settings let no agent change its memories in this project, or None."""
        return None

    def trashed(self, collections: list[Collection]) -> list[Memory]:
        """Return what lies in the owning tool's own trash."""
        return []

    def derived(self, collection: Collection) -> Iterable[str]:
        """Return the text files in which the tool repeats or sums up what this collection's memories say."""
        return ()

    def working_copies(self, collection: Collection) -> Iterable[str]:
        """Return the other files and folders in which the tool may keep a collection's text, for a purge to search."""
        return ()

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

    # Helpers.

    def memory(
        self, collection: Collection, path: str, modified: float, title: str | None, key: str = "", **more: Any
    ) -> Memory:
        """Return a memory of this store. `key` tells it from others in its file, and `more` holds further fields."""
        if not isinstance(key, str):
            raise TypeError(f"a memory's key must be a str, not {key!r}")
        title = one_line(title or "")[:200] or os.path.splitext(os.path.basename(path))[0]
        own_id = more.pop("id", None) or short_id(self.name, path, key)
        if not (self.holds or more.get("readonly")):
            more["readonly"] = READ_ONLY.format(self.label)
        scope, home = more.pop("scope", collection.scope), more.pop("home", collection.home)
        return Memory(own_id, self.name, collection.root, path, scope, home, title, modified, key, **more)

    def staged(self, plan: Plan, collection: Collection, path: str) -> list[Memory]:
        """Return the memories in a text file as the plan leaves it."""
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
        found = [memory for memory in found if memory.status == Status.ACTIVE]  # not an index's dead links
        if len(found) != 1:
            found = [self.memory(collection, path, mtime, text.strip().partition("\n")[0], body=trimmed(text))]
        memory = found[0]._replace(id=short_id(self.name, path, ""), path=path, key="", status=Status.ARCHIVED)
        if path.endswith(COPY_SUFFIX):  # links mean the live one
            memory = memory._replace(title=COPY_TITLE.format(memory.title), name=None, links=())
        return memory._replace(
            kind=MemoryKind.MEMORY if memory.kind == MemoryKind.INDEX_LINE else memory.kind, readonly=ARCHIVED
        )


def _with_paths_resolved(memory: Memory) -> Memory:
    """Return it with whole paths for header links that leave its folder, as those to and from an archive do."""
    links = (
        link._replace(target=read_path(link.target, memory.path)) if link.target.startswith("../") else link
        for link in memory.links
    )
    return memory._replace(links=tuple(links))
