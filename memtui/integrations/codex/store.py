"""Codex's store: the one folder that it generates for all projects."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from glob import escape, glob
from stat import S_ISDIR
from typing import TYPE_CHECKING, Any

from memtui.config import Settings
from memtui.errors import MemtuiError, Unsupported
from memtui.integrations.codex import transcript_folders
from memtui.memory import Collection, Fields, Memory, Scope
from memtui.plan import Plan
from memtui.projects import real_folder
from memtui.stores.abilities import RestoreData
from memtui.stores.files import Stamp, is_inside, may_be, scan
from memtui.stores.sectioned import SectionedStore

if TYPE_CHECKING:
    from memtui.stores.sections import Document, Section

MACHINERY = ("instructions.md", "phase2_workspace_diff.md")


class CodexStore(SectionedStore):
    """Shows the sections of Codex's files, and pairs each change with a note so that Codex keeps it."""

    name = "codex"
    scopes = (Scope.PROJECT, Scope.USER)

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._home = real_folder(os.environ.get("CODEX_HOME") or "~/.codex")
        self._lock = os.path.join(self._home, "memories.lock")

    @property
    def _collection(self) -> Collection:
        return Collection(self.name, os.path.realpath(os.path.join(self._home, "memories")), Scope.USER, None)

    def search_paths(self) -> list[str]:
        return [os.path.join(self._home, "memories")]

    def collections(self, folders: list[str]) -> list[Collection]:
        return [collection for collection in [self._collection] if may_be(S_ISDIR, collection.root)]

    def live_sources(self, collection: Collection) -> dict[str, Stamp]:
        stamps = scan(collection.root, faults=True)
        return {path: stamp for path, stamp in stamps.items() if os.path.basename(path) not in MACHINERY}

    def derived(self, collection: Collection) -> Iterable[str]:
        from memtui.integrations.codex.files import NOTES

        return [path for path in self.live_sources(collection) if not _name(collection, path).startswith(NOTES)]

    def working_copies(self, collection: Collection) -> Iterable[str]:
        return glob(os.path.join(escape(self._home), "memories_*"))  # the database that it builds the files from

    def project_hints(self) -> Iterable[str]:
        return transcript_folders.hints(self._home)

    def resolve_hints(self, hints: list[str]) -> Iterable[str]:
        from memtui.integrations.codex.project_paths import lasting_home

        folders = {folder for hint in hints for folder in transcript_folders.folders_behind(hint)}
        return [folder for folder in folders if lasting_home(folder) == folder]

    def split(self, collection: Collection, path: str, text: str) -> list["Section"]:
        from memtui.integrations.codex import files

        return files.split(_name(collection, path), text)

    def describe(self, collection: Collection, path: str, section: "Section", mtime: float) -> dict[str, Any]:
        from memtui.integrations.codex import files

        return files.describe(_name(collection, path), section, mtime)

    def keeps_head(self, document: "Document", section: "Section") -> bool:
        return section.head.startswith("## ")  # the summary's fixed parts

    def create(self, plan: Plan, scope: str, homes: list[str], fields: Fields) -> Memory:
        from memtui.integrations.codex import notes

        collection = self._collection
        if not os.path.isdir(self._home):
            raise Unsupported(f"Codex is not set up here: {self._home} does not exist.")
        if not os.path.isdir(collection.root):
            plan.note("Codex reads notes only with `memories = true` under [features] in its config.toml.")
        plan.note("This is a note: Codex takes it into its memory when it next consolidates.")
        (made,) = self.staged(plan, collection, notes.add(plan, collection.root, homes[0] if homes else None, fields))
        return made

    def edit(self, plan: Plan, memory: Memory, fields: Fields) -> Memory:
        from memtui.integrations.codex import notes

        edited = super().edit(plan, memory, fields)
        if memory.key:
            notes.of_edit(plan, memory, edited)
        return edited

    def remove(self, plan: Plan, memory: Memory, successor: Memory | None = None) -> RestoreData:
        from memtui.integrations.codex import notes

        restore_data = super().remove(plan, memory)
        if not memory.key:
            plan.note("What Codex has already taken from a note stays in its MEMORY.md.")
            return restore_data
        path = notes.of_removal(plan, memory, successor)
        return restore_data | {"note": [path, plan.text(path)]}

    def restore(self, plan: Plan, memory: Memory, restore_data: RestoreData | None) -> Memory:
        if restore_data and "note" in restore_data:
            path, text = restore_data["note"]
            if plan.text(path) == text:
                plan.delete(path)
            elif plan.exists(path):
                plan.note(f"{path} has been edited, so it stays. It may still ask Codex to forget this.")
        return super().restore(plan, memory, restore_data)

    def write_lock(self, plan: Plan) -> AbstractContextManager[object]:
        from memtui.integrations.codex.lock import held

        root = self._collection.root
        return held(self._lock) if any(is_inside(edit.path, root) for edit in plan.files) else nullcontext()

    def busy(self, collection: Collection) -> str | None:
        from memtui.integrations.codex.lock import held

        try:
            with held(self._lock) if os.path.exists(self._lock) else nullcontext():
                return None
        except MemtuiError as error:
            return str(error)


def _name(collection: Collection, path: str) -> str:
    return path.removeprefix(os.path.join(collection.root, "")).replace(os.sep, "/")
