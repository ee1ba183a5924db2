"""Full-screen reading: a rendered memory, or a file as it is stored."""

from functools import partial

from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import TextArea

from memtui.text import printable
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.styles import banner
from memtui.tui.widgets.line import Line, key_bar


class ReaderScreen(BaseScreen[str]):
    """Shows one widget. Answers with the flow that was asked for from here, if any."""

    AUTO_FOCUS = "Page, TextArea"
    KEYS: tuple[keys.Key, ...] = (keys.BACK,)
    BINDINGS = keys.bindings(KEYS)

    def __init__(self, heading: str, content: Widget) -> None:
        super().__init__()
        self._heading, self.content = heading, content

    def compose(self) -> ComposeResult:
        yield Line(partial(banner, self._heading), "status")
        yield self.content
        yield Line(lambda width: key_bar(self.KEYS, width), "keys")


class MemoryReader(ReaderScreen):
    """Shows a memory full screen, and answers with the flow of any key that acts on it."""

    KEYS = keys.READING
    BINDINGS = keys.bindings(KEYS)

    def action_flow(self, flow: str) -> None:
        self.dismiss(flow)


def stored_text(text: str, start_at: str) -> TextArea:
    area = TextArea(printable(text), read_only=True, show_line_numbers=True, compact=True)
    line = text.count("\n", 0, max(0, text.find(start_at)))
    area.call_after_refresh(area.move_cursor, (line, 0), center=True)
    return area
