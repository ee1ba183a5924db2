"""What Codex loads: one file from each folder down to the launch folder, within a budget, and its memory's summary."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from memtui.integrations.codex import INTEGRATION, transcript_folders
from memtui.loading.contract import FileKind, Loader, Loss, Row, When, real_folders
from memtui.loading.files import setting, strings
from memtui.memory import Memory, Scope
from memtui.projects import real_folder
from memtui.stores.files import json_object
from memtui.text import decode, encode, readable

OVERRIDE, NAME = "AGENTS.override.md", "AGENTS.md"
UNREAD_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.local.md", ".codex/AGENTS.md", "GEMINI.md")
BUDGET = 32_768
MOST_ROLLOUTS = 500  # that are opened to see where Codex is used
SUMMARY_BYTES = 10_000  # 2,500 tokens, as Codex counts them
LINK_ADVICE = "Make AGENTS.md a symlink to {}."
FALLBACK_ADVICE = ' Or set project_doc_fallback_filenames = ["CLAUDE.md"] in Codex\'s config.toml.'


class CodexLoader(Loader):
    """Works out what Codex loads in one launch folder."""

    name = "codex"

    def instructions(self) -> Iterator[Row]:
        if str(self._setting("developer_instructions") or "").strip():
            text = str(self._setting("developer_instructions"))
            file = next(file for file, settings in self._settings.items() if "developer_instructions" in settings)
            scope = Scope.USER if file == self._config else Scope.PROJECT
            yield Row(file, When.START, "Its setting developer_instructions.", text, scope=scope)
        users = self.found(self._home, OVERRIDE, NAME, scope=Scope.USER)
        yield from (row.never("It is empty.") for row in users if not row.text.strip())
        yield from self._first_of([row for row in users if row.text.strip()])
        walk = self.walk(self._root)
        own = [row for folder in walk for row in self._first_of(self.found(folder, *self._names))]
        yield from self._within_budget(own)
        yield from self.ignored(own, LINK_ADVICE + (FALLBACK_ADVICE if self.found(self.checkout, "CLAUDE.md") else ""))
        yield from self.unread(walk, *UNREAD_NAMES)
        for folder in self.walk()[: -len(walk)]:
            yield from (row.never("It lies above the project's root.") for row in self.found(folder, *self._names))

    def deeper(self) -> Iterator[Row]:
        for folder in self.files.folders_below(self.folder, *self._names):
            reason = f"Codex loads it only when it is launched in or below {self.short(folder)}."
            yield from (row.never(reason) for row in self.found(folder, *self._names))

    def indexes(self) -> Iterator[Row]:
        if self._summary:
            yield self._summary

    def is_used(self) -> bool:
        return any(os.path.exists(os.path.join(self._home, name)) for name in ("sessions", "memories", "config.toml"))

    def launch_folders(self) -> set[str]:
        return self.files.memo(_folders_of_conversations, self._home)

    def is_used_here(self) -> bool:
        return bool(self._trust) or super().is_used_here()  # it asks about trust at the first launch

    def holds(self, memory: Memory) -> bool:
        return self._summary_has(memory, memory.body.strip())

    def lists(self, memory: Memory) -> bool:
        return self._summary_has(memory, memory.title.partition(": ")[2])  # its heading

    def _summary_has(self, memory: Memory, text: str) -> bool:
        summary = self._summary if memory.store == self.name else None
        if not summary or summary.path != memory.path or summary.when is When.NEVER:
            return False
        return summary.loss is None or text in summary.text

    # Settings.

    @cached_property
    def _home(self) -> str:
        assert INTEGRATION.agent
        return os.path.realpath(INTEGRATION.agent.folder())

    @cached_property
    def _config(self) -> str:
        return os.path.join(self._home, "config.toml")

    @cached_property
    def _users(self) -> dict[str, Any]:
        return self._toml(self._config)

    @cached_property
    def _root(self) -> str:
        return self.marked_root(strings(self._users.get("project_root_markers", ".git")))

    @cached_property
    def _trust(self) -> object:
        projects = json_object(self._users.get("projects"))
        levels = {real_folder(key): setting(value, "trust_level") for key, value in projects.items() if "\0" not in key}
        return levels.get(self.folder) or levels.get(self._root) or levels.get(self.project)

    @cached_property
    def _settings(self) -> dict[str, dict[str, Any]]:
        """The settings by their file, the strongest first. A project's count only if it is trusted."""
        folders = reversed(self.walk(self._root)) if self._trust == "trusted" else ()
        own = (os.path.join(folder, ".codex", "config.toml") for folder in folders)
        return {path: self._toml(path) for path in own} | {self._config: self._users}

    def _setting(self, *keys: str) -> object:
        said = (setting(settings, *keys) for settings in self._settings.values())
        return next((value for value in said if value is not None), None)

    def _toml(self, path: str) -> dict[str, Any]:
        with suppress(tomllib.TOMLDecodeError, RecursionError):
            return tomllib.loads(self.files.text(path))
        return {}

    # Instructions.

    @cached_property
    def _names(self) -> list[str]:
        fallbacks = strings(self._setting("project_doc_fallback_filenames"))
        return list(dict.fromkeys([OVERRIDE, NAME, *(name for name in fallbacks if os.path.basename(name) == name)]))

    def _first_of(self, rows: list[Row]) -> Iterator[Row]:
        """Yield the rows of one folder, in which the first file takes the place of the rest, even if it is empty."""
        for first in rows[:1]:
            is_empty, name = not first.text.strip(), os.path.basename(first.path)
            yield first.never("It is empty.") if is_empty else first
            reason = f"Codex reads one file in a folder, and finds {'an empty ' if is_empty else ''}{name}."
            loss = Loss.HIDDEN if is_empty else None
            yield from (row.never(reason, first.path, loss, f"Delete {self.short(first.path)}.") for row in rows[1:])

    def _within_budget(self, rows: list[Row]) -> Iterator[Row]:
        """Yield the rows as the budget leaves them. It is spent from the root down, and counts the stored bytes."""
        chosen = self._setting("project_doc_max_bytes")
        budget = left = max(chosen, 0) if isinstance(chosen, int) else BUDGET
        total = sum(len(self.files.data(row.path) or b"") for row in rows if row.when is When.START)
        advice = f"Shorten it, or set project_doc_max_bytes to {total} or more in {self.short(self._config)}."
        for row in rows:
            data = self.files.data(row.path) or b""
            if self._trust == "untrusted":
                yield row.never("Codex's settings mark this project as untrusted.", self._config)
            elif not budget:
                yield row.never("The setting project_doc_max_bytes is 0.")
            elif row.when is When.NEVER:
                yield row
            elif not left:
                reason = f"The files above it use up Codex's {budget:,} bytes for a project's instructions."
                yield row.never(reason, loss=Loss.CUT, advice=advice.replace("Shorten it", "Shorten them"))
            elif data[left:].strip():
                line = data.count(b"\n", 0, left) + 1
                reason = (
                    f"Codex cuts it in line {line:,}, at its limit of {budget:,} bytes for a project's instructions."
                )
                yield row._replace(text=readable(decode(data[:left])), reason=reason, loss=Loss.CUT, advice=advice)
            else:
                yield row
            left = max(0, left - len(data)) if row.when is When.START else left

    # Memory.

    @cached_property
    def _summary(self) -> Row | None:
        path = os.path.join(os.path.realpath(os.path.join(self._home, "memories")), "memory_summary.md")
        if path not in self.files:
            return None
        row = Row(
            path, When.START, "The summary of its memory.", self.files.text(path).strip(), FileKind.INDEX, Scope.USER
        )
        where = self.short(self._config)
        if self._setting("features", "memories") is not True:
            advice = f"To have Codex use these memories, set memories = true under [features] in {where}."
            loss = Loss.SWITCHED_OFF if self._config in self.files else None  # else Codex is not set up here
            return row.never(
                f"Memory is off, since features.memories is not true in {where}.", self._config, loss, advice
            )
        if self._setting("memories", "use_memories") is False:
            advice = f"To have Codex use these memories, remove use_memories from {where}."
            return row.never("Memory is switched off by use_memories.", self._config, Loss.SWITCHED_OFF, advice)
        data, half = encode(row.text), SUMMARY_BYTES // 2
        if len(data) <= SUMMARY_BYTES:
            return row
        text = data[:half].decode(errors="ignore") + data[-half:].decode(errors="ignore")
        reason = "Codex keeps about 2,500 tokens of its memory's summary, and cuts out the middle."
        advice = f"Shorten it to {SUMMARY_BYTES:,} bytes. Codex can still search the details in MEMORY.md."
        return row._replace(text=text, reason=reason, loss=Loss.CUT, advice=advice)


def _folders_of_conversations(codex_home: str) -> set[str]:
    newest_first = reversed(list(transcript_folders.hints(codex_home)))
    return real_folders(
        islice((at for hint in newest_first for at in transcript_folders.folders_behind(hint)), MOST_ROLLOUTS)
    )
