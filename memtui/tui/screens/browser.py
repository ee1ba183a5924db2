"""The main screen: places, the list and the preview. What its keys change is in `flows/`."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import Any

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal

from memtui.config import CHOICES
from memtui.engine import Engine
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Memory, Status
from memtui.registry import INSTRUCTION_STORES, LOG_STORES
from memtui.search.selection import ORDERS, Selection
from memtui.tui import keys, status, views
from memtui.tui.base import BaseScreen
from memtui.tui.headline import headline
from memtui.tui.listing import FIRST_RESULTS, Listing
from memtui.tui.marks import VANISHED, Marks
from memtui.tui.styles import highlighter
from memtui.tui.views import ViewName
from memtui.tui.widgets.line import Line, key_bar
from memtui.tui.widgets.preview import Preview
from memtui.tui.widgets.rows import Rows
from memtui.tui.widgets.search import SearchInput, SearchKeys
from memtui.tui.widgets.sidebar import ALL_MEMORIES, Place, places
from memtui.tui.widgets.table import OFF, Table, with_switch

TYPING_PAUSE = 0.3  # before the preview and search by meaning catch up with the query
FRESH_SECONDS = 4


FIRST_PREVIEW_DELAY, PREVIEW_DELAY = 0.03, 0.015  # seconds, so that the list is painted first


class Browser(SearchKeys, BaseScreen[None]):
    """The main screen, which is also the Memories view."""

    AUTO_FOCUS = "#list"
    HORIZONTAL_BREAKPOINTS = [(0, "narrow"), (130, "medium"), (150, "wide")]
    BINDINGS = keys.bindings(keys.MAIN)
    view = ViewName.MEMORIES

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self.listing = Listing(engine)
        self.places: list[Place] = []
        self.marks = Marks[str]()
        self.trail: list[str] = []  # ids that links were followed from
        self._is_elsewhere = False  # the current project had no memories at the start
        self.chosen = False  # the user has taken over from the starting place
        self.is_paused = False  # a screen above makes change after change, and reloads this one when it closes
        self._fresh: set[str] = set()
        self._current_id, self._current_index = "", 0
        self.rows = Rows(self._draw_row, "list")
        self.labels = Line(self._draw_labels, "labels")
        self._tables: dict[int, Table] = {}  # by width
        self.sidebar = Rows(
            lambda i, width: self.places[i].draw(width, self.app.attention),
            "places",
            lambda i: bool(self.places[i].selection),
        )
        self._invitation = f"Press {keys.of('search')} to search"
        self.search = SearchInput(placeholder=self._invitation, id="search", compact=True, select_on_focus=False)
        self.search.cursor_blink = False
        self.preview = Preview(engine)
        self.status = Line(self._draw_status, "status")
        self.key_bar = Line(lambda width: key_bar(self._footer(), width), "keys")

    def compose(self) -> ComposeResult:
        yield self.status
        yield Line(partial(headline, self.app), "headline")
        with Horizontal(id="body"):
            yield self.sidebar
            with Container(id="panes"):
                with Container(id="results"):
                    yield self.search
                    yield self.labels
                    yield self.rows
                yield self.preview
        yield self.key_bar

    def on_mount(self) -> None:
        self.show_layout()
        self.show_tabs()
        self.watch(self.search, "value", self._typed, init=False)  # at once, so one frame has the key and its results
        self.reload(delay=FIRST_PREVIEW_DELAY, first=True)

    def show_layout(self) -> None:
        for layout in CHOICES["layout"]:
            self.set_class(layout == self.engine.settings.layout, f"layout-{layout}")

    @property
    def current(self) -> Memory:
        if memory := self.listing.at(self.rows.cursor):
            return memory
        raise MemtuiError("There is no memory under the cursor.")

    @property
    def targets(self) -> list[Memory]:
        """Return the marked memories, else the one under the cursor."""
        marked = self.listing.with_ids(self.listing.in_order(self.marks))
        if not marked:
            self.marks.drop(set(self.marks))  # the cache has lost them, and the list has not heard yet
            self.require_marks()
        return marked or [self.current]

    def require_marks(self) -> None:
        """Raise if the key was meant for marked memories that have vanished."""
        if self.marks.take_vanished():
            raise MemtuiError(VANISHED)

    # Filling.

    def reload(self, changed: frozenset[str] = frozenset(), delay: float = 0, *, first: bool = False) -> None:
        """Show the cache as it is now, keeping the cursor on its memory."""
        if self.is_paused:
            return
        if self.rows.cursor != self._current_index:  # a key has moved it, and the message is still on its way
            self._cursor_moved()
        self.places = places(self.engine, self.listing.place)
        if not self.chosen:
            here = Selection(project=self.engine.here)
            # While the first index is built, other projects' memories may arrive before this one's.
            is_arriving = (
                not self.app.loaded and not (first and self.places[ALL_MEMORIES].memories) and not self._is_elsewhere
            )
            started = is_arriving or any(place.selection == here and place.memories for place in self.places)
            self._is_elsewhere = not started
            self.listing.place = here if started else Selection()
        self._show_place()
        self.listing.forget()
        if not first:
            self.listing.count_uses()
        if self.chosen:
            self.listing.update()
        elif first and not self.listing.place.project:
            self.listing.arrange(only_start=True)
            self.listing.matches = self.places[ALL_MEMORIES].memories
        else:
            self.listing.arrange()
        self.marks.drop({name for name in self.marks - set(self.listing.ids) if not self.engine.catalog.row_of(name)})
        index = self.listing.index_from(self._current_id) if self.chosen else None
        self._show_rows(self.rows.cursor if index is None else index, steady=True, delay=delay)
        self._add_meaning(rearranged=False)
        if changed:
            self._fresh |= changed
            self.set_timer(FRESH_SECONDS, partial(self._settle, changed))

    def narrow(self) -> None:
        """Show the list after a change of place, filter, order or query."""
        try:
            self.listing.arrange()
        except UsageError as error:
            self.app.tell(str(error), warning=True)
        self.chosen = True
        self._show_rows(0, delay=TYPING_PAUSE if self.listing.query else 0)
        self._add_meaning()

    def action_sort(self, order: str) -> None:
        """Sort by a column, or the other way round if the list is sorted by it."""
        listing = self.listing
        listing.is_reversed = order == listing.order and not listing.is_ranked and not listing.is_reversed
        listing.order, listing.sorts_results = order, True
        listing.count_uses()
        self.narrow()

    def go_to(self, place: Selection) -> None:
        self.listing.place = place
        self.marks.take_vanished()  # the user has moved on
        self._show_place()
        self.narrow()
        self.app.place_changed()

    def reveal(self, memory: Memory) -> None:
        """Put the cursor on a memory, widening the list as far as that takes."""
        self.chosen = True
        if self.listing.index_of(memory.id) is None:
            self.set_query("")
            self.listing.filters = {} if memory.status == Status.ACTIVE else {"statuses": ("status: all", ())}
            self.narrow()
        if self.listing.index_of(memory.id) is None:
            is_apart = memory.store in (*INSTRUCTION_STORES, *LOG_STORES)
            self.go_to(Selection(store=memory.store) if is_apart else Selection(project=memory.project))
        self._show_rows(self.listing.index_of(memory.id) or 0)

    def _show_place(self) -> None:
        index = next((i for i, place in enumerate(self.places) if place.selection == self.listing.place), 0)
        self.listing.place = self.places[index].selection or Selection()
        self.sidebar.fill(len(self.places), index)

    def _show_rows(self, cursor: int, *, steady: bool = False, delay: float = 0) -> None:
        count = len(self.listing.ids)
        self._tables.clear()
        self.preview.set_class(self.app.loaded and not (count or self.places[ALL_MEMORIES].memories), "unused")
        is_typing = self.focused is self.search
        empty = None if count else status.empty(self.app, self.listing, self.places, is_typing=is_typing)
        self.rows.fill(count, cursor, empty, steady=steady)
        for line in (self.status, self.labels):
            line.refresh()
        if not self.search.has_focus:
            self.key_bar.refresh()
        self._follow_cursor(delay)

    def _follow_cursor(self, delay: float) -> None:
        memory = self.listing.at(self.rows.cursor)
        self._current_id, self._current_index = memory.id if memory else "", self.rows.cursor
        self.preview.follow(memory, self.listing.terms, delay)

    def _add_meaning(self, *, rearranged: bool = True) -> None:
        listing, engine = self.listing, self.engine
        self.workers.cancel_group(self, "meaning")

        async def fuse(query: str, selection: Selection) -> None:
            await asyncio.sleep(TYPING_PAUSE)
            search = partial(engine.finder.search, query, selection, FIRST_RESULTS, typing=True)
            results = await asyncio.to_thread(search)
            stays = self.rows.cursor > 0 or not rearranged
            listing.take_by_meaning(results, rearranged=not stays)
            self._show_rows((stays and listing.index_from(self._current_id)) or 0, steady=stays)

        if listing.has_words and engine.finder.semantic and len(listing.ids) <= FIRST_RESULTS:
            work: Callable[[], Any] = partial(self.app.guarded, fuse, listing.query, listing.selection)
            self.run_worker(work, group="meaning")

    def _footer(self) -> tuple[keys.Key, ...]:
        return keys.TYPING if self.search.has_focus else keys.FOR_MARKS if self.marks else keys.FOOTER

    def _table(self, width: int) -> Table:
        if width not in self._tables:
            self._tables[width] = Table.fitting(width, self._variety(), self.listing.order)
        return self._tables[width]

    def _variety(self) -> dict[str, set[str]]:
        """Return the values in each column. The catalog does not know where memory is switched off."""
        variety, found = self.listing.variety, self.app.attention.get(self.listing.place)
        return variety | {"loads": {*variety.get("loads", ()), OFF}} if found and found.switched_off else variety

    def show_attention(self) -> None:
        """Draw again what depends on the app's `attention`."""
        self._tables.clear()
        for widget in (self.sidebar, self.labels, self.rows):
            widget.refresh()

    def _draw_status(self, width: int) -> Text:
        return status.line(self.app, self.listing, self.places, len(self.marks), width)

    def _draw_labels(self, width: int) -> Text:
        listing = self.listing
        if not listing.ids:
            return Text()
        is_descending = ORDERS.get(listing.order, ("", True))[1] != listing.is_reversed
        arrow = "▾" if is_descending != (listing.order == "age") else "▴"  # the newest has the lowest age
        # The cursor takes a cell on the left, and the scrollbar one on the right.
        return Text.assemble(" ", self._table(width - 2).labels("" if listing.is_ranked else listing.order, arrow))

    def _draw_row(self, index: int, width: int) -> Text:
        if (memory := self.listing.at(index)) is None:
            return Text()
        table, spans, match = self._table(width), highlighter(self.listing.terms), None
        if spans and table.summary and not spans(f"{memory.title} {memory.description or ''}"):
            from memtui.search.snippets import passage

            match = passage(memory, self.listing.terms, max(20, table.summary))
        sign = "✓" if memory.id in self.marks else "•" if memory.id in self._fresh else " "
        uses, _ = self.listing.uses.get(memory.id, (0, 0))
        return table.row(
            with_switch(memory, self.app.attention),
            self.listing.age_of(memory),
            uses,
            sign=sign,
            match=match,
            spans=spans,
        )

    def _settle(self, changed: frozenset[str]) -> None:
        self._fresh -= changed
        self.rows.refresh()

    # Events and keys.

    @on(Rows.Moved, "#list")
    def _cursor_moved(self) -> None:
        self.chosen = True
        if self.rows.cursor == self.rows.count - 1 and self.listing.matches > self.rows.count:
            self.listing.update(whole=True)
            self._show_rows(self.rows.cursor)
        self._follow_cursor(PREVIEW_DELAY)

    @on(Rows.Moved, "#places")
    def _place_moved(self) -> None:
        self.go_to(self.places[self.sidebar.cursor].selection or Selection())

    @on(Rows.Clicked, "#list")
    async def _row_clicked(self, event: Rows.Clicked) -> None:
        if event.twice:
            await self.action_enter()

    def _typed(self) -> None:
        if self.search.value.lstrip() != self.listing.query:
            self.listing.query, self.listing.sorts_results = self.search.value.lstrip(), False
            self.narrow()

    def on_descendant_focus(self) -> None:
        self.search.placeholder = status.SEARCH_HINT if self.search.has_focus else self._invitation
        self.key_bar.refresh()
        if not self.rows.count:
            self._show_rows(0)

    def set_query(self, query: str) -> None:
        self.listing.query = self.search.value = query
        self.listing.sorts_results, self.search.cursor_position = False, len(query)

    async def action_flow(self, name: str) -> None:
        self.chosen = True
        await self.app.start(views.imported(f"flows.{name}"), self)

    async def action_show(self, name: str) -> None:
        await self.app.start(self.app.ask, views.imported(f"screens.{name}")())

    def action_quit(self) -> None:
        self.app.exit()

    def action_clear_search(self) -> None:
        memory = self.listing.at(self.rows.cursor)
        self.set_query("")
        self.set_focus(self.rows)
        self.listing.arrange()
        self._add_meaning()
        self._show_rows((memory and self.listing.index_of(memory.id)) or 0, steady=True)

    async def action_enter(self) -> None:
        if self.focused is self.sidebar:
            self.set_focus(self.rows)
        else:
            await self.action_flow("navigating.open_memory")

    def action_back_out(self) -> None:
        self.app.end_greeting()
        if self.search.value:
            self.action_clear_search()
        elif self.marks or not self.listing.filters:
            self.marks.clear()
            self.set_focus(self.rows)
            self._show_rows(self.rows.cursor)
        else:
            self.listing.filters.clear()
            self.action_clear_search()

    def action_go_back(self) -> None:
        for memory in self.listing.with_ids([self.trail.pop()] if self.trail else []):
            self.reveal(memory)

    def action_mark(self) -> None:
        if memory := self.listing.at(self.rows.cursor):
            self.marks.toggle({memory.id})
            self.rows.action_step(1)
            self._show_rows(self.rows.cursor)

    def action_mark_all(self) -> None:
        listed = set(self.listing.all_ids())
        if listed <= self.marks:
            self.marks.clear()
        else:
            self.marks.toggle(listed)
        self._show_rows(self.rows.cursor)
