"""Whatever is pressed, clicked or resized: no crash, the cursor is on screen, and the preview is the cursor's."""

import os
import random

import pytest

from memtui.demo import sample_home
from memtui.tui import keys
from memtui.tui.screens.list_detail import SplitScreen
from memtui.tui.widgets.rows import Rows
from tests.tui.driver import opened

SEEDS = int(os.environ.get("MEMTUI_TEST_SEEDS", "1"))
STEPS = 120
SIZES = [(80, 24), (120, 40), (200, 50), (109, 30), (150, 26), (60, 18)]
MOVING = ["j", "j", "k", "down", "up", "g", "G", "pagedown", "pageup", "tab", "enter", "escape", "escape"]
# These quit, or reach outside the scratch home: the clipboard, a download, another program.
LEFT_OUT = {"q", "y", "S", "E", "I"}


def offered(screen):
    own = getattr(screen, "KEYS", ())
    listed = keys.MAIN if getattr(screen, "view", "") == "memories" else (*own, *keys.KEYS["Views"])
    return [name for key in listed for name in key.keys.split(",") if name not in LEFT_OUT]


def shows_cursor(ui):
    lists = [rows for rows in ui.app.screen.query(Rows) if rows.count and rows.size.height and rows.region.area]
    lines = ui.screen.split("\n")
    return all(
        rows.top <= rows.cursor < rows.top + rows.size.height
        and (ui.app._notifications or "▌" in lines[rows.content_region.y + rows.cursor - rows.top])
        for rows in lists
    )


def shows_its_preview(ui):
    screen = ui.app.screen
    if screen is ui.browser:
        return screen.preview.memory == screen.listing.at(screen.rows.cursor)
    if not isinstance(screen, SplitScreen) or screen.item is None or not screen.page.size.width:
        return True
    console = ui.app.console
    lines = console.render_lines(screen.describe(screen.item), console.options.update(width=screen.page._room()))
    # Only the first line, which names the item: further down, a page may tell the time.
    return screen.page.text.partition("\n")[0] == "".join(part.text for line in lines[:1] for part in line).rstrip()


@pytest.mark.parametrize("seed", range(SEEDS))
async def test_random_keys_clicks_and_resizes(seed):
    chance, done = random.Random(seed), []
    with sample_home() as project:
        async with opened(chance.choice(SIZES), project) as ui:
            for _ in range(STEPS):
                roll = chance.random()
                if roll < 0.06:
                    done.append(chance.choice(SIZES))
                    await ui.pilot.resize_terminal(*done[-1])
                elif roll < 0.12:
                    # Not on the last line, whose keys include those that are left out.
                    done.append((chance.randrange(ui.app.size.width), chance.randrange(ui.app.size.height - 1)))
                    await ui.pilot.click(offset=done[-1])
                else:
                    done.append(chance.choice(MOVING if roll < 0.55 else offered(ui.app.screen)))
                    await ui.press(done[-1])
                try:
                    await ui.until(lambda: ui.app.is_running and shows_cursor(ui) and shows_its_preview(ui))
                except AssertionError as error:
                    error.add_note(f"After {done}")
                    raise
