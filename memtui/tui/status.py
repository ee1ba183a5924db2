"""The main screen's status line, and what an empty list says."""

from typing import TYPE_CHECKING

from rich.text import Text

from memtui.engine.describe import project_name, tilde
from memtui.search.selection import Selection
from memtui.text import counted
from memtui.tui import keys
from memtui.tui.look import clickable, plain, shortened
from memtui.tui.widgets.line import spread

if TYPE_CHECKING:
    from memtui.tui.screens.browser import Browser

SEARCH_HINT = 'words  "a phrase"  -not  type:  tag:  store:  is:pinned  since:7d'


def line(browser: "Browser", width: int) -> Text:
    listing, app = browser.listing, browser.app
    place = browser.places[browser.sidebar.cursor] if browser.places else None
    total = place.memories if place else 0
    where = plain(place.label if place else "", "bold")
    if project := listing.place.project:
        user = browser.places[1].memories
        total += user
        where = plain(shortened(tilde(project), max(16, width // 3)), "bold")
        where.append(" + user scope" * bool(user), "not bold dim")
    narrowed = listing.query or listing.filters
    count = f"{listing.matches:,} of {total:,}" if narrowed and listing.matches <= total else None
    parts = [
        plain(app.activity, "warning"),
        plain(f"{counted(app.waiting, 'proposal')}: {keys.of('review')}" if app.waiting else "", "accent"),
        plain(f"{counted(app.unseen, 'change')}: {keys.of('activity')}" if app.unseen else "", "accent"),
        plain(f"{len(browser.marks):,} marked" if browser.marks else "", "key"),
        plain(f"read as '{listing.corrected}'" if listing.corrected else "", "warning"),
        *(plain(label, "accent") for label, _ in listing.filters.values()),
        plain(f"by {listing.order}" if listing.order != "age" and not listing.query else "", "muted"),
        plain(count or counted(listing.matches, "memory", "memories")),
    ]
    left = Text.assemble(("memtui", "key"), "  ", clickable(where, "screen.flow('finding.pick_place')"))
    return spread(left, Text(" · ").join(part for part in parts if part), width)


def empty(browser: "Browser") -> Text:
    listing, engine = browser.listing, browser.engine

    def hint(action: str, words: str) -> Text:
        return Text.assemble((f"{keys.of(action):<5}", "key"), words)

    if listing.query or listing.filters:
        asked = [f"'{listing.query.strip()[:40]}'"] * bool(listing.query) + [
            label for label, _ in listing.filters.values()
        ]
        lines = [plain(f"Nothing matches {', '.join(asked)}.", "bold"), Text(), hint("clear", "clear it")]
        lines += [hint("projects", "look in all memories")] * (listing.place != Selection())
        lines += [hint("meaning", "turn on search by meaning")] if listing.query and not engine.finder.semantic else []
    elif not browser.app.loaded:
        lines = [Text("Reading your agents' memories…", "muted")]
    elif browser.places[0].memories:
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
            lines.append(plain(f"{store.label:<17}{', '.join(map(tilde, store.places()))}", "muted"))
    return Text("\n").join(lines)
