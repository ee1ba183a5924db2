"""Questions about one memory each, asked a few to a call. Code picks the candidates and writes all that it can."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from memtui.dream.advice.asking import Asker
from memtui.llm.call import Json
from memtui.llm.notes import SHOWN_CHARS, shown
from memtui.llm.schemas import array, one_of, record
from memtui.memory import Memory
from memtui.review.finding import Code

BATCH, BATCH_CHARS = 6, 8000
LIST_THEM = "\nList only the notes for which that holds, each by its number. An empty list is a good answer."


class Topic(NamedTuple):
    kind: Code
    task: str
    answer: dict[str, Json]  # the schema of each field of one memory's answer
    read: Callable[[Memory, Json], Json | None]  # as `Asker.offer` takes it
    show: Callable[[Memory, int], str] = shown
    moment: Callable[[Memory], str] = lambda memory: ""


def questions(asker: Asker, topic: Topic, candidates: Sequence[Memory]) -> Iterator[Callable[[], None]]:
    batch: list[Memory] = []
    size = 0
    for memory in candidates:
        if asker.is_worth_asking(topic.kind, [memory], topic.moment(memory)):
            length = min(len(memory.body), SHOWN_CHARS)
            if batch and (len(batch) == BATCH or size + length > BATCH_CHARS):
                yield partial(_ask, asker, topic, batch)
                batch, size = [], 0
            batch.append(memory)
            size += length
    if batch:
        yield partial(_ask, asker, topic, batch)


def _ask(asker: Asker, topic: Topic, batch: list[Memory]) -> None:
    item = record(number=one_of(*range(1, len(batch) + 1)), **topic.answer)
    schema = record(**{topic.kind: array(item, len(batch))})
    prompt = "\n\n".join(topic.show(memory, number) for number, memory in enumerate(batch, 1))
    answers = {answer["number"]: answer for answer in asker.ask(topic.task + LIST_THEM, prompt, schema)[topic.kind]}
    for number, memory in enumerate(batch, 1):
        read = partial(topic.read, memory, answers[number]) if number in answers else lambda: None
        asker.offer(topic.kind, [memory], read, topic.moment(memory))
