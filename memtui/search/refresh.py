"""Bring the cache up to date: stat every file, and read only those that changed."""

import hashlib
import json
import marshal
import os
import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from operator import attrgetter
from typing import Any, NamedTuple

from memtui.annotations import Annotations
from memtui.database import transaction
from memtui.errors import MemtuiError
from memtui.memory import Memory, Shelf
from memtui.projects import Projects
from memtui.search import words
from memtui.search.cache import Cache, from_json
from memtui.search.catalog import digest, load
from memtui.stores.contract import Store
from memtui.stores.files import Stamp
from memtui.text import readable

Progress = Callable[[int, int], None]
READ_ERRORS = (MemtuiError, OSError, sqlite3.Error)
FILES_PER_COMMIT = 2500
COLUMNS = ("id", "store", "root", "scope", "home", "project", "type", "status", "pinned", "modified", "title")
INSERT = f"""INSERT INTO memories ({", ".join(COLUMNS)}, superseded, supersedes, digest)
    VALUES ({", ".join("?" * (len(COLUMNS) + 3))})"""
_columns = attrgetter(*COLUMNS)


class Look(NamedTuple):
    """One shelf as a stat of its files found it."""

    shelf: Shelf
    stamps: dict[str, Stamp]
    error: str | None
    fingerprint: bytes


class Refresher:
    def __init__(self, cache: Cache, stores: dict[str, Store], projects: Projects, notes: Annotations) -> None:
        self.cache, self.stores, self.projects, self.notes = cache, stores, projects, notes

    def discover(self, *, again: bool = False) -> None:
        """Follow the stores' new leads to project folders."""
        db = self.cache.db
        followed = set() if again else set(db.execute("SELECT store, lead FROM leads"))
        for name, store in self.stores.items():
            with suppress(*READ_ERRORS):  # the store's own flagged row tells of it
                if leads := [lead for lead in store.leads() if (name, os.fsencode(lead)) not in followed]:
                    self.projects.learn(store.follow(leads))
                    with transaction(db):
                        pairs = [(name, os.fsencode(lead)) for lead in leads]
                        db.executemany("INSERT OR IGNORE INTO leads VALUES (?, ?)", pairs)

    def run(self, roots: Collection[str] | None = None, progress: Progress | None = None) -> set[str]:
        """Refresh every shelf, or only new ones and those at `roots`. Returns the ids that changed."""
        db, now = self.cache.db, time.time_ns()
        known = {
            (store, root): mark for store, root, mark in db.execute("SELECT store, root, fingerprint FROM shelves")
        }
        stale = []
        for shelf, error in self._shelves():
            fingerprint = known.pop((shelf.store, readable(shelf.root)), None)
            if roots is None or fingerprint is None or shelf.root in roots:
                look = self._look(shelf, error)
                if look.fingerprint != fingerprint:
                    stale.append(look)
        changed: set[str] = set()
        for store, root in known:
            with transaction(db):
                changed |= self._replace(db, load(db, "store = ? AND root = ?", [store, root]), [])
                for table in ("shelves", "stamps"):
                    db.execute(f"DELETE FROM {table} WHERE store = ? AND root = ?", [store, root])
        self._place_homes(db)
        done, total = 0, sum(len(look.stamps) for look in stale)
        while stale:
            with transaction(db):
                goal = done + min(FILES_PER_COMMIT, done + 1)  # small batches first, so the app fills at once
                while stale and done < goal:
                    look = stale.pop()
                    changed |= self._read(db, look, now)
                    done += len(look.stamps)
            if progress:
                progress(done, total)
        if not words.is_listed(db):
            with transaction(db):
                words.list_words(db)
        return changed

    def _shelves(self) -> list[tuple[Shelf, str | None]]:
        found: dict[tuple[str, str], tuple[Shelf, str | None]] = {}
        folders = self.projects.folders
        for name, store in self.stores.items():
            try:
                for shelf in store.shelves(folders):
                    found.setdefault((name, shelf.root), (shelf, None))
            except READ_ERRORS as error:
                found[name, ""] = Shelf(name, store.places()[0], "user", None), str(error)
        return list(found.values())

    def _look(self, shelf: Shelf, error: str | None) -> Look:
        try:
            stamps = {} if error else self.stores[shelf.store].sources(shelf)
        except READ_ERRORS as failure:
            stamps, error = {}, str(failure)
        seen = marshal.dumps((tuple(shelf), stamps, error, self.notes.on_shelf(shelf.root)), 2)
        return Look(shelf, stamps, error, hashlib.sha1(seen, usedforsecurity=False).digest())

    def _read(self, db: sqlite3.Connection, look: Look, now: int) -> set[str]:
        shelf, store = look.shelf, self.stores[look.shelf.store]
        place = [shelf.store, readable(shelf.root)]
        stored = db.execute("SELECT stamps FROM stamps WHERE store = ? AND root = ?", place).fetchone()
        old = from_json(stored[0]) if stored else {}
        context: dict[str, Any] = {}
        with suppress(*READ_ERRORS):  # the file at fault gets its own flagged row
            context = store.context(shelf, list(look.stamps))
        notes = self.notes.on_shelf(shelf.root)
        new: dict[str, str | None] = {
            path: repr((stamp, shelf.scope, shelf.home, context.get(path), notes.get(path)))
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
                    memories += map(self.notes.applied, store.read(shelf, path, context.get(path)))
                except READ_ERRORS as error:
                    memories.append(_unreadable(store, shelf, path, str(error), look.stamps[path][1] / 1e9))
                    if not isinstance(error, MemtuiError):
                        new[path] = None  # a lock or a permission can clear with no change to the file
                if _unsettled(look.stamps[path], now):
                    new[path] = None
        where = "path IN (SELECT value FROM json_each(?)) AND +store = ? AND +root = ?"
        paths = json.dumps([readable(path) for path in differing], ensure_ascii=False)
        changed = self._replace(db, load(db, where, [paths, *place]) if stored else {}, memories)
        fingerprint = look.fingerprint if all(new.values()) else b""
        db.execute("REPLACE INTO shelves VALUES (?, ?, ?, ?)", [*place, json.dumps(shelf), fingerprint])
        db.execute("REPLACE INTO stamps VALUES (?, ?, ?)", [*place, json.dumps(new)])
        return changed

    def _replace(self, db: sqlite3.Connection, old: dict[int, Memory], new: list[Memory]) -> set[str]:
        projects = {home: self.projects.project_of(home) for home in {memory.home for memory in new} if home}
        db.executemany("REPLACE INTO homes VALUES (?, ?)", projects.items())
        new = [memory._replace(project=projects.get(memory.home or "")) for memory in new]
        same = set(old.values()).intersection(new) if old else ()
        gone = [(row, memory) for row, memory in old.items() if memory not in same]
        words.remove(db, [row for row, _ in gone])
        for table in ("memories", "contents", "tags"):
            db.executemany(f"DELETE FROM {table} WHERE row = ?", [(row,) for row, _ in gone])
        added = [(_insert(db, memory), memory) for memory in new if memory not in same]
        words.add(db, added)
        return {memory.id for _, memory in gone + added}

    def _place_homes(self, db: sqlite3.Connection) -> None:
        """A newly known folder, or an assignment, can move unchanged memories to another project."""
        for home, project in db.execute("SELECT home, project FROM homes").fetchall():
            if (now := self.projects.project_of(home)) != project:
                with transaction(db):
                    for table in ("homes", "memories"):
                        db.execute(f"UPDATE {table} SET project = ? WHERE home = ?", [now, home])


def _insert(db: sqlite3.Connection, memory: Memory) -> int:
    predicates = [link.predicate for link in memory.links]
    superseded = memory.status == "superseded" or "SUPERSEDED_BY" in predicates
    derived = superseded, "SUPERSEDES" in predicates, digest(memory)
    row = db.execute(INSERT, _columns(memory) + derived).lastrowid or 0
    if memory.tags:
        db.executemany("INSERT OR IGNORE INTO tags VALUES (?, ?)", [(row, tag) for tag in memory.tags])
    fields = {
        field: value
        for field, value in zip(Memory._fields, memory, strict=True)
        if (value or field not in Memory._field_defaults) and field not in ("body", "project")
    }
    db.execute("INSERT INTO contents VALUES (?, ?, ?, ?)", [row, memory.path, json.dumps(fields), memory.body])
    return row


def _unreadable(store: Store, shelf: Shelf, path: str, reason: str, modified: float = 0) -> Memory:
    shelf = shelf._replace(root=readable(shelf.root), home=shelf.home and readable(shelf.home))
    path, reason = readable(path), readable(reason)
    title = f"{os.path.basename(path)} cannot be read"
    return store.memory(shelf, path, modified, title, kind="unreadable", problem=reason, readonly=reason)


def _unsettled(stamp: Stamp, now: int) -> bool:
    """Changed so recently that a second write could still get the same stamp."""
    tick = 2_000_000_000 if stamp[0] % 1_000_000_000 == 0 else 20_000_000
    return abs(now - stamp[0]) < tick
