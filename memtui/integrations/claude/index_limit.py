"""What Claude Code gives its model of MEMORY.md."""

import re

from memtui.stores.abilities import IndexUsage
from memtui.text import utf16_length

MAX_LINES = 200
MAX_UNITS = 25_000
HEADER = re.compile(r"\ufeff?---[ \t\r]*+\n(?s:.*?)---\s*")
# A comment goes with the blank lines after it. One in a code fence, or indented under a bullet, stays.
COMMENT = re.compile(
    r"(?P<fence>^(```++|~~~++)(?s:.*?)^\2)|^<!--(?:(?!<!--)(?s:.))*?-->(?:[ \t]*(?:\n+|\Z))?",
    re.M,
)


def load(index: str) -> IndexUsage:
    """Return how much of an index loads.

    Without the header and block comments, Claude Code keeps 200 lines, and of those the whole lines in 25,000 units.
    """
    numbers, lines = _visible(index)
    kept, size = 0, -1
    for line in lines[:MAX_LINES]:
        size += 1 + utf16_length(line)
        if size > MAX_UNITS:
            break
        kept += 1
    cut = numbers[kept] if kept < len(lines) else None
    text = "\n".join(lines[:kept]) if kept else "".join(lines[:1])[:MAX_UNITS]
    return IndexUsage(text, cut, len(lines), MAX_LINES, utf16_length("\n".join(lines)), MAX_UNITS, "characters")


def visible_text(text: str) -> str:
    """Return a file without its header and block comments, which are dropped from instructions too."""
    return "\n".join(_visible(text)[1])


def _visible(index: str) -> tuple[list[int], list[str]]:
    """Return the line numbers in the file, and the texts, of the lines that count."""
    header = HEADER.match(index)
    body = index[header.end() :] if header else index.removeprefix("\ufeff")
    first = header[0].count("\n") if header else 0
    if "<!--" in body:
        body = body.replace("\r\n", "\n")  # only then does the client parse it, which drops carriage returns
    numbers: list[int] = []
    pieces, line, position = [], first, 0
    for start, end in [*(found.span() for found in COMMENT.finditer(body) if not found["fence"]), (len(body),) * 2]:
        pieces.append(body[position:start])
        numbers += range(line, line + pieces[-1].count("\n"))
        line, position = line + body.count("\n", position, end), end
    body = "".join(pieces)
    numbers.append(line)
    blank = body.count("\n", 0, len(body) - len(body.lstrip()))
    return numbers[blank:], body.strip().split("\n") if body.strip() else []
