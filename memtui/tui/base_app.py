"""What screens, flows and threads need of the app: its shared state, and the ways to ask, change and tell.

This module imports no screen, so every screen can import it. `MemtuiApp` supplies the methods that need one.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from glob import glob
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from textual.message import Message
from textual.screen import Screen

from memtui.engine import Engine
from memtui.engine.core import Outcome
from memtui.errors import EXPECTED
from memtui.plan import FollowUp, Plan
from memtui.search.selection import Selection
from memtui.tui import keys
from memtui.tui.key_queue import KeyQueueApp
from memtui.tui.styles import message

if TYPE_CHECKING:
    from memtui.engine.attention import Attention
    from memtui.engine.drafts import Draft

T = TypeVar("T")
SHORT_MESSAGE = 160  # characters; a longer error gets a dialog
SLOW_SECONDS = 0.7


class BaseApp(KeyQueueApp):
    """The app as its parts see it. A flow is a coroutine that a key starts, and that may ask questions."""

    class Call(Message):
        """Runs a function on the app's own thread, without making the sender wait."""

        def __init__(self, function: Callable[[], object]) -> None:
            super().__init__()
            self.function = function

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine = engine
        self.loaded = False  # the cache has matched the disk at least once
        self.activity = ""
        self.attention: dict[Selection, Attention] = {}  # by place, once it has been worked out
        self.drafts = 0  # kept, and open nowhere
        self._counting_drafts = asyncio.Lock()
        self.failed_stores: list[str] = []
        self.has_lost_a_folder = False
        self.last_sync: dict[str, Any] = {}  # as `sync_status` gives it
        self.follow_ups: list[FollowUp] = []

    async def count_drafts(self) -> list["Draft"]:
        """Return the drafts that are kept, and show their number in the status line."""
        kept: list[Draft] = []
        async with self._counting_drafts:  # or an older count could end last
            if glob("draft-*.md", root_dir=self.engine.folders.data):  # most starts need not load what reads them
                kept = await asyncio.to_thread(import_module("memtui.engine.drafts").kept, self.engine.folders.data)
            if self.drafts != len(kept):
                self.drafts = len(kept)
                self.refresh_status()
        return kept

    def on_base_app_call(self, call: Call) -> None:
        try:
            call.function()
        except EXPECTED as error:
            self.tell(str(error), warning=True)

    async def start(self, flow: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """Run a flow. The next key waits until it ends or asks something, so it acts on what the flow left."""
        self.ready_for_keys.clear()

        async def run() -> None:
            await self.guarded(flow, *arguments)
            self.ready_for_keys.set()
            await self.guarded(self.count_drafts)

        self.run_worker(run(), group="flows")

    async def guarded(self, flow: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """Run a flow, and show an expected error to the user."""
        try:
            await flow(*arguments)
        except EXPECTED as error:
            if len(str(error)) <= SHORT_MESSAGE:
                self.tell(str(error), warning=True)
            else:
                await self.show_error(str(error))

    async def ask(self, screen: Screen[T]) -> T | None:
        """Show a screen and wait for its answer; None when it was left with Escape."""
        answer: asyncio.Future[T | None] = asyncio.get_running_loop().create_future()

        def answered(result: T | None) -> None:
            if not answer.done():
                self.ready_for_keys.clear()
                answer.set_result(result)

        self.clear_notifications()
        await self.push_screen(screen, answered)
        self.ready_for_keys.set()
        return await answer

    async def change(self, summary: str, stage: Callable[[Plan], T], *, confirm: str = "") -> Outcome[T] | None:
        """Apply a plan and say so. With `confirm` (the button's word) its diff is shown first; None if declined."""
        if confirm:
            trial = await self.write(partial(self.engine.change, summary, stage, dry_run=True))
            if not await self.confirm(trial.plan, confirm):
                return None
        outcome = await self.write(partial(self.engine.change, summary, stage))
        await self.changed(outcome.plan if outcome.operation else None)
        return outcome

    async def write(self, work: Callable[[], T]) -> T:
        """Run what takes the write lock, which another program can hold up for half a minute."""
        notice = self.set_timer(SLOW_SECONDS, partial(self.tell, "Working, or waiting for another writer…", seconds=60))
        try:
            return await asyncio.to_thread(work)
        finally:
            notice.stop()
            self.clear_notifications()

    async def changed(self, plan: Plan | None, *, undoable: bool = True) -> None:
        """Refresh after a write, and say what it did. `plan` is None if nothing changed."""
        await asyncio.to_thread(self.engine.refresh)
        self.reload()
        if plan is None:
            self.tell("Nothing changed.")
            return
        more = [*plan.notes[:3], *self.keep_follow_ups(plan)]
        summary = plan.summary + self.undo_hint if undoable else plan.summary
        self.tell("\n".join([summary, *more]), seconds=10 if more else 4)

    def keep_follow_ups(self, plan: Plan) -> list[str]:
        """Keep a plan's follow-up commands for later, and return what to say about them."""
        self.follow_ups = list(dict.fromkeys(self.follow_ups + plan.follow_ups))
        return [f"{follow_up.reason} Press {keys.of('reindex')} to run it." for follow_up in plan.follow_ups[:1]]

    @property
    def undo_hint(self) -> str:
        """Return the words that name the undo key. Only the main screen's keys can be remapped."""
        elsewhere = keys.UNDO in getattr(self.screen, "KEYS", ())
        return f"  ({keys.UNDO.shown if elsewhere else keys.of('undo')} undoes it)"

    def tell(self, text: str, *, warning: bool = False, seconds: float = 6) -> None:
        """Show a notification, in place of any earlier one."""
        self.clear_notifications()
        self.notify(
            message(text).plain, severity="warning" if warning else "information", timeout=seconds, markup=False
        )

    def waiting_in(self) -> dict[str, int]:
        """Return how much waits in each view of the selected project."""
        found = self.attention.get(self.place)
        return {"inbox": found.to_decide or 0, "activity": found.unseen} if found else {}

    def show_activity(self, activity: str) -> None:
        """Say in the status line what is going on. Any thread may call this."""
        self.activity = activity
        self.post_message(self.Call(self.refresh_status))

    # These need the screens or the watcher.

    @property
    def place(self) -> Selection:
        """Return the selected project, scope or store."""
        raise NotImplementedError

    def reload(self, changed: frozenset[str] = frozenset()) -> None:
        """Fill the main list again, and briefly mark the memories with these ids."""
        raise NotImplementedError

    def refresh_status(self) -> None:
        """Draw the main screen's status line again."""
        raise NotImplementedError

    async def show_error(self, text: str) -> None:
        """Show an error in a dialog, and wait until that is closed."""
        raise NotImplementedError

    async def confirm(self, plan: Plan, verb: str) -> bool:
        """Show a plan, and return whether the user chose the button that says `verb`."""
        raise NotImplementedError

    def catch_up(self) -> None:
        """Have the background keep history, count what waits and make missing vectors."""
        raise NotImplementedError

    def show_attention(self) -> None:
        """Draw the tabs and the headline again, on every view that is open."""
        raise NotImplementedError

    def tell_screen_of_change(self) -> None:
        """Tell the uppermost screen that memories may have changed."""
        raise NotImplementedError

    def place_changed(self) -> None:
        """Show what needs attention in the place that has just been selected."""
        raise NotImplementedError

    def greet(self) -> None:
        """Say what this is, on the first run that finds memories, in a panel that takes no keys."""
        raise NotImplementedError

    def end_greeting(self) -> None:
        """Remove the panel that `greet` shows."""
        raise NotImplementedError
