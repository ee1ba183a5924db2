"""An index that a plan cuts items from. It is parsed once and joined once, however many of them go."""

import re
from functools import cached_property, lru_cache, partial

from memtui.markdown import index
from memtui.markdown.index import Item
from memtui.markdown.links import folded, path_of, stem
from memtui.plan import Plan
from memtui.stores.conflicts import conflict_in
from memtui.stores.files import is_index
from memtui.stores.link_targets import Pointers
from memtui.text import ends_lines_with_cr, lines_of, replace_lines, stored_lines

WORD = re.compile("[a-z0-9]+")


class IndexDraft:
    """An index that is being cut.

    Its items keep the line numbers that they had when it was made. Reading the file from the plan ends it.
    """

    def __init__(self, plan: Plan, pointers: Pointers, path: str) -> None:
        self._plan, self._path = plan, path
        self.file, self._original = plan.file(path), plan.text(path)
        self.is_conflict = bool(conflict_in(path, self._original))
        self._has_lines = not ends_lines_with_cr(self._original)
        self._items, self._by_word, self._by_target = _parsed(self._original, path, pointers)
        self._changed: dict[int, Item] = {}

    @classmethod
    def of(cls, plan: Plan, pointers: Pointers, path: str) -> "IndexDraft":
        return plan.draft(path, partial(cls, plan, pointers, path))

    def naming(self, target: str) -> list[Item]:
        """Return the items that may name the file at this path. With lone carriage returns it has none."""
        if not self._has_lines:
            return []
        return self._at({*self._with_words(stem(target)), *self._by_target.get(target, ())})

    def text_about(self, target: str) -> str:
        """Return the items that may name a file, and the headings and comments, which are no items."""
        name = folded(stem(target))
        others = (line for line, lower in self._between_items if name in lower or "[[" in line)
        return "\n".join([*(item.text for item in self.naming(target)), *others])

    @cached_property
    def _between_items(self) -> list[tuple[str, str]]:
        covered = {number for item in self._items.values() for number in range(item.start, item.end)}
        lines = enumerate(self._original.split("\n"))
        return [(line, folded(line)) for number, line in lines if number not in covered and line.strip()]

    def saying(self, text: str) -> list[Item]:
        """Return the items that have exactly this text."""
        return [item for item in self._at(set(self._with_words(text))) if item.text == text]

    def stored(self, item: Item) -> str:
        """Return an item's text with the bytes and the line ends that it has in the file."""
        lines = _stored_lines(self._original)[item.start : item.end]
        return replace_lines("".join(lines), 0, len(lines), item.text.split("\n"))

    def shorten(self, item: Item, text: str) -> None:
        """Put part of an item's text, or nothing, in its place."""
        self._plan.change_draft(self._path, self._changed, item.start, index.reworded(item, text))

    def save(self) -> None:
        if self._changed:
            text = index.with_items(self._original, self._changed.values())
            self._plan.write(self._path, text, keep_mtime=not is_index(self._path))  # a hub is no newer for it

    def _with_words(self, text: str) -> list[int]:
        """Return a short list of first lines, among which are all items that hold this text's words."""
        words = _words(text)
        return min((self._by_word.get(word, []) for word in words), key=len) if words else list(self._items)

    def _at(self, starts: set[int]) -> list[Item]:
        found = (self._changed.get(start) or self._items[start] for start in sorted(starts))
        return [item for item in found if item.text]


@lru_cache(maxsize=4)
def _stored_lines(text: str) -> list[str]:
    return lines_of(stored_lines(text, 0, len(text)))


@lru_cache(maxsize=8192)
def _words(text: str) -> set[str]:
    return set(WORD.findall(folded(text)))


@lru_cache(maxsize=4)
def _parsed(
    text: str, path: str, pointers: Pointers
) -> tuple[dict[int, Item], dict[str, list[int]], dict[str, list[int]]]:
    """Return the items by first line, and their first lines by word and by any file that they spell in another way."""
    items = {item.start: item for item in index.items(text)}
    by_word: dict[str, list[int]] = {}
    by_target: dict[str, list[int]] = {}
    for start, item in items.items():
        for word in _words(item.text):
            by_word.setdefault(word, []).append(start)
        for link in item.links if "[[" in item.text or "%" in item.text else ():
            by_target.setdefault(pointers.file(link, path) or path_of(link, path), []).append(start)
    return items, by_word, by_target
