"""Learning from conversations, and going back to the one that a memory came from."""

import asyncio

from memtui import llm
from memtui.changes.history.changes import Change
from memtui.engine import provenance
from memtui.memory import Memory
from memtui.search.selection import Selection
from memtui.tui.flows.dreaming import present
from memtui.tui.flows.models import agree_on_extraction
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.conversation import ConversationScreen
from memtui.tui.screens.dialogs import Working


async def extract(browser: Browser) -> None:
    from memtui.engine import extraction

    app, engine = browser.app, browser.engine
    if not (model := engine.settings.model_for("extract") or await agree_on_extraction(browser)):
        return
    working = Working("Reading conversations", llm.destination(model))
    report = await working.during(
        app,
        lambda: extraction.extract(
            engine,
            Selection(browser.listing.place.project),
            unattended=False,
            progress=working.progress,
            cancelled=lambda: working.cancelled,
        ),
    )
    nothing = "Nothing worth keeping was said." if report.usage else "No conversation has anything new."
    await present(browser, report, "Extraction", [*report.errors, *report.skipped, *report.notes], nothing)


async def show_source(browser: Browser) -> None:
    await show_conversation(browser, browser.current)


async def show_conversation(browser: Browser, memory: Memory, change: Change | None = None) -> None:
    if change:
        source = await asyncio.to_thread(provenance.source_of_change, browser.engine, change, memory)
    else:
        source = await asyncio.to_thread(provenance.source_of, browser.engine, memory)
    await browser.app.ask(ConversationScreen(memory.title, source))
