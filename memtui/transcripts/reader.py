"""What a tool gives, so that its conversations can be read."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memtui.config import Settings
from memtui.transcripts.lines import file_holds
from memtui.transcripts.turns import Conversation, Turn, Warn


class TranscriptReader(NamedTuple):
    """The functions that list and read one tool's conversations."""

    conversations: Callable[[Settings, Warn], Iterator[Conversation]]  # lists them, and reads none
    turns: Callable[[Conversation, Warn], Iterator[Turn]]
    # Lists every file that may hold a conversation's text, where those are more than the conversations' own.
    files: Callable[[Settings], Iterable[str]] | None = None
    holds: Callable[[str, set[bytes]], bool] = file_holds  # whether such a file has any of these texts
    # Returns a function that gives the time up to which another tool has learned from a conversation.
    extracted: Callable[[Settings], Callable[[Conversation], float]] | None = None
