"""The Context view: what each agent gets in the selected project, and what that costs."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from rich.console import RenderableType
from rich.text import Text

from memtui.doctor.index_overflow import lines_to_park
from memtui.engine import operations, promotion
from memtui.errors import MemtuiError
from memtui.memory import Memory
from memtui.registry import INSTALLERS, LABELS
from memtui.search.selection import Selection
from memtui.stores.reordering import Direction
from memtui.text import counted
from memtui.tui import context_listing, keys, views
from memtui.tui.context_listing import ContextListing
from memtui.tui.flows.installing import wire_up
from memtui.tui.flows.promoting import pick_target
from memtui.tui.headline import short_count
from memtui.tui.marks import Marks
from memtui.tui.screens.dialogs import Prompt
from memtui.tui.screens.list_detail import SplitScreen
from memtui.tui.screens.parking import choose_and_park
from memtui.tui.styles import clickable, plain
from memtui.tui.views import ViewName
from memtui.tui.widgets.context_rows import CutOff, File, Given, Heading, IndexLine, Item, ProjectRow, Recalled
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.rows import Rows

GIVEN = "given"  # the part that shows what memtui adds
LEAD = " Tokens  "
ON_LINES = ("park", "promote", "move('UP')", "move('DOWN')", "move('TOP')", "mark")


class ContextScreen(SplitScreen[Item]):
    """Lists what an agent loads, and edits the lines of its indexes."""

    EMPTY = "No agent that you use loads anything.\np goes to a project."
    WORKING = "Measuring"
    KEYS = keys.KEYS["Context"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self) -> None:
        super().__init__()
        self._shown: ContextListing | None = None  # None: several projects are listed
        self._agent: str | None = None
        self._prompt = ""
        self._toggled: set[str] = set()  # indexes that were opened or closed
        self._marks = Marks[object]()

    def is_selectable(self, item: Item) -> bool:
        return not isinstance(item, Heading | CutOff)

    def load(self) -> list[Item]:
        self.engine.refresh()
        self._shown, items = self._read()
        return items

    def _read(self) -> tuple[ContextListing | None, list[Item]]:
        if not self.place.project:
            return None, context_listing.of_all_projects(self.engine, self.place)
        shown = context_listing.of_project(self.engine, self.place.project, self._agent, self._prompt)
        return shown, shown.items(self._toggled)

    def memories_changed(self) -> None:
        async def follow() -> None:
            before = self.items
            shown, items = await asyncio.to_thread(self._read)
            if self.items is before and not self.reading and items != before:
                self._shown = shown
                self.take(items)
                self.redraw()

        if not self.reading:
            work: Callable[[], Any] = partial(self.app.guarded, follow)
            self.run_worker(work, group="following", exclusive=True)

    def on_mount(self) -> None:
        self._leave_overview_for(self.part)

    def show_part(self, part: str) -> None:
        self.part = part
        self._leave_overview_for(part)
        self.refill()

    def _leave_overview_for(self, part: str) -> None:
        """Select a project if this part needs one, as what memtui adds does."""
        if part == GIVEN and not self.place.project:
            browser = self.app.browser
            memory = browser.listing.at(browser.rows.cursor)
            own = self.item.launch.project if isinstance(self.item, ProjectRow) else memory and memory.project
            browser.go_to(Selection(own or self.engine.here))

    def place_changed(self) -> None:
        self.items, self._marks = [], Marks()
        self.rows.fill(0)
        super().place_changed()

    def take(self, items: list[Item]) -> None:
        """Keep the cursor on its row or, where that has gone, on the next."""
        wanted: list[object] = [item.key for item in self.items[self.rows.cursor :]]
        wanted = [Given] if self.part == GIVEN else wanted or [item.key for item in items if isinstance(item, File)]
        self.items, self.part = items, ""
        places = {item.key: place for place, item in reversed(list(enumerate(items))) if self.is_selectable(item)}
        first = min(places.values(), default=0)
        fallback = max(places.values(), default=0) if self.rows.cursor else first
        self.rows.fill(len(items), next((places[key] for key in wanted if key in places), fallback), steady=True)
        self._marks.drop(self._marks - places.keys())

    def row(self, item: Item, width: int) -> Text:
        return Text.assemble(("✓" if item.key in self._marks else " ", "key"), item.line(width - 1))

    def describe(self, item: Item) -> RenderableType:
        return item.page(self.engine)

    def subheadings(self) -> list[Line]:
        return [Line(self._agents, "agents")]

    def _agents(self, width: int) -> Text:
        """Return each agent with its cost at the start. The one that is shown stands in brackets."""
        if not (self._shown and self._shown.launch):
            return Text(" Tokens that each agent loads at the start of a conversation", "muted")
        parts = []
        for launch in self._shown.launches:
            words = f"{launch.label}: {short_count(launch.tokens)}"
            is_shown = launch is self._shown.launch
            part = plain(f"[{words}]", "key") if is_shown else plain(words, "" if launch.is_used else "muted")
            parts.append(clickable(part, f"screen.show_agent('{launch.agent}')"))
        shown = self._shown.launches.index(self._shown.launch)
        while shown and sum(part.cell_len + 2 for part in parts[: shown + 1]) > width - len(LEAD):
            parts, shown = parts[1:], shown - 1
        line = Text.assemble((LEAD, "muted"), Text("  ").join(parts))
        line.truncate(width, overflow="ellipsis")
        return line

    def summary(self) -> Text:
        if not self._shown:
            return Text(
                counted(len({item.launch.project for item in self.items if isinstance(item, ProjectRow)}), "project")
            )
        return Text(f"{len(self._marks):,} marked" if self._marks else "", "key")

    def offered_keys(self) -> tuple[keys.Key, ...]:
        item = self.item
        hidden = {"wire_up"} if not (isinstance(item, Given) and not item.is_wired) else set()
        hidden |= {"next_agent", "try_prompt", "undo"} if isinstance(item, IndexLine | ProjectRow) else set()
        hidden |= set() if isinstance(item, IndexLine) else set(ON_LINES)
        return tuple(key for key in self.KEYS if key.action not in hidden)

    # Looking.

    def action_show_agent(self, agent: str) -> None:
        self._agent = agent
        self.refill()

    def action_next_agent(self) -> None:
        if self._shown and self._shown.launch:
            agents = [launch.agent for launch in self._shown.launches]
            self.action_show_agent(agents[(agents.index(self._shown.launch.agent) + 1) % len(agents)])
        else:
            self.show_part(GIVEN)

    async def action_try_prompt(self) -> None:
        async def ask(item: Item) -> None:
            if self._shown and self._shown.launch and not self._shown.given:
                raise MemtuiError(
                    f"memtui cannot recall memory for {self._shown.launch.label}. a shows the next agent."
                )
            explanation = "Type what you might ask the agent. Leave it empty to see the start of a conversation."
            if (prompt := await self.app.ask(Prompt("Try a prompt", explanation, self._prompt))) is not None:
                self._prompt = prompt.strip()
                self.show_part(GIVEN)

        await self.act(ask, changes=False)

    async def action_open(self) -> None:
        async def open_item(item: Item) -> None:
            if isinstance(item, ProjectRow) and item.launch.project:
                self._agent = item.launch.agent
                self.app.browser.go_to(Selection(item.launch.project))
                self.place_changed()
            elif isinstance(item, File) and item.budget and self._shown:
                self._toggled ^= {item.row.path}
                self.take(self._shown.items(self._toggled))
                self.redraw()
            elif memory := self._memory_in(item):
                self.app.browser.reveal(memory)
                await views.show(self.app, ViewName.MEMORIES)

        await self.act(open_item, changes=False)

    def _memory_in(self, item: Item) -> Memory | None:
        """Return the memory that a row stands for, or a file's first section."""
        if isinstance(item, File):
            return next(iter(self.engine.catalog.in_file(os.path.realpath(item.row.path))), None)
        return item.memory if isinstance(item, IndexLine | Recalled) else None

    async def on_rows_clicked(self, event: Rows.Clicked) -> None:
        if event.twice:
            await self.action_open()

    async def action_close(self) -> None:
        if self._marks:
            self._marks.clear()
            self.redraw()
        else:
            await super().action_close()

    # Changing.

    def action_mark(self) -> None:
        if isinstance(self.item, IndexLine):
            self._marks.toggle({self.item.key})
        self.rows.action_step(1)
        self.redraw()

    async def _on_lines(self, flow: Callable[[list[IndexLine]], Awaitable[object]]) -> None:
        """Run a flow on the marked lines of one index, or else on the line under the cursor."""

        async def run(item: Item) -> None:
            chosen = [other for other in self.items if other.key in self._marks] or [item]
            lines = [line for line in chosen if isinstance(line, IndexLine)]
            if len({line.budget.path for line in lines}) != 1:
                raise MemtuiError("This acts on the lines of one index. Enter on an index lists them.")
            await flow(lines)

        if not self.have_vanished(self._marks):
            await self.act(run)

    async def action_park(self) -> None:
        async def park(lines: list[IndexLine]) -> None:
            budget, texts = lines[0].budget, [line.entry.item.text for line in lines]
            request = operations.park_entries(self.engine, budget.collection, budget.project, texts)
            if await self.app.change(*request, confirm="Park" if lines[1:] else ""):
                self._marks.clear()

        await self._on_lines(park)

    async def action_promote(self) -> None:
        async def promote(lines: list[IndexLine]) -> None:
            if not (memories := [line.memory for line in lines if line.memory]):
                raise MemtuiError("This line stands for no memory.")
            if target := await pick_target(self.app.browser, memories):
                request = promotion.promote(self.engine, memories, *target)
                if await self.app.change(*request, confirm="Promote"):
                    self._marks.clear()

        await self._on_lines(promote)

    async def action_move(self, direction: str) -> None:
        async def move(lines: list[IndexLine]) -> None:
            texts = [line.entry.item.text for line in lines]
            await self.app.change(*operations.reorder(lines[0].budget.path, texts, Direction[direction]))

        await self._on_lines(move)

    async def action_fix(self) -> None:
        async def fix(item: Item) -> None:
            budgets = self._shown.budgets.values() if self._shown else ()
            fullest = max(budgets, key=lambda budget: budget.load.share, default=None)
            if not (budget := (isinstance(item, File | IndexLine | ProjectRow) and item.budget) or fullest):
                raise MemtuiError("There is no index here.")
            proposed = lines_to_park(self.engine.stores[budget.collection.store], budget.text, budget.memories)
            await choose_and_park(self.app, budget, {entry.item.text for entry in proposed})

        await self.act(fix)

    async def action_wire_up(self) -> None:
        given = self._shown.given if self._shown else None
        if not given:
            self.app.tell(
                f"Go to a project and to {' or '.join(LABELS[name] for name in INSTALLERS)} first.", warning=True
            )
        elif given.is_wired:
            self.app.tell(f"It is wired up already. `memtui uninstall {given.agent}` takes memtui out again.")
        else:
            await self.act(lambda item: wire_up(self.app, given.agent))
