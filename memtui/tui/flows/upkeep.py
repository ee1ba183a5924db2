"""The other screens, projects, and what is turned on once."""

import asyncio
import os
import shlex
import shutil
import subprocess
from functools import partial

from memtui.config import CHOICES
from memtui.engine import named_projects
from memtui.engine.describe import tilde
from memtui.errors import MemtuiError
from memtui.tui.look import plain
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt, Question, Working
from memtui.tui.screens.journal import JournalScreen
from memtui.tui.screens.reading import Reader, help_page
from memtui.tui.screens.trash import TrashScreen
from memtui.tui.widgets.page import Page


async def leave(browser: Browser) -> None:
    browser.app.exit()


async def show_help(browser: Browser) -> None:
    await browser.app.ask(Reader("Keys", Page(help_page())))


async def show_trash(browser: Browser) -> None:
    await browser.app.ask(TrashScreen(await asyncio.to_thread(browser.engine.trash)))


async def show_journal(browser: Browser) -> None:
    await browser.app.ask(JournalScreen(browser.engine.journal.operations()))


async def switch_theme(browser: Browser) -> None:
    browser.app.action_toggle_dark()


async def switch_layout(browser: Browser) -> None:
    layouts, old = CHOICES["layout"], browser.engine.settings.layout
    new = layouts[(layouts.index(old) + 1) % len(layouts)]
    browser.engine.save_setting("layout", new)
    browser.remove_class(f"layout-{old}").add_class(f"layout-{new}")
    browser.set_focus(browser.rows)
    browser.app.tell(f"Preview: {new}", seconds=2)


async def enable_meaning(browser: Browser) -> None:
    app, finder = browser.app, browser.engine.finder
    if finder.semantic:
        raise MemtuiError("Search by meaning is on already.")
    explanation = (
        "Finds memories that say the same in other words. A small model is fetched once from Hugging Face, "
        "and then runs on this machine: your memories and searches are sent nowhere."
    )
    if await app.ask(Question("Search by meaning", explanation, "Turn on")):
        working = Working("Fetching the model")

        def progress(step: str, done: int, total: int) -> None:
            if working.cancelled:
                raise MemtuiError("Cancelled. Search by meaning stays off.")
            working.progress(step, done, total)

        await working.during(app, partial(finder.enable_meaning, progress))
        app.catch_up()
        app.tell("Search by meaning is on. It takes in your memories in the background.")


async def run_follow_up(browser: Browser) -> None:
    app = browser.app
    if not app.follow_ups:
        raise MemtuiError("No store's own index is waiting to be updated.")
    reason, command, folder = app.follow_ups[0]
    if not await app.ask(
        Question("Run this?", plain(f"{reason}\n\nIn {tilde(folder)}:\n{shlex.join(command)}"), "Run")
    ):
        return
    if (program := shutil.which(command[0])) is None:
        raise MemtuiError(f"{command[0]} is not installed here. Its own plugin will catch up at the next session.")
    app.show_activity(f"running {command[0]}")
    run = partial(subprocess.run, [program, *command[1:]], cwd=folder, input="", capture_output=True, errors="replace")
    try:
        result = await asyncio.to_thread(run)
    finally:
        app.show_activity("")
    if result.returncode:
        raise MemtuiError(f"{command[0]} failed, though your change is saved: {result.stderr[-2000:]}")
    app.follow_ups.pop(0)
    app.tell(f"{command[0]} is up to date.")


async def manage_projects(browser: Browser) -> None:
    app, engine = browser.app, browser.engine
    choices: list[Choice[tuple[str, str]]] = []
    for entry in await asyncio.to_thread(named_projects.projects, engine):
        if not os.path.isdir(entry.project):
            choices.append(Choice(f"Assign {entry.project}", ("assign", entry.project), "it has no known folder"))
        for name, store in entry.names.items():
            choices += [
                Choice(f"{verb.title()} {name}", (verb, name), engine.stores[store].label)
                for verb in ("rename", "delete")
            ]
    in_use = {shelf.store for shelf in engine.catalog.shelves()}
    choices += [
        Choice("Create a project", ("create", s.name), s.label)
        for s in engine.stores.values()
        if s.names_projects and s.name in in_use
    ]
    if not choices:
        raise MemtuiError("Every project has its folder, and no store here keeps a list of projects.")
    if (choice := await app.ask(Picker("Projects", choices))) is None:
        return
    action, name = choice.value
    explanation, value = {
        "assign": ("The folder that these memories belong to:", tilde(engine.here)),
        "create": ("Its name:", ""),
        "rename": ("Its new name:", name),
        "delete": ("This deletes its memories too, and can be undone. Type its exact name:", ""),
    }[action]
    if answer := await app.ask(Prompt(choice.label, explanation, value)):
        summary = f"Create project '{answer}'" if action == "create" else f"{action.title()} project '{name}'"
        await app.change(summary, lambda plan: getattr(named_projects, action)(engine, plan, name, answer))
