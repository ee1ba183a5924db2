"""The built-in editor. It closes only once the save has worked, and keeps what is typed in a draft until then."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Label, Select, TextArea

from memtui.engine.describe import age
from memtui.engine.drafts import Draft
from memtui.errors import EXPECTED
from memtui.memory import Fields
from memtui.text import hunks, one_line, printable
from memtui.tui import keys
from memtui.tui.base import BaseScreen
from memtui.tui.screens.dialogs import Question
from memtui.tui.styles import banner, message
from memtui.tui.widgets.line import Line, key_bar

HINTS = {
    "name": "a short name",
    "description": "one line that says what it holds",
    "tags": "separated by commas",
    "index_line": "its line in MEMORY.md",
}
DRAFT_SECONDS = 0.3  # the most typing that a kill can take


class FieldInput(Input):
    """A one-line field of the form."""

    def on_paste(self, event: events.Paste) -> None:
        """Join the lines of a paste, of which Textual would keep only the first."""
        event.text = " ".join(line.strip() for line in event.text.splitlines()) if "\n" in event.text else event.text


class Form(BaseScreen[bool]):
    """Edits a memory's fields, and answers True once they are saved."""

    AUTO_FOCUS = None
    KEYS = keys.KEYS["Form"]
    BINDINGS = keys.bindings(KEYS)

    def __init__(
        self,
        heading: str,
        draft: Draft,
        types: Sequence[str],
        save: Callable[["Form", Fields], Awaitable[bool]],
        *,
        focus: str = "body",
        typed: Fields | None = None,
    ) -> None:
        """Only the fields of the draft's subject are shown. `save` gets them all, and says whether to close.
        `typed` is unsaved work to start from, and is otherwise read from the draft."""
        super().__init__()
        draft.claim()
        self._notice = ""
        if typed is None and draft.changed:
            typed = draft.recovered()
            self._notice = f"This is the unsaved draft that you left {age(draft.modified, short=False)}."
        start = typed or draft.subject.start
        self._heading, self._start, self._save, self._focus = heading, start, save, focus
        self._draft: Draft | None = draft  # None once the form has let go of it
        self._typed = typed is not None
        self._saving = self._draft_due = self._keeping = False
        self._error = Label(id="error", markup=False)
        self._inputs = {
            field: FieldInput(_shown(value), HINTS[field], id=field, compact=True, select_on_focus=False)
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
        self._say(self._notice)
        self.set_focus(self._inputs.get(self._focus, self.body))

    def on_unmount(self) -> None:
        self._let_go()

    def _say(self, text: str) -> None:
        self._error.update(message(text).plain)
        self._error.display = bool(text)

    @on(Input.Changed)
    @on(Select.Changed)
    @on(TextArea.Changed)
    def _changed(self) -> None:
        if not self._draft_due:
            self._draft_due = True
            self.set_timer(DRAFT_SECONDS, self.keep_draft)

    def keep_draft(self) -> None:
        self._draft_due = False
        try:
            if self._draft and self.unsaved:
                self._draft.write(self.fields)
            elif self._draft:
                self._draft.discard()
        except EXPECTED as error:
            self._say(f"No draft of this text can be kept: {error}")

    def discard_drafts(self) -> None:
        if self._draft and not self._keeping:
            self._draft.discard()
            self._draft = None
        self._let_go()

    def _let_go(self) -> None:
        """Leave the draft for later."""
        if self._draft:
            self.keep_draft()
            self._draft.release()
            self._draft = None

    async def may_leave(self) -> bool:
        if not self.unsaved:
            return True
        explanation = "They have not been saved. Later keeps them as a draft."
        answer = await self.app.ask(Question("Discard your changes?", explanation, "Discard", "Later", cancel="Stay"))
        self._keeping = answer == "Later"
        return bool(answer)

    @property
    def fields(self) -> Fields:
        """Return the fields as they now stand.

        What was not touched comes back exactly as it went in, though it was shown without control characters.
        """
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
        return "changes" if self._typed or self.fields != self._start else ""

    def on_input_submitted(self) -> None:
        self.focus_next()

    def action_next_field(self) -> None:
        self.focus_next()

    async def action_save(self) -> None:
        async def save() -> None:
            self._saving, self._keeping = True, False
            self.keep_draft()
            try:
                if await self._save(self, self.fields):
                    self.discard_drafts()
                    await self.dismiss(True)
            except EXPECTED as error:
                self._say(str(error))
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
