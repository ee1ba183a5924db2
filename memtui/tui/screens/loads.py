"""What each agent loads in each project, and what it costs."""

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from memtui.doctor.context import titled
from memtui.doctor.index_budget import Budget, bar, verdict
from memtui.doctor.index_overflow import lines_to_park
from memtui.engine import overview
from memtui.engine.describe import project_name, tilde
from memtui.engine.loading import HEADINGS, Launch
from memtui.loading.contract import Row, When
from memtui.memory import grouped
from memtui.secrets import redact
from memtui.text import counted, lines_of, tokens
from memtui.tui import keys
from memtui.tui.look import Fitted, cell, plain, shortened
from memtui.tui.screens.dialogs import Choice, Picker
from memtui.tui.screens.parking import choose_and_park
from memtui.tui.screens.split import SplitScreen

AROUND_THE_CUT = 3
LISTED = 200
FIGURE = 8  # cells for a count of tokens, and the gap after it


class LoadsScreen(SplitScreen[Launch]):
    HEADING = "What loads"
    EMPTY = "No agent that you use loads anything."
    WORKING = "Measuring"
    KEYS = keys.KEYS["What loads"]
    BINDINGS = keys.bindings(KEYS)
    shown = overview.Overview([], {})

    def load(self) -> list[Launch]:
        self.engine.refresh()
        self.shown = overview.of_used_agents(self.engine, self.place, deep=True)
        return self.shown.launches

    def row(self, item: Launch, width: int) -> Text:
        agent = cell(item.label, 15 if width > 56 else 12, "muted")
        cost = f"{item.tokens:7,} tokens "
        warning = cell(self._warning(item), 14 if width > 50 else 0, "warning")
        room = width - agent.cell_len - len(cost) - warning.cell_len - 1
        name = cell(project_name(item.project) if item.project else "any folder", room)
        return Text.assemble(name, " ", agent, cost, warning)

    def _warning(self, launch: Launch) -> str:
        unread = sum(len(budget.past) + len(budget.unindexed) for budget in self.shown.budgets_in(launch))
        lost = sum(bool(row.loss) for row in launch.rows)
        return f"{counted(lost, 'file')} missed" if lost else f"{unread:,} unread" if unread else ""

    def describe(self, item: Launch) -> RenderableType:
        parts: list[RenderableType] = [Fitted(tilde(item.folder), "muted", shortened)] if item.project else []
        parts.append(plain(item.total))
        for when, rows in grouped(item.rows, lambda row: row.when).items():
            parts += [Text(), Text(HEADINGS[when], "bold")]
            parts += [part for row in rows[:LISTED] for part in self._file(item, row)] + _more(len(rows))
        for budget in self.shown.budgets_in(item):
            parts += _details(budget)
        return Group(*parts, *([Text(), plain(item.remark, "muted")] if item.remark else []))

    def _file(self, launch: Launch, row: Row) -> list[RenderableType]:
        figure = "" if row.when is When.NEVER else f"{tokens(row.text):,} "
        notes = []
        if row.loss or row.cause or row.when is not When.START:
            notes.append(plain(redact(row.reason), "warning" if row.loss else "muted"))
        if budget := self.shown.budgets.get(row.path):
            style = "bad" if not budget.load.fits else "warning" if budget.load.share > 0.9 else "accent"
            meter = f"{bar(budget.load, 10)} {budget.load.share:.0%} "
            notes.append(Text.assemble((meter, style), (" ".join(verdict(budget)), "muted")))
        name = Fitted(launch.short(row), cut=lambda path, width: figure.rjust(FIGURE) + shortened(path, width - FIGURE))
        return [name, *(Padding(note, (0, 0, 0, FIGURE + 2)) for note in notes)]

    def summary(self) -> Text:
        agents = counted(len({launch.agent for launch in self.items}), "agent")
        projects = counted(len({launch.project for launch in self.items} - {None}), "project")
        over = sum(not budget.load.fits for budget in self.shown.budgets.values())
        too_long = f" · {counted(over, 'index', 'indexes')} too long" if over else ""
        return Text(f"{agents} · {projects}{too_long}")

    async def action_fix(self) -> None:
        async def fix(launch: Launch) -> None:
            if budget := await self._chosen_index(launch):
                proposed = lines_to_park(self.engine.stores[budget.shelf.store], budget.text, budget.memories)
                await choose_and_park(self.app, budget, {entry.item.text for entry in proposed})

        await self.act(fix)

    async def _chosen_index(self, launch: Launch) -> Budget | None:
        budgets = self.shown.budgets_in(launch)
        if not budgets:
            self.app.tell(f"{launch.label} has no index here to make room in.")
        if len(budgets) < 2:
            return next(iter(budgets), None)
        choices = [Choice(b.shelf.label or f"{b.shelf.store}, {b.shelf.scope}", b, verdict(b)[0]) for b in budgets]
        chosen = await self.app.ask(Picker("Make room in", choices))
        return chosen.value if chosen else None


def _details(budget: Budget) -> list[RenderableType]:
    """Return the lines around an index's cut, and the memories that it does not bring to the agent."""
    parts: list[RenderableType] = []
    if (cut := budget.load.cut) is not None:
        first = max(0, cut - AROUND_THE_CUT)
        parts += [
            Fitted(f"{number} {redact(line)}", "muted" if number > cut else "")
            for number, line in enumerate(lines_of(budget.text)[first : cut + AROUND_THE_CUT], first + 1)
        ]
        parts.insert(cut - first, Text("── the agent reads no further ──", "bad"))
    for heading, memories in (("Past the cut", budget.past), ("In no index", budget.unindexed)):
        if memories:
            parts += [Text(heading, "bold"), *(plain(titled(m)) for m in memories[:LISTED]), *_more(len(memories))]
    return [Text(), Fitted(tilde(budget.path), "muted", shortened), *parts] if parts else []


def _more(count: int) -> list[RenderableType]:
    return [Text(f"… and {count - LISTED:,} more", "muted")] if count > LISTED else []
