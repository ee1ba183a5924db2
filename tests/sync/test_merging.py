"""Changes that two machines make at once."""

import shutil

from hypothesis import given
from hypothesis import strategies as st

from memtui.sync.merging import ListedFiles, merge_index, merge_note
from memtui.testing import snapshot
from tests.support import append
from tests.sync.machines import NOTHING, Machine, settle

NO_FILES = ListedFiles({}, (), ())


def test_edits_to_different_lines_both_stand_whatever_the_line_ends(pair):
    laptop, desktop = pair
    laptop.replace("tides.md", "First about", "Early about")
    laptop.replace("tides.md", "type: project\n", "type: project\n  modified: 2026-01-01\n")
    desktop.replace("tides.md", "Third about", "Late about")
    desktop.replace("tides.md", "type: project\n", "type: project\n  modified: 2026-01-02\n")
    desktop.replace("tides.md", "\n", "\r\n")
    laptop.sync()
    assert not desktop.sync()["conflicts"]
    text = desktop.files()["tides.md"]
    assert b"Early about" in text and b"Late about" in text and text.count(b"modified") == 1
    assert text.count(b"\n") == text.count(b"\r\n")


def test_on_the_same_line_the_local_text_stays_and_every_inbox_shows_both(pair):
    laptop, desktop = pair
    laptop.replace("tides.md", "Second about tides", "High at noon")
    laptop.replace("tides.md", "First about", "Early about")
    desktop.replace("tides.md", "Second about tides", "High at one")
    laptop.sync()
    assert len(desktop.sync()["conflicts"]) == len(laptop.sync()["conflicts"]) == 1
    for machine in pair:
        text = machine.text("tides.md")
        assert "High at one" in text and "Early about" in text and "noon" not in text and "<<<" not in text
        (conflict,) = machine.waiting("conflict")
        assert "-High at one." in conflict["diff"] and "+High at noon." in conflict["diff"]
    laptop.ok("review", "accept", "--all")
    assert "High at one" in laptop.text("tides.md")
    laptop.ok("review", "accept", laptop.waiting("conflict")[0]["id"])
    settle(laptop, desktop)
    assert "High at noon" in desktop.text("tides.md") and desktop.waiting("conflict") == []


def test_two_memories_of_one_name_are_a_conflict_and_are_not_mixed(laptop, desktop):
    laptop.write("tides", "High at noon.")
    mine = desktop.write("tides", "Low at six.").read_text()
    laptop.sync()
    desktop.sync()
    (conflict,) = desktop.waiting("conflict")
    assert desktop.text("tides.md") == mine and "+High at noon." in conflict["diff"]
    desktop.ok("review", "reject", conflict["id"])
    settle(desktop, laptop)
    assert laptop.text("tides.md") == mine and laptop.waiting("conflict") == []


def test_an_index_merges_by_entry(pair):
    laptop, desktop = pair
    laptop.replace("MEMORY.md", "(tides.md) — see there", "(tides.md) — when it is high")
    desktop.replace("MEMORY.md", "(fares.md) — see there", "(fares.md) — what it costs")
    laptop.ok("park", laptop.id_of("crew"))
    desktop.ok("park", desktop.id_of("fuel"))
    laptop.write("dock")
    desktop.write("deck")
    settle(laptop, desktop)
    index, parked = laptop.text("MEMORY.md"), laptop.text("MEMORY-archive.md")
    assert laptop.files() == desktop.files() and laptop.waiting("conflict") == []
    assert all(index.count(words) == 1 for words in ("it is high", "it costs", "(dock", "(deck", "(MEMORY-archive"))
    assert all(parked.count(name) == 1 and name not in index for name in ("(crew.md)", "(fuel.md)"))


def test_a_rename_stays_a_rename_and_takes_the_other_sides_edit(pair):
    laptop, desktop = pair
    before = desktop.id_of("tides")
    laptop.ok("edit", laptop.id_of("tides"), "--name", "currents")
    desktop.replace("tides.md", "Third about tides", "Strong at the quay")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() and "tides.md" not in laptop.files()
    assert "Strong at the quay" in laptop.text("currents.md") and "tides.md" not in laptop.text("MEMORY.md")
    assert desktop.id_of("currents") == before and desktop.trash() == laptop.trash() == []


def test_a_deletion_arrives_in_the_trash_and_comes_back_with_its_line(pair):
    laptop, desktop = pair
    append(laptop.folder / "MEMORY.md", "- The ramp sticks in frost.\n")
    settle(laptop, desktop)
    before = desktop.files()
    laptop.ok("rm", laptop.id_of("crew"))
    laptop.replace("MEMORY.md", "- The ramp sticks in frost.\n", "")
    settle(laptop, desktop)
    assert desktop.trash() == ["The ramp sticks in frost.", "crew"] and "crew" not in desktop.text("MEMORY.md")
    desktop.ok("restore", *(memory["id"] for memory in desktop.ok("trash")))
    assert desktop.files() == before


def test_an_edit_beats_a_deletion_in_either_order_and_keeps_its_line(pair):
    laptop, desktop = pair
    laptop.ok("rm", laptop.id_of("crew"))
    append(desktop.folder / "crew.md", "Two more in summer.\n")
    desktop.ok("rm", desktop.id_of("fuel"))
    append(laptop.folder / "fuel.md", "Diesel.\n")
    settle(laptop, desktop)
    assert (
        laptop.files() == desktop.files() and "summer" in laptop.text("crew.md") and "Diesel" in laptop.text("fuel.md")
    )
    assert laptop.text("MEMORY.md").count("\n") == 8


def test_a_new_hook_is_an_edit_too(pair):
    laptop, desktop = pair
    laptop.ok("rm", laptop.id_of("crew"))
    desktop.replace("MEMORY.md", "(crew.md) — see there", "(crew.md) — who is on board")
    before = desktop.files()
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() == before


def test_what_arrives_is_one_undo_and_the_next_sync_carries_that(pair):
    laptop, desktop = pair
    before = snapshot(desktop.folder)
    laptop.write("dock")
    laptop.replace("tides.md", "First", "Early")
    laptop.ok("rm", laptop.id_of("crew"))
    laptop.sync()
    desktop.sync()
    desktop.ok("undo")
    assert snapshot(desktop.folder) == before and desktop.trash() == []
    settle(desktop, laptop)
    assert snapshot(desktop.folder) == before and laptop.files() == desktop.files() and "dock" in laptop.trash()


def test_a_missing_folder_is_no_deletion(pair):
    laptop, desktop = pair
    shutil.rmtree(laptop.folder)
    assert laptop.sync()["sent"] == [] and desktop.sync() == NOTHING and laptop.files() == desktop.files()


def test_a_folder_on_a_drive_that_is_gone_is_left_alone(pair, home):
    laptop, _ = pair
    drive = home.parent / "drive"
    shutil.move(laptop.folder, drive)
    laptop.folder.symlink_to(drive)
    laptop.sync()
    drive.rename(home.parent / "unmounted")
    report = laptop.sync()
    assert not (report["sent"] or report["received"] or drive.exists()) and "drive" in report["held"][0]["reason"]


def test_many_files_that_a_script_removed_wait_on_its_machine(pair):
    laptop, desktop = pair
    before = laptop.files()
    for path in laptop.folder.iterdir():
        path.unlink()
    assert laptop.sync()["sent"] == [] and desktop.sync() == NOTHING
    laptop.ok("review", "accept", "--all")
    (removal,) = laptop.waiting("removal")
    assert removal["reason"].startswith("8 of a folder's 8 files were removed here")
    laptop.ok("review", "reject", removal["id"])
    assert laptop.sync()["sent"] == [] and laptop.files() == before and laptop.trash() == []
    for name in ("crew", "fuel", "ramp"):
        (laptop.folder / f"{name}.md").unlink()
    laptop.sync()
    laptop.ok("review", "accept", laptop.waiting("removal")[0]["id"])
    assert len(laptop.sync()["sent"]) == 3


def test_many_removals_wait_where_they_arrive(pair, home):
    laptop, desktop = pair
    third = Machine(home.parent / "third", laptop.remote)
    third.sync()
    before = desktop.files()
    laptop.ok("rm", *map(laptop.id_of, ("crew", "fuel", "ramp")))
    laptop.sync()
    for machine in (desktop, third):
        assert machine.sync()["received"] == [] and machine.files() == before
    third.ok("review", "accept", third.waiting("removal")[0]["id"])
    assert third.trash() == ["crew", "fuel", "ramp"] and third.sync()["sent"] == [] and third.files() == laptop.files()
    desktop.ok("review", "reject", desktop.waiting("removal")[0]["id"])
    settle(desktop, laptop, third)
    assert laptop.files() == third.files() == before


def test_a_machine_restored_from_an_old_backup_brings_nothing_stale_back(pair, home):
    laptop, _ = pair
    old = Machine(home.parent / "old", laptop.remote)
    shutil.copytree(laptop.folder, old.folder)
    laptop.replace("tides.md", "First", "Early")
    laptop.ok("rm", laptop.id_of("crew"))
    laptop.sync()
    report = old.sync()
    assert not (report["sent"] or report["conflicts"]) and old.files() == laptop.files() and old.trash() == ["crew"]


LINES = st.lists(
    st.sampled_from(
        ["", "## Now", "## Then", "A fact.", "- Another.", *(f"- [{n}]({n}.md) — {h}" for n in "abc" for h in "xy")]
    ),
    max_size=8,
).map(lambda lines: "".join(f"{line}\n" for line in lines).encode())


@given(LINES, LINES, LINES)
def test_no_new_line_is_lost_and_none_is_invented(base, ours, theirs):
    for merged in (merge_index(base, ours, theirs, NO_FILES), merge_note(base, ours, theirs)):
        result, shown = set(merged.data.split(b"\n")), "\n".join(found.other for found in merged.differences).encode()
        old, own, other = (set(text.split(b"\n")) for text in (base, ours, theirs))
        assert own - old <= result <= own | other | {b""} and other - old <= result | set(shown.split(b"\n"))


@given(LINES, LINES)
def test_a_change_on_one_side_is_taken_as_it_is(base, changed):
    for sides in ((base, changed), (changed, base), (changed, changed)):
        assert merge_note(base, *sides) == (changed, [])
        merged = merge_index(base, *sides, NO_FILES)
        assert sorted(merged.data.split()) == sorted(changed.split()) and not merged.differences
