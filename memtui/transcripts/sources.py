"""Every agent's conversations, behind one set of functions."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress

from memtui.config import Settings
from memtui.errors import MemtuiError
from memtui.registry import INTEGRATIONS, READERS
from memtui.transcripts.background_sessions import is_background
from memtui.transcripts.lines import UNREADABLE
from memtui.transcripts.turns import ByATool, Conversation, Speaker, Turn, Warn


def ignore(message: str) -> None:
    """Drop a warning."""
    return


def conversations(settings: Settings, warn: Warn = ignore) -> list[Conversation]:
    """Return all conversations, newest first, without reading any.

    A copy is left out while the agent still has the original.
    """
    found: dict[str, Conversation] = {}
    for agent in sorted(READERS, key=lambda name: INTEGRATIONS[name].copies_transcripts):
        try:
            for conversation in READERS[agent]().conversations(settings, warn):
                other = found.get(conversation.id)
                if other is None or (other.agent == agent and other.modified < conversation.modified):
                    found[conversation.id] = conversation
        except OSError as error:
            warn(f"Cannot list {error.filename}: {error.strerror}.")
    return sorted(found.values(), key=lambda conversation: conversation.modified, reverse=True)


def turns(conversation: Conversation, warn: Warn = ignore) -> Iterator[Turn]:
    """Yield a conversation's turns as they are read. Raises MemtuiError if the transcript cannot be read."""
    with suppress(ByATool):
        yield from _read(conversation, warn)


def opened(conversation: Conversation, warn: Warn = ignore) -> Conversation | None:
    """Return the conversation with `folder` set, or None if it has no user message or a tool ran it."""
    with suppress(ByATool):
        if first := _first_prompt(conversation, warn):
            return conversation._replace(folder=first.folder)
    return None


def first_turn(conversation: Conversation) -> Turn | None:
    """Return its first turn, whoever has it. None if it has none, or is a subagent's or a memory tool's."""
    first = next(turns(conversation), None)
    prompt = first.text if first and first.role == Speaker.USER else ""
    return first if first and not is_background(conversation.id, first.folder, prompt) else None


def by_a_tool(conversation: Conversation) -> bool:
    """Return whether a conversation is known to be a subagent's, or a call that a memory tool made."""
    try:
        with suppress(MemtuiError):
            _first_prompt(conversation, ignore)
    except ByATool:
        return True
    return False


def since(settings: Settings, moment: float) -> Iterator[Conversation]:
    """Yield people's conversations that changed after that time, newest first.

    Each is opened only when it is reached.
    """
    for conversation in conversations(settings):
        with suppress(MemtuiError):
            if conversation.modified > moment and (kept := opened(conversation)):
                yield kept


def _first_prompt(conversation: Conversation, warn: Warn) -> Turn | None:
    first = next((turn for turn in _read(conversation, warn) if turn.role == Speaker.USER), None)
    if first and is_background(conversation.id, first.folder, first.text):
        raise ByATool
    return first


def _read(conversation: Conversation, warn: Warn) -> Iterator[Turn]:
    try:
        yield from READERS[conversation.agent]().turns(conversation, warn)
    except (*UNREADABLE, sqlite3.Error) as error:
        raise MemtuiError(f"Cannot read {conversation.paths[-1]}: {error}.") from None
