"""Cursor's instruction files, by what its guides say. Its user and team rules are not on disk."""

import os
from collections.abc import Iterator

from memtui.loading.contract import Loader, Row, When, on_demand
from memtui.loading.rule_files import globs_in, header_of, when_matching

RULES = os.path.join(".cursor", "rules")


class CursorLoader(Loader):
    """Works out what Cursor loads in one folder."""

    name = "cursor"

    @property
    def remark(self) -> str:
        return "This follows Cursor's guides. The rules in its settings are not files, and are not counted."

    def instructions(self) -> Iterator[Row]:
        yield from self.found(self.folder, "AGENTS.md", ".cursorrules")
        yield from self._rules(self.folder)

    def deeper(self) -> Iterator[Row]:
        for folder in self.files.folders_below(self.folder, "AGENTS.md", RULES):
            rows = (*self.found(folder, "AGENTS.md"), *self._rules(folder))
            yield from on_demand(rows, f"When it works on a file in {self.short(folder)}.")

    def is_used(self) -> bool:
        return os.path.isdir(os.path.expanduser("~/.cursor"))

    def _rules(self, folder: str) -> Iterator[Row]:
        from memtui.markdown.header import cut

        for path in self.files.under(os.path.join(folder, RULES), ".mdc", ".md"):
            text = self.files.text(path)
            header = header_of(text)
            row = Row(path, When.ON_DEMAND, "When the user names it with @.", cut(text).body.strip())
            if not path.endswith(".mdc"):
                yield row.never("A rule's name must end in .mdc.")
            elif header.get("alwaysApply") == "true":
                yield row._replace(when=When.START, reason="Its header says alwaysApply.")
            elif globs := globs_in(header.get("globs")):
                yield row._replace(reason=when_matching(globs))
            else:
                yield row._replace(reason="When the model asks for it.") if header.get("description") else row
