"""Memories that repeat, contradict or supersede one another. Most folders have none."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, pairwise
from os.path import basename
from typing import Any, NamedTuple

from memtui.dream.exact_copies import equal_bodies
from memtui.language.tokens import share, stem, stems, words
from memtui.markdown.links import Resolver, loose, references
from memtui.memory import Memory, MemoryKind, Scope, Status, grouped, text_of

READ_CHARS, KEY_WORDS, NEIGHBOURS, MOST_HOLDERS, BLOCK = 2500, 16, 5, 50, 512  # these bound the work for each memory
CLOSE = 0.4  # a pair that is less alike counts only if neither of the two has a much closer neighbour
SHORT, LONG = 250, 600  # characters
SHORT_NEEDS, LONG_NEEDS, UNLIKE_NEEDS = 0.13, 0.32, 0.07  # likeness; the last is added if types or collections differ
DECLARATION = re.compile(  # what stands before the link
    r"(?im)(?:(?:\A(?:# .*\n)?\W*(?:status\W+)?|this (?:note|memory) (?:is|was|has been) )(?:superseded|replaced)"
    r"[\W\d]+(?:by|see)|(?P<newer>(?:^|\. )[*_> ]*supersedes|this (?:note|memory) (?:supersedes|replaces)))[*_: ]*\Z"
)
CLAUSE_END = re.compile(r"[*_ ]*(?:[.:;(—–\r\n]|- |\Z)")
PARTLY = re.compile(r"(?:partly|partially) supersede|supersede[sd] (?:in part|only|part)")


class Supersession(NamedTuple):
    """A declaration that one memory replaces another."""

    old: Memory
    new: Memory  # the last of a chain, so not always the one that the evidence names
    evidence: str  # the file, and the header entry or the words that declare it


def similar_pairs(memories: list[Memory], vectors: Callable[[list[Memory]], Any]) -> list[tuple[Memory, Memory]]:
    """Return the pairs that may state one fact twice, or disagree on it, best first."""
    pairs = [pair for group in equal_bodies(memories) for pair in pairwise(group) if _is_repeat(*pair)]
    # Index lines are mostly pointers and table rows.
    notes = [memory for memory in memories if memory.kind != MemoryKind.INDEX_LINE]
    for score, one, other in sorted(_nearest(notes, vectors(notes)), reverse=True) if len(notes) > 1 else ():
        first, second = notes[one], notes[other]
        # A short note is one fact. Long ones share many words just by treating two sides of one subject.
        length = min(max(len(first.body), len(second.body), SHORT), LONG)
        needed = SHORT_NEEDS + (LONG_NEEDS - SHORT_NEEDS) * (length - SHORT) / (LONG - SHORT)
        needed += 0 if (first.type, first.root) == (second.type, second.root) else UNLIKE_NEEDS
        if score >= needed and not (equal_bodies([first, second]) or _are_apart(first, second)):
            pairs.append((first, second))
    return pairs


def supersessions(memories: list[Memory]) -> list[Supersession]:
    """Return each active memory that is declared superseded as a whole, if its chain ends in an active one."""
    claims = {claim.old.id: claim for claim in _claims(memories)}
    by_successor = grouped(claims.values(), lambda claim: claim.new.id)
    found = [claim for claim in claims.values() if claim.new.id not in claims and claim.new.status == Status.ACTIVE]
    for later in found:  # walking back from the newest never enters a cycle
        found.extend(claim._replace(new=later.new) for claim in by_successor.get(later.old.id, ()))
    return [claim for claim in found if claim.old.status == Status.ACTIVE]


def _claims(memories: list[Memory]) -> Iterator[Supersession]:
    resolver, texts = Resolver(memories), {memory.id: text_of(memory).lower() for memory in memories}
    partial = {key for key, text in texts.items() if "supersede" in text and PARTLY.search(text)}
    for memory in memories:
        keys = (link for link in memory.links if link.predicate.startswith("SUPERSEDE"))
        said = [(resolver.named(to, memory.path), key == "SUPERSEDES", f"{key.lower()}: {to}") for key, to in keys]
        if "supersede" in texts[memory.id] or "replace" in texts[memory.id]:
            for text, link in ((t, link) for t in (memory.description or "", memory.body) for link in references(t)):
                start, end = link.span
                if cue := CLAUSE_END.match(text, end) and DECLARATION.search(text, max(0, start - 160), start):
                    line = text[cue.start() : end].rpartition("\n")[2].lstrip(".*_> ")
                    said.append((resolver.resolve(link, memory.path), bool(cue["newer"]), line))
        for other, is_newer, line in said:
            # Whoever reads the old one must be able to read the new one.
            if other and (other.scope, _subagent(other)) == (memory.scope, _subagent(memory)):
                old, new = (other, memory) if is_newer else (memory, other)
                if partial.isdisjoint((old.id, new.id)):
                    yield Supersession(old, new, f"{basename(memory.path)}: {line}")


def _subagent(memory: Memory) -> str | None:
    return basename(memory.root) if memory.scope == Scope.AGENT else None


def _is_repeat(first: Memory, second: Memory) -> bool:
    """Return whether two memories with equal bodies are about one thing, and not each a subagent's own copy."""
    if first.root != second.root:
        return len({_subagent(first), _subagent(second)} - {None}) < 2
    ours, theirs = sorted((stems(memory.description or memory.name or "") for memory in (first, second)), key=len)
    related = len(first.body) > SHORT or not ours or share(ours, theirs) > 0.5
    return related and not first.kind == second.kind == MemoryKind.INDEX_LINE


def _are_apart(first: Memory, second: Memory) -> bool:
    """Return whether two notes are separate on purpose: for other readers, linked, in a series or from a template."""
    if _subagent(first) != _subagent(second) or _links_to(first, second) or _links_to(second, first):
        return True
    names = [loose(m.title if m.key or m.store == "harnmem" else basename(m.path)) for m in (first, second)]
    numbered = [bool(re.search(r"\d", name)) for name in names]  # HarnMem's file names are ids, which say nothing
    if all(numbered) or (any(numbered) and first.type != second.type):
        return True
    ours, theirs, our_text, their_text = map(stems, (*names, text_of(first), text_of(second)))
    own_subjects = ours - theirs - their_text and theirs - ours - our_text
    return bool(ours & theirs and own_subjects) and min(share(our_text, their_text), share(their_text, our_text)) >= 0.5


def _links_to(source: Memory, target: Memory) -> bool:
    text, resolver = text_of(source), Resolver([target])
    names = [link.target for link in references(text)] + [link.target for link in source.links]
    names += re.findall(r"\bmem:(?:global/)?([\w/-]+)", text)  # as Serena writes a link
    return basename(target.path) in text or any(resolver.named(name, source.path) for name in names)


def _nearest(memories: list[Memory], vectors: Any) -> Iterator[tuple[float, int, int]]:
    """Yield (likeness, place, place) for the pairs that are each other's close neighbours."""
    scores, best = likeness(memories, vectors), [0.0] * len(memories)
    for (one, other), score in scores.items():
        best[one], best[other] = max(best[one], score), max(best[other], score)
    for (one, other), score in scores.items():
        if score >= min(CLOSE, max(0.85 * min(best[one], best[other]), 0.55 * max(best[one], best[other]))):
            yield score, one, other


def likeness(memories: list[Memory], vectors: Any) -> dict[tuple[int, int], float]:
    """Return by their places how alike a few close pairs are. `vectors` has a unit row each, or is None."""
    heads = [f"{loose(memory.name or '')} {memory.description or ''} " for memory in memories]
    texts = _tf_idf([head * 2 + memory.body[:READ_CHARS] for head, memory in zip(heads, memories, strict=True)])
    topics = _tf_idf(heads)
    keys = [sorted(text, key=text.__getitem__, reverse=True)[:KEY_WORDS] for text in texts]
    holders = grouped(((word, place) for place, own in enumerate(keys) for word in own), lambda held: held[0])
    votes = (Counter(place for word in own for _, place in holders[word][:MOST_HOLDERS]) for own in keys)
    pairs = [(one, other) for one, count in enumerate(votes) for other, _ in count.most_common(NEIGHBOURS)]
    if vectors is not None:
        vectors = vectors - vectors.sum(axis=0) / (len(vectors) + 2)  # what all share says nothing about a pair
        vectors /= (vectors**2).sum(axis=1, keepdims=True) ** 0.5 + 1e-9
        for start in range(0, len(vectors), BLOCK):
            closest = (-vectors[start : start + BLOCK] @ vectors.T).argpartition(1)[:, :2].tolist()
            pairs += [(one, other) for one, others in enumerate(closest, start) for other in others]
    scores = {}
    for one, other in {(min(pair), max(pair)) for pair in pairs if pair[0] != pair[1]}:
        text, topic = (math.fsum(w[one][k] * w[other][k] for k in w[one].keys() & w[other]) for w in (texts, topics))
        # One shared word is chance, and a paraphrase may share none in its description.
        score = max(0.8 * text, (2 * text + topic) / 3) if len(texts[one].keys() & texts[other]) > 1 else 0
        if vectors is not None:
            score = max(score, 0.6 * score + 0.5 * max(float(vectors[one] @ vectors[other]), 0) ** 2)
        scores[one, other] = score
    return scores


def _tf_idf(texts: list[str]) -> list[dict[str, float]]:
    """Return each text's weights, scaled to unit length, for those of its stems that another text has too."""
    counts = [Counter(filter(None, map(stem, words(text)))) for text in texts]
    spread = Counter(chain.from_iterable(counts))
    rarity = {word: math.log((len(texts) + 5) / max(holders, 2)) for word, holders in spread.items()}
    weights = ({word: (1 + math.log(times)) * rarity[word] for word, times in count.items()} for count in counts)
    measured = ((text, math.hypot(*text.values())) for text in weights)
    return [{word: text[word] / length for word in text if spread[word] > 1} for text, length in measured]
