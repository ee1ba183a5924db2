"""Every agent's conversations, behind one set of functions."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress

from memtui.config import Settings
from memtui.errors import MemtuiError
from memtui.transcripts import claude, codex, harnmem, opencode
from memtui.transcripts.background import is_background
from memtui.transcripts.lines import UNREADABLE
from memtui.transcripts.turns import USER, Conversation, Turn, Warn

READERS = {"claude": claude, "opencode": opencode, "codex": codex, "harnmem": harnmem}


def _ignore(message: str) -> None:
    return


def conversations(settings: Settings, warn: Warn = _ignore) -> list[Conversation]:
    """Newest first, without reading any. A HarnMem journal is left out while the agent still has the original."""
    found: dict[str, Conversation] = {}
    for agent, reader in READERS.items():
        try:
            for conversation in reader.conversations(settings, warn):
                other = found.get(conversation.id)
                if other is None or (other.agent == agent and other.modified < conversation.modified):
                    found[conversation.id] = conversation
        except OSError as error:
            warn(f"Cannot list {error.filename}: {error.strerror}.")
    return sorted(found.values(), key=lambda conversation: conversation.modified, reverse=True)


def turns(conversation: Conversation, warn: Warn = _ignore) -> Iterator[Turn]:
    """Streams. Raises MemtuiError if the transcript cannot be read."""
    try:
        yield from READERS[conversation.agent].turns(conversation, warn)
    except (*UNREADABLE, sqlite3.Error) as error:
        raise MemtuiError(f"Cannot read {conversation.paths[-1]}: {error}.") from None


def opened(conversation: Conversation) -> Conversation | None:
    """It with its folder, from its first prompt. None if no person speaks in it: a subagent, a memory tool's call."""
    first = next((turn for turn in turns(conversation) if turn.role == USER), None)
    if first is None or is_background(conversation.id, first.folder, first.text):
        return None
    return conversation._replace(folder=first.folder)


def with_people(found: Iterable[Conversation]) -> Iterator[Conversation]:
    """Those that `opened` keeps, and that can be read."""
    for conversation in found:
        with suppress(MemtuiError):
            if kept := opened(conversation):
                yield kept


def since(settings: Settings, moment: float) -> Iterator[Conversation]:
    """People's conversations that changed after that time, newest first. Each is opened only when it is reached."""
    return with_people(conversation for conversation in conversations(settings) if conversation.modified > moment)
