"""Syncing with the user's other machines."""

import asyncio
from functools import partial

from memtui.engine import syncing
from memtui.engine.sync_messages import first_run, outcome
from memtui.engine.sync_state import is_confirmed, sync_status
from memtui.sync.repository import Address
from memtui.tui import keys
from memtui.tui.base_app import BaseApp
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Prompt, Question
from memtui.tui.styles import message

ASKING = (
    "Sync goes through a private git repository, with your own git and its credentials. "
    "Give the address of an empty one, or of the one that your other machines use."
)
SYNCING = "syncing"


async def sync(browser: Browser) -> None:
    app, engine = browser.app, browser.engine
    if app.activity == SYNCING or not (remote := engine.settings.sync_remote or await app.ask(Prompt("Sync", ASKING))):
        return
    address = Address.of(remote).plain
    if not is_confirmed(engine.state, address):
        trial = await app.write(partial(syncing.sync, engine, remote, dry_run=True))
        if not await app.ask(Question("Sync?", message("\n".join(first_run(address, trial))), "Sync")):
            return
    app.show_activity(SYNCING)
    app.run_worker(app.guarded(_run, app, remote), group="sync")  # a slow network must not hold up the keys


async def _run(app: BaseApp, remote: str) -> None:
    engine = app.engine
    try:
        report = await asyncio.to_thread(syncing.sync, engine, remote, agrees=lambda *_: True)
    finally:
        app.last_sync = sync_status(engine)
        app.show_activity("")
    app.reload()
    app.catch_up()
    first, *more = outcome(report, "Sent", "Received", f"The Inbox ({keys.of('inbox')}) has")
    if report.operations:
        first += app.undo_hint
    said = [first, *(line for line in more if line[0] != " "), *report.notes]
    app.tell("\n".join(line.replace(":", ".") if line.endswith(":") else line for line in said), seconds=10)
