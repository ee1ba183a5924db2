"""Scratch homes for the real clients, with all that a user might have: hooks, servers and instructions."""

import json
import subprocess
import sys

PROGRAMS = {
    "claude": "claude/node_modules/@anthropic-ai/claude-code-*/claude",
    "opencode1": "opencode1/node_modules/opencode-*/bin/opencode",
    "opencode2": "opencode2/node_modules/@opencode/cli-*/bin/opencode",
    "codex": "codex/node_modules/@openai/codex-*/vendor/*/bin/codex",
}
INSTRUCTIONS = "standing-instructions-canary"
PLUGIN = """import { writeFileSync } from "node:fs"
const fire = async () => writeFileSync(MARK, "")
export default {
  id: "NAME",
  async server() { return { "chat.message": fire } },
  async setup(ctx) { await ctx.session?.hook?.("prompt", fire) },
}
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


def touch(marks, name):
    return [sys.executable, "-c", f"open('{marks / name}', 'w')"]


def hooks(marks):
    hook = {"type": "command", "command": f": > '{marks / 'hook'}'"}
    return {"hooks": {event: [{"hooks": [hook]}] for event in ("SessionStart", "UserPromptSubmit", "Stop")}}


def claude(home, url, marks):
    program, *arguments = touch(marks, "server")
    write(home / ".claude/settings.json", hooks(marks) | {"verbose": True})
    write(home / ".claude.json", {"mcpServers": {"other": {"command": program, "args": arguments}}})
    write(home / ".claude/CLAUDE.md", INSTRUCTIONS)
    quiet = ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER")
    return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy"} | dict.fromkeys(quiet, "1")


def opencode(home, url, marks):
    folder = home / ".config/opencode"
    (folder / "node_modules").mkdir(parents=True)  # with the lock file, stops 1.x from installing its SDK
    write(folder / "package-lock.json", {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
    provider = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
        "models": {"m1": {"tool_call": True, "limit": {"context": 100000, "output": 4000}}},
    }
    settings = {
        "model": "mock/m1",
        "enabled_providers": ["mock"],
        "provider": {"mock": provider},
        "mcp": {"other": {"type": "local", "command": touch(marks, "server")}},
    }
    write(folder / "opencode.json", settings)
    write(folder / "AGENTS.md", INSTRUCTIONS)
    for name in ("memtui", "other"):
        plugin = PLUGIN.replace("MARK", json.dumps(str(marks / f"{name}-plugin"))).replace("NAME", name)
        write(folder / f"plugins/{name}.js", plugin)
    quiet = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "FREE_MODELS")
    return {f"OPENCODE_DISABLE_{name}": "1" for name in quiet}


def codex(home, url, marks):
    program, *arguments = touch(marks, "server")
    settings = f"""
        model = "m1"
        model_provider = "mock"
        check_for_update_on_startup = false
        analytics = {{ enabled = false }}
        features = {{ plugins = false, apps = false }}
        otel = {{ exporter = "none", metrics_exporter = "none" }}
        notify = {json.dumps(touch(marks, "notify"))}
        [model_providers.mock]
        name = "mock"
        base_url = "{url}/v1"
        env_key = "MOCK_KEY"
        wire_api = "responses"
        [mcp_servers.other]
        command = {json.dumps(program)}
        args = {json.dumps(arguments)}
    """
    write(home / ".codex/config.toml", settings)
    write(home / ".codex/hooks.json", hooks(marks))
    write(home / ".codex/AGENTS.md", INSTRUCTIONS)
    trust_codex_hooks(home)
    return {"MOCK_KEY": "dummy"}


def trust_codex_hooks(home):
    """Codex skips a hook until it is trusted, which would make "no hook fired" true for nothing."""
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(home)]}},
    ]
    with subprocess.Popen(["codex", "app-server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        server.stdin.write("".join(json.dumps(message) + "\n" for message in messages).encode())
        server.stdin.flush()
        reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == 2)
        server.kill()
    with open(home / ".codex/config.toml", "a") as settings:
        for hook in reply["result"]["data"][0]["hooks"]:
            settings.write(f'\n[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n')


SETUPS = {"claude": claude, "opencode1": opencode, "opencode2": opencode, "codex": codex}
