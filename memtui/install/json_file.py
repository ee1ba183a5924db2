"""Our entries in a JSON file, which may hold comments."""

from typing import Any

from memtui.install import jsonc
from memtui.install.entries import MADE, Originals, SettingsEntry, SettingsFile
from memtui.install.jsonc import Path
from memtui.plan import Plan


class JsonFile(SettingsFile):
    """A settings file in JSON. The containers that an install makes go again once they are empty."""

    def __init__(self, plan: Plan, path: str) -> None:
        super().__init__(plan, path)
        self._text = self._text if self._text.strip("\ufeff \t\r\n") else "{}\n"
        self._made: list[list[str]] = plan.record(MADE, path) or ([] if plan.file(path) else [[]])
        try:
            if not isinstance(self._loaded(), dict):
                raise self._refuse("should hold an object")
        except (ValueError, RecursionError) as error:
            raise self._refuse(f"is not valid UTF-8 JSON ({error})") from None

    def remove(self, entries: list[SettingsEntry], originals: Originals) -> None:
        before = self._text
        super().remove(entries, originals)
        for path in sorted(filter(None, self._made), key=len, reverse=True):
            if self.get(tuple(path)) in ([], {}):
                self._delete(tuple(path))
        if self._text != before and [] in self._made and self._text.strip() == "{}":
            self._plan.delete(self._plan.followed(self.path))

    def _loaded(self) -> Any:
        return jsonc.loads(self._text)

    def _insert(self, entry: SettingsEntry, value: Any) -> None:
        for depth in range(1, len(entry.container) + 1):
            kind = list if depth == len(entry.container) and entry.key is None else dict
            path = entry.container[:depth]
            found = self.get(path)
            if found is None:
                self._set(path, kind())
                self._made.append(list(path))
            elif not isinstance(found, kind):
                raise self._refuse(f"should have {'a list' if kind is list else 'an object'} at {'.'.join(path)}")
        self._set((*entry.container, entry.key or len(self.get(entry.container))), value)
        self._plan.put_record(MADE, self.path, self._made or None)

    def _set(self, path: Path, value: Any) -> None:
        self._save(jsonc.with_value(self._text, path, value))

    def _delete(self, path: Path) -> None:
        self._save(jsonc.without(self._text, path))

    def _source(self, path: Path) -> str | None:
        return self._text[span] if (span := jsonc.span(self._text, path)) else None

    def _set_source(self, path: Path, source: str | None) -> None:
        span = jsonc.span(self._text, path)
        if span and source is None:
            self._delete(path)
        elif span and source:
            self._save(self._text[: span.start] + source + self._text[span.stop :])
