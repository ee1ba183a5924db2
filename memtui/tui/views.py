"""The four views of the selected project, their tabs, and going from one to another."""

from importlib import import_module
from typing import Any, NamedTuple

from textual.content import Content
from textual.style import Style

from memtui.memory import Word
from memtui.tui import keys
from memtui.tui.base_app import BaseApp


class ViewName(Word):
    """The views, as the actions in `keys.py` spell them."""

    MEMORIES = "memories"
    INBOX = "inbox"
    CONTEXT = "context"
    ACTIVITY = "activity"


class View(NamedTuple):
    """A view's tab and screen."""

    label: str
    key: str  # the name of the key that leads there
    screen: str = ""  # under screens/; the main screen has none


VIEWS: dict[str, View] = {
    ViewName.MEMORIES: View("Memories", "clear"),
    ViewName.INBOX: View("Inbox", "inbox", "inbox.InboxScreen"),
    ViewName.CONTEXT: View("Context", "what_loads", "context.ContextScreen"),
    ViewName.ACTIVITY: View("Activity", "activity", "activity.ActivityScreen"),
}


async def show(app: BaseApp, name: str, part: str = "") -> None:
    """Go to a view, or to a part of it that has a key of its own. The main screen stays beneath the others."""
    current: Any = app.screen
    if current.view == name:
        current.show_part(part)
        return
    if not await current.may_leave():
        return
    current.discard_drafts()
    app.clear_notifications()
    app.end_greeting()
    if name == ViewName.MEMORIES:
        await current.dismiss()
        return
    screen = imported(f"screens.{VIEWS[name].screen}")()
    screen.view, screen.part = name, part
    await (app.push_screen(screen) if current.view == ViewName.MEMORIES else app.switch_screen(screen))


def neighbour(name: str, step: int) -> str:
    names = list(VIEWS)
    return names[(names.index(name) + step) % len(names)]


def tabs(current: str, counts: dict[str, int]) -> Content:
    """Return the tabs, each with its key and with how much waits there."""
    parts = []
    for name, view in VIEWS.items():
        label = f"{view.label} {counts[name]:,}" if counts.get(name) else view.label
        if name == current:
            tab = Content.styled(f" {label} ", "bold reverse $text-primary")
        else:
            tab = Content.assemble((keys.of(view.key), "bold $text-primary"), (f" {label}", "$foreground"))
        parts.append(tab.stylize(Style.from_meta({"@click": f"screen.view('{name}')"})))
    return Content(" ─ ").join(parts)


def imported(name: str) -> Any:
    """Return an object of this package. Flows and screens load when their key is first pressed."""
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(f"memtui.tui.{module}"), attribute)
