"""The exchange about one batch: the prompt, the operations that come back, and what comes of them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import cached_property
from typing import Any

import msgspec

from memtui.dream.consolidation import operations as op
from memtui.dream.consolidation.batches import Batch
from memtui.dream.consolidation.folders import DreamFolder
from memtui.dream.consolidation.notes import Notes
from memtui.dream.consolidation.operation_checks import OperationChecker
from memtui.dream.consolidation.prompts import CHECKING, VERSION, instructions
from memtui.dream.consolidation.proposals import Proposals
from memtui.dream.consolidation.repository_queries import MOST_PROBES, ProbeResult
from memtui.dream.read_marks import ReadMark, ReadMarks
from memtui.errors import UsageError
from memtui.language.dates import relative_phrases, written_dates
from memtui.language.literals import listed
from memtui.language.work_status import says_open, states_rule
from memtui.llm.call import Json
from memtui.memory import short_id, text_of
from memtui.plan import Plan
from memtui.review.finding import Finding
from memtui.text import encode, one_line

HINT_CHARS, LEAVING_CHARS = 500, 240


class BatchSession:
    """Makes the prompts for one batch, and gathers the operations that come back."""

    def __init__(
        self,
        number: int,
        folder: DreamFolder,
        batch: Batch,
        hints: Sequence[Finding],
        base: Plan,
        is_open: Callable[[Finding], bool],
    ) -> None:
        """`hints` are what was found without a model. `base` is an empty plan, on whose siblings things are tried."""
        self.number = number
        self.folder, self._hints, self._base, self._is_open = folder, hints, base, is_open
        others = folder.others(batch)
        self._notes = Notes([*batch, *folder.instructions], others)
        # The memories in its prompts, with no body for those that are only named.
        self.shown = [*(part.memory for part in batch), *(memory._replace(body="") for memory in others)]
        self._closest = {part.memory.id: part.closest for part in batch if part.is_due and not folder.is_journal}
        self._lists = [*folder.lists(), "withdraw"]
        if any(part.spans is not None for part in batch):
            self._lists = [name for name in self._lists if name in ("condense", "mend", "distil", "ask", "withdraw")]
        self._operations: dict[str, op.Operation] = {}
        self._counts = Counter[str]()
        self._probes: list[ProbeResult] = []
        self._proposals = self._tried()

    def task(self) -> str:
        return instructions(self._lists, self.folder.types)

    def schema(self, *, without: Sequence[str] = ()) -> Json:
        return op.schema(name for name in self._lists if name not in without)

    def fields(self) -> dict[str, str]:
        """Return the fields of each list's items, which says in few words what the schema does."""
        return {name: ", ".join(getattr(op.LISTS[name], "__struct_fields__", ["(texts)"])) for name in self._lists}

    @cached_property
    def material(self) -> str:
        """Return the day, the repository and the numbered notes."""
        prober, parts = self.folder.prober, [f"Today is {date.today()}."]
        if "probe" in self._lists:
            outline = self._notes.safe(prober.outline)[: self.folder.budget.other_notes]
            parts.append(f"<repository>\n{outline}\n</repository>")
        return "\n\n".join([*parts, self._notes.shown(self._hint_lines())])

    def take(self, answer: Json) -> None:
        """Add an answer's operations to the earlier ones, and try them all. Raises UsageError if it is malformed."""
        if unknown := answer.keys() - self._lists:
            raise UsageError(f"There is no list {min(unknown)!r}. The lists are: {', '.join(self._lists)}.")
        given = {name: _converted(name, items) for name, items in answer.items()}
        for name in given.pop("withdraw", ()):
            self._operations.pop(name, None)
        given["fold"] = [own for fold in given.get("fold", ()) for own in fold.by_note()]
        anew = {(kind, op.subject(one)) for kind in op.OPERATIONS for one in given.get(kind, ())}
        for name in self._proposals.refusals.keys() & self._operations.keys():
            if (name.rpartition("-")[0], op.subject(self._operations[name])) in anew:
                del self._operations[name]
        for probe in given.pop("probe", [])[: MOST_PROBES - len(self._probes)]:
            result = self.folder.prober.answer(probe.path, probe.text)
            self._probes.append(ProbeResult(probe.note, probe.path, probe.text, result))
        for kind, operations in given.items():
            for operation in operations[: op.MOST_ITEMS]:
                if operation not in self._operations.values():
                    self._counts[kind] += 1
                    self._operations[f"{kind}-{self._counts[kind]}"] = operation
        self._proposals = self._tried()

    @property
    def needs_checking(self) -> bool:
        """Return whether the model has anything to learn from a second round."""
        has_edits = bool(self._proposals.results) and not self.folder.is_journal
        return bool(self._probes or self._proposals.refusals or has_edits or any(self._rules_leaving()))

    def outcome(self, *, with_operations: bool) -> str:
        """Return what became of each operation, the probes' results, the rules that leave and the changed notes."""
        parts = [CHECKING, "\n".join(["<operations>", *self._statuses(with_operations), "</operations>"])]
        if self._probes:
            parts.append("\n".join(["<probes>", *self._probe_lines(), "</probes>"]))
        if leaving := list(self._rules_leaving()):
            parts.append("\n".join(["<leaving>", *leaving, "</leaving>"]))
        room = self.folder.budget.results - len(encode("".join(parts[2:])))
        before = {note.memory.id: note for note in self._notes.own}

        def change(memory_id: str) -> float:
            old = len(before[memory_id].memory.body) if memory_id in before else 0
            return abs(len(self._proposals.results[memory_id].body) - old) / max(old, 1)

        for memory_id in sorted(self._proposals.results, key=change, reverse=True):
            memory, note = self._proposals.results[memory_id], before.get(memory_id)
            if (size := len(encode(memory.body))) <= room:
                room -= size
                title = f"of note {note.number}" if note else self._notes.safe(f"for the new {memory.name}")
                parts.append(f"<result {title}>\n{self._notes.safe_result(memory.body)}\n</result>")
        return "\n\n".join(parts)

    def findings(self) -> list[Finding]:
        return list({finding.id: finding for finding in self._proposals.findings.values()}.values())

    def rejected(self) -> list[Finding]:
        return list(self._proposals.rejected())

    def read_marks(self, marks: ReadMarks, reader: str) -> dict[str, ReadMark]:
        """Return by memory id the record that each due note has been read."""
        kept = {operation.note for operation in self._operations.values() if isinstance(operation, op.Keep)}
        return {
            note.memory.id: ReadMark(
                marks.own_edits.origin(note.memory),
                VERSION,
                reader,
                min((day for day in written_dates(text_of(note.memory)) if day > date.today()), default=None),
                self.folder.prober.head,
                [(p.path, p.text, short_id(p.answer)) for p in self._probes if p.note == note.number],
                note.number in kept,
            )
            for note in self._notes.own
            if note.is_due
        }

    def _tried(self) -> Proposals:
        checker = OperationChecker(self.folder, self._notes, dict(enumerate(self._probes, 1)))
        return Proposals(checker, self._operations, self._base, self._is_open)

    def _probe_lines(self) -> Iterator[str]:
        for number, (note, path, text, answer) in enumerate(self._probes, 1):
            yield self._notes.safe(f"probe {number} (note {note}, path '{path}', text '{text}'): {answer}")

    def _statuses(self, with_operations: bool) -> Iterator[str]:
        for name, operation in self._operations.items():
            finding = self._proposals.findings.get(name)
            flags = [f"The owner will be warned: {c.text}" for c in (finding.checks if finding else ()) if not c.passed]
            refusal = self._proposals.refusals.get(name)
            status = f"REFUSED: {refusal}" if refusal else " ".join(["ready.", *flags])
            given = msgspec.json.encode(operation).decode() if with_operations else operation.why[:60]
            yield self._notes.safe(f"{name} {given} → {status}")
        touched = {op.subject(operation) for operation in self._operations.values()}
        if untouched := [note.number for note in self._notes.own if note.is_due and note.number not in touched]:
            yield f"No operation touches these notes: {', '.join(map(str, untouched))}."

    def _rules_leaving(self) -> Iterator[str]:
        """Yield a line for each span that would go and sounds like a rule or an open task, while there is room."""
        spans = [(note, span, one_line(note.visible(span))) for note, span in self._proposals.leaving()]
        rules = [found for found in spans if states_rule(found[2])]
        room = self.folder.budget.results // 3
        for note, span, text in rules + [found for found in spans if says_open(found[2]) and found not in rules]:
            line = self._notes.safe(f"note {note.number} [{span + 1}] {text[:LEAVING_CHARS]}")
            room -= len(encode(line))
            if room >= 0:
                yield line

    def _hint_lines(self) -> dict[str, list[str]]:
        shown = {note.memory.id: note for note in self._notes.own}
        lines: dict[str, list[str]] = {}
        for finding in self._hints:
            if finding.memories and all(memory.id in shown for memory in finding.memories):
                others = ", ".join(f"note {shown[memory.id].number}" for memory in finding.memories[1:])
                text = " ".join(filter(None, (finding.message, others and f"See {others}.", *finding.evidence)))
                lines.setdefault(finding.memories[0].id, []).append(self._notes.safe(text)[:HINT_CHARS])
        for memory_id, closest in self._closest.items():
            if numbers := [str(shown[other].number) for other in closest if other in shown]:
                lines.setdefault(memory_id, []).append(f"Its words are closest to those of: {', '.join(numbers)}.")
        for note in shown.values() if "dates" in self._lists else ():
            if phrases := set(relative_phrases(text_of(note.memory))) - {"today"}:
                lines.setdefault(note.memory.id, []).append(f"It has relative dates: {listed(phrases)}.")
        return lines


def _converted(name: str, items: object) -> list[Any]:
    try:
        converted: list[Any] = msgspec.convert(items, list[op.LISTS[name]])  # type: ignore[valid-type]
    except msgspec.ValidationError as error:
        raise UsageError(f"The list {name!r} does not fit the schema: {error}") from None
    return converted
