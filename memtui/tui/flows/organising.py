"""Trash, undo, pins, types, links, moves and archives."""

import asyncio
from functools import partial
from typing import Any

from memtui.changes.journal import PEOPLE, Operation
from memtui.changes.trash import Trashed
from memtui.engine import Engine, operations
from memtui.engine.describe import age, named, quoted
from memtui.engine.links import FAULTY_LINES
from memtui.engine.operations import Request
from memtui.errors import Conflict, MemtuiError
from memtui.memory import PREDICATES, RESTORABLE, Link, MemoryKind
from memtui.search.selection import Selection
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Question, plan_view
from memtui.tui.styles import message

IS_LINKED = "linked: choose it to remove"


async def change_targets(browser: Browser, request: Request[Any], *, ask: bool | None = None) -> None:
    """Apply a request for the marked memories. One just changes, since it can be undone. Several are shown first."""
    asks = len(browser.targets) > 1 if ask is None else ask
    verb = request.summary.partition(" ")[0]
    if await browser.app.change(*request, confirm=verb if asks else ""):
        browser.marks.clear()
        browser.reload()


async def trash(browser: Browser) -> None:
    await change_targets(browser, operations.trash(browser.engine, browser.targets))


async def undo(browser: Browser, operation_id: str | None = None) -> None:
    app, reverse = browser.app, partial(browser.engine.undo, operation_id)
    if not operation_id and (surprise := await asyncio.to_thread(_surprise, browser.engine, browser.listing.place)):
        operation, why = surprise
        if not await app.ask(Question("Undo this?", message(f"{operation.summary}\n\n{why}"), "Undo")):
            return
        reverse = partial(browser.engine.undo, operation.id)
    try:
        outcome = await app.write(reverse)
    except Conflict:
        rest = (await app.write(partial(reverse, dry_run=True, skip_conflicts=True))).plan
        if rest.empty:
            raise
        if not await app.ask(Question("Part of it was changed since. Undo the rest?", plan_view(rest), "Undo")):
            return
        outcome = await app.write(partial(reverse, skip_conflicts=True))
    if outcome.result is None:
        raise MemtuiError("That is undone already." if operation_id else "Nothing to undo.")
    await app.changed(outcome.plan, undoable=False)


def _surprise(engine: Engine, place: Selection) -> tuple[Operation, str] | None:
    """Return what an undo would reverse, with the reason, if that may not be what the user has in mind."""
    journal, operations = engine.journal, engine.journal.operations()
    if (operation := journal.to_undo(None, operations)) is None:
        return None
    when = f"You made this change {age(operation.time, short=False)}"
    last_undone = next(other for other in operations if other.actor in PEOPLE).undoes
    if last_undone and int(last_undone) < int(operation.id):
        return operation, f"{when}. To take back the undo that followed, revert that in Activity."
    if not place.project or journal.touches(operation.id, engine.places(place)):
        return None
    is_elsewhere = journal.touches(operation.id, engine.places(Selection()))
    return (operation, f"{when}, in another project.") if is_elsewhere else None


async def pin(browser: Browser) -> None:
    pinned = not all(memory.pinned for memory in browser.targets)
    await change_targets(browser, operations.pin(browser.engine, browser.targets, pinned=pinned), ask=False)


async def retype(browser: Browser) -> None:
    stores, targets = browser.engine.stores, browser.targets
    memories = [memory for memory in targets if "type" in stores[memory.store].editable(memory)]
    if not memories:
        raise MemtuiError("None of these has a type to change." if targets[1:] else "This entry has no type to change.")
    offered = [stores[name].types for name in dict.fromkeys(memory.store for memory in memories)]
    now = {memory.type for memory in memories}
    kinds = [kind for kind in offered[0] if all(kind in others for others in offered)]
    if not kinds:
        raise MemtuiError("Their stores have no type in common. Mark the memories of one store.")
    choices = [Choice(kind, kind, "now" if {kind} == now else "") for kind in kinds]
    if choice := await browser.app.ask(Picker(f"Type of {named(memories)}", choices)):
        await change_targets(browser, operations.retype(browser.engine, memories, choice.value))


async def archive(browser: Browser) -> None:
    engine, memories = browser.engine, browser.targets
    if all(memory.status in RESTORABLE for memory in memories):
        await change_targets(browser, operations.restore(engine, [Trashed(m, m.modified) for m in memories]))
    else:
        await change_targets(browser, operations.archive(engine, memories))


async def park(browser: Browser) -> None:
    parked = not all(memory.parked for memory in browser.targets)
    await change_targets(browser, operations.park(browser.engine, browser.targets, parked=parked))


async def link(browser: Browser) -> None:
    engine, sources = browser.engine, browser.targets
    if len({source.project for source in sources}) > 1:
        raise MemtuiError("A link joins memories of one project, and those that are marked are in several.")
    neighbours, own = await asyncio.to_thread(engine.catalog.neighbours, sources[0].project), {m.id for m in sources}
    others = [
        m for m in neighbours if m.id not in own and m.status not in FAULTY_LINES and m.kind != MemoryKind.UNREADABLE
    ]
    if not others:
        raise MemtuiError("A link joins two memories of one project, and there is no other.")
    choices = [Choice(memory.title, memory, memory.description or "") for memory in others]
    linked = {kept.target for source in sources for kept in source.links}
    choices.sort(key=lambda choice: (choice.value.id not in linked, choice.label.casefold()))
    if (chosen := await browser.app.ask(Picker(f"Link {named(sources)} to", choices))) is None:
        return
    target = chosen.value
    present = {kind for kind in PREDICATES if all(Link(kind, target.id) in source.links for source in sources)}
    kinds = [Choice(p.lower().replace("_", " "), p, IS_LINKED if p in present else "") for p in PREDICATES]
    if kind := await browser.app.ask(Picker(f"How does it relate to {quoted(target.title, 40)}?", kinds)):
        request = operations.link(engine, sources, kind.value, target, present=kind.value not in present)
        await change_targets(browser, request, ask=False)


async def move(browser: Browser) -> None:
    from memtui.tui.flows.editing import destinations

    memories = browser.targets
    own = memories[0].project or browser.engine.here
    projects = dict.fromkeys(
        [own, *(p.selection.project for p in browser.places if p.selection and p.selection.project)]
    )
    verbs = [Choice("Move", False, "the original goes to the trash"), Choice("Copy", True, "the original stays")]
    if (verb := await browser.app.ask(Picker(named(memories), verbs))) is None:
        return
    now = {(memory.store, memory.scope, memory.project) for memory in memories}
    elsewhere = [choice for choice in destinations(browser, list(projects)) if {choice.value} != now]
    if to := await browser.app.ask(Picker(f"{verb.label} to", elsewhere)):
        request = operations.transfer(browser.engine, memories, to.value, keep=verb.value)
        await change_targets(browser, request, ask=True)
