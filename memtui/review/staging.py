"""Turn decisions into one plan, however they overlap."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memtui.changes.editor import CONTENT, Editor
from memtui.errors import Conflict, MemtuiError
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.review.finding import Decision, Finding, Source
from memtui.review.span_steps import Move, Rehook, Save, WriteDates
from memtui.review.steps import AddToIndex, Archive, Edit, Fold, Removal, Step
from memtui.review.workspace import Workspace

Job = tuple[Finding, tuple[Step, ...]]


class Staged(NamedTuple):
    """What came of staging some decisions."""

    done: list[Finding]
    skipped: list[tuple[Finding, MemtuiError]]
    written: list[Memory]  # created or edited
    removed: set[str]

    def applied_to(self, memories: Iterable[Memory]) -> list[Memory]:
        """Return these memories as the plan leaves them, with the new ones and without those that go."""
        latest = {memory.id: memory for memory in (*memories, *self.written)}
        return [memory for memory in latest.values() if memory.id not in self.removed]


def stage(editor: Editor, plan: Plan, decisions: Sequence[Decision]) -> Staged:
    """Stage the chosen options. One that cannot be carried out is left out whole; of two that clash, the later."""
    jobs: list[Job] = []
    skipped = []
    for finding, option in decisions:
        try:
            if option:
                _check(editor, plan, finding, option.steps)
                jobs.append((finding, option.steps))
        except MemtuiError as error:
            skipped.append((finding, error))
    while True:
        fitting, overlapping = _without_overlaps(jobs)
        memories = {memory.id: memory for finding, _ in fitting for memory in finding.memories}
        leaving = {step.memory for _, steps in fitting for step in steps if isinstance(step, Removal)}
        workspace = Workspace(editor, plan, memories, leaving)
        try:
            with plan.attempt():
                failures = _stage_steps(workspace, fitting)
        except _StepFailed as failed:
            jobs = [job for job in jobs if job[0] is not failed.finding]
            skipped.append((failed.finding, failed.error))
        else:
            clash = MemtuiError("Another decision changes the same memory.")
            skipped += [*failures, *((finding, clash) for finding in overlapping)]
            undone = {finding.id for finding, _ in failures}
            done = [finding for finding, _ in fitting if finding.id not in undone]
            return Staged(done, skipped, workspace.written, leaving)


def stage_one(editor: Editor, plan: Plan, decision: Decision) -> list[Memory]:
    """Stage one decision and return the memories that it wrote. Raises if it cannot be carried out."""
    staged = stage(editor, plan, [decision])
    if staged.skipped:
        raise staged.skipped[0][1]
    return staged.written


class _StepFailed(Exception):
    def __init__(self, finding: Finding, error: MemtuiError) -> None:
        self.finding, self.error = finding, error


def _stage_steps(workspace: Workspace, jobs: list[Job]) -> list[tuple[Finding, MemtuiError]]:
    """Stage phase by phase. Return the failures that affect no other step, and raise _StepFailed for any other."""
    # Findings may share a step, as those past one index's cut-off do.
    owners = {id(step): (step, finding, len(steps)) for finding, steps in jobs for step in steps}
    failures = []

    def order(step: Step) -> tuple[int, bool]:
        # An index's facts go before the files that they link to, whose removal would reword them.
        return step.phase, not (isinstance(step, Removal) and workspace.memories[step.memory].key)

    for step, finding, siblings in sorted(owners.values(), key=lambda owned: order(owned[0])):
        try:
            with workspace.plan.attempt():
                step.stage(workspace)
        except (MemtuiError, OSError) as cause:
            error = cause if isinstance(cause, MemtuiError) else MemtuiError(str(cause))
            if siblings > 1 or not isinstance(step, AddToIndex):
                raise _StepFailed(finding, error) from None
            failures.append((finding, error))
    return failures


def _check(editor: Editor, plan: Plan, finding: Finding, steps: Sequence[Step]) -> None:
    """Raise unless its memories still say what they said, and may be changed."""
    changed = _changed_by(steps) | _revised_by(steps)
    for seen in finding.memories:
        if seen.readonly:  # it can still be the one that stays
            now = editor.stores[seen.store].current(plan, seen)
            if now is None or any(getattr(now, field) != getattr(seen, field) for field in CONTENT):
                raise Conflict(f"'{seen.title}' was changed or removed by someone else in the meantime.")
        else:
            now = editor.unchanged(plan, seen)
            if now.pinned and not seen.pinned:
                raise Conflict(f"'{seen.title}' was pinned in the meantime.")
        if now.sensitive and not seen.sensitive:
            raise Conflict(f"'{seen.title}' was marked sensitive in the meantime.")
        if seen.pinned and seen.id in changed and finding.source == Source.DREAM:
            raise MemtuiError(f"'{seen.title}' is pinned. Unpin it first.")


def _changed_by(steps: Sequence[Step]) -> set[str]:
    return {step.memory for step in steps if isinstance(step, Edit | Removal)}


def _revised_by(steps: Sequence[Step]) -> set[str]:
    """Return the memories that change in part, which several decisions may do at once."""
    homes = {step.home for step in steps if isinstance(step, Move) and isinstance(step.home, str)}
    return homes | {step.memory for step in steps if isinstance(step, Save | Rehook | WriteDates)}


def _without_overlaps(jobs: list[Job]) -> tuple[list[Job], list[Finding]]:
    """Return the jobs that fit together, and the findings of the others."""
    successors: dict[str, str | None] = {}  # of the memories that go
    taken: set[str] = set()
    archived: set[str] = set()
    revised = {memory for _, steps in jobs for memory in _revised_by(steps)}

    def survivor(memory_id: str | None) -> str | None:
        return survivor(successors[memory_id]) if memory_id in successors else memory_id

    fitting, overlapping = [], []
    for finding, given in jobs:
        # Two decisions that both archive a memory agree.
        steps = tuple(step for step in given if not (isinstance(step, Archive | Fold) and step.memory in archived))
        changed = _changed_by(steps)
        survivors = {step: survivor(step.successor) for step in steps if isinstance(step, Removal) and step.successor}
        removed = {step.memory for step in steps if isinstance(step, Removal)}
        overwrites = any(isinstance(step, Edit) and step.fields.body and step.memory in revised for step in steps)
        if changed & taken or overwrites or any(kept is None or kept in removed for kept in survivors.values()):
            overlapping.append(finding)
            continue
        steps = tuple(replace(s, successor=survivors.get(s)) if isinstance(s, Removal) else s for s in steps)
        successors |= {step.memory: step.successor for step in steps if isinstance(step, Removal)}
        taken |= changed
        archived.update(step.memory for step in steps if isinstance(step, Archive | Fold))
        fitting.append((finding, steps))
    return fitting, overlapping
