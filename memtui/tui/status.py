"""The main screen's status line, and what an empty list says."""

import os
import re
from typing import Any

from rich.text import Text

from memtui.engine.describe import age, project_name, quoted, tilde
from memtui.memory import parse_time
from memtui.registry import INSTRUCTION_STORES
from memtui.search.query import KEYS, LONGEST_QUERY, parse
from memtui.search.selection import Selection
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.base_app import BaseApp
from memtui.tui.listing import Listing
from memtui.tui.styles import clickable, plain, shortened
from memtui.tui.widgets.line import spread
from memtui.tui.widgets.sidebar import ALL_MEMORIES, USER_SCOPE, Place

SEARCH_HINT = 'words  "a phrase"  -not  is:unloaded  before:6m  size:>2k  title:'
PLACE_CELLS = 20  # what the left of the line keeps, at least


def line(app: BaseApp, listing: Listing, places: list[Place], marked: int, width: int) -> Text:
    """Return the main screen's status line. `marked` counts the marked memories."""
    place = next((place for place in places if place.selection == listing.covered), None)
    total = (place.memories if place else 0) + (places[USER_SCOPE].memories if listing.covered.project else 0)
    narrowed = listing.query or listing.filters
    count = f"{listing.matches:,} of {total:,}" if narrowed and listing.matches <= total else None
    noun = ("section", "sections") if listing.covered.store in INSTRUCTION_STORES else ("memory", "memories")
    news = [  # where room is short, the first give way
        _sync_state(app.last_sync),
        *(plain(f"{store} unreadable: {keys.of('inbox')}", "bad") for store in app.failed_stores),
        plain(f"{counted(app.drafts, 'draft')}: {keys.of('drafts')}" if app.drafts else "", "warning"),
        plain(f"folder deleted: {keys.of('trash_can')}" if app.has_lost_a_folder else "", "bad"),
    ]
    state = [
        plain(app.activity, "warning"),
        plain(f"{marked:,} marked" if marked else "", "key"),
        plain(f"read as {quoted(listing.corrected, 30)}" if listing.corrected else "", "warning"),
        *(plain(label, "accent") for label, _ in listing.filters.values()),
        plain(f"by {listing.order}" if listing.order != "age" and not listing.query else "", "muted"),
        plain(count or counted(listing.matches, *noun)),
    ]
    parts = [part for part in (*news, *state) if part]
    while parts[1:] and sum(part.cell_len + 3 for part in parts) > width - PLACE_CELLS:
        del parts[0]
    return spread(banner(places, listing.covered, width), Text(" · ").join(parts), width)


def _sync_state(last: dict[str, Any]) -> Text:
    if last.get("error"):
        return clickable(plain(f"sync failed: {keys.of('sync')}", "bad"), "screen.flow('syncing.sync')")
    moment = parse_time(last.get("time"))
    return clickable(
        plain(f"synced {age(moment, short=False)}" if moment else "", "muted"), "screen.flow('syncing.sync')"
    )


def banner(places: list[Place], selection: Selection, width: int) -> Text:
    """Return the start of a view's first line, which names the place that it shows."""
    where = plain(next((place.label for place in places if place.selection == selection), ""), "bold")
    if selection.project:
        where = plain(shortened(tilde(selection.project), max(16, width // 3)), "bold")
        where.append(" + user scope" if places[USER_SCOPE].memories else "", "not bold dim")
    return Text.assemble(("memtui", "key"), "  ", clickable(where, "screen.pick_place"))


def empty(app: BaseApp, listing: Listing, places: list[Place], *, is_typing: bool) -> Text:
    """Return what an empty list says: why it is empty, and which keys help."""
    engine = app.engine

    def hint(action: str, words: str) -> Text:
        return Text.assemble((f"{keys.of(action):<6}", "key"), words)

    if listing.mistake:
        lines = [plain(sentence) for sentence in re.split(r"(?<=[.?]) ", listing.mistake)]
        lines += [Text(), Text(" ".join(f"{key}:" for key in KEYS), "muted")]
    elif listing.query or listing.filters:
        asked = [quoted(listing.query.strip(), 40)] if listing.query else []
        asked += [label for label, _ in listing.filters.values()]
        lines = [plain(f"Nothing matches {', '.join(asked)}.", "bold"), *_exclusion_hint(listing.query)]
        lines += [Text(), hint("clear", "clear it")]
        more = [hint("projects", "look in all memories")] if listing.covered != Selection() else []
        more += [hint("meaning", "turn on search by meaning")] if listing.query and not engine.finder.semantic else []
        if more and is_typing:  # where those keys would be text
            lines += [Text(), Text("Or press Enter, then:", "muted")]
        lines += more
    elif not app.loaded:
        lines = [Text("Reading your agents' memories…", "muted")]
    elif app.has_lost_a_folder:
        lines = [
            plain("A memory folder was deleted.", "bold"),
            Text(),
            hint("trash_can", "bring it back from the trash"),
        ]
    elif places[ALL_MEMORIES].memories:
        where = project_name(listing.place.project) if listing.place.project else "this scope"
        lines = [
            plain(f"No memories in {where} yet.", "bold"),
            Text(),
            hint("new", "add one"),
            hint("projects", "go elsewhere"),
        ]
    else:
        lines = [Text("No memories found.", "bold"), hint("new", "add one, or try: memtui --demo"), Text()]
        lines += [Text("We looked in:", "muted")]
        for store in engine.stores.values():
            paths = store.looked_in()
            outermost = [path for path in paths if not path.startswith(tuple(other + os.sep for other in paths))]
            for number, path in enumerate(outermost):
                lines.append(plain(f"{'' if number else store.label:<18}{tilde(path)}", "muted"))
    return Text("\n").join(lines)


def _exclusion_hint(query: str) -> list[Text]:
    return [plain(sentence, "muted") for sentence in parse(query[:LONGEST_QUERY]).exclusion_hint]
