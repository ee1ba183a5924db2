"""Others' changes, the journal and the trash as one list, in which each thing that happened appears once."""

import os
import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import partial
from itertools import islice
from typing import NamedTuple

from memtui.changes.history.changes import Change, Changes
from memtui.changes.history.deleted_folders import DELETED_FOLDERS, RESTORED_FOLDERS, DeletedFolder
from memtui.changes.history.revert import taken_back
from memtui.changes.history.versions import OUTSIDE, UNSEEN, Version
from memtui.changes.journal import PEOPLE, Operation
from memtui.changes.trash import Trashed, put_there_by
from memtui.engine import history
from memtui.engine.core import Engine
from memtui.identity.matching import TOGETHER_SECONDS
from memtui.memory import Collection, Memory, grouped
from memtui.search.selection import Selection
from memtui.stores.files import is_index

MOST_SEEN = 500  # of the changes by others that the user has looked at
LINKED_FILE = re.compile(r"[(/]([^()/]+)\)")


class EventKind(StrEnum):
    ALL = ""
    AGENTS = "agents"
    JOURNAL = "journal"
    TRASH = "trash"


class Event(NamedTuple):
    """An operation, else a deleted folder, else someone's change, else an item of the trash."""

    time: float
    operation: Operation | None = None
    folder: DeletedFolder | None = None
    changes: tuple[Change, ...] = ()  # by others; a change to an index comes after the one to its memory
    trashed: tuple[Trashed, ...] = ()  # what it removed that is still in the trash
    is_reverted: bool = False

    @property
    def keys(self) -> list[str]:
        """Names that stay with it, also when it is joined to another event. The first is its own."""
        found = [f"operation {self.operation.id}"] if self.operation else []
        found += [f"change {change.version.id}" for change in self.changes]
        return found + [f"trash {item.memory.id}" for item in self.trashed]

    @property
    def actor(self) -> str:
        """Who did it; nothing if that is not known."""
        if self.operation:
            return "you" if self.operation.actor in PEOPLE else self.operation.actor
        return self.changes[0].actor if self.changes else ""

    @property
    def stands(self) -> bool:
        return not (self.is_reverted or (self.operation and self.operation.undone))

    @property
    def unseen(self) -> bool:
        """Whether it is new to the user. Whoever has seen a memory's change need not see its index line too."""
        own = [change for change in self.changes if not is_index(change.version.path)]
        return any(change.unseen for change in own or self.changes)


def part_of(events: list[Event], part: EventKind) -> list[Event]:
    """Return the events of one part. The trash has one for each item, whatever put it there."""
    if part == EventKind.TRASH:
        items = (Event(item.time, trashed=(item,)) for event in events for item in event.trashed)
        return sorted(items, key=lambda event: -event.time)
    if part == EventKind.JOURNAL:
        return [event for event in events if event.operation]
    if part == EventKind.AGENTS:
        return [event for event in events if event.changes or event.actor not in ("", "you")]
    return events


class TimelineReader:
    """Reads the timeline of one place again and again, and parses each version only once."""

    def __init__(self, engine: Engine, place: Selection) -> None:
        self._engine, self.place = engine, place
        self._known: dict[tuple[Version, bytes | None], Change] = {}
        self._lines: dict[int, list[str]] = {}

    def read(self) -> list[Event]:
        """Return the events, newest first."""
        trash = self._engine.trash()
        with history.reading(self._engine) as changes:
            news, operations = self._news(changes, MOST_SEEN), self._operations(changes)
        return self._joined(news, operations, trash)

    def count_unseen(self) -> int:
        """Return how many events hold a change that the user has not looked at."""
        with history.reading(self._engine) as changes:
            news = self._news(changes, 0)
        events = self._joined(news, self._engine.journal.operations(), self._engine.trash()) if news else []
        return sum(event.unseen for event in events)

    def _joined(self, news: list[Change], operations: list[Operation], trash: list[Trashed]) -> list[Event]:
        state, trash = self._engine.state, [item for item in trash if self._covers(item.memory)]
        by_change = grouped(trash, lambda item: item.change)
        causes = put_there_by(state)
        by_operation = grouped(trash, lambda item: causes.get(item.memory.id) if item.change is None else None)
        # A version that was written through memtui has its operation's very time.
        written = grouped(news, lambda change: (change.version.time, change.version.actor))
        events = [
            Event(op.time, op, None, tuple(written.pop((op.time, op.actor), ())), tuple(by_operation.get(op.id, ())))
            for op in operations
        ]
        left = {change.version.id: change for together in written.values() for change in together}
        restored = list(state.records(RESTORED_FOLDERS).values())
        for folder in (*state.records(DELETED_FOLDERS).values(), *restored):
            deletions = tuple(left[number] for number in folder.deletions if number in left)
            lost = tuple(folder.among(trash))
            is_back = not lost and bool(deletions) and (folder in restored or any(map(self._is_back, deletions)))
            if lost or is_back:
                events.append(Event(folder.time, None, folder, deletions, lost, is_back))
                for change in deletions:
                    del left[change.version.id]
        reverted = taken_back(state)
        for own in self._with_index_lines(left.values()):
            lost = tuple(item for change in own for item in by_change.get(change.version.id, ()))
            is_reverted = reverted(own[0]) or (not lost and self._is_back(own[0]))
            events.append(Event(own[0].version.time, None, None, own, lost, is_reverted))
        shown = {item.memory.id for event in events for item in event.trashed}
        events += [Event(item.time, trashed=(item,)) for item in trash if item.memory.id not in shown]
        return sorted(events, key=lambda event: -event.time)

    def lines(self, change: Change) -> list[str]:
        """Return the lines that a change added or removed, short of empty ones."""
        return self._lines.get(change.version.id, [])

    def _is_back(self, change: Change) -> bool:
        """Whether it deleted a memory that has since returned to its place, by whatever way."""
        if change.kind != "deleted" or not change.memory or not change.version.replaced:
            return False
        return self._engine.catalog.row_of(change.memory.id) is not None

    def _covers(self, thing: Memory | Collection) -> bool:
        project = thing.home and self._engine.projects.project_of(thing.home)
        return self.place.scope in (None, thing.scope) and self.place.covers(thing.store, project)

    def _change(self, changes: Changes, version: Version) -> Change:
        previous = changes.versions.numbered(version.previous)
        facts = version._replace(news=0, replaced=None), previous and previous.digest  # a purge rewrites either side
        known = self._known.get(facts)
        if known is None:
            known = self._known[facts] = changes.of(version)
            body = known.diff.split("\n")[2:]
            self._lines[version.id] = [line[1:] for line in body if line[:1] in ("+", "-") and line[1:].strip()]
        return known._replace(version=version, author=changes.author_of(version))

    def _here(self, changes: Changes, versions: Iterable[Version]) -> Iterator[Version]:
        """Yield those of this place. On a collection that several projects share, only the memory tells."""
        collections: dict[int, tuple[Collection, bool]] = {}
        for version in versions:
            if version.collection not in collections:
                collection = changes.versions.collection(version)
                collections[version.collection] = collection, self._covers(collection)
            collection, is_covered = collections[version.collection]
            if not collection.home and (self.place.project or self.place.scope):
                is_covered = self._covers(self._change(changes, version).memory or collection)
            if is_covered:
                yield version

    def _news(self, changes: Changes, most_seen: int) -> list[Change]:
        """Return all that is unseen, and that many of the rest."""
        versions = changes.versions.where("news > 0 ORDER BY id DESC")
        unseen = self._here(changes, (version for version in versions if version.news == UNSEEN))
        seen = self._here(changes, (version for version in versions if version.news != UNSEEN))
        chosen = [*unseen, *islice(seen, most_seen)]
        return [self._change(changes, version) for version in sorted(chosen, reverse=True)]

    def _operations(self, changes: Changes) -> list[Operation]:
        """Return those that changed this place, or no memory folder at all, as wiring up an agent does."""
        journal, operations = self._engine.journal, self._engine.journal.operations()
        if self.place == Selection():
            return operations
        ours = changes.versions.where("kind != 'found' AND noted > 0 AND actor != ?", OUTSIDE)
        written = grouped(ours, lambda version: version.time)
        every, here = self._engine.places(Selection()), self._engine.places(self.place)

        def is_here(operation: Operation) -> bool:
            if operation.time in written:
                return any(self._here(changes, written[operation.time]))
            return journal.touches(operation.id, here) or not journal.touches(operation.id, every)

        return list(filter(is_here, operations))

    def _with_index_lines(self, changes: Iterable[Change]) -> list[tuple[Change, ...]]:
        """Return the changes, newest first. One that only touched a memory's index line joins that memory's."""
        newest_first = sorted(changes, key=lambda change: -change.version.id)
        own = {change.version.id: [change] for change in newest_first}
        by_file: dict[tuple[int, str], list[Change]] = {}
        for change in newest_first:
            for name in _names(change) if change.memory and not change.memory.key else ():
                by_file.setdefault((change.version.collection, name), []).append(change)
        for index in (change for change in newest_first if is_index(change.version.path)):
            linked = [set(LINKED_FILE.findall(line)) for line in self.lines(index)]
            named = (
                other for name in next(iter(linked), ()) for other in by_file.get((index.version.collection, name), ())
            )
            fitting = (other for other in named if all(names & _names(other) for names in linked))
            nearest = min(fitting, key=partial(_gap, index), default=None)
            if nearest and _gap(index, nearest) < TOGETHER_SECONDS:
                own[nearest.version.id] += own.pop(index.version.id)
        return [tuple(together) for together in own.values()]


def memory_ids(engine: Engine, event: Event) -> list[str]:
    """Return the memories that an event was about."""
    if event.operation and not event.changes:
        with history.reading(engine) as changes:
            written = changes.versions.where("kind != 'found' AND noted = ? ORDER BY id LIMIT 9", event.operation.time)
            memories = [changes.of(version).memory for version in written]
    else:
        memories = [change.memory for change in event.changes]
    return [memory.id for memory in (*memories, *(item.memory for item in event.trashed)) if memory]


def _gap(one: Change, other: Change) -> float:
    return abs(one.version.time - other.version.time)


def _names(change: Change) -> set[str]:
    return {os.path.basename(path) for path in (change.version.path, change.source)}
