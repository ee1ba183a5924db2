"""A conversation as what the user said and what came back, without what they asked to keep out of memory."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtui.transcripts.turns import ASSISTANT, SAVED, USER, Turn
from memtui.transcripts.wishes import covers_conversation, is_private, memory_switch, retracts, telling_words

HELD_BACK = 500
REPLIES_KEPT = 8  # the last ones; a long task has hundreds


class Exchange(NamedTuple):
    said: Turn
    replies: tuple[str, ...] = ()
    saved: bool = False  # the agent saved a memory in its reply
    withheld: bool = False  # nothing of it may reach a model or a memory


def exchanges(turns: Iterable[Turn]) -> Iterator[Exchange]:
    held: deque[Exchange] = deque()  # a request about the whole conversation reaches back over these
    hushed: set[str] = set()
    all_private = False
    for exchange in _grouped(turns):
        if exchange.withheld and is_private(exchange.said.text):
            all_private = all_private or covers_conversation(exchange.said.text)
            hushed |= telling_words(exchange.said.text)
        replies = exchange.replies
        if hushed:
            replies = tuple(reply for reply in replies if hushed.isdisjoint(re.findall(r"\w+", reply.lower())))
        held.append(exchange._replace(replies=replies))
        if len(held) > HELD_BACK:
            yield (oldest := held.popleft())._replace(withheld=oldest.withheld or all_private)
    yield from (exchange._replace(withheld=exchange.withheld or all_private) for exchange in held)


def _grouped(turns: Iterable[Turn]) -> Iterator[Exchange]:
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
