"""One-line bars. They never ask for a new layout, so they are cheap to change on each key press."""

from collections.abc import Callable, Sequence

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from memtui.tui.keys import Key
from memtui.tui.styles import clickable, painted


class Line(Widget):
    """One line, which a function draws for each width."""

    def __init__(self, draw: Callable[[int], Text], id: str | None = None) -> None:
        """`draw(width)` gives the text."""
        super().__init__(id=id)
        self._draw = draw
        self.auto_links = False

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        return Strip(painted(self._draw(width), width, self.rich_style, self.app.console), width)


def key_bar(keys: Sequence[Key], width: int) -> Text:
    """Return as many of the keys as fit, each of them clickable."""
    shown = [key for key in keys if key.bar]
    while shown and sum(len(key.shown) + len(key.label) + 3 for key in shown) > width + 2:
        shown.remove(max(shown, key=lambda key: key.bar))
    parts = (clickable(Text.assemble((key.shown, "key"), f" {key.label}"), f"screen.{key.call}") for key in shown)
    return Text("  ").join(parts)


def spread(left: Text, right: Text, width: int) -> Text:
    """Return a line with one text at each end. The left one is cut to fit."""
    left.truncate(max(1, width - right.cell_len - 2), overflow="ellipsis", pad=True)
    return Text.assemble(left, "  ", right)
