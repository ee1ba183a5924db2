"""Trash, undo, pins, links, moves and archives."""

import asyncio
from collections.abc import Callable
from functools import partial

from memtui.changes.transfer import transfer
from memtui.changes.trash import Trashed
from memtui.engine.describe import named, quoted
from memtui.engine.links import FAULTY_LINES
from memtui.errors import Conflict, MemtuiError
from memtui.memory import PREDICATES, RESTORABLE, Fields, Memory
from memtui.plan import Plan
from memtui.stores.parking import set_parked
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Question, plan_view


async def _each(
    browser: Browser, verb: str, step: Callable[[Plan, Memory], object], suffix: str = "", *, ask: bool | None = None
) -> None:
    memories = browser.targets
    await _together(browser, verb, lambda plan: [step(plan, memory) for memory in memories], suffix, ask=ask)


async def _together(
    browser: Browser, verb: str, stage: Callable[[Plan], object], suffix: str = "", *, ask: bool | None = None
) -> None:
    """One memory just changes, since it can be undone. Several are shown first."""
    memories = browser.targets
    confirm = verb if (len(memories) > 1 if ask is None else ask) else ""
    summary = f"{verb} {named(memories)}{suffix}"
    if await browser.app.change(summary, stage, confirm=confirm):
        browser.marks.clear()
        browser.reload()


async def trash(browser: Browser) -> None:
    await _each(browser, "Trash", browser.engine.editor.trash)


async def undo(browser: Browser, operation_id: str | None = None) -> None:
    app, reverse = browser.app, partial(browser.engine.undo, operation_id)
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


async def pin(browser: Browser) -> None:
    pinned = not all(memory.pinned for memory in browser.targets)
    edit = browser.engine.editor.edit
    await _each(browser, "Pin" if pinned else "Unpin", lambda plan, m: edit(plan, m, Fields(pinned=pinned)), ask=False)


async def archive(browser: Browser) -> None:
    editor, memories = browser.engine.editor, browser.targets
    if all(memory.status in RESTORABLE for memory in memories):
        items = [Trashed(memory, memory.modified) for memory in memories]
        await _together(browser, "Restore", lambda plan: editor.restore_all(plan, items))
    else:
        await _together(browser, "Archive", lambda plan: editor.archive_all(plan, memories))


async def park(browser: Browser) -> None:
    stores, memories = browser.engine.stores, browser.targets
    parked = not all(memory.parked for memory in memories)
    await _together(browser, "Park" if parked else "Unpark", lambda plan: set_parked(plan, stores, memories, parked))


async def link(browser: Browser) -> None:
    engine, source = browser.engine, browser.current
    neighbours = await asyncio.to_thread(engine.catalog.neighbours, source.project)
    others = [m for m in neighbours if m.id != source.id and m.status not in FAULTY_LINES and m.kind != "unreadable"]
    if not others:
        raise MemtuiError("A link joins two memories of one project, and this one is alone.")
    choices = [Choice(memory.title, memory, memory.description or "") for memory in others]
    linked = {kept.target for kept in source.links}
    choices.sort(key=lambda choice: (choice.value.id not in linked, choice.label.casefold()))
    if (chosen := await browser.app.ask(Picker(f"Link {quoted(source.title, 40)} to", choices))) is None:
        return
    target = chosen.value
    present = {kept.predicate for kept in source.links if kept.target == target.id}
    kinds = [Choice(p.lower().replace("_", " "), p, "linked: choose it to remove" * (p in present)) for p in PREDICATES]
    if kind := await browser.app.ask(Picker(f"How does it relate to {quoted(target.title, 40)}?", kinds)):
        adding = kind.value not in present
        await browser.app.change(
            f"{'Link' if adding else 'Unlink'} {named([source])} {kind.label} {named([target])}",
            lambda plan: engine.editor.link(plan, source, kind.value, target, adding),
        )


async def move(browser: Browser) -> None:
    from memtui.tui.flows.editing import destinations

    own = browser.targets[0].project or browser.engine.here
    projects = dict.fromkeys(
        [own, *(p.selection.project for p in browser.places if p.selection and p.selection.project)]
    )
    verbs = [Choice("Move", False, "the original goes to the trash"), Choice("Copy", True, "the original stays")]
    if (verb := await browser.app.ask(Picker(named(browser.targets), verbs))) is None:
        return
    now = {(memory.store, memory.scope, memory.project) for memory in browser.targets}
    elsewhere = [choice for choice in destinations(browser, list(projects)) if {choice.value} != now]
    if to := await browser.app.ask(Picker(f"{verb.label} to", elsewhere)):
        await _each(
            browser,
            verb.label,
            lambda plan, memory: transfer(browser.engine.editor, plan, memory, to.value, keep=verb.value),
            f" to {to.label}",
            ask=True,
        )
