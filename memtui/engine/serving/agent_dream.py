"""A dream in which the user's own agent is the model. Its operations meet the same guards, and wait for review."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from memtui.dream.consolidation.batch_exchange import BatchSession
from memtui.dream.consolidation.pending_batches import PendingBatches
from memtui.dream.read_marks import AGENT
from memtui.engine.dream_findings import DreamAnalysis
from memtui.engine.privacy_guard import PrivacyGuard
from memtui.engine.serving.view import AgentView
from memtui.errors import UsageError, Withdrawn
from memtui.integration import RESULT_BYTES
from memtui.memory import Memory, short_id
from memtui.registry import AGENTS
from memtui.review.finding import Code
from memtui.search.selection import Selection
from memtui.text import counted

Json = dict[str, Any]
CONTEXT = 64_000  # tokens; the agent needs the rest of its own for the conversation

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
AGAIN = "To change anything, call memory_propose again with this batch."
MORE = "Then call memory_consolidate for the next batch."
DONE = "Then tell the user that the proposals wait in `memtui review`, or under R in the app."


class OpenBatch(NamedTuple):
    """The batch that the agent is working on."""

    name: str
    analysis: DreamAnalysis
    pending: PendingBatches
    session: BatchSession
    guard: PrivacyGuard


class AgentDream:
    """Hands an agent one batch at a time, in pages, and queues what it proposes."""

    def __init__(self, view: AgentView, *, can_propose: bool) -> None:
        self._view, self._can_propose = view, can_propose
        self._batch: OpenBatch | None = None
        self._pages: list[Json] = []  # of the last long answer
        self._unread: set[int] = set()  # the pages of the batch's notes that have not been asked for

    def next_batch(self) -> Json:
        view = self._view
        guard = PrivacyGuard(view.engine, view.sees)
        analysis = DreamAnalysis.of(view.engine, Selection(view.project))
        pending = analysis.pending_batches(AGENT, view.sees)
        pairs = [f for f in analysis.findings([]) if f.code in TASKS and all(map(view.sees, f.memories))][:MOST_TASKS]
        tasks = [{"task": TASKS[pair.code], "memories": _named(view, pair.memories)} for pair in pairs]
        if not (sessions := pending.sessions(CONTEXT)):
            count = counted(len(analysis.earlier), "proposal waits", "proposals wait")
            waiting = f" {count} in `memtui review`." if analysis.earlier else ""
            return {"instructions": f"Nothing is due.{waiting}", "tasks": tasks}
        session = sessions[0]()
        self._batch = OpenBatch(short_id(session.material), analysis, pending, session, guard)
        head = {
            "batch": self._batch.name,
            "batches": len(sessions),
            "instructions": f"{session.task()}\n\n{PROPOSE if self._can_propose else READ_ONLY}",
            "fields": session.fields(),
            "tasks": tasks,
        }
        self._divide(head, "notes", session.material)
        self._unread = set(range(1, len(self._pages) + 1))
        return self.page(1)

    def page(self, number: int) -> Json:
        if number > len(self._pages):
            raise UsageError(f"There is no page {number}. Call memory_consolidate without one to start a batch.")
        with self._guarded():
            self._unread.discard(number)
        more = f"This is page {number} of {len(self._pages)}. Get each further one from memory_consolidate, by `page`."
        return ({"more": more} if number < len(self._pages) else {}) | self._pages[number - 1]

    def propose(self, batch: str, operations: Json) -> Json:
        if not self._batch or batch != self._batch.name:
            raise UsageError("This server has no such batch open. Call memory_consolidate for one.")
        if self._unread:
            raise UsageError(f"Read page {min(self._unread)} of the notes first, with memory_consolidate.")
        _, analysis, pending, session, _ = self._batch
        session.take(operations)
        with self._guarded():
            analysis.finish(pending, session)
        head = {
            "waiting_for_review": len(session.findings()),
            "refused": len(session.rejected()),
            "next": f"{AGAIN} {MORE if pending.prompt_tokens(CONTEXT) else DONE}",
        }
        self._divide(head, "results", session.outcome(with_operations=False))
        return self.page(1)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Close the open batch, and raise, if its notes may no longer be used."""
        assert self._batch
        try:
            with self._batch.guard.using(self._batch.session.shown):
                yield
        except Withdrawn as error:
            self._batch, self._pages = None, []
            raise UsageError(f"{error} This batch is closed. Call memory_consolidate for a new one.") from None

    def _divide(self, head: Json, key: str, text: str) -> None:
        """Make the pages of an answer that has this text under this key."""
        limits = (agent.result_bytes for name, agent in AGENTS.items() if self._view.engine.actor.startswith(name))
        limit = next(limits, RESULT_BYTES)
        self._pages, size = [head | {key: ""}], _size(head)
        for line in re.findall(r"[^\n]{0,1000}\n|[^\n]{1,1000}", text):
            if size + _size(line) > limit:
                self._pages.append({key: ""})
                size = 0
            self._pages[-1][key] += line
            size += _size(line)


def _size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False).encode(errors="replace"))


def _named(view: AgentView, memories: Sequence[Memory]) -> list[dict[str, str]]:
    return [{"id": memory.id, "name": memory.title} for memory in view.screened(memories)]
