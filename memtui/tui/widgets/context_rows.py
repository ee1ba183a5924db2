"""The rows of the Context view: each draws its line and its page."""

import math
import re
from typing import NamedTuple

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.doctor.context import titled
from memtui.doctor.index_budget import IndexBudget, verdict
from memtui.engine import Engine
from memtui.engine.describe import project_name, tilde
from memtui.engine.loading import Launch
from memtui.engine.serving.context import Served
from memtui.loading.contract import Row, When
from memtui.memory import Memory
from memtui.registry import LABELS
from memtui.secrets import redact
from memtui.stores.abilities import NEARLY_FULL
from memtui.stores.parking import IndexEntry
from memtui.text import one_line, tokens
from memtui.tui.styles import Fitted, cell, plain, shortened
from memtui.tui.widgets.memory_page import card

LISTED, SHOWN_CHARACTERS = 200, 3000
FIGURE = 8  # cells for a count of tokens
LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")


def _barred(name: Text, note: Text, count: int, most: int, width: int) -> Text:
    """Return a name, a remark, and a count of tokens beside a bar that is full at `most`."""
    cells = max(6, width // 5)
    filled = math.ceil(cells * count / most) if count else 0
    note.truncate(max(0, (width - cells - FIGURE) // 2), overflow="ellipsis")
    name.truncate(max(1, width - cells - FIGURE - note.cell_len - 2), overflow="ellipsis", pad=True)
    bar = Text(f" {'█' * filled:<{cells}}", "accent")
    return Text.assemble(name, " ", note, bar, f"{count:{FIGURE},}" if count else "")


def _fullness(budget: IndexBudget) -> Text:
    style = "bad" if not budget.load.fits else "warning" if budget.load.share >= NEARLY_FULL else "muted"
    return Text(f"{budget.load.share:.0%} full", style)


class Heading(NamedTuple):
    """The title of a group of rows."""

    text: str
    figure: str = ""

    @property
    def key(self) -> object:
        return self.text

    def line(self, width: int) -> Text:
        return Text.assemble(cell(self.text, width - len(self.figure), "bold"), (self.figure, "bold"))

    def page(self, engine: Engine) -> RenderableType:
        return Text()


class File(NamedTuple):
    """A file that an agent loads or skips."""

    name: str
    row: Row
    most: int  # tokens in the largest file
    budget: IndexBudget | None = None
    is_open: bool = False  # its entries are listed beneath it

    @property
    def key(self) -> object:
        return self.row.path

    def line(self, width: int) -> Text:
        sign = "  " if not self.budget else "▾ " if self.is_open else "▸ "
        name = plain(sign + shortened(self.name, width * 3 // 5), "muted" if self.row.when is When.NEVER else "")
        note = Text(f"! {self.row.loss.replace('-', ' ')}" if self.row.loss else "", "warning")
        return _barred(name, _fullness(self.budget) if self.budget else note, tokens(self.row.text), self.most, width)

    def page(self, engine: Engine) -> RenderableType:
        row, budget = self.row, self.budget
        parts: list[RenderableType] = [Fitted(tilde(row.path), "bold", shortened)]
        parts += [plain(redact(words), "warning" if row.loss else "") for words in (row.reason, row.advice) if words]
        if not budget:
            return Group(*parts, Text(), plain(redact(row.text[:SHOWN_CHARACTERS]), "muted"))
        parts += map(plain, verdict(budget))
        for heading, memories in (("Past the cut", budget.past), ("In no index", budget.unindexed)):
            if memories:
                parts += [Text(), Text(heading, "bold"), *(plain(titled(memory)) for memory in memories[:LISTED])]
                parts += [Text(f"… and {len(memories) - LISTED:,} more", "muted")] if memories[LISTED:] else []
        return Group(*parts)


class IndexLine(NamedTuple):
    """One entry of an index."""

    budget: IndexBudget
    entry: IndexEntry
    memory: Memory | None

    @property
    def key(self) -> object:
        return self.budget.path, self.entry.item.text

    @property
    def is_cut(self) -> bool:
        item, cut = self.entry.item, self.budget.load.cut
        return cut is not None and (item.start if item.is_pointer else item.end - 1) >= cut

    def line(self, width: int) -> Text:
        words = redact(LINK.sub(r"\1", self.entry.item.text[:400])).replace("**", "").lstrip("-*+ ")
        count = f"{tokens(self.entry.item.text):{FIGURE},}"
        return Text.assemble("   ", cell(words, width - FIGURE - 3, "muted" if self.is_cut else ""), (count, "muted"))

    def page(self, engine: Engine) -> RenderableType:
        state = ("It lies past the cut-off, so it never loads.", "bad") if self.is_cut else ("It loads.", "muted")
        where = Text.assemble((f"Line {self.entry.lines.start + 1} of the index. ", "muted"), state)
        return Group(where, card(engine, self.memory) if self.memory else plain(redact(self.entry.item.text)))


class CutOff(NamedTuple):
    """The rule at which an agent stops reading an index."""

    budget: IndexBudget

    @property
    def key(self) -> object:
        return self.budget.path, None

    def line(self, width: int) -> Text:
        return Text(" the agent reads no further ".center(width, "─"), "bad")

    def page(self, engine: Engine) -> RenderableType:
        return Text()


class Given(NamedTuple):
    """What memtui adds, at the start or for a prompt."""

    agent: str
    served: Served
    prompt: str
    is_wired: bool
    most: int

    @property
    def key(self) -> object:
        return Given

    def line(self, width: int) -> Text:
        name = plain(f"  Given for: {one_line(self.prompt[:width])}" if self.prompt else "  Given at the start")
        return _barred(name, Text(), tokens(self.served.text), max(self.most, tokens(self.served.text)), width)

    def page(self, engine: Engine) -> RenderableType:
        empty = "No memory bears on this prompt." if self.prompt else "memtui adds nothing to what it loads itself."
        text = plain(self.served.text) if self.served.text else Text(f"{empty}\nPress / to try a prompt.", "muted")
        unwired = f"{LABELS[self.agent]} gets nothing from memtui until w wires it up in its settings.\n"
        return text if self.is_wired else Group(Text(unwired, "warning"), text)


class Recalled(NamedTuple):
    """A memory that is recalled for the prompt being tried."""

    memory: Memory

    @property
    def key(self) -> object:
        return self.memory.id

    def line(self, width: int) -> Text:
        return Text.assemble("   ", cell(self.memory.title, width - 3))

    def page(self, engine: Engine) -> RenderableType:
        return card(engine, self.memory)


class ProjectRow(NamedTuple):
    """One agent in one project, where several projects are listed."""

    launch: Launch
    budget: IndexBudget | None  # of its fullest index
    most: int

    @property
    def key(self) -> object:
        return self.launch.agent, self.launch.folder, self.budget and self.budget.path

    def line(self, width: int) -> Text:
        name = plain(project_name(self.launch.project) if self.launch.project else "any folder")
        name.append(f"  {self.launch.label}", "muted")
        return _barred(name, _fullness(self.budget) if self.budget else Text(), self.launch.tokens, self.most, width)

    def page(self, engine: Engine) -> RenderableType:
        launch = self.launch
        files = (plain(f"{tokens(row.text):7,} {launch.short(row)}") for row in launch.start)
        more = map(plain, verdict(self.budget)) if self.budget else ()
        return Group(Fitted(tilde(launch.folder), "bold", shortened), plain(launch.total), *more, Text(), *files)


Item = Heading | File | IndexLine | CutOff | Given | Recalled | ProjectRow
