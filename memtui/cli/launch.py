"""Opening the app, and what the program says about itself."""

import os
import sys
from argparse import Namespace

from memtui.cli.output import write
from memtui.cli.parser import build
from memtui.engine import Engine
from memtui.errors import UsageError


def launch(options: Namespace) -> int | None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal. For scripts there are commands: see `memtui --help`.")
    if not options.demo:
        return _run(options.project)
    from memtui.demo import sample_home

    with sample_home() as project:
        return _run(project)


def _run(folder: str | None) -> int | None:
    sys.setswitchinterval(0.001)  # key presses get ahead of background work
    os.environ.setdefault("TEXTUAL_FPS", "500")  # at 60, results wait two frames after the key's echo
    engine = Engine("app", folder)
    from memtui.tui.app import MemtuiApp

    app = MemtuiApp(engine)
    app.run()
    return app.return_code


def version(options: Namespace) -> None:
    from importlib import metadata

    write(f"memtui {metadata.version('memtui')}")


def completion(options: Namespace) -> None:
    import shtab

    write(shtab.complete(build(), options.shell))
