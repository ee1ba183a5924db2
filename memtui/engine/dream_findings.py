"""One dream's look at some memories: what rules find in them, and what a model or an agent adds."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cache, partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from memtui.doctor.checks.finished_work import expired, finished_work
from memtui.doctor.checks.indexes import index_lines
from memtui.doctor.context import CheckContext
from memtui.dream.read_marks import READINGS, ReadMarks
from memtui.engine import review
from memtui.engine.core import Engine
from memtui.engine.doctor import check_context
from memtui.engine.exclusion import why_kept_from_models
from memtui.engine.privacy_guard import PrivacyGuard
from memtui.engine.result_cache import cached
from memtui.errors import Busy, UsageError, Withdrawn
from memtui.memory import Memory, Scope
from memtui.plan import Plan
from memtui.registry import LOG_STORES
from memtui.review.finding import Code, Finding, Source
from memtui.review.queue import Queue
from memtui.review.report import Progress, Report, no_progress
from memtui.search.selection import Selection
from memtui.stores.files import stamp_of

if TYPE_CHECKING:
    from memtui.dream.consolidation.batch_exchange import BatchSession
    from memtui.dream.consolidation.pending_batches import PendingBatches
    from memtui.llm import Model


class Compared(NamedTuple):
    findings: list[tuple[Finding, list[str]]]  # each without its memories, and their ids
    active: list[str]  # the ids of the memories that are no spare copy


class DreamAnalysis:
    def __init__(
        self, engine: Engine, context: CheckContext, queue: Queue, progress: Progress, *, is_catalogued: bool = True
    ) -> None:
        self._engine, self._context, self.queue, self.memories = engine, context, queue, context.memories
        self._why_private = cache(partial(why_kept_from_models, engine.settings))
        self._readings, self._read = ReadMarks(context.state), set[str]()
        self.busy: list[str] = []  # why some folders were left out
        by_id = {memory.id: memory for memory in self.memories}
        own = (finding for finding in queue.waiting(by_id) if finding.source in (Source.DREAM, Source.DOCTOR))
        self.earlier = [finding for finding in own if all(memory.id in by_id for memory in finding.memories)]
        compare = partial(self._compared, progress)
        found, active = cached(engine, self._inputs(), Compared, compare) if is_catalogued else compare()
        self._active = [by_id[memory_id] for memory_id in active]
        compared = (replace(finding, memories=tuple(map(by_id.__getitem__, own))) for finding, own in found)
        self._by_rules = [*filter(queue.is_open, (*index_lines(context), *expired(context))), *compared]

    @classmethod
    def of(cls, engine: Engine, selection: Selection, progress: Progress = no_progress) -> "DreamAnalysis":
        """Survey the selected memories, without the folders that another tool is consolidating."""
        if selection.store in LOG_STORES:
            raise UsageError(f"{selection.store} is a log, which a dream leaves alone.")
        memories = engine.catalog.memories(Selection(selection.project, selection.store, statuses=()))
        collections = {memory.root: memory.collection for memory in memories}
        busy = {
            root: why
            for root, collection in collections.items()
            if (why := engine.stores[collection.store].busy(collection))
        }
        asked_for = [root for root, collection in collections.items() if collection.scope == Scope.PROJECT]
        if selection.project and (why := next((busy[root] for root in asked_for if root in busy), None)):
            raise Busy(why)
        free = [memory for memory in memories if memory.root not in busy]
        survey = cls(engine, check_context(engine, free), review.queue(engine), progress)
        survey.busy = list(dict.fromkeys(busy.values()))
        return survey

    def findings(self, by_model: Sequence[Finding]) -> list[Finding]:
        """Return what the rules found, what models left waiting, and these. A later one replaces one with its id."""
        by_rules = (f for f in self._by_rules if f.code != Code.ARCHIVE or not self._readings.is_kept(f.memories[0]))
        waiting = (f for f in self.earlier if f.by_model and not (f.memories and f.memories[0].id in self._read))
        return list({finding.id: finding for finding in (*by_rules, *waiting, *by_model)}.values())

    def pending_batches(self, reader: str, sees: Callable[[Memory], object] = bool) -> "PendingBatches":
        """Return what there is for this reader to do, among the memories that it sees."""
        from memtui.dream.consolidation.folders import folders
        from memtui.dream.consolidation.pending_batches import PendingBatches

        engine, state = self._engine, self._context.state
        visible = [memory for memory in self._active if sees(memory) and not self._why_private(memory.project)]
        known: list[Memory] = [*self.memories, *(item.shown for item in self._context.trash)]
        found = partial(folders, engine.editor, visible, known)
        return PendingBatches(found, self._readings, reader, Plan(state), self.queue.is_open, self._hints)

    def consult(self, model: "Model", progress: Progress, guard: PrivacyGuard | None, *, dry_run: bool) -> Report:
        """Return a model's findings, as pending. Each batch's are queued as it ends, so that a kill loses no other.

        `guard` is None for memories that are not the user's own.
        """
        from memtui.dream.consolidation.model_run import ModelRun

        agenda = self.pending_batches(model.spec)
        finish = partial(self.finish, agenda, dry_run=dry_run)
        using = guard.using if guard else nullcontext
        report = ModelRun(model, agenda, self._engine.settings.dream_context, finish, using).run(progress)
        if not dry_run:
            with suppress(Withdrawn), using(()):  # the marks hold the texts of probes
                self._save_readings()
        private = filter(None, map(self._why_private, dict.fromkeys(memory.project for memory in self._active)))
        return report._replace(pending=agenda.findings, rejected=agenda.rejected, skipped=[*private, *report.skipped])

    def finish(self, agenda: "PendingBatches", session: "BatchSession", *, dry_run: bool = False) -> None:
        """Take in a session's results, and queue them in place of earlier proposals for the same notes."""
        before, found = agenda.findings, agenda.finish(session)
        self._read |= agenda.read
        if not dry_run:
            standing = {finding.id for finding in self.findings(agenda.findings)}
            lapsed = [finding for finding in (*self.earlier, *before) if finding.id not in standing]
            self.queue.update(add=found, drop=lapsed)
            self._save_readings()

    def _compared(self, progress: Progress) -> Compared:
        from memtui.dream.duplicate_search import duplicates

        engine, context, is_open = self._engine, self._context, self.queue.is_open
        comparable = [memory for memory in self.memories if memory.root not in context.collisions]
        alike, active = duplicates(engine.editor, comparable, is_open, engine.finder.vectors, progress)
        found = (*filter(is_open, finished_work(context)), *alike)
        bare = [(replace(finding, memories=()), [memory.id for memory in finding.memories]) for finding in found]
        return Compared(bare, [memory.id for memory in active])

    def _inputs(self) -> object:
        """Return what the comparison rests on, besides the memories' texts and the decisions."""
        standing = self._context.standing
        places = dict.fromkeys((memory.store, memory.project) for memory in self.memories if memory.project)
        rules = [stamp_of(row.path) for store, project in places for row in standing.rows(store, project)]
        # A change can land between reading the memories and naming the result, so the name says which were read.
        read = [(memory.id, memory.modified, memory.index_line) for memory in self.memories]
        return read, rules, self._context.collisions, self._engine.finder.semantic

    def _save_readings(self) -> None:
        self._context.state.keep(READINGS, self._readings.new)

    def _hints(self) -> list[Finding]:
        from memtui.doctor.checks.diaries_and_stale_hooks import diaries, stale_hooks
        from memtui.doctor.checks.stale_code import stale_code

        by_doctor = (finding for check in (diaries, stale_hooks, stale_code) for finding in check(self._context))
        return [*(f for f in self._by_rules if f.code != Code.UNINDEXED), *filter(self.queue.is_open, by_doctor)]
