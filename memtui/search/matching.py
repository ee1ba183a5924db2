"""Search by words: FTS5 proposes memories, and the best of them are scored again with more care."""

import json
import math
import re
import sqlite3
from itertools import pairwise
from typing import NamedTuple

from memtui.search import words
from memtui.search.filters import Condition
from memtui.search.folding import fold
from memtui.search.language import STOP_WORDS
from memtui.search.query import Query
from memtui.search.terms import COMPLETION, Reader, Term

RESCORED = 50
RANKED_WHILE_TYPING = 1000  # of more matches than this, a key press ranks headings and the newest rows
ENOUGH = 5  # memories with only some of the words fill a shorter list up to this
MOST_TERMS = 16
SURE_REPAIR = 7  # letters
UNSEEN = 4.0  # the rarity of a word that was not counted
SATURATION, LENGTH_PENALTY, NEIGHBOURS, WHOLE_TITLE = 1.2, 0.6, 0.2, 1.5
_RANK = f"bm25(words, {', '.join(map(str, words.WEIGHTS.values()))}, 1)"


class Match(NamedTuple):
    tier: int  # a higher tier wins whatever the scores: 2 for each exact identifier, 1 for all the words
    score: float
    held: int = 0  # how many of the terms


class Matcher:
    """One query's terms, and the memories that hold them."""

    def __init__(self, db: sqlite3.Connection, query: Query, within: Condition, *, hurried: bool) -> None:
        self.db, self.query, self.within, self.hurried = db, query, within, hurried
        (self.size,) = db.execute("SELECT count(*) FROM memories").fetchone()
        reader = Reader(db, 2 if self.size < 1000 else 4 if hurried and self.size > 5000 else 3)
        self.asked = reader.terms(query)
        self.repairs = {word: repairs[0] for word, repairs in reader.repairs.items() if repairs}
        known = [term for term in self.asked if term.is_known]
        self.rarity = self._rarities(known)
        telling = sorted(known, key=lambda term: (not term.required, -self.rarity[term.typed]))[:MOST_TERMS]
        self.terms = [term for term in known if term.required or term in telling]

    def find(self, limit: int) -> tuple[dict[int, Match], int]:
        """The best matches by row, and how many there are in all."""
        if not self.terms:
            return {}, 0
        limit = max(limit, RESCORED)
        every = " AND ".join(term.expression() for term in self.terms)
        complete, total = self._ranked(every, limit) if len(self.terms) == len(self.asked) else ([], 0)
        if not total:
            self._doubt_repairs()
        found = self._scored(complete[:RESCORED])
        floor = min((match.score for match in found.values()), default=0)
        found |= {row: Match(1, floor / place) for place, row in enumerate(complete[RESCORED:], 2)}
        if len(self.asked) == 1 or (total >= (RESCORED if self._is_sentence() else ENOUGH)):
            return found, total
        partial, more = self._partial(limit, found)
        if total and not self._is_sentence():
            best = sorted(partial, key=partial.__getitem__, reverse=True)[: ENOUGH - total]
            return found | {row: partial[row] for row in best}, total + len(best)
        return found | partial, max(more, total + len(partial))

    def sharing_two(self) -> dict[int, Match]:
        """The best of the memories that hold at least two of the terms."""
        if len(self.terms) < 2:
            return {}
        rows, _ = self._ranked(" OR ".join(term.expression() for term in self.terms), RESCORED)
        return {row: match._replace(tier=0) for row, match in self._scored(rows).items() if match.held > 1}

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
        """A short word is one letter away from many others, so its repair stands only if the whole query fits."""
        self.repairs = {word: repair for word, repair in self.repairs.items() if len(word) >= SURE_REPAIR}
        self.terms = [term for term in self.terms if not term.repaired or term.typed in self.repairs]

    def _is_sentence(self) -> bool:
        return len(self.asked) > 3 or not STOP_WORDS.isdisjoint(fold(" ".join(self.query.chunks[:-1])).split())

    def _partial(self, limit: int, complete: dict[int, Match]) -> tuple[dict[int, Match], int]:
        """Memories with some of the words. One word is too little if most of the others are stored nowhere."""
        sure = [term for term in self.terms if not term.repaired]
        if not sure:
            return {}, 0
        some = " OR ".join(term.expression() for term in self.terms)
        demands = [*self._required(), f"({some})"]
        if 2 * len(sure) < len(self.asked) and not any(term.exact or term.required for term in sure):
            pairs = [f"{a.expression()} AND {b.expression()}" for a in sure for b in self.terms if a is not b]
            if not pairs:
                return {}, 0
            demands[-1] = f"({' OR '.join(pairs)})"
        rows, total = self._ranked(" AND ".join(demands), limit)
        best = rows[:RESCORED]
        if exact := " OR ".join(term.expression() for term in self.terms if term.exact):
            best += self._ranked(" AND ".join([*demands, f"({exact})"]), RESCORED)[0]
        found = self._scored([row for row in best if row not in complete])
        floor = min((match.score for match in found.values()), default=0)
        rest = [row for row in rows[RESCORED:] if row not in found and row not in complete]
        return found | {row: Match(0, floor / place) for place, row in enumerate(rest, 2)}, total

    def _ranked(self, expression: str, limit: int) -> tuple[list[int], int]:
        source = f"FROM words CROSS JOIN memories ON row = words.rowid WHERE words MATCH ? AND {self.within.sql}"
        values = self.within.values
        (total,) = self.db.execute(f"SELECT count(*) {source}", [expression, *values]).fetchone()
        if not total:
            return [], 0
        if not self.hurried or total <= 2 * RANKED_WHILE_TYPING:
            ranked = self.db.execute(f"SELECT row {source} ORDER BY {_RANK} LIMIT ?", [expression, *values, limit])
            return [row for (row,) in ranked], total
        sample = f"SELECT row, {_RANK} AS cost {source} ORDER BY words.rowid DESC LIMIT {RANKED_WHILE_TYPING}"
        rows: dict[int, None] = {}
        for columns in ("{title} : ", "{title summary starts} : ", ""):
            arguments = [f"{columns}({expression})", *values, limit]
            ranked = self.db.execute(f"SELECT row FROM ({sample}) ORDER BY cost LIMIT ?", arguments)
            rows |= dict.fromkeys(row for (row,) in ranked)
            if len(rows) >= limit:
                break
        return list(rows)[:limit], total

    def _rarities(self, terms: list[Term]) -> dict[str, float]:
        if len(self.asked) == 1:
            return {term.typed: UNSEEN for term in terms}
        size, narrowed, values = self.size, "", []
        if self.within.is_narrow:
            rows = f"FROM memories WHERE {self.within.sql}"
            narrowed, values = f"AND +rowid IN (SELECT row {rows})", self.within.values
            (size,) = self.db.execute(f"SELECT count(*) {rows}", values).fetchone()
        rarity = {}
        for term in terms:
            counting = f"SELECT count(*) FROM words WHERE words MATCH ? {narrowed}"
            (count,) = self.db.execute(counting, [term.expression(completed=False), *values]).fetchone()
            rarity[term.typed] = math.log(1 + (max(size - count, 0) + 0.5) / (max(count, 1) + 0.5))
        return rarity

    def _scored(self, rows: list[int]) -> dict[int, Match]:
        """BM25F, in which all spellings of a term count as one word, with credit for coverage and order."""
        chosen = f"SELECT rowid, {words.TEXTS} FROM words WHERE rowid IN (SELECT value FROM json_each(?))"
        texts = {row: columns for row, *columns in self.db.execute(chosen, [json.dumps(rows)])}
        lengths = {row: sum(map(len, columns)) for row, columns in texts.items()}
        usual = sum(lengths.values()) / max(len(lengths), 1)
        return {
            row: self._score(columns, 1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths[row] / usual)
            for row, columns in texts.items()
        }

    def _score(self, columns: list[str], length: float) -> Match:
        text = "".join(columns)
        score, exact, held = 0.0, 0, 0
        for term in self.terms:
            counts = [_count(term, column) for column in columns]
            # A long body dilutes its own words, and hardly those of the heading.
            dilution = (length**0.5, length**0.5, length, 1)
            frequency = sum(n * w / d for n, w, d in zip(counts, words.WEIGHTS.values(), dilution, strict=True))
            if frequency:
                best = max((w for s, w in term.spellings.items() if f" {s} " in text), default=COMPLETION)
                score += self.rarity[term.typed] * best**0.5 * frequency / (frequency + SATURATION)
                exact += term.exact and best == 1
                held += 1
        for a, b in pairwise(self.terms):
            if f" {a.typed} {b.typed}" in text:
                score += NEIGHBOURS * min(self.rarity[a.typed], self.rarity[b.typed])
        if held == len(self.asked) and columns[0] == fold(self.query.text):
            score *= WHOLE_TITLE
        return Match(
            2 * exact + (held == len(self.asked)),
            score * (held / max(len(self.terms), 1)) ** 0.5,
            held,
        )

    def corrected(self) -> str | None:
        if not self.repairs:
            return None
        text = " ".join([*(f'"{phrase}"' for phrase in self.query.phrases), *self.query.chunks])
        return re.sub(r"[^\W_]+", lambda word: self.repairs.get(fold(word[0]).strip(), word[0]), text)


def _count(term: Term, text: str) -> float:
    total, completed = 0.0, text.count(f" {term.prefix}") if term.prefix else 0
    for spelling, weight in term.spellings.items():
        count = text.count(f" {spelling} ")
        total += weight * count
        if term.prefix and spelling.startswith(term.prefix):
            completed -= count
    return total + COMPLETION * completed
