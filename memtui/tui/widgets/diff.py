"""Diffs for the screen: counts first, signs in the gutter, changed words emphasised."""

import re
from collections.abc import Sequence
from itertools import groupby

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from memtui.engine.describe import tilde
from memtui.text import counted, hunks, printable
from memtui.tui.styles import shortened

SHOWN_LINES = 600
COMPARED_WORDS = 6000
FILE_HEADER = re.compile(r"^--- (.*)\n\+\+\+ (.*)\n(?=@@)", re.M)


def compared(old: str, new: str, styles: tuple[str, str] = ("", "")) -> tuple[Text, Text]:
    """Return both texts. The words that differ are emphasised, unless most do and that would only be noise."""
    words = [re.findall(r"\s*(?:\w+|\S)|\s+", printable(text)) for text in (old, new)]
    sides = [Text("".join(side), style) for side, style in zip(words, styles, strict=True)]
    changes = hunks(*words) if len(words[0]) + len(words[1]) < COMPARED_WORDS else []
    if len(words[0]) - sum(hunk.end - hunk.start for hunk in changes) >= min(map(len, words)) / 2:
        for hunk in changes:
            for side, text, style, start, end in zip(words, sides, styles, hunk[::2], hunk[1::2], strict=True):
                stop = len("".join(side[:end]))
                text.stylize(f"{style}.word" if style else "match", stop - len("".join(side[start:end]).lstrip()), stop)
    return sides[0], sides[1]


def diff_view(diff: str, marked: Sequence[str] = (), *, most: int = SHOWN_LINES) -> RenderableType:
    """Return a diff for the screen. Where added lines hold the `marked` texts, those stand out."""
    _, *pieces = FILE_HEADER.split(printable(diff))
    files = list(zip(pieces[::3], pieces[1::3], (body.splitlines() for body in pieces[2::3]), strict=True))
    if not files:
        return Text("No text changes.", "muted")
    signs = [line[:1] for _, _, lines in files for line in lines]
    totals = ((f"+{signs.count('+')} ", "good"), (f"-{signs.count('-')} ", "bad"))
    parts: list[RenderableType] = [Text.assemble(*totals, (f"in {counted(len(files), 'file')}", "muted"))]
    room = most
    for old, new, lines in files:
        if room <= 0:
            break
        what = "removed" if new == "/dev/null" else "new" if old == "/dev/null" else "changed"
        what = f"was {old.rpartition('/')[2]}" if what == "changed" and old != new else what
        folder, _, name = tilde(old if what == "removed" else new).rpartition("/")
        parts += [Text(), Text.assemble((name, "bold"), f" {what}", (f"  {shortened(folder, 36)}", "muted"))]
        parts.append(_lines(lines[1 : room + 1], marked))
        room -= len(lines)
    if len(signs) > most:
        parts.append(Text(f"… and {len(signs) - most:,} more lines", "warning"))
    return Group(*parts)


def _lines(lines: list[str], marked: Sequence[str]) -> Table:
    runs = [(sign, "\n".join(line[1:2000] for line in run)) for sign, run in groupby(lines, lambda line: line[:1])]
    styles = {"+": "good", "-": "bad"}
    texts = [Text("⋯" if sign == "@" else text, styles.get(sign, "muted")) for sign, text in runs]
    for number in range(len(runs) - 1):
        if (runs[number][0], runs[number + 1][0]) == ("-", "+"):
            texts[number : number + 2] = compared(runs[number][1], runs[number + 1][1], ("bad", "good"))
    table = Table.grid(padding=(0, 1))
    table.add_column(width=1)
    table.add_column(overflow="fold")
    for (sign, _), text in zip(runs, texts, strict=True):
        if sign == "+" and marked:
            text.highlight_words(marked, "match")
        for line in text.split(allow_blank=True):
            if sign not in styles:  # wrapped context would push the change itself out of sight
                line.no_wrap, line.overflow = True, "ellipsis"
            table.add_row(Text(sign if sign in styles else " ", styles.get(sign, "")), line)
    return table
