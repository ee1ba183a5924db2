"""What a dream and the doctor offer without a model, each with its evidence."""

import json
from datetime import date, timedelta

import pytest

from memtui.registry import MEMORY_STORES
from memtui.testing import add, ok, run, snapshot
from tests.stores.test_contract import name, store  # noqa: F401 (fixtures)
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened

TODAY = date.today()


@pytest.fixture
def orchard(home):
    return claude_folder(home)


def note(folder, stem, description, body="Twelve trees were counted.", hook="see there", kind="project"):
    write_memory(folder, stem, body, json.dumps(description), kind, indexed=False)
    append(folder / "MEMORY.md", f"- [{stem}]({stem}.md) — {hook}\n")


def to_archive():
    pending = ok("dream", "--dry-run")["pending"]
    return [ok("show", proposal["memories"][0])["name"] for proposal in pending if proposal["kind"] == "archive"]


def findings(kind):
    return json.loads(run("doctor", "--kind", kind, "--json").out)


@pytest.mark.parametrize(
    ("stem", "description", "more"),
    [
        ("frost-fans", "Wiring of the frost fans: shipped in March", {}),
        ("pruning-rota-closed", "The rota for the east rows", {}),
        ("grafting", "Grafts for row nine, two pending", {"hook": "2020-04-02 DONE: all took"}),
        ("harvest-review-2020-10-01", "Yields by row", {}),
        ("412-cider-press", "Valve of the press", {"body": "Valve leaks.\n\nPR 415 merged on Friday."}),
    ],
)
def test_finished_work_is_offered_for_the_archive(orchard, stem, description, more):
    note(orchard, stem, description, **more)
    assert to_archive() == [stem]


@pytest.mark.parametrize(
    ("description", "more"),
    [
        ("Pickers get a fixed rate per crate", {}),
        ("Spray once the netting is finished", {}),
        ("The netting is not done.", {}),
        ("Drainage shipped; the pump is still open", {}),
        ("Scab was fixed, but never store wet fruit", {}),
        ("Irrigation: done.", {"kind": "feedback"}),
        ("Irrigation: done.", {"kind": "reference"}),
        ("Irrigation: done.", {"body": f"Switched on {TODAY - timedelta(2)}."}),
    ],
)
def test_open_work_lessons_rules_and_fresh_work_are_not(orchard, description, more):
    note(orchard, "rows", description, **more)
    assert to_archive() == []


@pytest.mark.parametrize("where", ["pin", "rule", "CLAUDE.md"])
def test_nor_is_what_the_owner_relies_on(orchard, home, where):
    note(orchard, "cold_store", "Cold store: finished.")
    if where == "pin":
        ok("pin", by_file("cold_store.md")["id"])
    elif where == "rule":
        note(orchard, "habit", "After each batch", "Add a line to `cold_store.md`.", kind="feedback")
    else:
        (home / "work/shop/CLAUDE.md").write_text("Read memory/cold_store.md first.\n")
    assert to_archive() == []


def test_it_waits_for_a_person_and_one_undo_brings_all_back(orchard):
    note(orchard, "fans", "Frost fans: shipped.")
    note(orchard, "hives", "Moving the hives: done.")
    note(orchard, "soil", "The soil is clay")
    before = snapshot(orchard)
    assert ok("dream")["applied"] == [] and snapshot(orchard) == before
    assert "It says: 'Frost fans: shipped.'" in run("review", "--kind", "archive").out
    ok("review", "accept", "--kind", "archive")
    assert [memory["name"] for memory in ok("list")] == ["soil"]
    ok("undo")
    assert snapshot(orchard) == before
    ok("review", "reject", "--kind", "archive")
    assert to_archive() == []


def test_a_lesson_in_a_log_is_flagged_and_quoted(orchard):
    note(orchard, "fans", "Frost fans: shipped.", "They run.\n\n**How to apply:** start them at two degrees.")
    ok("dream")
    shown = run("review", "--kind", "archive").out
    assert "flagged This would leave with it" in shown and "start them at two degrees" in shown


def test_a_replaced_note_that_is_out_of_the_index_is_among_them(orchard):
    note(orchard, "ladders", "Ladders hang in the north shed")
    write_memory(orchard, "steps", "Superseded by [[ladders]].\n\nThey stood in the barn.", indexed=False)
    assert to_archive() == ["steps"]


def test_a_diary_is_named_and_a_dated_catalogue_is_not(orchard):
    entries = (f"## Update 2020-05-0{day}\n\n" + "The blossom was checked again. " * 70 for day in range(1, 6))
    note(orchard, "blossom", "How the season goes", "\n\n".join(entries))
    rows = (f"- **Tree {n}, planted 2019-03-{n % 28 + 1:02}** in the west row, of the usual stock" for n in range(150))
    note(orchard, "register", "Every tree", "\n".join(rows))
    (finding,) = findings("diary")
    assert finding["memory"] == by_file("blossom.md")["id"] and "from 2020-05-01 to 2020-05-05" in finding["message"]


def test_a_hook_that_the_text_has_overtaken_is_named(orchard):
    body = "## 2020-03-01 dug the trench\n\nClay.\n\n## 2020-03-09 pipe laid, done\n\nIt holds."
    note(orchard, "trench", "The pipe to the lower field", body, hook="in progress")
    note(orchard, "fence", "The deer fence", body + "\n\n## 2020-03-12 gate pending", hook="in progress")
    (finding,) = findings("stale-hook")
    assert finding["memory"] == by_file("trench.md")["id"] and "2020-03-09" in finding["evidence"][1]


def test_a_description_of_one_cut_word_takes_the_hook(orchard):
    note(orchard, "wasps", "Ticket", "On Monday, Ticket #31 reported wasps.", hook="wasps in the press room")
    run("doctor", "--accept", findings("stale-hook")[0]["id"])
    assert by_file("wasps.md")["description"] == "wasps in the press room"


@pytest.mark.parametrize("name", MEMORY_STORES)
def test_an_expired_memory_is_not_served_and_is_offered_for_the_archive(name, store):  # noqa: F811
    made = add("Detour", "- The quokka bridge is shut.", "--store", name, kind=store.type)["id"]
    before = store.contents()
    ok("edit", made, "--expires", TODAY)
    assert "quokka" in run("context", "--query", "is the quokka bridge shut").out and not findings("expired")
    ok("edit", made, "--expires", TODAY - timedelta(1))
    assert "quokka" not in run("context", "--query", "is the quokka bridge shut").out
    assert store.contents() == before and ok("show", made)["expires"] == str(TODAY - timedelta(1))
    assert [p["memories"] for p in ok("dream", "--dry-run")["pending"] if p["kind"] == "expired"] == [[made]]
    run("doctor", "--accept", findings("expired")[0]["id"])
    assert ok("show", made)["status"] == "archived"


def test_a_last_day_can_be_taken_away_and_must_be_a_date(orchard):
    made = add("detour")["id"]
    assert run("edit", made, "--expires", "next week").code == 2
    ok("edit", made, "--expires", "2020-01-01")
    ok("edit", made, "--expires", "never")
    assert ok("show", made)["expires"] is None and not findings("expired")


async def test_one_key_in_the_app_accepts_the_logs_that_are_not_flagged(orchard):
    note(orchard, "fans", "Frost fans: shipped.")
    note(orchard, "hives", "Moving the hives: done.", "Four stand by the pond.")
    note(orchard, "nets", "Hail nets: done.", "**Lesson:** hang them before the blossom.")
    async with opened() as driver:
        await driver.sees("nets")
        await driver.press("D")
        await driver.sees("0 of 3 decided")
        await driver.press("s")
        await driver.sees("2 of 3 decided")
        await driver.press("w")
        await driver.until(lambda: not (orchard / "fans.md").exists() and not (orchard / "hives.md").exists())
    assert [memory["name"] for memory in ok("list")] == ["nets"]


def test_a_repeated_dream_notices_every_change(orchard, home):
    logs = {f"log{letter}" for letter in "abcdefghijkl"}
    for stem in logs:
        note(orchard, stem, f"Row {stem * 3}: shipped.", f"Of {stem * 2}.")
    assert set(to_archive()) == logs and ok("dream", "--dry-run") == ok("dream", "--dry-run")
    (home / "work/shop/CLAUDE.md").write_text("Keep loga.md current.\n")
    assert set(to_archive()) == logs - {"loga"}
    write_memory(orchard, "logb", "Never prune in frost.", indexed=False)
    assert set(to_archive()) == logs - {"loga", "logb"}
    ok("review", "reject", ok("dream")["pending"][0]["id"])
    assert len(to_archive()) == 9
