"""Wire an agent up to memtui, or reverse that, as a plan."""

import json
import os
import re
import shlex
import shutil
import sys
import sysconfig
from importlib import resources
from typing import Any

from memtui.agents.names import AGENTS, EVENTS, READING, WRITING
from memtui.agents.settings_files import Entry, JsonFile, TomlFile, write
from memtui.engine import Engine
from memtui.engine.serving.loaded import agent_folder
from memtui.errors import MemtuiError
from memtui.plan import Plan
from memtui.remote import LOCATIONS
from memtui.stores.files import json_object

HOOK_SECONDS = 10
PLUGIN_MARK = "memtui hook opencode"
ASKS_FIRST = "project_delete"
CODEX_WAIT = "mcp_optional_startup_grace_ms = 10000  # for memtui, whose server takes over a second to start"


def install(plan: Plan, agent: str) -> None:
    program, *words = _command()
    server = {"command": program, "args": [*words, "mcp", "--agent", agent]}
    for path, entries in _json_entries(agent).items():
        settings = JsonFile(plan, path)
        for entry in entries:
            settings.add(entry)
    if agent == "codex":
        approval = {"default_tools_approval_mode": "approve", "tools": {ASKS_FIRST: {"approval_mode": "prompt"}}}
        # Codex filters a server's environment, which would then look in other folders than the hooks do.
        config = TomlFile(plan, _codex_config())
        config.add_table("mcp_servers", "memtui", server | {"env_vars": list(LOCATIONS)} | approval)
        config.add_line(CODEX_WAIT)
    if agent == "opencode":
        if plan.text(_plugin()) and PLUGIN_MARK not in plan.text(_plugin()):
            raise MemtuiError(f"{_plugin()} is some other plugin. Move it away first; nothing was changed.")
        source = resources.files("memtui.agents").joinpath("opencode.js").read_text("utf-8")
        write(plan, _plugin(), source.replace("COMMAND", json.dumps(_command()), 1))


def uninstall(plan: Plan, agent: str) -> None:
    for path, entries in _json_entries(agent, everywhere=True).items():
        JsonFile(plan, path).remove(entries)
    if agent == "codex":
        config = TomlFile(plan, _codex_config())
        config.remove_line(CODEX_WAIT)
        config.remove_table("mcp_servers", "memtui")
    if agent == "opencode" and PLUGIN_MARK in plan.text(_plugin()):
        plan.delete(_plugin())


def set_on_idle(engine: Engine, plan: Plan, agent: str, wanted: bool) -> None:
    config = TomlFile(plan, engine.folders.config_file)
    agents = list(config.document().get("on_idle", []))
    if (agent in agents) != wanted:
        config.set("on_idle", [*agents, agent] if wanted else [other for other in agents if other != agent] or None)


def wiring_status(engine: Engine) -> dict[str, dict[str, Any]]:
    """By agent: `wired` when install has nothing to do, `state` in words, and `on_idle`."""
    found = {}
    for agent in AGENTS:
        adding, removing = Plan(engine.state), Plan(engine.state)
        try:
            install(adding, agent)
            uninstall(removing, agent)
            partly = f"partly wired, or to another memtui: run `memtui install {agent}`"
            state = "wired" if not adding.files else partly if removing.files else "not wired"
        except (MemtuiError, OSError) as error:
            state = str(error)
        found[agent] = {"wired": state == "wired", "state": state, "on_idle": agent in engine.settings.on_idle}
    return found


def _json_entries(agent: str, *, everywhere: bool = False) -> dict[str, list[Entry]]:
    """By file. `everywhere` adds the places where an earlier install, or the agent itself, may have put them."""
    folder, (program, *words) = agent_folder(agent), _command()
    arguments = [*words, "mcp", "--agent", agent]
    if agent == "codex":
        return {os.path.join(folder, "hooks.json"): _hooks(agent)}
    if agent == "claude":
        state_file = os.path.join(
            folder if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~"), ".claude.json"
        )
        allowed = [f"mcp__memtui__{tool}" for tool in READING + WRITING if tool != ASKS_FIRST]
        permissions = [Entry(("permissions", "allow"), None, tool) for tool in allowed]
        server = Entry(("mcpServers",), "memtui", {"type": "stdio", "command": program, "args": arguments})
        return {os.path.join(folder, "settings.json"): _hooks(agent) + permissions, state_file: [server]}
    server = Entry(("mcp",), "memtui", {"type": "local", "command": [program, *arguments], "codemode": False})
    plain, commented = (os.path.join(folder, name) for name in ("opencode.json", "opencode.jsonc"))
    if everywhere:
        return {path: [server, server._replace(container=("mcp", "servers"))] for path in (plain, commented)}
    return {commented if os.path.exists(commented) else plain: [server]}


def _hooks(agent: str) -> list[Entry]:
    def is_ours(group: object) -> bool:
        hooks = json_object(group).get("hooks")
        commands = [json_object(hook).get("command") for hook in hooks] if isinstance(hooks, list) else []
        return len(commands) == 1 and bool(re.search(rf"memtui(\.exe)?['\"]? hook {agent}$", str(commands[0])))

    # Both agents hand the line to a shell. On Windows, forward slashes suit each of theirs.
    words = [*_command(), "hook", agent]
    command = shlex.join(word.replace(os.sep, "/") for word in words)
    group = {"hooks": [{"type": "command", "command": command, "timeout": HOOK_SECONDS}]}
    groups = dict.fromkeys(EVENTS, group)
    writes = {"PreToolUse": {"matcher": f"mcp__memtui__({'|'.join(WRITING)})"} | group}
    return [Entry(("hooks", event), None, value, is_ours) for event, value in (groups | writes).items()]


def _command() -> list[str]:
    """This very memtui: an agent's PATH may not lead to it."""
    script = shutil.which("memtui", path=sysconfig.get_path("scripts"))
    return [script] if script else [sys.executable, "-P", "-m", "memtui"]


def _plugin() -> str:
    return os.path.join(agent_folder("opencode"), "plugins", "memtui.js")


def _codex_config() -> str:
    return os.path.join(agent_folder("codex"), "config.toml")
