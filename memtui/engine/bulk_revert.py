"""Revert events of the timeline as one operation, which applies whole or not at all."""

from itertools import groupby
from typing import Any, NamedTuple

from memtui.changes.history import bulk_undo
from memtui.changes.history.changes import Change
from memtui.changes.history.versions import VersionKind
from memtui.engine import operations
from memtui.engine.core import Engine
from memtui.engine.operations import Request
from memtui.engine.timeline import Event
from memtui.errors import MemtuiError
from memtui.plan import Plan
from memtui.text import counted

NAMED = 3  # steps, in the summary


class Revertible(NamedTuple):
    """The marked events that a revert takes, and a sentence for each kind that it leaves out."""

    events: list[Event]
    left_out: list[str]


def revertible(engine: Engine, marked: list[Event]) -> Revertible:
    """Return what a revert of these events takes.

    Reverting an undo would bring back the very change that the user wants gone, so undos and reverts count only
    where nothing else is marked.
    """
    reversals, apart = set(), set()
    for operation in (event.operation for event in marked if event.operation):
        edits = engine.journal.edits(operation.id)
        if bulk_undo.is_reversal(operation, edits):
            reversals.add(operation)
        if not bulk_undo.can_share_a_plan(edits):
            apart.add(operation)
    if len(reversals) == len(marked):
        reversals = set()
    standing = [event for event in marked if event.stands]
    kept = sum(event.operation in reversals for event in standing)
    left_out = [f"Left out: {counted(kept, 'row')} that took something back already."] if kept else []
    left_out += [
        f"Left out, since it can only be undone by itself: {event.operation.summary}"
        for event in standing
        if event.operation and event.operation in apart - reversals
    ]
    skipped = reversals | apart
    return Revertible([event for event in standing if event.operation not in skipped], left_out)


def revert(engine: Engine, events: list[Event]) -> Request[None]:
    """Return the request that undoes, takes back or restores these events, which are given newest first."""
    steps = [_step(engine, list(run)) for _, run in groupby(events, _step_key)]

    def stage(plan: Plan) -> None:
        for step in steps:
            try:
                step.stage(plan)
            except MemtuiError as error:
                if len(steps) == 1:
                    raise
                raise MemtuiError(f"Nothing was changed, since this step fails: {step.summary}. {error}") from None

    named = "; ".join(step.summary for step in steps[:NAMED]) + ("; …" if steps[NAMED:] else "")
    return Request(f"Revert {counted(len(events), 'change')}: {named}" if steps[1:] else named, stage)


def _step_key(event: Event) -> object:
    """Return what neighbours have in common if they go back in one step."""
    return event.operation or event.folder or bool(event.changes)


def _step(engine: Engine, events: list[Event]) -> Request[Any]:
    first = events[0]
    if operation := first.operation:
        return Request(f"Undo: {operation.summary}", lambda plan: bulk_undo.stage_undo(plan, operation))
    if first.folder:
        return operations.restore_folder(engine, first.folder.collection.root)
    if not first.changes:
        return operations.restore(engine, [item for event in events for item in event.trashed])
    changes: list[Change] = []
    for event in events:  # the index line of a new, deleted or renamed memory goes along by itself
        changes += event.changes if event.changes[0].kind == VersionKind.EDITED else event.changes[:1]
    return operations.revert_changes(engine, changes)
