"""Someone's change to a memory, as a page."""

import os

from rich.console import Group, RenderableType

from memtui.changes.history.changes import Change
from memtui.changes.history.versions import OUTSIDE, VersionKind
from memtui.engine import Engine
from memtui.engine.describe import age
from memtui.registry import LABELS
from memtui.tui.styles import plain
from memtui.tui.widgets.diff import SHOWN_LINES, diff_view

STYLES: dict[str, str] = {VersionKind.CREATED: "good", VersionKind.DELETED: "bad"}


def change_view(engine: Engine, change: Change, *along: Change, most: int = SHOWN_LINES) -> RenderableType:
    """Return who made a change, and its diff with those of the changes that went along with it."""
    from memtui.engine.provenance import origin_of

    version, label = change.version, engine.stores[change.collection.store].label
    by = "outside memtui" if version.actor == OUTSIDE else f"through memtui ({version.actor})"
    what = "as memtui first saw it" if change.kind == VersionKind.FOUND else f"{change.kind} {by}"
    origin = origin_of(engine, change)
    if change.author:
        agent, conversation = change.author
        done = "written" if change.kind == VersionKind.FOUND else change.kind
        what, origin = f"{done} by {LABELS.get(agent, agent)}", f"conversation {conversation}"
    facts = [what, age(version.time, short=False), "" if label in what + origin else label, origin]
    if change.kind == VersionKind.RENAMED:
        facts.append(f"was {os.path.basename(change.source)}")
    about = plain(" · ".join(filter(None, facts)), "muted")
    diff = "".join(each.diff for each in (change, *along))
    return Group(plain(change.title, "bold"), about, diff_view(diff, most=most))
