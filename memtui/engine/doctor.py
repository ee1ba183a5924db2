"""The doctor, for the app and the commands. Refresh the engine first."""

from contextlib import suppress

from memtui.config import private_file
from memtui.doctor.checks.indexes import parking
from memtui.doctor.context import CheckContext
from memtui.doctor.index_budget import Budget
from memtui.engine import review
from memtui.engine.core import Engine
from memtui.engine.review import EVERYTHING
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Memory
from memtui.review.finding import Finding, Option
from memtui.review.policy import Policy
from memtui.search.selection import Selection
from memtui.stores.parking import entry_text

WITHOUT_SECRETS = "without-secrets-3"  # a better search for secrets takes a new number


def findings(engine: Engine, within: Selection = EVERYTHING) -> list[Finding]:
    """Return the open findings of the selection's project and store, worst first, as the policy has assessed them."""
    from memtui.doctor.run import examine

    path = private_file(engine.folders.cache, WITHOUT_SECRETS)
    with open(path, "rb") as file:
        known = set(file.read().split())
    clean, context = known.copy(), check_context(engine)
    found = review.within(within, filter(review.queue(engine).is_open, examine(context, clean)))
    if clean != known:
        with suppress(OSError), open(path, "wb") as file:  # a torn file only has some texts searched again
            file.write(b"\n".join(clean))
    return Policy(engine.editor, engine.state, context.memories).assess(found)


def budgets(engine: Engine, within: Selection = EVERYTHING) -> list[Budget]:
    """Return how much of each index loads, the fullest first."""
    chosen = [b for b in check_context(engine).budgets if within.covers(b.shelf.store, b.project)]
    return sorted(chosen, key=lambda budget: -budget.load.share)


def budget_of(engine: Engine, finding: Finding) -> Budget:
    """Return the budget of the index that a finding is about."""
    for budget in budgets(engine):
        if budget.shelf.root == finding.shelf.root:
            return budget
    raise MemtuiError(f"{finding.shelf.root} no longer has an index.")


def parking_others(engine: Engine, finding: Finding, keep: list[Memory]) -> Option:
    """Return the fix for a full index in which these memories' lines stay."""
    for memory in keep:
        if memory.root != finding.shelf.root:
            raise UsageError(f"'{memory.title}' is not in that index's folder.")
    texts = set(filter(None, map(entry_text, keep)))
    for choice in parking(engine.stores[finding.shelf.store], budget_of(engine, finding), texts):
        return choice
    raise MemtuiError("Too little else can be parked. Choose the lines yourself with `memtui park`.")


def check_context(engine: Engine, memories: list[Memory] | None = None) -> CheckContext:
    """Return what the checks look at: these memories, or else all."""
    memories = engine.catalog.memories(Selection(statuses=(), instructions=True)) if memories is None else memories
    return CheckContext(
        engine.editor, engine.state, engine.projects, engine.catalog.shelves(), memories, engine.trash()
    )
