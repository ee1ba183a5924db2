"""Pins, links, expiry dates, rejections and open conflicts, which travel as one JSON list a line.

They merge as sets: what either side has added since the base stands, and what either has removed goes.
"""

import json
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from datetime import date
from typing import Any

from memtui.errors import MemtuiError
from memtui.file_state import FileState
from memtui.identity import annotations, ids
from memtui.memory import PREDICATES, Memory, short_id
from memtui.plan import Plan
from memtui.review.queue import REJECTIONS
from memtui.review.sync_conflicts import is_settled
from memtui.review.sync_steps import with_replaced
from memtui.stores.conflicts import marked_sides
from memtui.sync.findings import DISAGREEMENTS, Disagreement, open_disagreements
from memtui.sync.folder_exchange import FolderExchange
from memtui.sync.remote_tree import RECORDS
from memtui.sync.sides import ExchangeContext
from memtui.text import decode

Record = tuple[str, ...]
PIN, EXPIRES, LINK, REJECTED, CONFLICT = "pin", "expires", "link", "rejected", "conflict"
# After its kind, an annotation has a file's name and an entry's key. A link goes on with a predicate, and then the
# folder, name and key of its target. A conflict has a file's name and both texts.
LENGTHS = {PIN: 3, EXPIRES: 4, LINK: 7, REJECTED: 2, CONFLICT: 4}
FIELDS = {PIN: "pinned", EXPIRES: "expires", LINK: "links"}  # of an annotation


class SharedRecords:
    """The records of all the folders in one run."""

    def __init__(self, context: ExchangeContext, exchanges: Sequence[FolderExchange]) -> None:
        self._state, self._tree, self._decided = context.state, context.tree, context.decided
        self._exchanges = {exchange.folder.collection.root: exchange for exchange in exchanges}
        self._named = {(each.folder.project, each.folder.name): each for each in exchanges}
        self._ours: dict[str, set[Record]] = {root: set() for root in self._exchanges}
        self._owners: dict[tuple[str, Record], tuple[str, str]] = {}  # the ids of the memory and of a link's target
        self._stored = {root: set(self._read(exchange)) for root, exchange in self._exchanges.items()}
        self._theirs = {  # without what was purged here
            root: {(*r[:2], *map(context.eraser.text, r[2:])) if r[0] == CONFLICT else r for r in records}
            for root, records in self._stored.items()
        }
        self._conflicts = open_disagreements(self._state, self._decided)
        self._agreed: dict[str, set[Record]] = {}
        self._found: dict[tuple[str, str], Memory | None] = {}
        self.arrived: list[tuple[FolderExchange, Record]] = []
        for root, record in self._own():
            if root in self._ours:
                self._ours[root].add(record)

    def _read(self, exchange: FolderExchange) -> Iterator[Record]:
        for line in decode(self._tree.content(f"{exchange.folder.name}/{RECORDS}")).splitlines():
            with suppress(ValueError, RecursionError):
                if isinstance(parts := json.loads(line), list) and parts and all(isinstance(p, str) for p in parts):
                    yield tuple(parts)

    def _own(self) -> Iterator[tuple[str, Record]]:
        for key in self._state.records(REJECTIONS):
            root, _, digest = key.rpartition("\n")
            yield root, (REJECTED, digest)
        for found in self._conflicts.values():
            yield found.root, (CONFLICT, *found[1:4])
        for memory_id, values in self._state.records(annotations.ANNOTATIONS).items():
            if not (place := self._place_of(memory_id)):
                continue
            root, own = place[0].folder.collection.root, place[1:]
            made: list[tuple[Record, str]] = [((PIN, *own), "")] if values.get("pinned") else []
            made += [((EXPIRES, *own, values["expires"]), "")] if values.get("expires") else []
            for predicate, target_id in values.get("links", ()):
                if target := self._place_of(target_id):
                    made.append(((LINK, *own, predicate, target[0].folder.name, *target[1:]), target_id))
            for record, target_id in made:
                self._owners[root, record] = memory_id, target_id
                yield root, record

    def _place_of(self, memory_id: str) -> tuple[FolderExchange, str, str] | None:
        for known in ids.where(self._state, "id = ? AND gone IS NULL", memory_id):
            if (exchange := self._exchanges.get(known.root)) and (name := exchange.folder.name_of(known.path)):
                return exchange, name, known.key
        return None

    def stage(self, plan: Plan) -> None:
        """Stage what the other side has added or removed, once the files have been staged."""
        for root, exchange in self._exchanges.items():
            ours, theirs, base = self._ours[root], self._theirs[root], set(exchange.base.records)
            for record in sorted(ours - theirs):
                if _digest(record) in base:
                    self._remove(plan, root, record)
                    ours.remove(record)
                    self.arrived.append((exchange, record))
            known = {record for record in theirs if _digest(record) in base}
            for record in sorted(theirs - ours - known):
                if len(record) == LENGTHS.get(record[0]) and self._add(plan, exchange, record):
                    ours.add(record)
                    self.arrived.append((exchange, record))
            self._agreed[root] = known | (ours & theirs)
            for found in exchange.disagreements:
                if found.id not in self._decided and not plan.record(DISAGREEMENTS, found.id):
                    plan.put_record(DISAGREEMENTS, found.id, found)
                    ours.add((CONFLICT, *found[1:4]))
            for record in [r for r in ours if r[0] == CONFLICT and is_settled(exchange.text(r[1]), *r[2:])]:
                self._remove(plan, root, record)
                ours.remove(record)

    def _remove(self, plan: Plan, root: str, record: Record) -> None:
        if record[0] == REJECTED:
            plan.put_record(REJECTIONS, f"{root}\n{record[1]}", None)
        elif record[0] == CONFLICT:
            name = Disagreement(root, *record[1:]).id
            for key in {name, *(key for key, found in self._conflicts.items() if found.id == name)}:
                plan.put_record(DISAGREEMENTS, key, None)
        else:
            memory_id, target_id = self._owners[root, record]
            known = ids.registered(plan, memory_id)
            if known and not known.gone:  # in the trash it keeps them
                values = dict(plan.record(annotations.ANNOTATIONS, memory_id) or {})
                links = [link for link in values.get("links", ()) if list(link) != [*record[3:4], target_id]]
                values[FIELDS[record[0]]] = links if record[0] == LINK else None
                plan.put_record(annotations.ANNOTATIONS, memory_id, {k: v for k, v in values.items() if v} or None)

    def _add(self, plan: Plan, exchange: FolderExchange, record: Record) -> bool:
        """Return whether it could be staged. One whose memory is not here yet is tried again at the next sync."""
        root, (kind, name, *more) = exchange.folder.collection.root, record
        if kind == REJECTED:
            plan.put_record(REJECTIONS, f"{root}\n{name}", True)
            return True
        if kind == CONFLICT:
            found = Disagreement(root, name, *more)
            if exchange.folder.refusal(name) or marked_sides(f"{found.other}\n") or found.id in self._decided:
                return False
            if is_settled(exchange.text(name), found.kept, found.other):
                return False
            was_here = with_replaced(exchange.text(name, before=True), found.other, "") is not None
            plan.put_record(DISAGREEMENTS, found.id, found._replace(own="other" if was_here else ""))
            return True
        if not (memory := self._memory(plan, exchange, name, more[0])):
            return False
        values: dict[str, Any] = {"pinned": True}
        if kind == EXPIRES:
            try:
                values = {"expires": date.fromisoformat(more[1]).isoformat()}
            except ValueError:
                return False
        elif kind == LINK:
            other = self._named.get((exchange.folder.project, more[2]))
            if more[1] not in PREDICATES or not (target := other and self._memory(plan, other, *more[3:])):
                return False
            links = [list(link) for link in annotations.annotation(plan, memory).get("links", ())]
            values = {"links": links + [[more[1], target.id]] * ([more[1], target.id] not in links)}
        annotations.annotate(plan, memory, **values)
        return True

    def _memory(self, plan: Plan, exchange: FolderExchange, name: str, key: str) -> Memory | None:
        """Return the memory in a file as the plan leaves it, with the id that it has or will have."""
        name, folder = exchange.moved.get(name, name), exchange.folder
        if not exchange.is_shared(name):
            return None
        path = folder.path_of(name)
        if (path, key) not in self._found:
            memory = None
            with suppress(MemtuiError):
                memory = next((m for m in folder.store.staged(plan, folder.collection, path) if m.key == key), None)
            before = next((a.old for a in exchange.arrivals if a.new == path and a.old), path)
            if memory and (known := ids.where(self._state, "path = ? AND key = ? AND gone IS NULL", before, key)):
                memory = memory._replace(id=known[0].id)
            elif memory:
                memory = ids.attach(plan, ids.with_new_id(plan, memory))
            self._found[path, key] = memory
        return self._found[path, key]

    def agreed(self, exchange: FolderExchange) -> list[str]:
        """Return the digests of the base, once what arrives is in."""
        return sorted(map(_digest, self._agreed[exchange.folder.collection.root]))

    def outgoing(self, exchange: FolderExchange, removed: Container[str]) -> tuple[set[Record] | None, list[str]]:
        """Return the other side's records as they must be, or None if they are, and the digests of the base then."""
        root = exchange.folder.collection.root
        ours, theirs, agreed = self._ours[root], self._theirs[root], self._agreed[root]
        standing = (theirs - (agreed - ours)) | {record for record in ours - theirs if self._may_go(exchange, record)}
        standing = {r for r in standing if not (r[0] in FIELDS and r[1:] and r[1] in removed)}
        return (None if standing == self._stored[root] else standing), sorted(map(_digest, standing & ours))

    def _may_go(self, exchange: FolderExchange, record: Record) -> bool:
        if record[0] == CONFLICT:  # one from an import may quote anything
            return exchange.may_quote(*record[1:])
        if record[0] == LINK and not self._named[exchange.folder.project, record[4]].is_shared(record[5]):
            return False
        return record[0] == REJECTED or exchange.is_shared(record[1])


def records_file(records: set[Record]) -> FileState | None:
    """Return the file that holds these records, or None if there are none."""
    return FileState("".join(f"{json.dumps(record)}\n" for record in sorted(records)).encode()) if records else None


def _digest(record: Record) -> str:
    return short_id(*record)
