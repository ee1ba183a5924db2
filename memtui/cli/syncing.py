"""The sync, export and import commands."""

import sys
from argparse import Namespace

from memtui.cli.common import fresh_engine
from memtui.cli.output import agrees, say, write, write_json
from memtui.engine import Engine, operations, syncing
from memtui.engine.sync_messages import first_run, outcome
from memtui.engine.sync_rounds import SyncReport
from memtui.errors import UsageError


def sync(options: Namespace) -> None:
    attended = sys.stdin.isatty()

    def confirm(address: str, report: SyncReport) -> bool:
        say("\n".join(first_run(address, report)))
        return options.yes or not attended or agrees("Go on?", False)

    engine = Engine(folder=options.project)
    if options.allow:
        if options.dry_run:
            raise UsageError("--allow cannot be tried with --dry-run.")
        engine.change(*operations.allow_sending(options.allow))
    report = syncing.sync(engine, options.remote, agrees=confirm, attended=attended, dry_run=options.dry_run)
    _print(options, report, ("Sent", "Received"))


def export(options: Namespace) -> None:
    from memtui.engine import exporting

    _print(options, exporting.export(fresh_engine(options), options.file, dry_run=options.dry_run), ("Exported", ""))


def import_(options: Namespace) -> None:
    from memtui.engine import exporting

    report = exporting.import_from(fresh_engine(options), options.file, dry_run=options.dry_run)
    _print(options, report, ("", "Imported"))


def _print(options: Namespace, report: SyncReport, verbs: tuple[str, str]) -> None:
    if options.json:
        write_json(report.to_json())
    else:
        write("Dry run. " * options.dry_run + "\n".join(outcome(report, *verbs, "`memtui review` shows")))
    for note in report.notes:
        say(note)
