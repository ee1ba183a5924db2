"""What a project knows already, so that a known fact becomes an update or nothing, and a removed one stays away."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from memtui.extract.fact import Fact, FactKind
from memtui.extract.grounding import QUOTED, substance
from memtui.extract.prompt import NOTE_CHARS
from memtui.extract.windows import Window
from memtui.language.compare import environments
from memtui.language.literals import listed, missing
from memtui.language.polarity import reverses
from memtui.language.tokens import share, stems
from memtui.loading.statements import Instructions
from memtui.markdown.links import loose
from memtui.memory import INDEX_FAULTS, Fields, Memory, MemoryKind, Scope, Status, text_of

SHOWN = 10
READ_CHARS = 4000
SAME, ALIKE = 0.85, 0.55  # of a fact's words, in a memory
WAITING = "waiting"  # the status of a draft that is not saved yet


class KnownFact(NamedTuple):
    """A memory, prepared for comparison."""

    memory: Memory
    text: str
    stems: set[str]


class ExistingMemories:
    """One project's memories and instructions, against which new facts are classified."""

    def __init__(self, memories: Iterable[Memory], instructions: Instructions | None = None) -> None:
        """Active, inactive and trashed ones. A journal entry records an event, so a fact in it is not yet kept."""
        self._notes: list[KnownFact] = []
        self._instructions = instructions
        for memory in memories:
            if memory.kind in (MemoryKind.MEMORY, MemoryKind.INDEX_LINE) and memory.status not in INDEX_FAULTS:
                self.add(memory)

    def add(self, memory: Memory) -> None:
        text = text_of(memory)[:READ_CHARS]
        self._notes.append(KnownFact(memory, text, stems(f"{memory.title} {text}")))

    def related(self, window: Window) -> list[Memory]:
        """Return the memories to show with a window.

        Each turn's best match comes before any turn's second. Nothing removed or sensitive is shown.
        """
        notes = [
            note for note in self._notes if note.memory.status in (Status.ACTIVE, WAITING) and not note.memory.sensitive
        ]
        spread = Counter(stem for note in notes for stem in note.stems)
        places: dict[int, tuple[int, float]] = {}
        for piece in window:
            said = substance(piece.said.text)
            scores = {
                number: sum(math.log(1 + len(notes) / spread[stem]) for stem in common) / len(note.stems) ** 0.25
                for number, note in enumerate(notes)
                if (common := said & note.stems)
            }
            for rank, number in enumerate(sorted(scores, key=lambda number: -scores[number])[:SHOWN]):
                places[number] = min(places.get(number, (SHOWN, 0)), (rank, -scores[number]))
        return [notes[number].memory for number in sorted(places, key=places.__getitem__)[:SHOWN]]

    def classify(self, fact: Fact, relation: str, named: Memory | None) -> Fact:
        """Return the fact as new, an update, a repeat or refused.

        `relation` and `named` are the model's view, which code may overrule.
        """
        fact = self._among_memories(fact, relation, named)
        if not self._instructions or fact.kind not in (FactKind.NEW, FactKind.UPDATE):
            return fact
        stated = Fields(body=statement_of(fact.draft))
        if rule := self._instructions.contradicted_by(stated):
            return fact.flagged(f"It contradicts {rule.path}, line {rule.line}.")
        # A correction is needed all the same, and a fact for every project says more than one project's rule.
        rule = self._instructions.repeated_by(stated)
        if rule and not fact.known and fact.scope == Scope.PROJECT:
            return fact.refused(f"{rule.path} says so already, in line {rule.line}.")
        return fact

    def _among_memories(self, fact: Fact, relation: str, named: Memory | None) -> Fact:
        assert fact.source
        statement = statement_of(fact.draft)
        quote = statement if fact.offer else fact.source.quote  # "the second one" says nothing by itself
        topics = substance(statement), substance(quote)

        def likeness(note: KnownFact) -> float:
            if f'"{quote}"' in note.text:
                return 1
            return max(share(topic, note.stems) * min(1, len(topic) / 2) for topic in topics)

        def agrees(note: KnownFact) -> bool:
            differs = missing(quote, note.text, with_names=False) or environments(quote) - environments(note.text)
            return not (differs or (reverses(quote, note.text) and reverses(statement, note.text)))

        ranked = sorted(self._notes, key=lambda note: (-likeness(note), _is_gone(note.memory)))
        alike = [note for note in ranked if likeness(note) >= ALIKE]
        pointed = next((note for note in ranked if note.memory is named and likeness(note)), None)
        namesakes = [note for note in ranked if loose(note.memory.name or "") == loose(fact.draft.name or "")]
        same = [note for note in alike if (likeness(note) >= SAME or (note in namesakes and _is_gone(note.memory)))]
        same = sorted(filter(agrees, same), key=lambda note: _is_gone(note.memory))
        if pointed and relation == FactKind.REPEAT and agrees(pointed):
            return fact._replace(kind=FactKind.REPEAT, known=pointed.memory)
        if same and _is_gone(same[0].memory):
            return fact.refused(f"It was removed before, as '{same[0].memory.title}'.")
        if same and not (pointed and relation == FactKind.UPDATE and quote not in pointed.text):
            return fact._replace(kind=FactKind.REPEAT, known=same[0].memory)
        if changed := pointed or next((note for note in namesakes if not _is_gone(note.memory)), None):
            return _update(fact, changed.memory)
        if resembled := next(iter(alike + namesakes), None):
            how = ", which was removed" if _is_gone(resembled.memory) else ""
            return fact.flagged(f"It resembles '{resembled.memory.title}'{how}.")
        return fact


def statement_of(draft: Fields) -> str:
    """Return a draft's first paragraph, which states its fact."""
    return (draft.body or "").partition("\n\n")[0]


def _is_gone(memory: Memory) -> bool:
    return memory.status not in (Status.ACTIVE, WAITING)


def _update(fact: Fact, memory: Memory) -> Fact:
    if memory.status == WAITING or memory.readonly or memory.pinned or memory.kind != MemoryKind.MEMORY:
        return fact._replace(known=memory).flagged(f"It changes what '{memory.title}' says.")
    fact = fact._replace(kind=FactKind.UPDATE, known=memory)
    if len(memory.body) > NOTE_CHARS or memory.sensitive:  # the model did not see it whole, so nothing of it may go
        return fact._replace(draft=fact.draft._replace(body=f"{memory.body}\n\n{fact.draft.body}"))
    if lost := missing(memory.body.partition(QUOTED)[0], text_of(fact.draft)):
        return fact.flagged(f"It drops from the saved text: {listed(lost)}.")
    return fact
