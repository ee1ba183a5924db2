"""A list that follows the history, and the versions of one memory."""

import asyncio
import os
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from rich.console import RenderableType
from rich.text import Text

from memtui.changes.history.changes import Change
from memtui.changes.history.versions import NAME
from memtui.engine import history, operations, usage
from memtui.engine.describe import age
from memtui.errors import EXPECTED, MemtuiError
from memtui.memory import Memory
from memtui.stores.files import Stamp, stamp_of
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.flows.history import show_conversation_behind
from memtui.tui.screens.list_detail import SplitScreen
from memtui.tui.styles import cell
from memtui.tui.widgets.change import STYLES, change_view

T = TypeVar("T")
POLL_SECONDS = 0.05
AUTHOR_DELAYS = (1, 4, 15)  # seconds from a change to each look for its author, whose transcript is written later
READING_SECONDS = 0.3  # for the newest transcripts; the watcher reads the rest


class LiveScreen(SplitScreen[T]):
    """Reads its list again whenever the history, the journal or the trash changes."""

    def current(self) -> list[T]:
        """Return the list as our data has it now. Runs in a thread."""
        raise NotImplementedError

    def load(self) -> list[T]:
        history.catch_up(self.engine)
        return self.current()

    def on_mount(self) -> None:
        self._seen: list[Stamp | None] = []
        self.run_worker(self.app.guarded(self._follow), group="history")
        self._look_for_authors(0)

    async def _follow(self) -> None:
        paths = os.path.join(self.engine.folders.data, NAME), self.engine.state.path
        self._seen = [stamp_of(path) for path in paths]
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not self.reading and (stamps := [stamp_of(path) for path in paths]) != self._seen:
                if self._seen:
                    self._look_for_authors(*AUTHOR_DELAYS)
                self._seen = stamps
                items = await asyncio.to_thread(self.current)
                if not self.reading and [stamp_of(path) for path in paths] == stamps:  # else it may be out of date
                    self.take(items)

    def _look_for_authors(self, *delays: float) -> None:
        """Read the newest transcripts after each delay, and then the list again."""

        async def look() -> None:
            for delay in delays:
                await asyncio.sleep(delay)
                await asyncio.to_thread(read, time.monotonic() + READING_SECONDS)
                self._seen = []

        def read(deadline: float) -> None:
            with suppress(*EXPECTED):  # the watcher reports it
                usage.catch_up(self.engine, None, lambda: time.monotonic() > deadline)

        looking: Callable[[], Any] = look
        self.run_worker(looking, group="authors", exclusive=True)


class VersionsScreen(LiveScreen[Change]):
    """Lists one memory's versions, and goes back to any of them."""

    HEADING = "Versions"
    EMPTY = "No version of this memory could be kept."
    KEYS = keys.KEYS["Versions"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory

    def current(self) -> list[Change]:
        if self.engine.catalog.row_of(self._memory.id) is not None:
            self._memory = self.engine.find(self._memory.id)
        return history.versions_of(self.engine, self._memory) or self.items

    def take(self, items: list[Change]) -> None:
        if items != self.items:
            numbers, current = [item.version.id for item in items], self.item and self.item.version.id
            self.items = items
            self.rows.fill(len(items), numbers.index(current) if current in numbers else 0, steady=True)
            self.redraw()

    def row(self, item: Change, width: int) -> Text:
        facts = f" {item.actor[:8]:<8}{age(item.version.time):>4}"
        sign, kind = ("● " if item.unseen else "  ", "key"), (f"{item.kind:<8}", STYLES.get(item.kind, "muted"))
        return Text.assemble(sign, kind, cell(item.title, width - len(facts) - 10), (facts, "muted"))

    def describe(self, item: Change) -> RenderableType:
        return change_view(self.engine, item)

    def summary(self) -> Text:
        return Text(counted(len(self.items), "version"))

    async def action_revert(self) -> None:
        async def go_back(change: Change) -> None:
            if change == self.items[0]:
                raise MemtuiError("This is the present version. Pick the one to go back to.")
            await self.app.change(*operations.restore_version(self.engine, self._memory, change, self.items[0]))

        await self.act(go_back)

    async def action_conversation(self) -> None:
        await self.act(lambda change: show_conversation_behind(self.app.browser, change), changes=False)

    async def action_visit(self) -> None:
        for memory in self.app.browser.listing.with_ids([self._memory.id]):
            self.app.browser.reveal(memory)
        await self.action_close()
