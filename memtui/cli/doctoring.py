"""The doctor and loads commands."""

import sys
from argparse import Namespace
from itertools import groupby

from memtui.cli.common import fresh_engine, named
from memtui.cli.output import say, styled, write, write_diff, write_json
from memtui.cli.writing import say_notes
from memtui.doctor.finding import Finding
from memtui.doctor.loads import Budget, bar, verdict
from memtui.doctor.patient import titled
from memtui.doctor.preview import preview
from memtui.engine import Engine, checkup
from memtui.engine.describe import project_name, tilde
from memtui.plan import Plan
from memtui.search.selection import Selection
from memtui.text import counted, printable


def doctor(options: Namespace) -> int:
    engine = fresh_engine(options)
    within = Selection(options.project and engine.here, options.store)
    found = checkup.findings(engine, within)
    if options.fix or options.accept or options.dismiss:
        handled = _change(engine, options, found)
        if options.dry_run:
            found = [finding for finding in found if finding.id not in handled]
        elif handled:
            engine.refresh()
            found = checkup.findings(engine, within)
    if options.json:
        write_json([finding.public() for finding in found])
    else:
        _write_findings(found)
    return 1 if found else 0


def _change(engine: Engine, options: Namespace, found: list[Finding]) -> set[str]:
    hint = "`memtui doctor` lists them."
    accepted, dismissed = (named(given, found, "finding", hint) for given in (options.accept, options.dismiss))
    safe = [finding for finding in found if options.fix and finding.safe and finding not in dismissed]

    def stage(plan: Plan) -> list[Finding]:
        fixed = checkup.stage_fixes(engine, plan, accepted, safe)
        checkup.stage_dismissal(plan, dismissed)
        return fixed + dismissed

    handled, plan, operation = engine.change("", stage, dry_run=options.dry_run)
    if operation:
        say(f"{plan.summary} (`memtui undo` reverses it)")
    elif plan.empty:
        say("Nothing to change.")
    else:
        say(f"Dry run: {plan.summary}")
        moves, diff = preview(plan)
        (say if options.json else write_diff)("".join(f"Moves to {path}\n" for path in moves) + diff)
    say_notes(plan)
    return {finding.id for finding in handled}


def _write_findings(found: list[Finding]) -> None:
    for _, run in groupby(found, lambda finding: (finding.code, finding.fix or finding.id)):
        group = list(run)
        for finding in group:
            print(styled(finding.id, "2"), styled(finding.code, "1"), printable(finding.message), sep="  ")
        last = group[-1]
        fix = last.fix and f"Fix ({'--fix' if last.safe else f'--accept {last.id}'}): {last.fix.summary}."
        place = tilde(last.shelf.root if group[1:] else last.path)
        for line in filter(None, (place, *last.evidence, fix, last.advice)):
            write(f"{'':10}{line}")
    sys.stdout.flush()
    safe = sum(finding.safe for finding in found)
    offer = f" `memtui doctor --fix` mends {safe:,} without losing anything." if safe else ""
    say(f"{counted(len(found), 'finding')}.{offer}" if found else "No findings.")


def loads(options: Namespace) -> None:
    engine = fresh_engine(options)
    budgets = checkup.budgets(engine, Selection(options.project and engine.here, options.store))
    if options.json:
        write_json([budget.public() for budget in budgets])
        return
    for budget in budgets:
        _write_budget(budget)
    if not budgets:
        say("No store here has an index that an agent loads.")
    elif any(not budget.load.fits or budget.unindexed for budget in budgets):
        say("`memtui doctor --fix` makes a project's index fit and lists what is missing, without losing anything.")


def _write_budget(budget: Budget) -> None:
    name = project_name(budget.project) if budget.project else "user"
    meter = styled(f"{bar(budget.load, 20)} {budget.load.share:4.0%}", None if budget.load.fits else "31")
    print(meter, styled(printable(name), "1"), printable(tilde(budget.path)), sep="  ")
    for line in verdict(budget):
        write(f"    {line}")
    for label, memories in (("not loaded", budget.past), ("unindexed", budget.unindexed)):
        for memory in memories:
            write(f"      {memory.id}  {label}  {titled(memory)}")
