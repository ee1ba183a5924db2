"""GitHub Copilot's instruction files, as its command line reads them."""

import os
from collections.abc import Iterator

from memtui.integration import folder_from
from memtui.loading.contract import Loader, Row, When, on_demand
from memtui.loading.rule_files import EVERY_FILE, globs_in, header_of, when_matching
from memtui.memory import Scope

USERS_FOLDER = folder_from("COPILOT_HOME", "~/.copilot")
SUFFIX = ".instructions.md"


class CopilotLoader(Loader):
    """Works out what Copilot CLI loads in one launch folder."""

    name = "copilot"

    @property
    def remark(self) -> str:
        return "This follows Copilot CLI, without its imports. In VS Code the choice of files differs a little."

    def instructions(self) -> Iterator[Row]:
        walk = self.walk(self.checkout)
        yield from self.found(USERS_FOLDER(), "copilot-instructions.md", scope=Scope.USER)
        for folder in (self.checkout, self.folder):
            yield from self.found(folder, ".github/copilot-instructions.md")
        yield from self.found(self.checkout, "AGENTS.md", "CLAUDE.md", "GEMINI.md")
        for folder in reversed(walk):
            yield from self.found(folder, "AGENTS.md")
        yield from self._rules(os.path.join(USERS_FOLDER(), "instructions"), SUFFIX, "applyTo", Scope.USER)
        yield from self._rules(os.path.join(self.checkout, ".github", "instructions"), SUFFIX, "applyTo", Scope.PROJECT)
        yield from self._rules(os.path.join(self.checkout, ".claude", "rules"), ".md", "paths", Scope.PROJECT)
        yield from self.unread(walk, ".claude/CLAUDE.md", "CLAUDE.local.md", ".cursorrules")

    def deeper(self) -> Iterator[Row]:
        for folder in self.files.folders_below(self.folder, "AGENTS.md"):
            yield from on_demand(self.found(folder, "AGENTS.md"), f"When it views a file in {self.short(folder)}.")

    def is_used(self) -> bool:
        return os.path.isdir(USERS_FOLDER())

    def _rules(self, folder: str, suffix: str, key: str, scope: str) -> Iterator[Row]:
        for path in self.files.under(folder, suffix):
            text = self.files.text(path)
            globs = globs_in(header_of(text).get(key))
            if globs and not set(globs).intersection(EVERY_FILE):
                yield Row(path, When.ON_DEMAND, when_matching(globs), text, scope=scope)
            else:
                yield Row(path, When.START, "A rule for every file.", text, scope=scope)
