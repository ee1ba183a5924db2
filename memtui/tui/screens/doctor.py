"""The doctor: findings, worst first, each beside its fix."""

import asyncio

from msgspec.structs import replace
from rich.console import RenderableType
from rich.text import Text

from memtui.engine import doctor, review
from memtui.engine.describe import project_name
from memtui.errors import MemtuiError
from memtui.memory import grouped
from memtui.plan import Plan
from memtui.review.finding import RANK, Code, Decision, Finding, accepted
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import cell, message
from memtui.tui.screens.parking import choose_and_park
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.finding import finding_view

GRAVE, MILD = RANK[Code.REPEATED], RANK[Code.NOT_UTF8]


class DoctorScreen(SplitScreen[Finding]):
    HEADING = "Doctor"
    EMPTY = "No findings."
    WORKING = "Examining the stores"
    KEYS = keys.KEYS["Doctor"]
    BINDINGS = keys.bindings(KEYS)

    def load(self) -> list[Finding]:
        self.engine.refresh()
        found = doctor.findings(self.engine)
        self._groups = grouped(found, _row_key)
        return list(map(_as_one, self._groups.values()))

    def row(self, item: Finding, width: int) -> Text:
        rank = RANK[item.code]
        style = "bad" if rank < GRAVE else "warning" if rank < MILD else "muted"
        place = 14 if width > 70 else 0
        words = cell(message(item.message).plain, width - 15 - place)
        where = cell(project_name(item.projects[-1]) if item.projects else "user", place - 1, "muted")
        return Text.assemble(cell(item.code.removesuffix("-instructions"), 14, style), " ", words, " ", where)

    def describe(self, item: Finding) -> RenderableType:
        return finding_view(self.engine, item, next(iter(item.options), None))

    def summary(self) -> Text:
        safe = sum(finding.safe for finding in self.items)
        return Text(counted(len(self.items), "finding") + (f" · {safe:,} safe to fix" if safe else ""))

    async def _decide(self, decisions: list[Decision], confirm: str = "") -> None:
        def stage(plan: Plan) -> None:
            report = review.stage_decisions(self.engine, plan, decisions, "Doctor")
            if report.skipped and not report.applied:
                raise MemtuiError(report.skipped[0])
            plan.notes += report.skipped

        await self.app.change("", stage, confirm=confirm)

    async def action_fix(self) -> None:
        async def fix(item: Finding) -> None:
            if item.code in (Code.NOT_LOADED, Code.INDEX_FULL, Code.INDEX_HANGS):
                await choose_and_park(
                    self.app, await asyncio.to_thread(doctor.budget_of, self.engine, item), item.parks
                )
            else:
                await self._decide([accepted(item)])

        await self.act(fix)

    async def action_fix_all(self) -> None:
        async def fix_all(item: Finding) -> None:
            if not (safe := [accepted(finding) for finding in self.items if finding.safe]):
                raise MemtuiError("No fix here is safe to apply unseen. f applies the one that is shown.")
            await self._decide(safe, confirm="Fix")

        await self.act(fix_all)

    async def action_dismiss_finding(self) -> None:
        await self.act(lambda item: self._decide([Decision(each, None) for each in self._groups[_row_key(item)]]))

    async def action_visit(self) -> None:
        async def visit(item: Finding) -> None:
            if not item.memories:
                raise MemtuiError("This finding is about a folder or an index, and not about one memory.")
            self.app.browser.reveal(self.engine.find(item.memories[0].id))
            self.dismiss()

        await self.act(visit, changes=False)


def _row_key(finding: Finding) -> str:
    """Return what the findings of one row share. All that an index cuts off is one problem, with one fix."""
    return finding.shelf.root if finding.code == Code.NOT_LOADED else finding.id


def _as_one(group: list[Finding]) -> Finding:
    first, *others = group
    return replace(first, message=f"{len(group):,} memories never load. {first.message}") if others else first
