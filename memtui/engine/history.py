"""The history of every write: recording it, reading it, and going back."""

import json
import os
import shlex
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache
from typing import TYPE_CHECKING

from memtui.changes.history import retention
from memtui.changes.history.versions import DELETED, SEEN, UNSEEN, Version, Versions
from memtui.engine.core import Engine
from memtui.errors import EXPECTED, MemtuiError
from memtui.identity import ids
from memtui.identity.moved_collections import MOVES
from memtui.memory import Author, Collection, Memory
from memtui.plan import Plan
from memtui.registry import INSTRUCTION_STORES, LOG_STORES
from memtui.storage.database import transaction
from memtui.usage.log import UseLog

if TYPE_CHECKING:
    from memtui.changes.history.changes import Change, Changes

TURN_SECONDS = 0.25  # a long first look gives up the write lock this often
PAUSE_SECONDS = 0.06  # longer than a waiting writer sleeps between tries
MARKS = "SELECT store, root, fingerprint FROM shelves"  # in the catalog, and in the history


def record(engine: Engine) -> int:
    """Record the changes that the last refresh found, and return how many were made outside memtui."""
    marks = engine.catalog.with_rebuild(lambda: engine.catalog.cache.db.execute(MARKS).fetchall())
    with closing(Versions(engine.folders.data)) as versions:
        if marks and not versions.has_owners and not versions.is_new:
            with engine.writer.lock(), transaction(versions.db):
                versions.name_owners(ids.owners(engine.state))
        return _record(engine, versions, {row[:2]: row[2] for row in marks})


def _record(engine: Engine, versions: Versions, marks: dict[tuple[str, str], bytes]) -> int:
    marks = {place: mark for place, mark in marks.items() if place[0] not in LOG_STORES}
    days, moves = engine.settings.history_days, list(engine.state.records(MOVES).values())
    if versions.unfollowed(moves):
        with engine.writer.lock(), transaction(versions.db):
            versions.follow(moves)
    known = {row[:2]: row[2] for row in versions.db.execute(MARKS)}
    back = set(versions.db.execute("SELECT store, root FROM shelves WHERE missing")) & marks.keys()
    stale = {place for place, mark in marks.items() if not mark or known.get(place) != mark} | back
    deleted, away = _absent(engine, versions, {place for place in known.keys() - marks if known[place] != DELETED})
    if not (stale or deleted or away or retention.is_due(versions, days)):
        return 0
    from memtui.changes.history.external_deletes import take_out_returned
    from memtui.changes.history.own_writes import OwnWrites
    from memtui.changes.history.recorder import VersionRecorder

    listed = collections_of(engine, {store for store, _ in stale})
    looks = [(collection, DELETED) for collection in deleted]  # last, since what they held may have moved to the others
    looks += [
        (collection, marks[collection.store, collection.root])
        for collection in listed
        if (collection.store, collection.root) in stale
    ]
    count, before, own_writes = 0, versions.newest(), OwnWrites(engine.state)
    while True:
        with engine.writer.lock(), transaction(versions.db):
            deadline = time.monotonic() + TURN_SECONDS
            while looks and time.monotonic() < deadline:
                collection, mark = looks.pop()
                count += VersionRecorder(versions, engine.state, engine.stores[collection.store], collection).record(
                    mark, own_writes
                )
            if not looks:
                take_out_returned(engine.state)
                missing = [(time.time(), collection.root) for collection in deleted + away]
                versions.db.executemany("UPDATE shelves SET missing = ? WHERE root = ?", missing)
                retention.prune(versions, days, before)
                retention.prune_journal(engine.state)
                return count
        if engine.actor == "app":
            time.sleep(PAUSE_SECONDS)


def _absent(
    engine: Engine, versions: Versions, unlisted: set[tuple[str, str]]
) -> tuple[list[Collection], list[Collection]]:
    """Return those that were deleted, and those newly out of reach. This run's settings may hide others."""
    deleted, away = [], []
    for place in unlisted:
        if place[0] in engine.stores and not os.path.exists(place[1]):
            from memtui.changes.history.deleted_folders import was_deleted

            query = "SELECT shelf, mount, missing FROM shelves WHERE store = ? AND root = ?"
            stored, mount, missing = versions.db.execute(query, place).fetchone()
            collection = Collection(*json.loads(stored))
            if was_deleted(engine.stores[collection.store], collection, mount):
                deleted.append(collection)
            elif not missing:
                away.append(collection)
    return deleted, away


def after_change(engine: Engine, plan: Plan) -> None:
    """Record a change that was just applied. It stands even if that fails, and the next look makes up for it."""
    try:
        catch_up(engine)
    except EXPECTED as error:
        plan.note(f"The history could not be brought up to date: {error}")


def out_of_reach(engine: Engine) -> list[str]:
    """Return the roots of the collections that are away with their drive or their project."""
    with closing(Versions(engine.folders.data)) as versions:
        held = "EXISTS (SELECT 1 FROM versions WHERE shelf = shelves.id AND replaced IS NULL AND digest NOT NULL)"
        query = f"SELECT store, root FROM shelves WHERE missing AND fingerprint IS NOT ? AND {held} ORDER BY root"
        return [root for store, root in versions.db.execute(query, [DELETED]) if store not in INSTRUCTION_STORES]


def deleted_folders(engine: Engine, since: float = 0) -> list[str]:
    """Return a sentence for each collection that was deleted after that time and has not come back."""
    from memtui.changes import trash
    from memtui.changes.history.deleted_folders import DELETED_FOLDERS

    recent = [vanished for vanished in engine.state.records(DELETED_FOLDERS).values() if vanished.time >= since]
    trashed = trash.ours(engine.state) if recent else []
    found = (vanished for vanished in recent if vanished.among(trashed))
    return [
        f"{v.message(trashed)} To bring it back: memtui restore --folder {shlex.quote(v.collection.root)}"
        for v in found
    ]


def catch_up(engine: Engine) -> None:
    engine.refresh()
    record(engine)


def collections_of(engine: Engine, stores: Iterable[str]) -> list[Collection]:
    """Asked of the stores, since the catalog also has a stand-in collection for each store that failed."""
    found: dict[tuple[str, str], Collection] = {}
    for name in stores:
        with suppress(*EXPECTED):
            for collection in engine.stores[name].collections(engine.projects.folders):
                found.setdefault((name, collection.root), collection)
    return list(found.values())


@contextmanager
def reading(engine: Engine) -> Iterator["Changes"]:
    """One consistent view of the history."""
    from memtui.changes.history.changes import Changes

    @cache
    def log() -> UseLog:
        return stack.enter_context(closing(UseLog(engine.folders.data)))

    def author_of(version: Version) -> Author | None:
        with suppress(*EXPECTED):  # whatever reads the transcripts reports it
            return log().author(version.id, version.noted)
        return None

    with closing(Versions(engine.folders.data)) as versions, ExitStack() as stack:
        versions.db.execute("BEGIN")
        yield Changes(versions, engine.state, engine.stores, author_of)


def activity(engine: Engine, *, since: float | None = None) -> list["Change"]:
    """Return others' changes, newest first: those that are unseen, or else all from that time on."""
    with reading(engine) as changes:
        condition, value = ("news = ?", UNSEEN) if since is None else ("time >= ?", since)
        return list(map(changes.of, changes.versions.where(f"news > 0 AND {condition} ORDER BY id DESC", value)))


def mark_seen(engine: Engine, changes: Iterable["Change"]) -> None:
    if numbers := [(SEEN, change.version.id) for change in changes if change.unseen]:
        with closing(Versions(engine.folders.data)) as versions, transaction(versions.db) as db:
            db.executemany("UPDATE versions SET news = ? WHERE id = ? AND news > 0", numbers)


def versions_of(engine: Engine, memory: Memory) -> list["Change"]:
    """Newest first."""
    with reading(engine) as changes:
        return changes.lineage(memory)


def change_numbered(engine: Engine, number: str) -> "Change":
    with reading(engine) as changes:
        if number.isdecimal() and len(number) < 19 and (version := changes.versions.numbered(int(number))):
            return changes.of(version)
    raise MemtuiError(f"There is no change '{number}'. `memtui activity --all` lists them.")
