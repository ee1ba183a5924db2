"""Offering back the drafts that a crash, a signal or a refused save has left."""

import asyncio
from typing import cast

from memtui.engine import drafts
from memtui.engine.describe import age, quoted
from memtui.engine.drafts import Draft
from memtui.errors import MemtuiError
from memtui.search.selection import Selection
from memtui.text import counted
from memtui.tui import keys, views
from memtui.tui.flows import editing
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Question
from memtui.tui.views import ViewName


def announcement(kept: list[Draft]) -> str:
    newest = f"{kept[0].subject.title}: {_glimpse(kept[0])}"
    return f"{counted(len(kept), 'unsaved draft')} kept. Press {keys.of('drafts')} to continue.\n{newest}"


async def recover(browser: Browser) -> None:
    app, engine = browser.app, browser.engine
    kept = await asyncio.to_thread(drafts.kept, engine.folders.data)
    if not kept:
        raise MemtuiError("No drafts are kept.")
    choices: list[Choice[Draft | None]] = [
        Choice(draft.subject.title, draft, f"{age(draft.modified)} · {_glimpse(draft)}") for draft in kept
    ]
    choice = await app.ask(Picker("Unsaved drafts", [*choices, Choice("Discard them all", None)]))
    if choice is None:
        return
    question = Question(f"Discard {counted(len(kept), 'draft')}?", "This cannot be undone.", "Discard")
    if choice.value:
        await _continue(browser, choice.value)
    elif await app.ask(question):
        for draft in kept:
            draft.claim()
            draft.discard()


async def _continue(browser: Browser, draft: Draft) -> None:
    """Open a draft where it was typed. If that is gone or cannot be changed, its text can become a new memory."""
    from memtui.engine.inbox import waiting
    from memtui.tui.screens.inbox import InboxScreen

    engine, subject = browser.engine, draft.subject
    await asyncio.to_thread(engine.refresh)
    if subject.finding:
        for finding in await asyncio.to_thread(waiting, engine, Selection()):
            if finding.id == subject.finding:
                if not browser.listing.place.covers(finding.collection.store, *finding.projects):
                    browser.go_to(Selection(next(iter(finding.projects), None)))
                await views.show(browser.app, ViewName.INBOX)
                await cast(InboxScreen, browser.app.screen).resume(finding, draft)
                return
    elif subject.memory:
        for memory in browser.listing.with_ids([subject.memory]):
            if not memory.readonly:
                browser.reveal(memory)
                await (editing.edit_in_editor if draft.recovery_files else editing.edit_in_form)(browser, memory, draft)
                return
    await editing.save_as_new(browser, subject, draft.recovered(), draft)


def _glimpse(draft: Draft) -> str:
    return "your editor can recover it" if draft.recovery_files else quoted(" ".join(draft.typed_lines[:3]))
