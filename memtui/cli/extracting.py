"""The extract and source commands."""

import time
from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.output import say, styled, write, write_json
from memtui.cli.proposal_output import run_unattended
from memtui.engine import extraction, provenance
from memtui.transcripts.turns import SOURCES

BEFORE, AFTER = 2, 3  # turns around the source; --json gives more


def extract(options: Namespace) -> int:
    return run_unattended(options, "extract", extraction.extract, days=options.days, announce=say)


def source(options: Namespace) -> None:
    engine = fresh_engine(options)
    found = provenance.source_of(engine, engine.find(options.id))
    if options.json:
        write_json(found.to_json())
        return
    write(f"{SOURCES[found.agent or '']}, conversation {found.conversation}")
    write(found.path or "The agent no longer has its transcript.")
    if found.branch:
        write(f"On the branch {found.branch}")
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
