"""OpenCode 1.x and 2.x through `opencode run`."""

import json
import os
import re
import time
import uuid
from functools import partial

from memtui.llm.backends.process import Finished, Workspace, locate, workspace
from memtui.llm.call import Backend, Call, Json, ModelError, Reply, Usage

# A title of our own saves the request that would invent one.
ARGUMENTS = ["run", "--agent", "memtui", "--title", "memtui", "--format", "json"]
CLEANUP_SECONDS = 15
V1_RETRYING = r'message="stream error".*? error[.\w]*="?([^"\n]+).*\n'
V1_LOCK_FILE = '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}'
# Built-in plugins only, less those that bring AGENTS.md, MCP servers and the one tool that ignores "deny".
V2_PLUGINS = [
    "-*",
    "opencode.*",
    "-opencode.config.instruction",
    "-opencode.config.mcp",
    "-opencode.tool.skill",
]
V2_NO_RETRY = """export default {
  id: "memtui-no-retry",
  async setup(ctx) {
    let steps = 0
    await ctx.session.hook("retry", (event) => { event.decision = { retry: false } })
    await ctx.session.hook("context", () => { if (++steps > 1) throw new Error("the answer was unfinished") })
  },
}
"""


def connect() -> Backend:
    return partial(_ask, locate("opencode"))


def _ask(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        finished = space.run(["--version"])
        version = re.search(r"(\d+)\.\d+\.\d+", finished.stdout)
        if not version:
            raise finished.failure()
        arguments = ARGUMENTS + (["--model", call.model] if call.model else [])
        return _reply((_run_v2 if int(version[1]) >= 2 else _run_v1)(space, arguments, call))


def _run_v1(space: Workspace, arguments: list[str], call: Call) -> Finished:
    variables = _variables(call, {}) | {"OPENCODE_DB": ":memory:"}
    if not os.environ.get("OPENCODE_CONFIG_DIR"):
        # Settings still load from the usual folder, but AGENTS.md is looked for in this one. The two
        # files stop OpenCode from installing its plugin SDK here.
        space.write("config/node_modules/.keep", "")
        variables["OPENCODE_CONFIG_DIR"] = os.path.dirname(space.write("config/package-lock.json", V1_LOCK_FILE))
    arguments = [*arguments, "--pure", "--print-logs", "--log-level", "ERROR"]
    return space.run(arguments, call.prompt, variables, retrying=V1_RETRYING)


def _run_v2(space: Workspace, arguments: list[str], call: Call) -> Finished:
    """2.x keeps logins in its database, so the session goes there too and is then deleted."""
    no_retry = os.path.dirname(space.write("no-retry/index.js", V2_NO_RETRY))
    variables = _variables(call, {"plugins": [*V2_PLUGINS, no_retry]})
    session = f"ses_memtui{uuid.uuid4().hex[:20]}"
    try:
        # Without --standalone, a running service would take the call and ignore our settings.
        return space.run([*arguments, "--standalone", "--session", session], call.prompt, variables)
    finally:
        deadline = time.monotonic() + CLEANUP_SECONDS

        def checkpoint() -> None:
            if time.monotonic() > deadline:
                raise ModelError(f"its session {session} could not be deleted")

        space.run(["session", "delete", "--standalone", session], "", variables, checkpoint)


def _variables(call: Call, extra: Json) -> dict[str, str]:
    try:
        settings = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")  # it may choose the provider
    except ValueError:
        raise ModelError("OPENCODE_CONFIG_CONTENT is not plain JSON") from None
    settings |= {
        "agent": {"memtui": {"mode": "primary", "prompt": "SYSTEM", "permission": {"*": "deny"}}},
        "mcp": {"memtui": {"enabled": False}},
        "compaction": {"auto": False},
        "share": "disabled",
        "snapshot": False,
    }
    # OpenCode expands {file:path} and {env:NAME} anywhere in the raw text of its settings.
    system = json.dumps(call.system).replace("{", r"\u007b")
    return {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings | extra).replace('"prompt": "SYSTEM"', f'"prompt": {system}'),
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",  # from a parent of the temporary folder
        "OPENCODE_DISABLE_CLAUDE_CODE": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_AUTO_SHARE": "0",
    }


def _reply(finished: Finished) -> Reply:
    text, usage = "", Usage()
    for event in finished.events():
        if event.get("type") == "error":
            error = event["error"]
            raise ModelError(error.get("data", {}).get("message") or error.get("message") or error)
        if event.get("type") == "text":
            text += event["part"]["text"]
        elif event.get("type") == "step_finish":
            tokens = event["part"]["tokens"]
            read = tokens["input"] + sum(tokens.get("cache", {}).values())
            usage = usage.plus(Usage(1, 0, read, tokens["output"], event["part"].get("cost")))
    if finished.code:
        raise finished.failure()
    return Reply(text, usage._replace(calls=max(0, usage.calls - 1)))
