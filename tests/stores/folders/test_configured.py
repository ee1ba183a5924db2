"""The [[folders]] tables."""

import os
import shutil

import pytest

from memtui.stores.markdown_folder.store import MarkdownFolderStore
from memtui.testing import add, ok, run, snapshot
from tests.agents.test_mcp import served
from tests.doctor.support import codes
from tests.stores.folders.support import adding, id_of, is_served, prepared, problems, refused, titles, write
from tests.stores.homes.notes import configure
from tests.support import claude_folder, write_memory

NOTES = {"name": "notes", "path": "~/notes"}


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        ([NOTES | {"readonly": True}], "unknown key 'readonly'"),
        ([{"path": "~/notes"}], "has no 'name'"),
        ([{"name": "notes"}], "has no 'path'"),
        ([NOTES | {"name": "serena"}], "taken"),
        ([NOTES | {"name": "My notes"}], "lower-case"),
        ([NOTES | {"path": "docs"}], "relative path 'docs'"),
        ([NOTES | {"project": "shop"}], "relative path 'shop'"),
        ([NOTES | {"path": "~"}], "whole home"),
        ([NOTES | {"include": "*.md"}], "a list of texts for 'include'"),
        ([NOTES | {"exclude": ["~/notes/old"]}], "patterns within its folder"),
        ([NOTES | {"read_only": "yes"}], "true or false"),
        ([NOTES | {"unit": "line"}], "file or section"),
        ([NOTES | {"scope": "project"}], "lies in no repository"),
        ([NOTES | {"scope": "user", "project": "~/shop"}], "both"),
        ([NOTES | {"read_only": True, "sync": True}], "both"),
        ([NOTES, NOTES | {"path": "~/other"}], "have the name 'notes'"),
        ([NOTES, {"name": "inner", "path": "~/notes/inner"}], "overlap"),
    ],
)
def test_a_wrong_table_is_named_with_its_cause(tables, cause):
    configure(*tables)
    ran = run("list")
    assert ran.code == 2 and cause in ran.err and "[[folders]]" in ran.err and "config.toml" in ran.err


def test_a_table_is_a_store_in_every_command(home):
    write(home / "notes/Pruning.md", "Prune the quokka tree.")
    (home / "empty").mkdir()
    configure(NOTES, {"name": "notez", "path": "~/empty"})
    assert [(m["store"], m["scope"]) for m in ok("search", "quokka store:notes")] == [("notes", "user")]
    assert run("search", "store:notez").err.count("Did you mean") == 0
    assert {entry["store"]: entry["memories"] for entry in ok("status")["stores"]}["notes"] == 1
    assert "notes" in refused("list", "--store", "nots") and "leaves no sign" in run("show", id_of("Pruning")).out
    assert is_served("quokka")
    ok("move", add("Rule: tie/stake?", "Tie them.", description="How to")["id"], "--to-store", "notez")
    assert snapshot(home / "empty", mtimes=False).keys() == {"Rule tie stake.md"}
    assert (home / "empty/Rule tie stake.md").read_text() == "How to\n\nTie them.\n"
    assert "exists already" in refused(*adding("notes", "Pruning")) and codes() == []


def test_a_folder_in_a_repository_belongs_to_it(home):
    write(home / "shop/docs/Pruning.md", "A quokka.")
    (home / "shop/.git").mkdir()
    configure({"name": "notes", "path": "~/shop/docs"})
    assert [memory["project"] for memory in ok("list")] == [str(home / "shop")]
    assert not is_served("quokka") and "no folder of notes" in refused(*adding("notes", "Elsewhere"))


def test_a_folder_of_another_store_is_not_shown_twice(home):
    write_memory(folder := claude_folder(home), "team/kiln")
    configure({"name": "notes", "path": folder / "team"})
    assert [memory["store"] for memory in ok("search", "body")] == ["claude"]
    assert "'claude' shows this folder already" in problems()[0]
    prepared("memory-bank", home)
    write(home / "work/Plan.md", "A plan.")
    configure({"name": "notes", "path": home / "work"})
    assert titles("--store", "notes") == ["Plan"]


def test_the_cache_follows_the_table_and_nothing_counts_as_deleted(home):
    for name in ("a.md", "old/b.md", "x/old/c.md", "x/d.draft.md", ".obsidian/e.md", "node_modules/f.md"):
        write(home / "notes" / name, f"# One\n\nA quokka in {name}.\n\n## Two\n\nMore.\n")
    os.utime(home / "notes/a.md", (0, 1e9))
    configure(NOTES)
    assert titles() == ["a", "b", "c", "d.draft"] and ok("activity") == []
    ok("pin", pinned := id_of("b"))
    for options, expected in [
        ({"exclude": ["old", "*.draft.md"]}, ["a"]),
        ({"exclude": ["/old/"]}, ["a", "c", "d.draft"]),
        ({"include": ["x/*.md"]}, ["d.draft"]),
        ({"include": ["a.md"], "unit": "section"}, ["a: One", "a: Two"]),
    ]:
        configure(NOTES | options)
        assert titles() == expected and ok("trash") == ok("activity") == []
    assert "leaves out" in refused(*adding("notes", "g"))
    configure(NOTES | {"sensitive": True})
    assert not is_served("quokka") and ok("show", pinned)["pinned"]
    configure(NOTES | {"read_only": True})
    before = snapshot(home / "notes")
    for words in (("rm", pinned), ("edit", pinned, "--name", "z"), ("archive", pinned), adding("notes", "z")):
        assert "read_only" in refused(*words)
    assert is_served("quokka") and snapshot(home / "notes") == before


def test_removing_a_table_deletes_nothing_and_breaks_nothing(home):
    store = prepared("notes", home)
    ok("pin", pinned := id_of("Pruning"))
    ok("rm", trashed := id_of("Tools"))
    write(home / "notes/New.md", "From outside.")
    assert len(ok("activity")) == 1
    before = store.contents()
    configure()
    assert titles() == [] and [memory["id"] for memory in ok("trash")] == [trashed]
    assert [change["change"] for change in ok("activity", "--all")] == ["created"] and codes() == []
    assert ok("history", trashed) and ok("log") and ok("status") and ok("review") == []
    assert "no longer set up" in refused("restore", trashed) and store.contents() == before
    shutil.move(home / "notes", home / "moved")
    assert [memory["id"] for memory in ok("trash")] == [trashed]
    shutil.move(home / "moved", home / "notes")
    prepared("notes", home)
    assert ok("show", pinned)["pinned"]


def test_a_folder_in_an_excluded_one_reaches_no_agent(home):
    write(home / "client/notes/a.md", "A quokka.")
    configure({"name": "notes", "path": "~/client/notes"})
    assert is_served("quokka")
    os.environ["MEMTUI_EXCLUDE"] = str(home / "client")
    assert not is_served("quokka") and ok("search", "quokka")


@pytest.mark.parametrize("unit", ["file", "section"])
def test_a_header_is_read_and_never_added(unit, home):
    write(
        home / "notes/a.md", "\ufeff---\r\nsensitive: true\r\ntags: [x]\r\n---\r\n# One\r\nA quokka.\r\n# Two\r\nB.\r\n"
    )
    plain = write(home / "notes/b.md", "A wombat.\n")
    configure(NOTES | {"unit": unit})
    assert titles() == ["a", "b"] and is_served("wombat") and not is_served("quokka")
    assert ok("edit", id_of("a"), "--tag", "y")["tags"] == ["y"]
    assert "no tags" in refused("edit", id_of("b"), "--tag", "y") and plain.read_text() == "A wombat.\n"


def test_a_rename_repairs_the_links_that_mean_the_file(home):
    write(home / "notes/shed/Tools.md", "Oil them.\n")
    write(home / "notes/barn/Tools.md", "Others.\n")
    own = write(home / "notes/barn/Hay.md", "[[Tools]]\n")
    text = "[[{0}]] [[shed/{0}#Oil|them]] [t]({1}.md) [[Tools two]]\r\n```\r\n[[Tools]]\r\n```\r\n"
    links = write(home / "notes/shed/Plan.md", text.format("Tools", "Tools"))
    configure(NOTES)
    before = snapshot(home / "notes")
    ok("edit", ok("search", "oil them")[0]["id"], "--name", "Hand tools")
    assert links.read_bytes().decode() == text.format("Hand tools", "Hand%20tools")
    assert (home / "notes/shed/Hand tools.md").read_text() == "Oil them.\n" and own.read_text() == "[[Tools]]\n"
    ok("undo")
    assert snapshot(home / "notes") == before


def test_one_changed_note_is_all_that_is_parsed_again(home, monkeypatch):
    for number in range(30):
        write(home / f"notes/{number}.md", "Text.")
    configure(NOTES)
    monkeypatch.setattr("memtui.search.changed_sources.is_unsettled", lambda *_: False)
    assert len(titles()) == 30
    parsed, parse = [], MarkdownFolderStore.parse
    monkeypatch.setattr(MarkdownFolderStore, "parse", lambda *given: parsed.append(given[2]) or parse(*given))
    path = write(home / "notes/7.md", "A quokka.")
    assert len(ok("search", "quokka")) == 1 and parsed == [str(path)]


async def test_a_running_server_follows_the_tables(home):
    write(home / "notes/Pruning.md", "A quokka.")
    claude_folder(home)
    async with served() as agent:
        for tables, found in [
            ([NOTES], ["Pruning"]),
            ([NOTES | {"unit": "half-typed"}], ["Pruning"]),
            ([NOTES | {"sensitive": True}], []),
            ([NOTES], ["Pruning"]),
            ([], []),
        ]:
            configure(*tables)
            assert await agent.found("quokka") == found, tables
