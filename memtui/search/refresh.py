"""Bring the cache up to date: stat every file, and read only those that changed."""

import hashlib
import json
import marshal
import os
import sqlite3
import time
from collections import abc
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from memtui import parallel
from memtui.errors import EXPECTED, MemtuiError
from memtui.identity import matching
from memtui.identity.annotations import Annotations
from memtui.identity.moves import MOVES
from memtui.memory import Collection, Memory
from memtui.projects import Projects
from memtui.search import catalog_writer, unflushed, word_index
from memtui.search.catalog import load
from memtui.storage.cache import Cache, from_json
from memtui.storage.database import transaction
from memtui.storage.state import State
from memtui.stores.contract import Store
from memtui.stores.files import Stamp, is_unsettled
from memtui.text import readable

Progress = Callable[[int, int], None]
FEW_FILES, FILES_PER_COMMIT = 300, 2500
MANY_MEMORIES = 5000  # a stat of fewer takes less time than sharing it out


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
    paths: list[str]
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


class Refresher:
    def __init__(self, cache: Cache, state: State, stores: dict[str, Store], projects: Projects) -> None:
        self.cache, self.state, self.stores, self.projects = cache, state, stores, projects
        self.notes = Annotations(state)
        self.saw_removal = False  # a file or a collection has gone since the cache last had it
        self._dropped: list[str] = []  # the roots of the collections that this refresh no longer found
        self._journal_mark: int | None = None  # from before the files were looked at

    def discover(self, *, again: bool = False) -> None:
        """Follow the stores' new leads to project folders."""
        db = self.cache.db
        followed = set() if again else set(db.execute("SELECT store, lead FROM leads"))
        for name, store in self.stores.items():
            with suppress(*EXPECTED):  # the store's own flagged row tells of it
                if hints := [hint for hint in store.project_hints() if (name, os.fsencode(hint)) not in followed]:
                    self.projects.learn(store.resolve_hints(hints))
                    with transaction(db):
                        pairs = [(name, os.fsencode(hint)) for hint in hints]
                        db.executemany("INSERT OR IGNORE INTO leads VALUES (?, ?)", pairs)

    def run(self, roots: abc.Collection[str] | None = None, progress: Progress | None = None) -> set[str]:
        """Refresh every collection, or only new ones and those at `roots`. Returns the ids that changed."""
        moves = self._reload()
        changed = self._run(roots, progress)
        # A collection that has moved brings its old archive along.
        return changed | self.run() if changed and len(self.state.records(MOVES)) > moves else changed

    def _reload(self) -> int:
        """Read what our data says about the collections, and return how many have ever moved."""
        self._journal_mark = self.state.journal_mark()
        self.notes.reload()
        moves = list(self.state.records(MOVES).values())
        for store in self.stores.values():
            store.follow_moves(moves)
        return len(moves)

    def _run(self, roots: abc.Collection[str] | None, progress: Progress | None) -> set[str]:
        db, now = self.cache.db, time.time_ns()
        known = {
            (store, root): mark for store, root, mark in db.execute("SELECT store, root, fingerprint FROM shelves")
        }
        wanted = []
        for collection, error in self._collections():
            fingerprint = known.pop((collection.store, readable(collection.root)), None)
            if roots is None or fingerprint is None or collection.root in roots:
                wanted.append((collection, error, fingerprint))
        is_large = roots is None and db.execute("SELECT 1 FROM memories LIMIT 1 OFFSET ?", [MANY_MEMORIES]).fetchone()
        halves = [wanted[::2], wanted[1::2]] if is_large else [wanted]
        stale = [look for looks in parallel.parallel_map(self._stale, halves) for look in looks]
        changed: set[str] = set()
        self._dropped = [root for _, root in known]
        self.saw_removal |= bool(known)
        for store, root in known:
            with transaction(db):
                changed |= catalog_writer.replace(db, load(db, "store = ? AND root = ?", [store, root]), [])
                for table in ("shelves", "stamps"):
                    db.execute(f"DELETE FROM {table} WHERE store = ? AND root = ?", [store, root])
        self._place_homes(db)
        if stale:
            changed |= self._update(stale, now, progress or (lambda *_: None))
        if not word_index.is_listed(db):
            with transaction(db):
                word_index.list_words(db)
        return changed

    def fingerprints(self) -> dict[tuple[str, str], bytes]:
        """Of every collection as it is now, without the cache."""
        self._reload()
        return {(look := self._look(*found)).place: look.fingerprint for found in self._collections()}

    def _collections(self) -> list[tuple[Collection, str | None]]:
        found: dict[tuple[str, str], tuple[Collection, str | None]] = {}
        folders = self.projects.folders
        for name, store in self.stores.items():
            store.leave_out([collection for collection, _ in found.values()])
            try:
                for collection in store.collections(folders):
                    found.setdefault((name, collection.root), (collection, None))
            except EXPECTED as error:
                found[name, ""] = Collection(name, (store.search_paths() or [name])[0], "user", None), str(error)
        return list(found.values())

    def _stale(self, collections: list[tuple[Collection, str | None, bytes | None]]) -> list[CollectionScan]:
        return [
            look
            for collection, error, known in collections
            if (look := self._look(collection, error)).fingerprint != known
        ]

    def _look(self, collection: Collection, error: str | None) -> CollectionScan:
        try:
            stamps = {} if error else self.stores[collection.store].sources(collection)
        except EXPECTED as failure:
            stamps, error = {}, str(failure)
        return CollectionScan(
            collection,
            stamps,
            error,
            _mark((tuple(collection), stamps, error, self.notes.on_collection(collection.root))),
        )

    def _update(self, stale: list[CollectionScan], now: int, progress: Progress) -> set[str]:
        """In a long refresh, SQLite writes one batch while the next ones are read."""
        total, stored = sum(len(look.stamps) for look in stale), {look.place: self._stored(look) for look in stale}

        def read(look: CollectionScan) -> ChangedFiles:
            return self._read(look, stored[look.place], now)

        if len(stale) == 1 or total < FEW_FILES:
            changed = self._write(list(map(read, stale)), now)
        else:
            from concurrent.futures import ThreadPoolExecutor

            changed, done = set(), 0
            with unflushed.writing(self.cache.path, lambda: self.cache.db) as begin, ThreadPoolExecutor(1) as writer:
                by_size = sorted(stale, key=lambda look: len(look.stamps))  # the other core starts on the largest
                batches = _batches(parallel.parallel_map(read, by_size), total)
                batch = next(batches, None)
                writer.submit(begin).result()  # only now, since a process with threads does not fork
                while batch:
                    written = writer.submit(self._write, batch, now)
                    progress(done, total)
                    done += sum(len(reading.look.stamps) for reading in batch)
                    batch = next(batches, None)
                    changed |= written.result()
        progress(total, total)
        return changed

    def _write(self, readings: list[ChangedFiles], now: int) -> set[str]:
        with transaction(self.cache.db) as db:
            # Another process may have written a collection since we read it.
            readings = [
                reading
                if reading.before == (stored := self._stored(reading.look))
                else self._read(reading.look, stored, now)
                for reading in readings
            ]
            self.saw_removal |= any(path not in r.look.stamps for r in readings if r.before for path in r.paths)
            old: dict[int, Memory] = {}
            for reading in readings:
                if reading.before:
                    where = "path IN (SELECT value FROM json_each(?)) AND +store = ? AND +root = ?"
                    old |= load(db, where, [json.dumps(reading.paths, ensure_ascii=False), *reading.look.place])
            readings = self._identified(readings, {memory.id: memory.body for memory in old.values()})
            catalog_writer.insert(
                db,
                "shelves",
                [
                    (*r.look.place, json.dumps(r.look.collection), r.look.fingerprint if r.is_settled else b"")
                    for r in readings
                ],
            )
            catalog_writer.insert(db, "stamps", [(*r.look.place, r.after) for r in readings])
            return catalog_writer.replace(db, old, [entry for reading in readings for entry in reading.entries])

    def _identified(self, readings: list[ChangedFiles], before: dict[str, str]) -> list[ChangedFiles]:
        """Return the readings with their memories' lasting ids, pins and links."""
        with self.state.brief_transaction() as db:
            # Files that were read during one of our own changes would pass for someone else's doing.
            if self._journal_mark is None or self._journal_mark != self.state.journal_mark():
                db.rollback()
            found = [matching.identify(self.state, reading.scan(before, self._dropped)) for reading in readings]
            if not db.in_transaction:
                readings = [reading.unsettled for reading in readings]
        return [
            r._replace(entries=catalog_writer.with_ids(r.entries, ids, self.notes))
            for r, ids in zip(readings, found, strict=True)
        ]

    def _stored(self, look: CollectionScan) -> str | None:
        found = self.cache.db.execute("SELECT stamps FROM stamps WHERE store = ? AND root = ?", look.place).fetchone()
        return found[0] if found else None

    def _read(self, look: CollectionScan, stored: str | None, now: int) -> ChangedFiles:
        collection, store = look.collection, self.stores[look.collection.store]
        old = from_json(stored) if stored else {}
        context: dict[str, Any] = {}
        with suppress(*EXPECTED):  # the file at fault gets its own flagged row
            context = store.context(collection, list(look.stamps))
        notes = self.notes.on_collection(collection.root)
        new: dict[str, str | None] = {
            path: _mark(
                (stamp, collection.scope, collection.home, collection.shared, context.get(path), notes.get(path))
            ).hex()
            for path, stamp in look.stamps.items()
        }
        memories = []
        if look.error:
            new[collection.root] = None
            memories.append(_unreadable(store, collection, collection.root, look.error))
        differing = [path for path in old | new if not old.get(path) or old[path] != new.get(path)]
        for path in differing:
            if path in look.stamps:
                try:
                    if readable(path) != path:
                        raise MemtuiError("Its file name is not UTF-8. Rename the file.")
                    memories += store.read(collection, path, context.get(path))
                except EXPECTED as error:
                    memories.append(_unreadable(store, collection, path, str(error), look.stamps[path][1] / 1e9))
                    if not isinstance(error, MemtuiError):
                        new[path] = None  # a lock or a permission can clear with no change to the file
                if is_unsettled(look.stamps[path], now):
                    new[path] = None
        projects = {home: self.projects.project_of(home) for home in {memory.home for memory in memories} if home}
        found = [catalog_writer.entry(memory, projects.get(memory.home or "")) for memory in memories]
        return ChangedFiles(look, stored, json.dumps(new), all(new.values()), list(map(readable, differing)), found)

    def _place_homes(self, db: sqlite3.Connection) -> None:
        """A newly known folder, or an assignment, can move unchanged memories to another project."""
        for home, project in db.execute("SELECT home, project FROM homes").fetchall():
            if (now := self.projects.project_of(home)) != project:
                with transaction(db):
                    for table in ("homes", "memories"):
                        db.execute(f"UPDATE {table} SET project = ? WHERE home = ?", [now, home])


def _mark(plain: Any) -> bytes:
    """Differs when the data does."""
    return hashlib.sha1(marshal.dumps(plain, 2), usedforsecurity=False).digest()


def _batches(readings: Iterator[ChangedFiles], total: int) -> Iterator[list[ChangedFiles]]:
    """Small at first, so that the app fills at once, and small at the end, when nothing is left to read meanwhile."""
    batch, done, goal = [], 0, 1
    for reading in readings:
        batch.append(reading)
        if (done := done + len(reading.look.stamps)) >= goal:
            yield batch
            batch, goal = [], done + min(FILES_PER_COMMIT, 2 * done, (total - done) // 2 + 100)
    if batch:
        yield batch


def _unreadable(store: Store, collection: Collection, path: str, reason: str, modified: float = 0) -> Memory:
    collection = collection._replace(root=readable(collection.root), home=collection.home and readable(collection.home))
    path, reason = readable(path), readable(reason)
    title = f"{os.path.basename(path)} cannot be read"
    return store.memory(collection, path, modified, title, kind="unreadable", problem=reason, readonly=reason)
