"""The model's pass over a survey, and which of its proposals may be applied unasked."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

from memtui.dream import ageing, reshaping
from memtui.dream.asking import NOTHING, Asker
from memtui.dream.dates import relative_phrases
from memtui.dream.proposal import Progress, Proposal, grouped, is_fixed, text_of
from memtui.dream.queue import ANSWERS
from memtui.dream.rehearsal import Rehearsal
from memtui.dream.relating import clusters, relate
from memtui.dream.survey import Survey, project_of
from memtui.dream.topics import questions
from memtui.errors import MemtuiError
from memtui.llm import CapReached, Caps, Model, ModelError, PromptTooLarge, Usage
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.stores.contract import Store

AT_ONCE = 4
ERRORS_UNTIL_STOP = 3
UNASKED_KINDS = ("merge", "dates")
UNASKED_SHARE = 1 / 4  # of a shelf's memories, removed in one run


class Adviser(NamedTuple):
    """Which model, and within what caps."""

    spec: str
    max_calls: int
    timeout: float
    cache_dir: str


class Advice(NamedTuple):
    proposals: list[Proposal]
    rejected: list[Proposal]
    answers: dict[str, Any]  # records of the kind ANSWERS, which save asking again
    usage: Usage
    errors: list[str]
    skipped: list[str]


def consult(
    adviser: Adviser,
    rehearsal: Rehearsal,
    survey: Survey,
    *,
    known: Sequence[Memory],
    queued: set[str],
    is_open: Callable[[Proposal], bool],
    progress: Progress,
    cancelled: Callable[[], bool],
) -> Advice:
    """`known` has the inactive and trashed memories too; `queued` has the ids of the model's waiting proposals."""
    stop = threading.Event()
    deadline = time.monotonic() + adviser.timeout
    caps = Caps.for_run(adviser.max_calls, adviser.timeout)
    model = Model(adviser.spec, caps, adviser.cache_dir, lambda: stop.is_set() or cancelled())
    asker = Asker(model, rehearsal.state.records(ANSWERS), lambda p: p.id not in queued and is_open(p))
    errors: list[str] = []
    skipped: list[str] = []

    def attempt(task: Callable[[], None]) -> None:
        try:
            if not stop.is_set():
                task()
        except PromptTooLarge as error:
            skipped.append(str(error))
        except CapReached as error:
            if time.monotonic() >= deadline:  # a model that hangs looks just like this
                errors.append(str(error))
            elif not stop.is_set():
                skipped.append(f"{error} The next run goes on from there.")
        except ModelError as error:
            errors.append(str(error))
        if len(errors) >= ERRORS_UNTIL_STOP:
            stop.set()

    tasks = list(_tasks(asker, rehearsal, survey, known, is_open))
    with ThreadPoolExecutor(AT_ONCE) as pool:
        try:
            progress("Asking the model", 0, len(tasks))
            for done, _ in enumerate(pool.map(attempt, tasks), 1):
                progress("Asking the model", done, len(tasks))
        finally:
            stop.set()
    proposals = []
    for proposal in sorted(
        asker.proposals, key=lambda proposal: (proposal.kind != "merge", proposal.kind, proposal.id)
    ):
        try:
            if proposal.id not in queued and is_open(proposal):
                proposals.append(proposal if proposal.pair else rehearsal.tried(proposal))
        except MemtuiError as error:
            asker.rejected.append(proposal._replace(reason=f"It cannot be written. {error}"))
            asker.remember(proposal.kind, proposal.memories, NOTHING)
    errors, skipped = (list(dict.fromkeys(messages)) for messages in (errors, skipped))
    return Advice(proposals, asker.rejected, asker.answers, model.usage, errors, skipped)


def unasked(rehearsal: Rehearsal, proposals: Iterable[Proposal], memories: Iterable[Memory]) -> list[Proposal]:
    """What `--apply checked` adds to the safe proposals. Their removals count towards its limit."""
    proposals = list(proposals)
    room = Counter(m.root for m in memories if m.kind == "memory" and m.status == "active")
    room = Counter({root: int(count * UNASKED_SHARE) for root, count in room.items()})
    spare = [memory for proposal in proposals if proposal.safe for memory in proposal.memories[1:]]
    room.subtract(memory.root for memory in spare)
    taken = {memory.id for memory in spare}
    chosen = []
    for proposal in proposals:
        first, *removed = proposal.memories
        ids = {memory.id for memory in proposal.memories}
        fits = len(removed) <= max(room[first.root], 0) and not ids & taken
        if proposal.kind in UNASKED_KINDS and proposal.checked and fits and _still_checked(rehearsal, proposal):
            room[first.root] -= len(removed)
            taken |= ids
            chosen.append(proposal)
    return chosen


def _still_checked(rehearsal: Rehearsal, proposal: Proposal) -> bool:
    """It may have been queued before a memory that links to it was pinned."""
    try:
        return rehearsal.tried(proposal).checked
    except MemtuiError:
        return False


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
