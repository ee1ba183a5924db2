"""Running a store's own index command, which a change has made due."""

import asyncio
import shutil
import subprocess
from functools import partial

from memtui.engine.describe import tilde
from memtui.errors import MemtuiError
from memtui.shell import command_line
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question
from memtui.tui.styles import plain


async def run_follow_up(browser: Browser) -> None:
    app = browser.app
    if not app.follow_ups:
        raise MemtuiError("No store's own index is waiting to be updated.")
    reason, command, folder = app.follow_ups[0]
    if not await app.ask(
        Question("Run this?", plain(f"{reason}\n\nIn {tilde(folder)}:\n{command_line(command)}"), "Run")
    ):
        return
    if (program := shutil.which(command[0])) is None:
        raise MemtuiError(f"{command[0]} is not installed here. Its own plugin will catch up at the next session.")
    app.show_activity(f"running {command[0]}")
    run = partial(subprocess.run, [program, *command[1:]], cwd=folder, input="", capture_output=True, errors="replace")
    try:
        result = await asyncio.to_thread(run)
    finally:
        app.show_activity("")
    if result.returncode:
        raise MemtuiError(f"{command[0]} failed, though your change is saved: {result.stderr[-2000:]}")
    app.follow_ups.pop(0)
    app.tell(f"{command[0]} is up to date.")
