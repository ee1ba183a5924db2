"""Redraw the screenshots from the demo: python -m screenshots.make"""

import asyncio
import os
from pathlib import Path

from memtui.demo import sample_home
from tests.tui.driver import opened

WIDE, MEDIUM, SMALL = (170, 32), (120, 30), (80, 24)
SHOTS = {  # name: size, keys, and what shows once it is ready
    "browse": (WIDE, [], "links to"),
    "small": (SMALL, [], "Holds live"),
    "search": (SMALL, [*"/refnd retry"], "read as"),
    "light": (MEDIUM, ["T", *"/tide", "escape"], "North Quay"),
    "triage": (SMALL, ["w", " ", " "], "left of"),
    "edit": (SMALL, ["e"], "Index line"),
    "trash": (SMALL, ["d", "t"], "restore"),
    "inbox": (MEDIUM, ["i"], "A accepts"),
    "context": (MEDIUM, ["B"], "At the start"),
    "activity": (MEDIUM, ["H"], "since you last looked"),
    "conversation": (SMALL, ["c"], "car deck"),
    "recall": (MEDIUM, ["W"], "Given at the start"),
}


async def draw(project, size, keys, ready):
    async with opened(size, project) as ui:
        await ui.sees("to decide")
        await ui.press(*keys)
        await ui.sees(ready)
        await asyncio.sleep(0.6)
        return ui.app.export_screenshot(title="memtui")


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    for name, shot in SHOTS.items():
        with sample_home() as project:
            (Path(__file__).parent / f"{name}.svg").write_text(asyncio.run(draw(project, *shot)), "utf-8")
