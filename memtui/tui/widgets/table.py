"""The main list's columns: which of them fit, their labels, and one memory as a line."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from rich.cells import cell_len
from rich.text import Span, Text

from memtui.engine.describe import age, place, project_name
from memtui.memory import Loads, Memory, MemoryKind
from memtui.search.list_fields import Age, Clock, agent_of, loading_of, readable_title, size_of, type_of
from memtui.search.selection import Selection
from memtui.tui.styles import Spans, clickable, fitted

if TYPE_CHECKING:
    from memtui.engine.attention import Attention

LABELS = {  # by the name of its order, from left to right
    "type": "Type",
    "agent": "Agent",
    "scope": "Where",
    "store": "Store",
    "loads": "Loads",
    "use": "Use",
    "size": "Size",
    "age": "Age",
}
NUMBERS = {"use": 4, "size": 5, "age": 5}  # their widths
BY_NEED = ("age", "size", "loads", "scope", "agent", "type", "use", "store")  # the last is the first to give way
WIDEST_VALUE, WIDEST_TITLE = 16, 44
ROOM_FOR_WORDS = 50  # cells that no column takes from the title and the description
NARROWEST_SPLIT = 44  # below it there is only a title
OFF = "off"  # in the Loads column: its agent's memory is switched off
LOADS_STYLES: dict[str, str] = {OFF: "bad", Loads.CUT_OFF: "bad", Loads.UNINDEXED: "warning"}
HEADINGS = re.compile(r"^#+ .*", re.M)
GUTTER = 3  # for a mark and a flag


class Table(NamedTuple):
    """The widths of the main list's columns."""

    title: int  # cells
    summary: int
    columns: dict[str, int]

    @classmethod
    def fitting(cls, width: int, variety: Mapping[str, set[str]], order: str) -> "Table":
        """Leave out the columns that say the same of every memory, and then those that there is no room for."""
        room, widths = width - GUTTER, {}
        for name in sorted(BY_NEED, key=lambda name: name not in (order, "age")):
            values = variety.get(name, set())
            is_alarming = name == "loads" and not values.isdisjoint(LOADS_STYLES)
            if name in ("age", "size", order) or len(values) > 1 or is_alarming:
                needed = NUMBERS.get(name) or _widest(name, values)
                if name in ("age", order) or room - needed - 1 >= (ROOM_FOR_WORDS if name not in BY_NEED[:3] else 24):
                    widths[name] = needed
                    room -= needed + 1
        title = min(WIDEST_TITLE, room * 9 // 20 + 3) if room >= NARROWEST_SPLIT else room
        return cls(title, room - title, {name: widths[name] for name in LABELS if name in widths})

    def labels(self, order: str, arrow: str) -> Text:
        """Return the line above the rows. A click on a label sorts by it."""

        def label(name: str, text: str, width: int) -> Text:
            text = f"{text}{arrow}" if name == order else text
            shown = text.rjust(width) if name in NUMBERS else fitted(text, width)
            return clickable(Text(shown, "key" if name == order else "bold dim"), f"screen.sort('{name}')")

        summary = Text(fitted("Description", self.summary), "bold dim")
        words = Text.assemble(" " * GUTTER, label("title", "Title", self.title), summary)
        return Text(" ").join([words, *(label(name, LABELS[name], width) for name, width in self.columns.items())])

    def row(
        self, memory: Memory, aged: Age, uses: int, *, sign: str, match: str | None = None, spans: Spans | None = None
    ) -> Text:
        """Return a memory's line.

        `match` takes the place of the description. A fact in an index stands under its heading, which is dimmed.
        """
        title, is_fact = readable_title(memory), memory.kind == MemoryKind.INDEX_LINE
        summary = match or memory.description or _opening(memory)
        if is_fact and memory.heading and self.summary:
            title, summary = f"§ {memory.heading}", match or title
        flag, flag_style = ("!", "bad") if memory.problem else ("*", "warning") if memory.pinned else (" ", "")
        if summary and self.summary:
            line = f"{sign}{flag} {fitted(title, self.title - 2)}  "
            split = len(line)
            line += fitted(summary, self.summary)
            marks = [Span(GUTTER, split, "muted") if is_fact and memory.heading else Span(split, len(line), "muted")]
        else:
            line, marks = f"{sign}{flag} {fitted(title, self.title + self.summary)}", []
        marks += [Span(0, 1, "key"), Span(1, 2, flag_style)]
        marks += [Span(start, end, "match") for start, end in spans(line)] if spans else []
        for name, width in self.columns.items():
            value, start = _value(name, memory, aged, uses), len(line)
            line += f" {value.rjust(width) if name in NUMBERS else fitted(value, width)}"
            marks.append(Span(start, len(line), LOADS_STYLES.get(value, "muted") if name == "loads" else "muted"))
        return Text(line, spans=marks)


def with_switch(memory: Memory, attention: Mapping[Selection, "Attention"]) -> Memory:
    """Return the memory for display, with `OFF` for its loading if its agent's memory is switched off."""
    found = attention.get(Selection(memory.project))
    is_off = found and memory.root in found.switched_off and memory.loads in (Loads.YES, Loads.CUT_OFF)
    return memory._replace(loads=OFF) if is_off else memory


def short_age(aged: Age) -> str:
    """Return an age for a column.

    A plus says that it is at least that old. Of a fact in an index that has just changed, nothing is known.
    """
    shown = age(aged.time)
    return shown if aged.clock != Clock.INDEX else "?" if shown == "now" else f"{shown}+"


def short_size(size: int) -> str:
    if size < 1000:
        return str(size)
    return f"{size / 1000:.1f}k" if size < 9950 else f"{size / 1000:.0f}k" if size < 999_500 else f"{size / 1e6:.1f}M"


def _opening(memory: Memory) -> str:
    is_named = memory.name or not memory.key  # else its title is its opening already
    return HEADINGS.sub("", memory.body[:600]).strip() if memory.kind == MemoryKind.MEMORY and is_named else ""


def _widest(name: str, values: set[str]) -> int:
    shown = (project_name(value) if name == "scope" else value for value in values)
    return min(WIDEST_VALUE, max([len(LABELS[name]) + 1, *map(cell_len, shown)]))


def _value(name: str, memory: Memory, aged: Age, uses: int) -> str:
    match name:
        case "type":
            return type_of(memory)
        case "agent":
            return agent_of(memory) or ""
        case "scope":
            return place(memory)
        case "store":
            return memory.store
        case "loads":
            return loading_of(memory)
        case "use":
            return str(min(uses, 9999)) if uses else "·"
        case "size":
            return short_size(size_of(memory))
    return short_age(aged)
