"""How much of each index its agent really loads."""

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.doctor.context import titled
from memtui.doctor.index_budget import Budget, bar, verdict
from memtui.doctor.index_overflow import lines_to_park
from memtui.engine import doctor
from memtui.engine.describe import project_name, tilde
from memtui.secrets import redact
from memtui.text import counted, lines_of
from memtui.tui import keys
from memtui.tui.look import Fitted, cell, plain, shortened
from memtui.tui.screens.parking import choose_and_park
from memtui.tui.screens.split import SplitScreen

AROUND_THE_CUT = 3
LISTED = 200


class LoadsScreen(SplitScreen[Budget]):
    HEADING = "What loads"
    EMPTY = "No store here has an index that an agent loads."
    WORKING = "Measuring the indexes"
    KEYS = keys.KEYS["What loads"]
    BINDINGS = keys.bindings(KEYS)

    def load(self) -> list[Budget]:
        self.engine.refresh()
        return doctor.budgets(self.engine)

    def row(self, item: Budget, width: int) -> Text:
        style = "bad" if not item.load.fits else "warning" if item.load.share > 0.9 else "accent"
        unread = len(item.past) + len(item.unindexed)
        meter = f" {bar(item.load, 16 if width > 66 else 8)} {item.load.share:4.0%}"
        store = cell(item.shelf.label or item.shelf.store, 12 if width > 56 else 7, "muted")
        warning = cell(f"{unread:,} unread" if unread else "", 11 if width > 44 else 0, "warning")
        room = width - len(meter) - store.cell_len - warning.cell_len - 2
        name = cell(project_name(item.project) if item.project else "user", room)
        return Text.assemble(name, " ", store, (meter, style), " ", warning)

    def describe(self, item: Budget) -> RenderableType:
        parts: list[RenderableType] = [Fitted(tilde(item.path), "muted", shortened), *map(plain, verdict(item))]
        if (cut := item.load.cut) is not None:
            first = max(0, cut - AROUND_THE_CUT)
            lines: list[RenderableType] = [
                Fitted(f"{number} {redact(line)}", "muted" if number > cut else "")
                for number, line in enumerate(lines_of(item.text)[first : cut + AROUND_THE_CUT], first + 1)
            ]
            lines.insert(cut - first, Text("── the agent reads no further ──", "bad"))
            parts += [Text(), *lines]
        for heading, memories in (("Past the cut", item.past), ("In no index", item.unindexed)):
            if memories:
                parts += [Text(), Text(heading, "bold"), *(plain(titled(m)) for m in memories[:LISTED])]
                parts += [Text(f"… and {len(memories) - LISTED:,} more", "muted")] * (len(memories) > LISTED)
        return Group(*parts)

    def summary(self) -> Text:
        over = sum(not budget.load.fits for budget in self.items)
        return Text(counted(len(self.items), "index", "indexes") + f" · {over} too long" * bool(over))

    async def action_fix(self) -> None:
        async def fix(budget: Budget) -> None:
            proposed = lines_to_park(self.engine.stores[budget.shelf.store], budget.text, budget.memories)
            await choose_and_park(self.app, budget, {entry.item.text for entry in proposed})

        await self.act(fix)
