"""What we record about a memory because its store cannot: a kept id, a pin, typed links."""

import json
from typing import Any

from memtui.memory import Link, Memory, short_id
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.storage.state import State

ANNOTATIONS = Records[dict[str, Any]]("annotation")  # by place


class Annotations:
    def __init__(self, state: State) -> None:
        self._state = state
        self._shelves: dict[str, dict[str, dict[str, dict[str, Any]]]] = {}

    def reload(self) -> None:
        shelves: dict[str, dict[str, dict[str, dict[str, Any]]]] = {}
        for place, values in self._state.records(ANNOTATIONS).items():
            root, path, key = json.loads(place)
            shelves.setdefault(root, {}).setdefault(path, {})[key] = values
        self._shelves = shelves

    def on_shelf(self, root: str) -> dict[str, dict[str, dict[str, Any]]]:
        """By path, then by key."""
        return self._shelves.get(root, {})

    def applied(self, memory: Memory) -> Memory:
        return _with(memory, self.on_shelf(memory.root).get(memory.path, {}).get(memory.key))


def annotation(plan: Plan, memory: Memory) -> dict[str, Any]:
    return plan.record(ANNOTATIONS, _place(memory)) or {}


def annotated(plan: Plan, memory: Memory) -> Memory:
    return _with(memory, annotation(plan, memory))


def annotate(plan: Plan, memory: Memory, **values: Any) -> None:
    kept = {name: value for name, value in (annotation(plan, memory) | values).items() if value}
    plan.put_record(ANNOTATIONS, _place(memory), kept or None)


def take(plan: Plan, memory: Memory) -> dict[str, Any]:
    """Stage the removal of a memory's annotation, and return it with the memory's id."""
    taken = annotation(plan, memory) | {"id": memory.id}
    plan.put_record(ANNOTATIONS, _place(memory), None)
    return taken


def vacate(plan: Plan, memory: Memory) -> dict[str, Any]:
    """Ids come from a memory's place, so one that leaves takes its id along and leaves a fresh one behind."""
    taken = take(plan, memory)
    plan.put_record(ANNOTATIONS, _place(memory), {"id": short_id(memory.id, _place(memory))})
    return taken


def settle(plan: Plan, memory: Memory, taken: dict[str, Any]) -> Memory:
    """Give a memory, as its store reads it, what `vacate` took."""
    plan.put_record(ANNOTATIONS, _place(memory), None if taken == {"id": memory.id} else taken)
    return _with(memory, taken)


def _place(memory: Memory) -> str:
    return json.dumps([memory.root, memory.path, memory.key])


def _with(memory: Memory, values: dict[str, Any] | None) -> Memory:
    if not values:
        return memory
    return memory._replace(
        id=values.get("id", memory.id),
        pinned=memory.pinned or values.get("pinned", False),
        links=memory.links + tuple(Link(*link) for link in values.get("links", ())),
    )
