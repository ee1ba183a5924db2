"""Named styles that follow the theme, and stored text made safe to draw. Nothing here is ever markup."""

import os
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size
from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.color import Color

from memtui.text import CONTROLS, one_line, printable, readable

PALE = 0.33  # a brighter colour is hard to read on a light background
Spans = Callable[[str], Iterable[tuple[int, int]]]


def rich_theme(variables: dict[str, str], *, dark: bool) -> Theme:
    def colour(name: str) -> Style:
        color = Color.parse(variables[name])
        is_pale = not dark and color.ansi is None and color.brightness > PALE
        return Style(color=(color.darken(0.2) if is_pale else color).rich_color)

    accent, good, bad = colour("text-primary"), colour("text-success"), colour("text-error")
    bold, stress = Style(bold=True), Style(bold=True, underline=True)
    return Theme(
        {
            "accent": accent,
            "key": accent + bold,
            "muted": Style(dim=True),
            "warning": colour("text-warning"),
            "match": colour("text-warning") + stress + Style(dim=False),
            "good": good,
            "bad": bad,
            "good.word": good + stress,
            "bad.word": bad + stress,
            "markdown.code": accent,
            "markdown.block_quote": Style(italic=True),
            "markdown.link": Style(underline=True),
            **{f"markdown.{part}": Style(dim=True) for part in ("link_url", "hr", "table.border")},
            **{f"markdown.{part}": accent for part in ("item.bullet", "item.number")},
            **{f"markdown.{part}": bold for part in ("h1", "h2", "h3", "h4", "h5", "h6", "table.header")},
        }
    )


def highlighter(terms: tuple[str, ...]) -> Spans | None:
    """Return a function that finds a search's terms in a text, or None if there are none."""
    if not terms:
        return None
    from memtui.search.snippets import spans

    return lambda text: spans(text, terms)


def plain(text: str, style: str = "") -> Text:
    """Return stored text without its control characters."""
    return Text(printable(text), style)


def message(text: str, style: str = "") -> Text:
    """Return words of memtui's own, with `~` for the home folder."""
    home = os.path.join(os.path.expanduser("~"), "")
    return plain(re.sub(rf"(?<![^\s'(]){re.escape(home)}", lambda _: "~" + os.sep, text), style)


def fitted(text: str, width: int) -> str:
    """Return exactly `width` cells of one line."""
    return _fitted(text[: 4 * width + 8], width)


@lru_cache(maxsize=1024)  # each key press draws much the same rows
def _fitted(text: str, width: int) -> str:
    line = one_line(text)
    line = line if line.isprintable() else printable(line)
    if width <= 0 or cell_len(line) <= width:
        return set_cell_size(line, max(width, 0))
    return set_cell_size(line, width - 1) + "…"


def cell(text: str, width: int, style: str = "") -> Text:
    return Text(fitted(text, width), style)


def shortened(path: str, width: int) -> str:
    """Return a path cut in the middle, since both ends say the most."""
    path = printable(one_line(path))
    keep = min(len(path), width)
    while cell_len(path) > width and keep > 2:
        short = f"{path[: keep // 3]}…{path[len(path) - keep + keep // 3 :]}"
        if cell_len(short) <= width:
            return short
        keep -= 1
    return path


class Fitted(NamedTuple):
    """One line of a page, cut to whatever width the page has."""

    text: str
    style: str = ""
    cut: Callable[[str, int], str] = fitted

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        yield plain(self.cut(self.text, options.max_width), self.style)


def banner(heading: str, width: int) -> Text:
    return Text.assemble(("memtui", "key"), "  ", (shortened(heading, width - 8), "bold"))


def painted(text: Text, width: int, base: Style, console: Console) -> list[Segment]:
    """Return one line of exactly this width. Rich's general way is too slow for each key press."""
    plain_text, own = text.plain, base + _resolved(console, text.style)
    if not plain_text.isprintable():  # the last guard: a name may hold a line break, and Markdown decodes entities
        plain_text = readable(plain_text.translate(CONTROLS | dict.fromkeys((9, 10, 0xFEFF), " ")))
    spans = [(start, end, _resolved(console, style)) for start, end, style in text.spans]
    segments = []
    for start, end in pairwise(sorted({0, len(plain_text), *(cut for span in spans for cut in span[:2])})):
        style = own
        for first, last, added in spans:
            if first <= start < last:
                style += added
        segments.append(Segment(plain_text[start:end], style))
    return segments if cell_len(plain_text) == width else Segment.adjust_line_length(segments, width, base)


def _resolved(console: Console, style: str | Style) -> Style:
    return console.get_style(style) if style else Style.null()


def clickable(text: Text, action: str) -> Text:
    text.apply_meta({"@click": action})
    return text
