"""Theme and layout, both remembered."""

from memtui.config import CHOICES
from memtui.tui.screens.browser import Browser


async def switch_theme(browser: Browser) -> None:
    browser.app.action_toggle_dark()


async def switch_layout(browser: Browser) -> None:
    layouts, old = CHOICES["layout"], browser.engine.settings.layout
    new = layouts[(layouts.index(old) + 1) % len(layouts)]
    browser.engine.save_setting("layout", new)
    browser.show_layout()
    browser.set_focus(browser.rows)
    browser.app.tell(f"Preview: {new}", seconds=2)
