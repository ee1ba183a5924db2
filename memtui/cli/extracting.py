"""The extract and source commands."""

import time
from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.dreaming import print_report, stage_progress
from memtui.cli.output import say, styled, write, write_json
from memtui.engine import Engine, extraction, provenance
from memtui.errors import UsageError
from memtui.search.selection import Selection
from memtui.transcripts.turns import AGENTS

BEFORE, AFTER = 2, 3  # turns around the source; --json gives more


def extract(options: Namespace) -> int:
    if options.all and options.project:
        raise UsageError("Give --all or --project, not both.")
    engine = Engine(folder=options.project)
    with stage_progress() as progress:
        report = extraction.extract(
            engine,
            Selection(None if options.all else engine.here, options.store),
            unattended=True,
            model=options.model,
            days=options.days,
            max_calls=options.max_calls,
            timeout=options.timeout,
            dry_run=options.dry_run,
            progress=progress,
            announce=say,
        )
    print_report(options, report)
    if report.pending and not options.json and not options.dry_run:
        say("`memtui review` lists what waits.")
    return 1 if report.errors else 0


def source(options: Namespace) -> None:
    engine = fresh_engine(options)
    found = provenance.source_of(engine, engine.find(options.id))
    if options.json:
        write_json(found.public())
        return
    write(f"{AGENTS[found.agent or '']}, conversation {found.conversation}")
    write(found.path or "The agent no longer has its transcript.")
    if found.quote:
        write(f'\nYou said on {_when(found.time or 0)}: "{found.quote}"')
    for repeat in found.repeats:
        write(f'And again on {_when(repeat["time"])}: "{repeat["quote"]}"')
    for number, turn in enumerate(found.turns):
        if -BEFORE <= number - (found.at or 0) <= AFTER:
            is_source = number == found.at
            print(styled(f"\n{'>' if is_source else ' '} {turn.role}  {_when(turn.time)}", "1" if is_source else "2"))
            write("\n".join(f"    {line}" for line in turn.text.split("\n")))


def _when(moment: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(moment))
