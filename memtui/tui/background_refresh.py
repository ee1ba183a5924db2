"""The app's watcher, which also repaints the list and keeps the status line's counts."""

import time
from collections import Counter
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module

from memtui import speed_settings
from memtui.engine.watching.watcher import Watcher
from memtui.errors import EXPECTED, MemtuiError
from memtui.memory import MemoryKind
from memtui.search.selection import Selection
from memtui.tui.attention_worker import AttentionWorker
from memtui.tui.base_app import BaseApp

AFTER_CHANGE_SECONDS = 0.1  # the change is painted first
MANY_NEW = 20  # memories
TRANSCRIPTS_A_STEP = 50  # each step repaints the status line


class Background(Watcher):
    """The watcher, which passes what it learns on to the app."""

    def __init__(self, app: BaseApp) -> None:
        self._app = app
        self._told_problem: str | None = None
        self.attention_worker = AttentionWorker(app)
        self.attention_worker.start()
        super().__init__(app.engine, self._failed)

    def stop(self) -> None:
        self.attention_worker.stop()
        super().stop()

    def finish(self) -> None:
        super().finish()
        self.attention_worker.join()

    def on_reading(self, done: int, total: int) -> None:
        self._app.show_activity(f"reading {done:,} of {total:,} files" if done < total else "")
        self._app.post_message(self._app.Call(self._app.reload))

    def on_change(self, ids: set[str]) -> None:
        app = self._app
        # On a first start everything is new, and marking it all would say nothing.
        fresh = frozenset(ids if app.loaded or len(ids) < MANY_NEW else ())
        app.loaded = True
        app.post_message(app.Call(partial(app.reload, fresh)))
        app.post_message(app.Call(app.greet))
        app.post_message(app.Call(app.tell_screen_of_change))

    def maintain(self, interrupted: Callable[[], bool]) -> None:
        time.sleep(AFTER_CHANGE_SECONDS)
        from memtui.dream import schedule
        from memtui.engine import git_ages, history
        from memtui.engine.sync_state import sync_status

        app, engine = self._app, self._engine
        try:
            self.record_history()
            if app.has_lost_a_folder != bool(history.deleted_folders(engine)):
                app.has_lost_a_folder = not app.has_lost_a_folder
                app.post_message(app.Call(app.reload))
            app.failed_stores = self._failed_stores()
            app.last_sync = sync_status(engine)
            self.attention_worker.request()
            app.show_activity(app.activity)
            app.post_message(app.Call(app.show_attention))
            if summaries := schedule.take_summaries(engine.state):
                app.post_message(app.Call(partial(app.tell, "\n".join(summaries[-3:]), seconds=20)))
            _get_ready_for_typing()
            if git_ages.ask_git(engine, interrupted):
                app.post_message(app.Call(app.reload))
            engine.finder.embed(self._embedding, interrupted)
            self.use.catch_up(self._reading_use, interrupted)
        except EXPECTED:
            self._embedding(0, 0)
            raise
        if engine.finder.problem not in (None, self._told_problem):
            self._told_problem = engine.finder.problem
            self._failed(MemtuiError(self._told_problem))

    def _failed(self, error: Exception) -> None:
        self._app.post_message(self._app.Call(partial(self._app.tell, str(error), warning=True)))

    def _failed_stores(self) -> list[str]:
        """Return the stores that give nothing but an error.

        Its row is in no project, so a project's list would not show it.
        """
        catalog = self._app.engine.catalog
        totals: Counter[str] = Counter()
        for count in catalog.counts():
            totals[count.store] += count.memories
        lone = (m for store, total in totals.items() if total == 1 for m in catalog.memories(Selection(store=store)))
        return [memory.store for memory in lone if memory.kind == MemoryKind.UNREADABLE and not memory.project]

    def _reading_use(self, done: int, total: int) -> None:
        app = self._app
        if done == total:
            app.show_activity("")
            app.post_message(app.Call(app.reload))
        elif done and done % TRANSCRIPTS_A_STEP == 0:
            app.show_activity(f"reading conversations {done:,} of {total:,}")

    def _embedding(self, done: int, total: int) -> None:
        self._app.show_activity(f"learning meanings {done:,} of {total:,}" if done < total else "")


@cache
def _get_ready_for_typing() -> None:
    """Load and freeze ahead, or some key press would wait for an import or a long garbage collection."""
    for module in ("memtui.search.snippets", "memtui.search.finder", "rapidfuzz.process"):
        import_module(module)
    speed_settings.collect_in_small_steps()
