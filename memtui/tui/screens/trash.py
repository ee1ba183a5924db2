"""The trash: ours and the owning tools' own."""

from rich.console import RenderableType
from rich.text import Text

from memtui.changes.history.vanished import unrestored
from memtui.changes.trash import Trashed
from memtui.engine import operations
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.flows.purging import confirm_and_purge
from memtui.tui.look import message
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.card import card
from memtui.tui.widgets.memory_row import memory_row


class TrashScreen(SplitScreen[Trashed]):
    HEADING = "Trash"
    EMPTY = "The trash is empty.\nWhat you trash, and what a dream removes, waits here."
    KEYS = keys.KEYS["Trash"]
    BINDINGS = keys.bindings(KEYS)

    def load(self) -> list[Trashed]:
        return self.engine.trash()

    def row(self, item: Trashed, width: int) -> Text:
        return memory_row(item.memory._replace(modified=item.time, problem=None), width)

    def describe(self, item: Trashed) -> RenderableType:
        return card(self.engine, item.shown._replace(unindexed=False))

    def summary(self) -> Text:
        return Text(counted(len(self.items), "item"))

    async def action_restore(self) -> None:
        async def restore(item: Trashed) -> None:
            answer = None
            vanished = next((gone for gone in unrestored(self.engine.state, self.items) if gone.among([item])), None)
            if vanished:
                explanation = message(f"{vanished.message(self.items)}\n{vanished.shelf.root}")
                answer = await self.app.ask(Question("Restore the folder?", explanation, "Whole folder", "Only this"))
            if vanished and answer == "Whole folder":
                await self.app.change(*operations.restore_folder(self.engine, vanished.shelf.root))
            elif answer or not vanished:
                await self.app.change(*operations.restore(self.engine, [item]))

        await self.act(restore)

    async def action_purge(self) -> None:
        await self.act(lambda item: confirm_and_purge(self.app.browser, [item.shown]))
