"""Keeping Markdown and header links right when a file moves, so that a move back gives the same bytes."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from memtui.markdown.header import cut
from memtui.markdown.links import COMMENT, DESTINATION, FENCE, SCHEME, read_path, written_path
from memtui.memory import Collection, grouped, short_id
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.stores.conflicts import conflict_in
from memtui.stores.contract import Store
from memtui.stores.files import is_index, is_inside, readable_files
from memtui.stores.instruction_files import is_instructions
from memtui.stores.markdown_folder.store import MarkdownFolderStore
from memtui.text import readable

SPELLINGS = Records[list[str | None]]("link-spellings")  # how a file's links to another were written, if not plainly
MARKDOWN_PATH = re.compile(rf"{FENCE}|{COMMENT}|`[^`\n]++`|\]{DESTINATION}", re.M)
HEADER_LINKS = re.compile(r"^[ \t]*(?:superseded_by|supersedes|relates_to):(.*(?:\n[ \t]*- .*)*)", re.M)
HEADER_PATH = re.compile(r"(?<![\w./%~-])(?<!\[\[)[\w./%~-]+\.md\b")


class PathLink(NamedTuple):
    """A path as a text spells it, and where."""

    start: int
    written: str
    in_header: bool

    def plainest(self, source: str, target: str) -> str:
        written = written_path(target, source)
        return re.sub(r"[^\w./%-]", lambda odd: quote(odd[0]), written) if self.in_header else written


class Backlinks:
    """Which files of a project's collections link to which path. A plan reads each version of a file once."""

    def __init__(self, store: Store, collection: Collection) -> None:
        folders = [collection.home] if collection.home and os.path.isabs(collection.home) else []
        collections = [collection, *(other for other in store.collections(folders) if other.home == collection.home)]
        by_root = {one.root: one for one in collections}
        self._unread = [path for one in by_root.values() for path in readable_files(store.sources(one))]
        self._sources: dict[str, set[str]] = {}
        self._last: tuple[Plan | None, int] = None, 0  # a plan, and how many of its writes have been read
        self.indexes: set[str] = set()  # every step changes them, so they are searched rather than parsed

    def to(self, plan: Plan, target: str) -> set[str]:
        """Return the files that may link to this path, but for the indexes."""
        written = plan.written[self._last[1] if self._last[0] is plan else 0 :]
        self._last = plan, len(plan.written)
        for path in self._unread + written:
            if is_index(path):
                self.indexes.add(path)
            elif path.endswith((".md", ".markdown")):
                for link in _links(plan.text(path)):
                    self._sources.setdefault(read_path(link.written, path), set()).add(path)
        self._unread = []
        return self._sources.get(target, set())


def follow_move(plan: Plan, store: Store, collection: Collection, old: str, new: str) -> None:
    """Stage new links in and to a file that is staged at `new`, and is leaving `old`."""
    if plan.followed(new) == new:  # the file behind a symlink has not moved
        plan.write(new, rebased(plan, plan.text(new), old, new, {old: new}), keep_mtime=True)
    backlinks, archive = plan.memo(Backlinks, store, collection), store.archive(collection)
    sources = set(backlinks.to(plan, old))
    for path in backlinks.indexes:
        # The store cuts an archived file from its indexes, which a longer path would only grow.
        is_cut = is_inside(path, collection.root) and archive.holds(new) and not isinstance(store, MarkdownFolderStore)
        if not is_cut and os.path.basename(old) in unquote(plan.text(path)):
            sources.add(path)
    for source in sorted(sources - {old, new}):
        if is_instructions(plan, source):
            plan.note(f"{source} holds standing instructions, so it still points to {os.path.basename(old)}.")
        elif isinstance(store, MarkdownFolderStore) and store.why_links_stay(collection, source):
            plan.note(f"{source} is read-only, so it still points to {os.path.basename(old)}.")
        elif (text := plan.text(source)) and not conflict_in(source, readable(text)):
            plan.write(source, rebased(plan, text, source, source, {old: new}), keep_mtime=True)


def rebased(plan: Plan, text: str, source: str, destination: str, moves: dict[str, str] | None = None) -> str:
    """Return the text of `source` for use at `destination`, with its links following the files in `moves`."""
    moves, spellings = moves or {}, {}
    for old, links in grouped(_links(text), lambda link: read_path(link.written, source)).items():
        if old not in moves and source == destination:
            continue
        # A link to nothing may mean a file of the repository. One to the destination's folder is of our making.
        if not (old in moves or plan.exists(old) or os.path.dirname(old) == os.path.dirname(destination)):
            continue
        new, key = moves.get(old, old), short_id(source, old)
        kept = plan.record(SPELLINGS, key) or []
        plan.put_record(SPELLINGS, key, None)
        if len(kept) != len(links):
            kept = [None if link.written == link.plainest(source, old) else link.written for link in links]
        for link, written in zip(links, kept, strict=True):
            fits = written and read_path(written, destination) == new
            spellings[link] = written if written and fits else link.plainest(destination, new)
        if any(written not in (None, spellings[link]) for link, written in zip(links, kept, strict=True)):
            plan.put_record(SPELLINGS, short_id(destination, new), kept)
    pieces, end = [], 0
    for link in sorted(spellings):
        pieces += [text[end : link.start], spellings[link]]
        end = link.start + len(link.written)
    return "".join(pieces) + text[end:]


def _links(text: str) -> Iterator[PathLink]:
    """Yield the paths under header keys such as `supersedes`, and those of Markdown links to any kind of file."""
    opening, header, _, _ = cut(text)
    starts = set()
    for match in MARKDOWN_PATH.finditer(text) if "](" in text else ():
        group = match.lastgroup or ""
        written = match[group].partition("#")[0].rstrip() if group in ("angled", "bare") else ""
        if written and not SCHEME.match(written) and "\0" not in unquote(written):
            starts.add(match.start(group))
            yield PathLink(match.start(group), written, False)
    for value in HEADER_LINKS.finditer(text, len(opening), len(opening + header)):
        paths = HEADER_PATH.finditer(text, *value.span(1))
        yield from (PathLink(path.start(), path[0], True) for path in paths if path.start() not in starts)
