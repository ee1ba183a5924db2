"""Open a plugin's store so that no fault in it ends a command. Each shows as a flagged row or a plain error."""

import inspect
import os
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, get_type_hints

from memtui.config import Settings
from memtui.errors import EXPECTED, MemtuiError
from memtui.memory import SCOPES, Collection, Memory
from memtui.registry import load_plugin, plugin_failure
from memtui.stores.archive import AnyFileArchive, Archive
from memtui.stores.contract import Storage, Store
from memtui.text import trimmed

LATEST = 32e9  # seconds; later times cannot be shown everywhere
# What stands in for the answer of a method whose callers expect no error.
FALLBACKS: dict[str, Callable[[], object]] = {
    **dict.fromkeys(("search_paths", "search_paths_in", "looked_in", "watched", "trashed", "derived"), list),
    **dict.fromkeys(("working_copies", "project_names", "stale_locks", "misplaced"), list),
    **dict.fromkeys(("index_of", "header_problem", "collection_read_in", "busy", "leave_out"), lambda: None),
    **dict.fromkeys(("portable_name", "collection_named", "new_collection"), lambda: None),
    **dict.fromkeys(("carries", "has_own_dream", "is_form"), bool),
    "collisions": dict,
    "editable": frozenset,
}


class BrokenStore(Store):
    """Stands in for a plugin that could not be loaded, and is one flagged row."""

    def __init__(self, settings: Settings, name: str, failure: MemtuiError) -> None:
        super().__init__(settings)
        self.name, self._failure = name, failure

    def search_paths(self) -> list[str]:
        return []

    def collections(self, folders: list[str]) -> list[Collection]:
        raise self._failure


def open_plugin(name: str, settings: Settings) -> Store:
    """Return a plugin's store with its own methods guarded, or a `BrokenStore`."""
    try:
        tool = load_plugin(name)
    except MemtuiError as failure:
        return BrokenStore(settings, name, failure)
    try:
        store = tool.store()(settings) if tool.store else None
        if not (isinstance(store, Store) and store.name == name):
            raise MemtuiError(f"its store must be a Store named '{name}'")
        _require_reader(store)
    except (Exception, SystemExit) as error:
        return BrokenStore(settings, name, plugin_failure(name, error))
    if store.archive_type is Archive:
        store.archive_type = AnyFileArchive
    _guard(store)
    return store


def _require_reader(store: Store) -> None:
    """Raise unless the store has the methods that its kind of storage is read by."""

    def has(method: str) -> bool:
        return getattr(type(store), method) is not getattr(Store, method)

    if store.storage == Storage.TEXT and not has("parse"):
        raise MemtuiError("its store needs `parse`, or `storage = Storage.DATABASE`")
    if store.storage == Storage.DATABASE and not (has("read") and (has("sources") or has("live_sources"))):
        raise MemtuiError("a store with Storage.DATABASE needs `sources` and `read`")
    store.storage = Storage(store.storage)


def _guard(store: Store) -> None:
    failures: list[MemtuiError] = []  # of the methods that have a fallback

    def guarded(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            try:
                if name == "collections":
                    store.search_paths()  # every command asks for the collections, so that is where a fault shows
                    if failures:
                        raise failures.pop()
                answer = method(*arguments, **named)
                return _checked(store, name, list(answer) if isinstance(answer, Iterator) else answer)
            except (Exception, SystemExit) as error:
                if name in FALLBACKS:
                    failures[:] = [plugin_failure(store.name, error, name)]
                    return FALLBACKS[name]()
                if isinstance(error, EXPECTED):
                    raise
                raise plugin_failure(store.name, error, name) from error

        return call

    for name, function in inspect.getmembers(type(store), inspect.isfunction):
        is_ours = function.__module__.partition(".")[0] == "memtui"
        if not name.startswith("_") and not is_ours and _is_in_contract(store, name):
            setattr(store, name, guarded(name, getattr(store, name)))


def _is_in_contract(store: Store, name: str) -> bool:
    return any(name in vars(kind) for kind in type(store).__mro__ if kind.__module__.partition(".")[0] == "memtui")


def _checked(store: Store, method: str, answer: Any) -> Any:
    """Return a method's answer, or raise TypeError if the cache could not hold it."""
    if method in ("parse", "read", "trashed"):
        memories = [_memory(memory) for memory in _as(list, answer)]
        keys = [memory.key for memory in memories if method != "trashed"]
        if len(set(keys)) < len(keys) or (store.storage is Storage.DATABASE and "" in keys):
            raise TypeError("each memory of a file or a database needs a `key` of its own")
        return memories
    if method in ("create", "edit", "restore"):
        return _memory(answer)
    if method in ("search_paths", "search_paths_in", "looked_in", "project_hints", "resolve_hints"):
        return [os.fspath(path) for path in _as(list, answer)]
    if method in ("sources", "live_sources"):
        stamps = (item for item in _as(dict, answer).items() if item[1] is not None)  # None: no such file
        return {os.fspath(path): (int(ctime), int(mtime), int(size)) for path, (ctime, mtime, size) in stamps}
    if method == "collections":
        return [_collection(store, _as(Collection, found)) for found in _as(list, answer)]
    return answer


def _as(kind: type, answer: Any) -> Any:
    if not isinstance(answer, (list, tuple, set) if kind is list else kind):
        raise TypeError(f"it gave a {type(answer).__name__} in place of a {kind.__name__}")
    return answer


def _collection(store: Store, found: Collection) -> Collection:
    if found.store != store.name or found.scope not in SCOPES or not os.path.isabs(found.root):
        raise TypeError(f"a collection needs the store's name, an absolute root and a scope of {', '.join(SCOPES)}")
    return found._replace(root=os.path.realpath(found.root), home=found.home and os.fspath(found.home))


def _memory(memory: Memory) -> Memory:
    import msgspec  # a command that finds nothing changed does without it

    values, memory = {}, _as(Memory, memory)
    for field, kind in _field_types().items():
        try:
            values[field] = msgspec.convert(getattr(memory, field), kind)
        except msgspec.ValidationError as error:
            raise TypeError(f"a memory's '{field}' is wrong: {error}") from None
    if not 0 <= memory.modified < LATEST:
        raise TypeError("a memory's 'modified' must be in seconds since 1970")
    return Memory(**values)._replace(body=trimmed(memory.body))


@cache
def _field_types() -> dict[str, Any]:
    return get_type_hints(Memory)
