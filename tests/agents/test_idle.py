import json
import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from memtui.engine import Engine
from memtui.engine.serving import idle, processes
from memtui.testing import ok
from tests.agents.support import KEY, ask, eventually, hook
from tests.extract.scripts import fact, finding
from tests.standin import StandIn
from tests.stores.homes import harnmem
from tests.support import FIXTURES, claude_folder, write_memory
from tests.transcripts.homes import talk

RULE = "From now on always use pnpm in this repository, never npm."
# An agent that ignores every flag: it keeps a transcript, and fires our hooks with and without MEMTUI_DISABLE.
CARELESS_AGENT = """
import json, os, subprocess, sys
from pathlib import Path
sys.path.insert(0, {repository!r})
from tests.transcripts.homes import talk

prompt = sys.stdin.read()
talk(Path.home(), prompt, name="background")
with open(Path.home() / "calls", "a") as calls:
    event = dict(session_id="background", cwd=os.getcwd(), prompt=prompt)
    for name, disabled in (("Stop", os.environ["MEMTUI_DISABLE"]), ("SessionEnd", ""), ("UserPromptSubmit", "")):
        ran = subprocess.run([sys.executable, "-m", "memtui", "hook", "claude"], capture_output=True, text=True,
            input=json.dumps(event | dict(hook_event_name=name)), env=os.environ | dict(MEMTUI_DISABLE=disabled))
        calls.write(ran.stdout)
    calls.write("call")
print(json.dumps(dict(type="result", subtype="success", result='{{"memories": []}}')))
"""


@pytest.fixture
def started(monkeypatch):
    """The arguments of the processes that hooks would detach."""
    commands = []
    monkeypatch.setattr(processes, "subprocess", SimpleNamespace(**vars(subprocess)))  # others still start programs
    monkeypatch.setattr(processes.subprocess, "Popen", lambda command, **how: commands.append(command[-3:]))
    return commands


def test_nothing_starts_until_that_agent_is_opted_in(home, started, monkeypatch):
    claude_folder(home)
    hook("Stop")
    monkeypatch.setenv("MEMTUI_ON_IDLE", "codex")
    hook("Stop")
    hook("Stop", "codex", agent_id="child")
    assert started == []
    assert hook("Stop", "codex") == "" and len(started) == 1


def test_only_the_last_of_several_turns_does_the_work(home, started, monkeypatch):
    folder = claude_folder(home)
    talk(home, RULE)
    with StandIn(finding(fact(RULE))) as server:
        server.install(monkeypatch)
        monkeypatch.setenv("MEMTUI_MODEL", "openai:any")
        for agents in ("", "codex"):  # `watch` calls this too
            monkeypatch.setenv("MEMTUI_ON_IDLE", agents)
            idle.work(Engine("watch"), None)
        assert not server.requests
        monkeypatch.setenv("MEMTUI_ON_IDLE", "claude")
        for name in ("Stop", "Stop", "SessionEnd.other"):
            hook(name)
        assert [seconds for *_, seconds in started] == ["10", "10", "0"]
        for project, ticket, _ in started:
            assert not server.requests
            idle.in_background(project, ticket, "0")
    assert len(server.requests) == 1 and "pnpm" in (folder / "MEMORY.md").read_text()
    assert ok("log")[0]["actor"] == "idle" and idle.idle_status(Engine())["last_run"]["errors"] == []


@pytest.mark.skipif(os.name == "nt", reason="the stand-in agent is a script")
def test_a_back_end_that_fires_our_hook_is_called_once_and_never_mined(home, tmp_path, monkeypatch):
    write_memory(claude_folder(home), "pnpm", description="Input: use pnpm")
    talk(home, RULE)
    program = tmp_path / "claude"
    program.write_text(f"#!{sys.executable}" + CARELESS_AGENT.format(repository=str(FIXTURES.parents[1])))
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    for name, value in {"MODEL": "claude", "ON_IDLE": "claude", "DREAM_AFTER_CONVERSATIONS": "2"}.items():
        monkeypatch.setenv(f"MEMTUI_{name}", value)
    hook("SessionEnd.other")
    assert eventually(lambda: idle.idle_status(Engine())["last_run"])["errors"] == []
    assert list(home.glob(".claude/projects/*/background.jsonl"))
    talk(home, other := "You are a third-person note-taker. Sum up: use pnpm.", name="of-another-tool")
    assert ask(other) == ""
    assert ok("extract", "--all")["calls"] == 0
    assert "1 new conversation," in ok("dream", "--all", "--if-due")["skipped"][0]
    assert (home / "calls").read_text() == "call"


def test_harnmems_journal_is_fed_once_without_secrets_or_private_turns(home, monkeypatch):
    os.chdir(harnmem.prepare(home).project)
    talk(home, RULE, f"Use {KEY} here.", "Off the record: I am leaving soon.")
    monkeypatch.setenv("MEMTUI_ON_IDLE", "claude")
    idle.work(Engine("idle"), os.getcwd())
    assert not list(home.glob(".harnmem/sessions/*/claude_chat.jsonl"))
    monkeypatch.setenv("MEMTUI_FEED_HARNMEM", "1")
    (path := home / ".harnmem/sessions/20270102/claude_chat.jsonl").parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"role": "user", "text": "Written by its own adapter."}) + "\n")
    for _ in range(2):
        idle.work(Engine("idle"), os.getcwd())
    (fed,) = [operation for operation in ok("log") if "HarnMem" in operation["summary"]]
    assert RULE in (diff := ok("log", fed["id"])[0]["diff"]) and "adapter" not in diff
    _, *lines = path.read_text().splitlines()
    assert [json.loads(line)["text"] for line in lines] == [RULE, "Right.", "Use [REDACTED_1] here.", "Right."]
    assert json.loads(lines[0]) == {"ts": 1798880400000, "role": "user", "text": RULE, "cwd": os.getcwd()}
