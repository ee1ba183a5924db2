"""What someone else deleted goes to the trash, just as if memtui had removed it, and leaves it if it returns."""

import json
import os
import time
from contextlib import suppress

from memtui import annotations
from memtui.changes import trash
from memtui.changes.history.past import differences, gist, keepsake_of, memories_in, past
from memtui.changes.history.versions import OUTSIDE, Version, Versions
from memtui.changes.trash import Trashed
from memtui.errors import EXPECTED
from memtui.memory import Memory, Shelf, short_id
from memtui.plan import OWN_DATABASE, FileState, Plan
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.contract import Keepsake, Store
from memtui.text import encode

TOGETHER_SECONDS = 600  # an agent takes several steps to rename or delete a memory, and we may look in between


class Losses:
    def __init__(self, versions: Versions, state: State, store: Store, shelf: Shelf) -> None:
        self._versions, self._state, self._store, self._shelf = versions, state, store, shelf

    def follow(self, changes: list[Version]) -> None:
        """Bring the trash in step with these changes of one shelf."""
        lost: list[tuple[Version, Memory, list[Memory]]] = []
        arrived: list[Memory] = []
        for change in changes:
            now = self._memories(change)
            for old, new in differences(self._memories(self._versions.numbered(change.previous)), now):
                if new is None and old and (old.key or change.digest is None):  # else it only became unreadable
                    lost.append((change, old, now))
                elif old is None and new:
                    arrived.append(new)
        if arrived:
            self._take_out(arrived)
        if lost:
            self._put_in(lost, set(map(gist, arrived)))

    def _take_out(self, arrived: list[Memory]) -> None:
        """A file that has its old name again is the same memory, and the deleted text is among its versions."""
        places = {memory.path for memory in arrived if not memory.key}
        texts = {(memory.root, gist(memory)) for memory in arrived}
        anywhere = set(map(gist, arrived))

        def is_back(item: Trashed) -> bool:
            old, just_now = item.memory, item.time > time.time() - TOGETHER_SECONDS
            return old.path in places or (old.root, gist(old)) in texts or (just_now and gist(old) in anywhere)

        if back := [item.memory.id for item in trash.ours(self._state) if item.change and is_back(item)]:
            self._state.keep(trash.TRASH, dict.fromkeys(back))

    def _put_in(self, lost: list[tuple[Version, Memory, list[Memory]]], elsewhere: set[str]) -> None:
        lately = "kind != 'found' AND noted > ? AND actor = ?"
        recent = self._versions.where(f"{lately} ORDER BY id", time.time() - TOGETHER_SECONDS, OUTSIDE)
        recent = [version for version in recent if version.shelf == lost[0][0].shelf or version.kind == "created"]
        edits = []
        for version in recent:
            if version.kind == "created" and version.replaced is None:
                if self._versions.shelf(version).store == self._store.name:
                    elsewhere.update(map(gist, self._memories(version)))
            elif version.kind != "created" and not version.key:
                before = self._versions.content(self._versions.numbered(version.previous))
                edits.append((version.path, before, self._versions.content(version)))
        with suppress(*EXPECTED):
            elsewhere.update(gist(m) for m in self._store.trashed([self._shelf]) if m.root == self._shelf.root)
        records: dict[str, dict[str, object]] = {}
        for change, memory, others in lost:
            if gist(memory) not in elsewhere:
                plan = self._as_it_was(change, edits)
                memory, keepsake = self._kept(plan, change, memory)
                if keepsake is not None:
                    self._stage(plan, change, memory, keepsake, others, records)
        for kind, values in records.items():
            self._state.keep(Records(kind), values)

    def _as_it_was(self, change: Version, edits: list[tuple[str, FileState | None, FileState | None]]) -> Plan:
        """The shelf with the deleted text, and with the index lines that went at about the same time."""
        name = encode(os.path.basename(change.path))
        files = {
            path: before
            for path, before, after in edits
            if before and name in before.data and not (after and name in after.data)
        }
        own = {} if change.key else {change.path: self._versions.content(self._versions.numbered(change.previous))}
        return past(self._state, {**files, **own})

    def _kept(self, plan: Plan, change: Version, memory: Memory) -> tuple[Memory, Keepsake | None]:
        if not change.key:
            return memory, keepsake_of(self._store, plan, memory)
        query = "SELECT kept FROM keepsakes WHERE shelf = ? AND path = ? AND key = ?"
        for (kept,) in self._versions.db.execute(query, [change.shelf, change.path, change.key]).fetchall():
            fields, keepsake = json.loads(kept)
            return Memory.from_json(fields), keepsake
        return memory, None

    def _stage(
        self,
        plan: Plan,
        change: Version,
        memory: Memory,
        keepsake: Keepsake,
        others: list[Memory],
        records: dict[str, dict[str, object]],
    ) -> None:
        if any(other.key == memory.key for other in others):  # its key, and so its id, passed to a neighbour
            memory, annotation = memory._replace(id=short_id(memory.id, str(change.id))), {}
        else:
            memory, annotation = annotations.annotated(plan, memory), annotations.annotation(plan, memory)
        trash.put(plan, memory, keepsake, annotation | {"id": memory.id}, change.id)
        for row in plan.rows:
            if row.database == OWN_DATABASE and row.after:
                records.setdefault(row.key["kind"], {})[row.key["key"]] = json.loads(row.after["value"])

    def _memories(self, version: Version | None) -> list[Memory]:
        if version is None:
            return []
        content = self._versions.content(version)
        return memories_in(self._state, self._store, self._versions.shelf(version), version.path, version.key, content)
