"""Opening what others changed, and a memory's versions."""

import asyncio

from memtui.engine import history
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.history import ActivityScreen, VersionsScreen


async def show_activity(browser: Browser) -> None:
    screen = ActivityScreen()
    await browser.app.ask(screen)
    await asyncio.to_thread(history.mark_seen, browser.engine, screen.items)
    browser.app.catch_up()


async def show_versions(browser: Browser) -> None:
    await browser.app.ask(VersionsScreen(browser.current))
