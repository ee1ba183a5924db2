"""Turn decisions into one plan, however they overlap."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from memtui.changes.editor import CONTENT, Editor
from memtui.errors import Conflict, MemtuiError
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.review.finding import Decision, Finding, Source
from memtui.review.steps import AddToIndex, Edit, Removal, Step, Workspace

Job = tuple[Finding, tuple[Step, ...]]


class Staged(NamedTuple):
    done: list[Finding]
    skipped: list[tuple[Finding, MemtuiError]]
    written: list[Memory]  # created or edited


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
        workspace = Workspace(editor, plan, {m.id: m for finding, _ in fitting for m in finding.memories}, [])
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
            return Staged([finding for finding, _ in fitting if finding.id not in undone], skipped, workspace.written)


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
    for step, finding, siblings in sorted(owners.values(), key=lambda owned: owned[0].phase):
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
    changed = _changed_by(steps)
    for seen in finding.memories:
        if seen.readonly:  # it can still be the one that stays
            now = editor.stores[seen.store].current(plan, seen)
            if now is None or any(getattr(now, field) != getattr(seen, field) for field in CONTENT):
                raise Conflict(f"'{seen.title}' was changed or removed by someone else in the meantime.")
        elif editor.unchanged(plan, seen).pinned and not seen.pinned:
            raise Conflict(f"'{seen.title}' was pinned in the meantime.")
        if seen.pinned and seen.id in changed and finding.source == Source.DREAM:
            raise MemtuiError(f"'{seen.title}' is pinned. Unpin it first.")


def _changed_by(steps: Sequence[Step]) -> set[str]:
    return {step.memory for step in steps if isinstance(step, Edit | Removal)}


def _without_overlaps(jobs: list[Job]) -> tuple[list[Job], list[Finding]]:
    """Return the jobs that fit together, and the findings of the others."""
    successors: dict[str, str | None] = {}  # of the memories that go
    taken: set[str] = set()

    def survivor(memory_id: str | None) -> str | None:
        return survivor(successors[memory_id]) if memory_id in successors else memory_id

    fitting, overlapping = [], []
    for finding, steps in jobs:
        changed = _changed_by(steps)
        heirs = {step: survivor(step.successor) for step in steps if isinstance(step, Removal) and step.successor}
        removed = {step.memory for step in steps if isinstance(step, Removal)}
        if changed & taken or any(heir is None or heir in removed for heir in heirs.values()):
            overlapping.append(finding)
            continue
        steps = tuple(replace(s, successor=heirs.get(s)) if isinstance(s, Removal) else s for s in steps)
        successors |= {step.memory: step.successor for step in steps if isinstance(step, Removal)}
        taken |= changed
        fitting.append((finding, steps))
    return fitting, overlapping
