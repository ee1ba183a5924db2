"""Codex's consolidation lock. Locking libraries truncate or delete their file, which is not ours to do."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from memtui.errors import Busy, MemtuiError
from memtui.stores.files import inherit_owner


@contextmanager
def held(path: str) -> Iterator[None]:
    """Hold the lock for the block, or raise Busy. A consolidation takes minutes, so there is no waiting for it."""
    is_new = not os.path.lexists(path)
    try:
        descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise MemtuiError(f"Cannot open Codex's lock {path}: {error.strerror}.") from None
    try:
        if is_new:
            inherit_owner(path)
        _take(descriptor)
        yield
    finally:
        os.close(descriptor)  # which releases the lock


def _take(descriptor: int) -> None:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        raise Busy("Codex is consolidating its memory. Try again when it has finished.") from None
