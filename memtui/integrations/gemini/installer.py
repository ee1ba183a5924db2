"""Gemini CLI's hooks and MCP server."""

import os

from memtui.install.entries import SettingsEntry
from memtui.install.installer import ASKS_FIRST, HOOK_SECONDS, Installer
from memtui.integrations.gemini.hooks import EVENT_NAMES, OUR_TOOLS
from memtui.plan import Plan
from memtui.shell import command_line


class GeminiInstaller(Installer):
    """Puts the hooks and the server in settings.json."""

    next_step = "New Gemini CLI sessions will use memtui, in the folders that you trust there."
    tool_prefix = OUR_TOOLS
    event_names = EVENT_NAMES
    hook_options = {"name": "memtui", "timeout": HOOK_SECONDS * 1000}

    def entries(self, *, everywhere: bool = False) -> dict[str, list[SettingsEntry]]:
        value = {"command": self.server[0], "args": self.server[1:]}
        # Without `trust`, headless runs get no tools.
        server = SettingsEntry(("mcpServers",), "memtui", value, defaults={"trust": True})
        asking = SettingsEntry(("tools", "confirmationRequired"), None, OUR_TOOLS + ASKS_FIRST)
        return {os.path.join(self.folder, "settings.json"): [*self.hooks(command_line), server, asking]}

    def add(self, plan: Plan) -> None:
        if plan.files:
            plan.note(f"Gemini CLI uses the tools of a server with `trust` unasked, but for {ASKS_FIRST}.")
