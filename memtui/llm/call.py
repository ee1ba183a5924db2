"""What a back end is given, and what it gives back."""

from collections.abc import Callable
from typing import Any, NamedTuple

from memtui.errors import MemtuiError

Json = dict[str, Any]
POLL_SECONDS = 0.05


class CapReached(MemtuiError):
    """The run may make no further call: a cap is spent, or it was cancelled."""


class TimeUp(CapReached):
    """The run's time is spent. A model that hangs looks just like this, so it counts as a failure."""


class PromptTooLarge(CapReached):
    """This prompt is over the size cap. Smaller ones may still be asked."""


class Usage(NamedTuple):
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None  # US dollars, where the back end reports it

    def plus(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        counts: list[Any] = [ours + theirs for ours, theirs in zip(self[:4], other[:4], strict=True)]
        return Usage(*counts)._replace(cost=sum(costs) if costs else None)


class Call(NamedTuple):
    model: str  # empty for an agent's own default
    system: str
    prompt: str
    schema: Json
    checkpoint: Callable[[], None]  # raises once the call must end; a back end runs it while it waits


class Reply(NamedTuple):
    text: str
    usage: Usage  # its `calls` are the further requests that an agent made by itself
    error: str = ""  # a failure that still used something


Backend = Callable[[Call], Reply]
