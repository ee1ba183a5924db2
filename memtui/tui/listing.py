"""What the main list holds: the place, filters, order and query, and the memories that they give."""

import re
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from memtui.engine import Engine
from memtui.memory import Memory
from memtui.search.filters import SEARCHED
from memtui.search.selection import Selection

if TYPE_CHECKING:
    from memtui.search.finder import Results

NAMES_PROJECT = re.compile(r"(?<!\S)project:\S", re.I)
BY_USE = "use"  # an order besides those of the catalog
FIRST_RESULTS = 100  # the rest are fetched when the cursor reaches them
FETCHED_AT_ONCE, MOST_HELD = 20, 600  # memories


class Listing:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.place = Selection()
        self.filters: dict[str, tuple[str, object]] = {}  # field of Selection -> (label, value)
        self.order = "age"
        self.query = ""
        self.rows: list[int] = []
        self.matches = 0
        self.terms: tuple[str, ...] = ()
        self.corrected: str | None = None
        self._memories: dict[int, Memory] = {}

    @property
    def covered(self) -> Selection:
        """The place, unless the query names a project of its own."""
        return Selection() if NAMES_PROJECT.search(self.query) else self.place

    @property
    def selection(self) -> Selection:
        chosen: dict[str, Any] = {field: value for field, (_, value) in self.filters.items()}
        if isinstance(seconds := chosen.get("since"), int):
            chosen["since"] = time.time() - seconds
        searched: dict[str, Any] = {"statuses": SEARCHED, "instructions": True} if self.query else {}
        return Selection(**(self.covered._asdict() | searched | chosen))

    def load(self, *, whole: bool = False) -> None:
        """List or search by words. Fast enough for each key press."""
        engine = self.engine
        if self.query:
            limit = 10**6 if whole else FIRST_RESULTS
            self.take(engine.finder.by_words(self.query, self.selection, limit, typing=True))
        else:
            self.rows = self._ordered()
            self.matches, self.terms, self.corrected = len(self.rows), (), None

    def _ordered(self) -> list[int]:
        if self.order != BY_USE:
            return self.engine.catalog.rows(self.selection, self.order)
        from memtui.engine.usage import rows_by_use

        return rows_by_use(self.engine, self.selection)

    def load_start(self, total: int) -> None:
        """Just enough for the first paint."""
        self.rows = self.engine.catalog.rows(self.selection, self.order, FIRST_RESULTS)
        self.matches = total

    def take(self, results: "Results") -> None:
        self.rows = [hit.row for hit in results.hits]
        self.matches, self.terms, self.corrected = results.total, results.terms, results.corrected

    def forget(self) -> None:
        self._memories.clear()

    def at(self, index: int) -> Memory | None:
        """None past the end, or when the memory has changed since the list was made."""
        if not 0 <= index < len(self.rows):
            return None
        if self.rows[index] not in self._memories:
            if len(self._memories) > MOST_HELD:
                self.forget()
            wanted = [row for row in self.rows[index : index + FETCHED_AT_ONCE] if row not in self._memories]
            self._memories |= self.engine.catalog.at(wanted)
        return self._memories.get(self.rows[index])

    def index_of(self, memory_id: str) -> int | None:
        row = self.engine.catalog.row_of(memory_id)
        return self.rows.index(row) if row is not None and row in self.rows else None

    def all_ids(self) -> set[str]:
        self.load(whole=True)
        return {m.id for m in self.engine.catalog.at(self.rows, bodies=False).values()}

    def with_ids(self, ids: Iterable[str]) -> list[Memory]:
        catalog = self.engine.catalog
        return list(self.engine.catalog.healed(lambda: catalog.at(filter(None, map(catalog.row_of, ids)))).values())
