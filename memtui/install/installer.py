"""What an agent's installer says and does. `agents/installation.py` turns it into a plan."""

import os
import re
import sys
import sysconfig
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping

from memtui.install.entries import SettingsEntry
from memtui.install.event_and_tool_names import EVENTS, WRITING
from memtui.plan import Plan
from memtui.registry import AGENTS
from memtui.stores.files import json_object

HOOK_SECONDS = 10
ASKS_FIRST = "project_delete"


class Installer(ABC):
    """Says what one agent's settings need, so that it uses memtui's hooks and server."""

    next_step: str  # what the user must do or know afterwards
    tool_prefix = "mcp__memtui__"  # of our tools' names
    event_names: Mapping[str, str] = {}  # by Claude Code's name, where they differ
    hook_options: Mapping[str, object] = {"timeout": HOOK_SECONDS}

    def __init__(self, agent: str) -> None:
        self.agent = agent
        self.approves_saves = False  # the hook then also sees the agent's file edits, each of which it delays a little
        self.folder = AGENTS[agent].folder()
        self.command = _command()
        self.server = [*self.command, "mcp", "--agent", agent]
        self._writing_tools = f"{self.tool_prefix}({'|'.join(WRITING)})"

    @abstractmethod
    def entries(self, *, everywhere: bool = False) -> dict[str, list[SettingsEntry]]:
        """Return our entries by file. `everywhere` adds where an earlier install, or the agent, may have put them."""

    def add(self, plan: Plan) -> None:
        """Stage what an install needs besides the entries."""
        return

    def remove(self, plan: Plan) -> None:
        """Stage the reverse of `add`."""
        return

    def left_its_mark(self, plan: Plan) -> bool:
        """Return whether the files show an install, as on a machine that shares dot files and not our data."""
        return any(self._writing_tools in plan.text(path) for path in self.entries())

    def hooks(self, quoted: Callable[[list[str]], str]) -> list[SettingsEntry]:
        """Return our hooks in the form of Claude Code's settings. `quoted` makes a line for the agent's shell."""

        def is_ours(group: object) -> bool:
            hooks = json_object(group).get("hooks")
            commands = [json_object(hook).get("command") for hook in hooks] if isinstance(hooks, list) else []
            ours = rf"memtui(?i:\.exe)?['\"]? hook {self.agent}$"
            return len(commands) == 1 and bool(re.search(ours, str(commands[0])))

        # On Windows, forward slashes suit both Git's bash and PowerShell.
        command = quoted([word.replace(os.sep, "/") for word in (*self.command, "hook", self.agent)])
        group = {"hooks": [{"type": "command", "command": command, **self.hook_options}]}
        groups = dict.fromkeys(EVENTS, group)
        agent = AGENTS[self.agent]
        own_tools = (*agent.subagent_tools, *(agent.editing_tools if self.approves_saves else ()))
        matcher = "|".join([self._writing_tools, *(f"^{tool}$" for tool in own_tools)])
        calls = {"PreToolUse": {"matcher": matcher} | group}
        named = {self.event_names.get(event, event): value for event, value in (groups | calls).items()}
        return [SettingsEntry(("hooks", event), None, value, is_ours) for event, value in named.items()]


def _command() -> list[str]:
    """Return the words that run this very memtui: an agent's PATH may not lead to it."""
    # On Windows, `shutil.which` would look in the current folder first, and so let a repository name the program.
    script = os.path.join(sysconfig.get_path("scripts"), "memtui.exe" if sys.platform == "win32" else "memtui")
    return [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "memtui"]
