"""What matters in a project, in a few figures. Refresh the engine first."""

import os
from typing import NamedTuple

from memtui.engine import doctor, inbox
from memtui.engine.core import Engine
from memtui.engine.loading import launches
from memtui.engine.timeline import Reader
from memtui.review.finding import RANK, Code
from memtui.search.selection import Selection


class Attention(NamedTuple):
    to_decide: int = 0
    is_urgent: bool = False  # something is lost, leaked or cut off
    never_load: int = 0  # memories past the cut-off of an index
    fullest: float | None = None  # the share of its limit that the fullest index takes
    agent: str = ""  # the label of the agent in use that loads the most
    tokens: int = 0
    unseen: int = 0  # rows of the timeline


def attention(engine: Engine, place: Selection) -> Attention:
    findings, budgets = inbox.waiting(engine, place), doctor.budgets(engine, place)
    found = Attention(
        to_decide=len(findings),
        is_urgent=any(RANK[finding.code] <= RANK[Code.NOT_LOADED] for finding in findings),
        unseen=Reader(engine, place).count_unseen(),
        never_load=sum(len(budget.past) for budget in budgets),
    )
    if not place.project:
        return found
    found = found._replace(fullest=max((budget.load.share for budget in budgets if budget.project), default=None))
    used = (
        [at for at in launches(engine, place.project, deep=False) if at.is_used] if os.path.isabs(place.project) else []
    )
    dearest = max(used, key=lambda launch: launch.tokens, default=None)
    return found._replace(agent=dearest.label, tokens=dearest.tokens) if dearest else found
