"""Keys, tokens and passwords in memories."""

import re
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, titled
from memtui.memory import Memory
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import Redact
from memtui.search.catalog import digest
from memtui.secrets import find_likely_secrets, redact

LEAD_CHARS = 60  # quoted before each secret
ADVICE = "Change it where it is used. Our history keeps it until you purge it: `memtui purge --secret`."


def secrets(context: CheckContext, clean: set[bytes]) -> Iterator[Finding]:
    """Yield the memories that hold a secret.

    `clean` names the texts that are known to hold none, and is brought up to date.
    """
    marks = [_mark(memory) for memory in context.with_instructions]
    new = [(memory, mark) for memory, mark in zip(context.with_instructions, marks, strict=True) if mark not in clean]
    clean.clear()
    clean.update(marks)
    for memory, mark in new:
        found = find_likely_secrets(_text(memory))
        if not found:
            continue
        clean.discard(mark)
        kinds = ", ".join(dict.fromkeys(secret.kind for secret in found))
        yield context.finding(
            Code.SECRET,
            memory,
            f"{titled(memory)} holds a secret ({kinds}).",
            key=f"{kinds} {len(found)}",
            evidence=list(dict.fromkeys(_around(redact(_text(memory)))))[:5],
            fix=option(f"Redact the secret in {titled(memory)}", Redact(memory.id)),
            advice=ADVICE,
        )


def _text(memory: Memory) -> str:
    return "\n\n".join(filter(None, (memory.title, *memory.tags, memory.index_line, memory.description, memory.body)))


def _mark(memory: Memory) -> bytes:
    return digest(memory._replace(title=repr((memory.title, memory.tags, memory.index_line)))).hex().encode()


def _around(redacted: str) -> Iterator[str]:
    """Yield the words before each secret. Those after it could be the rest of one."""
    for before in re.split(r"\[REDACTED_\d+\]", redacted)[:-1]:
        words = before.rpartition("\n")[2]
        yield f"{'…' if len(words) > LEAD_CHARS else ''}{words[-LEAD_CHARS:]}[REDACTED]"
