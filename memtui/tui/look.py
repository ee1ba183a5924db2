"""Named styles that follow the theme, and stored text made safe to draw. Nothing here is ever markup."""

from collections.abc import Callable, Iterable

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from rich.theme import Theme
from textual.color import Color

from memtui.text import one_line, printable

Spans = Callable[[str], Iterable[tuple[int, int]]]


def rich_theme(variables: dict[str, str]) -> Theme:
    def colour(name: str) -> Style:
        return Style(color=Color.parse(variables[name]).rich_color)

    accent, good, bad = colour("text-primary"), colour("text-success"), colour("text-error")
    bold, stress = Style(bold=True), Style(bold=True, underline=True)
    return Theme(
        {
            "accent": accent,
            "key": accent + bold,
            "muted": Style(dim=True),
            "warning": colour("text-warning"),
            "match": colour("text-warning") + stress,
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


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def cell(text: str, width: int, style: str = "", spans: Spans | None = None) -> Text:
    """Exactly `width` cells of one line, with the matches highlighted."""
    line = plain(one_line(text[: 4 * width + 8]), style)
    line.truncate(max(width, 0), overflow="ellipsis" if width > 0 else "crop", pad=True)
    for start, end in spans(line.plain) if spans else ():
        line.stylize("match", start, end)
    return line


def shortened(path: str, width: int) -> str:
    """A path cut in the middle, since both ends say the most."""
    keep = min(len(path), width)
    while cell_len(path) > width and keep > 2:
        short = f"{path[: keep // 3]}…{path[len(path) - keep + keep // 3 :]}"
        if cell_len(short) <= width:
            return short
        keep -= 1
    return path


def clickable(text: Text, action: str) -> Text:
    text.apply_meta({"@click": action})
    return text
