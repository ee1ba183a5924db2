"""Where in a memory a search matched. `terms` is `Results.terms`."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from memtui.memory import Memory
from memtui.search.folding import PLAIN, is_hump, is_unspaced
from memtui.text import one_line

OPENING = "~"  # starts a term that is the opening of a passage found by meaning; it is not highlighted
MOST_SPANS = 200
_LIGATURES = {"ss": "ßẞ", "ae": "æÆ", "oe": "œŒ"}  # one character in a text, and two in the index
_SIGNS = {"plusplus": r"\+\+", "sharp": "(?:#|sharp)"}


class Patterns(NamedTuple):
    anything: re.Pattern[str]
    prefixes: re.Pattern[str]  # the terms that may end inside a word
    letters: int  # this many first letters stand for all forms of a word
    kinds: int  # how many different words that makes


class _SameLength(dict[int, str]):
    """Folds each character to one character, so that positions hold."""

    def __missing__(self, code: int) -> str:
        plain = PLAIN[code].strip().lower()
        self[code] = plain if len(plain) == 1 else chr(code)
        return self[code]


_FOLDED = _SameLength()
_NOT_ASCII = re.compile(r"[^\0-\x7f]+")


def spans(text: str, terms: tuple[str, ...]) -> list[tuple[int, int]]:
    return [(start, end) for start, end, _ in _occurrences(text, _patterns(terms))]


def passage(memory: Memory, terms: tuple[str, ...], width: int = 160) -> str:
    """The stretch of the description or body that holds most of the terms, on one line."""
    texts = [text for text in (memory.description, memory.body) if text and not text.isspace()]
    most, best, position = 0.0, texts[0] if texts else memory.title, 0
    patterns = _patterns(terms)
    for text in texts:
        found = _occurrences(text, patterns, 1 if patterns.kinds == 1 else MOST_SPANS)
        if len(found) == MOST_SPANS:  # a common term used up the allowance
            seen = tuple({term for *_, term in found})
            found += _occurrences(text, _patterns(tuple(term for term in terms if not term.startswith(seen))))
        for worth, start in _stretches(found, width):
            if worth > most:
                most, best, position = worth, text, start
    if not most:
        if memory.index_line and spans(memory.index_line, terms) and not spans(memory.title, terms):
            best = memory.index_line
        for opening in (term[1:] for term in terms if term.startswith(OPENING)):
            if opening in memory.body:
                return _window(memory.body, memory.body.index(opening), width)
    return _window(best, position, width)


def _stretches(found: list[tuple[int, int, str]], width: int) -> Iterator[tuple[float, int]]:
    """The worth and start of each: a point for each term in it, and up to a half for the rarest."""
    terms = [term for *_, term in found]
    if len(set(terms)) < 2:
        yield from ((1, start) for start, _, _ in found[:1])
        return
    counts = Counter(terms)
    for number, (start, _, _) in enumerate(found):
        held = {term for _, end, term in found[number : number + 20] if 0 < end - start <= width * 3 // 4}
        yield len(held) + (0.5 / min(map(counts.__getitem__, held)) if held else 0), start


def _window(text: str, position: int, width: int) -> str:
    lead = 0 if len(text) <= width else max(position - width // 5, 0)
    if lead:  # start with a whole word
        lead = next((at + 1 for at in range(lead, position) if text[at].isspace()), lead)
    line = ("…" if lead else "") + one_line(text[lead : lead + 4 * width])
    if len(line) <= width and lead + 4 * width >= len(text):
        return line
    return line[: width - 1].rstrip() + "…"


def _occurrences(text: str, patterns: Patterns, most: int = MOST_SPANS) -> list[tuple[int, int, str]]:
    """(start, end, first letters)."""
    anything, prefixes, letters, _ = patterns
    folded = (text if text.isascii() else _NOT_ASCII.sub(lambda run: run[0].translate(_FOLDED), text)).lower()
    found: list[tuple[int, int, str]] = []
    position = 0
    while len(found) < most and (match := anything.search(folded, position)):
        start, end = match.span()
        position = start + 1
        if _is_edge(text, start) and (prefixes.match(folded, start) or _is_edge(text, end)):
            found.append((start, end, match[0][:letters]))
            position = end
    return found


@lru_cache(maxsize=8)
def _patterns(terms: tuple[str, ...]) -> Patterns:
    patterns = {
        term: r"[\W_]{0,4}?".join(_SIGNS.get(word) or _spelt(word) for word in term.rstrip("*").split())
        for term in sorted(terms, key=len, reverse=True)
        if not term.startswith(OPENING)
    }
    prefixes = [pattern for term, pattern in patterns.items() if term.endswith("*")]
    letters = min([4, *(len(term) - 1 for term in patterns if term.endswith("*"))])
    return Patterns(
        re.compile("|".join(patterns.values()) or "(?!)"),
        re.compile("|".join(prefixes) or "(?!)"),
        letters,
        len({term[:letters] for term in patterns}),
    )


def _spelt(word: str) -> str:
    return re.sub("|".join(_LIGATURES), lambda pair: f"(?:{pair[0]}|[{_LIGATURES[pair[0]]}])", re.escape(word))


def _is_edge(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    if len(pair) < 2 or not pair.isalnum():
        return True
    if pair.isascii() and pair.isalpha() and pair[1].islower():  # as it mostly is
        return False
    return is_hump(text, position) or any(map(is_unspaced, pair)) or (pair[0] == "v" and pair[1].isdigit())
