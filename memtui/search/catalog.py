"""Reading memories out of the cache. A memory's `row` is its number there, and changes when it does."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from memtui.config import whereabouts
from memtui.memory import Collection, Memory, short_id
from memtui.search import word_index
from memtui.search.list_fields import Age
from memtui.search.selection import AGED, NO_LOGS, Selection, order_by
from memtui.storage.cache import Cache, from_json

P = ParamSpec("P")
T = TypeVar("T")
NAME = "catalog-11-{}.sqlite"  # a new schema or a new reading of the stores takes a new number
SCHEMA = """
CREATE TABLE shelves (store TEXT, root TEXT, shelf TEXT, fingerprint BLOB, PRIMARY KEY (store, root));
CREATE TABLE stamps (store TEXT, root TEXT, stamps BLOB, PRIMARY KEY (store, root));
CREATE TABLE homes (home TEXT PRIMARY KEY, project TEXT);
CREATE TABLE leads (store TEXT, lead BLOB, PRIMARY KEY (store, lead));
CREATE TABLE memories (
    row INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT, store TEXT, root TEXT, scope TEXT, home TEXT, project TEXT,
    type TEXT, status TEXT, pinned INTEGER, modified REAL, title TEXT, superseded INTEGER, supersedes INTEGER,
    parked INTEGER, digest BLOB, recency REAL, kind TEXT, loads TEXT, size INTEGER, agent TEXT,
    shown_title TEXT, title_words TEXT, aged REAL, clock TEXT);
CREATE TABLE tags (row INTEGER, tag TEXT, PRIMARY KEY (row, tag)) WITHOUT ROWID;
CREATE TABLE contents (row INTEGER PRIMARY KEY, path TEXT, fields TEXT, body TEXT);
CREATE INDEX by_id ON memories (id);
CREATE INDEX by_age ON memories (aged, status, id);
CREATE INDEX by_project ON memories (project, scope, store, status);
CREATE INDEX by_path ON contents (path)
"""
VARYING = {
    "type": "coalesce(type, nullif(kind, 'memory'))",
    "agent": "agent",
    "store": "store",
    "scope": "coalesce(project, scope)",
    "loads": "loads",
}


class Count(NamedTuple):
    project: str | None
    scope: str
    store: str
    memories: int


def digest(memory: Memory) -> bytes:
    """Names a memory's text, so that its vectors outlive a move or a rebuild of the catalog."""
    text = f"{memory.title}\0{memory.description}\0{memory.body}"
    return hashlib.sha1(text.encode("utf-8", "surrogatepass"), usedforsecurity=False).digest()[:12]


def load(db: sqlite3.Connection, where: str, values: Iterable[object], *, bodies: bool = True) -> dict[int, Memory]:
    query = f"SELECT row, project, fields, {'body' if bodies else 'NULL'} FROM memories JOIN contents USING (row)"
    return {row: stored(*columns) for row, *columns in db.execute(f"{query} WHERE {where}", list(values))}


def stored(project: str | None, fields: str, body: str | None) -> Memory:
    return Memory(*from_json(fields)).with_tuples(project=project, body=body or "")


def rebuilding(method: Callable[Concatenate[Any, P], T]) -> Callable[Concatenate[Any, P], T]:
    """Make a method of anything that has `with_rebuild` run again after a damaged cache was rebuilt."""
    return lambda self, /, *arguments, **named: self.with_rebuild(lambda: method(self, *arguments, **named))


class Catalog:
    def __init__(self, folder: str, refill: Callable[[], object]) -> None:
        # Processes that see different memory, as under two accounts of one agent, would empty each other's catalog.
        name = NAME.format(short_id(json.dumps(whereabouts())))
        self.cache = Cache(folder, name, (*SCHEMA.split(";"), *word_index.SCHEMA))
        self._refill = refill
        self._last_sizes: tuple[object, tuple[int, int]] | None = None

    def with_rebuild(self, read: Callable[[], T]) -> T:
        """Return `read()`, after a rebuild if the cache turns out to be damaged. Rows are numbered anew by that."""
        return self.cache.retrying(read, self._refill)

    def sizes(self, where: str, values: list[object]) -> tuple[int, int]:
        """How many memories meet a condition, and how many there are. Most searches ask what the last one did."""
        asked, last = (where, values, self.cache.version()), self._last_sizes
        if not last or last[0] != asked:
            query = f"SELECT count(*), (SELECT count(*) FROM memories) FROM memories WHERE {where}"
            self._last_sizes = last = asked, self.cache.db.execute(query, values).fetchone()
        return last[1]

    @rebuilding
    def rows(self, selection: Selection, order: str = "age", limit: int = -1) -> list[int]:
        return list(self.listed(*selection.where(), order_by(order), limit).values())

    @rebuilding
    def listed(self, where: str, values: list[object], order: str, limit: int = -1) -> dict[str, int]:
        """Return the rows that meet a condition, by id and in an order that `order_by` gave."""
        query = f"SELECT id, row FROM memories WHERE {where} ORDER BY {order} LIMIT ?"
        return dict(self.cache.db.execute(query, [*values, limit]))

    @rebuilding
    def ages(self, ids: Iterable[str]) -> dict[str, Age]:
        query = f"SELECT id, {AGED}, clock FROM memories WHERE id IN (SELECT value FROM json_each(?))"
        return {name: Age(*age) for name, *age in self.cache.db.execute(query, [json.dumps(list(ids))])}

    @rebuilding
    def variety(self, where: str, values: list[object]) -> dict[str, set[str]]:
        """Return the values that each of `VARYING` has among the memories that meet a condition."""
        query = f"SELECT DISTINCT {', '.join(VARYING.values())} FROM memories WHERE {where}"
        rows = self.cache.db.execute(query, values).fetchall()
        return {column: {row[place] or "" for row in rows} for place, column in enumerate(VARYING)}

    @rebuilding
    def at(self, rows: Iterable[int], *, bodies: bool = True) -> dict[int, Memory]:
        """The memories at these rows, in their order. Rows that are gone are left out."""
        rows = list(rows)
        found = load(self.cache.db, "row IN (SELECT value FROM json_each(?))", [json.dumps(rows)], bodies=bodies)
        return {row: found[row] for row in rows if row in found}

    @rebuilding
    def memories(self, selection: Selection, order: str = "age", *, bodies: bool = True) -> list[Memory]:
        return list(self.at(self.rows(selection, order), bodies=bodies).values())

    @rebuilding
    def with_prefix(self, prefix: str, limit: int = 5) -> dict[int, Memory]:
        return load(self.cache.db, "id BETWEEN ? AND ? LIMIT ?", [prefix, prefix + "~", limit])

    @rebuilding
    def in_file(self, path: str) -> list[Memory]:
        return list(load(self.cache.db, "path = ? ORDER BY row", [path]).values())

    @rebuilding
    def row_of(self, memory_id: str) -> int | None:
        found = self.cache.db.execute("SELECT row FROM memories WHERE id = ?", [memory_id]).fetchone()
        return found[0] if found else None

    @rebuilding
    def neighbours(self, project: str | None) -> list[Memory]:
        """The memories that can link with each other: those of one project, or of the user scope."""
        return list(load(self.cache.db, f"project IS ? AND {NO_LOGS}", [project]).values())

    @rebuilding
    def counts(self, *, everything: bool = False) -> list[Count]:
        where, values = Selection(instructions=everything, logs=everything).where()
        query = f"SELECT project, scope, store, count(*) FROM memories WHERE {where} GROUP BY 1, 2, 3"
        return [Count(*row) for row in self.cache.db.execute(query, values)]

    @rebuilding
    def unreadable(self) -> list[Memory]:
        """Return the flagged rows of every store."""
        return list(load(self.cache.db, "kind = 'unreadable'", []).values())

    @rebuilding
    def types(self) -> list[str]:
        return [kind for (kind,) in self.cache.db.execute("SELECT DISTINCT type FROM memories ORDER BY 1") if kind]

    @rebuilding
    def collections(self) -> list[Collection]:
        return [
            Collection(*from_json(collection)) for (collection,) in self.cache.db.execute("SELECT shelf FROM shelves")
        ]

    @rebuilding
    def homes(self) -> dict[str, str]:
        """The project behind each folder or name that a store uses."""
        return dict(self.cache.db.execute("SELECT home, project FROM homes"))
