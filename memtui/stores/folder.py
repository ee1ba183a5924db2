"""The common kind of store: a folder with one Markdown file per memory and a MEMORY.md that lists them."""

import os
import re
from abc import abstractmethod
from itertools import filterfalse
from typing import TYPE_CHECKING, Any

from memtui.errors import Conflict, MemtuiError
from memtui.file_state import FileState
from memtui.invisible import stripped
from memtui.memory import Collection, Fields, Memory, MemoryKind, Status
from memtui.plan import Plan
from memtui.stores.abilities import Diagnosable, Indexed, IndexUsage, RestoreData, Writable
from memtui.stores.files import INDEX, PARKED, is_index
from memtui.text import decode, readable

if TYPE_CHECKING:
    from memtui.stores.index_file import IndexFile


class FolderStore(Writable, Indexed, Diagnosable):
    """A store of one file per memory.

    A subclass reads and writes one file; the index, links and the trash are handled here.
    """

    can_park = True  # its agent can follow a line of the index to a second index

    @abstractmethod
    def parse_file(self, collection: Collection, path: str, text: str, mtime: float, **more: Any) -> Memory:
        """Return the memory in a file's text. `more` holds the fields that the folder decides."""

    @abstractmethod
    def rewrite(self, text: str, memory: Memory, fields: Fields) -> str:
        """Return the file's stored text with these fields changed."""

    @abstractmethod
    def measure_index(self, index: str) -> IndexUsage: ...

    def renamed_path(self, plan: Plan, memory: Memory, name: str) -> str:
        """Return the path that a memory's file has under a new name."""
        return memory.path

    def has_index(self, collection: Collection) -> bool:
        return True

    def index_of(self, collection: Collection) -> str | None:
        return os.path.join(collection.root, INDEX) if self.has_index(collection) else None

    def pointer(self, memory: Memory) -> str:
        """Return the index line that lists a memory."""
        from memtui.markdown.index import pointer

        memory = for_index(memory)
        return pointer(memory.title, memory.path, memory.description or "", os.path.join(memory.root, INDEX))

    def index_file(self, collection: Collection, path: str | None = None) -> "IndexFile":
        """Return the collection's index, or the second index at this path."""
        from memtui.stores.index_file import IndexFile

        return IndexFile(self, collection, path or os.path.join(collection.root, INDEX))

    def context(self, collection: Collection, paths: list[str]) -> dict[str, Any]:
        index = self.index_of(collection)
        if not index or (index in paths and not os.access(index, os.R_OK)):  # what it lists is not known
            return {}
        return self.index_file(collection).context(list(filterfalse(self.archive(collection).holds, paths)))

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        if not is_index(path):
            return [self.parse_file(collection, path, text, mtime, **(context or {}))]
        if path == self.index_of(collection):
            return [entry for entry, _ in self.index_file(collection).entries(text, mtime)]
        whole = self.parse_file(collection, path, text, mtime, kind=MemoryKind.INDEX)
        if path != os.path.join(collection.root, PARKED):
            return [whole]
        parked = self.index_file(collection, path).entries(text, mtime)
        return [
            *(fact for fact, _ in parked if (fact.kind, fact.status) == (MemoryKind.INDEX_LINE, Status.ACTIVE)),
            whole,
        ]

    def current(self, plan: Plan, memory: Memory) -> Memory | None:
        if memory.kind != MemoryKind.INDEX_LINE:
            return super().current(plan, memory)
        found = self.index_file(memory.collection, memory.path).current(plan, memory)
        return found[0] if found else None

    def editable(self, memory: Memory) -> frozenset[str]:
        return super().editable(memory) | ({"index_line"} if memory.index_line else set())

    def add_file(self, plan: Plan, collection: Collection, path: str, text: str) -> Memory:
        """Stage a new file and its index line."""
        plan.write(path, text)
        (memory,) = self.staged(plan, collection, path)
        if self.has_index(collection):
            self.index_file(collection).add(plan, memory)
        return memory

    def mark_sensitive(self, plan: Plan, memory: Memory) -> Memory:
        marked = super().mark_sensitive(plan, memory)
        if self.has_index(memory.collection):
            self.index_file(memory.collection).follow_edit(plan, memory, for_index(marked))  # its line loses the hook
        return marked

    def add_to_index(self, plan: Plan, memory: Memory) -> bool:
        return self.index_file(memory.collection).add(plan, memory, only_if_it_fits=True)

    def rehook(self, plan: Plan, memory: Memory, title: str, hook: str, *, was: str = "") -> None:
        from memtui.markdown.index import hook_in, rehooked

        index_file = self.index_file(memory.collection)
        if self.has_index(memory.collection) and (item := index_file.line_of(plan, memory)):
            if not hook_in(item).startswith(was):
                raise Conflict(f"The index line of '{memory.title}' was changed in the meantime.")
            index_file.set_line(plan, memory, rehooked(item, without_secrets(title), without_secrets(hook)))

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.stores.relink import relink

        if memory.key:
            return self.index_file(memory.collection, memory.path).edit_entry(plan, memory, fields.body or "")
        index_file = self.index_file(memory.collection)
        if fields.index_line is not None:
            index_file.set_line(plan, memory, fields.index_line)
        if fields._replace(index_line=None).given():
            plan.write(memory.path, self.rewrite(plan.text(memory.path), memory, fields))
        path = self.renamed_path(plan, memory, fields.name) if fields.name else memory.path
        edited = self.staged(plan, memory.collection, memory.path)[-1]
        if fields.name:
            relink(plan, self, memory, edited._replace(path=path))
        if path != memory.path:
            plan.move(memory.path, path)
        edited = self.staged(plan, memory.collection, path)[-1]
        if self.has_index(memory.collection):
            index_file.follow_edit(plan, memory, for_index(edited))
        return edited

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData | None:
        from memtui.stores.relink import relink

        if memory.key:
            return {"cuts": self.index_file(memory.collection, memory.path).cut_entry(plan, memory)}
        successor = successor if successor and successor.root == memory.root and not successor.key else None
        restore_data: RestoreData = {}
        if self.has_index(memory.collection):
            restore_data = self.index_file(memory.collection).unlist(plan, memory, successor)
        if successor:
            relink(plan, self, memory, successor)
        return restore_data | take_file(plan, memory.path)

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        if restore_data is None:
            raise MemtuiError(f"'{memory.title}' is not in the trash.")
        if memory.key:
            self.index_file(memory.collection, memory.path).mend(plan, restore_data["cuts"])
            return memory
        return self.put_back(plan, memory.collection, memory.path, kept_file(restore_data), restore_data)

    def refilled(self, restore_data: RestoreData, memory: Memory, file: FileState) -> RestoreData:
        if not memory.key:
            return restore_data | restore_data_for(file)
        text = readable(decode(file.data)).strip("\n")
        same = [cut for cut in restore_data.get("cuts", []) if readable(cut[1]).strip("\n") == text]  # with its bytes
        return {"cuts": [(memory.path, same[0][1] if same else text, "")]}

    def put_back(
        self,
        plan: Plan,
        collection: Collection,
        path: str,
        file: FileState,
        restore_data: RestoreData,
        target: str | None = None,
    ) -> Memory:
        """Stage a file's return, at `target` or beside any file that has taken its name."""
        if target is None:
            target = free_path(plan, path)
            if target != path:
                plan.note(f"{os.path.basename(path)} exists again, so this came back as {os.path.basename(target)}.")
        plan.put(target, file)
        memory = next(reversed(self.staged(plan, collection, target)), None)
        if memory is None:
            raise MemtuiError(f"{path} was a symlink to {file.link}, which no longer exists.")
        index_file, wanted = self.index_file(collection), restore_data.get("cuts", [])
        # An agent that deleted it may have left its line.
        cuts = [cut for cut in wanted if not index_file.has(plan, cut)]
        if target != path:
            # A line finds its place by its old text, so it gets the new file name only once it is there.
            name = re.compile(rf"(?<![\w.-]){re.escape(os.path.basename(path))}")
            cuts = [cut for cut in cuts if name.search(cut[1])]
            wanted = [(source, os.path.basename(target).join(name.split(text)), text) for source, text, _ in cuts]
            cuts = wanted + cuts
        index_file.mend(plan, cuts)
        if restore_data.get("listed") and not any(index_file.has(plan, cut) for cut in wanted):
            index_file.add(plan, memory)
        return memory


def take_file(plan: Plan, path: str) -> RestoreData:
    """Stage a file's removal, and return what `kept_file` makes it from again."""
    file = plan.entry(path) or FileState(b"")
    plan.delete(path)
    return restore_data_for(file)


def restore_data_for(file: FileState) -> RestoreData:
    """Return a file in the form in which the trash keeps it."""
    from base64 import b64encode

    return {"file": [b64encode(file.data).decode(), *file[1:]]}


def kept_file(restore_data: RestoreData) -> FileState:
    """Return the file that `restore_data_for` stored."""
    from base64 import b64decode

    data, *rest = restore_data["file"]
    return FileState(b64decode(data), *rest)


def for_index(memory: Memory) -> Memory:
    """Return the memory with the title and description that an index may show.

    They hold no secret, and a sensitive memory has no hook.
    """
    description = None if memory.sensitive else memory.description
    return memory._replace(title=without_secrets(memory.title), description=without_secrets(description or ""))


def without_secrets(text: str) -> str:
    """Return the text with an ellipsis for each secret, and with nothing invisible."""
    from memtui.secrets import find_secrets

    text = stripped(text)
    for start, end, _ in reversed(find_secrets(text)):
        text = f"{text[:start]}…{text[end:]}"
    return text


def is_reserved(file_name: str) -> bool:
    """Return whether a file name is empty, the index's where case does not count, or that of a device on Windows."""
    return bool(re.fullmatch(r"(|memory|con|prn|aux|nul|com\d|lpt\d)\.md", file_name))


def free_path(plan: Plan, path: str) -> str:
    """Return the path or, if that is taken, the first numbered form of it that is free."""
    (stem, suffix), number = os.path.splitext(path), 1
    while plan.exists(path):
        number += 1
        path = f"{stem}-{number}{suffix}"
    return path
