"""The record of which notes a model has read, so that an unchanged one costs no call."""

from datetime import date

import msgspec

from memtui.memory import Memory
from memtui.review.dream_edits import OwnEdits
from memtui.storage.records import Records
from memtui.storage.state import State

AGENT = ""  # as the reader: the user's own agent, whose reading holds for every model


class ReadMark(msgspec.Struct):
    """The record that a model has read one text of a memory."""

    origin: str  # of the text that was read
    version: int  # of the instructions
    reader: str
    until: date | None = None  # the next day that the text names, after which it may have lapsed
    commit: str = ""  # at which the probes were last answered
    probes: list[tuple[str, str, str]] = []  # a path, a text, and a digest of the result
    is_kept: bool = False  # it looks like finished work, and the model says that it must stay


READINGS = Records[ReadMark]("dream-reading", lambda stored: msgspec.convert(stored, ReadMark), msgspec.to_builtins)


class ReadMarks:
    """The stored read marks, and those that this run adds."""

    def __init__(self, state: State) -> None:
        self.own_edits, self._stored = OwnEdits(state), state.records(READINGS)
        self.new: dict[str, ReadMark] = {}  # by memory id

    def of(self, memory: Memory) -> ReadMark | None:
        """Return the last mark of a memory, unless someone has changed it since."""
        mark = self.new.get(memory.id) or self._stored.get(memory.id)
        return mark if mark and mark.origin == self.own_edits.origin(memory) else None

    def is_kept(self, memory: Memory) -> bool:
        mark = self.of(memory)
        return bool(mark and mark.is_kept)
