"""When a conversation starts, learn from the earlier ones that no idle run has read, as after a crash."""

import os
import sys
import time

from memtui.engine.core import Engine
from memtui.engine.serving import idle
from memtui.engine.serving.processes import detach
from memtui.search.selection import Selection


def start(engine: Engine, agent: str, session: str) -> None:
    """Have a process of its own do it, if the settings ask for that."""
    settings = engine.settings
    if agent in settings.on_idle and settings.catch_up_limit and idle.extracts(settings):
        detach(__name__, engine.here, session, str(time.time() - settings.idle_seconds))


def in_background(project: str, session: str, quiet_since: str) -> None:
    """Read the project's newest conversations, but for this session and any other that is still going on."""
    from memtui.engine import extraction

    with idle.lock(Engine("idle", project)):
        engine = Engine("idle", project)  # the settings may have changed during the wait
        if idle.extracts(engine.settings):
            extraction.extract(
                engine,
                Selection(project),
                unattended=True,
                agents=engine.settings.on_idle,
                most=engine.settings.catch_up_limit,
                is_over=lambda conversation: conversation.id != session and conversation.modified <= float(quiet_since),
            )


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(5)  # the agent is at work meanwhile
    in_background(*sys.argv[1:])
