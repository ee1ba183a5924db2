"""Without the `semantic` extra, whatever asks for meaning uses words and names the command that adds it."""

import json
import sys
from importlib import metadata
from types import SimpleNamespace

import pytest

from memtui import shell
from memtui.agents.tools import Tools
from memtui.engine import Engine
from memtui.search import semantic_extra
from memtui.testing import ok, run
from tests.agents.support import payload
from tests.support import write_memory
from tests.tui.driver import opened

ADVICE = "Search by meaning is not installed. To add it, run this"


@pytest.fixture(autouse=True)
def without_the_extra(folder, monkeypatch):
    write_memory(folder, "kiln", "Fire the glaze slowly.", "Glaze firing")
    write_memory(folder, "wheel", "Centre the clay first.", "Throwing")
    for name in semantic_extra.MODULES:
        monkeypatch.setitem(sys.modules, name, None)


def test_it_cannot_be_turned_on():
    refused = run("index", "--semantic")
    assert (refused.code, Engine().settings.semantic) == (1, False)
    assert ADVICE in refused.err and "[semantic]" in refused.err


@pytest.mark.parametrize(
    ("command", "shown"),
    [("search glaze", "kiln"), ("context --query glaze", "slowly"), ("index", ""), ("dream", ""), ("status", "")],
)
def test_commands_use_words_where_it_was_on(home, monkeypatch, command, shown):
    monkeypatch.setenv("MEMTUI_HOME", str(home))
    (home / "config.toml").write_text("semantic = true\n")
    ran = run(*command.split())
    assert (ran.code, (ran.out + ran.err).count(ADVICE)) == (0, 1) and shown in ran.out


def test_nothing_is_said_unless_it_is_asked_for():
    assert run("search", "glaze").err == "" and "semantic_problem" not in ok("status")


def test_agents_get_words_and_the_command(monkeypatch, capfd):
    monkeypatch.setenv("MEMTUI_SEMANTIC", "1")
    ran = run("hook", "codex", stdin=json.dumps(payload("UserPromptSubmit", hook_event_name="SessionStart")))
    assert "kiln" in ran.out and ADVICE in capfd.readouterr().err
    tools = Tools(None, read_only=True)
    tools.view.catch_up()
    found = tools.memory_search("glaze")
    assert found["memories"][0]["name"] == "kiln" and ADVICE in found["warning"]
    assert ADVICE in tools.memory_status()["search"]


async def test_the_app_names_the_command_and_offers_no_download():
    async with opened() as driver:
        await driver.press("S")
        await driver.sees("is not installed", "install")
        assert "Hugging Face" not in driver.screen


@pytest.mark.parametrize(
    ("mark", "installer", "origin", "command"),
    [
        ("", "pip", {"dir_info": {}}, ": {python} -m pip install '{clone}[semantic]'"),
        (
            "",
            "uv\n",
            {"dir_info": {"editable": True}},
            ": uv pip install --python {python} --editable '{clone}[semantic]'",
        ),
        ("uv-receipt.toml", "uv", {"dir_info": {}}, ": uv tool install --force '{clone}[semantic]'"),
        ("pipx_metadata.json", "pip", {"dir_info": {}}, ": pipx install --force '{clone}[semantic]'"),
        (
            "",
            "pip",
            {"url": "https://example.org/m.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}},
            ": {python} -m pip install 'memtui[semantic] @ git+https://example.org/m.git@abc'",
        ),
        ("", "pip", {"url": "file:///gone"}, " in a clone of memtui: {python} -m pip install '.[semantic]'"),
        ("", "pip", {"url": None}, " in a clone of memtui: {python} -m pip install '.[semantic]'"),
    ],
)
def test_the_command_follows_the_install(home, monkeypatch, mark, installer, origin, command):
    (clone := home / "my clone").mkdir()
    (home / "INSTALLER").write_text(installer)
    (home / "direct_url.json").write_text(json.dumps({"url": clone.as_uri()} | origin))
    (home / (mark or "nothing")).touch()
    monkeypatch.setattr(metadata, "distribution", lambda name: metadata.PathDistribution(home))
    monkeypatch.setattr(semantic_extra, "sys", SimpleNamespace(prefix=str(home), executable="/env/python"))
    monkeypatch.setattr(shell, "sys", SimpleNamespace(platform="linux"))
    assert run("index", "--semantic").err.strip().endswith(ADVICE + command.format(python="/env/python", clone=clone))
