"""Choosing which lines of a full index to park."""

import asyncio
from collections.abc import Collection

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding

from memtui.doctor.index_budget import IndexBudget, bar
from memtui.engine import inbox, operations
from memtui.review.finding import Code
from memtui.search.selection import Selection
from memtui.secrets import redact
from memtui.stores.abilities import measure_index
from memtui.stores.parking import entries, split
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.base_app import BaseApp
from memtui.tui.screens.dialogs import Dialog
from memtui.tui.styles import cell
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.rows import Rows


async def choose_and_park(app: BaseApp, budget: IndexBudget, proposed: Collection[str]) -> None:
    """Let the user change the proposed lines, and park what they choose."""
    found = await asyncio.to_thread(inbox.waiting, app.engine, Selection(budget.project), quick=True)
    finished = [
        finding
        for finding in found
        if finding.code == Code.ARCHIVE and finding.collection.root == budget.collection.root
    ]
    if chosen := await app.ask(ParkingDialog(budget, proposed, len(finished))):
        await asyncio.to_thread(inbox.keep_waiting, app.engine, finished)
        await app.change(*operations.park_entries(app.engine, budget.collection, budget.project, chosen))


class ParkingDialog(Dialog[list[str]]):
    """Answers with the texts of the index entries to park."""

    AUTO_FOCUS = "Rows"
    HINT = "space parks or keeps · enter applies · esc cancels"
    BINDINGS = [Binding("space", "toggle_line"), Binding("enter", "apply")]

    def __init__(self, budget: IndexBudget, proposed: Collection[str], finished: int) -> None:
        """`finished` counts the notes that the Inbox offers to archive."""
        super().__init__("Park these lines?")
        self._budget, self._finished = budget, finished
        self._entries = sorted(entries(budget.text), key=lambda entry: entry.item.text not in proposed)
        self._going = {entry for entry in self._entries if entry.item.text in proposed}
        self.rows, self._meter = Rows(self._draw, "choices"), Line(self._draw_meter)

    def compose(self) -> ComposeResult:
        with self.frame() as frame:
            frame.add_class("large")
            yield self._meter
            yield Line(
                lambda width: cell(
                    "A parked line moves to a second index, which the agent reads only on demand.", width, "muted"
                )
            )
            if self._finished:
                notes = counted(self._finished, "finished note")
                advice = f"Or archive {notes} first: esc, then {keys.of('inbox')} for the Inbox."
                yield Line(lambda width: cell(advice, width, "accent"))
            yield self.rows

    def on_mount(self) -> None:
        self.rows.fill(len(self._entries))

    def _draw(self, index: int, width: int) -> Text:
        entry = self._entries[index]
        mark = cell("park", 6, "warning") if entry in self._going else cell("keep", 6, "muted")
        return Text.assemble(mark, cell(redact(entry.item.text), width - 6))

    def _draw_meter(self, width: int) -> Text:
        load = measure_index(
            self.app.engine.stores[self._budget.collection.store], split(self._budget.text, self._going)[0]
        )
        state = ("fits", "good") if load.fits else ("still too long", "bad")
        counts = f"{len(self._going):,} of {len(self._entries):,} parked  "
        return Text.assemble(counts, (f"{bar(load, 16)} {load.share:.0%} {state[0]}", state[1]))

    def action_toggle_line(self) -> None:
        self._going ^= set(self._entries[self.rows.cursor : self.rows.cursor + 1])
        self.rows.action_step(1)
        self.rows.refresh()
        self._meter.refresh()

    def action_apply(self) -> None:
        self.dismiss([entry.item.text for entry in self._going])
