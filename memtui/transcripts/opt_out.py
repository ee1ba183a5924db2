"""What the user asks of memory in their own words. The recall hook imports this, so it loads nothing else."""

import re

MEMORY = r"(?:(?:all|any|the|your|my|our|of|saved|stored|past|previous|auto)[ -]){0,3}memor(?:y|ies)"
# The phrase ends here, which tells it from "ignore memory leaks".
ENDS = (
    r"(?=[ \t]*(?:[^\w \t'\"`/-]|-\s|$)"
    r"|\s+(?:for|in|from|on|at|here|now|today|please|this|and|but|when|while|until|during|entirely|completely)\b)"
)
DO_NOT = r"(?:do not|don['’]?t|never)"
NOT_MEANT = r"(?<!['\"`“‘])(?<!not )(?<!n't )(?<!n’t )(?<!dont )(?<!never )"  # quoted, or negated
SWITCH = (
    rf"(?i){NOT_MEANT}\b(?:(?P<on>(?:use|using) {MEMORY} again|stop ignoring {MEMORY}"
    rf"|(?:turn|switch) {MEMORY} (?:back )?on|(?:turn|switch) on {MEMORY}{ENDS}|(?:re-?)?enable {MEMORY}{ENDS})"
    rf"|(?:ignore|disregard|disable|(?:turn|switch) off|stop using|without using|{DO_NOT} (?:use|consult)) "
    rf"{MEMORY}{ENDS}|(?:turn|switch) {MEMORY} off)"
    r"|(?:忽略|不要使用|不要用|别用)记忆|(?P<on_zh>(?:恢复|重新使用)记忆)"
)
THIS = (
    r"(?:(?:any|all) of )?(?:this|that|it|these|those|the (?:following|above|next (?:part|bit|message))"
    r"|what I\b|anything\b)"
)
# "Don't store it in Redis" is about the code.
NOT_ELSEWHERE = (
    rf"(?!(?: \w+)? (?:in|into|to|on|as|under|inside) (?!{MEMORY}|(?:a|your) (?:memory|notes?)\b))"
    r"(?! (?:un\w+ed|plain|raw|twice|locally)\b)"
)
PRIVATE = (
    rf"(?i)\b(?:(?<!\bI )(?<!\bwe ){DO_NOT}|no need to|not to|rather you didn['’]t|don['’]?t want you to) "
    r"(?:ever |please )?"
    rf"(?:(?:remember|memori[sz]e)\b(?! (?:how|why|where|which|who|whether|if|the (?!following|above)))"
    rf"|(?:save|store|record|retain|persist|note) {THIS}\b{NOT_ELSEWHERE}|write {THIS} down"
    rf"|(?:save|store|put|add|keep|write|commit)\b[^.\n]{{0,60}} (?:to|in|into|as a) (?:{MEMORY}|your notes){ENDS}"
    r"|(?:save|keep (?:it|this))(?=[:,.]|$))"
    rf"|\b(?:off[ -]the[ -]record|not (?:for {MEMORY}|to be (?:saved|remembered|recorded))|keep {THIS} out of {MEMORY})"
    r"|\b(?:this|that|it) (?:should|must)(?: not|n['’]t) be (?:saved|remembered|recorded)"
    r"|\bforget (?:that )?I (?:said|told)|<private>|(?:不要|别)(?:记住|保存|记录)"
)
# One of these is in every match, and looking for them is many times faster.
PRIVATE_HINTS = "mem|save|store|record|retain|persist|note|down|forget|keep |<priv|记|保存"
ONLY_THE_REQUEST = (
    r"(?i)(?:\W|\b(?:oh|oops|ok|okay|wait|sorry|actually|and|but|please|thanks|by|the|way|that|this|it|any|of|above|what"
    r"|I|just|said|told|you|wrote|last|previous|one|bit|part|message|anywhere|though|was|is|private)\b)*+"
)


def memory_switch(text: str) -> bool | None:
    """Return False for "ignore memory", True for "use memory again", and None for neither. The last one counts."""
    if "memor" not in text.lower() and "记忆" not in text:
        return None
    found = list(re.finditer(SWITCH, text))
    return bool(found[-1]["on"] or found[-1]["on_zh"]) if found else None


def is_private(text: str) -> bool:
    """Return whether the user asks not to have this saved."""
    lowered = text.lower()
    return any(hint in lowered for hint in PRIVATE_HINTS.split("|")) and bool(re.search(PRIVATE, text))


def retracts(text: str) -> bool:
    """Return whether a text only asks not to save, and so is about the turn before."""
    rest, requests = re.subn(PRIVATE, " ", text)
    return bool(requests and re.fullmatch(ONLY_THE_REQUEST, rest))


def covers_conversation(text: str) -> bool:
    """Return whether a request not to save is about more than its own turn."""
    return bool(re.search(r"(?i)\bthis (?:whole |entire )?(?:conversation|session|chat)\b", text))


def telling_words(text: str) -> set[str]:
    """Return the names, numbers and long words of a private turn, by which a later reply would give it away."""
    found = re.findall(r"\w+", re.sub(PRIVATE, " ", text))
    return {word.lower() for word in found if len(word) > 5 or (len(word) > 2 and not word.islower())}
