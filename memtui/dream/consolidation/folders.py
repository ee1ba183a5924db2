"""One folder of memories as a dream takes it: what may be shown, what it can hold, and which notes are due."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import date
from functools import cache, cached_property

from msgspec.structs import replace

from memtui.changes.editor import Editor
from memtui.changes.transfer import Destination
from memtui.dream.consolidation.batches import Batch, Part, PromptBudget, batches, size_of
from memtui.dream.consolidation.notes import file_of
from memtui.dream.consolidation.prompts import VERSION
from memtui.dream.consolidation.repository_queries import Prober
from memtui.dream.duplicate_search import project_of
from memtui.dream.read_marks import AGENT, ReadMarks
from memtui.file_state import text_in
from memtui.language.tokens import stems
from memtui.loading.contract import Row
from memtui.loading.standing_instructions import StandingInstructions
from memtui.markdown.links import loose, stem
from memtui.markdown.spans import Outline
from memtui.memory import Memory, MemoryKind, Scope, Status, grouped, is_fixed, short_id, text_of
from memtui.stores.contract import Store
from memtui.stores.files import is_inside
from memtui.text import encode

ON_ANY_NOTE = ("archive", "fold", "correct", "condense", "mend", "dates", "ask", "keep")


class DreamFolder:
    """One folder's notes, with the instructions and the repository that a model sees beside them."""

    def __init__(self, editor: Editor, memories: list[Memory], nearby: Sequence[Memory], budget: PromptBudget) -> None:
        """`memories` may be shown. `nearby` are all that the project has or had, hidden and trashed ones too."""
        self.editor, self.memories, self.budget, self._nearby = editor, memories, budget, nearby
        self.collection, self.project = memories[0].collection, memories[0].project
        self.is_journal = memories[0].kind == MemoryKind.JOURNAL
        self.store = self._main_store() if self.is_journal else editor.stores[self.collection.store]
        self.types = self.store.types
        self.destination = Destination(self.store.name, Scope.PROJECT, self.project)
        file_names = {os.path.basename(memory.path) for memory in nearby} | {"MEMORY.md"}
        self.prober = Prober(None if self.is_journal else self.project, file_names)

    def lists(self) -> list[str]:
        """Return the lists that an answer about it may hold, apart from `withdraw`."""
        if self.is_journal:
            return ["distil"]
        possible = {
            "create": self.collection.scope in self.store.scopes and self.types,
            "rehook": any(self.store.editable(memory) & {"description", "index_line"} for memory in self.memories),
            "promote": self.rules_file,
            "probe": self.prober.head,
            "refute": self.prober.head,
        }
        return [*ON_ANY_NOTE, *(name for name, is_possible in possible.items() if is_possible)]

    def batches(self, marks: ReadMarks, reader: str) -> Iterator[Batch]:
        """Yield the batches of the notes that are due for this reader."""
        due = {memory.id for memory in self.memories if self._is_due(memory, marks, reader)}
        texts = cache(text_in)

        def place(memory: Memory) -> tuple[str, int, float]:
            offset = texts(memory.path).find(memory.body) if memory.kind == MemoryKind.INDEX_LINE else 0
            return memory.path, offset, memory.modified

        return batches(sorted(self.memories, key=place), due, self.budget) if due else iter(())

    def others(self, batch: Batch) -> list[Memory]:
        """Return as many of the notes outside a batch as can be named, the indexed ones first."""
        shown, room, found = {part.memory.id for part in batch}, self.budget.other_notes, list[Memory]()
        for memory in sorted(self.memories, key=lambda memory: (memory.unindexed, -memory.modified)):
            if memory.id not in shown and memory.kind == MemoryKind.MEMORY:
                room -= len(encode(f"{file_of(memory)}: {memory.description or memory.title}\n"))
                if room >= 0:
                    found.append(memory)
        return found

    @cached_property
    def instructions(self) -> Batch:
        """Return the standing instructions that its agent loads, each cut to its share of the room."""
        texts = {os.path.realpath(row.path): row.text for row in ([] if self.is_journal else self._standing)}
        found, room = list[Part](), self.budget.instructions
        for path, text in sorted(texts.items(), key=lambda item: len(item[1])):
            outline, share = Outline(text), room // (len(texts) - len(found))
            memory = self.store.memory(self.collection, path, 0, None, kind=MemoryKind.INSTRUCTIONS, body=text)
            letters = share * len(text) // size_of(memory)
            count = sum(end <= letters for _, end in outline.places)
            found.append(Part(memory, False, min(size_of(memory), share), range(count)))
            room -= found[-1].size
        return [part for part in found if part.spans]

    @cached_property
    def rules_file(self) -> str:
        """Return the project's own file of instructions, or nothing if it has none."""
        own = (os.path.realpath(row.path) for row in self._standing if not row.cause and row.scope == Scope.PROJECT)
        inside = (
            path for path in own if self.collection.scope == Scope.PROJECT and is_inside(path, self.project or "")
        )
        return min(inside, key=lambda path: path.count(os.sep), default="")

    @cached_property
    def known(self) -> list[tuple[Memory, set[str]]]:
        """Return what the project remembers or has had trashed, each with its words."""
        return [(memory, stems(text_of(memory))) for memory in self._nearby if memory.kind != MemoryKind.JOURNAL]

    @property
    def lists_its_notes(self) -> bool:
        """Return whether most of its notes are in the index. If not, a new one stays out too."""
        notes = [memory for memory in self.memories if memory.kind == MemoryKind.MEMORY]
        return 2 * sum(memory.unindexed for memory in notes) <= len(notes)

    def has_name(self, name: str) -> bool:
        live = (memory for memory in self._nearby if memory.status == Status.ACTIVE and memory.store == self.store.name)
        return any(loose(name) in (loose(memory.name or ""), loose(stem(memory.path))) for memory in live)

    @cached_property
    def _standing(self) -> list[Row]:
        return StandingInstructions(self.store.settings).rows(self.store.name, self.project, self.collection.root)

    def _is_due(self, memory: Memory, marks: ReadMarks, reader: str) -> bool:
        mark = marks.of(memory)
        if mark is None:
            return not marks.own_edits.is_made_by_a_dream(memory)
        is_other_model = AGENT not in (reader, mark.reader) and reader != mark.reader
        if is_other_model or mark.version != VERSION or (mark.until and mark.until < date.today()):
            return True
        if mark.probes and self.prober.head not in ("", mark.commit):
            if any(short_id(self.prober.answer(path, text)) != result for path, text, result in mark.probes):
                return True
            marks.new[memory.id] = replace(mark, commit=self.prober.head)
        return False

    def _main_store(self) -> Store:
        """Return where the project keeps most of its lasting memories; with none, the first store that could."""
        counts = Counter(
            m.store
            for m in self._nearby
            if m.kind == MemoryKind.MEMORY and m.status == Status.ACTIVE and not m.readonly
        )
        able = (store for store in self.editor.stores.values() if Scope.PROJECT in store.scopes and store.types)
        return max(able, key=lambda store: counts[store.name])


def folders(
    editor: Editor, memories: Sequence[Memory], known: Sequence[Memory], budget: PromptBudget
) -> list[DreamFolder]:
    """Return the folders of these active memories, journals last. No folder mixes projects."""
    visible = (memory for memory in memories if not memory.sensitive and memory.body.strip())
    wanted = (m for m in visible if (m.project if m.kind == MemoryKind.JOURNAL else _can_be_tidied(m)))
    groups = grouped(wanted, lambda memory: (memory.kind == MemoryKind.JOURNAL, memory.root, project_of(memory)))
    nearby = grouped(known, project_of)
    return [DreamFolder(editor, groups[key], nearby.get(key[2], []), budget) for key in sorted(groups)]


def _can_be_tidied(memory: Memory) -> bool:
    return memory.kind in (MemoryKind.MEMORY, MemoryKind.INDEX_LINE) and not is_fixed(memory)
