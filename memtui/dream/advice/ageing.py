"""What time does to a memory: it expires, its relative dates drift, its description falls behind its body."""

import re
from datetime import date
from typing import Any

from memtui.dream.advice import guards
from memtui.dream.advice.topics import Topic
from memtui.language.compare import contradicts
from memtui.language.dates import made_absolute, relative_phrases, written_dates
from memtui.language.literals import listed, missing, numbers
from memtui.language.tokens import sentences, share, stems
from memtui.language.writing_day import stated_day, writing_day
from memtui.llm.call import Json
from memtui.llm.notes import shown
from memtui.llm.schemas import line
from memtui.memory import Fields, Memory, text_of
from memtui.review.finding import Check, Code, option
from memtui.review.steps import Archive, Edit
from memtui.text import one_line

TEMPORARY = re.compile(
    r"\b(?:until|till|deadline|due|expire\w*|ends?\b on|temporar\w+|freeze|for now|sprint|in progress|todo|wip)\b", re.I
)
AHEAD = re.compile(r"\b(?:will|is on|are on|scheduled|planned|upcoming|starts|by)\b", re.I)
HABIT = re.compile(r"\b(?:always|never|every|each|whenever|if|when|default\w*|shows?|means?)\b", re.I)
UPDATE = re.compile(
    r"^\W*(?:update[ds]?|edit|correction)\b|\b(?:no longer|not any ?more|instead|changed to)\b", re.I | re.M
)
SHORTEST_QUOTE = 8


def may_expire(memory: Memory) -> bool:
    """Age proves nothing, so the memory itself must speak of a time."""
    text = text_of(memory)
    past, written = [day for day in written_dates(text) if day < date.today()], stated_day(memory)
    has_passed = bool(past) and (written.day < max(past) if written else bool(AHEAD.search(text)))
    return has_passed or bool(TEMPORARY.search(text) or relative_phrases(text))


def may_be_dated(memory: Memory) -> bool:
    """Return whether it has relative dates, and something says from which day they count."""
    return bool(relative_phrases(text_of(memory)) and writing_day(memory))


def may_be_misdescribed(memory: Memory) -> bool:
    if not (description := memory.description) or not memory.body:
        return False
    return (
        bool(UPDATE.search(memory.body))
        or share(stems(description), stems(memory.body)) <= 0.5
        or bool(numbers(description) - numbers(memory.body))
        or contradicts(description, memory.body)
    )


def _dated(memory: Memory, number: int) -> str:
    written = stated_day(memory)
    return shown(memory, number, more=f"saved: {written.day if written else 'unknown'}\ntoday: {date.today()}")


def _dates_passed(memory: Memory) -> str:
    """An unchanged memory is asked about again only when time may have changed the answer."""
    passed = sum(day < date.today() for day in written_dates(text_of(memory)))
    written = stated_day(memory)
    return f"{passed} {(date.today() - written.day).days > 31 if written else date.today().strftime('%Y-%m')}"


def _prune(memory: Memory, answer: Json) -> Json:
    quote = one_line(answer["quote"]).strip("\"'.")
    if len(quote) < SHORTEST_QUOTE or quote.casefold() not in one_line(text_of(memory)).casefold():
        raise guards.Refused("The words that should show that it has expired are not in the memory.")
    return {
        "message": f"The model finds that '{memory.title}' has expired: '{quote}'.",
        "checks": (Check(True, "The quoted words are in the memory."), Check(False, "All its text would be retired.")),
        "options": option(f"Archive '{memory.title}'", Archive(memory.id)),
    }


def _dates(memory: Memory, answer: Json) -> Json | None:
    if not (written := writing_day(memory)):
        return None
    text, anchor = text_of(memory), written.day
    phrases = relative_phrases(text)
    doubts = {
        "It may have been written on another day.": not written.is_sure,
        "It names other dates, so it may have been written over several days.": set(written_dates(text)) - {anchor},
        "The phrase may mean any day, and not the day of writing.": any(
            HABIT.search(sentence) or "today" in relative_phrases(sentence)
            for sentence in sentences(text)
            if relative_phrases(sentence)
        ),
    }
    old: dict[str, Any] = {"description": memory.description, "body": memory.body, "index_line": memory.index_line}
    new = {field: made_absolute(value, phrases, anchor) for field, value in old.items() if value}
    draft: dict[str, Any] = {field: value for field, value in new.items() if value != old[field]}
    return {
        "message": f"'{memory.title}' has dates that count from when it was written: {listed(phrases)}.",
        "checks": (
            Check(True, f"Code worked out the dates from {anchor} ({written.source}), and changed nothing else."),
            *(Check(False, doubt) for doubt, holds in doubts.items() if holds),
        ),
        "options": option("Write the dates out", Edit(memory.id, Fields(**draft))),
    }


def _description(memory: Memory, answer: Json) -> Json | None:
    old, new = memory.description or "", one_line(answer["description"])
    if new in ("", one_line(old)):
        return None
    checks = [guards.adds_nothing(new, [memory]), guards.in_its_words(new, memory.body)]
    rest = f"{new}\n{memory.body}"
    if lost := missing(old, rest) or share(stems(old), stems(rest)) < guards.RESTATED:
        detail = f": {listed(lost)}" if isinstance(lost, list) else ""
        checks.append(Check(False, f"The old description says something that the body does not{detail}."))
    reason = f"The model finds that the description of '{memory.title}' no longer matches its body."
    return {
        "message": reason,
        "checks": tuple(checks),
        "options": option("Describe it anew", Edit(memory.id, Fields(description=new))),
    }


PRUNE = Topic(
    Code.PRUNE,
    "A note has expired when all of it concerns a period or a task that is now over, and nothing in it will matter "
    "again. Rules, preferences and lessons do not expire, however old they are. Find the notes that have expired, and "
    "quote the words of each that show when it ended.",
    {"quote": line(200)},
    _prune,
    _dated,
    _dates_passed,
)
DATES = Topic(
    Code.DATES,
    "Find the notes in which phrases such as 'yesterday' or 'next week' mean particular days, counted from when the "
    "note was written. A standing rule, such as 'the report covers last week', means no particular day.",
    {},
    _dates,
)
DESCRIPTION = Topic(
    Code.DESCRIPTION,
    "Find the notes whose description is contradicted by their body, as when the body was updated later. A description "
    "that is merely short, or adds something, is fine. Give each a new description of one line, in the body's words.",
    {"description": line(200)},
    _description,
)
