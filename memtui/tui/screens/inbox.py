"""The Inbox: deciding on all that waits in a project. Nothing is written before Apply, and one undo reverses it."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property

from rich.console import Group
from rich.text import Text

from memtui.doctor.index_budget import IndexBudget
from memtui.engine import agent_writes, doctor, inbox
from memtui.engine.drafts import Draft, kept_for
from memtui.engine.inbox import FULL_INDEX
from memtui.errors import MemtuiError
from memtui.plan import Plan
from memtui.review.finding import Code, Decision, Finding, accepted, keeping
from memtui.review.report import Report
from memtui.text import counted
from memtui.tui import keys, views
from memtui.tui.inbox import guidance
from memtui.tui.inbox.decision_state import Heading, Row, can_be_accepted_in_bulk, members, rejected
from memtui.tui.inbox.listing import SETTLE_SECONDS, InboxListing
from memtui.tui.inbox.rows import names
from memtui.tui.inbox.typed_texts import TypedTexts
from memtui.tui.screens.dialogs import Question
from memtui.tui.screens.parking import choose_and_park
from memtui.tui.styles import message

RUNS = tuple(key for key in keys.MAIN if key.name in ("dream", "extract", "review", "doctor"))


class InboxScreen(InboxListing):
    """The Inbox, with the keys that decide and apply."""

    KEYS = keys.KEYS["Inbox"]
    BINDINGS = keys.bindings((*KEYS, *RUNS))

    @cached_property
    def typed(self) -> TypedTexts:
        return TypedTexts(self.app)

    def on_unmount(self) -> None:
        self.typed.release(self.typed.drafts)

    def take(self, items: list[Row]) -> None:
        super().take(items)
        self.typed.release(self.typed.drafts.keys() - self.work.decisions.keys())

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
        self.go_to_open(after=self.rows.cursor - 1 if after is None else after)
        self._changed()

    def _changed(self) -> None:
        self.work.is_touched = bool(self.work.decisions)
        self.work.marks.clear()
        self.measure(SETTLE_SECONDS)
        self.redraw()

    async def action_accept(self) -> None:
        item, work = self.item, self.work
        if self.have_vanished(work.marks):
            return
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
        flagged = [finding for finding in self.work.open(findings) if finding.is_flagged]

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
            self.go_to_open(after=max(place for place, row in enumerate(self.items) if row.code == group[0].code))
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
        if self.have_vanished(self.work.marks):
            return
        chosen = self.work.marked() or ([self.item] if isinstance(self.item, Finding) else [])
        if pairs := [finding for finding in chosen if finding.code == Code.SIMILAR]:
            await self._decide(pairs, lambda pair: Decision(pair, keeping(pair.memories[side], pair.memories)))
        elif self.items:
            self.app.tell("This is not a pair to choose from: a accepts it, x rejects it.", warning=True)

    async def action_reject(self) -> None:
        if self.have_vanished(self.work.marks):
            return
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
                await choose_and_park(self.app, budget, findings[0].parks)
            elif findings[0].code in (Code.SIMILAR, Code.ASK):
                raise MemtuiError("This one needs your choice. The keys are below.")
            else:
                await self._carry_out([self.work.decisions.get(findings[0].id) or accepted(findings[0])])

        if not self.have_vanished(self.work.marks):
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
        parked = await asyncio.to_thread(inbox.entries_to_park, engine, decisions)
        if parked:
            await asyncio.to_thread(inbox.keep_waiting, engine, work.findings)

        def stage(plan: Plan) -> Report:
            return inbox.stage_decisions(engine, plan, decisions)

        if not (outcome := await self.app.change("", stage, confirm=confirm)):
            return
        report = outcome.result
        await asyncio.to_thread(agent_writes.mark_seen, engine, report.applied)
        self.typed.discard(finding.id for finding in report.applied)
        has_text = any(finding.id in self.typed.drafts for finding in report.pending)
        settled = {finding.id for finding, _ in decisions}
        work.marks.clear()
        self.take([finding for finding in work.findings if finding.id not in settled])  # until the list is read again
        self.redraw()
        self.app.catch_up()
        done = [f"Applied {counted(len(report.applied), 'finding')}, rejected {len(report.rejected):,}."]
        if roots := parked.keys() & {f.collection.root for f in report.applied if f.code in FULL_INDEX}:
            budgets = await asyncio.to_thread(doctor.budgets, engine, self.place)
            changed = [budget for budget in budgets if budget.collection.root in roots]
            done += [_state_of(budget, parked[budget.collection.root]) for budget in changed[:1]]
        if report.skipped:
            kept = [f"The text that you typed is kept: {keys.of('drafts')} opens it."] if has_text else []
            left_out = message("\n".join([*report.skipped, *kept]))
            await self.app.ask(Question("Some were left out", left_out, cancel="Close"))
        if outcome.operation:
            more = [*outcome.plan.notes[:3], *self.app.keep_follow_ups(outcome.plan)]
            self.app.tell("\n".join([" ".join(done) + self.app.undo_hint, *more]), seconds=10)


def _state_of(budget: IndexBudget, entries: int) -> str:
    whole = ", and all of it loads" if budget.load.fits else ""
    state = f"The index is {budget.load.share:.0%} full{whole}."
    if not entries:
        return state
    # A memory can have several entries, and is not parked while another note leads to it.
    found = counted(len(budget.parked), "memory", "memories")
    return f"{state} Parked {counted(entries, 'entry', 'entries')}, and is:parked now finds {found} in its folder."
