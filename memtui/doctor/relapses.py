"""What did not stick: a trashed fact that is back, and a saved rule that the user still has to repeat."""

from collections.abc import Iterator
from functools import cache, partial

from memtui.doctor import indexes
from memtui.doctor.claims import agree, claims_of, overlap
from memtui.doctor.finding import Finding, Fix
from memtui.doctor.loads import Budget, entry_of, line_for
from memtui.doctor.patient import Patient, quoted, titled
from memtui.dream.literals import numbers
from memtui.dream.words import stems
from memtui.markdown.index import with_pointer
from memtui.memory import Memory, iso
from memtui.plan import Plan
from memtui.stores.files import stamp_of
from memtui.text import counted, readable

REPEAT = "repeat"
SAME_FACT = 0.7
SAME_TEXT = 0.4
LOADS_ALREADY = "The agent is given it and does not follow it. Reword it, or make it a standing instruction."


def came_back(patient: Patient) -> Iterator[Finding]:
    claims, written = cache(claims_of), cache(_written)
    flagged: set[str] = set()
    for item in patient.trash:
        old = item.memory
        if not item.unwanted or old.status != "active":
            continue
        for new in patient.facts.get(old.project, ()):
            if new.id in flagged or written(new) <= item.time:
                continue
            if agree(claims(old), claims(new), SAME_FACT) and _says_no_other(old, new):
                flagged.add(new.id)
                message = f"{titled(new)} says what you trashed on {iso(item.time)[:10]}."
                evidence = [
                    f"Trashed: {quoted(claims(old)[-1].text)}",
                    f"Written since: {quoted(claims(new)[-1].text)}",
                ]
                yield patient.finding("came-back", new, message, evidence=evidence, fix=patient.trashing(new))


def _written(memory: Memory) -> float:
    """The header's date is whatever its writer chose."""
    stamp = stamp_of(memory.path) if memory.kind == "memory" and not memory.key else None
    return stamp[1] / 1e9 if stamp else memory.modified


def _says_no_other(old: Memory, new: Memory) -> bool:
    """A corrected or quite different text under the old description is a new fact."""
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
        fix = None
        if budget and not is_read:
            safe = indexes.fitting(patient, budget).safe and not memory.sensitive
            fix = Fix(f"Make the index line of {titled(memory)} load", partial(_surface, patient, budget, memory), safe)
        where = f" It is {'inside' if is_read else 'not in'} the part of the index that loads." if budget else ""
        yield patient.finding(
            "repeated",
            memory,
            f"You said {titled(memory)} again {counted(len(repeats), 'time')} after it was saved.{where}",
            key=str(len(repeats)),
            evidence=[f"{iso(repeat['time'])[:10]}: {quoted(repeat['quote'])}" for repeat in repeats[-5:]],
            fix=fix,
            advice="" if fix else LOADS_ALREADY,
        )


def _surface(patient: Patient, budget: Budget, memory: Memory, plan: Plan) -> None:
    line = entry_of(memory) or line_for(memory)
    if line not in readable(plan.text(budget.path)):
        plan.write(budget.path, with_pointer(plan.text(budget.path), line))
    indexes.fit(patient, budget, plan, line)
    plan.put_record(REPEAT, memory.id, None)  # they are explained, and only new ones count
