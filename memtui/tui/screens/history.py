"""What others changed, and the versions of one memory."""

import asyncio
import os

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.changes.history.changes import Change
from memtui.changes.history.versions import NAME, OUTSIDE
from memtui.engine import history, operations
from memtui.engine.describe import age, project_name
from memtui.engine.operations import Request
from memtui.errors import MemtuiError
from memtui.memory import Memory
from memtui.stores.files import stamp_of
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import cell, fitted, plain
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.diff import diff_view

SEEN_SHOWN = 300
POLL_SECONDS = 0.05
STYLES = {"created": "good", "deleted": "bad"}


class ChangesScreen(SplitScreen[Change]):
    """Follows the history as it grows, with the cursor on the same change."""

    KEYS = keys.KEYS["Activity and versions"]
    BINDINGS = keys.bindings(KEYS)

    def changes(self) -> list[Change]:
        raise NotImplementedError

    def request(self, change: Change) -> Request[None]:
        raise NotImplementedError

    def load(self) -> list[Change]:
        history.catch_up(self.engine)
        return self.changes()

    def take(self, items: list[Change]) -> None:
        numbers, current = [item.version.id for item in items], self.item and self.item.version.id
        self.items = items
        self.rows.fill(len(items), numbers.index(current) if current in numbers else 0, steady=True)

    def on_mount(self) -> None:
        self.run_worker(self.app.guarded(self._follow), group="history")

    async def _follow(self) -> None:
        path = os.path.join(self.engine.folders.data, NAME)
        seen = stamp_of(path)
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if not self.reading and (stamp := stamp_of(path)) != seen:
                seen = stamp
                if (items := await asyncio.to_thread(self.changes)) != self.items and not self.reading:
                    self.take(items)
                    self.redraw()

    def row(self, item: Change, width: int) -> Text:
        place = item.memory or item.shelf
        where = fitted(project_name(place.home) if place.home else place.scope, 14) + " " if width >= 60 else ""
        facts = f" {where}{item.version.actor[:8]:<8}{age(item.version.time):>4}"
        sign, kind = ("● " if item.unseen else "  ", "key"), (f"{item.kind:<8}", STYLES.get(item.kind, "muted"))
        return Text.assemble(sign, kind, cell(item.title, width - len(facts) - 10), (facts, "muted"))

    def describe(self, item: Change) -> RenderableType:
        from memtui.engine.provenance import origin_of

        version, label = item.version, self.engine.stores[item.shelf.store].label
        by = "outside memtui" if version.actor == OUTSIDE else f"through memtui ({version.actor})"
        what = "as memtui first saw it" if item.kind == "found" else f"{item.kind} {by}"
        origin = origin_of(self.engine, item)
        facts = [what, age(version.time, short=False), "" if label in origin else label, origin]
        facts += [f"was {os.path.basename(item.source)}"] * (item.kind == "renamed")
        about = plain(" · ".join(filter(None, facts)), "muted")
        return Group(plain(item.title, "bold"), about, Text(), diff_view(item.diff))

    async def action_revert(self) -> None:
        await self.act(lambda change: self.app.change(*self.request(change)))

    async def action_conversation(self) -> None:
        from memtui.tui.flows.learning import show_conversation

        await self.act(lambda change: show_conversation(self.app.browser, _memory_of(change), change), changes=False)

    async def action_visit(self) -> None:
        async def visit(change: Change) -> None:
            if not (found := self.app.browser.listing.with_ids([_memory_of(change).id])):
                raise MemtuiError(f"'{change.title}' is no longer there. r takes a deletion back.")
            self.app.browser.reveal(found[0])
            self.dismiss()

        await self.act(visit, changes=False)


class ActivityScreen(ChangesScreen):
    HEADING = "Activity"
    EMPTY = "No one else has changed anything yet.\nWhat agents write appears here at once, and r takes it back."

    def on_unmount(self) -> None:
        history.mark_seen(self.engine, self.items)
        self.app.catch_up()

    def changes(self) -> list[Change]:
        return history.activity(self.engine, SEEN_SHOWN, {item.version: item for item in self.items})

    def request(self, change: Change) -> Request[None]:
        return operations.revert_change(self.engine, change)

    def summary(self) -> Text:
        if unseen := sum(item.unseen for item in self.items):
            return Text(f"{counted(unseen, 'change')} since you last looked", "key")
        return Text("nothing new since you last looked", "muted")


class VersionsScreen(ChangesScreen):
    HEADING = "Versions"
    EMPTY = "No version of this memory could be kept."

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory

    def changes(self) -> list[Change]:
        if self.engine.catalog.row_of(self._memory.id) is not None:
            self._memory = self.engine.find(self._memory.id)
        return history.versions_of(self.engine, self._memory) or self.items

    def request(self, change: Change) -> Request[None]:
        if change == self.items[0]:
            raise MemtuiError("This is the present version. Pick the one to go back to.")
        return operations.restore_version(self.engine, self._memory, change, self.items[0])

    def offered_keys(self) -> tuple[keys.Key, ...]:
        return tuple(key._replace(label="go back to this") if key.label == "revert" else key for key in self.KEYS)

    def summary(self) -> Text:
        return Text(counted(len(self.items), "version"))


def _memory_of(change: Change) -> Memory:
    if change.memory is None:
        raise MemtuiError(f"This change to {change.title} is not about one memory.")
    return change.memory
