"""Creating, editing and renaming."""

from typing import Any

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import SuspendNotSupported

from memtui.changes.editor import EditConflict
from memtui.changes.transfer import Destination
from memtui.engine.describe import named, project_name, tilde
from memtui.engine.drafts import Draft, editor_command
from memtui.errors import Conflict, MemtuiError, Unsupported
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.tui.look import message, plain
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question
from memtui.tui.screens.form import Form
from memtui.tui.widgets.diff import compared

FORM_FIELDS = ("name", "description", "type", "tags", "body", "index_line")


def destinations(browser: Browser, projects: list[str]) -> list[Choice[Destination]]:
    """Where a memory can go: Claude Code, and each other store that is in use on this machine."""
    engine = browser.engine
    in_use = {"claude", *(shelf.store for shelf in engine.catalog.shelves())}
    stores = [store for name, store in engine.stores.items() if name in in_use]
    wheres = [("project", project) for project in projects]
    return [
        Choice(
            f"{project_name(project) if project else 'User scope'} · {store.label}",
            Destination(store.name, scope, project),
            tilde(project) if project else "every project",
        )
        for scope, project in (*wheres[:1], ("user", None), *wheres[1:])
        for store in stores
        if scope in store.scopes
    ]


async def new(browser: Browser, draft: Fields | None = None) -> bool:
    engine, place = browser.engine, browser.listing.place
    choices = destinations(browser, [place.project or engine.here])
    choices.sort(key=lambda c: (place.scope not in (None, c.value.scope), place.store not in (None, c.value.store)))
    if (choice := await browser.app.ask(Picker("New memory in", choices))) is None:
        return False
    store = engine.stores[choice.value.store]
    kind = "project" if "project" in store.types else next(iter(store.types), None)
    typed = draft or Fields()
    kind = typed.type if typed.type in store.types else kind
    tags = (typed.tags or ()) if "tags" in store.holds else None
    start = Fields(typed.name or "", typed.description or "", kind, tags, typed.body or "")

    async def save(form: Form, fields: Fields) -> bool:
        outcome = await browser.app.change(
            f"Add '{fields.name}'", lambda plan: engine.editor.create(plan, *choice.value, fields)
        )
        if outcome:
            browser.reveal(outcome.result)
        return True

    return bool(await browser.app.ask(Form(f"New memory in {choice.label}", start, store.types, save, focus="name")))


def _changeable(browser: Browser) -> tuple[Memory, frozenset[str]]:
    memory = browser.current
    browser.engine.editor.current(Plan(browser.engine.state), memory)  # says why not, before any typing
    return memory, browser.engine.stores[memory.store].editable(memory)


async def edit(browser: Browser, draft: Fields | None = None, seen: Memory | None = None) -> None:
    memory, editable = (seen, browser.engine.stores[seen.store].editable(seen)) if seen else _changeable(browser)
    start: dict[str, Any] = {f: getattr(memory, f) or (() if f == "tags" else "") for f in FORM_FIELDS if f in editable}
    base = memory

    async def save(form: Form, fields: Fields) -> bool:
        nonlocal base
        try:
            await _save(browser, base, fields)
        except EditConflict as conflict:
            theirs = conflict.theirs
            answer = await browser.app.ask(_both_versions(conflict, fields))
            if answer == "Save mine":
                await _save(browser, theirs, _touched(base, fields))
                return True
            if answer:
                if theirs.body != base.body:
                    form.body.insert(f"\n\n--- The other version ---\n\n{plain(theirs.body)}", form.body.document.end)
                base = base._replace(body=theirs.body)
            return False
        except Conflict as conflict:
            question = Question("It is no longer there", message(str(conflict)), "Save as new", cancel="Keep editing")
            return bool(await browser.app.ask(question)) and await new(browser, fields)
        return True

    shown = Fields(**(start | (draft.given() if draft else {})))
    types = browser.engine.stores[memory.store].types
    await browser.app.ask(Form(f"Edit {memory.title}", shown, types, save, typed=draft is not None))


async def _save(browser: Browser, seen: Memory, fields: Fields, verb: str = "Edit") -> None:
    await browser.app.change(f"{verb} {named([seen])}", lambda plan: browser.engine.editor.edit(plan, seen, fields))


def _touched(seen: Memory, fields: Fields) -> Fields:
    return Fields(
        **{name: value for name, value in fields.given().items() if value != (getattr(seen, name) or type(value)())}
    )


def _both_versions(conflict: EditConflict, mine: Fields) -> Question:
    table = Table("Theirs", "Yours", box=None, expand=True, pad_edge=False, header_style="bold")
    for column in table.columns:
        column.ratio, column.overflow = 1, "fold"
    theirs, ours = (_as_text(getattr(side, conflict.field)) for side in (conflict.theirs, mine))
    table.add_row(*compared(theirs, ours))
    answers = ("Edit both", "Save mine") if conflict.field == "body" else ("Save mine",)
    return Question(
        "Changed by someone else", Group(message(str(conflict)), Text(), table), *answers, cancel="Keep editing"
    )


def _as_text(value: str | tuple[str, ...] | None) -> str:
    return ", ".join(value) if isinstance(value, tuple) else value or ""


async def edit_outside(browser: Browser) -> None:
    memory, editable = _changeable(browser)
    command = editor_command(browser.engine.settings)
    draft = Draft(memory, editable, browser.engine.folders.data)
    while True:
        fields = None
        try:
            fields = _run_editor(browser, draft, command)
            await _save(browser, memory, fields or Fields())
        except SuspendNotSupported:
            await edit(browser)
        except Conflict as conflict:
            await browser.app.ask(
                Question("Changed by someone else", message(f"{conflict} Your text opens in the form."), cancel="Go on")
            )
            await edit(browser, fields, memory)
        except MemtuiError as error:
            if not draft.changed:
                draft.discard()
                raise
            question = Question("Not saved", message(str(error)), "Edit again", cancel="Leave it")
            if await browser.app.ask(question):
                continue
            raise MemtuiError(f"Your text is in {draft.path}") from None
        draft.discard()
        return


def _run_editor(browser: Browser, draft: Draft, command: list[str]) -> Fields | None:
    with browser.app.suspend():
        try:
            return draft.edit(command)
        except MemtuiError as error:  # the app would stay suspended if this left the block
            failure = error
    raise failure


async def rename(browser: Browser) -> None:
    memory, editable = _changeable(browser)
    if "name" not in editable:
        raise Unsupported("This entry has no name of its own, only text to edit.")
    name = await browser.app.ask(
        Prompt("Rename", "Index lines and links to it are repaired.", memory.name or memory.title)
    )
    if name is not None:
        await _save(browser, memory, Fields(name=name), "Rename")
