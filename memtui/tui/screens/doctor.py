"""The doctor: findings, worst first, each beside its fix."""

import os
from collections.abc import Callable

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.doctor.finding import CODES, Finding
from memtui.doctor.preview import preview
from memtui.engine import checkup
from memtui.engine.describe import project_name, tilde
from memtui.errors import EXPECTED, MemtuiError
from memtui.plan import Plan
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import Fitted, cell, message, plain, shortened
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.diff import diff_view

GRAVE, MILD = CODES.index("repeated"), CODES.index("not-utf8")


class DoctorScreen(SplitScreen[Finding]):
    HEADING = "Doctor"
    EMPTY = "No findings."
    WORKING = "Examining the stores"
    KEYS = keys.KEYS["Doctor"]
    BINDINGS = keys.bindings(KEYS)

    def load(self) -> list[Finding]:
        self.engine.refresh()
        return checkup.findings(self.engine)

    def row(self, item: Finding, width: int) -> Text:
        rank = CODES.index(item.code)
        style = "bad" if rank < GRAVE else "warning" if rank < MILD else "muted"
        place = 14 if width > 70 else 0
        words = cell(message(item.message).plain, width - 15 - place)
        where = cell(project_name(item.projects[-1]) if item.projects else "user", place - 1, "muted")
        return Text.assemble(cell(item.code.removesuffix("-instructions"), 14, style), " ", words, " ", where)

    def describe(self, item: Finding) -> RenderableType:
        parts: list[RenderableType] = [message(item.message, "bold"), Fitted(tilde(item.path), "muted", shortened)]
        parts += [plain(f"· {line}") for line in item.evidence]
        parts += [message(item.advice, "warning")] if item.advice else []
        if item.fix:
            loses = "  It loses nothing." if item.safe else ""
            parts += [Text(), Text.assemble(("f", "key"), " ", message(f"{item.fix.summary}."), (loses, "good"))]
            parts += self._rehearsed(item.fix.stage)
        return Group(*parts)

    def _rehearsed(self, stage: Callable[[Plan], object]) -> list[RenderableType]:
        plan = Plan(self.engine.state)
        try:
            stage(plan)
        except EXPECTED as error:
            return [message(f"It cannot be applied now: {error}", "warning")]
        moves, diff = preview(plan)
        notes = [*plan.notes[:5], *([f"Moves unchanged: {', '.join(map(os.path.basename, moves))}"] if moves else [])]
        return [*(message(note, "muted") for note in notes), diff_view(diff)]

    def summary(self) -> Text:
        safe = sum(finding.safe for finding in self.items)
        return Text(counted(len(self.items), "finding") + f" · {safe:,} safe to fix" * bool(safe))

    async def action_fix(self) -> None:
        await self.act(lambda item: self.app.change("", lambda plan: checkup.stage_fixes(self.engine, plan, [item])))

    async def action_fix_all(self) -> None:
        async def fix_all(item: Finding) -> None:
            if not (safe := [finding for finding in self.items if finding.safe]):
                raise MemtuiError("No fix here is safe to apply unseen. f applies the one that is shown.")
            await self.app.change("", lambda plan: checkup.stage_fixes(self.engine, plan, [], safe), confirm="Fix")

        await self.act(fix_all)

    async def action_dismiss_finding(self) -> None:
        await self.act(lambda item: self.app.change("", lambda plan: checkup.stage_dismissal(plan, [item])))

    async def action_visit(self) -> None:
        async def visit(item: Finding) -> None:
            if item.memory is None:
                raise MemtuiError("This finding is about a folder or an index, and not about one memory.")
            self.app.browser.reveal(self.engine.find(item.memory.id))
            self.dismiss()

        await self.act(visit, changes=False)
