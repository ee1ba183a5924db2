"""Whether a file that does not load holds anything that the agent lacks."""

import os
from collections.abc import Iterable

LONGEST_POINTER = 600  # characters of a file that only sends its reader to another
COPY = 0.25  # a file with a smaller share of lines of its own is a copy of what loads


def lines_in(text: str) -> list[str]:
    """Return the lines that say something."""
    return [line.strip() for line in text.split("\n") if not line.startswith("#") and any(map(str.isalpha, line))]


def unread_lines(text: str, loaded: Iterable[str]) -> list[str]:
    """Return the lines of a text that none of the loaded texts has."""
    read = {line for other in loaded for line in lines_in(other)}
    return [line for line in lines_in(text) if line not in read]


def is_copy(text: str, loaded: Iterable[str]) -> bool:
    """Return whether the loaded texts have most of a text's lines."""
    return len(unread_lines(text, loaded)) <= COPY * len(lines_in(text))


def is_pointer(text: str, path: str) -> bool:
    """Return whether a text only sends its reader to this file."""
    return len(text) <= LONGEST_POINTER and os.path.basename(path) in text


def is_misspelling(path: str, loaded: Iterable[str]) -> bool:
    """Return whether a missing file has the name and the folder's name of one that loads anyway, as a rule does."""
    ending = os.sep + os.path.join(*path.split(os.sep)[-2:])
    return any(other.endswith(ending) for other in loaded)
