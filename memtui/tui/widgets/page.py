"""Scrollable text: drawn once for a width, then shown line by line."""

from rich.console import RenderableType
from rich.segment import Segment
from rich.text import Text
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

from memtui.tui.look import Spans


class Page(ScrollView, can_focus=True):
    BINDINGS = [
        Binding("j", "scroll_down"),
        Binding("k", "scroll_up"),
        Binding("g", "scroll_home"),
        Binding("G", "scroll_end"),
    ]

    def __init__(self, content: RenderableType = "", id: str | None = None, widest: int = 1000) -> None:
        super().__init__(id=id)
        self._content, self._widest = content, widest
        self._spans: Spans | None = None
        self._lines: list[list[Segment]] = []
        self._drawn_width = 0

    def on_mount(self) -> None:
        self.app.theme_changed_signal.subscribe(self, lambda theme: self._draw())

    def show(self, content: RenderableType, spans: Spans | None = None, *, keep_scroll: bool = False) -> None:
        self._content, self._spans = content, spans
        self._draw()
        if not keep_scroll:
            self.scroll_to(y=0, animate=False, immediate=True)

    @property
    def text(self) -> str:
        return "\n".join("".join(segment.text for segment in line).rstrip() for line in self._lines)

    def on_resize(self) -> None:
        if self._room() != self._drawn_width:
            self._draw()

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._render_lines(min(width - 1, self._widest)))

    def _room(self) -> int:
        return min(self.size.width - 1, self._widest)  # the scrollbar's column is always kept free

    def _render_lines(self, width: int) -> list[list[Segment]]:
        console = self.app.console
        return console.render_lines(self._content, console.options.update(width=max(width, 8), height=None), pad=False)

    def _draw(self) -> None:
        self._drawn_width = self._room()
        self._lines = self._render_lines(self._drawn_width) if self._drawn_width > 0 else []
        self.virtual_size = Size(0, len(self._lines))
        self.refresh()

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        segments = self._lines[index] if index < len(self._lines) else []
        if self._spans and (found := list(self._spans("".join(segment.text for segment in segments)))):
            line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
            for start, end in found:
                line.stylize("match", start, end)
            segments = list(line.render(self.app.console))
        return Strip(segments).apply_style(self.rich_style).adjust_cell_length(self.size.width, self.rich_style)
