"""An event of the timeline, as a row and as a page."""

from datetime import date, datetime

from rich.console import Group, RenderableType
from rich.text import Text

from memtui.changes.diff import diff_of
from memtui.engine import Engine
from memtui.engine.describe import age, place, project_name
from memtui.engine.timeline import Event
from memtui.memory import Memory
from memtui.search.list_fields import readable_title
from memtui.text import counted
from memtui.tui.styles import cell, fitted, message, plain
from memtui.tui.widgets.change import STYLES, change_view
from memtui.tui.widgets.diff import diff_view
from memtui.tui.widgets.memory_page import card

DAY_CELLS, VERB_CELLS, LISTED = 11, 8, 50


def day_of(event: Event) -> str:
    day, today = date.fromtimestamp(event.time), date.today()
    near = {0: "Today", 1: "Yesterday"}.get((today - day).days)
    return near or (f"{day:%a} {day.day} {day:%b}" if day.year == today.year else day.isoformat())


def wording(event: Event) -> tuple[str, str]:
    """Return what happened, and to what. An operation's summary says both."""
    if event.operation:
        return "", event.operation.summary
    if event.folder:
        held = counted(len(event.trashed), "memory", "memories")
        return "deleted", f"a folder of {held}" if event.trashed else "a whole folder"
    if event.changes:
        change = event.changes[0]
        return change.kind, readable_title(change.memory) if change.memory else change.title
    return "", readable_title(event.trashed[0].memory)


def event_row(event: Event, width: int, *, signs: str, with_day: bool, with_place: bool, in_trash: bool) -> Text:
    """Return an event's line.

    `signs` are two characters. `in_trash` is for a list of nothing else, which need not say so on each row.
    """
    verb, title = wording(event)
    row = Text.assemble(
        (signs, "key"),
        " ",
        cell(day_of(event) if with_day else "", DAY_CELLS, "accent"),
        (f"{datetime.fromtimestamp(event.time):%H:%M} ", "muted"),
    )
    if not in_trash:
        row.append(cell(event.actor, 8 if width < 90 else 12, "" if event.actor != "you" else "muted")).append(" ")
    if verb:
        row.append(fitted(verb, VERB_CELLS), STYLES.get(verb, "muted"))
    notes = [] if event.stands else ["undone" if event.operation else "taken back"]
    if event.trashed and not in_trash:
        notes.append(f"{len(event.trashed):,} in trash" if event.operation else "in trash")
    if with_place and width >= 70 and (where := _place(event)):
        notes.append(fitted(where, 16).rstrip())
    note = "".join(f"  {word}" for word in notes)
    row.append(cell(title, width - row.cell_len - Text(note).cell_len, "" if event.stands else "dim strike"))
    return row.append(note, "muted")


def event_view(engine: Engine, event: Event, most: int) -> RenderableType:
    """Return its page, with at most that many lines of a diff."""
    if operation := event.operation:
        edits = engine.journal.edits(operation.id)
        facts = [f"operation {operation.id}", operation.actor, age(operation.time, short=False)]
        about = plain(" · ".join([*facts, "undone"] if operation.undone else facts), "muted")
        return Group(plain(operation.summary, "bold"), about, diff_view(diff_of(edits.files, edits.rows), most=most))
    if event.folder:
        held = _held(event)
        titles = [plain(f"  {readable_title(memory)}") for memory in held[:LISTED]]
        more = [Text(f"  … and {len(held) - LISTED:,} more", "muted")] if held[LISTED:] else []
        said = event.folder.message(list(event.trashed)) if event.stands else "A whole folder was deleted, and is back."
        heading = plain(said, "bold")
        return Group(heading, message(event.folder.collection.root, "muted"), Text(), *titles, *more)
    if event.changes:
        return change_view(engine, *event.changes, most=most)
    return card(engine, event.trashed[0].shown._replace(unindexed=False))


def _held(event: Event) -> list[Memory]:
    """Return the memories of a deleted folder: those that are still in the trash or, once it is back, its notes."""
    return [item.memory for item in event.trashed] or [change.memory for change in event.changes if change.memory]


def _place(event: Event) -> str:
    if event.trashed:
        return place(event.trashed[0].memory)
    if not event.changes:
        return ""
    where = event.changes[0].memory or event.changes[0].collection
    return project_name(where.home) if where.home else where.scope
