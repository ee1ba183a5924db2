"""Carry out rounds of exchange with a tree, for a sync, an export or an import."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from memtui.changes.purge.eraser import Eraser
from memtui.engine import history, review
from memtui.engine.core import Engine
from memtui.engine.exclusion import why_excluded
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.review.finding import Finding, Source
from memtui.review.queue import DECISIONS, QUEUE
from memtui.review.sync_steps import ACCEPTED
from memtui.search.selection import Selection
from memtui.secrets import redact
from memtui.sync import merge_bases, purged
from memtui.sync.archive_origins import ArchiveOrigins
from memtui.sync.folders import FolderMap, Held, SyncedFolder
from memtui.sync.merge_bases import Base, Pending
from memtui.sync.own_removals import OwnRemovals
from memtui.sync.remote_tree import Tree
from memtui.sync.repository import Remote
from memtui.sync.round import Round, Transfer
from memtui.sync.screening import Screen
from memtui.sync.sides import ExchangeContext
from memtui.text import counted

ROUNDS = 6  # before giving up on a remote or on files that keep changing


@dataclass
class SyncReport:
    sent: list[Transfer] = field(default_factory=list)
    received: list[Transfer] = field(default_factory=list)
    conflicts: list[Finding] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    operations: list[str] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)  # what the other side has, and this machine has no place for
    waiting: int = 0  # findings, new or not
    notes: list[str] = field(default_factory=list)

    def to_json(self) -> dict[str, Any]:
        """Return the object of the command contract. A file's name may hold a secret."""
        return {
            "sent": [transfer._asdict() for transfer in self.sent],
            "received": [transfer._asdict() for transfer in self.received],
            "conflicts": [{"id": finding.id, "path": finding.path} for finding in self.conflicts],
            "held": [{"path": redact(held.path), "reason": held.reason, "places": held.places} for held in self.held],
            "operations": self.operations,
        }


def changes_in_words(transfers: list[Transfer]) -> str:
    """Return a count such as "2 added, 1 removed"."""
    counts = Counter(transfer.change for transfer in transfers)
    records = ["pins, links or decisions"] if counts.pop("records", 0) else []
    return ", ".join([*(f"{count:,} {change}" for change, count in counts.items()), *records]) or "nothing"


def archive_origins(engine: Engine) -> ArchiveOrigins:
    """Return the origins of archived memories, as the trash and the history know them."""

    def trashed() -> list[Memory]:
        return [item.memory for item in engine.trash()]

    def renames() -> list[tuple[str, str]]:
        history.record(engine)
        query = "SELECT old.path, new.path FROM versions new JOIN versions old ON old.id = new.previous"
        with history.reading(engine) as changes:
            return changes.versions.db.execute(f"{query} WHERE old.path != new.path").fetchall()

    return ArchiveOrigins(engine.state, engine.stores, trashed, renames)


class Exchanger:
    """Compares this machine with a tree, and takes in what arrives. Refresh the engine before each round."""

    def __init__(self, engine: Engine, source: Source, remote: Remote) -> None:
        self._engine, self._source, self._remote = engine, source, remote
        self._screen = Screen(engine.state)

    def compare(self, tree: Tree, known: Mapping[str, Base]) -> Round:
        """Return the round that would bring this machine and the tree together, given the folders' bases."""
        engine, state = self._engine, self._engine.state
        excluded = partial(why_excluded, engine.settings)
        folder_map = FolderMap(state, engine.stores, engine.projects, excluded, by_path=self._source is Source.IMPORT)
        folder_map.add_collections(engine.catalog.collections())
        folder_map.add_names(tree.folders)

        def memories(folder: SyncedFolder) -> list[Memory]:
            return engine.catalog.memories(Selection(folder.project, folder.store.name, statuses=()))

        context = ExchangeContext(
            state,
            tree,
            self._source,
            Plan(state),
            state.records(DECISIONS),
            state.records(ACCEPTED),
            OwnRemovals(state),
            memories,
            self._screen,
            archive_origins(engine),
            Eraser(purged.recall(state, purged.TEXTS, self._remote.find)),
            cache(partial(purged.recall, state, purged.ENTRY_LINES, self._remote.find)),
            self._remote.find,
        )
        return Round(context, folder_map, known)

    def receive(self, found: Round, report: SyncReport, *, dry_run: bool) -> None:
        """Take in what arrives, as one operation. Raises Conflict if a file has changed since it was compared."""
        engine, state, is_sync = self._engine, self._engine.state, self._source is Source.SYNC

        def stage(plan: Plan) -> None:
            found.stage(plan)
            what = changes_in_words(found.received) if found.received else counted(len(found.conflicts), "conflict")
            plan.summary = (merge_bases.SUMMARY if is_sync else "Import: ") + what
            if is_sync and not (dry_run or plan.empty):
                merge_bases.expect(state, Pending(found.bases(), journal_mark=state.journal_mark() or 0))

        outcome = engine.change("", stage, dry_run=dry_run)
        report.received += found.received
        report.conflicts += found.conflicts
        report.absent = found.absent()
        report.notes = list(dict.fromkeys([*report.notes, *found.notes, *outcome.plan.notes]))
        waiting = [*found.waiting(), *(found.conflicts if dry_run else found.open_conflicts())]
        report.waiting = len(waiting)
        if dry_run:
            return
        if is_sync and ((changed := found.bases()) or outcome.operation):
            merge_bases.adopt(state, changed)
        if outcome.operation:
            report.operations.append(outcome.operation.id)
            engine.refresh()
        self._queue(waiting)

    def _queue(self, findings: list[Finding]) -> None:
        """Make these the findings that wait. Those of an import stay until they are decided."""
        queued = {name: entry.finding for name, entry in self._engine.state.records(QUEUE).items()}
        wanted = {finding.id for finding in findings}
        lapsed = [old for old in queued.values() if old.source is self._source is Source.SYNC and old.id not in wanted]
        new = [f for f in findings if f.memories or f.id not in queued or queued[f.id].options != f.options]
        if new or lapsed:
            review.queue(self._engine).update(new, lapsed)
