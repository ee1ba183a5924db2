"""Session headings with nothing under them. Codex's plugin writes one at each start, whatever follows."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import pairwise

from memtui.errors import EXPECTED
from memtui.file_state import text_in
from memtui.integrations.memsearch.journal import SESSION, split
from memtui.memory import Collection
from memtui.stores.misplaced import Cause, Misplaced
from memtui.stores.sections import Section

SHOWN_FILES, SHOWN_LINES = 2, 30  # what opencode-memsearch gives a new session, whatever those lines hold
MANY = 5  # with their blank lines, they take half of that


def crowded(collections: Iterable[Collection], sources: Callable[[Collection], Iterable[str]]) -> Iterator[Misplaced]:
    """Yield those of each collection's newest journals that have many empty headings."""
    for collection in collections:
        with suppress(*EXPECTED):  # the collection's own flagged row tells of it
            journals = sorted(path for path in sources(collection) if os.path.dirname(path) != collection.root)
            for path in journals[-SHOWN_FILES:]:
                if (count := len(_empty(split(text_in(path))))) >= MANY:
                    message = f"{os.path.basename(path)} has {count} session headings with nothing under them."
                    why = f"A new session may be shown the last {SHOWN_LINES} lines of it, and those count too."
                    yield Misplaced(Cause.EMPTY_HEADINGS, collection, path, message, (why,))


def without_empty_sessions(text: str) -> str:
    sections = split(text)
    empty = _empty(sections)
    return "".join(section.head + section.body for section in sections if section.key not in empty)


def _empty(sections: list[Section]) -> set[str]:
    """Return the keys of the headings that another session's follows at once. The last may yet get an entry."""
    return {
        section.key
        for section, following in pairwise(sections)
        if SESSION.fullmatch(section.head.strip()) and not section.body.strip() and SESSION.match(following.head)
    }
