"""What agents do to their memories is kept, shown and can be reverted."""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memtui.changes.history import retention
from memtui.engine import Engine, history
from memtui.memory import Fields
from memtui.testing import add, ok, run, snapshot
from tests.stores.homes import harnmem
from tests.stores.homes.opencode2 import DATABASE, prepare, sql
from tests.stores.test_contract import adding
from tests.support import MEMTUI, append, by_file, claude_folder, write_memory

BODY = "- The first line holds a quokka.\n- The second line.\n- The third line.\n- The last line holds a wombat."


def news():
    return sorted((change["change"], change["title"]) for change in ok("activity"))


def newest(title):
    return next(change for change in ok("activity", "--all") if change["title"] == title)


def trashed():
    return {memory["title"]: memory["id"] for memory in ok("trash")}


def swap(path, old, new):
    path.write_text(path.read_text("utf-8").replace(old, new), encoding="utf-8")


def unlist(folder, name):
    swap(folder / "MEMORY.md", f"- [{name}]({name}.md) — see there\n", "")


def body(memory):
    return ok("show", memory["id"])["body"]


def delete_outside(name, memory):
    """As the owning tool would, with no trace in our journal."""
    if name == "opencode2":
        for table in ("notes", "notes_fts"):
            sql(memory["path"], f"DELETE FROM {table} WHERE title = ?", memory["title"])
    else:
        os.remove(memory["path"])


@adding
def test_every_store_keeps_each_version_with_its_writer(name, store):
    assert ok("activity") == []
    made = add("Field notes", BODY, "--store", name, kind=store.type)
    ok("edit", made["id"], "--body-file", "-", stdin=body(made).replace("second", "2nd"))
    store.outside_edit(made, "quokka", "numbat")
    versions = ok("history", made["id"])
    assert [(v["actor"], v["change"]) for v in versions] == [
        ("outside", "edited"),
        ("command", "edited"),
        ("command", "created"),
    ]
    assert "+- The first line holds a numbat." in run("history", made["id"], "--show", versions[0]["version"]).out
    assert [(c["actor"], c["memory"]) for c in ok("activity")] == [("outside", made["id"])]
    assert ok("activity") == []

    before = store.contents()
    ok("history", made["id"], "--revert", versions[-1]["version"])
    assert BODY in body(made)
    ok("undo")
    assert store.contents() == before
    assert ok("activity") == []


def test_every_store_reverts_one_change_and_keeps_later_ones(name, store, new):
    made = new("Field notes", BODY)
    ok("activity")
    store.outside_edit(made, "quokka", "numbat")
    (change,) = ok("activity")
    store.outside_edit(made, "wombat", "bilby")
    ok("activity", "--revert", change["version"])
    assert BODY.replace("wombat", "bilby") in body(made)

    store.outside_edit(made, "quokka", "echidna")
    before = store.contents()
    assert run("activity", "--revert", change["version"]).code == 3
    assert store.contents() == before


def test_every_store_restores_what_someone_else_deleted(name, store, new):
    made = new("Field notes", BODY)
    ok("activity")
    before = store.contents()
    delete_outside(name, made)
    assert trashed()[made["title"]] == made["id"]
    ok("restore", made["id"])
    assert BODY in body(made)
    holds_sections = name in ("memsearch", "instructions", "memory-bank", "openclaw")
    assert holds_sections or store.contents() == before  # there, only the entry comes back
    assert made["title"] not in trashed()


def test_every_store_reverts_a_deletion_exactly(name, store, new):
    made = new("Field notes", BODY)
    ok("activity")
    before = store.contents()
    delete_outside(name, made)
    (change,) = ok("activity")
    ok("activity", "--revert", change["version"])
    assert store.contents() == before
    assert made["title"] not in trashed()


@adding
def test_looking_writes_nothing_and_our_own_changes_are_no_activity(name, store):
    before = store.contents()
    assert ok("activity") == []
    assert store.contents() == before
    made = add("Field notes", BODY, "--store", name, kind=store.type)
    ok("rm", made["id"])
    assert [v["change"] for v in ok("history", made["id"])] == ["deleted", "created"]
    ok("restore", made["id"])
    assert ok("activity", "--all") == []


def test_a_harnmem_record_that_was_forgotten_for_good_is_listed_again(home):
    os.chdir(harnmem.prepare(home).project)
    made = add("Field notes", BODY, "--store", "harnmem")
    index = Path(made["path"]).with_name("MEMORY.md")
    before = index.read_text("utf-8")
    os.remove(made["path"])
    index.write_text("".join(line for line in before.splitlines(True) if "Field notes" not in line), encoding="utf-8")
    ok("restore", made["id"])
    assert index.read_text("utf-8") == before


def test_a_database_entry_comes_back_with_its_links(home):
    store = prepare(home)
    ok("activity")
    before, path = store.contents(), home / DATABASE
    ((note, title),) = sql(path, "SELECT id, title FROM notes WHERE id = (SELECT min(source_id) FROM note_edges)")
    sql(path, "DELETE FROM note_edges WHERE ?1 IN (source_id, target_id)", note)
    delete_outside("opencode2", {"path": path, "title": title})
    ok("restore", trashed()[title])
    assert store.contents() == before


def test_create_replace_and_delete_are_shown_and_reverted(folder):
    before = snapshot(folder, mtimes=False)
    write_memory(folder, "delta")
    (folder / "new.tmp").write_text((folder / "alpha.md").read_text().replace("Second", "Wrong"))
    os.replace(folder / "new.tmp", folder / "alpha.md")
    os.remove(folder / "beta.md")
    assert news() == [("created", "delta"), ("deleted", "beta"), ("edited", "MEMORY.md"), ("edited", "alpha")]
    assert "-Second line.\n+Wrong line." in newest("alpha")["diff"]
    for title in ("delta", "alpha", "beta"):
        ok("activity", "--revert", newest(title)["version"])
    assert snapshot(folder, mtimes=False) == before
    assert list(trashed()) == ["delta"]


def test_a_dry_run_reverts_nothing_and_leaves_the_news_unseen(folder):
    swap(folder / "alpha.md", "Second", "Wrong")
    before = snapshot(folder)
    (change,) = ok("activity", "--dry-run")
    assert "+Second line." in run("activity", "--revert", change["version"], "--dry-run").out
    assert snapshot(folder) == before
    assert len(history.activity(Engine())) == 1


def test_reverting_a_creation_refuses_once_the_memory_has_changed(folder):
    path = write_memory(folder, "delta")
    change = newest("delta")
    append(path, "Later.\n")
    assert run("activity", "--revert", change["version"]).code == 3
    assert "Later." in path.read_text()


@pytest.mark.parametrize("steps", ["file", "file line", "file look line", "line look file"])
def test_a_deleted_memory_returns_to_the_byte_with_its_index_line(folder, steps):
    before = snapshot(folder)
    do = {"file": lambda: os.remove(folder / "beta.md"), "line": lambda: unlist(folder, "beta"), "look": news}
    for step in steps.split():
        do[step]()
    ok("restore", trashed()["beta"])
    assert snapshot(folder)["beta.md"] == before["beta.md"]
    assert (folder / "MEMORY.md").read_bytes() == before["MEMORY.md"][0]


def test_a_dream_that_deletes_23_of_40_loses_nothing(home):
    folder = claude_folder(home)
    names = [f"note-{number}" for number in range(40)]
    for name in names:
        write_memory(folder, name, f"The text of {name}.")
    ok("activity")
    before, pick = snapshot(folder, mtimes=False), random.Random(5)
    for name in pick.sample(names, 23):
        os.remove(folder / f"{name}.md")
        unlist(folder, name)
    ids = list(trashed().values())
    assert len(ids) == 23
    ok("restore", *pick.sample(ids, 23))
    assert snapshot(folder, mtimes=False) == before


def test_a_rename_is_no_deletion_and_keeps_the_history(folder):
    before = snapshot(folder, mtimes=False)
    os.rename(folder / "beta.md", folder / "better.md")
    swap(folder / "MEMORY.md", "(beta.md)", "(better.md)")
    assert news() == [("edited", "MEMORY.md"), ("renamed", "beta")]
    assert trashed() == {}
    assert [v["change"] for v in ok("history", by_file("better.md")["id"])] == ["renamed", "found"]
    ok("activity", "--revert", newest("beta")["version"])
    assert snapshot(folder, mtimes=False) == before


@pytest.mark.parametrize("steps", ["copy look remove", "remove look copy"])
def test_nor_is_a_rename_that_we_saw_half_done(folder, steps):
    text = (folder / "beta.md").read_text()
    do = {"copy": lambda: (folder / "b.md").write_text(text), "remove": (folder / "beta.md").unlink, "look": news}
    for step in steps.split():
        do[step]()
    assert trashed() == {}


def test_our_own_rename_keeps_the_history(folder):
    memory = by_file("beta.md")
    ok("edit", memory["id"], "--name", "better", "--body-file", "-", stdin="All new.")
    assert [(v["change"], v["actor"]) for v in ok("history", memory["id"])] == [
        ("renamed", "command"),
        ("found", "outside"),
    ]


def test_what_cannot_be_read_is_no_deletion(folder, home):
    prepare(home)
    ok("activity")
    (home / DATABASE).write_bytes(b"not a database" * 100)
    (folder / "beta.md").unlink()
    (folder / "beta.md").symlink_to(home / "unmounted/beta.md")
    (folder / "gamma.md").write_bytes(b"x" * (8 * 1024 * 1024 + 1))
    assert news() == []
    (folder / "alpha.md").write_text("Saved as UTF-16", encoding="utf-16")
    assert trashed() == {}


def test_a_fact_cut_from_an_index_is_in_the_trash_but_a_reworded_one_is_not(folder):
    index = folder / "MEMORY.md"
    append(index, "- The staging port is 8080\n- Releases go out on Tuesdays\n")
    news()
    swap(index, "8080", "9090")
    assert trashed() == {}
    before = index.read_bytes()
    swap(index, "- Releases go out on Tuesdays\n", "")
    assert list(trashed()) == ["Releases go out on Tuesdays"]
    ok("restore", *trashed().values())
    assert index.read_bytes() == before
    (port,) = ok("search", "9090")
    versions = ok("history", port["id"])
    assert [v["change"] for v in versions] == ["edited", "created"]
    ok("history", port["id"], "--revert", versions[1]["version"])
    assert index.read_bytes() == before.replace(b"9090", b"8080")


def test_an_outside_write_between_two_of_ours_is_kept(folder):
    memory = by_file("alpha.md")
    ok("edit", memory["id"], "--description", "One")
    append(folder / "alpha.md", "An agent's line.\n")
    ok("edit", memory["id"], "--body-file", "-", stdin="Replaced.")
    assert [v["actor"] for v in ok("history", memory["id"])] == ["command", "outside", "command", "outside"]
    assert "+An agent's line." in newest("alpha")["diff"]


def test_what_an_agent_writes_through_us_is_activity(folder):
    engine = Engine("agent")
    engine.change("Add", lambda plan: engine.editor.create(plan, "claude", "project", engine.here, Fields("delta")))
    assert {(change["actor"], change["title"]) for change in ok("activity")} == {
        ("agent", "delta"),
        ("agent", "MEMORY.md"),
    }


def test_a_new_project_is_activity_but_an_old_one_that_we_learn_of_is_not(folder, home):
    os.utime(write_memory(claude_folder(home, "work/old"), "known", indexed=False), (1e9, 1e9))
    write_memory(claude_folder(home, "work/new"), "fresh", indexed=False)
    assert ok("activity", "--project", home / "work/shop") == []
    assert news() == [("created", "fresh")]


def test_history_outlives_the_cache_and_is_private(folder):
    swap(folder / "alpha.md", "Second", "Wrong")
    news()
    folders = Engine().folders
    shutil.rmtree(folders.cache)
    assert len(ok("history", by_file("alpha.md")["id"])) == 2
    assert news() == []
    assert os.name == "nt" or Path(folders.data, "history.sqlite").stat().st_mode & 0o077 == 0


def test_a_damaged_or_newer_history_is_named(folder):
    path = Path(Engine().folders.data, "history.sqlite")
    sql(path, "PRAGMA user_version = 99")
    assert "newer memtui" in run("activity").err
    path.write_bytes(b"damaged " * 1000)
    assert str(path) in run("activity").err


def test_old_versions_lapse_but_the_last_copy_of_anything_stays(folder, monkeypatch):
    swap(folder / "alpha.md", "Second", "Wrong")
    os.remove(folder / "beta.md")
    assert list(trashed()) == ["beta"]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 89 * 86400)
    assert len(ok("history", by_file("alpha.md")["id"])) == 2
    monkeypatch.setattr(time, "time", lambda: now() + 91 * 86400)
    assert [v["change"] for v in ok("history", by_file("alpha.md")["id"])] == ["found"]
    assert [v["change"] for v in ok("history", trashed()["beta"])] == ["deleted", "found"]
    swap(folder / "alpha.md", "Wrong", "Right")
    assert "-Wrong line." in newest("alpha")["diff"]


def test_the_oldest_versions_go_past_the_size_bound(folder, monkeypatch):
    monkeypatch.setattr(retention, "PAST_BYTES", 35_000)
    for seed in range(6):
        write_memory(folder, "alpha", random.Random(seed).randbytes(9000).hex(), indexed=False)
        news()
    assert [v["change"] for v in ok("history", by_file("alpha.md")["id"])] == ["edited"] * 3 + ["found"]


def test_threads_and_processes_record_a_change_once(folder):
    swap(folder / "alpha.md", "Second", "Wrong")
    engine = Engine()
    engine.refresh()
    others = [subprocess.Popen([*MEMTUI, "activity", "--dry-run"], stdout=subprocess.DEVNULL) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(history.record, [engine] * 4)) <= 1
    assert [other.wait() for other in others] == [0, 0]
    assert news() == [("edited", "alpha")]


@pytest.mark.parametrize("seed", range(3))
def test_any_version_that_was_seen_can_be_had_back(folder, seed):
    pick, path, memory = random.Random(seed), folder / "alpha.md", by_file("alpha.md")
    texts = [path.read_bytes()]
    for step in range(8):
        if pick.random() < 0.5:
            ok("edit", memory["id"], "--body-file", "-", stdin=f"Ours {step}")
        else:
            path.write_bytes(path.read_bytes() + pick.choice([b"\xff\r\n", "行".encode(), b"\n\n"]))
            ok("activity")
        texts.append(path.read_bytes())
    versions = ok("history", memory["id"])[::-1]
    for version, text in pick.sample(list(zip(versions, texts, strict=True)), 3):
        ok("history", memory["id"], "--revert", version["version"])
        assert path.read_bytes() == text


@pytest.mark.parametrize("number", ["0", "x", "9" * 30, "²"])
def test_an_unknown_version_is_refused(folder, number):
    assert "no change" in run("activity", "--revert", number).err
    assert "no version" in run("history", by_file("alpha.md")["id"], "--show", number).err
