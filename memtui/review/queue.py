"""The findings that wait for a person, and the one record of decisions, which every producer heeds.

A decided finding stays in the queue, hidden by its decision or by the change to its memories. Undo reverses both,
and so it waits again.
"""

import os
import time
from collections.abc import Callable, Container, Iterable
from itertools import combinations

import msgspec
from msgspec.structs import replace

from memtui.markdown.links import references, without_targets
from memtui.memory import Memory, Status, short_id, text_of
from memtui.plan import Plan
from memtui.review.dream_edits import OwnEdits
from memtui.review.finding import PAIRS, Code, Finding, Option, Source, digest
from memtui.review.span_steps import Move, Need, Save
from memtui.review.steps import Archive, Create, Edit, Fold, Removal, Step
from memtui.review.sync_conflicts import as_it_stands
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.stores.index_file import hook_of

STALE_SECONDS = 30 * 86400


class Queued(msgspec.Struct):
    """A waiting finding, as it is stored."""

    finding: Finding  # without its memories
    memories: tuple[str, ...]
    digest: str
    links: tuple[str, ...]  # in its memories, when it was queued
    time: float


QUEUE = Records[Queued]("finding", lambda stored: msgspec.convert(stored, Queued), msgspec.to_builtins)  # by id
DECISIONS = Records[str]("decision")  # the code of each decided finding, by its id or by a pair of memories
# By a collection's root and a digest, on two lines: whether the finding was rejected on another machine.
REJECTIONS = Records[bool]("rejection")


class Queue:
    """The stored findings, and the decisions that hide them."""

    def __init__(self, state: State, lookup: Callable[[str], Memory | None]) -> None:
        """`lookup` gives the memory that has an id."""
        self._state, self._lookup = state, lookup
        self._decisions, self._own_edits = state.records(DECISIONS), OwnEdits(state)
        self._rejected_elsewhere = {key for key, elsewhere in state.records(REJECTIONS).items() if elsewhere}

    def is_open(self, finding: Finding) -> bool:
        """Return whether no one has decided on it."""
        if self._rejected_elsewhere and _rejection_key(finding) in self._rejected_elsewhere:
            return False
        keys = _decision_keys(finding)
        if finding.code in (Code.UNINDEXED, Code.DEAD_LINK, Code.DOUBLED_LINE):
            keys.append(digest(finding.code, finding.memories))  # the key of a rejection in format 1
        return not any(key in self._decisions for key in keys)

    def waiting(self, about: Container[str] | None = None) -> list[Finding]:
        """Return those that are open, and whose memories still say what they said.

        With the ids of some memories in `about`, those that concern only others are not looked at.
        """
        entries = self._state.records(QUEUE).values()
        near = (e for e in entries if about is None or not e.memories or any(name in about for name in e.memories))
        return list(filter(None, map(self._if_waiting, near)))

    def update(self, add: Iterable[Finding], drop: Iterable[Finding] = ()) -> None:
        """Queue some findings and drop others. Entries that lapsed long ago go too."""
        now = time.time()
        aged = {key: entry for key, entry in self._state.records(QUEUE).items() if entry.time < now - STALE_SECONDS}
        gone = [*(key for key, entry in aged.items() if not self._if_waiting(entry)), *(old.id for old in drop)]
        entries = {}
        for finding in add:
            memories = finding.memories
            facts = tuple(memory.id for memory in memories), self._digests(finding)[-1], _links(memories)
            entries[finding.id] = Queued(replace(finding, memories=()), *facts, now)
        self._state.keep(QUEUE, dict.fromkeys(gone) | entries)

    def _digests(self, finding: Finding) -> list[str]:
        """Return the names for what it rests on. A model's operations outlast each other's changes to a memory."""
        exact = text = digest(finding.code, finding.memories)
        if finding.source != Source.DREAM or not finding.memories:
            return [exact]
        if finding.by_model:
            states = (f"{m.id} {m.pinned} {m.sensitive} {self._own_edits.origin(m)}" for m in finding.memories)
            text = short_id(finding.memories[0].status, *states)
        # A hook leaves with its memory, so a new one is a reason to look again.
        leaving = {step.memory for o in finding.options for step in o.steps if isinstance(step, Archive | Fold)}
        return [exact, short_id(text, *(hook_of(memory) for memory in finding.memories if memory.id in leaving))]

    def _if_waiting(self, entry: Queued) -> Finding | None:
        memories = tuple(filter(None, map(self._lookup, entry.memories)))
        finding = replace(entry.finding, memories=memories)
        if entry.digest not in self._digests(finding) or not self.is_open(finding):
            return None
        if not memories:
            return as_it_stands(finding)
        needed = {needs for option in finding.options for step in option.steps if (needs := _needed_by(step))}
        if any(memory.id in needed and memory.status != Status.ACTIVE for memory in memories):
            return None
        turned = {old: new for old, new in zip(entry.links, _links(memories), strict=False) if old != new}
        options = [Option(o.label, tuple(_with_links(step, turned) for step in o.steps)) for o in finding.options]
        projects = tuple(dict.fromkeys(memory.project for memory in memories if memory.project))
        return replace(
            finding, options=tuple(options), collection=memories[0].collection, path=memories[0].path, projects=projects
        )


def record_decision(plan: Plan, finding: Finding) -> None:
    """Stage the record that keeps it from being raised again."""
    for key in _decision_keys(finding):
        plan.put_record(DECISIONS, key, str(finding.code))


def record_rejection(plan: Plan, finding: Finding) -> None:
    """Stage the record that sync carries, which keeps other machines from raising it."""
    if finding.source in (Source.DOCTOR, Source.DREAM):
        plan.put_record(REJECTIONS, _rejection_key(finding), False)


def _rejection_key(finding: Finding) -> str:
    """Return the key under which sync carries a rejection.

    Ids and paths differ between machines, so this goes by what the finding and its memories say.
    """
    texts = sorted(short_id(os.path.basename(m.path), without_targets(text_of(m))) for m in finding.memories)
    return (
        f"{finding.collection.root}\n{short_id(finding.code, '' if finding.code in PAIRS else finding.message, *texts)}"
    )


def without_answered(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings without the pairs, logs and unindexed memories that another one says what to do with."""
    findings = list(findings)
    definite = [finding for finding in findings if finding.code not in (Code.SIMILAR, Code.UNINDEXED, Code.ARCHIVE)]
    answers = (finding for finding in findings if finding.by_model or finding.code in PAIRS)
    answered = {key for finding in answers if finding.code != Code.SIMILAR for key in _pair_keys(finding)}
    steps = [step for finding in definite for option in finding.options for step in option.steps]
    changing = {step.memory for step in steps if isinstance(step, Edit | Removal | Save)}
    changing.update(step.home for step in steps if isinstance(step, Move) and isinstance(step.home, str))
    leaving = {step.memory for step in steps if isinstance(step, Removal)}
    leaving.update(finding.memories[0].id for finding in findings if finding.code == Code.ARCHIVE)
    read_and_leaving = leaving.intersection(f.memories[0].id for f in findings if f.by_model and f.memories)

    def is_answered(finding: Finding) -> bool:
        if finding.code == Code.UNINDEXED:
            return finding.memories[0].id in leaving
        if finding.code == Code.ARCHIVE:
            return not finding.by_model and finding.memories[0].id in changing
        if finding.code == Code.SIMILAR:
            return _pair_keys(finding)[0] in answered or any(m.id in read_and_leaving for m in finding.memories)
        return False

    return [finding for finding in findings if not is_answered(finding)]


def _needed_by(step: Step) -> str | None:
    """Return the id of the memory that must be live for a step, besides the one that it changes."""
    if isinstance(step, Move) and isinstance(step.home, str):
        return step.home
    return step.memory if isinstance(step, Need) else None


def _decision_keys(finding: Finding) -> list[str]:
    """Return the keys under which a decision is kept. Two memories stay distinct whatever becomes of their text."""
    return (_pair_keys(finding) if finding.code in PAIRS else []) or [finding.id]


def _pair_keys(finding: Finding) -> list[str]:
    return [" ".join(pair) for pair in combinations(sorted(memory.id for memory in finding.memories), 2)]


def _links(memories: Iterable[Memory]) -> tuple[str, ...]:
    return tuple(memory.body[slice(*link.target_span)] for memory in memories for link in references(memory.body))


def _with_links(step: Step, turned: dict[str, str]) -> Step:
    """Return the step with the links in its text turned wherever its sources' links have been since."""
    if not (turned and isinstance(step, Create | Edit) and step.fields.body):
        return step
    body = step.fields.body
    for link in reversed(references(body)):
        start, end = link.target_span
        body = body[:start] + turned.get(body[start:end], body[start:end]) + body[end:]
    return replace(step, fields=step.fields._replace(body=body))
