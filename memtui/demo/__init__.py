"""A throw-away home with sample memories in every store, and a project that has a real folder's troubles."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from memtui.demo.sample import Sample
from memtui.engine import Engine
from memtui.engine.history import catch_up
from memtui.registry import location_variables
from memtui.storage.database import close_all

# Besides the tools' own `variables`, these could point a store or our own state back at the real home.
REDIRECTING = (
    *("MEMTUI_", "XDG_DATA", "XDG_CONFIG", "APPDATA"),
    *("CLAUDE_CONFIG", "CODEX_", "GEMINI_", "HARNMEM_", "MEMSEARCH_", "OPENCODE_"),
)


@contextmanager
def sample_home() -> Iterator[str]:
    """Point this process at the sample home, and yield the project to start in."""
    with tempfile.TemporaryDirectory(prefix="memtui-demo-", ignore_cleanup_errors=True) as scratch:
        home = Path(scratch).resolve()
        dropped = (*REDIRECTING, *location_variables())
        kept = {name: value for name, value in os.environ.items() if not name.startswith(dropped)}
        ours = {"HOME": str(home), "USERPROFILE": str(home), "MEMTUI_HOME": str(home / ".memtui")}
        with patch.dict(os.environ, kept | ours, clear=True):
            sample = Sample(home)
            sample.furnish()
            catch_up(Engine("app", str(sample.project)))  # what the agent does after this scan is activity
            sample.let_the_agent_work()
            try:
                yield str(sample.project)
            finally:
                close_all(str(home))
