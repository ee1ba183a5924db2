"""How much of each index its agent really loads."""

import math
import os
from typing import Any, NamedTuple

from memtui.errors import MemtuiError
from memtui.file_state import read_file
from memtui.markdown.index import items, pointer
from memtui.memory import Collection, Memory, MemoryKind, Status, is_replaced
from memtui.stores.abilities import IndexUsage, index_of, measure_index
from memtui.stores.contract import Store
from memtui.stores.files import INDEX
from memtui.stores.parking import entry_text
from memtui.text import counted, decode, readable, tokens


class IndexBudget(NamedTuple):
    """An index, measured against what its agent loads."""

    collection: Collection
    path: str
    project: str | None
    memories: list[Memory]
    text: str
    load: IndexUsage
    past: list[Memory]  # listed only after the cut, in the index's order
    unindexed: list[Memory]
    parked: list[Memory]  # listed only in a second index

    @property
    def lost(self) -> str:
        """Return the text after the cut."""
        return "" if self.load.cut is None else readable(self.text.split("\n", self.load.cut)[-1])


def budget_json(budget: IndexBudget | None) -> dict[str, Any]:
    """Return the fields about an index's limits. A file that has none gets the same fields, empty."""
    load = budget.load if budget else None
    past, unindexed, parked = (budget.past, budget.unindexed, budget.parked) if budget else ([], [], [])
    return {
        "store": budget.collection.store if budget else None,
        **{name: getattr(load, name, None) for name in ("lines", "max_lines", "size", "max_size", "unit", "danger")},
        "cut_at_line": load.cut + 1 if load and load.cut is not None else None,
        "tokens_not_loaded": tokens(budget.lost) if budget else 0,
        "not_loaded": [memory.id for memory in past],
        "unindexed": [memory.id for memory in unindexed],
        "parked": [memory.id for memory in parked],
    }


def budget(store: Store, collection: Collection, memories: list[Memory]) -> IndexBudget | None:
    """Return the budget of a collection's index, or None if it has no readable one."""
    path = index_of(store, collection)
    if (
        not path
        or not memories
        or any(
            m.kind in (MemoryKind.UNREADABLE, MemoryKind.CONFLICT) and m.path in (path, collection.root)
            for m in memories
        )
    ):
        return None
    try:
        file = read_file(path)
    except (MemtuiError, OSError):  # it has become unreadable since the last refresh
        return None
    text = decode(file.data) if file else ""
    load = measure_index(store, text)
    active = [memory for memory in memories if memory.status == Status.ACTIVE and memory.kind != MemoryKind.UNREADABLE]
    unindexed = [
        memory for memory in active if memory.kind == MemoryKind.MEMORY and memory.unindexed and not is_replaced(memory)
    ]
    parked = [memory for memory in active if memory.parked]
    return IndexBudget(
        collection, path, memories[0].project, memories, text, load, _past(text, load, active), unindexed, parked
    )


def bar(load: IndexUsage, width: int) -> str:
    filled = min(width, math.ceil(load.share * width))
    return "━" * filled + "·" * (width - filled)


def verdict(budget: IndexBudget) -> list[str]:
    """Return sentences that say how full an index is, and what does not load."""
    load = budget.load
    lines = [f"{load.lines:,} of {load.max_lines} lines, {load.size:,} of {load.max_size:,} {load.unit}."]
    if load.cut is not None:
        unread = f"{counted(len(budget.past), 'memory', 'memories')}, about {counted(tokens(budget.lost), 'token')}"
        lines.append(f"Nothing loads from line {load.cut + 1} on: {unread}.")
    if budget.unindexed:
        cost = tokens("".join(f"{line_for(memory)}\n" for memory in budget.unindexed))
        lines.append(f"In no index: {len(budget.unindexed):,}. Their lines would cost about {counted(cost, 'token')}.")
    if budget.parked:
        lines.append(f"Listed only in a second index: {len(budget.parked):,}.")
    return [*lines, load.danger] if load.danger else lines


def line_for(memory: Memory) -> str:
    """Return the index line that a memory would get."""
    return pointer(memory.title, memory.path, memory.description or "", os.path.join(memory.root, INDEX))


def _past(text: str, load: IndexUsage, memories: list[Memory]) -> list[Memory]:
    if load.cut is None:
        return []
    # A link is read with its first line, and a fact only with its last.
    lines = {item.text: item.start if item.is_pointer else item.end - 1 for item in reversed(items(text))}
    placed = [(lines.get(entry_text(memory) or "", -1), memory) for memory in memories if not memory.parked]
    return [memory for line, memory in sorted(placed, key=lambda pair: pair[0]) if line >= load.cut]
