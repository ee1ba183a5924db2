"""The order in which memories claim room in the start context."""

import math
import time
from enum import IntEnum

from memtui.engine.serving.sessions import ServedCount
from memtui.language.stated_time import real_time, time_in_name
from memtui.language.work_status import says_finished, says_open, states_rule
from memtui.memory import RULE_TYPES, Memory

IMPORTANCE = {"user": 8, "feedback": 7, "preference": 7, "project": 6, "decision": 6}  # of 10
USUAL_IMPORTANCE = 5
HALF_LIFE = 30 * 86400


class Priority(IntEnum):
    """The classes of memory. A lower one claims room first."""

    PINNED = 0
    RULE = 1
    FACT = 2
    LOG = 3


def priority(memory: Memory, use: ServedCount) -> tuple[Priority, float, float, str]:
    """Return a key that sorts what matters most first."""
    return _priority_class(memory), -_hotness(memory, use), -real_time(memory), memory.id


def _priority_class(memory: Memory) -> Priority:
    heading = f"{memory.title}\n{memory.description or ''}"
    is_rule = memory.type in (*RULE_TYPES, "preference") if memory.type else states_rule(heading)
    if memory.pinned:
        return Priority.PINNED
    if time_in_name(memory):  # it records that day, though it may have led to a rule
        return Priority.FACT if is_rule else Priority.LOG
    if is_rule:
        return Priority.RULE
    return (
        Priority.LOG if says_finished(heading) and not (says_open(heading) or states_rule(heading)) else Priority.FACT
    )


def _hotness(memory: Memory, use: ServedCount) -> float:
    """Return a score from its importance, and from how often and how lately it was used or changed."""
    importance = IMPORTANCE.get(memory.type or "", USUAL_IMPORTANCE) if memory.importance is None else memory.importance
    times = use.times + memory.uses
    idle = max(time.time() - max(real_time(memory), use.last), 0)
    return 0.05 * importance + 0.25 * min(1, math.log(1 + times, 21)) + 0.25 * math.exp2(-idle / HALF_LIFE)
