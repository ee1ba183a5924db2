"""Make an index fit by moving lines, word for word, to a second index that the first one points to."""

import os
from bisect import bisect_left
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memtui.doctor.loads import entry_of
from memtui.errors import MemtuiError
from memtui.markdown.index import HEADING, Item, items, pointer
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.stores.contract import Store
from memtui.text import counted, lines_of, replace_lines

ARCHIVE = "MEMORY-archive.md"
HOOK = "more memories, one a line: read it when nothing below fits"
FILL = 0.85  # of the limits, so that what the agent saves next loads too
NEWEST = 50
BULKY_LINES, BULKY_CHARACTERS = 20, 2500
RULES = ("user", "feedback")


class Entry(NamedTuple):
    """Lines that move together."""

    item: Item
    lines: range


def fit(plan: Plan, store: Store, index: str, memories: Sequence[Memory], keep: Collection[str] = ()) -> None:
    """`keep` holds the texts of entries that must load."""
    if store.load(plan.text(index)).fits:
        return
    text = _with_signpost(plan.text(index), index)
    lines = lines_of(text)
    entries = _first_to_go(_entries(text, lines), memories, keep)
    sections = _sections(text, lines)

    def moved(count: int) -> set[int]:
        going = {line for entry in entries[:count] for line in entry.lines}
        for section in sections:  # a heading goes with the last of its lines
            filled = [line for line in section[1:] if lines[line].strip()]
            if filled and going.issuperset(filled):
                going.update(section)
        return going

    def left(count: int) -> str:
        going = moved(count)
        return "".join(line for number, line in enumerate(lines) if number not in going)

    count = bisect_left(range(len(entries)), True, key=lambda count: store.load(left(count)).share <= FILL)
    if not store.load(left(count)).fits:
        raise MemtuiError(f"{index} is too long even without its entries. Shorten its headings by hand.")
    going = moved(count)
    headings = {section[0] for section in sections if going.intersection(section)}
    _append(plan, archive_of(index), [lines[number].rstrip("\r\n") for number in sorted(going | headings)])
    plan.write(index, left(count))
    plan.note(f"{counted(count, 'entry', 'entries')} of {index} moved to {ARCHIVE}, which it points to.")


def park(plan: Plan, index: str, line: str) -> None:
    """List a memory in the second index. The first may need `fit` afterwards."""
    _append(plan, archive_of(index), [line])
    plan.write(index, _with_signpost(plan.text(index), index))


def archive_of(index: str) -> str:
    return os.path.join(os.path.dirname(index), ARCHIVE)


def _append(plan: Plan, archive: str, lines: list[str]) -> None:
    text = plan.text(archive)
    end = len(lines_of(text))
    plan.write(archive, replace_lines(text, end, end, lines))


def _is_signpost(item: Item) -> bool:
    return any(link.target.removeprefix("./") == ARCHIVE for link in item.links)


def _with_signpost(text: str, index: str) -> str:
    """At the top, where no cut reaches it."""
    if any(map(_is_signpost, items(text))):
        return text
    top = next((item.start for item in items(text)), 0)
    lines = lines_of(text)
    # Above the first section's heading, unless that is the title.
    top = next((n for n in range(top) if lines[n].startswith(("##", "|"))), top)
    return replace_lines(text, top, top, [pointer("Archive", archive_of(index), HOOK, index)])


def _entries(text: str, lines: list[str]) -> list[Entry]:
    entries: list[Entry] = []
    for item in items(text):
        start, end = item.start, min(item.end, len(lines))
        if end - start > BULKY_LINES and not item.links and not item.text.lstrip().startswith(("```", "~~~")):
            entries += (Entry(item, range(line, line + 1)) for line in range(start, end))  # a list without bullets
            continue
        if item.text[0] in " \t" and not item.links and entries and entries[-1].lines.stop == start:
            item, start = entries[-1].item, entries.pop().lines.start  # a remark under a bullet
        spaced = start and end < len(lines) and not lines[start - 1].strip() and not lines[end].strip()
        entries.append(Entry(item, range(start, end + bool(spaced))))
    return [entry for entry in entries if not _is_signpost(entry.item)]


def _sections(text: str, lines: list[str]) -> list[range]:
    inside = {number for item in items(text) for number in range(item.start, item.end)}
    starts = [number for number, line in enumerate(lines) if number not in inside and HEADING.match(line)]
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(lines)], strict=False)]


def _first_to_go(entries: list[Entry], memories: Sequence[Memory], keep: Collection[str]) -> list[Entry]:
    """Agents append, so the last lines are the newest word on their subject. Then rules stay before notes."""
    by_entry = {entry_of(memory): memory for memory in memories if memory.status == "active"}

    def worth(place: int) -> tuple[object, ...]:
        item, lines = entries[place]
        memory = by_entry.get(item.text)
        must_load = item.text in keep or bool(memory and memory.pinned)
        is_whole = len(lines) >= item.end - item.start
        is_small = not is_whole or (len(lines) <= BULKY_LINES and len(item.text) <= BULKY_CHARACTERS)
        newest = place if place >= len(entries) - NEWEST else -1
        is_rule = bool(memory and (memory.type in RULES or memory.kind == "index-line"))
        return must_load, is_small, newest, is_rule, is_whole, memory.modified // 86400 if memory else 0, place

    return [entries[place] for place in sorted(range(len(entries)), key=worth)]
