"""Apply a plan whole or not at all, and reverse one."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import FileLock, Timeout

from memtui.changes import disk
from memtui.changes.journal import Edits, Journal, Operation
from memtui.database import WAIT_SECONDS
from memtui.errors import Busy, Conflict, MemtuiError
from memtui.plan import Plan, RowEdit, read_entry
from memtui.state import State
from memtui.stores.contract import Store
from memtui.text import one_line, readable

ATTEMPTS = 5


class Writer:
    def __init__(self, state: State, stores: dict[str, Store]) -> None:
        self._state, self._stores = state, stores
        self._journal = Journal(state)
        self._lock = FileLock(os.path.join(state.folder, "write.lock"), timeout=WAIT_SECONDS, mode=0o600)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Be the only memtui that writes. A plan made inside cannot be overtaken by another of ours."""
        try:
            self._lock.acquire()
        except Timeout:
            raise Busy(f"Another memtui has been writing for {WAIT_SECONDS} seconds. Try again.") from None
        try:
            for operation_id in self._state.unfinished():
                self._roll_back(operation_id)
            yield
        finally:
            self._lock.release()

    def apply(self, plan: Plan, actor: str, undoes: str | None = None) -> Operation | None:
        """None when there was nothing to do."""
        if plan.empty and not undoes:
            return None
        with self.turn(), ExitStack() as locks:
            for store in self._stores.values():
                locks.enter_context(store.write_lock(plan))
                with plan.bookkeeping():
                    store.bookkeep(plan)
            for _ in range(ATTEMPTS - 1):
                with suppress(Conflict):  # a writer that slipped in between two steps is merged next time
                    return self._attempt(plan, actor, undoes)
            return self._attempt(plan, actor, undoes)

    def reversal(self, operation: Operation) -> Plan:
        plan = Plan(self._state, f"Undo: {operation.summary}")
        inverse = self._journal.edits(operation.id).inverse()
        for edit in inverse.files:
            plan.stage(edit)
        for row in inverse.rows:
            plan.stage(row)
        return plan

    def undo(self, operation: Operation, plan: Plan, actor: str) -> Operation | None:
        undoing = self.apply(plan, actor, operation.id)
        disk.remove_if_empty(self._journal.edits(operation.id).new_folders)
        return undoing

    def check(self, plan: Plan) -> Edits:
        """The plan's edits as they would apply now. Raises Conflict."""
        for path, expected in plan.required.items():
            if not disk.same(read_entry(path), expected):
                raise Conflict(f"{path} was changed by someone else in the meantime.")
        # Removals go last, so that at no moment is a fact in neither place.
        files = sorted(map(disk.rebased, plan.files), key=lambda edit: edit.after is None)
        files = [edit for edit in files if edit.before != edit.after]
        for database, rows in self._by_database(plan.rows).items():
            if disk.rows_stand(database, rows) is False:
                raise Conflict(f"An entry in {database} was changed in the meantime.")
        return Edits(files, plan.rows, disk.missing_folders(edit.path for edit in files if edit.after))

    def _attempt(self, plan: Plan, actor: str, undoes: str | None) -> Operation:
        edits = self.check(plan)
        operation = self._journal.begin(actor, one_line(readable(plan.summary)), undoes, edits)
        try:
            for database, rows in self._by_database(edits.rows).items():
                disk.write_rows(database, rows)
            for edit in edits.files:
                disk.write_file(edit)
            self._journal.finish(operation.id)
        except BaseException as error:
            self._roll_back(operation.id)
            if isinstance(error, OSError):
                where = error.filename2 or error.filename or "the change"
                raise MemtuiError(f"Cannot write {where}: {error.strerror}. Nothing was changed.") from None
            raise
        return operation

    def _roll_back(self, operation_id: str) -> None:
        edits = self._journal.edits(operation_id)
        inverse = edits.inverse()
        disk.remove_drafts(edit.path for edit in edits.files)
        for edit in inverse.files:
            # A file that someone has rewritten since is theirs now.
            with suppress(Conflict):
                if (back := disk.rebased(edit)).before != back.after and disk.was_written(edit, back.before):
                    disk.write_file(back)
        for database, rows in self._by_database(inverse.rows).items():
            with suppress(Conflict):
                if disk.rows_stand(database, rows):
                    disk.write_rows(database, rows)
        disk.remove_if_empty(edits.new_folders)
        self._journal.forget(operation_id)

    def _by_database(self, rows: list[RowEdit]) -> dict[str, list[RowEdit]]:
        grouped: dict[str, list[RowEdit]] = {}
        for row in rows:
            grouped.setdefault(row.database or self._state.path, []).append(row)
        return grouped
