"""What needs no judgement on one shelf: dead and doubled index lines, exact copies and unindexed memories."""

from collections.abc import Callable

from memtui.dream.copies import copies
from memtui.dream.proposal import INDEX_LINES, Proposal, propose
from memtui.dream.rehearsal import Rehearsal
from memtui.errors import MemtuiError
from memtui.memory import Memory, is_replaced, text_of
from memtui.plan import Plan
from memtui.text import counted

MISSES_UNTIL_FULL = 5


def tidy(
    rehearsal: Rehearsal, shelf: list[Memory], wanted: Callable[[Proposal], bool]
) -> tuple[list[Proposal], list[str]]:
    """The proposals, each with its diff on top of those before it, and what could not be proposed."""
    plan = Plan(rehearsal.state)
    found: list[Proposal] = []
    skipped: list[str] = []
    active = [memory for memory in shelf if memory.kind == "memory" and memory.status == "active"]
    removals = [
        propose(line.status, [line], f"{line.problem} It goes to the trash: {line.body}", safe=True)
        for line in shelf
        if line.status in INDEX_LINES
    ]
    for keeper, *spare in copies(active, rehearsal.guarded):
        reason = f"'{keeper.title}' has {counted(len(spare), 'exact copy', 'exact copies')}. It stays."
        removals.append(propose("copy", [keeper, *spare], reason, safe=True))
    for proposal in filter(wanted, removals):
        try:
            found.append(rehearsal.tried(proposal, plan))
        except MemtuiError as error:
            skipped.append(str(error))

    leaving = {memory.id for proposal in found for memory in proposal.memories[1:]}
    unlisted = [memory for memory in active if _belongs_in_the_index(memory) and memory.id not in leaving]
    misses = 0
    for memory in sorted(unlisted, key=lambda memory: (not memory.pinned, -memory.modified, memory.path)):
        reason = f"'{memory.title}' is not in the index, so the agent may never see it."
        if misses < MISSES_UNTIL_FULL and wanted(proposal := propose("unindexed", [memory], reason)):
            try:
                found.append(rehearsal.tried(proposal, plan))
            except MemtuiError:
                misses += 1
    if misses:
        skipped.append(f"Some memories in {shelf[0].root} stay unindexed: the index cannot take more lines.")
    return [proposal for proposal in found if proposal.diff], skipped


def _belongs_in_the_index(memory: Memory) -> bool:
    return memory.unindexed and not is_replaced(memory) and not memory.readonly and bool(text_of(memory))
