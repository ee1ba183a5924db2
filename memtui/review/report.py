"""What a run reports, and findings as the commands' JSON. Unattended runs are logged, so no secret is in it."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.memory import iso
from memtui.review.finding import Finding
from memtui.secrets import redact

if TYPE_CHECKING:
    from memtui.llm import Model

Progress = Callable[[str, int, int], None]
LISTS = ("applied", "pending", "rejected")


def no_progress(stage: str, done: int, total: int) -> None:
    """Hear of progress, and show nothing."""


class Report(NamedTuple):
    """What a run applied, left waiting and rejected, and what it cost."""

    applied: Sequence[Finding] = ()
    pending: Sequence[Finding] = ()
    rejected: Sequence[Finding] = ()
    operations: Sequence[str] = ()
    model: str | None = None
    calls: int = 0
    errors: Sequence[str] = ()
    usage: dict[str, Any] | None = None
    skipped: Sequence[str] = ()  # what was left undone, and why
    notes: Sequence[str] = ()  # what the stores have to say about the change

    def to_json(self) -> dict[str, Any]:
        """Return the `report` object of the command contract."""
        return self._asdict() | {name: list(map(proposal_json, getattr(self, name))) for name in LISTS}

    def summary(self) -> dict[str, Any]:
        """Return what is kept of a run that has just ended."""
        counts = {name: len(getattr(self, name)) for name in LISTS}
        return {"time": iso(time.time()), "model": self.model, "calls": self.calls, "errors": self.errors} | counts

    def using(self, model: "Model") -> "Report":
        return self._replace(model=model.spec, calls=model.usage.calls, usage=model.usage._asdict())


def proposal_json(finding: Finding) -> dict[str, Any]:
    """Return the `proposal` object of the command contract."""
    texts = {"reason": redact(finding.message), "diff": finding.diff}
    return {"id": finding.id, "kind": finding.code, "memories": [memory.id for memory in finding.memories], **texts}


def finding_json(finding: Finding) -> dict[str, Any]:
    """Return the object that `doctor` prints."""
    return {
        "id": finding.id,
        "code": finding.code,
        "message": finding.message,
        "memory": finding.memories[0].id if finding.memories else None,
        "path": finding.path,
        "evidence": [*finding.evidence, *(check.text for check in finding.checks)],
        "fix": finding.options[0].label if finding.options else None,
        "safe": finding.safe,
        "advice": finding.advice or None,
    }
