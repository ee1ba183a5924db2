"""What did not stick: a trashed fact that is back, and a saved rule that the user still has to repeat."""

from collections.abc import Iterator
from functools import partial

from memtui.changes.trash import Trashed
from memtui.doctor.checks.indexes import fit
from memtui.doctor.finding import DISMISSED, Finding, Fix
from memtui.doctor.loads import Budget, entry_of, line_for
from memtui.doctor.patient import Patient, quoted, titled
from memtui.dream.proposal import REPEAT
from memtui.language.compare import agree, overlap, statements_of
from memtui.language.literals import numbers
from memtui.language.tokens import stems
from memtui.markdown.index import with_pointer
from memtui.memory import Memory, iso, text_of
from memtui.plan import Plan
from memtui.stores.files import stamp_of
from memtui.text import counted, readable

SAME_FACT = 0.7
SAME_TEXT = 0.4
LOADS_ALREADY = "Reword it so that its description states the rule, or make it a standing instruction."


def came_back(patient: Patient) -> Iterator[Finding]:
    unwanted: dict[str | None, list[tuple[Trashed, list[str]]]] = {}
    for item in patient.trash:
        if item.unwanted and item.memory.status == "active":
            unwanted.setdefault(item.memory.project, []).append((item, statements_of(item.memory)))
    for project, trashed in unwanted.items():
        for new in patient.facts.get(project, ()):
            written = _written(new)
            for (old, time, *_), statements in trashed:
                if time < written and _is_back(old, statements, new, patient.statements(new)):
                    message = f"{titled(new)} says what you trashed on {iso(time)[:10]}."
                    evidence = [f"Trashed: {quoted(text_of(old))}", f"Written since: {quoted(text_of(new))}"]
                    yield patient.finding("came-back", new, message, evidence=evidence, fix=patient.trashing(new))
                    break


def _written(memory: Memory) -> float:
    """The header's date is whatever its writer chose."""
    stamp = stamp_of(memory.path) if memory.kind == "memory" and not memory.key else None
    return stamp[1] / 1e9 if stamp else memory.modified


def _is_back(old: Memory, old_statements: list[str], new: Memory, new_statements: list[str]) -> bool:
    if not agree(old_statements, new_statements, SAME_FACT):
        return bool(old.body) and (old.description, old.body) == (new.description, new.body)
    # A corrected or quite different text under the old description is a new fact.
    texts = [frozenset(stems(memory.body or memory.description or "")) for memory in (old, new)]
    return overlap(*texts) >= SAME_TEXT and not (numbers(old.body) - numbers(new.body) and numbers(new.body))


def repeated(patient: Patient) -> Iterator[Finding]:
    """Extraction records each time that the user says again what a memory holds."""
    records = patient.state.records(REPEAT)
    budgets = {budget.shelf.root: budget for budget in patient.budgets}
    for memory in patient.memories:
        repeats = records.get(memory.id)
        if not repeats or memory.status != "active":
            continue
        budget = budgets.get(memory.root)
        is_read = not budget or bool(entry_of(memory) and memory not in budget.past)
        where = f" It is {'inside' if is_read else 'not in'} the part of the index that loads." if budget else ""
        message = f"{titled(memory)} is saved, and yet you said it again {counted(len(repeats), 'time')}.{where}"
        evidence = [f"{iso(repeat['time'])[:10]}: {quoted(repeat['quote'])}" for repeat in repeats[-5:]]
        report = partial(patient.finding, "repeated", memory, message, key=str(repeats[-1]["time"]), evidence=evidence)
        if is_read or not budget:
            yield report(advice=LOADS_ALREADY)
        else:
            stage = partial(_surface, patient, budget, memory, report().id)
            yield report(fix=Fix(f"Make the index line of {titled(memory)} load", stage))


def _surface(patient: Patient, budget: Budget, memory: Memory, finding_id: str, plan: Plan) -> None:
    patient.editor.current(plan, memory)
    line = entry_of(memory) or line_for(memory)
    if line not in readable(plan.text(budget.path)):
        plan.write(budget.path, with_pointer(plan.text(budget.path), line))
    fit(patient, budget, plan, line)
    plan.put_record(DISMISSED, finding_id, "repeated")  # these repeats are explained; the next is a new finding
