"""What the rows say, and that they stay where they are."""

import os

import pytest

from memtui.memory import Memory
from memtui.search.list_fields import readable_title
from memtui.testing import ok
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened

NAMES = [f"pot{number:02}" for number in range(30)]


@pytest.fixture
def folder(home):
    folder = claude_folder(home)
    for number, name in enumerate(NAMES):
        os.utime(write_memory(folder, name, f"Clay {'x' * number}"), (1.6e9 - number,) * 2)
    return folder


def listed(ui):
    return [ui.browser.listing.at(index).title for index in range(ui.browser.rows.count)]


def line_with(ui, text):
    return next(line for line in ui.screen.split("\n") if text in line)


@pytest.mark.parametrize(
    ("name", "line", "title"),
    [
        ("feedback_slow_cooling", None, "Slow cooling"),
        ("feedback-slow-cooling", "- [Let it cool](a.md) — why", "Let it cool"),
        ("slow-cooling", "- [a.md](a.md)", "Slow cooling"),
        ("slow-cooling", "- [Other](data.md), [Cooling](a.md)", "Cooling"),
        ("user-profile", None, "User profile"),
        ("session_2024-01-02_first-firing", None, "First firing"),
        ("crack-2024-01-02", None, "Crack 2024-01-02"),
        ("Use kiln_2 for bisque", None, "Use kiln_2 for bisque"),
    ],
)
def test_a_title_is_readable(name, line, title):
    assert readable_title(Memory("1", "claude", "r", "r/a.md", "project", None, name, 0, index_line=line)) == title


async def test_columns_are_labelled_and_come_when_they_differ(home, folder):
    async with opened() as ui:
        assert line_with(ui, "Title").strip("│ ").split() == ["Title", "Description", "Size", "Age▴"]
        append(folder / "MEMORY.md", "## Firing\n- Cone six is enough\n")
        write_memory(home / "work/shop/.claude/agent-memory/potter", "wheel", kind="user", indexed=False)
        await ui.sees("32 memories")
        await ui.click("Title")
        await ui.sees("§ Firing", "Type", "Agent", "Loads")
        assert "Cone six is enough" in line_with(ui, "§ Firing")
        await ui.click("Title")
        await ui.sees("potter", "unindexed")
        assert listed(ui)[0] == "wheel"


async def test_no_change_moves_a_row(folder):
    async with opened((80, 24)) as ui:
        await ui.press(*"j" * 15)
        rows = ui.browser.rows
        place = rows.cursor, rows.top
        await ui.press("e", "x", "ctrl+s")
        await ui.sees("undoes it")
        append(folder / "pot20.md", "An agent's line.\n")
        await ui.until(lambda: "agent" in ui.browser.listing.at(20).body)
        await ui.press("escape")
        assert (listed(ui), (rows.cursor, rows.top)) == (NAMES, place)
        await ui.press("k", "k", " ", " ", " ", "k", "d", "t")
        await ui.sees("27 memories")
        assert (ui.browser.current.title, rows.cursor - rows.top) == ("pot16", place[0] - place[1] - 1)
        await ui.press("u")
        await ui.sees("30 memories")
        assert (listed(ui), ui.browser.current.title) == (NAMES, "pot16")
        await ui.press("s", "1", "s", "1")
        assert listed(ui)[:2] == ["pot20", "pot15"]


async def test_results_are_sorted_and_filters_are_offered(folder):
    async with opened() as ui:
        await ui.type("/clay\ns7")
        assert listed(ui) == NAMES[::-1]
        await ui.press("escape")
        await ui.type("ftitle:\npot1\n")
        assert listed(ui) == NAMES[19:9:-1]
        await ui.type("funreviewed\n")
        await ui.sees("title:pot1 is:unreviewed", "10 of 30")
        await ui.type("/is:pined")
        await ui.sees("Did you mean is:pinned?")


async def test_marks_reach_retyping_links_and_renaming(folder):
    async with opened() as ui:
        await ui.press(" ", " ")
        await ui.sees("Y type")
        await ui.press("Y", "2", "r")
        await ui.sees("Retype 2 memories", "undoes it")
        await ui.press("g", " ", " ")
        await ui.type("Lpot05\n1")
        await ui.sees("Link 2 memories")
        await ui.press("g", " ", " ")
        await ui.type("rcup\nmug\n")
        await ui.until(lambda: listed(ui)[:3] == ["cup", "mug", "pot02"] and not ui.browser.marks)
    assert sorted(memory["title"] for memory in ok("list", "--type", "feedback")) == ["cup", "mug"]
    assert len(ok("show", by_file("pot05.md")["id"])["links"]) == 2
