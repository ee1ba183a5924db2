"""MEMORY.md and USER.md, in which each bullet or paragraph is a memory, and comments belong to the one beside them."""

import re
from collections.abc import Iterator
from typing import Any

from memtui.errors import Conflict
from memtui.markdown.links import FENCE
from memtui.memory import Memory, Status
from memtui.plan import Plan
from memtui.stores.sections import TOP, Document, Section, Start, cut
from memtui.text import one_line

BULLET = re.compile(r"(?:[-*+]|\d{1,9}[.)])[ \t]+")
COMMENT_LINE = r"<!--(?:(?!-->).)*+-->[ \t\r]*(?:\n|\Z)"
BLOCK = r"^<!--[ ]*openclaw:dreaming:\w+:start(?s:.*?)(?:openclaw:dreaming:\w+:end.*|\Z)"
HEADING = r"\#{1,6}[ \t]"
# What may start a section: a heading, a marked block, or a line of text with the comments above it.
OPENING = re.compile(
    rf"""^(?P<gap>(?:[ \t\r]*\n)*+)
    (?:(?P<heading>{HEADING}.*\n?)
    |(?P<block>{BLOCK})
    |(?P<comments>(?:(?!<!--[ ]*(?:openclaw:dreaming|trigger:|importance:)){COMMENT_LINE}(?:[ \t\r]*\n)*+)*+)
        (?P<text>{FENCE}|(?!{HEADING}|<!--[ ]*openclaw:dreaming:\w+:start)\S.*|))""",
    re.M | re.X,
)
NOTE = re.compile(r"<!--\s*(trigger|importance):\s*(.*?)\s*-->")
SUPERSEDED = re.compile(r"(?<=status:)(\s*)superseded")
RULE = re.compile(r"([-*_])(?:[ \t]*\1){2,}\s*")


def split(text: str) -> list[Section]:
    """Return a section for each heading, bullet and paragraph. Only the last two have a body."""
    return cut(text, _starts)


def is_item(section: Section) -> bool:
    """Return whether it is a bullet or a paragraph, whose head can only be comments."""
    return not _is_heading(section) and section.key != TOP and "openclaw:dreaming:" not in section.head


def is_managed(section: Section) -> bool:
    """Return whether OpenClaw's own dream has marked a section."""
    return any(mark in section.head + section.body for mark in ("openclaw-memory-promotion:", "openclaw:dreaming:"))


def fields_of(section: Section) -> dict[str, Any]:
    """Return the `Memory` fields of a bullet or a paragraph."""
    notes = dict(NOTE.findall(section.body))
    observed = re.search(r"observed:\s*([\d-]+)", section.head)
    first = re.sub(r"<!--.*?-->", "", section.body).strip().partition("\n")[0]
    details = {"triggers": notes.get("trigger"), "observed": observed and observed[1]}
    bullet = BULLET.match(first)
    return {
        "title": one_line(first[bullet.end() :] if bullet else first),
        "name": None,
        "status": Status.SUPERSEDED if SUPERSEDED.search(section.head) else Status.ACTIVE,
        "importance": min(int(notes["importance"][:3]), 10) if notes.get("importance", "").isdecimal() else None,
        "details": tuple((label, value) for label, value in details.items() if value),
    }


def edited(plan: Plan, old: str, new: str) -> str:
    """Return new text as the bullet that it replaces, with the comments that steer its recall unless it has its own."""
    if (bullet := BULLET.match(old)) and not BULLET.match(new):
        first, *rest = new.split("\n")
        new = "\n".join([bullet[0] + first, *(line and " " * len(bullet[0]) + line for line in rest)])
    if (comments := [found[0] for found in NOTE.finditer(old)]) and not NOTE.search(new):
        plan.note("It keeps the comments by which OpenClaw recalls it. To remove the last of them, edit the file.")
        first, end, others = new.partition("\n")
        new = " ".join([first, *comments]) + end + others
    return new


def activate(plan: Plan, document: Document, memory: Memory) -> Section:
    """Stage that a superseded preference holds again."""
    if memory.key not in document.sections:
        raise Conflict(f"'{memory.title}' was changed or removed by someone else in the meantime.")
    head = SUPERSEDED.sub(r"\1active", document.sections[memory.key].head)
    return document.rewrite(plan, memory.key, memory.body, head=head)


def _is_heading(section: Section) -> bool:
    """Return whether it is a heading or a horizontal rule."""
    return bool(section.head.strip()) and not section.head.lstrip().startswith("<!--")


def _starts(text: str) -> Iterator[Start]:
    """Yield where each section starts.

    A bullet is named by its first line, so a change to others never gives its key to another.

    The blank lines above a heading or a paragraph are its own, since it needs them when what is above it goes.
    """
    is_open = False  # an unindented line would carry on the text above
    for found in OPENING.finditer(text):
        line = found["heading"] or found["block"] or found["text"]
        name, after_gap = line.partition("\n")[0].strip(), found.end("gap")
        is_new = not is_open or bool(found["gap"])
        if found["heading"] or (is_new and not found["comments"] and RULE.fullmatch(line)):
            yield Start(found.start(), found.end(), name)
            is_open = False
        elif found["block"] or found["comments"] or BULLET.match(line):
            yield Start(after_gap, after_gap + len(found["comments"] or ""), name)
            is_open = not found["block"]
        elif line and is_new:
            yield Start(found.start(), after_gap, name)
            is_open = True
