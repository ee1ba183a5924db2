"""Ask a running `memtui watch`. This is on the path of every search, so it loads next to nothing."""

import json
import os
import sys
from contextlib import suppress
from typing import Any

from memtui.config import own_folders, whereabouts

ADDRESS = "watch.address"  # in the data folder; holds the socket's path
PATIENCE_SECONDS = 2


def ask(command: str, folder: str | None, arguments: dict[str, Any]) -> Any:
    """None when no watch answers, for whatever reason. The caller then does the work itself."""
    folders = own_folders()
    with suppress(OSError, ValueError):
        with open(os.path.join(folders.data, ADDRESS), "rb") as file:
            path = file.read()
        if sys.platform != "win32" and os.stat(path).st_uid == os.getuid() and os.path.isdir(folder or "."):
            import socket

            request = {"command": command, "folder": os.path.abspath(folder or "."), "setup": setup()}
            with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
                connection.settimeout(PATIENCE_SECONDS)
                connection.connect(path)
                connection.sendall(json.dumps(request | {"arguments": arguments}).encode() + b"\n")
                return json.loads(replies.readline())
    return None


def setup() -> list[object]:
    """What two processes must share to get the same results: variables and memtui's own version."""
    version = os.stat(__file__).st_ctime_ns if os.path.exists(__file__) else None
    return [version, *whereabouts(), *map(os.environ.get, ("TZ", "MEMTUI_SEMANTIC", "MEMTUI_EMBEDDING_MODEL"))]
