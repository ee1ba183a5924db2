"""Conflict markers and conflict copies are shown to a person, and left alone by everything else."""

import pytest

from memtui.stores import conflicts
from memtui.testing import add, ok, run, snapshot
from tests.support import by_file, claude_folder, write_memory

MARKED = "<<<<<<< HEAD\nOn Tuesdays.\n=======\nOn Thursdays.\n>>>>>>> origin/main\n"
DIFF3 = MARKED.replace("=======", "||||||| base\nOn Mondays.\n=======")
INDEX = (
    "- A fact.\n<<<<<<< HEAD\n- [deploy](deploy.md) — Tuesdays\n- [gone](gone.md)\n=======\n"
    "- [deploy](deploy.md) — Thursdays\n>>>>>>> origin/main\n"
)
COPY = "deploy.sync-conflict-20270101-101010-ABCDEFG.md"


@pytest.fixture
def folder(home):
    folder = claude_folder(home)
    write_memory(folder, "deploy", "Ship with make.")
    return folder


@pytest.mark.parametrize("text", [MARKED, DIFF3, MARKED.replace("\n", "\r\n"), f"```\nx\n```\n{MARKED}", MARKED[:-1]])
def test_markers_and_their_sides(tmp_path, text):
    (tmp_path / "a.md").write_bytes(text.encode())
    assert conflicts.sides(str(tmp_path / "a.md")) == ("On Tuesdays.", "On Thursdays.")


@pytest.mark.parametrize("text", [f"```\n{MARKED}```\n", "Title\n=======\nSee `<<<<<<<`.\n", "<<<<<<< a\n" * 50_000])
def test_what_is_no_conflict(text):
    assert conflicts.conflict_in("a.md", text) is None


@pytest.mark.parametrize(
    "name",
    [
        COPY,
        "deploy (Ann's conflicted copy 2027-01-02).md",
        "deploy (conflicted copy 2027-01-02 101010).md",
        "deploy (Case Conflict).md",
        "deploy (In Konflikt stehende Kopie von Ann 2027-01-02).md",
        "deploy (SFConflict ann@example.org 2027-01-02-10-10-10).md",
        "deploy_conflict-20270102-101010.md",
        "deploy_NAS_Jan-02-101010-2027_Conflict.md",
    ],
)
def test_copies_known_by_name(tmp_path, name):
    assert conflicts.original_of(str(tmp_path / name)) == str(tmp_path / "deploy.md")


@pytest.mark.parametrize("mark", [" 2", " (1)", "-DESKTOP-AB12CD3", "-Anns-MacBook-Pro", "_REMOTE_4242"])
def test_copies_known_by_an_original_that_starts_alike(tmp_path, mark):
    original, copy = tmp_path / "phase.md", tmp_path / f"phase{mark}.md"
    copy.write_text("---\nname: phase\n---\nNew.\n")
    assert conflicts.original_of(str(copy)) is None
    original.write_text("---\nname: the first phase\n---\nOld.\n")
    assert conflicts.original_of(str(copy)) is None
    original.write_text("---\nname: phase\n---\nOld.\n")
    assert conflicts.original_of(str(copy)) == str(original)
    assert conflicts.sides(str(copy)) == ("Old.", "New.")


@pytest.mark.parametrize("name", ["deploy copy.md", "merge_conflict.md", "sync-conflict-notes.md", "a (conflicts).md"])
def test_names_that_people_choose(folder, name):
    (folder / name).write_bytes((folder / "deploy.md").read_bytes())
    assert conflicts.original_of(str(folder / name)) is None


def test_debris_is_not_served_listed_or_changed(folder):
    (folder / COPY).write_text("Ship on Fridays.\n")
    (folder / "MEMORY (Ann's conflicted copy 2027-01-02).md").write_text("- Fridays\n")
    write_memory(folder, "when", MARKED)
    before = snapshot(folder)
    assert not any(word in run("context", "--agent", "codex").out for word in ("Fridays", "Tuesdays", "<<<"))
    assert "unindexed" not in run("doctor", "--json").out
    ok("dream")
    assert snapshot(folder) == before


def test_a_copy_of_the_index_is_no_second_index(folder):
    write_memory(folder, "lost", "Another thing.", indexed=False)
    copy = folder / "MEMORY.sync-conflict-20270101-101010-ABCDEFG.md"
    copy.write_text("- [lost](lost.md)\n")
    assert "unindexed" in run("doctor", "--json").out
    ok("rm", by_file("lost.md")["id"])
    assert copy.read_text() == "- [lost](lost.md)\n"


def test_a_conflicted_index_is_one_row_and_only_a_person_edits_it(folder):
    (folder / "MEMORY.md").write_text(INDEX)
    row = by_file("MEMORY.md")
    assert "merge conflict" in row["problem"]
    assert not any(word in run("context", "--agent", "codex").out for word in ("Tuesdays", "Thursdays", "<<<"))
    ok("dream")
    add("fresh")
    assert "unresolved conflict" in run("edit", by_file("deploy.md")["id"], "--name", "ship").err
    assert run("rm", row["id"]).code == 1
    assert (folder / "MEMORY.md").read_text() == INDEX
    ok("edit", row["id"], "--body-file", "-", stdin="- [ship](ship.md) — Tuesdays\n")
    assert (folder / "MEMORY.md").read_text() == "- [ship](ship.md) — Tuesdays\n"


def test_rm_reports_a_line_in_a_conflicted_index(folder):
    (folder / "MEMORY.md").write_text(INDEX)
    assert "still mentions deploy.md" in run("rm", by_file("deploy.md")["id"]).err
    assert (folder / "MEMORY.md").read_text() == INDEX


def test_link_repair_leaves_conflicts(folder):
    marked = write_memory(folder, "when", f"See [[deploy]].\n{MARKED}")
    (folder / COPY).write_text("See [[deploy]].\n")
    said = run("edit", by_file("deploy.md")["id"], "--name", "ship").err
    assert said.count("unresolved conflict") == 2
    assert all("[[deploy]]" in path.read_text() for path in (marked, folder / COPY))


def test_a_person_can_edit_and_remove_a_conflict(folder):
    write_memory(folder, "when", MARKED)
    (folder / COPY).write_bytes((folder / "deploy.md").read_bytes())
    assert ok("edit", by_file("when.md")["id"], "--body-file", "-", stdin="On Tuesdays.")["problem"] is None
    ok("rm", by_file(COPY)["id"])
    assert not (folder / COPY).exists()
    assert "(deploy.md)" in (folder / "MEMORY.md").read_text()
