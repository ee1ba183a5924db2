"""What a dream and an extraction both need: to be the only one, a record if they die, and a model with caps."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from functools import partial
from typing import TYPE_CHECKING, Any

from memtui.engine.core import Engine
from memtui.errors import EXPECTED, Busy
from memtui.memory import iso
from memtui.secrets import redact
from memtui.storage.records import Records

if TYPE_CHECKING:
    from memtui.llm import Model

STARTED = Records[dict[str, Any]]("run-started")  # by kind: the newest run, unless it came to its end
DIED = "It died before its end: it was killed, or the machine stopped. The next run goes on from there."


class RunKind(StrEnum):
    DREAM = "dream"
    EXTRACT = "extract"


@contextmanager
def run_lock(engine: Engine, kind: RunKind) -> Iterator[None]:
    """Be the only run of its kind, or raise Busy. The system releases the lock when its holder dies."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(os.path.join(engine.state.folder, f"{kind}.lock"), timeout=0, mode=0o600).acquire()
    except Timeout:
        raise Busy(f"Another {'dream' if kind is RunKind.DREAM else 'extraction'} is running.") from None
    with held:
        yield


@contextmanager
def tracked(engine: Engine, kind: RunKind, model: str | None, *, dry_run: bool) -> Iterator[None]:
    """Keep a record of the run until it comes to its end. The caller holds the run's lock."""
    if dry_run:
        yield
        return
    earlier = engine.state.record(STARTED, kind)
    started = {"time": iso(time.time()), "model": model, "errors": [DIED]}
    engine.state.keep(STARTED, {kind: started})
    try:
        yield
    except BaseException as error:
        # The message of an unexpected error may hold memory text.
        why = redact(str(error)) if isinstance(error, EXPECTED) else type(error).__name__
        failed = started | {"errors": [f"It was stopped before its end: {why}"]}
        with suppress(*EXPECTED):
            engine.state.keep(STARTED, {kind: earlier if isinstance(error, Busy) else failed})
        raise
    engine.state.keep(STARTED, {kind: None})


def unfinished(engine: Engine, kind: RunKind) -> dict[str, Any]:
    """Return what `status` adds for a run that has not come to its end: `running_since`, or another `last_run`."""
    started = engine.state.record(STARTED, kind)
    if not started:
        return {}
    try:
        with run_lock(engine, kind):
            started = engine.state.record(STARTED, kind)  # it may have just ended
    except Busy:
        return {"running_since": started and started["time"]}
    return {"last_run": started} if started else {}


def model_factory(
    engine: Engine,
    spec: str,
    max_calls: int | None,
    timeout: float | None,
    cancelled: Callable[[], bool] = lambda: False,
    cache_dir: str | None = None,
) -> Callable[[], "Model"]:
    """Return what makes the model, whose time starts only then. Caps left out follow the settings."""
    from memtui.llm import Caps, Model, specs

    specs.parse(spec)  # a wrong name fails before any work
    settings = engine.settings
    caps = Caps.for_run(settings.max_calls if max_calls is None else max_calls, timeout or settings.timeout)
    return partial(Model, spec, caps, cache_dir or engine.folders.cache, cancelled)
