"""Deciding on the findings that wait. Nothing is written before Apply, and one undo reverses it all."""

import asyncio
from collections.abc import Callable

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memtui.engine import review
from memtui.engine.describe import age, place
from memtui.engine.drafts import Draft, Subject, kept_for
from memtui.errors import MemtuiError
from memtui.memory import Fields, Memory
from memtui.review.finding import Code, Decision, Finding, accepted, keeping
from memtui.review.steps import Create
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import cell, message, plain
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.form import Form
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.diff import compared
from memtui.tui.widgets.finding import finding_view

SIDE_CHARACTERS = 6000


class ReviewScreen(SplitScreen[Finding]):
    HEADING = "Review"
    KEYS = keys.KEYS["Review"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self, findings: list[Finding], model: str | None, resumed: Draft | None = None) -> None:
        # What needs a person comes first; the safe ones start out accepted.
        super().__init__()
        self.items = sorted(findings, key=lambda finding: finding.safe)
        self._model = model
        self.decisions = {
            finding.id: accepted(finding) for finding in findings if finding.safe and not finding.by_model
        }
        self._touched = False
        self._resumed = resumed
        self._drafts: dict[str, Draft] = {}  # by finding: the typed text of a decision, until it is applied

    def on_mount(self) -> None:
        self.call_after_refresh(self._resume)

    async def _resume(self) -> None:
        if self._resumed:
            self.rows.move_to([item.id for item in self.items].index(self._resumed.subject.finding))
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

    def row(self, item: Finding, width: int) -> Text:
        verdict = self._verdict(item)
        titles = (" ↔ " if _is_pair(item) else ", ").join(memory.title for memory in item.memories)
        titles = titles or (item.draft and item.draft.name) or ""
        return Text.assemble(
            cell(verdict.plain, 12, str(verdict.style)), cell(item.code, 14, "muted"), cell(titles, width - 26)
        )

    def _verdict(self, item: Finding) -> Text:
        if (decision := self.decisions.get(item.id)) is None:
            return Text("· open", "muted")
        if decision.option is None:
            return Text("✗ distinct" if _is_pair(item) else "✗ reject", "bad")
        if not _is_pair(item):
            return Text("✓ accept" if decision == accepted(item) else "✓ edited", "good")
        if decision.option.draft:
            return Text("✓ combine", "good")
        return Text("✓ left" if decision.option == keeping(item.memories[0], item.memories) else "✓ right", "good")

    def summary(self) -> Text:
        return Text.assemble(
            plain(f"{self._model or 'no model'} · ", "muted"), f"{len(self.decisions)} of {len(self.items)} decided"
        )

    def offered_keys(self) -> tuple[keys.Key, ...]:
        item = self.item
        hidden = {"accept", "accept_alike"} if item and _is_pair(item) else {"keep(0)", "keep(1)"}
        hidden |= set() if item and item.draft else {"combine"}
        hidden |= set() if any(finding.checked for finding in self.items) else {"accept_checked"}
        labels = {"reject": "distinct"} if item and _is_pair(item) else {"combine": "edit"}
        return tuple(
            key._replace(label=labels.get(key.action, key.label)) for key in self.KEYS if key.action not in hidden
        )

    def describe(self, item: Finding) -> RenderableType:
        sources: list[RenderableType] = []
        if len(item.memories) == 2 and not item.safe:
            sources = [Text(), self._side_by_side(*item.memories)]
        elif item.by_model:
            sources = [plain(f"source: {memory.title} ({self._facts(memory)})", "muted") for memory in item.memories]
        decision = self.decisions.get(item.id)
        usual = None if _is_pair(item) else item.options[0]
        return finding_view(self.engine, item, (decision and decision.option) or usual, *sources)

    def _facts(self, memory: Memory) -> str:
        return " · ".join((age(memory.modified), memory.store, place(memory)))

    def _side_by_side(self, left: Memory, right: Memory) -> Table:
        table = Table.grid(padding=(0, 3), expand=True)
        for _ in range(2):
            table.add_column(ratio=1, overflow="fold")
        table.add_row(
            *(Text.assemble((f"{n} ", "key"), plain(m.title, "bold")) for n, m in enumerate((left, right), 1))
        )
        table.add_row(*(plain(self._facts(memory), "muted") for memory in (left, right)))
        texts = ("\n\n".join(filter(None, (m.description, m.body[:SIDE_CHARACTERS]))) for m in (left, right))
        table.add_row(*compared(next(texts), next(texts)))
        return table

    async def _decide(self, make: Callable[[Finding], Decision]) -> None:
        """The same key again takes a decision back. One that would replace typed text asks first."""

        def decide(item: Finding) -> None:
            self._touched = True
            if self.decisions.pop(item.id, None) != (decision := make(item)):
                self.decisions[item.id] = decision
                self.rows.action_step(1)
            self.redraw()

        async def replace_typed(item: Finding) -> None:
            explanation = "You typed a text for this one, and another decision would drop it."
            if await self.app.ask(Question("Discard your text?", explanation, "Discard", cancel="Keep it")):
                self._drafts.pop(item.id).discard()
                del self.decisions[item.id]
                decide(item)

        if self.item and self.item.id in self._drafts:
            await self.act(replace_typed)
        elif self.item:
            decide(self.item)

    def action_accept_alike(self) -> None:
        if self.item and not _is_pair(self.item):
            alike = (item for item in self.items if item.code == self.item.code and item.id not in self.decisions)
            self.decisions |= {item.id: accepted(item) for item in alike if all(check.passed for check in item.checks)}
            self._touched = True
            self.redraw()

    async def action_keep(self, side: int) -> None:
        if self.item and _is_pair(self.item):
            await self._decide(lambda item: Decision(item, keeping(item.memories[side], item.memories)))
        else:
            self.app.tell("This is not a pair to choose from: a accepts it, x rejects it.", warning=True)

    async def action_accept(self) -> None:
        if self.item and _is_pair(self.item):
            self.app.tell(
                "Choose for this pair: 1 or 2 keeps one, c combines them, x marks them distinct.", warning=True
            )
        else:
            await self._decide(accepted)

    async def action_reject(self) -> None:
        await self._decide(lambda item: Decision(item, None))

    def action_accept_checked(self) -> None:
        checked = {item.id: accepted(item) for item in self.items if item.checked or item.safe}
        self.decisions, self._touched = checked | self.decisions, True
        self.redraw()

    async def action_combine(self) -> None:
        await self.act(self._combine)

    async def _combine(self, item: Finding) -> None:
        if item.draft is None:
            raise MemtuiError("This finding has no text to edit.")
        folder = self.engine.folders.data
        to = next((step.to for step in item.options[0].steps if isinstance(step, Create)), None)
        title = ", ".join(memory.title for memory in item.memories) or item.draft.name
        subject = Subject(f"Review: {title}", item.draft, item.memories[0].id if item.memories else "", to, item.id)

        async def decide(form: Form, fields: Fields) -> bool:
            decision = Decision(item, item.options[0].with_draft(fields))
            await asyncio.to_thread(review.preview, self.engine, decision)
            self._drafts.setdefault(item.id, Draft(folder, subject)).write(fields)
            self.decisions[item.id], self._touched = decision, True
            return True

        earlier = self.decisions.get(item.id)
        start = (earlier and earlier.option and earlier.option.draft) or item.draft
        draft = self._resumed or kept_for(folder, finding=item.id) or Draft(folder, subject._replace(start=start))
        self._resumed = None
        types = self.engine.stores[(to or item.shelf).store].types
        if await self.app.ask(Form("Edit the text that will be kept", draft, types, decide)):
            self.rows.action_step(1)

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


def _is_pair(finding: Finding) -> bool:
    """Whether it is a pair of look-alikes, on which a person must choose."""
    return finding.code == Code.SIMILAR
