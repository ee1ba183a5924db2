"""Notes that have outgrown their form: diaries, and hooks or descriptions that no longer fit."""

import re
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, is_dated, quoted, titled
from memtui.language.dates import written_dates
from memtui.language.tokens import sentences, unwrapped
from memtui.language.work_status import (
    dated_entries,
    declares_finished,
    first_line,
    log_entries,
    says_finished,
    says_open,
)
from memtui.memory import Fields, Memory, MemoryKind, Status
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Edit
from memtui.stores.index_file import hook_of
from memtui.stores.markdown_folder.store import is_form
from memtui.text import tokens

DIARY_LENGTH, DIARY_DAYS = 8000, 3
LOG_LENGTH, LOG_ENTRIES = 6000, 5  # this many entries make a diary, however few days they span
ENTRY_LENGTH = 300  # characters for each date; a list of shorter dated items is a catalogue
YEAR = re.compile(r"20\d\d")
STUMP = re.compile(r"(?i)issues?|PRs?|tickets?|the")  # no description, but often the word before a number
OPENING = 300  # characters
CONDENSE = "Keep what still holds, at the top, and cut the rest. The history keeps the old text."


def diaries(context: CheckContext) -> Iterator[Finding]:
    """Yield the long notes that grew by additions, in which what holds today is hard to tell."""
    for memory in _notes(context):
        if len(memory.body) < LOG_LENGTH or is_form(context.stores, memory):
            continue
        growth = _growth(memory)
        if growth:
            extent, *entries = growth
            message = f"{titled(memory)} has become a diary: about {tokens(memory.body):,} tokens, with {extent}."
            evidence = [quoted(entry, 100) for entry in entries]
            yield context.finding(Code.DIARY, memory, message, evidence=evidence, advice=CONDENSE)


def _growth(memory: Memory) -> tuple[str, str, str] | None:
    """Return how far a diary has grown, and its first and last entry. Return None for any other note."""
    body = memory.body
    entries = log_entries(body)
    if len(body) < DIARY_LENGTH and len(entries) < LOG_ENTRIES:
        return None
    dates = written_dates(body) if YEAR.search(body) else []
    is_catalogue = len(body) < ENTRY_LENGTH * max(len(dates), len(entries))
    if is_catalogue:
        return None
    days = sorted(set(dates))
    # The dates in a reference mostly say when a fact was checked.
    is_spread = len(body) >= DIARY_LENGTH and len(days) >= DIARY_DAYS and memory.type != "reference"
    dated = dated_entries(body) if is_spread else []
    if len(dated) > 1:
        return f"{len(days)} dates from {days[0]} to {days[-1]}", min(dated)[1], max(dated)[1]
    if len(entries) < LOG_ENTRIES or is_dated(memory):  # one day's log is meant to be a list of entries
        return None
    return f"{len(entries)} entries", entries[0], entries[-1]


def stale_hooks(context: CheckContext) -> Iterator[Finding]:
    """Yield the descriptions and index lines that are cut short, or that the text has overtaken."""
    for memory in context.memories:
        if memory.status == Status.ACTIVE and (finding := _cut_short(context, memory)):
            yield finding
    for memory in _notes(context):
        if finding := _overtaken(context, memory):
            yield finding


def _notes(context: CheckContext) -> Iterator[Memory]:
    """Yield the memories that an agent is led to."""
    facts = (memory for memories in context.facts.values() for memory in memories)
    return (memory for memory in facts if memory.kind == MemoryKind.MEMORY and not (memory.parked or memory.unindexed))


def _cut_short(context: CheckContext, memory: Memory) -> Finding | None:
    """Return a finding if the description was cut off at a `#`, which YAML takes for the start of a comment."""
    start = f"{memory.description} #"
    is_one_word = " " not in start[:-2]
    is_stump = is_one_word and (start in memory.body[:OPENING] or bool(STUMP.fullmatch(start[:-2])))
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
    """Return a finding if a hook or a description calls the work open, while the rest calls it finished."""
    hook = hook_of(memory)
    for what, summary in (("index line", hook), ("description", memory.description or "")):
        later = _later_verdict(memory, hook, summary) if says_open(summary) else None
        if later:
            message = f"The {what} of {titled(memory)} calls the work open, and its text has moved on."
            evidence = [f"The {what}: {quoted(summary)}", later]
            advice = f"Reword the {what}, or archive the memory if it is all done."
            return context.finding(Code.STALE_HOOK, memory, message, key=summary, evidence=evidence, advice=advice)
    return None


def _later_verdict(memory: Memory, hook: str, summary: str) -> str | None:
    """Return a quotation of the verdict that overtakes this summary, with where it stands."""
    if declares_finished(summary):
        return None
    if declares_finished(hook) and not says_open(hook):
        return f"The index line: {quoted(hook)}"
    if says_finished(summary):  # it knows that a part is done, and the text may speak of that part
        return None
    opening = first_line(memory.body)
    if declares_finished(opening) and not says_open(opening):
        return f"The first line: {quoted(opening)}"
    entries = dated_entries(memory.body)
    if opening[:1].isdigit():  # the day on which the note and its summary were written, and no addition
        entries = [entry for entry in entries if not opening.startswith(entry[1].lstrip())]
    if not entries:
        return None
    day, newest = max(reversed(entries), key=lambda entry: entry[0])
    is_later = all(day > written for written in written_dates(summary))
    is_done = says_finished(re.sub(r"[*#]", "", newest)) and not says_open(newest)
    return f"The newest entry: {quoted(newest)}" if is_later and is_done else None
