"""Staging files that come from another machine. What they remove goes to the trash, and what they move keeps its id."""

from collections.abc import Sequence
from typing import NamedTuple

from memtui.changes import archive, trash
from memtui.changes.history.old_versions import differences, memories_in, restore_data_of
from memtui.errors import Conflict
from memtui.file_state import FileState
from memtui.git import blob_id
from memtui.identity import ids
from memtui.memory import Collection, Memory, gist
from memtui.plan import OWN_DATABASE, Plan
from memtui.stores.contract import Store
from memtui.stores.files import is_index
from memtui.stores.sectioned import SectionedStore


class Arrival(NamedTuple):
    """A change to one file."""

    old: str | None  # its path here; None: it is new
    new: str | None  # its path afterwards; None: it goes
    data: bytes = b""
    mtime_ns: int | None = None
    expected: str = ""  # the blob id of what must still lie at `old`

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def kind(self) -> str:
        if self.old and self.new:
            return "changed" if self.old == self.new else "moved"
        return "added" if self.new else "removed"


def stage_arrivals(plan: Plan, store: Store, collection: Collection, arrivals: Sequence[Arrival]) -> None:
    """Stage changes to one collection. Raises Conflict if a file is no longer as it was read."""
    for arrival in arrivals:
        _check(plan, arrival)
    # Index lines arrive with their index. A removal is only rehearsed, to learn what would bring its memory back.
    rehearsal, lookup, archived = Plan(plan.state), ids.Lookup(plan.state), store.archive(collection).holds

    def memories(path: str | None, file: FileState | None) -> list[Memory]:
        return memories_in(plan.state, store, collection, path, "", file) if path else []

    lost: list[Memory] = []
    arrived: set[str] = set()
    for old, new, data, mtime_ns, _ in arrivals:
        was = plan.entry(old) if old else None
        file = FileState(data, mtime_ns, was.mode if was else None)
        if old and not new:
            lost += memories(old, was)
        elif new and not archived(new) and (is_index(new) or isinstance(store, SectionedStore)):
            for before, after in differences(memories(old, was), memories(new, file)):
                if after:
                    arrived.add(gist(after))
                elif before and before.key:
                    lost.append(before)
        if new:
            plan.put(new, file)
        if new and old != new:
            moved = next((lookup.present(memory) for memory in memories(old, was) if not memory.key), None)
            if moved and archived(moved.path):
                archive.discard(plan, store, moved)
                plan.put_record(archive.ARCHIVED, moved.id, None)
            for memory in ([moved] if moved else memories(new, file)) if archived(new) else ():
                restore_data = None if archived(memory.path) else restore_data_of(store, rehearsal, memory)
                archive.note_arrival(plan, store, memory, new, restore_data)
            if old:
                ids.move_file(plan, old, new)
    for memory in map(lookup.present, lost):
        if not (memory.key and gist(memory) in arrived):  # else it has moved to another file, as a parked fact does
            if archived(memory.path):
                trash.put(plan, memory, archive.discard(plan, store, memory))
            elif (restore_data := restore_data_of(store, rehearsal, memory)) is not None:
                trash.put(plan, memory, restore_data)
    for arrival in arrivals:
        if arrival.old and arrival.old != arrival.new:
            plan.delete(arrival.old)
    for row in rehearsal.rows:  # the order of an index's lines, by which a restored one finds its place
        if row.database == OWN_DATABASE and not row.undoable:
            plan.stage(row)


def _check(plan: Plan, arrival: Arrival) -> None:
    found = plan.entry(arrival.old) if arrival.old else None
    is_changed = arrival.old and (not found or found.link or blob_id(found.data) != arrival.expected)
    if is_changed or (arrival.new and arrival.new != arrival.old and plan.exists(arrival.new)):
        raise Conflict(f"{arrival.path} was changed in the meantime. Run the sync or the import again.")
