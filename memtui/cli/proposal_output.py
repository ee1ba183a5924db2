"""What the commands that make or decide proposals have in common."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any

from memtui.cli.common import fresh_engine
from memtui.cli.output import progress_bar, say, write, write_diff, write_json, write_table
from memtui.engine import Engine, review
from memtui.engine.describe import project_name
from memtui.errors import UsageError
from memtui.memory import grouped
from memtui.review.finding import Finding
from memtui.review.report import Progress, Report
from memtui.search.selection import Selection
from memtui.secrets import redact
from memtui.text import counted


def run_unattended(options: Namespace, job: str, run: Callable[..., Report], **more: Any) -> int:
    """A dream or an extraction, on this project or with --all on every one."""
    if options.all and options.project:
        raise UsageError("Give --all or --project, not both.")
    engine = fresh_engine(options, history=True)
    with stage_progress() as progress:
        report = run(
            engine,
            Selection(None if options.all else engine.here, options.store),
            unattended=True,
            model=options.model or engine.settings.model_for(job),
            max_calls=options.max_calls,
            timeout=options.timeout,
            dry_run=options.dry_run,
            progress=progress,
            **more,
        )
    if engine.finder.problem:
        say(engine.finder.problem)
    print_report(engine, options, report)
    if report.pending and not options.json and not options.dry_run:
        say("`memtui review` lists what waits, and the app shows it side by side.")
    return 1 if report.errors else 0


def print_report(engine: Engine, options: Namespace, report: Report) -> None:
    if options.json:
        write_json(report._replace(pending=review.with_diffs(engine, report.pending)).to_json())
    else:
        done = "would apply" if options.dry_run else "applied"
        lists = {done: report.applied, "waiting": report.pending, "rejected": report.rejected}
        write_table(("Id", "Outcome", "Kind", "Reason"), [row for part in lists.items() for row in _rows(*part)])
        if options.dry_run:
            write_diff("".join(dict.fromkeys(finding.diff for finding in report.applied)))
        counts = ", ".join(f"{len(proposals):,} {outcome}" for outcome, proposals in lists.items() if proposals)
        undo = "".join(f" `memtui undo {operation}` reverses it." for operation in report.operations)
        write(f"{counts or 'Nothing to do'}.{undo}")
        if usage := report.usage:
            cost = "" if usage["cost"] is None else f", ${usage['cost']:.4f}"
            tokens = f"{usage['input_tokens']:,} tokens in, {usage['output_tokens']:,} out"
            write(f"{report.model}: {counted(report.calls, 'call')}, {tokens}{cost}.")
    for message in (*report.notes, *report.skipped, *(f"memtui: {error}" for error in report.errors)):
        say(message)


def _rows(outcome: str, findings: Sequence[Finding]) -> Iterator[tuple[str, ...]]:
    """Yield a row for each finding or, on a terminal, one for those of one kind in one folder."""
    for group in grouped(
        findings, lambda f: (f.code, f.collection.root) if sys.stdout.isatty() and f.options else f.id
    ).values():
        first = group[0]
        if len(group) == 1:
            yield first.id, outcome, first.code, redact(first.message)
        else:
            yield (
                "",
                outcome,
                first.code,
                f"{len(group):,} in {project_name(first.projects[0]) if first.projects else 'the user scope'}",
            )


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
