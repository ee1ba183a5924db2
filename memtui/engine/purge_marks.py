"""How work that is under way, in any process, learns that a purge has run."""

from collections.abc import Iterator
from contextlib import contextmanager

from memtui.storage.records import Records
from memtui.storage.state import State

MARKS = Records[int]("purge-mark")  # "last"


def purge_mark(state: State) -> int:
    """Return a number that every purge changes."""
    return state.record(MARKS, "last") or 0


@contextmanager
def purging(state: State, *, dry_run: bool) -> Iterator[None]:
    """Change the mark at a purge's start, in case it is killed, and at its end, for work that began meanwhile."""

    def advance() -> None:
        if not dry_run:
            state.keep(MARKS, {"last": purge_mark(state) + 1})

    advance()
    try:
        yield
    finally:
        advance()
