"""Getting to a memory, reading it and copying it."""

import asyncio
from contextlib import suppress
from typing import Any

from memtui.engine.describe import DAY, tilde
from memtui.engine.links import FAULTY_LINES, related
from memtui.errors import MemtuiError
from memtui.memory import RESTORABLE, SCOPES, Memory
from memtui.search.selection import Selection
from memtui.text import counted
from memtui.tui import keys, views
from memtui.tui.app import MemtuiApp
from memtui.tui.base import BaseScreen
from memtui.tui.listing import BY_USE
from memtui.tui.marks import Marks
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker
from memtui.tui.screens.reading import MemoryReader, ReaderScreen, stored_text
from memtui.tui.widgets.preview import Preview
from memtui.tui.widgets.sidebar import badge

AGES = {"today": DAY, "this week": 7 * DAY, "this month": 30 * DAY, "this year": 365 * DAY}
IS_ON = "on: choose it to clear"
TYPED_FILTERS = {  # these go into the search field, where they can be changed
    "is:unloaded": "cut off: past what the agent reads of the index",
    "is:unindexed": "in no index",
    "is:parked": "in a second index",
    "is:unused": "no conversation has opened it",
    "is:unreviewed": "not been through triage since it changed",
    "is:archived": "",
    "is:pinned": "",
    "is:superseded": "",
    "before:3m": "older than three months",
    "before:1y": "older than a year",
    "size:>2k": "large",
    "size:>10k": "very large",
    "title:": "then type a word of the title",
}
SORTS = {
    "age": "the newest first",
    "title": "",
    "type": "",
    "scope": "where it applies",
    BY_USE: "the most used first",
    "loads": "what is cut off first",
    "size": "the largest first",
    "agent": "the subagent that keeps it",
    "store": "",
}


async def pick_place(app: MemtuiApp, screen: BaseScreen[Any]) -> None:
    browser = app.browser
    choices = [
        Choice(place.label, place.selection, _about(browser, place.selection), place.memories)
        for place in browser.places
        if place.selection
    ]
    if (choice := await browser.app.ask(Picker("Go to", choices, by_name=True))) and await screen.may_leave():
        screen.discard_drafts()
        browser.go_to(choice.value)
        screen.place_changed()


def _about(browser: Browser, place: Selection) -> str:
    found = browser.app.attention.get(place) if place.project else None
    waits = f"{badge(found).plain.strip()} to decide · " if found and found.to_decide else ""
    return waits + tilde(place.project or "")


async def pick_filter(browser: Browser) -> None:
    engine, active = browser.engine, browser.listing.filters
    statuses: dict[str, tuple[str, ...]] = {
        "all": (),
        **{status: (status,) for status in RESTORABLE},
        "faulty index lines": FAULTY_LINES,
    }
    filters: list[tuple[str, str, Any]] = [
        *(("type", f"type: {kind}", kind) for kind in engine.catalog.types()),
        *(("scope", f"scope: {scope}", scope) for scope in SCOPES),
        *(("since", f"changed: {label}", seconds) for label, seconds in AGES.items()),
        *(("store", f"store: {name}", name) for name in engine.stores),
        *(("statuses", f"status: {label}", value) for label, value in statuses.items()),
    ]
    on = {label for label, _ in active.values()}
    agents = sorted(filter(None, engine.catalog.variety(*browser.listing.place.where())["agent"]))
    typed = TYPED_FILTERS | {f'agent:"{name}"' if " " in name else f"agent:{name}": "a subagent's" for name in agents}
    on |= {text for text in typed if f" {text} " in f" {browser.listing.query} "}
    choices = [Choice(text, ("", None), IS_ON if text in on else note) for text, note in typed.items()]
    choices += [Choice(label, (field, value), IS_ON if label in on else "") for field, label, value in filters]
    if (choice := await browser.app.ask(Picker("Filter", choices))) is None:
        return
    field, value = choice.value
    if not field:
        _toggle_typed(browser, choice.label)
    elif choice.label in on:
        del active[field]
    else:
        active[field] = choice.label, value
    browser.narrow()


def _toggle_typed(browser: Browser, text: str) -> None:
    query = f" {browser.listing.query.strip()} "
    query = (query.replace(f" {text} ", " ") if f" {text} " in query else query + text).strip()
    is_open = query.endswith(":")
    browser.set_query(query if is_open or not query else f"{query} ")
    if is_open:
        browser.action_search()


async def pick_order(browser: Browser) -> None:
    now = None if browser.listing.is_ranked else browser.listing.order
    choices = [
        Choice(order, order, "now: choose it to reverse" if order == now else note) for order, note in SORTS.items()
    ]
    if choice := await browser.app.ask(Picker("Sort by", choices)):
        browser.action_sort(choice.value)


async def open_memory(browser: Browser) -> None:
    page = Preview(browser.engine, "reading")
    page.call_after_refresh(page.follow, browser.current, browser.listing.terms, whole=True)
    if flow := await browser.app.ask(MemoryReader(tilde(browser.current.path), page)):
        marks, browser.marks = browser.marks, Marks()  # the key was pressed on this one memory
        try:
            await views.imported(f"flows.{flow}")(browser)
        finally:
            browser.marks = marks
            browser.reload()
            marks.take_vanished()  # if it took the last mark along, the user knows


async def show_versions(browser: Browser) -> None:
    from memtui.tui.screens.history import VersionsScreen

    await browser.app.ask(VersionsScreen(browser.current))


async def view_stored(browser: Browser) -> None:
    await show_stored(browser, browser.current)


async def show_stored(browser: Browser, memory: Memory) -> None:
    text = await asyncio.to_thread(browser.engine.stores[memory.store].surroundings, memory)
    await browser.app.ask(ReaderScreen(tilde(memory.path), stored_text(text, memory.body[:200] if memory.key else "")))


async def follow_link(browser: Browser) -> None:
    links = await asyncio.to_thread(related, browser.engine, browser.current)
    choices = [Choice(link.name, link.memory.id, link.relation) for link in links if link.memory]
    if not choices:
        raise MemtuiError(f"This memory links to no other. {keys.of('link')} adds a link.")
    if choice := await browser.app.ask(Picker("Follow", choices)):
        await visit(browser, choice.value)


async def visit(browser: Browser, memory_id: str) -> None:
    browser.trail.append(browser.current.id)
    browser.reveal(browser.engine.find(memory_id))


async def copy(browser: Browser) -> None:
    import pyperclip

    memories = browser.targets
    texts = {
        "body": "\n\n".join(memory.body or memory.description or memory.title for memory in memories),
        "path": "\n".join(memory.path for memory in memories),
        "id": " ".join(memory.id for memory in memories),
    }
    if choice := await browser.app.ask(
        Picker("Copy", [Choice(what, text, text[:200]) for what, text in texts.items()])
    ):
        # The terminal's way works over SSH, and the system's where a terminal ignores it.
        browser.app.copy_to_clipboard(choice.value)
        with suppress(pyperclip.PyperclipException, OSError):
            await asyncio.to_thread(pyperclip.copy, choice.value)
        browser.app.tell(f"Copied the {choice.label} ({counted(len(choice.value), 'character')}).")
