"""Keys, tokens and passwords in memories."""

import re
from collections.abc import Iterator

from memtui.doctor.finding import Finding
from memtui.doctor.patient import Patient, titled
from memtui.llm import find_secrets, redact
from memtui.search.catalog import digest

ADVICE = "Change it where it is used. Our history keeps it until `memtui purge --secret`, or K on the memory."


def secrets(patient: Patient, clean: set[bytes]) -> Iterator[Finding]:
    """`clean` names the texts that are known to hold none, and is brought up to date."""
    known = clean.copy()
    clean.clear()
    for memory in patient.memories:
        others = "\n\n".join(filter(None, (*memory.tags, memory.index_line)))
        mark = digest(memory._replace(title=f"{memory.title}\n\n{others}")).hex().encode()
        text = f"{memory.title}\n\n{others}\n\n{memory.description or ''}\n\n{memory.body}"
        if mark in known or not (found := find_secrets(text)):
            clean.add(mark)
            continue
        kinds = ", ".join(dict.fromkeys(secret.kind for secret in found))
        yield patient.finding(
            "secret",
            memory,
            f"{titled(memory)} holds a secret ({kinds}).",
            key=f"{kinds} {len(found)}",
            evidence=list(dict.fromkeys(_around(redact(text))))[:5],
            fix=patient.rewording(memory, f"Redact the secret in {titled(memory)}", redact),
            advice=ADVICE,
        )


def _around(redacted: str) -> Iterator[str]:
    """The words before each secret. Those after it could be the rest of one."""
    for before in re.split(r"\[REDACTED_\d+\]", redacted)[:-1]:
        words = before.rpartition("\n")[2]
        yield f"{'…' * (len(words) > 60)}{words[-60:]}[REDACTED]"
