"""The keys, and what the signs in the list mean."""

from rich.columns import Columns
from rich.table import Table
from rich.text import Text

from memtui.tui import keys
from memtui.tui.screens.reading import ReaderScreen
from memtui.tui.widgets.page import Page

SIGNS = (("*", "Pinned"), ("!", "Has a problem"), ("✓", "Marked"), ("•", "Just changed"))


class HelpScreen(ReaderScreen):
    """Lists the keys of the screen beneath it."""

    def __init__(self, offered: tuple[keys.Key, ...] = keys.MAIN) -> None:
        """Lists only the keys that work on the screen that it was opened from."""
        groups = {title: listed for title, listed in keys.KEYS.items() if set(listed) <= set(offered)}
        sections = {title: tuple((key.shown, key.help) for key in listed) for title, listed in groups.items()}
        sections |= {"Moving": keys.MOVING} | ({"Signs": SIGNS} if offered is keys.MAIN else {})
        super().__init__("Keys", Page(Columns([_section(*section) for section in sections.items()], padding=(0, 4))))


def _section(title: str, rows: tuple[tuple[str, str], ...]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="key", width=9, justify="right")
    table.add_row("", Text(title, "bold"))
    for shown, meaning in rows:
        table.add_row(Text(shown), Text(meaning))
    table.add_row()
    return table
