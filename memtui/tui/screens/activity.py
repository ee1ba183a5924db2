"""The Activity view: what agents changed, the journal and the trash, on one timeline."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress

from rich.console import RenderableType
from rich.text import Text
from textual import on
from textual.containers import Horizontal
from textual.events import MouseScrollDown

from memtui.changes.history.changes import Change
from memtui.engine import history
from memtui.engine.describe import quoted
from memtui.engine.timeline import Event, EventKind, TimelineReader, part_of
from memtui.errors import EXPECTED, MemtuiError
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.flows import history as flows
from memtui.tui.marks import Marks
from memtui.tui.screens.history import LiveScreen
from memtui.tui.styles import clickable
from memtui.tui.views import ViewName
from memtui.tui.widgets.diff import SHOWN_LINES
from memtui.tui.widgets.event import day_of, event_row, event_view, wording
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.rows import Rows
from memtui.tui.widgets.search import SearchInput, SearchKeys

FEWEST_LINES = 12
SEEN_SECONDS = 1  # how often what the cursor has been on is written down
PARTS = {
    EventKind.ALL: (
        "All",
        "Nothing has changed here yet.\nWhat agents write and what you do appear at once, and r takes it back.",
    ),
    EventKind.AGENTS: ("Agents", "No agent has changed anything here yet.\nf shows the next part."),
    EventKind.JOURNAL: ("Journal", "Nothing has been changed through memtui here yet.\nf shows the next part."),
    EventKind.TRASH: (
        "Trash",
        "The trash is empty.\nWhatever you, an agent or a dream removes waits here. f shows all.",
    ),
}
SHORTCUTS = tuple(key for key in keys.MAIN if key.name in ("trash_can", "journal"))


class ActivityScreen(SearchKeys, LiveScreen[Event]):
    """The timeline, with its parts, its search and what has been seen."""

    KEYS = (*keys.KEYS["Activity"], *keys.KEYS["Activity: the trash"], *keys.KEYS["Activity: the journal"])
    BINDINGS = keys.bindings((*keys.KEYS["Activity"], *SHORTCUTS))

    def __init__(self) -> None:
        super().__init__()
        self.marks = Marks[str]()  # each event's own key
        self.search = SearchInput(placeholder="search", id="search", compact=True, select_on_focus=False)
        self.search.cursor_blink = False
        self._first_of_day: dict[str, Event] = {}
        self._parts = {part: list[Event]() for part in EventKind}
        self._scrolled: list[str] = []  # the keys of the event whose whole page was last asked for
        self._reader: TimelineReader | None = None
        self._new: set[int] = set()  # changes that were unseen during this visit, until the cursor has left them
        self._looked_at: dict[int, Change] = {}  # and not yet written down

    def on_mount(self) -> None:
        bar = Horizontal(Line(self._parts_line, "parts"), self.search, id="narrowing")
        self.query_one("#results").mount(bar, before=self.rows)
        self.watch(self.search, "value", lambda: self._narrow(), init=False)
        self.set_interval(SEEN_SECONDS, self._note_seen)

    def on_unmount(self) -> None:
        with suppress(*EXPECTED):
            history.mark_seen(self.engine, self._looked_at.values())
        self.app.catch_up()

    async def may_leave(self) -> bool:
        await self._note_seen()  # before the next view reads the marks
        return True

    # Filling.

    def load(self) -> list[Event]:
        """Return the events. Only the first call scans the stores, since the watcher keeps the history afterwards."""
        return self.current() if self._reader else super().load()

    def current(self) -> list[Event]:
        if self._reader is None or self._reader.place != self.place:
            self._reader = TimelineReader(self.engine, self.place)
        return self._reader.read()

    def take(self, items: list[Event]) -> None:
        if self._reader and self._reader.place != self.place:
            return  # read for the project that was selected before
        self._parts = {part: part_of(items, part) for part in EventKind}
        unseen = {change.version.id for event in items if event.unseen for change in event.changes}
        self._new |= unseen - self._looked_at.keys()
        self._narrow()

    def place_changed(self) -> None:
        self.marks.clear()
        self.items = []
        self.rows.fill(0)
        super().place_changed()

    def show_part(self, part: str) -> None:
        if part != self.part:
            self.part = part
            self.marks.clear()
            self._narrow(to_next=False)

    def _narrow(self, *, to_next: bool = True) -> None:
        """List the part and what the search finds in it. The cursor stays on its event, or goes to the next one."""
        before, cursor, events = self.item, self.rows.cursor, self._parts[EventKind(self.part)]
        self.marks.drop(self.marks - {event.keys[0] for event in events})
        words = self.search.value.casefold().split()
        found = [event for event in events if not words or all(map(self._text(event).__contains__, words))]
        places = {key: index for index, event in enumerate(found) for key in event.keys}
        wanted = (*self.items[cursor:], *reversed(self.items[:cursor])) if to_next else self.items[cursor : cursor + 1]
        index = next((places[key] for event in wanted for key in event.keys if key in places), 0)
        self.items, self._first_of_day = found, {day_of(event): event for event in reversed(found)}
        self.rows.fill(len(found), index, steady=True)
        if before and self.item and _page_facts(before) == _page_facts(self.item):
            self.query(Line).refresh()  # the page keeps its scroll position
        elif not self.reading:
            self.redraw()

    def _text(self, event: Event) -> str:
        """Return what a search looks through."""
        assert self._reader
        changes = (line for c in event.changes for line in (os.path.basename(c.version.path), *self._reader.lines(c)))
        trashed = (f"{item.memory.title} {item.memory.description or ''} {item.memory.body}" for item in event.trashed)
        return " ".join((day_of(event), event.actor, *wording(event), *changes, *trashed)).casefold()

    # Drawing.

    def redraw(self) -> None:
        query = self.search.value.strip()
        self.EMPTY = (
            f"Nothing matches {quoted(query, 40)}.\nesc clears it." if query else PARTS[EventKind(self.part)][1]
        )
        under_cursor = {change.version.id for change in self.item.changes} if self.item else set()
        self._new -= self._looked_at.keys() - under_cursor
        self._saw([self.item] if self.item else [])
        super().redraw()

    def row(self, item: Event, width: int) -> Text:
        return event_row(
            item,
            width,
            signs=("✓" if item.keys[0] in self.marks else " ") + ("●" if self._is_new(item) else " "),
            with_day=item is self.items[self.rows.top] or item is self._first_of_day.get(day_of(item)),
            with_place=not self.place.project,
            in_trash=self.part == EventKind.TRASH,
        )

    def describe(self, item: Event) -> RenderableType:
        """Return only what fills the page, since laying out a long diff would hold up the next key."""
        is_read = self.page.has_focus or item.keys == self._scrolled
        return event_view(self.engine, item, SHOWN_LINES if is_read else max(self.page.size.height, FEWEST_LINES))

    def summary(self) -> Text:
        noun = {EventKind.TRASH: "item", EventKind.JOURNAL: "operation"}.get(EventKind(self.part), "change")
        listed, new = self._parts[EventKind(self.part)], sum(map(self._is_new, self.items))
        parts = [Text(f"{len(self.marks):,} marked", "key")] if self.marks else []
        if new:
            parts.append(Text(f"{counted(new, 'change')} since you last looked", "key"))
        if self.search.value.strip():
            parts.append(Text(f"{len(self.items):,} of {len(listed):,}"))
        elif not new:
            parts.append(Text(counted(len(listed), noun)))
        return Text(" · ").join(parts)

    def _parts_line(self, width: int) -> Text:
        line = Text.assemble(" ", ("f", "key"))
        for part, (label, _) in PARTS.items():
            words = f"{label} {len(self._parts[part]):,}" if part and self._parts[part] else label
            shown = Text(f"[{words}]", "bold") if part == self.part else Text(f" {words} ", "muted")
            line.append(" ").append(clickable(shown, f"screen.view('{self.view}', '{part}')"))
        line.truncate(width - 1, pad=True)
        return line.append(clickable(Text("/", "key"), "screen.search"))

    def offered_keys(self) -> tuple[keys.Key, ...]:
        if self.search.has_focus:
            return keys.TYPING
        targets = self.targets
        labels = {
            "revert": flows.verb_for(targets).lower().replace("undo", "undo these" if self.marks else "undo this")
        }
        if self.part == EventKind.JOURNAL:
            labels["undo"] = labels["revert"]
        applies = {
            "revert": self.part != EventKind.JOURNAL and any(event.stands for event in targets),
            "purge": any(event.trashed for event in targets),
            "conversation": self.item and self.item.changes,
            "visit": self.item and self.part != EventKind.TRASH,
            "mark": self.item,
            "next_new": any(self._is_new(event) for event in self.items if event is not self.item),
            "undo": self.item or self.part != EventKind.JOURNAL,
        }
        offered = (key for key in keys.KEYS["Activity"] if applies.get(key.action, True))
        return tuple(key._replace(label=labels.get(key.action, key.label)) for key in offered)

    def on_descendant_focus(self) -> None:
        self.query(Line).refresh()
        if self.page.has_focus:
            self._show_whole()

    def on_mouse_scroll_down(self, event: MouseScrollDown) -> None:
        if event.widget is self.page:
            self._show_whole()

    def on_resize(self) -> None:
        self.call_after_refresh(self._show_again)

    def _show_whole(self) -> None:
        if self.item and self.item.keys != self._scrolled:
            self._scrolled = self.item.keys
            self._show_again()

    def _show_again(self) -> None:
        with suppress(*EXPECTED):  # the page goes on showing what it did
            if self.item:
                self.page.show(self.describe(self.item), keep_scroll=True)

    # What has been seen.

    def _is_new(self, event: Event) -> bool:
        return any(change.version.id in self._new for change in event.changes)

    def _saw(self, events: Iterable[Event]) -> None:
        changes = (change for event in events for change in event.changes)
        self._looked_at = {c.version.id: c for c in changes if c.unseen or c.version.id in self._new} | self._looked_at

    async def _count_as_seen(self, events: list[Event]) -> None:
        self._saw(events)
        self._new -= self._looked_at.keys()
        self.marks.clear()
        await self._note_seen()

    async def _note_seen(self) -> None:
        if unwritten := [change for change in self._looked_at.values() if change.unseen]:
            with suppress(*EXPECTED):  # it is tried again
                await asyncio.to_thread(history.mark_seen, self.engine, unwritten)
                self._looked_at |= {c.version.id: c._replace(version=c.version._replace(news=0)) for c in unwritten}
                self.app.catch_up()

    # Keys.

    @property
    def targets(self) -> list[Event]:
        """Return the marked events, else the one under the cursor."""
        marked = (
            [event for event in self._parts[EventKind(self.part)] if event.keys[0] in self.marks] if self.marks else []
        )
        return marked or ([self.item] if self.item else [])

    def action_clear_search(self) -> None:
        self.search.value = ""
        self.set_focus(self.rows)

    async def action_close(self) -> None:
        if self.search.value:
            self.action_clear_search()
        elif self.marks:
            self.marks.clear()
            self.redraw()
        else:
            await self.action_view(ViewName.MEMORIES)

    def action_next_part(self) -> None:
        parts = list(EventKind)
        self.show_part(parts[(parts.index(EventKind(self.part)) + 1) % len(parts)])

    def action_mark(self) -> None:
        if self.item:
            self.marks.toggle({self.item.keys[0]})
            self.rows.action_step(1)
            self.query("Rows, Line").refresh()

    def action_mark_all(self) -> None:
        listed = {event.keys[0] for event in self.items}
        if listed <= self.marks:
            self.marks.clear()
        else:
            self.marks.toggle(listed)
        self.redraw()

    async def action_seen(self) -> None:
        if self.have_vanished(self.marks):
            return
        await self._count_as_seen(self.targets if self.marks else self.items)
        self.redraw()

    def action_next_new(self) -> None:
        following = (*range(self.rows.cursor + 1, len(self.items)), *range(self.rows.cursor))
        self.rows.move_to(next((index for index in following if self._is_new(self.items[index])), self.rows.cursor))

    async def _act_on_targets(self, flow: Callable[[list[Event]], Awaitable[bool]]) -> None:
        """Run a flow that says whether it went ahead."""

        async def run(item: Event) -> None:
            targets = self.targets
            if await flow(targets):
                await self._count_as_seen(targets)

        if self.have_vanished(self.marks):
            return
        if self.marks and not self.items:
            self.action_clear_search()
        await self.act(run)

    async def action_revert(self) -> None:
        await self._act_on_targets(lambda events: flows.revert(self.app.browser, events))

    async def action_purge(self) -> None:
        await self._act_on_targets(lambda events: flows.purge_trashed(self.app.browser, events))

    async def action_undo(self) -> None:
        await (self.action_revert() if self.part == EventKind.JOURNAL else super().action_undo())

    async def action_conversation(self) -> None:
        async def show(event: Event) -> None:
            if not event.changes:
                raise MemtuiError("Only an agent's change has a conversation behind it.")
            change = next((change for change in event.changes if change.memory), event.changes[0])
            await flows.show_conversation_behind(self.app.browser, change)

        await self.act(show, changes=False)

    async def action_visit(self) -> None:
        if self.part == EventKind.TRASH:
            await self.action_revert()
        else:
            await self.act(lambda event: flows.visit(self.app.browser, event), changes=False)

    @on(Rows.Clicked)
    async def _row_clicked(self, event: Rows.Clicked) -> None:
        if event.twice and self.part != EventKind.TRASH:
            await self.action_visit()


def _page_facts(event: Event) -> object:
    return event.keys, event.operation, [change.author for change in event.changes]
