"""What `loads` and its screen show: launches, with the budgets of their indexes. Refresh the engine first."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from memtui.doctor.index_budget import Budget, budget_json
from memtui.engine import doctor
from memtui.engine.core import Engine
from memtui.engine.loading import Launch, launches
from memtui.loading import open_loader
from memtui.loading.contract import NO_PROJECT, Kind, Row, When, on_demand
from memtui.loading.files import Files
from memtui.projects import real_folder
from memtui.registry import LOADERS
from memtui.search.selection import Selection


class Overview(NamedTuple):
    launches: list[Launch]
    budgets: dict[str, Budget]  # by the path of the index

    def budgets_in(self, launch: Launch) -> list[Budget]:
        return [self.budgets[row.path] for row in launch.rows if row.path in self.budgets]

    def brief(self) -> "Overview":
        """Return it with only the start, the losses and the indexes."""
        return self._with_rows(lambda row: row.when is When.START or row.loss or row.path in self.budgets)

    def of_store(self, engine: Engine, store: str) -> "Overview":
        """Return it with only the files of one store."""
        paths = {memory.path for memory in engine.catalog.memories(Selection(store=store), bodies=False)}
        paths |= {path for path, budget in self.budgets.items() if budget.shelf.store == store}
        return self._with_rows(lambda row: os.path.realpath(row.path) in paths or row.path in paths)

    def public(self) -> list[dict[str, Any]]:
        """Return the rows as JSON. One that is the same in every project is given once, and has no project."""
        found = {}
        for launch in self.launches:
            for row in launch.rows:
                budget = self.budgets.get(row.path)
                project = budget.project if budget else launch.project if row.scope == "project" else None
                fields = {"agent": launch.agent, "agent_label": launch.label, "project": project}
                found[launch.agent, project, row.path, row.when] = fields | budget_json(budget) | row.public()
        return list(found.values())

    def _with_rows(self, is_kept: Callable[[Row], object]) -> "Overview":
        narrowed = (launch._replace(rows=list(filter(is_kept, launch.rows))) for launch in self.launches)
        return self._replace(launches=[launch for launch in narrowed if launch.rows])


def of_agent(engine: Engine, agent: str, folder: str) -> Overview:
    """Return all that one agent loads when it is launched in a folder."""
    return Overview(launches(engine, folder, agents=[agent]), _budgets(engine, Selection()))


def of_used_agents(engine: Engine, folder: str | None = None, *, deep: bool = False) -> Overview:
    """Return what the agents in use load in one folder or in every project: the current one, then the dearest."""
    budgets, files = _budgets(engine, Selection(folder and engine.here)), Files()
    with_memory = {budget.project for budget in budgets.values() if budget.project}
    projects = {*with_memory, *filter(os.path.isdir, engine.projects.roots.values())}
    if folder:
        projects = {real_folder(folder) if os.path.isabs(engine.here) and os.path.exists(folder) else engine.here}
    found = []
    for name in LOADERS:
        loaders = [open_loader(name, engine.settings, files, at) for at in sorted(filter(os.path.isabs, projects))]
        used = [loader for loader in loaders if loader.is_used() and (folder or loader.is_used_here())]
        found += [Launch.of(loader, deep=deep) for loader in used]
        if not used and (anywhere := open_loader(name, engine.settings, files, NO_PROJECT)).is_used():
            launch = Launch.of(anywhere, deep=False)
            found.append(launch._replace(project=None, rows=[row for row in launch.rows if row.scope == "user"]))
    listed = {row.path for launch in found for row in launch.rows}
    found += _of_other_indexes(engine, files, [budget for path, budget in budgets.items() if path not in listed], found)
    found.sort(key=lambda launch: (launch.project != engine.here, -launch.tokens))
    return Overview([launch for launch in found if launch.rows], budgets)


def _budgets(engine: Engine, within: Selection) -> dict[str, Budget]:
    return {budget.path: budget for budget in doctor.budgets(engine, within)}


def _of_other_indexes(engine: Engine, files: Files, budgets: list[Budget], known: list[Launch]) -> Iterator[Launch]:
    """Yield a launch for each index that no known launch reads, such as one whose project's folder is not known."""
    for budget in budgets:
        store, folder = engine.stores[budget.shelf.store], budget.project or ""
        row = Row(budget.path, When.START, "The index of its memory.", budget.load.text, Kind.INDEX)
        if store.name in LOADERS:
            loader = open_loader(store.name, engine.settings, files, folder if os.path.isabs(folder) else NO_PROJECT)
            row = loader.index_of(budget.path, budget.load.text)
        if budget.shelf.scope == "agent":
            (row,) = on_demand([row], f"When the subagent {budget.shelf.label} starts.")
        elif os.path.isfile(budget.path) and any((at.agent, at.project) == (store.name, folder) for at in known):
            row = row.never(f"{store.label} reads another folder in this project.")
        row = row._replace(scope="project" if folder else "user")
        yield Launch(store.name, store.label, folder, budget.project, [row], is_used=True)
