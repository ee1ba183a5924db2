"""What a collection held before and after each of our own writes, from the journal."""

import os
from bisect import bisect_left
from collections import abc
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from memtui.changes.history.current_contents import Contents
from memtui.changes.history.old_versions import entry_content
from memtui.changes.journal import Edits, Journal
from memtui.errors import EXPECTED
from memtui.identity import ids
from memtui.identity.matching import is_gone
from memtui.memory import Collection
from memtui.plan import OWN_DATABASE, Plan, RowEdit
from memtui.registry import INSTRUCTION_STORES
from memtui.storage.database import Row
from memtui.storage.state import State
from memtui.stores.archive import CATALOGUE
from memtui.stores.contract import Storage, Store

TOUCHED = """SELECT id, time, actor,
        CAST(coalesce(json_extract(edit, '$.path'), json_extract(edit, '$.database')) AS BLOB)
    FROM operations JOIN edits ON operation = id WHERE id > ? AND finished"""
LAST_CHARACTER = "\U0010ffff"


class Write(NamedTuple):
    """One operation, as far as it touched one collection."""

    time: float
    actor: str
    before: Contents
    after: Contents
    owners_before: dict[str, str]  # by path, the ids of the files that it was about
    owners_after: dict[str, str]


class OwnWrites:
    """Reads the journal once for all collections, since one operation, such as a sync, can touch every one of them."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._read_as: tuple[int, int] | None = None  # the database's version, and the operation read from
        self._touched: dict[str, set[tuple[int, float, str]]] = {}  # by path: each operation's number, time and actor
        self._paths: list[str] = []  # sorted
        self._edits: dict[int, tuple[Edits, dict[str, str], dict[str, str]]] = {}

    def in_collection(
        self, store: Store, collection: Collection, paths: abc.Collection[str], after: int
    ) -> Iterator[Write]:
        """Yield the operations past that number which touched these paths, or a file of the collection that is gone."""
        self._read(after)
        if not self._touched:
            return
        named = {os.path.realpath(path): path for path in paths if os.path.islink(path)}
        named |= {path: path for path in (*paths, *self._gone(store, collection, paths))}
        operations = {found for path in named for found in self._touched.get(path, ()) if found[0] > after}
        for number, moment, actor in sorted(operations):
            edits, *owners = self._edits_of(number)
            if store.storage is Storage.DATABASE:
                ours = [row for row in edits.rows if row.database in named]
                sides = [_entries(self._state, store, collection, ours, side) for side in ("before", "after")]
                places = sides[0].keys() | sides[1].keys()
                old, new = ({place: side.get(place) for place in places} for side in sides)
                yield Write(moment, actor, old, new, {}, {})
            else:
                files = [e for e in edits.files if e.path in named and not (e.after and e.after.link)]
                old = {(named[e.path], ""): e.before for e in files if not (e.before and e.before.link)}
                new = {(named[e.path], ""): e.after for e in files}
                yield Write(moment, actor, old, new, *owners)

    def _read(self, after: int) -> None:
        """Read which paths were touched, unless that is known and nobody else has written or purged since."""
        (version,) = self._state.db.execute("PRAGMA data_version").fetchone()
        if self._read_as and self._read_as[0] == version and self._read_as[1] <= after:
            return
        self._read_as, self._touched, self._edits = (version, after), {}, {}
        for number, moment, actor, name in self._state.db.execute(TOUCHED, [after]):
            if name:
                with suppress(UnicodeDecodeError):  # a file whose name is not UTF-8 has no history
                    self._touched.setdefault(name.decode(), set()).add((number, moment, actor))
        self._paths = sorted(self._touched)

    def _gone(self, store: Store, collection: Collection, known: abc.Collection[str]) -> list[str]:
        """Return the other touched files of the collection and its archive that are no longer there."""
        archived = (path for folder in store.archive(collection).folders for path in self._below(folder))
        paths = [path for path in archived if os.path.basename(path) != CATALOGUE]
        if collection.store not in INSTRUCTION_STORES:
            paths += self._below(os.path.join(collection.root, ""))
            paths += [collection.root] if collection.root in self._touched else []
        return [path for path in paths if path.endswith(".md") and path not in known and is_gone(path)]

    def _below(self, folder: str) -> list[str]:
        return self._paths[bisect_left(self._paths, folder) : bisect_left(self._paths, folder + LAST_CHARACTER)]

    def _edits_of(self, number: int) -> tuple[Edits, dict[str, str], dict[str, str]]:
        """Return an operation's edits, and the ids of its files by path, before and after it."""
        if number not in self._edits:
            edits = Journal(self._state).edits(str(number))
            moves = [row for row in edits.rows if (row.database, row.table) == (OWN_DATABASE, ids.TABLE)]
            self._edits[number] = edits, _owners(row.before for row in moves), _owners(row.after for row in moves)
        return self._edits[number]


def _owners(rows: Iterable[Row | None]) -> dict[str, str]:
    return {row["path"]: row["id"] for row in rows if row and not (row["key"] or row["gone"])}


def _entries(state: State, store: Store, collection: Collection, rows: list[RowEdit], side: str) -> Contents:
    """Return the entries that these rows stand for, on one side of their edits."""
    plan = Plan(state)
    found: Contents = {}
    for row in rows:
        plan.stage(row._replace(before=getattr(row, side), after=getattr(row, side)))
    for path, key in {(row.database, str(key)) for row in rows for key in row.key.values()}:
        with suppress(*EXPECTED):
            if memory := store.current(plan, store.memory(collection, path, 0, None, key)):
                found[path, key] = entry_content(memory)
    return found
