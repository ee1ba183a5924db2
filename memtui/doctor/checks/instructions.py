"""Memories that repeat or contradict CLAUDE.md or AGENTS.md. Those files are only ever read."""

import math
import os
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from typing import NamedTuple

from memtui.doctor.finding import Finding
from memtui.doctor.patient import Patient, quoted, text_at, titled
from memtui.language.compare import RIVALS, Relation, compare, parse
from memtui.language.literals import missing
from memtui.language.tokens import sentences
from memtui.markdown.index import items
from memtui.memory import Memory
from memtui.stores.files import is_inside

SAME_SUBJECT = 0.6
COVERED = 0.75
SHORT_BODY = 600  # a longer memory says more than any one rule
IMPORT = re.compile(r"(?m)(?:^| )@([\w./~-]+\.md)\b")


class Rule(NamedTuple):
    text: str
    path: str
    line: int


def instructions(patient: Patient) -> Iterator[Finding]:
    rules_in = cache(_rules)
    for project, memories in patient.facts.items():
        places = {None, project if project and os.path.isabs(project) else None}
        loaded = {
            name: {rule for place in places for path in store.instructions(place) for rule in rules_in(path)}
            for name, store in patient.stores.items()
        }
        rules = sorted(set().union(*loaded.values()), key=lambda rule: (rule.path, rule.line, rule.text))
        by_word: dict[str, list[int]] = {}
        for number, rule in enumerate(rules):
            for word in parse(rule.text).topic:
                by_word.setdefault(word, []).append(number)
        for memory in memories if rules else ():
            pairs = [
                (own, rules[number])
                for own in patient.statements(memory)
                for number in _near(own, by_word)
                if compare(own, rules[number].text).likeness >= SAME_SUBJECT
            ]
            if pairs and (found := _judged(patient, memory, pairs, loaded[memory.store])):
                yield found


def _near(own: str, by_word: dict[str, list[int]]) -> list[int]:
    """A rule that shares enough of its words must share one of the rarest."""
    topic = parse(own).topic
    holders = sorted(filter(None, map(by_word.get, topic.union(*(RIVALS.get(term, ()) for term in topic)))), key=len)
    needed = math.ceil(len(topic) * SAME_SUBJECT / (2 - SAME_SUBJECT) - 1e-9)
    return sorted(set(chain(*holders[: max(0, len(holders) - needed + 1)])))


def _judged(patient: Patient, memory: Memory, pairs: list[tuple[str, Rule]], loaded: set[Rule]) -> Finding | None:
    pairs = [(own, rule) for own, rule in pairs if os.path.realpath(memory.path) != os.path.realpath(rule.path)]
    echoes = [(own, rule) for own, rule in pairs if _covers(rule.text, own)]
    clashes = [
        (own, rule)
        for own, rule in pairs
        if compare(own, rule.text).relation is Relation.OPPOSITE and own not in dict(echoes)
    ]
    # A rule that this memory's agent does not load is no reason to drop the memory.
    echoes = [(own, rule) for own, rule in echoes if rule in loaded and len(memory.body) <= SHORT_BODY]
    if not (clashes or echoes):
        return None
    own, rule = (clashes or echoes)[0]
    name, verb = os.path.basename(rule.path), "contradicts" if clashes else "repeats"
    return patient.finding(
        f"{verb}-instructions",
        memory,
        f"{titled(memory)} {verb} {name}.",
        key=rule.text,
        evidence=[f"The memory: {quoted(own)}", f"{rule.path}, line {rule.line}: {quoted(rule.text)}"],
        fix=patient.trashing(memory),
        advice=f"If the memory is right, change {name} yourself." if clashes else "",
    )


def _covers(rule: str, own: str) -> bool:
    is_within = len(parse(own).topic & parse(rule).topic) >= COVERED * len(parse(own).topic)
    return is_within and compare(own, rule).relation is Relation.SAME and not missing(own, rule, with_names=False)


def _rules(path: str, follow: bool = True) -> list[Rule]:
    text = text_at(path)
    found = [
        Rule(sentence, path, item.start + 1)
        for item in items(text)
        if not item.text.lstrip().startswith(("```", "~~~"))
        for sentence in sentences(re.sub(r"\n\s*", " ", item.text))
    ]
    folder = os.path.dirname(os.path.realpath(path))
    for name in IMPORT.findall(text) if follow else ():
        imported = os.path.realpath(os.path.join(folder, name))
        if is_inside(imported, folder):  # a repository does not choose what else we read
            found += _rules(imported, follow=False)
    return found
