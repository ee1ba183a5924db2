"""The app itself, which joins the main screen, the watcher and the settings."""

import asyncio
from collections.abc import Iterable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from textual.app import SystemCommand
from textual.screen import Screen

from memtui.engine import Engine
from memtui.errors import UsageError
from memtui.plan import Plan
from memtui.search.selection import Selection
from memtui.storage.records import Records
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.headline import welcome
from memtui.tui.screens.browser import Browser
from memtui.tui.shutdown import ShutdownApp
from memtui.tui.styles import message, rich_theme
from memtui.tui.widgets.page import Page
from memtui.tui.widgets.sidebar import ALL_MEMORIES

if TYPE_CHECKING:
    from memtui.tui.background_refresh import Background

FIRST_PAINT_SECONDS = 0.05
SETTINGS_SECONDS = 1
GREETED = Records[bool]("greeted")


class MemtuiApp(ShutdownApp):
    """The terminal app. `browser` is its main screen, which stays beneath all others."""

    CSS_PATH = "memtui.tcss"
    TITLE = "memtui"
    ALLOW_SELECT = False
    BINDINGS = [keys.QUIT_ANYWHERE]

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        keys.remap(engine.settings.keys)
        self.browser = Browser(engine)
        self.background: Background | None = None
        self._has_greeted = False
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
        self.set_timer(FIRST_PAINT_SECONDS, self._start_background)

    def _start_background(self) -> None:
        from memtui.tui.background_refresh import Background

        self.background = Background(self)
        self.set_interval(SETTINGS_SECONDS, self._show_settings)
        self.run_worker(self.guarded(self._announce_drafts), group="drafts")

    async def _announce_drafts(self) -> None:
        if kept := await self.count_drafts():
            self.tell(import_module("memtui.tui.flows.draft_recovery").announcement(kept), seconds=15)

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
        """Go to the memory whose link was clicked."""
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

    # What `BaseApp` asks for.

    @property
    def place(self) -> Selection:
        return self.browser.listing.place

    def reload(self, changed: frozenset[str] = frozenset()) -> None:
        self.browser.reload(changed)

    def refresh_status(self) -> None:
        self.browser.status.refresh()

    async def show_error(self, text: str) -> None:
        from memtui.tui.screens.dialogs import Question

        await self.ask(Question("That did not work", message(text), cancel="Close"))

    async def confirm(self, plan: Plan, verb: str) -> bool:
        from memtui.tui.screens.dialogs import Question, plan_view

        return bool(await self.ask(Question(f"{verb}?", plan_view(plan), verb)))

    def catch_up(self) -> None:
        if self.background:
            self.background.request_maintenance()

    def show_attention(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, BaseScreen) and screen.view and screen.is_mounted:
                screen.show_tabs()
                screen.query("#headline").refresh()
        self.browser.show_attention()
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
        if self.browser.places[ALL_MEMORIES].memories and not self._has_greeted:
            self._has_greeted = True
            if not self.engine.state.record(GREETED, "app"):
                panel = Page(welcome(self), "welcome")
                panel.can_focus = False
                self.browser.mount(panel, before=self.browser.key_bar)
                self.run_worker(asyncio.to_thread(self.engine.state.keep, GREETED, {"app": True}), exit_on_error=False)

    def end_greeting(self) -> None:
        self.browser.query("#welcome").remove()
