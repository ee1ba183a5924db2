"""A thread that works out what needs attention: in the selected place first, and then in each other project."""

import threading
import time
from contextlib import suppress

from memtui.engine.attention_process import AttentionProcess
from memtui.errors import EXPECTED
from memtui.search.selection import Selection
from memtui.tui.base_app import BaseApp

QUIET_SECONDS = 0.3  # after the last key, which would have to share the interpreter with it
FEW_MEMORIES = 300  # are gone through sooner than a process starts
MARKS = "SELECT project, fingerprint FROM shelves JOIN homes ON home = json_extract(shelf, '$[3]') ORDER BY root"


class AttentionWorker(threading.Thread):
    """Fills in the app's `attention` while the user pauses."""

    def __init__(self, app: BaseApp) -> None:
        super().__init__(daemon=True)
        self._app = app
        self._due, self._stopped = threading.Event(), threading.Event()
        self._process = AttentionProcess()
        self._marks: dict[str, bytes] = {}  # by project, its collections' fingerprints when it was last assessed

    def request(self) -> None:
        """Have the selected place assessed again, and any project whose memories have changed."""
        self._due.set()

    def stop(self) -> None:
        self._stopped.set()
        self._due.set()
        self._process.stop()

    def run(self) -> None:
        while self._due.wait() and self._is_quiet():
            self._due.clear()
            with suppress(*EXPECTED):  # the Inbox meets the same error, and shows it
                self._assess(self._app.place)
                self._assess_others()

    def _assess_others(self) -> None:
        marks: dict[str, bytes] = {}
        for project, fingerprint in self._app.engine.catalog.cache.rows(MARKS):
            marks[project] = marks.get(project, b"") + fingerprint
        for project, mark in marks.items():
            if self._marks.get(project) != mark:
                if not self._is_quiet() or self._due.is_set():
                    return
                if project != self._app.place.project:
                    self._assess(Selection(project))
                self._marks[project] = mark

    def _assess(self, place: Selection) -> None:
        from memtui.engine.attention import Attention, with_cost, with_findings, with_switches

        app = self._app
        is_large = app.engine.catalog.cache.rows("SELECT 1 FROM memories LIMIT 1 OFFSET ?", FEW_MEMORIES)
        counting = self._process.with_findings if is_large else with_findings
        for add in (with_switches, with_cost, counting) if place == app.place else (with_switches, counting):
            if self._stopped.is_set():
                return
            app.attention[place] = add(app.engine, place, app.attention.get(place, Attention()))
            app.post_message(app.Call(app.show_attention))

    def _is_quiet(self) -> bool:
        """Wait until the user pauses. False if the app ends first."""
        while (wait := self._app.last_key + QUIET_SECONDS - time.monotonic()) > 0 and not self._stopped.wait(wait):
            pass
        return not self._stopped.is_set()
