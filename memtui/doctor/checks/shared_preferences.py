"""Teach once: a preference that several projects hold can move to the user scope."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from memtui.changes.transfer import Destination
from memtui.doctor.context import CheckContext, quoted, titled
from memtui.language.compare import SAME_SUBJECT, Relation, agree, compare, overlap, parse, statements_of
from memtui.language.literals import code, missing
from memtui.memory import Fields, Memory, Scope, text_of
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Create, Trash
from memtui.secrets import find_secrets
from memtui.text import one_line

PREFERENCES = ("user", "feedback", "preference")
PROJECTS = 3
NEAR = 0.3
RAREST = 3
LOOKED_AT = 200  # other memories for each
EXCEPTIONS = "Where a project's own memory or instructions say otherwise, follow those."


class Preference(NamedTuple):
    """A memory of a preference, with the statements that it makes."""

    memory: Memory
    statements: list[str]


def promotions(context: CheckContext) -> Iterator[Finding]:
    """Yield an offer for each preference that several projects hold."""
    for name, store in context.stores.items():
        own = [m for memories in context.facts.values() for m in memories if m.store == name and not m.sensitive]
        local = [m for m in own if m.scope == Scope.PROJECT and m.type in PREFERENCES and not m.readonly]
        if Scope.USER not in store.scopes or len({memory.project for memory in local}) < PROJECTS:
            continue
        everywhere = [statements_of(memory) for memory in own if memory.scope == Scope.USER]
        local.sort(key=lambda memory: memory.path)
        for same, opposite in _groups([Preference(memory, statements_of(memory)) for memory in local]):
            known = any(agree(found.statements, held, SAME_SUBJECT) for found in same for held in everywhere)
            if not known and not any(find_secrets(text_of(found.memory)) for found in same):
                yield _offer(context, same, opposite)


def _groups(preferences: list[Preference]) -> Iterator[tuple[list[Preference], list[Preference]]]:
    """Yield each group of preferences that agree, with those that say the opposite."""
    topics = [frozenset().union(*(parse(text).topic for text in found.statements)) for found in preferences]
    holders: dict[str, set[int]] = {}
    for number, topic in enumerate(topics):
        for word in topic:
            holders.setdefault(word, set()).add(number)
    taken: set[int] = set()
    for number, leader in enumerate(preferences):
        if number in taken:
            continue
        shared = _neighbours([holders[word] for word in sorted(topics[number])])
        near = [n for n in shared if n not in taken and overlap(topics[n], topics[number]) >= NEAR]
        if len(near) < PROJECTS:
            continue
        same = [n for n in near if agree(leader.statements, preferences[n].statements, SAME_SUBJECT)]
        if len({preferences[n].memory.project for n in same}) >= PROJECTS:
            taken.update(same)
            others = (preferences[n] for n in near if n not in taken)
            yield [preferences[n] for n in same], [other for other in others if _disagree(leader, other)]


def _neighbours(holders: list[set[int]]) -> list[int]:
    """Return the preferences that have two of its rarest words, out of the words that enough memories have."""
    holders = sorted((found for found in holders if len(found) >= PROJECTS), key=len)
    seen: set[int] = set()
    twice: set[int] = set()
    for used, found in enumerate(holders):
        if used >= RAREST and len(seen) + len(found) > LOOKED_AT:
            break
        twice |= seen & found
        seen |= found
    return sorted(twice if len(holders) > 2 else seen)[: 5 * LOOKED_AT]


def _disagree(first: Preference, second: Preference) -> bool:
    return any(compare(a, b).relation is Relation.OPPOSITE for a in first.statements for b in second.statements)


def _offer(context: CheckContext, same: list[Preference], opposite: list[Preference]) -> Finding:
    # The wording with the least that is particular to its project, and then the fullest.
    model = min((found.memory for found in same), key=lambda m: (len(code(text_of(m))), -len(text_of(m)), m.path))
    # An agent is given a rule's body without its header.
    body = model.body if one_line(model.description or "") in one_line(model.body) else text_of(model)
    if opposite:
        body += f"\n\n{EXCEPTIONS}"
    leaving = [m for m, _ in same if not m.pinned and not missing(text_of(m), body, with_names=False)]
    evidence = [
        _said(found, "" if found.memory in leaving else " It stays too, being pinned or saying more.") for found in same
    ]
    evidence += [_said(found, " That is the opposite, and it stays.") for found in opposite]
    projects = tuple(dict.fromkeys(found.memory.project or "" for found in same))
    tags = model.tags if "tags" in context.stores[model.store].holds else None
    fields = Fields(model.name or model.title[:80], model.description or model.title, model.type, tags, body)
    create = Create(Destination(model.store, Scope.USER, None), fields)
    message = f"{len(projects)} projects hold the same preference: {quoted(model.description or model.title)}."
    fix = option(f"Promote {titled(model)} to the user scope", create, *(Trash(m.id, moved=True) for m in leaving))
    finding = context.finding(Code.PROMOTION, same[0].memory, message, fix, evidence=evidence)
    return replace(finding, projects=projects, memories=tuple(found.memory for found in same))


def _said(found: Preference, remark: str) -> str:
    return f"{os.path.basename(found.memory.project or '')}: {quoted(found.statements[0])}{remark}"
