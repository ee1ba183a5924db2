"""Start a process of our own that outlives the command or hook that starts it."""

import os
import subprocess
import sys
from typing import Any


def detach(module: str, *arguments: str, **variables: str) -> None:
    """Run a module with no terminal. An agent that it calls fires none of our hooks."""
    detached: dict[str, Any] = {"start_new_session": True}
    if sys.platform == "win32":
        detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | variables | {"MEMTUI_DISABLE": "1"},
        **detached,
    )
