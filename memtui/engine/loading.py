"""What each agent loads when it is launched in a folder, as the files are or as a plan would leave them."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from memtui.engine.core import Engine
from memtui.loading import open_loader
from memtui.loading.contract import Loader, Row, When
from memtui.loading.files import Files
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.registry import LOADERS
from memtui.text import tokens


class Launch(NamedTuple):
    """One agent, launched in one folder."""

    agent: str
    label: str  # with the generation, where the agent has several
    folder: str
    rows: list[Row]
    is_used: bool  # the user evidently uses this agent
    remark: str = ""

    @classmethod
    def of(cls, loader: Loader, *, deep: bool = True) -> "Launch":
        return cls(loader.name, loader.label, loader.folder, loader.rows(deep=deep), loader.is_used(), loader.remark)

    @property
    def start(self) -> list[Row]:
        return [row for row in self.rows if row.when is When.START]

    @property
    def tokens(self) -> int:
        """The cost at the start."""
        return sum(tokens(row.text) for row in self.start)

    def row_of(self, path: str) -> Row | None:
        """Return what the agent does with a file, under whichever of its names loads soonest."""
        real = os.path.realpath(path)
        return next((row for row in self.rows if os.path.realpath(row.path) == real), None)


def launches(
    engine: Engine, folder: str, plan: Plan | None = None, agents: Iterable[str] = LOADERS, *, deep: bool = True
) -> list[Launch]:
    """Return each agent's rows for a launch folder. `deep` adds the folders below, for which git is asked."""
    files, real = Files(plan), real_folder(folder)
    return [Launch.of(open_loader(agent, engine.settings, files, real), deep=deep) for agent in agents]
