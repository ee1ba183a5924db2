"""From the words of a query to what the index holds for each: other forms, completions and typo repairs."""

import re
import sqlite3
from itertools import groupby
from typing import NamedTuple

from memtui.search import word_index
from memtui.search.folding import fold, is_unspaced, parts
from memtui.search.query import Query
from memtui.search.word_forms import FAMILIES, STOP_WORDS, stems

OTHER_FORM, COMPLETION, REPAIR = 0.9, 0.4, 0.6  # what such a match counts for, beside the word as typed
MOST_REPAIRS = 4
LONGEST_WORD = 40
SURE_REPAIR = 7  # letters; a shorter word is one edit away from many others
_IDENTIFIER = re.compile(r"\d|_|\w[./:@\\]+\w|[a-z][A-Z]|[A-Z]{2}[a-z]{2}|\w\+\+|\b[CFcf]#")
# Where a path, address or package that is not stored whole comes apart, the larger parts first.
_JOINTS = (re.compile(r"[@?&#]|:(?!//)"), re.compile(r"[/\\]"))
_AFTER_NAME = re.compile(r"(?<=[a-z]{3})(?=\d)")  # python3.12
_BREAKS = re.compile(r"'s\b|’s\b|[,;()=]")


class Term(NamedTuple):
    typed: str
    spellings: dict[str, float]  # folded words or phrases, and what each counts for
    prefix: str = ""
    headings_only: bool = False  # for the prefix: it is too short to look for in bodies
    exact: bool = False  # an identifier or number: holding it outranks everything else
    required: bool = False
    repaired: bool = False

    @property
    def is_known(self) -> bool:
        return bool(self.spellings or self.prefix)

    def expression(self, *, completed: bool = True) -> str:
        """For FTS5. Folded text holds no quotes, so it cannot be taken for syntax."""
        choices = [f'"{spelling}"' for spelling in self.spellings]
        if self.prefix and (completed or not choices):
            choices.append(f'"{word_index.START}{self.prefix}"' if self.headings_only else f'"{self.prefix}"*')
        return f"({' OR '.join(choices)})"

    def marks(self) -> list[str]:
        """What to highlight, as `passage.spans` takes it."""
        return [*self.spellings, *([self.prefix + "*"] if self.prefix else [])]


def is_literal(query: Query) -> bool:
    """Only phrases, identifiers and numbers, which a memory either holds or does not."""
    return all(_IDENTIFIER.search(chunk) and not any(map(is_unspaced, chunk)) for chunk in query.chunks)


def is_plain_typo(word: str, repair: str) -> bool:
    from rapidfuzz.distance import OSA

    return len(word) >= SURE_REPAIR and word[0] == repair[0] and OSA.distance(word, repair) == 1


def spellings_of(db: sqlite3.Connection, text: str) -> list[str]:
    """What an exclusion leaves out: a quoted text exactly, an identifier in any style, a word in any form."""
    folded = fold(text)
    if text.startswith('"'):
        return [" ".join(folded)]
    return [*_styles(text), *(QueryReader(db, 0).forms(folded[0]) if len(folded) == 1 else ())]


def _styles(identifier: str) -> list[str]:
    """get_user, getUser and GET-USER are one. Numbers that are run together would be another number."""
    typed, split = " ".join(fold(identifier)), parts(identifier)
    joined = _AFTER_NAME.sub(" ", typed) if any(map(str.isdigit, typed)) else "".join(split)
    return sorted({typed, " ".join(split), joined})


class QueryReader:
    """Reads one query against the index."""

    def __init__(self, db: sqlite3.Connection, shortest_prefix: int) -> None:
        self.db, self.shortest_prefix = db, shortest_prefix
        self.repairs: dict[str, list[str]] = {}

    def terms(self, query: Query) -> list[Term]:
        pieces = [
            "".join(run)
            for chunk in query.chunks
            for piece in _BREAKS.split(chunk)
            for _, run in groupby(piece, is_unspaced)
        ]
        terms = [Term(phrase, {phrase: 1}, required=True) for phrase in query.phrases]
        # Stop words count only when there is nothing else.
        topical = terms or any(not STOP_WORDS.issuperset(fold(piece)) for piece in pieces)
        skipped = STOP_WORDS if topical else frozenset()
        for number, piece in enumerate(pieces, 1):
            is_open = query.unfinished and number == len(pieces) and piece[-1] not in "?!+#"
            folded = fold(piece)
            if is_unspaced(piece[0]) and folded:
                pairs = [" ".join(folded[at : at + 2]) for at in range(max(1, len(folded) - 1))]
                terms += [Term(pair, {pair: 1} if self._holds(f'"{pair}"') else {}) for pair in pairs]
            elif folded and _IDENTIFIER.search(piece):
                terms += self._identifier(piece, folded, is_open)
            else:
                acronym = piece.isupper() and len(piece) > 1
                kept = [word for word in folded if acronym or word not in skipped]
                terms += [self._word(word, is_open and word == folded[-1]) for word in kept]
        return list({term.typed: term for term in reversed(terms)}.values())[::-1]

    def _word(self, word: str, is_open: bool) -> Term:
        spellings = self.forms(word)
        if is_open and len(word) < self.shortest_prefix:
            if self._holds(f'"{word_index.START}{word}"'):
                return Term(word, spellings, word, headings_only=True)
            is_open = len(word) > 1
        completes = is_open or len(word) > 3 or (len(word) == 3 and not spellings)
        if completes and not spellings.keys() >= set(word_index.starting_with(self.db, word, len(spellings) + 1)):
            return Term(word, spellings, word)
        if spellings := spellings or self._parted(word):
            return Term(word, spellings)
        repaired = {form: REPAIR for repair in self._repair(word) for form in self.forms(repair)}
        return Term(word, repaired, repaired=bool(repaired))

    def forms(self, word: str) -> dict[str, float]:
        if (len(word) < 3 and word not in FAMILIES) or word[-1].isdigit():
            return {word: 1} if self._holds(f'"{word}"') else {}
        (stem,) = stems([word])
        # Stemming cuts a word's end off, and may change the letter before the cut: tries and try, coding and code.
        beginnings = {stem[: max(2, len(stem) - (stem[-1] in "eily"))], word, *FAMILIES.get(word, ())}
        near = sorted({other for start in beginnings for other in word_index.with_endings(self.db, start)})
        return {
            other: 1 if other == word else OTHER_FORM
            for other, other_stem in zip(near, stems([word, *near])[1:], strict=True)
            if other_stem == stem
        }

    def _identifier(self, piece: str, folded: list[str], is_open: bool) -> list[Term]:
        """It is found whole, in whichever style it was written."""
        typed, split, styles = " ".join(folded), parts(piece), _styles(piece)
        has_digits = any(map(str.isdigit, typed))
        spellings = {style: 1.0 for style in styles if self._holds(f'"{style}"')}
        if folded[1:] in (["plusplus"], ["sharp"]):
            return [Term(typed, spellings | {folded[0]: COMPLETION}, exact=True)]
        if spellings:
            return [Term(typed, spellings, exact=len(typed) > 2)]
        if (is_open and len(split[-1]) >= self.shortest_prefix - 1) or (is_open and has_digits):
            for style in styles:
                if self._holds(f'"{style}"*'):
                    return [Term(typed, {}, style)]
        if has_digits:
            for joint in _JOINTS if any(map(str.isalpha, typed)) else ():
                if (some := joint.split(piece))[1:]:
                    return self.terms(Query(some, [], [], [], is_open))
            return [Term(typed, {}, exact=True)]  # a near miss is another number
        if len(folded) == 1 and (whole := self._word(typed, is_open)).is_known:
            return [whole]
        return [self._word(word, is_open and word == split[-1]) for word in split]

    def _parted(self, word: str) -> dict[str, float]:
        """Two stored words in a row, for one that was run together: user_id for userid."""
        cuts = range(2, len(word) - 1) if len(word) <= LONGEST_WORD else ()
        halves = word_index.among(self.db, [half for cut in cuts for half in (word[:cut], word[cut:])]) - STOP_WORDS
        pairs = [f"{word[:cut]} {word[cut:]}" for cut in cuts if {word[:cut], word[cut:]} <= halves]
        return {pair: OTHER_FORM for pair in pairs if self._holds(f'"{pair}"')}

    def _repair(self, word: str) -> list[str]:
        """The stored words nearest to one that is stored nowhere."""
        if not 4 <= len(word) <= LONGEST_WORD or (word not in self.repairs and len(self.repairs) >= MOST_REPAIRS):
            return []
        from rapidfuzz.distance import OSA
        from rapidfuzz.process import extract

        edits = 1 if len(word) < 9 else 2
        choices = word_index.of_length(self.db, len(word) - edits, len(word) + edits)
        near = [
            (distance, other)
            for other, distance, _ in extract(word, choices, scorer=OSA.distance, score_cutoff=edits)
            if other.isalpha()
            and other not in STOP_WORDS
            and (other[0] == word[0] or (distance == 1 and len(word) > 4))
        ]
        self.repairs[word] = [other for distance, other in near if distance == near[0][0]]
        return self.repairs[word]

    def _holds(self, expression: str) -> bool:
        return bool(self.db.execute("SELECT 1 FROM words WHERE words MATCH ? LIMIT 1", [expression]).fetchone())
