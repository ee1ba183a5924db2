"""Creating, editing and renaming."""

import asyncio
from collections.abc import Awaitable, Callable

from rich.console import Group
from rich.table import Table
from rich.text import Text
from textual.app import SuspendNotSupported

from memtui.changes.editor import EditConflict
from memtui.changes.transfer import Destination, nearest_type
from memtui.engine import Engine, external_editor, operations
from memtui.engine.core import Outcome
from memtui.engine.describe import age, named, project_name, tilde
from memtui.engine.drafts import BLANK, Draft, Subject, kept_for, subject_of
from memtui.engine.exposure import exposure
from memtui.errors import EXPECTED, Conflict, MemtuiError, Unsupported
from memtui.memory import Fields, Memory, Scope
from memtui.plan import Plan
from memtui.stores.markdown_folder.store import MarkdownFolderStore
from memtui.tui import keys
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question
from memtui.tui.screens.form import Form
from memtui.tui.styles import message, plain
from memtui.tui.widgets.diff import compared


def destinations(browser: Browser, projects: list[str]) -> list[Choice[Destination]]:
    """Return where a memory can go: Claude Code, and each other store that is in use on this machine."""
    engine = browser.engine
    in_use = {"claude", *(collection.store for collection in engine.catalog.collections())}
    stores = [store for name, store in engine.stores.items() if name in in_use]
    wheres = [(Scope.PROJECT, project) for project in projects]
    return [
        Choice(
            f"{project_name(project) if project else 'User scope'} · {store.label}",
            Destination(store.name, scope, project),
            tilde(project) if project else "every project",
        )
        for scope, project in (*wheres[:1], (Scope.USER, None), *wheres[1:])
        for store in stores
        if scope in store.scopes and (not isinstance(store, MarkdownFolderStore) or store.new_collection(project))
    ]


async def new(browser: Browser) -> None:
    await save_as_new(browser, Subject("", BLANK))


async def save_as_new(browser: Browser, old: Subject, typed: Fields | None = None, draft: Draft | None = None) -> bool:
    """Add a memory, starting from fields that were typed for another subject. True if it was saved."""
    engine, place = browser.engine, browser.listing.place
    if old.memory:  # it may have been marked since the typing began
        trashed = [item.memory for item in await asyncio.to_thread(engine.trash) if item.memory.id == old.memory]
        old = old.based_on(*browser.listing.with_ids([old.memory]), *trashed)
    meant = old.destination or old.source
    choices = destinations(browser, [(meant and meant.project) or place.project or engine.here])
    if old.sensitive:
        choices = [choice for choice in choices if _takes_sensitive(engine, choice.value)]
    title = "New sensitive memory in" if old.sensitive else "New memory in"
    store_name, scope = (meant.store, meant.scope) if meant else (place.store, place.scope)
    choices.sort(key=lambda c: (scope not in (None, c.value.scope), store_name not in (None, c.value.store)))
    if (choice := await browser.app.ask(Picker(title, choices))) is None:
        return False
    store = engine.stores[choice.value.store]
    kind = "project" if "project" in store.types else next(iter(store.types), None)
    blank = Fields("", "", kind, () if "tags" in store.holds else None, "")
    if typed:
        kind = typed.type if typed.type in store.types else kind
        tags = None if blank.tags is None else typed.tags or ()
        typed = Fields(typed.name or "", typed.description or "", kind, tags, typed.body or "")
    heading = f"{title} {choice.label}"
    subject = Subject(heading, blank, destination=choice.value, sensitive=old.sensitive, source=old.source)
    draft = draft or Draft(engine.folders.data, subject)
    draft.subject = subject

    async def save(form: Form, fields: Fields) -> bool:
        request = operations.add(engine, choice.value, fields, sensitive=old.sensitive, source=old.source)
        asks = old.source and exposure(engine, old.source, choice.value)
        outcome = await browser.app.change(*request, confirm="Save" if asks else "")
        if outcome:
            browser.reveal(outcome.result)
        return outcome is not None

    return bool(await browser.app.ask(Form(heading, draft, store.types, save, focus="name", typed=typed)))


def _takes_sensitive(engine: Engine, to: Destination) -> bool:
    """Return whether a new memory there can be marked sensitive, by a trial that writes nothing."""
    trial = Fields("memtui trial", "A trial", nearest_type(engine.stores[to.store], None), body="A trial.")
    try:
        engine.editor.create(Plan(engine.state), *to, trial, sensitive=True)
    except EXPECTED:
        return False
    return True


async def _in_turn(browser: Browser, change: Callable[[Browser, Memory], Awaitable[object]]) -> None:
    """Change each marked memory, else the one under the cursor. Cancelling stops, and leaves the rest marked."""
    for name in [memory.id for memory in browser.targets]:
        for memory in browser.listing.with_ids([name]):  # as the last change left it
            if not await change(browser, memory):
                return
        if name in browser.marks:
            browser.marks.remove(name)
            browser.reload()


def _require_changeable(browser: Browser, memory: Memory) -> None:
    browser.engine.editor.current(Plan(browser.engine.state), memory)  # says why not, before any typing


async def edit(browser: Browser) -> None:
    await _in_turn(browser, edit_one)


async def edit_one(browser: Browser, memory: Memory) -> Outcome[Memory] | None:
    """Open a memory in the form, and return what saving it did."""
    _require_changeable(browser, memory)
    draft = kept_for(browser.engine.folders.data, memory.id)
    return await edit_in_form(browser, memory, None if draft and draft.recovery_files else draft)


async def edit_in_form(browser: Browser, memory: Memory, kept: Draft | None) -> Outcome[Memory] | None:
    store = browser.engine.stores[memory.store]
    draft = kept or Draft(browser.engine.folders.data, subject_of(memory, store.editable(memory)))
    base = draft.base(memory, store.editable(memory))
    saved = None

    async def save(form: Form, fields: Fields) -> bool:
        nonlocal base, saved
        try:
            saved = await _save(browser, base, fields)
        except EditConflict as conflict:
            theirs = conflict.theirs
            answer = await browser.app.ask(_both_versions(conflict, fields))
            if answer == "Save mine":
                saved = await _save(browser, theirs, _touched(base, fields))
                return True
            if answer:
                if theirs.body != base.body:
                    form.body.insert(f"\n\n--- The other version ---\n\n{plain(theirs.body)}", form.body.document.end)
                base = base._replace(body=theirs.body)
                draft.subject = subject_of(base, store.editable(base))
            return False
        except Conflict as conflict:
            question = Question("It is no longer there", message(str(conflict)), "Save as new", cancel="Keep editing")
            return bool(await browser.app.ask(question)) and await save_as_new(
                browser, draft.subject.based_on(memory), fields
            )
        return True

    await browser.app.ask(Form(f"Edit {memory.title}", draft, store.types, save))
    return saved


async def _save(browser: Browser, seen: Memory, fields: Fields, verb: str = "Edit") -> Outcome[Memory] | None:
    return await browser.app.change(f"{verb} {named([seen])}", operations.edit(browser.engine, seen, fields).stage)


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
    await _in_turn(browser, _edit_outside)


async def _edit_outside(browser: Browser, memory: Memory) -> bool:
    _require_changeable(browser, memory)
    draft = kept_for(browser.engine.folders.data, memory.id)
    if draft:
        offer = f"You left an unsaved draft of this memory {age(draft.modified, short=False)}. It stays either way."
        answer = await browser.app.ask(Question("Continue your draft?", message(offer), "Continue", "Start afresh"))
        if answer is None:
            return False
        draft = draft if answer == "Continue" else None
    await edit_in_editor(browser, memory, draft)
    return True


async def edit_in_editor(browser: Browser, memory: Memory, kept: Draft | None) -> None:
    engine = browser.engine
    command = external_editor.editor_command(engine.settings)
    editable = engine.stores[memory.store].editable(memory)
    draft = kept or Draft(engine.folders.data, subject_of(memory, editable))
    draft.claim()
    try:
        if not kept:
            draft.write()
        seen = draft.base(memory, editable)
        while await _edit_once(browser, seen, draft, command):
            pass
    except SuspendNotSupported:
        await edit_in_form(browser, memory, draft)
    except Conflict as conflict:
        await browser.app.ask(
            Question("Changed by someone else", message(f"{conflict} Your text opens in the form."), cancel="Go on")
        )
        await edit_in_form(browser, memory, draft)
    finally:
        draft.release()


async def _edit_once(browser: Browser, seen: Memory, draft: Draft, command: list[str]) -> bool:
    """Run the editor and save. True if that failed, and the user wants another go."""
    try:
        await _save(browser, seen, _run_editor(browser, draft, command))
    except Conflict:
        raise
    except EXPECTED as error:
        if not draft.changed:
            draft.finish()
            raise
        if await browser.app.ask(Question("Not saved", message(str(error)), "Edit again", cancel="Leave it")):
            return True
        raise MemtuiError(f"Your text is kept as a draft: {keys.of('drafts')} opens it.") from None
    draft.finish()
    return False


def _run_editor(browser: Browser, draft: Draft, command: list[str]) -> Fields:
    with browser.app.suspend():
        try:
            return external_editor.edit(draft, command)
        except Exception as error:  # the app would stay suspended if this left the block
            failure = error
    raise failure


async def rename(browser: Browser) -> None:
    await _in_turn(browser, _rename)


async def _rename(browser: Browser, memory: Memory) -> bool:
    _require_changeable(browser, memory)
    if "name" not in browser.engine.stores[memory.store].editable(memory):
        raise Unsupported("This entry has no name of its own, only text to edit.")
    name = await browser.app.ask(
        Prompt("Rename", "Index lines and links to it are repaired.", memory.name or memory.title)
    )
    if name is not None:
        await _save(browser, memory, Fields(name=name), "Rename")
    return name is not None
