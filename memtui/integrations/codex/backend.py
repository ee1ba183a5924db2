"""Codex through `codex exec`."""

import json
import os
import re
import tomllib
from functools import partial
from pathlib import Path

from memtui.errors import ModelError
from memtui.llm.backends.process import Sandbox, locate, reported, workspace
from memtui.llm.call import Backend, Call, Json, Reply, Usage
from memtui.llm.schemas import is_strict

ARGUMENTS = ["exec", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only", "--json"]
FEATURES_OFF = (
    *("hooks", "memories", "shell_tool", "multi_agent", "goals", "view_image", "image_generation"),
    *("apps", "plugins", "sleep_tool", "shell_snapshot", "code_mode_host"),
    "unbounded_connection_retries",
)
SETTINGS = (
    'approval_policy="never"',
    'web_search="disabled"',
    "notify=[]",
    "agents.enabled=false",
    "tools.experimental_request_user_input.enabled=false",
    "skills.include_instructions=false",
    "include_environment_context=false",
    'developer_instructions=""',
    "project_doc_max_bytes=0",  # the temporary folder may lie inside a repository
)
INSTRUCTIONS = r"(?i)AGENTS(?:\.override)?\.md"
# With these, Codex would index the user's conversations anew, or under paths that soon vanish.
STATE = r".*sessions|.*\.sqlite.*|\.?tmp"
# A WebSocket that a proxy refuses is no model call, and Codex goes on over plain HTTP.
RETRYING = r'"type":"error","message":"Reconnecting(?!.*(?i:websocket|wss?://))[^("]*\((.*)\)"'


def connect() -> Backend:
    """Return the function that asks the installed Codex, or raise ModelError if there is none."""
    return partial(_ask, locate("codex"))


def _ask(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        settings = _settings(home)
        _hide_instructions(space, home, settings)
        instructions = json.dumps(space.write("system.md", call.system), ensure_ascii=False)
        arguments = [*ARGUMENTS, *_switches(space, settings), "-c", f"model_instructions_file={instructions}"]
        if is_strict(call.schema):
            arguments += ["--output-schema", space.write("schema.json", json.dumps(call.schema))]
        arguments += ["--model", call.model] if call.model else []
        finished = space.run([*arguments, "-"], call.prompt, retrying=RETRYING)
        text, usage = "", None
        for event in finished.events():
            if event.get("type") == "turn.failed":
                raise reported(event["error"]["message"])
            if event.get("type") == "item.completed" and event["item"]["type"] == "agent_message":
                text = str(event["item"]["text"])
            elif event.get("type") == "turn.completed":
                usage = Usage(0, 0, int(event["usage"]["input_tokens"]), int(event["usage"]["output_tokens"]))
        if finished.code or usage is None:
            raise finished.failure()
        return Reply(text, usage)


def _settings(home: Path) -> Json:
    try:
        return tomllib.loads((home / "config.toml").read_text("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise ModelError(f"its config.toml is not valid: {error}") from None


def _hide_instructions(space: Sandbox, home: Path, settings: Json) -> None:
    """Give Codex a home without the global AGENTS.md, since no switch keeps that from being sent."""
    names = [entry.name for entry in home.glob("*")]
    if not any(re.fullmatch(INSTRUCTIONS, name) for name in names):
        return
    if settings.get("cli_auth_credentials_store") in ("keyring", "auto") and "auth.json" not in names:
        raise ModelError(
            "Codex would send your global AGENTS.md, and a login in the keyring works only beside that file. "
            'Set cli_auth_credentials_store = "file" in its config.toml and log in again, or pick another model'
        )
    left_out = dict.fromkeys(name for name in names if re.fullmatch(f"{INSTRUCTIONS}|{STATE}", name))
    space.variables["CODEX_HOME"] = space.mirror(home, "home", left_out)


def _switches(space: Sandbox, settings: Json) -> list[str]:
    """Return the arguments that turn off features and servers.

    Naming one that this installation lacks is an error, so it is asked first.
    """
    known = {line.partition(" ")[0] for line in _output(space, ["features", "list"]).splitlines()}
    switches = [word for name in FEATURES_OFF if name in known for word in ("--disable", name)]
    servers = json.loads(_output(space, ["mcp", "list", "--json", *switches]))
    overrides = [*SETTINGS, *(f"mcp_servers.{server['name']}.enabled=false" for server in servers)]
    for name, provider in settings.get("model_providers", {}).items():
        if "base_url" in provider:  # only a custom provider can have its retries turned off
            overrides += (f"model_providers.{name}.{kind}_max_retries=0" for kind in ("request", "stream"))
    return switches + [word for override in overrides for word in ("-c", override)]


def _output(space: Sandbox, arguments: list[str]) -> str:
    finished = space.run(arguments)
    if finished.code:
        raise finished.failure()
    return finished.stdout
