"""Memories as a model is shown them, and how to tell an answer that leaves text out."""

import re

from memtui.memory import Memory
from memtui.secrets import find_secrets

SHOWN_CHARS = 4000
LABEL_CHARS = 400  # how far before a secret its label can stand
ELISION = re.compile(
    r"\b(?:rest|remainder|everything else)\b[^.\n]{0,40}\b(?:unchanged|same|omitted|as before)\b"
    r"|[\[(](?:\.\.\.|…|truncated|unchanged|redacted)[^\n]{0,20}[\])]",
    re.I,
)


def shown(memory: Memory, number: int, limit: int = SHOWN_CHARS, more: str = "") -> str:
    """Return a memory as a numbered note for a prompt. A body over the limit loses its middle."""
    body = memory.body if len(memory.body) <= limit else _ends(memory.body, limit // 2)
    head = [f"title: {memory.title}", memory.description and f"description: {memory.description}", more]
    return "\n".join([f'<note number="{number}">', *filter(None, head), "", body, "</note>"])


def _ends(text: str, length: int) -> str:
    """Return its start and its end, leaving out any secret that the cut would part from its label."""
    tail = len(text) - length
    for secret in find_secrets(text):
        tail = max(tail, secret.end) if secret.start < tail + LABEL_CHARS else tail
    return f"{opening(text, length)}\n[…]\n{text[tail:]}"


def opening(text: str, length: int) -> str:
    """Return its start. Part of a key is no longer known for one, so the cut falls before it."""
    cut_through = (secret.start for secret in find_secrets(text) if secret.start < length < secret.end)
    return text[: min(cut_through, default=length)]
