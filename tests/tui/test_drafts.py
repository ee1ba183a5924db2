"""Drafts in the app: when they are kept, offered back and removed."""

import json
from pathlib import Path

import pytest
from textual.events import Paste

from memtui.config import own_folders
from memtui.testing import ok, run
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened


def draft_files():
    return list(Path(own_folders().data).glob("*draft-*"))


async def test_a_draft_comes_back_and_merges_what_was_written_since(home):
    path = write_memory(claude_folder(home), "hutch", "Feed the ferrets.\n\nSweep.\n\nLock up.")
    async with opened() as ui:
        await ui.type("eDo: ")
    append(path, "Theirs.\n")
    async with opened((80, 24)) as ui:
        await ui.sees("1 draft: ^r", "Do: Feed the ferrets.")
        await ui.press("e")
        await ui.sees("the unsaved draft", "Do: Feed")
        await ui.press("escape", "l")
        await ui.sees("1 draft: ^r")
        await ui.press("ctrl+r", "enter", "ctrl+s")
        await ui.sees("u undoes it")
        await ui.no_longer_sees("1 draft")
    assert path.read_text().endswith("Do: Feed the ferrets.\n\nSweep.\n\nLock up.\nTheirs.\n") and not draft_files()


async def test_refused_text_becomes_a_new_memory_and_the_rest_is_discarded(home):
    folder = claude_folder(home)
    gone = write_memory(folder, "gone")
    assert run("edit", by_file("gone.md")["id"], "--type", "typo", "--body-file", "-", stdin="Oil the hinge.").code
    gone.unlink()
    async with opened() as ui:
        await ui.press("ctrl+r", "enter", "enter")
        await ui.sees("New memory in", "Oil the hinge.")
        await ui.press("tab")
        ui.app.post_message(Paste(" and\nthe latch\n"))
        await ui.press("ctrl+s")
        await ui.sees("Add 'gone'")
        assert "the latch" in by_file("gone.md")["description"] and not draft_files()
        await ui.press("n", "enter", "x", "escape", "d")
        assert not draft_files()
        await ui.press("n", "enter", "x", "escape", "l")
        await ui.sees("1 draft")
        await ui.press("ctrl+r", "2", "d")
        await ui.no_longer_sees("1 draft")
    assert not draft_files()


async def test_combined_text_survives_another_key_and_the_end_of_the_app(home):
    folder = claude_folder(home)
    write_memory(
        folder,
        "bedding",
        "Change the ferrets' bedding with straw. Pine shavings harm them.",
        "Ferret bedding is straw, not pine shavings",
        "feedback",
    )
    write_memory(
        folder,
        "straw",
        "The ferrets get straw, never pine shavings.",
        "Not pine shavings for ferret bedding; use straw",
        "feedback",
    )
    async with opened() as ui:
        await ui.press("D")
        await ui.sees("0 of 1 decided")
        await ui.press(*"cWeekly. ", "ctrl+s", "x")
        await ui.sees("Discard your text?")
        await ui.press("enter")
        await ui.sees("combine: ")
    async with opened() as ui:
        await ui.press("ctrl+r", "enter")
        await ui.sees("Edit the text that will be kept", "Weekly. ")
        await ui.press("ctrl+s")
        await ui.sees("combine: ")
        await ui.press("ctrl+s")
        await ui.sees("u undoes it")
    (memory,) = ok("list")
    assert ok("show", memory["id"])["body"].startswith("Weekly. ") and not draft_files()


async def test_half_typed_settings_wait_and_valid_ones_apply(home, monkeypatch):
    monkeypatch.setattr("memtui.engine.watching.watcher.POLL_SECONDS", 0.05)
    monkeypatch.setattr("memtui.tui.app.SETTINGS_SECONDS", 0.05)
    write_memory(claude_folder(home), "hutch")
    (config := Path(own_folders().config_file)).parent.mkdir(parents=True)
    async with opened() as ui:
        config.write_text('layout = "hid')
        await ui.sees("last valid")
        await ui.press("z")
        assert config.read_text() == 'layout = "hid' and ui.app.is_running
        config.write_text('layout = "hidden"\n[keys]\nedit = "x"')
        await ui.sees("x edit")
        assert ui.browser.has_class("layout-hidden")


def private_note(home):
    path = write_memory(claude_folder(home), "health", "My zebrafish diagnosis.", "What the axolotl clinic said")
    path.write_text(path.read_text().replace("---\n", "---\nsensitive: true\n", 1))
    return path


def is_private(path):
    served = run("context", "--agent", "codex", "--query", "zebrafish diagnosis").out
    return "sensitive: true" in path.read_text() and "zebrafish" not in served and "axolotl" not in served


async def test_save_as_new_keeps_the_sensitive_mark(home):
    path = private_note(home)
    async with opened() as ui:
        await ui.type("eNew: ")
        path.unlink()
        path.with_name("MEMORY.md").write_text("")
        await ui.press("ctrl+s")
        await ui.sees("Save as new")
        await ui.press("y")
        await ui.sees("New sensitive memory in")
        await ui.press("enter", "ctrl+s")
        await ui.sees("Add 'health'")
    assert is_private(path) and "axolotl" not in path.with_name("MEMORY.md").read_text()


@pytest.mark.parametrize("is_old_draft", [False, True])
async def test_a_recovered_draft_keeps_the_sensitive_mark(home, is_old_draft):
    path = private_note(home)
    memory = by_file("health.md")["id"]
    assert run("edit", memory, "--type", "typo", "--body-file", "-", stdin="A zebrafish diagnosis, again.").code
    if is_old_draft:  # it does not hold the mark, but the trash does
        (subject,) = (file for file in draft_files() if file.suffix == ".json")
        subject.write_text(json.dumps(json.loads(subject.read_text())[:5]))
        ok("rm", memory)
    else:
        path.unlink()
    async with opened() as ui:
        await ui.press("ctrl+r", "enter")
        await ui.sees("New sensitive memory in")
        await ui.press("enter", "ctrl+s")
        await ui.sees("Add 'health'")
    assert is_private(path)
