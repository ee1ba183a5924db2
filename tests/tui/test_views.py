"""Going from view to view."""

import os

from memtui.config import own_folders
from memtui.testing import ok
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened


async def test_keys_and_clicks_lead_to_each_view_and_escape_leads_home(home):
    write_memory(claude_folder(home), "oven")
    async with opened((80, 24)) as ui:
        await ui.sees("Memories", "i Inbox", "B Context", "H Activity")
        seen = []
        for key in ("]", "]", "]", "]", "[", "i", "B", "H", "H", "escape", "escape"):
            await ui.press(key)
            seen.append(ui.app.screen.view[0])
        assert "".join(seen) == "icamaicaamm" and ui.app.screen_stack == [ui.browser]
        for label, view in (("Context", "context"), ("Inbox", "inbox"), ("Memories", "memories")):
            await ui.click(label)
            await ui.until(lambda view=view: ui.app.screen.view == view)


async def test_the_project_can_be_changed_in_any_view(home):
    write_memory(claude_folder(home, "work/mill"), "grain")
    write_memory(claude_folder(home), "oven")
    async with opened() as ui:
        await ui.type("Bpmill\n")
        await ui.sees("~/work/mill")
        assert ui.app.screen.view == "context"
        await ui.press("escape")
        await ui.sees("grain")


async def test_a_chosen_key_wins_over_the_action_that_usually_has_it(home):
    write_memory(claude_folder(home), "oven")
    os.makedirs(own_folders().config, exist_ok=True)
    append(own_folders().config_file, '[keys]\nedit = "i"\nwhat_loads = "f3"\n')
    async with opened() as ui:
        await ui.sees("^p Inbox", "f3 Context")
        await ui.press("i")
        await ui.sees("Edit oven")
        await ui.press("escape", "H", "f3")
        assert ui.app.screen.view == "context"


async def test_undo_asks_before_it_reaches_into_another_project(home):
    grain = write_memory(claude_folder(home, "work/mill"), "grain")
    oven = write_memory(claude_folder(home), "oven")
    write_memory(claude_folder(home), "till")
    ok("rm", by_file("grain.md")["id"])
    ok("rm", by_file("oven.md")["id"])
    async with opened() as ui:
        await ui.press("u")
        assert oven.exists()
        await ui.press("u")
        await ui.sees("Undo this?", "Trash 'grain'", "in another project", "u undo · enter or esc cancel")
        await ui.press("enter")
        assert not grain.exists()
        await ui.press("u", "u")
        assert grain.exists()


def test_a_project_does_not_take_in_the_instructions_of_one_with_a_longer_name(home):
    claude_folder(home, "work/shop2")
    (home / "work/shop2/CLAUDE.md").write_text("# Rules\n\nSweep up.\n")
    ok("edit", ok("list", "--store", "instructions")[0]["id"], "--name", "Habits")
    claude_folder(home)
    assert ok("log", "--project", ".") == [] and len(ok("log", "--project", "../shop2")) == 1
