"""Going through memories one by one. A key shows the next at once, and the writes follow in their order."""

import asyncio
import math
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial

from rich.text import Text
from textual.app import ComposeResult

from memtui.engine import promotion
from memtui.engine.describe import age, quoted
from memtui.engine.triage import Triage, TriageAction, TriageDecision
from memtui.engine.usage import Use
from memtui.errors import EXPECTED
from memtui.memory import RESTORABLE, Memory
from memtui.search.list_fields import agent_of, loading_of, readable_title, size_of
from memtui.stores.parking import entry_text
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.flows.editing import edit_one
from memtui.tui.flows.navigating import show_stored
from memtui.tui.flows.promoting import pick_target
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Question, plan_view
from memtui.tui.screens.help import HelpScreen
from memtui.tui.styles import banner, cell, message, plain
from memtui.tui.widgets.line import Line, key_bar, spread
from memtui.tui.widgets.preview import Preview
from memtui.tui.widgets.table import LOADS_STYLES, short_age, short_size, with_switch

BAR_CELLS = 20
TYPED_AHEAD_SECONDS = 0.1  # a memory that the next key has decided already is not drawn
UNDECIDED = (TriageAction.SKIP, TriageAction.FAIL)


class TriageScreen(BaseScreen[None]):
    """Shows one memory at a time, for a decision by a single key."""

    AUTO_FOCUS = "#reading"
    KEYS = keys.KEYS["Triage"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(self, browser: Browser, ids: list[str], total: int) -> None:
        """`total` also counts the memories that were reviewed before."""
        super().__init__()
        self._browser, self._total, self._earlier = browser, total, total - len(ids)
        self._waiting = ids[::-1]  # the next is last
        self._taken_back: dict[str, Memory] = {}  # as they were shown, since the catalog may not have them again yet
        self._triage = Triage(browser.engine)
        self._writing = asyncio.Lock()  # it wakes its waiters in their order
        self._unwritten: list[TriageDecision] = []
        self._targets: dict[str | None, tuple[str, str]] = {}  # where each project's memories are promoted to
        self._just_made: TriageDecision | None = None
        self._is_busy = False
        self._said = Text(_opening(self._earlier), "muted")
        self.memory: Memory | None = None
        self.decisions: list[TriageDecision] = []
        self.page = Preview(browser.engine, "reading")

    def compose(self) -> ComposeResult:
        yield Line(self._heading, "status")
        yield Line(
            lambda width: cell(readable_title(self.memory) if self.memory else f"Done  {self._tally()}", width, "key"),
            "title",
        )
        yield Line(lambda width: self._facts(self.memory) if self.memory else self._ending(), "facts")
        yield self.page
        yield Line(lambda width: cell(self._said.plain, width, str(self._said.style)), "said")
        yield Line(lambda width: key_bar(self.KEYS if self.memory else (keys.UNDO, keys.BACK), width), "keys")

    def on_mount(self) -> None:
        self._show_next()

    def on_preview_looked_up(self) -> None:
        self.query(Line).refresh()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Refuse keys while a dialog is slow to open, since they were meant for that."""
        return not self._is_busy

    # Showing.

    def _show_next(self) -> None:
        self.memory = None
        while self._waiting and not self.memory:
            name = self._waiting.pop()
            self.memory = self._taken_back.pop(name, None) or next(iter(self._browser.listing.with_ids([name])), None)
            self._total -= self.memory is None  # someone else has removed it
        self.page.follow(self.memory, delay=0 if self.app.typed.empty() else TYPED_AHEAD_SECONDS)
        self.query(Line).refresh()

    def _heading(self, width: int) -> Text:
        heading, progress = banner("Triage", width).append(f"  {self._tally()}", "muted"), self._progress()
        has_room = heading.cell_len + progress.cell_len + 2 <= width
        return spread(heading, progress if has_room else progress[BAR_CELLS:], width)

    def _facts(self, memory: Memory) -> Text:
        aged = self.engine.catalog.ages([memory.id]).get(memory.id)
        loads = loading_of(with_switch(memory, self.app.attention))
        use = self.page.use if self.page.memory == memory else None
        facts = {
            "Loads": Text(loads, LOADS_STYLES.get(loads, "")),
            "Age": Text(short_age(aged) if aged else age(memory.modified)),
            "Size": Text(short_size(size_of(memory))),
            "Agent": plain(agent_of(memory) or ""),
            "Use": Text(_use_words(use) if use else ""),
        }
        return Text("   ").join(Text.assemble((f"{label} ", "muted"), fact) for label, fact in facts.items() if fact)

    def _ending(self) -> Text:
        left = sum(decision.verdict in UNDECIDED for decision in self.decisions)
        return Text(f"{counted(left, 'memory', 'memories')} will come up next time." if left else "Nothing is left.")

    def _tally(self) -> str:
        counts = Counter(decision.verdict for decision in self.decisions)
        return " · ".join(f"{counts[verdict]:,} {verdict}" for verdict in TriageAction if counts[verdict])

    def _progress(self) -> Text:
        done = self._earlier + sum(decision.verdict not in UNDECIDED for decision in self.decisions)
        filled = math.ceil(BAR_CELLS * done / max(self._total, 1))
        bar = ("━" * filled, "accent"), ("·" * (BAR_CELLS - filled), "muted")
        return Text.assemble(*bar, f" {self._total - done:,} left of {self._total:,}")

    def _say(self, text: str, style: str = "muted") -> None:
        self._said = message(text, style)
        self.query(Line).refresh()

    # Deciding.

    def _decide(self, decision: TriageDecision, remark: str = "") -> None:
        self.decisions.append(decision)
        self._just_made = decision
        self._say(f"{decision.verdict.capitalize()} {quoted(readable_title(decision.memory), 40)}. {remark}")
        self._queue(self._triage.carry_out, decision)
        self._show_next()

    def _queue(self, write: Callable[[TriageDecision], None], decision: TriageDecision) -> None:
        async def run() -> None:
            async with self._writing:
                try:
                    await asyncio.to_thread(write, decision)
                    if len(self._unwritten) == 1:
                        await asyncio.to_thread(self.engine.refresh, [decision.memory.root])
                except EXPECTED as error:
                    decision.verdict = TriageAction.FAIL
                    self.app.tell(str(error), warning=True, seconds=10)
                    self._say(f"That did not work for {quoted(readable_title(decision.memory), 40)}.", "bad")
                self._unwritten.remove(decision)
                if decision.note and decision is self._just_made and decision.verdict is not TriageAction.PROMOTE:
                    self.app.tell(decision.note, seconds=8)

        self._unwritten.append(decision)
        self.app.run_worker(run(), group="triage")

    async def _written(self) -> None:
        while self._unwritten:
            self._say(f"Writing {counted(len(self._unwritten), 'decision')}…", "warning")
            await asyncio.sleep(0.02)

    def action_decide(self, word: str) -> None:
        if (memory := self.memory) is None:
            return
        verdict = TriageAction(word)
        if verdict is TriageAction.PARK and (memory.parked or not entry_text(memory)):
            self._decide(
                TriageDecision(memory, TriageAction.KEEP), "It was out of the index already, so nothing is parked."
            )
        elif verdict is TriageAction.ARCHIVE and memory.status in RESTORABLE:
            self._decide(TriageDecision(memory, TriageAction.KEEP), f"It is {memory.status} already.")
        else:
            self._decide(TriageDecision(memory, verdict))

    def action_undo(self) -> None:
        if not self.decisions:
            self._say("Nothing to undo in this triage.")
            return
        decision, self._just_made = self.decisions.pop(), None
        self._waiting += [memory.id for memory in (self.memory, decision.memory) if memory]
        self._taken_back |= {memory.id: memory for memory in (self.memory, decision.memory) if memory}
        self._say(f"Taken back: it is not {decision.verdict}." if decision.verdict not in UNDECIDED else "")
        self._queue(self._triage.take_back, decision)
        self._show_next()

    async def _ask(self, flow: Callable[[Memory], Awaitable[object]]) -> None:
        async def run(memory: Memory) -> None:
            self._is_busy = True
            try:
                if any(decision.memory.id == memory.id for decision in self._unwritten):
                    await self._written()
                await flow(memory)
            finally:
                self._is_busy = False

        if self.memory:
            await self.app.start(run, self.memory)

    async def action_edit(self) -> None:
        async def edit(memory: Memory) -> None:
            if outcome := await edit_one(self._browser, memory):
                self.app.clear_notifications()
                operation = outcome.operation.id if outcome.operation else None
                self._decide(TriageDecision(memory, TriageAction.EDIT, edited=outcome.result, operation=operation))

        await self._ask(edit)

    async def action_promote(self) -> None:
        async def promote(memory: Memory) -> None:
            promotion.require_promotable(memory)
            if target := self._targets.get(memory.project) or await self._first_target(memory):
                self._targets[memory.project] = target
                self._decide(
                    TriageDecision(memory, TriageAction.PROMOTE, target), f"It is in {os.path.basename(target[0])}."
                )

        await self._ask(promote)

    async def _first_target(self, memory: Memory) -> tuple[str, str] | None:
        """Ask where promoted memories go, and show what the first would write there."""
        if not (target := await pick_target(self._browser, [memory])):
            return None
        request = promotion.promote(self.engine, [memory], *target)
        trial = await self.app.write(partial(self.engine.change, *request, dry_run=True))
        return target if await self.app.ask(Question("Promote?", plan_view(trial.plan), "Promote")) else None

    async def action_stored_text(self) -> None:
        await self._ask(partial(show_stored, self._browser))

    async def action_help(self) -> None:
        await self.app.start(self.app.ask, HelpScreen(self.KEYS))

    async def may_leave(self) -> bool:
        self._is_busy = True
        await self._written()
        self._is_busy = False
        return True

    async def action_close(self) -> None:
        async def close() -> None:
            await self.may_leave()
            self.dismiss()

        await self.app.start(close)


def _opening(earlier: int) -> str:
    if earlier:
        return f"Going on where you stopped, past {counted(earlier, 'memory', 'memories')} that you kept. ? lists keys."
    return "Parked: still found on demand. Archived: out of use. n skips, ? lists keys."


def _use_words(use: Use) -> str:
    """Return what the page says of its use, short of the reason why there is no count."""
    return str(use) if use.total else str(use).partition(":")[0]
