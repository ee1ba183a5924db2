"""The other writers of this store: Claude Code's own dream, and the OpenCode plugin's dream and trash."""

import hashlib
import os
import time
import unicodedata
from collections.abc import Iterator
from contextlib import suppress

from memtui.integrations.claude.layout import Layout
from memtui.stores.files import json_file, scan, stamp_of, subfolders

CLAUDE_LOCK = ".consolidate-lock"
CLAUDE_LOCK_SECONDS = 3600
CLAUDE_STALE_SECONDS = 7 * 24 * 3600
PLUGIN_HEARTBEAT_SECONDS = 600
PLUGIN_UNREADABLE_SECONDS = 5


def dreaming(layout: Layout, root: str) -> str | None:
    """Return a sentence on who is consolidating this memory folder now, or None. Neither lock is ever written."""
    lock = os.path.join(root, CLAUDE_LOCK)
    # That lock is never released, so only a live process and a recent start mean busy.
    if _age(lock) < CLAUDE_LOCK_SECONDS and _names_a_live_process(lock):
        return f"Claude Code may be dreaming: it took {lock} within the last hour and is still running."
    for lock in _plugin_locks(layout, root):
        if _held(lock):
            return f"The opencode-claude-memory plugin is at work: it holds {lock}."
    return None


def stale_locks(layout: Layout, root: str) -> list[str]:
    """Return the locks whose holder has gone. Claude Code's is also its daily schedule, so a recent one must stay."""
    stale = [lock for lock in _plugin_locks(layout, root) if os.path.isfile(lock) and not _held(lock)]
    own = os.path.join(root, CLAUDE_LOCK)
    if os.path.isfile(own) and _age(own) > CLAUDE_STALE_SECONDS and not _names_a_live_process(own):
        # It also stays after a dream that went well, so it is only news if memory was saved long after it.
        newest = min((_age(path) for path in scan(root, deep=False)), default=_age(own))
        stale += [own] if _age(own) - newest > CLAUDE_STALE_SECONDS else []
    return stale


def plugin_trashes(layout: Layout, roots: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the memory folder and the deletion's own folder for everything in the plugin's trash."""
    by_hash = {_hash(root): root for root in roots}
    for config, state in _plugin_states(layout):
        owners = {state: _default_root(config, state)}
        for custom in subfolders(os.path.join(state, "memory-stores")):
            owners[custom] = by_hash.get(os.path.basename(custom), owners[state])
        for folder, root in owners.items():
            yield from ((root, deletion) for deletion in subfolders(os.path.join(folder, "trash")))


def _names_a_live_process(lock: str) -> bool:
    with suppress(OSError, ValueError):
        if os.path.isfile(lock):
            with open(lock, "rb") as file:
                return _alive(int(file.read(32)))
    return False


def _held(lock: str) -> bool:
    holder = json_file(lock)
    pid, heartbeat = holder.get("pid"), holder.get("heartbeatAt")
    if isinstance(pid, int) and isinstance(heartbeat, int | float):
        return time.time() - heartbeat / 1000 < PLUGIN_HEARTBEAT_SECONDS and _alive(pid)
    return _age(lock) < PLUGIN_UNREADABLE_SECONDS


def _plugin_states(layout: Layout) -> list[tuple[str, str]]:
    return [(c, state) for c in layout.configs for state in subfolders(os.path.join(c, "opencode-memory"))]


def _plugin_locks(layout: Layout, root: str) -> Iterator[str]:
    for config in layout.configs:
        yield os.path.join(config, "opencode-memory", "memory-stores", _hash(root), "maintenance.lock")
    for config, state in _plugin_states(layout):
        lock = os.path.join(state, "maintenance.lock")
        if os.path.exists(lock) and _default_root(config, state) == root:
            yield lock


def _default_root(config: str, state: str) -> str:
    return os.path.realpath(os.path.join(config, "projects", os.path.basename(state), "memory"))


def _hash(root: str) -> str:
    return hashlib.sha256(os.fsencode(unicodedata.normalize("NFC", root))).hexdigest()


def _age(path: str) -> float:
    stamp = stamp_of(path)
    return time.time() - stamp[1] / 1e9 if stamp else float("inf")


def _alive(pid: int) -> bool:
    import psutil

    return 0 < pid < 2**31 and psutil.pid_exists(pid)
