"""What matters in a project, in a few figures. Refresh the engine first."""

import os
from typing import NamedTuple

from memtui.engine import doctor, inbox
from memtui.engine.core import Engine
from memtui.engine.loading import launches
from memtui.engine.timeline import TimelineReader
from memtui.loading.contract import Loss
from memtui.memory import Scope
from memtui.review.finding import RANK, Code
from memtui.search.selection import Selection


class Attention(NamedTuple):
    never_load: int = 0  # memories past the cut-off of an index
    fullest: float | None = None  # the share of its limit that the fullest index takes
    is_subagents: bool = False  # that index
    agent: str = ""  # the label of the agent in use that loads the most
    tokens: int = 0
    to_decide: int | None = None  # None: not counted yet
    is_urgent: bool = False  # something is lost, leaked or cut off
    unseen: int = 0  # rows of the timeline
    switched_off: frozenset[str] = frozenset()  # the roots of the collections that a setting keeps from loading


def with_cost(engine: Engine, place: Selection, known: Attention) -> Attention:
    """Return it with what loads there, which is quick to work out."""
    budgets = doctor.budgets(engine, place)
    known = known._replace(never_load=sum(len(budget.past) for budget in budgets))
    if not place.project:
        return known
    found = launches(engine, place.project, deep=False) if os.path.isabs(place.project) else []
    dearest = max((launch for launch in found if launch.is_used), key=lambda launch: launch.tokens, default=None)
    fullest = max((budget for budget in budgets if budget.project), key=lambda b: b.load.share, default=None)
    return known._replace(
        fullest=fullest.load.share if fullest else None,
        is_subagents=bool(fullest and fullest.collection.scope == Scope.AGENT),
        agent=dearest.label if dearest else "",
        tokens=dearest.tokens if dearest else 0,
    )


def with_switches(engine: Engine, place: Selection, known: Attention) -> Attention:
    """Return it with the collections that do not load there, since their agent's memory is switched off."""
    found = launches(engine, place.project, deep=False) if place.project and os.path.isabs(place.project) else []
    off = (row for launch in found for row in launch.rows if row.loss is Loss.SWITCHED_OFF)
    return known._replace(switched_off=frozenset(os.path.dirname(row.path) for row in off))


def with_findings(engine: Engine, place: Selection, known: Attention) -> Attention:
    """Return it with what waits in the Inbox. The first time, that can take a pass over a repository's history."""
    findings = inbox.waiting(engine, place)
    is_urgent = any(RANK[finding.code] <= RANK[Code.NOT_LOADED] for finding in findings)
    return known._replace(
        to_decide=len(findings), is_urgent=is_urgent, unseen=TimelineReader(engine, place).count_unseen()
    )
