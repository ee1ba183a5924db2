"""A cache of results that are slow to work out, and that hold until a memory, a decision or the day changes."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from typing import TypeVar

import msgspec

from memtui.engine.core import Engine
from memtui.errors import EXPECTED
from memtui.memory import short_id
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
    made = make()
    with suppress(*EXPECTED, UnicodeEncodeError):  # a path need not be UTF-8
        cache.rows("DELETE FROM results WHERE state != ?", state)
        cache.rows("REPLACE INTO results VALUES (?, ?, ?)", name, state, msgspec.msgpack.encode(made))
    return made


def _state(engine: Engine) -> str:
    tables = ("shelves ORDER BY store, root", "homes ORDER BY home", "sqlite_sequence")
    catalog = [engine.catalog.cache.rows(f"SELECT * FROM {table}") for table in tables]
    return short_id(repr((catalog, engine.state.journal_mark(), date.today(), INSTALLED)))
