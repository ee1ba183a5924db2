"""Small questions. Escape always answers None."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar

from rich.console import Group, RenderableType
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Button, Input

from memtui.plan import Plan
from memtui.text import one_line, printable
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.base_app import BaseApp
from memtui.tui.styles import cell, message, plain
from memtui.tui.widgets.diff import FILE_HEADER, diff_view
from memtui.tui.widgets.line import Line
from memtui.tui.widgets.page import Page
from memtui.tui.widgets.rows import Rows
from memtui.tui.widgets.scroller import Scroller

T = TypeVar("T")
FEW_CHOICES = 9
BAR_CELLS = 24


class Dialog(BaseScreen[T], ModalScreen[T]):
    """A framed box above the current screen."""

    BINDINGS = [Binding("escape", "close", priority=True), keys.QUIT_ANYWHERE]
    HINT = ""

    def __init__(self, heading: str) -> None:
        super().__init__()
        self.heading = heading

    def frame(self) -> Vertical:
        frame = Vertical(classes="dialog")
        frame.border_title = Content(printable(one_line(self.heading)))
        frame.border_subtitle = self.HINT
        return frame

    async def action_scroll(self, action: str) -> None:
        await self.query_one(Scroller).run_action(action)


def _scrolling(*, letters: bool) -> list[Binding]:
    """Return keys for a list or page that does not have the focus. Without `letters`, a text field keeps its own."""
    return [
        Binding(binding.key, f"scroll('{binding.action}')", priority=True)
        for binding in Binding.make_bindings(Scroller.BINDINGS)
        if letters or binding.key.endswith(("up", "down"))
    ]


class Question(Dialog[str]):
    """Answers with the chosen button's word. Its first letter is its key, as is y for a lone answer."""

    AUTO_FOCUS = "#cancel"
    BINDINGS = [
        Binding("left", "app.focus_previous"),
        Binding("right", "app.focus_next"),
        Binding("q", "close"),
        *_scrolling(letters=True),
    ]

    def __init__(self, heading: str, content: RenderableType, *answers: str, cancel: str = "Cancel") -> None:
        super().__init__(heading)
        self.page, self._answers, self._cancel = Page(content), answers, cancel
        self.page.can_focus = False

    def compose(self) -> ComposeResult:
        with self.frame() as frame:
            yes = "y or " if len(self._answers) == 1 else ""
            keyed = [f"{yes}{answer[0].lower()} {answer.lower()}" for answer in self._answers]
            frame.border_subtitle = Content(" · ".join([*keyed, f"enter or esc {self._cancel.lower()}"]))
            yield self.page
            with Horizontal(classes="buttons"):
                for answer in self._answers:
                    yield Button(Content(answer).stylize("underline", 0, 1), name=answer, compact=True)
                yield Button(self._cancel, id="cancel", compact=True)

    def on_key(self, event: events.Key) -> None:
        for answer in self._answers:
            if event.character == answer[0].lower() or (event.character == "y" and len(self._answers) == 1):
                event.stop()
                self.dismiss(answer)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.name)


def plan_view(plan: Plan, diff: str | None = None) -> RenderableType:
    """Return a plan for a confirmation: counts and names first, and then its diff or the one that is given."""
    from memtui.review.preview import plan_diff
    from memtui.tui.widgets.plan_summary import plan_summary

    diff = plan_diff(plan) if diff is None else diff
    return Group(
        message(plan.summary, "bold"),
        *(message(f"! {note}", "warning") for note in plan.notes[:20]),
        plan_summary(plan.files, plan.rows),
        *((Text(), diff_view(diff)) if FILE_HEADER.search(diff) else ()),
    )


class Prompt(Dialog[str]):
    """Asks for one line of text."""

    AUTO_FOCUS = "Input"
    HINT = "enter confirms · esc cancels"

    def __init__(self, heading: str, explanation: str, value: str = "") -> None:
        super().__init__(heading)
        self._explanation, self._value = explanation, value

    def compose(self) -> ComposeResult:
        with self.frame():
            page = Page(plain(self._explanation, "muted"))
            page.can_focus = False
            yield page
            yield Input(printable(one_line(self._value)), compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Choice(NamedTuple, Generic[T]):
    """One row of a `Picker`."""

    label: str
    value: T
    note: str = ""
    number: int | None = None  # of memories


class Picker(Dialog[Choice[T]]):
    """A short list is picked from by number; a long one narrows as you type."""

    AUTO_FOCUS = "Input, Rows"
    HINT = "enter chooses · esc cancels"
    BINDINGS = [
        Binding("enter", "choose"),
        *_scrolling(letters=False),
        *(Binding(str(number + 1), f"choose({number})") for number in range(FEW_CHOICES)),
    ]

    def __init__(self, heading: str, choices: Sequence[Choice[T]], *, by_name: bool = False) -> None:
        """With `by_name`, even a short list narrows as you type."""
        super().__init__(heading)
        self._all = self._shown = list(choices)
        self._few = len(choices) <= FEW_CHOICES and not by_name
        self._label_width = max((Text(choice.label).cell_len for choice in choices), default=0)
        self.rows = Rows(self._draw, "choices")
        self.rows.can_focus = self._few

    def compose(self) -> ComposeResult:
        with self.frame():
            if not self._few:
                yield Input(placeholder="Type to narrow", compact=True)
            yield self.rows

    def on_mount(self) -> None:
        self.rows.fill(len(self._all))

    def on_resize(self) -> None:
        self.rows.styles.height = max(1, min(len(self._all), self.app.size.height * 9 // 10 - 5))

    def _draw(self, index: int, width: int) -> Text:
        choice, number = self._shown[index], f"{index + 1} " if self._few else ""
        room = min(self._label_width, (width - len(number)) * (3 if choice.note else 5) // 5)
        count = "" if choice.number is None else f"{choice.number:>6,}  "
        note = cell(choice.note, width - room - len(number + count) - 2, "muted")
        return Text.assemble((number, "key"), cell(choice.label, room), "  ", (count, "muted"), note)

    def on_input_changed(self, event: Input.Changed) -> None:
        words = event.value.casefold().split()
        fits = (c for c in self._all if all(word in f"{c.label} {c.note}".casefold() for word in words))
        self._shown = sorted(fits, key=lambda choice: not all(word in choice.label.casefold() for word in words))
        self.rows.fill(len(self._shown), empty=Text("Nothing matches.", "muted"))

    @on(Input.Submitted)
    @on(Rows.Clicked)
    def _picked(self) -> None:
        self.action_choose()

    def action_choose(self, index: int | None = None) -> None:
        if (index := self.rows.cursor if index is None else index) < len(self._shown):
            self.dismiss(self._shown[index])


class Working(Dialog[None]):
    """Progress of a thread, which polls `cancelled`."""

    HINT = "esc cancels"

    def __init__(self, heading: str, note: str = "") -> None:
        super().__init__(heading)
        self.cancelled = False
        self._note = note
        self._step = ("Starting", 0, 0)
        self._line = Line(self._draw)

    def compose(self) -> ComposeResult:
        with self.frame():
            yield self._line
            if self._note:
                yield Page(plain(self._note, "muted"))

    def on_mount(self) -> None:
        self.set_interval(0.1, self._line.refresh)

    def progress(self, step: str, done: int, total: int) -> None:
        self._step = step, done, total

    def _draw(self, width: int) -> Text:
        step, done, total = ("Stopping", 0, 0) if self.cancelled else self._step
        filled = BAR_CELLS * done // total if total else 0
        return Text.assemble(
            ("━" * filled, "accent"),
            ("─" * (BAR_CELLS - filled), "muted"),
            "  ",
            plain(step),
            f" {done:,} of {total:,}" if total else "",
        )

    async def action_close(self) -> None:
        self.cancelled = True

    async def during(self, app: BaseApp, work: Callable[[], T]) -> T:
        """Show this dialog while `work` runs in a thread, and return its result."""
        await app.push_screen(self)
        app.ready_for_keys.set()
        try:
            return await asyncio.to_thread(work)
        except asyncio.CancelledError:  # the app is closing
            self.cancelled = True
            raise
        finally:
            if self.is_active:
                await self.dismiss()
