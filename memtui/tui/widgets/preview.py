"""The page that follows the cursor. The text comes first; links, similar memories and use follow from a thread."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from textual.message import Message

from memtui.engine import Engine
from memtui.errors import EXPECTED
from memtui.memory import Memory
from memtui.tui.styles import highlighter
from memtui.tui.widgets.page import PROSE_WIDTH, Page

if TYPE_CHECKING:
    from memtui.engine.links import Connection
    from memtui.engine.usage import Use

LINKS_DELAY = 0.08  # no links are looked up for a row that the cursor only passes


class Preview(Page):
    """The page of one memory."""

    class LookedUp(Message):
        """The memory's links and use have arrived."""

    def __init__(self, engine: Engine, id: str = "preview") -> None:
        super().__init__(id=id, widest=PROSE_WIDTH)
        self._engine = engine
        self.memory: Memory | None = None
        self._terms: tuple[str, ...] = ()
        self._links: list[Connection] = []
        self.use: Use | None = None  # of that memory, once it has been looked up

    def follow(
        self, memory: Memory | None, terms: tuple[str, ...] = (), delay: float = 0.0, whole: bool = False
    ) -> None:
        """Show a memory after `delay` seconds, unless another is asked for first."""
        present: Callable[[], Any] = partial(self._present, memory, terms, delay, whole)
        self.run_worker(present, group="preview", exclusive=True)

    async def _present(self, memory: Memory | None, terms: tuple[str, ...], delay: float, whole: bool) -> None:
        await asyncio.sleep(delay)
        from memtui.tui.widgets.memory_page import PREVIEW_CHARACTERS, READING_CHARACTERS, card

        limit = READING_CHARACTERS if whole else PREVIEW_CHARACTERS
        old, self.memory = self.memory, memory
        if memory is None:
            self.show("")
            return
        draw, spans = partial(card, self._engine, memory, limit=limit, terms=terms), highlighter(terms)
        if memory != old:
            self._links, self.use = [], None
        if memory != old or terms != self._terms:
            self._terms = terms
            self.show(draw(self._links, use=self.use), spans, keep_scroll=bool(old and old.id == memory.id))
        await asyncio.sleep(max(LINKS_DELAY, 2 * delay))  # longer while typing, which the lookup would slow down
        with suppress(*EXPECTED):  # the watcher reports a failing cache
            self._links, self.use = await asyncio.to_thread(self._look_up, memory)
            self.show(draw(self._links, use=self.use), spans, keep_scroll=True)
            self.post_message(self.LookedUp())

    def _look_up(self, memory: Memory) -> "tuple[list[Connection], Use | None]":
        from memtui.engine.links import related
        from memtui.engine.usage import uses

        links = related(self._engine, memory)
        with suppress(*EXPECTED):
            return links, uses(self._engine, [memory])[memory.id]
        return links, None
