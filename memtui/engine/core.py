"""The `Engine`: one process's stores, catalog, search and way of applying changes."""

import os
import threading
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from memtui.config import load_settings, own_folders, save_setting
from memtui.engine.project_settings import settings_for
from memtui.errors import EXPECTED, MemtuiError, UsageError
from memtui.memory import RESTORABLE, Memory
from memtui.plan import Plan
from memtui.projects import Projects, project_root, real_folder
from memtui.registry import INSTRUCTION_STORES
from memtui.search.catalog import Catalog
from memtui.search.refresh import Progress, Refresher
from memtui.search.selection import Selection
from memtui.storage.state import State
from memtui.stores import open_stores
from memtui.stores.abilities import project_names

if TYPE_CHECKING:
    from memtui.changes.editor import Editor
    from memtui.changes.journal import Journal, Operation
    from memtui.changes.trash import Trashed
    from memtui.changes.writer import Writer
    from memtui.search.finder import Finder

T = TypeVar("T")


class Outcome(NamedTuple, Generic[T]):
    result: T
    plan: Plan
    operation: "Operation | None"  # None after a dry run, or when there was nothing to do


class Engine:
    """Safe to share between threads. What a search does not need is imported on first use."""

    def __init__(self, actor: str = "command", folder: str | None = None) -> None:
        self.actor = actor
        self.folders = own_folders()
        self.settings = load_settings(self.folders)
        self.state = State(self.folders.data)
        self.stores = open_stores(self.settings)
        self.projects = Projects(self.state)
        self.catalog = Catalog(self.folders.cache, self.refresh)
        self.refresher = Refresher(self.catalog.cache, self.state, self.stores, self.projects)
        self._refreshing = threading.RLock()
        self.folder = folder or _working_folder()  # where the user is, which may be a worktree or a subfolder
        self.here = self.project_at(self.folder)
        self.settings = settings_for(self.settings, self.here)
        self.projects.first = self.here
        self.selection = Selection()  # the store and project to which a command is narrowed
        self.is_watched = False  # a watcher records the history in the background
        if self.state.unfinished():
            with self.writer.lock():
                pass  # taking a turn rolls back what a kill cut short

    def project_at(self, folder: str) -> str:
        """The project that a folder belongs to, which makes it known. A store's own name for one also works."""
        if not os.path.isabs(folder) and not os.path.exists(folder) and os.path.basename(folder) == folder:
            named = [name for store in self.stores.values() for name in project_names(store)]
            if folder in named or folder in self.catalog.homes():
                return self.projects.project_of(folder)
        real = real_folder(folder)
        self.projects.learn([real])
        return self.projects.roots.get(real) or project_root(real)

    def save_setting(self, key: str, value: str) -> None:
        save_setting(self.folders, key, value)
        self.settings = load_settings(self.folders)
        if getattr(self.settings, key) != value:
            raise MemtuiError(f"Saved, but the variable MEMTUI_{key.upper()} overrides it.")

    # Reading.

    def refresh(
        self,
        roots: Collection[str] | None = None,
        progress: Progress | None = None,
        *,
        thorough: bool = False,
    ) -> set[str]:
        """Bring the cache up to date and return the ids that changed. `thorough` looks for projects afresh."""

        def run() -> set[str]:
            self.discover(again=thorough)
            return self.refresher.run(roots, progress)

        with self._refreshing:
            return self.catalog.cache.retrying(run)

    def discover(self, *, again: bool = False) -> None:
        """Learn of new project folders."""
        self.projects.reload()
        self.projects.learn_under(self.settings.roots, again=again)
        self.refresher.discover(again=again)

    def find(self, prefix: str) -> Memory:
        """Return the memory whose id starts with this, if `selection` covers it."""
        memory = pick(prefix, list(self.catalog.with_prefix(prefix.lower()).values()))
        return self.selected(memory)

    def picked(self, prefixes: list[str], among: list[Memory], where: str = "") -> list[Memory]:
        """Return the memories among these whose ids start with the prefixes, each once, if `selection` covers them."""
        by_id = {memory.id: memory for memory in among}
        found = (by_id.get(prefix) or pick(prefix, among, where) for prefix in prefixes)
        return [self.selected(memory) for memory in dict.fromkeys(found)]

    def selected(self, memory: Memory) -> Memory:
        """Return the memory, or raise if it lies outside `selection`."""
        if not self.selection.covers(memory.store, memory.project):
            raise UsageError(f"'{memory.title}' is not in the store or project that you named.")
        return memory

    def trash(self) -> list["Trashed"]:
        from memtui.changes.trash import contents

        def placed(item: "Trashed") -> "Trashed":
            home = item.memory.home
            return item._replace(memory=item.memory._replace(project=home and self.projects.project_of(home)))

        return [placed(item) for item in contents(self.state, self.stores, self.catalog.collections())]

    def inactive(self) -> list["Trashed"]:
        """Memories that are still in their store, but that `restore` would make active."""
        from memtui.changes.trash import Trashed

        memories = self.catalog.memories(Selection(statuses=RESTORABLE, instructions=True))
        return [Trashed(memory, memory.modified) for memory in memories]

    @cached_property
    def finder(self) -> "Finder":
        from memtui.search.finder import Finder

        server = None
        if self.settings.embeds_on_a_server:
            from memtui.engine.embedding_server import EmbeddingServer

            server = EmbeddingServer(self)
        return Finder(self.catalog, self.settings, self.folders, self._ids_in, server)

    def _ids_in(self, state: str) -> list[str]:
        """Return the ids for `is:unused` or `is:unreviewed`."""
        if state == "unused":
            return self._unused()
        from memtui.engine.triage_marks import reviews

        return [name for name, is_reviewed in reviews(self).items() if not is_reviewed]

    @cached_property
    def _unused(self) -> Callable[[], list[str]]:
        from memtui.engine.usage import Unused

        return Unused(self)

    @cached_property
    def journal(self) -> "Journal":
        from memtui.changes.journal import Journal

        return Journal(self.state)

    def operations(self) -> list["Operation"]:
        """Return the journal's operations that touch the selected store and project, newest first."""
        operations = self.journal.operations()
        if self.selection == Selection():
            return operations
        self.refresh()
        places = self.places(self.selection)
        return [operation for operation in operations if self.journal.touches(operation.id, places)]

    def places(self, selection: Selection) -> set[str]:
        """Return the folders and files that hold a selection's memories, or held those that are in the trash."""
        homes, trashed = self.catalog.homes(), [item.memory for item in self.trash()]
        found: set[str] = set()
        for collection in {*self.catalog.collections(), *(memory.collection for memory in trashed)}:
            home = collection.home and (homes.get(collection.home) or self.projects.project_of(collection.home))
            if not selection.covers(collection.store, home):
                continue
            if (
                collection.store in INSTRUCTION_STORES
            ):  # its root is a project or a config folder, with other stores in it
                found.update(
                    self.stores[collection.store].sources(collection),
                    (m.path for m in trashed if m.collection == collection),
                )
            else:
                found.add(collection.root)
        return found

    # Changing.

    @cached_property
    def editor(self) -> "Editor":
        from memtui.changes.editor import Editor

        def homes_of(project: str) -> list[str]:
            homes = self.catalog.homes() | self.projects.assigned
            return [project, *(home for home, owner in homes.items() if owner == project and home != project)]

        return Editor(self.stores, homes_of)

    @cached_property
    def writer(self) -> "Writer":
        from memtui.changes.writer import Writer

        return Writer(self.state, self.stores)

    def change(self, summary: str, stage: Callable[[Plan], T], *, dry_run: bool = False) -> Outcome[T]:
        """Build a plan with `stage` and apply it as one operation, with no other memtui writing in between."""
        from memtui.secrets import redact

        with self.writer.lock():
            self._record_others(dry_run)
            plan = Plan(self.state, summary)
            result = stage(plan)
            plan.summary = redact(plan.summary)  # it quotes titles, and stays in the log
            operation = None if dry_run else self.writer.apply(plan, self.actor)
        return self._recorded(Outcome(result, plan, operation))

    def _record_others(self, dry_run: bool) -> None:
        """Record what the last refresh found, while the register still says whose it is."""
        if not (dry_run or self.is_watched):
            from memtui.engine.history import record

            with suppress(*EXPECTED):  # the look after the change reports it
                record(self)

    def _recorded(self, outcome: Outcome[T]) -> Outcome[T]:
        if outcome.operation and not self.is_watched:
            from memtui.engine.history import after_change

            after_change(self, outcome.plan)
        return outcome

    def undo(
        self, operation_id: str | None = None, *, dry_run: bool = False, skip_conflicts: bool = False
    ) -> Outcome["Operation | None"]:
        """Reverse the named operation, else the newest that a person made. The result is the one reversed."""
        with self.writer.lock():
            self._record_others(dry_run)
            operation = self.journal.to_undo(operation_id, self.operations())
            if operation is None:
                return Outcome(None, Plan(self.state), None)
            plan = self.writer.reversal(operation, may_lose=skip_conflicts)
            if skip_conflicts:
                from memtui.changes.partial_undo import without_conflicts

                plan = without_conflicts(self.editor, plan)
            try:
                self.writer.check(plan)
            except MemtuiError as error:
                hint = "" if skip_conflicts else " `memtui undo --skip-conflicts` reverses the rest of it."
                hint += "" if operation_id else " To undo an earlier operation, name it or pick it in the journal."
                raise type(error)(f"Cannot undo {operation.id} ({operation.summary}): {error}{hint}") from None
            undoing = None if dry_run else self.writer.undo(operation, plan, self.actor)
        return self._recorded(Outcome(operation, plan, undoing))


def pick(prefix: str, memories: list[Memory], where: str = "") -> Memory:
    matches = [memory for memory in memories if prefix and memory.id.startswith(prefix.lower())]
    if not matches:
        raise MemtuiError(f"No memory{where} has an id that starts with '{prefix}'.")
    if len({memory.id for memory in matches}) > 1:
        choices = "; ".join(f"{memory.id} {memory.title}" for memory in matches[:5])
        raise UsageError(f"Several ids start with '{prefix}': {choices}.")
    return matches[0]


def _working_folder() -> str:
    with suppress(FileNotFoundError):
        return os.getcwd()
    return os.path.expanduser("~")
