"""Text that a model reads and a person cannot see."""

import re
from collections.abc import Iterator

from memtui.doctor.context import CheckContext, quoted, titled
from memtui.invisible import has_hidden, revealed
from memtui.memory import Collection, Memory, MemoryKind
from memtui.review.finding import Code, Finding, option
from memtui.review.steps import RemoveHidden
from memtui.secrets import redact

ADVICE = "If it gives an order, find out where it came from. memtui passes it to no agent, but their own tools do."
MARK_WITH_LEAD = r"[^\n⟦]{0,40}⟦[^\n⟧]*⟧"
MOST_SHOWN = 5


def hidden_text(context: CheckContext) -> Iterator[Finding]:
    """Yield the memories and indexes that hold invisible characters.

    An index is one finding, since its headings and hooks are part of no memory.
    """
    indexes = {budget.path: budget for budget in context.budgets}
    for path, budget in indexes.items():
        if has_hidden(budget.text):
            yield _finding(context, budget.collection, "the index", budget.text, RemoveHidden(budget.collection, path))
    for memory in context.with_instructions:
        if memory.path not in indexes and memory.kind not in (MemoryKind.CONFLICT, MemoryKind.INDEX_LINE):
            details = (value for _, value in memory.details)
            texts = (memory.name or memory.title, memory.description, memory.type, *memory.tags, *details, memory.body)
            if any(has_hidden(text) for text in texts if text):
                step = RemoveHidden(memory.collection, memory.path, memory.id)
                yield _finding(context, memory, titled(memory), "\n".join(filter(None, texts)), step)


def _finding(context: CheckContext, about: Memory | Collection, name: str, text: str, step: RemoveHidden) -> Finding:
    places = dict.fromkeys(re.findall(MARK_WITH_LEAD, redact(revealed(text))))
    return context.finding(
        Code.HIDDEN_TEXT,
        about,
        f"There are characters in {name} that a model reads and you cannot see.",
        option(f"Remove the hidden characters from {name}", step),
        key="\n".join(places),
        path=step.path,
        evidence=[quoted(place, 300) for place in list(places)[:MOST_SHOWN]],
        advice=ADVICE,
    )
