"""The built-in editor. It closes only once the save has worked, so a draft outlives any error."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Label, Select, TextArea

from memtui.errors import EXPECTED
from memtui.memory import Fields
from memtui.text import hunks, one_line, printable
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.look import banner, message
from memtui.tui.widgets.line import Line, key_bar

HINTS = {
    "name": "a short name",
    "description": "one line that says what it holds",
    "tags": "separated by commas",
    "index_line": "its line in MEMORY.md",
}


class Form(BaseScreen[bool]):
    AUTO_FOCUS = None
    KEYS = keys.KEYS["Form"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(
        self,
        heading: str,
        start: Fields,
        types: Sequence[str],
        save: Callable[["Form", Fields], Awaitable[bool]],
        *,
        focus: str = "body",
        typed: bool = False,
    ) -> None:
        """Fields of `start` that are None are not shown. `save` gets every shown field, and says whether to close.
        `typed` says that `start` is itself unsaved work."""
        super().__init__()
        self._heading, self._start, self._save, self._focus = heading, start, save, focus
        self._typed, self._saving = typed, False
        self._error = Label(id="error", markup=False)
        self._inputs = {
            field: Input(_shown(value), HINTS[field], id=field, compact=True, select_on_focus=False)
            for field, value in start.given().items()
            if field in HINTS
        }
        options = [(Content(printable(kind)), kind) for kind in dict.fromkeys([*types, start.type or ""])]
        options = [(label or Content("(none)"), kind) for label, kind in options]
        self._type = Select(options, value=start.type or "", allow_blank=False, id="type", compact=True)
        self.body = TextArea(printable(start.body or ""), id="text", compact=True, placeholder="What to remember")

    def compose(self) -> ComposeResult:
        yield Line(partial(banner, self._heading), "status")
        for field in self._start.given():
            widget: Widget | None = self._type if field == "type" else self._inputs.get(field)
            if widget:
                with Horizontal(classes="field"):
                    yield Label(field.replace("_", " ").capitalize())
                    yield widget
        yield self.body
        yield self._error
        yield Line(lambda width: key_bar(self.KEYS, width), "keys")

    def on_mount(self) -> None:
        self._error.display = False
        self.set_focus(self._inputs.get(self._focus, self.body))

    @property
    def fields(self) -> Fields:
        """What was not touched comes back exactly as it went in, though it was shown without control characters."""
        values = self._start.given()
        for field, widget in self._inputs.items():
            if widget.value != _shown(values[field]):
                values[field] = tuple(widget.value.split(",")) if field == "tags" else widget.value
        if "type" in values:
            values["type"] = self._type.value
        lines, typed = (self._start.body or "").split("\n"), self.body.text.split("\n")
        for hunk in reversed(hunks(list(map(printable, lines)), typed)):
            lines[hunk.start : hunk.end] = typed[hunk.new_start : hunk.new_end]
        return Fields(**values)._replace(body="\n".join(lines))

    @property
    def unsaved(self) -> str:
        return "changes" * (self._typed or self.fields != self._start)

    def on_input_submitted(self) -> None:
        self.focus_next()

    def action_next_field(self) -> None:
        self.focus_next()

    async def action_save(self) -> None:
        async def save() -> None:
            self._saving = True
            try:
                if await self._save(self, self.fields):
                    await self.dismiss(True)
            except EXPECTED as error:
                self._error.update(message(str(error)).plain)
                self._error.display = True
            self._saving = False

        if not self._saving:
            await self.app.start(save)

    async def action_close(self) -> None:
        if self._type.expanded:
            self._type.expanded = False
            self._type.focus()
        else:
            await super().action_close()


def _shown(value: str | tuple[str, ...]) -> str:
    return printable(one_line(value if isinstance(value, str) else ", ".join(value)))
