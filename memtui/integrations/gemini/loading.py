"""What Gemini CLI loads: GEMINI.md from the root down, with its imports in place, and the private MEMORY.md."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from memtui.integrations.gemini import FOLDER, layout
from memtui.loading.contract import FileKind, Loader, Loss, Row, When, on_demand, real_folders
from memtui.loading.files import setting, strings
from memtui.memory import Memory, Scope
from memtui.projects import project_root, real_folder
from memtui.stores.files import INDEX, is_inside, subfolders

NAME = layout.CONTEXT_FILE
UNREAD_NAMES = ("AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", ".gemini/GEMINI.md")
MAX_HOPS = 5
CODE = re.compile(r"(`{1,16}+)(?s:.*?)\1")
IMPORT = re.compile(r"(?<![^ \t\n])@([A-Za-z./][^ \t\n\0]*)")
FALLBACK_ADVICE = "Write a GEMINI.md with the line @{}, or add that name to context.fileName in its settings.json."


class GeminiLoader(Loader):
    """Works out what Gemini CLI loads in one launch folder."""

    name = "gemini"

    def instructions(self) -> Iterator[Row]:
        walk = [folder for folder in self.walk(self.marked_root(self._markers)) if folder != self._home]
        own = sorted((row for folder in walk for row in self.found(folder, *self._names)), key=lambda row: row.path)
        seen: set[str] = set()
        chosen = (NAME, *strings(setting(self._users, "context", "fileName")))  # the others are the project's choice
        scopes = {name: Scope.USER if name in chosen else Scope.PROJECT for name in self._names}
        users = [row for name, scope in scopes.items() for row in self.found(self._home, name, scope=scope)]
        for row in (*users, *self._of_extensions(), *own):
            real = os.path.realpath(row.path)
            yield from [row.never("It has loaded already.")] if real in seen else self._expanded(row)
            seen.add(real)
        yield from self.ignored([*own, *self.found(self.checkout, NAME)], FALLBACK_ADVICE)
        yield from self.unread(walk, *UNREAD_NAMES)
        for folder in self.walk()[: -len(walk)]:
            yield from (row.never("It lies above the project's root.") for row in self.found(folder, NAME))

    def deeper(self) -> Iterator[Row]:
        for folder in self.files.folders_below(self.folder, *self._names):
            for row in on_demand(self.found(folder, *self._names), f"When it works on a file in {self.short(folder)}."):
                yield from self._expanded(row)

    def indexes(self) -> Iterator[Row]:
        for directory, launched_in in self._launch_folders.items():
            memory = layout.memory_of(directory)
            if os.path.normcase(launched_in) == os.path.normcase(self.folder):
                yield from (row._replace(kind=FileKind.INDEX) for row in self._private(memory))
            elif self.files.memo(project_root, launched_in) == self.project:
                reason = f"It loads only when Gemini CLI is launched in {launched_in}."
                yield from (row._replace(kind=FileKind.INDEX).never(reason) for row in self.found(memory, INDEX))

    def _private(self, memory: str) -> Iterator[Row]:
        """Yield the rows for the launch folder's own memory."""
        reason = "The index of its private memory for this folder."
        index, earlier = self.found(memory, INDEX, reason=reason), self.found(memory, *self._names, reason=reason)
        for row in index or earlier:
            yield from self._expanded(row._replace(kind=FileKind.INDEX))
        for row in earlier if index else ():
            advice = f"Add the line @{os.path.basename(row.path)} to {INDEX}, or move the text there."
            yield row.never(f"{INDEX} takes its place.", index[0].path, Loss.HIDDEN, advice)
        for path in self.files.under(os.path.join(memory, ".inbox"), ".patch"):
            yield Row(path, When.NEVER, "Its auto memory proposes this. `memtui list --status all` shows it.")

    def holds(self, memory: Memory) -> bool:
        return memory.store == self.name and memory.path in self._loaded_memory

    def lists(self, memory: Memory) -> bool:
        return self.holds(memory._replace(path=os.path.join(memory.root, INDEX)) if memory.index_line else memory)

    @cached_property
    def _loaded_memory(self) -> set[str]:
        """The files of memory that load. A hook asks about the project, but may serve a launch in a subfolder."""
        launched = real_folder(os.environ.get("GEMINI_PROJECT_DIR") or self.folder)
        loader = GeminiLoader(self.settings, self.files, launched) if project_root(launched) == self.project else self
        return {row.path for row in loader.indexes() if row.when is When.START}

    def is_used(self) -> bool:
        return bool(self._launch_folders) or os.path.join(self._home, "settings.json") in self.files

    def launch_folders(self) -> set[str]:
        return real_folders(self._launch_folders.values())

    # Settings.

    @cached_property
    def _home(self) -> str:
        return real_folder(FOLDER())

    @cached_property
    def _launch_folders(self) -> dict[str, str]:
        """The launch folder that each project directory stands for."""
        found = {path: self.files.memo(layout.launch_folder, path) for path in self.files.memo(layout.project_dirs)}
        return {directory: folder for directory, folder in found.items() if folder}

    @cached_property
    def _users(self) -> dict[str, Any]:
        return self.files.json(os.path.join(self._home, "settings.json"))

    @cached_property
    def _is_distrusted(self) -> bool:
        """Whether the user has refused to trust the folder. Where they have not decided, Gemini CLI asks first."""
        variable = os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if variable in ("true", "false"):
            return variable == "false"
        if setting(self._users, "security", "folderTrust", "enabled") is False:
            return False
        levels = self.files.json(os.path.join(self._home, "trustedFolders.json"))
        reach = {key: os.path.dirname(key) if levels[key] == "TRUST_PARENT" else key for key in strings(list(levels))}
        covering = [key for key, folder in reach.items() if is_inside(self.folder, real_folder(folder))]
        return bool(covering) and levels[max(covering, key=len)] == "DO_NOT_TRUST"

    def _context(self, key: str) -> object:
        own = {} if self._is_distrusted else self.files.json(os.path.join(self.folder, ".gemini", "settings.json"))
        said = (setting(settings, "context", key) for settings in (own, self._users))
        return next((value for value in said if value is not None), None)

    @cached_property
    def _names(self) -> list[str]:
        return list(dict.fromkeys([*map(str.strip, strings(self._context("fileName"))), NAME]))

    @cached_property
    def _markers(self) -> list[str]:
        chosen = self._context("memoryBoundaryMarkers")
        return [".git"] if chosen is None else strings(chosen)

    # Instructions.

    def _of_extensions(self) -> Iterator[Row]:
        parent = os.path.join(self._home, "extensions")
        switches = self.files.json(os.path.join(parent, "extension-enablement.json"))
        for folder in subfolders(parent):
            manifest = self.files.json(os.path.join(folder, "gemini-extension.json"))
            names = strings(manifest.get("contextFileName")) or [NAME]
            rows = (
                self.found(folder, *names, reason="An extension's instructions.", scope=Scope.USER) if manifest else []
            )
            overrides = strings(setting(switches, str(manifest.get("name")), "overrides"))
            covering = [rule for rule in overrides if is_inside(self.folder, rule.strip("!*") or os.sep)]
            is_off = bool(covering) and covering[-1].startswith("!")
            yield from (row.never("Its extension is disabled here.") if is_off else row for row in rows)

    def _expanded(self, row: Row) -> Iterator[Row]:
        """Yield a file's row and those of its imports, which must lie in the repository that holds the file."""
        if row.scope == Scope.PROJECT and row.kind is FileKind.INSTRUCTIONS and self._is_distrusted:
            yield row.never("This folder is not trusted in Gemini CLI.")
        elif not row.text.strip():
            yield row.never("It is empty.")
        else:
            reach = GeminiLoader(self.settings, self.files, os.path.dirname(row.path)).marked_root(self._markers)
            yield from self._with_imports(row._replace(text=row.text.strip()), os.path.realpath(reach), 0, {})

    def _with_imports(self, row: Row, reach: str, hops: int, seen: dict[str, int]) -> Iterator[Row]:
        """Yield a file's row and those of its imports.

        `seen` has the fewest hops in which each file was reached, which keeps the work linear.
        """
        yield row
        seen[row.path], by = hops, self.short(row.path)
        # A character in place of the code keeps an `@` right after it from starting a word.
        for word in dict.fromkeys(IMPORT.findall(CODE.sub("`", row.text))):
            path = os.path.normpath(os.path.join(os.path.dirname(row.path), word))
            imported = row._replace(path=path, reason=f"Imported by {by}.", cause=row.path)
            advice = f"Correct @{word} in {by} or, if it is no import, put it in backticks."
            if seen.get(path, MAX_HOPS + 2) <= hops + 1:
                continue
            if hops == MAX_HOPS:
                if path in self.files:
                    reason, advice = f"Imports are followed for {MAX_HOPS} hops only.", "Import it from nearer the top."
                    yield imported.never(reason, loss=Loss.BROKEN_IMPORT, advice=advice)
            elif not is_inside(os.path.realpath(path), reach):
                reason = f"{by} imports it from outside its repository, so the model gets an error in place of @{word}."
                yield imported.never(reason, loss=Loss.BROKEN_IMPORT, advice=advice)
            elif path not in self.files:
                reason = f"There is no such file, so the model gets an error in place of @{word} in {by}."
                yield imported.never(reason, loss=Loss.BROKEN_IMPORT, advice=advice)
            else:
                yield from self._with_imports(imported._replace(text=self.files.text(path)), reach, hops + 1, seen)
