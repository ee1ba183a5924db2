"""Record the README's animation from the demo: python -m screenshots.record

It needs Pillow, librsvg's `rsvg-convert` and the font Fira Code.
"""

import asyncio
import os
import subprocess
from io import BytesIO

from PIL import Image

from memtui.demo import sample_home
from screenshots.make import FOLDER, play
from tests.tui.driver import opened

SIZE, WIDTH_IN_PIXELS = (110, 30), 1200
# The caption, the seconds for which it stays, then steps as in `make.SHOTS`.
SCENES = (
    ("memtui --demo: the index is 102% full, so 6 memories never load", 4, "to decide", "Holds live"),
    ("B shows what the agent loads, and what that costs", 3, ["B"], "At the start"),
    ("The agent stops reading before the newest notes", 3.5, ["G", *["up"] * 7], "Quiet hours"),
    ("D dreams, and proposes to archive the finished work", 3.5, ["escape", "D"], "ctrl+s applies"),
    ("z shows a proposal with its evidence and its diff", 3.5, ["z"], "MEMORY.md changed"),
    ("A accepts the routine fixes. Nothing is written yet", 3.5, ["z", "A"], "over 40%"),
    ("ctrl+s applies them as one change, and the whole index loads", 4, ["ctrl+s"], "all of it loads", "22% full ·"),
    ("u undoes it, to the byte", 3.5, ["escape", "u"], "Undo:", "102% full ·"),
)


async def record(project):
    """Return each scene as an SVG, with its caption in the window's title bar."""
    pictures = []
    async with opened(SIZE, project) as ui:
        for number, (caption, _, *steps) in enumerate(SCENES, 1):
            await play(ui, steps)
            pictures.append(ui.app.export_screenshot(title=f"{number}/{len(SCENES)} · {caption}"))
    return pictures


def frame(svg):
    """librsvg drops leading spaces and ignores `textLength`, so the font's size is set to match the cells."""
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1).replace("font-size: 20px", "font-size: 19.83px")
    command = ["rsvg-convert", "--width", str(WIDTH_IN_PIXELS), "--background-color", "#292929"]
    png = subprocess.run(command, input=svg.encode(), capture_output=True, check=True).stdout
    return Image.open(BytesIO(png)).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with sample_home() as project:
        first, *rest = map(frame, asyncio.run(record(project)))
    durations = [int(seconds * 1000) for _, seconds, *_ in SCENES]
    first.save(FOLDER / "tour.gif", save_all=True, append_images=rest, duration=durations, loop=0)
