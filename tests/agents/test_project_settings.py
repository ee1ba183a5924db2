"""Settings for one project, and the switches and sizes of context, recall and idle runs."""

import os
import time
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.engine.serving import catch_up, idle
from memtui.testing import ok, run
from tests.agents.support import ask, configure, eventually, hook
from tests.extract.scripts import fact, finding, sent
from tests.standin import StandIn
from tests.support import claude_folder, write_memory
from tests.transcripts.homes import talk

PNPM = "From now on always use pnpm in this repository, never npm."
TABS = "From now on always indent with tabs in this repository, never spaces."
KILN = "How hot is the glaze kiln fired?"


@pytest.fixture
def model(monkeypatch):
    with StandIn(finding(fact(PNPM), fact(TABS))) as server:
        server.install(monkeypatch)
        yield server


def kilns(folder, count):
    for number in range(count):
        write_memory(
            folder, f"kiln-{number}", f"The glaze kiln is fired hot, to cone {number}.", f"Glaze kiln {number}"
        )
    return folder


def recalled():
    return len(ok("context", "--query", KILN)["memories"])


def test_recall_has_a_switch_and_a_limit(home):
    kilns(claude_folder(home), 6)
    assert recalled() == 3
    configure("recall_limit = 5")
    assert recalled() == 5
    configure("recall = false")
    assert ask(KILN, "codex") == "" and recalled() == 0
    assert "kiln-0" in hook("SessionStart.startup", "codex")


def test_the_start_context_has_the_size_that_is_set(home):
    folder = claude_folder(home)
    for number in range(130):
        write_memory(folder, f"note-{number}", description=f"Fact {number} " + "about clay " * 15, indexed=False)

    def size(agent="opencode"):
        return len(ok("context", "--agent", agent)["text"].encode())

    assert 9_000 < size() <= 10_000
    for budget in (2_000, 25_000):
        configure(f"context_bytes = {budget}")
        assert 0.8 * budget < size() <= budget
    assert 9_000 < size("claude") <= 10_000
    configure("context_bytes = 0")
    assert hook("SessionStart.startup", "codex") == "" and "note-7" in ask("Fact 7 about clay: note-7", "codex")


def test_the_innermost_table_wins_and_a_variable_outranks_it(home, monkeypatch):
    for project in ("play/toy", "work/mill", "work/shop"):
        kilns(claude_folder(home, project), 6)
    (home / "work/shop/.git").mkdir()
    (home / "work/shop/src").mkdir()
    tables = '[projects."~/work/shop"]\r\nrecall_limit = 1\r\n[projects."~/work"]\r\nrecall_limit = 2\r\n'
    configure(f"\ufeffrecall_limit = 4\r\n{tables}")
    for folder, limit in (("play/toy", 4), ("work/mill", 2), ("work/shop/src", 1)):
        os.chdir(home / folder)
        assert recalled() == limit
    assert "has its own recall_limit" in run("status").out
    monkeypatch.setenv("MEMTUI_RECALL_LIMIT", "5")
    assert recalled() == 5


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[projects."shop"]\nrecall = false', "absolute"),
        ('[projects."~/shop"]\nroots = []', "cannot be set"),
        ('[projects."~/shop"]\nrecall = "no"', "true or false"),
        ("projects = 3", "[projects."),
        ("recall_wait_ms = 9000", "0 to 2,500"),
        ("recall_limit = 0", "1 to 10"),
        ("context_bytes = -1", "whole number"),
    ],
)
def test_a_wrong_setting_is_named(text, named):
    configure(text)
    ran = run("list")
    assert ran.code == 2 and named in ran.err


@pytest.mark.parametrize("off", ["extract", "dream"])
def test_extraction_and_the_dream_have_a_switch_each(home, model, off):
    folder = claude_folder(home)
    talk(home, PNPM)
    configure(f'on_idle = ["claude"]\nextract_model = "openai:a"\ndream_after_conversations = 1\n{off}_on_idle = false')
    idle.work(Engine("idle"), os.getcwd())
    assert (folder / "MEMORY.md").exists() == bool(model.requests) == (off != "extract")
    assert bool(ok("status")["dream"]["last_run"]) == (off != "dream")


def test_a_run_on_all_projects_keeps_to_each_ones_settings(home, model):
    for project, rule in (("work/mill", TABS), ("work/quiet", "From now on always whisper."), ("work/shop", PNPM)):
        write_memory(claude_folder(home, project), "twin", indexed=False)
        talk(home, rule, name=Path(project).name)
    configure(
        'on_idle = ["claude"]\nextract_model = "openai:usual"\ndream_after_conversations = 1\n'
        '[projects."~/work/mill"]\nextract_model = "openai:own"\n'
        '[projects."~/work/quiet"]\nextract_on_idle = false\ndream_on_idle = false\n'
    )
    quiet = claude_folder(home, "work/quiet") / "MEMORY.md"
    for index in (quiet, mill := claude_folder(home, "work/mill") / "MEMORY.md"):
        index.write_text("- [twin](twin.md) — here\n- [gone](gone.md) — a dead line\n")
    idle.work(Engine("watch"), None)  # started in the project that has a model of its own
    asked = {request.body["model"]: request.prompt for request in model.requests}
    assert len(model.requests) == 2 and PNPM in asked["usual"] and TABS in asked["own"]
    assert "gone.md" in quiet.read_text() and "gone.md" not in mill.read_text()

    talk(home, "From now on always oil the wheel.", name="mill")
    claude_folder(home)
    assert any("work/mill has other settings" in why.replace(os.sep, "/") for why in ok("extract", "--all")["skipped"])
    assert "oil the wheel" not in sent(model)
    ok("extract", "--project", "../mill")
    assert model.requests[-1].body["model"] == "own" and "oil the wheel" in model.requests[-1].prompt


def test_the_wait_before_an_idle_run_is_a_setting(home, monkeypatch):
    started = []
    monkeypatch.setattr(idle, "detach", lambda *words: started.append(words[-1]))
    claude_folder(home)
    configure('[projects."~/work/shop"]\non_idle = ["claude"]\nidle_seconds = 45')
    hook("Stop")
    claude_folder(home, "work/mill")
    hook("Stop")
    assert started == ["45"]


def test_a_new_conversation_catches_up_on_the_newest_earlier_ones(home, model):
    folder = claude_folder(home)
    talk(home, TABS, name="oldest", mtime=time.time() - 900)
    talk(home, PNPM, name="crashed", mtime=time.time() - 600)
    talk(home, "From now on always hum while you work.", name="s", mtime=time.time() - 300)
    talk(home, "From now on always whisper.", name="going-on")
    configure('on_idle = ["claude"]\nmodel = "openai:any"\ncatch_up_limit = 1\nidle_seconds = 120')
    hook("SessionStart.startup")
    assert eventually(lambda: ok("status")["extract"]["last_run"])["errors"] == []
    assert len(model.requests) == 1 and "pnpm" in (folder / "MEMORY.md").read_text()


@pytest.mark.parametrize(
    ("text", "starts"),
    [("", 1), ("catch_up_limit = 0", 0), ("extract_on_idle = false", 0), ('[projects."~"]\non_idle = ["codex"]', 0)],
)
def test_catching_up_starts_once_and_only_where_it_is_wanted(home, monkeypatch, text, starts):
    started = []
    monkeypatch.setattr(catch_up, "detach", lambda *words: started.append(words))
    claude_folder(home)
    configure(f'on_idle = ["opencode"]\nmodel = "openai:any"\n{text}')
    for _ in range(2):
        hook("SessionStart.startup", "opencode")
    assert len(started) == starts
