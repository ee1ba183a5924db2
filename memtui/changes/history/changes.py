"""Versions as people read them: which memory, by whom, and the diff."""

import json
import os
from functools import cached_property
from typing import Any, NamedTuple

from memtui.changes import archive
from memtui.changes.diff import diff_of
from memtui.changes.history.past import SAID, differences, is_database, memories_in, same_text
from memtui.changes.history.versions import UNSEEN, Version, Versions
from memtui.identity.ids import Lookup
from memtui.identity.matching import TOGETHER_SECONDS
from memtui.memory import Memory, Shelf, iso
from memtui.plan import FileEdit, FileState
from memtui.storage.state import State
from memtui.stores.contract import Store
from memtui.stores.folder import is_index
from memtui.text import encode


class Change(NamedTuple):
    version: Version
    shelf: Shelf
    kind: str
    source: str  # its path before, which differs after a rename
    before: FileState | None
    after: FileState | None
    memory: Memory | None  # as it became, or as it was when deleted; None unless exactly one changed

    @property
    def title(self) -> str:
        return self.memory.title if self.memory else os.path.basename(self.version.path)

    @property
    def unseen(self) -> bool:
        return self.version.news == UNSEEN

    @property
    def diff(self) -> str:
        version, sides = self.version, (self.before, self.after)
        before, after = (side and _entry_text(side) for side in sides) if version.key else sides
        return diff_of([FileEdit(version.path, before, after)])

    def public(self) -> dict[str, Any]:
        version = self.version
        facts = {"version": version.id, "time": iso(version.time), "actor": version.actor, "change": self.kind}
        where = {"store": self.shelf.store, "path": version.path, "memory": self.memory and self.memory.id}
        return facts | where | {"title": self.title} | ({"from": self.source} if self.kind == "renamed" else {})


class Changes:
    def __init__(self, versions: Versions, state: State, stores: dict[str, Store]) -> None:
        self.versions, self._state, self._stores = versions, state, stores
        self._ids = Lookup(state)

    def of(self, version: Version) -> Change:
        previous = self.versions.numbered(version.previous)
        memory = None
        if not is_index(version.path):
            now = self.memories(version)
            changed = [new or old for old, new in differences(self.memories(previous), now)] or now
            if len(changed) == 1 and changed[0]:
                memory = self._ids.past(changed[0])
        return self._change(version, previous, memory)

    def lineage(self, memory: Memory) -> list[Change]:
        """The changes that made a present or trashed memory, newest first."""
        found = []
        version, entry = self._newest(memory)
        while version and entry:
            previous = self.versions.numbered(version.previous)
            change = self._change(version, previous, entry._replace(id=memory.id))
            if memory.key and not version.key and entry.key:
                kind, entry = self._before(entry, version, previous)
                found += [change._replace(kind=kind)] if kind else []
            else:
                found.append(change)
                entry = next(iter(self.memories(previous)), entry)
            version = previous or (None if memory.key else self._in_another_shelf(version))
        archived = None if memory.key else self._state.record(archive.ARCHIVED, memory.id)
        if archived and archived["entry"]:  # its earlier versions are those of the file that it was part of
            found += self.lineage(Memory.from_json(archived["entry"])._replace(status="trashed"))
        return found

    def memories(self, version: Version | None) -> list[Memory]:
        if version is None:
            return []
        shelf, content = self.versions.shelf(version), self.versions.content(version)
        return memories_in(self._state, self._stores[shelf.store], shelf, version.path, version.key, content)

    def _in_another_shelf(self, first: Version) -> Version | None:
        """Return the last version of the file that became this one by a move to another shelf."""
        moved = """digest = ? AND shelf != ? AND id < ? AND replaced IS NOT NULL AND abs(replaced - ?) < ?
            AND id IN (SELECT previous FROM versions WHERE kind = 'deleted') ORDER BY id DESC"""
        found = self.versions.where(moved, first.digest, first.shelf, first.id, first.noted, TOGETHER_SECONDS)
        name = os.path.basename(first.path)
        found = [old for old in found if os.path.basename(old.path) == name]
        for shelf in self._linked_shelves.get(self.versions.shelf(first).root, ()):
            # A merge may repair the file's links, and keeps its mtime even then.
            same = "shelf = ? AND replaced IS NULL AND id < ? AND (digest = ? OR (mtime_ns = ? AND path LIKE ?))"
            found += self.versions.where(same, shelf, first.id, first.digest, first.mtime_ns, f"%{os.sep}{name}")
        return next(iter(found), None)

    @cached_property
    def _linked_shelves(self) -> dict[str, list[int]]:
        """By root, the shelves in whose place a symlink to it stands."""
        linked: dict[str, list[int]] = {}
        for number, root in self.versions.db.execute("SELECT id, root FROM shelves"):
            if os.path.islink(root):
                linked.setdefault(os.path.realpath(root), []).append(number)
        return linked

    def _before(self, entry: Memory, version: Version, previous: Version | None) -> tuple[str | None, Memory | None]:
        """What a version of its file did to one entry, and the entry as it was before."""
        old, new = self.memories(previous), self.memories(version)
        if not any(same_text(entry, other) for other in new):  # it was not there at the time
            deleted = next((other for other in old if same_text(entry, other)), None)
            return "deleted" if deleted else None, deleted or entry
        for before, after in differences(old, new):
            if after and after.key == entry.key:
                return "edited" if before else "found" if version.kind == "found" else "created", before or entry
        same = sorted((other for other in old if same_text(entry, other)), key=lambda other: other.key != entry.key)
        return None, same[0] if same else entry

    def _newest(self, memory: Memory) -> tuple[Version | None, Memory | None]:
        key = memory.key if is_database(self._stores[memory.store]) else ""
        shelf = "shelf = (SELECT id FROM shelves WHERE store = ? AND root = ?)"
        if memory.status != "trashed":
            place = f"{shelf} AND path = ? AND key = ? AND replaced IS NULL"
            return next(iter(self.versions.where(place, memory.store, memory.root, memory.path, key)), None), memory
        # In a store's own trash it has another path, so only its text can find it.
        place = f"{shelf} AND (kind = 'deleted' OR path = ?3) AND key = ?4 ORDER BY path != ?3, id DESC"
        for version in self.versions.where(place, memory.store, memory.root, memory.path, key):
            for old, new in differences(
                self.memories(self.versions.numbered(version.previous)), self.memories(version)
            ):
                if old and not new and same_text(old, memory):
                    return version, old
        return None, None

    def _change(self, version: Version, previous: Version | None, memory: Memory | None) -> Change:
        sides = self.versions.content(previous), self.versions.content(version)
        return Change(version, self.versions.shelf(version), version.kind, (previous or version).path, *sides, memory)


def _entry_text(content: FileState) -> FileState:
    said = json.loads(content.data)
    head = "".join(f"{field}: {said[field]}\n" for field in SAID if said[field] and field not in ("title", "body"))
    return FileState(encode(f"{head}\n{said['body']}\n"))
