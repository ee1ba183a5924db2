"""Put our entries in another program's settings, and take them out, leaving every other byte as it is."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from memtui.engine.serving import jsonc
from memtui.errors import MemtuiError
from memtui.plan import FileState, Plan
from memtui.text import encode, line_end

READ_ONLY = "--read-only"
MADE = "install-made"  # by file: the containers that install had to make, which uninstall removes once empty


class Entry(NamedTuple):
    container: tuple[str, ...]
    key: str | None  # None: an item of a list
    value: Any
    is_ours: Callable[[Any], bool] | None = None  # knows an item that an earlier install wrote; default: equality


class JsonFile:
    def __init__(self, plan: Plan, path: str) -> None:
        self._plan, self._path = plan, path
        self._text = plan.text(path) if plan.text(path).strip() else "{}\n"
        self._made: list[list[str]] = plan.record(MADE, path) or ([] if plan.file(path) else [[]])
        try:
            self._container((), dict)
        except (ValueError, RecursionError) as error:
            raise MemtuiError(f"{path} is not valid JSON ({error}). Mend it first; nothing was changed.") from None

    def holds(self, entry: Entry) -> bool:
        return bool(self._places(entry))

    def add(self, entry: Entry) -> None:
        for depth in range(1, len(entry.container) + 1):
            kind = list if depth == len(entry.container) and entry.key is None else dict
            if self._container(path := entry.container[:depth], kind) is None:
                self._set(path, kind())
                self._made.append(list(path))
        container = self._container(entry.container)
        (place, *_) = self._places(entry) or [len(container) if entry.key is None else entry.key]
        old = container[place] if self.holds(entry) else None
        # What the user has added to our server's entry, such as its environment, stays.
        value = old | _still_read_only(old, entry.value) if entry.key and isinstance(old, dict) else entry.value
        if value != old:
            self._set((*entry.container, place), value)
            write(self._plan, self._path, self._text)
            self._plan.put_record(MADE, self._path, self._made or None)

    def remove(self, entries: list[Entry]) -> None:
        before = self._text
        for entry in entries:
            for place in reversed(self._places(entry)):
                self._text = jsonc.without(self._text, (*entry.container, place))
        for path in sorted(filter(None, self._made), key=len, reverse=True):
            if self._container(tuple(path)) in ([], {}):
                self._text = jsonc.without(self._text, tuple(path))
        self._plan.put_record(MADE, self._path, None)
        if self._text != before:
            is_unused = [] in self._made and self._text.strip() == "{}"
            self._plan.delete(self._path) if is_unused else write(self._plan, self._path, self._text)

    def _places(self, entry: Entry) -> list[Any]:
        container = self._container(entry.container)
        if entry.key is not None:
            return [entry.key] if isinstance(container, dict) and entry.key in container else []
        is_ours = entry.is_ours or (lambda item: item == entry.value)
        return [at for at, item in enumerate(container if isinstance(container, list) else ()) if is_ours(item)]

    def _container(self, path: tuple[str, ...], kind: type | None = None) -> Any:
        found = jsonc.loads(self._text)
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        if kind and (found is not None or not path) and not isinstance(found, kind):
            where, wanted = json.dumps(".".join(path)) if path else "the top", "a list" if kind is list else "an object"
            raise MemtuiError(f"In {self._path}, {where} should be {wanted}. Mend it first; nothing was changed.")
        return found

    def _set(self, path: jsonc.Path, value: Any) -> None:
        self._text = jsonc.with_value(self._text, path, value)


class TomlFile:
    """New text goes at the start or the end, so that removing the same text gives back the same bytes."""

    def __init__(self, plan: Plan, path: str) -> None:
        self._plan, self._path = plan, path
        self._mark = "\ufeff" * plan.text(path).startswith("\ufeff")
        self._text = plan.text(path).removeprefix("\ufeff")
        self._made = plan.record(MADE, path) or {"file": plan.file(path) is None, "table": ""}
        try:
            self.document()
        except TOMLKitError as error:
            raise MemtuiError(f"{path} is not valid TOML ({error}). Mend it first; nothing was changed.") from None

    def document(self) -> tomlkit.TOMLDocument:
        return tomlkit.parse(self._text)

    def set(self, key: str, value: Any) -> None:
        """None removes it."""
        document = self.document()
        document.pop(key) if value is None else document.update({key: value})
        self._save(tomlkit.dumps(document))

    def add_line(self, line: str) -> None:
        """A top-level `key = value`, unless the user has set that key."""
        if line.partition(" ")[0] not in self.document():
            self._save(line + line_end(self._text) + self._text)

    def remove_line(self, line: str) -> None:
        self._save(re.sub(rf"(?m)^{re.escape(line)}\r?\n", "", self._text))

    def add_table(self, parent: str, key: str, values: dict[str, Any]) -> None:
        document = self.document()
        tables = document.get(parent, {})
        if not isinstance(tables, dict) or not isinstance(tables.get(key, {}), dict):
            raise MemtuiError(f"In {self._path}, {parent}.{key} should be a table. Mend it first; nothing was changed.")
        if key in tables or isinstance(tables, InlineTable):
            own = tables.setdefault(key, tomlkit.inline_table())
            own.update({name: value for name, value in _still_read_only(own, values).items() if own.get(name) != value})
            self._save(tomlkit.dumps(document))
        else:
            gap = "" if not self._text else "\n" if self._text.endswith("\n") else "\n\n"
            self._made["table"] = (gap + tomlkit.dumps({parent: {key: values}})).replace("\n", line_end(self._text))
            self._plan.put_record(MADE, self._path, self._made)
            self._save(self._text + self._made["table"])

    def remove_table(self, parent: str, key: str) -> None:
        document = self.document()
        self._plan.put_record(MADE, self._path, None)
        if isinstance(tables := document.get(parent), dict) and key in tables:
            del tables[key]
            parsed, cut = tomlkit.dumps(document), self._text.replace(self._made["table"], "", 1)
            with suppress(tomllib.TOMLDecodeError):
                if {parent: {}} | tomllib.loads(cut) == {parent: {}} | tomllib.loads(parsed):
                    parsed = cut
            self._save(parsed)

    def _save(self, text: str) -> None:
        if text != self._text:
            self._text = text
            write(self._plan, self._path, self._mark + text)
            if self._made["file"] and not text:
                self._plan.delete(self._path)


def _still_read_only(old: dict[str, Any], new: dict[str, Any]) -> dict[str, Any]:
    """A server that the user made read-only stays so."""
    key = "args" if "args" in new else "command"
    return new | {key: [*new[key], READ_ONLY]} if isinstance(old.get(key), list) and READ_ONLY in old[key] else new


def write(plan: Plan, path: str, text: str) -> None:
    """An agent may later keep its keys in a file that we made, so only the owner can read that."""
    if plan.entry(path) is None:
        plan.put(path, FileState(encode(text), mode=0o600))
    else:
        plan.write(path, text)
