"""Bring the cache up to date: stat every file, and read only those that changed."""

import json
import os
import sqlite3
import time
from collections import abc
from collections.abc import Callable, Iterator
from contextlib import suppress

from memtui import parallel
from memtui.errors import EXPECTED
from memtui.identity import matching
from memtui.identity.annotations import Annotations
from memtui.identity.moved_collections import MOVES
from memtui.memory import Collection, Memory, Scope
from memtui.projects import Projects
from memtui.registry import LOG_STORES, PLUGINS
from memtui.search import catalog_writer, word_index
from memtui.search.catalog import load
from memtui.search.changed_sources import ChangedFiles, CollectionScan, SourceReader, mark_of
from memtui.storage.cache import Cache
from memtui.storage.database import transaction
from memtui.storage.state import State
from memtui.stores.contract import Store
from memtui.text import readable

# A plugin may hold a connection or a lock, which a forked copy must not use.
spread = map if PLUGINS else parallel.parallel_map
Progress = Callable[[int, int], None]
FEW_FILES, FILES_PER_COMMIT = 300, 2500
MANY_MEMORIES = 5000  # a stat of fewer takes less time than sharing it out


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
            is_new = fingerprint is None and collection.store not in LOG_STORES  # a hook has no time for a whole log
            if roots is None or is_new or collection.root in roots:
                wanted.append((collection, error, fingerprint))
        is_large = roots is None and db.execute("SELECT 1 FROM memories LIMIT 1 OFFSET ?", [MANY_MEMORIES]).fetchone()
        halves = [wanted[::2], wanted[1::2]] if is_large else [wanted]
        stale = [look for looks in spread(self._stale, halves) for look in looks]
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

    def _collections(self) -> list[tuple[Collection, str | None]]:
        found: dict[tuple[str, str], tuple[Collection, str | None]] = {}
        folders = self.projects.folders
        for name, store in self.stores.items():
            store.leave_out([collection for collection, _ in found.values()])
            try:
                for collection in store.collections(folders):
                    found.setdefault((name, collection.root), (collection, None))
            except EXPECTED as error:
                found[name, ""] = Collection(name, (store.search_paths() or [name])[0], Scope.USER, None), str(error)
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
        version, annotated = self.stores[collection.store].version, self.notes.in_collection(collection.root)
        return CollectionScan(collection, stamps, error, mark_of((repr(collection), stamps, error, annotated, version)))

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
            with ThreadPoolExecutor(1) as writer:
                by_size = sorted(stale, key=lambda look: len(look.stamps))  # the other core starts on the largest
                batches = _batches(spread(read, by_size), total)
                batch = next(batches, None)  # before the writer starts, since a process with threads does not fork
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
            known = (r for r in readings if r.before and r.look.collection.store not in LOG_STORES)
            self.saw_removal |= any(path not in r.look.stamps for r in known for path in r.paths)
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
            found = [self._ids(reading, before) for reading in readings]
            if not db.in_transaction:
                readings = [reading.unsettled for reading in readings]
        return [
            r._replace(entries=catalog_writer.with_ids(r.entries, ids, self.notes))
            for r, ids in zip(readings, found, strict=True)
        ]

    def _ids(self, reading: ChangedFiles, before: dict[str, str]) -> list[str]:
        if reading.look.collection.store in LOG_STORES:  # their rows never move
            return [entry.identity.id for entry in reading.entries]
        return matching.identify(self.state, reading.scan(before, self._dropped))

    def _stored(self, look: CollectionScan) -> str | None:
        found = self.cache.db.execute("SELECT stamps FROM stamps WHERE store = ? AND root = ?", look.place).fetchone()
        return found[0] if found else None

    def _read(self, look: CollectionScan, stored: str | None, now: int) -> ChangedFiles:
        return SourceReader(self.stores[look.collection.store], look, self.notes, now).read(stored, self.projects)

    def _place_homes(self, db: sqlite3.Connection) -> None:
        """A newly known folder, or an assignment, can move unchanged memories to another project."""
        for home, project in db.execute("SELECT home, project FROM homes").fetchall():
            if (now := self.projects.project_of(home)) != project:
                with transaction(db):
                    for table in ("homes", "memories"):
                        db.execute(f"UPDATE {table} SET project = ? WHERE home = ?", [now, home])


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
