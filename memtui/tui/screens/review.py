"""Deciding on a dream's proposals. Nothing is written before Apply, and one undo reverses it all."""

import asyncio
from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from memtui.engine import dreams
from memtui.engine.describe import age, place
from memtui.engine.dreams import Decision, Proposal
from memtui.errors import EXPECTED, MemtuiError
from memtui.memory import Fields, Memory
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import cell, message, plain
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.form import Form
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.diff import compared, diff_view

SIDE_CHARACTERS = 6000


class ReviewScreen(SplitScreen[Proposal]):
    HEADING = "Review"
    KEYS = keys.KEYS["Review"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self, proposals: list[Proposal], model: str | None) -> None:
        # What needs a person comes first; the safe ones start out accepted.
        super().__init__()
        self.items = sorted(proposals, key=lambda proposal: proposal.safe)
        self._model = model
        self.decisions = {proposal.id: Decision(proposal, "accept") for proposal in proposals if proposal.safe}
        self._touched = False

    def refill(self) -> None:
        self.redraw()

    @property
    def unsaved(self) -> str:
        return "decisions" * self._touched

    def row(self, item: Proposal, width: int) -> Text:
        verdict = self._verdict(item)
        titles = (" ↔ " if item.pair else ", ").join(memory.title for memory in item.memories)
        titles = titles or (item.draft and item.draft.name) or ""
        return Text.assemble(
            cell(verdict.plain, 12, str(verdict.style)), cell(item.kind, 14, "muted"), cell(titles, width - 26)
        )

    def _verdict(self, item: Proposal) -> Text:
        if (decision := self.decisions.get(item.id)) is None:
            return Text("· open", "muted")
        if decision.action == "reject":
            return Text("✗ distinct" if item.pair else "✗ reject", "bad")
        if decision.action == "keep":
            return Text("✓ left" if decision.keep == item.memories[0].id else "✓ right", "good")
        return Text("✓ combine" if item.pair else "✓ edited" if decision.fields else "✓ accept", "good")

    def summary(self) -> Text:
        return Text.assemble(
            plain(f"{self._model or 'no model'} · ", "muted"), f"{len(self.decisions)} of {len(self.items)} decided"
        )

    def offered_keys(self) -> tuple[keys.Key, ...]:
        item = self.item
        hidden = {"accept"} if item and item.pair else {"keep(0)", "keep(1)"}
        hidden |= set() if item and item.draft else {"combine"}
        hidden |= set() if any(proposal.checked for proposal in self.items) else {"accept_checked"}
        labels = {"reject": "distinct"} if item and item.pair else {"combine": "edit"}
        return tuple(
            key._replace(label=labels.get(key.action, key.label)) for key in self.KEYS if key.action not in hidden
        )

    def describe(self, item: Proposal) -> RenderableType:
        parts: list[RenderableType] = [message(item.reason, "bold")]
        parts += [
            plain(f"{'✓' if check.passed else '!'} {check.text}", "good" if check.passed else "warning")
            for check in item.checks
        ]
        if len(item.memories) == 2 and not item.safe:
            parts += [Text(), self._side_by_side(*item.memories)]
        elif item.by_model:
            parts += [plain(f"source: {memory.title} ({self._facts(memory)})", "muted") for memory in item.memories]
        decision, diff = self.decisions.get(item.id), "" if item.pair else item.diff
        if decision and (decision.keep or decision.fields):
            try:
                diff = dreams.preview(self.engine, decision)
            except EXPECTED as error:
                parts.append(message(f"! {error}", "bad"))
        return Group(*parts, *([Text(), diff_view(diff)] if diff else []))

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

    def _decide(self, make: Callable[[Proposal], Decision]) -> None:
        """The same key again takes a decision back."""
        if item := self.item:
            self._touched = True
            if self.decisions.pop(item.id, None) != (decision := make(item)):
                self.decisions[item.id] = decision
                self.rows.action_step(1)
            self.redraw()

    def action_keep(self, side: int) -> None:
        if self.item and self.item.pair:
            self._decide(lambda item: Decision(item, "keep", item.memories[side].id))
        else:
            self.app.tell("This is not a pair to choose from: a accepts it, x rejects it.", warning=True)

    def action_accept(self) -> None:
        if self.item and self.item.pair:
            self.app.tell(
                "Choose for this pair: 1 or 2 keeps one, c combines them, x marks them distinct.", warning=True
            )
        else:
            self._decide(lambda item: Decision(item, "accept"))

    def action_reject(self) -> None:
        self._decide(lambda item: Decision(item, "reject"))

    def action_accept_checked(self) -> None:
        checked = {item.id: Decision(item, "accept") for item in self.items if item.checked or item.safe}
        self.decisions, self._touched = checked | self.decisions, True
        self.redraw()

    async def action_combine(self) -> None:
        async def combine(item: Proposal) -> None:
            async def keep_draft(form: Form, fields: Fields) -> bool:
                decision = Decision(item, "accept", fields=fields)
                await asyncio.to_thread(dreams.preview, self.engine, decision)
                self.decisions[item.id], self._touched = decision, True
                return True

            if item.draft is None:
                raise MemtuiError("This proposal has no text to edit.")
            earlier = self.decisions.get(item.id)
            start = (earlier and earlier.fields) or item.draft
            types = self.engine.stores[(item.destination or item.memories[0]).store].types
            await self.app.ask(Form("Edit the text that will be kept", start, types, keep_draft))

        await self.act(combine)

    async def action_apply(self) -> None:
        async def apply() -> None:
            report = await self.app.write(lambda: dreams.decide(self.engine, list(self.decisions.values())))
            await asyncio.to_thread(self.engine.refresh)
            await self.dismiss()
            self.app.browser.reload()
            if left_out := [*report.errors, *report.skipped]:
                await self.app.ask(Question("Some were left out", message("\n".join(left_out)), cancel="Close"))
            done = f"Applied {counted(len(report.applied), 'proposal')}, rejected {len(report.rejected)}."
            self.app.tell(done + self.app.undo_hint * bool(report.operations))

        if self.decisions:
            await self.app.start(apply)
        else:
            self.app.tell("Nothing is decided yet.", warning=True)
