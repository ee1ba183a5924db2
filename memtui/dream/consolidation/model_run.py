"""Put a dream's batches to a model, a few at a time and in two rounds each."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager
from functools import partial
from typing import NamedTuple

from memtui.dream.consolidation.batch_exchange import BatchSession
from memtui.dream.consolidation.batches import BYTES_PER_TOKEN, SMALLEST_CONTEXT
from memtui.dream.consolidation.pending_batches import PendingBatches
from memtui.errors import ModelError, UsageError, Withdrawn
from memtui.llm import Model
from memtui.llm.call import BadAnswer, CapReached, Json, PromptTooLarge, RefusedBefore, TimeUp, TooLong
from memtui.llm.model import MAX_TOKENS
from memtui.memory import Memory
from memtui.review.report import Progress, Report
from memtui.text import counted, encode

AT_ONCE, ROUNDS = 4, 2
ERRORS_UNTIL_STOP = 3
SHRUNK = "The prompts were too long, and were remade for {:,} tokens. Set dream_context to save those tries."


class BatchRequest(NamedTuple):
    """One round of one batch, while the model works on it."""

    session: BatchSession
    round: int
    tokens: int


class ModelRun:
    """Puts all pending batches to a model.

    A batch that fails holds up no other. If one is too long for the model, all that is left is divided anew.
    """

    def __init__(
        self,
        model: Model,
        pending: PendingBatches,
        context: int,
        finish: Callable[[BatchSession], None],
        guard: Callable[[list[Memory]], AbstractContextManager[object]],
    ) -> None:
        """`finish` is given each session after its last round. `guard` raises if memories may no longer be used."""
        self._guard = guard
        self._model, self._pending, self._context, self._finish = model, pending, context, finish
        self._waiting = pending.sessions(context)
        self._running: dict[Future[Json], BatchRequest] = {}
        self._pool = ThreadPoolExecutor(AT_ONCE)
        self._errors: list[str] = []
        self._skipped: list[str] = []
        self._failures = self._ended = 0

    def run(self, progress: Progress) -> Report:
        wanted = planned = self._context
        with self._pool:
            try:
                while self._running or self._waiting:
                    progress("Asking the model", self._ended, self._ended + len(self._running) + len(self._waiting))
                    if planned == self._context and self._may_start():
                        self._ask(self._waiting.pop(0)(), 1)
                        continue
                    for future in wait(self._running, return_when=FIRST_COMPLETED).done:
                        try:
                            self._take_answer(future, self._running.pop(future))
                        except Withdrawn as error:
                            self._skipped.append(f"{error} The batches concerned are left to the next dream.")
                            self._ended += 1
                    if planned != self._context and not self._running:
                        planned, self._waiting = self._context, self._pending.sessions(self._context)
            finally:
                self._model.stop()
        skipped = self._skipped + self._model.dropped + ([SHRUNK.format(planned)] if planned != wanted else [])
        return Report(errors=list(dict.fromkeys(self._errors)), skipped=list(dict.fromkeys(skipped))).using(self._model)

    def _may_start(self) -> bool:
        """Return whether another batch can start. Beside others, its second round must be sure to fit the cap."""
        room = self._model.caps.max_calls - self._model.usage.calls - ROUNDS * len(self._running)
        return bool(self._waiting) and (not self._running or (len(self._running) < AT_ONCE and room >= ROUNDS))

    def _ask(self, session: BatchSession, number: int) -> None:
        if number == 1:
            prompt, schema = session.material, session.schema(without=("refute", "withdraw"))
        else:
            prompt = f"{session.material}\n\n{session.outcome(with_operations=True)}"
            schema = session.schema(without=("probe",))
        request = BatchRequest(session, number, len(encode(session.task() + prompt)) // BYTES_PER_TOKEN)
        cap = min(max(request.tokens // 2, MAX_TOKENS), 2 * MAX_TOKENS)  # a full batch's operations take 15,000 or so
        ask = partial(self._model.ask, max_tokens=cap, guard=partial(self._guard, session.shown))
        self._running[self._pool.submit(ask, session.task(), prompt, schema)] = request

    def _take_answer(self, future: Future[Json], request: BatchRequest) -> None:
        session = request.session
        try:
            session.take(future.result())
        except (PromptTooLarge, RefusedBefore) as error:
            self._skipped.append(str(error))
        except (BadAnswer, UsageError) as error:
            if isinstance(error, TooLong) and session.folder.budget.context > SMALLEST_CONTEXT:
                halved = min(request.tokens, session.folder.budget.context // 2)
                self._context = min(self._context, max(halved, SMALLEST_CONTEXT))
            else:
                self._errors.append(str(error))
        except (ModelError, TimeUp) as error:
            self._errors.append(str(error))
            self._failures += 1
            if self._failures >= ERRORS_UNTIL_STOP:
                self._model.stop()
        except CapReached as error:
            if self._failures < ERRORS_UNTIL_STOP:
                left = counted(len(self._waiting) + len(self._running) + 1, "batch", "batches")
                self._skipped.append(f"{error} The next run goes on with {left}.")
            self._waiting = []
        else:
            if request.round < min(ROUNDS, self._model.caps.max_calls) and session.needs_checking:
                self._ask(session, request.round + 1)
                return
            with self._guard(session.shown):
                self._finish(session)
        self._ended += 1
