"""Unified diffs as a model writes them: the line numbers are only hints, and the counts are often wrong."""

import re
from typing import NamedTuple

from memtui.errors import MemtuiError
from memtui.text import lines_of, readable, replace_lines

FILE = re.compile(r"^--- (.+)\n\+\+\+ (.+)\n(?=@@)", re.M)
HUNK = re.compile(r"^@@ -(\d{1,9}).*\n", re.M)
NO_FILE = "/dev/null"


class Hunk(NamedTuple):
    """One run of lines before and after a change, with its context."""

    line: int  # from 1; for a hunk that only adds, the line that it follows
    old: list[str]
    new: list[str]


class FilePatch(NamedTuple):
    """The changes that a patch makes to one file."""

    path: str
    is_new: bool
    hunks: list[Hunk]


def parse(text: str) -> list[FilePatch]:
    """Return the changes in a patch's readable text. Raises MemtuiError."""
    _, *parts = FILE.split(text)
    found = []
    for old, new, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        source, target = (name.partition("\t")[0].strip() for name in (old, new))
        _, *pieces = HUNK.split(rest)
        if source not in (NO_FILE, target) or not pieces:
            raise MemtuiError("It is no patch that only makes or edits files.")
        found.append(FilePatch(target, source == NO_FILE, list(map(_hunk, pieces[::2], pieces[1::2]))))
    if not found:
        raise MemtuiError("It is no patch that only makes or edits files.")
    return found


def applied(patch: FilePatch, stored: str) -> str | None:
    """Return a file's stored text after the patch, or None if the patch does not fit it."""
    if patch.is_new and stored.strip():
        return None
    shift = 0
    for hunk in patch.hunks:
        lines = [line.rstrip("\n") for line in lines_of(readable(stored))]
        size = len(hunk.old)
        hint = hunk.line - bool(size) + shift
        places = (start for start in range(len(lines) - size + 1) if lines[start : start + size] == hunk.old)
        start = min(places, key=lambda start: abs(start - hint), default=None)
        if start is None:
            return None
        stored = replace_lines(stored, start, start + size, hunk.new)
        shift += len(hunk.new) - size
    return stored


def _hunk(line: str, text: str) -> Hunk:
    lines = [each or " " for each in text.rstrip("\n").split("\n") if not each.startswith("\\")]
    if any(each[0] not in " +-" for each in lines):
        raise MemtuiError("One of its lines starts with neither a space, a plus nor a minus.")
    old, new = ([each[1:] for each in lines if each[0] != other] for other in "+-")
    return Hunk(int(line), old, new)
