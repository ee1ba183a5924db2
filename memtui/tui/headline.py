"""The line that says what matters in the selected project, and the words with which a first run explains itself."""

from rich.text import Text

from memtui.engine.describe import project_name
from memtui.stores.abilities import NEARLY_FULL
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.base_app import BaseApp
from memtui.tui.styles import clickable, plain
from memtui.tui.views import ViewName


def headline(app: BaseApp, width: int) -> Text:
    """Return the line of what matters in the selected place.

    Each part leads to its view when clicked. Where room is short, the least pressing go first.
    """
    if (found := app.attention.get(app.place)) is None:
        return Text("Looking for what needs attention…", "muted")
    parts = []  # with how much each matters
    if found.tokens:
        parts.append((1, _view_link(f"{found.agent} loads {short_count(found.tokens)} tokens", "", ViewName.CONTEXT)))
    if found.fullest is not None:
        style = "warning" if found.fullest >= NEARLY_FULL else ""
        index = "a subagent's index" if found.is_subagents else "index"
        parts.append((0, _view_link(f"{index} {found.fullest:.0%} full", style, ViewName.CONTEXT)))
    if found.switched_off:
        parts.append((2, _view_link("memory is switched off", "bad", ViewName.CONTEXT)))
    elif found.never_load:
        words = f"{counted(found.never_load, 'memory never loads', 'memories never load')}"
        parts.append((2, _view_link(words, "bad", ViewName.CONTEXT)))
    if found.to_decide:
        parts.append((3, _view_link(f"{found.to_decide:,} to decide: {keys.of('inbox')}", "accent", ViewName.INBOX)))
    elif found.to_decide is None:
        parts.append((3, Text("examining…", "muted")))
    else:
        parts.append((3, Text("nothing to decide", "good")))
    while parts[1:] and sum(part.cell_len + 3 for _, part in parts) - 3 > width:
        parts.remove(min(parts, key=lambda part: part[0]))
    return Text(" · ").join(part for _, part in parts)


def short_count(number: int) -> str:
    """Return a count as 950, 4.5k or 45k."""
    if number < 1000:
        return str(number)
    return f"{number / 1000:.1f}k" if number < 9950 else f"{number / 1000:,.0f}k"


def welcome(app: BaseApp) -> Text:
    """Return the text with which a first run explains itself."""
    place = app.place
    found, about = app.attention.get(place), f" about {project_name(place.project)}" if place.project else ""
    step = ("inbox", "opens the Inbox, with what needs fixing and what can go")
    if found and found.to_decide:
        step = ("inbox", f"opens the Inbox, where {counted(found.to_decide, 'thing waits', 'things wait')} for you")
    elif found and found.to_decide == 0:
        step = ("what_loads", "shows what your agent loads here, and what that costs")
    return Text.assemble(
        plain(f"This is what your coding agents remember{about}, in their own files. "),
        "Nothing changes until you say so, and ",
        (keys.of("undo"), "key"),
        " undoes any change.\n",
        ("Next: ", "bold"),
        (keys.of(step[0]), "key"),
        f" {step[1]}. ",
        (keys.of("clear"), "key"),
        " hides this.",
    )


def _view_link(words: str, style: str, view: ViewName) -> Text:
    return clickable(plain(words, style), f"screen.view('{view}')")
