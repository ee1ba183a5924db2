"""A list that draws only its visible lines, so that its length costs nothing."""

from collections.abc import Callable

from rich.style import Style
from rich.text import Span, Text
from textual import events
from textual.message import Message

from memtui.tui.widgets.scroller import Scroller


class Rows(Scroller):
    """A list with a cursor, whose lines a function draws."""

    COMPONENT_CLASSES = {"rows--cursor"}

    class Moved(Message):
        """The cursor has gone to another row."""

        def __init__(self, rows: "Rows") -> None:
            super().__init__()
            self.rows = rows

        @property
        def control(self) -> "Rows":
            return self.rows

    class Clicked(Moved):
        """A row was clicked."""

        def __init__(self, rows: "Rows", twice: bool, column: int) -> None:
            super().__init__(rows)
            self.twice, self.column = twice, column  # within what `draw` gave

    def __init__(
        self, draw: Callable[[int, int], Text], id: str, selectable: Callable[[int], bool] = lambda index: True
    ) -> None:
        """`draw(index, width)` gives a line."""
        super().__init__(id)
        self._draw, self._selectable = draw, selectable
        self._empty: list[Text] = []
        self.cursor = 0

    def fill(self, count: int, cursor: int = 0, empty: Text | None = None, *, steady: bool = False) -> None:
        """Set the number of rows and the cursor.

        `steady` keeps the cursor on its screen line, for a change that the user did not make.
        """
        line = self.cursor - self.top
        self.count, self.cursor = count, max(0, min(cursor, count - 1))
        self._empty = [Text(), *empty.split(allow_blank=True)] if empty and not count else []
        if steady and self.top:
            self.top = self.cursor - line
        self._reveal()

    def move_to(self, index: int, direction: int = 1) -> None:
        """Go to a row or, if that cannot be selected, to the nearest that can: first in this direction."""
        start = max(0, min(index, self.count - 1))
        ways = (range(start, self.count), range(start, -1, -1))[::direction] if self.count else ()
        index = next((place for way in ways for place in way if self._selectable(place)), self.cursor)
        if index != self.cursor:
            self.cursor = index
            self._reveal()
            self.post_message(self.Moved(self))

    def _reveal(self) -> None:
        if self.size.height:
            has_heading = (
                0 < self.cursor < self.count and self.size.height > 1 and not self._selectable(self.cursor - 1)
            )
            super().slide_to(min(self.cursor - has_heading, max(self.top, self.cursor - self.size.height + 1)))

    def slide_to(self, top: int) -> None:
        """Scroll, and take the cursor along, so that no key acts on a row that is not shown."""
        super().slide_to(top)
        if self.cursor < self.top:
            self.move_to(self.top)
        else:
            self.move_to(min(self.cursor, self.top + self.size.height - 1), -1)

    def on_resize(self) -> None:
        self._reveal()

    def action_step(self, lines: int) -> None:
        self.move_to(self.cursor + lines, 1 if lines > 0 else -1)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None and not self.is_on_bar(event):
            index = offset.y + self.top
            if index < self.count and self._selectable(index):
                self.move_to(index)
                self.post_message(self.Clicked(self, event.chain > 1, offset.x - 1))

    def line(self, index: int, width: int) -> tuple[Text, Style | None]:
        if index >= self.count:
            return Text.assemble("  ", self._empty[index]) if index < len(self._empty) else Text(), None
        if index == self.cursor:
            line, style = Text("▌", spans=[Span(0, 1, "accent")]), self.get_component_rich_style("rows--cursor")
        else:
            line, style = Text(" "), None
        return line.append_text(self._draw(index, width - 1)), style
