"""One key for each memory."""

import os

import pytest

from memtui.testing import ok, snapshot
from tests.support import append, claude_folder, write_memory
from tests.tui.driver import opened


def fill(home, count):
    folder = claude_folder(home)
    for number in range(count):
        os.utime(write_memory(folder, f"pot{number:02}", f"Clay number {number}."), (1.6e9 - number,) * 2)
    return folder


def found(query):
    return sorted(int(memory["title"][3:]) for memory in ok("search", query, "--limit", 99, "--store", "claude"))


async def leave(ui):
    await ui.press("escape")
    await ui.until(lambda: ui.app.screen is ui.browser)


async def test_keys_typed_ahead_each_decide_one_memory(home):
    fill(home, 20)
    async with opened((80, 24)) as ui:
        await ui.press("w", *" bAdn" * 4, *"dd")  # the last two come after the end
        await ui.sees("4 left of 20", "4 memories will come up next time")
        await leave(ui)
    assert found("is:parked clay") == [1, 6, 11, 16]
    assert found("is:archived") == [2, 7, 12, 17]
    assert sorted(memory["title"] for memory in ok("trash")) == ["pot03", "pot08", "pot13", "pot18"]
    assert found("is:unreviewed clay") == [4, 9, 14, 19]


async def test_it_resumes_and_a_changed_memory_comes_again(home):
    folder = fill(home, 3)
    before = snapshot(folder)
    async with opened((80, 24)) as ui:
        await ui.press("w")
        await ui.sees("3 left of 3", "Loads yes", "Size", "Clay number 0.", "space keep", "C promote", "esc back")
        await ui.press(" ", " ")
        await leave(ui)
    assert snapshot(folder) == before
    async with opened() as ui:
        await ui.press("w")
        await ui.sees("1 left of 3", "Clay number 2.")
        await ui.press(" ")
        await leave(ui)
        await ui.press("w")
        await ui.sees("Nothing to review")
    append(folder / "pot01.md", "More.\n")
    assert found("is:unreviewed") == [1]


@pytest.mark.parametrize("keys", [" u", "bdAuuu", "dudu", "AnbuAuuuu"])
async def test_undo_walks_back_to_the_byte(home, keys):
    folder = fill(home, 4)
    before = snapshot(folder)
    async with opened() as ui:
        await ui.press("w", *keys)
        await ui.sees("4 left of 4", "Clay number 0.")
        await leave(ui)
    assert {name: file for name, file in snapshot(folder).items() if file} == before
    assert found("is:unreviewed") == [0, 1, 2, 3]


async def test_promote_asks_once_and_an_edit_counts_as_a_review(home):
    fill(home, 4)
    (home / "work/shop/CLAUDE.md").write_text("# Shop\n")
    async with opened() as ui:
        await ui.press("w", "C")
        await ui.sees("CLAUDE.md")
        await ui.press("enter")
        await ui.sees("Its own heading")
        await ui.press("enter")
        await ui.sees("Loaded at the start by Claude Code", "+ Clay number 0.")
        await ui.press("y", "C", "e")
        await ui.sees("Edit pot02")
        await ui.press("x", "ctrl+s")
        await ui.sees("1 left of 4", "1 edited · 2 promoted")
        await leave(ui)
    text = (home / "work/shop/CLAUDE.md").read_text()
    assert "Clay number 0." in text and "Clay number 1." in text
    assert found("is:unreviewed") == [3]


async def test_what_someone_changed_after_it_was_shown_is_not_trashed(home):
    folder = fill(home, 2)
    async with opened() as ui:
        await ui.press("w")
        await ui.sees("Clay number 0.")
        append(folder / "pot00.md", "An agent's line.\n")
        await ui.press("d")
        await ui.sees("1 failed", "changed by someone else")
        await leave(ui)
    assert found("is:unreviewed") == [0, 1]


async def test_a_fact_that_went_with_an_earlier_decision_is_still_found(home):
    folder = claude_folder(home)
    write_memory(folder, "kiln", indexed=False)
    append(folder / "MEMORY.md", "- Fire slowly: see `kiln.md` for the steps\n")
    async with opened() as ui:
        await ui.press("w", "b", "d")
        await leave(ui)
    assert [memory["title"][:11] for memory in ok("trash")] == ["Fire slowly"]
