"""One memory on one line."""

from rich.cells import cell_len
from rich.text import Text

from memtui.engine.describe import age, place
from memtui.memory import Memory
from memtui.tui.look import Spans, cell

TITLE_COLUMN = 28
KINDS = {
    "index-line": "in index",
    "journal": "journal",
    "digest": "digest",
    "index": "index",
    "unreadable": "unreadable",
}


def kind_of(memory: Memory) -> str:
    """Its status when that is unusual, else its type, else what sort of entry it is."""
    unusual = memory.status not in ("active", "trashed")
    return memory.status if unusual else memory.type or KINDS.get(memory.kind, "")


def memory_row(
    memory: Memory,
    width: int,
    *,
    sign: str = " ",
    summary: str | None = None,
    where: bool = True,
    spans: Spans | None = None,
) -> Text:
    columns = [(kind_of(memory), 10)]
    columns += [(memory.store, 11)] if width >= 84 or (width >= 72 and not where) else []
    columns += [(place(memory), 10)] if where and width >= 56 else []
    facts = Text(" ").join([*(cell(text, room) for text, room in columns), Text(f"{age(memory.modified):>4}")])
    facts.stylize("muted")
    flag = ("!", "bad") if memory.problem else ("*", "warning") if memory.pinned else (" ", "")
    room = width - facts.cell_len - 4
    summary = summary or memory.description
    title_room = min(max(cell_len(memory.title), TITLE_COLUMN if room > 56 else 0), room) if summary else room
    line = Text.assemble((sign, "key"), flag, " ", cell(memory.title, title_room, spans=spans))
    rest = room - title_room
    line.append(Text.assemble("  ", cell(summary, rest - 2, "muted", spans)) if summary and rest > 8 else " " * rest)
    return Text.assemble(line, " ", facts)
