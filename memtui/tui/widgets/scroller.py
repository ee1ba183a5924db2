"""Lines that scroll. ScrollView lays the whole screen out whenever its length changes, which costs a key press
more than the search does."""

from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from memtui.tui.styles import painted

WHEEL_LINES = 3
DIM = Style(dim=True)


class Scroller(Widget, can_focus=True):
    """A widget of `count` lines with a scrollbar. A subclass writes `line`."""

    BINDINGS = [
        Binding("down,j", "step(1)"),
        Binding("up,k", "step(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("pageup", "page(-1)"),
        Binding("home,g", "edge(-1)"),
        Binding("end,G", "edge(1)"),
    ]

    def __init__(self, id: str | None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self.count = self.top = 0
        self._frame = 0, range(0), Style()  # what every line of one paint shares

    def line(self, index: int, width: int) -> tuple[Text, Style | None]:
        """Return the text at an index, which may be past the end, and its background if that is special."""
        raise NotImplementedError

    def slide_to(self, top: int) -> None:
        self.top = max(0, min(top, self.count - self.size.height))
        self.refresh()

    def action_step(self, lines: int) -> None:
        self.slide_to(self.top + lines)

    def action_page(self, direction: int) -> None:
        self.action_step(direction * max(1, self.size.height - 1))

    def action_edge(self, direction: int) -> None:
        self.action_step(direction * self.count)

    def on_mouse_scroll_down(self) -> None:
        self.slide_to(self.top + WHEEL_LINES)

    def on_mouse_scroll_up(self) -> None:
        self.slide_to(self.top - WHEEL_LINES)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.is_on_bar(event):
            self.capture_mouse()
            self._drag(event)

    def on_mouse_move(self, event: events.MouseMove) -> None:
        if self.app.mouse_captured is self:
            self._drag(event)

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def is_on_bar(self, event: events.MouseEvent) -> bool:
        return self.count > self.size.height and event.screen_x == self.content_region.right - 1

    def _drag(self, event: events.MouseEvent) -> None:
        share = (event.screen_y - self.content_region.y) / max(1, self.size.height - 1)
        self.slide_to(round(share * (self.count - self.size.height)))

    def render_lines(self, crop: Region) -> list[Strip]:
        width, height = self.size
        thumb = range(0)
        if self.count > height:
            length = max(1, height * height // self.count)
            start = round(self.top * (height - length) / (self.count - height))
            thumb = range(start, start + length)
        self._frame = width - 1, thumb, self.rich_style
        if self.size != self.outer_size:
            return super().render_lines(crop)
        # With no border or padding to add, Textual's pass over each line would only slow a key press down.
        lines = [self._segments(y) for y in crop.line_range]
        _, background = self.background_colors
        for line_filter in self.get_line_filters():
            lines = [line_filter.apply(line, background) for line in lines]
        return [Strip(line, width).crop(*crop.column_span) for line in lines]

    def render_line(self, y: int) -> Strip:
        return Strip(self._segments(y), self._frame[0] + 1)

    def _segments(self, y: int) -> list[Segment]:
        width, thumb, usual = self._frame
        text, special = self.line(self.top + y, width)
        style = special or usual
        return [*painted(text, width, style, self.app.console), Segment("▐" if y in thumb else " ", style + DIM)]
