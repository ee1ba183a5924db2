"""What a store may do besides being read. It declares each ability by inheriting from its class."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from memtui.errors import Unsupported
from memtui.file_state import FileState
from memtui.memory import TYPES, Collection, Fields, Memory, Scope
from memtui.plan import Plan
from memtui.stores.contract import READ_ONLY, Storage, Store

if TYPE_CHECKING:
    from memtui.stores.misplaced import Collections, Misplaced

A = TypeVar("A", bound=Store)
RestoreData = dict[str, Any]  # JSON that `restore` needs to put a removed memory back
NEARLY_FULL = 0.9  # of an index's limits


class IndexUsage(NamedTuple):
    """How much of an index reaches the model, counted by the owning tool's own rule."""

    text: str  # the part that does
    cut: int | None  # the file's first line, from 0, that does not
    lines: int
    max_lines: int
    size: int
    max_size: int
    unit: str
    danger: str | None = None  # what else goes wrong in the tool at this size

    @property
    def fits(self) -> bool:
        return self.cut is None and not self.danger

    @property
    def share(self) -> float:
        """Of the tighter limit."""
        return max(self.lines / self.max_lines, self.size / self.max_size)


class Writable(Store):
    """Its memories can be added, edited, trashed and archived."""

    holds = frozenset({"name", "description", "type", "body"})
    types: tuple[str, ...] = TYPES
    scopes: tuple[str, ...] = (Scope.PROJECT,)
    archives_itself = False  # its `retire` takes every memory

    @abstractmethod
    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        """Stage a new memory. `homes` is the project's folder or name, then its other names in this store."""

    @abstractmethod
    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        """Stage the given fields, which all differ from the memory's, and return it as it will be."""

    @abstractmethod
    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData | None:
        """Stage its removal, turning references to it towards the successor. None: it went to a native trash."""

    @abstractmethod
    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        """Stage the return of a removed memory. Without restore data it comes from `trashed`, or is not active."""

    def refilled(self, restore_data: RestoreData, memory: Memory, file: FileState) -> RestoreData:
        """Return the restore data, which may be empty, with an archived file's content in place of what was removed."""
        raise Unsupported(f"{self.label} cannot take a memory back from the archive.")

    def entry_text(self, plan: Plan, memory: Memory) -> str:
        """Return one entry of a file as the text of a file of its own, for the archive."""
        return f"{memory.body}\n"

    def mark_sensitive(self, plan: Plan, memory: Memory) -> Memory:
        """Stage the sensitive mark in the header of a new memory's file. Raises if the store would not read it."""
        from memtui.markdown import header

        if self.storage is Storage.TEXT and len(self.staged(plan, memory.collection, memory.path)) == 1:
            plan.write(memory.path, header.with_field(plan.text(memory.path), "sensitive", "true"))
            for marked in self.staged(plan, memory.collection, memory.path):
                if marked.sensitive:
                    return marked
        raise Unsupported(f"{self.label} cannot mark a memory as sensitive, so agents would be given this text.")

    def duplicate(self, plan: Plan, memory: Memory, scope: str, home: str | None) -> Memory | None:
        """Stage an exact copy elsewhere in this store. None: it must be made anew from its fields."""
        return None

    def retire(self, plan: Plan, memory: Memory, successor: Memory | None) -> bool:
        """Stage a native supersede, or with no successor an archive. False: the store has none."""
        return False

    def link(self, plan: Plan, source: Memory, predicate: str, target: Memory, present: bool) -> bool:
        """Stage adding or removing a native link. False: the store cannot hold this link."""
        return False

    def bookkeep(self, plan: Plan) -> None:
        """Stage what the owning tool needs after a change. It is called under the write lock, for an undo too."""
        return

    def write_lock(self, plan: Plan) -> AbstractContextManager[object]:
        """Return the owning tool's lock, if the plan touches its files. Raises Busy."""
        return nullcontext()


class Indexed(Store):
    """Its tool gives the model an index of the memories, up to some limit."""

    @abstractmethod
    def index_of(self, collection: Collection) -> str | None:
        """Return the path of a collection's index, or None if it has none."""

    @abstractmethod
    def measure_index(self, index: str) -> IndexUsage:
        """Return how much of an index's text the tool gives to its model."""

    def add_to_index(self, plan: Plan, memory: Memory) -> bool:
        """Stage an index line for an unindexed memory. False: it would not fit what the tool loads."""
        return False

    def rehook(self, plan: Plan, memory: Memory, title: str, hook: str, *, was: str = "") -> None:
        """Stage a new title or hook on a memory's index line, if it has one. Its hook must still start as it `was`."""
        return


class Portable(Store):
    """Sync can carry its files to other machines."""

    is_portable = True

    def portable_name(self, collection: Collection) -> str | None:
        """Return what tells a collection from its project's others on every machine. None: it never travels."""
        return "memory"

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        """Return the collection of this portable name, which need not exist. None: it has no place here."""
        return None

    def portable_text(self, collection: Collection, data: bytes) -> bytes:
        """Return a file's content without what ties it to this machine."""
        return data

    def local_text(self, collection: Collection, data: bytes) -> bytes:
        """Return a file's content with what `portable_text` took out."""
        return data


class Diagnosable(Store):
    """It tells the doctor what its tool would read wrongly, or not at all."""

    def header_problem(self, memory: Memory) -> str | None:
        """Return why the tool reads this memory's header in another way than its author meant, or None."""
        return memory.problem

    def repair_header(self, memory: Memory, text: str) -> str:
        """Return the stored text of a file with a header problem, repaired as far as that loses nothing."""
        return text.removeprefix("\ufeff")

    def stale_locks(self, collection: Collection) -> list[str]:
        """Return the lock files whose holder has gone."""
        return []

    def misplaced(
        self, collections: "Collections", folders: list[str], projects: Mapping[str, str]
    ) -> Iterable["Misplaced"]:
        """Return what the tool fails to read, given the folders that exist and the project of each home."""
        return ()

    def without_empty_headings(self, text: str) -> str:
        """Return a file for which `misplaced` reports empty headings, without them."""
        return text

    def collection_read_in(self, folder: str, like: Collection) -> Collection | None:
        """Return the counterpart of a collection that the tool reads in this folder. None: it follows no folder."""
        return None

    def collisions(self, folders: list[str]) -> dict[str, list[str]]:
        """Return by root the folders that share one collection only because their names come out alike."""
        return {}


class NamedProjects(Store):
    """It keeps its own list of projects, which are only names."""

    @abstractmethod
    def project_names(self) -> list[str]:
        """Return the names on its list."""

    @abstractmethod
    def change_project(self, plan: Plan, old: str | None, new: str | None) -> None:
        """Stage creating (no old name), deleting (no new name) or renaming a project."""


def index_of(store: Store, collection: Collection) -> str | None:
    """Return the path of a collection's index, or None if it or its store has none."""
    return store.index_of(collection) if isinstance(store, Indexed) else None


def measure_index(store: Store, index: str) -> IndexUsage:
    """Return how much of an index's text reaches the model. Raises if the store has no index."""
    return require(store, Indexed).measure_index(index)


def require(store: Store, ability: Callable[..., A]) -> A:
    """Return the store as one that has this ability, or raise Unsupported."""
    if not isinstance(store, cast(type, ability)):
        lacks = READ_ONLY if ability is Writable else "{} cannot do that."
        raise Unsupported(lacks.format(store.label))
    return cast(A, store)


def project_names(store: Store) -> list[str]:
    """Return the names on a store's own list of projects, if it keeps one."""
    return store.project_names() if isinstance(store, NamedProjects) else []
