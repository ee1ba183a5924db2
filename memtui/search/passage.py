"""Where in a memory a search matched. `terms` is `Results.terms`."""

import re
from collections import Counter
from functools import lru_cache

from memtui.memory import Memory
from memtui.search.folding import PLAIN, is_hump, is_unspaced
from memtui.text import one_line

OPENING = "~"  # starts a term that is the opening of a passage found by meaning; it is not highlighted
MOST_SPANS = 200
_SIGNS = {"plusplus": r"\+\+", "sharp": "(?:#|sharp)"}


class _SameLength(dict[int, str]):
    """Folds each character to one character, so that positions hold."""

    def __missing__(self, code: int) -> str:
        plain = PLAIN[code].strip().lower()
        self[code] = plain if len(plain) == 1 else chr(code)
        return self[code]


_FOLDED = _SameLength()


def spans(text: str, terms: tuple[str, ...]) -> list[tuple[int, int]]:
    return [(start, end) for start, end, _ in _occurrences(text, terms)]


def passage(memory: Memory, terms: tuple[str, ...], width: int = 160) -> str:
    """The stretch of the description or body that holds most of the terms, on one line."""
    texts = [text for text in (memory.description, memory.body) if text and not text.isspace()]
    most, best, position = 0.0, texts[0] if texts else memory.title, 0
    for text in texts:
        found = _occurrences(text, terms)
        if len(found) == MOST_SPANS:  # a common term used up the allowance
            seen = {term for *_, term in found}
            found += _occurrences(text, tuple(term for term in terms if term.rstrip("*")[:4] not in seen))
        counts = Counter(term for *_, term in found)
        for number, (start, _, _) in enumerate(found if len(counts) > 1 else found[:1]):
            held = {term for _, end, term in found[number : number + 20] if 0 < end - start <= width * 3 // 4}
            worth = len(held) + max((1 / counts[term] for term in held), default=0) * (len(counts) > 1) / 2
            if worth > most:
                most, best, position = worth, text, start
    if not most:
        if memory.index_line and spans(memory.index_line, terms) and not spans(memory.title, terms):
            best = memory.index_line
        for opening in (term[1:] for term in terms if term.startswith(OPENING)):
            if opening in memory.body:
                return _window(memory.body, memory.body.index(opening), width)
    return _window(best, position, width)


def _window(text: str, position: int, width: int) -> str:
    lead = 0 if len(text) <= width else max(position - width // 5, 0)
    if lead:  # start with a whole word
        lead = next((at + 1 for at in range(lead, position) if text[at].isspace()), lead)
    line = ("…" if lead else "") + one_line(text[lead : lead + 4 * width])
    if len(line) <= width and lead + 4 * width >= len(text):
        return line
    return line[: width - 1].rstrip() + "…"


def _occurrences(text: str, terms: tuple[str, ...]) -> list[tuple[int, int, str]]:
    """(start, end, first letters), where the first letters stand for all forms of a word."""
    anything, prefixes = _patterns(terms)
    folded = text.lower() if text.isascii() else text.translate(_FOLDED)
    found: list[tuple[int, int, str]] = []
    position = 0
    while len(found) < MOST_SPANS and (match := anything.search(folded, position)):
        start, end = match.span()
        position = start + 1
        if _is_edge(text, start) and (_is_edge(text, end) or prefixes.match(folded, start)):
            found.append((start, end, match[0][:4]))
            position = end
    return found


@lru_cache(maxsize=8)
def _patterns(terms: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """One that finds any term, and one for the terms that may end inside a word."""
    patterns = {
        term: r"[\W_]{0,4}?".join(_SIGNS.get(word) or re.escape(word) for word in term.rstrip("*").split())
        for term in sorted(terms, key=len, reverse=True)
        if not term.startswith(OPENING)
    }
    prefixes = [pattern for term, pattern in patterns.items() if term.endswith("*")]
    return re.compile("|".join(patterns.values()) or "(?!)"), re.compile("|".join(prefixes) or "(?!)")


def _is_edge(text: str, position: int) -> bool:
    pair = text[max(position - 1, 0) : position + 1]
    if len(pair) < 2 or not pair.isalnum():
        return True
    if pair.isascii() and pair.isalpha() and pair[1].islower():  # as it mostly is
        return False
    return is_hump(text, position) or any(map(is_unspaced, pair)) or (pair[0] == "v" and pair[1].isdigit())
