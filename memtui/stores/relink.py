"""Turn every reference to one memory towards another, after a rename or a merge."""

import os
import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from memtui.errors import MemtuiError
from memtui.markdown.links import Reference, ReferenceKind, Resolver, folded, loose, references, stem, written_path
from memtui.memory import Collection, Memory
from memtui.plan import Plan
from memtui.stores.conflicts import conflict_in
from memtui.stores.files import readable_files, scan
from memtui.stores.index_draft import IndexDraft
from memtui.stores.instruction_files import is_instructions
from memtui.stores.link_targets import Pointers
from memtui.text import decode

if TYPE_CHECKING:
    from memtui.stores.folder import FolderStore


def relink(plan: Plan, store: "FolderStore", old: Memory, new: Memory) -> None:
    """Stage turning every reference to `old` towards `new`. Call this while `old` is still at its path."""
    paths = plan.memo(_files, store, old.collection)
    archive = store.archive(old.collection)
    pointers = plan.memo(Pointers, old.collection)
    file_name = os.path.basename(old.path)
    spellings = {loose(old.name or ""), loose(stem(old.path))}
    spelt_with = [spelling.split("-") for spelling in spellings if spelling]

    @cache
    def resolver(ending: Memory) -> Resolver:
        others = []
        for path in paths:
            if path not in (old.path, new.path) and not archive.holds(path):
                with suppress(MemtuiError):
                    others += store.staged(plan, old.collection, path)
        return Resolver([*others, ending])

    def spelling(reference: Reference, source: str, written: str) -> str | None:
        if reference.kind != ReferenceKind.WIKI:
            if old.path == new.path or not pointers.leads_to(reference, source, old.path):
                return None
            prefix, start = "", source
            if os.path.dirname(old.path) == os.path.dirname(new.path):  # the way there stays as it was written
                prefix, start = "".join(written.rpartition("/")[:2]), new.path
            plain = os.path.relpath(new.path, os.path.dirname(start))
            return prefix + (written_path(new.path, start) if reference.kind == ReferenceKind.MARKDOWN else plain)
        name = reference.target
        if loose(name.rpartition("/")[2]) not in spellings and loose(name) not in spellings:
            return None
        if resolver(old).named(name, source) != old:
            return None
        relative = os.path.relpath(new.path, new.root).replace(os.sep, "/")
        choices = [relative] if name.endswith(".md") else [new.name or "", relative.removesuffix(".md")]
        if old.path == new.path and name != old.name:
            choices.insert(0, name)  # it went by the file's name, which stays
        fitting = (choice for choice in choices if not re.search(r"[\[\]|#\n]", choice))
        return next((choice for choice in fitting if resolver(new).named(choice, source) == new), None)

    for source in paths:
        file = plan.file(source)
        data = file.data if file else b""
        lower = plan.memo(_folded, data)
        if "%" not in lower and not any(all(map(lower.__contains__, words)) for words in spelt_with):
            continue  # no spelling of the name is in it, and finding links is slow
        text = stored = decode(data)
        for reference in reversed(references(stored, bare=True)):
            start, end = reference.target_span
            if written := spelling(reference, source, stored[start:end]):
                opening = text[reference.span[0] : start].replace(file_name, os.path.basename(new.path))  # its title
                text = text[: reference.span[0]] + opening + written + text[end:]
        if text == stored:
            continue
        if conflict_in(source, stored):
            plan.note(f"{source} is an unresolved conflict, so it still points to {file_name}.")
        elif is_instructions(plan, source):
            plan.note(f"{source} holds standing instructions, so it still points to {file_name}.")
        else:
            plan.write(source, text, keep_mtime=True)
    if old.path != new.path:
        note_leftovers(plan, old)


def note_leftovers(plan: Plan, memory: Memory) -> None:
    """Tell the user of each index or hub that still names a file which is about to go."""
    pointers, name = plan.memo(Pointers, memory.collection), os.path.basename(memory.path)
    for source in pointers.lists:
        text = IndexDraft.of(plan, pointers, source).text_about(memory.path)
        if source != memory.path and memory.path in pointers.named(text, source):
            plan.note(f"{source} still mentions {name}. Reword that by hand.")


def _files(store: "FolderStore", collection: Collection) -> list[str]:
    """Return the files that may hold a link. Archived ones count, since they can come back."""
    return readable_files(scan(collection.root) | store.archive(collection).sources())


def _folded(data: bytes) -> str:
    return folded(decode(data))
