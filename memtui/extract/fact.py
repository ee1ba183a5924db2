"""What extraction finds, and where the user said it."""

from typing import NamedTuple

from memtui.memory import Fields, Memory, Scope
from memtui.review.finding import Check


class Quote(NamedTuple):
    conversation: str  # "<agent>:<id>"
    turn: str
    time: float
    quote: str  # with secrets redacted
    branch: str = ""


class Fact(NamedTuple):
    kind: str  # "new", "update", "repeat" or "refused"
    draft: Fields
    source: Quote | None = None
    project: str | None = None
    scope: str = "project"
    known: Memory | None = None  # the one that it updates or repeats
    checks: tuple[Check, ...] = ()
    offer: str = ""  # the agent's words, where the quote only picks them

    @property
    def unflagged(self) -> bool:
        """A headless run may save it."""
        return self.kind == "new" and self.scope == Scope.PROJECT and all(check.passed for check in self.checks)

    def flagged(self, why: str) -> "Fact":
        return self._replace(checks=(*self.checks, Check(False, why)))

    def refused(self, why: str) -> "Fact":
        return self._replace(kind="refused", checks=(Check(False, why),))
