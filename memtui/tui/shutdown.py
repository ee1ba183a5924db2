"""Ending the app without a question, on a signal or a crash. What was typed is written to its draft first."""

import asyncio
import sys
from contextlib import suppress

from textual.driver import Driver
from textual.worker import WorkerFailed

from memtui.errors import EXPECTED
from memtui.text import printable
from memtui.tui.base import BaseScreen
from memtui.tui.base_app import BaseApp

LAST_KEYS_SECONDS = 3


class ShutdownApp(BaseApp):
    """An app that keeps its drafts when a signal or a crash ends it."""

    failure: BaseException | None = None  # the first crash, for the caller of `run` to report

    def get_driver_class(self) -> type[Driver]:
        if sys.platform != "win32":
            from memtui.tui.terminal_driver import SturdyDriver

            return SturdyDriver
        return super().get_driver_class()

    def end(self, status: int) -> None:
        """Exit once the keys that have arrived have taken effect."""

        async def after_last_keys() -> None:
            self._keep_drafts()
            with suppress(TimeoutError):
                await asyncio.wait_for(self.last_keys(), LAST_KEYS_SECONDS)
            self._keep_drafts()
            self.exit(return_code=status)

        self._ending = asyncio.create_task(after_last_keys())

    def thread_failed(self, error: BaseException) -> None:
        """Crash, unless the world is to blame: a file watch that fails is made up for by the watcher's sweeps."""
        if isinstance(error, EXPECTED):
            self.notify(printable(str(error)), severity="warning", markup=False)
        elif self.return_code is None:
            self._crash(error)

    def _crash(self, error: BaseException) -> None:
        self.failure = self.failure or error
        self._keep_drafts()
        self.panic()

    def _handle_exception(self, error: Exception) -> None:
        """Take a crash from Textual, which would print every local variable. It has no public hook for this."""
        if self.is_headless:
            super()._handle_exception(error)  # which hands it to the test
        self._crash(error.error if isinstance(error, WorkerFailed) else error)

    def _keep_drafts(self) -> None:
        for screen in self.screen_stack:
            if isinstance(screen, BaseScreen):
                with suppress(Exception):  # this may be the very screen that crashed
                    screen.keep_draft()
