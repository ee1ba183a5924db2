"""Search by words: FTS5 proposes memories, and the best of them are scored again with more care."""

import json
import math
import re
from itertools import accumulate

from memtui.search import word_index
from memtui.search.catalog import Catalog
from memtui.search.filters import Condition
from memtui.search.folding import fold
from memtui.search.query import Query
from memtui.search.query_expansion import QueryReader, Term, is_plain_typo
from memtui.search.scoring import Match, Scorer
from memtui.search.word_forms import CHATTER, CHATTER_WEIGHT, STOP_WORDS

RESCORED = 50
RANKED, RANKED_WHILE_TYPING = 4000, 1000  # ranking takes about a millisecond for each thousand matches
LISTED = 2000  # rows that are quicker to list than to look up
ENOUGH = 5  # memories with only some of the words fill a shorter list up to this
MOST_TERMS = 16
UNSEEN = 4.0  # the rarity of a word that was not counted
SMALL_NUMBER = 0.25  # of its rarity, since one or two digits stand for something else in each memory


class Matcher:
    """One query's terms, and the memories that hold them."""

    def __init__(self, catalog: Catalog, query: Query, within: Condition, *, hurried: bool) -> None:
        self.db, self.query, self.within = catalog.cache.db, query, within
        self.most_ranked = RANKED_WHILE_TYPING if hurried else RANKED
        self.size, stored = catalog.sizes(*within)
        self._source, self._values = self._matching_rows(stored)
        self._counted: dict[str, int] = {}
        reader = QueryReader(self.db, 2 if stored < 1000 else 4 if hurried and stored > 5000 else 3)
        self.asked = reader.terms(query)
        self.repairs = {word: repairs[0] for word, repairs in reader.repairs.items() if repairs}
        known = [term for term in self.asked if term.is_known]
        self.counts = {term.typed: self._count(term.expression(completed=False)) for term in known if self.asked[1:]}
        self.rarity = {term.typed: self._rarity(term) for term in known}
        telling = sorted(known, key=lambda term: (not term.required, -self.rarity[term.typed]))[:MOST_TERMS]
        self.terms = [term for term in known if term.required or term in telling]

    def find(self, limit: int) -> tuple[dict[int, Match], int]:
        """The best matches by row, and how many there are in all."""
        if not self.terms:
            return {}, 0
        limit = max(limit, RESCORED)
        every = " AND ".join(term.expression() for term in self.terms)
        most = min((self.counts.get(term.typed, self.size) for term in self.terms if not term.prefix), default=None)
        complete, total = self._ranked(every, limit, most) if len(self.terms) == len(self.asked) else ([], 0)
        if not total:
            self._doubt_repairs()
        found = self._scored(complete[:RESCORED])
        floor = min((match.score for match in found.values()), default=0)
        found |= {row: Match(1, floor / place) for place, row in enumerate(complete[RESCORED:], 2)}
        if len(self.asked) == 1 or (total >= (RESCORED if self.is_sentence() else ENOUGH)):
            return found, total
        partial, more = self._partial(limit, found)
        if total and not self.is_sentence():
            best = sorted(partial, key=partial.__getitem__, reverse=True)[: ENOUGH - total]
            return found | {row: partial[row] for row in best}, total + len(best)
        return found | partial, max(more, total + len(partial))

    def sharing_two(self) -> dict[int, Match]:
        """The best of the memories that hold at least two of the terms."""
        if len(self.terms) < 2:
            return {}
        rows, _ = self._ranked(f"{self._rarest()} AND {_any(self.terms)}", RESCORED)
        return {row: match._replace(tier=0) for row, match in self._scored(rows).items() if match.held[1:]}

    def allowed(self) -> Condition:
        """What a memory found by other means must still meet: the filters, and the phrases."""
        if not self._required():
            return self.within
        sql = f"{self.within.sql} AND row IN (SELECT rowid FROM words WHERE words MATCH ?)"
        return self.within._replace(sql=sql, values=[*self.within.values, " AND ".join(self._required())])

    def weight(self, word: str) -> float:
        """How much a word of the query tells. One that is stored nowhere counts as rare."""
        return self.rarity.get(word) or max([UNSEEN, *self.rarity.values()])

    def _required(self) -> list[str]:
        return [term.expression() for term in self.terms if term.required]

    def _doubt_repairs(self) -> None:
        """A repair that could as well be another word stands only if the whole query fits."""
        self.repairs = {word: repair for word, repair in self.repairs.items() if is_plain_typo(word, repair)}
        self.terms = [term for term in self.terms if not term.repaired or term.typed in self.repairs]

    def is_sentence(self) -> bool:
        return len(self.asked) > 3 or not STOP_WORDS.isdisjoint(fold(" ".join(self.query.chunks[:-1])))

    def _partial(self, limit: int, complete: dict[int, Match]) -> tuple[dict[int, Match], int]:
        """Memories with some of the words. One word is too little if most of the others are stored nowhere."""
        sure = [term for term in self.terms if not term.repaired]
        if not sure:
            return {}, 0
        demands = [*self._required(), _any(self.terms)]
        if 2 * len(sure) < len(self.asked) and not any(term.exact or term.required for term in sure):
            pairs = [f"{a.expression()} AND {b.expression()}" for a in sure for b in self.terms if a is not b]
            if not pairs:
                return {}, 0
            demands[-1] = f"({' OR '.join(pairs)})"
        total = self._count(" AND ".join(demands))
        rows, _ = self._ranked(
            " AND ".join(demands if total <= self.most_ranked else [self._rarest(), *demands]), limit
        )
        best = rows[:RESCORED]
        if exact := [term for term in self.terms if term.exact]:
            best += self._ranked(" AND ".join([_any(exact), *demands]), RESCORED)[0]
        found = self._scored([row for row in best if row not in complete])
        floor = min((match.score for match in found.values()), default=0)
        rest = [row for row in rows[RESCORED:] if row not in found and row not in complete]
        return found | {row: Match(0, floor / place) for place, row in enumerate(rest, 2)}, total

    def _rarest(self) -> str:
        """Any of the rarer terms: as many as leave few enough matches to rank them all."""
        terms = sorted(self.terms, key=lambda term: self.counts[term.typed])
        totals = accumulate(self.counts[term.typed] for term in terms)
        return _any(
            [
                t
                for t, total in zip(terms, totals, strict=True)
                if total <= self.most_ranked or total == self.counts[t.typed]
            ]
        )

    def _ranked(self, expression: str, limit: int, most: int | None = None) -> tuple[list[int], int]:
        """When too many match, the words tell little: then matches in titles come first, then in summaries.

        `most` is known to be no less than their number.
        """
        if (most or self.size) <= 2 * self.most_ranked or self._count(expression) <= 2 * self.most_ranked:
            # Counted in the same pass, since FTS5 expands a prefix anew for each statement.
            found = f"WITH found AS (SELECT rowid AS row, {word_index.RANK} AS cost {self._source})"
            ranking = f"{found} SELECT row, (SELECT count(*) FROM found) FROM found ORDER BY cost, row DESC LIMIT ?"
            best = self.db.execute(ranking, [expression, *self._values, limit]).fetchall()
            return [row for row, _ in best], best[0][1] if best else 0
        sample = (
            f"SELECT rowid, {word_index.RANK} AS cost {self._source} ORDER BY rowid DESC LIMIT {self.most_ranked // 2}"
        )
        rows: dict[int, None] = {}
        for columns in ("{title}:", "{title summary starts}:", ""):
            if len(rows) < limit:
                arguments = [f"{columns}({expression})", *self._values, limit]
                ranked = self.db.execute(f"SELECT rowid FROM ({sample}) ORDER BY cost LIMIT ?", arguments)
                rows |= dict.fromkeys(row for (row,) in ranked)
        return list(rows)[:limit], self._count(expression)

    def _count(self, expression: str) -> int:
        if expression not in self._counted:
            counting = self.db.execute(f"SELECT count(*) {self._source}", [expression, *self._values])
            (self._counted[expression],) = counting.fetchone()
        return self._counted[expression]

    def _matching_rows(self, stored: int) -> tuple[str, list[object]]:
        """The end of a query for the matches that pass the filters, and the values after its expression."""
        source, (where, values) = "FROM words WHERE words MATCH ?", self.within
        if self.size == stored:
            return source, []
        if min(self.size, stored - self.size) > LISTED:
            return f"{source} AND EXISTS (SELECT 1 FROM memories WHERE row = words.rowid AND {where})", values
        test, wanted = ("IN", where) if self.size <= LISTED else ("NOT IN", f"({where}) IS NOT 1")
        rows = self.db.execute(f"SELECT json_group_array(row) FROM memories WHERE {wanted}", values)
        return f"{source} AND +rowid {test} (SELECT value FROM json_each(?))", [*rows.fetchone()]

    def _rarity(self, term: Term) -> float:
        count = self.counts.get(term.typed)
        rarity = UNSEEN if count is None else math.log(1 + (max(self.size - count, 0) + 0.5) / (max(count, 1) + 0.5))
        if term.typed in CHATTER:
            return rarity * CHATTER_WEIGHT
        return rarity * (SMALL_NUMBER if term.typed.isdigit() and not term.exact else 1)

    def _scored(self, rows: list[int]) -> dict[int, Match]:
        chosen = f"SELECT rowid, {word_index.TEXTS} FROM words WHERE rowid IN (SELECT value FROM json_each(?))"
        texts = {row: columns for row, *columns in self.db.execute(chosen, [json.dumps(rows)])}
        return Scorer(self.terms, self.rarity, len(self.asked), fold(self.query.text)).matches(texts)

    def corrected(self) -> str | None:
        if not self.repairs:
            return None
        text = " ".join([*(f'"{phrase}"' for phrase in self.query.phrases), *self.query.chunks])
        return re.sub(r"[^\W_]+", lambda word: self.repairs.get(" ".join(fold(word[0])), word[0]), text)


def _any(terms: list[Term]) -> str:
    return f"({' OR '.join(term.expression() for term in terms)})"
