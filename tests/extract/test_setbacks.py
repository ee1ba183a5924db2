"""Failing windows, faulty items, damaged transcripts and runs that die."""

import json
import os
import subprocess
import threading
import time

import pytest

from memtui.testing import ok, run
from tests.dream.helpers import answering, note
from tests.extract.scripts import fact, finding, sent
from tests.standin import HANG, Failure
from tests.support import MEMTUI
from tests.transcripts.formats import converse
from tests.transcripts.homes import sql, talk, user

RULE = "Always glaze the tiles before the second firing."
pytestmark = pytest.mark.usefixtures("memories")


def attempt(*more):
    return json.loads(run("extract", "--json", *more).out)


def failing_on(word, failure):
    return lambda request: failure if word in request.prompt else finding(fact(RULE))(request)


@pytest.mark.parametrize("failure", ["I would rather not.", Failure(400, "no"), Failure(500, "no")], ids=str)
@pytest.mark.parametrize("is_newest", [True, False])
def test_conversations_that_fail_hold_up_no_other(home, model, failure, is_newest):
    for number in range(5):
        talk(home, f"Thorny {number}.", name=f"c{number}", mtime=2000 + number)
    talk(home, RULE, mtime=3000 if is_newest else 1000)
    model.answer = failing_on("Thorny", failure)
    assert any(attempt()["applied"] for _ in range(2))


def test_a_failing_window_is_set_aside_for_a_while_and_the_rest_of_its_turn_is_read(home, model, monkeypatch):
    talk(home, "Thorny. " + "Some words. " * 1500 + RULE)
    model.answer = failing_on("Thorny", "I would rather not.")
    assert len(attempt()["applied"]) == 1
    assert attempt()["calls"] == 2
    third = ok("extract")
    assert third["calls"] == 0 and "set aside" in third["skipped"][0] and ok("status")["extract"]["backlog"] == 1
    later = time.time() + 86401
    monkeypatch.setattr(time, "time", lambda: later)
    model.answer = finding()
    assert [ok("extract")["calls"] for _ in range(2)] == [1, 0] and ok("status")["extract"]["backlog"] == 0


def test_an_outage_of_many_runs_sets_nothing_aside(home, model):
    talk(home, RULE)
    model.answer = lambda request: Failure(401, "no")
    assert all(attempt()["errors"] for _ in range(4))
    model.answer = finding(fact(RULE))
    assert ok("extract")["applied"]


@pytest.mark.parametrize(
    "fault",
    [
        {"description": "x" * 300},
        {"type": "novel"},
        {"fact": None},
        {"why": "[REDACTED_9]"},
        {"fact": "The rest is unchanged."},
    ],
    ids=range(5),
)
def test_a_faulty_item_costs_only_itself_and_is_reported(home, model, fault):
    talk(home, RULE)
    model.answer = lambda request: {"memories": [fact(RULE) | fault, fact(RULE)]}
    report = ok("extract")
    assert (len(report["applied"]), report["calls"], len(report["skipped"] + report["rejected"])) == (1, 1, 1)


def test_a_lone_over_long_item_does_not_stall_its_conversation(home, model):
    talk(home, RULE)
    model.answer = finding(fact(RULE, name="x" * 99))
    assert "dropped" in ok("extract")["skipped"][0] and ok("extract")["calls"] == 0


DAMAGE = {  # to the line of the second prompt, and whether something is lost
    "padded": (lambda line: line + b"\0" * 9000, False),
    "after a hole": (lambda line: b"\0" * 9000 + line, False),
    "marked": (lambda line: b"\xef\xbb\xbf" + line, False),
    "not UTF-8": (lambda line: line.replace(b"Second", b"Second \xe9"), False),
    "doubled": (lambda line: line + line, False),
    "doubled after a carriage return": (lambda line: line + b"\r" + line, False),
    "after half a record": (lambda line: line[: line.index(b"Second")] + line, True),
    "after half a record and a hole": (lambda line: line[:30] + b"\0" * 50 + line, True),
    "after half a tool result": (lambda line: line[:-1] + b',"tool_result":"ab' + line, True),
    "after a broken line": (lambda line: line[:9] + b"\n" + line, True),
}


@pytest.mark.parametrize("form", ["claude", "codex", "harnmem"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_whole_record_among_damage_is_read_and_a_loss_is_reported(home, model, form, damage):
    converse(form, home, "chat", "First prompt.", "Second prompt.")
    (path,) = home.rglob("*.jsonl")
    harm, is_lossy = DAMAGE[damage]
    path.write_bytes(b"\n".join(harm(x) if b"Second" in x else x for x in path.read_bytes().split(b"\n")))
    skipped = ok("extract")["skipped"]
    assert "First" in sent(model) and "Second" in sent(model)
    assert skipped == [f"A damaged record in {path} was left out."] * is_lossy


@pytest.mark.parametrize(("form", "table"), [("v1", "part"), ("v2", "session_message")])
def test_a_damaged_row_is_read_or_reported(home, model, form, table):
    converse(form, home, "chat", "First prompt.", "Second prompt.")
    sql(home, f"UPDATE {table} SET data = data || char(0, 0) WHERE data LIKE '%First%'")
    sql(home, f"UPDATE {table} SET data = substr(data, 1, 20) WHERE data LIKE '%Second%'")
    assert "damaged" in ok("extract")["skipped"][0] and "First" in sent(model)


@pytest.mark.parametrize("agent", ["claude", "codex"])
@pytest.mark.parametrize("branch", ["trial/celadon", "main"])
def test_the_branch_is_recorded_and_a_side_branch_is_named_in_the_memory(home, model, agent, branch):
    if agent == "claude":
        path = talk(home, user(RULE, gitBranch=branch))
    else:
        converse(agent, home, "chat", RULE)
        (path,) = home.rglob("*.jsonl")
        path.write_text(path.read_text().replace('"cwd"', f'"git":{{"branch":"{branch}"}},"cwd"'))
    model.answer = finding(fact(RULE))
    ok("extract")
    path.unlink()
    (memory,) = ok("list")
    assert f"On the branch {branch}" in run("source", memory["id"]).out
    assert (branch in ok("show", memory["id"])["body"]) == (branch != "main")


@pytest.mark.parametrize("command", ["dream", "extract"])
def test_status_tells_a_running_run_from_one_that_died(home, model, memories, command):
    talk(home, RULE)
    note(memories, "kiln", "The kiln is closed until the repair.")
    asked = threading.Event()
    model.answer = lambda request: asked.set() or HANG
    with subprocess.Popen([*MEMTUI, command], stderr=subprocess.DEVNULL) as process:
        try:
            assert asked.wait(60)
            running = ok("status")[command]
        finally:
            process.kill()
    assert running["running_since"] and running["last_run"] is None
    ok("dream", "--if-due")
    assert "died" in ok("status")[command]["last_run"]["errors"][0]
    model.answer = answering()
    ok(command)
    assert ok("status")[command]["last_run"]["errors"] == []


def test_status_names_the_error_that_ended_a_run(home, model):
    talk(home, RULE)
    assert run("extract", "--store", "opencode2").code == 1
    assert "stopped before its end" in ok("status")["extract"]["last_run"]["errors"][0]


@pytest.mark.parametrize(
    ("days", "holder", "is_stale"), [(9, "999999999", True), (9, "", True), (2, "999999999", False), (9, None, False)]
)
def test_doctor_reports_an_old_lock_of_claude_code_whose_holder_has_gone(memories, days, holder, is_stale):
    note(memories, "kiln", "The kiln is in the shed.")
    lock = memories / ".consolidate-lock"
    lock.write_text(str(os.getpid()) if holder is None else holder)
    os.utime(lock, (time.time() - days * 86400,) * 2)
    assert ("stale-lock" in run("doctor").out) == is_stale
    run("doctor", "--fix")
    assert lock.exists() != is_stale


def test_but_not_in_a_project_that_has_been_idle_since(memories):
    note(memories, "kiln", "The kiln is in the shed.")
    (memories / ".consolidate-lock").write_text("999999999")
    for path in memories.iterdir():
        os.utime(path, (time.time() - 30 * 86400,) * 2)
    assert "stale-lock" not in run("doctor").out
