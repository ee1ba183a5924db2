"""The use events that look the same in every agent: our own hook's text and tools, and shell commands."""

import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from itertools import groupby, pairwise

from memtui.memory import Act
from memtui.transcripts.use_events import UseEvent

OUR_TAG = "<memtui-memory>"
# What is given with a prompt says how long ago it was saved. The list at a conversation's start has dates.
RECALLED = re.compile(r"^- .*?[( ]saved [\w, ]{1,30}, id ([0-9a-f]{10})\)", re.M)
OUR_TOOL = re.compile(r"memory_(read|save|delete|pin)$")
# Quotes inside a JSON string are escaped, and a link's or a neighbour's card has another key first.
READ_ID = re.compile(r'\{"id": "([0-9a-f]{10})", "name": ')
CHANGED_ID = re.compile(r'(?:^\{|^\[\{|"(?:created|updated)", |\}, \{)"id": "([0-9a-f]{1,10})"')

LONGEST_COMMAND = 4_000  # characters
READING = {"cat", "head", "tail", "sed", "nl", "less", "more", "bat"}
PROGRAMS = dict.fromkeys(READING, Act.OPENED) | {"tee": Act.WRITTEN, "rm": Act.DELETED}
HERE_DOCUMENT = re.compile(r"""<<-?\s*["']?(\w+)["']?([^\n]*)\n.*?(?:^\s*\1$|\Z)""", re.M | re.S)
SEPARATORS = ";&|()\n"


def recalls(text: str, time: float, record: str) -> Iterator[UseEvent]:
    """Yield an event for each memory in a text that our hook added."""
    if OUR_TAG in text:
        yield from (UseEvent(Act.RECALLED, time, record, memory=name) for name in RECALLED.findall(text))


def is_ours(tool: str) -> bool:
    """Return whether it reads or changes memories by id. The name's start is what the user called our server."""
    return bool(OUR_TOOL.search(tool))


def our_call(tool: str, result: str, time: float, record: str) -> Iterator[UseEvent]:
    """Yield an event for each memory that a call of one of our tools read or changed."""
    act, pattern = (Act.OPENED, READ_ID) if tool.endswith("read") else (Act.WRITTEN, CHANGED_ID)
    if is_ours(tool) and (act is Act.OPENED or '"operation": ' in result):
        yield from (UseEvent(act, time, record, memory=name) for name in pattern.findall(result))


def shell_call(command: str, folder: str, output: str, time: float, record: str) -> Iterator[UseEvent]:
    """Yield an event for each Markdown file that a command plainly printed, wrote or removed."""
    for words in _simple_commands(command) if ".md" in command else ():
        program, act = os.path.basename(words[0]), PROGRAMS.get(os.path.basename(words[0]))
        if program == "cd" and len(words) == 2:
            folder = absolute(words[1], folder)
        if program == "sed" and any(word.startswith(("-i", "--in-place")) for word in words):
            act = Act.WRITTEN
        for before, word in pairwise(words):
            done = Act.WRITTEN if before in (">", ">>") else act
            if done and word.endswith(".md"):
                shown = output if done is Act.OPENED else ""
                paths = _expanded(absolute(word, folder), time)
                yield from (UseEvent(done, time, record, path, text=shown) for path in paths)


def absolute(path: str, folder: str) -> str:
    """Return the path that a shell in this folder means, with `~` and `$HOME` expanded."""
    return os.path.normpath(os.path.join(folder, re.sub(r"^(?:~|\$HOME|\$\{HOME\})(?=/)", _home, path)))


def _home(_: re.Match[str]) -> str:
    return os.path.expanduser("~")


def _simple_commands(command: str) -> list[list[str]]:
    text = HERE_DOCUMENT.sub(r"\2", command[:LONGEST_COMMAND])
    lexer = shlex.shlex(text, posix=True, punctuation_chars=SEPARATORS + "<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    with suppress(ValueError):  # an open quote
        return [list(words) for ends, words in groupby(lexer, lambda word: not word.strip(SEPARATORS)) if not ends]
    return []


def _expanded(path: str, time: float) -> list[str]:
    """Return the path or, for a pattern in its last part, the files that match and were there by then."""
    if "*" not in os.path.basename(path) or "*" in os.path.dirname(path):
        return [path]
    with suppress(OSError, ValueError):
        return [found for found in glob(path) if os.path.getmtime(found) <= time]
    return []
