"""A cache of results that are slow to work out, and that hold until a memory, a decision or the day changes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import date
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from memtui.engine.core import Engine
from memtui.engine.purge_marks import purge_mark
from memtui.errors import EXPECTED
from memtui.memory import Memory, short_id
from memtui.review.finding import Finding
from memtui.storage.cache import Cache
from memtui.stores.files import stamp_of

T = TypeVar("T")
SCHEMA = ("CREATE TABLE results (name TEXT PRIMARY KEY, state TEXT, value BLOB)",)
INSTALLED = stamp_of(__file__)  # another release may find other things


def cached(engine: Engine, inputs: object, kind: type[T], make: Callable[[], T]) -> T:
    """Return `make()`, or what it gave for the same inputs. The engine must have been refreshed."""
    cache, name, state = Cache(engine.folders.cache, "results.sqlite", SCHEMA), short_id(repr(inputs)), _state(engine)
    with suppress(*EXPECTED, msgspec.DecodeError, TypeError):
        for (value,) in cache.rows("SELECT value FROM results WHERE name = ? AND state = ?", name, state):
            return msgspec.msgpack.decode(value, type=kind)
    mark = purge_mark(engine.state)
    made = make()
    if mark != purge_mark(engine.state):  # it may quote what was purged
        return made
    with suppress(*EXPECTED, UnicodeEncodeError):  # a path need not be UTF-8
        cache.rows("DELETE FROM results WHERE state != ?", state)
        cache.rows("REPLACE INTO results VALUES (?, ?, ?)", name, state, msgspec.msgpack.encode(made))
    return made


def cached_findings(
    engine: Engine, inputs: object, memories: Sequence[Memory], find: Callable[[], Iterable[Finding]]
) -> list[Finding]:
    """Return what `find` finds among these memories, which are kept by their ids alone."""

    def make() -> list[tuple[Finding, list[str]]]:
        return [(replace(finding, memories=()), [memory.id for memory in finding.memories]) for finding in find()]

    by_id = {memory.id: memory for memory in memories}
    # A change can land between reading the memories and naming the result, so the name says which were read.
    read = [(memory.id, memory.modified, memory.index_line) for memory in memories]
    found = cached(engine, (inputs, read), list[tuple[Finding, list[str]]], make)
    return [replace(finding, memories=tuple(map(by_id.__getitem__, ids))) for finding, ids in found]


def _state(engine: Engine) -> str:
    tables = ("shelves ORDER BY store, root", "homes ORDER BY home", "sqlite_sequence")
    catalog = [engine.catalog.cache.rows(f"SELECT * FROM {table}") for table in tables]
    return short_id(repr((catalog, engine.state.journal_mark(), date.today(), INSTALLED)))
