"""What makes a whole folder wait for a person: many removals, a lost index, or the return of what was purged."""

import posixpath
from collections.abc import Callable
from functools import cached_property

from memtui.markdown.index import HEADING, WORD
from memtui.markdown.links import references
from memtui.memory import grouped, short_id
from memtui.review.finding import Finding, Source
from memtui.sync import findings, purged, purged_entries
from memtui.sync.archive_origins import former_path
from memtui.sync.folders import ARCHIVE
from memtui.sync.merging import OTHER, POINTER, Entries, Key, aligned, index_entries, plain_text
from memtui.sync.renames import lines_in
from memtui.sync.sides import Sides, Track

REMOVED_SHARE = 1 / 4


class Guards:
    """Finds what waits, and carries a person's decisions into the sides. An import removes nothing, and never asks."""

    def __init__(self, sides: Sides, tracks: list[Track]) -> None:
        self._sides, self._folder, self._context = sides, sides.folder, sides.context
        self._is_import = self._context.source is Source.IMPORT
        self.findings: list[Finding] = []
        self.relisted: dict[str, set[Key]] = {}  # by index: the entries that one side lost, and that come back
        self.unwanted: set[str] = set()  # the other side's files that do not arrive, nor their index lines
        self._check_files([track.base for track in tracks if sides.is_removed(track)])
        for index in filter(self._folder.is_index, sorted(sides.base.keys() - sides.held.keys())):
            self._check_index(index, sides.ours, sides.theirs)
            self._check_index(index, sides.theirs, sides.ours)
        for track in tracks:
            if track.ours not in sides.ours and track.theirs in sides.theirs and not sides.is_removed(track):
                self._check_new(track)
            if track.theirs not in self.unwanted:
                self._check_entries(track)

    def _is_rejected(self, subject: list[str], finding: Callable[[str], Finding]) -> bool:
        """Return whether a person has rejected it. If no one has decided, its finding is raised."""
        key = short_id(self._folder.collection.root, str(self._sides.recorded.generation), *subject)
        if key not in self._context.decided:
            self.findings.append(finding(key))
        return key in self._context.decided and key not in self._context.accepted

    def _check_files(self, removed: list[str]) -> None:
        sides, folder = self._sides, self._folder
        if self._is_import:
            sides.revive(removed)
            return
        shared = [name for name in sides.base if not folder.is_index(name)] if removed else []
        for is_archive in (False, True):
            among = {name for name in shared if name.startswith(ARCHIVE) == is_archive}
            there = [name for name in removed if name in among and name in sides.ours]
            here = [name for name in removed if name in among and name not in sides.ours]
            here = [name for name in here if not self._context.own_removals.has_file(folder.path_of(name))]
            for names in (here, there):
                if _are_many(len(names), len(among)):
                    self._check_removal(names, len(among), is_ours=names is here)

    def _check_removal(self, names: list[str], among: int, *, is_ours: bool) -> None:
        def finding(key: str) -> Finding:
            paths = set(map(self._folder.path_of, names))
            here = None if is_ours else [m for m in self._context.memories(self._folder) if m.path in paths]
            return findings.removal(self._folder, key, names, among, here)

        if self._is_rejected(names, finding):
            self._sides.revive(names)

    def _check_index(self, index: str, side: dict[str, str], other: dict[str, str]) -> None:
        sides, is_gone, is_ours = self._sides, index not in side, side is self._sides.ours
        if side.get(index) == sides.base[index] or index not in other or side.get(index) == other[index]:
            return
        if is_gone and other[index] != sides.base[index]:  # the edit brings it back
            return
        old = self._entries(sides.base[index])
        dropped = self._dropped(index, old, side)
        among = sum(map(_is_entry, old.items()))

        def lost() -> list[str]:
            return [old[key] for key in old if key in dropped and _is_entry((key, old[key]))]

        def is_much() -> bool:
            return bool(lost()) if is_gone else _are_many(len(lost()), among)

        if is_much() and is_ours and not self._is_import:
            dropped -= self._context.own_removals.entries(self._folder.path_of(index))
        if not is_much():
            return

        def finding(key: str) -> Finding:
            return findings.lost_index(self._folder, key, index, lost(), among, is_ours=is_ours, is_gone=is_gone)

        if self._is_import or self._is_rejected([index, *lost()], finding):
            self.relisted.setdefault(index, set()).update(dropped)

    def _dropped(self, index: str, old: Entries, side: dict[str, str]) -> set[Key]:
        """Return the parts of an index that a side has in none of its own, but for the lines of files that went."""
        now = aligned(self._entries(side.get(index)), old)
        dropped = old.keys() - now.keys()
        indexes = (name for name in side if self._folder.is_index(name) and name not in self._sides.held)
        text = "".join(plain_text(self._sides.content(side[name])) for name in indexes) if dropped else ""
        listed = {posixpath.basename(link.target) for link in references(text, bare=True)}
        said = {key for key in index_entries(text) if key[0] == OTHER}

        def is_missed(key: Key) -> bool:
            if key[0] != POINTER:
                return key not in said
            name = posixpath.join(posixpath.dirname(index), key[1])
            return name in side and name not in self._sides.held and posixpath.basename(name) not in listed

        return set(filter(is_missed, dropped))

    def _entries(self, blob: str | None) -> Entries:
        return index_entries(plain_text(self._sides.content(blob))) if blob else {}

    def _check_new(self, track: Track) -> None:
        """Look at a file that is about to arrive, and that this machine does not have."""
        sides, folder = self._sides, self._folder
        if self._is_import and self._has_twin(track.theirs):
            self.unwanted.add(track.theirs)
        elif any(map(self._is_purged, {track.base, track.theirs})):
            source, blob = self._context.source, sides.erased_id(sides.theirs[track.theirs])
            if self._is_rejected([track.theirs, blob], lambda key: findings.purged(folder, source, key, track.theirs)):
                self.unwanted.add(track.theirs)
                sides.revived.discard(track.theirs)

    def _is_purged(self, name: str) -> bool:
        """Whether this file was purged here, or the one that it was archived from."""
        folder, state = self._folder, self._context.state
        origin = former_path(folder.store, folder.collection, path := folder.path_of(name))
        is_gone = origin != path and folder.name_of(origin) not in self._sides.ours
        return purged.is_purged(state, path) or (is_gone and purged.is_purged(state, origin))

    def _check_entries(self, track: Track) -> None:
        """Look at the entries that a file would gain. Those that a person rejects count as never having been in it."""
        sides = self._sides
        if not (entries := purged_entries.returning(sides, track)):
            return
        blob = sides.theirs[track.theirs]

        def finding(key: str) -> Finding:
            return findings.purged_entries(self._folder, self._context.source, key, track.theirs, len(entries))

        if not self._is_rejected([track.theirs, "entries", sides.erased_id(blob)], finding):
            return
        if track.theirs.startswith(ARCHIVE):
            self.unwanted.add(track.theirs)
        else:
            sides.censor(blob, purged_entries.without(sides, track, entries))

    def _has_twin(self, name: str) -> bool:
        """Whether the same note is archived on one side, and active on the other."""
        sides, namesakes = self._sides, self._only_here.get(posixpath.basename(name), ())
        twins = (own for own in namesakes if own.startswith(ARCHIVE) != name.startswith(ARCHIVE))
        return any(lines_in(sides.files[own].data) == lines_in(sides.shared(name)) for own in twins)

    @cached_property
    def _only_here(self) -> dict[str, list[str]]:
        return grouped(self._sides.ours.keys() - self._sides.theirs.keys(), posixpath.basename)


def _are_many(count: int, among: int) -> bool:
    return count > max(among * REMOVED_SHARE, 1)


def _is_entry(part: tuple[Key, str]) -> bool:
    return bool(WORD.search(part[1])) and not HEADING.match(part[1])
