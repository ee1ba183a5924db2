import json
import os
import shlex
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.agents.wiring import wiring_status
from memtui.engine import Engine
from memtui.engine.serving import jsonc
from tests.agents.support import KEY, payload
from tests.support import append, claude_folder, ok, run, snapshot, write_memory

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


def test_idle_work_is_offered_with_its_destination_and_never_assumed(monkeypatch):
    monkeypatch.setenv("MEMTUI_MODEL", "anthropic:some")
    offer = run("install", "codex", "--yes").err
    assert "Codex conversations" in offer and "api.anthropic.com" in offer and "--on-idle" in offer
    assert Engine().settings.on_idle == ()


values = st.recursive(
    st.none() | st.integers() | st.text('a"\\/,}]* é', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner, max_size=3),
    max_leaves=6,
)


@given(
    st.dictionaries(st.text("ab/", max_size=2), values, max_size=3),
    values,
    st.sampled_from([None, 0, 2, "\t"]),
    st.sampled_from(["", " // x,}\n", "/* ] */", ",", ", // x\n"]),
)
def test_an_edit_to_json_changes_one_member_and_can_be_taken_back(settings, value, indent, ending):
    plain = json.dumps(settings, indent=indent)
    body = plain[:-1].rstrip()
    text = body + (ending if settings or "," not in ending[:1] else "") + plain[len(body) :]
    edited = jsonc.with_value(text, ("new",), value)
    assert jsonc.loads(edited) == settings | {"new": value}
    assert "".join(jsonc.without(edited, ("new",)).split()) == "".join(text.split())
    for key in settings:
        assert jsonc.loads(jsonc.without(text, (key,))) == {k: v for k, v in settings.items() if k != key}
        assert jsonc.loads(jsonc.with_value(text, (key,), value)) == settings | {key: value}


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
