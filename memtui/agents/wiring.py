"""Wire an agent up to memtui, or reverse that, as a plan."""

import json
import os
import re
import shlex
import sys
import sysconfig
from importlib import resources
from typing import Any

from memtui.agents.names import EVENTS, PROPOSING, READING, WRITING
from memtui.agents.settings.entries import MADE, Entry, Originals, SettingsFile, write
from memtui.agents.settings.json_file import JsonFile
from memtui.agents.settings.toml_file import TomlFile
from memtui.config import AGENTS
from memtui.engine import Engine
from memtui.engine.serving.loaded import agent_folder
from memtui.errors import MemtuiError
from memtui.plan import Plan
from memtui.remote import LOCATIONS
from memtui.secrets import redact
from memtui.shell import command_line
from memtui.storage.records import Records
from memtui.stores.files import json_object

ORIGINALS = Records[Originals]("install-found")  # by the agent's folder
ON_IDLE = "on_idle"
HOOK_SECONDS = 10
NEXT_STEPS = {
    "claude": "New Claude Code sessions will use memtui.",
    "opencode": "Restart OpenCode (in 2.x, also its service: `opencode service stop`).",
    "codex": "Codex runs no hook until you trust it: open Codex and review memtui's hooks with /hooks.",
}
WRITING_TOOLS = f"mcp__memtui__({'|'.join(WRITING)})"
PLUGIN_MARK = "memtui hook opencode"
ASKS_FIRST = "project_delete"
CODEX_WAIT = "mcp_optional_startup_grace_ms = 10000  # for memtui, whose server takes over a second to start"


def install(engine: Engine, plan: Plan, agent: str, *, on_idle: bool = False) -> None:
    plan.excerpting = redact
    if not _is_installed(plan, agent):
        originals: Originals = {ON_IDLE: []} if agent in _on_idle(engine, plan) else {}
        for path, entries in _entries(agent, everywhere=True).items():
            originals |= _opened(plan, path).originals(entries)
        plan.put_record(ORIGINALS, agent_folder(agent), originals)
    for path, entries in _entries(agent).items():
        settings = _opened(plan, path)
        for entry in entries:
            settings.add(entry)
    if agent == "claude" and plan.files:  # the diff shows too little around them to tell
        plan.note(f"The tool names go into permissions.allow, so Claude Code asks only before {ASKS_FIRST}.")
    if agent == "codex":
        TomlFile(plan, _codex_config()).add_line(CODEX_WAIT)
    if agent == "opencode":
        if plan.text(_plugin()) and PLUGIN_MARK not in plan.text(_plugin()):
            raise MemtuiError(f"{_plugin()} is some other plugin. Move it away first; nothing was changed.")
        source = resources.files("memtui.agents").joinpath("opencode.js").read_text("utf-8")
        write(plan, _plugin(), source.replace("COMMAND", json.dumps(_command()), 1))
    if on_idle and agent not in (agents := _on_idle(engine, plan)):
        TomlFile(plan, engine.folders.config_file).set(ON_IDLE, [*agents, agent])


def uninstall(engine: Engine, plan: Plan, agent: str) -> None:
    """What the user had before `install` stays, or comes back."""
    plan.excerpting = redact
    if not _is_installed(plan, agent):
        for path in _naming_memtui(plan, agent):
            plan.note(f"What {path} says of memtui was not put there by `install`, so it stays.")
        return
    originals: Originals = plan.record(ORIGINALS, agent_folder(agent)) or {}
    plan.put_record(ORIGINALS, agent_folder(agent), None)
    if agent == "codex":
        TomlFile(plan, _codex_config()).remove_line(CODEX_WAIT)
    for path, entries in _entries(agent, everywhere=True).items():
        _opened(plan, path).remove(entries, originals)
    if agent == "opencode" and PLUGIN_MARK in plan.text(_plugin()):
        plan.delete(plan.followed(_plugin()))
    if agent in (agents := _on_idle(engine, plan)) and ON_IDLE in originals:
        plan.note(
            f"You had `{ON_IDLE}` on for {agent} before `install`, so it stays on in {engine.folders.config_file}."
        )
    elif agent in agents:
        TomlFile(plan, engine.folders.config_file).set(ON_IDLE, [other for other in agents if other != agent] or None)


def wiring_status(engine: Engine) -> dict[str, dict[str, Any]]:
    """By agent: `wired` when install has nothing to do, `state` in words, and `on_idle`."""
    found = {}
    for agent in AGENTS:
        plan, state = Plan(engine.state), "not wired"
        try:
            if _naming_memtui(plan, agent) or _left_its_mark(plan, agent):
                install(engine, plan, agent)
                state = f"partly wired, or to another memtui: run `memtui install {agent}`" if plan.files else "wired"
        except (MemtuiError, OSError) as error:
            state = str(error)
        found[agent] = {"wired": state == "wired", "state": state, "on_idle": agent in engine.settings.on_idle}
    return found


def _is_installed(plan: Plan, agent: str) -> bool:
    records = [(ORIGINALS, agent_folder(agent)), *((MADE, path) for path in _entries(agent, everywhere=True))]
    return any(plan.record(*place) is not None for place in records) or _left_its_mark(plan, agent)


def _left_its_mark(plan: Plan, agent: str) -> bool:
    """The files show an install even where our data does not, such as on a machine that shares only dot files."""
    if agent == "opencode":
        return PLUGIN_MARK in plan.text(_plugin())
    return any(WRITING_TOOLS in plan.text(path) for path in _entries(agent))


def _naming_memtui(plan: Plan, agent: str) -> list[str]:
    files = _entries(agent, everywhere=True)
    return [path for path, entries in files.items() if any(map(_opened(plan, path).holds, entries))]


def _on_idle(engine: Engine, plan: Plan) -> list[str]:
    return TomlFile(plan, engine.folders.config_file).get((ON_IDLE,)) or []


def _opened(plan: Plan, path: str) -> SettingsFile:
    return TomlFile(plan, path) if path.endswith(".toml") else JsonFile(plan, path)


def _entries(agent: str, *, everywhere: bool = False) -> dict[str, list[Entry]]:
    """By file. `everywhere` adds the places where an earlier install, or the agent itself, may have put them."""
    folder, (program, *words) = agent_folder(agent), _command()
    arguments = [*words, "mcp", "--agent", agent]
    if agent == "codex":
        # Codex filters a server's environment, which would then look in other folders than the hooks do.
        value = {"command": program, "args": arguments, "env_vars": list(LOCATIONS)}
        approval = {"default_tools_approval_mode": "approve", "tools": {ASKS_FIRST: {"approval_mode": "prompt"}}}
        server = Entry(("mcp_servers",), "memtui", value, defaults=approval)
        return {os.path.join(folder, "hooks.json"): _hooks(agent), _codex_config(): [server]}
    if agent == "claude":
        state_folder = folder if os.environ.get("CLAUDE_CONFIG_DIR") else os.path.expanduser("~")
        allowed = [f"mcp__memtui__{tool}" for tool in READING + PROPOSING + WRITING if tool != ASKS_FIRST]
        permissions = [Entry(("permissions", "allow"), None, tool) for tool in allowed]
        server = Entry(("mcpServers",), "memtui", {"type": "stdio", "command": program, "args": arguments})
        return {
            os.path.join(folder, "settings.json"): _hooks(agent) + permissions,
            os.path.join(state_folder, ".claude.json"): [server],
        }
    server = Entry(("mcp",), "memtui", {"type": "local", "command": [program, *arguments], "codemode": False})
    plain, commented = (os.path.join(folder, name) for name in ("opencode.json", "opencode.jsonc"))
    if everywhere:
        return {path: [server, server._replace(container=("mcp", "servers"))] for path in (plain, commented)}
    return {commented if os.path.exists(commented) else plain: [server]}


def _hooks(agent: str) -> list[Entry]:
    def is_ours(group: object) -> bool:
        hooks = json_object(group).get("hooks")
        commands = [json_object(hook).get("command") for hook in hooks] if isinstance(hooks, list) else []
        return len(commands) == 1 and bool(re.search(rf"memtui(?i:\.exe)?['\"]? hook {agent}$", str(commands[0])))

    # On Windows, Claude Code hands the line to Git's bash, and Codex to PowerShell. Forward slashes suit both.
    words = [word.replace(os.sep, "/") for word in (*_command(), "hook", agent)]
    command = command_line(words) if agent == "codex" else shlex.join(words)
    group = {"hooks": [{"type": "command", "command": command, "timeout": HOOK_SECONDS}]}
    groups = dict.fromkeys(EVENTS, group)
    writes = {"PreToolUse": {"matcher": WRITING_TOOLS} | group}
    return [Entry(("hooks", event), None, value, is_ours) for event, value in (groups | writes).items()]


def _command() -> list[str]:
    """This very memtui: an agent's PATH may not lead to it."""
    # On Windows, `shutil.which` would look in the current folder first, and so let a repository name the program.
    script = os.path.join(sysconfig.get_path("scripts"), "memtui.exe" if sys.platform == "win32" else "memtui")
    return [script] if os.path.isfile(script) else [sys.executable, "-P", "-m", "memtui"]


def _plugin() -> str:
    return os.path.join(agent_folder("opencode"), "plugins", "memtui.js")


def _codex_config() -> str:
    return os.path.join(agent_folder("codex"), "config.toml")
