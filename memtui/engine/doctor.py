"""The doctor, for the app and the commands. Refresh the engine first."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from memtui.config import private_file
from memtui.doctor.checks.indexes import parking
from memtui.doctor.context import CheckContext
from memtui.doctor.index_budget import IndexBudget
from memtui.engine import review
from memtui.engine.core import Engine
from memtui.engine.result_cache import cached_findings
from memtui.engine.review import EVERYTHING
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Collection, Memory, Scope
from memtui.review.finding import RANK, Finding, Option
from memtui.review.policy import Policy
from memtui.search.selection import Selection
from memtui.stores.parking import entry_text

WITHOUT_SECRETS = "without-secrets-4"  # a better search for secrets takes a new number
ACROSS_SECONDS = 60


class _LastComparison(NamedTuple):
    """What the last comparison of all projects saw."""

    time: float
    collections: list[Collection]
    troubled: frozenset[str | None]  # the projects that ever had a finding; None stands for all


_last_looks = WeakKeyDictionary[Engine, _LastComparison]()


def findings(engine: Engine, within: Selection = EVERYTHING) -> list[Finding]:
    """Return the open findings of the selection's project and store, worst first, as the policy has assessed them."""
    context = project_context(engine, within.project)
    return Policy(engine.editor, engine.state, context.memories).assess(examined(engine, context, within))


def examined(engine: Engine, context: CheckContext, within: Selection, *, quick: bool = False) -> list[Finding]:
    """Return the open findings, worst first. `context` is the selected project's. `quick` leaves its repository out."""
    from memtui.doctor.run import AGAINST_REPOSITORY, WITHIN_PROJECT, examine

    found = cached_findings(
        engine, (WITHOUT_SECRETS, context.fingerprint), context.with_instructions, partial(_in_texts, engine, context)
    )
    found += examine(context, (*WITHIN_PROJECT, *(() if quick else AGAINST_REPOSITORY)))
    found += _across_projects(engine, within.project) if within.project else _in_all_projects(engine, context)
    still_open = filter(review.queue(engine).is_open, {finding.id: finding for finding in found}.values())
    return sorted(review.within(within, still_open), key=lambda finding: (RANK[finding.code], finding.collection.root))


def _in_texts(engine: Engine, context: CheckContext) -> list[Finding]:
    from memtui.doctor.checks.secrets import secrets
    from memtui.doctor.run import ON_TEXTS, examine

    with _known_clean(engine, keep_others=bool(context.project)) as clean:
        return examine(context, (partial(secrets, clean=clean), *ON_TEXTS))


def _in_all_projects(engine: Engine, context: CheckContext) -> list[Finding]:
    from memtui.doctor.run import ACROSS_PROJECTS, ON_ALL_TEXTS, examine

    inputs = "across projects", context.collisions, [budget.text for budget in context.budgets]
    shared = cached_findings(engine, inputs, context.memories, partial(examine, context, ON_ALL_TEXTS))
    return examine(context, ACROSS_PROJECTS) + shared


def _across_projects(engine: Engine, project: str) -> list[Finding]:
    """Return what only a look at all projects finds. A project that had no such finding a moment ago is spared it."""
    from memtui.doctor.checks.files import files
    from memtui.doctor.run import examine

    last, collections = _last_looks.get(engine), engine.catalog.collections()
    troubled = last.troubled if last else frozenset()
    is_recent = last and last.collections == collections and time.monotonic() < last.time + ACROSS_SECONDS
    if is_recent and troubled.isdisjoint((project, None)):
        return []
    context = check_context(engine)
    in_no_project = [memory for memory in context.memories if not memory.project and memory.scope != Scope.USER]
    found = _in_all_projects(engine, context) + examine(check_context(engine, in_no_project), [files])
    troubled = troubled.union(*(finding.projects or [None] for finding in found))
    _last_looks[engine] = _LastComparison(time.monotonic(), collections, troubled)
    return found


@contextmanager
def _known_clean(engine: Engine, *, keep_others: bool) -> Iterator[set[bytes]]:
    """Yield the names of the texts that hold no secret, and keep what the block makes of them."""
    path = private_file(engine.folders.cache, WITHOUT_SECRETS)
    with open(path, "rb") as file:
        known = set(file.read().split())
    clean = known.copy()
    yield clean
    if keep_others:
        clean |= known
    if clean != known:
        with suppress(OSError), open(path, "wb") as file:  # a torn file only has some texts searched again
            file.write(b"\n".join(clean))


def budgets(engine: Engine, within: Selection = EVERYTHING) -> list[IndexBudget]:
    """Return how much of each index loads, the fullest first."""
    chosen = [
        b for b in project_context(engine, within.project).budgets if within.covers(b.collection.store, b.project)
    ]
    return sorted(chosen, key=lambda budget: -budget.load.share)


def budget_of(engine: Engine, finding: Finding) -> IndexBudget:
    """Return the budget of the index that a finding is about."""
    for budget in budgets(engine, Selection(next(iter(finding.projects), None))):
        if budget.collection.root == finding.collection.root:
            return budget
    raise MemtuiError(f"{finding.collection.root} no longer has an index.")


def parking_others(engine: Engine, finding: Finding, keep: list[Memory]) -> Option:
    """Return the fix for a full index in which these memories' lines stay."""
    for memory in keep:
        if memory.root != finding.collection.root:
            raise UsageError(f"'{memory.title}' is not in that index's folder.")
    texts = set(filter(None, map(entry_text, keep)))
    for choice in parking(engine.stores[finding.collection.store], budget_of(engine, finding), texts):
        return choice
    raise MemtuiError("Too little else can be parked. Choose the lines yourself with `memtui park`.")


def project_context(engine: Engine, project: str | None) -> CheckContext:
    """Return what the checks look at in one project and the user scope, or in all."""
    selection = Selection(project, statuses=(), instructions=True)
    return check_context(engine, engine.catalog.memories(selection), project)


def check_context(engine: Engine, memories: list[Memory] | None = None, project: str | None = None) -> CheckContext:
    """Return what the checks look at: these memories, or else all."""
    memories = engine.catalog.memories(Selection(statuses=(), instructions=True)) if memories is None else memories
    return CheckContext(
        engine.editor, engine.state, engine.projects, engine.catalog.collections(), memories, engine.trash(), project
    )
