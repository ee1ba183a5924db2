"""`history`, `activity` and `purge`."""

import math
import sys
from argparse import Namespace

from memtui.changes.history.changes import Change
from memtui.cli.common import fresh_engine, read_use, without_use_on_failure
from memtui.cli.output import say, write, write_diff, write_json, write_table
from memtui.cli.writing import change as make_change
from memtui.cli.writing import report, say_notes
from memtui.engine import Engine, operations
from memtui.engine import history as histories
from memtui.engine.describe import age, named, tilde
from memtui.engine.operations import Request
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Memory
from memtui.secrets import redact
from memtui.text import counted

LONGEST_SECRET = 100_000


def history(options: Namespace) -> None:
    if options.show and options.revert:
        raise UsageError("Give --show or --revert, not both.")
    engine = fresh_engine(options, history=True)
    (memory,) = _present_or_trashed(engine, [options.id])
    with without_use_on_failure():
        read_use(engine)
    changes = histories.versions_of(engine, memory)
    if wanted := options.show or options.revert:
        change = next((change for change in changes if str(change.version.id) == wanted), None)
        if change is None:
            raise MemtuiError(f"'{memory.title}' has no version '{wanted}'. `memtui history {memory.id}` lists them.")
        if options.revert:
            _revert(options, engine, operations.restore_version(engine, memory, change, changes[0]), change)
        elif options.json:
            write_json(change.to_json() | {"diff": change.diff})
        else:
            write_diff(change.diff)
    elif options.json:
        write_json([change.to_json() for change in changes])
    else:
        rows = [(*_facts(change), change.title, _conversation(change)) for change in changes]
        write_table(("Version", "When", "By", "What", "Title", "Conversation"), rows, "No version of it could be kept.")


def activity(options: Namespace) -> None:
    engine = fresh_engine(options, history=True)
    if options.revert:
        change = histories.change_numbered(engine, options.revert)
        _revert(options, engine, operations.revert_change(engine, change), change)
        return
    with without_use_on_failure():
        read_use(engine)
    found = histories.activity(engine, since=-math.inf if options.all and options.since is None else options.since)
    changes = [change for change in found if _is_selected(engine, change)]
    if options.json:
        write_json([change.to_json() | {"seen": not change.unseen, "diff": change.diff} for change in changes])
    else:
        rows = [
            (*_facts(change), change.title, tilde(change.version.path), _conversation(change)) for change in changes
        ]
        empty = "No one else has changed anything yet." if options.all else "Nothing changed since you last looked."
        empty = empty if options.since is None else "No one else has changed anything since then."
        write_table(("Change", "When", "By", "What", "Title", "File", "Conversation"), rows, empty)
    if not options.dry_run:
        histories.mark_seen(engine, changes)


def purge(options: Namespace) -> int:
    from memtui.engine import purge as purging

    if options.project:
        raise UsageError("A purge reaches every project, so it takes no --project.")
    if bool(options.ids) == options.secret:
        raise UsageError("Give the ids of memories, or --secret and the text on stdin.")
    if not (options.yes or options.dry_run or sys.stdin.isatty()):
        raise UsageError("A purge cannot be undone, and there is no terminal to ask on. Add --yes.")
    secret = _secret() if options.secret else ""
    engine = fresh_engine(options, history=True)
    memories = _present_or_trashed(engine, options.ids)
    target, what = (memories, named(memories)) if memories else (secret, "the text")
    if not (options.yes or options.dry_run):
        files = purging.purge(engine, target, dry_run=True).files
        say("\n".join([f"This removes {what} for good, from the trash, history, journal and cache too.", *files]))
        say(f"{counted(len(files), 'file')} in the stores will change. It cannot be undone. Purge? [y/N]")
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise MemtuiError("Cancelled. Nothing was changed.")
    done = purging.purge(engine, target, dry_run=options.dry_run)
    transcripts = purging.transcripts_holding(engine, done)
    if options.json:
        write_json(done.to_json() | {"memories": [memory.id for memory in memories], "transcripts": transcripts})
    else:
        write(
            f"Dry run: purge {what} from memtui's data and {counted(len(done.files), 'file')}"
            if options.dry_run
            else str(done)
        )
        lists = {
            "Memories:": [f"{memory.id} {redact(memory.title)}" for memory in memories],
            "Files:": done.files,
            "These say some of the same, and stay:": done.holders,
            "Transcripts that still hold it, which memtui never changes:": transcripts,
        }
        for heading, items in lists.items():
            if items:
                write("\n  ".join([heading, *items]))
    say_notes(done.plan)
    return 0 if done.complete else 1


def _present_or_trashed(engine: Engine, prefixes: list[str]) -> list[Memory]:
    trashed = [item.shown for item in engine.trash()] if prefixes else []
    found = (engine.catalog.with_prefix(prefix.lower()) for prefix in prefixes)
    candidates = [*(memory for some in found for memory in some.values()), *trashed]
    return engine.picked(prefixes, candidates)


def _is_selected(engine: Engine, change: Change) -> bool:
    place = change.memory or change.collection
    return engine.selection.covers(place.store, place.home and engine.projects.project_of(place.home))


def _facts(change: Change) -> tuple[object, ...]:
    return change.version.id, age(change.version.time, short=False), change.actor, change.kind


def _conversation(change: Change) -> str | None:
    return change.author.conversation if change.author else None


def _revert(options: Namespace, engine: Engine, request: Request[None], change: Change) -> None:
    outcome = make_change(options, engine, request)
    report(options, outcome, change.to_json() | {"operation": outcome.operation and outcome.operation.id})


def _secret() -> str:
    """Never an argument, which would put it in the shell's history."""
    if sys.stdin.isatty():
        from getpass import getpass

        try:
            return getpass("The text to purge (not shown): ")
        except EOFError:
            raise MemtuiError("Cancelled. Nothing was changed.") from None
    data = sys.stdin.buffer.read(LONGEST_SECRET + 1)
    if len(data) > LONGEST_SECRET:
        raise UsageError(f"The text to purge is over the limit of {LONGEST_SECRET:,} bytes.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError("The text to purge is not UTF-8.") from None
