"""Starting a triage."""

import asyncio

from rich.text import Text

from memtui.engine.reviewed import unreviewed_ids
from memtui.errors import MemtuiError
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.triage import UNDECIDED, TriageScreen


async def triage(browser: Browser) -> None:
    """Go through the marked memories, else through those of the list that have not been reviewed."""
    listed = browser.listing.in_order(browser.marks) or list(browser.listing.all_ids())
    if not listed:
        raise MemtuiError("There are no memories here to go through.")
    unreviewed = browser.marks or set(await asyncio.to_thread(unreviewed_ids, browser.engine))
    waiting = [name for name in listed if name in unreviewed]
    if not waiting:
        said = Text("You have been through all of these, and none has changed since.")
        if not await browser.app.ask(Question("Nothing to review", said, "Again", cancel="Close")):
            return
    screen = TriageScreen(browser, waiting or listed, len(listed))
    await browser.app.ask(screen)
    browser.marks -= {decision.memory.id for decision in screen.decisions if decision.verdict not in UNDECIDED}
    browser.reload()
