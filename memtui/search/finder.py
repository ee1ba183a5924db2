"""The one search behind the app, the commands, recall and dream."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from memtui.config import Folders, Settings
from memtui.memory import Memory
from memtui.search import filters, relations
from memtui.search.catalog import Catalog
from memtui.search.folding import fold
from memtui.search.language import STOP_WORDS
from memtui.search.matching import Matcher
from memtui.search.query import Query, parse
from memtui.search.selection import Selection

KEY_WORDS = 30  # of a memory, to find others like it


class Hit(NamedTuple):
    row: int
    score: float


class Results(NamedTuple):
    hits: list[Hit]
    total: int  # how many match, even past the limit
    terms: tuple[str, ...]  # for `passage` and `spans`
    corrected: str | None  # the query after typo repair


class Finder:
    def __init__(self, catalog: Catalog, settings: Settings, folders: Folders) -> None:
        self.catalog, self.settings, self.folders = catalog, settings, folders

    @property
    def semantic(self) -> bool:
        return False

    def by_words(self, query: str, selection: Selection, limit: int, *, typing: bool = False) -> Results:
        """Fast enough for every key press. A query of only filters and exclusions lists by age."""
        return self._find(parse(query, typing=typing), selection, limit, typing=typing, hurried=typing)

    def search(
        self, query: str, selection: Selection, limit: int, *, typing: bool = False, linked: bool = False
    ) -> Results:
        """By words and, when it is on, by meaning. `linked` adds memories one link away."""
        return self._find(parse(query, typing=typing), selection, limit, typing=typing, linked=linked)

    def similar(self, memory: Memory, limit: int) -> list[Hit]:
        """Other memories like this one, in its project and the user scope."""
        selection = Selection(project=memory.project) if memory.project else Selection(scope=memory.scope)
        words = fold(f"{memory.title} {memory.description or ''} " * 3 + memory.body[:5000]).split()
        counts = Counter(word for word in words if word not in STOP_WORDS and word.isalpha())
        query = Query([word for word, _ in counts.most_common(KEY_WORDS)], [], [], [], False)
        hits = self._find(query, selection, limit + 1, hurried=True).hits if counts else []
        own = self.catalog.row_of(memory.id)
        return [hit for hit in hits if hit.row != own][:limit]

    def embed(self, progress: Callable[[int, int], None] | None, cancelled: Callable[[], bool]) -> None:
        return

    def vectors(self, memories: list[Memory]) -> None:
        return None

    def _find(
        self,
        query: Query,
        selection: Selection,
        limit: int,
        *,
        typing: bool = False,
        hurried: bool = False,
        linked: bool = False,
    ) -> Results:
        db = self.catalog.cache.db
        within = filters.condition(db, query, selection, typing=typing)
        if not query.text:
            listing = f"SELECT row FROM memories WHERE {within.sql} ORDER BY modified DESC"
            rows = db.execute(listing, within.values).fetchall()
            return Results([Hit(row, 0) for (row,) in rows[:limit]], len(rows), (), None)
        matcher = Matcher(db, query, within, hurried=hurried)
        matches, total = matcher.find(limit)
        scores = relations.final_scores(self.catalog, matches)
        if linked:
            scores = relations.with_links(self.catalog, scores, within)
        hits = [Hit(*item) for item in scores.items()][:limit]
        terms = tuple(mark for term in matcher.terms for mark in term.marks())
        return Results(hits, total + max(len(scores) - len(matches), 0), terms, matcher.corrected())
