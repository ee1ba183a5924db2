"""The history and the trash agree with the ids, however others shuffle the files."""

import os
import shutil

import pytest

from memtui.testing import ok, run
from tests.history.test_history import swap, trashed
from tests.identity.test_ids import journal, titled  # noqa: F401 (a fixture)
from tests.support import append, by_file, claude_folder, write_memory


@pytest.fixture
def ids(folder):
    """Each has two versions, and only its own name in them."""
    ids = {stem: by_file(f"{stem}.md")["id"] for stem in ("alpha", "beta", "gamma")}
    for stem, memory in ids.items():
        ok("edit", memory, "--body-file", "-", stdin=f"Newer words of {stem}.")
    return ids


def past(memory):
    return "".join(ok("history", memory, "--show", version["version"])["diff"] for version in ok("history", memory))


def everything_kept():
    return "".join(change["diff"] for change in ok("activity", "--all")) + "".join(past(m["id"]) for m in ok("list"))


def test_a_file_that_is_moved_over_another(folder, ids):
    os.replace(folder / "gamma.md", folder / "beta.md")
    assert trashed() == {"beta": ids["beta"]} and by_file("beta.md")["id"] == ids["gamma"]
    assert "line of gamma" in past(ids["gamma"]) and "of beta" not in past(ids["gamma"])
    ok("purge", ids["gamma"], "--yes")
    assert "line of beta" in past(ids["beta"])
    ok("restore", ids["beta"])
    assert "Newer words of beta" in (folder / "beta.md").read_text()


def test_two_files_that_are_swapped(folder, ids):
    for old, new in (("alpha", "spare"), ("beta", "alpha"), ("spare", "beta")):
        os.rename(folder / f"{old}.md", folder / f"{new}.md")
    assert trashed() == {}
    ok("purge", ids["alpha"], "--yes")
    assert "First line of beta" in past(ids["beta"]) and "of alpha" not in everything_kept()


def test_a_memory_that_comes_back_under_another_name(folder, ids):
    ok("rm", ids["gamma"])
    write_memory(folder, "gamma", "Another matter.")
    ok("restore", ids["gamma"])
    assert [version["change"] for version in ok("history", ids["gamma"])] == ["created", "deleted", "edited", "found"]
    ok("purge", ids["gamma"], "--yes")
    assert "of gamma" not in everything_kept() and "Another matter" in past(by_file("gamma.md")["id"])


def test_a_twin_in_another_project_keeps_nothing_out_of_the_trash(folder, home, ids):
    shutil.copy(folder / "beta.md", claude_folder(home, "work/market"))
    ok("activity")
    os.remove(folder / "beta.md")
    assert trashed() == {"beta": ids["beta"]}


def test_a_folder_that_returns_from_an_older_backup(folder, home, ids):
    shutil.copytree(folder, home / "backup")
    ok("edit", ids["beta"], "--body-file", "-", stdin="The very latest.")
    shutil.rmtree(folder)
    ok("activity")
    shutil.copytree(home / "backup", folder)
    assert {memory["id"] for memory in ok("list")} == set(ids.values())
    assert "The very latest" in past(ids["beta"]) and ok("trash") == ok("status")["deleted"] == []


@pytest.mark.parametrize("edited", [("alpha", "beta"), ("alpha", "beta", "gamma")])
def test_a_folder_that_is_renamed_and_then_edited(folder, home, ids, edited):
    moved = folder.parent.rename(folder.parent.with_name("elsewhere")) / "memory"
    for stem in edited:
        append(moved / f"{stem}.md", "And more.\n")
    assert {memory["id"] for memory in ok("list")} == set(ids.values())
    assert len(ok("history", ids["alpha"])) == 3 and ok("trash") == []


def test_a_folder_that_is_begun_anew_with_an_old_name(folder, ids):
    shutil.rmtree(folder)
    write_memory(folder, "alpha", "A fresh start.")
    assert "A whole folder was deleted" in run("list").err
    ok("restore", "--folder", folder)
    assert len(ok("list")) == 3 and "Newer words of alpha" in past(by_file("alpha.md")["id"])


def test_an_entry_that_grows_as_its_neighbour_goes(journal):  # noqa: F811
    otter, heron = titled("otter")["id"], titled("heron")["id"]
    ok("pin", heron)
    journal.write_text("### 10:00\n- heron is a fact, and a bird\n\n### 10:00\n- newt is a fact\n\n")
    assert (titled("heron")["id"], titled("heron")["pinned"], list(trashed().values())) == (heron, True, [otter])


def test_a_reworded_fact_keeps_its_id_and_pin(folder):
    append(folder / "MEMORY.md", "- The side gate is locked at night.\n")
    ok("pin", fact := titled("gate")["id"])
    swap(folder / "MEMORY.md", "at night", "at dusk")
    assert (titled("gate")["id"], titled("gate")["pinned"], trashed()) == (fact, True, {})


def test_a_task_group_is_not_taken_for_the_unrelated_one_in_its_place(home):
    group = "# Task Group: {0}\n\nscope: {0}\napplies_to: cwd=/srv/shop\n\n## Reusable knowledge\n\n- {1}\n\n".format
    (path := home / ".codex/memories/MEMORY.md").parent.mkdir(parents=True)
    path.write_text(group("pears", "Green.") + group("plums", "Dark."))
    ok("pin", plums := titled("plums")["id"])
    path.write_text(group("pears", "Green.") + group("backups", "Nightly."))
    assert list(trashed().values()) == [plums] and not titled("backups")["pinned"]


def test_merging_all_the_others_into_one_is_no_deleted_folder(folder, ids):
    for stem in ("beta", "gamma"):
        append(folder / "alpha.md", f"Newer words of {stem}.\n")
        os.remove(folder / f"{stem}.md")
    (folder / "MEMORY.md").write_text("- [alpha](alpha.md)\n")
    assert ok("status")["deleted"] == [] and len(trashed()) == 2


def test_one_of_two_new_memories_that_say_the_same_is_in_the_trash(folder):
    for stem in ("delta", "epsilon"):
        write_memory(folder, stem, "The same words.")
    ok("activity")
    os.remove(folder / "delta.md")
    assert list(trashed()) == ["delta"]


def test_an_entry_that_moves_to_another_journal_is_not_in_the_trash(journal):  # noqa: F811
    (other := journal.with_name("2027-01-03.md")).write_text("### 09:00\n- stoat is a fact\n\n")
    otter = titled("otter")["id"]
    ok("activity")
    swap(journal, entry := "### 10:00\n- otter is a fact\n\n", "")
    append(other, entry)
    assert (titled("otter")["id"], trashed()) == (otter, {})
