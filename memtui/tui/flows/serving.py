"""What agents are given."""

import asyncio

from memtui.engine.serving.view import View
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.serving import AgentViewScreen, look_up


async def show_context(browser: Browser) -> None:
    view = View(browser.engine, browser.listing.selection.project or (browser.current and browser.current.project))
    await browser.app.ask(AgentViewScreen(view, await asyncio.to_thread(look_up, view, "claude", "")))
