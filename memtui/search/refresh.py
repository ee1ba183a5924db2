"""Bring the cache up to date: stat every file, and read only those that changed."""

import hashlib
import json
import marshal
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from memtui import cores
from memtui.errors import EXPECTED, MemtuiError
from memtui.identity import matching
from memtui.identity.annotations import Annotations
from memtui.identity.moves import MOVES
from memtui.memory import Memory, Shelf
from memtui.projects import Projects
from memtui.search import entries, unflushed, words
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


class Look(NamedTuple):
    """One shelf as a stat of its files found it."""

    shelf: Shelf
    stamps: dict[str, Stamp]
    error: str | None
    fingerprint: bytes

    @property
    def place(self) -> tuple[str, str]:
        return self.shelf.store, readable(self.shelf.root)


class Reading(NamedTuple):
    """What was read from one shelf's changed files."""

    look: Look
    before: str | None  # the stamps that the cache held, as JSON
    after: str
    is_settled: bool
    paths: list[str]
    entries: list[entries.Entry]

    def scan(self, before: dict[str, str], dropped: list[str]) -> matching.Scan:
        shelf = self.look.shelf._replace(root=self.look.place[1])
        found, bodies = [entry.identity for entry in self.entries], [entry.contents[2] for entry in self.entries]
        return matching.Scan(
            shelf, set(map(readable, self.look.stamps)), set(self.paths), found, bodies, before, dropped
        )

    @property
    def unsettled(self) -> "Reading":
        """The same, but its files will be read again."""
        read = set(self.paths)
        stamps = {path: None if readable(path) in read else mark for path, mark in json.loads(self.after).items()}
        return self._replace(after=json.dumps(stamps), is_settled=False)


class Refresher:
    def __init__(self, cache: Cache, state: State, stores: dict[str, Store], projects: Projects) -> None:
        self.cache, self.state, self.stores, self.projects = cache, state, stores, projects
        self.notes = Annotations(state)
        self.saw_removal = False  # a file or a shelf has gone since the cache last had it
        self._dropped: list[str] = []  # the roots of the shelves that this refresh no longer found
        self._journal_mark: int | None = None  # from before the files were looked at

    def discover(self, *, again: bool = False) -> None:
        """Follow the stores' new leads to project folders."""
        db = self.cache.db
        followed = set() if again else set(db.execute("SELECT store, lead FROM leads"))
        for name, store in self.stores.items():
            with suppress(*EXPECTED):  # the store's own flagged row tells of it
                if leads := [lead for lead in store.leads() if (name, os.fsencode(lead)) not in followed]:
                    self.projects.learn(store.follow(leads))
                    with transaction(db):
                        pairs = [(name, os.fsencode(lead)) for lead in leads]
                        db.executemany("INSERT OR IGNORE INTO leads VALUES (?, ?)", pairs)

    def run(self, roots: Collection[str] | None = None, progress: Progress | None = None) -> set[str]:
        """Refresh every shelf, or only new ones and those at `roots`. Returns the ids that changed."""
        moves = self._reload()
        changed = self._run(roots, progress)
        # A shelf that has moved brings its old archive along.
        return changed | self.run() if changed and len(self.state.records(MOVES)) > moves else changed

    def _reload(self) -> int:
        """Read what our data says about the shelves, and return how many have ever moved."""
        self._journal_mark = self.state.journal_mark()
        self.notes.reload()
        moves = list(self.state.records(MOVES).values())
        for store in self.stores.values():
            store.follow_moves(moves)
        return len(moves)

    def _run(self, roots: Collection[str] | None, progress: Progress | None) -> set[str]:
        db, now = self.cache.db, time.time_ns()
        known = {
            (store, root): mark for store, root, mark in db.execute("SELECT store, root, fingerprint FROM shelves")
        }
        wanted = []
        for shelf, error in self._shelves():
            fingerprint = known.pop((shelf.store, readable(shelf.root)), None)
            if roots is None or fingerprint is None or shelf.root in roots:
                wanted.append((shelf, error, fingerprint))
        is_large = roots is None and db.execute("SELECT 1 FROM memories LIMIT 1 OFFSET ?", [MANY_MEMORIES]).fetchone()
        halves = [wanted[::2], wanted[1::2]] if is_large else [wanted]
        stale = [look for looks in cores.shared(self._stale, halves) for look in looks]
        changed: set[str] = set()
        self._dropped = [root for _, root in known]
        self.saw_removal |= bool(known)
        for store, root in known:
            with transaction(db):
                changed |= entries.replace(db, load(db, "store = ? AND root = ?", [store, root]), [])
                for table in ("shelves", "stamps"):
                    db.execute(f"DELETE FROM {table} WHERE store = ? AND root = ?", [store, root])
        self._place_homes(db)
        if stale:
            changed |= self._update(stale, now, progress or (lambda *_: None))
        if not words.is_listed(db):
            with transaction(db):
                words.list_words(db)
        return changed

    def fingerprints(self) -> dict[tuple[str, str], bytes]:
        """Of every shelf as it is now, without the cache."""
        self._reload()
        return {(look := self._look(*found)).place: look.fingerprint for found in self._shelves()}

    def _shelves(self) -> list[tuple[Shelf, str | None]]:
        found: dict[tuple[str, str], tuple[Shelf, str | None]] = {}
        folders = self.projects.folders
        for name, store in self.stores.items():
            store.leave_out([shelf for shelf, _ in found.values()])
            try:
                for shelf in store.shelves(folders):
                    found.setdefault((name, shelf.root), (shelf, None))
            except EXPECTED as error:
                found[name, ""] = Shelf(name, (store.places() or [name])[0], "user", None), str(error)
        return list(found.values())

    def _stale(self, shelves: list[tuple[Shelf, str | None, bytes | None]]) -> list[Look]:
        return [look for shelf, error, known in shelves if (look := self._look(shelf, error)).fingerprint != known]

    def _look(self, shelf: Shelf, error: str | None) -> Look:
        try:
            stamps = {} if error else self.stores[shelf.store].sources(shelf)
        except EXPECTED as failure:
            stamps, error = {}, str(failure)
        return Look(shelf, stamps, error, _mark((tuple(shelf), stamps, error, self.notes.on_shelf(shelf.root))))

    def _update(self, stale: list[Look], now: int, progress: Progress) -> set[str]:
        """In a long refresh, SQLite writes one batch while the next ones are read."""
        total, stored = sum(len(look.stamps) for look in stale), {look.place: self._stored(look) for look in stale}

        def read(look: Look) -> Reading:
            return self._read(look, stored[look.place], now)

        if len(stale) == 1 or total < FEW_FILES:
            changed = self._write(list(map(read, stale)), now)
        else:
            from concurrent.futures import ThreadPoolExecutor

            changed, done = set(), 0
            with unflushed.writing(self.cache.path, lambda: self.cache.db) as begin, ThreadPoolExecutor(1) as writer:
                by_size = sorted(stale, key=lambda look: len(look.stamps))  # the other core starts on the largest
                batches = _batches(cores.shared(read, by_size), total)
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

    def _write(self, readings: list[Reading], now: int) -> set[str]:
        with transaction(self.cache.db) as db:
            # Another process may have written a shelf since we read it.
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
            entries.insert(
                db,
                "shelves",
                [
                    (*r.look.place, json.dumps(r.look.shelf), r.look.fingerprint if r.is_settled else b"")
                    for r in readings
                ],
            )
            entries.insert(db, "stamps", [(*r.look.place, r.after) for r in readings])
            return entries.replace(db, old, [entry for reading in readings for entry in reading.entries])

    def _identified(self, readings: list[Reading], before: dict[str, str]) -> list[Reading]:
        """Return the readings with their memories' lasting ids, pins and links."""
        with self.state.brief_transaction() as db:
            # Files that were read during one of our own changes would pass for someone else's doing.
            if self._journal_mark is None or self._journal_mark != self.state.journal_mark():
                db.rollback()
            found = [matching.identify(self.state, reading.scan(before, self._dropped)) for reading in readings]
            if not db.in_transaction:
                readings = [reading.unsettled for reading in readings]
        return [
            r._replace(entries=entries.with_ids(r.entries, ids, self.notes))
            for r, ids in zip(readings, found, strict=True)
        ]

    def _stored(self, look: Look) -> str | None:
        found = self.cache.db.execute("SELECT stamps FROM stamps WHERE store = ? AND root = ?", look.place).fetchone()
        return found[0] if found else None

    def _read(self, look: Look, stored: str | None, now: int) -> Reading:
        shelf, store = look.shelf, self.stores[look.shelf.store]
        old = from_json(stored) if stored else {}
        context: dict[str, Any] = {}
        with suppress(*EXPECTED):  # the file at fault gets its own flagged row
            context = store.context(shelf, list(look.stamps))
        notes = self.notes.on_shelf(shelf.root)
        new: dict[str, str | None] = {
            path: _mark((stamp, shelf.scope, shelf.home, shelf.shared, context.get(path), notes.get(path))).hex()
            for path, stamp in look.stamps.items()
        }
        memories = []
        if look.error:
            new[shelf.root] = None
            memories.append(_unreadable(store, shelf, shelf.root, look.error))
        differing = [path for path in old | new if not old.get(path) or old[path] != new.get(path)]
        for path in differing:
            if path in look.stamps:
                try:
                    if readable(path) != path:
                        raise MemtuiError("Its file name is not UTF-8. Rename the file.")
                    memories += store.read(shelf, path, context.get(path))
                except EXPECTED as error:
                    memories.append(_unreadable(store, shelf, path, str(error), look.stamps[path][1] / 1e9))
                    if not isinstance(error, MemtuiError):
                        new[path] = None  # a lock or a permission can clear with no change to the file
                if is_unsettled(look.stamps[path], now):
                    new[path] = None
        projects = {home: self.projects.project_of(home) for home in {memory.home for memory in memories} if home}
        found = [entries.entry(memory, projects.get(memory.home or "")) for memory in memories]
        return Reading(look, stored, json.dumps(new), all(new.values()), list(map(readable, differing)), found)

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


def _batches(readings: Iterator[Reading], total: int) -> Iterator[list[Reading]]:
    """Small at first, so that the app fills at once, and small at the end, when nothing is left to read meanwhile."""
    batch, done, goal = [], 0, 1
    for reading in readings:
        batch.append(reading)
        if (done := done + len(reading.look.stamps)) >= goal:
            yield batch
            batch, goal = [], done + min(FILES_PER_COMMIT, 2 * done, (total - done) // 2 + 100)
    if batch:
        yield batch


def _unreadable(store: Store, shelf: Shelf, path: str, reason: str, modified: float = 0) -> Memory:
    shelf = shelf._replace(root=readable(shelf.root), home=shelf.home and readable(shelf.home))
    path, reason = readable(path), readable(reason)
    title = f"{os.path.basename(path)} cannot be read"
    return store.memory(shelf, path, modified, title, kind="unreadable", problem=reason, readonly=reason)
