"""Everything that the checks look at, gathered once."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from memtui.changes.editor import Editor
from memtui.changes.trash import Trashed
from memtui.doctor.index_budget import IndexBudget, budget
from memtui.loading.standing_instructions import StandingInstructions
from memtui.memory import RULE_TYPES, Collection, Memory, MemoryKind, Status, grouped, is_replaced, short_id
from memtui.projects import Projects
from memtui.registry import INSTRUCTION_STORES
from memtui.review.finding import Code, Finding, Option, Source, option
from memtui.review.steps import Trash
from memtui.secrets import redact
from memtui.storage.state import State
from memtui.stores.abilities import Diagnosable
from memtui.stores.files import stamp_of
from memtui.text import one_line

DATED = re.compile(r"20\d\d[-_]?[01]\d[-_]?[0-3]\d")
FINISHED = re.compile(r"(?i)\b(?:done|completed?|closed|shipped|merged|finished|fixed|resolved|approved|superseded)\b")


class CheckContext:
    """The memories, collections and trash that the checks examine, and what they derive from them."""

    def __init__(
        self,
        editor: Editor,
        state: State,
        projects: Projects,
        collections: list[Collection],
        memories: list[Memory],
        trash: list[Trashed],
        project: str | None = None,
    ) -> None:
        self.project = project  # the one whose memories these are, if they are not all
        self.editor, self.stores, self.state, self.projects = editor, editor.stores, state, projects
        everything = sorted(memories, key=lambda memory: (memory.path, memory.key))
        self.memories = [memory for memory in everything if memory.store not in INSTRUCTION_STORES]
        self.with_instructions = everything  # for the checks that any text should pass
        self.trash = [item for item in trash if item.memory.store not in INSTRUCTION_STORES]
        collections = [collection for collection in collections if collection.store not in INSTRUCTION_STORES]
        held = grouped(self.memories, lambda memory: (memory.store, memory.root))
        self.collections = {
            one: held.get((one.store, one.root), []) for one in sorted(collections, key=lambda one: one.root)
        }

    @cached_property
    def diagnosable(self) -> dict[str, Diagnosable]:
        """Return the stores that can tell what their tool reads wrongly, by name."""
        return {name: store for name, store in self.stores.items() if isinstance(store, Diagnosable)}

    @cached_property
    def fingerprint(self) -> str:
        """A name for what the texts of the memories are read beside: indexes, instructions and the trash."""
        places = dict.fromkeys((memory.store, memory.project) for memory in self.memories)
        rules = [(row.path, stamp_of(row.path)) for place in places for row in self.standing.rows(*place)]
        indexes = [budget.text for budget in self.budgets]
        trashed = [item.memory.id for item in self.trash]
        return short_id(repr((self.project, rules, self.collisions, trashed)), *indexes)

    @cached_property
    def budgets(self) -> list[IndexBudget]:
        found = (
            budget(self.stores[collection.store], collection, held) for collection, held in self.collections.items()
        )
        return [entry for entry in found if entry]

    @cached_property
    def standing(self) -> StandingInstructions:
        return StandingInstructions(next(iter(self.stores.values())).settings)

    @cached_property
    def folders(self) -> list[str]:
        """Return the projects whose folder exists."""
        return sorted(filter(os.path.isdir, set(self.projects.roots.values())))

    @cached_property
    def collisions(self) -> dict[str, list[str]]:
        """Return by root the unrelated folders that share one collection."""
        return {
            root: found for store in self.diagnosable.values() for root, found in store.collisions(self.folders).items()
        }

    @cached_property
    def facts(self) -> dict[str | None, list[Memory]]:
        """Return what agents take to be true now, by project: no logs, and nothing whose project is in doubt."""
        active = (
            m
            for m in self.memories
            if m.status == Status.ACTIVE and m.kind in (MemoryKind.MEMORY, MemoryKind.INDEX_LINE)
        )
        return grouped((m for m in active if m.root not in self.collisions), lambda memory: memory.project)

    def finding(
        self,
        code: Code,
        about: Memory | Collection,
        message: str,
        fix: Sequence[Option] = (),
        *,
        key: str = "",
        path: str = "",
        evidence: Iterable[str] = (),
        advice: str = "",
    ) -> Finding:
        """Return a finding. `key` tells apart those of one kind about one thing, and a new key outlives a dismissal."""
        memories: tuple[Memory, ...] = ()
        if isinstance(about, Memory):
            memories, collection, project, name = (about,), about.collection, about.project, about.id
            path = path or about.path
            fix = () if about.readonly else fix
        else:
            collection, project, name = about, about.home and self.projects.project_of(about.home), about.root
        place = collection, path or collection.root, (project,) if project else ()
        identity = short_id(code, name, key)[:8]
        return Finding(identity, code, Source.DOCTOR, message, *place, memories, tuple(fix), tuple(evidence), advice)


def is_log(memory: Memory) -> bool:
    """Return whether it records past work, by its name and description. A rule never does."""
    is_finished = memory.type != "reference" and FINISHED.search(f"{memory.title} {memory.description}")
    return is_replaced(memory) or (memory.type not in RULE_TYPES and bool(is_dated(memory) or is_finished))


def is_dated(memory: Memory) -> bool:
    """Return whether its name holds a date, as a diary entry's does."""
    return bool(DATED.search(f"{os.path.basename(memory.path)} {memory.title}"))


def trashing(memory: Memory) -> tuple[Option]:
    """Return the option that trashes a memory."""
    return option(f"Trash {titled(memory)}", Trash(memory.id))


def quoted(text: str, length: int = 160) -> str:
    """Return stored text for a message: short, and without its secrets."""
    line = one_line(redact(text))
    return f"'{line}'" if len(line) <= length else f"'{line[:length]}…'"


def titled(memory: Memory) -> str:
    """Return a memory's title for a message."""
    return quoted(memory.title, 60)
