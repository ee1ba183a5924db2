"""The journal: every change made through memtui, with its diff."""

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.changes.diff import diff_of
from memtui.changes.journal import Operation
from memtui.engine.describe import age
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.flows.organising import undo
from memtui.tui.look import cell, plain
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.diff import diff_view


class JournalScreen(SplitScreen[Operation]):
    HEADING = "Journal"
    EMPTY = "Nothing has been changed yet.\nEvery change is listed here, and can be undone."
    KEYS = keys.KEYS["Journal"]
    BINDINGS = keys.bindings(KEYS)

    def load(self) -> list[Operation]:
        return self.engine.journal.operations()

    def row(self, item: Operation, width: int) -> Text:
        facts = f" {'undone' if item.undone else item.actor:<8}{age(item.time):>4}"
        summary = cell(item.summary, width - len(facts) - 5, "dim strike" if item.undone else "")
        return Text.assemble((f"{item.id:>4} ", "muted"), summary, (facts, "muted"))

    def describe(self, item: Operation) -> RenderableType:
        edits = self.engine.journal.edits(item.id)
        facts = f"operation {item.id} · {item.actor} · {age(item.time, short=False)}" + " · undone" * item.undone
        return Group(
            plain(item.summary, "bold"), plain(facts, "muted"), Text(), diff_view(diff_of(edits.files, edits.rows))
        )

    def summary(self) -> Text:
        return Text(counted(len(self.items), "operation"))

    async def action_undo(self) -> None:
        await self.act(lambda item: undo(self.app.browser, item.id))
