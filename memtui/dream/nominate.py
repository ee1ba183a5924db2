"""Likely duplicates and contradictions in one project. Similarity nominates; it never decides."""

from collections.abc import Callable, Sequence
from difflib import unified_diff
from typing import Any

from memtui.dream.candidates import similar_pairs, supersessions
from memtui.dream.copies import say_the_same
from memtui.dream.proposal import Proposal, contrasts, propose
from memtui.language.dates import evidence
from memtui.memory import Fields, Memory, is_fixed, text_of
from memtui.text import one_line

Vectors = Callable[[list[Memory]], Any]
Editable = Callable[[Memory], frozenset[str]]


def nominate(memories: list[Memory], vectors: Vectors, editable: Editable) -> list[Proposal]:
    """`memories` are those of one project, with the user scope's."""
    found: dict[frozenset[str], Proposal] = {}
    for old, new, _ in supersessions(memories):
        if not is_fixed(old):
            reason = f"'{old.title}' is marked as replaced by '{new.title}', and is still active."
            found.setdefault(frozenset((old.id, new.id)), propose("supersede", [new, old], reason))
    for first, second in similar_pairs(memories, vectors):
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
