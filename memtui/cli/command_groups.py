"""The commands by task, for `memtui --help` and the manual. Each is on exactly one line."""

TASKS = {
    "Look": {
        "list, search, show": "list memories, find them, print one",
        "source, use": "where a memory came from; how it is used",
        "loads, context": "what an agent loads; what memtui gives it",
    },
    "Change": {
        "add, edit": "save a new memory, or change one",
        "move, copy": "to another project, scope or store",
        "pin, unpin, link, unlink": "keep dreams off a memory; relate two",
    },
    "Clean up": {
        "doctor": "find what is wrong, and fix it",
        "dream, extract": "consolidate memory; learn from conversations",
        "review": "accept or reject what those propose",
        "park, unpark": "make room in a full index",
        "archive, rm": "take memories out of use, or trash them",
        "promote": "move them to CLAUDE.md, AGENTS.md or rules",
    },
    "Go back": {
        "activity, history": "what agents changed; one memory's versions",
        "log, undo": "list memtui's own changes, reverse one",
        "trash, restore, purge": "list the trash, bring back, erase for good",
    },
    "Set up": {
        "status, project": "stores, settings and last runs; projects",
        "install, uninstall": "wire an agent up to memtui, or reverse that",
        "sync, export, import": "share memory between machines; back it up",
        "mcp, hook, watch": "serve agents, and keep up in the background",
        "index, completion": "refresh the cache; complete in your shell",
        "evaluate": "score a model on a labelled folder",
    },
}
OPENING = """\
usage: memtui [--demo | --project DIR]   open the app; --demo on a sample home
       memtui COMMAND [--help] ...       run a command, or read about it
See, search, fix and consolidate what coding agents remember.
"""
CLOSING = "Also: --version, and --run-dream and --run-extract for dream and extract."


def commands_of(task: str) -> list[str]:
    return [name for names in TASKS[task] for name in names.split(", ")]


def overview() -> str:
    """Return the text of `memtui --help`."""
    lines = [
        f"{'' if number else task:<10}{names:<26}{purpose}"
        for task, rows in TASKS.items()
        for number, (names, purpose) in enumerate(rows.items())
    ]
    return "\n".join([OPENING, *lines, "", CLOSING, ""])
