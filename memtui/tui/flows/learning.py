"""Learning from conversations, and going back to the one that a memory came from."""

import asyncio

from memtui import llm
from memtui.engine import provenance
from memtui.memory import Memory
from memtui.search.selection import Selection
from memtui.tui.flows.dreaming import pick_model
from memtui.tui.look import plain
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.conversation import ConversationScreen
from memtui.tui.screens.dialogs import Question, Working
from memtui.tui.screens.review import ReviewScreen

WHAT_IS_SENT = (
    "Extraction sends what you typed to your agents, their replies and related memories. "
    "It sends no tool output, no attached file and no turn that you asked to keep out of memory."
)


async def extract(browser: Browser) -> None:
    from memtui.engine import extraction

    app, engine = browser.app, browser.engine
    if not (model := engine.settings.model_for("extract") or await _agreed_model(browser)):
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
    if messages := "\n\n".join([*report.errors, *report.skipped, *report.notes]):
        await app.ask(Question("Extraction", plain(messages), cancel="Go on"))
    if report.pending:
        await app.ask(ReviewScreen(list(report.pending), model))
    elif not messages:
        app.tell("Nothing worth keeping was said." if report.usage else "No conversation has anything new.")
    browser.reload()
    app.catch_up()


async def show_source(browser: Browser) -> None:
    await show_conversation(browser, browser.current)


async def show_conversation(browser: Browser, memory: Memory) -> None:
    source = await asyncio.to_thread(provenance.source_of, browser.engine, memory)
    await browser.app.ask(ConversationScreen(memory.title, source))


async def _agreed_model(browser: Browser) -> str | None:
    """A model for dreams sees only memories, so sending it conversations takes a yes of its own."""
    engine = browser.engine
    if not engine.settings.model_for("dream"):
        await pick_model(browser)
    if not (model := engine.settings.model_for("dream")):
        return None
    explanation = plain(f"{WHAT_IS_SENT}\n\n{llm.destination(model)}")
    if not await browser.app.ask(Question(f"Send conversations to {model}?", explanation, "Send")):
        return None
    engine.save_setting("extract_model", model)
    return model
