"""Changes to records, staged the way HarnMem makes them itself: write, supersede, archive, merge and forget."""

import os
import re
import time

from memtui.errors import MemtuiError, Unsupported
from memtui.integrations.harnmem import records
from memtui.integrations.harnmem.bookkeeping import RESTART
from memtui.integrations.harnmem.layout import USER, Layout, is_shard, shard_of
from memtui.integrations.harnmem.records import Record, Value
from memtui.markdown.links import stem
from memtui.memory import Collection, Scope, Status
from memtui.plan import Plan
from memtui.stores.contract import require_lines
from memtui.stores.files import INDEX, scan
from memtui.stores.folder import without_secrets
from memtui.text import lines_of, one_line, readable, replace_lines

NEW_INDEX = "# Memory Index\n\n<!-- derived file -->\n"


def place(collection: Collection) -> dict[str, Value]:
    """Return the header keys that name a shard."""
    return (
        {"scope": "user"} if collection.scope == Scope.USER else {"scope": "project", "project": shard_of(collection)}
    )


def named_shard(record: Record) -> str | None:
    """Return the shard that a record's header names, or None."""
    shard = USER if record.text("scope") == "user" else record.text("project")
    return shard if shard and is_shard(shard) else None


class Lifecycle:
    """Stages changes to records in one plan, and keeps each shard's MEMORY.md in step."""

    def __init__(self, layout: Layout, plan: Plan) -> None:
        if reason := layout.newer():
            raise Unsupported(reason)
        self.layout, self.plan = layout, plan
        plan.note(RESTART)

    def record(self, path: str) -> Record:
        return records.stored(self.plan.text(path))

    def write(self, path: str, text: str) -> None:
        self.plan.write(path, text)
        self._list(path)

    def update(self, path: str, values: dict[str, Value], body: str | None = None) -> None:
        if reason := self.record(path).newer:
            raise Unsupported(f"{path} cannot be changed: {reason}")
        self.write(path, records.rewrite(self.plan.text(path), values, body))

    def set_member(self, path: str, key: str, member: str, present: bool) -> None:
        """Add another record to a list of ids, or take it out."""
        old, member = self.record(path).items(key), stem(member)
        if (member in old) != present:
            self.update(path, {key: (*old, member) if present else tuple(item for item in old if item != member)})

    def archive(self, path: str) -> None:
        if self.record(path).status != Status.ARCHIVED:
            self.update(path, {"status": "archived", "updated": records.now()})

    def supersede(self, path: str, successor: str) -> None:
        if self.record(successor).text("superseded_by") == stem(path):
            raise MemtuiError("Two records cannot supersede each other. Restore the superseded one first.")
        if self.record(path).text("superseded_by") != stem(successor):
            self._leave_successor(path)
            now = records.now()
            self.update(
                path, {"status": "superseded", "updated": now, "valid_to": now, "superseded_by": stem(successor)}
            )
        self.set_member(successor, "supersedes", path, True)

    def activate(self, path: str) -> None:
        if self.record(path).status != Status.ACTIVE:
            self._leave_successor(path)
            self.update(path, {"status": "active", "updated": records.now(), "valid_to": None, "superseded_by": None})

    def merge(self, path: str, into: str) -> None:
        """Stage what a record inherits from one that is merged into it.

        The successor takes what no editor shows, and other records' references to the one that goes.
        """
        old, new = self.record(path), self.record(into)
        swap = {stem(path): stem(into)}
        values: dict[str, Value] = {
            key: tuple(
                item for item in dict.fromkeys(new.items(key) + old.items(key)) if item not in (*swap, stem(into))
            )
            for key in ("entities", "provenance", "links", "supersedes")
        }
        for key, fallback in (("importance", records.USUAL_IMPORTANCE), ("confidence", records.USUAL_CONFIDENCE)):
            values[key] = max(old.number(key, fallback), new.number(key, fallback))
        values |= {"evidence": new.number("evidence", 1) + 1} | ({"sensitive": True} if old.sensitive else {})
        self.update(into, values)
        for other in scan(os.path.dirname(path), deep=False):
            if other in (path, into) or stem(path) not in self.plan.text(other) or os.path.islink(other):
                continue
            record, redirected = self.record(other), {}
            for key in records.LINKS:
                if stem(path) in record.items(key) and not record.newer:
                    ids = tuple(dict.fromkeys(swap.get(item, item) for item in record.items(key)))
                    redirected[key] = ids[0] if key == "superseded_by" else ids
            if redirected:
                self.update(other, dict(redirected))

    def forget(self, collection: Collection, path: str) -> None:
        """Stage a record's move to HarnMem's own trash."""
        if named_shard(self.record(path)) != shard_of(collection):
            self.update(path, place(collection))  # the header alone says where it comes back to
        self.plan.move(path, self.layout.path("trash", f"{time.strftime('%Y%m%d')}-{os.path.basename(path)}"))
        self._list(path)

    def bring_back(self, trashed: str, path: str) -> None:
        """Stage a record's return from HarnMem's trash."""
        self.plan.move(trashed, path)
        self.activate(path)
        self._list(path)

    def mention_digests(self, collection: Collection, path: str) -> None:
        """Tell the user of each digest that cites a record."""
        for digest in scan(self.layout.digests(collection), deep=False):
            if stem(path) in self.plan.text(digest):
                self.plan.note(f"The digest {digest} cites this record, and HarnMem does not update it. Check it too.")

    def _leave_successor(self, path: str) -> None:
        successor = self.record(path).text("superseded_by")
        if successor and is_shard(successor):
            for folder in (os.path.dirname(path), self.layout.collection(USER, None).root):
                self.set_member(os.path.join(folder, f"{successor}.md"), "supersedes", path, False)

    def _list(self, path: str) -> None:
        """Bring a record's line in MEMORY.md in step. A superseded record keeps one that it has."""
        folder, name = os.path.split(path)
        index, record = os.path.join(folder, INDEX), self.record(path)
        text = self.plan.text(index) or NEW_INDEX
        require_lines(index, text)
        lines = lines_of(readable(text))
        title, description = (one_line(without_secrets(record.text(key) or "")) for key in ("title", "description"))
        line = f"- [{record.text('type') or 'project'}] [{title}]({name})"
        if record.flag("pinned"):
            line += " 📌"
        if description and not record.sensitive:
            line += f" — {description}"
        status = record.status if self.plan.exists(path) else Status.ARCHIVED
        own = (n for n, old in enumerate(lines) if name in old and _listed_file(old) == name)
        if (at := next(own, None)) is not None:
            self.plan.write(index, replace_lines(text, at, at + 1, [] if status == Status.ARCHIVED else [line]))
        elif status == Status.ACTIVE:
            at = next((n + 1 for n, old in enumerate(lines) if old.rstrip().endswith("-->")), len(lines))
            self.plan.write(index, replace_lines(text, at, at, [line]))


def _listed_file(line: str) -> str | None:
    """Return the file that an index line stands for, as opposed to one that its title or description mentions."""
    link = re.search(r"\]\(([^()]+\.md)\)(?: 📌)?(?: — |\s*$)", line)
    return link[1] if link else None
