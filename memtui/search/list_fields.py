"""What a list says about a memory besides its stored fields. The catalog keeps each, to sort and to filter by."""

import os
import re
from enum import StrEnum
from typing import NamedTuple

from memtui.language.stated_time import real_time
from memtui.memory import TYPES, Loads, Memory, MemoryKind, Scope, Status
from memtui.registry import INSTRUCTION_STORES

LINK = re.compile(r"\[([^\[\]]+)\]\(([^()]*)\)")
TYPE_PREFIX = re.compile(rf"(?:{'|'.join(TYPES)})[-_](?=[^\W_])")
DATED_PREFIX = re.compile(r"(?:session[-_])?20\d\d-?\d\d-?\d\d[-_](?=[^\W\d_])")
DASHES = re.compile(r"_+|(?<!\d)-+|-+(?!\d)")  # but not those inside a date
LABEL = re.compile(r"[A-Za-z]+-\d+")  # such as a ticket's, which is known by that spelling
KINDS = {
    "index-line": "in index",
    "journal": "journal",
    "digest": "digest",
    "index": "index",
    "unreadable": "unreadable",
}


class Clock(StrEnum):
    """Where an age comes from, in words for a person."""

    STATED = "its header or name"
    GIT = "git"
    FILE = "its file's time"
    UNASKED = "its file's time so far"  # git has not been asked yet
    INDEX = "the index's time when it was first read"  # so the fact is at least that old


class Age(NamedTuple):
    time: float
    clock: str  # a `Clock`


def readable_title(memory: Memory) -> str:
    """Return the title that its index line gives it, else its own, with no prefix and no dashes."""
    if memory.kind != MemoryKind.MEMORY:
        return memory.title
    name = os.path.basename(memory.path)
    listed = next(
        (text for text, target in LINK.findall(memory.index_line or "") if os.path.basename(target) == name), ""
    )
    listed = listed.strip(" *`")
    is_file_name = listed.endswith(".md") or (listed.islower() and " " not in listed)
    return _spelled_out(memory.title if is_file_name or not listed else listed)


def _spelled_out(title: str) -> str:
    if " " in title or not re.search(r"\w[-_]\w", title) or LABEL.fullmatch(title):
        return title
    if prefix := DATED_PREFIX.match(title) or TYPE_PREFIX.match(title):
        is_rest_a_phrase = re.search(r"[-_]", title[prefix.end() :]) or title[prefix.end() - 1] == "_"
        title = title[prefix.end() :] if is_rest_a_phrase else title  # "user-profile" needs both words
    words = " ".join(DASHES.sub(" ", title).split())
    return words[:1].upper() + words[1:] if words.partition(" ")[0].islower() else words


def type_of(memory: Memory) -> str:
    """Return its type, else what sort of entry it is."""
    return memory.type or KINDS.get(memory.kind, "")


def loading_of(memory: Memory) -> str:
    """Return a word for whether its agent hears of it at the start: a `Loads`, or its status if that is unusual."""
    if memory.status != Status.ACTIVE:
        return memory.status
    if memory.store in INSTRUCTION_STORES:
        return "standing"  # which agent loads it depends on the launch folder
    return Loads.PARKED if memory.parked else Loads.UNINDEXED if memory.unindexed else memory.loads


def size_of(memory: Memory) -> int:
    """Return the bytes of its description and its body."""
    return len(f"{memory.description or ''}{memory.body}".encode("utf-8", "replace"))


def agent_of(memory: Memory) -> str | None:
    """Return the name of the subagent that keeps it."""
    return os.path.basename(memory.root) if memory.scope == Scope.AGENT else None


def stated_age(memory: Memory) -> Age:
    """Return its age by its header or its name, else by its file, whose time a copy or a checkout resets."""
    is_fact = memory.kind == MemoryKind.INDEX_LINE
    named = memory._replace(name=memory.title[:12]) if is_fact else memory  # a line of a log starts with its day
    stated = real_time(named)
    if memory.dated or stated < memory.modified:
        is_that_day = memory.modified - stated < 86400 and not is_fact  # the file's time then has the hour too
        return Age(memory.modified if is_that_day else stated, Clock.STATED)
    return Age(memory.modified, Clock.INDEX if is_fact else Clock.FILE if memory.key else Clock.UNASKED)
