"""A conversation as what the user said and what came back, without what they asked to keep out of memory."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtui.transcripts.opt_out import covers_conversation, is_private, memory_switch, retracts, telling_words
from memtui.transcripts.turns import Speaker, Turn

HELD_BACK = 8_000_000  # characters
OVERHEAD = 1000  # characters that stand for the objects of one exchange
REPLIES_KEPT = 8  # the last ones; a long task has hundreds


class Exchange(NamedTuple):
    """One turn of the user's, with the agent's replies to it."""

    said: Turn
    replies: tuple[str, ...] = ()
    saved: bool = False  # the agent saved a memory in its reply
    withheld: bool = False  # nothing of it may reach a model or a memory

    @property
    def withholds_all(self) -> bool:
        """Whether the user asks here not to have the whole conversation saved."""
        return self.withheld and covers_conversation(self.said.text) and is_private(self.said.text)

    @property
    def size(self) -> int:
        """The length of its texts, with an allowance for the objects that hold them."""
        return len(self.said.text) + sum(map(len, self.replies)) + OVERHEAD


def exchanges(turns: Iterable[Turn]) -> Iterator[Exchange]:
    """Yield a conversation's exchanges, with those marked as withheld that the user asked to keep out of memory."""
    held: deque[Exchange] = deque()  # a request about the whole conversation reaches back over these
    hushed: set[str] = set()
    all_private, size = False, 0
    for exchange in _grouped(turns):
        all_private = all_private or exchange.withholds_all
        if exchange.withheld and is_private(exchange.said.text):
            hushed |= telling_words(exchange.said.text)
        replies = exchange.replies
        if hushed:
            replies = tuple(reply for reply in replies if hushed.isdisjoint(re.findall(r"\w+", reply.lower())))
        held.append(exchange._replace(replies=replies))
        size += held[-1].size
        while size > HELD_BACK:
            oldest = held.popleft()
            size -= oldest.size
            yield oldest._replace(withheld=oldest.withheld or all_private)
    yield from (exchange._replace(withheld=exchange.withheld or all_private) for exchange in held)


def _grouped(turns: Iterable[Turn]) -> Iterator[Exchange]:
    said: Turn | None = None
    replies: deque[str] = deque(maxlen=REPLIES_KEPT)
    listening, private, saved = True, False, False
    for turn in turns:
        if turn.role == Speaker.ASSISTANT:
            replies.append(turn.text)
        elif turn.role == Speaker.SAVED:
            saved = True
        elif turn.role == Speaker.USER:
            switch, asked = memory_switch(turn.text), is_private(turn.text)
            if said:
                yield Exchange(said, tuple(replies), saved, private or not listening or (asked and retracts(turn.text)))
            listening = listening if switch is None else switch
            private = asked or (private and turn.aside)  # the reply to a private prompt goes on after an aside
            said, saved = turn, False
            replies.clear()
    if said:
        yield Exchange(said, tuple(replies), saved, private or not listening)
