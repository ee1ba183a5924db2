"""Which proposals a run applies without a person."""

from collections import Counter
from collections.abc import Iterable, Sequence

from memtui.dream.proposal import Proposal
from memtui.dream.rehearsal import Rehearsal
from memtui.errors import MemtuiError
from memtui.memory import Memory

CHECKED_KINDS = ("merge", "dates")
REMOVED_SHARE = 1 / 4  # of a shelf's memories, in one run


def unasked(
    apply: str, rehearsal: Rehearsal, proposals: Sequence[Proposal], memories: Iterable[Memory]
) -> list[Proposal]:
    """The safe ones, and with "checked" also those of a model that passed every guard, up to a limit."""
    chosen = [proposal for proposal in proposals if proposal.safe]
    sizes = Counter(m.root for m in memories if m.kind == "memory" and m.status == "active")
    room = Counter({root: int(size * REMOVED_SHARE) for root, size in sizes.items()})
    spare = [memory for proposal in chosen for memory in proposal.memories[1:]]
    room.subtract(memory.root for memory in spare)
    taken = {memory.id for memory in spare}
    for proposal in proposals if apply == "checked" else ():
        first, *removed = proposal.memories
        ids = {memory.id for memory in proposal.memories}
        fits = len(removed) <= max(room[first.root], 0) and not ids & taken
        if proposal.kind in CHECKED_KINDS and proposal.checked and fits and _still_checked(rehearsal, proposal):
            room[first.root] -= len(removed)
            taken |= ids
            chosen.append(proposal)
    return chosen


def _still_checked(rehearsal: Rehearsal, proposal: Proposal) -> bool:
    """It may have been queued before a memory that links to it was pinned."""
    try:
        return rehearsal.tried(proposal).checked
    except MemtuiError:
        return False
