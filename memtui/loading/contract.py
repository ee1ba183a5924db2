"""What a tool's rules say about each file that its agent could load."""

import os
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

from memtui.config import Settings
from memtui.loading.files import Files
from memtui.loading.missed_text import is_copy, is_misspelling, is_pointer
from memtui.loading.rule_files import header_of
from memtui.memory import Memory, Scope
from memtui.projects import checkout_of, project_root, real_folder
from memtui.registry import LABELS
from memtui.stores.files import is_inside
from memtui.text import encode, is_marked, tokens

SENSITIVE = ("sensitive", "metadata.sensitive")
NO_PROJECT = os.path.abspath(os.sep)  # a launch folder in which only the user's own files load


class FileKind(StrEnum):
    """What a file is to the agent."""

    INSTRUCTIONS = "instructions"
    INDEX = "index"


class When(StrEnum):
    """When an agent loads a file."""

    START = "start"
    ON_DEMAND = "on-demand"
    NEVER = "never"


class Loss(StrEnum):
    """A way in which text that was meant for the agent fails to reach it, with no word to the user."""

    HIDDEN = "hidden"  # another file takes its place
    IGNORED = "ignored"  # it has another agent's name, and this one gets nothing from the project
    CUT = "cut"
    BROKEN_IMPORT = "broken-import"
    UNAPPROVED_IMPORT = "unapproved-import"
    SWITCHED_OFF = "switched-off"


class Row(NamedTuple):
    """One file, and what an agent does with it."""

    path: str  # as the agent finds it, so it may be a symlink
    when: When
    reason: str  # a sentence
    text: str = ""  # what the model gets of it, whenever it loads
    kind: FileKind = FileKind.INSTRUCTIONS
    scope: str = Scope.PROJECT  # or USER, for a file that does not depend on the launch folder
    cause: str = ""  # the file that imports, names, hides or switches off this one
    loss: Loss | None = None
    advice: str = ""  # what to do about the loss

    @property
    def size(self) -> int:
        """The bytes that load."""
        return len(encode(self.text))

    def never(self, reason: str, cause: str = "", loss: Loss | None = None, advice: str = "") -> "Row":
        """Return the row for the same file, if it does not load."""
        return Row(self.path, When.NEVER, reason, "", self.kind, self.scope, cause or self.cause, loss, advice)

    def to_json(self) -> dict[str, Any]:
        plain = {field: getattr(self, field) for field in ("path", "kind", "when", "reason", "scope", "loss")}
        return plain | {"bytes": self.size, "tokens": tokens(self.text), "cause": self.cause or None}


class Loader(ABC):
    """One agent's rules, for one launch folder. They read every file through `files`, and run no program but git.

    A hook asks `holds` and `lists`, so the rules import what is slow only where they need it.
    """

    name: str
    reads_above = False  # it reads fixed names above the repository, which no setting in the repository can change

    def __init__(self, settings: Settings, files: Files, folder: str, generation: str = "") -> None:
        self.settings, self.files, self.folder, self.named_generation = settings, files, folder, generation

    @property
    def label(self) -> str:
        return LABELS[self.name]

    @property
    def remark(self) -> str:
        """What the user should know about how the rows were worked out."""
        return ""

    @abstractmethod
    def instructions(self) -> Iterable[Row]:
        """Return the instruction files that can be found without a search of the folders below."""

    def deeper(self) -> Iterable[Row]:
        """Return the instruction files in the folders below. None of them loads at the start."""
        return ()

    def indexes(self) -> Iterable[Row]:
        """Return the indexes and summaries of memory."""
        return ()

    def index_of(self, path: str, text: str) -> Row:
        """Return the row for an index in its own store whose launch folder is not known, given what fits its limits."""
        return Row(path, When.START, "The index of its memory.", text, FileKind.INDEX)

    def is_used(self) -> bool:
        """Return whether the user evidently uses this agent."""
        return False

    def launch_folders(self) -> Collection[str]:
        """Return the real paths of the folders in which it has evidently been launched."""
        return ()

    def was_launched_here(self) -> bool:
        return self.folder in self.launch_folders()

    def is_used_here(self) -> bool:
        """Return whether it has evidently been launched anywhere in this project."""
        return any(self.files.memo(project_root, folder) == self.project for folder in self.launch_folders())

    def holds(self, memory: Memory) -> bool:
        """Return whether all of a memory's text is in the agent's prompt."""
        return False

    def lists(self, memory: Memory) -> bool:
        """Return whether the agent is at least told that a memory exists."""
        return self.holds(memory)

    # Helpers.

    @cached_property
    def near(self) -> list[Row]:
        """The rows that need no search of the folders below."""
        rows = self._arranged([*self.instructions(), *self.indexes()])
        loaded = {row.path: row.text for row in rows if row.when is When.START and row.kind is FileKind.INSTRUCTIONS}
        return [row if self._is_missed(row, loaded) else row._replace(loss=None) for row in rows]

    def _is_missed(self, row: Row, loaded: dict[str, str]) -> bool:
        if row.loss is Loss.BROKEN_IMPORT:
            return not is_misspelling(row.path, loaded)
        if row.loss in (Loss.HIDDEN, Loss.IGNORED, Loss.UNAPPROVED_IMPORT):
            text = self.files.text(row.path)
            return not (is_copy(text, loaded.values()) or (row.loss is Loss.HIDDEN and is_pointer(text, row.cause)))
        return True

    def rows(self, *, deep: bool = True) -> list[Row]:
        """Return a row for each file that the agent could load. With `deep`, the folders below are searched too."""
        return self._arranged([*self.near, *self.deeper()]) if deep else self.near

    def _arranged(self, found: list[Row]) -> list[Row]:
        """Return one row for each file: those of the start in the order of loading, then on demand, then never."""
        by_path: dict[str, Row] = {}
        for row in sorted(found, key=lambda row: list(When).index(row.when)):
            by_path.setdefault(row.path, row)
        loaded = {os.path.realpath(row.path): row for row in by_path.values() if row.when is When.START}
        rows = []
        for row in by_path.values():
            twin = loaded.get(os.path.realpath(row.path)) if row.when is When.NEVER else None
            rows.append(row.never(f"It is the same file as {self.short(twin.path)}, which loads.") if twin else row)
        return rows

    @cached_property
    def checkout(self) -> str:
        """The top of the repository or worktree; outside git, the launch folder."""
        return checkout_of(self.folder) or self.folder

    @cached_property
    def project(self) -> str:
        return project_root(self.folder)

    def walk(self, top: str | None = None) -> list[str]:
        """Return the folders from `top` down to the launch folder. With no such folder above, they start at `/`."""
        folders = [self.folder]
        while folders[-1] != top and os.path.dirname(folders[-1]) != folders[-1]:
            folders.append(os.path.dirname(folders[-1]))
        return folders[::-1]

    def marked_root(self, markers: Iterable[str]) -> str:
        """Return the nearest folder that holds one of these names, or else the launch folder."""
        names = list(markers)
        marked = (at for at in reversed(self.walk()) if any(os.path.exists(os.path.join(at, name)) for name in names))
        return next(marked, self.folder)

    def found(self, folder: str, *names: str, reason: str = "", scope: str = Scope.PROJECT) -> list[Row]:
        """Return a row that loads whole at the start for each of these files that exists."""
        reason = reason or ("The user's instructions." if scope == Scope.USER else "The project's instructions.")
        paths = (os.path.normpath(os.path.join(folder, name)) for name in names)
        return [
            Row(path, When.START, reason, self.files.text(path), scope=scope) for path in paths if path in self.files
        ]

    def unread(self, folders: Iterable[str], *names: str) -> list[Row]:
        """Return a row for each of these files that exists, under a name that the agent does not read."""
        return [
            row.never(f"{self.label} does not read {name}.")
            for folder in folders
            for name in names
            for row in self.found(folder, name)
        ]

    def ignored(self, own: Iterable[Row], advice: str) -> list[Row]:
        """Return the row for a CLAUDE.md, if the agent does not read it and has no file of its own in the project."""
        if any(row.scope == Scope.PROJECT and is_inside(row.path, self.checkout) for row in own):
            return []
        rows = [row for row in self.found(self.checkout, "CLAUDE.md", ".claude/CLAUDE.md") if row.text.strip()]
        if not rows or self.checkout == real_folder("~"):
            return []
        name = self.short(rows[0].path).replace(os.sep, "/")
        reason = f"{self.label} does not read {name}, so it has no instructions in this project."
        return [rows[0].never(reason, loss=Loss.IGNORED, advice=advice.format(name))]

    def may_quote(self, row: Row) -> bool:
        """Return whether a file's text may be shown to a model or an agent.

        It must be Markdown that is not marked sensitive. A repository's links, imports and settings stay in it.
        """
        real, header = os.path.realpath(row.path), header_of(self.files.text(row.path))
        if not real.endswith(".md") or any(is_marked(header.get(key)) for key in SENSITIVE):
            return False
        is_above = self.reads_above and not row.cause and not is_inside(row.path, self.checkout)
        return row.scope == Scope.USER or is_above or is_inside(real, os.path.realpath(self.checkout))

    def short(self, path: str) -> str:
        """Return a path as a message shows it."""
        return short_path(path, self.checkout)


def short_path(path: str, checkout: str) -> str:
    """Return a path from the top of the repository, or else from the home folder."""
    for folder, prefix in ((checkout, ""), (os.path.expanduser("~"), f"~{os.sep}")):
        if os.path.isabs(folder) and is_inside(path, folder) and os.path.dirname(folder) != folder:
            return prefix + os.path.relpath(path, folder)
    return path


def real_folders(folders: Iterable[str]) -> set[str]:
    """Return the real paths of those folders in an agent's records that are paths at all."""
    return {real_folder(folder) for folder in set(folders) if os.path.isabs(folder) and folder.isprintable()}


def on_demand(rows: Iterable[Row], reason: str) -> list[Row]:
    """Return the rows, with those that would load at the start put off for this reason."""
    return [row._replace(when=When.ON_DEMAND, reason=reason) if row.when is When.START else row for row in rows]
