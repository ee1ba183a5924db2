"""HarnMem's `config.json` and `.harnmem.json`."""

import json
import os
from pathlib import Path

import pytest

from memtui.agents.tools import Tools
from memtui.engine import Engine
from memtui.engine.serving import idle
from memtui.errors import MemtuiError
from memtui.testing import ok, run
from tests.agents.support import ask, configure
from tests.agents.test_mcp import FACT
from tests.extract.scripts import fact, finding
from tests.standin import StandIn
from tests.stores.homes import harnmem
from tests.support import claude_folder, write_memory
from tests.transcripts.homes import talk

RULE = "From now on always use pnpm in this repository, never npm."


@pytest.fixture(autouse=True)
def prepared(home):
    prepared = harnmem.prepare(home)
    write_memory(claude_folder(home), "kiln", indexed=False)
    return prepared


def for_user(**values):
    Path("~/.harnmem/config.json").expanduser().write_text(json.dumps(values))


def for_project(**values):
    Path(".harnmem.json").write_bytes(b"\xef\xbb\xbf// Ours.\r\n" + json.dumps(values).encode() + b"\r\n")


def listed():
    """How many of HarnMem's records the start context has. The other store's memory is always there."""
    stores = {memory["id"]: memory["store"] for memory in ok("list")}
    shown = [stores[name] for name in ok("context")["memories"]]
    assert shown.count("claude") == 1
    return shown.count("harnmem")


def test_the_budgets_limit_its_records_in_the_start_context():
    every = listed()
    for_user(budget={"hotEntries": 4, "maxPinned": 0})
    assert every > listed() == 4 and "Pinned:" not in ok("context")["text"]
    for_project(budget={"hotEntries": "2"})
    assert listed() == 2
    for_project(maxInjectTokens=50)
    assert 0 < listed() < 4
    for_project(inject=False)
    assert listed() == 0 and "cents" in ask("Is money kept in integer cents?")


@pytest.mark.parametrize("values", [{"readOnly": True}, {"enabled": "false"}])
def test_agents_keep_to_its_switches_which_a_repository_cannot_turn_back_on(prepared, values):
    for_user(**values)
    for_project(readOnly=False, enabled=True)
    before, tools = prepared.contents(), Tools(None, read_only=False)
    tools.view.catch_up()
    with pytest.raises(MemtuiError, match="for agents"):
        tools.memory_save(**FACT, store="harnmem")
    assert prepared.contents() == before and bool(listed()) == ("readOnly" in values)
    assert "for agents" in run("status").out and ok("list", "--store", "harnmem")


def test_idle_extraction_keeps_to_auto_extract(home, monkeypatch):
    talk(home, RULE)
    configure('on_idle = ["claude"]\nextract_model = "openai:any"\nextract_store = "harnmem"')
    with StandIn(finding(fact(RULE))) as server:
        server.install(monkeypatch)
        for is_on in (False, True):
            for_project(write={"autoExtract": is_on})
            idle.work(Engine("idle"), os.getcwd())
            assert any(RULE in path.read_text() for path in home.glob(".harnmem/memories/*/*/*.md")) == is_on


def test_its_limit_on_a_body_holds():
    for_project(governance={"maxBodyBytes": 10})
    ran = run("add", "--store", "harnmem", "--name", "a", "--description", "b", "--type", "project", stdin="x" * 11)
    assert ran.code == 2 and "limit of 10 bytes" in ran.err


def test_only_the_user_moves_the_store_and_a_repository_chooses_no_model(home, monkeypatch):
    (home / ".harnmem").rename(moved := home / "moved")
    (home / ".harnmem").mkdir()
    for_project(home=str(moved), model="openai:theirs", llm={"baseUrl": "http://127.0.0.1:1"}, autoExtract=True)
    status = ok("status")
    assert ok("list", "--store", "harnmem") == [] and "set HARNMEM_HOME" in status["harnmem"][0]
    assert status["extract"]["model"] is None and status["on_idle"]["agents"] == []
    for_user(home="~/moved")
    assert listed() and ok("status")["harnmem"] == []


@pytest.mark.parametrize("text", [b"{", b"\xff\xfe", b"[]", b'{"budget": 3, "home": 4, "maxInjectTokens": "NaN"}'])
def test_a_malformed_file_is_ignored(text):
    every = listed()
    Path(".harnmem.json").write_bytes(text)
    assert listed() == every and ("is ignored" in run("status").out) == (len(text) < 3 and text != b"[]")
