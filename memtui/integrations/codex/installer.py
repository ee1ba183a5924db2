"""Codex's hooks and MCP server."""

import os

from memtui.install.entries import SettingsEntry
from memtui.install.installer import ASKS_FIRST, Installer
from memtui.install.toml_file import TomlFile
from memtui.plan import Plan
from memtui.registry import location_variables
from memtui.shell import command_line

WAIT = "mcp_optional_startup_grace_ms = 10000  # for memtui, whose server takes over a second to start"


class CodexInstaller(Installer):
    """Puts the hooks in hooks.json, and the server in config.toml."""

    next_step = "Codex runs no hook until you trust it: open Codex and review memtui's hooks with /hooks."

    def entries(self, *, everywhere: bool = False) -> dict[str, list[SettingsEntry]]:
        # Codex filters a server's environment, which would then look in other folders than the hooks do.
        value = {"command": self.server[0], "args": self.server[1:], "env_vars": location_variables()}
        approval = {"default_tools_approval_mode": "approve", "tools": {ASKS_FIRST: {"approval_mode": "prompt"}}}
        server = SettingsEntry(("mcp_servers",), "memtui", value, defaults=approval)
        return {os.path.join(self.folder, "hooks.json"): self.hooks(command_line), self._config: [server]}

    def add(self, plan: Plan) -> None:
        TomlFile(plan, self._config).add_line(WAIT)

    def remove(self, plan: Plan) -> None:
        TomlFile(plan, self._config).remove_line(WAIT)

    @property
    def _config(self) -> str:
        return os.path.join(self.folder, "config.toml")
