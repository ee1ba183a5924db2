"""What the Context view lists, read from the engine."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from memtui.agents.installation import wiring_status
from memtui.doctor.index_budget import IndexBudget
from memtui.engine import Engine, doctor, loading_overview
from memtui.engine.describe import tilde
from memtui.engine.loading import HEADINGS, Launch, launches
from memtui.engine.serving.context import start_context
from memtui.engine.serving.recall import recall
from memtui.engine.serving.view import AgentView
from memtui.loading.contract import FileKind, Row, When
from memtui.memory import Status
from memtui.registry import INSTALLERS
from memtui.search.selection import Selection
from memtui.stores.parking import entries, entry_text
from memtui.text import tokens
from memtui.tui.widgets.context_rows import CutOff, File, Given, Heading, IndexLine, Item, ProjectRow, Recalled


class ContextListing(NamedTuple):
    """What the agents get in one project, and which of them is shown."""

    launches: list[Launch]
    launch: Launch | None
    budgets: dict[str, IndexBudget]  # by the path of the index
    given: Given | None  # None: memtui cannot serve that agent

    def items(self, toggled: set[str]) -> list[Item]:
        """Return the rows. An index lists its entries if it loads at the start, unless it is among `toggled`."""
        rows = self.launch.rows if self.launch else []
        most = max((tokens(row.text) for row in rows), default=0)
        found: list[Item] = []
        if self.given:
            title = "What memtui adds" if self.given.is_wired else "What memtui would add: w sets that up"
            found += [Heading(title), self.given._replace(most=most)]
            found += map(Recalled, self.given.served.memories) if self.given.prompt else ()
        for when, heading in HEADINGS.items():
            if group := [row for row in rows if row.when is when]:
                total = f"{sum(tokens(row.text) for row in group):,} tokens" if when is When.START else ""
                found += [Heading(heading, total), *(item for row in group for item in self._file(row, most, toggled))]
        listed = {row.path for row in rows}
        if others := [budget for budget in self.budgets.values() if budget.path not in listed]:
            found.append(Heading("Indexes that other agents read"))
            for budget in others:
                found += self._file(Row(budget.path, When.NEVER, "", kind=FileKind.INDEX), most, toggled)
        return found

    def _file(self, row: Row, most: int, toggled: set[str]) -> Iterator[Item]:
        budget = self.budgets.get(row.path)
        is_open = (row.when is When.START) != (row.path in toggled)
        name = self.launch.short(row) if self.launch else tilde(row.path)
        if budget:
            name = os.path.join(budget.collection.label, os.path.basename(row.path))
        yield File(name, row, most, budget, is_open)
        if budget and is_open:
            memories = {entry_text(memory): memory for memory in budget.memories if memory.status == Status.ACTIVE}
            lines = [IndexLine(budget, entry, memories.get(entry.item.text)) for entry in entries(budget.text)]
            yield from (line for line in lines if not line.is_cut)
            if cut := [line for line in lines if line.is_cut]:
                yield CutOff(budget)
                yield from cut


def of_project(engine: Engine, project: str, agent: str | None, prompt: str) -> ContextListing:
    """Return a project's context for an agent, or for the one in use that loads the most. A prompt calls no model."""
    budgets = {budget.path: budget for budget in doctor.budgets(engine, Selection(project))}
    if not os.path.isabs(project):
        return ContextListing([], None, budgets, None)
    found = [at for at in launches(engine, project) if at.is_used or at.agent in INSTALLERS or at.start]
    shown = max(found, key=lambda launch: (launch.agent == agent, launch.is_used, launch.is_used and launch.tokens))
    if shown.agent not in INSTALLERS:
        return ContextListing(found, shown, budgets, None)
    view = AgentView(engine, project)
    served = engine.catalog.with_rebuild(
        lambda: recall(view, shown.agent, prompt) if prompt else start_context(view, shown.agent)
    )
    given = Given(shown.agent, served, prompt, wiring_status(engine)[shown.agent]["wired"], 0)
    return ContextListing(found, shown, budgets, given)


def of_all_projects(engine: Engine, place: Selection) -> list[Item]:
    shown = loading_overview.of_used_agents(engine, place)
    most = max((launch.tokens for launch in shown.launches), default=0)
    return [
        ProjectRow(launch, max(shown.budgets_in(launch), key=lambda budget: budget.load.share, default=None), most)
        for launch in shown.launches
    ]
