"""Queue findings, and carry out decisions on them. The app, the commands and the agents' tools all come here."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from msgspec.structs import replace

from memtui.engine.core import Engine
from memtui.engine.result_cache import cached
from memtui.errors import Busy, MemtuiError
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.review import preview as previews
from memtui.review.finding import Code, Decision, Finding, Source
from memtui.review.queue import Queue, record_decision, record_rejection, without_answered
from memtui.review.report import Report
from memtui.review.span_steps import Promote
from memtui.review.staging import stage
from memtui.review.steps import Create, Link
from memtui.search.selection import Selection
from memtui.shell import command_line
from memtui.text import counted

if TYPE_CHECKING:
    from memtui.review.projected_totals import FolderTotals

EVERYTHING = Selection()
MANY_DIFFS = 10


def queue(engine: Engine) -> Queue:
    def lookup(memory_id: str) -> Memory | None:
        return next(iter(engine.catalog.with_prefix(memory_id).values()), None)

    return Queue(engine.state, lookup)


def waiting(engine: Engine, selection: Selection = EVERYTHING) -> list[Finding]:
    """Return the queued findings that wait for a person, without those whose memories have changed."""
    return without_answered(within(selection, queue(engine).waiting()))


def within(selection: Selection, findings: Iterable[Finding]) -> list[Finding]:
    """Return those of the selection's store and project."""
    return [finding for finding in findings if selection.covers(finding.collection.store, *finding.projects)]


def preview(engine: Engine, decision: Decision) -> str:
    """Return the diff of one decision. Raises if it cannot be carried out."""
    return previews.preview(engine.editor, Plan(engine.state), decision)


def with_diffs(engine: Engine, findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings, each with its diff."""
    findings, base = list(findings), Plan(engine.state)

    def diffs() -> list[str]:
        return [previews.with_diff(engine.editor, base, finding).diff for finding in findings]

    inputs = [(finding.id, finding.options, finding.diff) for finding in findings]
    made = cached(engine, inputs, list[str], diffs) if len(findings) > MANY_DIFFS else diffs()
    return [replace(finding, diff=diff) for finding, diff in zip(findings, made, strict=True)]


def outcome(engine: Engine, decisions: Sequence[Decision]) -> "FolderTotals":
    """Return what these decisions would make of the folders that they concern."""
    from memtui.review.projected_totals import outcome as measured

    findings = [decision.finding for decision in decisions]
    places = {(finding.collection.store, finding.collection.root, finding.projects[:1]) for finding in findings}
    selections = {Selection(next(iter(projects), None), store) for store, _, projects in places}
    roots = {root for _, root, _ in places}
    memories = {m.id: m for selection in selections for m in engine.catalog.memories(selection) if m.root in roots}
    return measured(engine.editor, Plan(engine.state), list(memories.values()), decisions)


def decide(
    engine: Engine,
    decisions: Sequence[Decision],
    verb: str = "Review",
    *,
    dry_run: bool = False,
    also: Callable[[Plan], object] | None = None,
) -> Report:
    """Carry out decisions as one operation, in which `also` stages more. Those that could not be are `pending`."""
    if not (decisions or also):
        return Report()

    def build(plan: Plan) -> Report:
        report = stage_decisions(engine, plan, decisions, verb)
        if also:
            also(plan)
        return report

    report, plan, operation = engine.change(verb, build, dry_run=dry_run)
    if operation:
        engine.refresh()
    commands = [f"{step.reason} Run in {step.folder}: {command_line(step.command)}" for step in plan.follow_ups]
    return report._replace(
        operations=[operation.id] if operation else [], notes=[*plan.notes, *dict.fromkeys(commands)]
    )


def stage_decisions(engine: Engine, plan: Plan, decisions: Sequence[Decision], verb: str) -> Report:
    """Stage decisions and name the plan after them. Raises Busy if another tool holds up all that was asked."""
    busy = cache(lambda collection: engine.stores[collection.store].busy(collection))
    held: list[tuple[Finding, MemtuiError]] = []
    free = []
    for decision in decisions:
        collections = (decision.finding.collection, *(memory.collection for memory in decision.finding.memories))
        if why := decision.option and next(filter(None, map(busy, collections)), None):
            held.append((decision.finding, Busy(why)))
        else:
            free.append(decision)
    if held and not free and not held[0][0].safe:
        raise held[0][1]
    done, skipped, *_ = stage(engine.editor, plan, free)
    staged = {finding.id for finding in done}
    _note_reach(engine, plan, [decision for decision in free if decision.finding.id in staged])
    rejected = [finding for finding, option in free if option is None]
    for finding in (*rejected, *filter(_outlasts_its_fix, done)):
        record_decision(plan, finding)
    for finding in rejected:
        record_rejection(plan, finding)
    counts = [
        f"{counted(len(some), 'finding')} {how}" for how, some in (("applied", done), ("rejected", rejected)) if some
    ]
    labels = {option.label for _, option in free if option}
    what = labels.pop() if len(labels) == 1 and done and not rejected else ", ".join(counts)
    plan.summary = f"{verb}: {what}" if what else verb
    return Report(
        applied=done,
        pending=[finding for finding, _ in held + skipped],
        rejected=rejected,
        skipped=[f"{finding.id} was skipped. {error}" for finding, error in held + skipped],
    )


def _note_reach(engine: Engine, plan: Plan, done: list[Decision]) -> None:
    """Say which agents will load what these decisions promote."""
    steps = ((finding, step) for finding, option in done if option for step in option.steps)
    for finding, step in steps:
        if isinstance(step, Promote):
            from memtui.engine.promotion_effects import reach_of

            for note in reach_of(engine, plan, finding.memories[:1], step.path).notes:
                plan.note(note)


def _outlasts_its_fix(finding: Finding) -> bool:
    """Any other finding lapses with the change to its memories."""
    if finding.source in (Source.SYNC, Source.IMPORT):
        return True
    if finding.code in (Code.REPEATED, Code.WRITTEN) or (finding.by_model and finding.source == Source.DREAM):
        return True
    return isinstance(finding.options[0].steps[0], Create | Link)
