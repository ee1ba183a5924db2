"""What the steps of a fix are staged on, and in which order."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, ClassVar

from msgspec import Struct

from memtui.changes.editor import Editor
from memtui.errors import Conflict
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.review import dream_edits
from memtui.review.combined_edits import Revision
from memtui.storage.records import Records

PROVENANCE = Records[dict[str, Any]]("provenance")  # by memory id: the turn that it was learnt from


class Phase(IntEnum):
    """The order in which steps are staged.

    New text goes in before any removal, which then repairs its links too. Lines are added once there is room.
    """

    MARK = 1
    SAVE = 2
    WRITE = 3
    REMOVE = 4
    FINISH = 5
    PARK = 6
    LIST = 7
    MOVE = 8


@dataclass
class Workspace:
    """A plan, with the memories as its steps have left them so far."""

    editor: Editor
    plan: Plan
    memories: dict[str, Memory]  # by id, as the steps so far leave them; removed ones are gone
    leaving: set[str]  # the ids of those that some step removes
    written: list[Memory] = field(default_factory=list)
    revisions: dict[str, Revision] = field(default_factory=dict)
    _copied: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._found = dict(self.memories)

    def wrote(self, memory: Memory, provenance: dict[str, Any] | None = None) -> None:
        self.memories[memory.id] = memory
        self.written.append(memory)
        if provenance:
            self.plan.put_record(PROVENANCE, memory.id, provenance)

    def current(self, memory_id: str) -> Memory:
        """Return a memory as the plan leaves it so far. Raises if it is no longer active."""
        if memory_id not in self.memories:
            raise Conflict("Another decision removes a memory that this one needs.")
        return self.editor.current(self.plan, self.memories[memory_id])

    def reworded(self, memory_id: str, change: Callable[[str], str]) -> Fields:
        """Return each text of a memory, passed through `change`."""
        memory = self.current(memory_id)
        names = self.editor.stores[memory.store].editable(memory) & {"description", "body", "index_line"}
        texts: dict[str, Any] = {name: change(text) for name in names if (text := getattr(memory, name))}
        return Fields(**texts)

    def edit(self, memory_id: str, fields: Fields) -> None:
        self.wrote(self.editor.edit(self.plan, self.current(memory_id), fields))

    def revision(self, memory_id: str) -> Revision:
        """Return what has been marked in a memory, against its text before any step."""
        if memory_id not in self.revisions:
            self.revisions[memory_id] = Revision(self._found[memory_id])
        return self.revisions[memory_id]

    def revise(self, memory_id: str, fields: Fields, *, loses_text: bool = True) -> None:
        """Edit a memory for a dream. Before it first loses any text, a copy of it goes to the archive."""
        before = self.current(memory_id)
        if loses_text and memory_id not in self._copied:
            self.editor.archive_copy(self.plan, before)
            self._copied.add(memory_id)
        self.edit(memory_id, fields)
        dream_edits.extend(self.plan, before, self.memories[memory_id])


class BaseStep(Struct, frozen=True, tag=True):
    """The base of all steps.

    The queue stores a step under its class's and fields' names, so renaming one takes a migration.
    """

    phase: ClassVar[Phase] = Phase.WRITE
