"""The one search behind the app, the commands, recall and dream."""

import json
import os
import time
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from memtui import speed_settings
from memtui.config import Folders, Settings, save_setting
from memtui.errors import MemtuiError
from memtui.memory import Memory
from memtui.search import boosts, filters
from memtui.search.catalog import Catalog, rebuilding
from memtui.search.folding import fold
from memtui.search.matching import Matcher
from memtui.search.model_files import DEFAULT_MODEL, MULTILINGUAL_MODEL, ModelFiles, locate
from memtui.search.query import Query, parse
from memtui.search.query_expansion import is_literal
from memtui.search.scoring import Match
from memtui.search.selection import Selection, order_by
from memtui.search.semantic_extra import missing_extra
from memtui.search.word_forms import STOP_WORDS

if TYPE_CHECKING:
    from memtui.search.encoder import Array
    from memtui.search.remote_embeddings import VectorSource
    from memtui.search.semantic import LocalSemanticIndex, SemanticIndex

T = TypeVar("T")
RETRY_SECONDS = 30  # before a server that failed is asked again
KEY_WORDS = 30  # of a memory, to find others like it
# A project calls for the multilingual model if this share of a sample of its notes is not in English.
SAMPLED, FOREIGN_SHARE, FEWEST_FOREIGN = 60, 0.25, 3


class Hit(NamedTuple):
    row: int
    score: float


class Results(NamedTuple):
    hits: list[Hit]
    total: int  # how many match, even past the limit
    terms: tuple[str, ...]  # for `passage` and `spans`
    corrected: str | None  # the query after typo repair
    mistake: str | None = None  # a mistyped filter, for which nothing was searched


class Finder:
    """Safe to share between threads."""

    def __init__(
        self,
        catalog: Catalog,
        settings: Settings,
        folders: Folders,
        ids_in: filters.IdsIn,
        server: "VectorSource | None",
    ) -> None:
        """With a `server`, that makes the vectors in place of a model on disk."""
        self._ids_in, self.server = ids_in, server
        self._retry_at = 0.0
        self.catalog, self.with_rebuild, self.folders = catalog, catalog.with_rebuild, folders
        self.model = settings.embedding_model or DEFAULT_MODEL
        self._chosen = bool(settings.embedding_model)
        self.problem: str | None = None  # why search by meaning is on, and yet not used
        self._wanted, self._links = settings.semantic, boosts.Links(catalog)

    @property
    def semantic(self) -> bool:
        """On and installed, and the model is on disk or its server has not just failed."""
        if self.server:
            return self._is_installed and time.monotonic() >= self._retry_at
        return self._files is not None

    @property
    def warning(self) -> str | None:
        """What to tell the user when search by meaning is on, and yet not used."""
        return f"Searched by words only. {self.problem}" if not self.semantic and self.problem else None

    @property
    def backlog(self) -> int:
        """How many memories the last search could find only by words, for lack of vectors."""
        meaning: SemanticIndex | None = vars(self).get("_meaning")
        return meaning.backlog if meaning else 0

    @rebuilding
    def by_words(self, query: str, selection: Selection, limit: int, *, typing: bool = False) -> Results:
        """Fast enough for every key press. A query of only filters and exclusions lists by age."""
        if typing:
            self.catalog.cache.db.execute("PRAGMA cache_size = -8000")  # KB: the next key reads the same pages
        parsed = parse(query, typing=typing)
        if mistake := self._mistake_in(parsed, selection, typing):
            return Results([], 0, (), None, mistake)
        within = filters.condition(self.catalog.cache.db, parsed, selection, self._ids_in, typing=typing)
        return self._find(parsed, within, limit, hurried=typing)

    @rebuilding
    def search(
        self, query: str, selection: Selection, limit: int, *, typing: bool = False, linked: bool = False
    ) -> Results:
        """By words and, when it is on, by meaning. `linked` adds memories one link away."""
        parsed = parse(query, typing=typing)
        if mistake := self._mistake_in(parsed, selection, typing):
            return Results([], 0, (), None, mistake)
        within = filters.condition(self.catalog.cache.db, parsed, selection, self._ids_in, typing=typing)
        by_meaning = bool(parsed.text) and not is_literal(parsed)
        fused = by_meaning and self._by_meaning(lambda meaning: meaning.takes(query, selection.project))
        return self._find(parsed, within, limit, fused=bool(fused), linked=linked)

    @rebuilding
    def similar(self, memory: Memory, limit: int) -> list[Hit]:
        """Other memories like this one, in its project and the user scope."""
        selection = Selection(project=memory.project) if memory.project else Selection(scope=memory.scope)
        where, values = selection.where()
        within = filters.Condition(f"{where} AND id != ?", [*values, memory.id])
        if (cosines := self._by_meaning(lambda meaning: meaning.similar(memory, within))) is not None:
            return [Hit(*item) for item in cosines.items()][:limit]
        words = fold(f"{memory.title} {memory.description or ''} " * 3 + memory.body[:5000])
        counts = Counter(word for word in words if word not in STOP_WORDS and word.isalpha())
        matcher = Matcher(
            self.catalog,
            Query([word for word, _ in counts.most_common(KEY_WORDS)], [], [], [], False),
            within,
            hurried=True,
        )
        return [Hit(*item) for item in boosts.final_scores(self.catalog, matcher.sharing_two()).items()][:limit]

    @rebuilding
    def nearness(self, text: str, within: filters.Condition, rows: list[int]) -> dict[int, float]:
        """See `SemanticIndex.nearness`. It is empty when search by meaning is off."""
        return self._by_meaning(lambda meaning: meaning.nearness(text, within, rows)) or {}

    @rebuilding
    def fitting_model(self) -> str:
        """Return the model that the user chose, else the multilingual one if some project's notes call for it."""
        if self._chosen:
            return self.model
        from memtui.search.language_detection import is_foreign, sample_of

        where, values = Selection().where()
        by_project = f"SELECT json_group_array(row) FROM memories WHERE {where} GROUP BY project"
        for (listed,) in self.catalog.cache.db.execute(by_project, values).fetchall():
            rows = sorted(json.loads(listed))
            sample = self.catalog.at(rows[:: len(rows) // SAMPLED + 1]).values()
            foreign = sum(is_foreign(sample_of(memory)) for memory in sample)
            if foreign >= max(FEWEST_FOREIGN, FOREIGN_SHARE * len(sample)):
                return MULTILINGUAL_MODEL
        return self.model

    def enable_meaning(self, model: str, progress: Callable[[str, int, int], None] | None) -> None:
        """Fetch the model if need be, and turn search by meaning on for good. `embed` then makes the vectors."""
        from memtui.search.model_download import fetch

        if self.server:  # whoever asks for a download has not agreed to send anything
            raise MemtuiError(self.problem or "`embedding_model` names a server. Run `memtui index --semantic`.")
        if advice := missing_extra():
            raise MemtuiError(advice)
        files = fetch(model, self.folders.cache, progress)
        meaning = _open_meaning(self.catalog, files)
        meaning.load()
        if model != self.model:
            save_setting(self.folders, "embedding_model", model)
            self.model = model
        save_setting(self.folders, "semantic", True)
        self._files, self._meaning, self.problem = files, meaning, None

    def enable_server(self) -> None:
        """Turn search by meaning on for good, if the server answers."""
        if advice := missing_extra(on_a_server=True):
            raise MemtuiError(advice)
        self._is_installed = True
        self.check_server()
        if self.problem:
            raise MemtuiError(self.problem)
        save_setting(self.folders, "semantic", True)

    def check_server(self) -> None:
        """Have `problem` say if a server that should make the vectors does not answer."""
        if self.server:
            self._by_meaning(lambda meaning: None)

    @rebuilding
    def embed(
        self, progress: Callable[[int, int], None] | None, cancelled: Callable[[], bool], *, background: bool = True
    ) -> None:
        """Make the vectors that are missing. In the background it takes one core."""
        self._by_meaning(lambda meaning: meaning.embed(progress, cancelled, background))

    def vectors(self, memories: list[Memory]) -> "Array | None":
        """A unit vector for each memory, or None when search by meaning is off."""
        return self._by_meaning(lambda meaning: meaning.vectors(memories))

    @cached_property
    def _is_installed(self) -> bool:
        """Whether search by meaning is on and has its libraries."""
        self.problem = missing_extra(on_a_server=bool(self.server)) if self._wanted else None
        return self._wanted and not self.problem

    @cached_property
    def _files(self) -> ModelFiles | None:
        if not self._is_installed:
            return None
        files = locate(self.model, self.folders.cache)
        if not files:
            self.problem = f"The embedding model {self.model} is not on disk: `memtui index --semantic` fetches it."
        return files

    @cached_property
    def _meaning(self) -> "SemanticIndex | None":
        if self.server:
            speed_settings.import_numpy()
            from memtui.search.remote_embeddings import ServerSemanticIndex

            meaning, self.problem = ServerSemanticIndex(self.catalog, self.server), None
            return meaning
        return _open_meaning(self.catalog, self._files) if self._files else None

    def _by_meaning(self, use: "Callable[[SemanticIndex], T]") -> T | None:
        try:
            meaning = self._meaning if self.semantic else None
            return use(meaning) if meaning else None
        except MemtuiError as error:  # a broken model, or a server that is down: words still work
            self._files, self.problem, self._retry_at = None, str(error), time.monotonic() + RETRY_SECONDS
            vars(self).pop("_meaning", None)
            return None

    def _mistake_in(self, query: Query, selection: Selection, typing: bool) -> str | None:
        if not query.filters and ":" not in "".join(query.chunks + query.excluded):
            return None
        from memtui.search.filter_typos import mistake_in

        return mistake_in(self.catalog.cache.db, query, selection, typing=typing)

    def _find(
        self,
        query: Query,
        within: filters.Condition,
        limit: int,
        *,
        hurried: bool = False,
        fused: bool = False,
        linked: bool = False,
    ) -> Results:
        if not query.text:
            listing = f"SELECT row FROM memories WHERE {within.sql} ORDER BY {order_by('age')} LIMIT ?"
            hits = [Hit(row, 0) for (row,) in self.catalog.cache.db.execute(listing, [*within.values, limit])]
            return Results(hits, self.catalog.sizes(*within)[0], (), None)
        matcher = Matcher(self.catalog, query, within, hurried=hurried)
        matches, total = matcher.find(limit)
        unlisted = total - len(matches)
        terms = [mark for term in matcher.terms for mark in term.marks()]
        if fused and (both := self._by_meaning(lambda meaning: _fuse(meaning, matcher, matches))):
            matches, openings = both
            terms += openings
        scores = boosts.final_scores(self.catalog, matches | _named(self.catalog, query, within, matches))
        if linked:
            scores = self._links.added(scores, within)
        hits = [Hit(*item) for item in scores.items()][:limit]
        return Results(hits, len(scores) + (unlisted if len(hits) == limit else 0), tuple(terms), matcher.corrected())


def _named(catalog: Catalog, query: Query, within: filters.Condition, matches: dict[int, Match]) -> dict[int, Match]:
    """Return the memories whose file the query names, in a tier above those that only mention it."""
    name = " ".join(query.chunks).removesuffix(".md")
    if not name or query.phrases:
        return {}
    ending = f"{os.sep}{name}.md"
    at_path = "SELECT row FROM contents INDEXED BY by_path WHERE substr(path, ?) = ? COLLATE NOCASE"
    listing = f"SELECT row FROM memories WHERE row IN ({at_path}) AND {within.sql}"
    rows = [row for (row,) in catalog.cache.db.execute(listing, [-len(ending), ending, *within.values])]
    tier = max((match.tier for match in matches.values()), default=0) + 1
    named = [row for row, memory in catalog.at(rows, bodies=False).items() if not memory.key]
    return {row: matches.get(row, Match(0, 0))._replace(tier=tier) for row in named}


def _open_meaning(catalog: Catalog, files: ModelFiles) -> "LocalSemanticIndex":
    speed_settings.import_numpy()
    from memtui.search.semantic import LocalSemanticIndex

    return LocalSemanticIndex(catalog, files)


def _fuse(meaning: "SemanticIndex", matcher: Matcher, by_words: dict[int, Match]) -> tuple[dict[int, Match], list[str]]:
    from memtui.search.fusion import fuse

    return fuse(meaning, matcher, by_words)
