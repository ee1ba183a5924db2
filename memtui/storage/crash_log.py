"""The crash log. It has no variable's value and no exception's message, since either can quote a memory."""

import platform
import time
import traceback
from importlib import metadata

from memtui.config import own_folders, private_file
from memtui.memory import iso

NAME = "crash.log"
MOST_BYTES = 100_000
MOST_EXCEPTIONS, MOST_FRAMES = 8, 50
PACKAGES = ("memtui", "textual", "watchdog", "mcp")


def record(error: BaseException, command: str) -> str:
    """Add a crash to the log, and return a sentence that names the log."""
    failure = f"An internal error ({type(error).__name__}) stopped it."
    try:
        path = private_file(own_folders().data, NAME)
        with open(path, "r+b") as file:
            log = file.read() + _entry(error, command).encode(errors="replace")
            if len(log) > MOST_BYTES:
                log = log[-MOST_BYTES:].partition(b"\n")[2]
            file.seek(0)
            file.write(log)
            file.truncate()
    except OSError as problem:
        return f"{failure} Its log could not be written: {problem.strerror}."
    return f"{failure} The log, which holds no memory text, is {path}"


def _entry(error: BaseException, command: str) -> str:
    versions = [f"{name} {found.version}" for name in PACKAGES for found in metadata.distributions(name=name)]
    lines = [
        f"{iso(time.time())} {command}",
        ", ".join([*versions, f"Python {platform.python_version()}", platform.platform()]),
    ]
    for exception in _with_causes(error):
        lines.append(f"{type(exception).__module__}.{type(exception).__qualname__}")
        for frame, line in list(traceback.walk_tb(exception.__traceback__))[-MOST_FRAMES:]:
            lines.append(f"  {frame.f_code.co_filename}:{line} in {frame.f_code.co_qualname}")
    return "\n".join(lines) + "\n\n"


def _with_causes(error: BaseException) -> list[BaseException]:
    found = [error]
    for exception in found:
        members = exception.exceptions if isinstance(exception, BaseExceptionGroup) else ()
        for cause in (*members, exception.__cause__ or exception.__context__):
            if cause is not None and cause not in found and len(found) < MOST_EXCEPTIONS:
                found.append(cause)
    return found
