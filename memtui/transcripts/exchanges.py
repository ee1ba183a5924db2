"""A conversation as what the user said and what came back, without what they asked to keep out of memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtui.transcripts.turns import ASSISTANT, SAVED, USER, Turn
from memtui.transcripts.wishes import is_private, memory_switch, retracts

REPLIES_KEPT = 8  # the last ones; a long task has hundreds


class Exchange(NamedTuple):
    said: Turn
    replies: tuple[str, ...] = ()
    saved: bool = False  # the agent saved a memory in its reply
    withheld: bool = False  # nothing of it may reach a model or a memory


def exchanges(turns: Iterable[Turn]) -> Iterator[Exchange]:
    said: Turn | None = None
    replies: deque[str] = deque(maxlen=REPLIES_KEPT)
    listening, private, saved = True, False, False
    for turn in turns:
        if turn.role == ASSISTANT:
            replies.append(turn.text)
        elif turn.role == SAVED:
            saved = True
        elif turn.role == USER:
            switch, asked = memory_switch(turn.text), is_private(turn.text)
            if said:
                yield Exchange(said, tuple(replies), saved, private or not listening or (asked and retracts(turn.text)))
            listening = listening if switch is None else switch
            private = asked or (private and turn.aside)  # the reply to a private prompt goes on after an aside
            said, saved = turn, False
            replies.clear()
    if said:
        yield Exchange(said, tuple(replies), saved, private or not listening)
