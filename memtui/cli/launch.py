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


def launch(options: Namespace) -> int | None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal. For scripts there are commands: see `memtui --help`.")
    _exit_in_order_on(signal.SIGTERM)
    if not options.demo:
        app = _app(options.project)
        app.run()
        return app.return_code
    from memtui.demo import sample_home

    if sys.platform != "win32":
        _exit_in_order_on(signal.SIGHUP)
    with sample_home() as project:
        app = _app(project)
        try:
            app.run()
        finally:
            if app.background:
                app.background.finish()  # or it would make the sample's folders again, and look in the real home
        return app.return_code


def _exit_in_order_on(ending: signal.Signals) -> None:
    """So that the terminal is put right and the sample home removed."""

    def leave(number: int, frame: object) -> None:
        signal.signal(ending, signal.SIG_IGN)
        if ending != signal.SIGTERM:  # the terminal is gone, and Textual would wait for ever to write to it
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        sys.exit(128 + number)

    signal.signal(ending, leave)


def _app(folder: str | None) -> "MemtuiApp":
    sys.setswitchinterval(0.001)  # key presses get ahead of background work
    os.environ.setdefault("TEXTUAL_FPS", "500")  # at 60, results wait two frames after the key's echo
    engine = Engine("app", folder)
    from memtui.tui.app import MemtuiApp

    return MemtuiApp(engine)


def version(options: Namespace) -> None:
    from importlib import metadata

    write(f"memtui {metadata.version('memtui')}")


def completion(options: Namespace) -> None:
    import shtab

    write(shtab.complete(build(), options.shell))
