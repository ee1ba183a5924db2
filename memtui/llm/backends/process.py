"""Run an installed agent in a throw-away folder, and leave none of its processes behind."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from memtui.errors import ModelError
from memtui.llm.call import POLL_SECONDS, Json, Overloaded

PASSING = r"(?i)\b(?:408|429|5\d\d)\b|overloaded|rate.?limit|too many requests|high demand|internal server|unavailable"
LASTING = r"(?i)usage limit|quota|credit|\b40[0-4]\b"


class Finished(NamedTuple):
    """The exit code and the output of one run of an agent."""

    code: int
    stdout: str
    stderr: str

    def events(self) -> list[Json]:
        """Return the objects among the JSON lines of stdout."""
        events = []
        for line in self.stdout.split("\n"):
            with suppress(ValueError):
                value = json.loads(line)
                events += value if isinstance(value, list) else [value]
        return [event for event in events if isinstance(event, dict)]

    def failure(self) -> ModelError:
        """Return the error for a run that gave no answer."""
        said = self.stderr.strip() or self.stdout.strip() or "no output"
        return ModelError(f"it exited with code {self.code} and no answer: {said}")


class Sandbox:
    """A temporary place in which to run an agent.

    `folder` is the agent's empty working directory; the files that it is given lie beside that.
    """

    def __init__(self, program: str, root: str, checkpoint: Callable[[], None]) -> None:
        self._program = program
        self._root = Path(root)
        self._checkpoint = checkpoint
        self.folder = os.path.join(root, "empty")
        self.variables: dict[str, str] = {}  # for every run
        os.mkdir(self.folder)

    def write(self, name: str, text: str) -> str:
        """Write a file beside the working directory, and return its path."""
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return str(path)

    def link(self, entry: Path, name: str) -> None:
        """Give one of the agent's files a name here. It is no copy, so a login that is renewed is the user's too."""
        if sys.platform != "win32":
            (self._root / name).symlink_to(entry)
        elif entry.is_file():  # a symlink would need a privilege there
            (self._root / name).hardlink_to(entry)

    def mirror(self, folder: Path, name: str, changed: Mapping[str, str | None]) -> str:
        """Return a folder of links to an agent's files, in which some have another text, or (with None) are gone."""
        mirror = self._root / name
        mirror.mkdir(parents=True)
        for entry in folder.absolute().glob("*"):
            if entry.name.lower() in map(str.lower, changed):  # where case is ignored, we could write through a link
                continue
            self.link(entry, f"{name}/{entry.name}")
        for file, text in changed.items():
            if text is not None:
                self.write(f"{name}/{file}", text)
        return str(mirror)

    def run(
        self,
        arguments: list[str],
        stdin: str = "",
        checkpoint: Callable[[], None] | None = None,
        retrying: str | None = None,
    ) -> Finished:
        """Run the agent to its end, and return its output.

        `retrying` matches the output of an agent that is about to ask again, and captures its reason.
        """
        environment = {**os.environ, **self.variables, "MEMTUI_DISABLE": "1", "PWD": self.folder}
        out, err = self._root / "stdout", self._root / "stderr"
        # Files, not pipes: a child that outlives the agent cannot keep us waiting.
        with (
            open(self.write("stdin", stdin), "rb") as given,
            out.open("wb") as said,
            err.open("wb") as warned,
        ):
            process = subprocess.Popen(
                [self._program, *arguments],
                stdin=given,
                stdout=said,
                stderr=warned,
                cwd=self.folder,
                env=environment,
                start_new_session=sys.platform != "win32",
            )
        try:
            while process.poll() is None:
                (checkpoint or self._checkpoint)()
                if retrying and (failed := re.search(retrying, _read(out) + _read(err))):
                    raise reported(failed[1])
                with suppress(subprocess.TimeoutExpired):
                    process.wait(POLL_SECONDS)
        finally:
            _kill_tree(process)
        return Finished(process.returncode, _read(out), _read(err))


def reported(message: str) -> ModelError:
    """Return the error for what an agent says of a failed request, whose retry is then ours to make and count."""
    passes = re.search(PASSING, message) and not re.search(LASTING, message)
    return Overloaded(message) if passes else ModelError(message)


def _read(path: Path) -> str:
    return path.read_text("utf-8", errors="replace")


def locate(name: str) -> str:
    """Return the absolute path of a program on PATH, or raise ModelError."""
    if program := shutil.which(name):
        return os.path.abspath(program)
    raise ModelError(f"`{name}` is not on PATH")


@contextmanager
def workspace(program: str, checkpoint: Callable[[], None]) -> Iterator[Sandbox]:
    """Yield a sandbox that is removed afterwards. Output that the block cannot understand becomes a ModelError."""
    try:
        with tempfile.TemporaryDirectory(prefix="memtui-model-", ignore_cleanup_errors=True) as root:
            yield Sandbox(program, root, checkpoint)
    except OSError as error:
        raise ModelError(f"it could not be run: {error}") from None
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        raise ModelError(f"this version's output is not understood ({error!r})") from None


def _kill_tree(process: "subprocess.Popen[bytes]") -> None:
    if process.poll() is None:
        with suppress(psutil.Error):
            for child in psutil.Process(process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    child.kill()
        process.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)  # those whose parent has already gone
    process.wait()
