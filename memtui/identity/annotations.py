"""What we record about a memory because its store cannot: a pin, typed links, and a day after which it expires."""

import json
from typing import Any

from memtui.identity import ids
from memtui.memory import Link, Memory
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.storage.state import State

ANNOTATIONS = Records[dict[str, Any]]("annotation")  # by memory id


class Annotations:
    """Every memory's annotations, loaded at once, as a refresh needs them."""

    def __init__(self, state: State) -> None:
        self._state = state
        self.by_id: dict[str, dict[str, Any]] = {}
        self._collections: dict[str, dict[str, list[str]]] = {}

    def reload(self) -> None:
        query = "SELECT id, value, root, path FROM records JOIN ids ON id = records.key WHERE kind = ? ORDER BY 1"
        by_id, collections = {}, dict[str, dict[str, list[str]]]()
        for memory_id, value, root, path in self._state.rows(query, ANNOTATIONS.kind):
            by_id[memory_id] = json.loads(value)
            collections.setdefault(root, {}).setdefault(path, []).append(memory_id + value)
        self.by_id, self._collections = by_id, collections

    def in_collection(self, root: str) -> dict[str, list[str]]:
        """Return for each annotated file a value that changes when its annotations do."""
        return self._collections.get(root, {})

    def applied(self, memory: Memory) -> Memory:
        """Return the memory with its recorded pin, links and expiry."""
        return _with(memory, self.by_id.get(memory.id))


def annotation(plan: Plan, memory: Memory) -> dict[str, Any]:
    """Return what is recorded about a memory, as the plan leaves it."""
    return plan.record(ANNOTATIONS, memory.id) or {}


def annotated(plan: Plan, memory: Memory) -> Memory:
    """Return the memory with the pin, links and expiry that the plan leaves it."""
    return _with(memory, annotation(plan, memory))


def annotate(plan: Plan, memory: Memory, **values: Any) -> None:
    """Stage new values in a memory's annotation. An empty value removes its key."""
    if not ids.registered(plan, memory.id):
        with plan.bookkeeping():
            ids.attach(plan, memory)
    kept = {name: value for name, value in (annotation(plan, memory) | values).items() if value}
    plan.put_record(ANNOTATIONS, memory.id, kept or None)


def _with(memory: Memory, values: dict[str, Any] | None) -> Memory:
    if not values:
        return memory
    return memory._replace(
        pinned=memory.pinned or values.get("pinned", False),
        expires=values.get("expires"),
        links=memory.links + tuple(Link(*link) for link in values.get("links", ())),
    )
