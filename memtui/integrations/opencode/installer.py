"""OpenCode's MCP server, and the plugin that stands in for hooks."""

import json
import os
from importlib import resources

from memtui.errors import MemtuiError
from memtui.install.entries import SettingsEntry, write
from memtui.install.installer import Installer
from memtui.plan import Plan

PLUGIN_MARK = "memtui hook opencode"


class OpenCodeInstaller(Installer):
    """Puts the server in opencode.json, and our plugin in the folder of plugins."""

    next_step = "Restart OpenCode (in 2.x, also its service: `opencode service stop`)."

    def entries(self, *, everywhere: bool = False) -> dict[str, list[SettingsEntry]]:
        server = SettingsEntry(("mcp",), "memtui", {"type": "local", "command": self.server, "codemode": False})
        plain, commented = (os.path.join(self.folder, name) for name in ("opencode.json", "opencode.jsonc"))
        if everywhere:
            return {path: [server, server._replace(container=("mcp", "servers"))] for path in (plain, commented)}
        return {commented if os.path.exists(commented) else plain: [server]}

    def add(self, plan: Plan) -> None:
        if plan.text(self._plugin) and not self.left_its_mark(plan):
            raise MemtuiError(f"{self._plugin} is some other plugin. Move it away first; nothing was changed.")
        source = resources.files(__package__).joinpath("plugin.js").read_text("utf-8")
        write(plan, self._plugin, source.replace("COMMAND", json.dumps(self.command), 1))

    def remove(self, plan: Plan) -> None:
        if self.left_its_mark(plan):
            plan.delete(plan.followed(self._plugin))

    def left_its_mark(self, plan: Plan) -> bool:
        return PLUGIN_MARK in plan.text(self._plugin)

    @property
    def _plugin(self) -> str:
        return os.path.join(self.folder, "plugins", "memtui.js")
