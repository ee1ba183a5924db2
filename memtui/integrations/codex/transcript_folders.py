"""Project folders from the first lines of Codex's transcripts."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import suppress

from memtui.stores.files import scan, stamp_of, subfolders

MAX_HEAD = 1 << 20
SETTLING_NS = 5_000_000_000


def hints(codex_home: str) -> Iterator[str]:
    """Yield a token for each folder of rollouts, which changes when a rollout joins it."""
    folders = [os.path.join(codex_home, "sessions")]
    for _ in ("year", "month", "day"):
        folders = [inner for folder in folders for inner in subfolders(folder)]
    now = time.time_ns()
    for folder in (*folders, os.path.join(codex_home, "archived_sessions")):
        if stamp := stamp_of(folder):
            settled = now - stamp[1] > SETTLING_NS  # a new rollout may not have its first line yet: look again
            yield f"{stamp[1]} {settled}|{folder}"


def folders_behind(hint: str) -> Iterator[str]:
    """Yield the launch folder of each rollout in the folder that a hint names."""
    for path in scan(hint.partition("|")[2], (".jsonl",), deep=False):
        with suppress(OSError, ValueError, LookupError, TypeError, RecursionError), open(path, "rb") as file:
            if isinstance(folder := json.loads(file.readline(MAX_HEAD))["payload"]["cwd"], str):
                yield folder
