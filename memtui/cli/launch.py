"""Opening the app, and what the program says about itself."""

import os
import signal
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from memtui.cli.output import write
from memtui.cli.parser import build
from memtui.engine import Engine
from memtui.errors import UsageError

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp
    from memtui.tui.screens.serving import Wiring


def launch(options: Namespace) -> int | None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal. For scripts there are commands: see `memtui --help`.")
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that the terminal is put right
    if not options.demo:
        return _run(options.project).return_code
    from memtui.demo import sample_home

    with sample_home() as project:
        app = _run(project)
        if app.background:
            app.background.join()  # or it would go on in the real home
        return app.return_code


def _run(folder: str | None) -> "MemtuiApp":
    sys.setswitchinterval(0.001)  # key presses get ahead of background work
    os.environ.setdefault("TEXTUAL_FPS", "500")  # at 60, results wait two frames after the key's echo
    engine = Engine("app", folder)
    from memtui.tui.app import MemtuiApp

    app = MemtuiApp(engine, agent_wiring)
    app.run()
    return app


def agent_wiring() -> "Wiring":
    from memtui.agents.wiring import install, wiring_status
    from memtui.cli.serving import NEXT_STEPS
    from memtui.tui.screens.serving import Wiring

    return Wiring(wiring_status, install, NEXT_STEPS)


def version(options: Namespace) -> None:
    from importlib import metadata

    write(f"memtui {metadata.version('memtui')}")


def completion(options: Namespace) -> None:
    import shtab

    write(shtab.complete(build(), options.shell))
