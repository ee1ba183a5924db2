"""Whether two short statements say the same or the opposite, judged by their words alone."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

from memtui.language.contrasts import NEGATION, environments
from memtui.language.literals import code, numbers
from memtui.language.tokens import sentences, stem, stems, words
from memtui.memory import Memory

LONGEST = 400
# They frame a rule, and say nothing about its subject.
FRAME = stems(
    "user prefer preference want like please project repo repository rule make sure ever instead rather without "
    "avoid skip omit stop leave dislike hate allowed forbidden need put add include keep says said asked"
)
SYNONYMS = {
    stem(word): stem(group.split()[0])
    for group in (
        "summary summarise summarize recap",
        "reply response answer",
        "end closing trailing finish final",
        "short brief concise terse",
        "long verbose detailed",
        "package dependency",
        "postgres postgresql",
    )
    for word in group.split()
}
# Choosing one of a group rules out the others.
RIVALS = [
    stems(group)
    for group in (
        "npm pnpm yarn bun",
        "pip uv poetry pipenv conda",
        "tabs spaces",
        "postgres postgresql mysql sqlite mongodb",
        "single double",
        "jest vitest mocha",
        "pytest unittest",
        "rebase squash",
        "short long",
        "british american",
        "monday tuesday wednesday thursday friday saturday sunday",
    )
]
REFUSAL = r"instead of|rather than|^(?:skip|omit|stop|leave out)"
RIVALS_OF = {word: group - {word} for group in RIVALS for word in group}
AGAINST = re.compile(rf"{NEGATION.pattern}|\b(?:{REFUSAL}|dislikes?|hates?)\b", re.I)
DESCRIBES = re.compile(r"(?:the|an?|it|this) (?!user)", re.I)
AUXILIARY = "".join(rf"(?<!\b{word})" for word in ("do", "does", "is", "are", "must", "should", "can", "will", "may"))
CLAUSE = re.compile(
    rf"[,;:(—] | - | (?=but |because |since |instead of |rather than |over |and (?:never|not|do not|don) )"
    rf"|{AUXILIARY} (?=not )",
    re.I,
)


class Claim(NamedTuple):
    text: str
    topic: frozenset[str]


def claim(text: str) -> Claim:
    return Claim(text, _topic(text))


def claims_of(memory: Memory) -> list[Claim]:
    """Its description and its first sentence, which is where agents state the fact."""
    texts = dict.fromkeys(map(_first_sentence, (memory.description or "", memory.body)))
    return [found for found in map(claim, filter(None, texts)) if found.topic]


def _first_sentence(text: str) -> str:
    """Nothing if it is too long to be one statement."""
    for line in text[: 2 * LONGEST].split("\n"):
        if not line.startswith("#") and (found := sentences(line[: LONGEST + 1])):
            return found[0] if found[1:] or len(line) <= LONGEST else ""
    return ""


def overlap(first: frozenset[str], second: frozenset[str]) -> float:
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def opposed(first: Claim, second: Claim) -> bool:
    """For two claims about one subject: one rules out what the other asks for."""
    (asked, refused), (other_asked, other_refused) = _sides(first.text), _sides(second.text)
    if environments(first.text) != environments(second.text):
        return False
    if any((a := asked & group) and (b := other_asked & group) and a.isdisjoint(b) for group in RIVALS):
        return True
    if refused and other_refused:
        return bool(refused & other_asked and other_refused & asked and refused.isdisjoint(other_refused))
    if refused or other_refused:
        refusal, against, wanted = (first, refused, other_asked) if refused else (second, other_refused, asked)
        if not DESCRIBES.match(refusal.text) and DESCRIBES.match((second if refused else first).text):
            return False  # "do not restart the server" and "the server restarts by itself"
        # What is refused is above all the word after the negation: "never mock the tests" does not refuse tests.
        after = AGAINST.split(refusal.text, maxsplit=1)[-1]
        head = next(filter(None, map(_topic, words(after))), frozenset())
        return 2 * len(against & wanted) > len(against) and head & against <= wanted
    return _other_number(first, second) and first.topic == second.topic


def compatible(first: Claim, second: Claim) -> bool:
    """Nothing shows them to be two facts: no opposite sense, and no other number, environment or name."""
    (asked, refused), (other_asked, other_refused) = _sides(first.text), _sides(second.text)
    if environments(first.text) != environments(second.text) or _other_number(first, second):
        return False
    if bool(refused) != bool(other_refused) and (refused & other_asked or other_refused & asked):
        return False
    ours, theirs = code(first.text) - code(second.text), code(second.text) - code(first.text)
    return not (opposed(first, second) or _one_word_swapped(first, second) or (ours and theirs))


def agree(first: Iterable[Claim], second: Iterable[Claim], least: float) -> bool:
    """Some two of them overlap by `least`, and all that do so are compatible."""
    pairs = [(a, b) for a in first for b in second if alike(a, b, least)]
    return bool(pairs) and all(compatible(*pair) for pair in pairs)


def alike(first: Claim, second: Claim, least: float) -> bool:
    """They are about one subject. "Tabs" in one and "spaces" in the other count as a word in common."""
    shared = first.topic & second.topic
    choices = RIVALS_OF.keys() & first.topic
    count = len(shared) + any(RIVALS_OF[word] & (second.topic - shared) for word in choices - shared)
    return 2 * count >= least * (len(first.topic) + len(second.topic)) and count >= (1 if choices else 2)


def with_rivals(topic: frozenset[str]) -> frozenset[str]:
    return topic.union(*(RIVALS_OF[word] for word in RIVALS_OF.keys() & topic))


def _topic(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(_term, words(text))))


@cache
def _term(word: str) -> str:
    found = stem(word)
    return "" if found in FRAME or word.isdecimal() else SYNONYMS.get(found, found)


@lru_cache(maxsize=4096)
def _sides(text: str) -> tuple[frozenset[str], frozenset[str]]:
    """What it asks for, and what it refuses. Two negations in a clause, as in "never without", ask for it."""
    sides: list[frozenset[str]] = [frozenset(), frozenset()]
    for clause in CLAUSE.split(text):
        negative = len(AGAINST.findall(clause)) % 2 or clause.lower().startswith("over ")
        sides[negative] |= _topic(clause)
    return sides[0], sides[1]


def _other_number(first: Claim, second: Claim) -> bool:
    ours, theirs = numbers(first.text), numbers(second.text)
    return bool(ours - theirs and theirs - ours)


def _one_word_swapped(first: Claim, second: Claim) -> bool:
    """As in "run the tests first" and "run the linter first"."""
    ours, theirs = words(first.text), words(second.text)
    swapped = [pair for pair in zip(ours, theirs, strict=False) if pair[0] != pair[1]]
    if len(ours) == len(theirs) and len(swapped) == 1 and set(swapped[0]) in ({"before", "after"}, {"on", "off"}):
        return True
    return len(first.topic - second.topic) == len(second.topic - first.topic) == 1 and len(swapped) <= 2
