"""Which of a folder's files an index or a note points to, however it spells their names."""

import fnmatch
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from memtui.file_state import text_in
from memtui.markdown import index
from memtui.markdown.header import cut
from memtui.markdown.links import COMMENT, Reference, ReferenceKind, folded, loose, path_of, references, stem
from memtui.memory import Collection
from memtui.stores.conflicts import original_of
from memtui.stores.files import is_index, scan

LIST_LINE = re.compile(r"\n([ \t]*+(?:[-*+][ \t]|[|\[`]|\d+[.)] )[ *`]*+([\w-]*+).*|[\w/-]++\.md.*)")
COMPOUND = re.compile(r"(?<![\w./-])[^\W_]++[_-][\w.-]*\w")
# A plain word is only a name where it stands apart: in backticks, in a table cell or before a bullet's hook.
APART = re.compile(r"(?:`|[|*-] )(\w++)(?=`|:| [|—–-]|$)", re.M)
AFTER_CJK = re.compile(r"(?a)[^\0-\u2e7f]([\w.-]+\.md)")  # Chinese and Japanese put no space around a name
PATTERN = re.compile(r"(?<![\w/.-])[\w/.-]{2,}(?:\*[\w*-]*\.md|[_/-]\*(?!\*)|/(?![\w*.]))")  # a glob, or a sub-folder
MANY_ENTRIES = 10  # more than a note's "see also" has
NAMING_PART = 200  # characters of an entry, within which it names its note


class Pointers:
    """Resolves references within one folder as it was first seen. One serves a whole refresh, or a whole plan."""

    def __init__(self, collection: Collection, paths: list[str] | None = None) -> None:
        self.root, self.home, self._given = collection.root, collection.home, paths
        self._listed: dict[str, set[str]] = {}

    @cached_property
    def paths(self) -> set[str]:
        return set(scan(self.root) if self._given is None else self._given)

    @cached_property
    def lists(self) -> list[str]:
        """The indexes and the hubs."""
        return sorted(path for path in self.paths if (text_in(path) if is_index(path) else self._hub_entries(path)))

    def file(self, link: Reference, source: str) -> str | None:
        """Return the file of this folder that a reference in `source` means, or None."""
        if link.kind == ReferenceKind.WIKI:
            name = folded(link.target).removesuffix(".md")
            return self._spellings.get(name) or self._by_name.get(loose(name)) or self._by_name.get(loose(stem(name)))
        path = path_of(link, source)
        if path in self.paths:
            return path
        target = os.path.expanduser(link.target.replace("\\", "/"))
        name = re.sub(rf"^(?:.*/)?(?:memory|{re.escape(os.path.basename(self.root))})/", "", target)
        meant = folded(os.path.normpath(os.path.join(self.root, name)) if name != target else path)
        found = self._spellings.get(meant)
        if not found and link.kind != ReferenceKind.MARKDOWN:  # a name in prose may leave out its sub-folder
            found = self._spellings.get(folded(name).removesuffix(".md"))
        # Another project's memory, or a file of the repository, may have the same name.
        places = (os.path.join(folder, target) for folder in (os.path.dirname(source), self.home or self.root))
        with suppress(OSError):
            if found and not any(os.path.exists(place) and not os.path.samefile(place, found) for place in places):
                return found
        return None

    def leads_to(self, link: Reference, source: str, path: str) -> bool:
        """Return whether a reference means this path, at which there need not be a file."""
        return (link.kind != ReferenceKind.WIKI and path_of(link, source) == path) or self.file(link, source) == path

    def named(self, text: str, source: str) -> set[str]:
        """Return the files that a text names in any way, even by a stem or inside a code fence."""
        text = re.sub(COMMENT, "", text).replace("```", "").replace("~~~", "").replace("**", "")
        found = {self.file(link, source) for link in references(text, bare=True)}
        odd = " ".join(word for word in text.split() if not word.isalpha())  # the patterns are slow
        words = APART.findall(text) + COMPOUND.findall(odd) + AFTER_CJK.findall(odd)
        found.update(self._spellings.get(folded(word).removesuffix(".md")) for word in set(words))
        return {path for path in found if path}

    def reached(self, text: str, source: str) -> set[str]:
        """Return the files that a text names, or covers with a glob or a sub-folder's name."""
        found = self.named(text, source)
        for pattern in set(PATTERN.findall(" ".join(word for word in text.split() if "*" in word or "/" in word))):
            glob = pattern.rpartition("memory/")[2].removeprefix("./")
            if glob.strip("*.md"):
                glob = os.path.join(os.path.dirname(source), glob + "*")
                found.update(fnmatch.filter(self.paths, glob.replace("[", "[[]")))
        return found

    def through_hubs(self, start: Iterable[str]) -> set[str]:
        """Return the files that the hubs among these list, at any depth."""
        found: set[str] = set()
        waiting = set(start)
        read = set(waiting)
        while waiting:
            path = waiting.pop()
            if not is_index(path) and (entries := self._hub_entries(path)):
                listed = self.reached(entries, path)
                found |= listed
                waiting |= listed - read
                read |= listed
        return found

    def as_pointer(self, item: index.Item, source: str) -> index.Item:
        """Return an item such as "- `a.md`: hook" with its file names as links, and any other item as it is."""
        if item.is_pointer or not index.NAME_FIRST.match(item.text):
            return item
        links = [
            link
            for link in references(item.text, bare=True)
            if link.kind != ReferenceKind.CODE or self.file(link, source)
        ]
        links = [link._replace(kind=ReferenceKind.NAME) if link.kind == ReferenceKind.CODE else link for link in links]
        linked = item._replace(links=tuple(links))
        return linked if linked.is_pointer else item

    def may_exist(self, path: str) -> bool:
        """Return whether a file that is not there may only be offloaded, unmounted, spelt otherwise or in conflict."""
        folder, name = os.path.split(path)
        while not os.path.lexists(folder):
            folder, name = os.path.split(folder)
        if folder not in self._listed:
            self._listed[folder] = set()
            with suppress(OSError):
                names = (re.sub(r"^\.(.*)\.icloud$", r"\1", name) for name in os.listdir(folder))
                self._listed[folder] = {folded(os.path.basename(original_of(name) or name)) for name in names}
        # A mount point with nothing mounted is empty.
        return not self._listed[folder] or folded(name) in self._listed[folder]

    def _hub_entries(self, path: str) -> str:
        """Return a hub's list, or nothing. A hub lists many notes, or does little else."""
        text = text_in(path)
        body = "\n" + (text.partition("\n---\n")[2] if text.startswith("---\n") else text)
        lines = LIST_LINE.findall(body)
        entries = [line for line, first in lines if ".md" in line or "[[" in line or first in self._spellings]
        if not entries or (len(entries) < MANY_ENTRIES and 2 * len(entries) < len(lines)) or original_of(path):
            return ""
        notes = {found for line in entries for found in self.named(line[:NAMING_PART], path) if not is_index(found)}
        # Not counting headings, rules and one line of introduction.
        is_mostly_list = notes and 2 * len(notes) >= len(re.findall(r"\n[^#\n]*?[^\W_]", body)) - 1
        return "\n".join(line for line, _ in lines) if is_mostly_list or len(notes) >= MANY_ENTRIES else ""

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The files by folded path, relative path and stem. The one nearest the top wins."""
        found = {}
        for path in sorted(self.paths, key=lambda path: (path.count(os.sep), path), reverse=True):
            relative = folded(path[len(self.root) + 1 : -3]).replace(os.sep, "/")
            found[folded(path)] = found[relative] = found[relative.rpartition("/")[2]] = path
        return found

    @cached_property
    def _by_name(self) -> dict[str, str]:
        """The files by the loose form of their header's name, else of their stem."""
        paths = sorted((path for path in self.paths if not original_of(path)), key=lambda path: (-len(path), path))
        found = {loose(stem(path)): path for path in paths}
        for path in paths:
            if name := re.search(r"^name:(.*)", cut(text_in(path)).header, re.M):
                found[loose(name[1].strip(" \"'"))] = path
        return found
