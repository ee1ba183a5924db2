"""BM25F, in which all spellings of a term count as one word, with credit for coverage and order."""

from itertools import pairwise
from typing import NamedTuple

from memtui.search.query_expansion import COMPLETION, Term
from memtui.search.word_index import WEIGHTS

SATURATION, LENGTH_PENALTY, NEIGHBOURS, WHOLE_TITLE = 1.2, 0.6, 0.2, 1.5


class Match(NamedTuple):
    tier: int  # a higher tier wins whatever the scores: 2 for each exact identifier, 1 for all the words
    score: float
    held: tuple[str, ...] = ()  # the terms, as typed


class Needle(NamedTuple):
    text: str
    share: float  # what each occurrence adds to its term's frequency
    worth: float  # as a match for the term


class Scorer:
    def __init__(self, terms: list[Term], rarity: dict[str, float], asked: int, typed: list[str]) -> None:
        """`asked` also counts the terms that are stored nowhere. `typed` is the whole query, folded."""
        self._terms, self._rarity, self._asked, self._typed = terms, rarity, asked, typed
        self._needles = [(term, _needles(term)) for term in terms]

    def matches(self, texts: dict[int, list[str]]) -> dict[int, Match]:
        """From each row's columns in the word index."""
        lengths = {row: sum(map(len, columns)) for row, columns in texts.items()}
        usual = sum(lengths.values()) / max(len(lengths), 1)
        if any(" " in spelling for term in self._terms for spelling in (*term.spellings, term.prefix)):
            texts = {row: [f" {' '.join(column.split())} " for column in columns] for row, columns in texts.items()}
        return {
            row: self._match(columns, 1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths[row] / usual)
            for row, columns in texts.items()
        }

    def _match(self, columns: list[str], length: float) -> Match:
        title, summary, body, aside = columns
        for_title, for_summary, for_body, for_aside = WEIGHTS.values()
        score, exact, held = 0.0, 0, []
        for term, needles in self._needles:
            frequency = best = 0.0
            for needle, share, worth in needles:
                # A long body dilutes its own words, and hardly those of the heading.
                heading = (title.count(needle) * for_title + summary.count(needle) * for_summary) / length**0.5
                if count := heading + body.count(needle) * for_body / length + aside.count(needle) * for_aside:
                    frequency, best = frequency + share * count, max(best, worth)
            if best:
                score += self._rarity[term.typed] * best**0.5 * frequency / (frequency + SATURATION)
                exact += term.exact and best == 1
                held.append(term.typed)
        text = "".join(columns)
        for a, b in pairwise(self._terms):
            if f" {a.typed} {b.typed}" in text:
                score += NEIGHBOURS * min(self._rarity[a.typed], self._rarity[b.typed])
        is_complete = len(held) == self._asked
        if is_complete and title.split() == self._typed:
            score *= WHOLE_TITLE
        return Match(2 * exact + is_complete, score * (len(held) / max(len(self._terms), 1)) ** 0.5, tuple(held))


def _needles(term: Term) -> list[Needle]:
    """A spelling that starts with the prefix is counted with it too, so its own share is only the rest."""
    needles = [Needle(f" {term.prefix}", COMPLETION, COMPLETION)] if term.prefix else []
    for spelling, worth in term.spellings.items():
        counted = COMPLETION if term.prefix and spelling.startswith(term.prefix) else 0
        needles.append(Needle(f" {spelling} ", worth - counted, worth))
    return needles
