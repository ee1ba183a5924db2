"""Drives the app by keys and reads what is on its screen."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from rich.cells import cell_len
from textual.events import Key
from textual.keys import _character_to_key

from memtui.engine import Engine
from memtui.tui.app import GREETED, MemtuiApp

PATIENCE_SECONDS = 15


class Driver:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.browser = self.app.browser

    @property
    def screen(self):
        """The text that is painted, dialogs and messages included."""
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def press(self, *keys, wait=True):
        """All at once, as over a slow link. `wait` lets a list that they open or change fill."""
        for key in keys:
            self.app.post_message(Key(_character_to_key(key), key) if len(key) == 1 else Key(key, None))
        await self.pilot.pause(0)
        async with asyncio.timeout(4 * PATIENCE_SECONDS):  # a crashed app takes no more keys
            await self.app.typed.join()
            if wait:
                await self.app.filled.wait()

    async def type(self, text):
        await self.press(*("enter" if letter == "\n" else letter for letter in text))

    async def click(self, text, times=1):
        """Click the first place on screen that shows this text."""
        await self.sees(text)
        y, line = next((y, line) for y, line in enumerate(self.screen.split("\n")) if text in line)
        await self.pilot.click(offset=(cell_len(line[: line.index(text)]), y), times=times)
        await self.app.ready_for_keys.wait()

    async def until(self, condition):
        for _ in range(PATIENCE_SECONDS * 100):
            if condition():
                return
            await asyncio.sleep(0.01)
        raise AssertionError(f"It never happened. The screen:\n{self.screen}")

    async def sees(self, *texts):
        await self.until(lambda: all(text in self.screen or text.replace("/", os.sep) in self.screen for text in texts))

    async def no_longer_sees(self, text):
        await self.until(lambda: text not in self.screen)

    async def go_to(self, title):
        """Search for a memory, and leave the cursor on it with the search cleared."""
        await self.type(f"/{title}")
        await self.until(lambda: self.browser.listing.query == title and self.browser.rows.count)
        await self.press("escape")
        assert title in self.browser.current.title


@asynccontextmanager
async def opened(size=(120, 36), folder=None, first_run=False):
    """The app, once it has read the stores and watches them."""
    loop, threads = asyncio.get_running_loop(), ThreadPoolExecutor()
    loop.set_default_executor(threads)
    app = MemtuiApp(Engine("app", folder))
    if not first_run:
        app.engine.state.keep(GREETED, {"app": True})
    async with app.run_test(size=size, notifications=True) as pilot:
        driver = Driver(pilot)
        await driver.until(lambda: app.background and app.background.watching.is_set())
        await pilot.pause()
        try:
            yield driver
        finally:
            await asyncio.to_thread(app.background.finish)
    # As at the end of `asyncio.run`. A thread that is still in a query would crash when its database is closed.
    loop.set_default_executor(ThreadPoolExecutor())
    await asyncio.to_thread(threads.shutdown)
