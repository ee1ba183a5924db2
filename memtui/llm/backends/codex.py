"""Codex through `codex exec`."""

import json
import os
import tomllib
from functools import partial

from memtui.llm.answers import is_strict
from memtui.llm.backends.process import Workspace, locate, workspace
from memtui.llm.call import Backend, Call, ModelError, Reply, Usage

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
)
# A WebSocket that a proxy refuses is no model call, and Codex goes on over plain HTTP.
RETRYING = r'"type":"error","message":"Reconnecting(?!.*(?i:websocket|wss?://))[^("]*\((.*)\)"'


def connect() -> Backend:
    return partial(_ask, locate("codex"))


def _ask(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        instructions = json.dumps(space.write("system.md", call.system), ensure_ascii=False)
        arguments = [*ARGUMENTS, *_switches(space), "-c", f"model_instructions_file={instructions}"]
        if is_strict(call.schema):
            arguments += ["--output-schema", space.write("schema.json", json.dumps(call.schema))]
        arguments += ["--model", call.model] if call.model else []
        finished = space.run([*arguments, "-"], call.prompt, retrying=RETRYING)
        text, usage = "", None
        for event in finished.events():
            if event.get("type") == "turn.failed":
                raise ModelError(event["error"]["message"])
            if event.get("type") == "item.completed" and event["item"]["type"] == "agent_message":
                text = str(event["item"]["text"])
            elif event.get("type") == "turn.completed":
                usage = Usage(0, 0, int(event["usage"]["input_tokens"]), int(event["usage"]["output_tokens"]))
        if finished.code or usage is None:
            raise finished.failure()
        return Reply(text, usage)


def _switches(space: Workspace) -> list[str]:
    """Naming a feature or a server that this installation lacks is an error, so ask it first."""
    known = {line.partition(" ")[0] for line in _output(space, ["features", "list"]).splitlines()}
    switches = [word for name in FEATURES_OFF if name in known for word in ("--disable", name)]
    servers = json.loads(_output(space, ["mcp", "list", "--json", *switches]))
    settings = [*SETTINGS, *(f"mcp_servers.{server['name']}.enabled=false" for server in servers)]
    for provider in _custom_providers():
        settings += (f"model_providers.{provider}.{kind}_max_retries=0" for kind in ("request", "stream"))
    return switches + [word for setting in settings for word in ("-c", setting)]


def _custom_providers() -> list[str]:
    """Only these can have their retries turned off."""
    folder = os.environ.get("CODEX_HOME") or os.path.expanduser("~/.codex")
    try:
        with open(os.path.join(folder, "config.toml"), "rb") as file:
            providers = tomllib.load(file).get("model_providers", {})
    except FileNotFoundError:
        return []
    return [name for name, provider in providers.items() if "base_url" in provider]


def _output(space: Workspace, arguments: list[str]) -> str:
    finished = space.run(arguments)
    if finished.code:
        raise finished.failure()
    return finished.stdout
