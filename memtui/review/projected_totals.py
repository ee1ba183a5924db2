"""What some decisions would make of their folders, in figures."""

from collections.abc import Sequence
from typing import NamedTuple

from memtui.changes.editor import Editor
from memtui.memory import Memory, MemoryKind, text_of
from memtui.plan import Plan
from memtui.review.finding import Code, Decision
from memtui.review.staging import stage
from memtui.review.steps import Park
from memtui.stores.abilities import IndexUsage, index_of, measure_index
from memtui.text import counted, tokens

CONFLICTS = (Code.CORRECT, Code.REFUTE, Code.SUPERSEDE, Code.ASK)
MUCH = 0.4  # of the live text


class FolderTotals(NamedTuple):
    """Each pair is before and after."""

    memories: tuple[int, int]
    index_tokens: tuple[int, int]
    text_tokens: tuple[int, int]
    conflicts: int
    index_share: tuple[float, float]  # of its limit, for the index that is the fullest before
    parked: int  # entries of an index

    @property
    def removes_much(self) -> bool:
        return self.text_tokens[1] < (1 - MUCH) * self.text_tokens[0]

    def figures(self, *, changed_only: bool = False) -> list[str]:
        """Return the figures in words, the most telling first."""
        pairs = {"memories": self.memories, "index tokens": self.index_tokens, "tokens in notes": self.text_tokens}
        shown = {unit: (old, new) for unit, (old, new) in pairs.items() if old != new or (old and not changed_only)}
        sizes = [f"{old:,} → {new:,} {unit}" for unit, (old, new) in shown.items()]
        conflicts = [counted(self.conflicts, "conflict")] if self.conflicts else []
        warning = [f"over {MUCH:.0%} of the text goes"] if self.removes_much else []
        return [*sizes[:2], *conflicts, *sizes[2:], *warning]

    def words(self) -> str:
        return ", ".join(self.figures())


def outcome(editor: Editor, plan: Plan, memories: Sequence[Memory], decisions: Sequence[Decision]) -> FolderTotals:
    """Stage the decisions in an empty plan, and measure it. `memories` are the active ones of their folders."""
    collections = {memory.root: memory.collection for memory in memories}.values()
    indexes = [(editor.stores[collection.store], collection) for collection in collections]

    def loads() -> list[IndexUsage]:
        paths = ((store, index_of(store, collection)) for store, collection in indexes)
        return [measure_index(store, plan.text(path)) for store, path in paths if path]

    loads_before, staged, loads_after = loads(), stage(editor, plan, decisions), loads()
    old_cost, new_cost = (sum(tokens(load.text) for load in side) for side in (loads_before, loads_after))
    shares = max(((a.share, b.share) for a, b in zip(loads_before, loads_after, strict=True)), default=(0.0, 0.0))
    before, after = (
        [m for m in side if m.kind == MemoryKind.MEMORY] for side in (memories, staged.applied_to(memories))
    )
    old, new = (sum(tokens(text_of(memory)) for memory in side) for side in (before, after))
    conflicts = sum(finding.code in CONFLICTS for finding, _ in decisions)
    steps = (step for _, option in decisions if option for step in option.steps)
    parked = sum(len(step.entries) for step in steps if isinstance(step, Park))
    return FolderTotals((len(before), len(after)), (old_cost, new_cost), (old, new), conflicts, shares, parked)
