"""The changes that a person can ask for, the same in the app and on the command line.

Each function returns a `Request`, which `Engine.change(*request)` shows or applies as one operation.
"""

import os
from collections import abc
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from memtui.changes import transfer as transfers
from memtui.changes.history import deleted_folders, revert
from memtui.changes.transfer import Destination
from memtui.changes.trash import Trashed
from memtui.engine import project_management
from memtui.engine.core import Engine
from memtui.engine.describe import named, project_name
from memtui.engine.exposure import note_exposure
from memtui.errors import MemtuiError
from memtui.identity.annotations import annotate
from memtui.memory import Collection, Fields, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.stores import parking
from memtui.stores.reordering import Direction, move_entry
from memtui.text import counted

if TYPE_CHECKING:
    from memtui.changes.history.changes import Change

T = TypeVar("T")


class Request(NamedTuple, Generic[T]):
    summary: str  # for the user, and for the journal
    stage: Callable[[Plan], T]


def add(
    engine: Engine, to: Destination, fields: Fields, *, sensitive: bool = False, source: Destination | None = None
) -> Request[Memory]:
    """Add a memory. `source` is the place of the memory that its text comes from, if any."""

    def stage(plan: Plan) -> Memory:
        made = engine.editor.create(plan, *to, fields, sensitive=sensitive)
        if source and not made.sensitive:
            note_exposure(engine, plan, source, to)
        return made

    return Request(f"Add '{fields.name}'", stage)


def edit(engine: Engine, seen: Memory, fields: Fields, *, expires: str | None = None) -> Request[Memory]:
    """Change fields of a memory as the user saw it. An empty `expires` removes its last day."""

    def stage(plan: Plan) -> Memory:
        if expires is not None:
            annotate(plan, seen, expires=expires)
        return engine.editor.edit(plan, seen, fields)

    return Request(f"Edit {named([seen])}", stage)


def trash(engine: Engine, memories: list[Memory]) -> Request[list[Memory]]:
    def stage(plan: Plan) -> list[Memory]:
        # Removing a file rewords the facts that link to it, so those go first.
        for memory in sorted(memories, key=lambda memory: memory.kind != MemoryKind.INDEX_LINE):
            engine.editor.trash(plan, memory)
        return [memory._replace(status=Status.TRASHED) for memory in memories]

    return Request(f"Trash {named(memories)}", stage)


def archive(engine: Engine, memories: list[Memory]) -> Request[list[Memory]]:
    return Request(f"Archive {named(memories)}", lambda plan: engine.editor.archive_all(plan, memories))


def restore(engine: Engine, items: list[Trashed]) -> Request[list[Memory]]:
    """Bring back what is trashed or archived. A deleted folder comes back whole if all of it is asked for."""
    summary = f"Restore {named([item.memory for item in items])}"
    return Request(summary, lambda plan: deleted_folders.restore_all(engine.editor, plan, items))


def restore_folder(engine: Engine, root: str) -> Request[list[Memory]]:
    return Request(
        f"Restore everything in {root}", lambda plan: deleted_folders.restore_collection(engine.editor, plan, root)
    )


def park(engine: Engine, memories: list[Memory], *, parked: bool) -> Request[list[Memory]]:
    summary = f"{'Park' if parked else 'Unpark'} {named(memories)}"
    return Request(summary, lambda plan: parking.set_parked(plan, engine.stores, memories, parked))


def park_entries(
    engine: Engine, collection: Collection, project: str | None, entries: abc.Collection[str]
) -> Request[object]:
    summary = f"Park {counted(len(entries), 'entry', 'entries')} of {project_name(project or 'the user')}"
    return Request(summary, lambda plan: parking.park(plan, engine.stores[collection.store], collection, entries))


def reorder(index: str, entries: list[str], direction: Direction) -> Request[None]:
    """Move these entries of an index, which are given in its order and keep that order."""

    def stage(plan: Plan) -> None:
        for entry in entries if direction is Direction.UP else reversed(entries):
            move_entry(plan, index, entry, direction, entries)

    way = {Direction.UP: "up", Direction.DOWN: "down", Direction.TOP: "to the top"}[direction]
    return Request(f"Move {counted(len(entries), 'line')} of the index {way}", stage)


def pin(engine: Engine, memories: list[Memory], *, pinned: bool) -> Request[list[Memory]]:
    summary, fields = f"{'Pin' if pinned else 'Unpin'} {named(memories)}", Fields(pinned=pinned)
    return Request(summary, lambda plan: [engine.editor.edit(plan, memory, fields) for memory in memories])


def retype(engine: Engine, memories: list[Memory], kind: str) -> Request[list[Memory]]:
    summary, fields = f"Retype {named(memories)} as {kind}", Fields(type=kind)
    return Request(summary, lambda plan: [engine.editor.edit(plan, memory, fields) for memory in memories])


def link(engine: Engine, sources: list[Memory], predicate: str, target: Memory, *, present: bool) -> Request[Memory]:
    def stage(plan: Plan) -> Memory:
        for source in sources:
            engine.editor.link(plan, source, predicate, target, present)
        return sources[0]

    relation = predicate.lower().replace("_", " ")
    return Request(f"{'Link' if present else 'Unlink'} {named(sources)} {relation} {named([target])}", stage)


def transfer(engine: Engine, memories: list[Memory], to: Destination, *, keep: bool) -> Request[list[Memory]]:
    """Move memories to another store, scope or project, or with `keep` copy them."""
    place = "User scope" if to.scope == Scope.USER else project_name(to.project or "")
    summary = f"{'Copy' if keep else 'Move'} {named(memories)} to {place} · {engine.stores[to.store].label}"

    def stage(plan: Plan) -> list[Memory]:
        made = [transfers.transfer(engine.editor, plan, memory, to, keep=keep) for memory in memories]
        for old, new in zip(memories, made, strict=True):
            if not new.sensitive:
                note_exposure(engine, plan, Destination.of(old), Destination.of(new))
        return made

    return Request(summary, stage)


def revert_change(engine: Engine, change: "Change") -> Request[None]:
    """Take back one change that someone else made."""
    return revert_changes(engine, [change])


def revert_changes(engine: Engine, changes: list["Change"]) -> Request[None]:
    """Take back changes that others made, as one operation."""
    first, titles = changes[0], list(dict.fromkeys(f"'{change.title[:60]}'" for change in changes))
    summary = f"Revert change {first.version.id}: {titles[0]} was {first.kind}"
    if changes[1:]:
        summary = f"Revert {len(changes):,} changes to {', '.join(titles[:3])}{', …' if titles[3:] else ''}"
    return Request(summary, lambda plan: revert.revert_changes(engine.editor, plan, changes, engine.trash()))


def restore_version(engine: Engine, memory: Memory, change: "Change", newest: "Change") -> Request[None]:
    """Give a memory the text that it had after a change."""
    if memory.status == Status.TRASHED:
        raise MemtuiError(f"'{memory.title}' is in the trash. Restore it first.")
    summary = f"Revert '{memory.title[:60]}' to version {change.version.id}"
    return Request(summary, lambda plan: revert.restore_version(engine.editor, plan, memory, change, newest))


def assign_project(engine: Engine, name: str, folder: str) -> Request[object]:
    summary = f"Assign project '{name}' to '{folder}'"
    return Request(summary, lambda plan: project_management.assign(engine, plan, name, folder))


def allow_sending(files: list[str]) -> Request[object]:
    from memtui.sync.screening import allow

    paths = [os.path.abspath(os.path.expanduser(file)) for file in files]

    def stage(plan: Plan) -> None:
        for path in paths:
            allow(plan, path)

    return Request(f"Let sync send {counted(len(paths), 'file')}", stage)


def name_project(engine: Engine, project: str, name: str) -> Request[object]:
    return Request(f"Name project '{project}' '{name}'", lambda plan: project_management.name(plan, project, name))


def create_project(engine: Engine, store: str | None, name: str) -> Request[object]:
    return Request(f"Create project '{name}'", lambda plan: project_management.create(engine, plan, store, name))


def rename_project(engine: Engine, old: str, new: str) -> Request[object]:
    return Request(f"Rename project '{old}' to '{new}'", lambda plan: project_management.rename(engine, plan, old, new))


def delete_project(engine: Engine, name: str, confirmation: str) -> Request[object]:
    return Request(f"Delete project '{name}'", lambda plan: project_management.delete(engine, plan, name, confirmation))
