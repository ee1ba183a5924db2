"""What every reader gives, and the pieces that they share."""

import re
from collections.abc import Callable
from typing import NamedTuple

from memtui.memory import Word
from memtui.registry import INTEGRATIONS
from memtui.text import readable

# What to call the source of a conversation, by the tool that keeps it.
SOURCES = {
    name: f"{tool.label}'s journal" if tool.copies_transcripts else tool.label
    for name, tool in INTEGRATIONS.items()
    if tool.transcripts
}

# Text that a client, a hook or a memory tool put inside a turn. A span that is never closed runs to the end.
INJECTED = re.compile(
    r"<(memtui-memory|system-reminder|task-notification|subagent_notification|environment_context|user_instructions"
    r"|claude-mem-context|ide_selection|ide_opened_file|file(?= name=\"))(?:\s[^<>]{0,2000})?>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
# Claude Code wraps these around a sentence that rests on a memory. The sentence stays.
CITATION = re.compile(r"</?cc-memory(?:\s[^<>]{0,2000})?>")
SAVING_TOOL = re.compile(r"(?i)(?:memtui|memory|harnmem).{0,20}(?:save|add|create|store|write|remember|update)")

Warn = Callable[[str], None]


class Speaker(Word):
    """Whose turn it is: the `role` of a `Turn`."""

    USER = "user"
    ASSISTANT = "assistant"
    SAVED = "saved"  # a turn without text: here the agent saved a memory itself


class ByATool(Exception):
    """A reader found that the conversation is a subagent's, or a memory tool's."""


class Conversation(NamedTuple):
    """Where one conversation is stored, and when it last changed."""

    agent: str
    id: str
    paths: tuple[str, ...]  # one file or database; HarnMem keeps a file for each day
    modified: float
    stamp: str  # changes whenever a turn is added
    folder: str = ""  # where it ran; `sources.opened` fills it in

    @property
    def key(self) -> str:
        return f"{self.agent}:{self.id}"


class Turn(NamedTuple):
    """One message of a conversation."""

    id: str  # a fork that keeps its history's ids is counted once by them
    role: str
    text: str
    time: float
    folder: str = ""
    aside: bool = False  # the user said it while the agent was at work
    copied: bool = False  # a fork's history, under a new id
    branch: str = ""  # of git, where the agent records it


class TurnSummary(NamedTuple):
    """What a model made of one turn, for a journal."""

    conversation: Conversation
    turn: Turn
    project: str | None
    bullets: list[str]


def own_words(text: str) -> str:
    """Return a turn's text without what a client, a hook or a memory tool put in it."""
    return readable(CITATION.sub("", INJECTED.sub("", text)) if "<" in text else text).strip()
