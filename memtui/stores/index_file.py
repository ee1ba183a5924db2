"""A folder's MEMORY.md: which files it lists, the facts that it holds itself, and line edits to both."""

import os
import re
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from memtui.errors import Conflict, MemtuiError
from memtui.file_state import text_in
from memtui.markdown import index
from memtui.markdown.index import Item
from memtui.markdown.links import Reference, ReferenceKind, loose, path_of, stem
from memtui.memory import Collection, Loads, Memory, MemoryKind, Status, short_id
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.stores.abilities import NEARLY_FULL
from memtui.stores.conflicts import conflict_in, marked_sides, original_of
from memtui.stores.contract import require_lines
from memtui.stores.files import INDEX, is_index, is_inside
from memtui.stores.index_draft import IndexDraft
from memtui.stores.link_targets import Pointers
from memtui.stores.relink import note_leftovers
from memtui.text import insertable, lines_of, one_line, readable, replace_lines

if TYPE_CHECKING:
    from memtui.stores.folder import FolderStore

Cut = tuple[str, str, str]  # an index's path, an item's stored lines, and the text that was left of it
LINE_ORDER = Records[list[int]]("index-order")  # by file
PLAIN_LINK = re.compile(r"(?<=\n- )\[[^\[\]\n]*\]\([^()\n]*\)")  # most of an index, and not worth a second reading
MARKUP = re.compile(r"^[^\w`\[]*(?:\d+[.)] |\[[ xX]\] )?|\*\*|\[([^\[\]]*)\]\([^()]*\)")  # a link leaves its text
OWN_HOOK = 60  # characters; a shorter hook fits on the first line
PROBLEMS: dict[str, str] = {
    Status.DEAD_LINK: "This index line points to a file that does not exist.",
    Status.DOUBLED_LINE: "The index already lists this file on an earlier line.",
}


class IndexFile:
    """One index of a collection, which it reads as entries and edits through a plan."""

    def __init__(self, store: "FolderStore", collection: Collection, path: str) -> None:
        self.store, self.collection, self.path = store, collection, path

    def context(self, paths: list[str]) -> dict[str, Any]:
        """Return for each file its index line and whether it loads, or that it is parked, or that none reaches it."""
        pointers, text = Pointers(self.collection, paths), text_in(self.path)
        if marked_sides(text):
            return {}  # what it lists is not known yet
        lines, cut = self._lines(pointers, text, self.path), self.store.measure_index(text).cut
        found: dict[str, Any] = {
            path: {"index_line": item.text, "loads": _loads(item, cut)} for path, item in lines.items()
        }
        others = [path for path in paths if path not in lines and path != self.path and not original_of(path)]
        if notes := {path for path in others if not is_index(path)}:
            reached = lines.keys() | pointers.reached(PLAIN_LINK.sub("", text), self.path)
            in_hubs = pointers.through_hubs(reached)
            parked: set[str] = set()
            aside: set[str] = set()
            for source in filter(is_index, paths):
                if source != self.path and not original_of(source):
                    second = text_in(source)
                    linked = self._lines(pointers, second, source).keys()
                    aside |= linked | pointers.reached(PLAIN_LINK.sub("", second), source)
                    if os.path.dirname(source) == self.collection.root:  # a sub-folder's index parks nothing
                        parked |= linked
            found |= {path: {"parked": True} for path in notes & parked - in_hubs}
            if unreached := notes - reached - in_hubs - aside:
                found |= {path: {"unindexed": True} for path in unreached - pointers.through_hubs(aside)}
        return found | {self.path: paths}  # any file that comes or goes may change which lines are dead

    @staticmethod
    def _lines(pointers: Pointers, text: str, source: str) -> dict[str, Item]:
        """Return each linked file's item. Pointers win over prose, and earlier lines over later."""
        items = sorted((pointers.as_pointer(item, source) for item in index.items(text)), key=_rank)
        return {path: item for item in items for link in item.links if (path := pointers.file(link, source))}

    def entries(self, text: str, mtime: float) -> list[tuple[Memory, list[Item]]]:
        """Return what the index says besides listing files: its own facts, and its dead and doubled lines.

        A conflicted index is one entry.
        """
        if marked_sides(text):
            whole = Item(0, len(lines_of(text)), readable(text).rstrip("\n"), "", ())
            entry = self.store.memory(
                self.collection, self.path, mtime, INDEX, "conflict", kind=MemoryKind.CONFLICT, body=whole.text
            )
            return [(entry, [whole])]
        found = self._entries_in(index.items(text), mtime, Pointers(self.collection))
        cut = self.store.measure_index(text).cut if found else None
        return [(entry._replace(loads=_loads(items[0], cut)), items) for entry, items in found]

    def _entries_in(self, items: Sequence[Item], mtime: float, pointers: Pointers) -> list[tuple[Memory, list[Item]]]:
        groups: dict[tuple[str, str], list[Item]] = {}
        listed: dict[str, Item] = {}
        repeats: Counter[str] = Counter()
        for item in items:
            files, dead = [], []
            for link in filter(self._leads_inside, item.links):
                path = path_of(link, self.path)
                if os.path.lexists(path) or pointers.file(link, self.path) or pointers.may_exist(path):
                    files.append(link)
                elif self._is_dead(link):
                    files.append(link)
                    dead.append(link.target)
            for target in dict.fromkeys(dead):
                groups.setdefault((Status.DEAD_LINK, target), []).append(item)
            if item.is_pointer and files:
                # Links to different sections of one file are not doubles.
                targets = [path_of(link, self.path) + item.text[link.target_span[1] : link.span[1]] for link in files]
                if not dead and len(item.links) == 1 and _repeats(item, listed.get(targets[0])):
                    groups.setdefault((Status.DOUBLED_LINE, files[0].target), []).append(item)
                for target in targets:
                    listed.setdefault(target, item)
            elif not self._starts_with_a_file(item, pointers):
                mark = short_id(item.text)
                groups[Status.ACTIVE, f"{mark}+{repeats[mark]}" if repeats[mark] else mark] = [item]
                repeats[mark] += 1
        return [(self._entry(status, key, found, mtime), found) for (status, key), found in groups.items()]

    def _starts_with_a_file(self, item: Item, pointers: Pointers) -> bool:
        linked = pointers.as_pointer(item, self.path)
        return linked.is_pointer and bool(pointers.file(linked.links[0], self.path))

    def _leads_inside(self, link: Reference) -> bool:
        if link.kind != ReferenceKind.MARKDOWN or link.target.startswith(("~", "$")):
            return False
        return is_inside(path_of(link, self.path), self.collection.root)

    def _is_dead(self, link: Reference) -> bool:
        """Return whether a link to no file of this folder is dead. It may mean a file in the repository."""
        path = path_of(link, self.path)
        if self.collection.home and os.path.isdir(self.collection.home):
            return not os.path.exists(os.path.join(self.collection.home, link.target))
        # With no repository to look in, `docs/x.md` and `README.md` get the benefit of the doubt.
        folder = os.path.dirname(path)
        return (folder == self.collection.root or os.path.isdir(folder)) and not stem(path).isupper()

    def current(self, plan: Plan, entry: Memory) -> tuple[Memory, list[Item]] | None:
        """Return an entry and its items as the plan leaves them, or None if it is gone."""
        draft = self._draft(plan, self.path)
        if draft.is_conflict:
            return None
        mtime = draft.file.mtime_ns / 1e9 if draft.file and draft.file.mtime_ns else time.time()
        items = draft.naming(self._target(entry)) if entry.status in PROBLEMS else draft.saying(entry.body)
        found = {pair[0].key: pair for pair in self._entries_in(items, mtime, plan.memo(Pointers, self.collection))}
        # Of two identical facts, the second becomes the first once that is gone.
        return found.get(entry.key) or found.get(entry.key.partition("+")[0])

    def _draft(self, plan: Plan, source: str) -> IndexDraft:
        return IndexDraft.of(plan, plan.memo(Pointers, self.collection), source)

    def _target(self, fault: Memory) -> str:
        """Return the file that a dead or a doubled line links to."""
        return os.path.normpath(os.path.join(self.collection.root, fault.key.partition(":")[2]))

    def _entry(self, status: str, key: str, items: list[Item], mtime: float) -> Memory:
        body = "\n".join(item.text for item in items)
        title = MARKUP.sub(r"\1", body[:400].removeprefix("```"))
        return self.store.memory(
            self.collection,
            self.path,
            mtime,
            title,
            key=f"{status}:{key}",
            kind=MemoryKind.INDEX_LINE,
            status=status,
            body=body,
            problem=PROBLEMS.get(status),
            parked=os.path.basename(self.path) != INDEX,
            heading=items[0].heading,
            origin="written in the index" + (f", under '{items[0].heading}'" if items[0].heading else ""),
        )

    def add(self, plan: Plan, memory: Memory, *, only_if_it_fits: bool = False) -> bool:
        """Stage a line for a memory unless it has one, and return whether the index then lists it."""
        text = plan.text(self.path)
        if self.mentions(plan, self.path, memory.path):
            return True
        if marked_sides(text):
            plan.note(f"{self.path} is an unresolved conflict, so '{memory.title}' got no line in it.")
            return False
        require_lines(self.path, text)
        text = index.with_pointer(text, self.store.pointer(memory))
        load = self.store.measure_index(text)
        if only_if_it_fits and not load.fits:
            return False
        if load.cut is not None:
            plan.note(f"{self.path} is longer than {self.store.label} loads, so its last lines go unread.")
        elif load.share >= NEARLY_FULL:
            plan.note(f"{self.path} is nearly full. `memtui doctor` proposes what to park.")
        plan.write(self.path, text)
        return True

    def line_of(self, plan: Plan, memory: Memory) -> Item | None:
        """Return the item that lists a memory, or None."""
        return max(self.mentions(plan, self.path, memory.path), key=_rank, default=None)

    def set_line(self, plan: Plan, memory: Memory, line: str) -> None:
        if item := self.line_of(plan, memory):
            self._replace(plan, self.path, item, line)

    def follow_edit(self, plan: Plan, old: Memory, new: Memory) -> None:
        """Update the title and hook where they only repeated the old header. A person's own words stay."""
        for item in reversed(self.mentions(plan, self.path, new.path)):
            link = item.links[0]
            generated = self.store.pointer(old._replace(path=new.path))
            if item.text.strip() == generated:
                text = item.text.replace(generated, self.store.pointer(new))
            elif len(item.links) > 1 or link.kind != ReferenceKind.MARKDOWN or not item.is_pointer:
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
        """Cut a file out of every index and hub. A successor inherits mentions in prose, and a line if it has none."""
        listed = bool(self._linking(plan, self.path, memory.path))
        cuts: list[Cut] = []
        own = self.store.pointer(memory)
        for source in sorted({self.path, *plan.memo(Pointers, self.collection).lists}):
            if source != memory.path and (not successor or self._linking(plan, source, successor.path)):
                cuts += self._cut(plan, source, memory.path, lambda item: item.is_pointer or not successor, own)
        if not successor:
            note_leftovers(plan, memory)
        return {"cuts": cuts, "listed": listed}

    def cut_entry(self, plan: Plan, entry: Memory) -> list[Cut]:
        """Stage the removal of an entry's lines, and return what `mend` needs."""
        if entry.kind == MemoryKind.CONFLICT:
            raise MemtuiError(f"{self.path} is an unresolved conflict. Edit it to keep the lines that you want.")
        remember_order(plan, self.path)
        items = self._items_of(plan, entry)
        if entry.status == Status.DEAD_LINK:
            plan.require(self._target(entry))
            return self._cut(plan, self.path, self._target(entry), lambda item: True)
        draft = self._draft(plan, self.path)
        for item in items:
            draft.shorten(item, "")
        return [(self.path, draft.stored(item), "") for item in items]

    def edit_entry(self, plan: Plan, entry: Memory, body: str) -> Memory:
        """Stage an entry's new text, and return the entry as it then is."""
        text = plan.text(self.path)  # so that the items have the lines' present numbers
        whole = None
        if entry.kind == MemoryKind.CONFLICT and marked_sides(text):
            _, whole = self.entries(text, entry.modified)[0]
        first, *others = whole or self._items_of(plan, entry)
        for item in reversed(others):
            self._replace(plan, self.path, item, "")
        self._replace(plan, self.path, first, body)
        entries = self.entries(plan.text(self.path), entry.modified)
        return next((new for new, items in entries if items[0].start == first.start), entry._replace(body=body))

    @staticmethod
    def has(plan: Plan, cut: Cut) -> bool:
        """Return whether a cut item is in its index."""
        text = index.shown(cut[1])
        return any(item.text == text for item in index.items(plan.text(cut[0])))

    def mend(self, plan: Plan, cuts: list[Cut]) -> None:
        """Put cut items back in their old places."""
        for source, text, left in reversed(cuts):
            stored, left = plan.text(source), index.shown(left)
            if conflict_in(source, stored) or not (is_index(source) or plan.exists(source)):
                plan.note(f"{source} is gone or is an unresolved conflict, so a line did not go back into it.")
            elif remnant := next((item for item in index.items(stored) if left and item.text == left), None):
                self._replace(plan, source, remnant, text)
            elif not left:
                mended = index.with_line_back(stored, text, plan.record(LINE_ORDER, source) or [])
                plan.write(source, mended, keep_mtime=not is_index(source))

    def _cut(self, plan: Plan, source: str, target: str, wanted: Callable[[Item], bool], own: str = "") -> list[Cut]:
        """Stage cutting the links to a file out of one index, and return the cuts.

        `own` is a line made from the file's header, which goes whole even if its description holds a link.
        """
        cuts, pointers = [], plan.memo(Pointers, self.collection)
        if self._linking(plan, source, target):
            remember_order(plan, source)
        for item in reversed(self._linking(plan, source, target)):
            left = index.reworded(item, "") if item.text.strip() == own else item
            while wanted(item):
                links = [link for link in _cuttable(left) if pointers.leads_to(link, source, target)]
                if not links:
                    break
                shorter = index.without_link(left, links[0])
                if shorter == left.text:  # a bare name in a hook has no link to lose
                    break
                left = pointers.as_pointer(index.reworded(left, shorter), source)
            if left != item:
                self._draft(plan, source).shorten(item, left.text)
                cuts.append((source, self._draft(plan, source).stored(item), left.text))
        if any(left for _, _, left in cuts):  # a later step may cut what is left, which then needs a place too
            weave_order(plan, source)
        return cuts

    def _items_of(self, plan: Plan, entry: Memory) -> list[Item]:
        if (found := self.current(plan, entry)) is None:
            raise Conflict(f"'{entry.title}' is no longer in {self.path}.")
        return found[1]

    @staticmethod
    def _replace(plan: Plan, source: str, item: Item, text: str) -> None:
        edited = replace_lines(plan.text(source), item.start, item.end, insertable(text) if text else [])
        plan.write(source, edited, keep_mtime=not is_index(source))  # a hub is no newer for it

    def mentions(self, plan: Plan, source: str, target: str) -> list[Item]:
        """Return the items that link to a file, with their present line numbers."""
        plan.file(source)
        return self._linking(plan, source, target)

    def _linking(self, plan: Plan, source: str, target: str) -> list[Item]:
        """Return the draft's items that link to a file. A conflict has none, so that no edit lands in it."""
        pointers, draft = plan.memo(Pointers, self.collection), self._draft(plan, source)
        items = () if draft.is_conflict else (pointers.as_pointer(item, source) for item in draft.naming(target))
        return [item for item in items if any(pointers.leads_to(link, source, target) for link in item.links)]


def hook_of(memory: Memory) -> str:
    """Return what a memory's index line says after its link."""
    item = next(iter(index.items(memory.index_line or "")), None)
    return index.hook_in(item) if item else ""


def has_own_line(memory: Memory) -> bool:
    """Return whether an index line lists this memory, and no other."""
    return any(item.lists_one_file for item in index.items(memory.index_line or ""))


def remember_order(plan: Plan, source: str) -> None:
    """Record the order of a file's lines before the plan's first cut, for `mend`."""
    if not plan.has_kept(LINE_ORDER, source):
        weave_order(plan, source)


def weave_order(plan: Plan, source: str) -> None:
    """Give the file's new lines a place in the order that `remember_order` records."""
    with plan.bookkeeping():
        plan.put_record(
            LINE_ORDER, source, index.merged_line_order(plan.record(LINE_ORDER, source) or [], plan.text(source))
        )


def _repeats(item: Item, earlier: Item | None) -> bool:
    """Return whether it only lists a file again.

    A line with a title and a hook of its own tells of another side of it.
    """
    if earlier is None:
        return False
    title, other = (set(loose(line.links[0].title).split("-")) for line in (item, earlier))
    return title <= other or other <= title or len(item.text) - item.links[0].span[1] < OWN_HOOK


def _cuttable(item: Item) -> list[Reference]:
    """Return the links that must go when their file does.

    A wiki link or a file name in prose may dangle; one that is the pointer may not.
    """
    pointer = item.links[0] if item.is_pointer else None
    return [link for link in item.links if link.kind in (ReferenceKind.MARKDOWN, ReferenceKind.NAME) or link == pointer]


def _loads(item: Item, cut: int | None) -> str:
    """Return whether an item loads. A link is read with its first line, and a fact only with its last."""
    is_past = cut is not None and (item.start if item.is_pointer else item.end - 1) >= cut
    return (Loads.CUT_OFF if is_past else Loads.YES).value


def _rank(item: Item) -> tuple[bool, int]:
    return item.is_pointer, -item.start
