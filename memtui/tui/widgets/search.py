"""The search field above a list, and the keys that go with it."""

from collections.abc import Callable
from typing import Any

from textual.binding import Binding
from textual.geometry import Size
from textual.reactive import Reactive

from memtui.tui import keys
from memtui.tui.key_queue import InstantInput
from memtui.tui.widgets.rows import Rows


class SearchInput(InstantInput):
    """A search field, from which the arrows move through the list."""

    BINDINGS = [
        *(Binding(key.keys, f"screen.{key.action}") for key in keys.TYPING),
        Binding("down", "screen.from_search(1)"),
        Binding("up", "screen.from_search(-1)"),
    ]
    virtual_size = Reactive(Size(0, 0))  # by default each key press lays the screen out again


class SearchKeys:
    """A mixin for a screen with a `search` field above its `rows`. The screen adds `action_clear_search`."""

    search: SearchInput
    rows: Rows
    focused: Any
    set_focus: Callable[..., None]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Allow only the search's own actions while a query is typed, so that every other key is text."""
        return self.focused is not self.search or action in ("leave_search", "clear_search", "from_search")

    def action_search(self) -> None:
        self.set_focus(self.search)

    def action_from_search(self, lines: int) -> None:
        self.rows.action_step(lines)

    def action_leave_search(self) -> None:
        self.set_focus(self.rows)
