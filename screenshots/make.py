"""Redraw the screenshots from the demo: python -m screenshots.make"""

import asyncio
import os
from pathlib import Path

from memtui.demo import sample_home
from tests.tui.driver import opened

FOLDER = Path(__file__).parent
WIDE, MEDIUM, SMALL = (170, 32), (110, 30), (80, 24)
# name: size, then steps. A list is keys to press, and a text is what to wait for.
SHOTS = {
    "browse": (WIDE, "links to"),
    "start": (MEDIUM, "Holds live"),
    "search": (SMALL, [*"/refnd retry"], "read as"),
    "edit": (SMALL, [*"/refnd retry"], "read as", ["escape", "e"], "Index line"),
    "context": (MEDIUM, ["B"], "At the start"),
    "cut-off": (MEDIUM, ["B"], "At the start", ["G", *["up"] * 7], "Quiet hours"),
    "inbox": (MEDIUM, ["i"], "A accepts"),
    "accepted": (MEDIUM, ["D"], "ctrl+s applies", ["A"], "over 40%"),
    "activity": (MEDIUM, ["H"], "since you last looked"),
    "trash": (SMALL, ["t"], "restore"),
    "triage": (SMALL, ["w", " ", " "], "left of"),
    "conversation": (SMALL, ["c"], "car deck"),
    "recall": (MEDIUM, ["W"], "Given at the start"),
}


async def play(ui, steps):
    """Take the steps, and let the screen come to rest."""
    for step in steps:
        await (ui.sees(step) if isinstance(step, str) else ui.press(*step))
    await asyncio.sleep(0.6)


async def draw(project, size, *steps):
    async with opened(size, project) as ui:
        await play(ui, ("to decide", *steps))
        return ui.app.export_screenshot(title="memtui")


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    for name, shot in SHOTS.items():
        with sample_home() as project:
            (FOLDER / f"{name}.svg").write_text(asyncio.run(draw(project, *shot)), "utf-8")
