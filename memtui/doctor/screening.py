"""A quick look for where a secret could be, since the full search takes a second for each megabyte."""

import re
from collections.abc import Iterator

from memtui.llm import Secret, find_secrets, redact

BEFORE, AFTER = 80, 240
ALPHANUMERIC = bytes(ord("a" if chr(code).isalnum() else " ") for code in range(128)).ljust(256)
LONG_RUN = re.compile(b"a" * 12 + b"a*")
# After a weak label, only a value with a digit or a sign in it counts, or a pair such as user/password.
ODD_VALUE = rb"(?![a-z])(?:[^\w\n]{0,24}+\w{1,60}+){0,%d}?[^\w\n]{0,24}?[a-z_]{0,60}+[\d!@#$%%^&*+=:/]"
SOON, LATER = ODD_VALUE % 0, ODD_VALUE % 14
LABEL = rb"(?:%b|(?= (?:for|to|of|on|in|at|is|was|are|has|set|changed|reset|rotated) |'s)%b)" % (SOON, LATER)
# Each starts with a fixed word, which is what makes it fast.
CUES = [
    re.compile(cue)
    for cue in (
        rb"pass(?:word|wd|phrase|code|(?<=sshpass|db_pass)|%b)" % LABEL,
        rb"pw(?<![a-z]..)d?(?![a-z])",
        rb"pin(?<![a-z]...)(?![a-z])",
        rb"secret(?:_key_base)?(?:%b|%b)" % (LABEL, ODD_VALUE % 1),
        rb"token(?:%b|%b)" % (LABEL, ODD_VALUE % 1),
        rb"key(?:%b|%b)" % (LABEL, ODD_VALUE % 1),
        rb"log(?:ged)?[ -]?in(?:to)?%b" % LATER,
        rb"sign(?:ed)?[ -]?in(?:to)?%b" % LATER,
        rb"cred(?:entials?|s)%b" % LATER,
        rb"auth(?:orization|%b)" % LABEL,
        rb"bearer ",
        rb"curl\b",
        rb"mysql",
        rb"identified by",
        rb"://[^\s@]{1,400}+@",
        rb"private key",
        rb"eyj",
    )
]


def secrets_in(text: str) -> list[Secret]:
    """Like `find_secrets`, but much faster where there are none, and not alarmed by `the first_pass is slow`."""
    return find_secrets(text) if _suspect(text) else []


def hidden(text: str) -> str:
    return redact(text) if _suspect(text) else text


def _suspect(text: str) -> bool:
    excerpts, reached = [], 0
    for start, end in sorted(_places(text)):
        if start > reached + BEFORE:
            excerpts.append("\n\n")
        excerpts.append(text[max(reached, start - BEFORE) : end])
        reached = max(reached, end)
    return bool(excerpts and find_secrets("".join(excerpts)))


def _places(text: str) -> Iterator[tuple[int, int]]:
    data = text.encode("ascii", "replace")  # a byte for each character, so that the offsets hold
    lower = data.lower()
    for cue in CUES:
        yield from ((found.start(), found.end() + AFTER) for found in cue.finditer(lower))
    for run in LONG_RUN.finditer(data.translate(ALPHANUMERIC)):
        if not ((rest := data[run.start() + 1 : run.end()]).isalpha() and rest.islower()):
            yield run.start(), run.end() + AFTER
