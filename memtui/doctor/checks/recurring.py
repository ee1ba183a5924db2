"""What did not stick: a trashed fact that is back, and a saved rule that the user still has to repeat."""

from collections.abc import Iterator

from memtui.changes.trash import Trashed
from memtui.doctor.checks.indexes import parking
from memtui.doctor.context import CheckContext, quoted, titled, trashing
from memtui.language.compare import agree, overlap, statements_of
from memtui.language.literals import numbers
from memtui.language.tokens import stems
from memtui.memory import Memory, MemoryKind, Status, iso, text_of
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import REPEAT, AddToIndex, Step
from memtui.stores.abilities import NEARLY_FULL
from memtui.stores.files import stamp_of
from memtui.stores.parking import entry_text
from memtui.text import counted

SAME_FACT = 0.7
SAME_TEXT = 0.4
LOADS_ALREADY = "Reword it so that its description states the rule, or make it a standing instruction."


def came_back(context: CheckContext) -> Iterator[Finding]:
    """Yield the memories that say again what the user had trashed."""
    unwanted: dict[str | None, list[tuple[Trashed, list[str]]]] = {}
    for item in context.trash:
        if item.unwanted and item.memory.status == Status.ACTIVE:
            unwanted.setdefault(item.memory.project, []).append((item, statements_of(item.memory)))
    for project, trashed in unwanted.items():
        for new in context.facts.get(project, ()):
            written, own = _written(new), statements_of(new)
            for (old, time, *_), statements in trashed:
                if time < written and _is_back(old, statements, new, own):
                    message = f"{titled(new)} says what you trashed on {iso(time)[:10]}."
                    evidence = [f"Trashed: {quoted(text_of(old))}", f"Written since: {quoted(text_of(new))}"]
                    yield context.finding(Code.CAME_BACK, new, message, evidence=evidence, fix=trashing(new))
                    break


def _written(memory: Memory) -> float:
    """Return when a memory's file was written. The header's date is whatever its writer chose."""
    stamp = stamp_of(memory.path) if memory.kind == MemoryKind.MEMORY and not memory.key else None
    return stamp[1] / 1e9 if stamp else memory.modified


def _is_back(old: Memory, old_statements: list[str], new: Memory, new_statements: list[str]) -> bool:
    if not agree(old_statements, new_statements, SAME_FACT):
        return bool(old.body) and (old.description, old.body) == (new.description, new.body)
    # A corrected or quite different text under the old description is a new fact.
    texts = [frozenset(stems(memory.body or memory.description or "")) for memory in (old, new)]
    return overlap(*texts) >= SAME_TEXT and not (numbers(old.body) - numbers(new.body) and numbers(new.body))


def repeated(context: CheckContext) -> Iterator[Finding]:
    """Yield the memories that the user has had to say again, as extraction recorded."""
    records = context.state.records(REPEAT)
    budgets = {budget.collection.root: budget for budget in context.budgets}
    for memory in context.memories:
        repeats = records.get(memory.id)
        if not repeats or memory.status != Status.ACTIVE:
            continue
        budget, store = budgets.get(memory.root), context.stores[memory.store]
        is_read = not budget or bool(entry_text(memory) and memory not in budget.past)
        where = f" It is {'inside' if is_read else 'not in'} the part of the index that loads." if budget else ""
        message = f"{titled(memory)} is saved, and yet you said it again {counted(len(repeats), 'time')}.{where}"
        evidence = [f"{iso(repeat['time'])[:10]}: {quoted(repeat['quote'])}" for repeat in repeats[-5:]]
        steps: list[Step] = []
        if budget and not is_read:
            room = () if budget.load.share < NEARLY_FULL else parking(store, budget, [entry_text(memory) or ""])
            steps = [*(room[0].steps if room else ()), *([] if entry_text(memory) else [AddToIndex(memory.id)])]
        fix = option(f"Make the index line of {titled(memory)} load", *steps) if steps else ()
        advice, key = LOADS_ALREADY if is_read else "", str(repeats[-1]["time"])
        yield context.finding(Code.REPEATED, memory, message, fix, key=key, evidence=evidence, advice=advice)
