"""Hostile names and text, input at each limit, and damage to our own files: through commands, MCP and hooks."""

import json
import os
import re
import sqlite3
from contextlib import closing
from importlib import import_module
from pathlib import Path

import pytest

from memtui.changes import writer
from memtui.config import own_folders
from memtui.registry import MEMORY_STORES
from memtui.testing import add, ok, run, snapshot
from tests.agents.support import ask
from tests.agents.test_mcp import served
from tests.support import by_file, claude_folder, write_memory

ESCAPES = "\x1b]52;c;aGk=\x07\x1b[2J\x9b31m"
STORE_FOLDERS = (".claude/", ".codex/memories", ".harnmem/", ".config/opencode/localmemory/", "work/shop/.memsearch/")
STORE_FOLDERS += (".local/share/opencode-memory/", ".local/share/memtui/", ".cache/memtui/", "AppData/", "Library/")
STORE_FOLDERS += (".gemini/tmp/",)
STORE_FOLDERS += ("work/shop/.serena/memories/", "work/shop/memory-bank/", "work/shop/notes/", ".config/Code/User/")
STORE_FOLDERS += (".openclaw/workspace/memory/",)
NOT_ON_WINDOWS = r'(?i)[\0-\x1f\x7f-\x9f\\:*?"<>|]|/(con|nul)(\.|/|$)|[. ](/|$)'
MB = 1024 * 1024


@pytest.fixture
def names(home):
    """With every store laid out. Afterwards, checks what was written anywhere near them."""
    for name in MEMORY_STORES:
        import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(home / "work/shop")
    before = snapshot(home.parent)
    yield ["../../../../out", str(home.parent / "out"), "..\\..\\out", "..", "CON", "nul.txt", f"a{ESCAPES}\nb"]
    written = [path for path, state in snapshot(home.parent).items() if state and state != before.get(path)]
    written = [Path(path).as_posix().removeprefix("home/") for path in written]
    assert len(written) > 20 and [path for path in written if not path.startswith(STORE_FOLDERS)] == []
    assert [path for path in written if re.search(NOT_ON_WINDOWS, path)] == []


def is_plain(text):
    return not re.search(r"[\0-\x08\x0b-\x1f\x7f-\x9f]", text)


def test_no_name_or_text_leaves_a_store_or_steers_the_terminal(names):
    said = []

    def attempt(*words):
        said.append(ran := run(*words, stdin=f"Quokka {ESCAPES}."))
        return ran.code == 0

    for store in MEMORY_STORES:
        kind = ["--store", store, "--type", "fact" if store == "opencode2" else "project"]
        made = add("plain", "Quokka.", "--store", store, kind=kind[-1])["id"]
        for name in names:
            attempt("add", "--name", name, "--description", name, *kind)
        for name in names[::2]:
            attempt("edit", made, "--name", name)
        attempt("edit", made, "--tag", names[0], "--tag", names[-1])
    for name in names:
        assert not any(attempt(command, name) for command in ("rm", "restore", "history", "undo", "log"))
        attempt("project", "create", name)
    for words in (["list"], ["search", "quokka"], ["log"], ["context"], ["project"], ["undo", "--dry-run"]):
        assert attempt(*words)
    assert [ran for ran in said if not is_plain(ran.out + ran.err)] == [] and is_plain(ask("quokka"))


async def test_no_name_or_text_from_an_agent_leaves_a_store(names):
    said = []
    async with served() as agent:

        async def attempt(tool, **arguments):
            said.append((await agent.client.call_tool(tool, arguments)).content[0].text)

        for name in names:
            for store in MEMORY_STORES:
                fact = {"name": name, "description": name, "type": "project", "content": f"Quokka {ESCAPES}."}
                await attempt("memory_save", **fact, store=store)
            await attempt("memory_save", **fact | {"name": "tagged", "tags": [name], "store": "harnmem"})
            await attempt("memory_save", **fact | {"name": "elsewhere", "store": name})
            await attempt("memory_delete", id=name)
            await attempt("project_create", name=name)
        await attempt("memory_search", query="quokka", limit=20)
        await attempt("memory_list", limit=100)
        await attempt("project_list")
        assert "no argument 'pin'" in await agent.refused("memory_pin", id="abc", pin=False)
        assert await agent.found("q" * 10_000) == [] and "10,000" in await agent.refused(
            "memory_search", query="q" * 10_001
        )
    assert [text for text in said if not is_plain(text) or re.fullmatch(r"Error executing tool \w+", text)] == []


@pytest.mark.parametrize(
    ("fits", "too_much", "limit"),
    [
        ("x" * (8 * MB - 9) + " quokka.\n", "x" * (8 * MB - 8) + " quokka.\n", "8 MB"),
        (*("---\n" + "".join(f"k{n}: v\n" for n in range(count)) + "---\nquokka\n" for count in (999, 1001)), "1,000"),
        ("---\nname: a * b & c\n---\nquokka\n", "---\na: &a [x, x]\nb: [*a, *a]\n---\nquokka\n", "aliases"),
    ],
    ids=["size", "header", "aliases"],
)
def test_a_file_just_over_a_limit_is_named_and_the_rest_loads(home, fits, too_much, limit):
    folder = claude_folder(home)
    write_memory(folder, "other", "Discounts apply before tax.", "Cart total discounts")
    (folder / "fits.md").write_bytes(fits.encode())
    (folder / "over.md").write_bytes(too_much.encode())
    assert [Path(memory["path"]).name for memory in ok("search", "quokka")] == ["fits.md"]
    assert limit in (over := by_file("over.md"))["problem"]
    assert run("edit", over["id"], "--description", "d").code == 1 and (folder / "over.md").read_text() == too_much
    assert "before tax" in ask("cart total discounts " + "word " * 10_000)


@pytest.mark.parametrize("name", ["memtui", "history", "use", "served", "catalog"])
@pytest.mark.parametrize("start", [0, 4096], ids=["all", "past the first page"])
def test_damage_to_a_database_of_ours_heals_or_is_named(home, name, start):
    folder = claude_folder(home)
    made = add("discounts", "Apply them before tax.", "--store", "localmemory", description="Cart total discounts")
    assert ok("trash") == [] and "before tax" in ask("cart total discounts")
    (path,) = home.rglob(f"{name}*.sqlite")
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    damaged = path.read_bytes()[:start].ljust(path.stat().st_size, b"\xff")
    path.unlink()
    path.write_bytes(damaged)
    write_memory(folder, "other")
    ran = [run("edit", made["id"], "--description", "Cart totals"), run("history", made["id"]), run("context")]
    assert [each for each in ran if each.code and str(path) not in each.err] == []
    recalled = ask("cart total discounts", session_id="next")
    if name in ("memtui", "history"):
        assert any(each.code for each in ran) and path.read_bytes() == damaged
    else:
        assert not any(each.code for each in ran) and "before tax" in recalled


def test_a_locked_journal_is_busy_and_nothing_changes(home, monkeypatch):
    folder = claude_folder(home)
    made, before = add("note"), snapshot(folder)
    monkeypatch.setattr("memtui.storage.database.WAIT_SECONDS", 0.05)
    monkeypatch.setattr(writer, "WAIT_SECONDS", 0.05)
    with closing(sqlite3.connect(Path(own_folders().data, "memtui.sqlite"))) as theirs:
        theirs.execute("BEGIN IMMEDIATE")
        ran = run("rm", made["id"])
        assert ran.code == 3 and "memtui.sqlite" in ran.err and snapshot(folder) == before and len(ok("list")) == 1


@pytest.mark.skipif(os.name == "nt", reason="makes pipes")
@pytest.mark.parametrize("odd", [os.mkfifo if os.name != "nt" else None, os.mkdir, lambda path: os.symlink(path, path)])
def test_a_pipe_a_folder_or_a_loop_in_place_of_a_file_is_refused_by_name(home, odd):
    folder = claude_folder(home)
    write_memory(folder, "discounts", "Apply them before tax.", "Cart total discounts", indexed=False)
    places = [folder / "MEMORY.md", folder / "new.md", home / ".claude/settings.json"]
    for path in places:
        odd(path)
    before = snapshot(home / ".claude")
    ran = run("add", "--name", "new", "--description", "d", "--type", "user", stdin="Text.")
    assert ran.code == 1 and ".md" in ran.err and "settings.json" in run("install", "claude").err
    assert (
        snapshot(home / ".claude") == before and json.loads(run("status", "--json").out)["stores"][0]["memories"] == 1
    )
    assert "before tax" in ask("cart total discounts")
