"""Full-screen reading: a rendered memory, a file as it is stored, and the help."""

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget
from textual.widgets import TextArea

from memtui.text import printable
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.look import plain, shortened
from memtui.tui.widgets.line import Line, key_bar


class Reader(BaseScreen[str]):
    """Shows one widget. Answers with the flow that was asked for from here, if any."""

    AUTO_FOCUS = "Page, TextArea"
    BINDINGS = keys.bindings((keys.BACK,))
    KEYS: tuple[keys.Key, ...] = (keys.BACK,)

    def __init__(self, heading: str, content: Widget) -> None:
        super().__init__()
        self._heading, self.content = heading, content

    def compose(self) -> ComposeResult:
        def status(width: int) -> Text:
            return Text.assemble(("memtui", "key"), "  ", plain(shortened(self._heading, width - 8), "bold"))

        yield Line(status, "status")
        yield self.content
        yield Line(lambda width: key_bar(self.KEYS, width), "keys")


class MemoryReader(Reader):
    KEYS = keys.KEYS["Reading"]
    BINDINGS = keys.bindings(KEYS)

    def action_leave_for(self, flow: str) -> None:
        self.dismiss(flow)


def stored_text(text: str, start_at: str) -> TextArea:
    area = TextArea(printable(text), read_only=True, show_line_numbers=True, compact=True)
    line = text.count("\n", 0, max(0, text.find(start_at)))
    area.call_after_refresh(area.move_cursor, (line, 0), center=True)
    return area


def help_page() -> Group:
    sections = {"Moving": keys.MOVING} | {
        title: tuple((key.shown, key.help) for key in listed) for title, listed in keys.KEYS.items()
    }
    sections["Signs"] = (("*", "Pinned"), ("!", "Has a problem"), ("✓", "Marked"), ("•", "Just changed"))
    parts: list[Text | Table] = []
    for title, rows in sections.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(style="key", width=10, justify="right")
        for shown, meaning in rows:
            table.add_row(Text(shown), Text(meaning))
        parts += [Text(title, "bold"), table, Text()]
    return Group(*parts)
