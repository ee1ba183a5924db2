"""A memory's versions, and what can be done with an event of the timeline."""

import asyncio
from functools import partial
from itertools import groupby
from typing import Any

from rich.console import Group
from rich.text import Text

from memtui.changes.history.changes import Change
from memtui.changes.history.deleted_folders import unrestored
from memtui.changes.history.versions import VersionKind
from memtui.changes.trash import Trashed
from memtui.engine import Engine, operations
from memtui.engine.operations import Request
from memtui.engine.timeline import Event, memory_ids
from memtui.errors import EXPECTED, MemtuiError
from memtui.plan import Plan
from memtui.text import counted
from memtui.tui import views
from memtui.tui.flows.organising import undo
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question
from memtui.tui.styles import Fitted, message, plain
from memtui.tui.views import ViewName
from memtui.tui.widgets.event import wording


async def show_conversation_behind(browser: Browser, change: Change) -> None:
    from memtui.tui.flows.extracting import show_conversation

    if change.memory is None:
        raise MemtuiError(f"This change to {change.title} is not about one memory.")
    await show_conversation(browser, change.memory, change)


async def visit(browser: Browser, event: Event) -> None:
    ids = await asyncio.to_thread(memory_ids, browser.engine, event)
    if not (found := browser.listing.with_ids(ids)):
        raise MemtuiError(
            "It is no longer there. r brings it back." if event.trashed else "This is about no memory that is here."
        )
    await views.show(browser.app, ViewName.MEMORIES)
    browser.reveal(found[0])


def verb_for(events: list[Event]) -> str:
    """Return the word for what `revert` does to these."""
    verbs = {"Undo" if e.operation else "Take back" if e.changes and not e.trashed else "Restore" for e in events}
    return verbs.pop() if len(verbs) == 1 else "Revert"


async def revert(browser: Browser, events: list[Event]) -> bool:
    """Undo, take back or restore each event, newest first. Return False if the user declines."""
    app, engine = browser.app, browser.engine
    standing = [event for event in events if event.stands]
    if not standing:
        raise MemtuiError("That is undone already. Undoing the operation that reversed it does it again.")
    first, *others = standing
    if not others and first.operation:
        await undo(browser, first.operation.id)
        return True
    if not others and not first.changes and not first.folder:
        return await _restore(browser, first.trashed[0])
    if not any(event.operation for event in standing):
        return bool(await app.change(*_reversal(engine, standing), confirm=verb_for(standing) if others else ""))
    return await _revert_in_turn(browser, standing)


async def purge_trashed(browser: Browser, events: list[Event]) -> bool:
    from memtui.tui.flows.purging import confirm_and_purge

    if not (memories := [item.shown for event in events for item in event.trashed]):
        raise MemtuiError("Nothing of this is in the trash. A memory that is still there is purged from Memories.")
    return await confirm_and_purge(browser, memories)


def _reversal(engine: Engine, events: list[Event]) -> Request[object]:
    """Return one request for events that are no operations."""
    items = [item for event in events if not event.folder and not event.changes for item in event.trashed]
    requests: list[Request[Any]] = [operations.restore(engine, items)] if items else []
    changes: list[Change] = []
    for event in events:
        if event.folder:
            requests.append(operations.restore_folder(engine, event.folder.collection.root))
        elif event.changes:  # the index line of a new, deleted or renamed memory goes along by itself
            changes += event.changes if event.changes[0].kind == VersionKind.EDITED else event.changes[:1]
    if changes:
        requests.append(operations.revert_changes(engine, changes))

    def stage(plan: Plan) -> None:
        for request in requests:
            request.stage(plan)

    return Request("; ".join(request.summary for request in requests), stage)


async def _restore(browser: Browser, item: Trashed) -> bool:
    """Restore one item or, if it went with its folder and the user wants that, the folder."""
    app, engine = browser.app, browser.engine
    trash = await asyncio.to_thread(engine.trash)
    request = operations.restore(engine, [item])
    if folder := next((gone for gone in unrestored(engine.state, trash) if gone.among([item])), None):
        explanation = message(f"{folder.message(trash)}\n{folder.collection.root}")
        answer = await app.ask(Question("Restore the folder?", explanation, "Whole folder", "Only this"))
        if not answer:
            return False
        if answer == "Whole folder":
            request = operations.restore_folder(engine, folder.collection.root)
    await app.change(*request)
    return True


async def _revert_in_turn(browser: Browser, events: list[Event]) -> bool:
    """Revert the events one after another.

    Each undo is an operation of its own, so these cannot be one. The first that fails stops the rest.
    """
    app, engine, verb = browser.app, browser.engine, verb_for(events)
    lines = (Fitted(f"  {' '.join(filter(None, wording(event)))}") for event in events)
    summary = plain(f"{verb} {counted(len(events), 'change')}, newest first:", "bold")
    if not await app.ask(Question(f"{verb}?", Group(summary, Text(), *lines), verb)):
        return False
    done, notes = 0, list[str]()
    try:
        for operation, together in groupby(events, lambda event: event.operation):
            run = list(together)
            if operation:
                plan = (await app.write(partial(engine.undo, operation.id))).plan
            else:
                plan = (await app.write(partial(engine.change, *_reversal(engine, run)))).plan
            done, notes = done + len(run), [*notes, *plan.notes, *app.keep_follow_ups(plan)]
    except EXPECTED as error:
        raise MemtuiError(f"Stopped after {done} of {len(events)}. {error}") from None
    finally:
        await asyncio.to_thread(engine.refresh)
        browser.reload()
    app.tell("\n".join([f"Reverted {counted(done, 'change')}.", *notes[:3]]))
    return True
