"""One exchange of all folders with a tree. A sync takes another round if the remote moves on meanwhile."""

import os
import time
from collections.abc import Mapping
from typing import NamedTuple

from memtui.changes.incoming_files import stage_arrivals
from memtui.errors import Conflict, MemtuiError
from memtui.file_state import FileState
from memtui.plan import Plan
from memtui.review.finding import Finding
from memtui.review.sync_conflicts import as_it_stands
from memtui.stores.abilities import index_of, measure_index
from memtui.sync import findings
from memtui.sync.findings import DISAGREEMENTS
from memtui.sync.folder_exchange import FolderExchange
from memtui.sync.folders import FolderMap, Held, SyncedFolder
from memtui.sync.merge_bases import Base
from memtui.sync.remote_tree import BY_COMMIT, PROJECT_NAME, PROJECTS, RECORDS, TIMES, Changes
from memtui.sync.shared_metadata import CONFLICT, SharedRecords, records_file
from memtui.sync.sides import ExchangeContext
from memtui.text import decode, encode


class Transfer(NamedTuple):
    """One thing that was sent or received."""

    path: str  # on this machine
    change: str  # added, changed, moved or removed; "records" stands for a folder's pins, links and decisions
    project: str | None


class Outgoing(NamedTuple):
    changes: Changes  # by path in the tree
    sent: list[Transfer]
    bases: dict[str, Base]  # that change once it has been sent
    has_more: bool  # another clone of a project on this machine has still to get it


class Round:
    """Compares every folder with a tree. `bases` are by a folder's root or, for an import, by its name."""

    def __init__(self, context: ExchangeContext, folder_map: FolderMap, bases: Mapping[str, Base]) -> None:
        self._context, self.folder_map, self._bases = context, folder_map, bases
        self._held: list[Held] = []
        self._all: list[FolderExchange] = []
        for root, folder in folder_map.folders.items():
            try:
                if why := folder.store.busy(folder.collection):
                    raise MemtuiError(why)
                self._all.append(FolderExchange(context, folder, bases.get(root) or bases.get(folder.name)))
            except MemtuiError as error:
                self._held.append(Held(root, str(error).removesuffix(".")))
            except OSError as error:
                self._held.append(Held(root, f"{error.filename} cannot be read: {error.strerror}"))
        self._exchanges = [exchange for exchange in self._all if not exchange.is_paused]
        self._shared_records: SharedRecords
        self.received: list[Transfer] = []
        self.conflicts: list[Finding] = []  # new on this machine
        self.notes = [note for exchange in self._all for note in exchange.notes]

    def stage(self, plan: Plan) -> None:
        """Stage all that arrives. A folder that cannot take its part is held. Raises Conflict if a file has changed."""
        for exchange in list(self._exchanges):
            try:
                with plan.attempt():
                    self._stage_files(plan, exchange)
            except Conflict:
                raise
            except MemtuiError as error:
                self._exchanges.remove(exchange)
                self._held.append(Held(exchange.folder.collection.root, str(error).removesuffix(".")))
        context, known = self._context, plan.state.records(DISAGREEMENTS)
        self._shared_records = SharedRecords(context, self._exchanges)
        self._shared_records.stage(plan)
        noted = {exchange.folder for exchange, record in self._shared_records.arrived}
        for exchange in self._exchanges:
            folder = exchange.folder
            self.received += [Transfer(arrival.path, arrival.kind, folder.project) for arrival in exchange.arrivals]
            self.received += [Transfer(folder.collection.root, "records", folder.project)] * (folder in noted)
            arrived = (r for each, r in self._shared_records.arrived if each is exchange and r[0] == CONFLICT)
            found = (*exchange.disagreements, *(findings.Disagreement(folder.collection.root, *r[1:]) for r in arrived))
            new = (plan.record(DISAGREEMENTS, each.id) for each in found if each.id not in known)
            self.conflicts += [findings.conflict(folder, each) for each in dict.fromkeys(new) if each]

    @staticmethod
    def _stage_files(plan: Plan, exchange: FolderExchange) -> None:
        store, collection = exchange.folder.store, exchange.folder.collection
        for arrival in exchange.arrivals:
            if arrival.new == index_of(store, collection) and arrival.new:
                danger = measure_index(store, decode(arrival.data)).danger
                if danger and not measure_index(store, plan.text(arrival.new)).danger:
                    raise MemtuiError(f"its index would be too long. {danger}")
        if exchange.arrivals:
            stage_arrivals(plan, store, collection, exchange.arrivals)

    def bases(self) -> dict[str, Base]:
        """Return the bases that change once what arrives is in."""
        agreed = self._shared_records.agreed
        made = ((each.folder.collection.root, each.base_after({}, agreed(each))) for each in self._exchanges)
        return {root: base for root, base in made if base != self._bases.get(root)}

    def _project_name(self, folder: SyncedFolder) -> Changes:
        """Return the file that names a project for machines that lack it, if its key says nothing to a person."""
        start = "/".join(folder.name.split("/")[:2])
        path, name = f"{start}/{PROJECT_NAME}", os.path.basename(folder.project or "")
        is_wanted = start.startswith(f"{PROJECTS}/{BY_COMMIT}") and path not in self._context.tree.files
        return {path: FileState(encode(f"{name}\n"))} if is_wanted and not self._context.screen.secrets(name) else {}

    def outgoing(self) -> Outgoing:
        """Return what to send. Of two clones of one project, only one sends in a round."""
        changes: Changes = {}
        sent, bases, senders = list[Transfer](), dict[str, Base](), set[str]()
        for exchange in self._exchanges:
            folder, files = exchange.folder, exchange.outgoing()
            records, digests = self._shared_records.outgoing(
                exchange, {name for name, file in files.items() if not file}
            )
            if (not files and records is None) or folder.name in senders:
                continue
            senders.add(folder.name)
            there = self._context.tree.folders.get(folder.name, {})
            for name, file in files.items():
                change = "removed" if not file else "changed" if name in there else "added"
                sent.append(Transfer(folder.path_of(name), change, folder.project))
            bases[folder.collection.root] = exchange.base_after(files, digests)
            if files:
                files = files | {TIMES: exchange.times_after(files, time.time_ns())}
            if records is not None:
                files[RECORDS] = records_file(records)
                sent.append(Transfer(folder.collection.root, "records", folder.project))
            changes |= {f"{folder.name}/{name}": file for name, file in files.items()} | self._project_name(folder)
        for exchange in self._all:
            folder = exchange.folder
            for name, file in exchange.erasures().items():
                if (path := f"{folder.name}/{name}") not in changes:
                    changes[path] = file
                    what = (folder.collection.root, "records") if name == RECORDS else (folder.path_of(name), "changed")
                    sent.append(Transfer(*what, folder.project))
        has_more = sum(exchange.folder.name in senders for exchange in self._exchanges) > len(senders)
        return Outgoing(changes, sent, bases, has_more)

    def held(self, *, incoming_only: bool = False) -> list[Held]:
        """Return what did not travel. After `outgoing`, that includes an index's private lines."""
        waiting = (Held(f.path, f"it waits for review, as {f.id}", f.id) for f in self.waiting())
        files = (held for exchange in self._all for held in exchange.all_held(incoming_only))
        return [*(() if incoming_only else self.folder_map.held), *self._held, *files, *waiting]

    def absent(self) -> list[str]:
        """Return the names of the tree's projects and user folders that have no place on this machine."""
        return sorted(map(self._context.tree.describe, self.folder_map.absent))

    def waiting(self) -> list[Finding]:
        """Return the arrivals and removals that wait for a person."""
        return [finding for exchange in self._all for finding in exchange.findings]

    def open_conflicts(self) -> list[Finding]:
        """Return the conflicts that no one has settled. Call it once the plan has been applied."""
        context, folders = self._context, self.folder_map.folders
        found = {each.id: each for each in findings.open_disagreements(context.state, context.decided).values()}
        made = (findings.conflict(folders[each.root], each) for each in found.values() if each.root in folders)
        return list(filter(as_it_stands, made))
