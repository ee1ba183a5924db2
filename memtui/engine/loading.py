"""What each agent loads when it is launched in a folder, as the files are or as a plan would leave them."""

import os
from collections.abc import Iterable
from typing import NamedTuple

from memtui.engine.core import Engine
from memtui.loading import open_loader
from memtui.loading.contract import Loader, Row, When, short_path
from memtui.loading.files import Files
from memtui.plan import Plan
from memtui.projects import checkout_of, real_folder
from memtui.registry import LOADERS
from memtui.text import counted, tokens

HEADINGS = {When.START: "At the start", When.ON_DEMAND: "On demand", When.NEVER: "Never"}


class Launch(NamedTuple):
    """One agent, launched in one folder."""

    agent: str
    label: str  # with the generation, where the agent has several
    folder: str
    project: str | None  # None: only the user's own files are listed
    rows: list[Row]
    is_used: bool  # the user evidently uses this agent
    remark: str = ""

    @classmethod
    def of(cls, loader: Loader, *, deep: bool = True) -> "Launch":
        rows = loader.rows(deep=deep)
        return cls(loader.name, loader.label, loader.folder, loader.project, rows, loader.is_used(), loader.remark)

    @property
    def start(self) -> list[Row]:
        return [row for row in self.rows if row.when is When.START]

    @property
    def tokens(self) -> int:
        """The cost at the start."""
        return sum(tokens(row.text) for row in self.start)

    @property
    def total(self) -> str:
        size, files = sum(row.size for row in self.start), counted(len(self.start), "file")
        return f"About {counted(self.tokens, 'token')} at the start: {counted(size, 'byte')} in {files}."

    def short(self, row: Row) -> str:
        """Return a row's path from the top of the repository, or else from the home folder."""
        return short_path(row.path, checkout_of(self.folder) or self.folder if self.folder else "")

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
