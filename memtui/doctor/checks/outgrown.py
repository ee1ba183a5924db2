"""Notes that have outgrown their form: diaries, and hooks or descriptions that no longer fit."""

import re
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted, titled
from memtui.doctor.index_budget import tokens
from memtui.language.dates import written_dates
from memtui.language.progress import dated_entries, says_finished, says_open
from memtui.language.tokens import sentences, unwrapped
from memtui.memory import Fields, Memory
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Edit
from memtui.stores.index_file import hook_of

DIARY_LENGTH, DIARY_DAYS = 8000, 3
ENTRY_LENGTH = 300  # characters for each date; a list of shorter dated items is a catalogue
YEAR = re.compile(r"20\d\d")
OPENING = 300  # characters
CONDENSE = "Keep what still holds, at the top, and cut the rest. The history keeps the old text."


def diaries(context: CheckContext) -> Iterator[Finding]:
    """Yield the long notes that grew by dated additions, in which what holds today is hard to tell."""
    for memory in _notes(context):
        dates = written_dates(memory.body) if len(memory.body) >= DIARY_LENGTH else []
        days = sorted(set(dates))
        is_catalogue = len(memory.body) < ENTRY_LENGTH * len(dates)
        if len(days) >= DIARY_DAYS and not is_catalogue and len(entries := dated_entries(memory.body)) > 1:
            size = f"about {tokens(memory.body):,} tokens, with {len(days)} dates from {days[0]} to {days[-1]}"
            evidence = [quoted(start, 100) for _, start in (min(entries), max(entries))]
            message = f"{titled(memory)} has become a diary: {size}."
            yield context.finding(Code.DIARY, memory, message, evidence=evidence, advice=CONDENSE)


def stale_hooks(context: CheckContext) -> Iterator[Finding]:
    for memory in context.memories:
        if memory.status == "active" and (finding := _cut_short(context, memory)):
            yield finding
    for memory in _notes(context):
        if finding := _overtaken(context, memory):
            yield finding


def _notes(context: CheckContext) -> Iterator[Memory]:
    """Yield the memories that an agent is led to."""
    facts = (memory for memories in context.facts.values() for memory in memories)
    return (memory for memory in facts if memory.kind == "memory" and not (memory.parked or memory.unindexed))


def _cut_short(context: CheckContext, memory: Memory) -> Finding | None:
    """A description that was cut off at a `#`, which YAML takes for the start of a comment."""
    start = f"{memory.description} #"
    is_stump = " " not in start[:-2] and start in memory.body[:OPENING]  # one word, such as "Issue"
    if not memory.description or not (is_stump or start in (memory.index_line or "") or memory.body.startswith(start)):
        return None
    hook = hook_of(memory)
    wholes = (text for text in (hook, *sentences(unwrapped(memory.body))[:1]) if text.startswith(start))
    whole = next(wholes, hook if is_stump else "")
    if not whole:
        return None
    message = f"The description of {titled(memory)} is cut short: {quoted(memory.description)}."
    fix = option(f"Describe it as {quoted(whole)}", Edit(memory.id, Fields(description=whole)))
    return context.finding(Code.STALE_HOOK, memory, message, fix)


def _overtaken(context: CheckContext, memory: Memory) -> Finding | None:
    """A hook or a description that calls the work open, while the note's newest entry calls it finished."""
    entries = dated_entries(memory.body) if YEAR.search(memory.body) else []
    for what, summary in (
        (("index line", hook_of(memory)), ("description", memory.description or "")) if entries else ()
    ):
        if says_open(summary) and not says_finished(summary):
            day, newest = max(reversed(entries), key=lambda entry: entry[0])
            is_later = all(day > written for written in written_dates(summary))
            if is_later and says_finished(re.sub(r"[*#]", "", newest)) and not says_open(newest):
                message = f"The {what} of {titled(memory)} calls the work open, and its text has moved on."
                evidence = [f"The {what}: {quoted(summary)}", f"The newest entry: {quoted(newest)}"]
                advice = f"Reword the {what}, or archive the memory if it is all done."
                return context.finding(Code.STALE_HOOK, memory, message, key=summary, evidence=evidence, advice=advice)
    return None
