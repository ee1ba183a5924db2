"""Let the `recall_model` go on after the prompt's hook has answered, so that a later model call gets its choice.

A process of its own asks the model, and leaves the answer in `Sessions`.
"""

import os
import sys
import time
from typing import NamedTuple

from memtui.config import own_folders
from memtui.engine.serving import model_recall
from memtui.engine.serving.processes import detach
from memtui.engine.serving.sessions import Sessions
from memtui.errors import EXPECTED

MODEL_SECONDS = 60
FRESH_SECONDS = 300  # after the prompt; the conversation has moved on by then
POLL_SECONDS = 0.02


class Answer(NamedTuple):
    """The ids that the model picked."""

    ids: list[str] | None  # None if the model failed


class LateRecall:
    """One conversation's newest question to the model."""

    def __init__(self, sessions: Sessions, conversation: str) -> None:
        self._sessions, self._key = sessions, f"late {conversation}"

    def pick(self, question: model_recall.RecallQuestion, seconds: float) -> list[str] | None:
        """Return the model's choice, or None if it fails or is late. `take` then has a late one."""
        ticket, deadline = os.urandom(8).hex(), time.monotonic() + seconds
        self._sessions.keep({f"question {ticket}": question, self._key: [ticket, time.time(), question.request]})
        detach(__name__, ticket)
        while not self._answer() and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        taken = self.take()
        return taken[0] if taken else None

    def take(self) -> tuple[list[str], str] | None:
        """Return once the ids that the model has picked, and the request that they are for."""
        asked, answer = self._sessions.note(self._key), self._answer()
        if not answer:
            return None
        self._sessions.keep({self._key: None})
        _, when, request = asked
        return (answer.ids, request) if answer.ids is not None and time.time() - when < FRESH_SECONDS else None

    def is_pending(self) -> bool:
        """Return whether `take` may yet give something."""
        asked = self._sessions.note(self._key)
        return bool(asked) and time.time() - asked[1] < FRESH_SECONDS

    def _answer(self) -> Answer | None:
        asked = self._sessions.note(self._key)
        answer = asked and self._sessions.note(f"answer {asked[0]}")
        return Answer(*answer) if answer else None


def in_background(ticket: str) -> None:
    """Ask the question that `Sessions` holds under this ticket."""
    folders = own_folders()
    sessions = Sessions(folders)
    question, ids, failure = model_recall.RecallQuestion(*sessions.note(f"question {ticket}")), None, None
    sessions.keep({f"question {ticket}": None})
    try:
        ids = model_recall.ask(question, folders.cache, MODEL_SECONDS)
    except EXPECTED as error:
        failure = str(error)
    model_recall.count(sessions, question.model, failure)
    sessions.keep({f"answer {ticket}": Answer(ids)})


if __name__ == "__main__":
    in_background(sys.argv[1])
