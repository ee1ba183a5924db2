"""Removing a memory or a secret for good."""

import asyncio
from functools import partial

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.engine import purge as purging
from memtui.engine.describe import named, tilde
from memtui.memory import Memory
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question
from memtui.tui.styles import message, plain, shortened

LISTED = 30
TEXT_ONLY = "wherever it is; the rest stays"


async def purge(browser: Browser) -> None:
    app, memories = browser.app, browser.targets
    found = await asyncio.to_thread(lambda: [secret for m in memories[:LISTED] for secret in purging.secrets_in(m)])
    choices: list[Choice[list[Memory] | str]] = [
        Choice(f"The secret {secret[:4]}…", secret, TEXT_ONLY) for secret in dict.fromkeys(found)
    ]
    choices += [
        Choice(f"All of {named(memories)}", memories, "with every version"),
        Choice("Other text", "", TEXT_ONLY),
    ]
    if (choice := await app.ask(Picker("Purge for good", choices))) is None:
        return
    if target := choice.value or await app.ask(Prompt("Purge a text", "The exact text to remove everywhere:")):
        await confirm_and_purge(browser, target)


async def confirm_and_purge(browser: Browser, target: list[Memory] | str) -> bool:
    """Return False if the user declines."""
    app, engine = browser.app, browser.engine
    trial = await app.write(partial(purging.purge, engine, target, dry_run=True))
    what = f"the text {target[:4]}…" if isinstance(target, str) else named(target)
    files = [shortened(tilde(path), 68) for path in trial.files]
    warning = f"Remove {what} from the stores, trash, history, journal and cache. This cannot be undone."
    if not await app.ask(Question("Purge for good?", _report(warning, trial, "Files that change", files), "Purge")):
        return False
    app.show_activity("purging")
    try:
        done = await asyncio.to_thread(purging.purge, engine, target)
        browser.marks.clear()
        browser.reload()
        done.plan.notes += app.keep_follow_ups(done.plan)
        app.show_activity("searching transcripts")
        transcripts = await asyncio.to_thread(purging.transcripts_holding, engine, done)
    finally:
        app.show_activity("")
        app.catch_up()
    outcome = f"{done}{'' if transcripts else ' No transcript holds its exact words.'}"
    heading = "Transcripts that still hold it, which memtui never changes"
    await app.ask(Question("Purged", _report(outcome, done, heading, transcripts), cancel="Close"))
    return True


def _report(opening: str, report: purging.Purge, heading: str, paths: list[str]) -> RenderableType:
    parts = [plain(opening, "bold"), *(message(f"! {note}", "warning") for note in report.plan.notes[:LISTED])]
    for title, items in ((heading, paths), ("These say some of the same, and stay", report.holders)):
        if items:
            parts += [Text(), Text(f"{title} ({len(items):,}):"), *(plain(tilde(item), "muted") for item in items)]
    return Group(*parts)
