"""The app's threads: the watcher, and the one that makes vectors."""

import threading
from functools import partial

from memtui.engine.watch import Watcher
from memtui.tui.app import EXPECTED, MemtuiApp


class Background:
    def __init__(self, app: MemtuiApp) -> None:
        self._app = app
        self._stopped = False
        self._vectors_wanted = threading.Event()
        self.watcher = Watcher(app.engine, self._changed, self._failed, self._reading)
        self.watcher.start()
        threading.Thread(target=self._make_vectors, name="vectors", daemon=True).start()

    def stop(self) -> None:
        self._stopped = True
        self.watcher.stop()
        self._vectors_wanted.set()

    def catch_up(self) -> None:
        self._vectors_wanted.set()

    def _reading(self, done: int, total: int) -> None:
        self._app.show_activity(f"reading {done:,} of {total:,} files" if done < total else "")
        self._app.post_message(self._app.Call(self._app.browser.reload))

    def _changed(self, ids: set[str]) -> None:
        app = self._app
        # On a first start everything is new, and marking it all would say nothing.
        fresh = frozenset(ids if app.loaded or len(ids) < 20 else ())
        app.loaded = True
        app.post_message(app.Call(partial(app.browser.reload, fresh)))
        self._vectors_wanted.set()

    def _failed(self, error: Exception) -> None:
        self._app.post_message(self._app.Call(partial(self._app.tell, str(error), warning=True)))

    def _make_vectors(self) -> None:
        def progress(done: int, total: int) -> None:
            self._app.show_activity(f"learning meanings {done:,} of {total:,}" if done < total else "")

        while self._vectors_wanted.wait() and not self._stopped:
            self._vectors_wanted.clear()
            try:
                from memtui.engine.dreams import waiting

                self._app.waiting = len(waiting(self._app.engine))
                self._app.show_activity(self._app.activity)
                if self._app.engine.finder.semantic:
                    self._app.engine.finder.embed(progress, lambda: self._stopped)
            except EXPECTED as error:
                progress(0, 0)
                self._failed(error)
