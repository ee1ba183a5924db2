"""Versions as people read them: which memory, by whom, and the diff."""

import json
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from memtui.changes import archive
from memtui.changes.diff import diff_of
from memtui.changes.history.old_versions import SAID, differences, is_file, memories_in, same_text
from memtui.changes.history.versions import UNSEEN, Version, VersionKind, Versions
from memtui.file_state import FileState
from memtui.identity.ids import Lookup
from memtui.memory import Author, Collection, Memory, Status, iso
from memtui.plan import FileEdit
from memtui.storage.state import State
from memtui.stores.contract import Storage, Store
from memtui.stores.files import is_index
from memtui.text import encode


class Change(NamedTuple):
    """A version, with its content before and after and the memory that it concerns."""

    version: Version
    collection: Collection
    kind: str
    source: str  # its path before, which differs after a rename
    before: FileState | None
    after: FileState | None
    memory: Memory | None  # as it became, or as it was when deleted; None unless exactly one changed
    author: Author | None = None  # where a transcript showed it

    @property
    def actor(self) -> str:
        return self.author.agent if self.author else self.version.actor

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

    def to_json(self) -> dict[str, Any]:
        version = self.version
        facts = {"version": version.id, "time": iso(version.time), "actor": version.actor, "change": self.kind}
        facts |= self.author._asdict() if self.author else dict.fromkeys(Author._fields)
        where = {"store": self.collection.store, "path": version.path, "memory": self.memory and self.memory.id}
        return (
            facts | where | {"title": self.title} | ({"from": self.source} if self.kind == VersionKind.RENAMED else {})
        )


class Changes:
    """Reads versions as `Change`s."""

    def __init__(
        self, versions: Versions, state: State, stores: dict[str, Store], author_of: Callable[[Version], Author | None]
    ) -> None:
        self.author_of = author_of
        self.versions, self._state, self._stores = versions, state, stores
        self._ids = Lookup(state)

    def of(self, version: Version) -> Change:
        """Return the change that a version made."""
        previous = self.versions.numbered(version.previous)
        memory = None
        if not is_index(version.path):
            now = self.memories(version)
            changed = [new or old for old, new in differences(self.memories(previous), now)] or now
            if len(changed) == 1 and changed[0]:
                memory = changed[0]._replace(id=version.owner) if version.owner else self._ids.past(changed[0])
        return self._change(version, previous, memory)

    def lineage(self, memory: Memory) -> list[Change]:
        """Return the changes that made a present or trashed memory, newest first."""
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
            version = previous
        archived = None if memory.key else self._state.record(archive.ARCHIVED, memory.id)
        if archived and archived.get("entry"):  # its earlier versions are those of the file that it was part of
            found += self.lineage(Memory.from_json(archived["entry"])._replace(status=Status.TRASHED))
        return found

    def memories(self, version: Version | None) -> list[Memory]:
        """Return the memories that a version holds."""
        if version is None:
            return []
        collection, content = self.versions.collection(version), self.versions.content(version)
        return memories_in(self._state, self._stores[collection.store], collection, version.path, version.key, content)

    def _before(self, entry: Memory, version: Version, previous: Version | None) -> tuple[str | None, Memory | None]:
        """Return what a version of its file did to one entry, and the entry as it was before."""
        old, new = self.memories(previous), self.memories(version)
        if not any(same_text(entry, other) for other in new):  # it was not there at the time
            deleted = next((other for other in old if same_text(entry, other)), None)
            return VersionKind.DELETED if deleted else None, deleted or entry
        for before, after in differences(old, new):
            if after and after.key == entry.key:
                if before:
                    return VersionKind.EDITED, before
                return VersionKind.FOUND if version.kind == VersionKind.FOUND else VersionKind.CREATED, entry
        same = sorted((other for other in old if same_text(entry, other)), key=lambda other: other.key != entry.key)
        return None, same[0] if same else entry

    def _newest(self, memory: Memory) -> tuple[Version | None, Memory | None]:
        key = memory.key if self._stores[memory.store].storage is Storage.DATABASE else ""
        collection = "shelf = (SELECT id FROM shelves WHERE store = ? AND root = ?)"
        if memory.status != Status.TRASHED:
            place = f"{collection} AND path = ? AND key = ? AND replaced IS NULL"
            return next(iter(self.versions.where(place, memory.store, memory.root, memory.path, key)), None), memory
        if is_file(memory) and (last := self.versions.last_of(memory.id)):
            return last, memory._replace(key="")
        # In a store's own trash it has another path, so only its text can find it.
        place = f"{collection} AND (kind = 'deleted' OR path = ?3) AND key = ?4 AND owner IS NULL"
        place += " ORDER BY path != ?3, id DESC"
        for version in self.versions.where(place, memory.store, memory.root, memory.path, key):
            for old, new in differences(
                self.memories(self.versions.numbered(version.previous)), self.memories(version)
            ):
                if old and not new and same_text(old, memory):
                    return version, old
        return None, None

    def _change(self, version: Version, previous: Version | None, memory: Memory | None) -> Change:
        sides = (
            None if version.kind == VersionKind.CREATED else self.versions.content(previous),
            self.versions.content(version),
        )
        collection, source = self.versions.collection(version), (previous or version).path
        return Change(version, collection, version.kind, source, *sides, memory, self.author_of(version))


def _entry_text(content: FileState) -> FileState:
    said = json.loads(content.data)
    head = "".join(f"{field}: {said[field]}\n" for field in SAID if said[field] and field not in ("title", "body"))
    return FileState(encode(f"{head}\n{said['body']}\n"))
