"""Opening a memory's versions."""

from memtui.tui.screens.browser import Browser
from memtui.tui.screens.history import VersionsScreen


async def show_versions(browser: Browser) -> None:
    await browser.app.ask(VersionsScreen(browser.current))
