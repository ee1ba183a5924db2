"""What an agent loads by itself, and so needs no second copy of."""

import os
import tomllib
from contextlib import suppress
from functools import cached_property

from memtui.engine.core import Engine
from memtui.file_state import text_in
from memtui.integrations.claude.layout import Layout, project_setting
from memtui.memory import Memory
from memtui.registry import AGENTS
from memtui.stores.files import json_file, json_object

# OpenCode plugins that put a store's memories in the prompt.
PLUGINS = {
    "claude": "opencode-claude-memory",
    "localmemory": "opencode-localmemory",
    "memsearch": "memsearch",
    "harnmem": "harnmem",
}


class Loaded:
    def __init__(self, engine: Engine, agent: str | None, project: str) -> None:
        self._engine, self._agent, self._project = engine, agent, project
        self._indexes: dict[str, str] = {}

    def whole(self, memory: Memory) -> bool:
        """All its text is in the agent's prompt."""
        if (self._agent, memory.store) == ("codex", "codex"):
            return os.path.basename(memory.path) == "memory_summary.md" and self._codex_remembers()
        if (self._agent, memory.store) == ("claude", "claude"):
            if memory.root == os.path.realpath(os.path.join(AGENTS["claude"].folder(), "rules")):
                return True
            return memory.kind == "index-line" and memory.body.strip() in self._claude_index(memory.root)
        return False

    def listed(self, memory: Memory) -> bool:
        """The agent is at least told that it exists."""
        if self._agent == "opencode":
            # The plugin for Claude Code's store reads only the project's index.
            by_plugin = memory.store in self._opencode_plugins and not memory.unindexed
            return by_plugin and (memory.store, memory.scope) != ("claude", "user")
        if (self._agent, memory.store) == ("claude", "claude") and memory.index_line:
            return memory.index_line.strip() in self._claude_index(memory.root)
        return self.whole(memory)

    def _claude_index(self, root: str) -> str:
        """The part of a folder's MEMORY.md that Claude Code loads here: nothing, if it uses another folder."""
        if root not in self._indexes:
            used = root == Layout(self._engine.settings).shelf_for("project", self._project).root
            index = text_in(os.path.join(root, "MEMORY.md")) if used and self._claude_remembers() else ""
            self._indexes[root] = self._engine.stores["claude"].load(index).text
        return self._indexes[root]

    def _claude_remembers(self) -> bool:
        if variable := os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY"):
            return variable.lower() in ("0", "false")
        users = json_file(os.path.join(AGENTS["claude"].folder(), "settings.json")).get("autoMemoryEnabled")
        said = project_setting(self._project, "autoMemoryEnabled"), users
        return next((value for value in said if isinstance(value, bool)), True)

    def _codex_remembers(self) -> bool:
        with suppress(tomllib.TOMLDecodeError):
            settings = tomllib.loads(text_in(os.path.join(AGENTS["codex"].folder(), "config.toml")))
            return json_object(settings.get("features")).get("memories") is True
        return False

    @cached_property
    def _opencode_plugins(self) -> set[str]:
        from memtui.install import jsonc

        named = ""
        for folder in (AGENTS["opencode"].folder(), self._project):
            for name in ("opencode.json", "opencode.jsonc"):
                with suppress(ValueError):
                    settings = json_object(jsonc.loads(text_in(os.path.join(folder, name))))
                    named += repr([settings.get("plugin"), settings.get("plugins")])
        return {store for store, plugin in PLUGINS.items() if plugin in named}
