"""Turn decisions into one plan, however they overlap."""

from collections.abc import Sequence
from contextlib import nullcontext, suppress
from typing import NamedTuple

from memtui.changes.editor import CONTENT, Editor
from memtui.dream.proposal import INDEX_LINES, KEEP_FIRST, PROVENANCE, REMOVE_ALL, Decision, Proposal
from memtui.dream.remnants import keeping_hooks, trash_line
from memtui.errors import Conflict, MemtuiError, UsageError
from memtui.memory import Fields, Memory
from memtui.plan import Plan


class Step(NamedTuple):
    proposal: Proposal
    keeper: Memory | None
    losers: tuple[Memory, ...]
    fields: Fields | None


class Staged(NamedTuple):
    done: list[Proposal]
    skipped: list[tuple[Proposal, MemtuiError]]


def stage(editor: Editor, plan: Plan, decisions: Sequence[Decision]) -> Staged:
    """Stage what was accepted. A decision that cannot be carried out is left out whole; the earlier one wins."""
    skipped: list[tuple[Proposal, MemtuiError]] = []
    steps = [_step(decision) for decision in decisions]
    for step in list(steps):
        try:
            with plan.attempt():
                for memory in step.proposal.memories:
                    _unchanged(editor, plan, memory)
        except MemtuiError as error:
            steps.remove(step)
            skipped.append((step.proposal, error))
    while True:
        fitting, overlapping = _without_overlaps(steps)
        try:
            with plan.attempt():
                _carry_out(editor, plan, fitting)
        except _StepFailed as failed:
            steps = [step for step in steps if step.proposal is not failed.proposal]
            skipped.append((failed.proposal, failed.error))
        else:
            return Staged([step.proposal for step in fitting], skipped + overlapping)


def stage_one(editor: Editor, plan: Plan, decision: Decision) -> None:
    """Stage a decision on top of what the plan holds, to see what it would change. Raises if it cannot be done."""
    try:
        with plan.attempt():
            _carry_out(editor, plan, [_step(decision)])
    except _StepFailed as failed:
        raise failed.error from None


class _StepFailed(Exception):
    def __init__(self, proposal: Proposal, error: MemtuiError) -> None:
        self.proposal, self.error = proposal, error


def _step(decision: Decision) -> Step:
    proposal, memories = decision.proposal, decision.proposal.memories
    if decision.action == "keep":
        keeper = next((memory for memory in memories if memory.id == decision.keep), None)
        if keeper is None or proposal.kind not in KEEP_FIRST:
            raise UsageError(f"Proposal {proposal.id} offers no choice that keeps '{decision.keep}'.")
        return Step(proposal, keeper, tuple(memory for memory in memories if memory is not keeper), None)
    if proposal.destination:
        return Step(proposal, None, (), decision.fields or proposal.draft)
    if proposal.kind in REMOVE_ALL:
        return Step(proposal, None, memories, None)
    losers = memories[1:] if proposal.kind in KEEP_FIRST else ()
    return Step(proposal, memories[0], losers, decision.fields or proposal.draft)


def _unchanged(editor: Editor, plan: Plan, seen: Memory) -> None:
    if seen.readonly:  # it can still be the one that stays
        now = editor.stores[seen.store].current(plan, seen)
        if now is None or any(getattr(now, field) != getattr(seen, field) for field in CONTENT):
            raise Conflict(f"'{seen.title}' was changed or removed by someone else in the meantime.")
    elif editor.unchanged(plan, seen).pinned and not seen.pinned:
        raise Conflict(f"'{seen.title}' was pinned in the meantime.")


def _without_overlaps(steps: list[Step]) -> tuple[list[Step], list[tuple[Proposal, MemtuiError]]]:
    successors: dict[str, Memory | None] = {}
    rewritten: set[str] = set()
    fitting, overlapping = [], []
    for step in sorted(steps, key=lambda step: step.proposal.kind == "unindexed"):
        keeper = step.keeper
        while keeper and keeper.id in successors and step.losers and not step.fields:
            keeper = successors[keeper.id]
        changed = [*step.losers, *([keeper] if keeper and step.fields else [])]
        keeper_is_gone = step.keeper and (keeper is None or keeper.id in successors or keeper in step.losers)
        if keeper_is_gone or any(memory.id in successors or memory.id in rewritten for memory in changed):
            overlapping.append((step.proposal, MemtuiError("Another decision changes the same memory.")))
            continue
        successors |= {loser.id: keeper for loser in step.losers}
        rewritten |= {memory.id for memory in changed[len(step.losers) :]}
        fitting.append(step._replace(keeper=keeper))
    return fitting, overlapping


def _carry_out(editor: Editor, plan: Plan, steps: list[Step]) -> None:
    """New text goes in before any removal, which then repairs its links too. Listing comes last, when there is room."""
    latest: dict[str, Memory] = {}
    lines_first = sorted(steps, key=lambda step: step.proposal.kind not in INDEX_LINES)
    for phase in (_write, _remove, _enlist):
        for step in lines_first:
            try:
                phase(editor, plan, step, latest)
            except MemtuiError as error:
                raise _StepFailed(step.proposal, error) from None
            except OSError as error:
                raise _StepFailed(step.proposal, MemtuiError(str(error))) from None


def _write(editor: Editor, plan: Plan, step: Step, latest: dict[str, Memory]) -> None:
    proposal, keeper, fields = step.proposal, step.keeper, step.fields
    if proposal.kind == "link" and proposal.extra:
        source, target = (latest.get(memory.id, memory) for memory in proposal.memories)
        editor.link(plan, source, proposal.extra["predicate"], target, proposal.extra["present"])
        return
    if fields and proposal.destination:
        written = editor.create(plan, *proposal.destination, fields)
    elif fields and keeper:
        written = latest[keeper.id] = _rewrite(editor, plan, step, keeper, fields)
    else:
        return
    if proposal.extra:
        plan.put_record(PROVENANCE, written.id, proposal.extra)


def _rewrite(editor: Editor, plan: Plan, step: Step, keeper: Memory, fields: Fields) -> Memory:
    if not keeper.sensitive and any(loser.sensitive for loser in step.losers):
        raise MemtuiError("One of them is marked sensitive, and the combined text would lose that mark.")
    edited = editor.edit(plan, keeper, fields)
    if edited is not keeper:
        _refuse_pinned(step, keeper)
    for part in step.proposal.parts:
        editor.create(plan, keeper.store, keeper.scope, keeper.project, part)
    return edited


def _remove(editor: Editor, plan: Plan, step: Step, latest: dict[str, Memory]) -> None:
    kind = step.proposal.kind
    keeper = step.keeper and latest.get(step.keeper.id, step.keeper)
    for loser in step.losers:
        _refuse_pinned(step, loser)
        successor = keeper if keeper and (keeper.store, keeper.root) == (loser.store, loser.root) else None
        if kind in INDEX_LINES:
            with suppress(Conflict):  # the line went with another dead link on it
                trash_line(editor, plan, loser)
            continue
        # Text that is combined or equal takes its hook along. An outdated hook goes with its memory.
        with keeping_hooks(editor, plan, successor) if successor and (kind == "copy" or step.fields) else nullcontext():
            (editor.trash if kind in ("copy", "trash") else editor.retire)(plan, loser, successor)


def _enlist(editor: Editor, plan: Plan, step: Step, latest: dict[str, Memory]) -> None:
    memory = step.keeper
    if memory and step.proposal.kind == "unindexed" and not editor.enlist(plan, latest.get(memory.id, memory)):
        raise MemtuiError(f"The index has no room for '{memory.title}' in the part that loads.")


def _refuse_pinned(step: Step, memory: Memory) -> None:
    if memory.pinned and step.proposal.source == "dream":
        raise MemtuiError(f"'{memory.title}' is pinned. Unpin it first.")
