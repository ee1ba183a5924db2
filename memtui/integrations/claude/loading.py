"""What Claude Code loads: CLAUDE.md or else AGENTS.md, rules, their imports, and the index of its memory."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from memtui.config import Settings
from memtui.integrations.claude.index_limit import load, visible_text
from memtui.integrations.claude.layout import Layout, dir_name
from memtui.loading.contract import FileKind, Loader, Loss, Row, When, on_demand
from memtui.loading.files import Files, setting, strings
from memtui.loading.rule_files import globs_in, header_of, when_matching
from memtui.memory import Memory, MemoryKind, Scope
from memtui.projects import project_root, respelled
from memtui.stores.files import is_inside, json_object, subfolders
from memtui.text import decode

MANAGED = {"darwin": "/Library/Application Support/ClaudeCode", "win32": r"C:\Program Files\ClaudeCode"}.get(
    sys.platform, "/etc/claude-code"
)
SHARED_NAMES, LOCAL_NAME = ("CLAUDE.md", ".claude/CLAUDE.md"), "CLAUDE.local.md"
FALLBACK_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
UNREAD_NAMES = (".claude/CLAUDE.local.md", "AGENTS.override.md", "AGENTS.local.md", "GEMINI.md")
RULES = os.path.join(".claude", "rules")
MAX_BYTES, MAX_HOPS = 4 * 1024 * 1024, 4
SWITCH = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
FALLBACK_PLUGINS = ("agents-md@builtin", "cc-plugin-agents-md@builtin")
BOTH, ONLY_CLAUDE_MD, MANAGED_ONLY = "claude-md-and-agents-md", "claude-md", "managed-only"
NOT_TEXT = re.compile(r"(?i)\.(?:png|jpe?g|gif|webp|ico|svg|pdf|zip|gz|docx?|xlsx?|pptx?|mp[34]|db|sqlite|bin)$")
MEANT_AS_FILE = re.compile(r"(?i)^\.\.?/.*\.\w+$|\.md$")
PERSONAL = re.compile(r"(?i)^~/|\blocal\.md$")  # a team's file imports these for whoever has them

Seen = set[tuple[str, When]]  # the real paths of the files that load, and when


class ClaudeLoader(Loader):
    """Works out what Claude Code loads in one launch folder."""

    name = "claude"
    reads_above = True

    def instructions(self) -> Iterator[Row]:
        seen: Seen = set()
        managed = self.found(MANAGED, "CLAUDE.md", reason="Managed policy.", scope=Scope.USER)
        for row in (*managed, *self._rules(MANAGED, RULES, Scope.USER)):
            yield from self._with_imports(row, seen)
        users = [
            *self.found(self._config, "CLAUDE.md", scope=Scope.USER),
            *self._rules(self._config, "rules", Scope.USER),
        ]
        for row in (*users, *(row for folder in self._walk for row in self._in_folder(folder, self._hider))):
            yield from self._with_imports(row, seen)
        yield from self.unread(self.walk(self.checkout), *UNREAD_NAMES)

    def deeper(self) -> Iterator[Row]:
        seen: Seen = set()
        for folder in self.files.folders_below(self.folder, *SHARED_NAMES, LOCAL_NAME, *FALLBACK_NAMES, RULES):
            own = self._in_folder(folder, self._hider or self._hider_in([folder]))
            rows = (inner._replace(loss=None) for row in own for inner in self._with_imports(row, seen))
            yield from on_demand(rows, f"When it works on a file in {self.short(folder)}.")

    def indexes(self) -> Iterator[Row]:
        if self._index:
            yield self._index
        for parent, scope in (
            (os.path.join(self._config, "agent-memory"), Scope.USER),
            (os.path.join(self.folder, ".claude", "agent-memory"), Scope.PROJECT),
            (os.path.join(self.folder, ".claude", "agent-memory-local"), Scope.PROJECT),
        ):
            for folder in subfolders(parent):
                if row := self._index_in(os.path.realpath(folder), scope):
                    reason = f"When the subagent {os.path.basename(folder)} starts."
                    yield from on_demand([row._replace(loss=None)], reason)

    def index_of(self, path: str, text: str) -> Row:
        return self._unless_off(super().index_of(path, text))

    def is_used(self) -> bool:
        return os.path.isdir(os.path.join(self._config, "projects"))

    def was_launched_here(self) -> bool:
        return os.path.isdir(os.path.join(self._config, "projects", dir_name(self.folder)))

    def is_used_here(self) -> bool:
        return os.path.isdir(os.path.join(self._config, "projects", dir_name(self.project))) or self.was_launched_here()

    def holds(self, memory: Memory) -> bool:
        if memory.store != self.name:
            return False
        if memory.root == self._user_rules:
            return self._checked(self._rule(memory.path, Scope.USER)).when is When.START
        return memory.kind == MemoryKind.INDEX_LINE and self._index_has(memory, memory.body)

    def lists(self, memory: Memory) -> bool:
        if memory.store == self.name and memory.index_line:
            return self._index_has(memory, memory.index_line)
        return self.holds(memory)

    # Settings.

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.settings)

    @cached_property
    def _config(self) -> str:
        return self._layout.configs[0]

    @cached_property
    def _user_rules(self) -> str:
        return os.path.realpath(os.path.join(self._config, "rules"))

    @cached_property
    def _settings(self) -> dict[str, dict[str, Any]]:
        """The settings by their file, the strongest first. Of the root's, only the local ones reach a sub-folder."""
        paths = (
            os.path.join(MANAGED, "managed-settings.json"),
            os.path.join(self.project, ".claude", "settings.local.json"),
            os.path.join(self.folder, ".claude", "settings.local.json"),
            os.path.join(self.folder, ".claude", "settings.json"),
            os.path.join(self._config, "settings.json"),
        )
        return {path: self.files.json(path) for path in paths}

    @cached_property
    def _mode(self) -> object:
        """The user's choice between CLAUDE.md and AGENTS.md. A project cannot make it."""
        plugins = self._settings[os.path.join(self._config, "settings.json")].get("pluginConfigs")
        said = (setting(plugins, name, "options", "instructionFiles") for name in FALLBACK_PLUGINS)
        return next(filter(None, said), None)

    @cached_property
    def _allows_outside(self) -> bool:
        """Whether the user has approved this project's imports from outside the launch folder."""
        return any(
            setting(state, "hasClaudeMdExternalIncludesApproved") is True
            for path in self._layout.state_files
            for key, state in json_object(self.files.json(path).get("projects")).items()
            if os.path.normcase(respelled(key)) == os.path.normcase(self.project)
        )

    def _excluder(self, path: str) -> str:
        """Return the settings file whose `claudeMdExcludes` matches a path, or nothing."""
        for file, settings in self._settings.items():
            patterns = strings(settings.get("claudeMdExcludes"))
            if patterns and not is_inside(path, MANAGED) and matches(path, patterns):
                return file
        return ""

    # Instructions.

    @cached_property
    def _walk(self) -> list[str]:
        return self.walk()[1:] or [self.folder]  # it stops short of the root of the file system

    @cached_property
    def _hider(self) -> str:
        return self._hider_in(self._walk)

    def _hider_in(self, folders: list[str]) -> str:
        """Return the nearest file that keeps AGENTS.md from loading, or nothing."""
        users = os.path.realpath(os.path.join(self._config, "CLAUDE.md"))
        own = (row for folder in reversed(folders) for row in self.found(folder, *SHARED_NAMES, LOCAL_NAME))
        loading = (row.path for row in own if visible_text(row.text) and not self._excluder(row.path))
        return next((path for path in loading if os.path.realpath(path) != users), "")

    def _in_folder(self, folder: str, hider: str) -> list[Row]:
        is_above = not is_inside(folder, self.checkout)
        reason = "From a folder above the project." if is_above else ""
        shared = self.found(folder, SHARED_NAMES[0], reason=reason)
        if self.files.memo(os.path.realpath, os.path.join(folder, ".claude")) != self._config:  # the user's came first
            shared += [*self.found(folder, SHARED_NAMES[1], reason=reason), *self._rules(folder, RULES, Scope.PROJECT)]
        fallbacks = self.found(folder, *FALLBACK_NAMES, reason=reason)
        if self._mode == ONLY_CLAUDE_MD:
            fallbacks = [row.never(f"The setting instructionFiles is {ONLY_CLAUDE_MD}.") for row in fallbacks]
        elif hider and self._mode != BOTH:
            fallbacks = [self._hidden(row, hider, None if is_above else Loss.HIDDEN) for row in fallbacks]
        if self._is_nested_worktree and is_inside(folder, self.project) and is_above:
            why = "It belongs to the main checkout, and this worktree has its own."
            shared, fallbacks = ([row.never(why) for row in rows] for rows in (shared, fallbacks))
        return [*shared, *self.found(folder, LOCAL_NAME, reason="The user's own, for this project."), *fallbacks]

    @property
    def _is_nested_worktree(self) -> bool:
        return self.checkout != self.project and is_inside(self.checkout, self.project)

    def _hidden(self, row: Row, hider: str, loss: Loss | None) -> Row:
        importer = hider if is_inside(hider, self.checkout) else os.path.join(os.path.dirname(row.path), "CLAUDE.md")
        line = "@" + os.path.relpath(row.path, os.path.dirname(importer)).replace(os.sep, "/")
        reason = f"Claude Code reads AGENTS.md only where there is no CLAUDE.md, and finds {self.short(hider)}."
        return row.never(
            reason, hider, loss, f"If it is meant for Claude Code too, put {line} in {self.short(importer)}."
        )

    def _rules(self, parent: str, name: str, scope: str) -> list[Row]:
        rows = []
        for path in self.files.under(os.path.join(parent, name), ".md", ".mdc", ".txt"):
            row = self._rule(path, scope)
            is_linked = os.path.realpath(path) != path and not is_inside(os.path.realpath(path), self.folder)
            if not path.endswith(".md"):
                row = row.never("A rule's name must end in .md.")
            elif scope == Scope.PROJECT and is_linked and not self._allows_outside:
                row = self._unapproved(row)
            rows.append(row)
        return rows

    def _rule(self, path: str, scope: str) -> Row:
        text = self.files.text(path)
        globs = globs_in(header_of(text).get("paths")) if "paths" in text else []
        if any(glob.removesuffix("/**") not in ("", "**") for glob in globs):
            return Row(path, When.ON_DEMAND, when_matching(globs), text, scope=scope)
        return Row(path, When.START, "A rule for every file.", text, scope=scope)

    def _checked(self, row: Row) -> Row:
        """Return the row with the text that is sent, or with the reason why none is."""
        if row.when is When.NEVER:
            return row
        if self._mode == MANAGED_ONLY and not is_inside(row.path, MANAGED):
            return row.never(f"The setting instructionFiles is {MANAGED_ONLY}.")
        if excluder := self._excluder(row.path):
            return row.never(f"claudeMdExcludes in {self.short(excluder)} leaves it out.", excluder)
        if len(self.files.data(row.path) or b"") > MAX_BYTES:
            return row.never("Claude Code skips a file of more than 4 MiB.", loss=Loss.CUT, advice="Shorten it.")
        text = visible_text(row.text)
        return row._replace(text=text) if text else row.never("It is empty, but for any header and comments.")

    def _with_imports(self, row: Row, seen: Seen, hops: int = 0, by_rule: bool = False) -> Iterator[Row]:
        """Yield a file's row and then those of its imports, depth first. A file loads once."""
        from memtui.integrations.claude.imports import imports_in

        row, real = self._checked(row), os.path.realpath(row.path)
        if row.when is not When.NEVER and not seen.isdisjoint({(real, When.START), (real, row.when)}):
            row = row.never("It has loaded already.")
        yield row
        if row.when is When.NEVER:
            return
        seen.add((real, row.when))
        if not hops:
            by_rule = RULES + os.sep in row.path or is_inside(row.path, os.path.join(self._config, "rules"))
        for imported in filter(None, (self._imported(row, word, hops + 1) for word in imports_in(row.text))):
            waits = by_rule and imported.when is When.START and self._rule(imported.path, imported.scope)
            if waits and waits.when is When.ON_DEMAND:  # only what a rule imports has its `paths` heeded
                imported = waits._replace(cause=imported.cause)
            yield from self._with_imports(imported, seen, hops + 1, by_rule)

    def _imported(self, importer: Row, word: str, hops: int) -> Row | None:
        """Return the row for an `@word`, or None if it names no file and was not meant to.

        It loads with the importer's folder, even if the importer is a rule that waits for a matching file.
        """
        folder = os.path.dirname(os.path.realpath(importer.path))
        spellings = (word, word.rstrip(".,;:!?)"))
        paths = [os.path.normpath(os.path.join(folder, os.path.expanduser(name))) for name in spellings]
        path, by = next((path for path in paths if path in self.files), paths[1]), self.short(importer.path)
        row = Row(path, When.START, f"Imported by {by}.", scope=importer.scope, cause=importer.path)
        if path not in self.files:
            if not MEANT_AS_FILE.search(spellings[1]):
                return None
            loss = None if PERSONAL.search(spellings[1]) else Loss.BROKEN_IMPORT
            advice = f"Correct or remove @{spellings[1]} in {by}. A path starts at the folder of the importing file."
            return row.never(f"{by} imports it, but there is no such file.", loss=loss, advice=advice)
        if NOT_TEXT.search(path):
            return row.never(f"{by} imports it, but it is not text.")
        if hops > MAX_HOPS:
            advice = "Import it from a file nearer to CLAUDE.md."
            return row.never(f"Imports are followed for {MAX_HOPS} hops only.", loss=Loss.BROKEN_IMPORT, advice=advice)
        if (
            row.scope == Scope.PROJECT
            and not is_inside(os.path.realpath(path), self.folder)
            and not self._allows_outside
        ):
            return self._unapproved(row)
        return row._replace(text=self.files.text(path))

    def _unapproved(self, row: Row) -> Row:
        advice = "Start Claude Code there and allow external imports, or move the file into the launch folder."
        reason = "It lies outside the launch folder, and this project's external imports are not approved."
        return row.never(reason, loss=Loss.UNAPPROVED_IMPORT, advice=advice)

    # Memory.

    @cached_property
    def _index(self) -> Row | None:
        collection = self._layout.collection_for(Scope.PROJECT, self.project)
        return self._index_in(collection.root, collection.scope)

    def _index_has(self, memory: Memory, text: str) -> bool:
        index = self._index
        return index is not None and os.path.dirname(index.path) == memory.root and text.strip() in index.text

    def _index_in(self, root: str, scope: str) -> Row | None:
        row = index_row(self.files, root, scope, "The index of its memory.")
        return row and self._unless_off(row)

    def _unless_off(self, row: Row) -> Row:
        switch, file = self._switch
        if not switch:
            return row
        where = self.short(file) if file else "the environment"
        advice = f"To have Claude Code use these memories, remove {switch} from {where}."
        return row.never(f"Memory is switched off by {switch} in {where}.", file, Loss.SWITCHED_OFF, advice)

    @cached_property
    def _switch(self) -> tuple[str, str]:
        """The setting that turns memory off and its file, or nothing. The variable outranks the setting."""
        variables = [(setting(settings, "env", SWITCH), file) for file, settings in self._settings.items()]
        for value, file in (*variables, (os.environ.get(SWITCH), "")):
            if str(value).lower() in ("1", "true", "yes", "on"):
                return SWITCH, file
            if str(value).lower() in ("0", "false", "no", "off"):
                return "", ""
        for file, settings in self._settings.items():
            if isinstance(settings.get("autoMemoryEnabled"), bool):
                return ("", "") if settings["autoMemoryEnabled"] else ("autoMemoryEnabled", file)
        return "", ""


def matches(path: str, patterns: list[str]) -> bool:
    """Return whether an absolute path matches one of the globs. A glob that is too large to expand matches nothing."""
    from wcmatch import glob

    with suppress(Exception):  # the library has no common class for a pattern that it refuses
        return glob.globmatch(path, patterns, flags=glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.EXTGLOB)
    return False


def index_row(files: Files, root: str, scope: str, reason: str) -> Row | None:
    """Return the row for a memory folder's index, cut as Claude Code cuts it, or None if it has none."""
    path = os.path.join(root, "MEMORY.md")
    data = files.data(path)
    if data is None:
        return None
    loaded = load(decode(data))
    reason += "" if loaded.cut is None else f" It is cut at line {loaded.cut + 1}."
    return Row(path, When.START, reason, loaded.text.replace("\r\n", "\n"), FileKind.INDEX, scope)


def plugin_indexes(settings: Settings, files: Files, folder: str) -> list[Row]:
    """Return the index that opencode-claude-memory loads. It does not read Claude Code's settings."""
    root = os.path.join(Layout(settings).configs[0], "projects", dir_name(project_root(folder)), "memory")
    row = index_row(files, os.path.realpath(root), Scope.PROJECT, "The plugin opencode-claude-memory adds it.")
    return [row] if row else []
