"""One dream, up to the point of writing: everything that it proposes, and what of that needs no person."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.changes.editor import Editor
from memtui.dream.nominate import Vectors
from memtui.dream.proposal import Progress, Proposal, Report
from memtui.dream.queue import Queue
from memtui.dream.rehearsal import Rehearsal
from memtui.dream.survey import survey
from memtui.memory import Memory
from memtui.state import State

if TYPE_CHECKING:
    from memtui.dream.consulting import Adviser


class Findings(NamedTuple):
    report: Report  # with every proposal pending
    unasked: list[Proposal]
    replaced: list[Proposal]  # what the queue held on these memories before
    answers: dict[str, Any]


class Dream(NamedTuple):
    editor: Editor
    state: State
    queue: Queue
    vectors: Vectors
    trashed: Callable[[], list[Memory]]
    progress: Progress
    cancelled: Callable[[], bool]

    def over(self, memories: list[Memory], adviser: "Adviser | None", apply: str | None) -> Findings:
        """`apply` is "safe", "checked", or None when a person will decide on everything."""
        ids = {memory.id for memory in memories}
        earlier = [p for p in self.queue.waiting() if p.source == "dream" and all(m.id in ids for m in p.memories)]
        advised = {proposal.id: proposal for proposal in earlier if proposal.by_model}
        rehearsal = Rehearsal(self.editor, self.state, memories)
        found = survey(rehearsal, memories, self.vectors, self.queue.is_open, self.progress)
        proposals = {proposal.id: proposal for proposal in found.proposals} | advised
        report, answers = Report(skipped=found.skipped), {}
        if adviser:
            from memtui.dream.consulting import consult

            advice = consult(
                adviser,
                rehearsal,
                found,
                known=memories + self.trashed(),
                queued=set(advised),
                is_open=self.queue.is_open,
                progress=self.progress,
                cancelled=self.cancelled,
            )
            proposals |= {proposal.id: proposal for proposal in advice.proposals}
            answers = advice.answers
            report = Report(
                rejected=advice.rejected,
                model=adviser.spec,
                calls=advice.usage.calls,
                errors=advice.errors,
                usage=advice.usage._asdict(),
                skipped=found.skipped + advice.skipped,
            )
        chosen = []
        if apply and not report.errors and not self.cancelled():
            chosen = [proposal for proposal in proposals.values() if proposal.safe]
            if apply == "checked":
                from memtui.dream.consulting import unasked

                chosen += unasked(rehearsal, proposals.values(), memories)
        return Findings(report._replace(pending=list(proposals.values())), chosen, earlier, answers)
