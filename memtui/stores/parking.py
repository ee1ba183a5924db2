"""Move index lines, word for word, to a second index that the first one points to, and back."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from memtui.errors import Conflict, Unsupported
from memtui.identity import ids
from memtui.markdown import index
from memtui.markdown.index import HEADING, Item
from memtui.memory import Collection, Memory, MemoryKind, Status, grouped
from memtui.plan import Plan
from memtui.stores.conflicts import marked_sides
from memtui.stores.contract import Store
from memtui.stores.files import PARKED, is_index
from memtui.stores.folder import FolderStore
from memtui.stores.index_file import LINE_ORDER, remember_order, weave_order
from memtui.stores.link_targets import Pointers
from memtui.text import lines_of, readable, replace_lines, stored_lines

SIGNPOST = f"- [Parked]({PARKED}) — more memories, one a line: read it when nothing below fits"


class IndexEntry(NamedTuple):
    """An item of an index, with the remarks under it: lines that move together."""

    item: Item
    lines: range


def entries(text: str) -> list[IndexEntry]:
    """Return what can be parked in an index, in its order."""
    found: list[IndexEntry] = []
    for item in index.items(text):
        if item.text[0] in " \t" and not item.links and found and found[-1].lines.stop == item.start:
            found[-1] = found[-1]._replace(lines=range(found[-1].lines.start, item.end))
        elif not _is_signpost(item):
            found.append(IndexEntry(item, range(item.start, item.end)))
    return found


def split(text: str, going: Iterable[IndexEntry]) -> tuple[str, list[str]]:
    """Return the index without these entries and with the signpost, and the lines that the second index gains."""
    lines = lines_of(text)
    moved = {number for entry in going for number in entry.lines}
    inside = {number for item in index.items(text) for number in range(item.start, item.end)}
    starts = [number for number, line in enumerate(lines) if number not in inside and HEADING.match(line)]
    headings = set()
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        if moved.intersection(range(start, end)):
            headings.add(start)
            if start and moved.issuperset(inside.intersection(range(start, end))):  # it goes with its last entry
                moved.update(range(start, end))
    for number in sorted(moved):  # of the blank lines on both sides of a gap, one is enough
        if 0 < number < len(lines) - 1 and not lines[number + 1].strip():
            above = max((line for line in range(max(0, number - 40), number) if line not in moved), default=0)
            if not lines[above].strip():
                moved.add(number + 1)
    mark = "\ufeff" if text.startswith("\ufeff") and 0 in moved else ""
    left = mark + "".join(line for number, line in enumerate(lines) if number not in moved)
    stored = lines_of(stored_lines(text, 0, len(lines)))
    gained = [stored[number] for number in sorted(moved | headings)]
    return _with_signpost(left) if moved else left, gained


def park(plan: Plan, store: Store, collection: Collection, texts: Iterable[str]) -> None:
    """Stage the move of the index's items that have these texts."""
    if not (isinstance(store, FolderStore) and (path := store.index_of(collection))):
        raise Unsupported(f"{store.label} keeps no index here whose lines can move. Archive the memory instead.")
    _require_parking(store)
    text, wanted, going = plan.text(path), Counter(texts), []
    own = {entry.item: entry for entry in entries(text)}
    for item in index.items(text):
        if wanted[item.text] > 0:
            wanted[item.text] -= 1
            going.append(own.get(item) or IndexEntry(item, range(item.start, item.end)))
    second = os.path.join(collection.root, PARKED)
    parked = plan.text(second)
    if not going or marked_sides(text) or marked_sides(parked):
        raise Conflict(f"{path} has changed, or it or {PARKED} holds a conflict.")
    remember_order(plan, path)
    left, gained = split(text, going)
    if gained[0].rstrip() == next((line.rstrip() for line in reversed(lines_of(parked)) if HEADING.match(line)), None):
        del gained[0]  # the second index ends in that section already
    end = len(lines_of(parked))
    with _keeping_ids(plan, store, collection, path, second):
        plan.write(second, replace_lines(parked, end, end, gained))
        plan.write(path, left)
    weave_order(plan, path)  # or the signpost would look like a rewrite of the lines that stood there


def unpark(plan: Plan, store: Store, memory: Memory) -> None:
    """Stage the return of a memory's parked lines, if it has any, to their old places in the index."""
    if not (isinstance(store, FolderStore) and (path := store.index_of(memory.collection))):
        return
    index_file, order = store.index_file(memory.collection), plan.record(LINE_ORDER, path) or []
    seconds = [other for other in plan.memo(Pointers, memory.collection).lists if is_index(other) and other != path]
    for second in seconds:
        texts = [memory.body] if memory.key else [item.text for item in index_file.mentions(plan, second, memory.path)]
        own = [entry for entry in entries(plan.text(second)) if entry.item.text in texts]
        # A file that another line still reaches does not count as parked, but it gets back the lines that it had.
        lost = [entry for entry in own if not memory.key and index.has_lost(plan.text(path), entry.item.text, order)]
        for entry in reversed(lost or (own[:1] if memory.parked else [])):
            with _keeping_ids(plan, store, memory.collection, second, path):
                _move_back(plan, entry, second, path, order)
            if not store.measure_index(plan.text(path)).fits:
                plan.note(f"{path} is now longer than {store.label} loads. `memtui doctor` proposes what to park.")


def set_parked(plan: Plan, stores: dict[str, Store], memories: list[Memory], parked: bool) -> list[Memory]:
    """Stage parking or unparking these memories, and return them. Those that are so already stay as they are."""
    if not parked:
        for memory in memories:
            unpark(plan, stores[memory.store], memory)
        return memories
    for collection, held in grouped((m for m in memories if not m.parked), lambda memory: memory.collection).items():
        store = stores[collection.store]
        _require_parking(store)
        park(plan, store, collection, [text for memory in held for text in _own_lines(plan, store, memory)])
    return memories


def _require_parking(store: Store) -> None:
    if isinstance(store, FolderStore) and not store.can_park:
        raise Unsupported(f"{store.label} has no second index to park lines in. Archive the memory instead.")


def _own_lines(plan: Plan, store: Store, memory: Memory) -> list[str]:
    """Return the text of a memory's entry, and of any other that lists only its file."""
    if not (first := entry_text(memory)):
        raise Unsupported(f"'{memory.title}' has no index line of its own that can be parked.")
    if memory.key or not (isinstance(store, FolderStore) and (path := store.index_of(memory.collection))):
        return [first]
    found = store.index_file(memory.collection).mentions(plan, path, memory.path)
    if any(item.text == first and not item.is_pointer for item in found):
        plan.note(f"'{memory.title}' has no index line of its own, so the fact that mentions it is parked too.")
    return [item.text for item in found if item.text == first or (item.is_pointer and len(item.links) == 1)] or [first]


def entry_text(memory: Memory) -> str | None:
    """Return the text by which the index holds or lists a memory."""
    return memory.body if memory.kind == MemoryKind.INDEX_LINE else memory.index_line


def is_retired(text: str) -> bool:
    """Return whether an index lists no memory, and says that it is no longer used."""
    says_so = re.search(r"(?i)\b(?:retired|deprecated|no longer (?:used|loaded|maintained)|do not load)\b", text[:400])
    return bool(says_so) and not any(item.is_pointer for item in index.items(text))


@contextmanager
def _keeping_ids(plan: Plan, store: Store, collection: Collection, source: str, target: str) -> Iterator[None]:
    """Stage that the facts which move to another file inside the block take their ids along."""

    def facts(path: str) -> dict[str, Memory]:
        return {
            fact.key: fact for fact in store.staged(plan, collection, path) if fact.key.startswith(f"{Status.ACTIVE}:")
        }

    before = facts(source)
    yield
    gone = before.keys() - facts(source).keys() if before else set()
    moved = facts(target) if gone else {}
    for key in gone & moved.keys():
        ids.attach(plan, moved[key]._replace(id=plan.memo(ids.Lookup, plan.state).present(before[key]).id))


def _move_back(plan: Plan, entry: IndexEntry, second: str, path: str, order: list[int]) -> None:
    parked, text = plan.text(second), plan.text(path)
    if marked_sides(text):
        raise Conflict(f"{path} holds a conflict.")
    stored = stored_lines(parked, entry.lines.start, entry.lines.stop)
    own = index.shown(stored).split("\n")
    text = index.with_line_back(text, stored, order)
    for line in _framing(parked, entry):
        if index.has_lost(text, line, order):
            text = index.with_line_back(text, line, order)
            own.append(index.shown(line))
    text = index.with_blanks_back(text, own, order)
    parked = replace_lines(parked, entry.lines.start, entry.lines.stop, [])
    signposts = [item for item in index.items(text) if item.text == SIGNPOST]
    if signposts and os.path.basename(second) == PARKED and _adds_nothing(parked, text):
        plan.delete(second)  # it was ours
        text = replace_lines(text, signposts[0].start, signposts[0].end, [])
    else:
        plan.write(second, parked)
    plan.write(path, text)


def _framing(text: str, entry: IndexEntry) -> list[str]:
    """Return the lines of an entry's section that belong to no item: its heading, comments, rules and table heads."""
    inside = {number for other in entries(text) for number in other.lines}
    found: list[str] = []
    for number, line in enumerate(lines_of(stored_lines(text, 0, len(text)))):
        if number in inside or not line.strip():
            continue
        if HEADING.match(line):
            if number > entry.lines.start:
                break
            found = []
        found.append(line)
    return found


def _adds_nothing(parked: str, text: str) -> bool:
    """Return whether the second index holds only headings, and framing that the index has too."""
    own = set(readable(parked).split("\n")) - set(readable(text).split("\n"))
    return not index.items(parked) and all(HEADING.match(line) or not line.strip() for line in own)


def _is_signpost(item: Item) -> bool:
    return any(link.target.removeprefix("./") == PARKED for link in item.links)


def _with_signpost(text: str) -> str:
    """Return the index with the line that points to the second one. It goes at the top, where no cut reaches it."""
    if any(map(_is_signpost, index.items(text))):
        return text
    lines = lines_of(text)
    top = next((item.start for item in index.items(text)), len(lines))
    # Above the first section's heading, unless that is the title.
    top = next((number for number in range(top) if lines[number].startswith(("##", "|"))), top)
    return replace_lines(text, top, top, [SIGNPOST])
