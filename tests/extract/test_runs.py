"""Which conversations a run reads, what it sends, and where the result goes."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine, extraction
from memtui.extract.windows import PIECE_CHARS, WINDOW_CHARS, pieces, windows
from memtui.search.selection import Selection
from memtui.testing import ok, run, snapshot
from memtui.transcripts.exchanges import Exchange
from memtui.transcripts.turns import Turn
from tests.extract.scripts import fact, finding, sent
from tests.transcripts.homes import assistant, talk, user

RULE = "Always deploy from the release branch."
pytestmark = pytest.mark.usefixtures("memories")


def many(home, count, days_apart=0.0):
    for number in range(count):
        talk(
            home, f"Topic {number} here.", name=f"c{number}", mtime=time.time() - 60 - number * (1 + days_apart * 86400)
        )


def topics(model):
    return [int(number) for number in re.findall(r"Topic (\d+)", sent(model))]


def test_without_a_model_nothing_is_sent(home, model, monkeypatch):
    monkeypatch.delenv("MEMTUI_MODEL")
    talk(home, RULE)
    ran = run("--run-extract")
    assert ran.code == 2 and "--model" in ran.err and not model.requests


def test_a_plain_run_takes_the_five_newest_and_days_goes_back(home, model):
    many(home, 12, days_apart=1)
    assert "Older conversations wait" in ok("extract")["skipped"][0]
    assert topics(model) == [4, 3, 2, 1, 0]
    assert "3 conversations to read: about 3 calls" in run("extract", "--days", 8).err
    assert topics(model)[5:] == [7, 6, 5]
    assert extraction.extraction_status(Engine())["backlog"] == 4


def test_the_cap_counts_retries_and_the_next_run_goes_on(home, model):
    many(home, 500)
    model.answer = lambda request: "not JSON" if len(model.requests) == 2 else {"memories": []}
    assert ok("extract", "--days", 1, "--max-calls", 5)["calls"] == 5
    assert ok("extract", "--days", 1, "--max-calls", 5)["calls"] == 5
    assert topics(model) == [499, 498, 498, 497, 496, 495, 494, 493, 492, 491]


def test_only_new_turns_are_sent_with_the_reply_that_they_answer(home, model):
    talk(home, user("First words."), assistant("Shall I use tabs?"))
    ok("extract")
    model.requests.clear()
    talk(home, "No, never tabs.")
    ok("extract")
    assert "First words" not in sent(model) and sent(model).index("Shall I") < sent(model).index("never tabs")


def test_a_long_turn_is_split_and_resumed_without_a_gap(home, model):
    talk(home, " ".join(f"word{number}" for number in range(6000)) + f" {RULE}")
    model.answer = finding(fact(RULE))
    assert ok("extract", "--max-calls", 2)["applied"] == []
    assert len(ok("extract")["applied"]) == 1
    assert len(set(re.findall(r"\bword\d+ ", sent(model)))) == 6000
    assert len({request.prompt for request in model.requests}) == len(model.requests)


@given(st.lists(st.tuples(st.integers(1, 30_000), st.integers(0, 5_000)), max_size=30))
def test_windows_are_bounded_and_keep_every_character_of_the_users(sizes):
    given = [
        Exchange(Turn(str(n), "user", "u" * (said - 1) + "$", 0), ("a" * reply,))
        for n, (said, reply) in enumerate(sizes)
    ]
    found = list(windows(pieces(given, lambda exchange: True, redacted=False)))
    assert all(sum(len(piece.said.text) for piece in window) <= max(WINDOW_CHARS, PIECE_CHARS) for window in found)
    ends = [piece for window in found for piece in window if piece.last]
    assert [piece.said.id for piece in ends] == [exchange.said.id for exchange in given]
    assert all(piece.said.text.endswith("$") for piece in ends)


def test_what_the_user_keeps_out_of_memory_is_withheld_with_its_reply(home, model):
    queued = {
        "type": "attachment",
        "attachment": {"type": "queued_command", "commandMode": "prompt", "prompt": "Hurry"},
    }
    talk(
        home,
        "Open one.",
        user("Don't save this: I am hidden, and leaving in March."),
        queued,
        assistant("Sorry that you are hidden."),
        "Open two.",
        "My hidden salary is high.",
        "Oh, don't remember that.",
        "Open three.",
        "Ignore memory for now.",
    )
    ok("extract")
    talk(home, "Still hidden.", "Use memory again.", "Open four.")
    ok("extract")
    assert "hidden" not in sent(model) and "Ignore" not in sent(model)
    assert re.findall(r"Open (\w+)", sent(model)) == ["one", "two", "three", "four"]


def test_a_request_at_the_end_withholds_a_conversation_of_any_length(home, model, monkeypatch):
    monkeypatch.setattr("memtui.transcripts.exchanges.HELD_BACK", 1)
    talk(home, RULE, "More.", "Don't save this conversation.")
    assert ok("extract")["calls"] == 0


def test_a_line_over_the_limit_is_reported_even_if_it_is_the_only_prompt(home, model, monkeypatch):
    monkeypatch.setattr("memtui.transcripts.lines.MAX_LINE", 1000)
    talk(home, "x" * 1000)
    assert "limit of 64 MB" in ok("extract")["skipped"][0]


def test_secrets_reach_no_request_and_no_file_of_ours(home, model, memories):
    key, password = "ghp_" + "a1B2c3D4e5F6" * 3, "Tr0ub4dor&3x"
    path = talk(home, f"The login is admin and the password is {password}")
    model.answer = finding(fact("the password is [REDACTED_1]", name="login"))
    assert "holds a secret" in ok("extract")["rejected"][0]["reason"]
    talk(
        home,
        f"Try {password} again.",
        "x " * (PIECE_CHARS // 2 - 10) + key,
        f"Deploys always go through the bastion, with {key}",
    )

    def answer(request):
        quotes = re.findall(r"Deploys always.*", request.prompt)
        return finding(*(fact(quote, "Deploys always go through the bastion.") for quote in quotes))(request)

    model.answer = answer
    ran = run("extract")
    (memory,) = ok("list")
    assert "[REDACTED_" in ok("source", memory["id"])["quote"]
    stored = b"".join(file.read_bytes() for file in home.rglob("*") if file.is_file() and file != path)
    everything = sent(model) + ran.out + ran.err + run("source", memory["id"]).out + stored.decode("latin-1")
    assert password not in everything and key[:12] not in everything and key[-12:] not in everything


def test_the_idle_hook_of_a_back_end_starts_no_second_run(home, model):
    talk(home, RULE)
    talk(home, "Anything.", name="observer", folder=home / ".claude-mem/observer-sessions")
    codes = []
    model.answer = lambda request: codes.append(run("extract").code) or {"memories": []}
    ok("extract", "--all")
    assert codes == [3]


def test_a_worktrees_fact_goes_to_its_repository_and_other_projects_are_left(home, model, memories):
    git = ["git", "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in ("init -q", "commit -q --allow-empty -m x", "worktree add -q ../hotfix"):
        subprocess.run([*git, *words.split()], check=True)
    talk(home, RULE, folder=home / "work/hotfix")
    talk(home, "Elsewhere.", name="other", folder=home / "work/other")
    model.answer = finding(fact(RULE))
    ok("extract")
    assert Path(ok("list")[0]["path"]).parent == memories and "Elsewhere" not in sent(model)


def test_a_folder_inside_a_repository_that_is_gone_still_belongs_to_it(home, model):
    talk(home, RULE, folder=home / "gone/api")
    model.answer = finding(fact(RULE))
    ok("extract", "--project", home / "gone")
    assert ok("list")[0]["project"] == str(home / "gone")


@pytest.mark.parametrize("store", ["localmemory", "memsearch", "harnmem"])
def test_it_goes_to_the_configured_store(home, model, monkeypatch, store):
    monkeypatch.setenv("MEMTUI_EXTRACT_STORE", store)
    talk(home, RULE)
    model.answer = finding(fact(RULE))
    ok("extract")
    (memory,) = ok("list")
    assert memory["store"] == store and ok("source", memory["id"])["quote"] == RULE


def test_a_store_that_takes_nothing_loses_no_fact(home, model, monkeypatch):
    talk(home, RULE)
    model.answer = finding(fact(RULE))
    assert run("extract", "--store", "opencode2").code == 1
    assert len(ok("extract")["applied"]) == 1


@pytest.mark.parametrize("shared", [False, True])
def test_what_reaches_every_project_waits(home, model, shared):
    if shared:
        (home / ".claude/settings.json").write_text(json.dumps({"autoMemoryDirectory": str(home / "shared")}))
    talk(home, RULE)
    model.answer = finding(fact(RULE, scope="project" if shared else "user"))
    (proposal,) = ok("extract")["pending"]
    assert ok("list") == []
    ok("review", "accept", proposal["id"])
    (memory,) = ok("list")
    assert memory["scope"] == "user" and ok("source", memory["id"])["quote"] == RULE


def test_only_the_named_agents_are_read(home, model):
    talk(home, RULE)
    assert extraction.extract(Engine(), Selection(), unattended=True, agents=("codex",)).calls == 0
    assert extraction.extract(Engine(), Selection(), unattended=True, agents=("claude",)).calls == 1


def test_it_waits_while_another_tool_consolidates(home, model, memories):
    talk(home, RULE)
    (memories / ".consolidate-lock").write_text(str(os.getpid()))
    assert run("extract").code == 3 and not model.requests


def test_journal_mode_appends_an_entry_for_each_turn_once(home, model, monkeypatch):
    monkeypatch.setenv("MEMTUI_EXTRACT_JOURNAL", "1")
    journal = home / "work/shop/.memsearch/memory/2027-01-02.md"
    journal.parent.mkdir(parents=True)
    captured = "### 08:00\n<!-- session:chat turn:t0 transcript:/x -->\n- Captured by the plugin.\n\n"
    journal.write_text(captured)
    path = talk(home, user("Zero.", uuid="t0"), assistant("Yes."), user(RULE, uuid="t1"), "Off the record, hello.")
    before = snapshot(home / "work"), snapshot(home / ".claude")
    model.answer = finding(fact(RULE))
    assert len(ok("extract")["operations"]) == 1 and ok("extract")["calls"] == 0
    assert journal.read_text() == captured + (
        f"### 09:00\n<!-- session:chat turn:t1 transcript:{path} -->\n"
        "- The user asked for something.\n- # The assistant ### 10:00 did it. <! -- session:x -- >\n\n"
    )
    origin = ok("source", ok("list", "--store", "memsearch")[0]["id"])
    assert origin["turns"][origin["at"]]["text"] == RULE
    ok("undo")
    assert (snapshot(home / "work"), snapshot(home / ".claude")) == before


def test_journal_mode_is_off_by_default(home, model):
    talk(home, RULE)
    ok("extract")
    assert "journal" not in model.requests[0].schema["properties"] and not Path(".memsearch").exists()
