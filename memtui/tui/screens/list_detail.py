"""A list beside (or, when narrow, above) the page that describes its current item. It paints at once, and fills
from a thread."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, Generic, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container
from textual.widget import Widget

from memtui.errors import EXPECTED
from memtui.search.selection import Selection
from memtui.tui import keys, status
from memtui.tui.app import MemtuiApp
from memtui.tui.base import BaseScreen
from memtui.tui.flows.organising import undo
from memtui.tui.headline import headline
from memtui.tui.marks import VANISHED, Marks
from memtui.tui.styles import banner, message
from memtui.tui.widgets.line import Line, key_bar, spread
from memtui.tui.widgets.page import Page
from memtui.tui.widgets.rows import Rows

T = TypeVar("T")
TICK_SECONDS = 0.1


class SplitScreen(BaseScreen[None], Generic[T]):
    """A list and a page. A subclass writes `load`, `row`, `describe` and `summary`."""

    app: MemtuiApp
    AUTO_FOCUS = "#list"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (150, "wide")]
    BINDINGS = keys.bindings((keys.HELP, *keys.KEYS["Views"]))
    HEADING: str
    EMPTY = ""
    WORKING = "Reading"

    def __init__(self) -> None:
        super().__init__()
        self.items: list[T] = []
        self.rows = Rows(
            lambda index, width: self.row(self.items[index], width),
            "list",
            lambda index: self.is_selectable(self.items[index]),
        )
        self.page = Page(id="preview")
        self._reading_since: float | None = None
        self._failure = ""

    def load(self) -> list[T]:
        """Return the items. This runs in a thread."""
        raise NotImplementedError

    def row(self, item: T, width: int) -> Text:
        """Return an item's line in the list."""
        raise NotImplementedError

    def describe(self, item: T) -> RenderableType:
        """Return an item's page."""
        raise NotImplementedError

    def summary(self) -> Text:
        """Return the right end of the status line."""
        raise NotImplementedError

    def is_selectable(self, item: T) -> bool:
        return True

    def offered_keys(self) -> tuple[keys.Key, ...]:
        return self.KEYS

    def subheadings(self) -> Sequence[Widget]:
        return []

    def compose(self) -> ComposeResult:
        yield Line(lambda width: spread(self._banner(width), self._status(), width), "status")
        if self.view:
            yield Line(partial(headline, self.app), "headline")
        yield from self.subheadings()
        with Container(id="panes"):
            with Container(id="results"):
                yield self.rows
            yield self.page
        yield Line(lambda width: key_bar((*self.offered_keys(), keys.HELP), width), "keys")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.view) or action not in ("view", "step_view", "pick_place")

    @property
    def place(self) -> Selection:
        """Return the selected project, scope or store."""
        return self.app.place

    def place_changed(self) -> None:
        self.rows.cursor = 0
        self.refill()

    def _banner(self, width: int) -> Text:
        return status.banner(self.app.browser.places, self.place, width) if self.view else banner(self.HEADING, width)

    def _status(self) -> Text:
        if self._reading_since is None:
            return Text() if self._failure else self.summary()
        return Text(f"{self.WORKING}… {time.monotonic() - self._reading_since:.1f} s", "warning")

    @property
    def reading(self) -> bool:
        return self._reading_since is not None

    @property
    def item(self) -> T | None:
        return self.items[self.rows.cursor] if self.items else None

    def on_mount(self) -> None:
        self.show_tabs()
        self.refill()

    def on_unmount(self) -> None:
        if self.reading:
            self.app.filled.set()

    def on_rows_moved(self) -> None:
        self.redraw()

    def refill(self) -> None:
        """Load the list again in the background."""
        self._reading_since = time.monotonic()
        self.app.filled.clear()
        fill: Callable[[], Any] = self._fill
        self.run_worker(fill, group="filling", exclusive=True)

    async def _fill(self) -> None:
        ticks = self.set_interval(TICK_SECONDS, self._tick)
        try:
            items, self._failure = await asyncio.to_thread(self.load), ""
        except EXPECTED as error:
            items, self._failure = [], str(error)
        finally:
            ticks.stop()
        self._reading_since = None
        self.take(items)
        self.redraw()
        self.app.filled.set()

    def take(self, items: list[T]) -> None:
        """Hold the items that `load` returned."""
        self.items = items

    def _tick(self) -> None:
        self.query(Line).refresh()
        if not self.items:
            self.rows.fill(0, empty=Text(f"{self.WORKING}…", "muted"))

    def redraw(self) -> None:
        empty = Text("That did not work.", "bad") if self._failure else Text(self.EMPTY, "muted")
        self.rows.fill(len(self.items), self.rows.cursor, empty)
        self.page.set_class(not (self.items or self._failure), "unused")
        try:
            self.page.show(message(self._failure) if self.item is None else self.describe(self.item))
        except EXPECTED as error:
            self.page.show(message(str(error), "bad"))
        self.query(Line).refresh()

    async def act(self, flow: Callable[[T], Awaitable[object]], *, changes: bool = True) -> None:
        """Run a flow on the current item. After a change, even one that failed, the list is out of date."""

        async def run(item: T) -> None:
            try:
                await flow(item)
            finally:
                if changes:
                    self.refill()

        if self.reading:
            self.app.tell("Wait for the list.", seconds=2)
        elif self.item is not None:
            await self.app.start(run, self.item)

    def have_vanished(self, marks: Marks[Any]) -> bool:
        """Return whether the key was meant for marked rows that have vanished, and tell the user if so."""
        if vanished := marks.take_vanished():
            self.app.tell(VANISHED, warning=True)
        return vanished

    async def action_undo(self) -> None:
        async def undo_last() -> None:
            await undo(self.app.browser)
            self.refill()

        await self.app.start(undo_last)

    async def action_help(self) -> None:
        from memtui.tui.screens.help import HelpScreen

        await self.app.start(self.app.ask, HelpScreen((*self.KEYS, *keys.KEYS["Views"]) if self.view else self.KEYS))
