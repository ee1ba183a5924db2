"""What the default settings do to folders as people really keep them."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.testing import add, ok, run, snapshot
from tests.agents.support import ask, hook
from tests.agents.test_mcp import served
from tests.doctor.support import accept, codes, findings, only
from tests.dream.helpers import MODEL, answering, attempt, kinds, note
from tests.extract.scripts import fact, finding
from tests.standin import Failure
from tests.support import append, by_file, claude_folder, write_memory
from tests.transcripts.homes import talk

RULE = "Always deploy from the release branch."
TESTS = "Run the backend tests with `pytest -n 4` from the repository root."


def similar_pair(folder):
    note(folder, "first", f"{TESTS} Pass `--create-db` after a migration.", "Running the backend tests")
    note(folder, "second", f"{TESTS} Skip the slow invoice rendering.", "Backend tests")


def test_a_retired_index_is_not_refilled_or_complained_of(folder):
    (folder / "MEMORY.md").write_text("# Memory\n\nThis index is retired: the notes are searched on demand.\n")
    write_memory(folder, "rule", "See [[nothing]].", "As agreed in PR #12", "feedback", indexed=False)
    assert codes() == [] and ok("dream")["pending"] == []
    write_memory(folder, "login", "The password is hunter2.", indexed=False)
    assert codes() == ["secret"]


def test_only_rules_are_missed_where_most_notes_are_left_out_on_purpose(folder):
    write_memory(folder, "listed")
    write_memory(folder, "rule", "Ask before pushing.", kind="feedback", indexed=False)
    for number in range(5):
        write_memory(folder, f"note{number}", f"Note {number}.", indexed=False)
    assert only("unindexed")["memory"] == by_file("rule.md")["id"]


def test_no_rule_is_missed_where_most_rules_are_left_out_too(folder):
    for number in range(5):
        write_memory(folder, f"rule{number}", f"Rule {number}.", kind="feedback", indexed=not number)
    assert codes() == []


@pytest.mark.parametrize(
    ("index", "hook_text", "expected"),
    [
        ("MEMORY.md", "the timetable", ["supersede"]),
        ("MEMORY.md", "SUPERSEDED, kept as a record", ["archive"]),
        ("MEMORY-archive.md", "the timetable", ["archive"]),
        (None, "", ["archive"]),
    ],
)
def test_a_replaced_note_is_urgent_only_while_it_passes_for_current(folder, index, hook_text, expected):
    write_memory(folder, "new", "The ferry leaves at noon.")
    write_memory(folder, "old", "Boats go hourly.", kind="project\nsuperseded_by: new.md", indexed=False)
    if index:
        append(folder / index, f"- [Old](old.md) — {hook_text}\n")
    assert codes() == [] and kinds(ok("dream")["pending"]) == expected
    assert [memory["name"] for memory in ok("search", "is:superseded")] == ["old"]


def test_a_diary_entry_is_not_missed_whatever_its_type(folder):
    write_memory(folder, "session-2026-03-01", kind="feedback", indexed=False)
    assert codes() == []


def test_a_full_index_is_not_asked_to_take_many_more_lines(folder):
    for number in range(185):
        write_memory(folder, f"rule{number}", f"Rule {number}.", kind="feedback", indexed=number >= 4)
    assert codes() == ["index-full"]


def test_a_description_is_completed_from_the_first_sentence_of_its_text(folder):
    write_memory(folder, "fix", "Issue #12 was about\nlate ferries. It is closed.", description="Issue")
    assert accept("stale-hook") == [] and by_file("fix.md")["description"] == "Issue #12 was about late ferries."


def test_a_hash_in_a_header_matters_only_where_the_agent_will_edit_again(folder):
    write_memory(folder, "session-2026-03-01", description="Looked into issue #12 with Odile")
    write_memory(folder, "exports", description="Exports wait for issue #12")
    assert only("misread-header")["memory"] == by_file("exports.md")["id"]


@pytest.mark.parametrize(
    ("line", "title"),
    [
        ("- `#[cfg(test)]` hides the fakes", "`#[cfg(test)]` hides the fakes"),
        ("1. **Ports:** see [the wiki](https://example.org/a) first", "Ports: see the wiki first"),
        ("- [x] Use `a[0]`", "Use `a[0]`"),
    ],
)
def test_a_fact_in_an_index_keeps_its_code_in_its_title(folder, line, title):
    append(folder / "MEMORY.md", f"{line}\n")
    assert [memory["title"] for memory in ok("list")] == [title]


@pytest.mark.parametrize("text", ["This index is retired.\n", "".join(f"- Fact {n}\n" for n in range(185))])
def test_an_extracted_fact_waits_when_the_index_is_retired_or_nearly_full(home, folder, server, text):
    (folder / "MEMORY.md").write_text(text)
    talk(home, RULE)
    server.answer = finding(fact(RULE))
    before = snapshot(folder)
    assert kinds(ok("extract", *MODEL)["pending"]) == ["create"] and snapshot(folder) == before


def test_a_conflict_shows_both_sides_and_has_no_fix(folder):
    note(folder, "port", "<<<<<<< HEAD\nThe port is 5432.\n=======\nThe port is 6543.\n>>>>>>> theirs", "Port")
    found = only("conflict")
    assert found["fix"] is None and all(port in " ".join(found["evidence"]) for port in ("5432", "6543"))


@pytest.mark.parametrize("decided_in", ["doctor", "review"])
def test_one_decision_holds_for_the_doctor_and_the_dream(folder, decided_in):
    write_memory(folder, "kept")
    write_memory(folder, "stray", "Left out.", indexed=False)
    (proposed,) = ok("dream")["pending"]
    assert proposed["id"] == only("unindexed")["id"]
    run(*(("doctor", "--dismiss") if decided_in == "doctor" else ("review", "reject")), proposed["id"])
    assert codes() == [] and ok("dream")["pending"] == []


def test_a_dismissed_safe_fix_is_not_applied_by_a_dream(folder):
    append(folder / "MEMORY.md", "- [Gone](gone.md)\n")
    codes("--dismiss", only("dead-link")["id"])
    assert ok("dream")["applied"] == [] and "gone.md" in (folder / "MEMORY.md").read_text()


def test_opposite_descriptions_over_one_body_wait_and_are_flagged(folder):
    note(folder, "pnpm", "The lock file is committed, and CI checks it.", "Use pnpm instead of npm")
    note(folder, "npm", "The lock file is committed, and CI checks it.", "Use npm instead of pnpm")
    report = ok("dream")
    assert report["applied"] == [] and len(report["pending"]) == 1
    assert "flagged" in run("review").out


def test_a_line_for_a_file_that_git_does_not_carry_is_not_dead(folder):
    subprocess.run(["git", "init", "-q", folder], check=True)
    (folder / ".gitignore").write_text("local-*.md\n")
    append(folder / "MEMORY.md", "- [Keys](local-keys.md)\n- [Gone](gone.md)\n")
    assert "gone.md" in only("dead-link")["message"]


def test_a_second_line_that_says_something_of_its_own_is_not_doubled(folder):
    write_memory(folder, "deploy")
    hook_text = "a failed deploy is rolled back by hand, since the pipeline cannot undo a migration"
    append(folder / "MEMORY.md", f"- [Rolling back](deploy.md) — {hook_text}\n")
    assert codes() == []


def test_a_description_cut_off_at_a_hash_is_completed_from_its_line(folder):
    write_memory(folder, "fix", description='"Fixed in PR"', indexed=False)
    append(folder / "MEMORY.md", "- [Fix](fix.md) — Fixed in PR #12, after the outage\n")
    assert accept("stale-hook") == []
    assert by_file("fix.md")["description"] == "Fixed in PR #12, after the outage"


@pytest.mark.parametrize("value", ['[""]', "9000", "high", "{a: b}"])
def test_an_importance_in_another_stores_header_changes_nothing(folder, value):
    note(folder, "old", "An old note.", "Old", day="2020-01-01", more=f"importance: {value}")
    note(folder, "new", "A new note.", "New", day="2026-12-01")
    ran = run("context", "--agent", "codex")
    assert ran.code == 0 and ran.out.index("new") < ran.out.index("old")


@pytest.mark.parametrize("other", [("--store", "codex"), ("--project", "../other")])
def test_a_filter_keeps_a_command_off_what_it_does_not_cover(home, folder, other):
    (home / "work/other").mkdir()
    write_memory(folder, "kept")
    write_memory(folder, "removed", "Another.")
    ok("rm", by_file("removed.md")["id"])
    before = snapshot(folder)
    assert "Nothing to undo" in run("undo", *other).out
    assert all(run(verb, by_file("kept.md")["id"], *other).code for verb in ("rm", "archive", "park"))
    assert ok("log", *other) == [] and snapshot(folder) == before


def test_two_folders_that_share_a_store_keep_their_memories_apart(home):
    for project, session in (("work/a-b", "one"), ("work/a/b", "two")):
        folder = claude_folder(home, project)
        talk(home, "Hello there.", name=session)
        note(folder, f"from-{session}", TESTS, "Running the tests", more=f"originSessionId: {session}")
    before = snapshot(folder)
    assert ok("dream", "--all")["applied"] == [] and snapshot(folder) == before
    given = run("context", "--agent", "codex").out
    assert "from-two" in given and "from-one" not in given


def opt_out(home, how):
    if how == "exclude":
        os.makedirs(own_folders().config, exist_ok=True)
        Path(own_folders().config_file).write_text('exclude = ["~/work"]\n')
    else:
        (home / "work/shop/.claude").mkdir()
        settings = {"env": {"MEMTUI_DISABLE": "1"}} if how == "disabled" else {"autoMemoryEnabled": False}
        (home / "work/shop/.claude/settings.local.json").write_text(json.dumps(settings))


@pytest.mark.parametrize("how", ["exclude", "disabled", "memory off"])
def test_a_project_that_opted_out_reaches_no_model(home, folder, server, how):
    similar_pair(folder)
    talk(home, RULE)
    opt_out(home, how)
    claude_folder(home, "open")
    talk(home, "Always label the charts.")
    server.answer = finding()
    ok("extract", "--all", *MODEL)
    server.answer = answering()
    ok("dream", "--all", *MODEL)
    sent = "".join(request.text for request in server.requests)
    assert "label the charts" in sent and "release branch" not in sent and "pytest" not in sent


@pytest.mark.parametrize("how", ["exclude", "disabled"])
async def test_a_project_that_opted_out_reaches_no_agent(home, folder, how):
    similar_pair(folder)
    add("runner", "Run backend tests with pytest -x.", "--scope", "user", kind="feedback")
    question = "How do I run the backend tests with pytest?"
    assert "pytest" in ask(question, "codex", session_id="before")
    opt_out(home, how)
    before = snapshot(folder)
    assert hook("SessionStart.startup", "codex") == ask(question, "codex") == ""
    async with served("--agent", "codex") as agent:
        assert await agent.found("backend tests") == []
        assert "left out" in await agent.refused("memory_save", name="x", description="X", type="user", content=RULE)
    assert snapshot(folder) == before and len(ok("list")) == 3


def test_a_failing_model_holds_up_no_safe_fix_and_hides_no_earlier_success(folder, server):
    similar_pair(folder)
    ok("dream")
    earlier = ok("status")["dream"]["last_success"]
    append(folder / "MEMORY.md", "- [Gone](gone.md)\n")
    server.answer = lambda request: Failure(404, "no such model")
    code, report = attempt(*MODEL)
    assert code and report["errors"] and kinds(report["applied"]) == ["dead-link"]
    assert earlier and ok("status")["dream"]["last_success"] == earlier


def test_findings_of_one_kind_in_one_folder_are_one_entry_and_one_decision(home, folder):
    for name in "abcde":
        note(folder, name, f"Plan {name * 9}.", f"Plan {name}", more="superseded_by: plan.md")
    note(folder, "plan", "The ferry leaves at noon.", "Timetable")
    similar_pair(folder)
    ok("dream")
    short = run("review").out
    assert "5 × supersede" in short and "… and 2 more" in short and "@@" not in short
    assert run("review", "--kind", "supersede").out.count("Fix: ") == 5
    assert "@@" in run("review", "--diff").out
    assert "@@" in run("review", "show", ok("review")[0]["id"]).out
    assert run("review", "accept", "--kind", "superseed").code == 2
    assert len(ok("review", "accept", "--kind", "supersede")["applied"]) == 5
    assert kinds(ok("review")) == ["similar"] and len(ok("list")) == 3
    assert ok("review", "accept", "--all")["applied"] == []  # a similar pair needs a choice
    ok("undo")
    assert len(ok("list")) == 8


def test_review_also_decides_the_doctors_findings(folder):
    write_memory(folder, "login", "The password is hunter2.")
    ok("review", "accept", "--kind", "secret")
    assert findings() == [] and "hunter2" not in (folder / "login.md").read_text()


@pytest.mark.parametrize("words", [["review"], ["review", "--diff"], ["review", "--json"], ["doctor", "--diff"]])
def test_no_view_of_a_finding_prints_a_secret(folder, words):
    for name, more in (("first", "Ask Odile."), ("second", "Rotate it monthly.")):
        note(folder, name, f"{TESTS} {more}", "The staging password is Xk29fj3Lq8vz")
    assert "Xk29fj3Lq8vz" not in run("dream").out
    ran = run(*words)
    assert "first" in ran.out and "Xk29fj3Lq8vz" not in ran.out + ran.err


def test_an_exclusion_that_depends_on_the_current_folder_is_refused(folder, monkeypatch):
    monkeypatch.setenv("MEMTUI_EXCLUDE", "work/shop")
    ran = run("context")
    assert ran.code == 2 and "absolute" in ran.err
