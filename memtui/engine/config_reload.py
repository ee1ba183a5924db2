"""Following config.toml in a process that stays: the app, `watch` and the MCP server."""

import threading
from collections.abc import Callable

from memtui.config import Settings, load_settings
from memtui.engine.core import Engine
from memtui.engine.project_settings import settings_for
from memtui.errors import EXPECTED, MemtuiError
from memtui.stores import open_stores
from memtui.stores.files import stamp_of

SEARCH_KEYS = ("semantic", "embedding_model", "embedding_url", "exclude")


class SettingsFollower:
    """Gives an engine each valid version of the settings, and leaves it the last of those while the file is invalid."""

    def __init__(self, engine: Engine, on_error: Callable[[Exception], object]) -> None:
        self._engine, self._on_error = engine, on_error
        self._project = engine.here  # `watch` moves `here` with each request
        self._stamp: object = ()
        self._lock = threading.Lock()
        self.settings = engine.settings
        self.valid = True

    def catch_up(self) -> None:
        """Read the file if it has changed. A run of invalid versions is reported once."""
        with self._lock:
            stamp = stamp_of(self._engine.folders.config_file)
            if stamp == self._stamp:
                return
            self._stamp = stamp
            try:
                settings = settings_for(load_settings(self._engine.folders), self._project)
                if settings != self.settings:
                    self._adopt(settings)
            except EXPECTED as error:
                if self.valid:
                    self._on_error(MemtuiError(f"{str(error).rstrip('.')}. The last valid settings stay in use."))
                self.valid = False
                return
            self.valid = True

    def _adopt(self, settings: Settings) -> None:
        engine, before = self._engine, self.settings
        engine.stores.replace(open_stores(settings))  # first, since a wrong [[folders]] table fails here
        engine.settings = settings
        if any(getattr(settings, key) != getattr(before, key) for key in SEARCH_KEYS):
            vars(engine).pop("finder", None)
        self.settings = settings
