"""The text of a journal: where its entries start, what their heads say, and how a new one is worded."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from memtui.memory import Fields, MemoryKind
from memtui.stores.sections import Section, Start, cut, headings
from memtui.text import one_line

TIMED = r"###[ \t]+(\d\d?):(\d\d)\b"
ENTRY = re.compile(rf"{TIMED}|## Memory Compact\s*$")
SESSION = re.compile(r"## Session \d\d?:\d\d")
ANCHOR = re.compile(r"<!-- (session:.*?) ?-->[ \t\r]*(?:\n|\Z)")
ANCHORED = re.compile(rf"{TIMED}.*\n<!-- session:")
ANCHOR_FIELD = re.compile(r"(session|turn):(\S+)|(transcript|rollout|db):(.+)")  # a path is last, and may hold spaces
DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
TITLE_LENGTH = 80


def split(text: str) -> list[Section]:
    """Return a journal's entries and session headings as sections."""
    return cut(text, _starts)


def _starts(text: str) -> Iterator[Start]:
    in_entry = False
    for heading in headings(text, ANCHORED):
        line = heading[0].strip()
        is_entry = bool(ENTRY.match(line))
        # An entry can be a raw turn or a model's summary, with headings of its own.
        if is_entry or not in_entry or SESSION.match(line):
            in_entry = is_entry
            if anchor := ANCHOR.match(text, heading.end()):
                yield Start(heading.start(), anchor.end(), anchor[1] if " turn:" in anchor[1] else line + anchor[1])
            else:
                yield Start(heading.start(), heading.end(), line)


def is_bare_entry(section: Section) -> bool:
    """Return whether it is an entry with no anchor.

    The plugins look anchors up to see what they have captured already.
    """
    return bool(ENTRY.match(section.head)) and not ANCHOR.search(section.head)


def describe(path: str, section: Section, mtime: float) -> dict[str, Any]:
    """Return the `Memory` fields of a journal's section."""
    heading = section.head.partition("\n")[0]
    label = heading.lstrip("#").strip()
    words = one_line(section.body[:400].lstrip().partition("\n")[0]).lstrip("-*# ")
    words = words if len(words) <= TITLE_LENGTH else words[: TITLE_LENGTH - 1].rstrip() + "…"
    fields: dict[str, Any] = {"title": label or words, "modified": mtime}
    if anchor := ANCHOR.search(section.head):
        details = tuple((a or b, one or other) for a, one, b, other in ANCHOR_FIELD.findall(anchor[1]))
        session = dict(details).get("session")
        fields |= {"details": details, "session": session, "origin": f"captured from session {session or ''}".strip()}
    date, clock = DATE.match(os.path.basename(path)), re.match(TIMED, heading)
    if date or clock:
        day = date[0] if date else ""
        parts = (day, label.removeprefix(day), words)
        fields |= {"kind": MemoryKind.JOURNAL, "title": " ".join(parts)}
    if date and 1970 < int(date[1]) < 3000:
        year, month, day_of_month, hour, minute = map(int, (*date.groups(), *(clock.groups() if clock else (0, 0))))
        with suppress(ValueError):  # journals are in local time
            fields |= {"modified": datetime(year, month, day_of_month, hour, minute).timestamp(), "dated": True}
    return fields


def bullets(fields: Fields) -> str:
    """Return a new memory's text as bullets.

    A new session is shown only unindented bullets, and a line that starts with # would start a chunk.
    """
    name, description, body = one_line(fields.name or ""), one_line(fields.description or ""), fields.body or ""
    lead = description if description.startswith(name) else ": ".join(filter(None, (name, description)))
    lines = [] if body.lstrip("- ").startswith(lead) else [f"- {lead}"]
    fenced, new_paragraph = False, True
    for line in body.split("\n") if body else ():
        is_fence = line.lstrip().startswith(("```", "~~~"))
        fenced ^= is_fence
        if not line.strip() or (line.startswith("- ") and not fenced):
            lines.append(line)
        elif new_paragraph and not (fenced or is_fence or line[0].isspace()):
            lines.append(f"- {line}")
        else:
            lines.append(line if line[0].isspace() and not (fenced or is_fence) else f"  {line}")
        new_paragraph = not line.strip()
    return "\n".join(lines)


def without_new_headings(body: str, old: str) -> str:
    """Return the body with a space before each heading that the old one lacks, since it would start an entry."""
    known = set(old.split("\n"))
    return "\n".join(f" {line}" if line.startswith("#") and line not in known else line for line in body.split("\n"))
