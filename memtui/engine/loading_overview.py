"""What `loads` and its screen show: launches, with the budgets of their indexes. Refresh the engine first."""

import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from memtui.doctor.index_budget import IndexBudget, budget_json
from memtui.engine import doctor
from memtui.engine.core import Engine
from memtui.engine.loading import Launch, launches
from memtui.loading import open_loader
from memtui.loading.contract import NO_PROJECT, FileKind, Loader, Row, When, on_demand
from memtui.loading.files import Files
from memtui.memory import Scope
from memtui.projects import real_folder
from memtui.registry import LOADERS
from memtui.search.selection import Selection


class Overview(NamedTuple):
    launches: list[Launch]
    budgets: dict[str, IndexBudget]  # by the path of the index

    def budgets_in(self, launch: Launch) -> list[IndexBudget]:
        return [self.budgets[row.path] for row in launch.rows if row.path in self.budgets]

    def brief(self) -> "Overview":
        """Return it with only the start, the losses and the indexes."""
        return self._with_rows(lambda row: row.when is When.START or row.loss or row.path in self.budgets)

    def of_store(self, engine: Engine, store: str) -> "Overview":
        """Return it with only the files of one store."""
        paths = {memory.path for memory in engine.catalog.memories(Selection(store=store), bodies=False)}
        paths |= {path for path, budget in self.budgets.items() if budget.collection.store == store}
        return self._with_rows(lambda row: os.path.realpath(row.path) in paths or row.path in paths)

    def to_json(self) -> list[dict[str, Any]]:
        """Return the rows as JSON. One that is the same in every project is given once, and has no project."""
        found = {}
        for launch in self.launches:
            for row in launch.rows:
                budget = self.budgets.get(row.path)
                project = budget.project if budget else launch.project if row.scope == Scope.PROJECT else None
                fields = {"agent": launch.agent, "agent_label": launch.label, "project": project}
                found[launch.agent, project, row.path, row.when] = fields | budget_json(budget) | row.to_json()
        return list(found.values())

    def _with_rows(self, is_kept: Callable[[Row], object]) -> "Overview":
        narrowed = (launch._replace(rows=list(filter(is_kept, launch.rows))) for launch in self.launches)
        return self._replace(launches=[launch for launch in narrowed if launch.rows])


def of_agent(engine: Engine, agent: str, folder: str, store: str | None = None) -> Overview:
    """Return all that one agent loads when it is launched in a folder."""
    overview = Overview(launches(engine, folder, agents=[agent]), _budgets(engine, Selection()))
    return overview.of_store(engine, store) if store else overview


def of_used_agents(engine: Engine, within: Selection, folder: str = "", *, deep: bool = False) -> Overview:
    """Return what the agents in use load in the selected project, or in each: the current one, then the dearest.

    They are launched at the top of a project, unless `folder` names another place in the selected one.
    """
    budgets, files = _budgets(engine, Selection(within.project)), Files()
    if within.project:
        folders = [real_folder(folder) if os.path.isdir(folder) else within.project]
    else:
        with_memory = (budget.project for budget in budgets.values() if budget.project)
        folders = sorted({*with_memory, *filter(os.path.isdir, engine.projects.roots.values())})
    found = []
    for name in LOADERS:
        anywhere = open_loader(name, engine.settings, files, NO_PROJECT)
        if anywhere.is_used():
            loaders = (open_loader(name, engine.settings, files, at) for at in folders if os.path.isabs(at))
            own = [Launch.of(loader, deep=deep) for loader in loaders if within.project or loader.is_used_here()]
            found += own or [_in_any_folder(anywhere)]
    found += list(_of_other_indexes(engine, files, budgets, found))
    found.sort(key=lambda launch: (launch.project != engine.here, -launch.tokens))
    overview = Overview([launch for launch in found if launch.rows], budgets)
    return overview.of_store(engine, within.store) if within.store else overview


def _in_any_folder(loader: Loader) -> Launch:
    users = [row for row in loader.near if row.scope == Scope.USER]
    return Launch.of(loader, deep=False)._replace(folder="", project=None, rows=users)


def _budgets(engine: Engine, within: Selection) -> dict[str, IndexBudget]:
    return {budget.path: budget for budget in doctor.budgets(engine, within)}


def _of_other_indexes(
    engine: Engine, files: Files, budgets: dict[str, IndexBudget], known: list[Launch]
) -> Iterator[Launch]:
    """Yield a launch for each index that no known launch reads, such as one whose project's folder is not known."""
    listed = {row.path for launch in known for row in launch.rows}
    for budget in (budget for path, budget in budgets.items() if path not in listed):
        store, folder = engine.stores[budget.collection.store], budget.project or ""
        row = Row(budget.path, When.START, "The index of its memory.", budget.load.text, FileKind.INDEX)
        if store.name in LOADERS:
            loader = open_loader(store.name, engine.settings, files, folder if os.path.isabs(folder) else NO_PROJECT)
            row = loader.index_of(budget.path, budget.load.text)
        if budget.collection.scope == Scope.AGENT:
            (row,) = on_demand([row], f"When the subagent {budget.collection.label} starts.")
        elif os.path.isfile(budget.path) and any((at.agent, at.project) == (store.name, folder) for at in known):
            row = row.never(f"{store.label} reads another folder in this project.")
        row = row._replace(scope=Scope.PROJECT if folder else Scope.USER)
        yield Launch(store.name, store.label, folder, budget.project, [row], is_used=True)
