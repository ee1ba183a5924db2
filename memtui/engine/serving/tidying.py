"""A dream in which the user's own agent is the model. Its operations meet the same guards, and wait for review."""

from collections.abc import Sequence
from typing import Any

from memtui.dream.consolidation.agenda import Agenda
from memtui.dream.consolidation.session import Session
from memtui.dream.readings import AGENT
from memtui.engine.serving.view import View
from memtui.engine.survey import Survey
from memtui.errors import UsageError
from memtui.memory import Memory, short_id
from memtui.review.finding import Code
from memtui.search.selection import Selection
from memtui.text import counted

CONTEXT = 32_000  # tokens, so that a batch stays within the 25,000 at which clients cut a tool's result
OPEN_BATCHES = 8
MOST_TASKS = 10
TASKS = {  # worded by kind, since a finding's message may quote a secret without its label
    Code.COPY: "These are the same. `memtui dream` removes all but the first.",
    Code.SIMILAR: "These look alike. If they are in different stores and state one fact, tell the user.",
    Code.SUPERSEDE: "The first seems to replace the second.",
}
PROPOSE = (
    "Send your answer to memory_propose as `operations`, with this `batch`, even if it is empty. You may leave out "
    "lists and fields that you do not need. Change no memory file yourself."
)
READ_ONLY = "This server is read-only, so tell the user what you would change."
NEXT = "To change anything, call memory_propose again with this batch. "
MORE = "Then call memory_consolidate for the next batch."
DONE = "Then tell the user that the proposals wait in `memtui review`, or under R in the app."


class Tidying:
    def __init__(self, view: View, *, can_propose: bool) -> None:
        self._view, self._can_propose = view, can_propose
        self._open: dict[str, tuple[Survey, Agenda, Session]] = {}

    def next_batch(self) -> dict[str, Any]:
        view = self._view
        survey = Survey.of(view.engine, Selection(view.project))
        agenda = survey.agenda(AGENT, CONTEXT, view.sees)
        pairs = [f for f in survey.findings([]) if f.code in TASKS and all(map(view.sees, f.memories))][:MOST_TASKS]
        tasks = {"tasks": [{"task": TASKS[pair.code], "memories": _named(view, pair.memories)} for pair in pairs]}
        if not (sessions := agenda.sessions()):
            waiting = f" {counted(len(survey.earlier), 'proposal waits', 'proposals wait')} in `memtui review`."
            return {"instructions": f"Nothing is due for consolidating.{waiting * bool(survey.earlier)}", **tasks}
        session = sessions[0]()
        name = short_id(session.material)
        self._open = dict(list(self._open.items())[1 - OPEN_BATCHES :]) | {name: (survey, agenda, session)}
        return {
            "batch": name,
            "batches": len(sessions),
            "instructions": f"{session.task()}\n\n{PROPOSE if self._can_propose else READ_ONLY}",
            "fields": session.fields(),
            "notes": session.material,
            **tasks,
        }

    def propose(self, batch: str, operations: dict[str, Any]) -> dict[str, Any]:
        if batch not in self._open:
            raise UsageError("This server has no such batch. Call memory_consolidate for one.")
        survey, agenda, session = self._open[batch]
        session.take(operations)
        survey.finish(agenda, session)
        return {
            "waiting_for_review": len(session.findings()),
            "refused": len(session.rejected()),
            "results": session.outcome(with_operations=False),
            "next": NEXT + (MORE if len(agenda.sessions()) > 1 else DONE),
        }


def _named(view: View, memories: Sequence[Memory]) -> list[dict[str, str]]:
    return [{"id": memory.id, "name": memory.title, "store": memory.store} for memory in view.screened(memories)]
