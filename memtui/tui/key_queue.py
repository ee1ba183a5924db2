"""A queue that delivers keys one at a time.

Textual sends a burst of keys (fast typing, a slow link) on before the first has taken effect, so `j j d` could trash
the wrong memory.
"""

import asyncio
import time
from contextlib import suppress
from typing import Any

from textual import events
from textual.app import App
from textual.dom import DOMNode
from textual.message_pump import MessagePump
from textual.widgets import Input

from memtui.text import printable

WAIT_SECONDS = 1.0  # for slow work; after that, keys go on without it


class InstantInput(Input):
    """A text field in which a letter has its whole effect at once: its value is watched, and no message awaited."""


class KeyQueueApp(App[None]):
    """An app that delivers each key only once the one before has taken effect."""

    def __init__(self) -> None:
        super().__init__()
        self.typed: asyncio.Queue[events.Event] = asyncio.Queue()
        self.ready_for_keys = asyncio.Event()  # cleared while a flow works and is asking nothing
        self.ready_for_keys.set()
        self.filled = asyncio.Event()  # cleared while a screen reads its list, which only Escape does not wait for
        self.filled.set()
        self.last_key = 0.0  # by the monotonic clock

    def on_mount(self) -> None:
        deliver: Any = self._deliver
        self.run_worker(deliver, group="keys")

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.Paste) and not event.is_forwarded:
            self.last_key = time.monotonic()
            self.typed.put_nowait(_as_text(event))
        else:
            await super().on_event(event)

    async def last_keys(self) -> None:
        """Wait until every key that has arrived has had its turn."""
        await _drained(self)
        await self.typed.join()

    async def _deliver(self) -> None:
        while True:
            event = await self.typed.get()
            if isinstance(event, events.Key) and event.key != "escape" and not self.filled.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.filled.wait(), WAIT_SECONDS)
                self.filled.set()
            screen, focused = self.screen, self.focused
            await super().on_event(event)
            with suppress(TimeoutError):
                async with asyncio.timeout(WAIT_SECONDS):
                    for node in _route_of(event, focused or screen):
                        await _drained(node)
                    await self.ready_for_keys.wait()
            self.ready_for_keys.set()
            self.typed.task_done()


def _as_text(event: events.Key | events.Paste) -> events.Event:
    """Return a paste for a key that Textual would drop as unprintable: a joiner, a wide space, a recent emoji."""
    if isinstance(event, events.Key) and event.character and event.character >= "\xa0" and not event.is_printable:
        return events.Paste(printable(event.character))
    return event


def _route_of(event: events.Event, first: DOMNode) -> list[DOMNode]:
    """Return the key's way up to the app, then the way of any message that its action sent."""
    if isinstance(first, InstantInput) and isinstance(event, events.Key) and event.is_printable:
        return [first]
    return first.ancestors_with_self * 2


async def _drained(node: MessagePump) -> None:
    done = asyncio.Event()
    while node.is_running and node.is_attached and not done.is_set():
        node.call_later(done.set)
        with suppress(TimeoutError):  # a screen that closes drops what it had queued
            await asyncio.wait_for(done.wait(), 0.02)
