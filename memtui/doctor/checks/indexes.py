"""What is wrong with an index: lines that lead nowhere, and memories that the agent never hears of."""

from collections.abc import Iterator
from functools import partial

from memtui.doctor import parking
from memtui.doctor.finding import Finding, Fix
from memtui.doctor.loads import Budget, line_for
from memtui.doctor.patient import Patient, quoted, titled
from memtui.dream.remnants import trash_line
from memtui.memory import Memory
from memtui.plan import Plan

BAD_LINES = {
    "dead-link": "The index points to {}, which does not exist.",
    "doubled-line": "The index lists {} more than once.",
}


def indexes(patient: Patient) -> Iterator[Finding]:
    for memory in patient.memories:
        if memory.status in BAD_LINES:
            target = quoted(memory.key.partition(":")[2])
            what = "the link" if memory.status == "dead-link" else "the second line"
            fix = Fix(f"Remove {what} to {target}", partial(trash_line, patient.editor, line=memory), safe=True)
            message = BAD_LINES[memory.status].format(target)
            yield patient.finding(memory.status, memory, message, evidence=[quoted(memory.body)], fix=fix)
    for budget in patient.budgets:
        yield from _overflow(patient, budget)
        for memory in sorted(budget.unindexed, key=lambda memory: (not memory.pinned, -memory.modified)):
            fix = Fix(f"List {titled(memory)} in the index", partial(_enlist, patient, budget, memory))
            message = f"{titled(memory)} is in no index, so the agent may never see it."
            yield patient.finding("unindexed", memory, message, fix=fix)


def _fitting(patient: Patient, budget: Budget) -> Fix:
    summary = f"Move the index's older lines to {parking.ARCHIVE}, and point to it"
    return Fix(summary, partial(fit, patient, budget))


def fit(patient: Patient, budget: Budget, plan: Plan, *keep: str) -> None:
    parking.fit(plan, patient.stores[budget.shelf.store], budget.path, patient.shelves[budget.shelf], keep)


def _overflow(patient: Patient, budget: Budget) -> Iterator[Finding]:
    load, label = budget.load, patient.stores[budget.shelf.store].label
    if load.fits:
        return
    fix = _fitting(patient, budget)
    size = f"The index has {load.lines:,} lines and {load.size:,} {load.unit}."
    if load.danger:
        yield patient.finding("index-hangs", budget.shelf, f"{size} {load.danger}", path=budget.path, fix=fix)
    evidence = [size, f"{label} loads {load.max_lines} lines and {load.max_size:,} {load.unit} at most."]
    for memory in budget.past:
        whole = " whole" * (memory.kind == "index-line" and "\n" in memory.body)
        message = f"{titled(memory)} never loads{whole}: {label} stops reading the index after line {load.cut}."
        yield patient.finding("not-loaded", memory._replace(readonly=None), message, evidence=evidence, fix=fix)


def _enlist(patient: Patient, budget: Budget, memory: Memory, plan: Plan) -> None:
    """A full index keeps its lines: the newcomer goes to the second one."""
    if not patient.editor.enlist(plan, memory):
        parking.park(plan, budget.path, line_for(memory))
        fit(patient, budget, plan)
        plan.note(f"{budget.path} is full, so some memories are listed in {parking.ARCHIVE}, which it points to.")
