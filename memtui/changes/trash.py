"""Our trash, and the owning tools' own, as one list."""

import time
from typing import Any, NamedTuple

from memtui.memory import Memory, Shelf
from memtui.plan import Plan
from memtui.storage.state import State
from memtui.stores.contract import Keepsake, Store

KIND = "trash"


class Trashed(NamedTuple):
    memory: Memory  # as it was
    time: float
    keepsake: Keepsake | None = None  # None: it lies in the owning tool's trash
    annotation: dict[str, Any] | None = None
    change: int | None = None  # set when someone else deleted it: that change's number in the history
    unwanted: bool = False  # removed for what it says, rather than merged or moved

    @property
    def shown(self) -> Memory:
        return self.memory._replace(status="trashed")


def put(
    plan: Plan,
    memory: Memory,
    keepsake: Keepsake,
    annotation: dict[str, Any],
    change: int | None = None,
    *,
    unwanted: bool = False,
) -> None:
    plan.put_record(
        KIND,
        memory.id,
        Trashed(memory, time.time(), keepsake, annotation, change, unwanted)._asdict() | {"memory": memory._asdict()},
    )


def take(plan: Plan, item: Trashed) -> bool:
    """False when it has left the trash in the meantime."""
    present = plan.record(KIND, item.memory.id) is not None
    plan.put_record(KIND, item.memory.id, None)
    return present


def ours(state: State) -> list[Trashed]:
    return [Trashed(**item | {"memory": Memory.from_json(item["memory"])}) for item in state.records(KIND).values()]


def contents(state: State, stores: dict[str, Store], shelves: list[Shelf]) -> list[Trashed]:
    """Newest first."""
    found = ours(state)
    for name, store in stores.items():
        native = store.trashed([shelf for shelf in shelves if shelf.store == name])
        found += [Trashed(memory._replace(status="trashed"), memory.modified) for memory in native]
    return sorted(found, key=lambda item: -item.time)
