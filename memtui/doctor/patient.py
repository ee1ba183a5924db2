"""Everything that the checks look at, gathered once."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, cached_property
from typing import Any

from memtui.changes.editor import Editor
from memtui.changes.trash import Trashed
from memtui.doctor.finding import Finding, Fix
from memtui.doctor.loads import Budget, budget
from memtui.errors import MemtuiError
from memtui.language.compare import statements_of
from memtui.memory import Fields, Memory, Shelf, grouped, short_id
from memtui.plan import Plan, read_file
from memtui.projects import Projects
from memtui.secrets import redact
from memtui.storage.state import State
from memtui.text import decode, one_line


class Patient:
    def __init__(
        self,
        editor: Editor,
        state: State,
        projects: Projects,
        shelves: list[Shelf],
        memories: list[Memory],
        trash: list[Trashed],
    ) -> None:
        self.editor, self.stores, self.state, self.projects = editor, editor.stores, state, projects
        self.memories, self.trash = memories, trash
        held = grouped(memories, lambda memory: (memory.store, memory.root))
        self.shelves = {s: held.get((s.store, s.root), []) for s in sorted(shelves, key=lambda shelf: shelf.root)}
        self._statements: dict[str, list[str]] = {}
        self._real_folder = cache(os.path.realpath)

    @cached_property
    def budgets(self) -> list[Budget]:
        found = (budget(self.stores[shelf.store], shelf, held) for shelf, held in self.shelves.items())
        return [entry for entry in found if entry]

    @cached_property
    def folders(self) -> list[str]:
        """The projects whose folder exists."""
        return sorted(filter(os.path.isdir, set(self.projects.roots.values())))

    @cached_property
    def collisions(self) -> dict[str, list[str]]:
        """By root, the unrelated folders that share one shelf."""
        return {root: found for store in self.stores.values() for root, found in store.collisions(self.folders).items()}

    @cached_property
    def facts(self) -> dict[str | None, list[Memory]]:
        """What agents take to be true now, by project: no logs, and nothing whose project is in doubt."""
        active = (m for m in self.memories if m.status == "active" and m.kind in ("memory", "index-line"))
        return grouped((m for m in active if m.root not in self.collisions), lambda memory: memory.project)

    def statements(self, memory: Memory) -> list[str]:
        if memory.id not in self._statements:
            self._statements[memory.id] = statements_of(memory)
        return self._statements[memory.id]

    def finding(
        self,
        code: str,
        about: Memory | Shelf,
        message: str,
        *,
        key: str = "",
        path: str = "",
        evidence: Iterable[str] = (),
        fix: Fix | None = None,
        advice: str = "",
    ) -> Finding:
        """`key` tells apart findings of one kind about one thing, and a new key outlives a dismissal."""
        if isinstance(about, Memory):
            memory, shelf, project, name = about, about.shelf, about.project, about.id
            fix = None if about.readonly else fix
        else:
            memory, shelf, project, name = None, about, about.home and self.projects.project_of(about.home), about.root
        path = path or (memory.path if memory else shelf.root)
        if fix and fix.safe and (shelf.scope == "user" or not project or self._is_linked(path)):
            fix = fix._replace(safe=False)  # it reaches further than this project
        projects = (project,) if project else ()
        identity = short_id(code, name, key)[:8]
        return Finding(identity, code, message, shelf, path, memory, projects, tuple(evidence), fix, advice)

    def _is_linked(self, path: str) -> bool:
        folder = os.path.dirname(path)
        return os.path.islink(path) or self._real_folder(folder) != folder

    def trashing(self, memory: Memory) -> Fix:
        def stage(plan: Plan) -> None:
            self.editor.trash(plan, self.editor.unchanged(plan, memory))

        return Fix(f"Trash {titled(memory)}", stage)

    def rewording(self, memory: Memory, summary: str, change: Callable[[str], str]) -> Fix:
        """A fix that passes each of the memory's texts through `change`."""

        def stage(plan: Plan) -> None:
            editable = self.stores[memory.store].editable(memory)
            texts = {name: getattr(memory, name) for name in ("description", "body", "index_line") if name in editable}
            changed: dict[str, Any] = {name: change(text) for name, text in texts.items() if text}
            self.editor.edit(plan, memory, Fields(**changed))

        return Fix(summary, stage)


def quoted(text: str, length: int = 160) -> str:
    """Stored text for a message: short, and without its secrets."""
    line = one_line(redact(text))
    return f"'{line[:length]}{'…' * (len(line) > length)}'"


def titled(memory: Memory) -> str:
    return quoted(memory.title, 60)


def text_at(path: str) -> str:
    """Nothing where the file is missing or cannot be read."""
    with suppress(MemtuiError, OSError):
        if file := read_file(path):
            return decode(file.data)
    return ""
