"""Put text under a heading in a file of standing instructions, and leave every other byte of it as it is."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from memtui.changes.moved_links import rebased
from memtui.changes.promoted_text import without_imports
from memtui.errors import MemtuiError
from memtui.invisible import has_hidden
from memtui.markdown.links import FENCE
from memtui.markdown.spans import HEADING_START, with_headings_at
from memtui.memory import Memory, grouped
from memtui.plan import Plan
from memtui.secrets import find_secrets
from memtui.stores.conflicts import conflict_in
from memtui.stores.contract import require_lines
from memtui.stores.instruction_files import named
from memtui.stores.instruction_text import heading_of, owner_of, split
from memtui.stores.sections import Section
from memtui.text import line_end, one_line, readable

LEVELS = 7  # of headings, and plain text
LIST_AT_THE_END = re.compile(r"^([-*+]) .*(?:\n[ \t]+\S.*)*+\Z", re.M)


class Addition(NamedTuple):
    """A text to put under a heading, with the memory that it comes from."""

    source: Memory
    text: str  # all that it says, or part of it
    heading: str  # which need not exist


def headings_in(text: str) -> list[tuple[int, str]]:
    """Return the level and the words of each heading that can take text."""
    sections = split(readable(text))
    return [heading_of(sections[place]) for place in _places(sections).values()]


def add_to_instructions(plan: Plan, path: str, additions: Iterable[Addition]) -> list[str]:
    """Stage each text under its heading, and return the texts as they are written."""
    stored = plan.text(path) if plan.file(path) else _start_of(path)
    require_lines(path, stored)
    if why := conflict_in(path, stored):
        raise MemtuiError(f"{path} cannot take it. {why}")
    sections = split(stored)
    places, levels = _places(sections), [heading_of(section)[0] for section in sections]
    new_level = 1 if sum(levels[place] == 1 for place in places.values()) > 1 else 2
    texts = [section.head + section.body for section in sections]
    after: dict[int, list[tuple[int, str]]] = {}  # by section, what is to follow it, the innermost first
    at_the_end, written = list[str](), list[str]()
    for heading, some in grouped(additions, lambda addition: _plain(addition.heading)).items():
        place = places.get(heading)
        level = new_level if place is None else levels[place]
        own = {_worded(plan, addition, path, level): addition.source for addition in some}
        written += own
        if place is None:
            title = f"{'#' * level} {without_imports(some[0].heading)}"
            at_the_end += [title, *sorted(own, key=_is_a_section)]
            continue
        last = next((later for later in range(place + 1, len(levels)) if levels[later] <= level), len(levels)) - 1
        present = readable("".join(texts[place : last + 1]))
        for text, source in own.items():
            if f"\n{text}\n" in f"{present}\n":
                plan.note(f"{path} says what '{source.title}' says already, so nothing is added for it.")
            elif _is_a_section(text):  # it goes after the other subsections
                after.setdefault(last, []).append((LEVELS - level, text))
            else:
                after.setdefault(place, []).append((0, text))
    after.setdefault(len(texts) - 1, []).extend((LEVELS, text) for text in at_the_end)
    for place, ranked in after.items():
        if ranked:
            ordered = [text for _, text in sorted(ranked, key=lambda pair: pair[0])]
            texts[place] = _followed_by(texts[place], ordered, line_end(stored), is_last=place == len(texts) - 1)
    plan.write(path, "".join(texts))
    return written


def _worded(plan: Plan, addition: Addition, path: str, level: int) -> str:
    """Return the text as it will stand under a heading of this level."""
    _refuse_private(addition.source, f"{addition.heading}\n\n{addition.text}")
    text = _fenced(rebased(plan, addition.text, addition.source.path, path))
    return with_headings_at(without_imports(text), level + 1)


def _is_a_section(text: str) -> bool:
    return bool(HEADING_START.match(text))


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


def _places(sections: list[Section]) -> dict[str, int]:
    """Return the number of the first section with each heading, outside other tools' blocks."""
    places: dict[str, int] = {}
    for place, section in enumerate(sections):
        if heading_of(section)[0] and not owner_of(section):
            places.setdefault(_plain(heading_of(section)[1]), place)
    return places


def _plain(heading: str) -> str:
    """Return a heading without what people leave out when they type it: case, emphasis and emoji."""
    folded = readable(heading).casefold()
    return one_line(re.sub(r"[^\w\s+#]", "", folded)) or folded


def _followed_by(section: str, texts: list[str], ending: str, *, is_last: bool) -> str:
    """Return a stored section with these texts before its last blank lines. A bullet joins the list that it follows."""
    core = section.rstrip(" \t\r\n")
    spaces, newline, blank = section[len(core) :].partition("\n")
    previous, added = readable(core), []
    for text in texts:
        listed = LIST_AT_THE_END.search(previous.rpartition("\n\n")[2]) if text.startswith("- ") else None
        gap = "\n" if previous and not listed else ""
        previous = listed[1] + text[1:] if listed else text
        added.append(f"{gap}{previous}\n".replace("\n", ending))
    start = core + spaces + (newline or ending) if readable(core) else section
    return start + "".join(added) + (blank or ("" if is_last else ending))
