"""Turn the links to one file of a folder towards another, after a rename or a merge."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from memtui.errors import MemtuiError
from memtui.markdown.links import Reference, ReferenceKind, Resolver, loose, path_of, references, stem, written_path
from memtui.memory import Collection, Memory
from memtui.plan import Plan
from memtui.stores.conflicts import conflict_in
from memtui.stores.files import name_in, readable_files
from memtui.stores.instruction_files import is_instructions

if TYPE_CHECKING:
    from memtui.stores.markdown_folder.store import MarkdownFolderStore


def rewrite_files(
    plan: Plan, store: "MarkdownFolderStore", collection: Collection, old: Memory, change: Callable[[str, str], str]
) -> None:
    """Stage `change(path, text)` for each file. A note names those that must keep their link to `old`."""
    for path in plan.memo(_files, store, collection):
        stored = plan.text(path)
        if (text := change(path, stored)) == stored:
            continue
        if store.why_links_stay(collection, path) or conflict_in(path, stored) or is_instructions(plan, path):
            name = "A sensitive file" if store.is_sensitive(collection, name_in(collection, path)) else path
            plan.note(f"{name} has to stay as it is, so it still points to '{old.title}'.")
        else:
            plan.write(path, text, keep_mtime=True)


def repair_links(plan: Plan, store: "MarkdownFolderStore", old: Memory, new: Memory) -> None:
    """Stage new targets for the [[wiki links]] and Markdown links that mean `old`."""
    spellings = {loose(old.name or ""), loose(stem(old.path))}

    @cache
    def resolver() -> Resolver:
        others = []
        for path in plan.memo(_files, store, old.collection):
            if path != old.path and not store.archive(old.collection).holds(path):
                with suppress(MemtuiError):
                    others += store.staged(plan, old.collection, path)
        return Resolver([*others, old])

    def target(link: Reference, source: str) -> str | None:
        if link.kind == ReferenceKind.MARKDOWN:
            is_moved = old.path != new.path and path_of(link, source) == old.path
            return written_path(new.path, source) if is_moved else None
        folder, _, name = link.target.rpartition("/")
        if (
            link.kind != ReferenceKind.WIKI
            or loose(name) not in spellings
            or resolver().named(link.target, source) != old
        ):
            return None
        # A file's name can differ from the name that it was made from, and a slash in a link means a folder.
        is_by_title = link.target == old.name and (store.links_by_title or old.name != stem(old.path))
        if is_by_title and new.name and not re.search(r"[\[\]|#/\n]", new.name):
            return new.name
        if old.path == new.path and loose(name) == loose(stem(old.path)):
            return None  # it goes by the file's name, which stays
        written = name_in(new.collection, new.path) if folder else os.path.basename(new.path)
        return written if name.endswith(".md") else written.removesuffix(".md")

    def repaired(source: str, text: str) -> str:
        for link in reversed(references(text)):
            if written := target(link, source):
                text = text[: link.target_span[0]] + written + text[link.target_span[1] :]
        return text

    rewrite_files(plan, store, old.collection, old, repaired)


def _files(store: "MarkdownFolderStore", collection: Collection) -> list[str]:
    """Return the files that may hold a link. Archived ones count, since they can come back."""
    return readable_files(store.sources(collection))
