"""Dream, and decide on what it proposes. The app and the commands call the same functions."""

import os
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from memtui.dream import schedule
from memtui.dream.proposal import Check, Decision, Progress, Proposal, Report
from memtui.dream.queue import QUEUE, Queue, settle, without_answered_pairs
from memtui.engine.core import Engine
from memtui.errors import Busy, UsageError
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.search.selection import Selection
from memtui.text import counted

__all__ = [
    "Check",
    "Decision",
    "Proposal",
    "Report",
    "chosen_model",
    "decide",
    "dream",
    "dream_status",
    "preview",
    "waiting",
]


def chosen_model(engine: Engine) -> str | None:
    """A variable outranks the config file, even where the file names a model for dreams alone."""
    variable = os.environ.get("MEMTUI_DREAM_MODEL") or os.environ.get("MEMTUI_MODEL")
    return variable or engine.settings.dream_model or engine.settings.model or None


def dream(
    engine: Engine,
    selection: Selection,
    *,
    unattended: bool,
    model: str | None = None,
    apply: str | None = None,
    max_calls: int | None = None,
    timeout: float | None = None,
    if_due: bool = False,
    dry_run: bool = False,
    progress: Progress | None = None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Look for what to consolidate. Only an unattended run changes memories. Options left out follow the settings."""
    settings, state = engine.settings, engine.state
    apply = apply or settings.dream_apply
    if apply not in ("safe", "checked"):
        raise UsageError(f"'dream_apply' must be safe or checked, not '{apply}'.")
    try:
        with _alone(engine):
            if if_due and (why := schedule.why_not_due(state, settings, engine.stores.values(), selection.project)):
                if not dry_run:
                    schedule.record_skip(state, why)
                return Report(pending=waiting(engine, selection), model=model, skipped=[why])
            caps = (settings.max_calls if max_calls is None else max_calls, timeout or settings.timeout)
            unasked = apply if unattended else None
            report = _run(engine, selection, unasked, model, caps, dry_run, progress or (lambda *_: None), cancelled)
            if not dry_run:
                schedule.record_run(state, report)
                if unattended and not report.errors and not selection.store:
                    schedule.record_finish(state, selection.project)
            return report
    except Busy as error:
        if not dry_run:
            schedule.record_skip(state, str(error))
        raise


def _run(
    engine: Engine,
    selection: Selection,
    apply: str | None,
    model: str | None,
    caps: tuple[int, float],
    dry_run: bool,
    progress: Progress,
    cancelled: Callable[[], bool],
) -> Report:
    from memtui.dream.rehearsal import Rehearsal
    from memtui.dream.survey import survey

    engine.refresh(progress=lambda done, total: progress("Reading memories", done, total))
    memories, busy = _available(engine, selection)
    by_id = {memory.id: memory for memory in memories}
    queue = Queue(engine.state, lambda name: by_id.get(name) or _memory(engine, name))
    earlier = [proposal for proposal in queue.waiting() if all(m.id in by_id for m in proposal.memories)]
    rehearsal = Rehearsal(engine.editor, engine.state, memories)
    found = survey(rehearsal, memories, lambda some: None, queue.is_open, progress)
    proposals = {p.id: p for p in [*found.proposals, *(proposal for proposal in earlier if proposal.by_model)]}
    report = Report(skipped=[*busy, *found.skipped])
    # MODEL
    if apply and not report.errors and not cancelled():
        chosen = [proposal for proposal in proposals.values() if proposal.safe]
        done = _apply(engine, [Decision(proposal, "accept") for proposal in chosen], "Dream", dry_run)
        skipped = [*report.skipped, *done.skipped]
        report = report._replace(applied=done.applied, operations=done.operations, skipped=skipped, notes=done.notes)
    applied = {proposal.id for proposal in report.applied}
    pending = [proposal for proposal in proposals.values() if proposal.id not in applied]
    if dry_run:
        return report._replace(pending=without_answered_pairs(pending))
    engine.state.keep(QUEUE, queue.changes(add=pending, drop=earlier))
    return report._replace(pending=waiting(engine, selection))


def waiting(engine: Engine, selection: Selection | None = None) -> list[Proposal]:
    """The proposals that wait for a person, without those whose memories have changed."""
    project, store = (selection.project, selection.store) if selection else (None, None)

    def is_selected(memory: Memory) -> bool:
        return (project in (None, memory.project) or memory.scope == "user") and store in (None, memory.store)

    proposals = Queue(engine.state, lambda name: _memory(engine, name)).waiting()
    return without_answered_pairs(proposal for proposal in proposals if all(map(is_selected, proposal.memories)))


def decide(engine: Engine, decisions: Sequence[Decision], *, dry_run: bool = False) -> Report:
    """Carry out decisions as one operation. Those that could not be are in `pending`, and `skipped` says why."""
    changing = {m.shelf for decision in decisions if decision.action != "reject" for m in decision.proposal.memories}
    for shelf in changing:
        if why := engine.stores[shelf.store].busy(shelf):
            raise Busy(why)
    return _apply(engine, decisions, "Review", dry_run)


def preview(engine: Engine, decision: Decision) -> str:
    """The diff of one decision, against the memories as they stand. Raises if it cannot be carried out."""
    from memtui.changes.diff import diff_of
    from memtui.dream.staging import stage_one

    plan = Plan(engine.state)
    if decision.action != "reject":
        stage_one(engine.editor, plan, decision)
    return diff_of(plan.files, plan.rows)


def dream_status(engine: Engine) -> dict[str, Any]:
    """`last_run` is None or has time, model, calls, errors and counts; `skipped` is None or has time and why."""
    return {"model": chosen_model(engine), "waiting": len(waiting(engine)), **schedule.last_runs(engine.state)}


def _apply(engine: Engine, decisions: Sequence[Decision], verb: str, dry_run: bool) -> Report:
    from memtui.dream.staging import Staged, stage

    if not decisions:
        return Report()
    rejected = [decision.proposal for decision in decisions if decision.action == "reject"]

    def build(plan: Plan) -> Staged:
        staged = stage(engine.editor, plan, [decision for decision in decisions if decision.action != "reject"])
        # Any other proposal lapses with the change to its memories.
        for proposal in rejected + [proposal for proposal in staged.done if proposal.kind == "distil"]:
            settle(plan, proposal)
        counts = (("applied", staged.done), ("rejected", rejected))
        plan.summary = f"{verb}: " + ", ".join(
            f"{counted(len(some), 'proposal')} {how}" for how, some in counts if some
        )
        return staged

    staged, plan, operation = engine.change(verb, build, dry_run=dry_run)
    if operation:
        engine.refresh()
    commands = [f"{step.reason} Run in {step.folder}: {shlex.join(step.command)}" for step in plan.follow_ups]
    return Report(
        applied=staged.done,
        pending=[proposal for proposal, _ in staged.skipped],
        rejected=rejected,
        operations=[operation.id] if operation else [],
        skipped=[f"Proposal {proposal.id} was skipped. {error}" for proposal, error in staged.skipped],
        notes=[*plan.notes, *dict.fromkeys(commands)],
    )


def _available(engine: Engine, selection: Selection) -> tuple[list[Memory], list[str]]:
    """The selected memories, without the shelves that another tool is consolidating, and the reasons for those."""
    memories = engine.healed(
        lambda: engine.catalog.memories(Selection(selection.project, selection.store, statuses=()))
    )
    shelves = {memory.root: memory.shelf for memory in memories}
    busy = {root: why for root, shelf in shelves.items() if (why := engine.stores[shelf.store].busy(shelf))}
    asked_for = [root for root, shelf in shelves.items() if shelf.scope == "project"]
    if selection.project and (why := next((busy[root] for root in asked_for if root in busy), None)):
        raise Busy(why)
    return [memory for memory in memories if memory.root not in busy], list(dict.fromkeys(busy.values()))


def _memory(engine: Engine, memory_id: str) -> Memory | None:
    return next(iter(engine.healed(lambda: engine.catalog.with_prefix(memory_id)).values()), None)


@contextmanager
def _alone(engine: Engine) -> Iterator[None]:
    """The system releases this lock when its holder dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(os.path.join(engine.state.folder, "dream.lock"), timeout=0, mode=0o600)
    try:
        lock.acquire()
    except Timeout:
        raise Busy("Another dream is running.") from None
    try:
        yield
    finally:
        lock.release()
