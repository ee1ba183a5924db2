"""The turns on which a model has failed, so that they hold up no others and are still never given up."""

import time
from typing import TypedDict

from memtui.errors import ModelError
from memtui.extract.windows import Piece, Window
from memtui.llm.call import BadAnswer, Refusal, TooLong
from memtui.storage.records import Records

TRIES_UNTIL_PAUSE = 2
FIRST_PAUSE_SECONDS = 86400  # doubled after each further failure


class Failure(TypedDict):
    """How a model has failed on one piece."""

    model: str
    bad_answers: int
    next_try: float | None  # None: the model refused


FAILURES = Records[Failure]("extract-failure")  # by the key of a piece


class Failures:
    """One model's failures, and the pauses before each piece is tried again."""

    def __init__(self, model: str, records: dict[str, Failure]) -> None:
        """What another model failed on counts as new for this one."""
        self._model = model
        self._own = {key: failure for key, failure in records.items() if failure["model"] == model}
        self._recorded = set(records)
        self.turns = {key.partition("+")[0] for key in records}  # the keys of the turns with a piece among them
        self.changed: dict[str, Failure | None] = {}  # to be kept with the watermarks

    def has_failed(self, window: Window) -> bool:
        return any(piece.key in self._own for piece in window)

    def is_set_aside(self, piece: Piece) -> bool:
        failure = self._own.get(piece.key)
        return failure is not None and (failure["next_try"] is None or failure["next_try"] > time.time())

    def add(self, window: Window, error: ModelError) -> None:
        """Count a failure. One that the user can cure, such as a wrong key or a short context, causes no pause."""
        counts = isinstance(error, BadAnswer) and not isinstance(error, TooLong)
        for piece in window:
            earlier = self._own.get(piece.key)
            count = (earlier["bad_answers"] if earlier else 0) + counts
            pause = (
                FIRST_PAUSE_SECONDS * 2 ** (count - TRIES_UNTIL_PAUSE) if counts and count >= TRIES_UNTIL_PAUSE else 0
            )
            next_try = None if isinstance(error, Refusal) else time.time() + pause if pause else 0
            self.changed[piece.key] = {"model": self._model, "bad_answers": count, "next_try": next_try}

    def clear(self, window: Window) -> None:
        self.changed |= dict.fromkeys(piece.key for piece in window if piece.key in self._recorded)
