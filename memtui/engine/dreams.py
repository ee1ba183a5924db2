"""Dream, and decide on what it proposes. The app and the commands call the same functions."""

import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from memtui.dream import schedule
from memtui.dream.proposal import PROVENANCE, Check, Decision, Progress, Proposal, Report, proposed_by
from memtui.dream.queue import ANSWERS, QUEUE, Queue, settle, without_answered_pairs
from memtui.engine.core import Engine
from memtui.engine.runs import alone, connector
from memtui.errors import Busy, UsageError
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.search.selection import Selection
from memtui.text import counted

__all__ = ["PROVENANCE", "Check", "Decision", "Proposal", "Report", "proposed_by"]  # for the front ends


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
    from memtui.dream.run import Dream

    settings, state = engine.settings, engine.state
    apply = apply or settings.dream_apply
    if apply not in ("safe", "checked"):
        raise UsageError(f"'dream_apply' must be safe or checked, not '{apply}'.")
    connect = connector(engine, model, max_calls, timeout, cancelled) if model else None
    progress = progress or (lambda stage, done, total: None)
    with _alone(engine, dry_run):
        engine.refresh(progress=partial(progress, "Reading memories"))
        if if_due and (why := schedule.why_not_due(state, settings, selection.project)):
            if not dry_run:
                schedule.record_skip(state, why)
            return Report(pending=waiting(engine, selection), model=model, skipped=[why])
        memories, busy = _available(engine, selection)
        queue = _queue(engine)
        run = Dream(engine.editor, state, queue, engine.finder.vectors, partial(_trashed, engine), progress, cancelled)
        found, unasked, replaced, answers = run.over(memories, connect, apply if unattended else None)
        if not dry_run:
            # Queued first, so that a failure to apply loses no answer.
            state.keep(QUEUE, queue.changes(add=found.pending, drop=replaced))
            state.keep(ANSWERS, answers)
        done = carry_out(engine, [Decision(proposal, "accept") for proposal in unasked], "Dream", dry_run)
        applied = {proposal.id for proposal in done.applied}
        left = without_answered_pairs(found.pending) if dry_run else waiting(engine, selection)
        report = found._replace(
            applied=done.applied,
            pending=[proposal for proposal in left if proposal.id not in applied],
            operations=done.operations,
            skipped=[*busy, *found.skipped, *done.skipped],
            notes=done.notes,
        )
        if not dry_run:
            schedule.record_run(state, report)
            if unattended and not report.errors and not selection.store:
                schedule.record_finish(state, selection.project)
        return report


def waiting(engine: Engine, selection: Selection | None = None) -> list[Proposal]:
    """The proposals that wait for a person, without those whose memories have changed."""
    selection = selection or Selection()
    return without_answered_pairs(p for p in _queue(engine).waiting() if _is_selected(p, selection))


def propose(engine: Engine, proposals: Sequence[Proposal], *, dry_run: bool = False) -> list[Proposal]:
    """Queue proposals made with `proposed_by`, and return them with their diffs, without those decided before.

    Raises, and queues none, if one of them cannot be carried out.
    """
    queue = _queue(engine)
    ready = [p._replace(diff=preview(engine, Decision(p, "accept"))) for p in proposals if queue.is_open(p)]
    if not dry_run:
        engine.state.keep(QUEUE, queue.changes(add=ready, drop=()))
    return ready


def decide(engine: Engine, decisions: Sequence[Decision], *, dry_run: bool = False) -> Report:
    """Carry out decisions as one operation. Those that could not be are in `pending`, and `skipped` says why."""
    changing = {m.shelf for decision in decisions if decision.action != "reject" for m in decision.proposal.memories}
    for shelf in changing:
        if why := engine.stores[shelf.store].busy(shelf):
            raise Busy(why)
    return carry_out(engine, decisions, "Review", dry_run)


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
    return {
        "model": engine.settings.model_for("dream"),
        "waiting": len(waiting(engine)),
        **schedule.last_runs(engine.state),
    }


def carry_out(
    engine: Engine,
    decisions: Sequence[Decision],
    verb: str,
    dry_run: bool,
    also: Callable[[Plan], object] | None = None,
) -> Report:
    """One operation, whose summary starts with `verb`. `also` stages more in it."""
    from memtui.dream.staging import Staged, stage

    if not (decisions or also):
        return Report()
    rejected = [decision.proposal for decision in decisions if decision.action == "reject"]

    def build(plan: Plan) -> Staged:
        staged = stage(engine.editor, plan, [decision for decision in decisions if decision.action != "reject"])
        # Any other proposal lapses with the change to its memories.
        for proposal in rejected + [done for done in staged.done if done.destination or done.kind == "link"]:
            settle(plan, proposal)
        if also:
            also(plan)
        counts = (("applied", staged.done), ("rejected", rejected))
        parts = ", ".join(f"{counted(len(some), 'proposal')} {how}" for how, some in counts if some)
        plan.summary = f"{verb}: {parts}" if parts else verb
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


def _is_selected(proposal: Proposal, selection: Selection) -> bool:
    return all(
        (selection.project in (None, place.project) or place.scope == "user") and selection.store in (None, place.store)
        for place in ([proposal.destination] if proposal.destination else proposal.memories)
    )


def _queue(engine: Engine) -> Queue:
    def lookup(memory_id: str) -> Memory | None:
        return next(iter(engine.healed(lambda: engine.catalog.with_prefix(memory_id)).values()), None)

    return Queue(engine.state, lookup)


def _trashed(engine: Engine) -> list[Memory]:
    return [item.shown for item in engine.trash()]


@contextmanager
def _alone(engine: Engine, dry_run: bool) -> Iterator[None]:
    """Be the only dream, and record it when something is busy."""
    try:
        with alone(engine, "dream.lock", "dream"):
            yield
    except Busy as error:
        if not dry_run:
            schedule.record_skip(engine.state, str(error))
        raise
