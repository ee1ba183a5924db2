"""Deciding on the findings that wait. Nothing is written before Apply, and one undo reverses it all."""

import asyncio
from collections.abc import Callable

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from memtui.engine import review
from memtui.engine.describe import age, place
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

    def __init__(self, findings: list[Finding], model: str | None) -> None:
        # What needs a person comes first; the safe ones start out accepted.
        super().__init__()
        self.items = sorted(findings, key=lambda finding: finding.safe)
        self._model = model
        self.decisions = {
            finding.id: accepted(finding) for finding in findings if finding.safe and not finding.by_model
        }
        self._touched = False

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
        hidden = {"accept"} if item and _is_pair(item) else {"keep(0)", "keep(1)"}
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

    def _decide(self, make: Callable[[Finding], Decision]) -> None:
        """The same key again takes a decision back."""
        if item := self.item:
            self._touched = True
            if self.decisions.pop(item.id, None) != (decision := make(item)):
                self.decisions[item.id] = decision
                self.rows.action_step(1)
            self.redraw()

    def action_keep(self, side: int) -> None:
        if self.item and _is_pair(self.item):
            self._decide(lambda item: Decision(item, keeping(item.memories[side], item.memories)))
        else:
            self.app.tell("This is not a pair to choose from: a accepts it, x rejects it.", warning=True)

    def action_accept(self) -> None:
        if self.item and _is_pair(self.item):
            self.app.tell(
                "Choose for this pair: 1 or 2 keeps one, c combines them, x marks them distinct.", warning=True
            )
        else:
            self._decide(accepted)

    def action_reject(self) -> None:
        self._decide(lambda item: Decision(item, None))

    def action_accept_checked(self) -> None:
        checked = {item.id: accepted(item) for item in self.items if item.checked or item.safe}
        self.decisions, self._touched = checked | self.decisions, True
        self.redraw()

    async def action_combine(self) -> None:
        async def combine(item: Finding) -> None:
            async def keep_draft(form: Form, fields: Fields) -> bool:
                decision = Decision(item, item.options[0].with_draft(fields))
                await asyncio.to_thread(review.preview, self.engine, decision)
                self.decisions[item.id], self._touched = decision, True
                return True

            if item.draft is None:
                raise MemtuiError("This finding has no text to edit.")
            earlier = self.decisions.get(item.id)
            start = (earlier and earlier.option and earlier.option.draft) or item.draft
            types = self.engine.stores[
                next((s.to for s in item.options[0].steps if isinstance(s, Create)), item.shelf).store
            ].types
            await self.app.ask(Form("Edit the text that will be kept", start, types, keep_draft))

        await self.act(combine)

    async def action_apply(self) -> None:
        async def apply() -> None:
            report = await self.app.write(lambda: review.decide(self.engine, list(self.decisions.values())))
            await asyncio.to_thread(self.engine.refresh)
            await self.dismiss()
            self.app.browser.reload()
            if left_out := [*report.errors, *report.skipped]:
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
