"""The headline, the project list's signs and the first run."""

import psutil

from tests.support import append, claude_folder, write_memory
from tests.tui.driver import opened


def overflowing(home, project="work/shop"):
    folder = claude_folder(home, project)
    for number in range(203):
        append(folder / "MEMORY.md", f"- Shelf {number} holds jar {number * 7}.\n")
    return folder


async def test_the_first_screen_says_what_loads_what_does_not_and_what_waits(home):
    index = overflowing(home) / "MEMORY.md"
    (home / "work/shop/CLAUDE.md").write_text("Knead the dough well.\n" * 8000)
    async with opened((80, 24)) as ui:
        await ui.sees("Claude Code loads 45k tokens · 3 memories never load · 1 to decide: i", "i Inbox 1")
        await ui.click("3 memories never")
        await ui.until(lambda: ui.app.screen.view == "context")
        index.write_text("- One jar.\n" + "\n" * 98 + "- Two jars.\n")
        await ui.sees("Claude Code loads 44k tokens · index 50% full", "[Claude Code: 44k]")


async def test_the_project_list_shows_which_projects_need_attention(home):
    overflowing(home, "work/cellar")
    append(claude_folder(home, "work/mill") / "MEMORY.md", "- [Gone](gone.md) — it was here\n- A fact.\n")
    write_memory(claude_folder(home), "oven")
    async with opened((200, 50)) as ui:
        await ui.sees("!1   203", "•1     1", "nothing to decide")
        await ui.press("p")
        await ui.sees("!1 to decide · ~/work/cellar", "•1 to decide · ~/work/mill")


async def test_a_first_run_explains_itself_once_and_takes_no_keys(home):
    overflowing(home)
    async with opened((80, 24), first_run=True) as ui:
        await ui.sees("what your coding agents remember about shop", "Next: i opens the Inbox, where 1 thing waits")
        await ui.press("j")
        assert ui.browser.rows.cursor == 1 and "Next:" in ui.screen
        await ui.press("escape")
        await ui.no_longer_sees("Next:")
    async with opened((80, 24), first_run=True) as ui:
        await ui.sees("1 to decide")
        assert "Next:" not in ui.screen


async def test_nothing_is_said_to_load_where_memory_is_switched_off(home):
    write_memory(claude_folder(home), "oven")
    (home / ".claude/settings.json").write_text('{"autoMemoryEnabled": false}')
    async with opened() as ui:
        await ui.sees("memory is switched off", "Loads", " off ")
        await ui.press("w")
        await ui.sees("Loads off")


async def test_a_large_home_is_counted_in_a_second_process_that_ends_with_the_app(home, monkeypatch):
    monkeypatch.setattr("memtui.tui.attention_worker.FEW_MEMORIES", 0)
    index = overflowing(home) / "MEMORY.md"
    before = set(psutil.Process().children())
    async with opened((80, 24)) as ui:
        await ui.sees("1 to decide: i")
        (counter,) = set(psutil.Process().children()) - before
        write_memory(index.parent, "late", "The jars are blue.")
        await ui.sees("2 to decide: i")
    assert not counter.is_running()
