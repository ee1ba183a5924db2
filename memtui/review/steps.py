"""The steps that a fix is made of. They are plain data, name memories by id, and know how to stage themselves."""

import os
import re
from contextlib import nullcontext, suppress
from typing import Any

from msgspec import field

from memtui.changes import trash
from memtui.changes.history.changes import Change
from memtui.changes.history.deleted_folders import restore_collection
from memtui.changes.history.revert import revert_changes
from memtui.changes.transfer import Destination
from memtui.errors import Conflict, MemtuiError
from memtui.invisible import stripped
from memtui.memory import Collection, Fields, Memory, Status
from memtui.review.folder_merge import copy_notes, merge_folders
from memtui.review.merge_metadata import keeping_hooks
from memtui.review.span_steps import NewHome, SpanStep, home_of
from memtui.review.sync_steps import SyncStep
from memtui.review.workspace import BaseStep, Phase, Workspace
from memtui.secrets import redact_likely
from memtui.storage.records import Records
from memtui.stores import parking
from memtui.stores.abilities import Diagnosable, require

REPEAT = Records[list[dict[str, Any]]]("repeat")  # by memory id: the turns in which the user said it again


class Create(BaseStep, frozen=True):
    """Add a memory, and record any turn that it was learnt from."""

    to: Destination
    fields: Fields
    provenance: dict[str, Any] | None = None

    def stage(self, on: Workspace) -> None:
        on.wrote(on.editor.create(on.plan, *self.to, self.fields), self.provenance)


class CreateBeside(BaseStep, frozen=True):
    """Create a memory in the store, scope and project of another."""

    memory: str
    fields: Fields

    def stage(self, on: Workspace) -> None:
        other = on.memories[self.memory]
        Create(Destination(other.store, other.scope, other.project), self.fields).stage(on)


class Edit(BaseStep, frozen=True):
    """Change a memory's fields, and record any turn that they were learnt from."""

    memory: str
    fields: Fields
    provenance: dict[str, Any] | None = None

    def stage(self, on: Workspace) -> None:
        on.wrote(on.editor.edit(on.plan, on.memories[self.memory], self.fields), self.provenance)


class Replace(BaseStep, frozen=True):
    """Replace a path or a link wherever it stands whole."""

    memory: str
    old: str
    new: str

    def stage(self, on: Workspace) -> None:
        pattern = re.escape(self.old)
        if not self.old.startswith("["):
            pattern = rf"(?<![\w.-])(?<![^.]/){pattern}(?![\w/-]|\.\w)"
        on.edit(self.memory, on.reworded(self.memory, lambda text: re.sub(pattern, lambda _: self.new, text)))


class Redact(BaseStep, frozen=True):
    """Replace the likely secrets in a memory by placeholders."""

    memory: str

    def stage(self, on: Workspace) -> None:
        on.edit(self.memory, on.reworded(self.memory, redact_likely))


class RemoveHidden(BaseStep, frozen=True):
    """Remove the characters that a person cannot see from a file, or from a memory in a database."""

    collection: Collection = field(name="shelf")  # as stored
    path: str
    memory: str | None = None

    def stage(self, on: Workspace) -> None:
        is_text = self.path.lower().endswith((".md", ".markdown"))
        if is_text:
            on.plan.write(self.path, stripped(on.plan.text(self.path)))
        seen = on.memories.get(self.memory or "")
        if seen and not (is_text and seen.key):  # a header may spell them as escapes
            now = on.editor.current(on.plan, seen)
            texts = {name: getattr(now, name) for name in ("name", "description", "body")}
            clean: dict[str, Any] = {name: stripped(text) for name, text in texts.items() if text}
            on.wrote(on.editor.edit(on.plan, now, Fields(**clean, tags=tuple(map(stripped, now.tags)))))


class RepairHeader(BaseStep, frozen=True):
    """Rewrite a header that its tool misreads. It fails unless the result is sound and says what it said."""

    memory: str

    def stage(self, on: Workspace) -> None:
        def meaning(memory: Memory) -> tuple[object, ...]:
            return memory.name, (memory.description or "").split(), memory.type, memory.tags, memory.body

        old = on.editor.current(on.plan, on.memories[self.memory])
        text = on.plan.text(old.path)
        on.plan.write(
            old.path, require(on.editor.stores[old.store], Diagnosable).repair_header(old, text), keep_mtime=True
        )
        new = on.editor.current(on.plan, old)
        if on.plan.text(old.path) == text or new.problem or meaning(new) != meaning(old):
            raise MemtuiError(f"The header of {old.path} needs repair by hand.")


class Link(BaseStep, frozen=True):
    """Add or remove a link between two memories."""

    memory: str
    predicate: str
    target: str
    present: bool

    def stage(self, on: Workspace) -> None:
        on.editor.link(on.plan, on.memories[self.memory], self.predicate, on.memories[self.target], self.present)


class RemoveIndexLine(BaseStep, frozen=True):
    """Trash a dead or a doubled line. The first line of a file takes over what only its second said."""

    memory: str

    def stage(self, on: Workspace) -> None:
        line = on.memories[self.memory]
        listed = line._replace(path=os.path.normpath(os.path.join(line.root, line.key.partition(":")[2])))
        hooks = keeping_hooks(on.editor, on.plan, listed) if line.status == Status.DOUBLED_LINE else nullcontext()
        with suppress(Conflict), hooks:  # the line may have gone with another dead link on it
            on.editor.trash(on.plan, line)


class RemoveLock(BaseStep, frozen=True):
    """Delete a lock file, if it is still stale."""

    collection: Collection = field(name="shelf")  # as stored
    path: str

    def stage(self, on: Workspace) -> None:
        on.plan.require(self.path)
        store = require(on.editor.stores[self.collection.store], Diagnosable)
        if self.path in store.stale_locks(self.collection):  # it may have been taken since
            on.plan.delete(self.path)


class Removal(BaseStep, frozen=True):
    """A step after which a memory is no longer active."""

    phase = Phase.REMOVE
    memory: str
    successor: str | None = None

    def take(self, on: Workspace) -> tuple[Memory, Memory | None]:
        """Return the memory, and its successor if links can be turned there."""
        memory, successor = on.memories.pop(self.memory), on.memories.get(self.successor or "")
        beside = successor and (successor.store, successor.root) == (memory.store, memory.root)
        return memory, successor if beside else None


class Trash(Removal, frozen=True):
    """Move a memory to the trash. With a successor it is a spare copy, whose links and hook go there."""

    moved: bool = False  # its text lives on elsewhere, so writing it again does not count as coming back

    def stage(self, on: Workspace) -> None:
        memory, successor = self.take(on)
        with keeping_hooks(on.editor, on.plan, successor) if successor else nullcontext():
            on.editor.trash(on.plan, memory, successor, moved=self.moved)


class Merge(Removal, frozen=True):
    """Retire a memory in favour of its successor, and turn its links there."""

    combined: bool = False  # the successor holds its text, and so takes its hook too

    def stage(self, on: Workspace) -> None:
        if self.combined and on.memories[self.memory].sensitive and not on.memories[self.successor or ""].sensitive:
            raise MemtuiError("One of them is marked sensitive, and the combined text would lose that mark.")
        memory, successor = self.take(on)
        if successor is None:
            on.editor.trash(on.plan, memory, moved=True)
            return
        with keeping_hooks(on.editor, on.plan, successor) if self.combined else nullcontext():
            on.editor.retire(on.plan, memory, successor)


class Archive(Removal, frozen=True):
    """Move a memory to its collection's archive."""

    def stage(self, on: Workspace) -> None:
        on.editor.archive(on.plan, *self.take(on))


class Fold(Removal, frozen=True, kw_only=True):
    """Archive a memory whose text has moved, and turn its links to where that went."""

    home: str | NewHome

    def stage(self, on: Workspace) -> None:
        memory, _ = self.take(on)
        home = home_of(on, memory, self.home)
        with keeping_hooks(on.editor, on.plan, home) if home and isinstance(self.home, str) else nullcontext():
            on.editor.archive(on.plan, memory, home, merged=True)


class Park(BaseStep, frozen=True):
    """Move these entries of a folder's index to its second index."""

    phase = Phase.PARK
    collection: Collection = field(name="shelf")  # as stored
    entries: tuple[str, ...]

    def stage(self, on: Workspace) -> None:
        parking.park(on.plan, on.editor.stores[self.collection.store], self.collection, self.entries)


class AddToIndex(BaseStep, frozen=True):
    """List a memory in its index, or bring its parked line back."""

    phase = Phase.LIST
    memory: str

    def stage(self, on: Workspace) -> None:
        memory = on.memories.get(self.memory)  # another decision may have removed it
        if memory and memory.parked:
            parking.unpark(on.plan, on.editor.stores[memory.store], memory)
        elif memory and not on.editor.add_to_index(on.plan, memory):
            raise MemtuiError(f"The index has no room for '{memory.title}' in the part that loads.")


class MergeFolders(BaseStep, frozen=True):
    """Move all of one collection into another."""

    phase = Phase.MOVE
    source: Collection
    target: Collection
    leaves_link: bool = True

    def stage(self, on: Workspace) -> None:
        merge_folders(on.plan, on.editor.stores[self.source.store], self.source, self.target, self.leaves_link)


class CopyNotes(BaseStep, frozen=True):
    """Copy memory files from a folder that is no collection."""

    phase = Phase.MOVE
    paths: tuple[str, ...]
    target: Collection

    def stage(self, on: Workspace) -> None:
        copy_notes(on.plan, on.editor.stores[self.target.store], self.paths, self.target)


class RemoveEmptyHeadings(BaseStep, frozen=True):
    """Remove a file's headings that have nothing under them."""

    collection: Collection = field(name="shelf")  # as stored
    path: str

    def stage(self, on: Workspace) -> None:
        store = require(on.editor.stores[self.collection.store], Diagnosable)
        text = store.without_empty_headings(on.plan.text(self.path))
        on.plan.write(self.path, text, keep_mtime=True)


class RestoreFolder(BaseStep, frozen=True):
    """Bring a deleted folder back from the history."""

    root: str

    def stage(self, on: Workspace) -> None:
        restore_collection(on.editor, on.plan, self.root)


class Keep(BaseStep, frozen=True):
    """Leave what someone else wrote as it is."""

    def stage(self, on: Workspace) -> None:
        pass


class Revert(BaseStep, frozen=True):
    """Take back what someone else wrote, and keep whatever came after it."""

    phase = Phase.MARK
    change: Change

    def stage(self, on: Workspace) -> None:
        trashed = trash.contents(on.plan.state, on.editor.stores, [self.change.collection])
        revert_changes(on.editor, on.plan, [self.change], trashed)


Writing = Create | CreateBeside | Edit | Replace | Redact | RemoveHidden | RepairHeader | Link
OnFolder = Park | RemoveLock | MergeFolders | CopyNotes | RemoveEmptyHeadings | RestoreFolder
Other = Keep | Revert | SyncStep
Step = Writing | SpanStep | OnFolder | Trash | Merge | Archive | Fold | RemoveIndexLine | AddToIndex | Other
