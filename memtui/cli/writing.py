"""The commands that change memories. Each is one plan, so --dry-run shows exactly what would be written."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any, TypeVar

from memtui.changes.diff import diff_of
from memtui.changes.transfer import Destination
from memtui.changes.transfer import transfer as stage_transfer
from memtui.cli import drafting
from memtui.cli.common import fresh_engine
from memtui.cli.output import say, write, write_diff, write_json
from memtui.engine import Engine
from memtui.engine.core import Outcome
from memtui.engine.describe import named
from memtui.engine.drafts import BLANK, Subject, subject_of
from memtui.errors import UsageError
from memtui.identity.annotations import annotate
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.projects import real_folder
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
    engine = fresh_engine(options)
    where = Destination(options.store or "claude", options.scope, engine.here)
    subject = Subject(f"New memory '{options.name}'", BLANK, destination=where)
    with drafting.with_typed_body(engine, subject, _fields(options), keep=not options.dry_run) as fields:
        _one(options, engine, f"Add '{options.name}'", lambda plan: engine.editor.create(plan, *where, fields))


def edit(options: Namespace) -> None:
    given = _fields(options)._replace(index_line=options.index_line)
    if options.body_file not in (None, "-"):
        given = given._replace(body=drafting.body_from(options.body_file))
    engine = fresh_engine(options)
    memory = engine.find(options.id)

    def save(seen: Memory, wanted: Fields) -> None:
        def stage(plan: Plan) -> Memory:
            if options.expires is not None:
                annotate(plan, seen, expires=options.expires)
            return engine.editor.edit(plan, seen, wanted)

        _one(options, engine, f"Edit {named([memory])}", stage)

    if options.body_file == "-":
        subject = subject_of(memory, engine.stores[memory.store].editable(memory))
        with drafting.with_typed_body(engine, subject, given, keep=not options.dry_run) as fields:
            save(memory, fields)
    elif given.given() or options.expires is not None:
        save(memory, given)
    else:
        drafting.edit_outside(engine, memory, save, dry_run=options.dry_run)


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
    from memtui.changes.history import vanished

    if bool(options.ids) == bool(options.folder):
        raise UsageError("Give the ids of memories, or --folder.")
    engine = fresh_engine(options, history=True)
    if options.folder:
        root = real_folder(options.folder)
        summary = f"Restore everything in {root}"
        outcome = change(options, engine, summary, lambda plan: vanished.restore_shelf(engine.editor, plan, root))
        report(options, outcome, [memory.public() for memory in outcome.result])
        return
    items = {item.memory.id: item for item in reversed(engine.trash() + engine.inactive())}
    chosen = engine.picked(options.ids, [item.memory for item in items.values()], " that can be restored")

    def stage(plan: Plan) -> list[Memory]:
        return vanished.restore_all(engine.editor, plan, [items[memory.id] for memory in chosen])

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
    outcome = fresh_engine(options).undo(
        options.operation, dry_run=options.dry_run, skip_conflicts=options.skip_conflicts
    )
    if outcome.result is None and not options.json:
        write(f"Operation {options.operation} is undone already." if options.operation else "Nothing to undo.")
    else:
        undone = outcome.result
        report(options, outcome, undone and undone.public(), f"operation {undone.id}" if undone else "")


def _fields(options: Namespace) -> Fields:
    return Fields(options.name, options.description, options.type, None if options.tag is None else tuple(options.tag))
