"""One dream, up to the point of writing: everything that it proposes, and what of that needs no person."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.changes.editor import Editor
from memtui.dream.nominate import Vectors
from memtui.dream.proposal import Progress, Proposal, Report
from memtui.dream.queue import Queue
from memtui.dream.rehearsal import Rehearsal
from memtui.dream.survey import survey
from memtui.dream.unattended import unasked
from memtui.memory import Memory
from memtui.storage.state import State

if TYPE_CHECKING:
    from memtui.llm import Model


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
    cancelled: Callable[[], bool] = lambda: False

    def over(self, memories: list[Memory], connect: Callable[[], "Model"] | None, apply: str | None) -> Findings:
        """`apply` is "safe", "checked", or None when a person will decide on everything."""
        ids = {memory.id for memory in memories}
        earlier = [p for p in self.queue.waiting() if p.source == "dream" and all(m.id in ids for m in p.memories)]
        advised = {proposal.id: proposal for proposal in earlier if proposal.by_model}
        rehearsal = Rehearsal(self.editor, self.state, memories)
        found = survey(rehearsal, memories, self.vectors, self.queue.is_open, self.progress)
        report, answers = Report(), dict[str, Any]()
        if connect:
            from memtui.dream.advice.consulting import consult

            known, is_open = memories + self.trashed(), self.queue.is_open
            report, answers = consult(connect(), rehearsal, found, known, set(advised), is_open, self.progress)
        pending = list({p.id: p for p in (*found.proposals, *advised.values(), *report.pending)}.values())
        report = report._replace(pending=pending, skipped=[*found.skipped, *report.skipped])
        if not apply or report.errors or self.cancelled():
            return Findings(report, [], earlier, answers)
        return Findings(report, unasked(apply, rehearsal, pending, memories), earlier, answers)
