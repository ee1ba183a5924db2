"""What every screen of ours has."""

from typing import TYPE_CHECKING, TypeVar

from textual.screen import Screen

from memtui.engine import Engine
from memtui.tui import keys

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp

T = TypeVar("T")


class BaseScreen(Screen[T]):
    app: "MemtuiApp"
    KEYS: tuple[keys.Key, ...] = ()

    @property
    def engine(self) -> Engine:
        return self.app.engine

    @property
    def unsaved(self) -> str:
        """The word for what leaving would lose, if anything."""
        return ""

    def keep_draft(self) -> None:
        """Write what has been typed to its draft."""

    def discard_drafts(self) -> None:
        """Remove its drafts, since the user has chosen to leave them."""

    async def may_leave(self) -> bool:
        if not self.unsaved:
            return True
        from memtui.tui.screens.dialogs import Question

        question = Question(f"Discard your {self.unsaved}?", "They have not been saved.", "Discard", cancel="Stay")
        return bool(await self.app.ask(question))

    async def action_close(self) -> None:
        async def close() -> None:
            if await self.may_leave():
                self.discard_drafts()
                await self.dismiss()

        if self.unsaved:
            await self.app.start(close)
        else:
            self.dismiss()
