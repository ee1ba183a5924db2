"""What a note says about the state of its work: finished, still open, or a diary of entries.

English is covered best. German, Dutch, French, Spanish, Portuguese, Russian, Ukrainian, Chinese and Japanese have a few
words in each list, since a verdict is only safe to read together with the words for open work and for rules.
"""

import re
from datetime import date

from memtui.language.dates import written_dates

DONE = (
    "done|completed?|closed|shipped|merged|finished|fixed|resolved|approved|landed|concluded|superseded|abandoned"
    "|erledigt|abgeschlossen|behoben|afgerond|voltooid|opgelost|terminée?|résolue?"
    "|completad[oa]|terminad[oa]|resuelt[oa]|conclu[ií]d[oa]|resolvid[oa]|finalizad[oa]"
    "|сделано|выполнено|завершено|исправлено|зроблено|виконано|виправлено"
)
DONE_UNSPACED = "已完成|已解决|已修复|已合并|対応済み?|解決済み?|修正済み?"
OUTDATED = "obsolete|outdated|veraltet|verouderd|obsolète|obsolet[oa]|устарело|застаріло"
# As a verdict, and not as in "fixed rate" or "not done".
FINISHED = re.compile(
    rf"\b(?=(?:{DONE})\b)"  # first, since it is far quicker than the tests for what comes before
    r"(?<!not )(?<!n't )(?<!\bbe )(?<!being )(?<!\ba )(?<!the )(?<!partly )(?<!partially )(?<!\w-)"
    rf"(?:(?:{DONE})\b(?= *(?:$|[^\w\s'-]|-\s|v?\d"
    r"|(?:in|on|at|as|to|with|by|via|and|after|without|for|PRs?|am|op|le|e[lmn]?)\b))"
    rf"|(?-i:(?:{DONE.upper()})\b))|(?:{DONE_UNSPACED})(?!\w)",
    re.I | re.M,
)
DECLARED = re.compile(
    rf"[\W\d]*(?:(?i:status)\W+)?(?:(?:{DONE.upper()}|{OUTDATED.upper()})(?![\w-])|(?:{DONE_UNSPACED})(?!\w))"
    rf"|[\W\d]*(?i:status\W+(?:{DONE})(?= *(?:$|[^\w\s-]|\d)))"
)
NOT = "nicht|niet|pas|non|no|não|не"
CONDITION = re.compile(
    r"(?i)\b(?:once|when|until|before|if|unless|wenn|sobald|zodra|wanneer|quand|une fois|[cq]uando"
    rf"|когда|если|коли|якщо)\b[^,;.:\n]*|\b(?:{NOT}) (?:\w+ )?(?:{DONE})\b"
)
OPEN = re.compile(
    r"\b(?:pending|in[ -]progress|in[ -]flight|ongoing|underway|wip|to-?do|blocked|awaiting|unmerged|unresolved"
    r"|not (?:yet|started|done|merged|shipped|fixed|approved)|(?:still|left|stays?) open|open (?:questions?|items?)"
    r"|remain(?:s|ing)?|next(?: steps?| up| is|:|(?= *[;(]))|owed|planned|paused|backlog|current state"
    r"|offen|ausstehend|geplant|noch nicht|gepland|gepauzeerd|volgende|nog niet|en cours|à faire|pas encore"
    r"|pendientes?|pendentes?|pendências?|falta[mn]?|em andamento|en curso"
    r"|остал[аио]сь|(?:за)?лишил[аио]с[ья]|(?:ещ[её]|ще) не|в процес(?:се|і)|план на|текущее состояние|поточний стан"
    r")(?!\w)|(?-i:\b(?:NEXT|OPEN|ACTIVE)\b)|(?<![等期对])待|未完|尚未|进行中|未対応|対応中",
    re.I,
)
RULE = re.compile(
    r"\b(?:must|never|always|do not|don't|should|avoid|watch|beware|check [^,;.]{1,40} first"
    r"|nie(?:mals)?|immer|muss|nooit|altijd|moet|jamais|toujours|doit|nunca|s(?:i)?empre|de[bv]e"
    r"|никогда|всегда|нельзя|ніколи|завжди)\b|必须|不要|禁止|必ず",
    re.I,
)
ADVICE = re.compile(r"(?i)\b(?:how|why|gotchas?|pitfalls?|traps?|conventions?)\b")
LESSON = re.compile(
    r"(?im)^[\W\d]{0,12}(?:[\w-]+ ){0,2}(?:how to apply|lessons?|gotchas?|durable|takeaways?|pitfalls?)\b.*"
)
LOOSE_END = re.compile(r"(?im)^[#* ]{2,8}(?:known |still )?(?:remaining|next steps?|what's left|open items?|to-?do)\b")
ENTRY_START = re.compile(
    r"^(?:#{1,6} .*|(?:[-*] )?\*\*.{0,160}?\*\*(?: \([^)\n]{0,60}\)|.{0,20})"
    r"|[\W_]*20\d\d-\d\d-\d\d.{0,80}|[A-Z]{4,}.{0,40})",
    re.M,
)
# A day with or without its year, a numbered sitting, or a verdict in capitals.
ENTRY_MARK = re.compile(
    r"20\d\d-\d\d-\d\d|\b[0-3]\d/[a-z]{3}\b|\d月\d\d?日"
    rf"|\A\W*(?i:round|day|session|update|sprint|день) \d|\b(?:{DONE.upper()})\b"
)
PASSAGE_LENGTH = 400  # characters
LIST_ITEM = re.compile(r"(?m)^(?:[-*+]|\d+[.)]) .*")
TICKED = re.compile(rf"(?i)\[x\]|✅|\((?:{DONE})\b")


def says_finished(text: str) -> bool:
    """Return whether a text calls its work finished, other than in a condition or a negation."""
    return bool(FINISHED.search(text) and FINISHED.search(CONDITION.sub("", text)))


def declares_finished(text: str) -> bool:
    """Return whether it opens with a verdict, as in "2030-01-02 DONE: ...", "OUTDATED" or "Status: merged"."""
    return bool(DECLARED.match(text))


def first_line(body: str) -> str:
    return body.lstrip().partition("\n")[0]


def says_open(text: str) -> bool:
    """Return whether a text speaks of work that is still to do."""
    return bool(OPEN.search(text))


def states_rule(text: str) -> bool:
    """Return whether it tells the reader what to do or to avoid."""
    return bool(RULE.search(text))


def gives_guidance(text: str) -> bool:
    """Return whether it states a rule, or announces an explanation or a warning."""
    return states_rule(text) or bool(ADVICE.search(text))


def lesson_in(body: str) -> str | None:
    """Return the start of the first passage that is labelled as advice."""
    found = LESSON.search(body)
    return body[found.start() : found.start() + PASSAGE_LENGTH] if found else None


def loose_end_in(body: str) -> str | None:
    """Return the start of the first passage that is labelled as work still to do."""
    found = LOOSE_END.search(body)
    return body[found.start() : found.start() + PASSAGE_LENGTH] if found else None


def ticked_steps(body: str) -> list[str]:
    """Return the items of its first list if each of them is marked as done, and no later box is empty."""
    first = LIST_ITEM.search(body)
    if not first or "[ ]" in body:
        return []
    items = LIST_ITEM.findall(body[first.start() :].partition("\n\n")[0])
    return items if all(map(TICKED.search, items)) else []


def dated_entries(body: str) -> list[tuple[date, str]]:
    """Return the headings and bold lead-ins that hold a date, each with that date, in their order."""
    starts = (match[0] for match in ENTRY_START.finditer(body) if "20" in match[0])
    return [(max(days), start) for start in starts if (days := written_dates(start))]


def log_entries(body: str) -> list[str]:
    """Return the headings and bold lead-ins that mark an addition by its day, its number or its verdict."""
    return [start for start in ENTRY_START.findall(body) if ENTRY_MARK.search(start)]
