"""The commands that change memories. Each is one plan, so --dry-run shows exactly what would be written."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from memtui.changes.diff import diff_of
from memtui.changes.transfer import Destination
from memtui.cli import text_input
from memtui.cli.common import fresh_engine
from memtui.cli.output import say, write, write_diff, write_json
from memtui.engine import Engine, operations
from memtui.engine.core import Outcome
from memtui.engine.drafts import BLANK, Subject, subject_of
from memtui.engine.operations import Request
from memtui.errors import UsageError
from memtui.memory import Fields, Memory, Scope
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.shell import command_line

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


def change(options: Namespace, engine: Engine, request: Request[T]) -> Outcome[T]:
    return engine.change(*request, dry_run=options.dry_run)


def _one(options: Namespace, engine: Engine, request: Request[Memory]) -> None:
    outcome = change(options, engine, request)
    report(options, outcome, outcome.result.to_json(), outcome.result.id)


def _several(options: Namespace, engine: Engine, request: Request[list[Memory]]) -> None:
    outcome = change(options, engine, request)
    report(options, outcome, [memory.to_json() for memory in outcome.result])


def _by_ids(options: Namespace, operation: Callable[[Engine, list[Memory]], Request[list[Memory]]]) -> None:
    engine = fresh_engine(options)
    _several(options, engine, operation(engine, list(dict.fromkeys(map(engine.find, options.ids)))))


def add(options: Namespace) -> None:
    engine = fresh_engine(options)
    store = engine.stores[options.store or "claude"]
    where = Destination(
        store.name, options.scope or (Scope.USER if store.scopes == (Scope.USER,) else Scope.PROJECT), engine.here
    )
    subject = Subject(f"New memory '{options.name}'", BLANK, destination=where)
    with text_input.with_typed_body(engine, subject, _fields(options), keep=not options.dry_run) as fields:
        _one(options, engine, operations.add(engine, where, fields))


def edit(options: Namespace) -> None:
    given = _fields(options)._replace(index_line=options.index_line)
    if options.body_file not in (None, "-"):
        given = given._replace(body=text_input.body_from(options.body_file))
    engine = fresh_engine(options)
    memory = engine.find(options.id)

    def save(seen: Memory, wanted: Fields) -> None:
        _one(options, engine, operations.edit(engine, seen, wanted, expires=options.expires))

    if options.body_file == "-":
        subject = subject_of(memory, engine.stores[memory.store].editable(memory))
        with text_input.with_typed_body(engine, subject, given, keep=not options.dry_run) as fields:
            save(memory, fields)
    elif given.given() or options.expires is not None:
        save(memory, given)
    else:
        text_input.edit_outside(engine, memory, save, dry_run=options.dry_run)


def remove(options: Namespace) -> None:
    _by_ids(options, operations.trash)


def archive(options: Namespace) -> None:
    _by_ids(options, operations.archive)


def park(options: Namespace) -> None:
    _by_ids(options, partial(operations.park, parked=options.command == "park"))


def pin(options: Namespace) -> None:
    _by_ids(options, partial(operations.pin, pinned=options.command == "pin"))


def restore(options: Namespace) -> None:
    if bool(options.ids) == bool(options.folder):
        raise UsageError("Give the ids of memories, or --folder.")
    engine = fresh_engine(options, history=True)
    if options.folder:
        request = operations.restore_folder(engine, real_folder(options.folder))
    else:
        items = {item.memory.id: item for item in reversed(engine.trash() + engine.inactive())}
        chosen = engine.picked(options.ids, [item.memory for item in items.values()], " that can be restored")
        request = operations.restore(engine, [items[memory.id] for memory in chosen])
    _several(options, engine, request)


def link(options: Namespace) -> None:
    engine = fresh_engine(options)
    source, target = engine.find(options.id), engine.find(options.target)
    _one(
        options, engine, operations.link(engine, [source], options.predicate, target, present=options.command == "link")
    )


def transfer(options: Namespace) -> None:
    engine = fresh_engine(options)
    memory = engine.find(options.id)
    project = engine.project_at(options.to_project) if options.to_project else memory.project or engine.here
    own = memory.store if engine.stores[memory.store].scopes else engine.settings.save_store  # it may be read-only
    store = engine.stores[options.to_store or own]
    is_users = memory.scope == Scope.USER or store.scopes == (Scope.USER,)
    usual = "user" if is_users and not options.to_project else "project"
    to = Destination(store.name, options.to_scope or usual, project)
    outcome = change(options, engine, operations.transfer(engine, [memory], to, keep=options.command == "copy"))
    (arrived,) = outcome.result
    report(options, outcome, arrived.to_json(), arrived.id)


def promote(options: Namespace) -> None:
    from memtui.engine import promotion

    engine = fresh_engine(options)
    memories = list(dict.fromkeys(map(engine.find, options.ids)))
    path = promotion.target(engine, memories, options.to, engine.folder)
    outcome = change(options, engine, promotion.promote(engine, memories, path, options.heading))
    report(options, outcome, outcome.result.to_json() | {"diff": diff_of(outcome.plan.files, [])})


def undo(options: Namespace) -> None:
    outcome = fresh_engine(options).undo(
        options.operation, dry_run=options.dry_run, skip_conflicts=options.skip_conflicts
    )
    if outcome.result is None and not options.json:
        write(f"Operation {options.operation} is undone already." if options.operation else "Nothing to undo.")
    else:
        undone = outcome.result
        report(options, outcome, undone and undone.to_json(), f"operation {undone.id}" if undone else "")


def _fields(options: Namespace) -> Fields:
    return Fields(options.name, options.description, options.type, None if options.tag is None else tuple(options.tag))
