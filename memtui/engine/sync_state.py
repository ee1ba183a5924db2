"""How the last sync went, and its lock. The app and `status` ask, so this loads none of sync itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from memtui.config import private_file
from memtui.engine.core import Engine
from memtui.errors import Busy
from memtui.storage.database import WAIT_SECONDS
from memtui.storage.records import Records
from memtui.storage.state import State

LAST_SYNC = Records[dict[str, Any]]("sync-run")
ONLY = "only"


@contextmanager
def sync_lock(engine: Engine) -> Iterator[None]:
    """Be the only one who uses our copy of the remote."""
    from filelock import FileLock, Timeout

    try:
        lock = FileLock(private_file(engine.folders.data, "sync.lock"), timeout=WAIT_SECONDS, mode=0o600).acquire()
    except Timeout:
        raise Busy(f"A sync has been running for {WAIT_SECONDS} seconds. Try again.") from None
    with lock:
        yield


def is_confirmed(state: State, remote: str) -> bool:
    """Return whether a person has begun to sync with this remote."""
    return (state.record(LAST_SYNC, ONLY) or {}).get("remote") == remote


def sync_status(engine: Engine) -> dict[str, Any]:
    """Return the state of sync. `time` is that of the last one that ended well, and `error` says why a later failed."""
    settings, last = engine.settings, engine.state.record(LAST_SYNC, ONLY) or {}
    nothing: dict[str, Any] = {"remote": None, "time": None, "tried": None, "error": None, "held": 0, "absent": []}
    return (nothing | last if settings.sync_remote else nothing) | {
        "background": settings.sync_in_background,
        "exported_only": [name for name, store in engine.stores.items() if not store.is_portable],
    }
