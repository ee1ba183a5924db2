"""One folder's part in a sync: what arrives, what waits, and what is sent. It reads, and writes nothing."""

import posixpath
from collections.abc import Collection
from contextlib import suppress
from functools import cached_property

from memtui.changes.incoming_files import Arrival
from memtui.file_state import FileState
from memtui.git import blob_id
from memtui.memory import Scope, short_id
from memtui.review.sync_steps import with_replaced
from memtui.stores.instruction_files import is_instructions
from memtui.sync import findings, merging
from memtui.sync.archived_lines import unsent_lines
from memtui.sync.archived_links import with_live_links
from memtui.sync.findings import Disagreement
from memtui.sync.folders import ARCHIVE, Held, SyncedFolder
from memtui.sync.guards import Guards
from memtui.sync.merge_bases import Base
from memtui.sync.remote_tree import TIMES, Changes
from memtui.sync.renames import lines_in
from memtui.sync.screening import SECRET, SECRET_LINES, held_stems
from memtui.sync.sides import ExchangeContext, Sides, Track
from memtui.text import PURGED, decode, encode

SECOND = 10**9


class FolderExchange:
    """Works out one folder's changes in both directions. Raises MemtuiError or OSError if it cannot take part."""

    def __init__(self, context: ExchangeContext, folder: SyncedFolder, base: Base | None) -> None:
        self._context, self.folder, self._tree = context, folder, context.tree
        self._sides = sides = Sides(context, folder, base)
        self.base, self.held, self.notes = sides.recorded, sides.held, sides.notes
        self.erasures = sides.erasures
        self.arrivals: list[Arrival] = []
        self.disagreements: list[Disagreement] = []
        self.moved: dict[str, str] = {}  # the final names of renamed files
        self._private_lines: list[str] = []  # the indexes that have some
        self._files = dict(sides.files)  # once the arrivals are in
        self._declined = dict(self.base.declined)
        self._agreed = dict(sides.base)  # the base once the arrivals are in
        tracks = sides.tracks()
        self._guards = Guards(sides, tracks)
        self.findings = self._guards.findings
        self.is_paused = bool(self.findings)  # all of it waits for a person
        if not self.is_paused:
            self._receive(tracks)

    # What arrives.

    def _receive(self, tracks: list[Track]) -> None:
        sides, unwanted = self._sides, self._guards.unwanted
        for track in tracks:
            self._rest_on_accepted(track)
            old, ours, theirs = sides.blobs(track)
            if old and bool(ours) != bool(theirs) and not sides.is_removed(track) and track.theirs not in unwanted:
                sides.revived.add(track.final)
            self.moved |= {name: track.final for name in track if name != track.final}
        gone = {track.base for track in tracks if sides.is_removed(track)}
        for track in sorted(tracks, key=lambda track: self.folder.is_index(track.base)):
            if arrival := self._arrival(track, gone):
                expected = blob_id(sides.stored[track.ours]) if arrival.old else ""
                data = self.folder.store.local_text(self.folder.collection, arrival.data)
                if self._waits(track, local := arrival._replace(data=data, expected=expected)):
                    continue
                self.arrivals.append(local)
                if arrival.new and sides.is_erased(track.theirs) and encode(PURGED) in data:
                    self.notes.append(f"{arrival.new} arrived with text that was purged here, which is now {PURGED}.")
                self._files.pop(track.ours, None)
                if arrival.new:
                    self._files[track.final] = FileState(arrival.data, arrival.mtime_ns)
            self._agree(track)
        for track in tracks:
            if track.ours.startswith(ARCHIVE) and not track.final.startswith(ARCHIVE):
                self.disagreements += unsent_lines(sides, track, self._files)
        self._turn_links_back(tracks)

    def _rest_on_accepted(self, track: Track) -> None:
        """Make the version that a person has accepted the base. Either side may have edited it since."""
        sides, accepted = self._sides, self._context.accepted
        old, ours, theirs = sides.blobs(track)
        if not (accepted and ours and theirs) or ours in (old, theirs) or theirs == old:
            return
        if not self._needs_review(self.folder.path_of(track.final)):
            return
        for blob in (theirs, *self._tree.versions_of(sides.in_tree(track.theirs))):
            if self._arrival_id(track, blob) in accepted:
                self._carry_declined(track.base, track.base, old, blob)
                sides.base[track.base] = self._agreed[track.base] = blob
                return

    def _turn_links_back(self, tracks: list[Track]) -> None:
        """Add the changes to the notes that link to a file whose archiving an edit has undone."""
        live = {old: new for old, new in self.moved.items() if old.startswith(ARCHIVE) and new in self._sides.revived}
        arrivals = {arrival.new: arrival for arrival in self.arrivals}
        for name in [track.final for track in tracks if self.is_shared(track.final)] if live else ():
            path, file = self.folder.path_of(name), self._files[name]
            if name.startswith(ARCHIVE) or self._needs_review(path):
                continue
            if (data := with_live_links(name, file.data, live)) != file.data:
                self._files[name] = file._replace(data=data)
                if arrival := arrivals.get(path):
                    self.arrivals.remove(arrival)
                else:
                    arrival = Arrival(path, path, b"", file.mtime_ns, blob_id(self._sides.stored[name]))
                self.arrivals.append(arrival._replace(data=self.folder.store.local_text(self.folder.collection, data)))

    def _arrival(self, track: Track, gone: set[str]) -> Arrival | None:
        sides, content, is_index = self._sides, self._sides.content, self.folder.is_index(track.base)
        old, ours, theirs = sides.blobs(track)
        is_relisted = is_index and bool(sides.revived or track.base in self._guards.relisted)
        is_listing = is_relisted or (is_index and bool(self.moved))
        here, final = self.folder.path_of(track.ours) if ours else None, self.folder.path_of(track.final)
        if sides.is_removed(track) and not is_relisted:
            return Arrival(here, None) if ours else None
        if theirs is None or (ours == theirs and here == final) or track.theirs in self._guards.unwanted:
            return None
        if ours is None or ours == theirs or (ours == old and not is_listing) or self._is_only_archived(track, ours):
            data = content(theirs)
        elif (theirs == old and not is_listing) or self._is_only_archived(track, theirs):
            data = content(ours)
        else:
            data = self._merged(track.final, old, ours, theirs, gone)
        if is_index and self._guards.unwanted:
            data = merging.without_pointers(data, _seen_from(track.base, self._guards.unwanted))
        if ours and data == content(ours):
            return Arrival(here, final, data, self._files[track.ours].mtime_ns) if here != final else None
        return Arrival(here, final, data, self._times_there.get(track.theirs) if data == content(theirs) else None)

    def _is_only_archived(self, track: Track, blob: str) -> bool:
        """Whether this version was archived and is not to be, and differs from the base only by that move."""
        old, ours, _ = self._sides.blobs(track)
        name, content = track.ours if blob == ours else track.theirs, self._sides.content
        is_undone = name.startswith(ARCHIVE) and track.final in self._sides.revived
        return bool(is_undone and old and lines_in(content(blob), header=True) == lines_in(content(old), header=True))

    def _merged(self, name: str, old: str | None, ours: str, theirs: str, gone: set[str]) -> bytes:
        """Return the merged text of a file, and note its conflicts."""
        content, root = self._sides.content, self.folder.collection.root
        moved = dict(zip(_seen_from(name, self.moved), _seen_from(name, self.moved.values()), strict=True))
        live = {a: b for a, b in moved.items() if not (a.startswith(ARCHIVE) or b.startswith(ARCHIVE))}
        revived, left = set(_seen_from(name, self._sides.revived)), {*_seen_from(name, gone), *(moved.keys() - live)}
        files = merging.ListedFiles(live, revived, left, self._guards.relisted.get(name, ()))
        own, other = texts = content(ours), content(theirs)
        if old and not name.startswith(ARCHIVE):
            texts = merging.unarchived(content(old), own, other), merging.unarchived(content(old), other, own)
            if texts != (own, other):
                self._sides.keep_active(name)
        merged = self._merge(name, content(old) if old else None, *texts, files)
        # A private line of an index is not sent, so the other side's stays there.
        differences = (d for d in merged.differences if not self._is_private(name, merged.data, d.kept))
        self.disagreements += [Disagreement(root, name, *found, own="kept") for found in differences]
        return merged.data

    def _merge(
        self, name: str, base: bytes | None, ours: bytes, theirs: bytes, files: merging.ListedFiles = merging.NO_FILES
    ) -> merging.Merged:
        if self.folder.is_index(name):
            return merging.merge_index(base, ours, theirs, files)
        if not self.folder.has_sections:
            return merging.merge_note(base, ours, theirs)
        by_heading = is_instructions(self._context.plan, self.folder.path_of(name))
        return merging.merge_sections(base, ours, theirs, by_heading=by_heading)

    def _needs_review(self, path: str) -> bool:
        return self.folder.collection.scope == Scope.USER or is_instructions(self._context.plan, path)

    def _arrival_id(self, track: Track, theirs: str | None) -> str:
        versions = self._sides.base.get(track.base, ""), self._sides.erased_id(theirs)
        return short_id(self._context.source, self.folder.collection.root, track.base, track.theirs, *versions)

    def _waits(self, track: Track, arrival: Arrival) -> bool:
        """Whether it is for a person to take. Once they have decided, the sides agree on it."""
        context, folder = self._context, self.folder
        if not self._needs_review(arrival.path):
            return False
        old, ours, theirs = self._sides.blobs(track)
        key = self._arrival_id(track, theirs)
        if key not in context.decided:
            self.findings.append(findings.arrival(folder, context.source, key, arrival))
        elif key not in context.accepted and ours and theirs and track.ours == track.theirs:
            self._declined.setdefault(track.base, decode(self._sides.content(old)) if old else "")
            self._agreed[track.base] = theirs
        elif ours != old or track.ours != track.base:
            self._agree(track)
        return True

    def _agree(self, track: Track) -> None:
        """Take the other side's version as the base, now that its changes are in."""
        old, ours, theirs = self._sides.blobs(track)
        self._agreed.pop(track.base, None)
        self._agreed |= {track.theirs: theirs} if theirs else {}
        self._carry_declined(track.base, track.final, old, theirs if ours and ours != theirs else None)

    def _carry_declined(self, name: str, final: str, old: str | None, new: str | None) -> None:
        """Move what a person has rejected in a file on to its new base, or forget it if there is none."""
        own = self._declined.pop(name, None)
        if own is not None and old and new:
            content = self._sides.content
            self._declined[final] = decode(
                self._merge(final, content(old), encode(own), content(new)).data if own else b""
            )

    @cached_property
    def _times_there(self) -> dict[str, int]:
        """The mtimes that the files had where they were last changed, which git does not keep."""
        times = {}
        for line in decode(self._tree.content(self._sides.in_tree(TIMES))).split("\n"):
            seconds, _, name = line.partition(" ")
            with suppress(ValueError):
                if 0 < int(seconds) < 2**32:
                    times[name] = int(seconds) * SECOND
        return times

    # What is sent.

    def is_shared(self, name: str) -> bool:
        """Return whether this file is here, and free to travel."""
        return name in self._files and name not in self.held

    def text(self, name: str, *, before: bool = False) -> str:
        """Return a file's plain text here, once the arrivals are in or `before` them."""
        file = (self._sides.files if before else self._files).get(name)
        return merging.plain_text(file.data) if file else ""

    def may_quote(self, name: str, kept: str, other: str) -> bool:
        """Return whether both texts of a conflict are free to travel. Each is judged in its place in the file."""
        text = self.text(name)
        places = (text, kept), (with_replaced(text, kept, other) or text, other)
        return name not in self.held and not any(
            self._context.screen.has_secret(lines, whole, self._sides.shared(name))
            or self._is_private(name, encode(whole), lines)
            for whole, lines in places
        )

    def _is_private(self, name: str, data: bytes, lines: str) -> bool:
        return self.folder.is_index(name) and self._context.screen.is_private(
            lines, merging.plain_text(data), self._sides.shared(name), held_stems(self.held)
        )

    def outgoing(self) -> Changes:
        """Return the files that differ from the other side's, by name. Those whose arrival waits are left out."""
        changes: Changes = {}
        sides, stems = self._sides, held_stems(self.held)
        touched = {self.folder.name_of(arrival.path) for arrival in self.arrivals}
        for name in sorted((self._files.keys() | self._agreed.keys()) - self.held.keys()):
            file, theirs = self._files.get(name), sides.theirs.get(name)
            if self._agreed.get(name) != theirs or (name not in touched and file and sides.ours[name] == theirs):
                continue
            if file and theirs and name in self._declined:
                file = file._replace(data=self._with_declined(name, file.data))
            if file and self.folder.is_index(name):
                data, has_secret = self._context.screen.without_held(file.data, sides.shared(name), stems)
                self._private_lines += [name] * has_secret
                file = file._replace(data=data) if theirs or data or not file.data else None
            if (file and self._tree.blob_id(file.data)) != theirs:
                changes[name] = file
        return changes

    def _with_declined(self, name: str, ours: bytes) -> bytes:
        """Return the other side's text with this machine's edits, so that what was rejected here stays there."""
        own_base, theirs = encode(self._declined[name]), self._sides.shared(name)
        if not own_base:
            return self._merge(name, None, theirs, ours).data
        return theirs if ours == own_base else self._merge(name, own_base, ours, theirs).data

    def times_after(self, changes: Changes, now_ns: int) -> FileState | None:
        """Return the file of mtimes, as it must be once these changes are sent."""
        times = self._times_there | {name: file.mtime_ns or now_ns for name, file in changes.items() if file}
        left = (name for name in sorted(times) if changes.get(name, name in self._sides.theirs))
        text = "".join(f"{times[name] // SECOND} {name}\n" for name in left)
        return FileState(text.encode()) if text else None

    def base_after(self, changes: Changes, records: list[str]) -> Base:
        """Return the base, once the arrivals are in and these changes have been sent."""
        sent = {name: file and self._tree.blob_id(file.data) for name, file in changes.items()}
        files = {name: blob for name, blob in {**self._agreed, **sent}.items() if blob}
        declined = {
            name: decode(self._files[name].data) if name in changes else own_base
            for name, own_base in self._declined.items()
            if name in files and name in self._files
        }
        base = self.base._replace(files=files, records=records, declined=declined)
        return base._replace(generation=base.generation + (base != self.base))

    def all_held(self, incoming_only: bool) -> list[Held]:
        """Return the files that did not travel, or only those of them that the other side has."""
        reasons = self.held | dict.fromkeys(self._private_lines, SECRET_LINES)
        names = sorted(name for name in reasons if name in self._sides.theirs or not incoming_only)
        here = self.folder.files.keys() | self._sides.base.keys()
        paths = {name: self.folder.path_of(name) if name in here else self._sides.in_tree(name) for name in names}
        return [Held(paths[name], reasons[name], places=self._places(name, reasons[name])) for name in names]

    def _places(self, name: str, reason: str) -> tuple[str, ...]:
        file = self._sides.files.get(name) if reason in (SECRET, SECRET_LINES) else None
        return self._context.screen.places(file.data) if file else ()


def _seen_from(index: str, names: Collection[str]) -> list[str]:
    """Return files' names as an index spells them."""
    return [name.removeprefix(posixpath.join(posixpath.dirname(index), "")) for name in names]
