"""Stored text: decoded so that no byte is lost, and edited so that untouched lines keep their bytes."""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

PURGED = "PURGED"  # stands in for a removed secret: a plain word is safe in a header, a link and a file name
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
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def readable(text: str) -> str:
    """Decoded text as people and SQLite take it: plain line ends, no byte order mark, valid characters."""
    if not text.isascii():
        text = text.removeprefix("\ufeff")
        try:
            text.encode()  # ten times as quick as the search
        except UnicodeEncodeError:
            text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    return text.replace("\r\n", "\n") if "\r" in text else text  # the test is ten times as quick


def printable(text: str) -> str:
    """Text that cannot steer a terminal."""
    return readable(text).translate(CONTROLS)


def one_line(text: str) -> str:
    return " ".join(text.split())


def trimmed(text: str) -> str:
    """Without the blank lines around it. The first line keeps its indentation."""
    indent = len(text) - len(text.lstrip())
    return text[text.rfind("\n", 0, indent) + 1 :].rstrip()


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def lines_of(text: str) -> list[str]:
    """Lines with their ends. Unlike str.splitlines, only a line feed ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def line_end(text: str) -> str:
    return "\r\n" if 2 * text.count("\r\n") > text.count("\n") else "\n"


def hunks(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[Hunk]:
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


def replace_lines(text: str, start: int, end: int, new: Sequence[str]) -> str:
    """Put `new` (lines without ends) in place of lines start to end, in the file's own style."""
    mark = "\ufeff" if text.startswith("\ufeff") else ""
    text, ending = text.removeprefix(mark), line_end(text)
    unterminated = bool(text) and not text.endswith("\n")
    lines = lines_of(text + ending if unterminated else text)
    lines[start:end] = [line + ending for line in new]
    joined = "".join(lines)
    return mark + (joined.removesuffix("\n").removesuffix("\r") if unterminated else joined)


def splice(stored: str, wanted: str, ending: str) -> str:
    """Make stored text read as `wanted`, keeping the blank lines around it and every unchanged line's bytes."""
    mark = "\ufeff" if stored.startswith("\ufeff") else ""
    stored, wanted = stored.removeprefix(mark), trimmed(wanted)
    core = trimmed(stored)
    if not core:
        return mark + stored + (wanted and wanted.replace("\n", ending) + ending)
    before, _, after = stored.partition(core)
    lines, new = lines_of(core + ending), lines_of(wanted and wanted + "\n")
    for hunk in reversed(hunks([readable(line) for line in lines], new)):
        lines[hunk.start : hunk.end] = [line[:-1] + ending for line in new[hunk.new_start : hunk.new_end]]
    return mark + before + "".join(lines).removesuffix("\n").removesuffix("\r") + after
