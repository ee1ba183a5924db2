"""Dream: the doctor's checks of index lines, duplicates, and what a model adds. The app and the command call this."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from typing import Any

from memtui.dream import schedule
from memtui.engine import review
from memtui.engine.core import Engine
from memtui.engine.exclusion import why_kept_from_models
from memtui.engine.runs import RunKind, model_factory, run_lock, tracked, unfinished
from memtui.errors import Busy
from memtui.memory import Memory
from memtui.review.finding import Source, accepted
from memtui.review.queue import without_answered
from memtui.review.report import Progress, Report
from memtui.search.selection import Selection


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
    progress: Progress = lambda stage, done, total: None,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Look for what to consolidate. Only an unattended run changes memories. Options left out follow the settings."""
    from memtui.doctor.checks.finished import expired, finished_work
    from memtui.doctor.checks.indexes import index_lines
    from memtui.dream.run import Dream
    from memtui.engine.doctor import check_context
    from memtui.review.policy import Policy

    settings, state = engine.settings, engine.state
    connect = model_factory(engine, model, max_calls, timeout, cancelled) if model else None
    with _alone(engine, dry_run), ExitStack() as tracking:
        engine.refresh(progress=partial(progress, "Reading memories"))
        if if_due and (why := schedule.why_not_due(state, settings, selection.project)):
            if not dry_run:
                schedule.record_skip(state, why)
            return Report(pending=review.waiting(engine, selection), model=model, skipped=[why])
        tracking.enter_context(tracked(engine, RunKind.DREAM, model, dry_run=dry_run))
        memories, busy = _available(engine, selection)
        context, queue = check_context(engine, memories), review.queue(engine)
        ids = {memory.id for memory in memories}
        own = (found for found in queue.waiting() if found.source in (Source.DREAM, Source.DOCTOR))
        earlier = [found for found in own if all(memory.id in ids for memory in found.memories)]
        private = cache(partial(why_kept_from_models, settings))
        run = Dream(engine.editor, state, queue.is_open, engine.finder.vectors, progress, private)
        comparable = [memory for memory in context.memories if memory.root not in context.collisions]
        report, answers = run.over(comparable, [item.shown for item in context.trash], earlier, connect)
        checked = (apply or settings.dream_apply) == "checked" and not report.errors
        chores = (*index_lines(context), *expired(context), *finished_work(context))
        found = [*filter(queue.is_open, chores), *report.pending]
        assessed = Policy(engine.editor, state, memories, checked=checked).assess(found)
        if not dry_run:
            queue.update(add=assessed, drop=earlier)  # first, so that a failure to apply loses no answer
            state.keep(schedule.ANSWERS, answers)
        safe = [finding for finding in assessed if finding.safe and unattended and not cancelled()]
        done = review.decide(engine, list(map(accepted, safe)), "Dream", dry_run=dry_run)
        applied = {finding.id for finding in done.applied}
        left = without_answered(assessed) if dry_run else review.waiting(engine, selection)
        report = report._replace(
            applied=done.applied,
            pending=[finding for finding in left if finding.id not in applied],
            operations=done.operations,
            skipped=[*busy, *report.skipped, *done.skipped],
            notes=done.notes,
        )
        if not dry_run:
            schedule.record_run(state, report)
            if unattended and not report.errors and not selection.store:
                schedule.record_finish(state, selection.project)
        return report


def dream_status(engine: Engine) -> dict[str, Any]:
    """Return the model, how many findings wait, and the last runs."""
    waiting = len(review.waiting(engine))
    runs = schedule.last_runs(engine.state) | unfinished(engine, RunKind.DREAM)
    return {"model": engine.settings.model_for("dream"), "waiting": waiting, **runs}


def _available(engine: Engine, selection: Selection) -> tuple[list[Memory], list[str]]:
    """Return the selected memories, without the shelves that another tool is consolidating, and the reasons."""
    memories = engine.catalog.memories(Selection(selection.project, selection.store, statuses=()))
    shelves = {memory.root: memory.shelf for memory in memories}
    busy = {root: why for root, shelf in shelves.items() if (why := engine.stores[shelf.store].busy(shelf))}
    asked_for = [root for root, shelf in shelves.items() if shelf.scope == "project"]
    if selection.project and (why := next((busy[root] for root in asked_for if root in busy), None)):
        raise Busy(why)
    return [memory for memory in memories if memory.root not in busy], list(dict.fromkeys(busy.values()))


@contextmanager
def _alone(engine: Engine, dry_run: bool) -> Iterator[None]:
    """Be the only dream, and record it when something is busy."""
    try:
        with run_lock(engine, RunKind.DREAM):
            yield
    except Busy as error:
        if not dry_run:
            schedule.record_skip(engine.state, str(error))
        raise
