"""Which memories an event is about, and which versions it wrote. A path means the file that was there at the time."""

import json
import os
import re
from collections import Counter
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from memtui.changes.history.versions import OUTSIDE, Version, Versions, digest_of
from memtui.changes.journal import PEOPLE
from memtui.identity.moved_collections import FolderMove
from memtui.memory import Act, Memory, MemoryKind, Scope, short_id
from memtui.projects import respelled
from memtui.search.catalog import Catalog, load
from memtui.text import decode, encode
from memtui.transcripts.use_events import UseEvent

EARLY_SECONDS = 0.002  # a transcript's times are cut to the millisecond
LATE_SECONDS = 15  # a tool's result may wait for a formatter or a hook
MOST_HELD = 500  # files
STARTING = "owner BETWEEN ? AND ? LIMIT 1"
LINE_NUMBER = re.compile(r"^[ \t]*\d+(?:\t|: ?|→|\| ?)", re.M)


class Target(NamedTuple):
    """The file, the memories and the versions that one event is about."""

    file: str  # as a `LoggedUse` has it
    memories: list[str]  # for a write, all that the file holds
    versions: list[Version]  # that a write made


class Entries(NamedTuple):
    """The memories in one file."""

    memories: list[Memory]
    by_line: dict[str, str]  # the id for each line that only one of them has


class Targets:
    """A view of the catalog and the history as they are when it is first asked."""

    def __init__(self, catalog: Catalog, versions: Versions, moves: list[FolderMove]) -> None:
        self._catalog, self._versions, self._moves = catalog, versions, moves
        self._real_folder, self._entries = cache(os.path.realpath), lru_cache(MOST_HELD)(self._read_entries)
        self._roots, self._past = cache(self._read_roots), lru_cache(MOST_HELD)(self._read_past)

    def of(self, event: UseEvent, agent: str, project: str) -> Target | None:
        """Return what an event is about, or None if that is no memory."""
        if event.memory:
            return self._by_id(event)
        if (path := self._known_path(event.path, agent, project)) is None:
            return None
        past, entries = self._past(path), self._entries(path)
        written = _written(event, past) if event.act in (Act.WRITTEN, Act.DELETED) else []
        only = next((memory.id for memory in entries.memories if not memory.key), None)
        owner = next((version.owner for version in written), None) or _owner(past, event.time) or only
        if owner:
            return Target(owner, [owner], written)
        if event.act in (Act.WRITTEN, Act.DELETED):
            return Target(short_id(path), [memory.id for memory in entries.memories], written)
        return Target(short_id(path), sorted(self._shown(event, entries, past)), [])

    def _by_id(self, event: UseEvent) -> Target | None:
        found = list(self._catalog.with_prefix(event.memory).values())
        last = None if found else next(iter(self._versions.where(STARTING, event.memory, event.memory + "~")), None)
        name = found[0].id if found else last and last.owner
        if name is None:
            return None
        if event.act is not Act.WRITTEN:
            return Target(name, [name], [])
        # One operation of the agent's made them all: the memory's version, and that of an index.
        by_agent = f"kind != 'found' AND noted BETWEEN ? AND ? AND actor NOT IN ({', '.join('?' * (len(PEOPLE) + 1))})"
        lately = self._versions.where(by_agent, event.time - LATE_SECONDS, event.time + EARLY_SECONDS, OUTSIDE, *PEOPLE)
        entry = found[0].path if found and found[0].key else None
        own = [version.time for version in lately if version.owner == name or version.path == entry]
        return Target(name, [name], [version for version in lately if version.time == max(own, default=None)])

    def _known_path(self, path: str, agent: str, project: str) -> str | None:
        if not path.endswith(".md") or "\0" in path:
            return None
        roots = [""] if os.path.isabs(path) else self._roots(agent, project)
        for written in (os.path.normpath(os.path.join(root, respelled(path))) for root in roots):
            folder, name = os.path.split(written)
            for form in (os.path.join(self._real_folder(folder), name), written, self._moved(written)):
                if form in self._numbers:
                    return form
        return None

    def _moved(self, path: str) -> str:
        for move in self._moves:
            path = move.path(path)
        return path

    def _shown(self, event: UseEvent, entries: Entries, past: list[Version]) -> set[str]:
        """Return the ids of the entries that a read showed, or that a citation names."""
        lines = LINE_NUMBER.sub("", event.text).split("\n")
        if event.lines and (content := self._versions.content(_at(past, event.time))):
            lines = decode(content.data).split("\n")[max(event.lines[0], 1) - 1 : max(event.lines[1], 0)]
        shown = {entries.by_line[line] for line in map(_plain, lines) if line in entries.by_line}
        named = {m.id for m in entries.memories if any(text in m.body or text in m.title for text in event.mentions)}
        # The history may lack the version whose lines were cited.
        return named if named and named.isdisjoint(shown) else shown

    @cached_property
    def _numbers(self) -> dict[str, list[int]]:
        """The numbers of the versions at each path that holds a memory, or once did."""
        numbers: dict[str, list[int]] = {
            row[0]: [] for row in self._catalog.cache.db.execute("SELECT path FROM contents")
        }
        for path, number in self._versions.db.execute("SELECT path, id FROM versions WHERE key = ''"):
            numbers.setdefault(path, []).append(number)
        return numbers

    def _read_past(self, path: str) -> list[Version]:
        return self._versions.where(
            "id IN (SELECT value FROM json_each(?)) ORDER BY id", json.dumps(self._numbers[path])
        )

    def _read_roots(self, store: str, project: str) -> list[str]:
        """Return the store's folders for a project, and then those for every project."""
        homes = self._catalog.homes()
        own = (collection for collection in self._catalog.collections() if collection.store == store)
        near = [each for each in own if not each.home or homes.get(each.home, each.home) == project]
        near.sort(key=lambda collection: (collection.scope != Scope.PROJECT, not collection.home))
        return [collection.root for collection in near]

    def _read_entries(self, path: str) -> Entries:
        # An agent reads its index, which it has in its prompt anyway, in order to add a line.
        memories = [
            m for m in load(self._catalog.cache.db, "path = ?", [path]).values() if m.kind != MemoryKind.INDEX_LINE
        ]
        lines = {m.id: set(map(_plain, f"{m.title}\n{m.body}".split("\n"))) - {""} for m in memories if m.key}
        counts = Counter(line for own in lines.values() for line in own)
        return Entries(memories, {line: name for name, own in lines.items() for line in own if counts[line] == 1})


def _plain(line: str) -> str:
    return line.strip().lstrip("#-* ")


def _at(past: list[Version], time: float) -> Version | None:
    return next((version for version in reversed(past) if version.time <= time + EARLY_SECONDS), None)


def _owner(past: list[Version], time: float) -> str | None:
    """Return the id of the memory that had the path at that time, or else the first that had it afterwards."""
    held = [version for version in past if version.digest and version.owner]
    then = _at(held, time)
    if then and (then.replaced is None or then.replaced > time):
        return then.owner
    return next((version.owner for version in held if version.time > time), then and then.owner)


def _written(event: UseEvent, past: list[Version]) -> list[Version]:
    """Return the version that a write to a file made, if the history saw it."""
    outside = [version for version in past if version.actor == OUTSIDE and version.kind != "renamed"]
    then = _at(past, event.time)
    if event.act is Act.DELETED:  # a deletion has the time at which we noticed it
        return [v for v in outside if not v.digest and then and then.id in (v.id, v.previous)][:1]
    if then in outside and then and then.digest and event.time - then.time < LATE_SECONDS:
        return [then]
    # A copy or a checkout changes a file's time, but not who first wrote this very text.
    digest = event.text and digest_of(encode(event.text))
    return [version for version in outside if version.kind in ("found", "created") and version.digest == digest][:1]
