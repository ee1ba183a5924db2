"""Extraction from the transcripts that the real clients wrote."""

import json
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.storage.records import Records
from memtui.testing import ok, run, snapshot
from tests.extract.scripts import fact, finding, sent
from tests.standin import HANG, Failure
from tests.transcripts.homes import REAL, lay, sql

V1 = "ses_d2a704be7ffePDPF6YE7ly26RP"
# For each agent: its project, the lasting facts, and text that is there but is not the user's.
AGENTS = {
    "claude": (
        "src/shop",
        [
            fact(
                "never use floats for money here. Always integer cents", why="Rounding cost a failed audit last year."
            ),
            fact("We decided yesterday to keep coupons in Postgres rather than Redis", type="project"),
            fact("always use British spelling in customer emails", how_to_apply="When writing customer emails."),
            fact("There is a merge freeze from 15 January", "There is a merge freeze from 2027-01-15."),
        ],
        [
            "No rule to make target",
            "Always answer in one line",
            "List the functions",
            "Summary:\nThe user",
            "skip the recap",
            "long history",
        ],
    ),
    "v1": (
        "tidepool",
        [fact("This repo uses uv"), fact("store every timestamp as UTC epoch seconds")],
        ["Station 9414290", "Look for uses of local time", "Next Move"],
    ),
    "v2": (
        "larder",
        [fact("never mock the database in this project"), fact("keep quantities as integer grams")],
        ["pages results 50 at a time", "Look for floating-point quantity", "Next Move"],
    ),
    "codex": (
        "lantern",
        [fact("This repo uses pnpm"), fact("ship thumbnails as WebP only")],
        ["Look for AVIF handling", "AGENTS.md instructions", "environment_context"],
    ),
    "harnmem": ("work/shop", [fact("exports must always read from the replica")], []),
}


@pytest.fixture(params=AGENTS)
def agent(request, home, model, monkeypatch):
    lay(home, request.param)
    project, facts, _ = AGENTS[request.param]
    monkeypatch.chdir(home / "dev" / project)
    model.answer = finding(*facts)
    return request.param


def test_each_memory_quotes_the_user_and_a_second_run_makes_no_call(home, model, agent):
    project, facts, foreign = AGENTS[agent]
    before = snapshot(home / ".claude")
    assert len(ok("extract", "--dry-run")["applied"]) == len(facts) and snapshot(home / ".claude") == before
    report = ok("extract")
    assert (len(report["applied"]), report["pending"], report["rejected"]) == (len(facts), [], [])
    assert [text for text in foreign if text in sent(model)] == []
    assert [sent(model).count(one["quote"]) >= 1 for one in facts] == [True] * len(facts)

    made = [memory for memory in ok("list") if memory["name"] != "no-closing-recap"]
    assert {memory["project"] for memory in made} == {str(home / "dev" / project)}
    origins = [ok("source", memory["id"]) for memory in made]
    assert sorted(origin["quote"] for origin in origins) == sorted(one["quote"] for one in facts)
    for memory, origin in zip(made, origins, strict=True):
        turn = origin["turns"][origin["at"]]
        assert turn["role"] == "user" and origin["quote"] in turn["text"]
        assert origin["quote"] in Path(memory["path"]).read_text(encoding="utf-8")

    model.requests.clear()
    assert ok("extract")["calls"] == 0
    ok("undo")
    assert snapshot(home / ".claude") == before
    again = ok("extract")
    assert (again["applied"], len(again["pending"]), model.requests) == ([], len(facts), [])


def test_nothing_comes_from_text_that_is_not_the_users(model, agent):
    foreign = [*AGENTS[agent][2], "Let me look at the repository", "I suggest a nightly XLSX file", "500 at a time"]
    model.answer = finding(*map(fact, foreign), always=True)
    report = ok("extract")
    assert report["applied"] == report["pending"] == []
    assert report["rejected"] and all("none of the user's turns" in one["reason"] for one in report["rejected"])


def test_a_forks_history_is_sent_once(home, model, agent):
    model.answer = finding()
    ok("extract")
    assert [sent(model).count(one["quote"]) for one in AGENTS[agent][1]] == [1] * len(AGENTS[agent][1])


def test_a_failed_answer_changes_nothing_and_a_later_run_works(home, model, agent):
    good, before = model.answer, snapshot(home / ".claude")
    elided = finding(fact("This repo uses", "Cents. The rest is unchanged."), always=True)
    failures = (elided, '{"memories": [{"quote": "nev', "You have hit your rate limit.", "", Failure(429, "slow"))
    bad = dict(zip(AGENTS, failures, strict=True))[agent]
    model.answer = bad if callable(bad) else lambda request: bad
    ran = run("extract", "--json")
    assert ran.code == 1 and json.loads(ran.out)["errors"]
    assert snapshot(home / ".claude") == before and ok("review") == []
    model.answer = good
    assert len(ok("extract")["applied"]) == len(AGENTS[agent][1])


@pytest.mark.parametrize("agent", ["codex"], indirect=True)
def test_a_model_that_hangs_fails_the_run(model, agent):
    good, model.answer = model.answer, lambda request: HANG
    assert run("extract", "--timeout", 1).code == 1
    model.answer = good
    assert len(ok("extract")["applied"]) == 2


def test_a_trashed_fact_does_not_come_back_even_without_watermarks(home, model, agent):
    ok("extract")
    ok("rm", *(memory["id"] for memory in ok("list")))
    state = Engine().state
    state.keep(Records("watermark"), dict.fromkeys(state.records(Records("watermark"))))
    model.answer = finding(*(one | {"name": f"other-{n}"} for n, one in enumerate(AGENTS[agent][1])))
    report = ok("extract", "--model", "openai:another")
    assert report["applied"] == report["pending"] == ok("list") == []
    assert len(report["rejected"]) == len(AGENTS[agent][1])


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_memory_has_its_reason_and_absolute_dates(home, agent):
    ok("extract")
    bodies = "\n".join(ok("show", memory["id"])["body"] for memory in ok("list"))
    assert "**Why:** Rounding cost a failed audit in 2026." in bodies
    assert "**How to apply:** When writing customer emails." in bodies
    assert "We decided on 2027-01-01 to keep coupons" in bodies


@pytest.mark.parametrize("agent", ["v1"], indirect=True)
def test_what_the_plugin_mined_is_skipped(home, model, agent):
    [(message,)] = sql(home, "SELECT message_id FROM part WHERE session_id = ? AND data LIKE '%uv sync%'", V1)
    state = home / ".claude/opencode-memory/key/extraction-state.json"
    state.parent.mkdir(parents=True)
    state.write_text(json.dumps({"version": 1, "sessions": {V1: {"lastExtractedMessageID": message}}}))
    assert len(ok("extract")["applied"]) == 1
    assert "This repo uses uv" not in sent(model)


@pytest.mark.parametrize("agent", ["v1"], indirect=True)
def test_a_memory_tools_opencode_session_is_not_mined(home, model, agent):
    sql(home, "UPDATE message SET data = json_set(data, '$.agent', 'opencode-memory-extract')")
    assert ok("extract", "--all")["calls"] == 0


@pytest.mark.parametrize("agent", ["v2"], indirect=True)
def test_a_watermark_survives_its_rows_vanishing(home, model, agent):
    ok("extract")
    sql(home, "DELETE FROM session_message WHERE data LIKE '%British spelling%'")
    assert ok("extract")["calls"] == 0


def test_evaluation_counts_facts_and_junk_and_saves_nothing(home, model):
    model.answer = finding(
        fact("This repo uses pnpm"),
        fact("I prefer short answers with no recap", scope="user"),
        fact("The order export times out again"),
        fact("Give the cart total a ten percent discount"),
        fact("sketch it with PNG"),
    )
    scores = ok("evaluate", REAL, "--model", "openai:any")
    counts = [tuple(scores[name].values()) for name in ("facts_found", "facts_saved", "junk_saved", "junk_waiting")]
    assert counts == [(2, 22), (1, 22), (1, 2), (1, 2)] and scores["refused_by_checks"] == 1
    assert ok("list") == ok("review") == []


@pytest.mark.parametrize("agent", ["claude"], indirect=True)
def test_a_fact_from_pasted_text_waits_for_a_person(model, agent):
    model.answer = finding(fact("File them in the PAY board at https://tracker.example.com/PAY", type="reference"))
    report = ok("extract")
    assert (len(report["applied"]), len(report["pending"])) == (0, 1)
