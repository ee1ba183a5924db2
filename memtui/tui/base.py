"""What every screen of ours has."""

from typing import TYPE_CHECKING, TypeVar

from textual.screen import Screen

from memtui.engine import Engine

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp

T = TypeVar("T")


class BaseScreen(Screen[T]):
    app: "MemtuiApp"

    @property
    def engine(self) -> Engine:
        return self.app.engine

    def action_close(self) -> None:
        self.dismiss()
