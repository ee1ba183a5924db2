"""Put text under a heading in a file of standing instructions, and leave every other byte of it as it is."""

import re

from memtui.changes.moved_links import rebased
from memtui.changes.passage import without_imports
from memtui.errors import MemtuiError
from memtui.invisible import has_hidden
from memtui.markdown.links import FENCE
from memtui.markdown.spans import Kind, Outline, with_headings_at
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.secrets import find_secrets
from memtui.stores.conflicts import conflict_in
from memtui.stores.contract import require_lines
from memtui.stores.instruction_files import named
from memtui.stores.instruction_text import heading_of, owner_of, split
from memtui.stores.sections import Section
from memtui.text import line_end, one_line, readable

LIST_AT_THE_END = re.compile(r"^([-*+]) .*(?:\n[ \t]+\S.*)*+\Z", re.M)


def headings_in(text: str) -> list[tuple[int, str]]:
    """Return the level and words of each heading that can take text. Of several with one name, the first does."""
    found: dict[str, tuple[int, str]] = {}
    for level, heading in (heading_of(section) for section in split(text) if not owner_of(section)):
        if level:
            found.setdefault(_plain(heading), (level, readable(heading)))
    return list(found.values())


def put_under(plan: Plan, source: Memory, text: str, path: str, heading: str) -> str:
    """Stage a memory's text, or part of it, under a heading that need not exist. Returns the text as it is written."""
    _refuse_private(source, f"{heading}\n\n{text}")
    stored = plan.text(path) if plan.file(path) else _start_of(path)
    require_lines(path, stored)
    if why := conflict_in(path, stored):
        raise MemtuiError(f"{path} cannot take it. {why}")
    text = without_imports(_fenced(rebased(plan, text, source.path, path)))
    sections = split(stored)
    place = _place_of(sections, heading)
    if place is None:
        levels = [heading_of(section)[0] for section in sections if not owner_of(section)]
        level, end = 1 if levels.count(1) > 1 else 2, len(sections)
        text = f"{'#' * level} {without_imports(heading)}\n\n{with_headings_at(text, level + 1)}"
    else:
        level = heading_of(sections[place])[0]
        text, end = with_headings_at(text, level + 1), place + 1
        if any(block.kind is Kind.HEADING for block in Outline(text).blocks[:1]):  # it goes after the other subsections
            while end < len(sections) and heading_of(sections[end])[0] > level:
                end += 1
    before, after = (
        "".join(section.head + section.body for section in side) for side in (sections[:end], sections[end:])
    )
    if f"\n{text}\n" in f"\n{readable(stored)}\n":
        plan.note(f"{path} says what '{source.title}' says already, so nothing is added for it.")
    else:
        plan.write(path, _joined(before, text, after, line_end(stored)))
    return text


def _refuse_private(source: Memory, text: str) -> None:
    if source.sensitive:
        raise MemtuiError(f"'{source.title}' is marked sensitive, and instructions are often committed.")
    if found := find_secrets(text):
        raise MemtuiError(f"Memory {source.id} holds a secret ({found[0].kind}), and instructions are often committed.")
    if has_hidden(text):
        raise MemtuiError(f"'{source.title}' holds characters that you cannot see. `memtui doctor` removes them.")


def _start_of(path: str) -> str:
    known = named(path)
    return known.header if known else ""


def _fenced(text: str) -> str:
    """Return the text with any open code fence closed, or it would swallow what follows it in the file."""
    left_open = re.search(r"(?m)^([ \t]*(?:```++|~~~++))[^`\n]*$", re.sub(FENCE, "", text, flags=re.M))
    return f"{text}\n{left_open[1]}" if left_open else text


def _place_of(sections: list[Section], heading: str) -> int | None:
    wanted = _plain(heading)
    fits = (
        n for n, s in enumerate(sections) if not owner_of(s) and heading_of(s)[0] and _plain(heading_of(s)[1]) == wanted
    )
    return next(fits, None)


def _plain(heading: str) -> str:
    """Return a heading without what people leave out when they type it: case, emphasis and emoji."""
    folded = readable(heading).casefold()
    return one_line(re.sub(r"[^\w\s+#]", "", folded)) or folded


def _joined(before: str, text: str, after: str, ending: str) -> str:
    """Return the file with the text between its two parts. A bullet joins the list that it follows."""
    core = before.rstrip(" \t\r\n")
    last_end, _, blank = before[len(core) :].partition("\n")
    if not core.removeprefix("\ufeff"):
        return before + text.replace("\n", ending) + ending
    core += f"{last_end}\n" if "\n" in before[len(core) :] else last_end + ending
    listed = LIST_AT_THE_END.search(readable(core).rstrip().rpartition("\n\n")[2]) if text.startswith("- ") else None
    text = re.sub(r"(?m)^- ", f"{listed[1]} ", text) if listed else f"\n{text}"
    return core + f"{text}\n".replace("\n", ending) + (blank or (ending if after else "")) + after
