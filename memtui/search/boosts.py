"""What is known about memories besides their text: pins, age, successors and links."""

import json
import time
from functools import cache

from memtui.registry import INSTRUCTION_STORES, LOG_STORES
from memtui.search.catalog import Catalog
from memtui.search.filters import Condition
from memtui.search.scoring import Match
from memtui.search.superseded import succession_pairs

PINNED, RECENT, SUPERSEDED, LINKED = 0.04, 0.02, 0.5, 0.5
NO_MEMORY = 0.75  # a search is mostly for a memory, and instructions and logs often say the same again
HALF_LIFE = 90 * 86400
LINK_SOURCES = 5


def final_scores(catalog: Catalog, matches: dict[int, Match]) -> dict[int, float]:
    """By row, best first: the tier, plus a fraction for the score. Pins and recency only break near-ties."""
    facts = catalog.cache.db.execute(
        """SELECT row, pinned, recency, store, superseded, supersedes FROM memories
        WHERE row IN (SELECT value FROM json_each(?)) ORDER BY recency DESC, id""",
        [json.dumps(list(matches))],
    ).fetchall()
    best, now = max((match.score for match in matches.values()), default=0) or 1, time.time()
    scores = {}
    for row, pinned, recency, store, superseded, _ in facts:
        lift = 1 + PINNED * pinned + RECENT * 0.5 ** (max(now - recency, 0) / HALF_LIFE)
        fraction = matches[row].score / best * lift / (1.01 + PINNED + RECENT)
        fraction *= NO_MEMORY if store in INSTRUCTION_STORES or store in LOG_STORES else 1
        scores[row] = matches[row].tier + fraction * (SUPERSEDED if superseded else 1)
    if any(superseded or supersedes for *_, superseded, supersedes in facts):
        pairs = succession_pairs(catalog.at(scores, bodies=False))
        for _ in pairs:  # as often as a chain of successors can be long
            for old, new in pairs:
                scores[old] = min(scores[old], scores[new] * 0.999)
    return _best_first(scores)


class Links:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._known: dict[str | None, tuple[object, list[tuple[str, str]]]] = {}  # by project

    def added(self, scores: dict[int, float], within: Condition) -> dict[int, float]:
        """With what the best memories link to and what links to them, each below the memory that led to it."""
        reached: dict[str, float] = {}
        pairs_in = cache(self._pairs)
        for row, source in self._catalog.at(list(scores)[:LINK_SOURCES], bodies=False).items():
            for pair in pairs_in(source.project):
                if source.id in pair:
                    reached.setdefault(pair[pair[0] == source.id], scores[row] * LINKED)
        allowed = self._catalog.cache.db.execute(
            f"SELECT row, id FROM memories WHERE id IN (SELECT value FROM json_each(?)) AND {within.sql}",
            [json.dumps(list(reached)), *within.values],
        )
        return _best_first({row: reached[memory_id] for row, memory_id in allowed} | scores)

    def _pairs(self, project: str | None) -> list[tuple[str, str]]:
        """The ids at both ends of every link in a project, worked out again only after a change."""
        from memtui.markdown.links import Resolver, references

        summing = "SELECT count(*), total(row), total(modified) FROM memories WHERE project IS ?"
        version = self._catalog.cache.db.execute(summing, [project]).fetchone()
        known, pairs = self._known.get(project, (None, []))
        if known != version:
            neighbours = self._catalog.neighbours(project)
            resolver, pairs = Resolver(neighbours), []
            for memory in neighbours:
                targets = [resolver.resolve(reference, memory.path) for reference in references(memory.body)]
                targets += [resolver.named(link.target, memory.path) for link in memory.links]
                pairs += [(memory.id, target.id) for target in targets if target]
                pairs += [(memory.id, link.target) for link in memory.links]  # an id reaches other projects
            self._known[project] = version, pairs
        return pairs


def _best_first(scores: dict[int, float]) -> dict[int, float]:
    return dict(sorted(scores.items(), key=lambda item: -item[1]))
