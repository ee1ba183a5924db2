"""A conversation, opened at the turn that a memory came from."""

import re
import time

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from memtui.engine.provenance import Provenance
from memtui.text import counted
from memtui.transcripts.turns import SOURCES, Speaker, Turn
from memtui.tui.screens.reading import ReaderScreen
from memtui.tui.styles import plain
from memtui.tui.widgets.page import PROSE_WIDTH, Page

TURN_CHARACTERS = 4000
LINES_ABOVE = 4
MARK = "▶ "


class ConversationScreen(ReaderScreen):
    """Shows the conversation that a memory came from."""

    def __init__(self, title: str, source: Provenance) -> None:
        repeated = f" · said again {counted(len(source.repeats), 'time')}" if source.repeats else ""
        heading = f"Source of {title} · {SOURCES[source.agent or '']}{repeated}"
        super().__init__(heading, TurnsPage(_content(source), widest=PROSE_WIDTH))


class TurnsPage(Page):
    """A page that opens at the marked turn."""

    _placed = False

    def on_resize(self) -> None:
        self.call_after_refresh(self._go_to_source)

    def _go_to_source(self) -> None:
        """Scroll to the marked turn, once.

        A turn's own text is indented, so only the mark can start a line like this.
        """
        for number, line in enumerate([] if self._placed else self.text.split("\n")):
            if line.startswith(MARK):
                self._placed = True
                self.slide_to(number - LINES_ABOVE)


def _content(source: Provenance) -> Group:
    if source.at is None:
        kept = Turn("", Speaker.USER, source.quote or "", source.time or 0)
        gone = Text("The agent no longer has this conversation. These words were kept:", "warning")
        return Group(gone, Text(), *_turn(kept, source, is_source=True))
    return Group(*(part for at, turn in enumerate(source.turns) for part in _turn(turn, source, at == source.at)))


def _turn(turn: Turn, source: Provenance, is_source: bool) -> list[RenderableType]:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(turn.time))
    speaker = ("You", "key") if turn.role == Speaker.USER else ("Assistant", "muted")
    heading = Text.assemble((MARK, "match") if is_source else "  ", speaker, (f"  {when}", "muted"))
    is_long = len(turn.text) > TURN_CHARACTERS and not is_source
    text = plain(f"{turn.text[:TURN_CHARACTERS]} […]" if is_long else turn.text)
    if is_source and source.quote:
        text.highlight_regex(r"\s+".join(map(re.escape, source.quote.split())), "match")
    return [heading, Padding(text, (0, 0, 1, 4))]
