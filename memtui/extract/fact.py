"""What extraction finds, and where the user said it."""

from typing import NamedTuple

from memtui.memory import Fields, Memory, Scope, Word
from memtui.review.finding import Check


class FactKind(Word):
    """How a fact relates to what is saved. A model chooses among the first three, and code may overrule it."""

    NEW = "new"
    UPDATE = "update"
    REPEAT = "repeat"
    REFUSED = "refused"


class Quote(NamedTuple):
    """The user's words that a fact rests on, and where they were said."""

    conversation: str  # "<agent>:<id>"
    turn: str
    time: float
    quote: str  # with secrets redacted
    branch: str = ""


class Fact(NamedTuple):
    """A draft of a memory, with its source and the results of its checks."""

    kind: FactKind
    draft: Fields
    source: Quote | None = None
    project: str | None = None
    scope: str = Scope.PROJECT
    known: Memory | None = None  # the one that it updates or repeats
    checks: tuple[Check, ...] = ()
    offer: str = ""  # the agent's words, where the quote only picks them

    @property
    def unflagged(self) -> bool:
        """Return whether a headless run may save it."""
        return self.kind == FactKind.NEW and self.scope == Scope.PROJECT and all(check.passed for check in self.checks)

    def flagged(self, why: str) -> "Fact":
        return self._replace(checks=(*self.checks, Check(False, why)))

    def refused(self, why: str) -> "Fact":
        return self._replace(kind=FactKind.REFUSED, checks=(Check(False, why),))
