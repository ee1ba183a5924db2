"""What a dream and an extraction both need: to be the only one, and a model with caps."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from memtui.engine.core import Engine
from memtui.errors import Busy

if TYPE_CHECKING:
    from memtui.llm import Model


@contextmanager
def run_lock(engine: Engine, lock: str, run: str) -> Iterator[None]:
    """Be the only run of its kind, or raise Busy. The system releases the lock when its holder dies."""
    from filelock import FileLock, Timeout

    try:
        held = FileLock(os.path.join(engine.state.folder, lock), timeout=0, mode=0o600).acquire()
    except Timeout:
        raise Busy(f"Another {run} is running.") from None
    with held:
        yield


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
