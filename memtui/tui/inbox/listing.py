"""The Inbox as a list: filling and following it, moving, folding, searching and marking."""

import asyncio
import os
from contextlib import suppress
from functools import partial

from rich.console import RenderableType
from rich.text import Text
from textual.widget import Widget

from memtui.changes.history.versions import NAME as HISTORY
from memtui.engine import inbox
from memtui.errors import EXPECTED
from memtui.review.finding import Code, Finding, Source, accepted
from memtui.stores.files import stamp_of
from memtui.tui import keys, views
from memtui.tui.inbox import guidance
from memtui.tui.inbox.decision_state import Heading, Row, Worklist, members
from memtui.tui.inbox.rows import BOX, finding_row, heading_page, heading_row
from memtui.tui.screens.list_detail import SplitScreen
from memtui.tui.styles import message
from memtui.tui.views import ViewName
from memtui.tui.widgets.finding import finding_view
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.rows import Rows
from memtui.tui.widgets.search import SearchInput, SearchKeys

SETTLE_SECONDS = 0.15  # after a decision, before the outcome is worked out again
POLL_SECONDS = 0.2
REST_SECONDS = 0.06
FEWEST_ROWS = 3
PROPOSALS = "proposals"  # the part of the view that a dream, an extraction and `R` lead to


class InboxListing(SearchKeys, SplitScreen[Row]):
    """The Inbox's list. `InboxScreen` adds deciding and applying."""

    HEADING = "Inbox"
    WORKING = "Looking"

    def __init__(self) -> None:
        super().__init__()
        self.work = Worklist()
        self.search = SearchInput(placeholder="Words to look for", id="search", compact=True, select_on_focus=False)
        self.search.display = self.search.cursor_blink = False
        self._next_step = Line(lambda width: guidance.next_step(self.work, self._forecast, width), "outcome")
        self._forecast: guidance.Forecast | None = None
        self._is_moving = False
        self._is_new = True  # the cursor is still to be placed
        self._is_thorough = False  # the repository has been looked at, which is quick from then on
        self._loaded_at: object = None  # the stamps of our data when the list was last read

    def subheadings(self) -> list[Widget]:
        return [self._next_step, self.search]

    def on_mount(self) -> None:
        self.watch(self.search, "value", self._searched, init=False)
        self.watch(self.search, "has_focus", self._show_search, init=False)
        self.run_worker(self._follow, group="following")  # type: ignore[arg-type]

    # The list.

    def _stamps(self) -> object:
        return stamp_of(self.engine.state.path), stamp_of(os.path.join(self.engine.folders.data, HISTORY))

    def load(self) -> list[Row]:
        self.engine.refresh()
        self._loaded_at = self._stamps()
        return list(inbox.waiting(self.engine, self.place, quick=not self._is_thorough))

    async def _follow(self) -> None:
        """Add what the repository shows, and then keep up with changes, without holding up any key."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if self.reading or not self.is_active or (self._is_thorough and self._stamps() == self._loaded_at):
                continue
            place, stamps, shown = self.place, self._stamps(), self.work.findings
            found = shown
            with suppress(*EXPECTED):  # the list stays, and the next change is another try
                await asyncio.to_thread(self.engine.refresh)
                found = await asyncio.to_thread(inbox.waiting, self.engine, place)
            if place == self.place and not self.reading and shown is self.work.findings:
                self._is_thorough, self._loaded_at = True, stamps
                if {finding.id: finding for finding in found} != {finding.id: finding for finding in shown}:
                    self.take(list(found))
                    self.redraw()

    def take(self, items: list[Row]) -> None:
        work = self.work
        work.take([item for item in items if isinstance(item, Finding)])
        self._list()
        if self._is_new:
            self._is_new = False
            self._go_to_start()
        self.measure()

    def _list(self) -> None:
        """Lay the rows out again. The cursor stays on its row, or goes to the next that is left, on the same line."""
        current, following = self.item, self.items[self.rows.cursor :]
        self.items = self.work.rows()
        places = {finding.id: place for place, row in enumerate(self.items) for finding in members(row)}
        places |= {row.id: place for place, row in enumerate(self.items)}
        for place, row in enumerate(self.items):  # a heading and a lone finding stand for each other
            places.setdefault(row.code, place)
        cursor = next((places[row.id] for row in following if row.id in places), len(self.items) if current else 0)
        self.rows.fill(len(self.items), cursor, steady=True)

    def _go_to_start(self) -> None:
        work = self.work
        if self.part != PROPOSALS:
            self.go_to_open(after=-1)
            return
        work.decisions = {f.id: accepted(f) for f in work.findings if f.safe and not f.by_model} | work.decisions
        proposals = (f for f in work.open(work.shown()) if f.source != Source.DOCTOR and f.code != Code.WRITTEN)
        if first := next(proposals, None):
            self.reveal(first)

    def reveal(self, finding: Finding) -> None:
        self.work.fold(finding.code, False)
        self._list()
        self.rows.move_to(next(place for place, row in enumerate(self.items) if row.id == finding.id))

    def show_part(self, part: str) -> None:
        self.part, self._is_new = part, True
        self.refill()

    def place_changed(self) -> None:
        self.work, self.items, self._forecast, self._is_new, self._is_thorough = Worklist(), [], None, True, False
        self.search.value = self.part = ""
        self.rows.fill(0)
        super().place_changed()

    def row(self, item: Row, width: int) -> Text:
        return heading_row(item, self.work, width) if isinstance(item, Heading) else finding_row(item, self.work, width)

    def describe(self, item: Row) -> RenderableType:
        hint = guidance.hint(item, self.work)
        if isinstance(item, Heading):
            return heading_page(item, hint)
        decision = self.work.decisions.get(item.id)
        usual = item.options[0] if len(item.options) == 1 else None
        option = (decision and decision.option) or usual
        if option and item.code in inbox.FULL_INDEX:
            option = guidance.as_if_alone(option, item, self.work, self._forecast)
        return finding_view(self.engine, item, option, hint, brief=self._is_moving)

    def redraw(self) -> None:
        if self.work.query:
            self.EMPTY = "Nothing here matches. Escape clears the search."
        else:
            more = f"{keys.of('dream')} dreams and {keys.of('extract')} learns from conversations, which may find more."
            self.EMPTY = f"Nothing waits here. What agents write will appear.\n{more}"
        super().redraw()
        self._share_height()

    def on_rows_moved(self) -> None:
        """Show the top of the page at once, and its diff when the cursor rests."""

        async def complete() -> None:
            await asyncio.sleep(REST_SECONDS)
            self._is_moving = False
            self.redraw()

        self._is_moving = True  # the base class draws next
        self.run_worker(complete, group="page", exclusive=True)  # type: ignore[arg-type]

    def on_resize(self) -> None:
        self.call_after_refresh(self._share_height)

    def _share_height(self) -> None:
        """Where the page lies below a short list, give it the lines that the list leaves empty."""
        is_above = self.has_class("narrow") and bool(self.items)
        self.query_one("#results").styles.max_height = max(len(self.items), FEWEST_ROWS) + 2 if is_above else None

    def summary(self) -> Text:
        work = self.work
        parts = [f"/{work.query}: {len(work.shown()):,} found"] if work.query else []
        parts += [f"{len(work.marks):,} marked"] if work.marks else []
        parts += [f"{len(work.decisions):,} of {len(work.findings):,} decided"] if work.findings else []
        return message(" · ".join(parts))

    def offered_keys(self) -> tuple[keys.Key, ...]:
        return keys.TYPING if self.search.has_focus else guidance.footer(self.item, self.work)

    def measure(self, delay: float = 0) -> None:
        """Work out the outcome of the decisions or, before the first, of the suggested fixes."""

        async def work_out() -> None:
            await asyncio.sleep(delay)
            work = self.work
            is_decided, decisions = (
                bool(work.decisions),
                [*work.decisions.values()] or [*map(accepted, work.suggested())],
            )
            with suppress(*EXPECTED):  # Apply meets the same error, and shows it
                outcome = await asyncio.to_thread(inbox.outcome, self.engine, decisions, work.findings)
                self._forecast = guidance.Forecast(is_decided, outcome)
            self._next_step.refresh()
            if self.item and self.item.code in inbox.FULL_INDEX:  # its page quotes the forecast
                self.page.show(self.describe(self.item), keep_scroll=True)

        self._forecast = None
        self.run_worker(work_out, group="outcome", exclusive=True)  # type: ignore[arg-type]

    # Moving, searching and marking.

    def action_next_open(self) -> None:
        self.go_to_open(after=self.rows.cursor)

    def go_to_open(self, after: int) -> None:
        """Go to the next finding or folded group that is not decided, starting again from the top."""
        for place in (*range(after + 1, len(self.items)), *range(min(after + 1, len(self.items)))):
            row = self.items[place]
            if self.work.open(members(row)) and (isinstance(row, Finding) or self.work.is_folded(row.code)):
                self.rows.move_to(place)
                return

    def action_fold(self, folded: bool) -> None:
        if self.item:
            self.work.fold(self.item.code, folded)
            self._list()
            self.redraw()

    async def action_open(self) -> None:
        item = self.item
        if isinstance(item, Heading) and self.work.is_folded(item.code):
            self.reveal((self.work.open(item.findings) or item.findings)[0])
        elif isinstance(item, Heading):
            self.action_fold(True)
        elif item and guidance.leads_to_memory(item, self.work) and not self.has_class("zoomed"):
            await self.act(partial(self._visit, item), changes=False)
        elif item:
            self.action_zoom()

    async def _visit(self, finding: Finding, row: Row) -> None:
        self.app.browser.reveal(self.engine.find(finding.memories[0].id))
        await views.show(self.app, ViewName.MEMORIES)

    async def on_rows_clicked(self, event: Rows.Clicked) -> None:
        line = self.row(self.item, self.rows.size.width).plain if self.item else ""
        box = line.find("[")
        if box <= event.column <= box + 2:
            await self.run_action("accept")
        elif isinstance(self.item, Heading) and event.column <= box + BOX + 1:
            self.action_fold(not self.work.is_folded(self.item.code))
        elif event.twice:
            await self.action_open()

    def action_zoom(self) -> None:
        self.set_class(bool(self.items) and not self.has_class("zoomed"), "zoomed")
        self.set_focus(self.page if self.has_class("zoomed") else self.rows)

    def action_search(self) -> None:
        self.remove_class("zoomed")
        self._show_search(True)
        self.set_focus(self.search)

    def _show_search(self, is_typing: bool) -> None:
        """Show the search in place of the line above the list, so that no row moves."""
        self.search.display, self._next_step.display = is_typing, not is_typing
        self.query(Line).refresh()

    def _searched(self, query: str) -> None:
        self.work.search(query.strip())
        self._list()
        if query:
            self.rows.move_to(next((place for place, row in enumerate(self.items) if isinstance(row, Finding)), 0))
        self.measure(SETTLE_SECONDS)
        self.redraw()

    def action_clear_search(self) -> None:
        if isinstance(self.item, Finding) and self.work.query:  # or it would vanish into its heading
            self.work.fold(self.item.code, False)
        self.search.value = ""
        self.action_leave_search()

    def action_mark(self) -> None:
        self.work.marks.toggle({finding.id for finding in members(self.item)})
        self.rows.action_step(1)
        self.redraw()

    async def action_close(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
        elif self.work.query:
            self.action_clear_search()
        elif self.work.marks:
            self.work.marks.clear()
            self.redraw()
        else:
            await super().action_close()
