"""A folder's MEMORY.md: which files it lists, the facts that it holds itself, and line edits to both."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from memtui.errors import Conflict
from memtui.markdown import index
from memtui.markdown.index import Item
from memtui.markdown.links import Reference, loose, path_of, stem
from memtui.memory import Memory, Shelf, short_id
from memtui.plan import Plan, read_file
from memtui.stores.contract import require_lines
from memtui.stores.files import is_inside, scan
from memtui.stores.folder import is_index
from memtui.stores.relink import readable_files
from memtui.text import decode, one_line, replace_lines

if TYPE_CHECKING:
    from memtui.stores.folder import FolderStore

Cut = tuple[str, str, str]  # an index's path, an item's text, and what was left of it
LINE_ORDER = "index-order"
PROBLEMS = {
    "dead-link": "This index line points to a file that does not exist.",
    "doubled-line": "The index already lists this file on an earlier line.",
}


class Listing:
    def __init__(self, store: "FolderStore", shelf: Shelf, path: str) -> None:
        self.store, self.shelf, self.path = store, shelf, path

    def context(self, paths: list[str]) -> dict[str, Any]:
        """Each file's index line, or that it has none. A file in a second index was parked on purpose."""
        found: dict[str, Any] = {path: {"unindexed": True} for path in paths}
        absent = []
        for source in sorted(filter(is_index, paths), key=lambda path: path == self.path):
            file = read_file(source)
            # Last write wins: the main index over others, pointers over prose, earlier lines over later.
            for item in sorted(index.items(decode(file.data) if file else ""), key=_rank):
                for link in item.links:
                    target = self._target(link, source)
                    if target in found:
                        found[target] = {"index_line": item.text} if source == self.path else None
                    else:
                        absent.append(target)
        return found | {self.path: absent}

    def entries(self, text: str, mtime: float, like: Memory | None = None) -> list[tuple[Memory, list[Item]]]:
        """What the index says besides listing files: its own facts, and its dead and doubled lines.

        With `like`, only the items that bear on that entry are looked at.
        """
        groups: dict[tuple[str, str], list[Item]] = {}
        listed: set[str] = set()
        repeats: Counter[str] = Counter()
        items: Sequence[Item] = index.items(text)
        if like:
            name = os.path.basename(like.key.partition(":")[2])
            items = [item for item in items if item.text == like.body or _may_name(item, name)]
        for item in items:
            files, dead = [], []
            for link in filter(self._leads_inside, item.links):
                if os.path.lexists(path_of(link, self.path)):
                    files.append(link)
                elif self._is_dead(link):
                    files.append(link)
                    dead.append(link.target)
            for target in dict.fromkeys(dead):
                groups.setdefault(("dead-link", target), []).append(item)
            if item.is_pointer and files:
                # Links to different sections of one file are not doubles.
                targets = [path_of(link, self.path) + item.text[link.target_span[1] : link.span[1]] for link in files]
                if not dead and len(item.links) == 1 and targets[0] in listed:
                    groups.setdefault(("doubled-line", files[0].target), []).append(item)
                listed.update(targets)
            elif not (item.is_pointer and item.links[0].kind == "wiki" and self._target(item.links[0], self.path)):
                mark = short_id(item.text)
                groups["active", f"{mark}+{repeats[mark]}" if repeats[mark] else mark] = [item]
                repeats[mark] += 1
        return [(self._entry(status, key, found, mtime), found) for (status, key), found in groups.items()]

    def _leads_inside(self, link: Reference) -> bool:
        if link.kind != "markdown" or link.target.startswith(("~", "$")):
            return False
        return is_inside(path_of(link, self.path), self.shelf.root)

    def _is_dead(self, link: Reference) -> bool:
        """For a link to no file of this folder: it may mean one in the repository."""
        path = path_of(link, self.path)
        if self.shelf.home and os.path.isdir(self.shelf.home):
            return not os.path.exists(os.path.join(self.shelf.home, link.target))
        # With no repository to look in, `docs/x.md` and `README.md` get the benefit of the doubt.
        return os.path.isdir(os.path.dirname(path)) and not stem(path).isupper()

    def _target(self, link: Reference, source: str) -> str | None:
        return self._by_stem.get(loose(link.target)) if link.kind == "wiki" else path_of(link, source)

    @cached_property
    def _by_stem(self) -> dict[str, str]:
        return {loose(stem(path)): path for path in sorted(scan(self.shelf.root), key=len, reverse=True)}

    def current(self, plan: Plan, entry: Memory) -> tuple[Memory, list[Item]] | None:
        file = plan.file(self.path)
        mtime = file.mtime_ns / 1e9 if file and file.mtime_ns else time.time()
        found = {pair[0].key: pair for pair in self.entries(plan.text(self.path), mtime, entry)}
        # Of two identical facts, the second becomes the first once that is gone.
        return found.get(entry.key) or found.get(entry.key.partition("+")[0])

    def _entry(self, status: str, key: str, items: list[Item], mtime: float) -> Memory:
        body = "\n".join(item.text for item in items)
        title = re.sub(r"^\W*(?:\d+[.)] )?|\*\*|\]\([^()]*\)|\[", "", body[:400].removeprefix("```"))
        return self.store.memory(
            self.shelf,
            self.path,
            mtime,
            title,
            key=f"{status}:{key}",
            kind="index-line",
            status=status,
            body=body,
            problem=PROBLEMS.get(status),
            origin="written in the index" + (f", under '{items[0].heading}'" if items[0].heading else ""),
        )

    def add(self, plan: Plan, memory: Memory, *, only_if_it_fits: bool = False) -> bool:
        text = plan.text(self.path)
        if self._mentions(text, self.path, memory.path):
            return True
        require_lines(self.path, text)
        text = index.with_pointer(text, self.store.pointer(memory))
        load = self.store.load(text)
        if only_if_it_fits and not load.fits:
            return False
        if load.cut is not None:
            plan.note(f"{self.path} is longer than {self.store.label} loads, so its last lines go unread.")
        plan.write(self.path, text)
        return True

    def set_line(self, plan: Plan, memory: Memory, line: str) -> None:
        if mentions := self._mentions(plan.text(self.path), self.path, memory.path):
            self._replace(plan, self.path, max(mentions, key=_rank), line)

    def follow_edit(self, plan: Plan, old: Memory, new: Memory) -> None:
        """Update the title and hook where they only repeated the old header. A person's own words stay."""
        for item in reversed(self._mentions(plan.text(self.path), self.path, new.path)):
            link = item.links[0]
            generated = self.store.pointer(old._replace(path=new.path))
            if item.text.strip() == generated:
                text = item.text.replace(generated, self.store.pointer(new))
            elif len(item.links) > 1 or link.kind != "markdown" or not item.is_pointer:
                continue
            else:
                text, hook = item.text[: link.span[1]], item.text[link.span[1] :]
                if old.name != new.name and loose(link.title) in (loose(old.title), loose(stem(old.path))):
                    text = text[: link.span[0]] + index.pointer(new.title, new.path, "", self.path)[2:]
                if old.description and hook.lstrip(" —–-:") == one_line(old.description):
                    hook = hook.removesuffix(one_line(old.description)) + one_line(new.description or "")
                text += hook
            if text != item.text:
                self._replace(plan, self.path, item, text)

    def unlist(self, plan: Plan, memory: Memory, successor: Memory | None) -> dict[str, Any]:
        """Cut a file out of every index. A successor inherits mentions in prose, and the line if it has none."""
        listed = bool(self._mentions(plan.text(self.path), self.path, memory.path))
        cuts: list[Cut] = []
        own = self.store.pointer(memory)
        for source in filter(is_index, plan.memo(readable_files, self.shelf.root)):
            if source != memory.path and (not successor or self._mentions(plan.text(source), source, successor.path)):
                cuts += self._cut(plan, source, memory.path, lambda item: item.is_pointer or not successor, own)
        return {"cuts": cuts, "listed": listed}

    def cut_entry(self, plan: Plan, entry: Memory) -> list[Cut]:
        items = self._items_of(plan, entry)
        if entry.status == "dead-link":
            target = os.path.normpath(os.path.join(self.shelf.root, entry.key.partition(":")[2]))
            plan.require(target)
            return self._cut(plan, self.path, target, lambda item: True)
        self._remember_order(plan, self.path)
        for item in reversed(items):
            self._replace(plan, self.path, item, "")
        return [(self.path, item.text, "") for item in items]

    def edit_entry(self, plan: Plan, entry: Memory, body: str) -> Memory:
        first, *others = self._items_of(plan, entry)
        for item in reversed(others):
            self._replace(plan, self.path, item, "")
        self._replace(plan, self.path, first, body)
        entries = self.entries(plan.text(self.path), entry.modified)
        return next((new for new, items in entries if items[0].start == first.start), entry._replace(body=body))

    @staticmethod
    def has(plan: Plan, cut: Cut) -> bool:
        return any(item.text == cut[1] for item in index.items(plan.text(cut[0])))

    def mend(self, plan: Plan, cuts: list[Cut]) -> None:
        """Put cut items back in their old places."""
        for source, text, left in reversed(cuts):
            stored = plan.text(source)
            if remnant := next((item for item in index.items(stored) if left and item.text == left), None):
                self._replace(plan, source, remnant, text)
            elif not left:
                plan.write(source, index.with_line_back(stored, text, plan.record(LINE_ORDER, source) or []))

    def _cut(self, plan: Plan, source: str, target: str, wanted: Callable[[Item], bool], own: str = "") -> list[Cut]:
        """`own` is a line made from the file's header, which goes whole even if its description holds a link."""
        cuts = []
        for item in reversed(self._mentions(plan.text(source), source, target)):
            left = index.reworded(item, "") if item.text.strip() == own else item
            while wanted(item) and (
                links := [link for link in left.links if self._cuttable(link, left, source, target)]
            ):
                left = index.reworded(left, index.without_link(left, links[0]))
            if left != item:
                self._remember_order(plan, source)
                self._replace(plan, source, item, left.text)
                cuts.append((source, item.text, left.text))
        return cuts

    def _cuttable(self, link: Reference, item: Item, source: str, target: str) -> bool:
        """A wiki link in prose may dangle; one that is the pointer may not."""
        is_pointer = link.kind == "wiki" and item.is_pointer and link == item.links[0]
        return (link.kind == "markdown" or is_pointer) and self._target(link, source) == target

    def _remember_order(self, plan: Plan, source: str) -> None:
        with plan.bookkeeping():
            plan.put_record(LINE_ORDER, source, index.woven(plan.record(LINE_ORDER, source) or [], plan.text(source)))

    def _items_of(self, plan: Plan, entry: Memory) -> list[Item]:
        if (found := self.current(plan, entry)) is None:
            raise Conflict(f"'{entry.title}' is no longer in {self.path}.")
        return found[1]

    @staticmethod
    def _replace(plan: Plan, source: str, item: Item, text: str) -> None:
        plan.write(source, replace_lines(plan.text(source), item.start, item.end, text.split("\n") if text else []))

    def _mentions(self, text: str, source: str, target: str) -> list[Item]:
        name = os.path.basename(target)
        return [
            item
            for item in index.items(text)
            if _may_name(item, name) and any(self._target(link, source) == target for link in item.links)
        ]


def hook_of(memory: Memory) -> str:
    """What a memory's index line says after its link."""
    item = next(iter(index.items(memory.index_line or "")), None)
    return (
        item.text[item.links[0].span[1] :].lstrip(" *—–-:") if item and item.is_pointer and not item.links[1:] else ""
    )


def _may_name(item: Item, file_name: str) -> bool:
    """A quick look at the raw text, which an escape or a wiki link could spell otherwise."""
    return file_name in item.text or "%" in item.text or "[[" in item.text


def _rank(item: Item) -> tuple[bool, int]:
    return item.is_pointer, -item.start
