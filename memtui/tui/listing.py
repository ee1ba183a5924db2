"""What the main list holds: the place, filters, order and query, and the memories that they give."""

import json
import re
import time
from collections.abc import Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from memtui.engine import Engine
from memtui.memory import Memory
from memtui.search.filters import AMONG, SEARCHED
from memtui.search.list_fields import Age
from memtui.search.query import LONGEST_QUERY, parse
from memtui.search.selection import Selection, order_by

if TYPE_CHECKING:
    from memtui.search.finder import Results

NAMES_PROJECT = re.compile(r"(?<!\S)project:\S", re.I)
BY_USE = "use"  # an order besides those of the catalog
FIRST_RESULTS = 100  # the rest are fetched when the cursor reaches them
ALL_RESULTS = 10**6
FETCHED_AT_ONCE, MOST_HELD = 20, 600  # memories


class Listing:
    """The ids in the main list, and what selects them.

    Only `arrange` sorts. After it every memory keeps its position, whatever happens to it or to the others.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.place = Selection()
        self.filters: dict[str, tuple[str, object]] = {}  # field of Selection -> (label, value)
        self.order, self.is_reversed = "age", False
        self.query = ""
        self.sorts_results = False  # the user has sorted since they typed, so the best matches are not first
        self.ids: list[str] = []
        self.matches = 0
        self.terms: tuple[str, ...] = ()
        self.corrected: str | None = None
        self.mistake: str | None = None
        self.variety: dict[str, set[str]] = {}  # the values in each column
        self.uses: Mapping[str, tuple[int, float]] = {}  # by id: in how many conversations, and when last
        self._rows: dict[str, int] = {}
        self._positions: list[str] = []  # also of the ids that have left, and that an undo may bring back
        self._is_by_meaning = False
        self._fetched: dict[int, Memory] = {}
        self._ages: dict[str, Age] = {}
        self._unsearched: tuple[object, dict[str, set[str]]] | None = None  # the variety that clearing a search shows

    @property
    def covered(self) -> Selection:
        """Return the place, unless the query names a project of its own."""
        return Selection() if NAMES_PROJECT.search(self.query) else self.place

    @property
    def selection(self) -> Selection:
        chosen: dict[str, Any] = {field: value for field, (_, value) in self.filters.items()}
        if isinstance(seconds := chosen.get("since"), int):
            chosen["since"] = time.time() - seconds
        if self.query:
            # Words find standing instructions and logs too, but a filter alone only narrows the list.
            is_wide = self.has_words or "store:" in self.query.lower()
            chosen = {"statuses": SEARCHED, "instructions": is_wide, "logs": is_wide} | chosen
        return Selection(**(self.covered._asdict() | chosen))

    @property
    def has_words(self) -> bool:
        """Return whether the query holds more than filters."""
        return bool(parse(self.query[:LONGEST_QUERY], typing=True).text)

    @property
    def is_ranked(self) -> bool:
        """Return whether the best matches come first."""
        return self.has_words and not self.sorts_results

    def arrange(self, *, only_start: bool = False) -> None:
        """List or search by words, and sort. Fast enough for each key press, and `only_start` for the first paint."""
        self._positions, self._is_by_meaning = [], False
        if only_start:
            where = self.selection.where()
            self._show(self.engine.catalog.listed(*where, self._order_by, FIRST_RESULTS), where)
        else:
            self.update()

    def update(self, *, whole: bool = False) -> None:
        """Show the catalog as it is now, with nothing moved. `whole` adds the results past the first."""
        catalog, (where, values) = self.engine.catalog, self.selection.where()
        if not self.query:
            self._show(self._sorted(where, values), (where, values))
            self.matches, self.terms, self.corrected, self.mistake = len(self.ids), (), None, None
        elif self._is_by_meaning and not whole:  # until that search has been repeated
            self._show(catalog.listed(f"{where} AND {AMONG.format('id')}", [*values, json.dumps(self.ids)], "row"))
        else:
            is_as_found = self.is_ranked or (not self.has_words and (self.order, self.is_reversed) == ("age", False))
            limit = (
                FIRST_RESULTS if is_as_found and not whole and len(self._positions) <= FIRST_RESULTS else ALL_RESULTS
            )
            self._take(self.engine.finder.by_words(self.query, self.selection, limit, typing=True))

    def take_by_meaning(self, results: "Results", *, rearranged: bool) -> None:
        self._is_by_meaning = True
        if rearranged:
            self._positions = []
        self._take(results)

    def _take(self, results: "Results") -> None:
        self.matches, self.terms, self.corrected = results.total, results.terms, results.corrected
        self.mistake = results.mistake
        ranks = {hit.row: rank for rank, hit in enumerate(results.hits)}
        rows = self._sorted(AMONG.format("row"), [json.dumps(list(ranks))])
        self._show(dict(sorted(rows.items(), key=lambda item: ranks[item[1]])) if self.is_ranked else rows)

    @property
    def _order_by(self) -> str:
        if self.order == BY_USE:
            return order_by("age", reverse=self.is_reversed)
        return order_by("shown title" if self.order == "title" else self.order, reverse=self.is_reversed)

    def _sorted(self, where: str, values: list[object]) -> dict[str, int]:
        rows = self.engine.catalog.listed(where, values, self._order_by)
        if self.order != BY_USE:
            return rows
        return dict(sorted(rows.items(), key=lambda item: self.uses.get(item[0], (0, 0)), reverse=not self.is_reversed))

    def count_uses(self) -> None:
        from memtui.engine.serving.sessions import Sessions

        self.uses = Sessions(self.engine.folders).uses()

    def _show(self, rows: dict[str, int], where: tuple[str, list[object]] | None = None) -> None:
        self._rows, self._positions = rows, _merged_order(self._positions, rows)
        self.ids = [name for name in self._positions if name in rows]
        if where is None:
            self.variety = self.engine.catalog.variety(AMONG.format("row"), [json.dumps(list(rows.values()))])
        else:
            if not self._unsearched or self._unsearched[0] != where:
                self._unsearched = where, self.engine.catalog.variety(*where)
            self.variety = self._unsearched[1]
        self.variety[BY_USE] = {"used", "unused"} if any(name in rows for name in self.uses) else set()

    def forget(self) -> None:
        """Drop the memories that were fetched, so that they are read again."""
        self._fetched.clear()
        self._ages.clear()
        self._unsearched = None

    def at(self, index: int) -> Memory | None:
        """Return the memory at an index. It is None past the end, or if it has changed since the list was made."""
        if not 0 <= index < len(self.ids):
            return None
        row = self._rows[self.ids[index]]
        if row not in self._fetched:
            if len(self._fetched) > MOST_HELD:
                self.forget()
            wanted = [
                name for name in self.ids[index : index + FETCHED_AT_ONCE] if self._rows[name] not in self._fetched
            ]
            self._fetched |= self.engine.catalog.at(self._rows[name] for name in wanted)
            self._ages |= self.engine.catalog.ages(wanted)
        return self._fetched.get(row)

    def age_of(self, memory: Memory) -> Age:
        """Return the age of a memory that `at` has just given."""
        return self._ages.get(memory.id) or Age(memory.modified, "")

    def index_of(self, memory_id: str) -> int | None:
        return self.ids.index(memory_id) if memory_id in self._rows else None

    def index_from(self, memory_id: str) -> int | None:
        """Return where a memory is or, if it has left the list, where the next one is."""
        if memory_id not in self._positions:
            return None
        return sum(name in self._rows for name in self._positions[: self._positions.index(memory_id)])

    def all_ids(self) -> list[str]:
        if self.matches > len(self.ids):
            self.update(whole=True)
        return self.ids

    def in_order(self, ids: Collection[str]) -> list[str]:
        """Return these ids as they are listed, and last those that are not."""
        return [name for name in self.ids if name in ids] + sorted(name for name in ids if name not in self._rows)

    def with_ids(self, ids: Iterable[str]) -> list[Memory]:
        catalog = self.engine.catalog
        return list(
            self.engine.catalog.with_rebuild(lambda: catalog.at(filter(None, map(catalog.row_of, ids)))).values()
        )


def _merged_order(old: list[str], new: Iterable[str]) -> list[str]:
    """Return the old order, with each newcomer behind the one that it follows in the new order."""
    if not old:
        return list(new)
    positions = {name: position for position, name in enumerate(old, 1)}
    behind: dict[int, list[str]] = {}
    last = 0
    for name in new:
        if name in positions:
            last = positions[name]
        else:
            behind.setdefault(last, []).append(name)
    return behind.get(0, []) + [name for known in old for name in (known, *behind.get(positions[known], ()))]
