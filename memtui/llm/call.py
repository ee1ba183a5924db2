"""What a back end is given, and what it gives back."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import Enum, auto
from typing import Any, NamedTuple

from memtui.errors import MemtuiError, ModelError

Json = dict[str, Any]
Guard = Callable[[], AbstractContextManager[object]]  # entering it raises if a question's text may no longer be used
POLL_SECONDS = 0.05


class CapReached(MemtuiError):
    """The run may make no further call: a cap is spent, or it was cancelled."""


class TimeUp(CapReached):
    """The run's time is spent. A model that hangs looks just like this, so it counts as a failure."""


class PromptTooLarge(CapReached):
    """This prompt is over the size cap. Smaller ones may still be asked."""


class Overloaded(ModelError):
    """The same request may work shortly. `wait` is the seconds that the server asked for, if it did."""

    def __init__(self, message: str, wait: float | None = None) -> None:
        super().__init__(message)
        self.wait = wait


class Adapted(ModelError):
    """The server refused the request's form, and the back end will put the next one another way."""


class NoAnswer(ModelError):
    """One call's time is spent."""


class BadAnswer(ModelError):
    """This question got no usable answer, though the model can be reached and others may."""


class Refusal(BadAnswer):
    """The model, or a filter in front of it, declined this question."""


class RefusedBefore(Refusal):
    """The model declined this question in an earlier run, so it was not asked."""


class TooLong(BadAnswer):
    """This prompt does not fit the model's context."""


class Stop(Enum):
    """Why a reply ends."""

    DONE = auto()
    LENGTH = auto()
    CONTEXT = auto()
    REFUSAL = auto()


class Usage(NamedTuple):
    """What a call, or a whole run, has used."""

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
    """One request to a model."""

    model: str  # empty for an agent's own default
    system: str
    prompt: str
    schema: Json
    max_tokens: int  # for thinking and the answer together; an agent keeps its own cap
    checkpoint: Callable[[], None]  # raises once the call must end; a back end runs it while it waits


class Reply(NamedTuple):
    """A model's answer to one request."""

    text: str
    usage: Usage  # its `calls` are the further requests that an agent made by itself
    stop: Stop = Stop.DONE
    error: ModelError | None = None  # a failure that still used something


Backend = Callable[[Call], Reply]
