"""Our trash, and the owning tools' own, as one list."""

import os
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from memtui.identity import ids
from memtui.memory import Collection, Memory, Status
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.abilities import RestoreData
from memtui.stores.contract import Store


class Trashed(NamedTuple):
    """A memory in a trash, with what restores it."""

    memory: Memory  # as it was
    time: float
    restore_data: RestoreData | None = None  # None: it lies in the owning tool's trash
    change: int | None = None  # set when someone else deleted it: that change's number in the history
    unwanted: bool = False  # removed for what it says, rather than merged or moved

    @property
    def shown(self) -> Memory:
        return self.memory._replace(status=Status.TRASHED)


def _load(stored: dict[str, Any]) -> Trashed:
    others = {field: value for field, value in stored.items() if field not in ("memory", "keepsake")}
    return Trashed(Memory.from_json(stored["memory"]), restore_data=stored.get("keepsake"), **others)


def _dump(item: Trashed) -> dict[str, Any]:
    """Return the stored form, in which the restore data is named `keepsake`."""
    stored = item._asdict() | {"memory": item.memory._asdict()}
    return {"keepsake": stored.pop("restore_data"), **stored}


TRASH = Records[Trashed]("trash", _load, _dump)


def put(plan: Plan, memory: Memory, restore_data: RestoreData, *, unwanted: bool = False) -> None:
    ids.detach(plan, memory)
    plan.put_record(TRASH, memory.id, Trashed(memory, time.time(), restore_data, unwanted=unwanted))


def take(plan: Plan, item: Trashed) -> bool:
    """Stage an item's removal from our trash. Return False if it has left in the meantime."""
    present = plan.record(TRASH, item.memory.id) is not None
    plan.put_record(TRASH, item.memory.id, None)
    return present


def ours(state: State) -> list[Trashed]:
    """Return what lies in our own trash."""
    return list(state.records(TRASH).values())


def put_there_by(state: State) -> dict[str, str]:
    """Return, by a memory's id, the operation that last put it in our trash."""
    query = """SELECT json_extract(edit, '$.key.key'), CAST(operation AS TEXT) FROM edits
        WHERE json_extract(edit, '$.key.kind') = ? AND json_type(edit, '$.after') = 'object' ORDER BY operation"""
    return dict(state.rows(query, TRASH.kind))


def contents(state: State, stores: dict[str, Store], collections: list[Collection]) -> list[Trashed]:
    """Return what lies in our trash and in the tools' own, newest first."""
    found = ours(state)
    for name, store in stores.items():
        native = store.trashed([collection for collection in collections if collection.store == name])
        found += [
            Trashed(memory._replace(status=Status.TRASHED), memory.modified) for memory in _with_ids(state, native)
        ]
    return sorted(found, key=lambda item: -item.time)


def _with_ids(state: State, native: list[Memory]) -> Iterator[Memory]:
    """Yield what lies in a tool's own trash, under the ids that it had. A file's name there ends in its old one."""
    given = set()
    for memory in native:
        left = ids.where(state, "digest = ? AND +store = ? AND gone NOT NULL", ids.digest_of(memory), memory.store)
        names = (row.id for row in left if row.id not in given and memory.path.endswith(os.path.basename(row.path)))
        name = next(names, memory.id)
        given.add(name)
        yield memory._replace(id=name)
