"""The standing instructions that a store's memories are read beside."""

import os

from memtui.config import Settings
from memtui.loading import open_loader
from memtui.loading.contract import NO_PROJECT, FileKind, Loader, Row, When
from memtui.loading.files import Files
from memtui.memory import Scope
from memtui.registry import INTEGRATIONS, LOADERS
from memtui.stores.files import is_inside


class StandingInstructions:
    """Finds the instructions that may be quoted and shown to a model. It reads each file once."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.files = settings, Files()
        self._loaders: dict[tuple[str, str], Loader] = {}

    def loader(self, agent: str, folder: str) -> Loader:
        if (agent, folder) not in self._loaders:
            self._loaders[agent, folder] = open_loader(agent, self._settings, self.files, folder)
        return self._loaders[agent, folder]

    def rows(self, store: str, project: str | None, apart_from: str = "") -> list[Row]:
        """Return the prose that a store's agents all load at the start of a project or, with None, of any.

        `apart_from` is a folder of memories, whose own files are left out where they are rules or imports too.
        """
        folder = project if project and os.path.isabs(project) else NO_PROJECT
        agents = (store,) if store in LOADERS else INTEGRATIONS[store].read_by if store in INTEGRATIONS else ()
        loaders = [self.loader(agent, folder) for agent in agents]
        used = [loader for loader in loaders if loader.is_used()] or loaders
        each = [self.files.memo(_quotable, loader) for loader in used]
        shared = {path: row for path, row in each[0].items() if all(path in other for other in each)} if each else {}
        return [row for path, row in shared.items() if not (apart_from and is_inside(path, apart_from))]


def _quotable(loader: Loader) -> dict[str, Row]:
    """Return the instructions of the start that may be quoted, by their real paths."""
    rows = (row for row in loader.near if row.when is When.START and row.kind is FileKind.INSTRUCTIONS)
    own = (row for row in rows if row.scope == Scope.USER or loader.folder != NO_PROJECT)
    return {os.path.realpath(row.path): row for row in own if loader.may_quote(row)}
