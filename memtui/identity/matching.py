"""Give the memories that a refresh has read their ids, by comparing them with the register."""

import json
import os
import time
from collections import abc
from collections.abc import Callable, Hashable
from typing import NamedTuple

from memtui.identity import moved_collections
from memtui.identity.entry_matching import reworded
from memtui.identity.ids import NO_TEXT, Identity, unused, where
from memtui.memory import Collection, grouped, short_id
from memtui.storage.state import State

TOGETHER_SECONDS = 600  # an agent takes several steps to rename or move a memory, and we may look in between


class Scan(NamedTuple):
    """What a refresh found in one collection."""

    collection: Collection
    paths: abc.Collection[str]  # all of its files
    read: abc.Collection[str]  # those that were read again
    found: list[Identity]  # in those, with the ids that the store gave them
    texts: list[str]  # the body of each
    before: dict[str, str]  # by id, the bodies that those files had, as far as they are known
    dropped: abc.Collection[str]  # the roots of collections that were there last time, and are not now


def identify(state: State, scan: Scan) -> list[str]:
    """Return the lasting id of each memory found. In a transaction, it brings the register up to date too."""
    in_collection = "root = ? AND gone IS NULL", scan.collection.root
    known = where(state, *in_collection)
    if (
        not known
        and state.db.in_transaction
        and moved_collections.follow(state, scan.collection, scan.found, scan.dropped)
    ):
        known = where(state, *in_collection)
    free = {row.id: row for row in known if row.path in scan.read or row.path not in scan.paths}
    matches = _Matches(scan.found)
    if free:
        # The text decides before the place does, since a name can pass to another memory and a key to a neighbour.
        matches.take(free, lambda row: row.digest and (row.path, row.key, row.digest))
        matches.take(free, lambda row: row.digest and (row.path, row.digest))
        matches.take(free, lambda row: row.digest and (os.path.basename(row.path), row.digest))
        matches.take(free, lambda row: row.digest)
        matches.take(free, lambda row: (row.path, row.key), lambda row: not (row.digest and row.key))
        matches.take_reworded(free, scan)
    departed = _departed(state, scan.collection, matches)
    matches.take(departed, lambda row: (os.path.basename(row.path), row.key, row.digest))
    matches.take(departed, lambda row: row.digest)
    if not known and matches.waiting and len(matches.by_position) >= len(matches.waiting):
        # A collection that was gone is back, perhaps from a backup in which some memories are older.
        taken = {row.id for row in matches.by_position.values()}
        lost = where(state, "root = ? AND digest != '' ORDER BY gone DESC", scan.collection.root)
        matches.take({row.id: row for row in lost if row.id not in taken}, lambda row: (row.path, row.key))

    now = time.time()
    unreadable = {row.path for row in scan.found if row.digest == NO_TEXT}
    rows = _named(state, scan.found, matches.by_position)
    left = [
        row._replace(gone=now)
        for row in free.values()
        if row.path not in unreadable and (row.path in scan.paths or is_gone(row.path))
    ]
    changed = [row for position, row in enumerate(rows) if row != matches.by_position.get(position)]
    if state.db.in_transaction:
        state.db.executemany("REPLACE INTO ids VALUES (?, ?, ?, ?, ?, ?, ?)", left + changed)
    return [row.id for row in rows]


def is_gone(path: str) -> bool:
    """Return whether it was removed, and is not just in a folder that cannot be entered or behind a broken symlink."""
    try:
        os.lstat(path)
    except FileNotFoundError:
        folder = os.path.dirname(path)
        return folder != path and (os.path.isdir(folder) or is_gone(folder))
    except OSError:
        pass
    return False


class _Matches:
    def __init__(self, found: list[Identity]) -> None:
        self.waiting = dict(enumerate(found))
        self.by_position: dict[int, Identity] = {}

    def take(
        self,
        free: dict[str, Identity],
        match_by: Callable[[Identity], Hashable],
        among: Callable[[Identity], bool] = bool,
    ) -> None:
        """Pair each waiting memory with a free entry that has the same value of `match_by`, unless that is empty."""
        alike = grouped(filter(among, reversed(free.values())), match_by) if self.waiting else {}
        for position, seen in list(self.waiting.items()) if alike else ():
            if (mark := match_by(seen)) and alike.get(mark):
                self.by_position[position] = free.pop(alike[mark].pop().id)
                del self.waiting[position]

    def take_reworded(self, free: dict[str, Identity], scan: Scan) -> None:
        """Pair the waiting entries of each file with the free ones that they were before an edit."""
        by_file = grouped((row for row in free.values() if row.key), lambda row: row.path)
        for path, positions in grouped(self.waiting, lambda position: self.waiting[position].path).items():
            old = {row.key: row for row in by_file.get(path, ())}
            new = {self.waiting[position].key: position for position in positions}
            texts = {key: scan.before.get(row.id, "") for key, row in old.items()}
            for key, was in reworded(texts, {key: scan.texts[position] for key, position in new.items()}).items():
                self.by_position[new[key]] = free.pop(old[was].id)
                del self.waiting[new[key]]


def _departed(state: State, collection: Collection, matches: _Matches) -> dict[str, Identity]:
    """Return the entries that say the same as a waiting memory and have left their place, the latest first."""
    names = {(os.path.basename(row.path), row.digest) for row in matches.waiting.values() if row.digest}
    same_text = "digest IN (SELECT value FROM json_each(?)) AND +store = ? ORDER BY gone IS NULL DESC, gone DESC"
    taken = {row.id for row in matches.by_position.values()}

    def may_have_come(row: Identity) -> bool:
        if row.gone and (row.root == collection.root or row.gone > time.time() - TOGETHER_SECONDS):
            return True
        has_its_name = row.root != collection.root and (os.path.basename(row.path), row.digest) in names
        return has_its_name and (os.path.realpath(row.root) == collection.root or (not row.key and is_gone(row.path)))

    rows = where(state, same_text, json.dumps([digest for _, digest in names]), collection.store) if names else []
    return {row.id: row for row in rows if row.id not in taken and may_have_come(row)}


def _named(state: State, found: list[Identity], matches: dict[int, Identity]) -> list[Identity]:
    """Return what was found with the ids of its matches, or else with unused ones."""
    wanted = [row.id for position, row in enumerate(found) if position not in matches]
    used = {row.id: row for row in where(state, "id IN (SELECT value FROM json_each(?))", json.dumps(wanted))}
    given = {row.id for row in matches.values()}
    named = []
    for position, row in enumerate(found):
        if match := matches.get(position):
            row = row._replace(id=match.id, digest=row.digest or match.digest)
        elif row.id in given or (row.id in used and not _is_back(row, used[row.id])):
            row = row._replace(id=unused(row, lambda name: name in given or bool(where(state, "id = ?", name))))
        given.add(row.id)
        named.append(row)
    return named


def _is_back(found: Identity, known: Identity) -> bool:
    """Return whether a memory that was gone has come back under its id.

    An id that does not follow from the place is the tool's own, and so names the same memory whatever it says.
    """
    return bool(known.gone and known.digest) and found.id != short_id(found.store, found.path, found.key)
