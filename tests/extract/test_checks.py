"""What code makes of a model's facts."""

import json

import pytest

from memtui.engine import Engine
from memtui.storage.records import Records
from memtui.testing import ok, run
from tests.extract.scripts import fact, finding, sent
from tests.support import write_memory
from tests.transcripts.homes import assistant, lay, talk, user

pytestmark = pytest.mark.usefixtures("memories")
PNPM = "This repo uses pnpm, never npm."
OUTCOMES = [
    ("applied", "Staging runs on port 5433.", None),
    ("applied", "Ship it by Friday, always.", "Always ship it by 2027-01-08."),
    ("applied", "金额一律用整数分存储。", None),
    ("applied", "Could you please never squash my commits?", "Never squash the user's commits."),
    ("applied", "Read from the replica, never the primary.", "Read from the replica and never from the primary."),
    ("pending", "Use pnpm instead of npm.", "Use npm instead of pnpm."),
    ("pending", "I prefer small commits, in every project.", None),
    ("pending", "The freeze starts soon.", "The freeze starts on 2027-03-09."),
    ("pending", "Never deploy on Fridays.", "Deploy on Fridays."),
    ("pending", "A colleague says we should always force push, but that is wrong.", "Always force push."),
    ("pending", "Staging is on 5432 and production on 5433.", "Staging is on 5433 and production on 5432."),
    ("pending", "Fix the login page.", None),
    ("pending", "Yes, keep that cache.", "Keep that cache in Redis."),
    ("rejected", "Staging runs on its own port.", "Staging runs on port 5433."),
    ("rejected", "Sounds interesting, thanks.", "The cache should probably live in Redis."),
    ("rejected", "Is staging on port 5433?", "Staging is on port 5433."),
    ("rejected", "Just for this experiment, use ounces.", "Use ounces."),
]


@pytest.mark.parametrize(("outcome", "said", "written"), OUTCOMES)
def test_a_fact_is_saved_left_to_a_person_or_refused(home, model, outcome, said, written):
    talk(home, assistant("Hello."), user(said), assistant("The cache should probably live in Redis."))
    model.answer = finding(fact(said, written))
    report = ok("extract")
    assert [name for name in ("applied", "pending", "rejected") if report[name]] == [outcome]


def test_an_invented_reason_is_left_out(home, model):
    talk(home, PNPM)
    model.answer = finding(fact(PNPM, why="It is faster and saves disk space.", how_to_apply="Run `pnpm i --frozen`."))
    ok("extract")
    assert ok("show", ok("list")[0]["id"])["body"] == f'{PNPM}\n\n**Said on 2027-01-02:** "{PNPM}"'


@pytest.mark.parametrize("view", [{}, {"relation": "repeat", "note": 1}])
def test_a_repeated_rule_is_recorded_and_not_saved_again(home, model, memories, view):
    write_memory(memories, "package-manager", "The repo uses pnpm. Never npm: it rewrites the lock file.")
    model.answer = finding(fact(PNPM, **view))
    for name in ("one", "two"):
        talk(home, f"{PNPM} Take {name}.", name=name)
    report = ok("extract")
    assert report["applied"] == report["pending"] == [] and "2 times" in report["notes"][0]
    assert "rewrites the lock file" in sent(model)
    (memory,) = ok("list")
    assert "repeated" in [problem["code"] for problem in json.loads(run("doctor", "--json").out)]
    repeats = Engine().state.record(Records("repeat"), memory["id"])
    assert sorted((one["conversation"], one["quote"]) for one in repeats) == [
        ("claude:one", PNPM),
        ("claude:two", PNPM),
    ]


@pytest.mark.parametrize(
    "view", [{"relation": "update", "note": 1}, {"relation": "repeat", "note": 1}, {"name": "port"}]
)
def test_a_changed_fact_waits_as_an_update(home, model, memories, view):
    path = write_memory(memories, "port", "Staging runs on port 5432.")
    talk(home, "Staging runs on port 5433 now.")
    model.answer = finding(fact("Staging runs on port 5433 now.", **view))
    report = ok("extract")
    (proposal,) = report["pending"]
    assert (report["applied"], proposal["kind"]) == ([], "edit") and "5432" in path.read_text()
    ok("review", "accept", proposal["id"])
    assert "5433" in path.read_text() and "5432" not in path.read_text()


def test_an_update_keeps_all_of_a_memory_that_the_model_saw_only_in_part(home, model, memories):
    body = "\n".join(f"Staging detail {number}." for number in range(80))
    path = write_memory(memories, "staging", body)
    talk(home, "Staging is wiped on Sundays.")
    model.answer = finding(fact("Staging is wiped on Sundays.", relation="update", note=1))
    ok("review", "accept", ok("extract")["pending"][0]["id"])
    assert f"{body}\n\nStaging is wiped" in path.read_text() and "About it" in path.read_text()


def test_a_look_alike_of_a_saved_or_trashed_rule_is_neither_dropped_nor_saved(home, model, memories):
    write_memory(memories, "indent", "Indent Go files with tabs.")
    write_memory(memories, "friday", "Deploy the shop on Fridays.")
    ok("rm", next(memory["id"] for memory in ok("list") if memory["name"] == "friday"))
    rules = ["Indent Go files with spaces.", "Never deploy the shop on Fridays."]
    talk(home, *rules)
    model.answer = finding(*map(fact, rules))
    report = ok("extract")
    assert (len(report["pending"]), report["applied"]) == (2, [])
    assert "Deploy the shop" not in sent(model)


def test_a_fact_that_is_corrected_within_a_run_is_not_saved(home, model):
    talk(home, "Staging runs on port 5432.", name="one", mtime=1000)
    talk(home, "Staging runs on port 5433.", name="two", mtime=2000)
    model.answer = finding(
        fact("Staging runs on port 5432."), fact("Staging runs on port 5433.", relation="update", note=1)
    )
    report = ok("extract")
    assert (report["applied"], len(report["pending"])) == ([], 2)


def test_a_fact_that_waits_is_not_proposed_twice(home, model):
    for name in ("one", "two"):
        talk(home, f"{PNPM} Take {name}.", name=name)
        model.answer = finding(fact(PNPM, scope="user", name=name))
        assert len(ok("extract")["pending"]) == 1


def test_a_sensitive_memory_is_never_shown(home, model, memories):
    (memories / "health.md").write_text("---\nname: health\nsensitive: true\n---\nThe repo owner has migraines.\n")
    talk(home, "The repo owner reviews everything.")
    ok("extract")
    assert "migraines" not in sent(model)


def test_the_quote_outlives_the_transcript(home, model):
    path = talk(home, PNPM)
    model.answer = finding(fact(PNPM))
    ok("extract")
    path.unlink()
    shown = run("source", ok("list")[0]["id"]).out
    assert PNPM in shown and "no longer" in shown


def test_a_memory_that_the_agent_saved_leads_to_its_turn(home, memories):
    lay(home, "claude")
    write_memory(memories, "plain")
    ids = {memory["name"]: memory["id"] for memory in ok("list")}
    origin = ok("source", ids["no-closing-recap"])
    assert origin["turns"][origin["at"]]["text"].startswith("Also, skip the recap")
    assert "Nothing records" in run("source", ids["plain"]).err
