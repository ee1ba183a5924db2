"""Compare one collection with its newest versions, and record what differs."""

import json
import os
import time
from contextlib import suppress

from memtui.changes.history import current_contents
from memtui.changes.history.current_contents import Contents
from memtui.changes.history.deleted_folders import DELETED_FOLDERS, DeletedFolder, mount_of
from memtui.changes.history.external_deletes import ExternalDeletes
from memtui.changes.history.old_versions import entry_content, memories_in
from memtui.changes.history.own_writes import OwnWrites
from memtui.changes.history.versions import DELETED, OUTSIDE, UNSEEN, Place, Version, VersionKind, Versions, digest_of
from memtui.changes.journal import PEOPLE
from memtui.errors import EXPECTED
from memtui.file_state import FileState
from memtui.identity import ids
from memtui.identity.entry_matching import most_alike
from memtui.identity.matching import TOGETHER_SECONDS, is_gone
from memtui.memory import Collection, Memory, gist
from memtui.registry import INSTRUCTION_STORES
from memtui.storage.state import State
from memtui.stores.contract import Storage, Store
from memtui.stores.files import Stamp
from memtui.text import readable

SETTLED_NS = 2_000_000_000  # until then, a second write could get the same stamp


class VersionRecorder:
    """Records one collection's new versions. Make it within the write lock, so that the journal and the disk agree."""

    def __init__(self, versions: Versions, state: State, store: Store, collection: Collection) -> None:
        self._versions, self._state, self._store, self._collection = versions, state, store, collection
        self._now = time.time()
        self._news: list[Version] = []
        self._entries: list[Memory] = []
        db, place = versions.db, [collection.store, collection.root]
        db.execute(
            "INSERT OR IGNORE INTO shelves (store, root, shelf) VALUES (?, ?, ?)", [*place, json.dumps(collection)]
        )
        query = "SELECT id, operation, stamps FROM shelves WHERE store = ? AND root = ?"
        self._id, self._operation, stamps = db.execute(query, place).fetchone()
        self._first = stamps is None
        self._stamps: dict[str, list[int]] = json.loads(stamps or "{}")
        self._heads = {(v.path, v.key): v for v in versions.where("shelf = ? AND replaced IS NULL", self._id)}

    def record(self, fingerprint: bytes, own_writes: OwnWrites) -> int:
        """Record what has changed, and return how many changes were someone else's.

        A collection that is away or unreadable is left as last seen.
        """
        try:
            stamps = self._store.sources(self._collection) | current_contents.attachments(self._store, self._collection)
        except EXPECTED:
            return 0
        contents, read = self._read(stamps)
        is_there = os.path.exists(self._collection.root)
        if is_there == (fingerprint == DELETED):
            return 0
        paths = {path for path in stamps if readable(path) == path} | {path for path, _ in self._heads}
        for write in own_writes.in_collection(self._store, self._collection, paths, self._operation):
            self._take(write.before, write.owners_before, OUTSIDE, write.time)
            self._take(write.after, write.owners_after, write.actor, write.time)
        for path, key in self._heads:
            if key and path in read:
                contents.setdefault((path, key), None)
            elif path not in stamps and is_gone(path):
                contents[path, key] = None
        owners = ids.owners(self._state, self._collection.root)
        self._take(contents, owners, OUTSIDE, self._now)
        self._versions.name_owners(owners, self._id)
        ExternalDeletes(self._versions, self._state, self._store, self._collection).follow(self._news)
        if self._collection.store not in INSTRUCTION_STORES:  # those come and go with a branch
            self._note_deleted_folder(is_there)
        if read and self._store.storage is Storage.DATABASE and not self._keep_entries():
            read.clear()
        settled = time.time_ns() - SETTLED_NS
        kept = {p: s for p, s in stamps.items() if (p in read and s[0] < settled) or self._stamps.get(p) == list(s)}
        is_settled = len(kept) == len(stamps) or not is_there
        (operation,) = self._state.db.execute("SELECT coalesce(max(id), 0) FROM operations").fetchone()
        self._versions.db.execute(
            "UPDATE shelves SET shelf = ?, fingerprint = ?, operation = ?, stamps = ? WHERE id = ?",
            [json.dumps(self._collection), fingerprint if is_settled else b"", operation, json.dumps(kept), self._id],
        )
        if is_there:
            update = "UPDATE shelves SET missing = NULL, mount = ? WHERE id = ?"
            self._versions.db.execute(update, [mount_of(self._collection.root), self._id])
        return len(self._news)

    def _note_deleted_folder(self, is_there: bool) -> None:
        """Record it if others have just deleted all that the collection held before."""
        if not any(version.kind == VersionKind.DELETED for version in self._news):
            return
        archive, lately = self._store.archive(self._collection), self._now - TOGETHER_SECONDS
        by_others = "shelf = ? AND kind = 'deleted' AND actor = ? AND noted > ?"
        deleted = self._versions.where(by_others, self._id, OUTSIDE, lately)
        just_now = {new.id for new in self._news}
        deletions = [old.id for old in deleted if old.id in just_now or self._heads.get((old.path, old.key)) == old]
        # The agent may have begun anew before this scan, even under some of the old names.
        rewritten = {new.id for new in self._news if new.kind in (VersionKind.CREATED, VersionKind.EDITED)}
        notes = (head for head in self._heads.values() if head.digest and not archive.holds(head.path))
        left = [head for head in notes if not current_contents.is_attachment(self._store, self._collection, head.path)]
        is_emptied = len(deletions) > 1 and rewritten.issuperset(head.id for head in left)
        if not is_there or (
            is_emptied and self._store.storage is Storage.TEXT and not any(map(self._carries_on, left))
        ):
            deletions += [new.id for new in self._news if new.kind == VersionKind.EDITED]
            self._state.keep(
                DELETED_FOLDERS, {self._collection.root: DeletedFolder(self._collection, self._now, deletions)}
            )

    def _carries_on(self, version: Version) -> bool:
        """Return whether a memory's file still says much of what it said, as after a merge of the others into it."""
        previous = self._versions.numbered(version.previous)
        if not (version.owner and previous and previous.digest):
            return False
        sides = ((side.path, "", self._versions.content(side)) for side in (previous, version))
        old, new = (
            "".join(map(gist, memories_in(self._state, self._store, self._collection, *side))) for side in sides
        )
        return most_alike(old, {"": new}) is not None

    def _read(self, stamps: dict[str, Stamp]) -> tuple[Contents, set[str]]:
        """Return the content of the sources that changed, and which of them could be read."""
        contents: Contents = {}
        read, by_entry = set(), self._store.storage is Storage.DATABASE
        for path, stamp in stamps.items():
            if self._stamps.get(path) != list(stamp) and readable(path) == path:
                with suppress(*EXPECTED):
                    if by_entry:
                        self._entries += self._store.read(self._collection, path)
                    else:
                        contents |= current_contents.text_now(
                            self._store, self._collection, path, (path, "") in self._heads
                        )
                    read.add(path)
        return contents | {(entry.path, entry.key): entry_content(entry) for entry in self._entries}, read

    def _take(self, contents: Contents, owners: dict[str, str], actor: str, latest: float) -> None:
        """Add a version for each place that differs. `owners` says which memory is in a file, where that is known."""
        changed: Contents = {}
        displaced: dict[str, Place] = {}  # by id, the memories that have left their file
        for place, content in contents.items():
            head = self._heads.get(place)
            if head and head.digest and head.owner and (not content or owners.get(place[0], head.owner) != head.owner):
                displaced[head.owner], changed[place] = place, content
            elif (head.digest != (content and digest_of(content.data))) if head else content:
                changed[place] = content
        arriving = {place: owners.get(place[0], "") for place, content in changed.items() if content}
        renamed = {place: displaced.pop(owner) for place, owner in arriving.items() if owner in displaced}
        # Where either side has no known owner, the text has to tell.
        known = {*renamed, *renamed.values()}
        rest = {place: content for place, content in changed.items() if place not in known}
        guessed = self._renames(rest, ours=actor != OUTSIDE).items()
        renamed |= {new: old for new, old in guessed if not (arriving[new] and self._heads[old].owner)}
        origins = {place: self._heads.pop(old) for place, old in renamed.items()}
        for place in displaced.values():
            if changed[place]:  # another has its name
                self._add(place, None, actor, latest, None, None)
        for place, content in changed.items():
            if content or place in self._heads:  # else it was renamed
                self._add(place, content, actor, latest, origins.get(place), arriving.get(place))

    def _add(
        self,
        place: Place,
        content: FileState | None,
        actor: str,
        latest: float,
        source: Version | None,
        owner: str | None,
    ) -> None:
        head = self._heads.get(place)
        previous = source or head
        moment, noted = latest, self._now if actor == OUTSIDE else latest
        if actor == OUTSIDE and content and content.mtime_ns and (written := content.mtime_ns / 1e9) < latest:
            moment = written if not previous or written > previous.time else latest
        # What was there before history began is no news, even in a collection that we only now learn of.
        # Nor are the instructions that a project came with.
        came_with_it = self._versions.is_new or (actor == OUTSIDE and self._collection.store in INSTRUCTION_STORES)
        early = self._first and (moment < self._versions.start or (not head and came_with_it))
        digest = self._versions.keep_text(content.data) if content else None
        if source:
            kind = VersionKind.RENAMED
        elif not content:
            kind = VersionKind.DELETED
        elif head and head.digest:
            kind = VersionKind.EDITED
        elif early and actor == OUTSIDE:
            kind = VersionKind.FOUND
        else:
            kind = VersionKind.CREATED
            previous = self._past_of(owner, head, digest)
        owner = owner or (previous.owner if previous else None)
        for old in filter(None, (head, source)):
            self._versions.replace(old, noted)
        is_news = (
            actor not in PEOPLE
            and not early
            and not current_contents.is_attachment(self._store, self._collection, place[0])
        )
        news = UNSEEN if is_news else 0
        mtime, mode = (content.mtime_ns, content.mode) if content else (None, None)
        follows = previous and previous.id
        self._heads[place] = version = self._versions.add(
            Version(0, self._id, *place, kind, moment, actor, noted, news, follows, digest, mtime, mode, None, owner)
        )
        if news and actor == OUTSIDE:
            self._news.append(version)

    def _past_of(self, owner: str | None, head: Version | None, digest: bytes | None) -> Version | None:
        """Return the version that a new file carries on: that of a memory which comes back, or was moved here."""
        if last := self._versions.last_of(owner):
            return last if last.collection == self._id else self._versions.last_of(owner, "digest NOT NULL")
        if head and not (owner and head.owner):  # only the same text tells that it is no other file with that name
            deleted = self._versions.numbered(head.previous)
            return head if deleted and deleted.digest == digest else None
        return None

    def _renames(self, changed: Contents, *, ours: bool) -> dict[Place, Place]:
        """Return new files, with the removed file that each one carries on."""
        gone = [place for place, content in changed.items() if content is None and not place[1]]
        new = [place for place in changed if gone and not ((head := self._heads.get(place)) and head.digest)]
        if not new or (ours and len(gone) == len(new) == 1):
            return dict(zip(new, gone, strict=False))
        # A move to the archive or back can change the file's links, so its text would not tell.
        by_origin = {self._origin(place): place for place in gone}
        moved = {place: by_origin.pop(self._origin(place)) for place in new if self._origin(place) in by_origin}
        by_text: dict[object, list[Place]] = {}
        for place in by_origin.values():
            by_text.setdefault(self._essence(place, self._versions.content(self._heads[place])), []).append(place)
        for place in new:
            if place not in moved and (same := by_text.get(self._essence(place, changed[place]))):
                moved[place] = same.pop()
        return moved

    def _origin(self, place: Place) -> Place:
        """Return where an archived file came from, or else the place itself."""
        archive = self._store.archive(self._collection)
        path, is_entry = archive.origin(place[0]) if archive.holds(place[0]) else (place[0], False)
        return place if is_entry else (path, place[1])

    def _essence(self, place: Place, content: FileState | None) -> object:
        memories = memories_in(self._state, self._store, self._collection, *place, content)
        return tuple(map(gist, memories)) or (content and content.data)

    def _keep_entries(self) -> bool:
        """Keep what would bring each entry back. False: the database could not be read this time."""
        db, query = self._versions.db, "SELECT path, key, kept FROM keepsakes WHERE shelf = ?"
        known = {(path, key): json.loads(kept)[0] for path, key, kept in db.execute(query, [self._id])}
        stale = [m for m in self._entries if known.pop((m.path, m.key), None) != json.loads(json.dumps(m._asdict()))]
        db.executemany(
            "DELETE FROM keepsakes WHERE shelf = ? AND path = ? AND key = ?", [(self._id, *p) for p in known]
        )
        with suppress(*EXPECTED):
            for memory, restore_data in current_contents.entry_restore_data(
                self._state, self._store, self._collection.root, stale
            ):
                kept = json.dumps([memory._asdict(), restore_data])
                db.execute("REPLACE INTO keepsakes VALUES (?, ?, ?, ?)", [self._id, memory.path, memory.key, kept])
            return True
        return False
