"""A list that draws only its visible lines, so that its length costs nothing."""

from collections.abc import Callable

from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip


class Rows(ScrollView, can_focus=True):
    COMPONENT_CLASSES = {"rows--cursor"}
    BINDINGS = [
        Binding("down,j", "step(1)"),
        Binding("up,k", "step(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("home,g", "edge(-1)"),
        Binding("end,G", "edge(1)"),
    ]

    class Moved(Message):
        def __init__(self, rows: "Rows") -> None:
            super().__init__()
            self.rows = rows

        @property
        def control(self) -> "Rows":
            return self.rows

    class Clicked(Moved):
        def __init__(self, rows: "Rows", twice: bool) -> None:
            Message.__init__(self)
            self.rows, self.twice = rows, twice

    def __init__(
        self, draw: Callable[[int, int], Text], id: str, selectable: Callable[[int], bool] = lambda index: True
    ) -> None:
        """`draw(index, width)` gives a line."""
        super().__init__(id=id)
        self._draw, self._selectable = draw, selectable
        self._empty: list[Text] = []
        self.count = self.cursor = 0

    def fill(self, count: int, cursor: int = 0, empty: Text | None = None, *, steady: bool = False) -> None:
        """`steady` keeps the cursor on its screen line, for a change that the user did not make."""
        line, top = self.cursor - self.scroll_offset.y, self.scroll_offset.y
        self.count, self.cursor = count, max(0, min(cursor, count - 1))
        self._empty = [Text(), *empty.split(allow_blank=True)] if empty and not count else []
        self.virtual_size = Size(0, count)
        if steady and top:
            self.scroll_to(y=self.cursor - line, animate=False, immediate=True, force=True)
        if not steady or 0 <= line < self.size.height:
            self._reveal()
        self.refresh()

    def move_to(self, index: int, direction: int = 1) -> None:
        index = max(0, min(index, self.count - 1))
        while 0 <= index < self.count and not self._selectable(index):
            index += direction
        if 0 <= index < self.count and index != self.cursor:
            self.cursor = index
            self._reveal()
            self.refresh()
            self.post_message(self.Moved(self))

    def _reveal(self) -> None:
        if self.size.height:
            self.scroll_to_region(Region(0, self.cursor, 1, 1), animate=False, immediate=True, force=True)

    def on_resize(self) -> None:
        self._reveal()

    def action_step(self, lines: int) -> None:
        self.move_to(self.cursor + lines, 1 if lines > 0 else -1)

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(1, self.size.height - 1))

    def action_edge(self, direction: int) -> None:
        self.move_to(self.count if direction > 0 else 0, -direction)

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            index = offset.y + self.scroll_offset.y
            if index < self.count and self._selectable(index):
                self.move_to(index)
                self.post_message(self.Clicked(self, event.chain > 1))

    def render_line(self, y: int) -> Strip:
        index, width, style = y + self.scroll_offset.y, self.scrollable_content_region.width, self.rich_style
        if index < self.count:
            on_cursor = index == self.cursor
            line = Text.assemble(("▌" if on_cursor else " ", "accent"), self._draw(index, width - 2))
            style = self.get_component_rich_style("rows--cursor") if on_cursor else style
        else:
            line = Text.assemble("  ", self._empty[y]) if y < len(self._empty) else Text()
        return Strip(line.render(self.app.console)).apply_style(style).adjust_cell_length(width, style)
