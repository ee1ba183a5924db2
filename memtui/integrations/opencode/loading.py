"""What OpenCode 1.x and 2.x load: the files of a walk upwards, those that its settings name, and plugins' indexes."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from memtui.integration import PromptPlugin
from memtui.integrations.opencode import INTEGRATION
from memtui.integrations.opencode.version_detection import Generation, evident_generation, folders_of_conversations
from memtui.loading.contract import FileKind, Loader, Loss, Row, When, on_demand
from memtui.loading.files import strings
from memtui.memory import Memory, Scope
from memtui.projects import checkout_of
from memtui.registry import INTEGRATIONS
from memtui.stores.databases import opencode_databases
from memtui.stores.files import is_inside

NAME = "AGENTS.md"
CONFIG_NAMES = ("opencode.json", "opencode.jsonc")
UNREAD_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "CONTEXT.md", "AGENTS.override.md", "GEMINI.md")
FALLBACK_ADVICE = 'Link AGENTS.md to {0}, or add "instructions": ["{0}"] to opencode.json.'


class OpenCodeLoader(Loader):
    """Works out what one generation of OpenCode loads in one launch folder."""

    name = "opencode"
    reads_above = True

    @property
    def label(self) -> str:
        return f"OpenCode {self._generation}.x"

    @property
    def remark(self) -> str:
        if self.named_generation:
            return ""
        return f"This is {self.label}, since {self._evident[1]}. Name opencode1 or opencode2 to choose."

    def instructions(self) -> Iterator[Row]:
        users = self.found(self._config, NAME, scope=Scope.USER)
        if "CLAUDE.md" in self._names:
            users += self.found(os.path.expanduser("~"), ".claude/CLAUDE.md", scope=Scope.USER)
        own = [row for name in self._names for folder in reversed(self._walk) for row in self.found(folder, name)]
        rows = [*self._first_name(users), *self._first_name(own), *self._named()]
        yield from (row if row.text or row.when is When.NEVER else row.never("It is empty.") for row in rows)
        if self._generation != Generation.ONE or "CLAUDE.md" in self._names:  # else the user has switched that name off
            yield from self.ignored(rows, FALLBACK_ADVICE)
        yield from self.unread(self.walk(self.checkout), *UNREAD_NAMES)
        for folder in self.walk()[: -len(self._walk)]:
            yield from (row.never("It lies above the project's root.") for row in self.found(folder, NAME))

    def deeper(self) -> Iterator[Row]:
        for folder in self.files.folders_below(self.folder, NAME, "CLAUDE.md", "CONTEXT.md"):
            rows = self._first_name(self.found(folder, *self._names))
            yield from on_demand(rows, f"When it reads a file in {self.short(folder)}.")
            yield from self.unread([folder], "CLAUDE.md")

    def indexes(self) -> Iterator[Row]:
        for plugin, file in self._plugins.values():
            if plugin.indexes:
                yield from plugin.indexes()(self.settings, self.files, self.folder)
            else:
                reason = f"The plugin {plugin.package} adds a digest of its own, which is not counted."
                yield Row(file, When.START, reason, kind=FileKind.INDEX, scope=self._scope_of(file))

    def is_used(self) -> bool:
        return bool(opencode_databases()) or any(self.found(self._config, *CONFIG_NAMES))

    def launch_folders(self) -> set[str]:
        return self.files.memo(folders_of_conversations)

    def lists(self, memory: Memory) -> bool:
        if memory.store not in self._plugins or memory.unindexed:
            return False
        return memory.scope in self._plugins[memory.store][0].scopes

    # Settings.

    @cached_property
    def _evident(self) -> tuple[str, str]:
        return self.files.memo(evident_generation)

    @property
    def _generation(self) -> str:
        return self.named_generation or self._evident[0]

    @cached_property
    def _config(self) -> str:
        assert INTEGRATION.agent
        return INTEGRATION.agent.folder()

    @cached_property
    def _settings(self) -> dict[str, dict[str, Any]]:
        """The settings by their file, the user's first."""
        walk = self.walk(self.checkout)
        folders = (self._config, *walk, *(os.path.join(folder, ".opencode") for folder in walk))
        paths = (os.path.join(folder, name) for folder in folders for name in CONFIG_NAMES)
        return {path: self.files.json(path) for path in paths if path in self.files}

    def _scope_of(self, file: str) -> Scope:
        return Scope.USER if os.path.dirname(file) == self._config else Scope.PROJECT

    @cached_property
    def _plugins(self) -> dict[str, tuple[PromptPlugin, str]]:
        """By store, the plugins that put memory in the prompt, each with the settings file that names it."""
        plugins = {name: tool.plugin for name, tool in INTEGRATIONS.items() if tool.plugin}
        return {
            store: (plugin, file)
            for file, settings in self._settings.items()
            for store, plugin in plugins.items()
            if plugin.host == self.name and plugin.package in repr([settings.get("plugin"), settings.get("plugins")])
        }

    # Instructions.

    @cached_property
    def _names(self) -> tuple[str, ...]:
        if self._generation != Generation.ONE:
            return (NAME,)
        switches = ("OPENCODE_DISABLE_CLAUDE_CODE", "OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")
        is_off = any(os.environ.get(switch, "").lower() in ("1", "true") for switch in switches)
        return (NAME, "CONTEXT.md") if is_off else (NAME, "CLAUDE.md", "CONTEXT.md")

    @cached_property
    def _walk(self) -> list[str]:
        if self._generation == Generation.ONE:
            return self.walk(checkout_of(self.folder))
        home = os.path.realpath(os.path.expanduser("~"))
        return self.walk(home if is_inside(self.folder, home) else self.checkout)

    def _first_name(self, rows: list[Row]) -> Iterator[Row]:
        """Yield the rows, of which only those load that have the name of the first."""
        for row in rows:
            first = rows[0]
            if os.path.basename(row.path) == os.path.basename(first.path):
                yield row
                continue
            reason = f"{self.label} reads it only if there is no {self.short(first.path)}."
            loss = None if first.text.strip() else Loss.HIDDEN
            yield row.never(reason, first.path, loss, f"Delete the empty {self.short(first.path)}.")

    def _named(self) -> Iterator[Row]:
        """Yield the files that the setting `instructions` names. A URL is no file, and is left out."""
        folders = self._walk[::-1] if self._generation == Generation.ONE else self.walk(self.checkout)
        for file, settings in self._settings.items():
            for entry in strings(settings.get("instructions")):
                if entry.startswith(("http://", "https://")):
                    continue
                pattern, scope = os.path.expanduser(entry), Scope.PROJECT
                if os.path.isabs(pattern):
                    paths, scope = self.files.matching(*os.path.split(pattern)), self._scope_of(file)
                else:
                    paths = [path for folder in folders for path in self.files.matching(folder, pattern)]
                reason = f"The setting instructions in {self.short(file)} names it."
                for path in paths:
                    yield Row(path, When.START, reason, self.files.text(path), scope=scope, cause=file)
