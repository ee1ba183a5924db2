"""The dream, review and evaluate commands."""

import os
from argparse import Namespace
from collections.abc import Sequence

from memtui.cli.common import fresh_engine, named
from memtui.cli.output import say, write, write_diff, write_json, write_table
from memtui.cli.reports import print_report, run_unattended, stage_progress
from memtui.engine import Engine, dreams
from memtui.engine.core import pick
from memtui.engine.dreams import Decision, Proposal
from memtui.errors import UsageError
from memtui.search.selection import Selection
from memtui.text import counted


def dream(options: Namespace) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on small matrices, threads only wait for each other
    return run_unattended(options, "dream", dreams.dream, apply=options.apply, if_due=options.if_due)


def review(options: Namespace) -> int:
    if options.action and not options.ids:
        raise UsageError(f"Name the proposals to {options.action}. `memtui review` lists them.")
    if options.keep and (options.action != "accept" or len(options.ids) != 1):
        raise UsageError("--keep goes with `review accept` and one proposal.")
    engine = fresh_engine(options)
    proposals = dreams.waiting(engine, Selection(options.project and engine.here, options.store))
    if options.action:
        chosen = named(options.ids, proposals, "waiting proposal", "Its memories may have changed.")
        decisions = [Decision(proposal, options.action) for proposal in chosen]
        if options.keep:
            keep = Decision(chosen[0], "keep", pick(options.keep, list(chosen[0].memories), " in that proposal").id)
            # The queued diff is of no such choice.
            decisions = [keep._replace(proposal=chosen[0]._replace(diff=dreams.preview(engine, keep)))]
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
