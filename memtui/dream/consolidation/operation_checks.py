"""Check each operation by itself, and turn it into steps."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, singledispatchmethod

from memtui.dream.consolidation import operations as op
from memtui.dream.consolidation.checked_operation import CheckedOperation
from memtui.dream.consolidation.folders import DreamFolder
from memtui.dream.consolidation.guards import Refused, dangling, without_opening
from memtui.dream.consolidation.notes import Cited, Note, Notes, shortened_masks
from memtui.dream.consolidation.relative_dates import date_fix
from memtui.dream.consolidation.repository_queries import UNKNOWN, ProbeResult
from memtui.language.compare import NEGATION
from memtui.language.dates import written_dates
from memtui.language.polarity import reverses
from memtui.language.tokens import share, stems
from memtui.language.work_status import states_rule
from memtui.markdown.links import without_targets
from memtui.memory import RULE_TYPES, Fields, MemoryKind
from memtui.review.finding import Check, Code
from memtui.review.span_steps import Cut, Lead, Move, Need, NewHome, Promote, Save
from memtui.review.steps import Archive, Create
from memtui.secrets import find_secrets
from memtui.text import one_line

NAME = re.compile(r"[^\W_][\w -]{0,79}")
COMMON = 0.1  # of a batch's spans; a word that more of them hold ties no two together
RESTATED = 0.8  # of a new sentence's words, in the one that it restates
COVERED = 0.3  # of a repeat's words, in what is said to cover it
KNOWN = 0.7  # of a distilled memory's words, in one that exists or was trashed


class OperationChecker:
    """Takes a batch's operations in the order of `operations.KINDS`."""

    def __init__(self, folder: DreamFolder, notes: Notes, probes: dict[int, ProbeResult]) -> None:
        self.folder, self.notes, self._probes = folder, notes, probes
        self.drafts: list[CheckedOperation] = []
        self.homes: dict[str, NewHome] = {}
        self._needed: dict[Note, set[int]] = {}

    def gone(self, note: Note) -> set[int]:
        """Return the spans that the operations so far take from a note."""
        return {span for draft in self.drafts if draft.note is note for span in draft.gone}

    @singledispatchmethod
    def draft(self, operation: op.Operation) -> CheckedOperation | None:
        """Return an operation's draft, or None if it has no steps of its own. Raises Refused."""
        return None

    @draft.register
    def _create(self, create: op.Create) -> None:
        name = self._new_name(create.name, create.type)
        title, description, hook = map(one_line, (create.title, create.description, create.hook))
        self.homes[name] = NewHome(name, create.type, title, description, hook, self.folder.lists_its_notes)

    @draft.register
    def _fold(self, fold: op.Fold) -> CheckedOperation:
        note = self._whole(op.subject(fold))
        moved, repeats = self.notes.within(note, fold.move), self.notes.within(note, fold.repeats)
        repeats = Cited(note, [span for span in repeats.spans if span not in moved.spans])
        home = self.homes.get(one_line(fold.new_home).removesuffix(".md")) if fold.new_home else self._whole(fold.home)
        if home is None or home is note or (isinstance(home, Note) and home.memory.kind != MemoryKind.MEMORY):
            raise Refused("Its home is neither another note nor one that you create.")
        if note.memory.kind == MemoryKind.INDEX_LINE and moved.text.startswith("|"):
            raise Refused("It is a row of a table in the index, and would arrive without the table's header.")
        draft = CheckedOperation(Code.FOLD, note, gone={*moved.spans, *repeats.spans}, home=home)
        draft.cited += [home] if isinstance(home, Note) else []
        if repeats.spans:
            draft.steps.append(Cut(note.memory.id, repeats.keys))
            draft.evidence.append(repeats.quote("Dropped as a repeat"))
            covering = self._rest_on(draft, fold.covered_by, "Said by")
            if doubted := _uncovered(repeats, covering):
                draft.checks.append(
                    Check(False, f"This may be no repeat: '{shortened_masks(one_line(doubted))[:200]}'")
                )
        if moved.spans:
            source = "\n".join([note.text, home.text if isinstance(home, Note) else home.description])
            heading = draft.wording(fold.heading.lstrip("# "), source, "heading", is_label=True) or note.memory.title
            lead = draft.wording(fold.lead, source, "lead")
            if without_opening(note.outline, moved.spans) and not lead:
                raise Refused("It moves part of a paragraph without its opening, which needs a lead.")
            above = written_dates(" ".join(note.outline.headings(moved.spans[0])[:1]))
            heading += f" ({above[0]})" if above and not written_dates(f"{heading} {moved.text}") else ""
            target = home.memory.id if isinstance(home, Note) else home
            draft.steps += [
                Cut(note.memory.id, moved.keys, moved=True),
                Move(note.memory.id, moved.keys, target, heading, lead),
            ]
            draft.evidence.append(moved.quote("Moves"))
        return draft

    @draft.register
    def _correct(self, correct: op.Correct) -> CheckedOperation:
        note = self._whole(op.subject(correct))
        struck = self.notes.within(note, correct.strike)
        draft = CheckedOperation(Code.CORRECT, note, evidence=[struck.quote("Was")])
        overruling = self._rest_on(draft, correct.by, "Now", stays=not correct.replacement)
        if any(cited.note is note and set(cited.spans) & set(struck.spans) for cited in overruling):
            raise Refused("A passage cannot overrule itself.")
        said = "\n".join(cited.context for cited in overruling)
        text = draft.wording(correct.replacement, f"{struck.context}\n{said}", "replacement")
        draft.evidence += [f"New text: {text}"] if text else []
        if correct.old:
            draft.mend(struck, correct.old, text)
        else:
            draft.strike(struck, text, self.gone(note))
        if self._are_unrelated(struck.context, overruling):
            draft.checks.append(Check(False, "The two passages share no telling word."))
        days = [cited.day for cited in overruling if cited.note.memory.kind != MemoryKind.INSTRUCTIONS]
        if struck.day and days and all(day and day < struck.day for day in days):
            draft.checks.append(Check(False, "What overrules it is dated earlier."))
        if not correct.old and _is_turned_round(text, overruling):
            draft.checks.append(Check(False, "The new sentence may say the opposite of its source."))
        return draft

    @draft.register
    def _refute(self, refute: op.Refute) -> CheckedOperation:
        note = self._whole(refute.span.note)
        span, result = self.notes.within(note, [refute.span]), self._probes.get(refute.probe)
        if result is None or result.answer == UNKNOWN:
            raise Refused(f"There is no result of a probe {refute.probe}.")
        said = one_line(self.notes.safe(f"{result.question}: {result.answer}"))
        draft = CheckedOperation(Code.REFUTE, note, evidence=[span.quote("Was"), f"The repository, on {said[:400]}"])
        new = draft.wording(refute.new, "\n".join([span.text, *(p.facts for p in self._probes.values())]), "new text")
        draft.mend(span, refute.old, new)
        draft.evidence.insert(1, f"New text: '{one_line(refute.old)}' becomes '{new}'")
        return draft

    @draft.register
    def _archive(self, archive: op.Archive) -> CheckedOperation:
        note = self._whole(archive.note)
        draft = CheckedOperation(Code.ARCHIVE, note, [Archive(note.memory.id)])
        # A rule goes only because it lives on elsewhere.
        is_rule = note.memory.type in RULE_TYPES and not any(d.note is note and d.home for d in self.drafts)
        elsewhere = [passage for passage in archive.evidence if passage.note != note.number]
        if is_rule and not elsewhere:
            raise Refused("A rule needs evidence from another note or from the instructions, or a fold of what holds.")
        evidence = self._rest_on(draft, elsewhere if is_rule else archive.evidence, "It says", stays=is_rule)
        if is_rule and self._are_unrelated(note.text, evidence):
            draft.checks.append(Check(False, "The rule and the evidence share no telling word."))
        return draft

    @draft.register
    def _condense(self, condense: op.Condense) -> CheckedOperation:
        note = self.notes.note(condense.note)
        outline, taken = note.outline, self.gone(note)
        dropped = set(self.notes.within(note, condense.drop).spans) - self._needed.get(note, set()) - taken
        dropped -= dangling(outline, dropped | taken)
        dropped -= note.outline.without(dropped | taken)  # what introduces text that stays
        if dropped and not note.outline.without(dropped):
            raise Refused("It would leave nothing. Archive the note instead.")
        draft = CheckedOperation(
            Code.CONDENSE, note, [Cut(note.memory.id, Cited(note, sorted(dropped)).keys)], gone=dropped
        )
        lead, top = draft.wording(condense.lead, note.text, "lead"), self.notes.within(note, condense.top)
        staying = note.outline.without(dropped | taken) - set(outline.title)
        first = outline.with_structure(staying.intersection(top.spans)) & staying
        if first & outline.with_structure(staying - first) or without_opening(outline, first):
            first = set()  # part of a section would leave its heading doubled
        if not (dropped or first):
            raise Refused("It drops nothing that can go.")
        if lead or first:
            draft.steps.append(Lead(note.memory.id, lead, Cited(note, sorted(first)).keys))
        return draft

    @draft.register
    def _mend(self, mend: op.Mend) -> CheckedOperation:
        note = self.notes.note(mend.span.note)
        span, draft = self.notes.within(note, [mend.span]), CheckedOperation(Code.CONDENSE, note)
        new, old = draft.wording(mend.new, note.text, "new text"), mend.old or span.text
        draft.mend(span, old, new)
        if NEGATION.search(without_targets(old)) and not NEGATION.search(new):
            draft.checks.append(Check(False, f"It takes a negation out of a sentence that stays: '{one_line(old)}'"))
        return draft

    @draft.register
    def _dates(self, dates: op.Dates) -> CheckedOperation:
        note = self._whole(dates.note)
        step, checks = date_fix(note.memory)
        return CheckedOperation(Code.DATES, note, [step], checks=checks)

    @draft.register
    def _promote(self, promote: op.Promote) -> CheckedOperation:
        note = self._whole(op.subject(promote))
        rule, own = self.notes.within(note, promote.passages), note.memory.id
        if without_opening(note.outline, rule.spans) or dangling(note.outline, rule.spans):
            raise Refused("It must take whole paragraphs.")
        draft = CheckedOperation(Code.PROMOTE, note, evidence=[rule.quote("Moves")])
        heading = draft.wording(promote.heading.lstrip("# "), note.text, "heading", is_label=True)
        draft.steps = [
            Cut(own, rule.keys, moved=True),
            Promote(own, rule.keys, self.folder.rules_file, heading or "Rules"),
        ]
        draft.steps.append(Save(own) if note.outline.without(rule.spans) else Archive(own))
        draft.checks.append(Check(False, f"It writes to {self.folder.rules_file}, which may reach colleagues."))
        return draft

    @draft.register
    def _ask(self, ask: op.Ask) -> CheckedOperation:
        sides = [cited for passage in ask.passages[:6] for cited in self.notes.cited([passage])]
        own = [cited.note for cited in sides if cited.note.memory.kind != MemoryKind.INSTRUCTIONS]
        if not own or not ask.question.strip():
            raise Refused("It needs a question, and a passage of a note.")
        evidence, marks = [cited.quote("It says") for cited in sides], [key for cited in sides for key in cited.keys]
        return CheckedOperation(Code.ASK, own[0], cited=own[1:], evidence=evidence, marks=marks)

    @draft.register
    def _distil(self, distil: op.Distil) -> CheckedOperation:
        name, sources = self._new_name(distil.name, distil.type), self.notes.cited(distil.passages)
        if not sources or any(cited.note.memory.kind != MemoryKind.JOURNAL for cited in sources):
            raise Refused("It needs passages of journal entries.")
        outlines = ((cited.note.outline, cited.spans) for cited in sources)
        body = "\n\n".join(outline.render(outline.with_structure(spans, headings=False)) for outline, spans in outlines)
        if find_secrets(body):
            raise Refused("It would copy what may be a secret.")
        topic = stems(body)
        for memory, has in self.folder.known:
            if share(topic, has) >= KNOWN and len(has) <= 10 * len(topic):
                raise Refused(f"A memory says it already, and is {memory.status}.")
        draft = CheckedOperation(Code.DISTIL, sources[0].note, cited=[cited.note for cited in sources[1:]])
        draft.marks = [key for cited in sources for key in cited.keys]
        description = draft.wording(distil.description, "\n".join(c.note.text for c in sources), "description")
        draft.steps.append(Create(self.folder.destination, Fields(name, description, distil.type, body=body)))
        return draft

    def _whole(self, number: int) -> Note:
        note = self.notes.note(number)
        if not note.is_whole:
            raise Refused(f"Note {number} is shown in part, so it can only be condensed.")
        return note

    def _new_name(self, name: str, kind: str) -> str:
        name = one_line(name).removesuffix(".md")
        if not NAME.fullmatch(name) or self.folder.has_name(name):
            raise Refused("Its name is taken, or is not a few plain words.")
        if kind not in self.folder.types:
            raise Refused(f"Its type is not one of: {', '.join(self.folder.types)}.")
        return name

    def _rest_on(
        self, draft: CheckedOperation, passages: Sequence[op.Passage], label: str, *, stays: bool = True
    ) -> list[Cited]:
        """Add evidence to a draft, and with `stays` the steps that hold it to that text staying live."""
        found = self.notes.cited(passages)
        if not found:
            raise Refused("It cites no passage that bears it out.")
        for cited in found:
            draft.evidence.append(cited.quote(label))
            if cited.note.memory.kind != MemoryKind.INSTRUCTIONS:
                draft.cited.append(cited.note)
                if stays:
                    # A heading's words matter little, and it goes when its section moves.
                    said = cited.without_headings()
                    draft.steps.append(Need(cited.note.memory.id, said.keys))
                    self._needed.setdefault(cited.note, set()).update(said.spans)
        return found

    def _are_unrelated(self, text: str, evidence: Sequence[Cited]) -> bool:
        return all(self._common.issuperset(stems(text) & stems(cited.context)) for cited in evidence)

    @cached_property
    def _common(self) -> set[str]:
        spans = [note.visible(span) for note in self.notes.by_number.values() for span in note.shown]
        counts = Counter(stem for text in spans for stem in stems(text))
        return {stem for stem, count in counts.items() if count > max(COMMON * len(spans), 10)}


def _is_turned_round(text: str, sources: Sequence[Cited]) -> bool:
    """Return whether a text has the words of one of these spans, and may say the opposite."""
    spans = (cited.note.visible(span) for cited in sources for span in cited.spans)
    return any(share(stems(text), stems(span)) >= RESTATED and reverses(span, text) for span in spans)


def _uncovered(repeats: Cited, covering: Sequence[Cited]) -> str | None:
    """Return the repeats if they have few of the covering words, or else one rule among them that has."""
    known = stems("\n".join(cited.context for cited in covering))
    rules = list(filter(states_rule, map(repeats.note.visible, repeats.spans)))
    unlike = (text for text in (repeats.text, *rules) if stems(text) and share(stems(text), known) < COVERED)
    return next(unlike, None) or next((rule for rule in rules if _is_turned_round(rule, covering)), None)
