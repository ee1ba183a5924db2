"""The loads command."""

import os
import shutil
import sys
from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.output import say, styled, write, write_json, write_table
from memtui.doctor.context import titled
from memtui.doctor.index_budget import IndexBudget, bar, verdict
from memtui.engine import Engine, loading_overview
from memtui.engine.describe import project_name, tilde
from memtui.engine.loading import HEADINGS, Launch
from memtui.engine.loading_overview import Overview
from memtui.loading.contract import When
from memtui.memory import grouped
from memtui.secrets import redact
from memtui.text import counted, one_line, printable, tokens

LISTED = 3
OTHER_LINES = 6  # of a screen: the heading, the advice and the prompt
INDENT = " " * 20  # the width of the two figures


def loads(options: Namespace) -> None:
    engine = fresh_engine(options)
    if options.agent:
        shown = loading_overview.of_agent(engine, options.agent, _launch_folder(engine, options.project), options.store)
    else:
        shown = loading_overview.of_used_agents(engine, engine.selection, options.project or "").brief()
    if options.json:
        write_json(shown.to_json())
    else:
        if sys.stdout.isatty() and len({launch.project for launch in shown.launches if launch.project}) > 1:
            _write_totals(shown)
        else:
            for launch in shown.launches:
                _write_launch(shown, launch, explain=bool(options.agent))
        _say_next_step(shown, options)
    for remark in dict.fromkeys(launch.remark for launch in shown.launches if launch.remark):
        say(remark)


def _launch_folder(engine: Engine, named: str | None) -> str:
    """Return the folder itself, or the project's folder for a store's own name of it."""
    if named and not os.path.exists(named) and os.path.basename(named) == named and os.path.isabs(engine.here):
        return engine.here if os.path.isdir(engine.here) else named
    return named or os.curdir


def _say_next_step(shown: Overview, options: Namespace) -> None:
    if not shown.launches:
        say("No agent that you use loads anything here.")
    elif not options.agent:
        say("`memtui loads --agent AGENT --project DIR` adds what loads later or never.")
    if any(budget.unindexed for launch in shown.launches for budget in shown.budgets_in(launch)):
        say("Of the unindexed memories, `memtui doctor` reports only those that seem to be left out by accident.")
    if not all(budget.load.fits for launch in shown.launches for budget in shown.budgets_in(launch)):
        say("`memtui doctor` proposes which lines to park.")


def _write_totals(shown: Overview) -> None:
    """Print a line for each project and agent that fits the screen: those that lose something, then the dearest."""
    rows = []
    for launch in shown.launches:
        budgets, losses = shown.budgets_in(launch), sum(bool(row.loss) for row in launch.rows)
        past = sum(len(budget.past) for budget in budgets)
        lost = counted(past, "memory", "memories") if past else counted(losses, "file") if losses else ""
        fullest = f"{max(budget.load.share for budget in budgets):4.0%}" if budgets else ""
        name = project_name(launch.project) if launch.project else "any folder"
        rows.append((bool(lost), launch.tokens, (name, launch.label, f"{launch.tokens:7,}", fullest, lost)))
    room = max(shutil.get_terminal_size().lines - OTHER_LINES, LISTED)
    lines = [line for *_, line in sorted(rows, reverse=True)]
    write_table(("Project", "Agent", " Tokens", "Index", "Not loaded"), lines[:room])
    more = f"… and {len(lines) - room:,} more. " if lines[room:] else ""
    print(styled(f"{more}`memtui loads --project DIR` gives the cost by file.", "2"))


def _write_launch(shown: Overview, launch: Launch, *, explain: bool) -> None:
    where = tilde(launch.folder) if launch.project else "any folder"
    print(styled(printable(f"{launch.label} in {one_line(where)}"), "1"))
    for when, rows in grouped(launch.rows, lambda row: row.when).items():
        columns = "" if when is When.NEVER else f"{'tokens':>8}{'bytes':>10}"
        print(styled(f"{columns:20}{HEADINGS[when]}", "2"))
        for row in rows:
            figures = "" if when is When.NEVER else f"{tokens(row.text):8,}{row.size:10,}"
            write(f"{figures:20}{one_line(launch.short(row))}")
            if explain or row.loss or when is When.NEVER:
                print(styled(printable(f"{INDENT}  {one_line(redact(row.reason))}"), "33" if row.loss else "2"))
            if row.path in shown.budgets:
                _write_budget(shown.budgets[row.path])
    print(f"  {launch.total}\n")


def _write_budget(budget: IndexBudget) -> None:
    meter = styled(f"{bar(budget.load, 10)} {budget.load.share:.0%}", None if budget.load.fits else "31")
    size, *more = verdict(budget)
    print(f"{INDENT}  {meter}  {size}")
    for line in more:
        write(f"{INDENT}  {line}")
    for label, memories in (("not loaded", budget.past), ("unindexed", budget.unindexed)):
        for memory in memories[:LISTED]:
            write(f"{INDENT}    {memory.id}  {label}  {titled(memory)}")
        if memories[LISTED:]:
            write(f"{INDENT}    … and {len(memories) - LISTED:,} more, which --json lists")
