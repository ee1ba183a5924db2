"""HarnMem's store: its records and digests, with a collection for each shard."""

import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import Conflict, MemtuiError
from memtui.file_state import FileState, read_file
from memtui.integrations.harnmem.config import config_for, why_closed
from memtui.integrations.harnmem.layout import USER, Layout, shard_of
from memtui.markdown.links import stem
from memtui.memory import Collection, Fields, Memory, MemoryKind, Predicate, Scope, Status
from memtui.plan import Plan
from memtui.stores.abilities import Diagnosable, Portable, RestoreData, Writable
from memtui.stores.files import BLOCKED, INDEX, Stamp, json_file, json_object, scan, stamp_of
from memtui.stores.folder import free_path, kept_file, restore_data_for, take_file
from memtui.text import decode, encode

if TYPE_CHECKING:
    from memtui.integrations.harnmem.lifecycle import Lifecycle
    from memtui.integrations.harnmem.records import Record

ANY_SHARD = "this-project"
SYMLINK = "it is a symlink, and HarnMem would not notice a change to the file behind it."


class HarnMemStore(Writable, Portable, Diagnosable):
    """Reads HarnMem's files, and changes them as HarnMem itself would."""

    name = "harnmem"
    holds = frozenset({"name", "description", "type", "tags", "body", "pinned"})
    scopes = (Scope.PROJECT, Scope.USER)
    trips_on_bom = "HarnMem"
    archives_itself = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.layout = Layout()

    def search_paths(self) -> list[str]:
        return [self.layout.root, self.layout.path("memories"), self.layout.projects]

    def collections(self, folders: list[str]) -> list[Collection]:
        return self.layout.collections(folders)

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        """Return the stamps of a shard's records and digests.

        VERSION and usage.json hold no memories, but a change to them changes what we say about each.
        """
        stamps = scan(collection.root, deep=False, faults=True)
        stamps |= scan(self.layout.digests(collection), deep=False, faults=True)
        stamps.pop(collection.root + os.sep + INDEX, None)  # derived, and no agent reads it
        return stamps | {path: stamp for path in (self.layout.version, self.layout.usage) if (stamp := stamp_of(path))}

    def derived(self, collection: Collection) -> Iterable[str]:
        return scan(self.layout.digests(collection), deep=False)

    def is_served_in(self, project: str) -> bool:
        return config_for(project).enabled

    def why_closed(self, project: str) -> str | None:
        return why_closed(project)

    def working_copies(self, collection: Collection) -> Iterable[str]:
        return [self.layout.path(name) for name in ("digests", "index", "state", "trash")]

    def archive_beside(self, collection: Collection) -> str | None:
        return None

    def archive_base(self, collection: Collection) -> str:
        return self.layout.digests(collection)  # records have HarnMem's own archive

    def refilled(self, restore_data: RestoreData, memory: Memory, file: FileState) -> RestoreData:
        return restore_data_for(file)

    def watched(self, collection: Collection) -> list[tuple[str, bool]]:
        return [
            (folder, False) for folder in (collection.root, self.layout.digests(collection)) if os.path.isdir(folder)
        ]

    def project_hints(self) -> Iterable[str]:
        return [path for entry in self.layout.registry().values() for path in entry.paths]

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        return hints

    def context(self, collection: Collection, paths: list[str]) -> dict[str, Any]:
        newer, usage = self.layout.newer(), _usage(self.layout.usage, stamp_of(self.layout.usage))
        return {
            path: {"newer": newer, "sensitive": self._cites_sensitive(collection, path)}
            if self._is_digest(path) or self.archive(collection).holds(path)
            else {"newer": newer, "usage": usage.get(stem(path))}
            for path in paths
        }

    def read(self, collection: Collection, path: str, context: Any = None) -> list[Memory]:
        return [] if path in (self.layout.version, self.layout.usage) else super().read(collection, path, context)

    def parse(self, collection: Collection, path: str, text: str, mtime: float, context: Any) -> list[Memory]:
        from memtui.integrations.harnmem import records

        if self._is_digest(path):
            context = context or self.context(collection, [path])[path]
            values = records.read_digest(records.Record(text), mtime) | {"sensitive": context["sensitive"]}
        else:
            context = context or {"newer": self.layout.newer()}
            values = records.read(text, mtime, json_object(context.get("usage")))
            values["id"] = records.memory_id(stem(path))
        values["readonly"] = context["newer"] or values["readonly"] or (SYMLINK if os.path.islink(path) else None)
        return [self.memory(collection, path, **values)]

    def trashed(self, collections: list[Collection]) -> list[Memory]:
        stamps = scan(self.layout.path("trash"), deep=False)
        if not stamps:
            return []
        from memtui.integrations.harnmem.lifecycle import named_shard
        from memtui.integrations.harnmem.records import memory_id

        known, found = {collection.root: collection for collection in collections}, []
        for path, stamp in stamps.items():
            with suppress(MemtuiError, OSError):
                shard = named_shard(_record_at(path))
                collection = self.layout.collection(shard or USER, None)
                day, _, record_id = stem(path).partition("-")
                for memory in self.read(known.get(collection.root, collection), path) if record_id else ():
                    moved = _moved_at(day, stamp[0] / 1e9)
                    found.append(memory._replace(id=memory_id(record_id), modified=moved, status=Status.TRASHED))
        return found

    def editable(self, memory: Memory) -> frozenset[str]:
        return frozenset({"body"}) if memory.kind == MemoryKind.DIGEST else self.holds

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.harnmem import records
        from memtui.integrations.harnmem.lifecycle import place

        collection, name = self.layout.collection_for(homes) if homes else (self.layout.collection(USER, None), "")
        keys = place(collection) | ({"project_name": name} if name else {})
        record_id, text = records.new(fields, keys, config_for(collection.home).max_body_bytes)
        path = os.path.join(collection.root, f"{record_id}.md")
        self._lifecycle(plan).write(path, text)
        return self.staged(plan, collection, path)[0]

    def mark_sensitive(self, plan: Plan, memory: Memory) -> Memory:
        self._lifecycle(plan).update(memory.path, {"sensitive": True})
        return self.staged(plan, memory.collection, memory.path)[0]

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.integrations.harnmem import records

        lifecycle, values = self._lifecycle(plan), records.checked(fields, config_for(memory.home).max_body_bytes)
        if fields._replace(pinned=None).given():
            values["updated"] = records.now()
        if memory.kind == MemoryKind.DIGEST:
            plan.write(memory.path, records.rewrite(plan.text(memory.path), values, fields.body))
        else:
            lifecycle.update(memory.path, values, fields.body)
            if "updated" in values:
                lifecycle.mention_digests(memory.collection, memory.path)
        return self.staged(plan, memory.collection, memory.path)[0]

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData | None:
        lifecycle = self._lifecycle(plan)
        if memory.kind == MemoryKind.DIGEST:  # HarnMem's trash takes only records
            return take_file(plan, memory.path)
        if successor and self._is_record(plan, successor):
            lifecycle.merge(memory.path, successor.path)
        lifecycle.forget(memory.collection, memory.path)
        lifecycle.mention_digests(memory.collection, memory.path)
        return None

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        from memtui.integrations.harnmem.lifecycle import named_shard

        lifecycle, path = self._lifecycle(plan), memory.path
        if restore_data is not None:
            path = free_path(plan, path)
            plan.put(path, kept_file(restore_data))
            if memory.kind != MemoryKind.DIGEST:
                lifecycle.write(path, plan.text(path))  # which lists it
        elif not plan.exists(path):
            raise Conflict(f"'{memory.title}' was moved or removed by someone else in the meantime.")
        elif memory.readonly:
            raise MemtuiError(f"'{memory.title}' cannot be changed: {memory.readonly}")
        elif self.layout.shard_holding(path):
            lifecycle.activate(path)
        elif not named_shard(lifecycle.record(path)):
            raise MemtuiError(f"The header of {path} names no project to restore it to.")
        else:
            path = os.path.join(memory.root, os.path.basename(path).partition("-")[2])
            lifecycle.bring_back(memory.path, path)
        return self.staged(plan, memory.collection, path)[0]

    def retire(self, plan: Plan, memory: Memory, successor: Memory | None) -> bool:
        if not all(self._is_record(plan, each) for each in (memory, successor or memory)):
            return False
        lifecycle = self._lifecycle(plan)
        if successor:
            lifecycle.supersede(memory.path, successor.path)
        else:
            lifecycle.archive(memory.path)
        lifecycle.mention_digests(memory.collection, memory.path)
        return True

    def link(self, plan: Plan, source: Memory, predicate: str, target: Memory, present: bool) -> bool:
        if predicate not in (Predicate.ABOUT, Predicate.SUPERSEDES) or not all(
            self._is_record(plan, end) for end in (source, target)
        ):
            return False
        lifecycle = self._lifecycle(plan)
        if predicate == Predicate.ABOUT:
            lifecycle.set_member(source.path, "links", target.path, present)
        elif present:
            plan.note(f"'{target.title}' is now superseded, so HarnMem no longer offers it to agents.")
            self.retire(plan, target, source)
        else:
            if lifecycle.record(target.path).text("superseded_by") == stem(source.path):
                lifecycle.activate(target.path)
            lifecycle.set_member(source.path, "supersedes", target.path, False)
        return True

    def collection_named(self, name: str, project: str | None) -> Collection | None:
        if name != "memory" or self.layout.newer():
            return None
        return self.layout.collection_for([project])[0] if project else self.layout.collection(USER, None)

    def portable_text(self, collection: Collection, data: bytes) -> bytes:
        """Return a record with a placeholder for its shard.

        For a project with no remote, that name comes from the project's path.
        """
        return _with_shard(data, shard_of(collection), ANY_SHARD)

    def local_text(self, collection: Collection, data: bytes) -> bytes:
        return _with_shard(data, ANY_SHARD, shard_of(collection))

    def carries(self, collection: Collection, path: str) -> bool:
        folder, name = os.path.split(path)
        return folder == collection.root and name.endswith(".md") and name != INDEX

    def bookkeep(self, plan: Plan) -> None:
        edits = [edit for edit in plan.files if os.path.basename(edit.path) != INDEX]
        if ours := [(shard, edit) for edit in edits if (shard := self.layout.shard_holding(edit.path))]:
            from memtui.integrations.harnmem.bookkeeping import announce

            announce(self.layout, plan, ours)

    def _lifecycle(self, plan: Plan) -> "Lifecycle":
        from memtui.integrations.harnmem.lifecycle import Lifecycle

        return Lifecycle(self.layout, plan)

    def _is_digest(self, path: str) -> bool:
        return path.startswith(self.layout.path("digests", ""))

    def _is_record(self, plan: Plan, memory: Memory) -> bool:
        """Return whether it is one of HarnMem's records, and one that we can change."""
        is_ours = (memory.store, memory.kind, memory.readonly) == (self.name, MemoryKind.MEMORY, None)
        return is_ours and plan.exists(memory.path)

    def _cites_sensitive(self, collection: Collection, digest: str) -> bool:
        """Return whether a digest may cite a sensitive record.

        A summary can repeat what a sensitive record says, even one that is in the trash by now.
        """
        try:
            cited = set(_record_at(digest).items("sources"))
            paths = [os.path.join(collection.root, f"{os.path.basename(source)}.md") for source in cited]
            trash = scan(self.layout.path("trash"), deep=False, faults=True)
            if BLOCKED in trash.values():
                return True
            paths += [path for path in trash if stem(path).partition("-")[2] in cited]
            return any(_record_at(path).sensitive for path in paths)
        except (MemtuiError, OSError, ValueError):
            return True


def _with_shard(data: bytes, old: str, new: str) -> bytes:
    line = rf"""(?m)^(project: *["']?){re.escape(old)}(?=["']?\r?$)"""
    return encode(re.sub(line, lambda match: match[1] + new, decode(data), count=1))


@lru_cache(maxsize=1)
def _usage(path: str, stamp: Stamp | None) -> dict[str, Any]:
    """Return the content of usage.json. All shards share the file, so it is parsed once for each stamp."""
    return json_file(path)


def _record_at(path: str) -> "Record":
    from memtui.integrations.harnmem.records import stored

    file = read_file(path)
    return stored(decode(file.data) if file else "")


def _moved_at(day: str, ctime: float) -> float:
    """Return when a record was trashed.

    A trashed file's name gives the day. Its ctime gives the hour too, unless the file was copied since.
    """
    with suppress(ValueError, OverflowError):
        if time.strftime("%Y%m%d", time.localtime(ctime)) != day:
            return time.mktime(time.strptime(day, "%Y%m%d"))
    return ctime
