"""A full index: when it is noticed, which lines are proposed, and parking by hand."""

import re

import pytest

from memtui.search.selection import Selection
from memtui.testing import ok, run, snapshot
from tests.doctor.support import codes, findings, only
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened


def listed(folder, name, hook, kind="project", more=""):
    write_memory(folder, name, f"What {name} says.", kind=f"{kind}{more}", indexed=False)
    append(folder / "MEMORY.md", f"- [{name}]({name}.md) — {hook}\n")


def logs(folder, count):
    """Dated notes, the oldest first."""
    for number in range(count):
        listed(folder, f"log{number}", f"notes of 2025-{1 + number // 28:02}-{1 + number % 28:02}")


def names(path):
    return re.findall(r"^- \[([\w-]+)\]", path.read_text(encoding="utf-8"), re.M)


@pytest.fixture
def full(folder):
    """198 of 200 lines. What must stay is the oldest, and at the top."""
    listed(folder, "rule", "since 2020-01-01", "feedback")
    listed(folder, "pinned", "since 2020-01-01")
    listed(folder, "plan", "NEXT: the migration, from 2020-01-01")
    logs(folder, 193)
    listed(folder, "done", "SHIPPED 2025-06-01")
    listed(folder, "replaced", "of 2026-01-01", more="\nsuperseded_by: plan.md")
    ok("pin", by_file("pinned.md")["id"])
    return folder


@pytest.mark.parametrize(("lines", "expected"), [(179, []), (180, ["index-full"]), (200, ["index-full"])])
def test_an_index_is_reported_from_nine_tenths(folder, lines, expected):
    logs(folder, lines)
    assert codes() == expected


def test_adding_to_a_nearly_full_index_says_so(folder):
    logs(folder, 197)
    ran = run("add", "--name", "more", "--description", "More", "--type", "project", stdin="One more.")
    assert ran.code == 0 and "nearly full" in ran.err


def test_finished_and_old_lines_go_and_rules_pins_and_current_work_stay(full):
    assert not only("index-full")["safe"]
    assert codes("--accept", only("index-full")["id"]) == []
    assert set(names(full / "MEMORY-archive.md")) == {"replaced", "done", *(f"log{n}" for n in range(67))}
    assert names(full / "MEMORY.md")[:5] == ["Parked", "rule", "pinned", "plan", "log67"]


def test_the_user_names_lines_that_stay_and_the_next_ones_go_instead(full):
    keep = [by_file(name)["id"] for name in ("log0.md", "done.md")]
    assert codes("--accept", only("index-full")["id"], "--keep", *keep) == []
    assert set(names(full / "MEMORY-archive.md")) == {"replaced", *(f"log{n}" for n in range(1, 69))}


def test_the_terminal_names_the_lines_before_they_go(full):
    shown = run("doctor", "--kind", "index-full").out
    assert "SHIPPED 2025-06-01" in shown and "(log66.md)" in shown and "(log67.md)" not in shown


def test_an_index_of_rules_is_left_to_its_owner(folder):
    for number in range(202):
        listed(folder, f"rule{number}", "a rule", "feedback")
    assert {(found["code"], found["fix"]) for found in findings()} == {("not-loaded", None)}


def test_parking_moves_only_the_line_and_unparking_gives_the_same_bytes(folder):
    append(folder / "MEMORY.md", "# Memory\n\n## Notes\n")
    logs(folder, 3)
    append(folder / "MEMORY.md", "\n## Facts\n- The port is 5432\n")
    before = snapshot(folder, mtimes=False)
    (fact,) = [memory["id"] for memory in ok("list") if "5432" in memory["title"]]
    ids = [by_file("log1.md")["id"], fact]
    ok("park", *ids)
    assert names(folder / "MEMORY.md") == ["Parked", "log0", "log2"] and names(folder / "MEMORY-archive.md") == ["log1"]
    assert snapshot(folder, mtimes=False)["log1.md"] == before["log1.md"]
    assert codes() == [] and ok("search", "5432")[0]["id"] == fact
    assert "log1" not in run("context", "--agent", "codex").out
    ok("unpark", *ids)
    assert snapshot(folder, mtimes=False) == before


def test_a_memory_without_a_line_cannot_be_parked(folder):
    logs(folder, 1)
    write_memory(folder, "stray", indexed=False)
    before = snapshot(folder)
    ran = run("park", by_file("log0.md")["id"], by_file("stray.md")["id"])
    assert ran.code and "no index line" in ran.err and snapshot(folder) == before


async def test_marks_are_parked_and_brought_back_by_keys(folder):
    logs(folder, 3)
    before = (folder / "MEMORY.md").read_bytes()
    async with opened() as app:

        async def on_two(question, key):
            for name in ("log0", "log2"):
                await app.go_to(name)
                await app.press("space")
            await app.press("b")
            await app.sees(question)
            await app.press(key)

        await on_two("Park 2 memories", "p")
        await app.until(lambda: sum(memory.parked for memory in app.app.engine.catalog.memories(Selection())) == 2)
        assert names(folder / "MEMORY-archive.md") == ["log0", "log2"]
        await app.sees("u undoes it")
        await on_two("Unpark 2 memories", "u")
        await app.until(lambda: not (folder / "MEMORY-archive.md").exists())
    assert (folder / "MEMORY.md").read_bytes() == before


def test_a_file_that_is_listed_twice_is_parked_whole(folder):
    logs(folder, 2)
    append(
        folder / "MEMORY.md",
        "- [Rollback](log0.md) — the other half of that note, which tells how the deploy was undone\n",
    )
    before = snapshot(folder, mtimes=False)
    ok("park", by_file("log0.md")["id"])
    assert names(folder / "MEMORY.md") == ["Parked", "log1"]
    ok("unpark", by_file("log0.md")["id"])
    assert snapshot(folder, mtimes=False) == before


def test_making_room_does_not_bring_findings_that_would_fill_it_again(full):
    for number in range(20):
        write_memory(full, f"stray{number}", f"Stray {number}.", indexed=False)
    assert codes("--accept", only("index-full")["id"]) == []


def test_the_lines_come_with_ids_and_keep_takes_none_from_another_folder(home, full):
    assert by_file("log3.md")["id"] in run("doctor", "--kind", "index-full").out
    write_memory(claude_folder(home, "work/other"), "foreign")
    ran = run("doctor", "--accept", only("index-full")["id"], "--keep", by_file("foreign.md")["id"])
    assert ran.code == 2 and not (full / "MEMORY-archive.md").exists()


async def test_parked_memories_can_be_listed_and_say_so(folder):
    logs(folder, 3)
    ok("park", by_file("log1.md")["id"])
    assert [memory["name"] for memory in ok("search", "is:parked")] == ["log1"]
    async with opened() as app:
        await app.until(lambda: re.search(r"log1 +About it +project +parked", app.screen))


def test_the_catalogue_keeps_the_hook_of_an_archived_memory(folder):
    listed(folder, "ferry", "in the owner's words\n  - with a remark under it")
    ok("archive", by_file("ferry.md")["id"])
    (catalogue,) = folder.with_name("memory-archive").glob("*.md")
    assert "in the owner's words" in catalogue.read_text() and "with a remark under it" in catalogue.read_text()


def test_parking_a_note_names_the_fact_that_goes_with_it(folder):
    write_memory(folder, "tooling", indexed=False)
    append(folder / "MEMORY.md", "- Use uv, never pip. Details: [tooling.md](tooling.md)\n")
    assert "the fact that mentions it is parked too" in run("park", by_file("tooling.md")["id"], "--dry-run").err
