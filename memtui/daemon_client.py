"""Ask a running `memtui watch`. This is on the path of every search, so it loads next to nothing."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from memtui.config import own_folders, whereabouts

if TYPE_CHECKING:
    import socket

VARIABLES = ("TZ", "MEMTUI_SEMANTIC", "MEMTUI_EMBEDDING_MODEL", "MEMTUI_EMBEDDING_URL", "MEMTUI_EXCLUDE")
ADDRESS = "watch.address"  # in the data folder; holds the socket's path
PATIENCE_SECONDS = 2


def ask(command: str, folder: str | None, arguments: dict[str, Any]) -> Any:
    """None when no watch answers, for whatever reason. The caller then does the work itself."""
    with suppress(OSError, ValueError):
        if os.path.isdir(folder or "."):
            with _connected() as connection, connection.makefile("rb") as replies:
                request = {"command": command, "folder": os.path.abspath(folder or "."), "setup": setup()}
                connection.sendall(json.dumps(request | {"arguments": arguments}).encode() + b"\n")
                return json.loads(replies.readline())
    return None


def is_listening() -> bool:
    with suppress(OSError, ValueError), _connected():
        return True
    return False


@contextmanager
def _connected() -> Iterator["socket.socket"]:
    """Raises OSError if no `watch` of this user's listens."""
    with open(os.path.join(own_folders().data, ADDRESS), "rb") as file:
        path = file.read()
    if sys.platform == "win32" or os.stat(path).st_uid != os.getuid():
        raise ConnectionRefusedError
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(path)
        yield connection


def setup() -> list[object]:
    """What two processes must share to get the same results: variables and memtui's own version."""
    version = os.stat(__file__).st_ctime_ns if os.path.exists(__file__) else None
    return [version, *whereabouts(), *map(os.environ.get, VARIABLES)]
