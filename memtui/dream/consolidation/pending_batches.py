"""All that a dream would put to one reader, a model or the user's agent, and what has come of it so far."""

from collections.abc import Callable
from functools import cache, partial

from memtui.dream.consolidation.batch_exchange import BatchSession
from memtui.dream.consolidation.batches import BYTES_PER_TOKEN, FIXED_BYTES, Batch, PromptBudget
from memtui.dream.consolidation.folders import DreamFolder
from memtui.dream.read_marks import ReadMarks
from memtui.plan import Plan
from memtui.review.finding import Finding


class PendingBatches:
    """The batches that are due for one reader, and the findings of those that are finished."""

    def __init__(
        self,
        folders: Callable[[PromptBudget], list[DreamFolder]],
        marks: ReadMarks,
        reader: str,
        base: Plan,
        is_open: Callable[[Finding], bool],
        hints: Callable[[], list[Finding]],
    ) -> None:
        """`hints` gives what rules have found, and is called only once a batch needs it."""
        self._folders, self._marks, self._reader = folders, marks, reader
        self._base, self._is_open, self._hints = base, is_open, cache(hints)
        self._batches: list[tuple[DreamFolder, Batch]] = []
        self._planned = range(0)  # the batches of the latest division
        self._results: dict[int, tuple[list[Finding], list[Finding]]] = {}  # by batch: what stands, what was refused
        self.read: set[str] = set()  # the ids of the memories that have been read anew

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, (found, _) in sorted(self._results.items()) for finding in found]

    @property
    def rejected(self) -> list[Finding]:
        return [finding for _, (_, refused) in sorted(self._results.items()) for finding in refused]

    def sessions(self, context: int) -> list[Callable[[], BatchSession]]:
        """Divide what is still due into batches for a context of this many tokens. Return what starts each."""
        first = len(self._batches)
        self._batches += self._due(context)
        self._planned = range(first, len(self._batches))
        return [partial(self._session, number) for number in self._planned]

    def prompt_tokens(self, context: int) -> list[int]:
        """Return about how many tokens each batch's first prompt would have."""
        sizes = (sum(part.size for part in (*batch, *folder.instructions)) for folder, batch in self._due(context))
        return [(size + FIXED_BYTES) // BYTES_PER_TOKEN for size in sizes]

    def finish(self, session: BatchSession) -> list[Finding]:
        """Take in a session's results, in place of any that it had before, and return its findings."""
        found, read = session.findings(), session.read_marks(self._marks, self._reader)
        self._results[session.number] = found, session.rejected()
        # A long note is read only when all its parts are.
        unfinished = (self._batches[number][1] for number in self._planned if number not in self._results)
        in_part = {part.memory.id for batch in unfinished for part in batch if part.spans is not None}
        read = {memory_id: mark for memory_id, mark in read.items() if memory_id not in in_part}
        self._marks.new |= read
        self.read.update(read)
        return found

    def _due(self, context: int) -> list[tuple[DreamFolder, Batch]]:
        folders = self._folders(PromptBudget.of(context))
        return [(folder, batch) for folder in folders for batch in folder.batches(self._marks, self._reader)]

    def _session(self, number: int) -> BatchSession:
        return BatchSession(number, *self._batches[number], self._hints(), self._base, self._is_open)
