"""Start `watch` in the background for whoever needs it, where `start_watch` asks for that."""

import sys

from memtui import daemon_client
from memtui.engine.serving.processes import detach

STARTED = "MEMTUI_WATCH_STARTED_ITSELF"  # a variable that tells `watch` that nobody typed the command


def start_watch() -> None:
    """Start one unless one listens. Of two that start at once, the second ends by itself."""
    if sys.platform != "win32" and not daemon_client.is_listening():  # there, it would answer nothing
        detach("memtui", "watch", **{STARTED: "1"})
