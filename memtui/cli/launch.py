"""Opening the app, and what the program says about itself."""

import os
import signal
import sys
import threading
import time
from argparse import Namespace
from contextlib import suppress
from typing import TYPE_CHECKING

from memtui import speed_settings
from memtui.cli.output import Advice, say, write
from memtui.cli.parser import build
from memtui.engine import Engine
from memtui.errors import EXPECTED, UsageError

if TYPE_CHECKING:
    from memtui.tui.app import MemtuiApp

ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGINT", "SIGQUIT") if hasattr(signal, name)]


def launch(options: Namespace) -> int | None:
    if not (sys.stdin.isatty() and sys.stdout.isatty() and sys.stderr.isatty()):
        raise UsageError("The app needs a terminal. For scripts there are commands: see `memtui --help`.")
    for ending in ENDINGS:
        signal.signal(ending, lambda number, frame: sys.exit(128 + number))  # so that a sample home is removed
    if not options.demo:
        return _run_keeping_drafts(_app(options.project))
    from memtui.demo import sample_home

    with sample_home() as project:
        app = _app(project)
        try:
            return _run(app)
        finally:
            if app.background:
                app.background.finish()  # or it would make the sample's folders again, and look in the real home


def _run_keeping_drafts(app: "MemtuiApp") -> int | None:
    """Run the app, and name the drafts that it leaves if it does not end at the user's wish."""
    started = time.time()

    def advice() -> list[Advice]:
        from memtui.engine.drafts import written_since

        paths = written_since(app.engine.folders.data, started)
        return [Advice(f"The app will offer your unsaved text back. It is in {', '.join(paths)}")] if paths else []

    try:
        status = _run(app)
    except Exception as error:
        for note in advice():
            error.add_note(note)
        raise
    for note in advice() if status else ():
        say(f"memtui: {note}")
    return status


def _run(app: "MemtuiApp") -> int | None:
    """Run the app so that a signal, or a crash in any thread, ends it in order. A crash is raised here."""
    import asyncio

    async def run() -> None:
        loop = asyncio.get_running_loop()

        def end(number: int, frame: object) -> None:
            signal.signal(number, signal.SIG_IGN)  # a hangup comes from the terminal, the shell and our driver
            with suppress(RuntimeError):  # the app has ended already
                loop.call_soon_threadsafe(app.end, 128 + number)

        def thread_failed(failure: threading.ExceptHookArgs) -> None:
            with suppress(RuntimeError):
                loop.call_soon_threadsafe(app.thread_failed, failure.exc_value or failure.exc_type())

        for ending in ENDINGS:
            signal.signal(ending, end)
        threading.excepthook = thread_failed
        await app.run_async()
        signal.signal(signal.SIGINT, signal.default_int_handler)  # the exit may yet wait for a model's answer

    try:
        asyncio.run(run())
    finally:
        if not os.isatty(2):  # the terminal has gone, and Python would fail to flush to it at exit
            for descriptor in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
    if isinstance(app.failure, EXPECTED):  # `main` shows the message of these, and logs only the others
        from memtui.storage import crash_log

        app.failure.add_note(Advice(crash_log.record(app.failure, "launch:launch")))
    if app.failure:
        raise app.failure
    return app.return_code


def _app(folder: str | None) -> "MemtuiApp":
    if sys.platform != "win32":
        # Under the kitty protocol Textual garbles a phrase from an input method. On Windows it asks for no such text.
        os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    engine = Engine("app", folder)
    speed_settings.import_textual()
    from memtui.tui.app import MemtuiApp

    return MemtuiApp(engine)


def version(options: Namespace) -> None:
    from importlib import metadata

    write(f"memtui {metadata.version('memtui')}")


def completion(options: Namespace) -> None:
    import shtab

    write(shtab.complete(build(), options.shell))
