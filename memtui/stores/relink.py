"""Turn every reference to one memory towards another, after a rename or a merge."""

import os
import re
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from memtui.errors import MemtuiError
from memtui.markdown.header import cut
from memtui.markdown.links import Reference, Resolver, loose, path_of, references, stem, written_path
from memtui.memory import Memory
from memtui.plan import MAX_FILE_BYTES, Plan
from memtui.stores.files import scan
from memtui.text import decode

if TYPE_CHECKING:
    from memtui.stores.folder import FolderStore

HEADER_LINKS = re.compile(r"^[ \t]*(?:superseded_by|supersedes|relates_to):(.*(?:\n[ \t]*- .*)*)", re.M)


def readable_files(root: str) -> list[str]:
    return [path for path, stamp in scan(root).items() if stamp[2] <= MAX_FILE_BYTES and os.access(path, os.R_OK)]


def relink(plan: Plan, store: "FolderStore", old: Memory, new: Memory) -> None:
    """Call this while `old` is still at its path."""
    paths = plan.memo(readable_files, old.root)
    file_name = os.path.basename(old.path)
    spellings = {loose(old.name or ""), loose(stem(old.path))}
    spelt_with = [spelling.split("-") for spelling in spellings if spelling]

    @cache
    def resolver(ending: Memory) -> Resolver:
        others = []
        for path in paths:
            if path not in (old.path, new.path):
                with suppress(MemtuiError):
                    others += store.staged(plan, old.shelf, path)
        return Resolver([*others, ending])

    def spelling(reference: Reference, source: str) -> str | None:
        if reference.kind != "wiki":
            if (
                old.path == new.path
                or not reference.target.endswith(file_name)
                or path_of(reference, source) != old.path
            ):
                return None
            written = written_path(new.path, source)
            return written if reference.kind == "markdown" else os.path.relpath(new.path, os.path.dirname(source))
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
        data = file.data if (file := plan.file(source)) else b""
        lower = plan.memo(_folded, data)
        if "%" not in lower and not any(all(map(lower.__contains__, words)) for words in spelt_with):
            continue  # no spelling of the name is in it, and finding links is slow
        text = stored = decode(data)
        for reference in sorted([*references(stored), *_in_header(stored)], key=lambda found: -found.span[0]):
            if written := spelling(reference, source):
                start, end = reference.target_span
                text = text[:start] + written + text[end:]
        if text != stored:
            plan.write(source, text, keep_mtime=True)


def _folded(data: bytes) -> str:
    return decode(data).casefold()


def _in_header(text: str) -> list[Reference]:
    """File names under keys such as `superseded_by`."""
    if "supersede" not in text and "relates_to" not in text:
        return []
    opening, header, _, _ = cut(text)
    return [
        Reference("code", name[0], name[0], name.span(), name.span())
        for value in HEADER_LINKS.finditer(text, len(opening), len(opening + header))
        for name in re.compile(r"(?<![\w./-])(?<!\[\[)[\w./-]+\.md\b").finditer(text, *value.span(1))
    ]
