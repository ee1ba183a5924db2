"""A second core for work that Python does itself.

The standard process pools take longer to import than a search may take, and their workers outlive a kill.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn, TypeVar

A = TypeVar("A")
B = TypeVar("B")
SIZE_BYTES = 8


def shared(work: Callable[[A], B], items: Sequence[A], niceness: int = 0) -> Iterator[B]:
    """`map`, with every other item done by a forked copy of this process where that is safe.

    What the copy fails to deliver is done here, so `work` must be safe to repeat. It must use no database that is open.
    A copy with some `niceness` takes the time that more urgent work leaves.
    """
    if sys.platform != "linux" or len(items) < 2 or not _may_fork():
        yield from map(work, items)
        return
    import pickle

    # Results go to a file in memory, so that the copy never waits for us. The pipe says how long each one is.
    results, (sizes, announce), child, position = os.memfd_create("results"), os.pipe(), None, 0
    try:
        with suppress(OSError):
            if not (child := os.fork()):
                _serve(work, items[1::2], niceness, results, (sizes, announce))
        os.close(announce)
        for number, item in enumerate(items):
            if size := number % 2 and int.from_bytes(os.read(sizes, SIZE_BYTES)):
                yield pickle.loads(os.pread(results, size, position))
                position += size
            else:
                yield work(item)
    finally:
        os.close(results)
        os.close(sizes)  # which ends the copy at its next result
        if child:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)


def _may_fork() -> bool:
    """With a core to spare, and no other thread, which could hold a lock as we fork."""
    if sys.platform == "linux" and hasattr(os, "memfd_create"):  # some portable builds of Python lack it
        with suppress(OSError):
            return len(os.sched_getaffinity(0)) > 1 and len(os.listdir("/proc/self/task")) == 1
    return False


def _serve(
    work: Callable[[A], object], items: Sequence[A], niceness: int, results: int, pipe: tuple[int, int]
) -> NoReturn:
    try:
        import pickle

        gc.disable()  # or it could close a database that is the original's
        os.close(pipe[0])
        if sys.platform == "linux":
            os.nice(niceness)
        with open(results, "wb") as file:
            for item in items:
                size = file.write(pickle.dumps(work(item), pickle.HIGHEST_PROTOCOL))
                file.flush()
                os.write(pipe[1], size.to_bytes(SIZE_BYTES))
    finally:
        os._exit(0)
