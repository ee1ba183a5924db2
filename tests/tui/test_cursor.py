"""The row that keys act on is always on screen."""

import pytest
from textual.events import MouseScrollDown

from memtui.testing import ok
from memtui.tui.widgets.event import wording
from tests.support import claude_folder, write_memory
from tests.tui.driver import opened

SIZES = [(80, 24), (120, 40), (200, 50)]


@pytest.fixture
def crowded(home):
    folder = claude_folder(home)
    for number in range(130):
        write_memory(folder, f"kiln{number:03}", f"Shelf {number}.")


async def shows_cursor(ui, row):
    await ui.until(lambda: any("▌" in line and row() in line.rpartition("▌")[2] for line in ui.screen.split("\n")))


@pytest.mark.parametrize("layout", ["auto", "below", "beside", "hidden"])
async def test_in_every_layout_and_size(crowded, monkeypatch, layout):
    monkeypatch.setenv("MEMTUI_LAYOUT", layout)
    async with opened(SIZES[-1]) as ui:
        for size in SIZES:
            await ui.pilot.resize_terminal(*size)
            for keys in ([], ["g", *"j" * 55], ["pageup"], ["G"]):
                await ui.press(*keys)
                await shows_cursor(ui, lambda: ui.browser.current.title)


async def test_the_wheel_takes_it_along(crowded):
    async with opened(SIZES[0]) as ui:
        for _ in range(9):
            ui.browser.rows.post_message(MouseScrollDown(ui.browser.rows, 2, 2, 0, 1, 0, False, False, False))
        await ui.until(lambda: ui.browser.rows.top == 27)
        await shows_cursor(ui, lambda: ui.browser.current.title)


async def test_in_a_picker_that_shrinks_and_in_the_trash(crowded):
    ok("rm", *(memory["id"] for memory in ok("list", "--sort", "title")[70:]))
    async with opened(SIZES[-1]) as ui:
        await ui.press("L")
        await ui.press(*["down"] * 70)
        await ui.pilot.resize_terminal(*SIZES[0])
        await shows_cursor(ui, lambda: "kiln069" if ui.browser.current.title != "kiln069" else "kiln068")
        await ui.press("escape", "t")
        await ui.press("G")
        await shows_cursor(ui, lambda: wording(ui.app.screen.item)[1])


async def test_a_reload_just_after_a_key_does_not_take_the_cursor_back(home):
    folder = claude_folder(home)
    for name in "abcd":
        write_memory(folder, name)
    async with opened() as ui:
        await ui.press("j")
        ui.browser.rows.action_step(1)  # its message still waits when the watcher's reload runs
        ui.browser.reload()
        await ui.press("j")
        assert ui.browser.rows.cursor == 3
