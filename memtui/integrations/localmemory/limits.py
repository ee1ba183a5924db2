"""The size of MEMORY.md. The plugin cuts it at 200 lines, and its save never ends once it is over 25,000 bytes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from memtui.errors import MemtuiError
from memtui.plan import FileEdit, Plan
from memtui.stores.abilities import IndexUsage
from memtui.text import encode, lines_of

KEPT_LINES = 200
MAX_LINES = KEPT_LINES - 1
HANG_BYTES = 25_000
MAX_BYTES = 24_000  # leaves the plugin room for lines of its own
NEARLY = 0.9


def load(index: str) -> IndexUsage:
    """Return how much of an index the plugin loads."""
    lines, size = lines_of(index), len(encode(index))
    danger = f"The plugin hangs on any save that leaves it over {HANG_BYTES:,}." if size > NEARLY * HANG_BYTES else None
    cut = KEPT_LINES if len(lines) > KEPT_LINES else None
    return IndexUsage("".join(lines[:KEPT_LINES]), cut, len(lines), KEPT_LINES, size, HANG_BYTES, "bytes", danger)


@contextmanager
def watching(plan: Plan, path: str) -> Iterator[None]:
    """Refuse what the block stages if it grows this index past a limit. Shrinking one is always allowed."""
    before = plan.text(path)
    with plan.attempt():
        yield
        after = plan.text(path)
        lines, size = len(lines_of(after)), len(encode(after))
        if lines > max(MAX_LINES, len(lines_of(before))):
            raise MemtuiError(f"{path} is full: the plugin reads only 200 lines. Merge or trash some memories first.")
        if size > max(MAX_BYTES, len(encode(before))):
            raise _too_big(path)
    if lines > NEARLY * MAX_LINES or size > NEARLY * MAX_BYTES:
        plan.note(f"{path} is nearly full: the plugin takes 200 lines and 25,000 bytes. Merge or trash some memories.")


def check_merged(edit: FileEdit) -> None:
    """Raise if an edit would make the index too large once it is merged.

    An undo, or a plan that has waited, is merged with the lines that the plugin has added since.
    """
    before, after = (len(side.data) if side else 0 for side in (edit.before, edit.after))
    now = os.path.getsize(edit.path) if os.path.isfile(edit.path) else 0
    if now > before < after and now + after - before > MAX_BYTES:
        raise _too_big(edit.path)


def _too_big(path: str) -> MemtuiError:
    return MemtuiError(
        f"{path} would pass {MAX_BYTES:,} bytes, and at 25,000 the plugin hangs. Merge or trash some memories first."
    )
