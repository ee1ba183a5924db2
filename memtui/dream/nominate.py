"""Likely duplicates and contradictions in one project. Similarity nominates; it never decides."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import unified_diff
from itertools import pairwise
from typing import Any

from memtui.dream.copies import equal_bodies, say_the_same
from memtui.dream.proposal import Proposal, contrasts, propose
from memtui.language.dates import evidence
from memtui.language.tokens import stems
from memtui.markdown.links import Resolver, loose, references
from memtui.memory import Fields, Memory, is_fixed, text_of
from memtui.text import one_line

Vectors = Callable[[list[Memory]], Any]
Editable = Callable[[Memory], frozenset[str]]
STRONG, CLEAR = 0.6, 0.3  # of likeness
REPLACED_BY = re.compile(r"\b(?:superseded|replaced by|obsolete|outdated|deprecated)\b", re.I)
REPLACES = re.compile(r"\b(?:supersedes|replaces)\b", re.I)


def nominate(memories: list[Memory], vectors: Vectors, editable: Editable) -> list[Proposal]:
    """`memories` are those of one project, with the user scope's."""
    found: dict[frozenset[str], Proposal] = {}
    for old, new in _declared(memories):
        if not is_fixed(old):
            reason = f"'{old.title}' is marked as replaced by '{new.title}', and is still active."
            found.setdefault(frozenset((old.id, new.id)), propose("supersede", [new, old], reason))
    for first, second in _alike(memories, vectors, set(found)):
        if not (is_fixed(first) and is_fixed(second)) and frozenset((first.id, second.id)) not in found:
            found[frozenset((first.id, second.id))] = _pair(first, second, editable)
    return list(found.values())


def keeper_first(memories: Sequence[Memory]) -> list[Memory]:
    """The best place for their combined text comes first."""
    return sorted(
        memories,
        key=lambda m: (is_fixed(m), not m.sensitive, m.scope != "user", m.kind != "memory", m.unindexed, m.id),
    )


def fitted(fields: Fields, memories: Sequence[Memory], editable: Editable) -> Fields:
    """A text for the first of these memories, with the tags of all, in the fields that it has."""
    holds = editable(memories[0])
    tags = tuple(dict.fromkeys(tag for memory in memories for tag in memory.tags))
    if "description" not in holds:
        fields = Fields(body=text_of(fields))
    return fields._replace(tags=tags if tags and "tags" in holds else None)


def _declared(memories: list[Memory]) -> Iterator[tuple[Memory, Memory]]:
    """(old, new) wherever a link says that one replaces the other."""
    resolver: Resolver | None = None
    for memory in memories:
        claims = [link for link in memory.links if link.predicate.startswith("SUPERSEDE")]
        lines = [line for line in memory.body.split("\n") if "]" in line] if "]" in memory.body else []
        cues = [(line, cue) for line in lines if (cue := REPLACED_BY.search(line) or REPLACES.search(line))]
        if not claims and not cues:
            continue
        resolver = resolver or Resolver(memories)
        others = [(resolver.named(link.target, memory.path), link.predicate == "SUPERSEDES") for link in claims]
        for line, cue in cues:
            for reference in references(line[cue.end() :])[:1]:
                others.append((resolver.resolve(reference, memory.path), cue.re is REPLACES))
        for other, is_newer in others:
            if other and other is not memory:
                yield (other, memory) if is_newer else (memory, other)


def _alike(memories: list[Memory], vectors: Vectors, known: set[frozenset[str]]) -> Iterator[tuple[Memory, Memory]]:
    from memtui.dream.similarity import nearest

    for group in equal_bodies(memories):
        yield from (pair for pair in pairwise(group) if say_the_same(*pair))
    # Weak nominations are rationed, so that the queue stays short enough to be read.
    room = min((len(memories) + 1) // 2 + 1, 20 + len(memories) // 25) - len(known)
    for score, *places in nearest(memories, vectors(memories)):
        first, second = (memories[place] for place in places)
        is_worth_a_look = score >= STRONG or (room > 0 and _is_plausible(score, first, second))
        if is_worth_a_look and frozenset((first.id, second.id)) not in known:
            room -= 1
            yield first, second


def _is_plausible(score: float, first: Memory, second: Memory) -> bool:
    """Every memory has a nearest neighbour, so a faint likeness needs more to show for it."""
    if "index-line" in (first.kind, second.kind):
        return False
    ours, theirs = (stems(f"{loose(memory.name or '')} {text_of(memory)}") for memory in (first, second))
    return score >= CLEAR or (first.root == second.root and len(ours & theirs) > 1)


def _pair(first: Memory, second: Memory, editable: Editable) -> Proposal:
    first, second = keeper_first([first, second])
    checks = contrasts([first, second])
    verb = "have the same text" if say_the_same(first, second) else "may say the same, or disagree"
    reason = f"'{first.title}' and '{second.title}' {verb}."
    if first.root != second.root:
        reason += " They are in different stores or scopes, which different agents may read."
    if is_fixed(second):
        reason += f" '{second.title}' is {'pinned' if second.pinned else 'read-only'}, so it has to stay as it is."
    if days := evidence(first, second):
        newer = first if days[0] > days[1] else second
        reason += f" '{newer.title}' is dated later ({max(days)} against {min(days)})."
    old, new = (text_of(memory).split("\n") for memory in (first, second))
    diff = "".join(f"{line}\n" for line in unified_diff(old, new, first.path, second.path, lineterm=""))
    draft = fitted(_combined(first, second), [first, second], editable)
    return propose("similar", [first, second], reason, diff=diff, checks=tuple(checks), draft=draft)


def _combined(first: Memory, second: Memory) -> Fields:
    """All the text of both, without the paragraphs that the first has already."""
    description = first.description or second.description
    known = {one_line(part) for part in (description or "", *first.body.split("\n\n"))}
    more = [second.description or "", *([second.body] if "```" in second.body else second.body.split("\n\n"))]
    body = [first.body, *(part for part in more if one_line(part) not in known)]
    return Fields(description=description, body="\n\n".join(filter(None, body)))
