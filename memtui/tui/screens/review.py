"""Deciding on the findings that wait. Nothing is written before Apply, and one undo reverses it all."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.engine import review
from memtui.engine.drafts import Draft, Subject, kept_for
from memtui.errors import EXPECTED, MemtuiError
from memtui.memory import Fields
from memtui.review.finding import Code, Decision, Finding, accepted, answering, keeping
from memtui.review.outcome import Outcome
from memtui.review.steps import Create
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import message, plain
from memtui.tui.screens.dialogs import Prompt, Question
from memtui.tui.screens.form import Form
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.finding import finding_view
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.review_rows import Heading, finding_row, heading_row, listed

SETTLE_SECONDS = 0.3  # after a decision, before the outcome is worked out again


class ReviewScreen(SplitScreen[Heading | Finding]):
    HEADING = "Review"
    KEYS = keys.KEYS["Review"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self, findings: list[Finding], model: str | None, resumed: Draft | None = None) -> None:
        super().__init__()
        self.items = listed(findings)
        self.findings = [item for item in self.items if isinstance(item, Finding)]
        self.decisions = {
            finding.id: accepted(finding) for finding in findings if finding.safe and not finding.by_model
        }
        self.rows.cursor = 1
        self._model, self._resumed = model, resumed
        self._touched = False
        self._drafts: dict[str, Draft] = {}  # by finding: the typed text of a decision, until it is applied
        self._outcome: tuple[str, Outcome] | None = None

    def subheadings(self) -> list[Line]:
        return [Line(self._outcome_line, "outcome")]

    def on_mount(self) -> None:
        self.call_after_refresh(self._resume)
        self.run_worker(self._measure(0), group="outcome", exclusive=True)

    async def _resume(self) -> None:
        if self._resumed:
            wanted = self._resumed.subject.finding
            self.rows.move_to(self.items.index(next(item for item in self.findings if item.id == wanted)))
            await self.action_combine()

    def on_unmount(self) -> None:
        for draft in self._drafts.values():
            draft.release()

    def discard_drafts(self) -> None:
        for draft in self._drafts.values():
            draft.discard()

    def refill(self) -> None:
        self.redraw()

    @property
    def unsaved(self) -> str:
        return "decisions" * self._touched

    @property
    def finding(self) -> Finding | None:
        return self.item if isinstance(self.item, Finding) else None

    @property
    def group(self) -> list[Finding]:
        """The findings of the kind that the cursor is in."""
        return [finding for finding in self.findings if self.item and finding.code == self.item.code]

    def row(self, item: Heading | Finding, width: int) -> Text:
        if isinstance(item, Heading):
            return heading_row(item, self.decisions)
        return finding_row(item, self.decisions.get(item.id), width)

    def summary(self) -> Text:
        decided = f"{len(self.decisions)} of {len(self.findings)} decided"
        return Text.assemble(plain(f"{self._model} · " * bool(self._model), "muted"), decided)

    def offered_keys(self) -> tuple[keys.Key, ...]:
        finding = self.finding
        hidden, labels = {"keep(0)", "keep(1)"}, {"combine": "edit"}
        if finding and finding.code == Code.SIMILAR:
            hidden, labels = {"accept", "accept_alike"}, {"reject": "distinct"}
        elif finding and finding.code == Code.ASK:
            hidden, labels = hidden | {"accept_alike"}, {"accept": "answer"}
        hidden |= set() if finding and finding.draft else {"combine"}
        labels |= {"accept_alike": "group", "accept_checked": "all unflagged", "next_open": "next"}
        offered = (key for key in self.KEYS if key.action not in hidden)
        return tuple(key._replace(label=labels.get(key.action, key.label)) for key in offered)

    def describe(self, item: Heading | Finding) -> RenderableType:
        if isinstance(item, Heading):
            routine = sum(finding.is_routine for finding in item.findings)
            offer = f"a accepts the {routine:,} that are not flagged. " * bool(routine) + "x rejects all that are open."
            return Group(plain(item.title, "bold"), plain(item.meaning), Text(), plain(offer, "muted"))
        decision = self.decisions.get(item.id)
        usual = item.options[0] if len(item.options) == 1 else None
        return finding_view(self.engine, item, (decision and decision.option) or usual)

    async def _measure(self, delay: float) -> None:
        """Work out the outcome of the decisions or, before the first, of accepting all that has one fix."""
        await asyncio.sleep(delay)
        label, chosen = "As decided", dict(self.decisions)
        if not self._touched:
            usual = (finding for finding in self.findings if len(finding.options) == 1 and finding.code != Code.PROMOTE)
            label, chosen = "In all", {finding.id: accepted(finding) for finding in usual}
        decisions = [chosen.get(finding.id, Decision(finding, None)) for finding in self.findings]
        with suppress(*EXPECTED):  # Apply meets the same error, and shows it
            self._outcome = label, await asyncio.to_thread(review.outcome, self.engine, decisions)
        self.query(Line).refresh()

    def _outcome_line(self, width: int) -> Text:
        if not self._outcome:
            return Text()
        label, outcome = self._outcome
        figures = outcome.figures()
        while figures[1:] and len(f" {label}: {', '.join(figures)}") > width:
            figures.pop()
        return Text.assemble(
            (f" {label}: ", "muted"), (", ".join(figures), "warning" if outcome.removes_much else "bold")
        )

    def _changed(self) -> None:
        self._touched = True
        self.run_worker(self._measure(SETTLE_SECONDS), group="outcome", exclusive=True)
        self.redraw()

    def action_next_open(self) -> None:
        self._go_to_open(after=self.rows.cursor)

    def _go_to_open(self, after: int) -> None:
        """Go to the next finding that is not decided, starting again from the top."""
        for place in (*range(after + 1, len(self.items)), *range(after + 1)):
            if isinstance(item := self.items[place], Finding) and item.id not in self.decisions:
                is_another_group = item not in self.group
                self.rows.move_to(place)
                if is_another_group:  # show the whole group before a key accepts it
                    self.rows.slide_to(place - 1)
                return

    def action_zoom(self) -> None:
        self.toggle_class("zoomed")
        (self.page if self.has_class("zoomed") else self.rows).focus()

    async def action_close(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
        else:
            await super().action_close()

    async def _decide(self, finding: Finding, decision: Decision) -> None:
        """The same key again takes a decision back. One that would replace typed text asks first."""

        async def replace_typed(item: object) -> None:
            explanation = "You typed a text for this one, and another decision would drop it."
            if await self.app.ask(Question("Discard your text?", explanation, "Discard", cancel="Keep it")):
                self._drafts.pop(finding.id).discard()
                self._record(decision)

        if finding.id in self._drafts:
            await self.act(replace_typed)
        elif self.decisions.get(finding.id) == decision:
            del self.decisions[finding.id]
            self._changed()
        else:
            self._record(decision)

    def _record(self, decision: Decision) -> None:
        self.decisions[decision.finding.id] = decision
        self.action_next_open()
        self._changed()

    def _decide_all(self, findings: Iterable[Finding], make: Callable[[Finding], Decision]) -> None:
        """Decide those that are open, and go to the group's exceptions. If none is open, take the decision back."""
        wanted = {finding.id: make(finding) for finding in findings}
        if wanted.keys() - self.decisions.keys():
            self.decisions = wanted | self.decisions
            self._go_to_open(after=self.items.index(self.group[0]) - 1)
        else:
            self.decisions = {key: made for key, made in self.decisions.items() if wanted.get(key) != made}
        self._changed()

    def action_accept_alike(self) -> None:
        """Accept the rest of the group that is not flagged or, if there is none, go on to the next group."""
        if routine := [finding for finding in self.group if finding.is_routine and finding.id not in self.decisions]:
            self._decide_all(routine, accepted)
        else:
            self._go_to_open(after=self.items.index(self.group[-1]))

    def action_accept_checked(self) -> None:
        self._decide_all((finding for finding in self.findings if finding.is_routine), accepted)

    async def action_keep(self, side: int) -> None:
        if (pair := self.finding) and pair.code == Code.SIMILAR:
            await self._decide(pair, Decision(pair, keeping(pair.memories[side], pair.memories)))
        else:
            self.app.tell("This is not a pair to choose from: a accepts it, x rejects it.", warning=True)

    async def action_accept(self) -> None:
        if not (finding := self.finding):
            self._decide_all((member for member in self.group if member.is_routine), accepted)
        elif finding.code == Code.SIMILAR:
            self.app.tell("For this pair, 1 or 2 keeps one, c combines them, x marks them distinct.", warning=True)
        elif finding.code == Code.ASK:
            await self.action_combine()
        else:
            await self._decide(finding, accepted(finding))

    async def action_reject(self) -> None:
        if finding := self.finding:
            await self._decide(finding, Decision(finding, None))
        else:
            self._decide_all(self.group, lambda finding: Decision(finding, None))

    async def action_combine(self) -> None:
        if finding := self.finding:
            await self.act(lambda item: self._answer(finding) if finding.code == Code.ASK else self._combine(finding))

    async def _answer(self, question: Finding) -> None:
        subject = Subject(f"Answer: {question.message}", Fields(body=""), question.memories[0].id, None, question.id)
        draft = self._drafts.get(question.id) or self._kept_draft(subject)
        prompt = Prompt("Your answer", "\n".join((question.message, *question.evidence)), draft.recovered().body or "")
        if (answer := await self.app.ask(prompt)) and answer.strip():
            self._drafts[question.id] = draft
            draft.write(Fields(body=answer))
            self._record(answering(question, answer))

    async def _combine(self, item: Finding) -> None:
        if item.draft is None:
            raise MemtuiError("This finding has no text to edit. Apply it, and then edit the memory.")
        to = next((step.to for step in item.options[0].steps if isinstance(step, Create)), None)
        title = ", ".join(memory.title for memory in item.memories) or item.draft.name
        subject = Subject(f"Review: {title}", item.draft, item.memories[0].id if item.memories else "", to, item.id)

        async def decide(form: Form, fields: Fields) -> bool:
            decision = Decision(item, item.options[0].with_draft(fields))
            await asyncio.to_thread(review.preview, self.engine, decision)
            self._drafts.setdefault(item.id, Draft(self.engine.folders.data, subject)).write(fields)
            self.decisions[item.id] = decision
            return True

        earlier = self.decisions.get(item.id)
        draft = self._kept_draft(
            subject._replace(start=(earlier and earlier.option and earlier.option.draft) or item.draft)
        )
        types = self.engine.stores[(to or item.shelf).store].types
        if await self.app.ask(Form("Edit the text that will be kept", draft, types, decide)):
            self._record(self.decisions[item.id])

    def _kept_draft(self, subject: Subject) -> Draft:
        """Return the draft that an earlier visit left for a finding, or else a new one."""
        folder, resumed, self._resumed = self.engine.folders.data, self._resumed, None
        return resumed or kept_for(folder, finding=subject.finding) or Draft(folder, subject)

    async def action_apply(self) -> None:
        async def apply() -> None:
            report = await self.app.write(lambda: review.decide(self.engine, list(self.decisions.values())))
            for finding in report.applied:
                if finding.id in self._drafts:
                    self._drafts.pop(finding.id).discard()
            await asyncio.to_thread(self.engine.refresh)
            await self.dismiss()
            self.app.browser.reload()
            kept = [f"The text that you typed is kept: {keys.of('drafts')} opens it."] if self._drafts else []
            if left_out := [*report.errors, *report.skipped, *kept]:
                await self.app.ask(Question("Some were left out", message("\n".join(left_out)), cancel="Close"))
            done = f"Applied {counted(len(report.applied), 'finding')}, rejected {len(report.rejected)}."
            self.app.tell(done + self.app.undo_hint * bool(report.operations))

        if self.decisions:
            await self.app.start(apply)
        else:
            self.app.tell("Nothing is decided yet.", warning=True)
