"""Assigning a folder to a project, and the lists of projects that some stores keep."""

import asyncio
import os

from memtui.engine import operations, project_management
from memtui.engine.describe import tilde
from memtui.errors import MemtuiError
from memtui.search.selection import Selection
from memtui.stores.abilities import NamedProjects
from memtui.tui.screens.browser import Browser
from memtui.tui.screens.dialogs import Choice, Picker, Prompt


async def manage_projects(browser: Browser) -> None:
    app, engine = browser.app, browser.engine
    choices: list[Choice[tuple[str, str]]] = []
    for entry in await asyncio.to_thread(project_management.projects, engine):
        if not os.path.isdir(entry.project):
            choices.append(
                Choice(f"Assign {tilde(entry.project)}", ("assign", entry.project), "it has no known folder")
            )
        for name, store in entry.names.items():
            choices += [
                Choice(f"{verb.title()} {name}", (verb, name), engine.stores[store].label)
                for verb in ("rename", "delete")
            ]
    in_use = {collection.store for collection in engine.catalog.collections()}
    choices += [
        Choice("Create a project", ("create", s.name), s.label)
        for s in engine.stores.values()
        if isinstance(s, NamedProjects) and s.name in in_use
    ]
    if not choices:
        raise MemtuiError("Every project has its folder, and no store here keeps a list of projects.")
    if (choice := await app.ask(Picker("Projects", choices))) is None:
        return
    action, name = choice.value
    operation, explanation, value = {
        "assign": (operations.assign_project, "The folder that these memories belong to:", tilde(engine.here)),
        "create": (operations.create_project, "Its name:", ""),
        "rename": (operations.rename_project, "Its new name:", name),
        "delete": (
            operations.delete_project,
            "This deletes its memories too, and can be undone. Type its exact name:",
            "",
        ),
    }[action]
    if answer := await app.ask(Prompt(choice.label, explanation, value)):
        await app.change(*operation(engine, name, answer))
        if not any(place.memories for place in browser.places if place.selection == app.place) and action != "create":
            browser.go_to(Selection())  # the project that was shown has another name now, or is gone
