"""Turn a batch's operations into findings, and hold them to the state that they leave together."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from memtui.dream.consolidation import operations as op
from memtui.dream.consolidation.checked_operation import CheckedOperation
from memtui.dream.consolidation.guards import Invented, Refused, dangling, new_text
from memtui.dream.consolidation.notes import Note, file_of
from memtui.dream.consolidation.operation_checks import OperationChecker
from memtui.memory import RULE_TYPES, Memory, MemoryKind, grouped, short_id, text_of
from memtui.plan import Plan
from memtui.review.finding import Check, Code, Finding, Source, accepted, digest, option, propose
from memtui.review.span_steps import Cut, Move, NewHome, Rehook, Reword, Save
from memtui.review.staging import stage
from memtui.review.steps import AddToIndex, Fold, Step
from memtui.stores.index_file import has_own_line, hook_of
from memtui.text import one_line, printable

NEW_TEXT_SHARE, NEW_TEXT_CHARS = 0.05, 1000  # of the edited notes' text; this many are always allowed
ANSWERING = "Answer it in the app, or with `memtui review accept ID --answer TEXT`."
IN_THE_BODY = (Code.CORRECT, Code.REFUTE, Code.CONDENSE)
VERBS = {
    Code.ARCHIVE: "Archive",
    Code.CORRECT: "Correct",
    Code.REFUTE: "Correct",
    Code.CONDENSE: "Condense",
    Code.REHOOK: "Rehook",
    Code.DATES: "Write out the dates in",
    Code.PROMOTE: "Promote a rule from",
    Code.DISTIL: "Save a memory from",
}


class Proposals:
    """What comes of a batch's operations, each of which has a name such as `fold-2`."""

    def __init__(
        self,
        checker: OperationChecker,
        operations: dict[str, op.Operation],
        base: Plan,
        is_open: Callable[[Finding], bool],
    ) -> None:
        self._checker, self._operations, self._base, self._is_open = checker, operations, base, is_open
        self._notes, self._folder = checker.notes, checker.folder
        self.refusals: dict[str, Refused] = {}  # by name
        self.findings: dict[str, Finding] = {}  # by name; several operations may make one finding
        self.results: dict[str, Memory] = {}  # by id, the memories that change, as they would then be
        self._draft_all()
        self._settle()
        self._rehook_all()

    def _draft_all(self) -> None:
        for name, operation in sorted(self._operations.items(), key=lambda item: op.KINDS.index(type(item[1]))):
            try:
                if draft := self._checker.draft(operation):
                    draft.name, draft.why = name, operation.question if isinstance(operation, op.Ask) else operation.why
                    _require_due(draft)
                    self._checker.drafts.append(draft)
            except Refused as refusal:
                self.refusals[name] = refusal

    def _settle(self) -> None:
        """Stage all the findings together, and refuse operations until the rest fit."""
        while True:
            drafts = self._checker.drafts = [d for d in self._checker.drafts if d.name not in self.refusals]
            refused, self.findings = len(self.refusals), {}
            for note, own in grouped(drafts, lambda draft: draft.note).items():
                self._assemble(note, own)
            self._check_new_homes(drafts)
            if len(self.refusals) == refused:
                self._try_together()
            if len(self.refusals) == refused:
                break
        self._flag_named_files()
        self._flag_much_new_text()

    def _assemble(self, note: Note, drafts: list[CheckedOperation]) -> None:
        """Make one note's findings. All that moves out of it is one finding, so that no lesson is archived unmoved."""
        kinds, own = grouped(drafts, lambda draft: draft.code), note.memory.id
        folds, archives, gone = kinds.get(Code.FOLD, []), kinds.get(Code.ARCHIVE, []), self._checker.gone(note)
        edits = [draft for draft in drafts if draft.code in IN_THE_BODY]
        is_emptied = bool(gone) and not note.outline.without(gone)
        refused_folds = (name for name in self.refusals if isinstance(self._operations[name], op.Fold))
        if archives and any(self._subject(name) is note for name in refused_folds):
            self._refuse(archives, "A fold out of the note was refused, and its text would be archived unmoved.")
        elif is_emptied and not (folds or archives):
            self._refuse(edits[-1:], "Nothing would be left of the note. Archive it instead.")
        elif not archives and (stuck := dangling(note.outline, gone) & {span for fold in folds for span in fold.gone}):
            why = f"Span {min(stuck) + 1} opens text that stays, or is a row of a table. Take all of that."
            self._refuse([fold for fold in folds if min(stuck) in fold.gone], why)
        # What moves is corrected, whether or not the corrections are accepted.
        mends: list[Step] = [step for draft in edits for step in draft.steps if isinstance(step, Cut | Reword)]
        if archives:
            self._add(Code.ARCHIVE, archives[:1] + folds, *(mends if folds else ()))
        elif folds:
            home = max(folds, key=lambda fold: len(fold.gone)).home
            ending = Fold(own, home=_target(home)) if is_emptied and home else Save(own)
            fellows = [d.note for d in self._checker.drafts if isinstance(home, NewHome) and d.home == home]
            code = Code.CREATE if set(fellows) == {note} else Code.FOLD
            self._add(code, folds, *(mends if is_emptied else ()), ending, cited=list(dict.fromkeys(fellows))[:5])
        for draft in drafts:
            if draft.code in (Code.CORRECT, Code.REFUTE) and (folds or not archives):
                self._add(draft.code, [draft], Save(own))
            elif draft.code in (Code.ASK, Code.PROMOTE, Code.DISTIL):
                self._add(draft.code, [draft])
        if not (archives or is_emptied):
            self._add(Code.CONDENSE, kinds.get(Code.CONDENSE, []), Save(own))
            self._add(Code.DATES, kinds.get(Code.DATES, [])[:1])

    def _add(self, code: Code, drafts: Sequence[CheckedOperation], *more: Step, cited: Sequence[Note] = ()) -> None:
        if not drafts:
            return
        steps = (*(step for draft in drafts for step in draft.steps), *more)
        notes = dict.fromkeys([drafts[0].note, *(note for draft in drafts for note in draft.cited), *cited])
        label = _label(code, drafts, steps)
        finding = propose(
            Source.DREAM,
            code,
            [note.memory for note in notes],
            one_line(printable(drafts[0].why)) or f"{label}.",
            option(label, *steps) if steps else (),
            evidence=tuple(line for draft in drafts for line in draft.evidence),
            checks=tuple(check for draft in drafts for check in draft.checks),
            new_texts=tuple(text for draft in drafts for text in draft.new_texts),
            advice=ANSWERING if code == Code.ASK else "",
            by_model=True,
        )
        finding = replace(finding, id=_identity(finding, drafts))
        if self._is_open(finding):
            self.findings |= {draft.name: finding for draft in drafts}
        else:
            self._refuse(drafts, "The owner has already decided on this.")

    def _check_new_homes(self, drafts: list[CheckedOperation]) -> None:
        for home, folds in grouped(drafts, lambda draft: draft.home).items():
            try:
                if isinstance(home, NewHome):
                    source = "\n".join([home.name, *(fold.note.text for fold in folds)])
                    for what in ("title", "description", "hook"):
                        new_text(getattr(home, what), source, f"new home's {what}")
            except Refused as refusal:
                self.refusals |= {fold.name: refusal for fold in folds}

    def _try_together(self) -> None:
        findings = {finding.id: finding for finding in self.findings.values() if finding.options}.values()
        promotions = [[finding] for finding in findings if finding.code == Code.PROMOTE]  # seldom accepted
        for group in (*promotions, [finding for finding in findings if finding.code != Code.PROMOTE]):
            staged = stage(self._folder.editor, self._base.sibling(), list(map(accepted, group)))
            for failed, error in staged.skipped:
                names = (name for name, found in self.findings.items() if found.id == failed.id)
                self.refusals |= dict.fromkeys(names, Refused(str(error)))
            self.results = {memory.id: memory for memory in staged.written}

    def _flag_named_files(self) -> None:
        """Flag the removal of a file that the project's tooling or a standing rule may read."""
        leaving = {f.id: f for f in self.findings.values() if _removes(f) and not f.memories[0].key}.values()
        in_code = self._folder.prober.mentions({os.path.basename(finding.path) for finding in leaving})
        gone = {finding.memories[0].id for finding in leaving}
        for finding in leaving:
            name = os.path.basename(finding.path)
            readers = [note.memory for note in self._notes.by_number.values() if note.memory.id not in gone]
            kinds = RULE_TYPES if finding.code == Code.ARCHIVE else ()  # a fold turns their links
            rules = (m for m in readers if m.kind == MemoryKind.INSTRUCTIONS or m.type in kinds)
            naming = (file_of(m) for m in rules if re.search(rf"(?<![\w(-]){re.escape(name)}", m.body))
            if reader := next(naming, in_code.get(name)):
                self._flag(finding, f"{reader} names this file, and may rely on it.")

    def _flag_much_new_text(self) -> None:
        room = max(NEW_TEXT_SHARE * sum(len(memory.body) for memory in self.results.values()), NEW_TEXT_CHARS)
        for finding in {finding.id: finding for finding in self.findings.values()}.values():
            room -= sum(map(len, finding.new_texts))
            if finding.new_texts and room < 0:
                self._flag(finding, "The model has worded much of these notes itself.")

    def _rehook_all(self) -> None:
        leaving = {finding.memories[0].id for finding in self.findings.values() if _removes(finding)}
        latest = {o.note: (name, o) for name, o in self._operations.items() if isinstance(o, op.Rehook)}
        for name, rehook in latest.values():
            try:
                draft = CheckedOperation(Code.REHOOK, self._notes.note(rehook.note), name=name, why=rehook.why)
                if draft.note.memory.id not in leaving:
                    self._rehook(draft, rehook)
                    self._add(Code.REHOOK, [draft])
            except Refused as refusal:
                self.refusals[name] = refusal

    def _rehook(self, draft: CheckedOperation, rehook: op.Rehook) -> None:
        """Give the draft its steps. The new texts are held to the note as the other operations leave it."""
        memory = draft.note.memory
        after = self.results.get(memory.id)
        if not (draft.note.is_due or after) or not draft.note.is_whole:
            raise Refused("The note is not due, or is shown in part.")
        source = f"{memory.title}\n{memory.index_line or ''}\n{text_of(after or memory)}"
        old = {"title": "", "hook": hook_of(memory)} if has_own_line(memory) else {}
        if "description" in self._folder.store.editable(memory):
            old["description"] = memory.description or ""
        new = dict.fromkeys(("title", "hook", "description"), "")
        for what, text in old.items():
            if one_line(getattr(rehook, what)) not in ("", text):
                new[what] = draft.wording(getattr(rehook, what), source, what)
                draft.evidence += [f"Old {what}: {text}"] if text else []
                draft.evidence.append(f"New {what}: {new[what]}")
        if any(new.values()):
            draft.steps.append(Rehook(memory.id, old_hook=hook_of(memory), **new))
        if memory.unindexed and rehook.hook:
            draft.steps.append(AddToIndex(memory.id))
            draft.checks.append(Check(False, "It adds a line to the index, and what an agent loads is your choice."))
        if not draft.steps:
            raise Refused("It changes nothing, or the note has no line or description of its own.")

    def leaving(self) -> Iterator[tuple[Note, int]]:
        """Yield the spans that an archive or a condense would take out of live memory."""
        for note, drafts in grouped(self._checker.drafts, lambda draft: draft.note).items():
            is_archived = any(draft.code == Code.ARCHIVE for draft in drafts)
            dropped = {span for draft in drafts if draft.code == Code.CONDENSE for span in draft.gone}
            handled = {span for draft in drafts if draft.code != Code.CONDENSE for span in draft.gone}
            yield from ((note, span) for span in note.shown if (is_archived or span in dropped) and span not in handled)

    def rejected(self) -> Iterator[Finding]:
        """Yield a finding without a fix for each refused operation."""
        for name, why in self.refusals.items():
            memories = [note.memory for note in filter(None, [self._subject(name)])]
            kind = name.rpartition("-")[0]
            message = f"{why} ({memories[0].title})" if memories else str(why)
            finding = propose(
                Source.DREAM,
                Code.CONDENSE if kind == "mend" else Code(kind),
                memories,
                self._notes.safe(message),
                by_model=True,
                invents=isinstance(why, Invented),
            )
            yield replace(finding, id=short_id(finding.id, name))

    def _subject(self, name: str) -> Note | None:
        note = self._notes.by_number.get(op.subject(self._operations[name]))
        return note if note and note.memory.kind != MemoryKind.INSTRUCTIONS else None

    def _refuse(self, drafts: Sequence[CheckedOperation], why: str) -> None:
        self.refusals |= {draft.name: Refused(why) for draft in drafts}

    def _flag(self, finding: Finding, why: str) -> None:
        flagged = replace(finding, checks=(*finding.checks, Check(False, why)))
        self.findings |= {name: flagged for name, found in self.findings.items() if found.id == finding.id}


def _require_due(draft: CheckedOperation) -> None:
    if not any(note.is_due for note in (draft.note, *draft.cited)):
        raise Refused("It involves no note that is due.")


def _label(code: Code, drafts: Sequence[CheckedOperation], steps: Sequence[Step]) -> str:
    subject = f"'{drafts[0].note.memory.title}'"
    homes = ", ".join(dict.fromkeys(_title(draft.home) for draft in drafts if draft.home))
    if code in (Code.FOLD, Code.CREATE):
        return f"{'Fold' if isinstance(steps[-1], Fold) else 'Move part of'} {subject} into {homes}"
    return f"{VERBS.get(code, 'Ask about')} {subject}" + (f", after moving text to {homes}" if homes else "")


def _identity(finding: Finding, drafts: Sequence[CheckedOperation]) -> str:
    """Return an id that rests on the spans, so that a rejection outlasts other wording and edits elsewhere."""
    subject, steps = finding.memories[0], [step for draft in drafts for step in draft.steps]
    if finding.code in (Code.ARCHIVE, Code.REHOOK, Code.DATES):
        return digest(finding.code, [subject])
    marks = [key for step in steps if isinstance(step, Cut | Move) for key in step.spans]
    marks += [f"{step.span} {step.old}" for step in steps if isinstance(step, Reword)]
    marks += [key for draft in drafts for key in draft.marks]
    return short_id(finding.code, subject.id, *sorted(set(marks)))


def _removes(finding: Finding) -> bool:
    is_fold = any(isinstance(step, Fold) for choice in finding.options for step in choice.steps)
    return finding.code == Code.ARCHIVE or is_fold


def _target(home: Note | NewHome) -> str | NewHome:
    return home.memory.id if isinstance(home, Note) else home


def _title(home: Note | NewHome) -> str:
    return f"'{home.memory.title}'" if isinstance(home, Note) else f"the new '{home.name}'"
