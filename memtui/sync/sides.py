"""One folder as it is here, as it is on the other side, and as both last agreed on it."""

import os
import posixpath
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from memtui.changes.purge.eraser import Eraser
from memtui.errors import MemtuiError
from memtui.file_state import FileState, read_file
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.review.finding import Source
from memtui.storage.state import State
from memtui.stores.conflicts import conflict_in
from memtui.stores.files import is_inside
from memtui.sync import merging
from memtui.sync.archive_origins import HELD_ORIGIN, ArchiveOrigins
from memtui.sync.folders import ARCHIVE, SyncedFolder
from memtui.sync.merge_bases import Base
from memtui.sync.own_removals import OwnRemovals
from memtui.sync.remote_tree import OWN_FILES, RECORDS, Changes, Tree
from memtui.sync.renames import continued, renames
from memtui.sync.screening import Screen
from memtui.text import PURGED, decode, encode

RENAMED = "its text has moved to a file that is held back"
HALF_PURGED = f"only one side has purged something from it. Purge that on both, or take out the word {PURGED}"


class ExchangeContext(NamedTuple):
    """What the exchanges of one run share."""

    state: State
    tree: Tree
    source: Source
    plan: Plan  # never applied
    decided: Container[str]  # findings' ids
    accepted: Container[str]  # those of them that were not rejected
    own_removals: OwnRemovals
    memories: Callable[[SyncedFolder], list[Memory]]
    screen: Screen
    origins: ArchiveOrigins
    eraser: Eraser  # of the texts that were purged here
    purged_lines: Callable[[], list[str]]  # of the entries that were purged here
    read_synced: Callable[[str], bytes | None]  # a blob in the remote's history


class Track(NamedTuple):
    """The names of one file."""

    base: str
    ours: str
    theirs: str
    final: str


class Sides:
    """Each side is its files' blobs, by name. Raises MemtuiError or OSError if the folder cannot take part."""

    def __init__(self, context: ExchangeContext, folder: SyncedFolder, base: Base | None) -> None:
        self.context, self.folder, self._tree = context, folder, context.tree
        self.held: dict[str, str] = {}  # why, by name: these are neither sent nor received
        self.notes: list[str] = []
        self.revived: set[str] = set()  # one side removed or archived them, and they stay
        self.stored: dict[str, bytes] = {}  # as on the disk
        self.files = dict(self._read())
        self.ours = {name: self._tree.blob_id(file.data) for name, file in self.files.items()}
        self._contents = {self.ours[name]: file.data for name, file in self.files.items()}
        entries = self._tree.folders.get(folder.name, {})
        self.theirs = {name: entry.blob for name, entry in entries.items() if self._concerns(name)}
        self.recorded = base if base and base.folder == folder.name else self._first_base()
        self.base = {name: blob for name, blob in self.recorded.files.items() if self._concerns(name)}
        if context.source is Source.IMPORT:  # its base comes from the archive, and may name anything
            self.base = {name: blob for name, blob in self.base.items() if self._is_known(blob)}
        self._forget_if_missing()
        self._hold_back()
        self._hold_former_names()
        self._hold_with_origins()

    def content(self, blob: str) -> bytes:
        """Return a version of a file. One that is not on this machine comes without what was purged here."""
        if blob not in self._contents:
            data = self._tree.read(blob) if self._tree.has(blob) else self.context.read_synced(blob) or b""
            eraser = self.context.eraser
            self._contents[blob] = encode(eraser.text(decode(data))) if eraser.texts else data
        return self._contents[blob]

    def censor(self, blob: str, data: bytes) -> None:
        """Read one of the other side's versions as this text from now on."""
        self._contents[blob] = data

    def erased_id(self, blob: str | None) -> str:
        """Return the id of a version without what was purged here, which stays the same once that is sent."""
        return self._tree.blob_id(self.content(blob)) if blob and self.context.eraser.texts else blob or ""

    def is_erased(self, name: str) -> bool:
        """Return whether the other side's text of a file holds something that was purged here."""
        return name in self.theirs and self.erased_id(self.theirs[name]) != self.theirs[name]

    def erasures(self) -> Changes:
        """Return the other side's own files without what was purged here, which may go whatever else waits."""
        if not (eraser := self.context.eraser).texts:
            return {}
        entries = self._tree.folders.get(self.folder.name, {})
        names = (name for name in self.theirs if not entries[name].refusal and self.is_erased(name))
        changes: Changes = {name: FileState(self.shared(name)) for name in names}
        if eraser.holds(records := decode(self._tree.content(self.in_tree(RECORDS)))):
            changes[RECORDS] = FileState(encode(eraser.text(records)))
        return changes

    def shared(self, name: str) -> bytes:
        """Return the other side's text of a file, or nothing."""
        return self.content(self.theirs[name]) if name in self.theirs else b""

    def in_tree(self, name: str) -> str:
        """Return a file's path in the tree."""
        return f"{self.folder.name}/{name}"

    def blobs(self, track: Track) -> tuple[str | None, str | None, str | None]:
        """Return a file's blobs in the base, here and on the other side."""
        return self.base.get(track.base), self.ours.get(track.ours), self.theirs.get(track.theirs)

    def is_removed(self, track: Track) -> bool:
        """Return whether one side removed it and the other has left it alone."""
        old, ours, theirs = self.blobs(track)
        return bool(old) and {ours, theirs} == {old, None} and track.ours == track.theirs

    def revive(self, names: Iterable[str]) -> None:
        """Forget that these were ever shared, so that they are new on the side that has them."""
        for name in names:
            self.revived.add(name)
            self.base.pop(name, None)

    def keep_active(self, name: str) -> None:
        """Note that an edit has beaten this file's archiving, so that its index line stays too."""
        self.revived.add(name)
        self.notes.append(f"{self.folder.path_of(name)} stays active: one machine archived it, and another edited it.")

    def tracks(self) -> list[Track]:
        """Return a track for each file that is not held, and revive those that an edit keeps from going."""
        base, ours, theirs = (
            {name: blob for name, blob in side.items() if name not in self.held}
            for side in (self.base, self.ours, self.theirs)
        )
        here, there = renames(base, ours, self.content), renames(base, theirs, self.content)
        # A new name that the other side has given to another file is no rename, but a second text for that file.
        here, there = (
            {old: new for old, new in own.items() if new not in taken or other.get(old) == new}
            for own, other, taken in ((here, there, theirs), (there, here, ours))
        )
        names = sorted((base | ours | theirs).keys() - {*here.values(), *there.values()})
        tracks = [Track(n, here.get(n, n), there.get(n, n), here.get(n) or there.get(n, n)) for n in names]
        removed = {track.base for track in tracks if self.is_removed(track)}
        rehooked = self._rehooked() if removed or here or there else set()
        self.revive(removed & rehooked)
        return [self._unarchived(track, rehooked) for track in tracks]

    def _unarchived(self, track: Track, rehooked: Container[str]) -> Track:
        """Return the track with its live name, if one side archived the file while the other edited it."""
        if track.base.startswith(ARCHIVE) or track.ours.startswith(ARCHIVE) == track.theirs.startswith(ARCHIVE):
            return track
        old, ours, theirs = self.blobs(track)
        name, blob = (track.theirs, theirs) if track.ours.startswith(ARCHIVE) else (track.ours, ours)
        if not blob or (blob == old and track.base not in rehooked):
            return track
        self.keep_active(name)
        return track._replace(final=name)

    def _rehooked(self) -> set[str]:
        """Return the files whose index lines a side that has them has edited."""
        found: set[str] = set()
        for index in filter(self.folder.is_index, self.base.keys() - self.held.keys()):
            for side in (self.ours, self.theirs):
                if side.get(index, self.base[index]) != self.base[index]:
                    targets = merging.reworded_pointers(self.content(self.base[index]), self.content(side[index]))
                    found |= {posixpath.join(posixpath.dirname(index), target) for target in targets} & side.keys()
        return found

    def _read(self) -> Iterator[tuple[str, FileState]]:
        for name, path in self.folder.files.items():
            try:
                if file := read_file(path):
                    self.stored[name] = file.data
                    yield name, file._replace(data=self.folder.store.portable_text(self.folder.collection, file.data))
            except (MemtuiError, OSError):
                self.held[name] = "it cannot be read, or is over the limit of 8 MB"

    def _is_known(self, blob: str) -> bool:
        return blob in self._contents or self._tree.has(blob) or self.context.read_synced(blob) is not None

    def _concerns(self, name: str) -> bool:
        return name not in OWN_FILES and (self.folder.is_live or name.startswith(ARCHIVE))

    def _first_base(self) -> Base:
        """A file that is an old version of the remote's, as in a restored backup, has not been changed here."""
        differing = ((name, blob) for name, blob in self.ours.items() if self.theirs.get(name) != blob)
        old = {name: blob for name, blob in differing if self.theirs and self._tree.once_held(self.in_tree(name), blob)}
        return Base(self.folder.name, old, [])

    def _forget_if_missing(self) -> None:
        """A folder that is gone comes back. On another drive it waits, since that may only be unmounted."""
        root, project = self.folder.collection.root, self.folder.project
        if os.path.isdir(root) or all(name.startswith(ARCHIVE) for name in self.base):
            return
        if not any(is_inside(root, os.path.realpath(near)) for near in (os.path.expanduser("~"), project) if near):
            raise MemtuiError("it is missing, perhaps with its drive. Nothing of it is removed elsewhere")
        self.notes.append(f"{root} was missing here, which is no deletion: its files arrive again.")
        self.base = {name: blob for name, blob in self.base.items() if name in self.ours}
        self.recorded = self.recorded._replace(records=[], declined={})

    def _hold_back(self) -> None:
        entries, spellings = self._tree.folders.get(self.folder.name, {}), set()
        for name in (self.base | self.ours | self.theirs).keys() - self.held.keys():
            ours, theirs, old = self.ours.get(name), self.theirs.get(name), self.base.get(name)
            if ours == theirs:
                continue
            why = self.folder.refusal(name) or (entries[name].refusal if name in entries else None)
            if not why and ours is None:
                spelling = name if sys.platform == "linux" else name.casefold()
                why = "its place is taken" if spelling in spellings or _is_taken(self.folder.path_of(name)) else None
                spellings.add(spelling)
            if not why and ours and ours != old:
                why = self.context.screen.why_held(self.folder, name, self.files[name], self.shared(name))
            if not why and theirs and theirs != old and conflict_in(name, decode(self.content(theirs))):
                why = "the other side's text is an unresolved conflict"
            # Without a base, both texts would go whole into a conflict, and one of them holds what was purged.
            if not (why or old) and ours and theirs and self._marks(ours) != self._marks(theirs):
                why = HALF_PURGED
            if why:
                self.held[name] = why

    def _hold_with_origins(self) -> None:
        """What was archived before a mark was set does not have that mark."""
        origins, folder, held = self.context.origins, self.folder, {}
        for name, blob in self.ours.items():
            if name not in self.held and blob not in (self.theirs.get(name), self.base.get(name)):
                place = folder.collection, folder.path_of(name)
                is_held = any(folder.name_of(path) in self.held for path in origins.paths(*place))
                if why := HELD_ORIGIN if is_held else origins.why_held(*place):
                    held[name] = why
        if held:
            self.held |= held
            self._hold_former_names()

    def _marks(self, blob: str) -> int:
        return self.content(blob).count(encode(PURGED))

    def _hold_former_names(self) -> None:
        """The other machines would take a rename for a deletion, if only the old name's removal reached them."""
        if new := [self.files[name].data for name in self.held if name in self.files and name not in self.base]:
            for name in (self.base.keys() & self.theirs.keys()) - self.ours.keys() - self.held.keys():
                if not self.folder.is_index(name) and continued(self.content(self.base[name]), new):
                    self.held[name] = RENAMED


def _is_taken(path: str) -> bool:
    """Whether something lies at the path, or a file stands in the place of one of its folders."""
    try:
        os.lstat(path)
    except FileNotFoundError:
        return False
    except OSError:
        pass
    return True
