"""One folder's part in a sync: what arrives, what waits, and what is sent. It reads, and writes nothing."""

import os
import posixpath
import sys
from collections.abc import Callable, Container, Iterator
from contextlib import suppress
from typing import NamedTuple

from memtui.changes.incoming_files import Arrival
from memtui.errors import MemtuiError
from memtui.file_state import FileState, read_file
from memtui.git import blob_id
from memtui.memory import Memory, Scope, short_id
from memtui.plan import Plan
from memtui.review.finding import Finding, Source
from memtui.storage.state import State
from memtui.stores.conflicts import conflict_in
from memtui.stores.files import is_inside
from memtui.stores.instruction_files import is_instructions
from memtui.sync import findings, merging
from memtui.sync.findings import Disagreement
from memtui.sync.folders import ARCHIVE, Held, SyncedFolder
from memtui.sync.merge_bases import Base
from memtui.sync.renames import renames
from memtui.sync.screening import SECRET_LINES, Screen, held_stems
from memtui.sync.tree import Changes, Tree
from memtui.text import decode

RECORDS, TIMES = ".records", ".modified"  # our own files in each folder of the tree
REMOVED_SHARE = 1 / 4
SECOND = 10**9


class ExchangeContext(NamedTuple):
    """What the exchanges of one run share."""

    state: State
    tree: Tree
    source: Source
    plan: Plan  # never applied
    decided: Container[str]  # findings' ids
    allowed: Container[str]  # those of the decided removals that were accepted
    trashed: Callable[[], Container[str]]  # the paths of what was removed through memtui
    memories: Callable[[SyncedFolder], list[Memory]]
    screen: Screen


class Track(NamedTuple):
    """The names of one file."""

    base: str
    ours: str
    theirs: str

    @property
    def final(self) -> str:
        return self.ours if self.ours != self.base else self.theirs


class FolderExchange:
    """Raises MemtuiError or OSError if the folder cannot take part."""

    def __init__(self, context: ExchangeContext, folder: SyncedFolder, base: Base | None) -> None:
        self._context, self.folder, self._tree = context, folder, context.tree
        self.held: dict[str, str] = {}  # why, by name: these are neither sent nor received
        self.arrivals: list[Arrival] = []
        self.disagreements: list[Disagreement] = []
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self.is_paused = False  # all of it waits for a person
        self.moved: dict[str, str] = {}  # the final names of renamed files
        self._private_lines: list[str] = []  # the indexes that have some
        self._revived: set[str] = set()
        self._times: dict[str, int] | None = None

        self._stored: dict[str, bytes] = {}  # as on the disk
        self._files = dict(self._read())
        self._ours = {name: self._tree.blob_id(file.data) for name, file in self._files.items()}
        self._contents = {self._ours[name]: file.data for name, file in self._files.items()}
        entries = self._tree.folders.get(folder.name, {})
        self._theirs = {name: entry.blob for name, entry in entries.items() if self._concerns(name)}
        self.base = base if base and base.folder == folder.name else self._first_base()
        self._base = {name: blob for name, blob in self.base.files.items() if self._concerns(name)}
        self._forget_if_missing()
        self._hold_back()
        self._agreed = dict(self._base)  # the base once the arrivals are in
        self._receive()

    # Reading both sides.

    def _read(self) -> Iterator[tuple[str, FileState]]:
        for name, path in self.folder.files.items():
            try:
                if file := read_file(path):
                    self._stored[name] = file.data
                    yield name, file._replace(data=self.folder.store.portable_text(self.folder.collection, file.data))
            except (MemtuiError, OSError):
                self.held[name] = "it cannot be read, or is over the limit of 8 MB"

    def _concerns(self, name: str) -> bool:
        return name not in (RECORDS, TIMES) and (self.folder.is_live or name.startswith(ARCHIVE))

    def _first_base(self) -> Base:
        """A file that is an old version of the remote's, as in a restored backup, has not been changed here."""
        differing = ((name, blob) for name, blob in self._ours.items() if self._theirs.get(name) != blob)
        old = {
            name: blob for name, blob in differing if self._theirs and self._tree.once_held(self._in_tree(name), blob)
        }
        return Base(self.folder.name, old, [])

    def _forget_if_missing(self) -> None:
        """A folder that is gone comes back. On another drive it waits, since that may only be unmounted."""
        root, project = self.folder.collection.root, self.folder.project
        if os.path.isdir(root) or all(name.startswith(ARCHIVE) for name in self._base):
            return
        if not any(is_inside(root, os.path.realpath(near)) for near in (os.path.expanduser("~"), project) if near):
            raise MemtuiError("it is missing, perhaps with its drive. Nothing of it is removed elsewhere")
        self.notes.append(f"{root} was missing here, which is no deletion: its files arrive again.")
        self._base = {name: blob for name, blob in self._base.items() if name in self._ours}
        self.base = self.base._replace(records=[])

    def _hold_back(self) -> None:
        entries, spellings = self._tree.folders.get(self.folder.name, {}), set()
        for name in (self._base | self._ours | self._theirs).keys() - self.held.keys():
            ours, theirs, old = self._ours.get(name), self._theirs.get(name), self._base.get(name)
            if ours == theirs:
                continue
            why = self.folder.refusal(name) or (entries[name].refusal if name in entries else None)
            if not why and ours is None:
                spelling = name if sys.platform == "linux" else name.casefold()
                why = "its place is taken" if spelling in spellings or _is_taken(self.folder.path_of(name)) else None
                spellings.add(spelling)
            if not why and ours and ours != old:
                why = self._context.screen.why_held(self.folder, name, self._files[name], self._shared(name))
            if not why and theirs and theirs != old and conflict_in(name, decode(self._content(theirs))):
                why = "the other side's text is an unresolved conflict"
            if why:
                self.held[name] = why

    def _shared(self, name: str) -> bytes:
        """Return the other side's text of a file, or nothing."""
        return self._content(self._theirs[name]) if name in self._theirs else b""

    def _content(self, blob: str) -> bytes:
        if blob not in self._contents:
            self._contents[blob] = self._tree.read(blob)
        return self._contents[blob]

    def _in_tree(self, name: str) -> str:
        return f"{self.folder.name}/{name}"

    # What arrives.

    def _receive(self) -> None:
        tracks = self._tracks()
        self._revive(self._rehooked(tracks))
        if not self._may_remove(tracks):
            self.is_paused = True
            return
        for track in tracks:
            old, ours, theirs = self._blobs(track)
            if old and bool(ours) != bool(theirs) and not self._is_removed(track):
                self._revived.add(track.final)
            self.moved |= {name: track.final for name in track if name != track.final}
        gone = {track.base for track in tracks if self._is_removed(track)}
        for track in sorted(tracks, key=lambda track: self.folder.is_index(track.base)):
            arrival = self._arrival(track, gone)
            if arrival:
                expected = blob_id(self._stored[track.ours]) if arrival.old else ""
                data = self.folder.store.local_text(self.folder.collection, arrival.data)
                if self._waits(track, local := arrival._replace(data=data, expected=expected)):
                    continue
                self.arrivals.append(local)
                self._files.pop(track.ours, None)
                if arrival.new:
                    self._files[track.final] = FileState(arrival.data, arrival.mtime_ns)
            self._agreed.pop(track.base, None)
            if track.theirs in self._theirs:
                self._agreed[track.theirs] = self._theirs[track.theirs]

    def _tracks(self) -> list[Track]:
        base, ours, theirs = (
            {name: blob for name, blob in side.items() if name not in self.held}
            for side in (self._base, self._ours, self._theirs)
        )
        here, there = renames(base, ours, self._content), renames(base, theirs, self._content)
        # A new name that the other side has given to another file is no rename, but a second text for that file.
        here, there = (
            {old: new for old, new in own.items() if new not in taken or other.get(old) == new}
            for own, other, taken in ((here, there, theirs), (there, here, ours))
        )
        names = (base | ours | theirs).keys() - {*here.values(), *there.values()}
        return [Track(name, here.get(name, name), there.get(name, name)) for name in sorted(names)]

    def _blobs(self, track: Track) -> tuple[str | None, str | None, str | None]:
        return self._base.get(track.base), self._ours.get(track.ours), self._theirs.get(track.theirs)

    def _is_removed(self, track: Track) -> bool:
        """Whether one side removed it and the other has left it alone."""
        old, ours, theirs = self._blobs(track)
        return bool(old) and {ours, theirs} == {old, None} and track.ours == track.theirs

    def _may_remove(self, tracks: list[Track]) -> bool:
        """Whether the removals are few, or a person has decided on them. Rejected ones are forgotten."""
        removed = [track.base for track in tracks if self._is_removed(track) and not self.folder.is_index(track.base)]
        rejected: list[str] = []
        for is_archive in (False, True) if removed else ():
            among = sum(
                name.startswith(ARCHIVE) == is_archive and not self.folder.is_index(name) for name in self._base
            )
            for is_ours in (True, False):
                names = [n for n in removed if (n.startswith(ARCHIVE), n not in self._ours) == (is_archive, is_ours)]
                if is_ours:
                    names = [name for name in names if self.folder.path_of(name) not in self._context.trashed()]
                if len(names) <= max(among * REMOVED_SHARE, 1):
                    continue
                key = short_id(self.folder.collection.root, str(self.base.generation), *names)
                if key not in self._context.decided:
                    paths = set(map(self.folder.path_of, names))
                    here = None if is_ours else [m for m in self._context.memories(self.folder) if m.path in paths]
                    self.findings.append(findings.removal(self.folder, key, names, among, here))
                elif key not in self._context.allowed:
                    rejected += names
        self._revive(rejected)
        return not self.findings

    def _rehooked(self, tracks: list[Track]) -> list[str]:
        """Return the files that one side has removed, and whose index lines the other has edited."""
        removed, found = {track.base for track in tracks if self._is_removed(track)}, []
        for index in filter(self.folder.is_index, self._base) if removed else ():
            for side in (self._ours, self._theirs):
                if index not in self.held and side.get(index, self._base[index]) != self._base[index]:
                    targets = merging.reworded_pointers(self._content(self._base[index]), self._content(side[index]))
                    names = (posixpath.join(posixpath.dirname(index), target) for target in targets)
                    found += [name for name in names if name in removed and name in side]
        return found

    def _revive(self, names: list[str]) -> None:
        """Forget that these were ever shared, so that they are new on the side that has them."""
        self._revived.update(names)
        self._base = {name: blob for name, blob in self._base.items() if name not in self._revived}

    def _arrival(self, track: Track, gone: set[str]) -> Arrival | None:
        old, ours, theirs = self._blobs(track)
        is_listing = self.folder.is_index(track.base) and bool(self._revived or self.moved)
        here, final = self.folder.path_of(track.ours) if ours else None, self.folder.path_of(track.final)
        if self._is_removed(track) and not (self.folder.is_index(track.base) and self._revived):
            return Arrival(here, None) if ours else None
        if theirs is None or (ours == theirs and here == final):
            return None
        if ours is None or ours == theirs or (ours == old and not is_listing):
            data = self._content(theirs)
        elif theirs == old and not is_listing:
            data = self._content(ours)
        else:
            data = self._merged(track.final, old, ours, theirs, gone)
        if ours and data == self._content(ours):
            return Arrival(here, final, data, self._files[track.ours].mtime_ns) if here != final else None
        mtime_ns = self._times_there().get(track.theirs) if data == self._content(theirs) else None
        return Arrival(here, final, data, mtime_ns)

    def _merged(self, name: str, old: str | None, ours: str, theirs: str, gone: set[str]) -> bytes:
        texts = self._content(old) if old else None, self._content(ours), self._content(theirs)
        if self.folder.is_index(name):
            start = posixpath.join(posixpath.dirname(name), "")
            near = {a.removeprefix(start): b.removeprefix(start) for a, b in self.moved.items()}
            moved = {a: b for a, b in near.items() if not (a.startswith(ARCHIVE) or b.startswith(ARCHIVE))}
            revived, left = ({n.removeprefix(start) for n in names} for names in (self._revived, gone))
            merged = merging.merge_index(
                *texts, merging.ListedFiles(moved, revived, left | (near.keys() - moved.keys()))
            )
            screen, stems = self._context.screen, held_stems(self.held)
            # A private line is not sent, so the other side's stays there.
            differences = [found for found in merged.differences if not screen.is_private(found.kept, texts[2], stems)]
        else:
            merged = (merging.merge_sections if self.folder.has_sections else merging.merge_note)(*texts)
            differences = merged.differences
        self.disagreements += [Disagreement(self.folder.collection.root, name, *found) for found in differences]
        return merged.data

    def _waits(self, track: Track, arrival: Arrival) -> bool:
        """Whether it is for a person to take. Once they have decided, what they make of the file is sent."""
        context, folder = self._context, self.folder
        if folder.collection.scope != Scope.USER and not is_instructions(context.plan, arrival.path):
            return False
        old, ours, theirs = self._blobs(track)
        key = short_id(context.source, folder.collection.root, *track[::2], old or "", theirs or "")
        if key not in context.decided:
            self.findings.append(findings.arrival(folder, context.source, key, arrival))
        elif ours != old or track.ours != track.base:
            self._agreed.pop(track.base, None)
            self._agreed |= {track.theirs: theirs} if theirs else {}
        return True

    def _times_there(self) -> dict[str, int]:
        """Return the mtimes that the files had where they were last changed, which git does not keep."""
        if self._times is None:
            self._times = {}
            for line in decode(self._tree.content(self._in_tree(TIMES))).split("\n"):
                seconds, _, name = line.partition(" ")
                with suppress(ValueError):
                    if 0 < int(seconds) < 2**32:
                        self._times[name] = int(seconds) * SECOND
        return self._times

    # What is sent.

    def is_shared(self, name: str) -> bool:
        """Whether this file is here, and free to travel."""
        return name in self._files and name not in self.held

    def may_quote(self, name: str, text: str) -> bool:
        """Whether lines that a file has or had are free to travel."""
        return name not in self.held and not self._context.screen.secrets(text, self._shared(name))

    def outgoing(self) -> Changes:
        """Return the files that differ from the other side's, by name. Those whose arrival waits are left out."""
        changes: Changes = {}
        stems = held_stems(self.held)
        touched = {self.folder.name_of(arrival.path) for arrival in self.arrivals}
        for name in sorted((self._files.keys() | self._agreed.keys()) - self.held.keys()):
            file, theirs = self._files.get(name), self._theirs.get(name)
            if self._agreed.get(name) != theirs or (name not in touched and file and self._ours[name] == theirs):
                continue
            if file and self.folder.is_index(name):
                data, has_secret = self._context.screen.without_held(file.data, self._shared(name), stems)
                self._private_lines += [name] * has_secret
                file = file._replace(data=data) if theirs or data or not file.data else None
            if (file and self._tree.blob_id(file.data)) != theirs:
                changes[name] = file
        return changes

    def times_after(self, changes: Changes, now_ns: int) -> FileState | None:
        """Return the file of mtimes, as it must be once these changes are sent."""
        times = self._times_there() | {name: file.mtime_ns or now_ns for name, file in changes.items() if file}
        left = (name for name in sorted(times) if changes.get(name, name in self._theirs))
        text = "".join(f"{times[name] // SECOND} {name}\n" for name in left)
        return FileState(text.encode()) if text else None

    def agreed_after(self, changes: Changes) -> dict[str, str]:
        """Return the blobs of the base, once the arrivals are in and these changes have been sent."""
        sent = {name: file and self._tree.blob_id(file.data) for name, file in changes.items()}
        return {name: blob for name, blob in {**self._agreed, **sent}.items() if blob}

    def all_held(self, incoming_only: bool) -> list[Held]:
        reasons = self.held | dict.fromkeys(self._private_lines, SECRET_LINES)
        names = sorted(name for name in reasons if name in self._theirs or not incoming_only)
        return [Held(self.folder.files.get(name) or self._in_tree(name), reasons[name]) for name in names]


def _is_taken(path: str) -> bool:
    """Whether something lies at the path, or a file stands in the place of one of its folders."""
    try:
        os.lstat(path)
    except FileNotFoundError:
        return False
    except OSError:
        pass
    return True
