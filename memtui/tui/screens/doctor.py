"""The doctor: findings, worst first, each beside its fix. And how much of each index loads."""

import asyncio
import os
from collections.abc import Callable
from typing import TypeVar

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.doctor.finding import CODES, Finding
from memtui.doctor.loads import Budget, bar, verdict
from memtui.doctor.patient import titled
from memtui.doctor.preview import preview
from memtui.doctor.screening import hidden
from memtui.engine import Engine, checkup
from memtui.engine.describe import project_name, tilde
from memtui.errors import MemtuiError
from memtui.plan import Plan
from memtui.text import counted, lines_of
from memtui.tui import keys
from memtui.tui.flows.organising import undo
from memtui.tui.look import cell, plain, shortened
from memtui.tui.screens.split import SplitScreen
from memtui.tui.widgets.diff import diff_view

T = TypeVar("T")
GRAVE, MILD = CODES.index("repeated"), CODES.index("not-utf8")
INDEX_CODES = ("index-hangs", "not-loaded", "unindexed", "dead-link", "doubled-line")
AROUND_THE_CUT = 3
LISTED = 200


class Checkup(SplitScreen[T]):
    """A list that is examined afresh after each change."""

    def __init__(self, items: list[T], examine: Callable[[Engine], list[T]]) -> None:
        super().__init__(items)
        self._examine = examine

    @property
    def room(self) -> int:
        return max(self.page.size.width - 2, 70)

    async def change(self, stage: Callable[[Plan], object], confirm: str = "") -> None:
        try:
            await self.app.change("", stage, confirm=confirm)
        finally:  # a conflict, too, means that the list is out of date
            await self._look_again()

    async def action_undo(self) -> None:
        async def undo_last() -> None:
            await undo(self.app.browser)
            await self._look_again()

        await self.app.start(undo_last)

    async def _look_again(self) -> None:
        await asyncio.to_thread(self.engine.refresh)
        self.redraw(await asyncio.to_thread(self._examine, self.engine))


class DoctorScreen(Checkup[Finding]):
    HEADING = "Doctor"
    EMPTY = "No findings.\nEsc goes back; there, B shows how full each index is."
    KEYS = keys.KEYS["Doctor"]
    BINDINGS = keys.bindings(KEYS)

    def row(self, item: Finding, width: int) -> Text:
        rank = CODES.index(item.code)
        style = "bad" if rank < GRAVE else "warning" if rank < MILD else "muted"
        place = 14 if width > 70 else 0
        message = cell(item.message, width - 15 - place)
        where = cell(project_name(item.projects[-1]) if item.projects else "user", place - 1, "muted")
        return Text.assemble(cell(item.code.removesuffix("-instructions"), 14, style), " ", message, " ", where)

    def describe(self, item: Finding) -> RenderableType:
        parts: list[RenderableType] = [
            plain(item.message, "bold"),
            plain(shortened(tilde(item.path), self.room), "muted"),
        ]
        parts += [plain(f"· {line}") for line in item.evidence]
        parts += [plain(item.advice, "warning")] if item.advice else []
        if item.fix:
            loses = "  It loses nothing." if item.safe else ""
            parts += [Text(), Text.assemble(("f", "key"), " ", plain(f"{item.fix.summary}."), (loses, "good"))]
            parts += self._rehearsed(item.fix.stage)
        return Group(*parts)

    def _rehearsed(self, stage: Callable[[Plan], object]) -> list[RenderableType]:
        plan = Plan(self.engine.state)
        try:
            stage(plan)
        except (MemtuiError, OSError) as error:
            return [plain(f"It cannot be applied now: {error}", "warning")]
        moves, diff = preview(plan)
        notes = [*plan.notes[:5], *([f"Moves unchanged: {', '.join(map(os.path.basename, moves))}"] if moves else [])]
        return [*(plain(note, "muted") for note in notes), diff_view(diff)]

    def summary(self) -> Text:
        safe = sum(finding.safe for finding in self.items)
        return Text(counted(len(self.items), "finding") + f" · {safe:,} safe to fix" * bool(safe))

    async def action_fix(self) -> None:
        if item := self.item:
            await self.app.start(self.change, lambda plan: checkup.stage_fixes(self.engine, plan, [item]))

    async def action_fix_all(self) -> None:
        if safe := [finding for finding in self.items if finding.safe]:
            await self.app.start(self.change, lambda plan: checkup.stage_fixes(self.engine, plan, [], safe), "Fix")
        else:
            self.app.tell("No fix here is safe to apply unseen. f applies the one that is shown.")

    async def action_dismiss_finding(self) -> None:
        if item := self.item:
            await self.app.start(self.change, lambda plan: checkup.stage_dismissal(plan, [item]))

    async def action_visit(self) -> None:
        async def visit(memory_id: str) -> None:
            self.app.browser.reveal(self.engine.find(memory_id))
            self.dismiss()

        if self.item and self.item.memory:
            await self.app.start(visit, self.item.memory.id)
        elif self.item:
            self.app.tell("This finding is about a folder or an index, and not about one memory.")


class LoadsScreen(Checkup[Budget]):
    HEADING = "What loads"
    EMPTY = "No store here has an index that an agent loads.\nEsc goes back; there, n saves a first memory."
    KEYS = tuple(key for key in keys.KEYS["Doctor"] if key.action in ("fix", "undo", "close"))
    BINDINGS = keys.bindings(KEYS)

    def row(self, item: Budget, width: int) -> Text:
        style = "bad" if not item.load.fits else "warning" if item.load.share > 0.9 else "accent"
        unread = len(item.past) + len(item.unindexed)
        meter = f" {bar(item.load, 16 if width > 66 else 8)} {item.load.share:4.0%}"
        store = cell(item.shelf.label or item.shelf.store, 12 if width > 56 else 7, "muted")
        warning = cell(f"{unread:,} unread" if unread else "", 11 if width > 44 else 0, "warning")
        room = width - len(meter) - store.cell_len - warning.cell_len - 2
        name = cell(project_name(item.project) if item.project else "user", room)
        return Text.assemble(name, " ", store, (meter, style), " ", warning)

    def describe(self, item: Budget) -> RenderableType:
        width = self.room
        parts: list[RenderableType] = [plain(shortened(tilde(item.path), width), "muted"), *map(plain, verdict(item))]
        if (cut := item.load.cut) is not None:
            lines = list(enumerate(lines_of(item.text), 1))
            shown = [
                cell(f"{number} {hidden(line)}", width) for number, line in lines[max(0, cut - AROUND_THE_CUT) : cut]
            ]
            rest = [
                cell(f"{number} {hidden(line)}", width, "muted") for number, line in lines[cut : cut + AROUND_THE_CUT]
            ]
            parts += [Text(), *shown, Text("── the agent reads no further ──", "bad"), *rest]
        for heading, memories in (("Past the cut", item.past), ("In no index", item.unindexed)):
            if memories:
                parts += [Text(), Text(heading, "bold"), *(plain(titled(m)) for m in memories[:LISTED])]
                parts += [Text(f"… and {len(memories) - LISTED:,} more", "muted")] * (len(memories) > LISTED)
        return Group(*parts)

    def summary(self) -> Text:
        over = sum(not budget.load.fits for budget in self.items)
        return Text(counted(len(self.items), "index", "indexes") + f" · {over} too long" * bool(over))

    async def action_fix(self) -> None:
        async def fix(budget: Budget) -> None:
            found = await asyncio.to_thread(checkup.findings, self.engine)
            own = [f for f in found if f.shelf.root == budget.shelf.root and f.code in INDEX_CODES and f.fix]
            if not own:
                raise MemtuiError("This index needs no fix.")
            await self.change(lambda plan: checkup.stage_fixes(self.engine, plan, own), "Fix")

        if self.item:
            await self.app.start(fix, self.item)
