"""The doctor, for the app and the commands. Refresh the engine first."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache

from memtui.config import private_file
from memtui.doctor.examination import examine, in_fixing_order
from memtui.doctor.finding import DISMISSED, Finding
from memtui.doctor.loads import Budget
from memtui.doctor.patient import Patient
from memtui.engine.core import Engine
from memtui.errors import Busy, MemtuiError
from memtui.plan import Plan
from memtui.search.selection import Selection
from memtui.text import counted

WITHOUT_SECRETS = "without-secrets-2"  # a better search for secrets takes a new number
EVERYTHING = Selection()


def findings(engine: Engine, within: Selection = EVERYTHING) -> list[Finding]:
    """Worst first, without those that were dismissed. Of `within`, the project and the store count."""
    path = private_file(engine.folders.cache, WITHOUT_SECRETS)
    with open(path, "rb") as file:
        known = set(file.read().split())
    clean = known.copy()
    found = examine(_patient(engine), clean)
    if clean != known:
        with suppress(OSError), open(path, "wb") as file:  # a torn file only has some texts searched again
            file.write(b"\n".join(clean))
    dismissed = engine.state.records(DISMISSED)
    return [f for f in found if f.id not in dismissed and _is_within(within, f.shelf.store, f.projects)]


def budgets(engine: Engine, within: Selection = EVERYTHING) -> list[Budget]:
    """The fullest first."""
    found = _patient(engine).budgets
    chosen = [b for b in found if _is_within(within, b.shelf.store, [b.project] if b.project else [])]
    return sorted(chosen, key=lambda budget: -budget.load.share)


def stage_fixes(engine: Engine, plan: Plan, asked: Sequence[Finding], safe: Sequence[Finding] = ()) -> list[Finding]:
    """Returns what was fixed. A fix that was `asked` for must work; one that is merely `safe` may be left out."""
    fixed, staged, must = [], {}, {finding.id for finding in asked}
    busy = cache(lambda shelf: engine.stores[shelf.store].busy(shelf))
    for finding in in_fixing_order({finding.id: finding for finding in (*safe, *asked)}.values()):
        try:
            if finding.fix is None:
                raise MemtuiError(f"Finding {finding.id} has no fix that memtui can apply. {finding.advice}".strip())
            if finding.id not in must and (reason := busy(finding.shelf)):
                raise Busy(reason)
            if finding.fix.stage not in staged:  # the memories past one cut share one fix
                with plan.attempt():
                    finding.fix.stage(plan)
                staged[finding.fix.stage] = finding.fix.summary
            fixed.append(finding)
        except MemtuiError as error:
            if finding.id in must:
                raise
            plan.note(f"Left as it is: {error}")
    if staged:
        plan.summary = next(iter(staged.values())) if len(staged) == 1 else f"Fix {counted(len(fixed), 'finding')}"
    return fixed


def stage_dismissal(plan: Plan, dismissed: Sequence[Finding]) -> None:
    for finding in dismissed:
        plan.put_record(DISMISSED, finding.id, finding.code)
    if dismissed:
        plan.summary = "; ".join(filter(None, (plan.summary, f"Dismiss {counted(len(dismissed), 'finding')}")))


def _patient(engine: Engine) -> Patient:
    memories = engine.healed(lambda: engine.catalog.memories(Selection(statuses=())))
    memories.sort(key=lambda memory: (memory.path, memory.key))
    shelves = engine.healed(engine.catalog.shelves)
    return Patient(engine.editor, engine.state, engine.projects, shelves, memories, engine.trash())


def _is_within(within: Selection, store: str, projects: Sequence[str]) -> bool:
    return within.store in (None, store) and (not within.project or not projects or within.project in projects)
