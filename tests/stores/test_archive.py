"""The archive of the stores that have none of their own. test_contract.py holds every store to the basics."""

import json
import os
import shutil
import time
from contextlib import closing
from pathlib import Path

import pytest

from memtui.changes.history.versions import Versions
from memtui.config import own_folders
from memtui.engine import Engine
from memtui.testing import add, ok, run, snapshot
from tests.stores.homes import codex, harnmem, localmemory, memsearch
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def id_of(name):
    return by_file(f"{name}.md")["id"]


def archive(*names):
    return [Path(memory["path"]) for memory in ok("archive", *map(id_of, names))]


def linked(name):
    return {link["id"] for link in ok("show", id_of(name))["links"]}


def codes():
    return [finding["code"] for finding in json.loads(run("doctor", "--json").out)]


@pytest.fixture
def folder(home):
    folder = claude_folder(home)
    write_memory(folder, "first", "See [that](./second.md#top), [it](second.md), [[second]] and [none](docs/x.md).")
    write_memory(folder, "second", "After [first](first.md), ![map](<a map.png>), [me](second.md) and [[sub/third]].")
    write_memory(folder, "sub/third", "Below [second](../second.md). `[code](../second.md)`")
    (folder / "a map.png").write_bytes(b"")
    return folder


def test_it_lies_beside_the_folder_with_a_catalogue(folder):
    (path,) = archive("second")
    day = time.strftime("%Y-%m-%d")
    assert path == folder.with_name("memory-archive") / day / "second.md"
    assert (path.parent.parent / "MEMORY-catalogue.md").read_text(
        "utf-8"
    ) == f"- [second]({day}/second.md) — see there\n"
    assert "second" not in (folder / "MEMORY.md").read_text("utf-8") and codes() == []
    ok("restore", id_of("second"))
    assert [path for path in path.parent.parent.rglob("*") if path.is_file()] == []


def test_links_work_both_ways(folder):
    before = linked("first"), linked("second"), linked("third")
    (path,) = archive("second")
    to = f"../memory-archive/{path.parent.name}/second.md"
    assert f"[that]({to}#top), [it]({to}), [[second]] and [none](docs/x.md)." in (folder / "first.md").read_text()
    assert f"[second](../{to}). `[code](../second.md)`" in (folder / "sub/third.md").read_text()
    assert "[first](../../memory/first.md), ![map](<../../memory/a%20map.png>), [me](second.md)" in path.read_text()
    assert (linked("first"), linked("second"), linked("third")) == before


@pytest.mark.parametrize("order", [("first", "second", "third"), ("second", "third", "first")])
def test_one_by_one_in_any_order_gives_the_same_bytes(folder, order):
    before, times = snapshot(folder, mtimes=False), snapshot(folder)
    for name in ("second", "first", "third"):
        archive(name)
    for name in order:
        ok("restore", id_of(name))
    assert snapshot(folder, mtimes=False) == before
    assert {path for path, state in snapshot(folder).items() if state != times[path]} == {"MEMORY.md"}


@pytest.mark.parametrize("order", ["abc", "bac", "cab", "cba"])
def test_memories_that_share_an_index_line(home, order):
    folder = claude_folder(home)
    for name in "abc":
        write_memory(folder, name, indexed=False)
    text = "# Index\n- [A](a.md) · [B](b.md) · [C](c.md)\n- Read [one](a.md) before [two](b.md).\n- A fact.\n"
    (folder / "MEMORY.md").write_text(text, "utf-8")
    for name in "abc":
        archive(name)
    assert (folder / "MEMORY.md").read_text("utf-8") == "# Index\n- Read one before two.\n- A fact.\n"
    for name in order:
        ok("restore", id_of(name))
        assert f"[{name.upper()}]({name}.md)" in (folder / "MEMORY.md").read_text("utf-8")
    assert (folder / "MEMORY.md").read_text("utf-8") == text


def test_a_note_that_lists_others_keeps_its_lines(home):
    folder = claude_folder(home)
    write_memory(folder, "topics", "".join(f"- [{name}]({name}.md) — a topic\n" for name in "abcd"))
    for name in "abcd":
        write_memory(folder, name, indexed=False)
    before = snapshot(folder, mtimes=False)
    (path,) = archive("a")
    assert f"- [a](../memory-archive/{path.parent.name}/a.md) — a topic" in (folder / "topics.md").read_text("utf-8")
    archive("topics")
    for name in ("a", "topics"):
        ok("restore", id_of(name))
    assert snapshot(folder, mtimes=False) == before


def test_one_subagent_links_to_anothers_memory(home):
    claude_folder(home)
    agents = home / "work/shop/.claude/agent-memory"
    write_memory(agents / "critic", "rule")
    note = write_memory(agents / "writer", "note", "Follow [this](../critic/rule.md).")
    before = snapshot(agents, mtimes=False)
    (path,) = archive("rule")
    assert (note.parent / note.read_text().partition("](")[2].partition(")")[0]).resolve() == path
    ok("restore", id_of("rule"))
    assert snapshot(agents, mtimes=False) == before


@pytest.mark.parametrize("in_data", [False, True])
def test_a_successor_keeps_naming_what_it_supersedes(home, monkeypatch, in_data):
    monkeypatch.setenv("MEMTUI_HOME", str(home / "Application Support"))
    folder = claude_folder(home)
    if in_data:
        (home / ".claude/.git").mkdir()
    (folder / "old.md").write_text("---\nname: Then\nsuperseded_by: new.md\n---\nPort 1.\n")
    (folder / "new.md").write_text("---\nname: Now\nsupersedes:\n  - old.md\n---\nPort 2.\n")
    before, old, new, engine = snapshot(folder), id_of("old"), id_of("new"), Engine()
    done = engine.change("Archive", lambda plan: engine.editor.archive(plan, engine.find(old), engine.find(new)))
    assert (done.result.id, done.result.status) == (old, "archived")
    assert done.result.path.startswith(own_folders().data) == in_data
    assert linked("new") == {old} and linked("old") == {new}
    ok("restore", old)
    assert snapshot(folder) == before


def test_a_wiki_link_by_path_still_resolves(folder):
    write_memory(folder, "asker", "See [[sub/third]].")
    archive("third")
    assert linked("asker") == {id_of("third")} and codes() == []


def test_a_name_that_was_taken(folder):
    old = id_of("second")
    (first_path,) = archive("second")
    write_memory(folder, "second", "Another.", indexed=False)
    append(folder / "MEMORY.md", "- [Another](second.md)\n")
    new = by_file("memory/second.md")["id"]
    (again,) = ok("archive", new)
    assert new != old and again["path"] == f"{first_path.parent}-2{os.sep}second.md" and first_path.exists()
    ok("restore", new)
    (back,) = ok("restore", old)
    assert (back["id"], back["path"]) == (old, str(folder / "second-2.md")) and ok("show", new)["body"] == "Another."
    lines = (folder / "MEMORY.md").read_text("utf-8").splitlines()
    assert (lines[1], lines[3:]) == ("- [second](second-2.md) — see there", ["- [Another](second.md)"])
    assert "[it](second-2.md)" in (folder / "first.md").read_text()


def test_a_taken_name_in_other_stores(home):
    base = localmemory.prepare(home)
    os.chdir(base.project)
    codex.prepare(home)
    for store in ("localmemory", "codex"):
        made = add("Ports", "Old.", "--store", store)
        ok("archive", made["id"])
        Path(made["path"]).write_text("---\nname: Ports\ntype: project\n---\nNew.\n")
        (back,) = ok("restore", made["id"])
        assert back["id"] == made["id"] and "Old." in Path(back["path"]).read_text()
        assert "New." in Path(made["path"]).read_text()


def test_links_follow_a_rename_and_survive_a_removal(folder):
    (path,) = archive("second")
    first = id_of("first")
    ok("edit", first, "--name", "opening")
    assert "[first](../../memory/opening.md)" in path.read_text()
    ok("rm", first)
    ok("restore", id_of("second"))
    assert "[first](opening.md)" in (folder / "second.md").read_text()


def test_a_wiki_link_in_the_archive_follows_a_rename(folder):
    archive("first")
    ok("edit", id_of("second"), "--name", "closing")
    ok("restore", id_of("first"))
    assert "See [that](closing.md#top), [it](closing.md), [[closing]] and" in (folder / "first.md").read_text()


def test_links_in_the_archive_follow_a_merge(folder):
    write_memory(folder, "heir")
    archive("first")
    engine, ids = Engine(), [id_of("second"), id_of("heir")]
    engine.refresh()
    engine.change("Merge", lambda plan: engine.editor.trash(plan, *map(engine.find, ids)))
    ok("restore", id_of("first"))
    assert "See [that](heir.md#top), [it](heir.md), [[heir]] and" in (folder / "first.md").read_text()


@pytest.mark.parametrize(
    ("place", "expected"),
    [
        (".claude/rules", ".claude/rules-archive"),
        (".claude/agent-memory/critic", ".claude/agent-memory-archive/critic"),
        ("work/shop/.claude/agent-memory/critic", ".local/share/memtui/archive"),
    ],
)
def test_rules_and_subagents(home, place, expected):
    claude_folder(home)
    write_memory(home / place, "rule", indexed="rules" not in place)
    before = snapshot(home / place, mtimes=False)
    (path,) = archive("rule")
    assert ok("list") == [] and by_file("rule.md")["status"] == "archived"
    assert path.is_relative_to(own_folders().data if "memtui" in expected else home / expected)
    ok("restore", id_of("rule"))
    assert snapshot(home / place, mtimes=False) == before


def test_facts_in_an_index(folder):
    index = folder / "MEMORY.md"
    index.write_bytes(
        b"# Facts\r\n- Twice.\r\n- Ask [him](first.md)\r\n  on Mondays.\r\n- Twice.\r\n- [S](second.md)\r\n"
    )
    before = snapshot(folder, mtimes=False)
    facts = [memory["id"] for memory in ok("list") if memory["path"] == str(index)]
    chosen = [id_of("first"), *facts]
    archived = ok("archive", *chosen)
    assert index.read_bytes() == b"# Facts\r\n- [S](second.md)\r\n"
    assert sorted(memory["title"] for memory in archived) == ["Ask him on Mondays.", "Twice.", "Twice.", "first"]
    assert {memory["id"] for memory in ok("list", "--status", "archived")} == set(chosen)
    ok("restore", *chosen)
    assert snapshot(folder, mtimes=False) == before and set(chosen) <= {memory["id"] for memory in ok("list")}


def test_a_fact_with_a_dead_link_keeps_its_title_and_id(folder):
    append(folder / "MEMORY.md", "- **Ports**: see [the list](gone.md).\n")
    (fact,) = [memory for memory in ok("list") if memory["path"].endswith("MEMORY.md")]
    assert ok("archive", fact["id"])[0]["title"] == fact["title"]
    ok("restore", fact["id"])
    assert ok("show", fact["id"])["status"] == "active"


def test_a_symlink_moves_and_its_file_stays(home, folder):
    shared = write_memory(home / "shared", "common", "See [x](x.md).", indexed=False)
    (folder / "common.md").symlink_to(os.path.relpath(shared, folder))
    before = snapshot(folder), snapshot(shared.parent)
    archive("common")
    assert ok("show", id_of("common"))["body"] == "See [x](x.md)."
    ok("restore", id_of("common"))
    assert (snapshot(folder), snapshot(shared.parent)) == before


def test_an_edit_in_the_archive_comes_back_with_it(home):
    os.chdir(memsearch.prepare(home).project)
    made = add("Ports", "- Port 1.", "--store", "memsearch")
    (archived,) = ok("archive", made["id"])
    assert "archived. Restore it first" in run("edit", made["id"], "--body-file", "-", stdin="- Port 3.").err
    append(archived["path"], "- Port 2.\n")
    ok("restore", made["id"])
    assert "Port 2." in ok("show", made["id"])["body"] and "Port 2." in Path(made["path"]).read_text()


def test_it_comes_back_without_our_data(home, folder):
    codex.prepare(home)
    append(folder / "MEMORY.md", "- Deploy on Fridays.\n")
    before = {memory["title"] for memory in ok("list")}
    chosen = [m["id"] for m in ok("list") if m["path"].endswith(("second.md", "MEMORY.md"))]
    ok("archive", *chosen)
    for ours in (own_folders().cache, own_folders().data):
        shutil.rmtree(ours)
    ok("restore", *(memory["id"] for memory in ok("list", "--status", "archived")))
    assert before <= {memory["title"] for memory in ok("list")}
    assert "(second.md)" in (folder / "MEMORY.md").read_text("utf-8")


def test_what_cannot_be_archived_says_why(home, folder):
    codex.prepare(home)
    (folder / "MEMORY-archive.md").write_text("- [Parked](first.md)\n")
    append(folder / "MEMORY.md", "- [Gone](gone.md)\n")
    reasons = {
        id_of("MEMORY-archive"): "an index",
        ok("list", "--status", "dead-link")[0]["id"]: "does not exist",
        next(m["id"] for m in ok("list") if m["path"].endswith("raw_memories.md")): "Codex writes this file anew",
    }
    for memory_id, reason in reasons.items():
        ran = run("archive", memory_id)
        assert ran.code == 1 and reason in ran.err
    assert ok("log") == []


def test_history_follows_a_memory_there_and_back(folder):
    ok("activity")
    archive("first", "second")
    versions = ok("history", id_of("second"))
    assert [version["change"] for version in versions] == ["renamed", "found"]
    ok("activity", "--revert", versions[0]["version"])
    assert by_file("second.md")["status"] == "active" and ok("activity") == ok("trash") == []


def test_a_purge_takes_an_archived_entry_out_of_old_versions_of_its_file(home):
    os.chdir(memsearch.prepare(home).project)
    made = add("Pet", "- A quokka.", "--store", "memsearch", description="Pet")
    ok("activity")
    ok("archive", made["id"])
    assert [version["change"] for version in ok("history", made["id"])][1:] == ["deleted", "created"]
    ok("purge", "--yes", made["id"])
    with closing(Versions(own_folders().data)) as versions:
        texts = [versions.text(version.digest) for version in versions.where("digest NOT NULL")]
    assert texts and not any(b"quokka" in text for text in texts)


def test_a_file_deleted_from_the_archive_is_in_the_trash(folder):
    (path,), memory_id = archive("second"), id_of("second")
    ok("activity")
    path.unlink()
    assert [memory["id"] for memory in ok("trash")] == [memory_id]
    assert [ok("restore", memory_id)[0]["status"] for _ in range(2)] == ["archived", "active"]


def test_the_catalogue_holds_nothing_private(folder):
    write_memory(folder, "deploy", indexed=False)
    append(folder / "MEMORY.md", f"- [deploy](deploy.md) — Uses {TOKEN} daily\n")
    (folder / "health.md").write_text("---\nname: Diagnosis\ndescription: Private\nsensitive: yes\n---\nText.\n")
    path, _ = archive("deploy", "health")
    catalogue = (path.parent.parent / "MEMORY-catalogue.md").read_text("utf-8")
    assert catalogue == f"- [deploy]({path.parent.name}/deploy.md) — Uses … daily\n"


@pytest.mark.parametrize("store", ["claude", "localmemory", "harnmem"])
def test_no_secret_reaches_an_index(home, store):
    def indexes():
        return "".join(path.read_text("utf-8") for path in home.rglob("MEMORY.md"))

    harnmem.lay_out(home)
    claude_folder(home)
    made = add("Deploy", "Text.", "--store", store, description=f"Uses {TOKEN} daily")
    assert "Uses … daily" in indexes()
    ok("edit", made["id"], "--description", f"Rotate {TOKEN} weekly")
    ok("rm", made["id"])
    ok("restore", made["id"])
    ok("copy", made["id"], "--to-project", home / "other")
    ok("move", made["id"], "--to-project", home / "third")
    assert indexes().count("Rotate … weekly") == 2
    if store != "localmemory":  # the plugin needs the whole name in the file's name
        add(f"Key {TOKEN}", "Text.", "--store", store)
    assert TOKEN.lower()[4:] not in indexes().lower()


def test_an_edit_brings_no_secret_into_a_line_in_the_owners_words(home):
    folder = claude_folder(home)
    write_memory(folder, "deploy", indexed=False)
    append(folder / "MEMORY.md", "- [My words](deploy.md) — About it\n")
    ok("edit", id_of("deploy"), "--description", f"Uses {TOKEN}")
    assert (folder / "MEMORY.md").read_text("utf-8") == "- [My words](deploy.md) — Uses …\n"


@pytest.mark.parametrize("word", ["true", "True", "yes", "on", "1"])
def test_a_sensitive_record_is_not_served_and_gets_no_hook(home, word):
    os.chdir(harnmem.prepare(home).project)
    made = add("Health", "A quokka bit me.", "--store", "harnmem")
    path = Path(made["path"])
    path.write_text(path.read_text().replace("sensitive: false", f"sensitive: {word}"))
    ok("edit", made["id"], "--description", "The diagnosis")
    assert f"[Health]({path.name})\n" in path.with_name("MEMORY.md").read_text("utf-8")
    assert "quokka" not in run("context", "--query", "quokka bit").out


def test_a_sensitive_memory_is_copied_without_a_hook(home):
    (claude_folder(home) / "health.md").write_text(
        "---\nname: Health\ndescription: Private\nsensitive: yes\n---\nText."
    )
    copy = ok("copy", id_of("health"), "--to-project", home / "other")
    assert Path(copy["path"]).with_name("MEMORY.md").read_text() == "- [Health](health.md)\n"


async def test_marks_are_archived_and_brought_back_by_keys(folder):
    before = snapshot(folder, mtimes=False)
    async with opened() as ui:
        await ui.press("space", "space", "A")
        await ui.sees("Archive 2 memories")
        await ui.press("a")
        await ui.sees("u undoes it", "1 memory")
        assert len(ok("list", "--status", "archived")) == 2
        await ui.type("/is:archived")
        await ui.until(lambda: ui.browser.listing.matches == 2)
        await ui.press("enter", "space", "space", "A")
        await ui.sees("Restore 2 memories")
        await ui.press("r")
        await ui.until(lambda: len(ok("list")) == 3)
    assert snapshot(folder, mtimes=False) == before
