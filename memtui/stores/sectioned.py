"""The kind of store whose Markdown files hold many memories each, one to a section."""

import sys
from abc import abstractmethod
from functools import partial
from typing import TYPE_CHECKING, Any

from memtui.errors import MemtuiError, UsageError
from memtui.file_state import FileState
from memtui.memory import Collection, Fields, Memory, MemoryKind
from memtui.plan import Plan
from memtui.stores.abilities import Diagnosable, RestoreData, Writable
from memtui.stores.folder import free_path
from memtui.text import decode, encode, readable, trimmed

if TYPE_CHECKING:
    from memtui.stores.sections import Document, Section


class SectionedStore(Writable, Diagnosable):
    """A store of many memories per file.

    A subclass splits a file and describes a section. One with no text is no memory.
    """

    holds = frozenset({"name", "description", "body"})  # a new memory's name and description join its text
    types = ()

    @abstractmethod
    def split(self, collection: Collection, path: str, text: str) -> list["Section"]: ...

    @abstractmethod
    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        """Return a readable section's `Memory` fields, with `title` and `modified` among them."""

    @abstractmethod
    def keeps_head(self, document: "Document", section: "Section") -> bool:
        """Return whether the heading stays when the section is removed."""

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        sections = self.split(collection, path, text)
        return [self._memory(collection, path, section, mtime) for section in sections if section.body.strip()]

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        if self.in_archive(memory):
            return super().current(plan, memory)
        document = self.document(plan, memory.collection, memory.path)
        section = document.sections.get(memory.key)
        if section is None or not section.body.strip():
            return None
        return self._memory(memory.collection, memory.path, section, document.mtime)

    def editable(self, memory: Memory) -> frozenset[str]:
        return frozenset({"body"})

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        if not fields.body:
            raise UsageError("The text is empty. To remove a memory, move it to the trash.")
        document = self.document(plan, memory.collection, memory.path)
        section = document.rewrite(plan, memory.key, fields.body)
        return self._memory(memory.collection, memory.path, section, document.mtime)

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData:
        if memory.key:
            document = self.document(plan, memory.collection, memory.path)
            return document.remove(plan, memory.key, keep_head=self.keeps_head(document, document.sections[memory.key]))
        file = plan.entry(memory.path) or FileState(b"")
        plan.delete(memory.path)
        return self.refilled({}, memory, file)

    def entry_text(self, plan: Plan, memory: Memory) -> str:
        section = self.document(plan, memory.collection, memory.path).sections[memory.key]
        return section.head + section.body

    def refilled(self, restore_data: RestoreData, memory: Memory, file: FileState) -> RestoreData:
        text = decode(file.data)
        if not memory.key:
            return restore_data | {"file": [text, *file[1:]]}
        key, head, _ = restore_data.get("section") or self.split(memory.collection, memory.path, text)[-1]
        section = (key, head, text.removeprefix(head)) if text.startswith(head) else (key, "", text)
        return {"before": "", "after": "", "place": sys.maxsize} | restore_data | {"section": section}

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        if restore_data is None:
            raise MemtuiError(f"'{memory.title}' is not in the trash.")
        if memory.key:
            document = self.document(plan, memory.collection, memory.path)
            return self._memory(memory.collection, memory.path, document.put_back(plan, restore_data), document.mtime)
        if plan.exists(memory.path) and memory.kind == MemoryKind.DIGEST:  # the tool knows it only by this name
            raise MemtuiError(f"{memory.path} exists again. Move that to the trash first, to bring this one back.")
        text, *rest = restore_data["file"]
        path = free_path(plan, memory.path)
        plan.put(path, FileState(encode(text), *rest))
        return next(iter(self.staged(plan, memory.collection, path)), memory)

    def document(self, plan: Plan, collection: Collection, path: str) -> "Document":
        """Return the file as the plan leaves it, split into sections."""
        from memtui.stores.sections import Document

        return Document.of(plan, path, partial(self.split, collection, path))

    def _memory(self, collection: Collection, path: str, section: "Section", mtime: float) -> Memory:
        section = section._replace(head=readable(section.head), body=trimmed(readable(section.body)))
        fields: dict[str, Any] = {"body": section.body} | self.describe(collection, path, section, mtime)
        return self.memory(collection, path, key=section.key, **fields)
