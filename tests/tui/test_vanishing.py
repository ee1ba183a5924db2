"""What the app does when others remove the place that it shows, or the rows that are marked."""

import shutil

from memtui.testing import ok
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened


async def test_the_app_stays_in_a_project_whose_folder_is_deleted(home):
    mill = claude_folder(home, "work/mill")
    for name in ("flour", "stones"):
        write_memory(mill, name)
    write_memory(claude_folder(home), "oven")
    ok("activity")  # the history's first look
    async with opened((80, 24)) as ui:
        await ui.press("p", *"mill", "enter", "space", "space")
        await ui.sees("2 marked")
        shutil.rmtree(mill)
        await ui.sees("A memory folder was deleted", "mill")
        await ui.press("d")
        await ui.sees("The marked rows are gone")
        assert ui.app.place.project == str(home / "work/mill")
    assert ok("log") == []


async def test_a_key_for_vanished_marks_is_refused_once(home):
    folder = claude_folder(home)
    for name in ("flour", "oven", "stones", "yeast"):
        write_memory(folder, name, f"All about {name}.")
    async with opened() as ui:
        await ui.go_to("flour")
        await ui.press("space")
        (folder / "flour.md").unlink()
        await ui.no_longer_sees("1 marked")
        await ui.press("d")
        await ui.sees("The marked rows are gone")
        assert ok("log") == []
        await ui.press("g", "space", "d")  # marks that the user's own key removes hold nothing up
        await ui.sees("u undoes it")
        await ui.press("d")
        await ui.until(lambda: len(ui.browser.listing.ids) == 1)


async def test_a_key_for_vanished_marks_restores_nothing_else(home):
    folder = claude_folder(home)
    for name in ("flour", "oven"):
        write_memory(folder, name)
    append(folder / "MEMORY.md", "- A fact.\n")
    ok("rm", by_file("flour.md")["id"], by_file("oven.md")["id"])
    async with opened() as ui:
        await ui.press("t")
        await ui.sees("2 items")
        marked = ui.app.screen.item.trashed[0].memory.id
        await ui.press("space")
        ok("restore", marked)
        await ui.no_longer_sees("1 marked")
        await ui.press("r")
        await ui.sees("The marked rows are gone")
    assert len(ok("trash")) == 1
