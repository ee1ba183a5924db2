"""What someone else deleted goes to the trash, just as if memtui had removed it, and leaves it if it returns."""

import json
import math
import os
import re
import time
from contextlib import suppress

from memtui.changes import trash
from memtui.changes.history.old_versions import differences, memories_in, past, restore_data_of
from memtui.changes.history.versions import OUTSIDE, Version, Versions
from memtui.changes.trash import Trashed
from memtui.errors import EXPECTED
from memtui.file_state import FileState
from memtui.identity import ids
from memtui.identity.matching import TOGETHER_SECONDS
from memtui.memory import Collection, Memory, gist
from memtui.plan import OWN_DATABASE, Plan
from memtui.storage.database import transaction, write_row
from memtui.storage.state import State
from memtui.stores.abilities import RestoreData
from memtui.stores.contract import Store
from memtui.stores.files import is_index
from memtui.text import encode

# With spaces, as a link has it, or as one word.
FILE_NAMES = re.compile(rb"[(</]([^()<>/\n]++)(?<=\.md)"), re.compile(rb"[\w.\x80-\xff-]++(?<=\.md)")
Deletion = tuple[Version, Memory]


class ExternalDeletes:
    """Puts in the trash what other programs have deleted from one collection."""

    def __init__(self, versions: Versions, state: State, store: Store, collection: Collection) -> None:
        self._versions, self._state, self._store, self._collection = versions, state, store, collection

    def follow(self, changes: list[Version]) -> None:
        """Bring the trash in step with these changes of one collection."""
        deleted: list[Deletion] = []
        arrived: list[Memory] = []  # entries, which can move to another file
        for change in changes:
            before = self._memories(self._versions.numbered(change.previous))
            for old, new in differences(before, self._memories(change)):
                if new is None and old and (old.key or change.digest is None):  # else it only became unreadable
                    deleted.append((change, old))
                elif old is None and new and new.key:
                    arrived.append(new)
        if deleted:
            elsewhere = self._elsewhere(deleted[0][0].collection) | dict.fromkeys(map(gist, arrived), math.inf)
            self._trash([(change, m) for change, m in deleted if elsewhere.get(gist(m), 0) <= self._last_seen(change)])

    def _last_seen(self, change: Version) -> float:
        previous = self._versions.numbered(change.previous)
        return previous.noted if previous else 0

    def _recent(self, condition: str, *values: object) -> list[Version]:
        lately = f"kind != 'found' AND noted > ? AND actor = ? AND {condition} ORDER BY id"
        return self._versions.where(lately, time.time() - TOGETHER_SECONDS, OUTSIDE, *values)

    def _elsewhere(self, collection: int) -> dict[str, float]:
        """Return when each text turned up that is in one of its new files, or in the tool's own trash."""
        created = self._recent("kind = 'created' AND replaced IS NULL AND shelf = ?", collection)
        found = {gist(memory): new.noted for new in created for memory in self._memories(new)}
        with suppress(*EXPECTED):
            found |= {
                gist(m): math.inf for m in self._store.trashed([self._collection]) if m.root == self._collection.root
            }
        return found

    def _trash(self, deleted: list[Deletion]) -> None:
        """Learn what brings each back, by removing it from the old files in a plan that is never applied."""
        if not deleted:
            return
        records, lookup = Plan(self._state), ids.Lookup(self._state)
        lists = self._shortened_lists(deleted[0][0].collection)
        trials: dict[tuple[int | None, ...], Plan] = {}
        for change, memory in deleted:
            name = encode(os.path.basename(change.path))
            # A fact and a listed file that left one index together are cut from the same version of it.
            had_it = {path: old for path, old, removed in lists if name in removed}
            had_it |= {change.path: change.previous} if memory.key and not change.key else {}
            versions = tuple(had_it.values())
            if versions not in trials:
                trials[versions] = past(self._state, {path: self._content(old) for path, old in had_it.items()})
            memory, restore_data = self._restore_data(trials[versions], change, memory)
            if restore_data is not None:
                memory = memory._replace(id=change.owner) if change.owner else lookup.past(memory)
                self._stage(records, change, memory, restore_data)
        with transaction(self._state.db) as db:
            for row in (row for plan in (*trials.values(), records) for row in plan.rows):
                if row.database == OWN_DATABASE and row.after:
                    write_row(db, row.table, row.key, row.after)

    def _shortened_lists(self, collection: int) -> list[tuple[str, int | None, set[bytes]]]:
        """Return each file that lost mentions of other files lately: its path, its version before, and those names."""
        found = []
        for change in self._recent("shelf = ? AND kind != 'created' AND key = ''", collection):
            if change.digest or is_index(change.path):
                before, after = (_names_in(self._content(number)) for number in (change.previous, change.id))
                found += [(change.path, change.previous, before - after)] if before - after else []
        return found

    def _restore_data(self, plan: Plan, change: Version, memory: Memory) -> tuple[Memory, RestoreData | None]:
        if not change.key:
            if not memory.key:
                plan.assume(change.path, self._content(change.previous))
            return memory, restore_data_of(self._store, plan, memory)
        query = "SELECT kept FROM keepsakes WHERE shelf = ? AND path = ? AND key = ?"
        for (kept,) in self._versions.db.execute(query, [change.collection, change.path, change.key]).fetchall():
            fields, restore_data = json.loads(kept)
            return Memory.from_json(fields), restore_data
        return memory, None

    def _stage(self, plan: Plan, change: Version, memory: Memory, restore_data: RestoreData) -> None:
        known = ids.registered(plan, memory.id)
        lives_on = known and not known.gone and os.path.lexists(known.path)
        if known and lives_on and (change.owner or known.root != memory.root or known.digest == ids.digest_of(memory)):
            return  # it has moved, or it has a twin
        if lives_on or plan.record(trash.TRASH, memory.id):
            memory = ids.with_new_id(plan, memory)  # its id has passed to what now stands in its place
        now = time.time()
        plan.put_row(OWN_DATABASE, ids.TABLE, {"id": memory.id}, ids.identity_of(memory)._replace(gone=now)._asdict())
        plan.put_record(trash.TRASH, memory.id, Trashed(memory, now, restore_data, change.id))

    def _content(self, number: int | None) -> FileState | None:
        return self._versions.content(self._versions.numbered(number))

    def _memories(self, version: Version | None) -> list[Memory]:
        if version is None:
            return []
        content = self._versions.content(version)
        return memories_in(
            self._state, self._store, self._versions.collection(version), version.path, version.key, content
        )


def take_out_returned(state: State) -> None:
    """Take what someone else deleted out of the trash if its id is in a store again."""
    query = """SELECT id FROM records JOIN ids ON id = records.key
        WHERE kind = ? AND gone IS NULL AND json_extract(value, '$.change')"""
    if back := [memory_id for (memory_id,) in state.rows(query, trash.TRASH.kind)]:
        state.keep(trash.TRASH, dict.fromkeys(back))


def _names_in(file: FileState | None) -> set[bytes]:
    """Return whatever could be a file's name in a text."""
    return {name for pattern in FILE_NAMES for name in pattern.findall(file.data)} if file else set()
