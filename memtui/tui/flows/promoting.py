"""Move memories into a file of standing instructions."""

import asyncio
import os

from memtui.changes.promotion import headings_in
from memtui.engine import promotion
from memtui.engine.describe import named
from memtui.file_state import text_in
from memtui.markdown.links import loose
from memtui.memory import Memory
from memtui.registry import INSTRUCTION_FILES
from memtui.tui.flows.organising import change_targets
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt


async def promote(browser: Browser) -> None:
    memories = browser.targets
    if target := await pick_target(browser, memories):
        await change_targets(browser, promotion.promote(browser.engine, memories, *target), ask=True)


async def pick_target(browser: Browser, memories: list[Memory]) -> tuple[str, str] | None:
    """Ask for the file and the heading that these memories go to. None if the user cancels."""
    for memory in memories:
        promotion.require_promotable(memory)
    if (path := await _pick_file(browser, memories)) and (heading := await _pick_heading(browser, path)) is not None:
        return path, heading
    return None


async def _pick_file(browser: Browser, memories: list[Memory]) -> str | None:
    engine = browser.engine
    projects = {memory.project for memory in memories if memory.project}
    has_one_folder = len(projects) == 1 and os.path.isdir(*projects)
    start = engine.folder if has_one_folder else browser.listing.place.project or engine.folder
    top = promotion.project_folder(engine, memories if has_one_folder else [], start)
    choices = [
        Choice(found.shown, found.path, _readers(found))
        for found in await asyncio.to_thread(promotion.candidates, engine, top)
    ]
    other = Choice("Another file…", "", "such as a new rules file")
    if (chosen := await browser.app.ask(Picker(f"Promote {named(memories)} to", [*choices, other]))) is None:
        return None
    file: str | None = chosen.value
    if not file:
        own = INSTRUCTION_FILES.get(memories[0].store)
        rules = next((name for name in own.project if "*" in name), "") if own else ""
        suggested = rules.replace("*", loose(memories[0].title)[:40].replace("/", "-"))
        file = await browser.app.ask(Prompt("Promote to", f"A path from {top}, or from ~.", suggested))
    return file and promotion.target(engine, [], file, top)


def _readers(file: promotion.Candidate) -> str:
    return (", ".join(file.agents) or "not loaded at the start") if os.path.exists(file.path) else "a new file"


async def _pick_heading(browser: Browser, path: str) -> str | None:
    """Return nothing for a heading of each memory's own, and None if the user cancels."""
    present = headings_in(text_in(path))
    choices: list[Choice[str | None]] = [Choice("Its own heading", "", "at the end"), Choice("A new heading…", None)]
    choices += [Choice(f"{'#' * level} {heading}", heading) for level, heading in present]
    if (chosen := await browser.app.ask(Picker(f"Where in {os.path.basename(path)}?", choices))) is None:
        return None
    if chosen.value is None:
        return await browser.app.ask(Prompt("A new heading", "It goes at the end of the file."))
    return chosen.value
