"""Read those sources of one collection that have changed since the cache last had them."""

import hashlib
import json
import marshal
import os
from contextlib import suppress
from typing import Any, NamedTuple

from memtui.errors import EXPECTED, MemtuiError
from memtui.identity import matching
from memtui.identity.annotations import Annotations
from memtui.memory import Collection, Memory, MemoryKind
from memtui.projects import Projects
from memtui.search import catalog_writer
from memtui.storage.cache import from_json
from memtui.stores.contract import Store
from memtui.stores.files import Stamp, is_unsettled
from memtui.stores.log import LogStore
from memtui.text import readable

Marks = dict[str, str | None]  # by source, what differs when it does. None: it must be read again


class CollectionScan(NamedTuple):
    """One collection as a stat of its files found it."""

    collection: Collection
    stamps: dict[str, Stamp]
    error: str | None
    fingerprint: bytes

    @property
    def place(self) -> tuple[str, str]:
        return self.collection.store, readable(self.collection.root)


class ChangedFiles(NamedTuple):
    """What was read from one collection's changed files."""

    look: CollectionScan
    before: str | None  # the stamps that the cache held, as JSON
    after: str
    is_settled: bool
    paths: list[str]  # of the sources that were read or have gone
    entries: list[catalog_writer.CatalogEntry]

    def scan(self, before: dict[str, str], dropped: list[str]) -> matching.Scan:
        collection = self.look.collection._replace(root=self.look.place[1])
        found, bodies = [entry.identity for entry in self.entries], [entry.contents[2] for entry in self.entries]
        return matching.Scan(
            collection, set(map(readable, self.look.stamps)), set(self.paths), found, bodies, before, dropped
        )

    @property
    def unsettled(self) -> "ChangedFiles":
        """The same, but its files will be read again."""
        read = set(self.paths)
        stamps = {path: None if readable(path) in read else mark for path, mark in json.loads(self.after).items()}
        return self._replace(after=json.dumps(stamps), is_settled=False)


class SourceReader:
    """Reads one collection once. Each part of a log counts as a source, named `PATH#PART`."""

    def __init__(self, store: Store, look: CollectionScan, annotations: Annotations, now: int) -> None:
        self._store, self._look, self._now = store, look, now
        self._annotated = annotations.in_collection(look.collection.root)
        self._marks: Marks = {}
        self._may_change_unseen = False  # a log could be written again and keep its stamp
        self._found: dict[str, list[Memory]] = {}  # by source

    def read(self, stored: str | None, projects: Projects) -> ChangedFiles:
        """Return what differs from the marks that the cache holds."""
        look, old = self._look, from_json(stored) if stored else {}
        if look.error:
            self._flag(look.collection.root, look.error, 0)
            self._marks[look.collection.root] = None
        elif isinstance(self._store, LogStore):
            self._read_parts(self._store, old)
        else:
            self._read_files(old)
        homes = {memory.home for memories in self._found.values() for memory in memories}
        project_of = {home: projects.project_of(home) for home in homes if home}
        entries = [
            catalog_writer.entry(memory, project_of.get(memory.home or ""), readable(source))
            for source, memories in self._found.items()
            for memory in memories
        ]
        differing = [readable(source) for source in (*self._found, *(old.keys() - self._marks.keys()))]
        is_settled = all(self._marks.values()) and not self._may_change_unseen
        return ChangedFiles(look, stored, json.dumps(self._marks), is_settled, differing, entries)

    def _read_files(self, old: Marks) -> None:
        collection, store = self._look.collection, self._store
        context: dict[str, Any] = {}
        with suppress(*EXPECTED):  # the file at fault gets its own flagged row
            context = store.context(collection, list(self._look.stamps))
        shared = (store.version, collection.scope, collection.home, collection.shared)
        for path, stamp in self._look.stamps.items():
            self._marks[path] = mark_of(repr((stamp, shared, context.get(path), self._annotated.get(path)))).hex()
            if self._marks[path] == old.get(path):
                continue
            try:
                if readable(path) != path:
                    raise MemtuiError("Its file name is not UTF-8. Rename the file.")
                self._found[path] = store.read(collection, path, context.get(path))
            except EXPECTED as error:
                self._flag(path, str(error), stamp[1] / 1e9)
                if not isinstance(error, MemtuiError):
                    self._marks[path] = None  # a lock or a permission can clear with no change to the file
            if is_unsettled(stamp, self._now):
                self._marks[path] = None

    def _read_parts(self, store: LogStore, old: Marks) -> None:
        collection = self._look.collection
        for path, stamp in self._look.stamps.items():
            shared = (store.version, self._annotated.get(path))
            self._may_change_unseen |= is_unsettled(stamp, self._now)
            try:
                for part, content in store.parts(collection, path).items():
                    source, mark = f"{path}#{part}", mark_of((content, shared)).hex()
                    if mark != old.get(source):
                        self._found[source] = store.read_part(collection, path, part)
                    self._marks[source] = mark
            except EXPECTED as error:
                self._flag(path, str(error), stamp[1] / 1e9)
                self._marks[path] = None

    def _flag(self, path: str, reason: str, modified: float) -> None:
        """Stand a flagged row in for a source."""
        collection, reason = self._look.collection, readable(reason)
        home = collection.home and readable(collection.home)
        collection = collection._replace(root=readable(collection.root), home=home)
        title = f"{os.path.basename(readable(path))} cannot be read"
        fields: dict[str, Any] = {"kind": MemoryKind.UNREADABLE, "problem": reason, "readonly": reason}
        self._found[path] = [self._store.memory(collection, readable(path), modified, title, **fields)]


def mark_of(plain: Any) -> bytes:
    """Return a digest of plain data."""
    return hashlib.sha1(marshal.dumps(plain, 2), usedforsecurity=False).digest()
