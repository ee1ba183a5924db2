"""A memory that is one section of a file: its fields, and the edits to it."""

import os
from typing import Any

from memtui.errors import UsageError
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.stores.instruction_text import NOTHING, heading_of, owner_of, renamed_head
from memtui.stores.markdown_folder.files import with_description
from memtui.stores.sections import Document, Section, headings
from memtui.text import one_line

OWNED = "a tool writes this block, and would undo a change."


def fields_of(path: str, section: Section) -> dict[str, Any]:
    """Return a section's `Memory` fields. Its title has the file's name, since headings such as "Status" say little."""
    stem, heading = os.path.splitext(os.path.basename(path))[0], heading_of(section)[1]
    shown = heading.replace("**", "")
    title = shown if stem.casefold() in shown.casefold() else f"{stem}: {shown}" if shown else stem
    return {"title": title, "name": heading or None, "readonly": OWNED if owner_of(section) else None}


def append(plan: Plan, document: Document, fields: Fields) -> Section:
    """Stage a new section at the end."""
    heading, body = f"## {one_line(fields.name or '')}", with_description(fields)
    if not body:
        raise UsageError("The text is empty.")
    section = document.append(plan, heading, _without_new_headings(plan, body, ""), apart=True)
    if section.head.strip() != heading:
        raise UsageError("The file ends inside a code block or a comment, which would hide a new section.")
    return section


def edit(plan: Plan, document: Document, memory: Memory, fields: Fields) -> Section:
    """Stage a new heading or text."""
    if fields.body == "":
        raise UsageError("The text is empty. To remove a memory, move it to the trash.")
    head = document.sections[memory.key].head
    if fields.name:
        head = renamed_head(head, fields.name)
    body = _without_new_headings(plan, fields.body or memory.body, memory.body)
    return document.rewrite(plan, memory.key, body, head=head, may_divide=True)


def keeps_head(document: Document, section: Section) -> bool:
    """Return whether a removed section's heading stays: as the file's title, for what lies under it, or for a twin."""
    level, following = heading_of(section)[0], document.after(section)
    is_parent = following is not None and not 0 < heading_of(following)[0] <= level
    return level <= 1 or is_parent or document.has_twin(section)


def _without_new_headings(plan: Plan, body: str, old: str) -> str:
    """Return the text with bold lines for its new headings, which would start other memories and adopt what follows."""
    known = set(old.split("\n"))
    for found in reversed(headings(body, NOTHING)):
        if found[0].rstrip("\n") not in known:
            plan.note("A heading would start another memory in this file, so it became a bold line.")
            body = f"{body[: found.start()]}**{found['title'].strip()}**{body[found.end('title') :]}"
    return body
