"""The commands that change memories. Each is one plan, so --dry-run shows exactly what would be written."""

import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any, TypeVar

from memtui.changes.diff import diff_of
from memtui.changes.transfer import Destination
from memtui.changes.transfer import transfer as stage_transfer
from memtui.cli.common import fresh_engine, open_engine
from memtui.cli.output import say, write, write_diff, write_json
from memtui.engine import Engine
from memtui.engine.core import Outcome, pick
from memtui.engine.describe import named
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Fields, Memory
from memtui.plan import MAX_FILE_BYTES, Plan
from memtui.shell import command_line
from memtui.stores.parking import set_parked

T = TypeVar("T")


def report(options: Namespace, outcome: Outcome[Any], data: object, ids: str = "") -> None:
    plan = outcome.plan
    if options.json:
        write_json(data)
    elif plan.empty and not outcome.operation:
        write("Nothing to change.")
    elif options.dry_run:
        write(f"Dry run: {plan.summary}")
        write_diff(diff_of(plan.files, plan.rows))
    else:
        write(f"{plan.summary}{ids and f' ({ids})'}")
    say_notes(plan)


def say_notes(plan: Plan) -> None:
    for note in plan.notes:
        say(note)
    for follow_up in plan.follow_ups:
        say(f"{follow_up.reason} Run in {follow_up.folder}: {command_line(follow_up.command)}")


def change(options: Namespace, engine: Engine, summary: str, stage: Callable[[Plan], T]) -> Outcome[T]:
    return engine.change(summary, stage, dry_run=options.dry_run)


def _one(options: Namespace, engine: Engine, summary: str, stage: Callable[[Plan], Memory]) -> None:
    outcome = change(options, engine, summary, stage)
    report(options, outcome, outcome.result.public(), outcome.result.id)


def _several(options: Namespace, verb: str, stage: Callable[[Engine, Plan, list[Memory]], list[Memory]]) -> None:
    engine = fresh_engine(options)
    memories = list(dict.fromkeys(map(engine.find, options.ids)))
    outcome = change(options, engine, f"{verb} {named(memories)}", lambda plan: stage(engine, plan, memories))
    report(options, outcome, [memory.public() for memory in outcome.result])


def add(options: Namespace) -> None:
    fields = _fields(options, "-")
    engine = fresh_engine(options)
    where = (options.store or "claude", options.scope, engine.here)
    _one(options, engine, f"Add '{options.name}'", lambda plan: engine.editor.create(plan, *where, fields))


def edit(options: Namespace) -> None:
    fields = _fields(options, options.body_file)._replace(index_line=options.index_line)
    engine = fresh_engine(options)
    memory = engine.find(options.id)

    def save(wanted: Fields) -> None:
        _one(options, engine, f"Edit {named([memory])}", lambda plan: engine.editor.edit(plan, memory, wanted))

    if fields.given():
        save(fields)
        return
    from memtui.engine.drafts import Draft, editor_command

    command = editor_command(engine.settings)
    engine.editor.current(Plan(engine.state), memory)  # refuse a read-only memory before any typing
    draft = Draft(memory, engine.stores[memory.store].editable(memory), engine.folders.data)
    while True:
        try:
            save(draft.edit(command) or Fields())
        except MemtuiError as error:
            if not draft.changed:
                draft.discard()
                raise
            if isinstance(error, UsageError) and sys.stdin.isatty():
                say(f"{error} Edit it again? [Y/n]")
                if sys.stdin.readline().lower() in ("\n", "y\n", "yes\n"):
                    continue
            error.args = (f"{error} Your text is in {draft.path}",)
            raise
        draft.discard()
        return


def remove(options: Namespace) -> None:
    def stage(engine: Engine, plan: Plan, memories: list[Memory]) -> list[Memory]:
        for memory in memories:
            engine.editor.trash(plan, memory)
        return [memory._replace(status="trashed") for memory in memories]

    _several(options, "Trash", stage)


def archive(options: Namespace) -> None:
    _several(options, "Archive", lambda engine, plan, memories: engine.editor.archive_all(plan, memories))


def park(options: Namespace) -> None:
    parked = options.command == "park"
    _several(options, options.command.title(), lambda engine, plan, some: set_parked(plan, engine.stores, some, parked))


def pin(options: Namespace) -> None:
    fields = Fields(pinned=options.command == "pin")
    verb = options.command.title()
    _several(options, verb, lambda engine, plan, memories: [engine.editor.edit(plan, m, fields) for m in memories])


def restore(options: Namespace) -> None:
    engine = fresh_engine(options, history=True)
    items = {item.memory.id: item for item in reversed(engine.trash() + engine.inactive())}
    memories = [item.memory for item in items.values()]
    chosen = list(
        dict.fromkeys(engine.selected(pick(prefix, memories, " that can be restored")) for prefix in options.ids)
    )

    def stage(plan: Plan) -> list[Memory]:
        return engine.editor.restore_all(plan, [items[memory.id] for memory in chosen])

    outcome = change(options, engine, f"Restore {named(chosen)}", stage)
    report(options, outcome, [memory.public() for memory in outcome.result])


def link(options: Namespace) -> None:
    engine = fresh_engine(options)
    source, target = engine.find(options.id), engine.find(options.target)

    def stage(plan: Plan) -> Memory:
        engine.editor.link(plan, source, options.predicate, target, options.command == "link")
        return source

    _one(options, engine, f"{options.command.title()} {named([source])} {options.predicate} {named([target])}", stage)


def transfer(options: Namespace) -> None:
    engine = fresh_engine(options)
    memory = engine.find(options.id)
    project = engine.project_at(options.to_project) if options.to_project else memory.project or engine.here
    scope = options.to_scope or ("user" if memory.scope == "user" and not options.to_project else "project")
    to = Destination(options.to_store or memory.store, scope, project)
    _one(
        options,
        engine,
        f"{options.command.title()} {named([memory])} to {to}",
        lambda plan: stage_transfer(engine.editor, plan, memory, to, keep=options.command == "copy"),
    )


def undo(options: Namespace) -> None:
    outcome = open_engine(options).undo(options.operation, dry_run=options.dry_run)
    if outcome.result is None and not options.json:
        write(f"Operation {options.operation} is undone already." if options.operation else "Nothing to undo.")
    else:
        undone = outcome.result
        report(options, outcome, undone and undone.public(), f"operation {undone.id}" if undone else "")


def _fields(options: Namespace, body_file: str | None) -> Fields:
    tags = None if options.tag is None else tuple(options.tag)
    return Fields(
        options.name, options.description, options.type, tags, None if body_file is None else _body(body_file)
    )


def _body(source: str) -> str:
    if source == "-":
        if sys.stdin.isatty():
            say("Type the body, then press Ctrl+D (Ctrl+Z and Enter on Windows).")
        data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    else:
        with open(source, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise MemtuiError("The body is over the limit of 8 MB for a memory file.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise MemtuiError(f"The body is not UTF-8 text (see byte {error.start}). Save it as UTF-8.") from None
