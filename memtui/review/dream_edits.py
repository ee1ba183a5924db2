"""Tells a dream's own edits from everyone else's. Its other proposals outlast the first, and lapse with the second."""

from memtui.markdown.links import without_targets
from memtui.memory import Memory, short_id, text_of
from memtui.plan import Plan
from memtui.storage.records import Records
from memtui.storage.state import State

LINEAGE = Records[list[str]]("lineage")  # by memory id: digests of the text that a dream met, and that it left


class OwnEdits:
    """The records of which texts a dream made from which."""

    def __init__(self, state: State) -> None:
        self._records = state.records(LINEAGE)

    def origin(self, memory: Memory) -> str:
        """Return a digest of the memory's text as someone other than a dream last left it."""
        return _origin(self._records.get(memory.id), memory)

    def is_made_by_a_dream(self, memory: Memory) -> bool:
        return self.origin(memory) == short_id("")


def extend(plan: Plan, before: Memory, after: Memory) -> None:
    """Stage the record that a dream made one text from the other."""
    plan.put_record(LINEAGE, after.id, [_origin(plan.record(LINEAGE, before.id), before), _digest(after)])


def _origin(record: list[str] | None, memory: Memory) -> str:
    now = _digest(memory)
    return record[0] if record and record[1] == now else now


def _digest(memory: Memory) -> str:
    return short_id(without_targets(text_of(memory)))
