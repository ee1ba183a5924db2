"""What a tool gives, so that the use of memories can be counted from its transcripts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from memtui.config import Settings
from memtui.memory import Act
from memtui.transcripts.turns import Conversation


class UseEvent(NamedTuple):
    """One thing that a conversation did with a file, which may be no memory at all, or with one of our ids."""

    act: Act
    time: float
    record: str  # names the record that shows it; a fork's copy has the same name
    path: str = ""  # a relative one is within the agent's own memory folder
    memory: str = ""  # an id, in place of a path
    text: str = ""  # what was shown, or the whole of what was written
    lines: tuple[int, int] | None = None  # the first and last that were cited, from 1, as the file was then
    mentions: tuple[str, ...] = ()  # texts by which the cited entries are known, should the lines have moved


class Bookmark(NamedTuple):
    """A place in a transcript before which every event has been given.

    Reading on from it may give a few of them again.
    """

    place: str


class Transcript(NamedTuple):
    """A part of a conversation that grows by itself: its main file, a subagent's, or a session in a database."""

    key: str  # stays the same when the file is moved or compressed
    conversation: Conversation
    path: str
    stamp: str  # changes whenever it does
    modified: float


class Opening(NamedTuple):
    """Where and when a conversation began."""

    conversation: str  # the id of the one that a person had, which for a subagent is its parent's
    folder: str
    time: float  # for a fork, when it was forked


class UseReader(NamedTuple):
    """The functions that find the use of memories in one tool's transcripts."""

    transcripts: Callable[[Settings], Iterator[Transcript]]  # lists them, and reads none
    opening: Callable[[Transcript], Opening | None]  # None if nothing was said yet, or a memory tool ran it
    events: Callable[[Transcript, str], Iterator[UseEvent | Bookmark]]  # from a bookmark's place, or "" for the start
