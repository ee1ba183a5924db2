"""Carrying out the decisions of a triage, one after another."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from memtui.engine import operations, promotion
from memtui.engine.core import Engine
from memtui.engine.operations import Request
from memtui.engine.triage_marks import review, unreview
from memtui.errors import Conflict
from memtui.memory import Memory


class TriageAction(StrEnum):
    KEEP = "kept"
    EDIT = "edited"
    PARK = "parked"
    ARCHIVE = "archived"
    PROMOTE = "promoted"
    TRASH = "trashed"
    SKIP = "skipped"
    FAIL = "failed"


STAYING = (
    TriageAction.KEEP,
    TriageAction.EDIT,
    TriageAction.PARK,
)  # what leaves the list needs no record, and is new if it returns


@dataclass(eq=False)
class TriageDecision:
    memory: Memory  # as it was shown
    verdict: TriageAction
    target: tuple[str, str] = ("", "")  # of a promotion: the file and the heading
    edited: Memory | None = None
    operation: str | None = None  # in the journal
    earlier_review: str | None = None
    note: str = ""  # what else the user should know


class Triage:
    """The user decides faster than the files are written, so each call may lag behind what they see."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._written: set[str] = set()

    def carry_out(self, decision: TriageDecision) -> None:
        memory = self._fresh(decision.edited) if decision.edited else decision.memory
        try:
            self._write(decision, memory)
        except Conflict:
            # An earlier decision may have repaired a link in it, or parked a fact together with the note that it names.
            seen, memory = memory, self._fresh(memory)
            if seen.path not in self._written or (seen.key and seen.body != memory.body):
                raise
            self._write(decision, memory)
        if decision.verdict in STAYING:
            decision.earlier_review = review(self._engine, memory)

    def take_back(self, decision: TriageDecision) -> None:
        if decision.operation:
            self._written.update(edit.path for edit in self._engine.undo(decision.operation).plan.files)
        if decision.verdict in STAYING:
            unreview(self._engine, decision.memory, decision.earlier_review)

    def _write(self, decision: TriageDecision, memory: Memory) -> None:
        if request := self._request(decision, memory):
            outcome = self._engine.change(*request)
            self._written.update(edit.path for edit in outcome.plan.files)
            decision.operation = outcome.operation.id if outcome.operation else None
            decision.note = next(iter(outcome.plan.notes), "")

    def _fresh(self, memory: Memory) -> Memory:
        self._engine.refresh([memory.root])
        return next(iter(self._engine.catalog.with_prefix(memory.id).values()), memory)

    def _request(self, decision: TriageDecision, memory: Memory) -> Request[Any] | None:
        engine = self._engine
        match decision.verdict:
            case TriageAction.PARK:
                return operations.park(engine, [memory], parked=True)
            case TriageAction.ARCHIVE:
                return operations.archive(engine, [memory])
            case TriageAction.PROMOTE:
                return promotion.promote(engine, [memory], *decision.target)
            case TriageAction.TRASH:
                return operations.trash(engine, [memory])
        return None
