"""What the commands and the app say of use."""

import time

from memtui.testing import add, ok, run
from tests.support import append, claude_folder, write_memory
from tests.tui.driver import opened
from tests.usage.support import Chat, titled, use_of


def titles(query):
    return sorted(memory["title"] for memory in ok("search", query))


def test_only_the_projects_conversations_since_its_birth_count(home, folder, kiln):
    assert use_of("kiln")["summary"] == "unknown: no conversation was read since it was saved"
    Chat(home, "before", at=time.time() - 3600)
    Chat(home, "empty", prompt="").add("system")
    Chat(home, "elsewhere", folder=home / "work/studio")
    assert titles("is:unused") == []
    (home / "work/shop/.git").mkdir()
    Chat(home, "one")
    Chat(home, "below", folder=home / "work/shop/src")
    assert use_of("kiln")["summary"] == "not opened in 2 conversations"
    ok("edit", titled("kiln"), "--description", "Firing")
    assert use_of("kiln")["summary"] == "not opened in 2 conversations"


def test_what_leaves_no_sign_is_not_called_unused(home, folder, kiln, glaze):
    append(folder / "MEMORY.md", "- Wedge the clay before throwing.\n")
    ok("pin", write_memory(folder, "apron") and titled("apron"))
    add("rule", "Wash up.", "--scope", "user")
    add("plugin", "Stack the shelves.", "--store", "localmemory")
    Chat(home, "one", at=time.time() + 5).read(kiln)
    verdicts = {memory["title"]: memory["use"]["verdict"] for memory in ok("use", "--project", ".")}
    loaded = dict.fromkeys(("Wedge the clay before throwing.", "apron", "rule"), "loaded")
    assert verdicts == loaded | {"kiln": "used", "glaze": "unused", "plugin": "untraced"}
    assert [*verdicts][::5] == ["kiln", "glaze"]
    assert use_of("apron")["summary"] == "not counted: agents are given such text without opening it"
    Chat(home, "two").read(folder / "apron.md")
    assert use_of("apron")["summary"] == "given to agents whole, and also opened in 1 conversation, last just now"
    assert titles("is:unused") == titles("is:unused celadon") == ["glaze"]
    assert titles("is:unused is:pinned") == []
    assert "glaze" not in titles("-is:unused") and "kiln" in titles("-is:unused")
    assert run("use").out.splitlines()[0].split("\t")[1:] == ["kiln", "shop", "1", "", "", "2", "just now"]
    assert not [finding for finding in ok("dream", "--dry-run")["pending"] if titled("glaze") in finding["memories"]]


async def test_the_app_reads_in_the_background_and_shows_use_and_authors(home, kiln, glaze):
    write_memory(claude_folder(home), "wheel")
    Chat(home, "first-chat", prompt="Note how to mix it.").edit(glaze).read(kiln)
    async with opened((80, 24)) as app:
        await app.go_to("kiln")
        await app.sees("· used just now")
        await app.type("/is:unused")
        await app.sees("not opened in 1 conversation")
        await app.no_longer_sees("kiln")
        await app.press("escape")
        await app.press("s")
        await app.sees("5 use")
        await app.press("5")
        await app.until(lambda: app.browser.listing.at(0).title == "kiln")
        await app.go_to("glaze")
        await app.press("h")
        await app.sees("written by Claude Code", "conversation first-chat")
        await app.press("c")
        await app.sees("Note how to mix it.")


async def test_the_activity_view_names_an_author_whose_transcript_comes_later(home, kiln, monkeypatch):
    monkeypatch.setattr("memtui.tui.screens.history.AUTHOR_DELAYS", (0.05,) * 300)
    async with opened() as app:
        await app.press("H")
        chat = Chat(home, "late-chat").ask("Write", file_path=str(path := kiln.with_name("wheel.md")))
        path.write_text("Centre the clay first.\n")
        chat.is_past, chat.clock = True, time.time()
        await app.sees("outside memtui")
        chat.answer()
        await app.sees("by Claude Code", "conversation late-chat")


async def test_triage_shows_the_use_that_the_page_shows(home, kiln):
    chat = Chat(home, "visitor", folder=home / "work/studio").ask("Read", file_path=str(kiln))
    chat.answer()
    assert "opened in 1" in use_of("kiln")["summary"]
    async with opened() as app:
        await app.press("w")
        await app.until(lambda: app.screen.count("opened in 1") == 2)


def test_loads_says_why_the_doctor_reports_fewer_unindexed_memories(folder, kiln):
    write_memory(folder, "stray", indexed=False)
    assert "only those that seem to be left out by accident" in run("loads", "--agent", "claude").err
