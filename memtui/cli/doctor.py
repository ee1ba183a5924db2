"""The doctor command."""

from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.finding_output import accepting, named, of_kind, write_findings
from memtui.cli.output import say, write_diff, write_json
from memtui.cli.writing import say_notes
from memtui.engine import Engine, review
from memtui.engine import doctor as checkup
from memtui.errors import UsageError
from memtui.review.finding import Decision, Finding, accepted
from memtui.review.preview import plan_diff
from memtui.review.report import finding_json
from memtui.text import counted


def doctor(options: Namespace) -> int:
    if options.keep and not options.accept:
        raise UsageError("--keep goes with --accept.")
    engine = fresh_engine(options, history=True)
    found = of_kind(options, checkup.findings(engine, engine.selection))
    if options.fix or options.accept or options.dismiss:
        handled = _change(engine, options, found)
        if options.dry_run:
            found = [finding for finding in found if finding.id not in handled]
        elif handled:
            engine.refresh()
            found = of_kind(options, checkup.findings(engine, engine.selection))
    if options.json:
        write_json(list(map(finding_json, found)))
    elif found:
        write_findings(engine, found, "doctor", whole=bool(options.kind), diffs=options.diff)
        safe = sum(finding.safe for finding in found)
        offer = f" `memtui doctor --fix` mends {safe:,} without losing anything." if safe else ""
        say(
            f"{counted(len(found), 'finding')}.{offer} `memtui review accept ID` applies a fix, and `reject` dismisses."
        )
    else:
        say("No findings.")
    return 1 if found else 0


def _change(engine: Engine, options: Namespace, found: list[Finding]) -> set[str]:
    """Carry out --fix, --accept and --dismiss, and return the ids of the findings that they settle."""
    asked = accepting(engine, named(options.accept, found), options.keep)
    asked += [Decision(finding, None) for finding in named(options.dismiss, found)]
    safe = [accepted(finding) for finding in found if options.fix and finding.safe]
    decisions = list({decision.finding.id: decision for decision in (*safe, *asked)}.values())
    report, plan, operation = engine.change(
        "", lambda plan: review.stage_decisions(engine, plan, decisions, "Doctor"), dry_run=options.dry_run
    )
    if operation:
        say(f"{plan.summary} (`memtui undo` reverses it)")
    elif plan.empty:
        say("Nothing to change.")
    else:
        say(f"Dry run: {plan.summary}")
        (say if options.json else write_diff)(plan_diff(plan))
    for why in report.skipped:
        say(why)
    say_notes(plan)
    return {finding.id for finding in (*report.applied, *report.rejected)}
