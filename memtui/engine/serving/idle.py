"""What follows an agent's turn, in a process of its own: the history and, once it is quiet, extraction and a dream."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from memtui.config import load_settings, own_folders, private_file
from memtui.engine.core import Engine
from memtui.engine.serving.ledger import Ledger
from memtui.errors import EXPECTED
from memtui.memory import iso
from memtui.search.selection import Selection
from memtui.storage.records import Records

QUIET_SECONDS = 10
LAST_RUN = Records[dict[str, Any]]("idle-run")


def schedule(engine: Engine, *, at_once: bool) -> None:
    """Each turn starts a process that waits. Only the one that no later turn has overtaken does the work."""
    ticket = os.urandom(8).hex()
    Ledger(engine.folders).keep({f"idle {engine.here}": ticket})
    _start(engine.here, ticket, str(0 if at_once else QUIET_SECONDS))


def record_soon(engine: Engine) -> None:
    """Have a process of its own record the history, so that the agent does not wait for that."""
    _start(engine.here)


def _start(*arguments: str) -> None:
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    subprocess.Popen(
        [sys.executable, "-P", "-m", __name__, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"MEMTUI_DISABLE": "1"},
        **detached,
    )


def work(engine: Engine, project: str | None, cancelled: Callable[[], bool] = lambda: False) -> None:
    """Extraction, then the dream if it is due. No model is called unless `on_idle` names an agent."""
    from memtui.engine import dreams, extraction, history
    from memtui.engine.serving.feeding import feed_harnmem

    settings, selection = engine.settings, Selection(project)
    problems: list[str] = []

    def extract() -> None:
        if settings.on_idle and settings.model_for("extract"):
            report = extraction.extract(
                engine, selection, unattended=True, agents=settings.on_idle, cancelled=cancelled
            )
            problems.extend(report.errors)

    def dream() -> None:
        # A dream without the chosen model would put off the next one that has it.
        if settings.on_idle or not settings.model_for("dream"):
            model = settings.model_for("dream")
            report = dreams.dream(engine, selection, unattended=True, model=model, if_due=True, cancelled=cancelled)
            problems.extend(report.errors)

    for step in (engine.refresh, lambda: history.record(engine), lambda: feed_harnmem(engine, project), extract, dream):
        try:
            if not cancelled():
                step()
        except EXPECTED as error:
            problems.append(str(error))
    engine.state.keep(LAST_RUN, {"last": {"time": iso(time.time()), "project": project, "errors": problems}})


def sync_if_asked(folder: str | None = None) -> None:
    """Sync if the settings ask for it. A failure is kept for `status` and the app."""
    with suppress(*EXPECTED):
        settings = load_settings(own_folders())
        if settings.sync_in_background and settings.sync_remote:
            from memtui.engine.syncing import sync

            sync(Engine("sync", folder))


def idle_status(engine: Engine) -> dict[str, Any]:
    """`last_run` is None, or has time, project and errors."""
    return {"agents": list(engine.settings.on_idle), "last_run": engine.state.record(LAST_RUN, "last")}


def in_background(project: str, ticket: str = "", seconds: str = "0") -> None:
    """Record the history, count use and sync at once and, with a ticket, do the rest after that many quiet seconds."""
    from filelock import FileLock

    from memtui.engine import history, usage

    with suppress(*EXPECTED):  # `work`, or the next command, meets the same error and reports it
        engine = Engine("idle", project)
        history.catch_up(engine)
        usage.catch_up_alone(engine)
    sync_if_asked(project)
    if not ticket:
        return
    time.sleep(float(seconds))
    engine = Engine("idle", project)
    with FileLock(private_file(engine.folders.data, "idle.lock"), timeout=2 * engine.settings.timeout, mode=0o600):
        if Ledger(engine.folders).note(f"idle {project}") == ticket:
            work(engine, project)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # the agent is at work meanwhile
    in_background(*sys.argv[1:])
