"""A memory's versions, and what can be done with an event of the timeline."""

import asyncio
from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.changes.history.bulk_undo import remove_new_folders
from memtui.changes.history.changes import Change
from memtui.changes.history.deleted_folders import unrestored
from memtui.changes.trash import Trashed
from memtui.engine import bulk_revert, operations
from memtui.engine.timeline import Event, memory_ids
from memtui.errors import MemtuiError
from memtui.text import counted
from memtui.tui import views
from memtui.tui.flows.organising import undo
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question, plan_view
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
    """Undo, take back or restore the events as one change. Return False if the user declines."""
    if not any(event.stands for event in events):
        raise MemtuiError("That is undone already. Undoing the operation that reversed it does it again.")
    first, *others = events
    if others:
        return await _revert_together(browser, events)
    if first.operation:
        await undo(browser, first.operation.id)
        return True
    if not first.changes and not first.folder:
        return await _restore(browser, first.trashed[0])
    return bool(await browser.app.change(*bulk_revert.revert(browser.engine, events)))


async def purge_trashed(browser: Browser, events: list[Event]) -> bool:
    from memtui.tui.flows.purging import confirm_and_purge

    if not (memories := [item.shown for event in events for item in event.trashed]):
        raise MemtuiError("Nothing of this is in the trash. A memory that is still there is purged from Memories.")
    return await confirm_and_purge(browser, memories)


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


async def _revert_together(browser: Browser, marked: list[Event]) -> bool:
    """Try the whole revert, show its rows and its diff, and apply it if the user agrees."""
    app, engine = browser.app, browser.engine
    events, left_out = await asyncio.to_thread(bulk_revert.revertible, engine, marked)
    if not events:
        raise MemtuiError(" ".join(["Nothing is left to revert.", *left_out]))
    request, verb = bulk_revert.revert(engine, events), verb_for(events)
    trial = await app.write(partial(engine.change, *request, dry_run=True))
    undone = [event.operation for event in events if event.operation]
    parts: list[RenderableType] = [message(f"! {sentence}", "warning") for sentence in left_out]
    if undone:
        parts.append(plain(f"{verb} {counted(len(events), 'change')}, newest first:", "bold"))
        parts += [*(Fitted(f"  {' '.join(filter(None, wording(event)))}") for event in events), Text()]
    if not await app.ask(Question(f"{verb}?", Group(*parts, plan_view(trial.plan)), verb)):
        return False
    await app.change(*request)
    await asyncio.to_thread(remove_new_folders, engine.journal, undone)
    return True
