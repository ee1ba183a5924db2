"""The model's pass over a survey."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from memtui.dream.advice import ageing, reshaping
from memtui.dream.advice.asking import NOTHING, Asker
from memtui.dream.advice.relating import clusters, relate
from memtui.dream.advice.topics import questions
from memtui.dream.proposal import Progress, Proposal, Report
from memtui.dream.queue import ANSWERS
from memtui.dream.rehearsal import Rehearsal
from memtui.dream.survey import Survey, project_of
from memtui.errors import MemtuiError, ModelError
from memtui.language.dates import relative_phrases
from memtui.llm import Model
from memtui.llm.call import CapReached, PromptTooLarge, TimeUp
from memtui.memory import Memory, grouped, is_fixed, text_of
from memtui.plan import Plan
from memtui.stores.contract import Store

AT_ONCE = 4
ERRORS_UNTIL_STOP = 3


def consult(
    model: Model,
    rehearsal: Rehearsal,
    survey: Survey,
    known: Sequence[Memory],
    queued: set[str],
    is_open: Callable[[Proposal], bool],
    progress: Progress,
) -> tuple[Report, dict[str, Any]]:
    """Its proposals, as pending, and the records of its answers, which save asking again.

    `known` has the inactive and trashed memories too; `queued` has the ids of the model's waiting proposals.
    """
    asker = Asker(model, rehearsal.state.records(ANSWERS), lambda p: p.id not in queued and is_open(p))
    errors, skipped = _run(model, list(_tasks(asker, rehearsal, survey, known, is_open)), progress)
    proposals = []
    for proposal in sorted(asker.proposals, key=lambda p: (p.kind != "merge", p.kind, p.id)):
        try:
            if proposal.id not in queued and is_open(proposal):
                proposals.append(proposal if proposal.pair else rehearsal.tried(proposal))
        except MemtuiError as error:
            asker.rejected.append(proposal._replace(reason=f"It cannot be written. {error}"))
            asker.remember(proposal.kind, proposal.memories, NOTHING)
    report = Report(pending=proposals, rejected=asker.rejected, errors=errors, skipped=skipped)
    return report.using(model), asker.answers


def _run(model: Model, tasks: list[Callable[[], None]], progress: Progress) -> tuple[list[str], list[str]]:
    """The errors, and why tasks were skipped."""
    errors: list[str] = []
    skipped: list[str] = []

    def attempt(task: Callable[[], None]) -> None:
        try:
            task()
        except (ModelError, TimeUp) as error:
            errors.append(str(error))
        except PromptTooLarge as error:
            skipped.append(str(error))
        except CapReached as error:
            if len(errors) < ERRORS_UNTIL_STOP:
                skipped.append(f"{error} The next run goes on from there.")
        if len(errors) >= ERRORS_UNTIL_STOP:
            model.stop()

    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            progress("Asking the model", 0, len(tasks))
            for done, _ in enumerate(pool.map(attempt, tasks), 1):
                progress("Asking the model", done, len(tasks))
        finally:
            model.stop()
    return list(dict.fromkeys(errors)), list(dict.fromkeys(skipped))


def _tasks(
    asker: Asker, rehearsal: Rehearsal, survey: Survey, known: Sequence[Memory], is_open: Callable[[Proposal], bool]
) -> Iterator[Callable[[], None]]:
    """The most useful questions come first, since a cap may end the run. No call mixes projects."""
    stores = rehearsal.editor.stores

    def editable(memory: Memory) -> frozenset[str]:
        return stores[memory.store].editable(memory)

    for pairs in clusters(survey.proposals):
        yield partial(relate, asker, pairs, editable, is_open)
    retiring = {proposal.memories[1].id for proposal in survey.proposals if proposal.kind == "supersede"}
    visible = [memory for memory in survey.remaining if not memory.sensitive and memory.id not in retiring]
    projects = grouped(known, project_of)
    for shelf in grouped(visible, lambda memory: f"{memory.root} {project_of(memory)}").values():
        store = stores[shelf[0].store]
        own = [memory for memory in shelf if memory.kind == "memory" and not is_fixed(memory)]
        described = [memory for memory in own if "description" in editable(memory)]
        yield from questions(asker, ageing.DATES, [m for m in own if relative_phrases(text_of(m))])
        yield from questions(asker, ageing.PRUNE, [m for m in own if ageing.may_expire(m)])
        if own:
            yield from questions(asker, reshaping.SHORTEN, reshaping.long_lines(store, Plan(rehearsal.state), own))
        if shelf[0].scope in store.scopes:
            yield from questions(asker, reshaping.SPLIT, [m for m in described if reshaping.is_overgrown(m)])
        yield from questions(asker, ageing.DESCRIPTION, [m for m in described if ageing.may_be_misdescribed(m)])
    for project, entries in grouped((m for m in visible if m.kind == "journal" and m.project), project_of).items():
        lasting = [memory for memory in projects.get(project, []) if memory.kind != "journal"]
        topic = reshaping.distilling(_main_store(stores, lasting), lasting)
        yield from questions(asker, topic, sorted(entries, key=lambda entry: -entry.modified))


def _main_store(stores: dict[str, Store], memories: list[Memory]) -> Store:
    """Where a project keeps most of its lasting memories; with none, the first store that could."""
    counts = Counter(m.store for m in memories if m.kind == "memory" and m.status == "active" and not m.readonly)
    able = (store for store in stores.values() if "project" in store.scopes and store.types)
    return max(able, key=lambda store: counts[store.name])
