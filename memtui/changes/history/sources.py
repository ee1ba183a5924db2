"""What a shelf holds now, and what it held around each of our own writes."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, suppress
from typing import Any, NamedTuple

from memtui.changes.history.past import entry_content, is_database
from memtui.changes.history.versions import Place
from memtui.changes.journal import Journal
from memtui.errors import EXPECTED, Unsupported
from memtui.file_state import FileState, read_file
from memtui.identity import ids
from memtui.identity.matching import is_gone
from memtui.memory import Memory, Shelf
from memtui.plan import OWN_DATABASE, Plan, RowEdit
from memtui.registry import INSTRUCTION_STORES
from memtui.storage.database import Row, connect, read_row
from memtui.storage.state import State
from memtui.stores.archive import CATALOGUE
from memtui.stores.contract import Store
from memtui.stores.files import Stamp, is_inside, scan

ATTACHMENT_BYTES, MOST_ATTACHMENTS = 1024 * 1024, 100
Contents = dict[Place, FileState | None]


class Write(NamedTuple):
    """One operation, as far as it touched one shelf."""

    time: float
    actor: str
    before: Contents
    after: Contents
    owners_before: dict[str, str]  # by path, the ids of the files that it was about
    owners_after: dict[str, str]


def is_attachment(store: Store, shelf: Shelf, path: str) -> bool:
    """Whether it is a file that an agent keeps among its notes, such as a script, and no memory."""
    return not path.endswith(".md") and store.index_of(shelf) is not None


def attachments(store: Store, shelf: Shelf) -> dict[str, Stamp]:
    """Return those to keep, so that a deleted folder comes back with them. Locks and editors' backups are left out."""
    found = scan(shelf.root, ("",), symlinks=False) if store.index_of(shelf) else {}
    names = ((path, os.path.basename(path)) for path, stamp in found.items() if 0 < stamp[2] <= ATTACHMENT_BYTES)
    paths = sorted(path for path, name in names if ".md" not in name and not name.startswith("."))
    return {path: found[path] for path in paths[:MOST_ATTACHMENTS] if os.path.isfile(path)}


def text_now(store: Store, shelf: Shelf, path: str, known: bool) -> Contents:
    """Nothing for a source that holds no memories, such as a store's counters."""
    wanted = known or path.endswith(".md") or is_attachment(store, shelf, path) or store.read(shelf, path)
    return {(path, ""): file} if wanted and (file := read_file(path)) else {}


def own_writes(state: State, store: Store, shelf: Shelf, paths: Collection[str], after: int) -> Iterator[Write]:
    """The journal's operations past that number which touched these paths, or a file of the shelf that is gone."""
    query = """SELECT id, time, actor,
            CAST(coalesce(json_extract(edit, '$.path'), json_extract(edit, '$.database')) AS BLOB)
        FROM operations JOIN edits ON operation = id WHERE id > ? AND finished ORDER BY id"""
    rows = []
    for *operation, name in state.db.execute(query, [after]):
        with suppress(UnicodeDecodeError):  # a file whose name is not UTF-8 has no history
            rows += [(*operation, name.decode())] if name else []
    if not rows:
        return
    named = {os.path.realpath(path): path for path in paths if os.path.islink(path)} | {path: path for path in paths}
    for path in {row[3] for row in rows} - named.keys():
        archived = store.archive(shelf).holds(path) and os.path.basename(path) != CATALOGUE
        is_own = is_inside(path, shelf.root) and shelf.store not in INSTRUCTION_STORES
        if path.endswith(".md") and (archived or is_own) and is_gone(path):
            named[path] = path
    for number, moment, actor in dict.fromkeys(row[:3] for row in rows if row[3] in named):
        edits = Journal(state).edits(str(number))
        if is_database(store):
            ours = [row for row in edits.rows if row.database in named]
            sides = [_entries(state, store, shelf, ours, side) for side in ("before", "after")]
            places = sides[0].keys() | sides[1].keys()
            old, new = ({place: side.get(place) for place in places} for side in sides)
            yield Write(moment, actor, old, new, {}, {})
        else:
            files = [e for e in edits.files if e.path in named and not (e.after and e.after.link)]
            old = {(named[e.path], ""): e.before for e in files if not (e.before and e.before.link)}
            new = {(named[e.path], ""): e.after for e in files}
            moves = [row for row in edits.rows if (row.database, row.table) == (OWN_DATABASE, ids.TABLE)]
            yield Write(moment, actor, old, new, _owners(r.before for r in moves), _owners(r.after for r in moves))


def _owners(rows: Iterable[Row | None]) -> dict[str, str]:
    return {row["path"]: row["id"] for row in rows if row and not (row["key"] or row["gone"])}


def _entries(state: State, store: Store, shelf: Shelf, rows: list[RowEdit], side: str) -> Contents:
    """The entries that these rows stand for, on one side of their edits."""
    plan = Plan(state)
    found: Contents = {}
    for row in rows:
        plan.stage(row._replace(before=getattr(row, side), after=getattr(row, side)))
    for path, key in {(row.database, str(key)) for row in rows for key in row.key.values()}:
        with suppress(*EXPECTED):
            if memory := store.current(plan, store.memory(shelf, path, 0, None, key)):
                found[path, key] = entry_content(memory)
    return found


def entry_keepsakes(state: State, store: Store, path: str, entries: list[Memory]) -> Iterator[tuple[Memory, Any]]:
    """A database's entry cannot be asked about once it is gone, so its removal is rehearsed while it is there."""
    with closing(connect(path)) as db:

        class Rehearsal(Plan):
            def row(self, database: str, table: str, key: Row) -> Row | None:
                return super().row(database, table, key) if database == OWN_DATABASE else read_row(db, table, key)

            def put_row(self, database: str, table: str, key: Row, row: Row | None) -> None:
                """Each removal must find the database as it is."""

        plan = Rehearsal(state)
        for memory in entries:
            try:
                yield memory, store.remove(plan, memory)
            except Unsupported:  # `restore` will give the same reason
                yield memory, {}
