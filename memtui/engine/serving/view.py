"""The part of memory that an agent may see, with its secrets hidden. Everything that is served comes through here."""

import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from memtui.engine.core import Engine, pick
from memtui.engine.exclusion import why_excluded
from memtui.engine.project_settings import settings_for
from memtui.engine.serving.redaction import screened
from memtui.engine.serving.sessions import Sessions
from memtui.errors import EXPECTED, UsageError
from memtui.memory import Collection, Memory, MemoryKind, Scope, Status, has_expired
from memtui.registry import INSTRUCTION_STORES, LOG_STORES
from memtui.search.selection import Selection

if TYPE_CHECKING:
    from memtui.search.boosts import Links

TAG = "memtui-memory"

NEVER_SERVED = (*INSTRUCTION_STORES, *LOG_STORES)  # agents load the first, and a log's own tool serves it


class AgentView:
    """One project and the user scope, across all stores."""

    def __init__(self, engine: Engine, project: str | None = None, *, subagent: str | None = None) -> None:
        self.engine = engine
        self.subagent = subagent  # the name of the one that is served, if it is not the main agent
        self.project = project or engine.here
        self.sessions = Sessions(engine.folders)
        self._take_settings()

    def _take_settings(self) -> None:
        self.settings = settings_for(self.engine.settings, self.project)
        self.everywhere = self.settings.serve_all_projects
        self.selection = Selection(None if self.everywhere else self.project)
        self.why_excluded = cache(partial(why_excluded, self.engine.settings))
        self.is_served = cache(self._is_served)

    def _is_served(self, store: str, project: str) -> bool:
        return store not in self.engine.stores or self.engine.stores[store].is_served_in(project)

    @property
    def stores(self) -> list[str]:
        """Return the names of the stores that hold memories."""
        return [name for name in self.engine.stores if name not in NEVER_SERVED]

    def check_store(self, name: str | None) -> None:
        if name is not None and name not in self.stores:
            raise UsageError(f"There is no store '{name}'. The stores are: {', '.join(self.stores)}.")

    def narrowed(self, project: str) -> "AgentView":
        """Return a view of one of the projects that this one sees."""
        view = AgentView(self.engine, project)
        view.everywhere, view.selection = False, Selection(project)
        return view

    @cached_property
    def links(self) -> "Links":
        from memtui.search.boosts import Links

        return Links(self.engine.catalog)

    def refresh(self) -> None:
        """Bring this view's part of the cache up to date, without a look at other projects' files."""
        self.why_excluded.cache_clear()
        self.engine.refresh(None if self.everywhere else {collection.root for collection in self.collections()})

    def collections(self) -> list[Collection]:
        """Return the collections that can hold what it sees, whether the cache knows of them yet or not."""
        engine, projects = self.engine, self.engine.projects
        collections = [
            collection for collection in engine.catalog.collections() if collection.store not in NEVER_SERVED
        ]
        own = {folder for folder, root in projects.roots.items() if root == self.project}
        for store in map(engine.stores.__getitem__, self.stores):
            with suppress(*EXPECTED):
                collections += store.collections(sorted(own, key=lambda folder: folder != self.project))
        own |= {home for home, project in engine.catalog.homes().items() if project == self.project}
        covered = (
            collection
            for collection in collections
            if self.everywhere or collection.home is None or collection.home in own
        )
        return list({(collection.store, collection.root): collection for collection in covered}.values())

    def sees(self, memory: Memory) -> bool:
        """Return whether a memory may be served."""
        # A second index is left out because it may describe a sensitive memory.
        hidden = (
            memory.sensitive
            or memory.kind in (MemoryKind.INDEX, MemoryKind.UNREADABLE, MemoryKind.CONFLICT)
            or memory.status != Status.ACTIVE
        )
        hidden = hidden or memory.store in NEVER_SERVED
        if not self.is_served(memory.store, memory.project or self.project):
            return False
        is_users = memory.scope == Scope.USER or bool(self.subagent and memory.scope == Scope.AGENT and not memory.home)
        is_near = self.everywhere or is_users or memory.project == self.project
        is_excluded = self.why_excluded(self.project) or self.why_excluded(memory.project)
        return is_near and not hidden and not has_expired(memory) and not is_excluded

    def at(self, rows: Iterable[int], *, bodies: bool = True) -> dict[int, Memory]:
        """Return by row the memories in these rows of the catalog that it sees."""
        found = self.engine.catalog.at(rows, bodies=bodies)
        return {row: memory for row, memory in found.items() if self.sees(memory)}

    def find(self, prefix: str) -> Memory:
        """Return the memory whose id starts so. What it may not see gets the same error as what does not exist."""
        found = self.engine.catalog.with_prefix(prefix.lower(), 1000)
        return pick(prefix, list(filter(self.sees, found.values())), " in this project or the user scope")

    def screened(self, memories: Iterable[Memory]) -> list[Memory]:
        return screened(self.sessions, memories)


def wrapped(lines: Iterable[str]) -> str:
    """Return text for a conversation, in the tag by which extraction knows to skip it.

    Stored text cannot close the tag.
    """
    inner = re.sub(rf"(?i)<(?=\s*/?\s*(?:{TAG}|system-reminder))", "‹", "\n".join(lines))
    return f"<{TAG}>\n{inner}\n</{TAG}>"
