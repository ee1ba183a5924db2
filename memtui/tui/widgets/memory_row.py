"""One memory on one line."""

import os

from rich.cells import cell_len
from rich.text import Span, Text

from memtui.engine.describe import age, place
from memtui.memory import Memory
from memtui.tui.look import Spans, fitted

TITLE_COLUMN = 28
KINDS = {
    "index-line": "in index",
    "journal": "journal",
    "digest": "digest",
    "index": "index",
    "unreadable": "unreadable",
}


def kind_of(memory: Memory) -> str:
    """Its status when that is unusual, else whether it is parked, else its type, else what sort of entry it is."""
    unusual = memory.status not in ("active", "trashed")
    return memory.status if unusual else "parked" if memory.parked else memory.type or KINDS.get(memory.kind, "")


def memory_row(
    memory: Memory,
    width: int,
    *,
    sign: str = " ",
    summary: str | None = None,
    where: bool = True,
    spans: Spans | None = None,
) -> Text:
    file_name = os.path.basename(memory.path) if memory.kind == "instructions" else ""
    columns = [fitted(kind_of(memory) or file_name, 10)]
    columns += [fitted(memory.store, 12)] if width >= (84 if where else 70) else []
    columns += [fitted(place(memory), 10 if width < 110 else 16)] if where and width >= 56 else []
    facts = " ".join([*columns, f"{age(memory.modified):>4}"])
    flag, flag_style = ("!", "bad") if memory.problem else ("*", "warning") if memory.pinned else (" ", "")
    room = width - cell_len(facts) - 4
    summary = summary or memory.description or ""
    title_room = max(cell_len(memory.title), TITLE_COLUMN if room > 56 else 0) + 2
    title = f"{sign}{flag} {fitted(memory.title, title_room if summary and title_room + 6 < room else room)}"
    words = title + fitted(summary, room + 3 - cell_len(title))
    line = f"{words} {facts}"
    marks = [Span(0, 1, "key")] * (sign != " ") + [Span(1, 2, flag_style)] * bool(flag_style)
    marks.append(Span(len(title), len(line), "muted"))
    marks += [Span(start, end, "match") for start, end in spans(words)] if spans else []
    return Text(line, spans=marks)
