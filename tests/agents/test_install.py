import json
import os
import shlex
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest

from memtui.agents.installation import wiring_status
from memtui.engine import Engine
from memtui.testing import ok, run, snapshot
from tests.agents.support import KEY, payload
from tests.support import append, claude_folder, write_memory

THEIR_HOOK = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "notify"}]}], "SessionStart": []}}
SETTINGS = {
    "claude": {
        ".claude/settings.json": json.dumps(THEIR_HOOK | {"permissions": {"allow": ["Bash(ls)"]}}, indent="\t"),
        ".claude.json": json.dumps({"name": "Zoë", "mcpServers": {}, "primaryApiKey": KEY}),
    },
    "opencode": {
        ".config/opencode/opencode.jsonc": '\ufeff// mine\r\n{\r\n  "url": "http://x", /* a */\r\n'
        '  "mcp": {\r\n    "other": {"type": "local"} // keep\r\n  },\r\n}\r\n'
    },
    "gemini": {
        ".gemini/settings.json": '// mine\r\n{\r\n\t"tools": {"sandbox": false}, /* a */\r\n'
        '\t"hooks": {"AfterAgent": [{"hooks": [{"command": "notify"}]}]} // keep\r\n}\r\n'
    },
    "codex": {
        ".codex/config.toml": '# mine\nmodel = "m"  # why\n\n[mcp_servers.other]\ncommand = "x"\n\n[tui]\na = 1\n# end',
        ".codex/hooks.json": json.dumps(THEIR_HOOK, indent=2) + "\n",
    },
}


@pytest.fixture(autouse=True)
def own_folder_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMTUI_HOME", str(tmp_path / "own"))


def lay_out(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_bytes(text.encode())


def files(home):
    return {path: state for path, state in snapshot(home, mtimes=False).items() if state}


@pytest.mark.parametrize("agent", SETTINGS)
@pytest.mark.parametrize("configured", [True, False])
def test_install_shows_its_change_and_both_uninstall_and_undo_reverse_it(home, agent, configured):
    lay_out(home, SETTINGS[agent] if configured else {})
    before, exactly = files(home), snapshot(home)
    shown = run("install", agent, "--dry-run").out
    assert "+++ " in shown and KEY not in shown and snapshot(home) == exactly
    assert wiring_status(Engine())[agent]["state"] == "not wired"
    assert run("install", agent).out.splitlines()[:-1] == shown.splitlines()[:-1]
    assert wiring_status(Engine())[agent] == {"wired": True, "state": "wired", "on_idle": False}
    for name, text in SETTINGS[agent].items() if configured else ():
        now = iter((home / name).read_bytes().decode())
        assert all(character in now for character in text)  # only additions
    installed = snapshot(home)
    assert run("install", agent).out == "Nothing to change.\n" and snapshot(home) == installed
    ok("undo")
    assert snapshot(home) == exactly
    ok("install", agent, "--on-idle")
    assert Engine().settings.on_idle == (agent,)
    ok("uninstall", agent)
    assert files(home) == before and Engine().settings.on_idle == ()
    assert run("uninstall", agent).out == "Nothing to change.\n"


@pytest.mark.skipif(os.name == "nt", reason="runs the hook's line in sh")
def test_the_installed_hook_runs_without_a_path(home):
    write_memory(claude_folder(home), "discounts", "Apply them before tax.", "Cart total discounts")
    ok("install", "claude")
    (group,) = json.loads((home / ".claude/settings.json").read_text())["hooks"]["UserPromptSubmit"]
    command, event = group["hooks"][0]["command"], json.dumps(payload("UserPromptSubmit"))
    assert os.path.isabs(shlex.split(command)[0])
    assert "before tax" in subprocess.run(["sh", "-c", command], input=event, capture_output=True, text=True).stdout


def test_what_changed_in_between_is_kept(home):
    ok("install", "claude")
    ok("install", "codex")
    path = home / ".claude/settings.json"
    settings = json.loads(path.read_text())
    settings["hooks"]["Stop"][0]["hooks"][0]["command"] = "'/old place/memtui' hook claude"
    settings["hooks"]["Stop"] += THEIR_HOOK["hooks"]["Stop"]
    path.write_text(json.dumps(settings | {"theme": "dark"}))
    assert "partly" in wiring_status(Engine())["claude"]["state"]
    ok("install", "claude")
    assert "old place" not in path.read_text() and len(json.loads(path.read_text())["hooks"]["Stop"]) == 2
    ok("uninstall", "claude")
    assert json.loads(path.read_text()) == {"hooks": {"Stop": THEIR_HOOK["hooks"]["Stop"]}, "theme": "dark"}
    append(home / ".codex/config.toml", '\n[mcp_servers.memtui.env]\nA = "1"\n\n[tui]\n# mine\na = 1\n')
    assert run("install", "codex").out == "Nothing to change.\n"
    ok("uninstall", "codex")
    text = (home / ".codex/config.toml").read_text()
    assert tomllib.loads(text) == {"tui": {"a": 1}} and "# mine" in text


@pytest.mark.parametrize("servers", ['mcp_servers = { other = { command = "x" } }', 'mcp_servers.other.command = "x"'])
def test_other_ways_to_write_codexs_servers(home, servers):
    lay_out(home, {".codex/config.toml": f"mcp_optional_startup_grace_ms = 0\n{servers}\n"})
    path = home / ".codex/config.toml"
    before = tomllib.loads(path.read_text())
    ok("install", "codex")
    assert set(tomllib.loads(path.read_text())["mcp_servers"]) == {"other", "memtui"}
    ok("uninstall", "codex")
    assert tomllib.loads(path.read_text()) == before


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude", ".claude.json", '{"a": '),
        ("claude", ".claude/settings.json", '{"hooks": []}'),
        ("claude", ".claude/settings.json", "[]"),
        ("codex", ".codex/config.toml", "a = "),
        ("codex", ".codex/config.toml", "mcp_servers = 3"),
        ("opencode", ".config/opencode/plugins/memtui.js", "// my own"),
    ],
)
def test_a_file_that_is_not_understood_stops_the_whole_install(home, agent, name, text):
    lay_out(home, {name: text})
    before = snapshot(home)
    ran = run("install", agent)
    assert (ran.code, name in ran.err.replace(os.sep, "/"), snapshot(home)) == (1, True, before)


OWN_WIRING = {
    "claude": {
        ".claude/settings.json": '{"permissions": {"allow": ["mcp__memtui__memory_search", "Bash(ls)"]},\n'
        ' "hooks": {"Stop": [{"hooks":[{"type":"command","command":"memtui hook claude"}]}]}}',
        ".claude.json": '{\n  "mcpServers": {\n    "memtui": {"command": "memtui", "args": [ "mcp" ]}\n  }\n}',
    },
    "opencode": {
        ".config/opencode/opencode.json": '{"mcp": {"servers": {"memtui": {"command": ["mine"]}}}}',
        ".config/opencode/opencode.jsonc": '{"mcp": {"memtui": {\n  "command": ["memtui", /* bare */ "mcp"]\n}}}',
    },
    "gemini": {".gemini/settings.json": '{"mcpServers": {"memtui": {"command": "memtui", /* mine */ "trust": false}}}'},
    "codex": {
        ".codex/config.toml": "[mcp_servers.memtui]\r\ncommand = 'memtui'  # bare\r\nargs = ['mcp']\r\n\r\n"
        "[mcp_servers.memtui.tools.memory_save]\r\napproval_mode = 'prompt'\r\n"
    },
}


@pytest.mark.parametrize("agent", SETTINGS)
def test_uninstall_leaves_what_the_user_had_before_install(home, tmp_path, agent):
    lay_out(home, OWN_WIRING[agent])
    lay_out(tmp_path, {"own/config.toml": f'on_idle = ["{agent}"]\n'})
    before = files(home)
    assert "stays" in run("uninstall", agent).err and files(home) == before
    ok("install", agent, "--on-idle")
    assert wiring_status(Engine())[agent]["wired"] and files(home) != before
    for _ in range(2):
        ok("uninstall", agent)
        assert files(home) == before and Engine().settings.on_idle == (agent,)


@pytest.mark.parametrize("agent", SETTINGS)
def test_uninstall_works_without_our_data(home, tmp_path, agent):
    ok("install", agent)
    shutil.rmtree(tmp_path / "own")
    ok("uninstall", agent)
    assert not any(b"memtui" in data for data, *_ in files(home).values())


UNLABELLED = "correct-horse-battery"  # no filter takes this for a secret
WITH_KEYS = {
    "claude": {
        ".claude.json": json.dumps({"primaryApiKey": KEY, "last": UNLABELLED}),
        ".claude/settings.json": json.dumps({"env": {"A": KEY}, "last": UNLABELLED}, indent=2),
    },
    "opencode": {".config/opencode/opencode.jsonc": f'{{\n  "apiKey": "{KEY}" // {UNLABELLED}\n}}'},
    "gemini": {".gemini/settings.json": f'{{\n  "token": "{KEY}" // {UNLABELLED}\n}}'},
    "codex": {".codex/config.toml": f'bearer = "{KEY}"\nlast = "{UNLABELLED}"'},
}


def everything_kept_or_shown(*said):
    journal = Engine().journal
    sides = [side.data for op in journal.operations() for e in journal.edits(op.id).files for side in e[1:3] if side]
    own = [path.read_bytes() for path in Path(os.environ["MEMTUI_HOME"]).rglob("*") if path.is_file()]
    return repr([said, sides, own, [run("log", operation["id"]) for operation in ok("log")]])


@pytest.mark.parametrize("agent", SETTINGS)
def test_nothing_else_of_an_agents_settings_is_kept_or_shown(home, agent):
    lay_out(home, WITH_KEYS[agent])
    before = snapshot(home)
    steps = (["install", agent], ["uninstall", agent], ["undo", "--dry-run"], ["undo"], ["undo"])
    said = [run(*words) for words in steps]
    assert [ran.code for ran in said] == [0] * 5 and snapshot(home) == before
    text = everything_kept_or_shown(said)
    assert "--agent" in text and KEY[-12:] not in text and UNLABELLED not in text


def test_undo_finds_its_place_in_a_file_that_the_agent_has_rewritten(home):
    state = {"numStartups": 1, "tips": list(range(30))}
    lay_out(home, {".claude.json": json.dumps(state, indent=2)})
    ok("install", "claude")
    path = home / ".claude.json"
    installed = path.read_text().replace('"numStartups": 1', '"numStartups": 200')
    path.write_text(installed.replace("--agent", "--theirs"))
    assert run("undo").code == 3
    path.write_text(installed)
    ok("undo")
    assert path.read_text() == json.dumps(state | {"numStartups": 200}, indent=2)


def test_a_secret_in_memtuis_own_entry_is_never_copied(home):
    path = home / ".claude.json"
    ok("install", "claude")
    path.write_text(path.read_text().replace('"stdio",', f'"stdio", "env": {{"ANTHROPIC_API_KEY": "{KEY}"}},'))
    said = run("uninstall", "claude")
    assert "No copy is kept" in said.err and not path.exists() and "held a secret" in run("undo").err
    path.write_text(mine := json.dumps({"mcpServers": {"memtui": {"command": "env", "args": [f"A={KEY}", "memtui"]}}}))
    assert "stays as it is" in run("install", "claude").err and path.read_text() == mine
    ok("uninstall", "claude")
    assert path.read_text() == mine and KEY[-12:] not in everything_kept_or_shown(said)


def test_idle_work_is_offered_with_its_destination_and_never_assumed(monkeypatch):
    monkeypatch.setenv("MEMTUI_MODEL", "anthropic:some")
    offer = run("install", "codex", "--yes").err
    assert "Codex conversations" in offer and "api.anthropic.com" in offer and "--on-idle" in offer
    assert Engine().settings.on_idle == ()


@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [
        ("claude", ".claude.json", '{"mcpServers": {"memtui": {"command": "old", "args": ["mcp", "--read-only"]}}}'),
        ("opencode", ".config/opencode/opencode.json", '{"mcp": {"memtui": {"command": ["old", "--read-only"]}}}'),
        ("codex", ".codex/config.toml", '[mcp_servers.memtui]\ncommand = "old"\nargs = ["mcp", "--read-only"]\n'),
    ],
)
def test_a_server_that_the_user_made_read_only_stays_so(home, agent, name, text):
    lay_out(home, {name: text})
    ok("install", agent)
    assert (home / name).read_text().count("--read-only") == 1 and '"old"' not in (home / name).read_text()
    assert wiring_status(Engine())[agent]["wired"]
