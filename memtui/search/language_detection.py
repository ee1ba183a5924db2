"""Telling English from other languages, by their stop words and scripts."""

import re
from functools import cache

from memtui.memory import Memory
from memtui.search.folding import is_unspaced
from memtui.search.word_forms import STOP_WORDS

SAMPLE = 1_000  # characters
PLAINLY_ENGLISH = 0.25  # the share of English stop words at which no other list is read
OTHER_SCRIPT = 0.3  # of the words
LAST_LATIN = "\u02af"
_SIGNS = "\"'`*_.,;:!?()[]«»“”„¿¡"
_PAUSES = re.compile(r"[\s，。、？！]+")


def foreign_stop_words(text: str) -> frozenset[str]:
    """Return the words that carry no topic in the text's language, or none if that is English."""
    words = _words(text)
    english = [word for word in words if word in STOP_WORDS]
    if len(english) >= PLAINLY_ENGLISH * len(words) and text.isascii():
        return frozenset()
    others = set(words).difference(english)
    found = max((others.intersection(listed) for listed in _lists()), key=_evidence)
    is_sure = _evidence(found) >= 2 and len(found) > len(set(english))
    return frozenset(found if is_sure else ())


def is_foreign(text: str) -> bool:
    """Whether its beginning is mostly in another language than English."""
    words = _words(text[:SAMPLE])
    in_other_script = sum(word[0].isalpha() and word[0] > LAST_LATIN for word in words)
    return in_other_script > OTHER_SCRIPT * len(words) or bool(foreign_stop_words(text[:SAMPLE]))


def sample_of(memory: Memory) -> str:
    """Return as much of a memory as shows its language."""
    return f"{memory.description or memory.title} {memory.body[:SAMPLE]}"


def _evidence(words: set[str]) -> int:
    """An English text may hold another language's stop word by chance, but hardly one with other letters."""
    return sum(2 if not word.isascii() else len(word) > 1 and word.isalpha() for word in words)


def _words(text: str) -> list[str]:
    """Unlike `fold`, this keeps accents, since the lists have them. Capitals throughout mark an acronym."""
    words: list[str] = []
    for chunk in _PAUSES.split(text):
        word = chunk.strip(_SIGNS)
        if word and not (word.isupper() and word[1:]):
            words += [word.lower(), *filter(is_unspaced, "" if word.isascii() else word)]
    return words


@cache
def _lists() -> list[frozenset[str]]:
    from stop_words import AVAILABLE_LANGUAGES, get_stop_words

    return [frozenset(get_stop_words(name, cache=False)) for name in AVAILABLE_LANGUAGES if name != "english"]
