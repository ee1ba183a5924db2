"""What a note says about the state of its work: finished, still open, or a diary of dated entries. English only."""

import re
from datetime import date

from memtui.language.dates import written_dates

DONE = r"done|completed?|closed|shipped|merged|finished|fixed|resolved|approved|landed|concluded|superseded|abandoned"
# As a verdict, and not as in "fixed rate" or "not done".
FINISHED = re.compile(
    r"(?<!not )(?<!n't )(?<!\bbe )(?<!\ba )(?<!the )(?<!partly )(?<!\w-)"
    rf"\b(?:(?:{DONE})\b(?= *(?:$|[^\w\s'-]|-\s|\d|(?:in|on|at|as|to|with|by|via|and|after|without|for|PRs?)\b))"
    rf"|(?-i:(?:{DONE.upper()})\b))",
    re.I | re.M,
)
CONDITION = re.compile(r"(?i)\b(?:once|when|until|before|if|unless)\b[^,;.:\n]*")
OPEN = re.compile(
    r"\b(?:pending|in[ -]progress|in[ -]flight|ongoing|underway|wip|to-?do|blocked|awaiting|unmerged|unresolved"
    r"|not (?:yet|started|done|merged|shipped|fixed|approved)|(?:still|left|stays?) open|open (?:questions?|items?)"
    r"|remain(?:s|ing)?|next(?: steps?| up| is|:)|planned|paused|backlog|current state)(?!\w)"
    r"|(?-i:\b(?:NEXT|OPEN|ACTIVE)\b)",
    re.I,
)
GUIDANCE = re.compile(
    r"\b(?:must|never|always|do not|don't|should|avoid|watch|beware|how|why|gotchas?|pitfalls?|traps?|conventions?)\b",
    re.I,
)
LESSON = re.compile(
    r"(?im)^[\W\d]{0,12}(?:[\w-]+ ){0,2}(?:how to apply|lessons?|gotchas?|durable|takeaways?|pitfalls?)\b.*"
)
ENTRY_START = re.compile(
    r"^(?:#{1,6} .*|(?:[-*] )?\*\*.{0,160}?\*\*.{0,20}|[\W_]*20\d\d-\d\d-\d\d.{0,80}|[A-Z]{4,}.{0,40})", re.M
)


def says_finished(text: str) -> bool:
    return bool(FINISHED.search(CONDITION.sub("", text)))


def declares_finished(text: str) -> bool:
    """Whether it opens with a verdict in capitals, as in "2030-01-02 DONE: ..."."""
    return bool(re.match(rf"[\W\d]*(?:{DONE.upper()})\b", text))


def says_open(text: str) -> bool:
    return bool(OPEN.search(text))


def gives_guidance(text: str) -> bool:
    return bool(GUIDANCE.search(text))


def lesson_in(body: str) -> str | None:
    """Return the start of the first passage that is labelled as advice."""
    found = LESSON.search(body)
    return body[found.start() : found.start() + 400] if found else None


def dated_entries(body: str) -> list[tuple[date, str]]:
    """Return the headings and bold lead-ins that hold a date, each with that date, in their order."""
    starts = (match[0] for match in ENTRY_START.finditer(body) if "20" in match[0])
    return [(max(days), start) for start in starts if (days := written_dates(start))]
