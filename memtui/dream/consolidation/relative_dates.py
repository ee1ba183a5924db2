"""Writing out phrases such as "yesterday". The model says that they mean particular days, and code says which."""

import re

from memtui.dream.consolidation.guards import Refused
from memtui.language.dates import relative_phrases, written_dates
from memtui.language.tokens import sentences
from memtui.language.writing_day import writing_day
from memtui.memory import Memory, text_of
from memtui.review.finding import Check
from memtui.review.span_steps import WriteDates

HABIT = re.compile(r"\b(?:always|never|every|each|whenever|if|when|default\w*|shows?|means?)\b", re.I)


def date_fix(memory: Memory) -> tuple[WriteDates, list[Check]]:
    """Return the step, and any doubts about it. Raises Refused."""
    text = text_of(memory)
    phrases = relative_phrases(text)
    if not (phrases and (written := writing_day(memory))):
        raise Refused("It has no such phrase, or nothing says on which day it was written.")
    other_days = set(written_dates(text)) - {written.day}
    doubts = {
        "It may have been written on another day.": not written.is_sure,
        "It names other dates, so it may have been written over several days.": other_days,
        "The phrase may mean any day, and not the day of writing.": any(
            HABIT.search(sentence) or "today" in relative_phrases(sentence)
            for sentence in sentences(text)
            if relative_phrases(sentence)
        ),
    }
    worked_out = Check(True, f"Code worked out the dates from {written.day} ({written.source}).")
    flags = [Check(False, doubt) for doubt, holds in doubts.items() if holds]
    return WriteDates(memory.id, tuple(phrases), written.day), [worked_out, *flags]
