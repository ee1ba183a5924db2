"""The app: the watcher, and how flows ask, change and tell."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from glob import glob
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from textual.app import SystemCommand
from textual.message import Message
from textual.screen import Screen

from memtui.engine import Engine
from memtui.engine.core import Outcome
from memtui.errors import EXPECTED, UsageError
from memtui.plan import FollowUp, Plan
from memtui.search.selection import Selection
from memtui.storage.records import Records
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.headline import welcome
from memtui.tui.screens.browser import Browser
from memtui.tui.shutdown import ShutdownApp
from memtui.tui.styles import message, rich_theme
from memtui.tui.widgets.page import Page

if TYPE_CHECKING:
    from memtui.engine.attention import Attention
    from memtui.engine.drafts import Draft
    from memtui.tui.background import Background

T = TypeVar("T")
SHORT_MESSAGE = 160
SLOW_SECONDS = 0.7
SETTINGS_SECONDS = 1
GREETED = Records[bool]("greeted")


class MemtuiApp(ShutdownApp):
    CSS_PATH = "memtui.tcss"
    TITLE = "memtui"
    ALLOW_SELECT = False
    BINDINGS = [keys.QUIT_ANYWHERE]

    class Call(Message):
        """Runs a function on the app's own thread, without making the sender wait."""

        def __init__(self, function: Callable[[], object]) -> None:
            super().__init__()
            self.function = function

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.engine = engine
        keys.remap(engine.settings.keys)
        self.browser = Browser(engine)
        self.background: Background | None = None
        self.loaded = False  # the cache has matched the disk at least once
        self.activity = ""
        self.attention: dict[Selection, Attention] = {}  # by place, once it has been worked out
        self.drafts = 0  # kept, and open nowhere
        self._counting_drafts = asyncio.Lock()
        self.failed_stores: list[str] = []
        self._has_greeted = False
        self.has_lost_a_folder = False
        self.last_sync: dict[str, Any] = {}  # as `sync_status` gives it
        self.follow_ups: list[FollowUp] = []
        if engine.settings.theme in self.available_themes:
            self.theme = engine.settings.theme
        self._saved_theme = self.theme
        self._shown_settings = engine.settings
        self._push_styles()

    def _push_styles(self) -> None:
        self.console.push_theme(rich_theme(self.get_css_variables(), dark=self.current_theme.dark))

    def get_default_screen(self) -> Browser:
        return self.browser

    def on_ready(self) -> None:
        if self.engine.settings.keys:
            self.set_keymap(self.engine.settings.keys)
        self.theme_changed_signal.subscribe(self, self._theme_changed, immediate=True)
        self.set_timer(0.05, self._start_background)  # after the first paint

    def _start_background(self) -> None:
        from memtui.tui.background import Background

        self.background = Background(self)
        self.set_interval(SETTINGS_SECONDS, self._show_settings)
        self.run_worker(self.guarded(self._announce_drafts), group="drafts")

    async def _announce_drafts(self) -> None:
        if kept := await self._count_drafts():
            self.tell(import_module("memtui.tui.flows.draft_recovery").announcement(kept), seconds=15)

    async def _count_drafts(self) -> list["Draft"]:
        kept: list[Draft] = []
        async with self._counting_drafts:  # or an older count could end last
            if glob("draft-*.md", root_dir=self.engine.folders.data):  # most starts need not load what reads them
                kept = await asyncio.to_thread(import_module("memtui.engine.drafts").kept, self.engine.folders.data)
            if self.drafts != len(kept):
                self.drafts = len(kept)
                self.browser.status.refresh()
        return kept

    def _show_settings(self) -> None:
        """Apply the theme, layout and keys of a config.toml that the watcher has read again."""
        before, now = self._shown_settings, self.engine.settings
        self._shown_settings = now
        if now.theme != before.theme and now.theme in self.available_themes:
            self.theme = self._saved_theme = now.theme
        if now.layout != before.layout:
            self.browser.show_layout()
        if now.keys != before.keys:
            try:
                keys.remap(now.keys)
            except UsageError as error:
                self.tell(f"{error} The last valid keys stay in use.", warning=True)
            else:
                self.set_keymap(now.keys)
                self.browser.key_bar.refresh()
                self.show_attention()

    def on_unmount(self) -> None:
        if self.background:
            self.background.stop()

    def on_memtui_app_call(self, call: Call) -> None:
        try:
            call.function()
        except EXPECTED as error:
            self.tell(str(error), warning=True)

    def _theme_changed(self, theme: object) -> None:
        self.console.pop_theme()
        self._push_styles()
        if self.theme != self._saved_theme:
            self._saved_theme = self.theme
            self.post_message(self.Call(partial(self.engine.save_setting, "theme", self.theme)))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if screen is self.browser:

            async def press(action: str) -> None:
                self.browser.set_focus(self.browser.rows)
                await self.browser.run_action(action)

            for key in keys.MAIN:
                yield SystemCommand(f"{key.help}  ({key.shown})", "", partial(press, key.call))
        yield SystemCommand("Pick a theme", "Choose from all themes", self.action_change_theme)

    async def action_visit(self, memory_id: str) -> None:
        """A click on a link."""
        while self.screen is not self.browser:
            await self.screen.dismiss()
        await self.start(import_module("memtui.tui.flows.navigating").visit, self.browser, memory_id)

    async def action_quit(self) -> None:
        async def leave() -> None:
            screens = [screen for screen in reversed(self.screen_stack) if isinstance(screen, BaseScreen)]
            for screen in screens:
                if not await screen.may_leave():
                    return
            for screen in screens:
                screen.discard_drafts()
            self.exit()

        await self.start(leave)

    # Flows.

    async def start(self, flow: Callable[..., Awaitable[object]], *arguments: object) -> None:
        """Run a flow. The next key waits until it ends or asks something, so it acts on what the flow left."""
        self.ready_for_keys.clear()

        async def run() -> None:
            await self.guarded(flow, *arguments)
            self.ready_for_keys.set()
            await self.guarded(self._count_drafts)

        self.run_worker(run(), group="flows")

    async def guarded(self, flow: Callable[..., Awaitable[object]], *arguments: object) -> None:
        try:
            await flow(*arguments)
        except EXPECTED as error:
            if len(str(error)) <= SHORT_MESSAGE:
                self.tell(str(error), warning=True)
            else:
                from memtui.tui.screens.dialogs import Question

                await self.ask(Question("That did not work", message(str(error)), cancel="Close"))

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
            from memtui.tui.screens.dialogs import Question, plan_view

            trial = await self.write(partial(self.engine.change, summary, stage, dry_run=True))
            if not await self.ask(Question(f"{confirm}?", plan_view(trial.plan), confirm)):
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
        await asyncio.to_thread(self.engine.refresh)
        self.browser.reload()
        if plan is None:
            self.tell("Nothing changed.")
            return
        more = [*plan.notes[:3], *self.keep_follow_ups(plan)]
        self.tell("\n".join([plan.summary + self.undo_hint * undoable, *more]), seconds=10 if more else 4)

    def keep_follow_ups(self, plan: Plan) -> list[str]:
        """Returns what to say about them."""
        self.follow_ups = list(dict.fromkeys(self.follow_ups + plan.follow_ups))
        return [f"{follow_up.reason} Press {keys.of('reindex')} to run it." for follow_up in plan.follow_ups[:1]]

    @property
    def undo_hint(self) -> str:
        """Only the main screen's keys can be remapped."""
        elsewhere = isinstance(self.screen, BaseScreen) and keys.UNDO in self.screen.KEYS
        return f"  ({keys.UNDO.shown if elsewhere else keys.of('undo')} undoes it)"

    def tell(self, text: str, *, warning: bool = False, seconds: float = 6) -> None:
        self.clear_notifications()
        self.notify(
            message(text).plain, severity="warning" if warning else "information", timeout=seconds, markup=False
        )

    def catch_up(self) -> None:
        """Have the background keep history, count what waits and make missing vectors."""
        if self.background:
            self.background.request_maintenance()

    def waiting_in(self) -> dict[str, int]:
        """Return how much waits in each view of the selected project."""
        found = self.attention.get(self.browser.listing.place)
        return {"inbox": found.to_decide or 0, "activity": found.unseen} if found else {}

    def show_attention(self) -> None:
        """Draw the tabs and the headline again, on every view that is open."""
        for screen in self.screen_stack:
            if isinstance(screen, BaseScreen) and screen.view and screen.is_mounted:
                screen.show_tabs()
                screen.query("#headline").refresh()
        self.browser.sidebar.refresh()
        for panel in self.browser.query("#welcome").results(Page):
            panel.show(welcome(self))

    def tell_screen_of_change(self) -> None:
        if self.screen_stack and isinstance(self.screen, BaseScreen):
            self.screen.memories_changed()

    def place_changed(self) -> None:
        self.show_attention()
        if self.background:
            self.background.attention_worker.request()

    def greet(self) -> None:
        """On the first run that finds memories, say what this is, in a panel that takes no keys."""
        if self.browser.places[0].memories and not self._has_greeted:
            self._has_greeted = True
            if not self.engine.state.record(GREETED, "app"):
                panel = Page(welcome(self), "welcome")
                panel.can_focus = False
                self.browser.mount(panel, before=self.browser.key_bar)
                self.run_worker(asyncio.to_thread(self.engine.state.keep, GREETED, {"app": True}), exit_on_error=False)

    def end_greeting(self) -> None:
        self.browser.query("#welcome").remove()

    def show_activity(self, activity: str) -> None:
        """May be called from any thread."""
        self.activity = activity
        self.post_message(self.Call(self.browser.status.refresh))
