"""What an agent loads by itself, and so needs no second copy of."""

from functools import cached_property
from typing import TYPE_CHECKING

from memtui.config import Settings
from memtui.memory import Memory, MemoryKind, Scope
from memtui.registry import LOADERS

if TYPE_CHECKING:
    from memtui.loading.contract import Loader


class Loaded:
    """Tells which memories an agent loads by itself in one project."""

    def __init__(self, settings: Settings, agent: str | None, project: str) -> None:
        self._settings, self._agent, self._project = settings, agent, project

    def whole(self, memory: Memory) -> bool:
        """Return whether all its text is in the agent's prompt."""
        if memory.kind in (MemoryKind.MEMORY, MemoryKind.JOURNAL) and memory.scope != Scope.USER:
            return False  # only a rule of the user's, or a part of an index, can be; most prompts need no rules loaded
        return self._loader is not None and self._loader.holds(memory)

    def listed(self, memory: Memory) -> bool:
        """Return whether the agent is at least told that it exists."""
        return self._loader is not None and self._loader.lists(memory)

    @cached_property
    def _loader(self) -> "Loader | None":
        from memtui.loading import open_loader
        from memtui.loading.files import Files

        if self._agent not in LOADERS:
            return None
        return open_loader(self._agent, self._settings, Files(), self._project)
