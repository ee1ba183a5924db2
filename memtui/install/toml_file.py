"""Our entries in a TOML file."""

import re
import tomllib
from contextlib import suppress
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from memtui.install.entries import MADE, SettingsEntry, SettingsFile, at
from memtui.install.jsonc import Path
from memtui.plan import Plan
from memtui.text import line_end


class TomlFile(SettingsFile):
    """A settings file in TOML. Our text goes at the start or the end, so that removing it gives back the same bytes."""

    def __init__(self, plan: Plan, path: str) -> None:
        super().__init__(plan, path)
        self._mark = "\ufeff" if self._text.startswith("\ufeff") else ""
        self._made = plan.record(MADE, path) or {"file": plan.file(path) is None, "table": ""}
        try:
            self._loaded()
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise self._refuse(f"is not valid UTF-8 TOML ({error})") from None

    def set(self, key: str, value: Any) -> None:
        """Stage a top-level key's value. None removes the key."""
        self._set((key,), value)

    def add_line(self, line: str) -> None:
        """Stage a top-level `key = value` line, unless the user has set that key."""
        if line.partition(" ")[0] not in self._loaded():
            self._save_body(line + line_end(self._text) + self._body)

    def remove_line(self, line: str) -> None:
        self._save_body(re.sub(rf"(?m)^{re.escape(line)}\r?\n", "", self._body))

    @property
    def _body(self) -> str:
        return self._text.removeprefix(self._mark)

    def _loaded(self) -> Any:
        return tomllib.loads(self._body)

    def _insert(self, entry: SettingsEntry, value: Any) -> None:
        (parent,), body = entry.container, self._body
        if not isinstance(tables := self._document().get(parent, {}), dict):
            raise self._refuse(f"should have a table at {parent}")
        if isinstance(tables, InlineTable):
            self._set((parent, str(entry.key)), value)
            return
        gap = "" if not body else "\n" if body.endswith("\n") else "\n\n"
        self._made["table"] = (gap + tomlkit.dumps({parent: {entry.key: value}})).replace("\n", line_end(body))
        self._plan.put_record(MADE, self.path, self._made)
        self._save_body(body + self._made["table"])

    def _set(self, path: Path, value: Any) -> None:
        self._save_body(self._with(path, value))

    def _delete(self, path: Path) -> None:
        parsed, cut = self._with(path, None), self._body.replace(self._made["table"], "", 1)
        with suppress(tomllib.TOMLDecodeError):
            if {path[0]: {}} | tomllib.loads(cut) == {path[0]: {}} | tomllib.loads(parsed):
                parsed = cut
        self._save_body(parsed)

    def _source(self, path: Path) -> str | None:
        found = at(self._document(), path)
        if isinstance(found, dict):
            raise self._refuse(f"should have no table at {'.'.join(map(str, path))}")
        return None if found is None else str(tomlkit.item(found).as_string())

    def _set_source(self, path: Path, source: str | None) -> None:
        self._set(path, None if source is None else tomlkit.value(source))

    def _with(self, path: Path, value: Any) -> str:
        document = self._document()
        table = at(document, path[:-1])
        if value is None:
            table.pop(path[-1], None)
        else:
            table[path[-1]] = _inline(value)
        text, all_crlf = tomlkit.dumps(document), self._text.count("\r\n") == self._text.count("\n") > 0
        return re.sub(r"\r?\n", "\r\n", text) if all_crlf else text

    def _document(self) -> tomlkit.TOMLDocument:
        try:
            return tomlkit.parse(self._body)
        except TOMLKitError as error:
            raise self._refuse(f"has a form that memtui cannot edit ({error})") from None

    def _save_body(self, body: str) -> None:
        if body != self._body:
            try:
                tomllib.loads(body)
            except tomllib.TOMLDecodeError as error:
                raise self._refuse(f"has a form that memtui cannot edit ({error})") from None
            self._save(self._mark + body)
            if self._made["file"] and not body:
                self._plan.delete(self._plan.followed(self.path))


def _inline(value: Any) -> Any:
    """Return the value with each dict as an inline table, which is valid wherever a value is."""
    if not isinstance(value, dict):
        return value
    table = tomlkit.inline_table()
    table.update({key: _inline(item) for key, item in value.items()})
    return table
