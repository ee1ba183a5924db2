"""Scrollable text: drawn once for a width, then shown line by line."""

from rich.console import RenderableType
from rich.segment import Segment
from rich.text import Text
from textual.geometry import Size

from memtui.tui.styles import Spans
from memtui.tui.widgets.scroller import Scroller

PROSE_WIDTH = 100
DIALOG_LINES = 4


class Page(Scroller):
    """Scrolls through anything that Rich can draw."""

    def __init__(self, content: RenderableType = "", id: str | None = None, widest: int = 1000) -> None:
        super().__init__(id)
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
            self.slide_to(0)

    @property
    def text(self) -> str:
        return "\n".join("".join(segment.text for segment in line).rstrip() for line in self._lines)

    def on_resize(self) -> None:
        if self._room() != self._drawn_width:
            self._draw()
        self.slide_to(self.top)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        """Return its height in a dialog, which must leave room for its frame and buttons."""
        return min(len(self._render_lines(min(width - 1, self._widest))), viewport.height * 9 // 10 - DIALOG_LINES)

    def _room(self) -> int:
        return min(self.size.width - 1, self._widest)  # the scrollbar's column is always kept free

    def _render_lines(self, width: int) -> list[list[Segment]]:
        console = self.app.console
        return console.render_lines(self._content, console.options.update(width=max(width, 8), height=None), pad=False)

    def _draw(self) -> None:
        self._drawn_width = self._room()
        self._lines = self._render_lines(self._drawn_width) if self._drawn_width > 0 else []
        self.count = len(self._lines)
        self.slide_to(self.top)

    def line(self, index: int, width: int) -> tuple[Text, None]:
        segments = self._lines[index] if index < self.count else []
        line = Text.assemble(*((segment.text, segment.style or "") for segment in segments))
        for start, end in self._spans(line.plain) if self._spans else ():
            line.stylize("match", start, end)
        return line, None
