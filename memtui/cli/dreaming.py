"""The dream, review and evaluate commands."""

import os
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from memtui.cli.common import fresh_engine
from memtui.cli.output import progress_bar, say, write, write_diff, write_json, write_table
from memtui.dream.proposal import Progress
from memtui.engine import Engine, dreams
from memtui.engine.core import pick
from memtui.engine.dreams import Decision, Proposal, Report
from memtui.errors import MemtuiError, UsageError
from memtui.search.selection import Selection
from memtui.text import counted


def dream(options: Namespace) -> int:
    if options.all and options.project:
        raise UsageError("Give --all or --project, not both.")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on small matrices, threads only wait for each other
    engine = Engine(folder=options.project)
    with stage_progress() as progress:
        report = dreams.dream(
            engine,
            Selection(None if options.all else engine.here, options.store),
            unattended=True,
            model=options.model or engine.settings.model_for("dream"),
            apply=options.apply,
            max_calls=options.max_calls,
            timeout=options.timeout,
            if_due=options.if_due,
            dry_run=options.dry_run,
            progress=progress,
        )
    print_report(options, report)
    if report.pending and not options.json and not options.dry_run:
        say("`memtui review` lists what waits, and D in the app shows it side by side.")
    return 1 if report.errors else 0


def review(options: Namespace) -> int:
    if options.action and not options.ids:
        raise UsageError(f"Name the proposals to {options.action}. `memtui review` lists them.")
    if options.keep and (options.action != "accept" or len(options.ids) != 1):
        raise UsageError("--keep goes with `review accept` and one proposal.")
    engine = fresh_engine(options)
    proposals = dreams.waiting(engine, Selection(options.project and engine.here, options.store))
    if options.action:
        chosen = {proposal.id: proposal for proposal in (_named(prefix, proposals) for prefix in options.ids)}
        keep = options.keep and pick(options.keep, list(next(iter(chosen.values())).memories), " in that proposal").id
        decisions = [Decision(proposal, "keep" if keep else options.action, keep) for proposal in chosen.values()]
        if keep:  # the queued diff is of no such choice
            (decision,) = decisions
            decisions = [decision._replace(proposal=decision.proposal._replace(diff=dreams.preview(engine, decision)))]
        report = dreams.decide(engine, decisions, dry_run=options.dry_run)
        print_report(options, report)
        return 1 if report.pending else 0
    if options.json:
        write_json([proposal.public() for proposal in proposals])
    else:
        _print_waiting(proposals)
    return 0


def evaluate(options: Namespace) -> int:
    from memtui.engine.evaluation import evaluate as scored

    with stage_progress() as progress:
        scores = scored(Engine(), options.folder, options.model, options.max_calls, options.timeout, progress)
    if options.json:
        write_json(scores)
    else:
        rows = [
            (name.replace("_", " "), f"{value['count']} of {value['of']}" if isinstance(value, dict) else value)
            for name, value in scores.items()
            if name not in ("usage", "skipped", "errors")
        ]
        write_table(("Measure", "Result"), rows)
    for message in (*scores["skipped"], *scores["errors"]):
        say(message)
    return 1 if scores["errors"] else 0


def _named(prefix: str, proposals: list[Proposal]) -> Proposal:
    matches = [proposal for proposal in proposals if prefix and proposal.id.startswith(prefix.lower())]
    if not matches:
        raise MemtuiError(f"No waiting proposal has an id that starts with '{prefix}'. Its memories may have changed.")
    if len(matches) > 1:
        raise UsageError(f"Several ids start with '{prefix}': {', '.join(proposal.id for proposal in matches[:5])}.")
    return matches[0]


def _print_waiting(proposals: Sequence[Proposal]) -> None:
    for proposal in proposals:
        write(f"{proposal.id}  {proposal.kind}  {proposal.reason}")
        for memory in proposal.memories:
            write(f"  memory {memory.id}  {memory.title}")
        for check in proposal.checks:
            write(f"  {'passed ' if check.passed else 'flagged'} {check.text}")
        write_diff(proposal.diff)
        write("")
    hint = "`memtui review accept ID` applies one. It combines a similar pair, unless --keep names the memory to keep."
    say(f"{counted(len(proposals), 'proposal waits', 'proposals wait')}. {hint}" if proposals else "Nothing waits.")


def print_report(options: Namespace, report: Report) -> None:
    if options.json:
        write_json(report.public())
    else:
        done = "would apply" if options.dry_run else "applied"
        lists = {done: report.applied, "waiting": report.pending, "rejected": report.rejected}
        rows = [
            (p.id, outcome, p.kind, p.public()["reason"]) for outcome, proposals in lists.items() for p in proposals
        ]
        write_table(("Id", "Outcome", "Kind", "Reason"), rows)
        if options.dry_run:
            write_diff("".join(proposal.public()["diff"] for proposal in report.applied))
        counts = ", ".join(f"{len(proposals):,} {outcome}" for outcome, proposals in lists.items() if proposals)
        undo = "".join(f" `memtui undo {operation}` reverses it." for operation in report.operations)
        write(f"{counts or 'Nothing to do'}.{undo}")
        if usage := report.usage:
            cost = "" if usage["cost"] is None else f", ${usage['cost']:.4f}"
            tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
            write(f"{report.model}: {counted(report.calls, 'call')}, {tokens}{cost}.")
    for message in (*report.notes, *report.skipped, *(f"memtui: {error}" for error in report.errors)):
        say(message)


@contextmanager
def stage_progress() -> Iterator[Progress]:
    """One bar at a time, for whichever stage is running."""
    bars = {}
    with ExitStack() as shown:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in bars:
                shown.close()
                bars[stage] = shown.enter_context(progress_bar(stage))
            bars[stage](done, total)

        yield advance
