"""What people and dreams ask for, staged in a plan, in the same way for every store."""

import os
from collections.abc import Callable
from typing import Any

from memtui.changes import archive, trash
from memtui.changes.leftover_warnings import note_copies
from memtui.changes.merge import merge
from memtui.changes.moved_links import follow_move
from memtui.changes.trash import Trashed
from memtui.errors import Conflict, MemtuiError, Unsupported, UsageError
from memtui.identity import annotations, ids
from memtui.memory import INDEX_FAULTS, PREDICATES, Fields, Link, Memory, MemoryKind, Scope
from memtui.plan import Plan
from memtui.stores.abilities import Indexed, Writable, require
from memtui.stores.archive import ARCHIVED, COPY_TITLE
from memtui.stores.contract import Store
from memtui.stores.files import is_inside
from memtui.text import readable, trimmed

CONTENT = ("name", "description", "type", "tags", "body")


class EditConflict(Conflict):
    """Someone else changed the same field or line. `theirs` is the memory as it stands."""

    def __init__(self, theirs: Memory, field: str) -> None:
        super().__init__(f"The {field} of '{theirs.title}' was changed by someone else in the meantime.")
        self.theirs, self.field = theirs, field


class Editor:
    """Stages changes to memories in a plan, through each memory's own store. It writes nothing."""

    def __init__(self, stores: dict[str, Store], homes_of: Callable[[str], list[str]]) -> None:
        self.stores, self._homes_of = stores, homes_of

    def current(self, plan: Plan, seen: Memory, *, archived_too: bool = False) -> Memory:
        """Return a memory that was read earlier, as it stands now. Raises if it is gone or cannot be changed."""
        found = None if seen.kind == MemoryKind.UNREADABLE else self.stores[seen.store].current(plan, seen)
        reason = (found or seen).readonly
        if reason and not (archived_too and reason == ARCHIVED):
            raise Unsupported(f"'{seen.title}' cannot be changed: {reason}")
        known = ids.registered(plan, seen.id)
        if found is None or (known and (known.gone or (known.path, known.key) != (seen.path, seen.key))):
            raise Conflict(f"'{seen.title}' was changed or removed by someone else in the meantime.")
        return annotations.annotated(plan, found._replace(id=seen.id))._replace(
            project=seen.project,
            index_line=seen.index_line,
            unindexed=seen.unindexed,
            parked=seen.parked,
            loads=seen.loads,
        )

    def unchanged(self, plan: Plan, seen: Memory) -> Memory:
        """Return the memory as it stands, for a decision that rests on its content.

        Any change up to the apply is a conflict.
        """
        now = self.current(plan, seen)
        if field := _changed_field(seen, now):
            raise EditConflict(now, field)
        if not seen.key:
            plan.require(seen.path)
        return now

    def _to_remove(self, plan: Plan, seen: Memory) -> Memory:
        """Return the memory as it stands. It must still say what the user saw, unless this plan changed its file."""
        is_edited = not seen.key and plan.changes(plan.followed(seen.path))
        now = self.current(plan, seen, archived_too=True)
        if not is_edited and now.status not in INDEX_FAULTS and _changed_field(seen, now):
            raise Conflict(f"'{seen.title}' was changed by someone else in the meantime, so it stays.")
        return now

    def _writable(self, memory: Memory) -> Writable:
        return require(self.stores[memory.store], Writable)

    def create(
        self, plan: Plan, store_name: str, scope: str, project: str | None, fields: Fields, *, sensitive: bool = False
    ) -> Memory:
        """Stage a new memory, and return it as it will be."""
        store = require(self.stores[store_name], Writable)
        if store.scopes and scope not in store.scopes:  # one that has none says why itself
            raise Unsupported(f"{store.label} cannot take a new memory in the {scope} scope.")
        fields = _cleaned(store, fields._replace(name=fields.name or ""))
        if fields.tags and "tags" not in store.holds:
            raise Unsupported(f"{store.label} has no tags.")
        native_pin = "pinned" in store.holds and fields.pinned
        homes = self._homes_of(project) if project and scope != Scope.USER else []
        made = store.create(plan, scope, homes, fields._replace(pinned=native_pin or None))
        if sensitive and not made.sensitive:
            made = store.mark_sensitive(plan, made)
        made = ids.attach(plan, ids.with_new_id(plan, made))
        if fields.pinned and not made.pinned:
            annotations.annotate(plan, made, pinned=True)
        return annotations.annotated(plan, made)._replace(project=project if made.home else None)

    def edit(self, plan: Plan, seen: Memory, fields: Fields) -> Memory:
        """Apply what differs from `seen`, merged with whatever someone else has changed since."""
        store = self.stores[seen.store]
        wanted = _cleaned(store, _differences(seen, fields))
        ours = wanted.pinned or annotations.annotation(plan, seen).get("pinned")
        if wanted.pinned is not None and ours and (seen.readonly or "pinned" not in store.editable(seen)):
            annotations.annotate(plan, seen, pinned=wanted.pinned)
            seen, wanted = seen._replace(pinned=wanted.pinned), wanted._replace(pinned=None)
        if not wanted.given():
            return seen
        now = self.current(plan, seen)
        if refused := [field for field in wanted.given() if field not in store.editable(now)]:
            raise Unsupported(f"This entry of {store.label} has no {refused[0].replace('_', ' ')} to change.")
        changes = _differences(now, _rebased(seen, now, wanted))
        if not changes.given():
            return now
        edited = ids.attach(plan, require(store, Writable).edit(plan, now, changes)._replace(id=now.id))
        note_copies(plan, store, now, edited)
        changes_folder = os.path.dirname(edited.path) != os.path.dirname(now.path)
        if edited.path != now.path and (changes_folder or store.archive(now.collection).sources()):
            # This is for other collections, and for escaped header paths.
            follow_move(plan, store, now.collection, now.path, edited.path)
        return annotations.annotated(plan, edited)._replace(project=seen.project)

    def trash(self, plan: Plan, seen: Memory, successor: Memory | None = None, *, moved: bool = False) -> None:
        """Stage a memory's move to the trash.

        With a successor this is a merge: what pointed at the memory now points there.
        """
        now, store = self._to_remove(plan, seen), self._writable(seen)
        restore_data = (
            archive.discard(plan, store, now) if store.in_archive(now) else store.remove(plan, now, successor)
        )
        note_copies(plan, store, now, successor)
        if restore_data is not None:
            trash.put(plan, now, restore_data, unwanted=not (successor or moved))

    def hand_over(self, plan: Plan, seen: Memory, successor: Memory) -> Memory:
        """Trash a memory that has moved. Its successor takes its id and our links, and it gets a new id."""
        now = self.current(plan, seen)
        restore_data = self._writable(now).remove(plan, now)
        if restore_data is None:
            return successor  # in the tool's own trash it keeps its id
        left, ours = ids.with_new_id(plan, now), annotations.annotation(plan, now)
        trash.put(plan, left, restore_data)
        annotations.annotate(plan, left, **ours)
        annotations.annotate(plan, now, **annotations.annotation(plan, successor) | ours)
        ids.detach(plan, successor)
        return annotations.annotated(plan, ids.attach(plan, successor._replace(id=now.id)))

    def retire(self, plan: Plan, seen: Memory, successor: Memory) -> bool:
        """Stage the end of a merged memory: superseded where its store can (True), otherwise trashed."""
        native = self._writable(seen).retire(plan, self.current(plan, seen), successor)
        if not native:
            self.trash(plan, seen, successor)
        return native

    def archive(self, plan: Plan, seen: Memory, successor: Memory | None = None, *, merged: bool = False) -> Memory:
        """Stage archiving a memory, and return it as it will be.

        A store that can supersede uses the successor. If the memory was `merged` into that, its links turn there too.
        """
        now, store = self._to_remove(plan, seen), self._writable(seen)
        if store.in_archive(now):
            return now
        note_copies(plan, store, now, successor)
        if store.retire(plan, now, successor) or (successor and store.retire(plan, now, None)):
            return self.current(plan, seen)
        return _moved(plan, seen, archive.put(plan, store, now, successor if merged else None))

    def archive_copy(self, plan: Plan, memory: Memory) -> None:
        """Stage an archived copy of a memory that is about to lose some of its text."""
        store = self._writable(memory)
        if store.archives_itself:
            fields = Fields(COPY_TITLE.format(memory.title), memory.description, memory.type, body=memory.body)
            copy = self.archive(plan, self.create(plan, store.name, memory.scope, memory.project, fields))
        else:
            copy = ids.attach(plan, ids.with_new_id(plan, archive.put_copy(plan, store, memory)))
        plan.put_record(archive.COPIES, copy.id, memory.id)

    def archive_all(self, plan: Plan, memories: list[Memory]) -> list[Memory]:
        """Stage archiving several memories, and return them as they will be."""
        # Entries go before the files that they may link to, and of identical ones the last, so that no key shifts.
        ordered = sorted(memories, key=lambda seen: (len(seen.key), seen.key), reverse=True)
        done = {seen.id: self.archive(plan, seen) for seen in ordered}
        return [done[seen.id] for seen in memories]

    def restore(self, plan: Plan, item: Trashed) -> Memory:
        """Bring back a memory from a trash or, given one that is only inactive, make it active."""
        store, memory = self._writable(item.memory), item.memory
        if memory.home and is_inside(memory.root, memory.home) and not os.path.isdir(memory.home):
            raise MemtuiError(
                f"'{memory.title}' was in {memory.home}, which is gone. Run memtui once in its new place."
            )
        if item.restore_data is not None and not trash.take(plan, item):
            raise Conflict(f"'{memory.title}' is no longer in the trash.")
        if not store.in_archive(memory):
            back = store.restore(plan, memory, item.restore_data)
        elif item.restore_data is not None:
            back = archive.put_back(plan, store, memory, item.restore_data)
        else:
            back = archive.restore(plan, store, self.current(plan, memory, archived_too=True))
        return _moved(plan, memory, back)

    def restore_all(self, plan: Plan, items: list[Trashed]) -> list[Memory]:
        """Restore several, the last archived first, so that lines which they shared come back as they were."""
        ordered = sorted(items, key=lambda item: -archive.order(plan, item.memory))
        done = {item.memory.id: self.restore(plan, item) for item in ordered}
        return [done[item.memory.id] for item in items]

    def add_to_index(self, plan: Plan, seen: Memory) -> bool:
        """List an unindexed memory in its index. False: it would not fit what the agent loads."""
        store = self.stores[seen.store]
        return isinstance(store, Indexed) and store.add_to_index(plan, self.current(plan, seen))

    def link(self, plan: Plan, source: Memory, predicate: str, target: Memory, present: bool = True) -> None:
        """Stage adding or removing a link: in the store if it can hold it, else in our own records."""
        if predicate not in PREDICATES:
            raise UsageError(f"A link is one of: {', '.join(PREDICATES)}.")
        if source.id == target.id or source.project != target.project:
            raise MemtuiError("A link joins two different memories of one project.")
        link = Link(predicate, target.id)
        own = [Link(*kept) for kept in annotations.annotation(plan, source).get("links", ())]
        native = link not in own and source.store == target.store and not source.readonly
        if native and self._writable(source).link(plan, self.current(plan, source), predicate, target, present):
            return
        others = [kept for kept in own if kept != link]
        annotations.annotate(plan, source, links=[*others, link] if present else others)


def _moved(plan: Plan, old: Memory, new: Memory) -> Memory:
    """Stage that a memory keeps its id in a new place, and return it as it will be there."""
    return annotations.annotated(plan, ids.attach(plan, new._replace(id=old.id, project=old.project)))


def _changed_field(seen: Memory, now: Memory) -> str | None:
    return next((field for field in CONTENT if getattr(now, field) != getattr(seen, field)), None)


def _differences(memory: Memory, fields: Fields) -> Fields:
    given = fields.given()
    if "body" in given:
        given["body"] = trimmed(readable(given["body"]))
    return Fields(
        **{name: value for name, value in given.items() if (value or None) != (getattr(memory, name) or None)}
    )


def _rebased(seen: Memory, now: Memory, wanted: Fields) -> Fields:
    rebased: dict[str, Any] = {}
    for field, value in wanted.given().items():
        base, theirs = getattr(seen, field), getattr(now, field)
        if theirs not in (base, value):
            value = merge(base, value, theirs) if field == "body" else None
            if value is None:
                raise EditConflict(now, field)
        rebased[field] = value
    return Fields(**rebased)


def _cleaned(store: Store, fields: Fields) -> Fields:
    given: dict[str, Any] = {
        name: readable(value) if isinstance(value, str) else value for name, value in fields.given().items()
    }
    for name in given.keys() & {"name", "description", "type", "index_line"}:
        given[name] = given[name].strip() if name != "index_line" else given[name].rstrip()
    if "tags" in given:
        given["tags"] = tuple(dict.fromkeys(filter(None, (readable(tag).strip() for tag in given["tags"]))))
    if "body" in given:
        given["body"] = trimmed(given["body"])
    if any("\0" in value for value in given.values() if isinstance(value, str)):
        raise UsageError("The text holds NUL bytes, so it is not UTF-8 text (UTF-16, perhaps).")
    if given.get("name") == "":
        raise UsageError("A memory needs a name.")
    if given.get("type") and store.types and given["type"] not in store.types:
        raise UsageError(f"The type in {store.label} is one of: {', '.join(store.types)}.")
    return Fields(**given)
