"""A second core for work that Python does itself.

The standard process pools take longer to import than a search may take, and their workers outlive a kill.
"""

import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, NoReturn, TypeVar

A = TypeVar("A")
B = TypeVar("B")
SIZE_BYTES = 8


class Channel(NamedTuple):
    """File descriptors that both processes hold."""

    tickets: int  # a counter, from which each process takes one before it starts an item
    results: int  # a file in memory, so that the copy never waits for us
    sizes: int  # the end of a pipe that says how long each result is
    announce: int  # its other end


def parallel_map(work: Callable[[A], B], items: Sequence[A]) -> Iterator[B]:
    """`map` in no set order. Where that is safe, a forked copy works from the last item while we start at the first.

    What the copy fails to deliver is done here, so `work` must be safe to repeat. It must use no database that is open.
    """
    if sys.platform != "linux" or len(items) < 2 or not _may_fork():
        yield from map(work, items)
        return
    import pickle
    from select import poll

    tickets = os.eventfd(len(items) - 1, os.EFD_SEMAPHORE | os.EFD_NONBLOCK | os.EFD_CLOEXEC)  # the first item is ours
    channel, child, position = Channel(tickets, os.memfd_create("results"), *os.pipe()), None, 0
    try:
        with suppress(OSError):
            if not (child := os.fork()):
                _serve(work, items[::-1], channel)
        os.close(channel.announce)
        (arrivals := poll()).register(channel.sizes)
        yield work(items[0])
        ours = iter(items[1:])
        for _ in items[1:]:
            waits = arrivals.poll(0) or not _took(tickets)
            if size := waits and int.from_bytes(os.read(channel.sizes, SIZE_BYTES)):
                yield pickle.loads(os.pread(channel.results, size, position))
                position += size
            else:
                yield work(next(ours))
    finally:
        for descriptor in channel[:-1]:
            os.close(descriptor)  # which ends the copy at its next result
        if child:
            with suppress(ChildProcessError):
                os.waitpid(child, 0)


def _may_fork() -> bool:
    """With a core to spare, and no other thread, which could hold a lock as we fork."""
    if sys.platform == "linux" and hasattr(os, "memfd_create") and hasattr(os, "eventfd"):  # portable builds lack them
        with suppress(OSError):
            return len(os.sched_getaffinity(0)) > 1 and len(os.listdir("/proc/self/task")) == 1
    return False


def _took(tickets: int) -> bool:
    with suppress(BlockingIOError):
        return bool(os.read(tickets, SIZE_BYTES))
    return False


def _serve(work: Callable[[A], object], items: Sequence[A], channel: Channel) -> NoReturn:
    try:
        import pickle

        gc.disable()  # or it could close a database that is the original's
        os.close(channel.sizes)
        with open(channel.results, "wb") as file:
            for item in items:
                if not _took(channel.tickets):
                    break
                size = file.write(pickle.dumps(work(item), pickle.HIGHEST_PROTOCOL))
                file.flush()
                os.write(channel.announce, size.to_bytes(SIZE_BYTES))
    finally:
        os._exit(0)
