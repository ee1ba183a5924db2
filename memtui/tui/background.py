"""The app's threads: the watcher, and the one that follows it with history, counts and vectors."""

import gc
import threading
import time
from collections import Counter
from functools import cache, partial
from importlib import import_module

from memtui.engine.watch import Watcher
from memtui.errors import EXPECTED, MemtuiError
from memtui.search.selection import Selection
from memtui.tui.app import MemtuiApp

AFTER_CHANGE_SECONDS = 0.1  # the change is painted first


class Background:
    def __init__(self, app: MemtuiApp) -> None:
        self._app = app
        self._stopped = False
        self._wanted = threading.Event()
        self.watcher = Watcher(app.engine, self._changed, self._failed, self._reading)
        self.watcher.start()
        self._helper = threading.Thread(target=self._catch_up, name="catch-up", daemon=True)
        self._helper.start()

    def stop(self) -> None:
        self._stopped = True
        self.watcher.stop()
        self._wanted.set()

    def finish(self) -> None:
        """Stop and wait, before the folders that it works in are removed."""
        self.stop()
        self.watcher.join()
        self._helper.join()

    def catch_up(self) -> None:
        self._wanted.set()

    def _reading(self, done: int, total: int) -> None:
        self._app.show_activity(f"reading {done:,} of {total:,} files" if done < total else "")
        self._app.post_message(self._app.Call(self._app.browser.reload))

    def _changed(self, ids: set[str]) -> None:
        app = self._app
        # On a first start everything is new, and marking it all would say nothing.
        fresh = frozenset(ids if app.loaded or len(ids) < 20 else ())
        app.loaded = True
        app.post_message(app.Call(partial(app.browser.reload, fresh)))
        self._wanted.set()

    def _failed(self, error: Exception) -> None:
        self._app.post_message(self._app.Call(partial(self._app.tell, str(error), warning=True)))

    def _catch_up(self) -> None:
        app, engine = self._app, self._app.engine
        problem = None
        while self._wanted.wait() and not self._stopped:
            self._wanted.clear()
            time.sleep(AFTER_CHANGE_SECONDS)
            try:
                from memtui.engine import history, review

                history.record(engine)
                app.failed_stores = self._failed_stores()
                app.waiting, app.unseen = len(review.waiting(engine)), history.unseen(engine)
                app.show_activity(app.activity)
                _get_ready_for_typing()
                # A newer change interrupts the vectors, so that history does not wait for them.
                engine.finder.embed(self._embedding, self._wanted.is_set)
                if engine.finder.problem not in (None, problem):
                    self._failed(MemtuiError(problem := engine.finder.problem))
            except EXPECTED as error:
                self._embedding(0, 0)
                if not self._stopped:
                    self._failed(error)

    def _failed_stores(self) -> list[str]:
        """Those that give nothing but an error. Its row is in no project, so a project's list would not show it."""
        catalog = self._app.engine.catalog
        totals: Counter[str] = Counter()
        for count in catalog.counts():
            totals[count.store] += count.memories
        lone = (m for store, total in totals.items() if total == 1 for m in catalog.memories(Selection(store=store)))
        return [memory.store for memory in lone if memory.kind == "unreadable" and not memory.project]

    def _embedding(self, done: int, total: int) -> None:
        self._app.show_activity(f"learning meanings {done:,} of {total:,}" if done < total else "")


@cache
def _get_ready_for_typing() -> None:
    """Or some key press would wait for an import, or for one long garbage collection."""
    for module in ("memtui.search.passage", "memtui.search.finder", "rapidfuzz.process"):
        import_module(module)
    gc.freeze()
    gc.set_threshold(4000)
