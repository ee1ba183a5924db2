"""What follows an agent's turn, in a process of its own: the history and, once it is quiet, extraction and a dream."""

import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from memtui.config import Settings, load_settings, own_folders, private_file
from memtui.engine.core import Engine
from memtui.engine.project_settings import settings_for
from memtui.engine.serving.processes import detach
from memtui.engine.serving.sessions import Sessions
from memtui.errors import EXPECTED
from memtui.memory import iso
from memtui.search.selection import Selection
from memtui.storage.records import Records

if TYPE_CHECKING:
    from filelock import FileLock

LAST_RUN = Records[dict[str, Any]]("idle-run")


def schedule(engine: Engine, *, at_once: bool) -> None:
    """Start a process that waits for quiet. Only the one that no later turn has overtaken does the work."""
    ticket = os.urandom(8).hex()
    Sessions(engine.folders).keep({f"idle {engine.here}": ticket})
    detach(__name__, engine.here, ticket, str(0 if at_once else engine.settings.idle_seconds))


def record_soon(engine: Engine) -> None:
    """Have a process of its own record the history, so that the agent does not wait for that."""
    detach(__name__, engine.here)


def work(engine: Engine, project: str | None, cancelled: Callable[[], bool] = lambda: False) -> None:
    """Extract, then dream if that is due, in one project or in all. No model is called unless `on_idle` is set."""
    from memtui.engine import dreams, extraction, history
    from memtui.engine.serving.harnmem_feed import feed_harnmem

    problems: list[str] = []

    def attempt(step: Callable[..., object], *arguments: object) -> None:
        try:
            if not cancelled():
                step(*arguments)
        except EXPECTED as error:
            problems.append(str(error))

    def extract(place: str | None) -> None:
        engine.settings = settings = settings_for(engine.settings, place)
        if extracts(settings):
            report = extraction.extract(
                engine, Selection(place), unattended=True, agents=settings.on_idle, cancelled=cancelled
            )
            problems.extend(report.errors)

    def dream(place: str | None) -> None:
        engine.settings = settings = settings_for(engine.settings, place)
        if _dreams(settings):
            model = settings.model_for("dream")
            report = dreams.dream(
                engine, Selection(place), unattended=True, model=model, if_due=True, cancelled=cancelled
            )
            problems.extend(report.errors)

    attempt(engine.refresh)
    attempt(history.record, engine)
    attempt(feed_harnmem, engine, project)
    general = settings_for(engine.settings, None)
    known = [] if project else sorted(set(engine.projects.roots.values()))
    own = {place: settings_for(general, place) for place in known}
    apart = [place for place in known if not extraction.are_alike(own[place], general, in_background=True)]
    for place in (project, *apart):  # a run on all projects leaves those out
        attempt(extract, place)
    is_uniform = all(_dreams(own[place]) == _dreams(general) for place in known)
    for place in [project] if is_uniform else known:
        attempt(dream, place)
    engine.state.keep(LAST_RUN, {"last": {"time": iso(time.time()), "project": project, "errors": problems}})


def extracts(settings: Settings) -> bool:
    """Return whether these settings have conversations read in the background."""
    return bool(settings.on_idle and settings.extract_on_idle and settings.model_for("extract"))


def _dreams(settings: Settings) -> bool:
    # A dream without the chosen model would put off the next one that has it.
    return settings.dream_on_idle and bool(settings.on_idle or not settings.model_for("dream"))


def lock(engine: Engine) -> "FileLock":
    """Return the lock by which background runs wait for each other."""
    from filelock import FileLock

    return FileLock(private_file(engine.folders.data, "idle.lock"), timeout=2 * engine.settings.timeout, mode=0o600)


def sync_if_asked(folder: str | None = None) -> None:
    """Sync if the settings ask for it. A failure is kept for `status` and the app."""
    with suppress(*EXPECTED):
        settings = load_settings(own_folders())
        if settings.sync_in_background and settings.sync_remote:
            from memtui.engine.syncing import sync

            sync(Engine("sync", folder))


def idle_status(engine: Engine) -> dict[str, Any]:
    """Return the agents and `last_run`, which is None or has time, project and errors."""
    return {"agents": list(engine.settings.on_idle), "last_run": engine.state.record(LAST_RUN, "last")}


def in_background(project: str, ticket: str = "", seconds: str = "0") -> None:
    """Record the history, count use and sync at once and, with a ticket, do the rest after that many quiet seconds."""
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
    with lock(engine):
        if Sessions(engine.folders).note(f"idle {project}") == ticket:
            work(engine, project)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # the agent is at work meanwhile
    in_background(*sys.argv[1:])
