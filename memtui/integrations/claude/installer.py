"""Claude Code's hooks, permissions and MCP server."""

import os
import shlex

from memtui.install.entries import SettingsEntry
from memtui.install.event_and_tool_names import PROPOSING, READING, WRITING
from memtui.install.installer import ASKS_FIRST, Installer
from memtui.plan import Plan


class ClaudeInstaller(Installer):
    """Puts the hooks and permissions in settings.json, and the server in .claude.json."""

    next_step = "New Claude Code sessions will use memtui."

    def entries(self, *, everywhere: bool = False) -> dict[str, list[SettingsEntry]]:
        state_folder = self.folder if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~")
        allowed = [f"mcp__memtui__{tool}" for tool in READING + PROPOSING + WRITING if tool != ASKS_FIRST]
        permissions = [SettingsEntry(("permissions", "allow"), None, tool) for tool in allowed]
        server = SettingsEntry(
            ("mcpServers",), "memtui", {"type": "stdio", "command": self.server[0], "args": self.server[1:]}
        )
        return {
            os.path.join(self.folder, "settings.json"): self.hooks(shlex.join) + permissions,  # bash, on Windows too
            os.path.join(state_folder, ".claude.json"): [server],
        }

    def add(self, plan: Plan) -> None:
        if plan.files:  # the diff shows too little around them to tell
            plan.note(f"The tool names go into permissions.allow, so Claude Code asks only before {ASKS_FIRST}.")
