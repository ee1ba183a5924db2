"""The day on which a memory was written, by its text, its name or git. A copy or a checkout resets an mtime."""

import os
import re
from datetime import date
from typing import NamedTuple

from memtui.git import git, literal
from memtui.language.dates import WRITTEN, relative_phrases, saved_on, written_dates
from memtui.language.stated_time import IN_NAME
from memtui.memory import Memory, text_of

# What stands before a date that says when a text was written, and not when something happens.
STAMP = re.compile(r"(?i)(?:^[\W_]*|\b(?:as of|said on|date|(?:written|noted|saved|recorded|updated?)(?: on)?)[\W_]*)$")
AFTER_STAMP = re.compile(r"[*_ ]*(?:$|[-–—:,.)\]|(]|\d\d?:\d\d|T\d)")
MOST_COMMITS = 20
FROM_NAME = "the date in its name"


class Written(NamedTuple):
    """The day on which a memory was written, and how that is known."""

    day: date
    source: str  # for a person to read
    is_sure: bool


def writing_day(memory: Memory) -> Written | None:
    """Return the day that the memory gives, else that of its commit, else None."""
    return stated_day(memory) or _committed(memory)


def stated_day(memory: Memory) -> Written | None:
    """Return the day that the memory itself gives. Any edit moves the one in its header, so that comes last."""
    named = IN_NAME.findall(f"{os.path.basename(memory.path)} {memory.title}")
    sources = {
        "the date in its text": _stamps(memory.body),
        FROM_NAME: [day for parts in named for day in written_dates("-".join(parts))],
        "its recorded date": [saved_on(memory)] if memory.dated else [],
    }
    found = {day: source for source, days in sources.items() for day in days if day <= date.today()}
    if not found or (len(found) > 1 and not memory.dated):
        return None
    day = next(iter(found)) if len(found) <= 2 else saved_on(memory)
    # A name may as well give the day of an event.
    return Written(day, found.get(day, ""), len(found) == 1 and found[day] != FROM_NAME)


def _stamps(body: str) -> list[date]:
    found = []
    for line in body.split("\n"):
        for match in WRITTEN.finditer(line[:200]):
            has_day = match["day"] or match["before"] or match["after"]
            if has_day and STAMP.search(line[: match.start()]) and AFTER_STAMP.match(line, match.end()):
                found += written_dates(match[0])
    return found


def _committed(memory: Memory) -> Written | None:
    """Return the day of the first commit that has all its sentences with a relative date."""
    if _stamps(memory.body):  # several, so it was written over several days
        return None
    folder, name = os.path.split(os.path.realpath(memory.path))
    if git(folder, "rev-parse", "--is-shallow-repository") != "false\n":
        return None
    lines = [line.strip() for line in text_of(memory).split("\n") if relative_phrases(line)]
    log = git(folder, "rev-list", "--reverse", "--format=%at", "HEAD", "--", literal(name)) or ""
    for commit, seconds in re.findall(r"commit (\w+)\n(\d{1,10})\n", log)[:MOST_COMMITS]:
        stored = git(folder, "cat-file", "blob", f"{commit}:./{name}") or ""
        if all(line in stored for line in lines):
            return Written(date.fromtimestamp(int(seconds)), "the day of its commit", is_sure=False)
    return None
