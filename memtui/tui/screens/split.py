"""A list beside (or, when narrow, above) the page that describes its current item."""

from typing import Generic, TypeVar

from rich.console import RenderableType
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container

from memtui.tui.base import BaseScreen
from memtui.tui.keys import Key
from memtui.tui.widgets.line import Line, key_bar, spread
from memtui.tui.widgets.page import Page
from memtui.tui.widgets.rows import Rows

T = TypeVar("T")


class SplitScreen(BaseScreen[None], Generic[T]):
    AUTO_FOCUS = "#list"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (150, "wide")]
    HEADING: str
    EMPTY: str
    KEYS: tuple[Key, ...]

    def __init__(self, items: list[T]) -> None:
        super().__init__()
        self.items = items
        self.rows = Rows(lambda index, width: self.row(self.items[index], width), "list")
        self.page = Page(id="preview")

    def row(self, item: T, width: int) -> Text:
        raise NotImplementedError

    def describe(self, item: T) -> RenderableType:
        raise NotImplementedError

    def summary(self) -> Text:
        raise NotImplementedError

    def offered_keys(self) -> tuple[Key, ...]:
        return self.KEYS

    def compose(self) -> ComposeResult:
        def status(width: int) -> Text:
            return spread(Text.assemble(("memtui", "key"), "  ", (self.HEADING, "bold")), self.summary(), width)

        yield Line(status, "status")
        with Container(id="panes"):
            with Container(id="results"):
                yield self.rows
            yield self.page
        yield Line(lambda width: key_bar(self.offered_keys(), width), "keys")

    @property
    def item(self) -> T | None:
        return self.items[self.rows.cursor] if self.items else None

    def on_mount(self) -> None:
        self.redraw()

    def on_rows_moved(self) -> None:
        self.redraw()

    def redraw(self, items: list[T] | None = None) -> None:
        self.items = self.items if items is None else items
        self.rows.fill(len(self.items), self.rows.cursor, Text(self.EMPTY, "muted"))
        self.page.show("" if self.item is None else self.describe(self.item))
        self.query(Line).refresh()
