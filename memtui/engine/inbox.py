"""Everything that waits for a person, and carrying out decisions on it together."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from memtui.doctor.checks.indexes import parking
from memtui.doctor.context import quoted
from memtui.engine import agent_writes, doctor, review
from memtui.engine.core import Engine
from memtui.engine.dream_findings import DreamAnalysis
from memtui.memory import Scope, grouped
from memtui.plan import Plan
from memtui.review.finding import Code, Decision, Finding, Option
from memtui.review.policy import Policy
from memtui.review.queue import without_answered
from memtui.review.report import Report, no_progress
from memtui.review.staging import stage
from memtui.review.steps import Keep, Park
from memtui.search.selection import Selection
from memtui.stores.abilities import index_of
from memtui.text import counted

if TYPE_CHECKING:
    from memtui.review.projected_totals import FolderTotals

FULL_INDEX = (Code.INDEX_HANGS, Code.NOT_LOADED, Code.INDEX_FULL)
MOOT_IF_ARCHIVED = (Code.STALE_HOOK, Code.STALE_CODE, Code.STALE_PATH, Code.DIARY, Code.BROKEN_LINK, Code.SIMILAR)
NAMED = 5  # of the memories past a cut-off


def waiting(engine: Engine, within: Selection, *, quick: bool = False) -> list[Finding]:
    """Return the open findings of the selection's project and store, whoever made them. Refresh the engine first.

    They include what a dream without a model would propose. All that one index cuts off is one finding, with those
    memories. `quick` leaves out the comparison with the repository, whose first run can take seconds.
    """
    context = doctor.project_context(engine, within.project)
    survey = DreamAnalysis(engine, context, review.queue(engine), no_progress)
    by_rules = (finding for finding in survey.findings([]) if not finding.by_model)
    fresh = {f.id: f for f in (*doctor.examined(engine, context, within, quick=quick), *by_rules)}
    assessed = Policy(engine.editor, engine.state, context.memories).assess(review.within(within, fresh.values()))
    selected = {memory.id for memory in context.with_instructions} if within.project else None
    queued = (finding for finding in review.within(within, survey.queue.waiting(selected)) if finding.id not in fresh)
    found = [*assessed, *queued]
    finished = {finding.memories[0].id for finding in found if finding.code == Code.ARCHIVE}
    found = without_answered(f for f in found if not _is_moot(f, finished))
    groups = grouped(found, lambda finding: finding.collection.root if finding.code == Code.NOT_LOADED else finding.id)
    found = [*(_as_one(engine, group) for group in groups.values()), *agent_writes.waiting(engine, within)]
    return [finding for finding in found if within.scope != Scope.USER or not finding.projects]


def _is_moot(finding: Finding, finished: set[str]) -> bool:
    """Whether it can wait until the proposals to archive its memories are decided."""
    ids = {memory.id for memory in finding.memories}
    return finding.code in MOOT_IF_ARCHIVED and bool(ids) and ids <= finished


def _as_one(engine: Engine, group: list[Finding]) -> Finding:
    first = group[0]
    if first.code != Code.NOT_LOADED:
        return first
    memories = tuple(finding.memories[0] for finding in group)
    names = ", ".join(quoted(memory.title, 40) for memory in memories[:NAMED])
    evidence = (*first.evidence, f"Cut off: {names}{' and more' if memories[NAMED:] else ''}.")
    cause = first.message.rpartition(" never loads: ")[2]
    message = f"{counted(len(memories), 'memory never loads', 'memories never load')}: {cause}"
    path = index_of(engine.stores[first.collection.store], first.collection) or first.path
    return replace(first, path=path, message=message, memories=memories, evidence=evidence)


def fitted(engine: Engine, decisions: Sequence[Decision]) -> list[Decision]:
    """Return the decisions, in which a full index's fix parks only what is still needed after all the others."""
    full = [decision for decision in decisions if decision.option and decision.finding.code in FULL_INDEX]
    if not full:
        return list(decisions)
    others = [decision for decision in decisions if not (decision.option and decision.finding.code in FULL_INDEX)]
    plan = Plan(engine.state)
    staged = stage(engine.editor, plan, others)
    fixes = {}
    for root, ((finding, _), *_) in grouped(full, lambda decision: decision.finding.collection.root).items():
        budget = doctor.budget_of(engine, finding)
        later = budget._replace(text=plan.text(budget.path), memories=staged.applied_to(budget.memories))
        nothing = Option("Park nothing, as the other decisions make room", (Keep(),))
        fixes[root] = next(iter(parking(engine.stores[finding.collection.store], later)), nothing)
    return [*others, *(Decision(finding, fixes[finding.collection.root]) for finding, _ in full)]


def entries_to_park(engine: Engine, decisions: Sequence[Decision]) -> dict[str, int]:
    """Return how many entries the decisions park, by the root of each full index that they fix."""
    return {
        finding.collection.root: sum(len(step.entries) for step in option.steps if isinstance(step, Park))
        for finding, option in fitted(engine, decisions)
        if option and finding.code in FULL_INDEX
    }


def stage_decisions(engine: Engine, plan: Plan, decisions: Sequence[Decision]) -> Report:
    """Stage decisions on what `waiting` gave, and name the plan after them."""
    whole = [each for decision in fitted(engine, decisions) for each in _expanded(engine, decision)]
    report = review.stage_decisions(engine, plan, whole, "Inbox")
    asked = {finding.id for finding, _ in decisions}
    return report._replace(rejected=[finding for finding in report.rejected if finding.id in asked])


def outcome(engine: Engine, decisions: Sequence[Decision], among: Sequence[Finding]) -> "FolderTotals":
    """Return what decisions would make of the folders of all these findings."""
    chosen = {decision.finding.id: decision for decision in fitted(engine, decisions)}
    return review.outcome(engine, [chosen.get(finding.id, Decision(finding, None)) for finding in among])


def keep_waiting(engine: Engine, findings: Sequence[Finding]) -> None:
    """Queue the proposals to archive before lines are parked, since no rule proposes that for a parked note."""
    by_rules = (finding for finding in findings if finding.code == Code.ARCHIVE and not finding.by_model)
    as_parked = [replace(f, memories=tuple(m._replace(index_line=None) for m in f.memories)) for f in by_rules]
    review.queue(engine).update(add=as_parked)


def _expanded(engine: Engine, decision: Decision) -> Iterator[Decision]:
    """Yield the decision or, if it dismisses what an index cuts off, one for each of the doctor's findings on that."""
    from memtui.doctor.checks.indexes import index_sizes

    finding = decision.finding
    if decision.option or finding.code != Code.NOT_LOADED:
        yield decision
        return
    context = doctor.project_context(engine, next(iter(finding.projects), None))
    same = (f for f in index_sizes(context) if (f.code, f.collection.root) == (finding.code, finding.collection.root))
    yield from (Decision(each, None) for each in same)
