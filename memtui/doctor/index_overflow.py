"""Which lines of a full index to propose for parking."""

import re
from bisect import bisect_left
from collections.abc import Collection, Sequence
from datetime import date
from itertools import chain

from memtui.doctor.context import FINISHED
from memtui.language.dates import saved_on, written_dates
from memtui.memory import RULE_TYPES, Memory, Status, grouped, is_replaced
from memtui.stores.abilities import measure_index
from memtui.stores.contract import Store
from memtui.stores.parking import IndexEntry, entries, entry_text, split

FILL = 0.65  # of the limits, so that what the agent saves in the coming weeks loads too
NEWEST = 10  # of the dated entries, and of the others
BULKY = 20  # lines
RULE = re.compile(r"(?i)\b(?:always|never|must|do not|don't|rules?|prefer\w*|convention\w*)\b")
CURRENT = re.compile(
    r"\b(?:NEXT|NOW|ACTIVE|TODO|WIP|OPEN|CURRENT|START HERE)\b|(?i:\bin (?:progress|flight)\b|\bnext step|\bpending\b)"
)


def lines_to_park(store: Store, text: str, memories: Sequence[Memory], keep: Collection[str] = ()) -> list[IndexEntry]:
    """Return the entries to park so that the index has room again, or none if that cannot be done.

    Superseded and finished notes go first, then the oldest. Rules, pins, current work, the newest entries and those
    whose text is in `keep` are never chosen.
    """
    by_text = {entry_text(memory): memory for memory in memories if memory.status == Status.ACTIVE}
    found = entries(text)
    days = {entry: _day(entry, by_text.get(entry.item.text)) for entry in found}
    dated = sorted((entry for entry in found if days[entry] > date.min), key=days.__getitem__)
    newest = {*dated[-NEWEST:], *[e for e in found if days[e] == date.min and len(e.lines) < BULKY][-NEWEST:]}
    listing = {entry.item.heading for entry in found if entry.item.is_pointer}
    # Facts under one heading explain each other, so they move together. So do a table's rows.
    by_section = len({entry.item.heading for entry in found}) > 3
    units = grouped(found, lambda e: e.item.heading if by_section and e.item.heading not in listing else e)

    def stays(entry: IndexEntry) -> bool:
        memory, said = by_text.get(entry.item.text), entry.item.text
        if said in keep or (memory and memory.pinned):
            return True
        if memory and is_replaced(memory):
            return False
        is_rule = memory.type in RULE_TYPES if memory and memory.type else RULE.search(f"{entry.item.heading} {said}")
        return bool(is_rule or entry in newest or CURRENT.search(said))

    def worth(unit: list[IndexEntry]) -> tuple[object, ...]:
        memory = by_text.get(unit[0].item.text)
        is_finished = all(FINISHED.search(entry.item.text[:200]) for entry in unit)
        is_reference = bool(memory and memory.type == "reference")
        return (
            not (memory and is_replaced(memory)),
            not is_finished,
            is_reference,
            max(map(days.__getitem__, unit)),
            -len(unit),
        )

    movable = sorted((unit for unit in units.values() if not any(map(stays, unit))), key=worth)

    def first(count: int) -> list[IndexEntry]:
        return sorted(chain(*movable[:count]), key=lambda entry: entry.lines.start)

    count = bisect_left(
        range(len(movable)), True, key=lambda n: measure_index(store, split(text, first(n))[0]).share <= FILL
    )
    after = measure_index(store, split(text, first(count))[0])
    return first(count) if after.fits and after.share < measure_index(store, text).share else []


def _day(entry: IndexEntry, memory: Memory | None) -> date:
    """Return the last date that its line or its memory's header gives. A file's time is no evidence."""
    recorded = saved_on(memory) if memory and memory.dated else date.min
    return max(written_dates(entry.item.text), default=recorded)
