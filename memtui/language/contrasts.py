"""How two memories that look alike differ: the small differences that make them two facts."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations

from memtui.language.literals import code, listed, names, numbers
from memtui.language.tokens import sentences, stems, words

ENVIRONMENTS = {"prod": "production", "dev": "development", "stage": "staging", "stg": "staging"} | {
    name: name
    for name in ("production", "development", "staging", "preprod", "qa", "uat", "sandbox", "canary", "ci", "local")
}
NEGATION = re.compile(
    r"\b(?:no|not|never|none|nor|without|avoid|cannot|dont|forbidden|nicht|nie|kein\w*|pas|jamais|nunca|не|нет)\b"
    r"|n['’]t\b|[不别勿禁]|ない|ません",
    re.I,
)
# Filler to a search, but one of these in place of another changes a rule.
SMALL_WORDS = frozenset({"before", "after", "on", "off", "and", "or", "over", "under", "all", "some", "only", "may"})
SAME_TOPIC = 60
SAME_SENTENCE = 75
COMPARED_SENTENCES = 300


def differences(texts: Sequence[str]) -> list[str]:
    """Return a sentence for each way in which any two of the texts differ."""
    found: dict[str, str] = {}
    for first, second in combinations(texts, 2):
        for way, example in _differences(first, second):
            found.setdefault(way, example)
    return [f"They differ in {way}: {example}." for way, example in found.items()]


def environments(text: str) -> set[str]:
    return {ENVIRONMENTS[word] for word in words(text) if word in ENVIRONMENTS}


def negated(text: str) -> bool:
    return bool(NEGATION.search(text))


def reversed_in(first: str, second: str) -> bool:
    """Whether one text says no where the other, in much the same words, does not."""
    return any(negated(one) != negated(other) for one, other, _ in _aligned(first, second))


def _differences(first: str, second: str) -> Iterator[tuple[str, str]]:
    if (ours := environments(first)) != (theirs := environments(second)):
        yield "an environment", _against(ours, theirs)
    if (ours := numbers(first)) - (theirs := numbers(second)) and theirs - ours:
        yield "a number", _against(ours, theirs)
    ours, theirs = (
        {name for name in names(one) if name.casefold() not in other}
        for one, other in ((first, second.casefold()), (second, first.casefold()))
    )
    if ours and theirs:
        yield "a name", _against(ours, theirs)
    for one, other, likeness in _aligned(first, second):
        if negated(one) != negated(other):
            yield "a negation", f"'{one[:80]}' against '{other[:80]}'"
        elif (ours := numbers(one)) != (theirs := numbers(other)):
            yield "a number", _against(ours, theirs)
        elif (ours := code(one)) - (theirs := code(other)) and theirs - ours:
            yield "a name", _against(ours, theirs)
        elif likeness >= SAME_SENTENCE and _telling(one) != _telling(other):
            yield "a word", _against(set(words(one)), set(words(other)))


def _telling(sentence: str) -> set[str]:
    return stems(sentence) | SMALL_WORDS.intersection(words(sentence))


def _aligned(first: str, second: str) -> Iterator[tuple[str, str, float]]:
    """Each sentence that only one text has, with its counterpart in the other and how alike their words run."""
    from rapidfuzz import fuzz

    sides = sentences(first), sentences(second)
    shared = set(sides[0]) & set(sides[1])
    ours, theirs = ([(s, stems(s)) for s in side if s not in shared][:COMPARED_SENTENCES] for side in sides)
    for one, topic in ours:
        overlaps = [(200 * len(topic & other) / (len(topic) + len(other) or 1), text) for text, other in theirs]
        overlap, other = max(overlaps, default=(0, ""))
        likeness = fuzz.ratio(words(one), words(other))
        if overlap >= SAME_TOPIC or likeness >= SAME_TOPIC:
            yield one, other, likeness


def _against(ours: set[str], theirs: set[str]) -> str:
    return f"{listed(ours - theirs) or 'none'} against {listed(theirs - ours) or 'none'}"
