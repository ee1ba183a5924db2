"""Changing memories by keys, checked on disk."""

import os
from contextlib import nullcontext

from memtui.engine import Engine
from memtui.testing import ok, snapshot
from memtui.tui.app import MemtuiApp
from tests.support import append, by_file, claude_folder, write_memory
from tests.test_safety import editor_running
from tests.tui.driver import opened


async def test_create(home):
    folder = claude_folder(home)
    async with opened((80, 24)) as ui:
        await ui.press("n", "enter", "ctrl+s")
        await ui.sees("A memory needs a name")
        await ui.type("Day\nWhen: #1\n")
        await ui.press("tab", "tab")
        await ui.type("Friday")
        await ui.press("ctrl+s")
        await ui.sees("Add 'Day'", "1 memory")
    assert (folder / "MEMORY.md").read_text("utf-8") == "- [Day](day.md) — When: #1\n"
    assert (folder / "day.md").read_text().endswith("---\n\nFriday\n")


async def test_an_edit_keeps_the_draft_and_merges_an_outside_line(home):
    path = write_memory(claude_folder(home), "note", "First.\n\x1b odd \x0c line\nLast.")
    header = path.read_text().partition("First")[0]
    async with opened() as ui:
        await ui.type("eMy ")
        append(path, "Theirs.\n")
        await ui.until(lambda: "Theirs" in ui.browser.current.body)
        await ui.sees("My First.")
        await ui.press("escape", "enter")  # asked about the draft, the default keeps it
        await ui.press("ctrl+s")
        await ui.sees("u undoes it")
    assert path.read_text() == f"{header}My First.\n\x1b odd \x0c line\nLast.\nTheirs.\n"


async def test_a_conflict_shows_both_versions(home):
    path = write_memory(claude_folder(home), "note", "Port 1.")
    async with opened() as ui:
        await ui.type("eMy ")
        path.write_text(path.read_text().replace("Port 1", "Port 2"))
        await ui.press("ctrl+s")
        await ui.sees("Changed by someone else", "Port 2.", "My Port 1.")
        assert "My" not in path.read_text()
        await ui.press("e")
        await ui.sees("The other version")
        await ui.press("ctrl+s")
        await ui.sees("u undoes it")
    assert "My Port 1." in path.read_text() and "Port 2." in path.read_text()


async def test_a_draft_outlives_its_deleted_memory(home):
    path = write_memory(claude_folder(home), "note", "Text.")
    async with opened() as ui:
        await ui.type("eMy ")
        path.unlink()
        await ui.press("ctrl+s")
        await ui.sees("no longer there")
        await ui.press("s")
        await ui.sees("New memory in")
        await ui.press("enter")
        await ui.sees("Description")
        await ui.press("ctrl+s")
        await ui.until(lambda: ui.app.screen is ui.browser)
    assert path.read_text().endswith("My Text.\n")


async def test_the_users_own_editor(home, monkeypatch):
    path = write_memory(claude_folder(home), "note", "Old.")
    editor_running(monkeypatch, home, "draft.write_text(draft.read_text().replace('Old', 'New'))")
    async with opened() as ui:
        await ui.press("E")  # no terminal to hand over here, so the form stands in
        await ui.sees("Edit note")
        await ui.press("escape")
        monkeypatch.setattr(MemtuiApp, "suspend", lambda app: nullcontext())
        await ui.press("E")
        await ui.sees("New.")
    assert path.read_text().endswith("New.\n") and not list(home.rglob("draft-*"))


async def test_text_from_the_editor_is_not_dropped_after_a_conflict(home, monkeypatch):
    path = write_memory(claude_folder(home), "note", "Old.")
    both = f"for file, new in ((draft, 'Mine'), (type(draft)({str(path)!r}), 'Theirs')): "
    editor_running(monkeypatch, home, both + "file.write_text(file.read_text().replace('Old', new))")
    monkeypatch.setattr(MemtuiApp, "suspend", lambda app: nullcontext())
    async with opened() as ui:
        await ui.press("E")
        await ui.sees("Changed by someone else")
        await ui.press("enter")
        await ui.sees("Edit note", "Mine.")
        await ui.press("escape")
        await ui.sees("Discard your changes?")
        await ui.press("enter", "ctrl+s")
        await ui.sees("Save mine")
        await ui.press("s")
        await ui.sees("u undoes it")
    assert path.read_text().endswith("Mine.\n")


async def test_rename_trash_restore_and_the_journal(home):
    folder = claude_folder(home)
    write_memory(folder, "other", "[[note]]"), write_memory(folder, "note")
    before = snapshot(folder)
    async with opened((80, 24)) as ui:
        await ui.go_to("note")
        await ui.type("rmemo\n")
        await ui.sees("Rename 'note'")
        assert "[[memo]]" in (folder / "other.md").read_text() and ui.browser.current.name == "memo"
        await ui.press("d")
        await ui.sees("Trash 'memo'")
        assert not (folder / "memo.md").exists()
        await ui.press("t", "r")
        await ui.sees("The trash is empty")
        assert "(memo.md)" in (folder / "MEMORY.md").read_text("utf-8")
        await ui.press("escape", "J")
        await ui.sees("3 operations", "Restore 'memo'")
        await ui.press("u")
        await ui.sees("undone")
        await ui.press("escape", "u", "u")
        await ui.until(lambda: snapshot(folder) == before)


async def test_several_marks_are_confirmed_and_undone_together(home):
    folder = claude_folder(home, fixture="dream")
    before = snapshot(folder)
    async with opened((80, 24)) as ui:
        await ui.type("/trolley\n")
        await ui.press("a", "d")
        await ui.sees("Trash 2 memories", "Cancel")
        await ui.press("enter")
        assert snapshot(folder) == before
        await ui.press("d", "t")
        await ui.sees("Nothing matches")
        assert not list(folder.glob("*trolley*"))
        await ui.press("u", "space")
        await ui.sees("1 marked", "2 of 48")
    assert snapshot(folder) == before


async def test_pin_link_and_move(home):
    folder = claude_folder(home)
    write_memory(folder, "other"), write_memory(folder, "note", kind="decision")
    async with opened() as ui:
        await ui.go_to("note")
        await ui.press("*", "L", "1", "2")
        await ui.sees("supports", "pinned")
        assert "pinned: true" in (folder / "note.md").read_text()
        await ui.press("m", "1", "1")
        await ui.sees("Links never cross projects", "1 file moved to ~/.claude/rules: note.md")
        await ui.press("m")
        await ui.sees("u undoes it")
    assert by_file("rules/note.md")["pinned"] and [m["name"] for m in ok("trash")] == ["note"]


async def test_a_change_that_must_wait_says_so(home):
    path = write_memory(claude_folder(home), "note")
    async with opened() as ui:
        with Engine().writer.lock():
            await ui.press("d")
            await ui.sees("waiting for another writer")
        await ui.sees("Trash 'note'")
    assert not path.exists()


async def test_a_project_is_assigned_a_folder(home):
    write_memory(home / ".claude/projects/-lost/memory", "note")
    async with opened() as ui:
        await ui.press("P", "1")
        await ui.type("~/found\n")
        await ui.sees("Assign project")
    assert ok("list")[0]["project"] == str(home / "found")


async def test_a_dream_writes_nothing_before_apply_and_one_undo_reverses_it(home):
    folder = claude_folder(home, fixture="dream")
    before = snapshot(folder)
    async with opened((200, 50)) as ui:
        await ui.press("D")
        await ui.sees("decided")
        review = ui.app.screen

        async def choose(part, *keys):
            pairs = (found for found in review.work.findings if found.code == "similar")
            named = (pair for pair in pairs if all(part in os.path.basename(m.path) for m in pair.memories))
            review.reveal(next(named))
            await ui.pilot.pause()
            pair = review.item
            await ui.sees(*(memory.description[:30] for memory in pair.memories))
            await ui.press(*keys)
            return pair

        distinct = await choose("cutoff", "x")
        kept = await choose("user_", "2")
        await choose("test", "c")
        await ui.sees("Edit the text", "--create-db", "FERN_SKIP_PDF")
        await ui.press("ctrl+s")
        await ui.sees("combine: ", "keep right: ", "distinct: ")
        assert snapshot(folder) == before
        await ui.press("ctrl+s")
        await ui.sees("u undoes it")
        names = {memory["id"] for memory in ok("list")}
        assert [memory.id in names for memory in kept.memories] == [False, True]
        (combined,) = [*folder.glob("*run_tests.md"), *folder.glob("*test-command.md")]
        assert "--create-db" in combined.read_text() and "FERN_SKIP_PDF" in combined.read_text()
        assert len(list(folder.rglob("*real_database*"))) == 1
        assert distinct.id not in {proposal["id"] for proposal in ok("dream", "--dry-run")["pending"]}
        await ui.press("u")
        await ui.until(lambda: snapshot(folder) == before)
        await ui.sees("Look-alikes")


async def test_a_model_is_used_only_after_it_is_told_where_text_goes(home):
    async with opened() as ui:
        await ui.press("M", "1")
        await ui.type("anthropic:some-model\n")
        await ui.sees("api.anthropic.com")
        assert ok("status")["model"] is None
        await ui.press("u")
        await ui.sees("now use")
    assert ok("status")["model"] == "anthropic:some-model"


async def test_a_burst_of_keys_acts_in_order(home):
    claude_folder(home, fixture="dream")
    async with opened() as ui:
        await ui.press(*"s2/trolleyx", "backspace", *" 13", "enter", "d", "escape", *"gjjd")
        await ui.until(lambda: len(ok("trash")) == 2)
    assert [memory["title"] for memory in ok("trash")] == ["project-customer-ashgrove", "project-trolley-13cm"]
