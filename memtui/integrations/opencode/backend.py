"""OpenCode 1.x and 2.x through `opencode run`."""

import json
import os
import re
import time
import uuid
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from memtui.errors import ModelError
from memtui.llm.backends.process import Finished, Sandbox, locate, reported, workspace
from memtui.llm.call import Backend, Call, Json, Reply, Stop, Usage

# A title of our own saves the request that would invent one.
ARGUMENTS = ["run", "--agent", "memtui", "--title", "memtui", "--format", "json"]
STOPS = {"length": Stop.LENGTH, "content-filter": Stop.REFUSAL}
FREE_TIER = r"(?i)free.?tier|\b403\b|forbidden"
FREE_TIER_NOTE = (
    "OpenCode's free models refuse a request that offers no tools, and memtui offers none. "
    "If this is one of them, name another as opencode:PROVIDER/MODEL. It said:"
)
CLEANUP_SECONDS = 60  # a busy machine must not leave the session behind
V1_RETRYING = r'message="stream error".*? error[.\w]*="?([^"\n]+).*\n'
V1_NO_INSTALL = {  # or it installs its plugin SDK in each new settings folder
    "package.json": None,
    "package-lock.json": '{"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}',
    "node_modules": None,
    "node_modules/.keep": "",
}
V1_SETTINGS = ("config.json", "opencode.json", "opencode.jsonc")
V1_REFERENCES = r'"references?"(?=\s*:\s*\{)'
V1_INSTRUCTIONS = r'("instructions"\s*:\s*\[)(?:"(?:[^"\\]|\\.)*+"|//.*|/\*(?s:.*?)\*/|[\s,])++'
V1_LISTED = r'"instructions"\s*:\s*\[\s*"'
# Built-in plugins only, less those that bring the user's texts, MCP servers and the one tool that ignores "deny".
V2_PLUGINS = [
    "-*",
    "opencode.*",
    "-opencode.config.instruction",
    "-opencode.config.reference",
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
    """Return the function that asks the installed OpenCode, or raise ModelError if there is none."""
    return partial(_ask, locate("opencode"))


def _ask(program: str, call: Call) -> Reply:
    try:
        return _run(program, call)
    except ModelError as error:
        if re.search(FREE_TIER, str(error)):
            raise ModelError(f"{FREE_TIER_NOTE} {error}") from None
        raise


def _run(program: str, call: Call) -> Reply:
    with workspace(program, call.checkpoint) as space:
        finished = space.run(["--version"])
        version = re.search(r"(\d+)\.\d+\.\d+", finished.stdout)
        if not version:
            raise finished.failure()
        arguments = ARGUMENTS + (["--model", call.model] if call.model else [])
        return _reply((_run_v2 if int(version[1]) >= 2 else _run_v1)(space, arguments, call))


def _run_v1(space: Sandbox, arguments: list[str], call: Call) -> Finished:
    space.variables |= _variables(call, {}) | {"OPENCODE_DB": ":memory:"}
    _hide_instructions(space)
    _refuse_instructions(space)
    arguments = [*arguments, "--pure", "--print-logs", "--log-level", "ERROR"]
    return space.run(arguments, call.prompt, retrying=V1_RETRYING)


def _hide_instructions(space: Sandbox) -> None:
    """Give OpenCode copies of its settings that name no instructions.

    1.x sends AGENTS.md, and the instructions and references in any of its settings, which ours cannot undo.
    """
    own = Path(os.environ.get("OPENCODE_CONFIG_DIR") or space.folder)  # where it looks for AGENTS.md
    changed = _unlisting(own, V1_SETTINGS) | {"AGENTS.md": None} | V1_NO_INSTALL
    space.variables["OPENCODE_CONFIG_DIR"] = space.mirror(own, "own", changed)
    base = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    if changed := _unlisting(base / "opencode", V1_SETTINGS):
        space.variables["XDG_CONFIG_HOME"] = space.mirror(base, "config", {"opencode": None})
        space.mirror(base / "opencode", "config/opencode", changed | V1_NO_INSTALL)
    if changed := _unlisting(Path.home() / ".opencode", V1_SETTINGS):
        mirror = space.mirror(Path.home() / ".opencode", "home/.opencode", changed | V1_NO_INSTALL)
        space.variables["OPENCODE_TEST_HOME"] = os.path.dirname(mirror)
    extra = Path(os.environ.get("OPENCODE_CONFIG") or space.folder)
    if changed := _unlisting(extra.parent, [extra.name]):
        space.variables["OPENCODE_CONFIG"] = os.path.join(space.mirror(extra.parent, "extra", changed), extra.name)


def _refuse_instructions(space: Sandbox) -> None:
    """Raise if its merged settings still list some, as an organisation's may."""
    finished = space.run(["debug", "config", "--pure"])
    if finished.code:
        raise finished._replace(stdout="").failure()  # the settings hold keys
    if re.search(V1_LISTED, finished.stdout):
        raise ModelError(
            "OpenCode would send the files that its settings list under `instructions`, unredacted, and memtui cannot "
            "leave them out. `opencode debug config` shows them. Use OpenCode 2.x, or pick another model"
        )


def _unlisting(folder: Path, names: Iterable[str]) -> dict[str, str | None]:
    """Return those of these files that list instructions or references, each without them."""
    changed: dict[str, str | None] = {}
    for path in filter(Path.is_file, map(folder.joinpath, names)):
        text = path.read_text("utf-8")
        if (new := re.sub(V1_REFERENCES, '"unused"', re.sub(V1_INSTRUCTIONS, r"\1", text))) != text:
            changed[path.name] = new
    return changed


def _run_v2(space: Sandbox, arguments: list[str], call: Call) -> Finished:
    """Make one call through 2.x.

    2.x keeps logins in its database, so the session goes there too and is then deleted.
    """
    no_retry = os.path.dirname(space.write("no-retry/index.js", V2_NO_RETRY))
    space.variables |= _variables(call, {"plugins": [*V2_PLUGINS, no_retry]})
    session = f"ses_memtui{uuid.uuid4().hex[:20]}"
    try:
        # Without --standalone, a running service would take the call and ignore our settings.
        return space.run([*arguments, "--standalone", "--session", session], call.prompt)
    finally:
        deadline = time.monotonic() + CLEANUP_SECONDS

        def checkpoint() -> None:
            if time.monotonic() > deadline:
                raise ModelError(f"its session {session} could not be deleted")

        space.run(["session", "delete", "--standalone", session], checkpoint=checkpoint)


def _variables(call: Call, extra: Json) -> dict[str, str]:
    try:
        settings = json.loads(os.environ.get("OPENCODE_CONFIG_CONTENT") or "{}")  # it may choose the provider
    except ValueError:
        raise ModelError("OPENCODE_CONFIG_CONTENT is not plain JSON") from None
    settings = {key: value for key, value in settings.items() if key not in ("instructions", "references", "reference")}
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
    text, usage, stop = "", Usage(), Stop.DONE
    for event in finished.events():
        if event.get("type") == "error":
            error = event["error"]
            details = error.get("data") or error
            status = details.get("statusCode") or details.get("status") or ""
            raise reported(f"{status} {details.get('message') or error}".strip())
        if event.get("type") == "text":
            text += event["part"]["text"]
        elif event.get("type") == "step_finish":
            tokens, stop = event["part"]["tokens"], STOPS.get(event["part"].get("reason"), Stop.DONE)
            read = tokens["input"] + sum(tokens.get("cache", {}).values())
            usage = usage.plus(Usage(1, 0, read, tokens["output"], event["part"].get("cost")))
    if finished.code:
        raise finished.failure()
    return Reply(text, usage._replace(calls=max(0, usage.calls - 1)), stop)
