"""A conversation as what the user said and what came back, without what they asked to keep out of memory."""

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
    current: Exchange | None = None
    listening, private = True, False
    for turn in turns:
        if turn.role == USER:
            switch, asked = memory_switch(turn.text), is_private(turn.text)
            listening = listening if switch is None else switch
            private = asked or (private and turn.aside)  # the reply to a private prompt goes on after an aside
            if current:
                yield current._replace(withheld=True) if asked and retracts(turn.text) else current
            current = Exchange(turn, withheld=private or not listening)
        elif current and turn.role == ASSISTANT:
            current = current._replace(replies=(*current.replies, turn.text)[-REPLIES_KEPT:])
        elif current and turn.role == SAVED:
            current = current._replace(saved=True)
    if current:
        yield current
