"""Dream: the doctor's checks of index lines, duplicates, and what a model adds. The app and the command call this."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from memtui.dream import schedule
from memtui.engine import review
from memtui.engine.core import Engine
from memtui.engine.model_runs import RunKind, model_factory, run_lock, tracked, unfinished
from memtui.errors import Busy, Withdrawn
from memtui.review.finding import accepted
from memtui.review.queue import without_answered
from memtui.review.report import Progress, Report, no_progress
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
    progress: Progress = no_progress,
    cancelled: Callable[[], bool] = lambda: False,
) -> Report:
    """Look for what to consolidate. Only an unattended run changes memories. Options left out follow the settings."""
    from memtui.engine.dream_findings import DreamAnalysis
    from memtui.engine.privacy_guard import PrivacyGuard
    from memtui.review.policy import Apply, Policy

    settings, state = engine.settings, engine.state
    connect = model_factory(engine, model, max_calls, timeout, cancelled) if model else None
    with _alone(engine, dry_run), ExitStack() as tracking:
        guard = PrivacyGuard(engine)
        engine.refresh(progress=partial(progress, "Reading memories"))
        if if_due and (why := schedule.why_not_due(state, settings, selection.project)):
            if not dry_run:
                schedule.record_skip(state, why)
            return Report(pending=review.waiting(engine, selection), model=model, skipped=[why])
        tracking.enter_context(tracked(engine, RunKind.DREAM, model, dry_run=dry_run))
        survey = DreamAnalysis.of(engine, selection, progress)
        report = survey.consult(connect(), progress, guard, dry_run=dry_run) if connect else Report()
        level = Apply(apply or settings.dream_apply) if unattended and not report.errors else Apply.SAFE
        assessed = Policy(engine.editor, state, survey.memories, level).assess(survey.findings(report.pending))
        if not dry_run:
            try:
                with guard.using():  # first, so that a failure to apply loses nothing
                    survey.queue.update(add=assessed, drop=survey.earlier)
            except Withdrawn as error:
                why = f"{error} The dream stopped and applied nothing. The next one goes on from there."
                schedule.record_skip(state, why)
                return report._replace(pending=review.waiting(engine, selection), rejected=(), skipped=[why])
        safe = [finding for finding in assessed if finding.safe and unattended and not cancelled()]
        decisions = list(map(accepted, safe))
        summary = review.outcome(engine, decisions).words() if decisions and level is Apply.ALL else ""
        done = review.decide(engine, decisions, "Dream", dry_run=dry_run)
        applied = {finding.id for finding in done.applied}
        left = without_answered(assessed) if dry_run else review.waiting(engine, selection)
        report = report._replace(
            applied=done.applied,
            pending=[finding for finding in left if finding.id not in applied],
            operations=done.operations,
            skipped=[*survey.busy, *report.skipped, *done.skipped],
            notes=[f"{summary}."] * bool(summary) + list(done.notes),
        )
        if not dry_run:
            schedule.record_run(state, report, summary)
            if unattended and not report.errors and not selection.store:
                schedule.record_finish(state, selection.project)
        return report


def estimate(engine: Engine, selection: Selection, model: str) -> str | None:
    """Return in words what a dream with this model would send, or None if it would send nothing."""
    from memtui.dream.consolidation.model_run import ROUNDS
    from memtui.engine.dream_findings import DreamAnalysis
    from memtui.text import counted

    engine.refresh()
    sizes = DreamAnalysis.of(engine, selection).pending_batches(model).prompt_tokens(engine.settings.dream_context)
    now = sizes[: max(engine.settings.max_calls // ROUNDS, 1)]
    calls = min(ROUNDS * len(now), engine.settings.max_calls)
    tokens = round(sum(now) * (ROUNDS + 0.3), -3)  # the second prompt also holds the results
    later = f" Later dreams take the other {counted(len(sizes) - len(now), 'batch', 'batches')}." * (now != sizes)
    return f"It takes up to {counted(calls, 'call')}, with about {tokens:,.0f} tokens in all.{later}" if sizes else None


def dream_status(engine: Engine) -> dict[str, Any]:
    """Return the model, how many findings wait, and the last runs."""
    waiting = len(review.waiting(engine))
    runs = schedule.last_runs(engine.state) | unfinished(engine, RunKind.DREAM)
    return {"model": engine.settings.model_for("dream"), "waiting": waiting, **runs}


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
