"""Starting a triage."""

from rich.text import Text

from memtui.engine.triage_marks import reviews
from memtui.errors import MemtuiError
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.triage import UNDECIDED, TriageScreen


async def triage(browser: Browser) -> None:
    """Go through the marked memories, else through those of the list that have not been reviewed."""
    browser.require_marks()
    # Not in a thread: a key that is typed ahead must never reach the main screen, where it means something else.
    reviewed, listing = reviews(browser.engine), browser.listing
    listed = [name for name in listing.in_order(browser.marks) or listing.all_ids() if name in reviewed]
    if not listed:
        raise MemtuiError("There are no memories here to go through.")
    waiting = [name for name in listed if browser.marks or not reviewed[name]]
    if not waiting:
        said = Text("You have been through all of these, and none has changed since.")
        if not await browser.app.ask(Question("Nothing to review", said, "Again", cancel="Close")):
            return
    screen = TriageScreen(browser, waiting or listed, len(listed))
    browser.is_paused = True
    await browser.app.ask(screen)
    browser.is_paused = False
    browser.marks -= {decision.memory.id for decision in screen.decisions if decision.verdict not in UNDECIDED}
    browser.reload()
