"""What every screen of ours has."""

from typing import TypeVar

from textual.screen import Screen

from memtui.engine import Engine
from memtui.tui import keys, views
from memtui.tui.base_app import BaseApp

T = TypeVar("T")


class BaseScreen(Screen[T]):
    """The base of every screen and dialog, with the methods by which the app tells it of events."""

    app: BaseApp
    KEYS: tuple[keys.Key, ...] = ()
    view: str = ""  # which of the four views it is, if any
    part = ""  # the part of that view that was asked for

    @property
    def engine(self) -> Engine:
        return self.app.engine

    @property
    def unsaved(self) -> str:
        """Return the word for what leaving would lose, if anything."""
        return ""

    def show_part(self, part: str) -> None:
        """Go to a part of this view, which is open already."""

    def place_changed(self) -> None:
        """Show the project that has just been selected."""

    def memories_changed(self) -> None:
        """Hear that the cache may have changed while this screen is uppermost."""

    def show_tabs(self) -> None:
        if self.view:
            self.query_one("#results").border_title = views.tabs(self.view, self.app.waiting_in())

    async def action_view(self, name: str, part: str = "") -> None:
        await self.app.start(views.show, self.app, name, part)

    async def action_step_view(self, step: int) -> None:
        await self.action_view(views.neighbour(self.view, step))

    async def action_pick_place(self) -> None:
        await self.app.start(views.imported("flows.navigating.pick_place"), self.app, self)

    def keep_draft(self) -> None:
        """Write what has been typed to its draft."""

    def discard_drafts(self) -> None:
        """Remove its drafts, since the user has chosen to leave them."""

    async def may_leave(self) -> bool:
        """Return whether it may close. A screen that can have `unsaved` work asks the user here."""
        return True

    async def action_close(self) -> None:
        async def close() -> None:
            if await self.may_leave():
                self.discard_drafts()
                await self.dismiss()

        if self.unsaved:
            await self.app.start(close)
        else:
            self.dismiss()
