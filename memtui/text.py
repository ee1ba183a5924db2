"""Stored text: decoded so that no byte is lost, and edited so that untouched lines keep their bytes."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from memtui.invisible import revealed

PURGED = "PURGED"  # stands in for a removed secret: a plain word is safe in a header, a link and a file name
UNDECODED = "[\ud800-\udfff]"  # how `decode` keeps a byte that is not UTF-8
WITHIN_WORDS = "".join(map(chr, range(33, 127)))
WITHIN_KEYS = "".join(filter(str.isalnum, WITHIN_WORDS)) + "+/=_-."
# The last two ranges reorder what follows them, or end a line where the stored text does not.
CONTROLS = dict.fromkeys(
    (*range(9), *range(11, 32), *range(127, 160), *range(0x2028, 0x202F), *range(0x2066, 0x206A)), "�"
)


class Hunk(NamedTuple):
    """old[start:end] became new[new_start:new_end]."""

    start: int
    end: int
    new_start: int
    new_end: int


def decode(data: bytes) -> str:
    """Return the text of UTF-8 data, in which any other byte is kept for `encode`."""
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    """Return the bytes that `decode` made this text from."""
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Return decoded text as people and SQLite take it: plain line ends, no byte order mark, valid characters."""
    if not text.isascii():
        text = text.removeprefix("\ufeff")
        try:
            text.encode()  # ten times as quick as the search
        except UnicodeEncodeError:
            text = re.sub(UNDECODED, "\ufffd", text)
    return text.replace("\r\n", "\n") if "\r" in text else text  # the test is ten times as quick


def printable(text: str) -> str:
    """Return the text in a form that cannot steer a terminal, and hides nothing from its reader."""
    return revealed(readable(text)).translate(CONTROLS)


def one_line(text: str) -> str:
    """Return the text with a single space for each run of white space."""
    return " ".join(text.split())


def beginning(text: str, length: int) -> str:
    """Return at most this many characters. The cut avoids the middle of what may be a secret, in any script."""
    if len(text) <= length:
        return text
    for letters in (WITHIN_WORDS, WITHIN_KEYS):
        if len(kept := text[:length].rstrip(letters)) >= length // 2:
            return kept.rstrip()
    return text[:length]


def trimmed(text: str) -> str:
    """Return the text without the blank lines around it. The first line keeps its indentation."""
    indent = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, indent) + 1 :].rstrip()


def utf16_length(text: str) -> int:
    """Return a text's length as JavaScript counts it."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def counted(count: int, one: str, many: str = "") -> str:
    """Return a number with its noun, as in "2 files"."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def tokens(text: str) -> int:
    """Return an estimate of the tokens in a text: four ASCII characters make one, and so does any other character."""
    plain = len(text.encode("ascii", "ignore"))
    return round(plain / 4) + len(text) - plain


def lines_of(text: str) -> list[str]:
    """Return the lines with their ends. Unlike str.splitlines, only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def line_end(text: str) -> str:
    """Return the line end that most of a text's lines have."""
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def ends_lines_with_cr(text: str) -> bool:
    """Return whether lone carriage returns end its lines, so that it looks like one line to us and to the agents."""
    if "\r" not in text:
        return False
    core = text.rstrip()
    return "\r" in core and "\n" not in core


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
    """Return the runs in which two sequences differ."""
    from rapidfuzz.distance import Indel, Levenshtein

    numbers: dict[Hashable, int] = {}
    a, b = ([numbers.setdefault(item, len(numbers)) for item in side] for side in (old, new))
    found: list[Hunk] = []
    # Indel keeps the most lines in common, but its memory is quadratic.
    for step in Indel.opcodes(a, b) if len(a) * len(b) < 10**8 else Levenshtein.opcodes(a, b, score_hint=32):
        if step.tag != "equal":
            hunk = Hunk(step.src_start, step.src_end, step.dest_start, step.dest_end)
            if found and (found[-1].end, found[-1].new_end) == (hunk.start, hunk.new_start):
                hunk = found.pop()._replace(end=hunk.end, new_end=hunk.new_end)
            found.append(hunk)
    return found


def stored_lines(text: str, start: int, end: int) -> str:
    """Return these lines with their bytes and their ends. A last line that has no end gets that of the one above."""
    return "".join(_ended_lines(text.removeprefix("\ufeff"), line_end(text))[start:end])


def insertable(text: str) -> list[str]:
    """Return lines for `replace_lines`: with their own ends if they come from `stored_lines`, else with none."""
    return lines_of(text) if text.endswith("\n") else text.split("\n")


def replace_lines(text: str, start: int, end: int, new: Sequence[str]) -> str:
    """Put `new` in place of lines start to end. A line without an end is written in the style of what it replaces."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    text, ending = text.removeprefix(mark), line_end(text)
    unterminated = bool(text) and not text.endswith("\n")
    lines = _ended_lines(text, ending)
    if new and new[-1].endswith("\n"):
        if unterminated and start >= len(lines):  # it had lost its end when these lines went
            lines[-1] = lines[-1].rstrip("\r\n") + _end_of(new[-1])
        lines[start:end] = new
    else:
        lines[start:end] = _in_place_of(lines[start:end], new, ending)
    joined = "".join(lines)
    return mark + (joined.removesuffix("\n").removesuffix("\r") if unterminated else joined)


def splice(stored: str, wanted: str, ending: str) -> str:
    """Make stored text read as `wanted`, keeping the blank lines around it and every byte that is not edited."""
    mark = "\ufeff" if stored.startswith("\ufeff") else ""
    stored, wanted = stored.removeprefix(mark), trimmed(wanted)
    core = trimmed(stored)
    if not core:
        return mark + stored + (wanted and wanted.replace("\n", ending) + ending)
    before, _, after = stored.partition(core)
    last_end = next((end for end in ("\n", "\r\n") if after.startswith(end)), "") if wanted else ""
    lines, new = _ended_lines(core + last_end, ending), wanted.split("\n") if wanted else []
    shown = [readable(line).rstrip("\r\n") for line in lines]
    as_stored = dict(zip(shown, lines, strict=True))  # for lines that only move
    for hunk in reversed(hunks(shown, [line.rstrip("\r") for line in new])):
        added = new[hunk.new_start : hunk.new_end]
        written = _in_place_of(lines[hunk.start : hunk.end], added, ending)
        lines[hunk.start : hunk.end] = [
            as_stored.get(line, own) if "\ufffd" in line else own for line, own in zip(added, written, strict=True)
        ]
    joined = "".join(lines)
    if not last_end:
        joined = joined.removesuffix("\n").removesuffix("\r")
    return mark + before + joined + after.removeprefix(last_end)


def _ended_lines(text: str, ending: str) -> list[str]:
    lines = lines_of(text)
    if lines and not text.endswith("\n"):
        lines[-1] += _end_of(lines[-2]) if lines[1:] else ending
    return lines


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _in_place_of(old: list[str], new: Sequence[str], ending: str) -> list[str]:
    """Return the new lines with the ends of the old ones, and with the bytes that these showed as U+FFFD."""
    stored = "".join(old)
    if any("\ufffd" in line for line in new) and re.search(UNDECODED, stored):
        letters = list("\n".join(new))
        shown = re.sub(UNDECODED, "\ufffd", stored)
        position = new_position = 0
        for hunk in [*hunks(shown, letters), Hunk(len(shown), 0, len(letters), 0)]:
            letters[new_position : hunk.new_start] = stored[position : hunk.start]
            position, new_position = hunk.end, hunk.new_end
        new = "".join(letters).split("\n")
    kept = [line.rstrip("\r") + _end_of(replaced) for line, replaced in zip(new, old, strict=False)]
    return kept + [line + ending for line in new[len(old) :]]


def is_marked(value: object) -> bool:
    """Return whether a header's value sets a mark such as `sensitive`. Anything but a plain no is meant to."""
    return str(value).strip().lower() not in ("", "false", "no", "off", "0", "n", "none", "null", "~")
