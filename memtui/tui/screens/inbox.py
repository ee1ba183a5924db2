"""The Inbox: deciding on all that waits in a project. Nothing is written before Apply, and one undo reverses it."""

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial

from rich.console import Group, RenderableType
from rich.text import Text
from textual.widget import Widget

from memtui.changes.history.versions import NAME as HISTORY
from memtui.engine import agent_writes, doctor, inbox
from memtui.engine.drafts import Draft, kept_for
from memtui.engine.inbox import FULL_INDEX
from memtui.errors import EXPECTED, MemtuiError
from memtui.plan import Plan
from memtui.review.finding import Code, Decision, Finding, Source, accepted, keeping
from memtui.review.report import Report
from memtui.stores.files import stamp_of
from memtui.text import counted
from memtui.tui import keys, views
from memtui.tui.inbox import guidance
from memtui.tui.inbox.rows import finding_row, heading_page, heading_row, names
from memtui.tui.inbox.typed_texts import TypedTexts
from memtui.tui.inbox.worklist import Heading, Row, Worklist, can_be_accepted_in_bulk, is_flagged, members, rejected
from memtui.tui.look import message
from memtui.tui.screens.browser import SearchInput
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.parking import choose_and_park
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.finding import finding_view
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.rows import Rows

SETTLE_SECONDS = 0.15  # after a decision, before the outcome is worked out again
POLL_SECONDS = 0.2
FEWEST_ROWS = 3
PROPOSALS = "proposals"  # the part of the view that a dream, an extraction and `R` lead to
RUNS = tuple(key for key in keys.MAIN if key.name in ("dream", "extract", "review", "doctor"))


class InboxScreen(SplitScreen[Row]):
    HEADING = "Inbox"
    WORKING = "Looking"
    KEYS = keys.KEYS["Inbox"]
    BINDINGS = keys.bindings((*KEYS, *RUNS))

    def __init__(self) -> None:
        super().__init__()
        self.work = Worklist()
        self.search = SearchInput(placeholder="Words to look for", id="search", compact=True, select_on_focus=False)
        self.search.display = self.search.cursor_blink = False
        self._next_step = Line(lambda width: guidance.next_step(self.work, self._forecast, width), "outcome")
        self._forecast: guidance.Forecast | None = None
        self._is_new = True  # the cursor is still to be placed
        self._is_thorough = False  # the repository has been looked at, which is quick from then on
        self._loaded_at: object = None  # the stamps of our data when the list was last read

    @cached_property
    def typed(self) -> TypedTexts:
        return TypedTexts(self.app)

    def subheadings(self) -> list[Widget]:
        return [self._next_step, self.search]

    def on_mount(self) -> None:
        self.watch(self.search, "value", self._searched, init=False)
        self.watch(self.search, "has_focus", self._show_search, init=False)
        self.run_worker(self.app.guarded(self._follow), group="following")

    def on_unmount(self) -> None:
        self.typed.release(self.typed.drafts)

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
        self.typed.release(self.typed.drafts.keys() - work.decisions.keys())
        self._list()
        if self._is_new:
            self._is_new = False
            self._go_to_start()
        self._measure()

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
            self._go_to_open(after=-1)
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
        return finding_view(self.engine, item, (decision and decision.option) or usual, hint)

    def redraw(self) -> None:
        if self.work.query:
            self.EMPTY = "Nothing here matches. Escape clears the search."
        else:
            more = f"{keys.of('dream')} dreams and {keys.of('extract')} learns from conversations, which may find more."
            self.EMPTY = f"Nothing waits here. What agents write will appear.\n{more}"
        super().redraw()
        self._share_height()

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

    def _measure(self, delay: float = 0) -> None:
        """Work out the outcome of the decisions or, before the first, of the suggested fixes."""

        async def measure() -> None:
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

        self._forecast = None
        self.run_worker(measure, group="outcome", exclusive=True)  # type: ignore[arg-type]

    # Moving, searching and marking.

    def action_next_open(self) -> None:
        self._go_to_open(after=self.rows.cursor)

    def _go_to_open(self, after: int) -> None:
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
        await views.show(self.app, views.MEMORIES)

    async def on_rows_clicked(self, event: Rows.Clicked) -> None:
        if event.twice:
            await self.action_open()

    def action_zoom(self) -> None:
        self.set_class(bool(self.items) and not self.has_class("zoomed"), "zoomed")
        self.set_focus(self.page if self.has_class("zoomed") else self.rows)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.focused is not self.search or action in ("leave_search", "clear_search", "from_search")

    def action_search(self) -> None:
        self.remove_class("zoomed")
        self._show_search(True)
        self.set_focus(self.search)

    def _show_search(self, is_typing: bool) -> None:
        """The search takes the place of the line above the list, so that no row moves."""
        self.search.display, self._next_step.display = is_typing, not is_typing
        self.query(Line).refresh()

    def _searched(self, query: str) -> None:
        self.work.search(query.strip())
        self._list()
        if query:
            self.rows.move_to(next((place for place, row in enumerate(self.items) if isinstance(row, Finding)), 0))
        self._measure(SETTLE_SECONDS)
        self.redraw()

    def action_from_search(self, lines: int) -> None:
        self.rows.action_step(lines)

    def action_leave_search(self) -> None:
        self.set_focus(self.rows)

    def action_clear_search(self) -> None:
        if isinstance(self.item, Finding) and self.work.query:  # or it would vanish into its heading
            self.work.fold(self.item.code, False)
        self.search.value = ""
        self.action_leave_search()

    def action_mark(self) -> None:
        own, marks = {finding.id for finding in members(self.item)}, self.work.marks
        self.work.marks = marks - own if own <= marks else marks | own
        self.rows.action_step(1)
        self.redraw()

    async def action_close(self) -> None:
        if self.has_class("zoomed"):
            self.action_zoom()
        elif self.work.query:
            self.action_clear_search()
        elif self.work.marks:
            self.work.marks = set()
            self.redraw()
        else:
            await super().action_close()

    async def action_flow(self, name: str) -> None:
        await self.app.start(views.imported(f"flows.{name}"), self.app.browser)

    # Deciding.

    def _targets(self) -> list[Finding]:
        """Return what a decision is for: the marked findings, or else those of the cursor's row."""
        return self.work.marked() or members(self.item)

    async def _decide(self, findings: Sequence[Finding], make: Callable[[Finding], Decision]) -> None:
        """Record decisions, or take them back if all stand already. One that would replace typed text asks first."""
        wanted = {finding.id: make(finding) for finding in findings}

        async def replace_typed(row: Row) -> None:
            explanation = "You typed a text for this, and another decision would drop it."
            if await self.app.ask(Question("Discard your text?", explanation, "Discard", cancel="Keep it")):
                self.typed.discard(wanted)
                self._record(wanted)

        if self.typed.drafts.keys() & wanted:
            await self.act(replace_typed, changes=False)
        elif any(self.work.decisions.get(key) != decision for key, decision in wanted.items()):
            self._record(wanted)
        elif wanted:
            self.work.decisions = {key: made for key, made in self.work.decisions.items() if key not in wanted}
            self._changed()

    def _record(self, decisions: dict[str, Decision], after: int | None = None) -> None:
        """Keep decisions, and go on to what is open. A heading that still has some keeps the cursor."""
        self.work.decisions |= decisions
        self._go_to_open(after=self.rows.cursor - 1 if after is None else after)
        self._changed()

    def _changed(self) -> None:
        self.work.is_touched, self.work.marks = bool(self.work.decisions), set()
        self._measure(SETTLE_SECONDS)
        self.redraw()

    async def action_accept(self) -> None:
        item, work = self.item, self.work
        if work.marks:
            await self._accept_many(list(filter(can_be_accepted_in_bulk, work.marked())))
        elif isinstance(item, Heading):
            taken = [f for f in item.findings if f.options and work.decisions.get(f.id) == accepted(f)]
            if going := guidance.next_accepted(item, work) or taken:
                await self._accept_many(going)
            else:
                self.reveal((work.open(item.findings) or item.findings)[0])
        elif item and item.code == Code.ASK:
            await self.action_combine()
        elif item and item.code == Code.SIMILAR:
            self.app.tell("For this pair, 1 or 2 keeps one, c combines them, x marks them distinct.", warning=True)
        elif item and not item.options:
            self.app.tell(guidance.hint(item, work), warning=True)
        elif item:
            await self._decide([item], accepted)

    async def _accept_many(self, findings: list[Finding]) -> None:
        """Accept these, after a look at the flags of those that have one."""
        flagged = list(filter(is_flagged, self.work.open(findings)))

        async def confirm(row: Row) -> None:
            lead = message(guidance.about_flags(flagged, len(findings)), "bold")
            question = Question(f"Accept {len(findings):,}?", Group(lead, Text(), *names(flagged)), "Accept")
            if await self.app.ask(question):
                self._record({f.id: accepted(f) for f in findings if f.id not in self.typed.drafts})

        if not findings:
            self.app.tell("None of these has a fix to accept. Decide them one by one.", warning=True)
        elif flagged:
            await self.act(confirm, changes=False)
        else:
            await self._decide(findings, accepted)

    def action_accept_alike(self) -> None:
        """Accept the rest of the group that is not flagged and go to its exceptions, or else to the next group."""
        if not self.item:
            return
        group = self.work.groups[self.item.code]
        if not (routine := [finding for finding in self.work.open(group) if finding.is_routine]):
            self._go_to_open(after=max(place for place, row in enumerate(self.items) if row.code == group[0].code))
            return
        self._record({finding.id: accepted(finding) for finding in routine})
        if exceptions := self.work.open(group):
            self.reveal(exceptions[0])

    async def action_accept_suggested(self) -> None:
        suggested = self.work.suggested()
        if still_open := self.work.open(suggested):
            self._record({finding.id: accepted(finding) for finding in still_open}, after=-1)
        elif suggested:
            await self._decide([f for f in suggested if self.work.decisions[f.id] == accepted(f)], accepted)
        else:
            self.app.tell("No fix here is routine. Decide them one by one.", warning=True)

    async def action_keep(self, side: int) -> None:
        chosen = self.work.marked() or ([self.item] if isinstance(self.item, Finding) else [])
        if pairs := [finding for finding in chosen if finding.code == Code.SIMILAR]:
            await self._decide(pairs, lambda pair: Decision(pair, keeping(pair.memories[side], pair.memories)))
        elif self.items:
            self.app.tell("This is not a pair to choose from: a accepts it, x rejects it.", warning=True)

    async def action_reject(self) -> None:
        findings = self._targets()
        if isinstance(self.item, Heading) and not self.work.marks:
            findings = self.work.open(findings) or findings
        await self._decide(findings, rejected)

    async def action_combine(self) -> None:
        if isinstance(item := self.item, Finding):
            is_typed = item.code == Code.ASK or bool(item.draft)
            await self.act(lambda row: self._type(item) if is_typed else self._edit_memory(item), changes=not is_typed)

    async def resume(self, finding: Finding, draft: Draft) -> None:
        """Go on with the text that was being typed for a finding when the app last ended."""
        while self.reading or self._is_new:
            await asyncio.sleep(0.01)
        if any(shown.id == finding.id for shown in self.work.findings):
            self.reveal(finding)
        await self._type(finding, draft)

    async def _type(self, finding: Finding, resumed: Draft | None = None) -> None:
        if proposed := finding.draft:
            decision = await self.typed.edit(finding, proposed, self.work.decisions.get(finding.id), resumed)
        else:
            decision = await self.typed.answer(finding, resumed)
        if decision:
            self._record({finding.id: decision})

    async def _edit_memory(self, finding: Finding) -> None:
        from memtui.tui.flows.editing import edit_in_form

        if not finding.memories or finding.code in FULL_INDEX:
            raise MemtuiError("This finding is about a folder or an index, and has no text to edit.")
        memory = self.engine.find(finding.memories[0].id)
        if memory.readonly:
            raise MemtuiError(f"'{memory.title}' cannot be changed: {memory.readonly}")
        draft = kept_for(self.engine.folders.data, memory.id)
        await edit_in_form(self.app.browser, memory, None if draft and draft.recovery_files else draft)

    # Applying.

    @property
    def unsaved(self) -> str:
        return "decisions" if self.work.is_touched else ""

    async def may_leave(self) -> bool:
        if not self.unsaved:
            return True
        heading = f"Apply your {counted(len(self.work.decisions), 'decision')}?"
        answer = await self.app.ask(Question(heading, "Nothing is written yet.", "Apply", "Discard", cancel="Stay"))
        if answer == "Apply":
            await self._carry_out(list(self.work.decisions.values()))
            self.typed.release(self.typed.drafts)
        return bool(answer)

    def discard_drafts(self) -> None:
        self.typed.discard(self.typed.drafts)

    async def action_apply(self) -> None:
        async def apply() -> None:
            try:
                await self._carry_out(list(self.work.decisions.values()), "Nothing is decided yet.")
            finally:
                self.refill()

        await self.app.start(apply)

    async def action_fix(self) -> None:
        async def fix(row: Row) -> None:
            findings = self._targets()
            if len(findings) > 1:
                fixes = [accepted(finding) for finding in findings if finding.is_routine]
                await self._carry_out(fixes, "None of these has a routine fix.", confirm="Fix")
            elif findings[0].code in FULL_INDEX:
                budget = await asyncio.to_thread(doctor.budget_of, self.engine, findings[0])
                await asyncio.to_thread(inbox.keep_waiting, self.engine, self.work.findings)
                await choose_and_park(self.app, budget, findings[0].parks)
            elif findings[0].code in (Code.SIMILAR, Code.ASK):
                raise MemtuiError("This one needs your choice. The keys are below.")
            else:
                await self._carry_out([self.work.decisions.get(findings[0].id) or accepted(findings[0])])

        await self.act(fix)

    async def action_fix_all(self) -> None:
        safe = [accepted(finding) for finding in self.work.shown() if finding.safe]
        nothing = "No fix here is safe to apply unseen. f applies the one that is shown."
        await self.act(lambda row: self._carry_out(safe, nothing, confirm="Fix"))

    async def _carry_out(self, decisions: list[Decision], nothing: str = "", confirm: str = "") -> None:
        """Apply decisions as one change, and say what came of it. Raises `nothing` if there are none."""
        engine, work = self.engine, self.work
        if not decisions:
            raise MemtuiError(nothing)
        is_parking = any(option and finding.code in FULL_INDEX for finding, option in decisions)
        if is_parking:
            await asyncio.to_thread(inbox.keep_waiting, engine, work.findings)

        def stage(plan: Plan) -> Report:
            return inbox.stage_decisions(engine, plan, decisions)

        if not (outcome := await self.app.change("", stage, confirm=confirm)):
            return
        report = outcome.result
        await asyncio.to_thread(agent_writes.mark_seen, engine, report.applied)
        self.typed.discard(finding.id for finding in report.applied)
        has_text = any(finding.id in self.typed.drafts for finding in report.pending)
        settled, work.marks = {finding.id for finding, _ in decisions}, set()
        self.take([finding for finding in work.findings if finding.id not in settled])  # until the list is read again
        self.redraw()
        self.app.catch_up()
        done = [f"Applied {counted(len(report.applied), 'finding')}, rejected {len(report.rejected):,}."]
        if is_parking:
            budgets = await asyncio.to_thread(doctor.budgets, engine, self.place)
            done += [f"The index is {budget.load.share:.0%} full." for budget in budgets[:1]]
        if report.skipped:
            kept = [f"The text that you typed is kept: {keys.of('drafts')} opens it."] if has_text else []
            left_out = message("\n".join([*report.skipped, *kept]))
            await self.app.ask(Question("Some were left out", left_out, cancel="Close"))
        if outcome.operation:
            more = [*outcome.plan.notes[:3], *self.app.keep_follow_ups(outcome.plan)]
            self.app.tell("\n".join([" ".join(done) + self.app.undo_hint, *more]), seconds=10)
