"""An id names one memory for good, wherever that goes."""

import json
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.errors import Conflict
from memtui.projects import FOLDER
from memtui.storage import id_migration
from memtui.storage.database import open_data
from memtui.storage.migrations import MIGRATIONS
from memtui.testing import add, ok, run
from tests.history.test_history import swap, trashed
from tests.stores.test_contract import adding
from tests.support import append, by_file, claude_folder, write_memory

symlinks = pytest.mark.skipif(os.name == "nt", reason="symlinks need a privilege on Windows")


@pytest.fixture
def journal(home):
    """Three memsearch entries that only their order tells apart."""
    claude_folder(home)
    path = home / "work/shop/.memsearch/memory/2027-01-02.md"
    path.parent.mkdir(parents=True)
    path.write_text("".join(f"### 10:00\n- {word} is a fact\n\n" for word in ("otter", "heron", "newt")))
    return path


def titled(word):
    (found,) = [memory for memory in ok("list") if word in memory["title"]]
    return found


@adding
def test_a_reused_name_never_gets_an_old_id(name, store):
    made = []
    for text in ("First.", "Second.", "First."):
        made.append(add("plan", text, "--store", name, kind=store.type)["id"])
        ok("rm", made[-1])
        ok("restore", made[-1])
        ok("rm", made[-1])
    assert len(set(made)) == 3 and set(made) <= {memory["id"] for memory in ok("trash")}


@pytest.mark.parametrize("leaving", ["undo", "purge", "outside"])
def test_nor_after_its_holder_left_no_trace_in_the_trash(home, leaving):
    claude_folder(home)
    first = add("plan", "First.")
    if leaving == "outside":
        os.remove(first["path"])
        ok("list")
    else:
        ok(*(["undo"] if leaving == "undo" else ["purge", first["id"], "--yes"]))
    write_memory(Path(first["path"]).parent, "plan", "Second.")
    assert by_file("plan.md")["id"] != first["id"]
    assert run("rm", first["id"]).code == 1


def test_what_an_agent_deleted_stays_in_the_trash_when_its_name_is_used_again(folder):
    old = by_file("alpha.md")["id"]
    os.remove(folder / "alpha.md")
    ok("activity")
    write_memory(folder, "alpha", "Another matter.", indexed=False)
    assert trashed() == {"alpha": old} and by_file("alpha.md")["id"] != old
    assert Path(ok("restore", old)[0]["path"]).name == "alpha-2.md"


def test_an_outside_rename_keeps_id_pin_links_and_history_though_the_name_is_taken_at_once(folder):
    alpha, beta = by_file("alpha.md")["id"], by_file("beta.md")["id"]
    ok("link", alpha, "supports", beta)
    ok("edit", beta, "--description", "Newer")
    os.rename(folder / "beta.md", folder / "old.md")
    write_memory(folder, "beta", "Something else.", indexed=False)
    assert by_file("old.md")["id"] == beta != by_file("beta.md")["id"]
    assert [link["id"] for link in ok("show", alpha)["links"]] == [beta]
    assert [version["change"] for version in ok("history", beta)] == ["renamed", "edited", "found"]


def test_a_copy_is_a_new_memory(folder):
    alpha = by_file("alpha.md")["id"]
    shutil.copy(folder / "alpha.md", folder / "aa.md")
    swap(folder / "alpha.md", "About it", "Reworded")
    assert by_file("alpha.md")["id"] == alpha != by_file("aa.md")["id"]
    assert [version["change"] for version in ok("history", alpha)] == ["edited", "found"]


def test_ids_outlive_the_cache_and_changes_made_while_it_was_gone(folder, home):
    alpha = by_file("alpha.md")["id"]
    shutil.rmtree(Engine().folders.cache, ignore_errors=True)
    os.rename(folder / "alpha.md", folder / "first.md")
    assert by_file("first.md")["id"] == alpha


def test_a_neighbours_deletion_shifts_no_id_and_no_pin(journal):
    otter, heron, newt = (titled(word)["id"] for word in ("otter", "heron", "newt"))
    ok("pin", heron)
    swap(journal, "### 10:00\n- otter is a fact\n\n", "")
    assert [(m["id"], m["pinned"]) for m in map(titled, ("heron", "newt"))] == [(heron, True), (newt, False)]
    assert list(trashed().values()) == [otter]
    assert "heron" in run("purge", heron, "--yes").out
    assert journal.read_text().count("fact") == 1 and titled("newt")["id"] == newt


def test_an_entry_that_was_edited_as_its_neighbour_went_does_not_take_that_id(journal):
    otter = titled("otter")["id"]
    journal.write_text("### 10:00\n- heron is reworded\n\n### 10:00\n- newt is a fact\n\n")
    assert titled("heron")["id"] != otter


@pytest.mark.parametrize("action", ["trash", "archive"])
def test_nothing_is_removed_that_has_changed_since_it_was_shown(journal, action):
    engine = Engine()
    engine.refresh()
    shown = engine.find(titled("heron")["id"])
    swap(journal, "### 10:00\n- otter is a fact\n\n", "")
    with pytest.raises(Conflict, match="heron"):
        engine.change("Remove", lambda plan: getattr(engine.editor, action)(plan, shown))
    assert journal.read_text().count("fact") == 2


@symlinks
@pytest.mark.parametrize("looked_between", [False, True])
def test_a_folder_that_moves_into_dotfiles_keeps_everything(folder, home, looked_between):
    alpha, beta, gamma = (by_file(f"{stem}.md")["id"] for stem in ("alpha", "beta", "gamma"))
    spare = add("spare", "Not needed.")["id"]
    for words in (["link", alpha, "supports", beta], ["archive", gamma], ["rm", spare]):
        ok(*words)
    ok("edit", beta, "--description", "Newer")
    (home / "dotfiles").mkdir()
    moved = folder.rename(home / "dotfiles/memory")
    if looked_between:
        ok("activity")
    folder.symlink_to(moved)
    assert {memory["id"] for memory in ok("list", "--status", "all")} == {alpha, beta, gamma}
    assert [link["id"] for link in ok("show", alpha)["links"]] == [beta]
    assert [version["change"] for version in ok("history", beta)][-2:] == ["edited", "found"]
    assert list(trashed().values()) == [spare]
    ok("undo")
    ok("restore", spare, gamma)
    assert sorted(os.listdir(moved)) == ["MEMORY.md", "alpha.md", "beta.md", "gamma.md", "spare.md"]
    assert "Newer" not in (moved / "beta.md").read_text()


def test_a_renamed_project_keeps_pins_trash_and_undo(journal, home):
    otter, heron = titled("otter")["id"], titled("heron")["id"]
    ok("pin", heron)
    ok("rm", otter)
    os.chdir(home)
    os.rename(home / "work/shop", home / "work/market")
    assert "is gone" in run("restore", otter).err
    os.chdir(home / "work/market")
    assert (titled("heron")["id"], titled("heron")["pinned"]) == (heron, True)
    ok("undo")
    assert titled("otter")["id"] == otter and not (home / "work/shop").exists()


def test_a_move_to_another_project_keeps_the_history(folder, home):
    alpha = by_file("alpha.md")["id"]
    ok("edit", alpha, "--description", "Newer")
    other = claude_folder(home, "work/market")
    write_memory(other, "delta")
    ok("activity")
    os.rename(folder / "alpha.md", other / "alpha.md")
    assert [version["change"] for version in ok("history", alpha)] == ["created", "edited", "found"]
    assert trashed() == {}


def test_a_purge_spares_a_memory_that_once_had_the_name(home):
    folder = claude_folder(home)
    first = add("plan", "The first draft, which is valuable.")["id"]
    ok("edit", first, "--body-file", "-", stdin="The second draft of it.")
    ok("edit", first, "--name", "old-plan")
    versions = ok("history", first)
    ok("purge", add("plan", "Something else entirely.")["id"], "--yes")
    assert ok("history", first) == versions
    ok("undo")
    assert by_file("plan.md")["id"] == first
    assert (folder / "MEMORY.md").read_text("utf-8") == "- [plan](plan.md) — About it\n"


def test_a_purge_leaves_the_pin_of_what_links_to_it(journal):
    otter, heron = titled("otter")["id"], titled("heron")["id"]
    ok("link", otter, "supports", heron)
    ok("pin", otter)
    ok("purge", heron, "--yes")
    assert titled("otter")["pinned"]


@pytest.mark.parametrize(
    ("remote", "key"),
    [
        ("git@Git.Example.com:acme/shop.git", "git:git.example.com/acme/shop"),
        ("https://me:p/a@ss@git.example.com/acme/shop?token=x", "git:git.example.com/acme/shop"),
        ("../elsewhere", "commit:"),
        (None, "commit:"),
    ],
)
def test_keys_name_the_repository_and_not_the_machine(folder, home, remote, key):
    assert ok("show", by_file("alpha.md")["id"])["key"] == "name:shop claude alpha.md"
    if not shutil.which("git"):
        pytest.skip("needs git")
    commands = [
        ["init", "-q"],
        ["-c", "user.name=t", "-c", "user.email=t@example.invalid", "commit", "-qm.", "--allow-empty"],
    ]
    for words in commands + ([["remote", "add", "origin", remote]] if remote else []):
        subprocess.run(["git", *words], check=True)
    (project,) = ok("project")
    assert project["key"].startswith(key) and len(project["key"]) in (len(key), len(key) + 40)
    assert ok("show", by_file("alpha.md")["id"])["key"] == f"{project['key']} claude alpha.md"


def in_format_2(engine, annotations):
    """Replace our data with that of format 2, which kept annotations by place."""
    rows = [(FOLDER.kind, folder, json.dumps(project)) for folder, project in engine.state.records(FOLDER).items()]
    rows += [("annotation", json.dumps([m.root, m.path, m.key]), json.dumps(kept)) for m, kept in annotations.items()]
    engine.state.close()
    os.remove(engine.state.path)
    with closing(open_data(engine.state.path, "", MIGRATIONS[:2])) as db:
        db.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)


@pytest.mark.parametrize("name", id_migration.STORES)  # those that the older formats knew
def test_pins_that_older_formats_kept_by_place_stay_with_their_ids(name, store):
    engine = Engine()
    engine.refresh()
    memories = [engine.find(memory["id"]) for memory in ok("list", "--store", name, "--status", "all")]
    in_format_2(engine, {memory: {"pinned": True} for memory in memories})
    listed = ok("list", "--store", name, "--status", "all")
    assert {(memory["id"], memory["pinned"]) for memory in listed} == {(memory.id, True) for memory in memories}


def test_an_older_formats_mark_on_an_empty_place_costs_its_neighbours_no_id(journal):
    engine = Engine()
    engine.refresh()
    newt = engine.find(titled("newt")["id"])
    beyond = newt._replace(key=newt.key.replace("#3", "#4"))
    in_format_2(engine, {newt: {"pinned": True}, beyond: {"id": "0123456789"}})
    assert (titled("newt")["id"], titled("newt")["pinned"]) == (newt.id, True)


@symlinks
def test_a_renamed_projects_memory_keeps_id_and_history_through_the_merge(folder, home):
    alpha = by_file("alpha.md")["id"]
    ok("edit", alpha, "--description", "Newer")
    os.chdir(home)
    os.rename(home / "work/shop", home / "work/market")
    new = claude_folder(home, "work/market")
    write_memory(new, "delta", "Learnt in the new place.")
    ok("project", "assign", home / "work/shop", home / "work/market")
    assert ok("review", "accept", "--kind", "lost-project")["applied"]
    assert (by_file("alpha.md")["id"], by_file("alpha.md")["path"]) == (alpha, str(new / "alpha.md"))
    assert [version["change"] for version in ok("history", alpha)] == ["created", "edited", "found"]
    assert ok("trash") == []


@symlinks
@pytest.mark.parametrize("what", ["config folder", "home", "project and its store"])
def test_wider_moves_keep_ids_trash_archive_and_history(folder, home, monkeypatch, what):
    alpha, beta, gamma = (by_file(f"{stem}.md")["id"] for stem in ("alpha", "beta", "gamma"))
    for words in (["edit", alpha, "--description", "Newer"], ["archive", beta], ["rm", gamma]):
        ok(*words)
    if what == "config folder":
        (home / ".claude").symlink_to((home / ".claude").rename(home / "dotfiles"))
    elif what == "home":
        monkeypatch.setenv("HOME", str(home.rename(home.with_name("other"))))
    else:
        os.chdir((home / "work/shop").rename(home / "work/market"))
        folder.parent.rename(folder.parent.with_name(folder.parent.name.replace("shop", "market")))
    assert {memory["id"] for memory in ok("list", "--status", "all")} == {alpha, beta}
    assert len(ok("history", alpha)) == 2
    restored = {Path(memory["path"]).parent for memory in ok("restore", beta, gamma)}
    assert restored == {Path(by_file("alpha.md")["path"]).parent}
    assert (restored.pop() / "MEMORY.md").read_text("utf-8").count("see there") == 3
    assert ok("trash") == ok("activity") == ok("status")["deleted"] == ok("status")["out_of_reach"] == []


def test_index_facts_that_say_the_same_keep_ids_of_their_own(folder):
    append(folder / "MEMORY.md", "- Feed the cat.\n- Lock the gate.\n- Feed the cat.\n")
    twins = [memory["id"] for memory in ok("list") if "cat" in memory["title"]]
    ok("rm", twins[0])
    assert titled("cat")["id"] == twins[1] and list(trashed().values()) == [twins[0]]
    ok("restore", twins[0])
    assert {memory["id"] for memory in ok("list") if "cat" in memory["title"]} == set(twins)
