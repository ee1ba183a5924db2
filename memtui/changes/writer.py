"""Apply a plan whole or not at all, and reverse one."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from memtui.changes import cut_operations, disk, folder_symlinks
from memtui.changes.journal import PEOPLE, Edits, Journal, Operation
from memtui.changes.rebase import fitted, rebased, was_written
from memtui.changes.redacted_edits import redacted_edits
from memtui.errors import EXPECTED, Busy, Conflict, MemtuiError
from memtui.file_state import read_entry, same
from memtui.memory import grouped
from memtui.plan import Plan, RowEdit
from memtui.storage.database import WAIT_SECONDS, is_locked
from memtui.storage.state import State
from memtui.stores.abilities import Writable
from memtui.stores.contract import Store
from memtui.stores.instruction_files import changed_instructions
from memtui.text import one_line, readable

ATTEMPTS = 5
BRIEF_WAIT_SECONDS = 1


class Writer:
    """Carries out plans under the write lock, and journals each one first."""

    def __init__(self, state: State, stores: dict[str, Store]) -> None:
        self._state, self._stores = state, stores
        self._journal = Journal(state)
        self._lock = FileLock(os.path.join(state.folder, "write.lock"), timeout=WAIT_SECONDS, mode=0o600)

    @contextmanager
    def lock(self, wait: float | None = None) -> Iterator[None]:
        """Hold the write lock, which every memtui shares. A plan made inside cannot be overtaken by another of ours."""
        try:
            self._lock.acquire(wait)
        except Timeout:
            raise Busy(f"Another memtui has been writing for {WAIT_SECONDS} seconds. Try again.") from None
        try:
            for operation_id in self._state.unfinished() if self._lock.lock_counter == 1 else ():
                with suppress(*EXPECTED):  # it stays in the journal, and holds up only changes to the same files
                    self._roll_back(operation_id, self._journal.edits(operation_id), BRIEF_WAIT_SECONDS)
            yield
        finally:
            self._lock.release()

    def apply(self, plan: Plan, actor: str, undoes: str | None = None) -> Operation | None:
        """Write a plan and return its operation, or None if there was nothing to do."""
        if plan.empty and not undoes:
            return None
        if actor not in PEOPLE and (paths := changed_instructions(plan)):
            raise MemtuiError(f"{paths[0]} holds standing instructions, which only the user can change.")
        with self.lock(), ExitStack() as locks:
            self._clear_the_way(plan)
            for store in (store for store in self._stores.values() if isinstance(store, Writable)):
                locks.enter_context(store.write_lock(plan))
                with plan.bookkeeping():
                    store.bookkeep(plan)
            for _ in range(ATTEMPTS - 1):
                with suppress(Conflict):  # a writer that slipped in between two steps is merged next time
                    return self._attempt(plan, actor, undoes)
            return self._attempt(plan, actor, undoes)

    def reversal(self, operation: Operation, *, may_lose: bool = False) -> Plan:
        """Return the plan that undoes an operation. After a purge that can lose text, which needs `may_lose`."""
        plan = Plan(self._state, f"Undo: {operation.summary}")
        inverse = self._journal.edits(operation.id).inverse()
        for edit in inverse.files:
            plan.stage(edit)
        for row in inverse.rows:
            plan.stage(row)
        if any(edit.splices for edit in inverse.files):
            plan.excerpting = str  # it removes only text that the journal holds already
        cut_operations.check_reversal(plan, operation, may_lose=may_lose)
        return plan

    def undo(self, operation: Operation, plan: Plan, actor: str) -> Operation | None:
        undoing = self.apply(plan, actor, operation.id)
        disk.remove_if_empty(self._journal.edits(operation.id).new_folders)
        return undoing

    def check(self, plan: Plan) -> Edits:
        """Return the plan's edits as they would apply now. Raises Conflict."""
        for path, expected in plan.required.items():
            if not same(read_entry(path), expected):
                raise Conflict(f"{path} was changed by someone else in the meantime.")
        files = [edit for edit in fitted(plan.files) if edit.before != edit.after]
        for database, rows in self._by_database(plan.rows).items():
            if disk.rows_stand(database, rows) is False:
                if database == self._state.path:
                    raise Conflict("A memory that it changes was moved, restored or pinned in the meantime.")
                raise Conflict(f"An entry in {database} was changed in the meantime.")
        return Edits(files, plan.rows, disk.missing_folders(edit.path for edit in files if edit.after))

    def _attempt(self, plan: Plan, actor: str, undoes: str | None) -> Operation:
        edits = self.check(plan)
        journalled = edits._replace(files=redacted_edits(plan, edits.files))
        try:
            operation = self._journal.begin(actor, one_line(readable(plan.summary)), undoes, journalled)
        except sqlite3.Error as error:
            raise self._failure(error, "{} Nothing was changed.") from None
        begun = edits._replace(files=[], rows=[])
        try:
            for database, rows in self._by_database(edits.rows).items():
                try:
                    disk.write_rows(database, rows, WAIT_SECONDS)
                except MemtuiError:
                    rows = []  # a transaction that failed wrote nothing, while an interrupted one may have
                    raise
                finally:
                    begun.rows.extend(rows)
            for edit in edits.files:
                begun.files.append(edit)
                disk.write_file(edit)
            disk.sync_folders([*edits.new_folders, *(edit.path for edit in edits.files)])
            self._journal.finish(operation.id)
        except BaseException as error:
            try:
                self._roll_back(operation.id, begun, WAIT_SECONDS)
            except EXPECTED:
                raise self._failure(error, "{} What was written is taken back as soon as that is possible.") from None
            if isinstance(error, OSError | sqlite3.Error):
                raise self._failure(error, "{} Nothing was changed.") from None
            raise
        return operation

    def _clear_the_way(self, plan: Plan) -> None:
        for operation_id in self._state.unfinished():
            edits = self._journal.edits(operation_id)
            if _places(edits) & _places(plan):
                try:
                    self._roll_back(operation_id, edits, WAIT_SECONDS)
                except EXPECTED as error:
                    raise self._failure(error, "A change here was cut short and must be taken back first. {}") from None

    def _roll_back(self, operation_id: str, edits: Edits, wait: float) -> None:
        """Take back what an unfinished operation wrote.

        Our own records go last: until a memory is back in its store, the trash must hold it.
        """
        inverse = edits.inverse()
        disk.remove_drafts([*edits.other_folders, *(os.path.dirname(edit.path) for edit in edits.files)])
        for edit in folder_symlinks.reachable(inverse.files):
            with suppress(Conflict):  # a file that someone has rewritten since is theirs now
                if (back := rebased(edit)).before != back.after and was_written(edit, back.before):
                    disk.write_file(back)
        disk.sync_folders(edit.path for edit in inverse.files)
        for database, rows in self._by_database(sorted(inverse.rows, key=lambda row: not row.database)).items():
            with suppress(Conflict):
                if os.path.exists(database) and disk.rows_stand(database, rows) is not False:
                    disk.write_rows(database, rows, wait)
        disk.remove_if_empty(edits.new_folders)
        self._journal.forget(operation_id)

    def _failure(self, error: BaseException, sentence: str) -> MemtuiError:
        cause, busy = str(error) or "It was interrupted.", isinstance(error, Busy)
        if isinstance(error, OSError):
            cause = f"Cannot write {error.filename2 or error.filename or 'the change'}: {error.strerror}."
        elif isinstance(error, sqlite3.Error):
            cause, busy = f"Cannot write to {self._state.path}: {error}.", is_locked(error)
        return (Busy if busy else MemtuiError)(sentence.format(cause))

    def _by_database(self, rows: list[RowEdit]) -> dict[str, list[RowEdit]]:
        return grouped(rows, lambda row: row.database or self._state.path)


def _places(edits: Edits | Plan) -> set[str]:
    return {edit.path for edit in edits.files} | {row.database or str(row.key) for row in edits.rows}
