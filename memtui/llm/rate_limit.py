"""When a run's next request may leave."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from memtui.llm.call import POLL_SECONDS


class Pacer:
    """Spaces out the requests of all of a run's threads."""

    def __init__(self) -> None:
        self.resume_at = 0.0  # on the monotonic clock
        self._first = threading.Lock()
        self._answered = False

    def pause(self, seconds: float) -> None:
        """Hold back every thread, since a server that is busy for one is busy for all."""
        self.resume_at = max(self.resume_at, time.monotonic() + seconds)

    @contextmanager
    def slot(self, checkpoint: Callable[[], None]) -> Iterator[None]:
        """Wait out any pause. Requests go one at a time until one has succeeded.

        An agent may have to renew its login with a token that works only once, or create its database, and a
        local server may have to load its model.
        """
        is_first = False
        try:
            while not (self._answered or is_first):
                checkpoint()
                is_first = self._first.acquire(timeout=POLL_SECONDS)
            if is_first and self._answered:
                self._first.release()
                is_first = False
            checkpoint()
            while time.monotonic() < self.resume_at:
                time.sleep(POLL_SECONDS)
                checkpoint()
            yield
            self._answered = True
        finally:
            if is_first:
                self._first.release()
