"""The text of an instruction file: its sections, and the blocks in it that other tools own."""

import re
from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple

from memtui.markdown.links import COMMENT, FENCE
from memtui.stores.sections import Section, Start, cut, headings
from memtui.text import one_line

FRONT_MATTER = r"---[ \t\r]*\n(?=[ \t\r\n]*(?:#.*\n\s*)*(?:[\w-]+[ \t]*:|---))(?:.*\n)*?---[ \t\r]*(?:\n|\Z)"
OWNED_TAGS = "claude-mem-context|laravel-boost-guidelines"  # people use tags too, so only these count
MARKUP = re.compile(rf"{FENCE}|`[^`\n]++`|(?P<markup>{COMMENT}|</?(?:{OWNED_TAGS})>)(?P<end>[ \t\r]*$\n?)?", re.M)
EDGE = re.compile(r"(?i)(?<![a-z])(?:(?P<opens>begin|start)|end)(?![a-z])")
HEADING = re.compile(r"(#{1,6})[ \t]+(.*?)(?:[ \t]+#+)?\s*")
NOTHING = re.compile("(?!)")
LONGEST_MARKER = 200
IN_BLOCK = " in "  # in a key, before the name of the block that the section lies in


class Marker(NamedTuple):
    """A line that opens or closes a block, such as `<!-- BEGIN tool -->`."""

    name: str
    opens: bool


def split(text: str) -> list[Section]:
    """Return a section for each heading and each marker of a block. Front matter is the head of the first."""
    sections, inside = [], ""
    for section in cut(text, _starts, f"(?:{FRONT_MATTER})?"):
        if marker := _marker(section.head.strip()):
            inside = f"{IN_BLOCK}{marker.name}" if marker.opens else ""
        sections.append(section._replace(key=section.key + inside))
    return sections


def heading_of(section: Section) -> tuple[int, str]:
    """Return the level and the words of a section's heading, or 0 and nothing if it has none."""
    found = HEADING.fullmatch(section.head.rstrip()[:1000])
    return (len(found[1]), found[2]) if found else (0, "")


def renamed_head(head: str, name: str) -> str:
    """Return a heading line with new words, at the same level and with the same line end."""
    marks = head[: len(head) - len(head.lstrip("# \t"))]
    return marks + one_line(name) + head[len(head.rstrip("\r\n")) :]


def owner_of(section: Section) -> str:
    """Return the name in the markers around a section that another tool writes, else nothing."""
    return section.key.partition(IN_BLOCK)[2]


def _starts(text: str) -> Iterator[Start]:
    front_matter = re.match(FRONT_MATTER, text)
    top = front_matter.end() if front_matter else 0
    markup = [found for found in MARKUP.finditer(text, top) if found["markup"]]
    starts = [start for block in _blocks(text, markup) for start in block]
    edges = [0, top, *(edge for found in markup for edge in found.span("markup"))]  # of what hides headings
    above: dict[int, str] = {}
    for heading in headings(text, NOTHING):
        if bisect(edges, heading.start()) % 2 == 0:
            level = len(heading["level"])
            above = {outer: title for outer, title in above.items() if outer < level}
            above[level] = heading["title"].strip()
            starts.append(Start(heading.start(), heading.end(), "\n".join(above.values())))
    return iter(sorted(starts))


def _blocks(text: str, markup: list[re.Match[str]]) -> Iterator[tuple[Start, Start]]:
    """Yield the start of each outermost block, and of what follows it, whose head is the closing marker."""
    opened: dict[str, re.Match[str]] = {}
    pairs: list[tuple[re.Match[str], re.Match[str], str]] = []
    for line in markup:
        is_alone = line["end"] is not None and (line.start() == 0 or text[line.start() - 1] == "\n")
        marker = _marker(line["markup"]) if is_alone else None
        if marker and marker.opens:
            opened.setdefault(marker.name, line)
        elif marker and marker.name in opened:
            pairs.append((opened.pop(marker.name), line, marker.name))
    end = 0
    for opening, closing, name in sorted(pairs, key=lambda pair: pair[0].start()):
        if opening.start() >= end:
            yield Start(*opening.span(), f"<{name}>"), Start(*closing.span(), f"</{name}>")
            end = closing.end()


def _marker(line: str) -> Marker | None:
    if tag := re.fullmatch(f"<(/?)({OWNED_TAGS})>", line):
        return Marker(tag[2], not tag[1])
    edge = EDGE.search(line) if line.startswith("<!--") and len(line) <= LONGEST_MARKER else None
    if not edge:
        return None
    # An opening marker may go on with a version or a warning, which the closing one lacks.
    before, after = (re.findall(r"\w+", side) for side in (line[: edge.start()], line[edge.end() :]))
    words = before or [word for word in after if word.lower() != "of"][:1]
    return Marker(" ".join(words).lower() or "a tool", bool(edge["opens"]))
