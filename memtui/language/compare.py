"""Whether two statements, or two texts, say the same or the opposite, judged by their words alone."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set
from enum import StrEnum
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from memtui.language.literals import listed, missing, numbers
from memtui.language.tokens import sentences, stem, stems, unwrapped, words
from memtui.memory import Fields, Memory

SAME_SUBJECT = 0.5  # of the terms of both statements
CONTAINED = 0.75  # of the terms of the shorter one
SIMILAR_WORDING, SAME_WORDING = 65, 75  # per cent of all their words, in order
COMPARED_SENTENCES = 300
LONGEST = 400  # characters in one statement
_ENVIRONMENTS = "production prod, development dev, staging stage stg, preprod, qa, uat, sandbox, canary, ci, local"
ENVIRONMENTS = {word: group[0] for group in map(str.split, _ENVIRONMENTS.split(",")) for word in group}
# These frame a rule, and say nothing about its subject.
FRAME = stems(
    "user prefer preference want like please project repo repository rule make sure ever instead rather without "
    "avoid skip omit stop leave dislike hate allowed forbidden need put add include keep says said"
)
_SYNONYMS = """summary summarise summarize recap, reply response answer, end closing trailing finish final,
    short brief concise terse, long verbose detailed, package dependency, postgres postgresql"""
SYNONYMS = {stem(word): stem(group[0]) for group in map(str.split, _SYNONYMS.split(",")) for word in group}
# Choosing one word of a group rules out the others.
_RIVALS = """npm pnpm yarn bun, pip uv poetry pipenv conda, tabs spaces, postgres mysql sqlite mongodb, single double,
    jest vitest mocha, pytest unittest, rebase squash, short long, british american,
    monday tuesday wednesday thursday friday saturday sunday"""
RIVALS = {word: group - {word} for group in map(stems, _RIVALS.split(",")) for word in group}
NEGATION = re.compile(
    r"\b(?:no|not|never|none|nor|without|avoid|cannot|dont|forbidden|nicht|nie|kein\w*|pas|jamais|nunca|не|нет"
    r"|instead of|rather than|skip|omit|dislikes?|hates?|^(?:stop|leave out|over))\b|n['’]t\b|[不别勿禁]|ない|ません",
    re.I,
)
AUXILIARY = "".join(rf"(?<!\b{word})" for word in ("do", "does", "is", "are", "must", "should", "can", "will", "may"))
CONJUNCTION = "but|because|since|until|unless|instead of|rather than|over|and (?:never|not|do not|don.t)"
CLAUSE_BREAK = re.compile(
    rf"[,;] |(?<!never)(?<!not)(?<!n.t)(?<!avoid): |[(—，；]| - | (?=(?:{CONJUNCTION}) )|{AUXILIARY} (?=not )", re.I
)
# Filler to a search, but one of these in place of another changes a rule.
SMALL_WORDS = frozenset({"before", "after", "on", "off", "and", "or", "over", "under", "all", "some", "only", "may"})
DESCRIBES = re.compile(r"(?:the|an?|it|this) (?!user)", re.I)


class Relation(StrEnum):
    """How one statement stands to another."""

    SAME = "same"  # though one may say more
    OPPOSITE = "opposite"
    DISTINCT = "distinct"  # two facts on one subject
    UNRELATED = "unrelated"


class Difference(StrEnum):
    """A way in which two statements differ. Each value completes "They differ in"."""

    NEGATION = "a negation"
    NUMBER = "a number"
    ENVIRONMENT = "an environment"
    NAME = "a name"
    WORD = "a word"


class Comparison(NamedTuple):
    """The result of comparing two statements."""

    relation: Relation
    differences: dict[Difference, str]  # each with an example
    likeness: float  # the share of their terms that they have in common


class Statement(NamedTuple):
    """A sentence, parsed into what it asks for and what it refuses."""

    topic: frozenset[str]  # the terms of all its clauses
    asked: frozenset[str]  # those of its affirmative clauses
    refused: tuple[str, ...]  # the rest, starting with the one after the negation
    telling: frozenset[str]  # its stems, numbers and small words
    negations: int


def compare(first: str, second: str) -> Comparison:
    """Return how two statements relate. OPPOSITE needs good evidence, whereas a difference is named on suspicion."""
    from rapidfuzz import fuzz

    ours, theirs, shared = parse(first), parse(second), _shared_terms(first, second)
    likeness = 2 * shared / (len(ours.topic) + len(theirs.topic) or 1)
    wording = fuzz.ratio(words(first), words(second))
    contained = shared and shared >= CONTAINED * min(len(ours.topic), len(theirs.topic))
    if likeness < SAME_SUBJECT and wording < SIMILAR_WORDING and not contained:
        return Comparison(Relation.UNRELATED, {}, likeness)

    found = dict(_literal_differences(first, second))
    flipped = ours.topic == theirs.topic and (ours.negations + theirs.negations) % 2
    if flipped or _refuses_part(ours, theirs) or _refuses_part(theirs, ours):
        found[Difference.NEGATION] = f"'{first[:80]}' against '{second[:80]}'"
    other_value = Difference.NUMBER in found and ours.topic == theirs.topic
    opposite = other_value or _rules_out(first, second) or _rules_out(second, first)
    one_swapped = len(ours.telling - theirs.telling) == len(theirs.telling - ours.telling) == 1
    reordered = wording < 100 and sorted(words(first)) == sorted(words(second))  # "from A to B", "from B to A"
    distinct = found or opposite or reordered or (one_swapped and wording >= SIMILAR_WORDING)
    changed = ours.telling != theirs.telling or ours.negations != theirs.negations
    if not found and (distinct or (changed and wording >= SAME_WORDING)):
        found[Difference.WORD] = _against(set(words(first)), set(words(second)))
    if opposite and Difference.ENVIRONMENT not in found:
        return Comparison(Relation.OPPOSITE, found, likeness)
    same = not distinct and (likeness >= SAME_SUBJECT or ours.telling == theirs.telling)
    return Comparison(Relation.SAME if same else Relation.DISTINCT, found, likeness)


def agree(first: Iterable[str], second: Sequence[str], least: float) -> bool:
    """Return whether some pair of their statements has a likeness of `least`, and all such pairs say the same."""
    pairs = (compare(one, other) for one in first for other in second if _shared_terms(one, other))
    return {pair.relation for pair in pairs if pair.likeness >= least} == {Relation.SAME}


def contradicts(text: str, other: str) -> bool:
    """Return whether a sentence of `text` may say the opposite of its counterpart in `other`. In doubt, it does."""
    return any(p.relation is Relation.OPPOSITE or Difference.NEGATION in p.differences for p in _aligned(text, other))


def differences(texts: Sequence[str]) -> list[str]:
    """Return a sentence for each way in which any two of the texts differ."""
    found: dict[Difference, str] = {}
    for first, second in combinations(texts, 2):
        for pair in _aligned(first, second):
            found = pair.differences | found
        found.update(_literal_differences(first, second))
    return [f"They differ in {way}: {example}." for way, example in found.items()]


def statements_of(memory: Memory | Fields) -> list[str]:
    """Return the first sentence of its description and of its body, which is where agents state the fact."""
    texts = (re.sub(r"(?m)^#.*", "", (text or "")[: 2 * LONGEST]) for text in (memory.description, memory.body))
    found = dict.fromkeys(sentence for text in texts for sentence in sentences(unwrapped(text))[:1])
    return [text for text in found if len(text) <= LONGEST and terms(text)]


@lru_cache(maxsize=20_000)
def parse(text: str) -> Statement:
    """Return the terms of a sentence. Two negations in a clause, as in "never without", make it affirmative."""
    asked, refused, negations = set(), [], 0
    for clause in CLAUSE_BREAK.split(text):
        parts = NEGATION.split(clause.strip())
        negations += len(parts) - 1
        if len(parts) % 2:
            asked.update(terms(" ".join(parts)))
        else:
            refused += terms(" ".join(reversed(parts)))
    only_refused = tuple(term for term in dict.fromkeys(refused) if term not in asked)
    telling = SMALL_WORDS.intersection(words(text)) | {SYNONYMS.get(term, term) for term in stems(text)}
    return Statement(frozenset(asked.union(refused)), frozenset(asked), only_refused, telling, negations)


def terms(text: str) -> list[str]:
    """Return the stems that say what a text is about, in order, with one stem for all synonyms."""
    found = (stem(word) for word in words(text) if not word.isdecimal())
    return [SYNONYMS.get(term, term) for term in found if term and term not in FRAME]


def environments(text: str) -> set[str]:
    """Return the deployment environments that a text names, each by its usual name."""
    return {ENVIRONMENTS[word] for word in words(text) if word in ENVIRONMENTS}


def overlap(first: Set[str], second: Set[str]) -> float:
    """Return the share of two sets that they have in common (Dice's coefficient)."""
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _aligned(first: str, second: str) -> Iterator[Comparison]:
    """Compare each sentence that only the first text has with the nearest that only the second has."""
    sides = sentences(first), sentences(second)
    shared = set(sides[0]) & set(sides[1])
    ours, theirs = ([sentence for sentence in side if sentence not in shared][:COMPARED_SENTENCES] for side in sides)
    for one in ours if theirs else ():
        ranked = ((_shared_terms(one, s), overlap(parse(one).telling, parse(s).telling), s) for s in theirs)
        yield compare(one, max(ranked)[-1])


def _shared_terms(first: str, second: str) -> int:
    """Count the terms in common, and "tabs" against "spaces" as one. A single ordinary term counts as none."""
    ours, theirs = parse(first).topic, parse(second).topic
    choices = RIVALS.keys() & ours
    count = len(ours & theirs) + any(RIVALS[term] & (theirs - ours) for term in choices - theirs)
    return count if count > 1 or choices else 0


def _refuses_part(ours: Statement, theirs: Statement) -> bool:
    return not theirs.asked.isdisjoint(ours.refused) and ours.refused[0] not in theirs.refused


def _rules_out(first: str, second: str) -> bool:
    """Return whether the first chooses a rival of what the second asks for, or refuses it."""
    ours, wanted = parse(first), parse(second).asked
    if any(RIVALS[term] & (wanted - ours.asked) for term in RIVALS.keys() & (ours.asked - wanted)):
        return True
    if DESCRIBES.match(second) and not DESCRIBES.match(first):
        return False  # "do not restart the server" and "the server restarts by itself"
    # The word after the negation must be among them: "never mock the tests" does not refuse tests.
    return 2 * len(wanted.intersection(ours.refused)) > len(ours.refused) and ours.refused[0] in wanted


def _literal_differences(first: str, second: str) -> Iterator[tuple[Difference, str]]:
    if environments(first) != environments(second):
        yield Difference.ENVIRONMENT, _against(environments(first), environments(second))
    ours, theirs = numbers(first), numbers(second)
    if ours - theirs and theirs - ours:
        yield Difference.NUMBER, _against(ours, theirs)
    names, other_names = set(missing(first, second)) - ours, set(missing(second, first)) - theirs
    if names and other_names:
        yield Difference.NAME, _against(names, other_names)


def _against(ours: set[str], theirs: set[str]) -> str:
    if ours == theirs:
        return "the same words, in another order or number"
    return f"{listed(ours - theirs) or 'none'} against {listed(theirs - ours) or 'none'}"
