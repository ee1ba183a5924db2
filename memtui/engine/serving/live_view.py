"""A view for a process that stays, such as the MCP server: never stale, yet cheap while nothing changes."""

import sys
import time
from collections.abc import Iterator

from memtui.engine.config_reload import SettingsFollower
from memtui.engine.core import Engine
from memtui.engine.serving.view import AgentView
from memtui.engine.watching.change_monitor import ChangeMonitor
from memtui.memory import Collection
from memtui.search.selection import Selection
from memtui.stores.files import stamp_of

SETTLED_NS = 2_000_000_000  # a new folder's own subfolders may still be on their way
MOST_PREPARED, BATCH = 2_000, 5


class LiveView(AgentView):
    """An `AgentView` that follows changes to files and settings."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)
        self._monitor = ChangeMonitor(engine)
        self._follower = SettingsFollower(engine, lambda error: print(f"memtui: {error}", file=sys.stderr))
        self._collections: list[Collection] = []
        self._stamps: object = None

    def catch_up(self) -> None:
        """Refresh the view if any of its files may have changed, or the settings."""
        settings = self._follower.settings
        self._follower.catch_up()
        if settings is not self._follower.settings:
            self._take_settings()
            self._stamps = None
        self.is_served.cache_clear()
        parents = [stamp_of(path) or (0,) for path in self._collection_parents()]
        stamps = parents, stamp_of(self.engine.catalog.cache.path)
        if may_have_more := stamps != self._stamps:
            self._stamps, self._collections = None, self.collections()
        with self._monitor.changed_roots(self._collections) as roots:
            if may_have_more or roots is None or roots:
                self.refresh()
        if time.time_ns() - max(parents)[0] > SETTLED_NS:
            self._stamps = stamps

    def preparation(self) -> Iterator[object]:
        """Scan for secrets ahead of need, a little at each step. Hooks share the result, and so rarely have to."""
        self.catch_up()
        rows = self.engine.catalog.rows(Selection(self.project), limit=MOST_PREPARED)
        for start in range(0, len(rows), BATCH):
            yield self.screened(self.at(rows[start : start + BATCH]).values())

    def _collection_parents(self) -> list[str]:
        """Return the paths that change when this project gets a new collection."""
        engine = self.engine
        places = [
            path
            for store in engine.stores.values()
            for path in store.search_paths() + store.search_paths_in(self.project)
        ]
        return [*places, self.project, engine.state.path]
