"""Dead links, unindexed files, and indexes that are too long to load."""

import json
import os
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.doctor.index_overflow import lines_to_park
from memtui.engine import Engine
from memtui.integrations.claude.index_limit import load
from memtui.markdown.index import items
from memtui.memory import Collection
from memtui.plan import Plan
from memtui.stores import parking
from memtui.testing import ok, run, snapshot
from tests.doctor.support import accept, accept_all, codes, findings, local_folder, only, write_local
from tests.support import append, by_file, claude_folder, write_memory

ARCHIVE = "MEMORY-archive.md"


def crowd(folder, count, kind="project"):
    for number in range(1, count + 1):
        write_memory(folder, f"note-{number}", f"Fact {number}.", kind=kind)


def text_of(path):
    return path.read_text(encoding="utf-8")


def test_a_dead_link_and_an_unindexed_file_are_two_findings_and_two_lines(home):
    folder = claude_folder(home)
    write_memory(folder, "kept")
    append(folder / "MEMORY.md", "- [Gone](gone.md) — was here\n\n```\n- [Example](example.md)\n```\n")
    write_memory(folder, "stray", indexed=False)
    write_memory(folder, "parked", indexed=False)
    (folder / ARCHIVE).write_text("- [parked](parked.md)\n")
    before, lines = snapshot(folder), text_of(folder / "MEMORY.md").splitlines()

    unindexed, dead = findings()
    assert (unindexed["code"], unindexed["memory"]) == ("unindexed", by_file("stray.md")["id"])
    assert (dead["code"], dead["path"]) == ("dead-link", str(folder / "MEMORY.md"))
    rehearsal = run("doctor", "--fix", "--dry-run")
    assert rehearsal.code == 1 and "-- [Gone]" in rehearsal.out and snapshot(folder) == before

    assert findings("--fix") == [unindexed] and "stray" not in text_of(folder / "MEMORY.md")
    ok("undo")
    assert findings("--fix", "--accept", unindexed["id"]) == findings() == []
    changed = set(lines) ^ set(text_of(folder / "MEMORY.md").splitlines())
    assert changed == {"- [Gone](gone.md) — was here", "- [stray](stray.md) — About it"}
    ok("undo")
    assert snapshot(folder) == before


def test_the_38_entries_past_the_limit_are_named_and_the_correction_then_loads(home):
    folder = claude_folder(home)
    crowd(folder, 237)
    os.utime(write_memory(folder, "correction", "Fact 5 was wrong."), (1000, 1000))
    ok("pin", by_file("note-2.md")["id"])
    before, lines = snapshot(folder), text_of(folder / "MEMORY.md").splitlines()

    found = findings()
    assert [Path(f["path"]).stem for f in found] == [*(f"note-{n}" for n in range(201, 238)), "correction"]
    assert {f["code"] for f in found} == {"not-loaded"} and len({f["id"] for f in found}) == 38
    (budget,) = ok("loads")
    assert (budget["cut_at_line"], budget["not_loaded"]) == (201, [f["memory"] for f in found])
    assert budget["tokens"] > 4 * budget["tokens_not_loaded"] > 0
    assert "from line 201 on: 38 memories" in run("loads").out

    assert findings("--fix") == found and snapshot(folder) == before
    assert accept_all("not-loaded") == []
    index = text_of(folder / "MEMORY.md")
    assert load(index).text == index.strip() and "(correction.md)" in index and "(note-2.md)" in index
    signpost, *kept = index.splitlines()
    assert f"({ARCHIVE})" in signpost and sorted(kept + text_of(folder / ARCHIVE).splitlines()) == sorted(lines)
    ok("undo")
    assert snapshot(folder) == before


@pytest.mark.parametrize(
    ("index", "cut"),
    [
        ("a\n" * 200, None),
        ("a\n" * 201, 200),
        ("\n\n" + "a\n" * 201, 202),
        ("---\na: b\n---\n<!-- one\ntwo -->\n\n" + "a\n" * 201, 206),
        ("```\n<!-- stays -->\n```\n" + "a\n" * 198, 200),
        ("字" * 12_500 + "\n" + "字" * 12_499, None),
        ("字" * 12_500 + "\n" + "字" * 12_500, 1),
        ("a\n" + "😀" * 12_499, None),
        ("a\n" + "😀" * 12_500, 1),
        ("a" * 25_001, 0),
        ("", None),
        ("---" + "\n" * 100_000, None),
        ("<!-- a -->\n" * 50_000 + "a\n" * 201, 50_200),
    ],
    ids=range(13),
)
def test_the_cut_counts_lines_and_utf16_units(index, cut):
    assert load(index).cut == cut


def test_a_fact_in_the_index_that_the_cut_tears_apart_is_reported(home):
    folder = claude_folder(home)
    (folder / "MEMORY.md").write_text("- a first fact\n\n" + "a row of a long list\n" * 230)
    assert codes() == ["not-loaded"] and accept("not-loaded") == []
    assert "a first fact" in text_of(folder / "MEMORY.md")


def test_a_full_index_takes_no_line_that_would_not_load(home):
    folder = claude_folder(home)
    crowd(folder, 198)
    for number in range(3):
        write_memory(folder, f"stray-{number}", indexed=False)
    assert codes() == ["index-full"] + ["unindexed"] * 3
    assert accept_all("unindexed") == ["index-full", "unindexed"] and not (folder / ARCHIVE).exists()
    assert codes("--accept", *(finding["id"] for finding in findings())) == []
    listed = text_of(folder / "MEMORY.md") + text_of(folder / ARCHIVE)
    assert all(listed.count(f"({path.name})") == 1 for path in folder.glob("[ns]*.md"))


def test_a_localmemory_index_near_the_hang_is_shrunk(home):
    claude_folder(home)
    folder = local_folder(home, home / "work/shop")
    for number in range(60):
        write_local(folder, f"note_{number}", hook="字" * 120)
    assert 22_500 < (folder / "MEMORY.md").stat().st_size < 25_000
    assert "hangs" in only("index-hangs")["message"] and accept("index-hangs") == []
    assert (folder / "MEMORY.md").stat().st_size < 22_000


def test_fix_leaves_the_user_scope_and_linked_files_to_a_person(home):
    folder, user = claude_folder(home), local_folder(home)
    append(user / "MEMORY.md", "- [gone](gone.md)\n")
    (home / "work/shop/CLAUDE.md").write_text("- [Lost](lost.md)\n")
    (folder / "MEMORY.md").symlink_to(home / "work/shop/CLAUDE.md")
    write_memory(folder, "stray", indexed=False)
    before = snapshot(user), snapshot(home / "work")
    assert codes("--fix") == ["unindexed", "dead-link", "dead-link"]
    assert (snapshot(user), snapshot(home / "work")) == before
    assert codes("--store", "localmemory", "--accept", findings("--store", "localmemory")[0]["id"]) == []


def test_fix_waits_for_another_tools_dream(home):
    folder = claude_folder(home)
    append(folder / "MEMORY.md", "- [Gone](gone.md)\n")
    (folder / ".consolidate-lock").write_text(str(os.getpid()))
    ran = run("doctor", "--fix")
    assert ran.code == 1 and "dreaming" in ran.err and "gone.md" in text_of(folder / "MEMORY.md")


def test_a_dismissal_lasts_and_can_be_undone(home):
    write_memory(claude_folder(home, "work/atlas"), "other", indexed=False)
    write_memory(claude_folder(home), "stray", indexed=False)
    (found,) = findings("--project", ".")
    assert codes("--dismiss", found["id"][:5]) == codes() == ["unindexed"]
    assert run("doctor", "--accept", found["id"]).code == 1
    ok("undo")
    assert findings("--project", ".") == [found]
    assert json.loads(run("doctor", "--json", "--store", "codex").out) == []


def test_a_doubled_line_goes(home):
    folder = claude_folder(home)
    write_memory(folder, "twice")
    write_memory(folder, "twice")
    assert accept("doubled-line") == [] and text_of(folder / "MEMORY.md").count("twice.md") == 1


PIECES = st.sampled_from(
    [
        "- [m](m.md) — " + "😀" * 300 + "\n",
        "- [m](m.md)\n" * 40,
        "- [m](m.md)\n\n" * 30,
        "## Part\n",
        "## Short part\n- [m](m.md)\n\n" * 30,
        "- a fact\n  - a remark\n",
        "| a | b |\n|---|---|\n" + "| c | d |\n" * 50,
        "```\n# code\n```\n",
        "<!-- aside -->\n",
        "prose\n" * 120 + "\n",
    ]
)


@given(st.lists(PIECES, min_size=4, max_size=14), st.sampled_from(["\n", "\r\n"]))
def test_parking_makes_any_index_fit_and_loses_no_line(home, pieces, ending):
    engine, collection = Engine(), Collection("claude", str(home), "project", str(home))
    plan, text = Plan(engine.state), "".join(pieces).replace("\n", ending)
    plan.write(str(home / "MEMORY.md"), text)
    if chosen := lines_to_park(engine.stores["claude"], text, []):
        parking.park(plan, engine.stores["claude"], collection, [entry.item.text for entry in chosen])
    left, parked = plan.text(str(home / "MEMORY.md")), plan.text(str(home / ARCHIVE))
    assert bool(parked) == bool(chosen) and (load(left).fits or not chosen)
    assert not parked or any(ARCHIVE in item.text for item in items(left))
    assert not Counter(filter(None, text.splitlines())) - Counter((left + "\n" + parked).splitlines())
    assert left.count("\n") == left.count(ending)
