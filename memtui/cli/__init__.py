"""The `memtui` command. Data goes to stdout; progress and diagnostics go to stderr."""

import io
import os
import sqlite3
import sys
from contextlib import suppress
from importlib import import_module

from memtui import speed_settings
from memtui.cli.output import Advice, say
from memtui.cli.parser import parse
from memtui.errors import Busy, MemtuiError
from memtui.storage.database import close_all, is_locked
from memtui.text import readable

INTERRUPTED = 130


def program() -> int:
    """Run `main` as a whole process."""
    speed_settings.collect_rarely()
    status = main()
    if status == 0 and sys.argv[1:2] in (["search"], ["index"]):
        close_all()
        os._exit(0)  # taking the interpreter apart would add a twentieth to its time
    return status


def main(argv: list[str] | None = None) -> int:
    sys.stdin, sys.stdout = sys.stdin or io.TextIOWrapper(io.BytesIO()), sys.stdout or io.StringIO()  # if closed
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="replace")
    argv = [readable(word) for word in (sys.argv[1:] if argv is None else argv)]
    is_hook = argv[:1] == ["hook"] and not {"-h", "--help"} & set(argv)
    command = "hook" if is_hook else "memtui"
    try:
        if is_hook:
            from memtui.agents.hooks import run

            return run(argv[1:])  # not through argparse, whose exit code 2 would block the user's prompt
        options = parse(argv)
        command = options.handler
        module, _, function = command.partition(":")
        status: int | None = getattr(import_module(f"memtui.cli.{module}"), function)(options)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains again at exit
        return 0
    except MemtuiError as error:
        status = error.exit_code
        _report(error, str(error))
    except (OSError, sqlite3.Error) as error:
        status = Busy.exit_code if isinstance(error, sqlite3.Error) and is_locked(error) else 1
        _report(error, str(error))
    except KeyboardInterrupt as error:
        status = INTERRUPTED
        _report(error)
    except Exception as error:
        from memtui.storage import crash_log

        status = 1
        _report(error, crash_log.record(error, command))
    return 0 if is_hook else status or 0


def _report(error: BaseException, *sentences: str) -> None:
    advice = [note for note in getattr(error, "__notes__", ()) if isinstance(note, Advice)]
    with suppress(OSError):  # the terminal has gone
        for sentence in (*sentences, *advice):
            say(f"memtui: {sentence}")
