"""MEMORY.md as a list of items. It holds people's own headings and facts, so it is never regenerated."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from memtui.markdown.links import COMMENT, FENCE, Reference, ReferenceKind, references, written_path
from memtui.text import hunks, insertable, lines_of, one_line, readable, replace_lines

BULLET = re.compile(r"[ \t]*(?:[-*+]|\d+[.)])[ \t]+")
HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
FRONT_MATTER = r"\A\ufeff?---\r?\n(?:[\w-]+:.*\n(?:-?[ \t].*\n)*)+---\r?$"
BLOCKS = re.compile(rf"{FENCE}|(?P<hidden>^[ \t]*{COMMENT}[ \t\r]*$|{FRONT_MATTER})", re.M)
WORD = re.compile(r"[^\W_]")
TABLE_RULE = re.compile(r"(?=.*\|)(?=.*-)[ |:-]+")
LEAD_IN = re.compile(r"[\W\d_]*(?:\[\w+\] )?")  # a bullet, an emoji, bold marks, or a [type] badge
# A file name and then a hook, as opposed to a sentence or a paragraph that begins with one.
NAME_FIRST = re.compile(r"[^\w\n]*+(?:\d+[.)]\W*+)?[^\s`]+\.md[`* ]*(?:[—–:|,·(-].*)?(?:\n[ \t].*)*\Z")


class Item(NamedTuple):
    """A bullet with its continuation lines, a table row, a paragraph or a code block."""

    start: int
    end: int
    text: str
    heading: str
    links: tuple[Reference, ...]  # their spans are within `text`

    @property
    def is_pointer(self) -> bool:
        """Whether it starts with a link, rather than being prose that holds one."""
        if not self.links:
            return False
        first = self.links[0]
        return first.kind != ReferenceKind.CODE and bool(LEAD_IN.fullmatch(self.text, 0, first.span[0]))

    @property
    def lists_one_file(self) -> bool:
        return self.is_pointer and len(self.links) == 1


def hook_in(item: Item) -> str:
    """Return what an item that lists one file says after its link."""
    return item.text[item.links[0].span[1] :].lstrip(" *—–-:") if item.lists_one_file else ""


def rehooked(item: Item, title: str, hook: str) -> str:
    """Return the line with a new title or hook. An empty one, and a line that lists several files, stay."""
    if not item.lists_one_file:
        return item.text
    link, old = item.links[0], hook_in(item)
    start = item.text.removesuffix(old)
    if title and link.kind == ReferenceKind.MARKDOWN:
        start = start[: link.span[0]] + start[link.span[0] :].replace(f"[{link.title}]", f"[{_escaped(title)}]", 1)
    return f"{start.rstrip()} — {hook}" if hook and not old else start + (hook or old)


@lru_cache(maxsize=4)
def items(text: str) -> tuple[Item, ...]:
    """Return an index's items, in order. Comments, front matter and headings without a link are none."""
    text = readable(text)
    lines = text.split("\n")
    blocks, line, position = {}, 0, 0
    for block in BLOCKS.finditer(text) if _may_hold_blocks(text) else ():
        line, position = line + text.count("\n", position, block.start()), block.start()
        blocks[line] = line + block[0].count("\n") + 1, not block["hidden"]
    found, heading, start = [], "", 0
    while start < len(lines):
        first, following = lines[start], lines[start + 1] if start + 1 < len(lines) else ""
        end, shown = blocks.get(start) or (start + 1, True)
        if start not in blocks and not (first.startswith("- [") and following.startswith("- ")):  # most are
            if title := HEADING.match(first):
                heading = title[1].strip()
            shown = (
                bool(WORD.search(first)) and not (title and not _links(first)) and not TABLE_RULE.fullmatch(following)
            )
            while shown and end < len(lines) and end not in blocks and _continues(first, lines[end]):
                end += 1
        if shown:
            item = first if end == start + 1 else "\n".join(lines[start:end])
            found.append(Item(start, end, item, heading, _links(item)))
        start = end
    return tuple(found)


def shown(stored: str) -> str:
    """Return the text of the item that has these stored lines."""
    return readable(stored).removesuffix("\n")


def pointer(title: str, path: str, hook: str, index: str) -> str:
    """Return the line by which the index at the path `index` lists a file."""
    line = f"- [{_escaped(one_line(title))}]({written_path(path, index)})"
    return line + (f" — {one_line(hook)}" if hook.strip() else "")


def _escaped(title: str) -> str:
    is_balanced = re.fullmatch(r"(?:[^\[\]\\]|\[[^\[\]\\]*\])*", title)
    return title if is_balanced else re.sub(r"[\[\]\\]", r"\\\g<0>", title)


def with_pointer(text: str, line: str) -> str:
    """Return the index with a line after its last listed memory, or at its end."""
    listed = [item.end for item in items(text) if item.is_pointer and item.text.startswith(("-", "*", "+"))]
    lines = lines_of(text.removeprefix("\ufeff"))
    position = listed[-1] if listed else len(lines)
    while position < len(lines) and lines[position][0] in " \t" and lines[position].strip():
        position += 1  # past that memory's own sub-items
    return replace_lines(text, position, position, insertable(line))


def without_link(item: Item, link: Reference) -> str:
    """Return what remains of an item when one link goes: nothing of a plain pointer, all other words of the rest."""
    before, after = item.text[: link.span[0]], item.text[link.span[1] :]
    if not item.is_pointer:
        return before + link.title + after
    if not any(
        other.kind in (ReferenceKind.MARKDOWN, ReferenceKind.NAME) and other.target != link.target
        for other in item.links
    ):
        return ""
    if link == item.links[0]:
        return before + re.sub(r"^\s*[·,;/|&+—–-]?\s*", "", after)
    if trailing := re.search(r"(?:(?<=[)`])|(?<=\.md))\s*[·,;/|&+]\s*$", before):
        return before[: trailing.start()] + after
    return before + link.title + after


def with_items(text: str, changed: Iterable[Item]) -> str:
    """Return the index with these items' texts, which may be empty, in place of the lines that they had."""
    lines = lines_of(text)
    for item in changed:
        old, new = lines[item.start : item.end], item.text.split("\n") if item.text else []
        lines[item.start : item.end] = [replace_lines("".join(old), 0, len(old), new)] + [""] * (len(old) - 1)
    joined = "".join(lines)
    return joined.removesuffix("\n").removesuffix("\r") if lines[-1:] == [""] and text[-1] != "\n" else joined


def reworded(item: Item, text: str) -> Item:
    """Return the item with a new text, and the links in that."""
    return item._replace(text=text, links=_links(text))


def merged_line_order(order: list[int], text: str) -> list[int]:
    """Return the order of the index's lines, with lines that it once had kept in their old places."""
    marks = list(_marks(text))
    absent = Counter(order) - Counter(marks)  # counted, since a line may be there twice
    for hunk in reversed(hunks(order, marks)):
        marks[hunk.new_start : hunk.new_start] = [m for m in order[hunk.start : hunk.end] if m in absent]
    return marks


def with_line_back(text: str, removed: str, order: list[int]) -> str:
    """Return the index with a removed item where `order` says that it stood."""
    marks = _marks(removed)
    mark, gaps = marks[0], hunks(order, _marks(text))
    # Code blocks start alike, so the gap that held all of its lines comes first.
    for hunk in sorted(gaps, key=lambda gap: not set(marks) <= set(order[gap.start : gap.end])):
        if mark in order[hunk.start : hunk.end]:
            if hunk.new_start == 0 < order.index(mark) and hunk.new_end > 0:
                break  # rewritten from the top, so the old place means nothing
            return replace_lines(text, hunk.new_start, hunk.new_start, insertable(removed))
    return with_pointer(text, removed)


def with_blanks_back(text: str, lines: list[str], order: list[int]) -> str:
    """Return the index with the blank lines that `order` has next to these lines."""
    blank, *marks = _marks("\n".join(["", *lines]))
    for gap in reversed(hunks(order, _marks(text))):
        if set(order[gap.start : gap.end]) != {blank}:
            continue
        sides = (reversed(order[: gap.start]), order[gap.end :])
        if any(next((mark for mark in side if mark != blank), None) in marks for side in sides):
            text = replace_lines(text, gap.new_start, gap.new_start, [""] * (gap.end - gap.start))
    return text


def has_lost(text: str, line: str, order: list[int]) -> bool:
    """Return whether `order` has this line more often than the index does."""
    mark = _marks(line)[0]
    return order.count(mark) > _marks(text).count(mark)


def _may_hold_blocks(text: str) -> bool:
    return text.startswith("---") or any(mark in text for mark in ("```", "~~~", "<!--"))


@lru_cache(maxsize=4)
def _marks(text: str) -> tuple[int, ...]:
    """Return a checksum of each line, by which an order names it."""
    return tuple(zlib.crc32(line.rstrip().encode()) for line in lines_of(readable(text)))


@lru_cache(maxsize=8192)
def _links(item: str) -> tuple[Reference, ...]:
    return tuple(references(item))


@lru_cache(maxsize=8192)
def _continues(first: str, line: str) -> bool:
    if BULLET.match(line) and _indent(line) > _indent(first) and not _links(line):
        return Item(0, 0, first, "", _links(first)).is_pointer  # a pointer's sub-items are part of its hook
    if not line.strip() or BULLET.match(line) or HEADING.match(line) or line.lstrip().startswith(("|", "---")):
        return False
    if BULLET.match(first):
        return line[0] in " \t"
    return not first.lstrip().startswith(("|", "#")) and not _links(first) and not _links(line)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
