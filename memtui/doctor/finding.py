"""What the doctor reports."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memtui.memory import Memory, Shelf
from memtui.plan import Plan

DISMISSED = "dismissed"  # the kind of record
# Worst first.
CODES = (
    "secret",
    "index-hangs",
    "unreadable",
    "lost-project",
    "shared-store",
    "repeated",
    "not-loaded",
    "contradicts-instructions",
    "came-back",
    "unindexed",
    "dead-link",
    "not-utf8",
    "misread-header",
    "stale-path",
    "broken-link",
    "repeats-instructions",
    "doubled-line",
    "stale-lock",
    "promotion",
)


class Fix(NamedTuple):
    summary: str
    stage: Callable[[Plan], object]
    safe: bool = False  # it loses nothing and stays within one project's memory, so --fix applies it


class Finding(NamedTuple):
    id: str
    code: str
    message: str
    shelf: Shelf
    path: str
    memory: Memory | None
    projects: tuple[str, ...]  # none: it concerns every project
    evidence: tuple[str, ...] = ()
    fix: Fix | None = None
    advice: str = ""  # what only a person can do

    @property
    def safe(self) -> bool:
        return bool(self.fix and self.fix.safe)

    def public(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "code": self.code,
            "message": self.message,
            "memory": self.memory and self.memory.id,
            "path": self.path,
            "evidence": list(self.evidence),
            "fix": self.fix and self.fix.summary,
            "safe": self.safe,
            "advice": self.advice or None,
        }
