"""Count what waits in a project in a second process.

In a thread that work would hold up every key press and every refresh, since it shares the interpreter with them.
"""

import json
import os
import subprocess
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from memtui.engine.core import Engine
from memtui.errors import EXPECTED, MemtuiError
from memtui.search.selection import Selection

if TYPE_CHECKING:
    from memtui.engine.attention import Attention

COUNTED = ("to_decide", "is_urgent", "unseen")  # the fields that `with_findings` gives


class AttentionProcess:
    """The app's end. The process starts with the first question, and ends when its input does."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def with_findings(self, engine: Engine, place: Selection, known: "Attention") -> "Attention":
        """Do as `attention.with_findings` does."""
        if self._process is None or self._process.poll() is not None:
            command = [sys.executable, "-P", "-m", __name__, engine.folder]
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
            )
        questions, answers = self._process.stdin, self._process.stdout
        assert questions and answers
        questions.write(json.dumps([place.project, place.store, place.scope]).encode() + b"\n")
        counts = json.loads(answers.readline() or "null")
        if counts is None:
            raise MemtuiError("What waits could not be counted.")
        return known._replace(**counts)

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # it only reads, and writes caches
            self._process.wait()


def serve(folder: str) -> None:
    """Answer each line of standard input, which names a place."""
    from memtui.engine.attention import Attention, with_findings
    from memtui.engine.config_reload import SettingsFollower

    engine = Engine("app", folder)
    follower = SettingsFollower(engine, lambda error: None)  # the app reports it
    for line in sys.stdin:
        counts = None
        with suppress(*EXPECTED):
            follower.catch_up()
            engine.refresh(())  # learns of projects and collections; the app reads the files
            found = with_findings(engine, Selection(*json.loads(line)), Attention())
            counts = {field: getattr(found, field) for field in COUNTED}
        print(json.dumps(counts), flush=True)


if __name__ == "__main__":
    if sys.platform != "win32":
        os.nice(10)
    serve(sys.argv[1])
