"""Notes whose time has passed: logs of finished work, and those that were given a last day."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from memtui.doctor.context import CheckContext, is_dated, quoted, titled
from memtui.language.dates import written_dates
from memtui.language.work_status import (
    declares_finished,
    first_line,
    gives_guidance,
    lesson_in,
    loose_end_in,
    says_finished,
    says_open,
    states_rule,
    ticked_steps,
)
from memtui.markdown.links import loose, stem
from memtui.memory import RULE_TYPES, Memory, MemoryKind, Scope, Status, has_expired, is_fixed, is_replaced, text_of
from memtui.review.finding import Check, Code, Finding, Option, Source, option, propose
from memtui.review.steps import Archive
from memtui.stores.index_file import hook_of
from memtui.stores.markdown_folder.store import is_form

LASTING_TYPES = (*RULE_TYPES, "reference", "decision", "preference", "procedure")
REPORT = re.compile(r"(?i)\b(?:review|audit|results|retro|retrospective|postmortem|session|sprint|handoff)\b")
NUMBERED = re.compile(r"(?i)\b(?:round|phase|sprint|pr|issue) ?\d")
TICKET = re.compile(r"(?i)(?:project |issue |pr |ticket )*\d{2,6} ")
PLAN = re.compile(r"(?i)\b(?:plan|phases|steps|progress|status|roadmap|todo)\b")
KNOWLEDGE = re.compile(r"(?i)\b(?:facts|guide|rules|patterns|architecture|runbook|checklist)$")
FEWEST_STEPS = 3
FRESH = timedelta(7)  # work that has just ended is still referred to
LEFT_OUT = 1 / 4  # of a folder's notes; with more out of its index, the owner keeps logs that way


def expired(context: CheckContext) -> Iterator[Finding]:
    for memory in context.memories:
        if memory.status == Status.ACTIVE and has_expired(memory):
            message = f"{titled(memory)} was to hold until {memory.expires}."
            advice = "memtui no longer serves it, but its own agent still reads it."
            yield context.finding(Code.EXPIRED, memory, message, _archiving(memory), key=message, advice=advice)


def finished_work(context: CheckContext) -> Iterator[Finding]:
    """Yield an `archive` proposal for each note that calls its own work finished, and that no rule refers to."""
    for collection, held in context.collections.items():
        notes = [memory for memory in held if memory.kind == MemoryKind.MEMORY and memory.status == Status.ACTIVE]
        if collection.scope == Scope.USER or collection.root in context.collisions:
            continue
        keeps_logs = _keeps_logs_unlisted(notes)
        candidates = (
            m for m in notes if not (m.parked or (keeps_logs and m.unindexed) or is_fixed(m) or is_replaced(m))
        )
        found = [(memory, verdict) for memory in candidates if (verdict := _verdict(memory))]
        relied_on = _named_by_rules(context, notes) if found else set()
        for memory, verdict in found:
            if loose(stem(memory.path)) not in relied_on and not is_form(context.stores, memory):
                yield _proposal(memory, verdict)


def _keeps_logs_unlisted(notes: list[Memory]) -> bool:
    """Return whether many notes are out of the index on purpose.

    If most rules are out too, the index is only neglected.
    """
    rules = [memory for memory in notes if memory.type in RULE_TYPES]
    is_neglected = sum(memory.unindexed for memory in rules) > len(rules) / 2
    return not is_neglected and sum(memory.unindexed for memory in notes) > LEFT_OUT * len(notes)


def _proposal(memory: Memory, verdict: str) -> Finding:
    summaries = (memory.description or "", hook_of(memory))
    lesson = lesson_in(memory.body) or next(filter(gives_guidance, summaries), None)
    message = f"{titled(memory)} is a log of finished work{', with advice that may still hold' if lesson else ''}."
    loose_end = loose_end_in(memory.body) or next(filter(says_open, summaries), None)
    passages = dict.fromkeys(filter(None, (lesson, loose_end)))
    checks = tuple(Check(False, f"This would leave with it: {quoted(passage, 200)}") for passage in passages)
    evidence = (f"It says: {quoted(verdict, 200)}",)
    return propose(Source.DREAM, Code.ARCHIVE, [memory], message, _archiving(memory), evidence=evidence, checks=checks)


def _verdict(memory: Memory) -> str | None:
    """Return the words by which a note shows its work to be over, unless it holds a rule or is recent."""
    if memory.type in LASTING_TYPES:
        return None
    name = re.sub(r"[\W_]+", " ", memory.name or stem(memory.path))
    hook = hook_of(memory)
    verdict = _declared_verdict(memory, hook) or _implied_verdict(memory, name, hook)
    if not verdict or KNOWLEDGE.search(name) or gives_guidance(name) or states_rule(memory.description or ""):
        return None
    days = [day for day in written_dates(text_of(memory)) if day <= date.today()]
    return None if days and max(days) > date.today() - FRESH else verdict


def _declared_verdict(memory: Memory, hook: str) -> str | None:
    """Return the index line, description or first line that opens with a verdict on the whole note."""
    description = memory.description or ""
    verdict = next(filter(declares_finished, (hook, description, first_line(memory.body))), None)
    if not verdict or states_rule(f"{hook}\n{verdict}"):
        return None
    # Agents update the index line more often than the description, so its verdict outweighs open work.
    return verdict if verdict == hook or not says_open(f"{hook}\n{description}") else None


def _implied_verdict(memory: Memory, name: str, hook: str) -> str | None:
    """Return other words that call the work finished, in a note that is not described as advice or as open."""
    description = memory.description or ""
    in_hook = hook if says_finished(hook) and not (says_open(hook) or gives_guidance(hook)) else None
    in_summary = next(filter(says_finished, (description, name, memory.name or "")), in_hook)
    verdict = in_summary or _verdict_on_a_ticket(memory, name) or _verdict_by_form(memory, name, hook)
    if not verdict or gives_guidance(description) or says_open(name):
        return None
    if not says_open(description):
        return verdict
    # A ticket or a numbered round is over even if it left work for the next one.
    if in_hook and TICKET.match(name):
        return in_hook
    return name if NUMBERED.search(name) and says_finished(name) else None


def _verdict_by_form(memory: Memory, name: str, hook: str) -> str | None:
    """Return the name of a dated or numbered report, or the last step of a plan whose steps are all ticked."""
    if REPORT.search(stem(memory.path).replace("_", " ")) and _is_one_of_a_series(memory, name):
        return name
    steps = ticked_steps(memory.body) if PLAN.search(name) and not says_open(hook) else []
    return steps[-1] if len(steps) >= FEWEST_STEPS else None


def _verdict_on_a_ticket(memory: Memory, name: str) -> str | None:
    """Return the line that calls a ticket finished.

    A note that is named after a ticket is about nothing else, so a verdict in its text is about all of it.
    """
    if not TICKET.match(name) or is_dated(memory):
        return None
    about_it = (line for line in memory.body.split("\n") if re.search(r"(?i)\b(?:PRs?|issue|status)\b", line))
    last = next((line for line in reversed([*about_it]) if says_finished(line) or says_open(line)), "")
    return last if says_finished(last) else None


def _is_one_of_a_series(memory: Memory, name: str) -> bool:
    return is_dated(memory) or bool(NUMBERED.search(name))


def _named_by_rules(context: CheckContext, notes: list[Memory]) -> set[str]:
    """Return the files that the folder's rules and its project's instructions name, in their loose form."""
    rows = context.standing.rows(notes[0].store, notes[0].project, notes[0].root)
    texts = [*(row.text for row in rows), *(memory.body for memory in notes if memory.type in RULE_TYPES)]
    return {loose(name) for text in texts for name in re.findall(r"(?<![\w-])[\w-]++(?=\.md\b)", text)}


def _archiving(memory: Memory) -> tuple[Option]:
    return option(f"Archive {titled(memory)}", Archive(memory.id))
