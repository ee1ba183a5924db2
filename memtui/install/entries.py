"""Put our entries in another program's settings, and take them out, leaving every other byte as it is."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

from memtui.errors import MemtuiError
from memtui.file_state import FileState
from memtui.install.jsonc import Path
from memtui.plan import Plan
from memtui.secrets import find_secrets
from memtui.storage.records import Records
from memtui.text import encode

READ_ONLY = "--read-only"
# By file: the containers that install had to make, which uninstall removes once empty. Each format has its own shape.
MADE = Records[Any]("install-made")
Originals = dict[str, list[tuple[Path, str | None]]]  # by entry of the user's own: its parts that install sets


class SettingsEntry(NamedTuple):
    """One thing that an install puts in a settings file: a key of an object, or an item of a list."""

    container: tuple[str, ...]
    key: str | None  # None: an item of a list
    value: Any
    is_ours: Callable[[Any], bool] | None = None  # knows an item that an earlier install wrote; default: equality
    defaults: dict[str, Any] = {}  # more of the value, unless the user has set any of these


class SettingsFile(ABC):
    """A settings file as a plan leaves it. A subclass reads and edits one format."""

    def __init__(self, plan: Plan, path: str) -> None:
        self._plan, self.path = plan, path
        self._text = plan.text(path)

    def originals(self, entries: list[SettingsEntry]) -> Originals:
        """Return what `remove` needs to put back those of these entries that the file holds already."""
        found: Originals = {}
        for entry in entries:
            for place in self._places(entry)[:1]:
                found[self._label(entry)] = [(part, self._source(place + part)) for part in self._updates(entry, place)]
        return found

    def add(self, entry: SettingsEntry) -> None:
        """Stage an entry, or bring the one that is there up to date."""
        if places := self._places(entry):
            for part, value in self._updates(entry, places[0]).items():
                if self.get(places[0] + part) != value:
                    self._set(places[0] + part, value)
        else:
            self._insert(entry, entry.value | entry.defaults if entry.key else entry.value)

    def remove(self, entries: list[SettingsEntry], originals: Originals) -> None:
        """Stage the removal of these entries. One that the user had before gets its original values back."""
        for entry in entries:
            places = self._places(entry)
            if (parts := originals.get(self._label(entry))) is None:
                for place in reversed(places):
                    self._delete(place)
            for part, source in reversed(parts) if parts and places else ():
                if not part or isinstance(self.get(places[0]), dict):
                    self._set_source((*places[0], *part), source)
        self._plan.put_record(MADE, self.path, None)

    def holds(self, entry: SettingsEntry) -> bool:
        return bool(self._places(entry))

    def get(self, path: Path) -> Any:
        return at(self._loaded(), path)

    def _places(self, entry: SettingsEntry) -> list[Path]:
        container = self.get(entry.container)
        if entry.key is not None:
            return [(*entry.container, entry.key)] if isinstance(container, dict) and entry.key in container else []
        is_ours = entry.is_ours or (lambda item: item == entry.value)
        items = container if isinstance(container, list) else ()
        return [(*entry.container, number) for number, item in enumerate(items) if is_ours(item)]

    def _updates(self, entry: SettingsEntry, place: Path) -> dict[Path, Any]:
        """Return the new value of each part of an existing entry.

        What the user has added to a server's entry, such as its environment or `--read-only`, stays.
        """
        old, updates = self.get(place), dict[Path, Any]({(): entry.value})
        if entry.key and isinstance(old, dict):
            new = entry.value | ({} if entry.defaults.keys() & old.keys() else entry.defaults)
            words = "args" if "args" in new else "command"
            if isinstance(old.get(words), list) and READ_ONLY in old[words]:
                new[words] = [*new[words], READ_ONLY]
            updates = {(key,): value for key, value in new.items()}
        replaced = (self._source(place + part) for part, value in updates.items() if at(old, part) != value)
        if any(source and find_secrets(source) for source in replaced):
            self._plan.note(f"Your own entry for memtui in {self.path} holds a secret, so it stays as it is.")
            return {}
        return updates

    def _label(self, entry: SettingsEntry) -> str:
        return json.dumps([self.path, *entry.container, entry.key or (None if entry.is_ours else entry.value)])

    def _refuse(self, fault: str) -> MemtuiError:
        return MemtuiError(f"{self.path} {fault}. Mend it first; nothing was changed.")

    def _save(self, text: str) -> None:
        if text != self._text:
            self._text = text
            write(self._plan, self.path, text)

    @abstractmethod
    def _loaded(self) -> Any: ...

    @abstractmethod
    def _insert(self, entry: SettingsEntry, value: Any) -> None: ...

    @abstractmethod
    def _set(self, path: Path, value: Any) -> None: ...

    @abstractmethod
    def _delete(self, path: Path) -> None: ...

    @abstractmethod
    def _source(self, path: Path) -> str | None:
        """Return a value as it is written, or None if it is absent."""

    @abstractmethod
    def _set_source(self, path: Path, source: str | None) -> None: ...


def write(plan: Plan, path: str, text: str) -> None:
    """Stage a file's text. An agent may later keep its keys in a file that we made, so only the owner can read that."""
    if plan.file(path) is None:
        plan.put(plan.followed(path), FileState(encode(text), mode=0o600))
    else:
        plan.write(path, text)


def at(found: Any, path: Path) -> Any:
    """Return the value at a path of keys and indexes, or None if a key is missing."""
    for key in path:
        if isinstance(key, int):
            found = found[key]
        elif isinstance(found, dict):
            found = found.get(key)
        else:
            found = None
    return found
