"""Running the user's own editor on a draft."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from memtui.config import Settings
from memtui.engine.drafts import Draft
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Fields

KEYBOARD_SIGNALS = ("SIGINT", "SIGQUIT", "SIGBREAK")
ENDING_SIGNALS = ("SIGHUP", "SIGTERM")


def editor_command(settings: Settings) -> list[str]:
    """Return the editor's words, with the program found as a shell finds it: `code` is `code.cmd` on Windows."""
    command = settings.editor or os.environ.get("VISUAL") or os.environ.get("EDITOR") or ""
    try:
        words = [word.strip('"') for word in shlex.split(command, posix=os.name != "nt")]
    except ValueError as error:
        raise UsageError(f"Cannot read the editor command {command!r}: {error}.") from None
    if not words:
        raise UsageError("No editor is set. Set EDITOR or VISUAL, or `editor` in config.toml.")
    program = shutil.which(os.path.expanduser(os.path.expandvars(words[0])))
    if program is None:
        raise MemtuiError(f"Cannot run the editor {words[0]!r}: there is no such program.")
    return [program, *words[1:]]


def edit(draft: Draft, command: list[str]) -> Fields:
    """Run the editor and return what it saved. A UsageError is worth another edit."""
    try:
        with _terminal_restored():
            status, endings = _run([*command, draft.path])
    except OSError as error:
        raise MemtuiError(f"Cannot run the editor {command[0]!r}: {error.strerror}.") from None
    with suppress(OSError):
        os.replace(draft.path + ".save", draft.path)  # where nano puts its buffer when it is cut off
    if endings and callable(signal.getsignal(endings[0])):
        signal.raise_signal(endings[0])  # the app ends by its own handler, and a command by the error below
    if endings or status < 0:
        raise MemtuiError("The editor was stopped, so nothing was saved.")
    if status:
        raise MemtuiError(f"The editor exited with status {status}, so nothing was saved.")
    return draft.read() if draft.changed else Fields()


def _run(command: list[str]) -> tuple[int, list[int]]:
    """Return the editor's exit status, and the signals that asked memtui to end while it ran."""
    endings: list[int] = []
    editor: subprocess.Popen[bytes] | None = None

    def pass_on(number: int, frame: object) -> None:
        endings.append(number)
        if editor:
            editor.send_signal(number)

    # The terminal signals the editor too. A handler that does nothing is not inherited, as SIG_IGN would be.
    handlers = dict.fromkeys(KEYBOARD_SIGNALS, lambda number, frame: None) | dict.fromkeys(ENDING_SIGNALS, pass_on)
    with ExitStack() as restoring:
        for name, handler in (*handlers.items(), ("SIGTSTP", signal.SIG_DFL)):  # Ctrl+Z stops both, or neither
            number = getattr(signal, name, None)
            if number and signal.getsignal(number) != signal.SIG_IGN:
                restoring.callback(signal.signal, number, signal.signal(number, handler))
        editor = subprocess.Popen(command)
        return editor.wait(), endings


@contextmanager
def _terminal_restored() -> Iterator[None]:
    """Put the terminal's modes back, which an editor that is killed cannot do."""
    if sys.platform == "win32" or not os.isatty(0):
        yield
        return
    import termios

    modes = termios.tcgetattr(0)
    try:
        yield
    finally:
        with suppress(termios.error):  # the terminal has gone
            if termios.tcgetattr(0) != modes:
                termios.tcsetattr(0, termios.TCSANOW, modes)
