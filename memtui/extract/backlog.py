"""What has been read, and what waits.

A watermark lists the prompts that are done, not a position, so it outlives a rewind, a deleted row and a move to an
archive. The lists of all conversations count together, which keeps a fork's history from being read twice.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypedDict

from memtui.config import Settings
from memtui.extract.failures import Failures
from memtui.extract.windows import Piece, Window, key_of, pieces, windows
from memtui.registry import READERS
from memtui.storage.records import Records
from memtui.transcripts import sources
from memtui.transcripts.exchanges import Exchange, exchanges
from memtui.transcripts.turns import SOURCES, Conversation, Warn


class Watermark(TypedDict):
    """How much of one conversation has been read."""

    stamp: str | None  # None: not read to its end
    turns: list[str]
    folder: str


WATERMARK = Records[Watermark]("watermark")  # by conversation
UNREAD: Watermark = {"stamp": None, "turns": [], "folder": ""}


class Backlog:
    """Finds the turns that extraction has yet to read, and tracks a run's progress."""

    def __init__(
        self, settings: Settings, watermarks: dict[str, Watermark], warn: Warn, failures: Failures | None = None
    ) -> None:
        self._settings, self._marks, self._warn = settings, watermarks, warn
        self.failures = failures or Failures("", {})
        self.set_aside: set[str] = set()  # conversations with turns that the model is not asked about now
        self.moved: dict[str, Watermark] = {}  # to be kept once the run's result is safe
        self._withheld: dict[str, list[str]] = {}
        self._private: set[str] = set()

    @cached_property
    def _done(self) -> set[str]:
        return {key for mark in self._marks.values() for key in mark["turns"]}

    @cached_property
    def _extracted(self) -> dict[str, Callable[[Conversation], float]]:
        return {name: find(self._settings) for name, reader in READERS.items() if (find := reader().extracted)}

    def changed(self, conversations: Iterable[Conversation]) -> Iterator[Conversation]:
        """Yield those that changed since they were read, each with its folder if an earlier run noted it."""
        for conversation in conversations:
            mark = self._marks.get(conversation.key, UNREAD)
            copies = (self._marks.get(f"{agent}:{conversation.id}", UNREAD) for agent in SOURCES)
            # HarnMem's journal of a conversation appears once its agent has deleted the original.
            if mark["stamp"] != conversation.stamp and (mark["turns"] or not any(copy["turns"] for copy in copies)):
                yield conversation._replace(folder=conversation.folder or mark["folder"])

    def pass_over(self, conversation: Conversation) -> None:
        """Note where it ran, so that the next run for another project need not open it."""
        self.moved[conversation.key] = self._marks.get(conversation.key, UNREAD) | {"folder": conversation.folder}

    def waiting(self, conversation: Conversation, *, redacted: bool = True) -> Iterator[Window]:
        """Yield a conversation's unread windows. Counting calls needs no redaction, which is the slow part."""
        some = pieces(self._exchanges(conversation), self._new_in(conversation), redacted=redacted)

        def is_due(piece: Piece) -> bool:
            if piece.key in self._done:
                return False
            if self.failures.is_set_aside(piece):
                self.set_aside.add(conversation.key)
                return False
            return True

        return windows(filter(is_due, some))

    def advance(self, conversation: Conversation, window: Window, *, finished: bool) -> None:
        """Mark a window as read and, with `finished`, its whole conversation."""
        mark = self.moved.get(conversation.key) or self._marks.get(conversation.key, UNREAD)
        keys = [*mark["turns"], *self._withheld.pop(conversation.key, ()), *(piece.key for piece in window)]
        self._done.update(keys)
        self.failures.clear(window)
        stamp = conversation.stamp if finished and conversation.key not in self.set_aside else None
        self.moved[conversation.key] = {
            "stamp": stamp,
            "turns": list(dict.fromkeys(keys)),
            "folder": conversation.folder,
        }

    def _exchanges(self, conversation: Conversation) -> Iterator[Exchange]:
        """Yield a conversation's exchanges, with the private ones marked.

        Counting its calls reads it to the end, so a request at the very end still covers its start.
        """
        for exchange in exchanges(sources.turns(conversation, self._warn)):
            if exchange.withholds_all:
                self._private.add(conversation.key)
            yield exchange._replace(withheld=True) if conversation.key in self._private else exchange

    def _new_in(self, conversation: Conversation) -> Callable[[Exchange], bool]:
        extracted = self._extracted.get(conversation.agent)
        mined_until = extracted(conversation) if extracted else -1

        def is_new(exchange: Exchange) -> bool:
            said, key = exchange.said, key_of(exchange.said)
            if exchange.withheld:  # a fork may have this turn without the one that asked to leave it out
                self._withheld.setdefault(conversation.key, []).append(key)
                self._done.add(key)
            handled = said.copied or said.time <= mined_until or (exchange.saved and not self._settings.extract_journal)
            # The last piece of a long turn has the turn's key, and may be done while an earlier one failed.
            return not handled and (key not in self._done or key in self.failures.turns)

        return is_new
