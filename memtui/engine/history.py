"""The history of every write: recording it, reading it, and going back."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING

from memtui import cores
from memtui.changes.history import retention
from memtui.changes.history.versions import NAME, SEEN, UNSEEN, Version, Versions
from memtui.engine.core import Engine
from memtui.errors import EXPECTED, MemtuiError
from memtui.memory import Memory, Shelf
from memtui.plan import Plan
from memtui.search.refresh import Progress
from memtui.storage.database import transaction

if TYPE_CHECKING:
    from memtui.changes.history.changes import Change, Changes

TURN_SECONDS = 0.25  # a long first look gives up the writer's turn this often
PAUSE_SECONDS = 0.06  # longer than a waiting writer sleeps between tries
MARKS = "SELECT store, root, fingerprint FROM shelves"  # in the catalog, and in the history
Staging = tuple[str, Callable[[Plan], None]]  # the arguments of `Engine.change`


def record(engine: Engine) -> int:
    """Keep what changed on the shelves that the last refresh found changed. Returns how many were outside changes."""
    marks = engine.catalog.healed(lambda: engine.catalog.cache.db.execute(MARKS).fetchall())
    return _record(engine, {row[:2]: row[2] for row in marks})


def _record(engine: Engine, marks: dict[tuple[str, str], bytes]) -> int:
    days = engine.settings.history_days
    with closing(Versions(engine.folders.data)) as versions:
        known = {row[:2]: row[2] for row in versions.db.execute(f"{MARKS} WHERE missing IS NULL")}
        stale = {place for place, mark in marks.items() if not mark or known.get(place) != mark}
        unlisted = retention.absent([root for _, root in known.keys() - marks.keys()])
        if not (stale or unlisted or retention.is_due(versions, days)):
            return 0
        from memtui.changes.history.recorder import Look

        listed = shelves_of(engine, {store for store, _ in stale})
        shelves, count = [shelf for shelf in listed if (shelf.store, shelf.root) in stale], 0
        while True:
            with engine.writer.turn(), transaction(versions.db):
                deadline = time.monotonic() + TURN_SECONDS
                while shelves and time.monotonic() < deadline:
                    shelf = shelves.pop()
                    look = Look(versions, engine.state, engine.stores[shelf.store], shelf)
                    count += look.record(marks[shelf.store, shelf.root])
                if not shelves:
                    retention.mark_missing(versions, unlisted)
                    retention.prune(versions, engine.state, days)
                    return count
            if engine.actor == "app":
                time.sleep(PAUSE_SECONDS)


def catch_up(engine: Engine) -> None:
    engine.refresh()
    record(engine)


def start_up(engine: Engine, progress: Progress, *, thorough: bool) -> None:
    """`catch_up` for a command that holds no lock yet. The very first look reads every file, beside the first index."""
    if os.path.exists(os.path.join(engine.folders.data, NAME)):
        engine.refresh(progress=progress, thorough=thorough)
    else:
        engine.catalog.healed(lambda: engine.discover(again=thorough))
        engine.state.close()  # so that each process opens its own
        jobs: list[Callable[[], object]] = [
            lambda: engine.refresh(progress=progress),
            lambda: _record(engine, engine.refresher.fingerprints()),
        ]
        list(cores.shared(lambda job: job(), jobs, niceness=7))
    record(engine)


def shelves_of(engine: Engine, stores: Iterable[str]) -> list[Shelf]:
    """Asked of the stores, since the catalog also has a stand-in shelf for each store that failed."""
    found: dict[tuple[str, str], Shelf] = {}
    for name in stores:
        with suppress(*EXPECTED):
            for shelf in engine.stores[name].shelves(engine.projects.folders):
                found.setdefault((name, shelf.root), shelf)
    return list(found.values())


def unseen(engine: Engine) -> int:
    """How many changes by agents and other programs the user has not looked at."""
    with closing(Versions(engine.folders.data)) as versions:
        return int(
            versions.db.execute("SELECT count(*) FROM versions WHERE news > 0 AND news = ?", [UNSEEN]).fetchone()[0]
        )


@contextmanager
def reading(engine: Engine) -> Iterator["Changes"]:
    """One consistent view of the history."""
    from memtui.changes.history.changes import Changes

    with closing(Versions(engine.folders.data)) as versions:
        versions.db.execute("BEGIN")
        yield Changes(versions, engine.state, engine.stores)


def activity(engine: Engine, seen: int = 0, known: Mapping[Version, "Change"] | None = None) -> list["Change"]:
    """Newest first: what is unseen, and that many (-1: all) of the changes seen already. `known` are not read again."""
    with reading(engine) as changes:
        query = "news > 0 AND news = ? ORDER BY id DESC LIMIT ?"
        found = changes.versions.where(query, UNSEEN, -1) + changes.versions.where(query, SEEN, seen)
        return [(known or {}).get(version) or changes.of(version) for version in sorted(found, reverse=True)]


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


def taking_back(engine: Engine, change: "Change") -> Staging:
    from memtui.changes.history.revert import take_back

    summary = f"Revert change {change.version.id}: '{change.title[:60]}' was {change.kind}"
    return summary, lambda plan: take_back(engine.editor, plan, change, engine.trash())


def going_back(engine: Engine, memory: Memory, change: "Change", newest: "Change") -> Staging:
    from memtui.changes.history.revert import go_back

    if memory.status == "trashed":
        raise MemtuiError(f"'{memory.title}' is in the trash. Restore it first.")
    summary = f"Revert '{memory.title[:60]}' to version {change.version.id}"
    return summary, lambda plan: go_back(engine.editor, plan, memory, change, newest)
