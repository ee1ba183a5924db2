"""Sync with a git remote: fetch, take in what has changed there, and push what has changed here."""

import os
import socket
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

from memtui.engine.core import Engine
from memtui.engine.describe import project_name
from memtui.engine.sync_rounds import ROUNDS, Exchanger, SyncReport, changes_in_words
from memtui.engine.sync_state import LAST_SYNC, ONLY, is_confirmed, sync_lock
from memtui.errors import EXPECTED, Busy, Conflict, MemtuiError, UsageError
from memtui.memory import iso
from memtui.review.finding import Source
from memtui.secrets import redact
from memtui.sync import merge_bases, purged
from memtui.sync.merge_bases import BASES, Pending
from memtui.sync.repository import Address, GitError, Remote
from memtui.sync.round import Outgoing
from memtui.text import counted, one_line

OTHER_HISTORY = (
    "The remote's history is not the one that this machine last saw. "
    "What it lacks is not taken for a deletion, and a text that differs is a conflict."
)
NO_REMOTE = "Sync has no remote yet. Make an empty, private git repository, and run `memtui sync --remote URL`."
NO_CREDENTIAL = "The credential in that address is not stored. For the next sync, give it to git's credential helper."


def sync(
    engine: Engine,
    remote: str | None = None,
    *,
    agrees: Callable[[str, SyncReport], bool] | None = None,
    attended: bool = False,
    dry_run: bool = False,
) -> SyncReport:
    """Exchange memory with the remote, which is remembered.

    The first sync with a remote needs `agrees`, which is given its address and what would be done. Git may ask for
    credentials only if `attended`.
    """
    if remote is None and not engine.settings.sync_remote:
        raise UsageError(NO_REMOTE)
    address = Address.of(engine.settings.sync_remote if remote is None else remote)
    os.makedirs(engine.folders.cache, mode=0o700, exist_ok=True)
    with sync_lock(engine), closing(Remote(engine.folders.cache, address, attended=attended)) as repository:
        if dry_run:
            return _Run(engine, repository).exchange(dry_run=True)
        run = None
        if not is_confirmed(engine.state, address.plain):
            if not agrees:
                raise MemtuiError(f"The first sync with {address.plain} needs you: run `memtui sync`.")
            run = _Run(engine, repository)
            if not agrees(address.plain, run.exchange(dry_run=True)):
                raise MemtuiError("Nothing was sent or received.")
            engine.state.keep(LAST_SYNC, {ONLY: {"remote": address.plain}})
        if remote is not None and engine.settings.sync_remote != address.plain:
            engine.save_setting("sync_remote", address.plain)
        try:
            report = (run or _Run(engine, repository)).exchange(dry_run=False)
        except EXPECTED as error:
            _record(engine, error=redact(str(error)))
            raise
        _record(engine, error=None, time=iso(time.time()), held=len(report.held), absent=report.absent)
        report.notes += [NO_CREDENTIAL] * (address.given != address.plain)
        return report


class _Run:
    def __init__(self, engine: Engine, repository: Remote) -> None:
        self._engine, self._repository, self._exchanger = engine, repository, Exchanger(engine, Source.SYNC, repository)
        self._fetch()

    def _fetch(self) -> None:
        self._tree = self._repository.fetch()
        self._tree.require_known_format(self._repository.address.plain)
        with self._engine.writer.lock():  # which first takes back what a kill has cut short
            self._is_same_history = merge_bases.settle(self._engine.state, self._repository.has)

    def exchange(self, *, dry_run: bool) -> SyncReport:
        engine, report = self._engine, SyncReport()
        for _ in range(ROUNDS):
            engine.refresh()
            report.notes += [] if self._is_same_history else [OTHER_HISTORY]
            if not dry_run:
                merge_bases.rest_on(engine.state, self._repository.tip, keep=self._is_same_history)
                purged.forget_missing(engine.state, self._repository.find)
            found = self._exchanger.compare(self._tree, engine.state.records(BASES) if self._is_same_history else {})
            try:
                self._exchanger.receive(found, report, dry_run=dry_run)
            except Conflict:
                continue
            outgoing = found.outgoing()
            report.held = found.held()
            if dry_run or not outgoing.changes or self._push(outgoing, report):
                report.sent += outgoing.sent
                if dry_run or not outgoing.has_more:
                    return report
                self._fetch()
        raise Busy("The remote or the memory here kept changing during the sync. Nothing is lost: run it again.")

    def _push(self, outgoing: Outgoing, report: SyncReport) -> bool:
        """Return False if another machine has pushed first."""
        repository, state = self._repository, self._engine.state
        tip, commit = repository.tip, repository.commit(self._tree.marked(outgoing.changes), _message(outgoing))
        merge_bases.expect(state, Pending(outgoing.bases, commit=commit))
        try:
            repository.push(commit)
        except GitError as error:
            with suppress(MemtuiError):
                self._fetch()
            if repository.tip != tip:
                return repository.has(commit)  # then only its answer was lost
            saved = "What arrived has been saved. " * bool(report.received)
            advice = f"{saved}Nothing is lost, and the next sync tries again."
            raise MemtuiError(f"Cannot push to {repository.address.plain}: {error}\n{advice}") from None
        merge_bases.adopt(state, outgoing.bases, commit)
        return True


def _message(outgoing: Outgoing) -> str:
    places = list(dict.fromkeys(project_name(each.project) if each.project else "user" for each in outgoing.sent))
    where = ", ".join(places) if len(places) <= 3 else counted(len(places), "project")
    return one_line(f"{socket.gethostname()}: {changes_in_words(outgoing.sent)} in {where}") + "\n"


def _record(engine: Engine, **facts: Any) -> None:
    with suppress(*EXPECTED):
        last = engine.state.record(LAST_SYNC, ONLY) or {}
        engine.state.keep(LAST_SYNC, {ONLY: last | facts | {"tried": iso(time.time())}})
