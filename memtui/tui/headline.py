"""The line that says what matters in the selected project."""

from typing import TYPE_CHECKING

from rich.text import Text

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp


def headline(app: "MemtuiApp", width: int) -> Text:
    return Text()
