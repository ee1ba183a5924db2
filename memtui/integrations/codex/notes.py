"""Notes: the files through which Codex takes additions and corrections at its next consolidation."""

import os
import re
import time

from memtui.errors import Unsupported
from memtui.integrations.codex.files import NOTES, PAIRED
from memtui.memory import Fields, Memory
from memtui.plan import Plan
from memtui.stores.folder import free_path
from memtui.stores.sections import TOP
from memtui.text import one_line


def add(plan: Plan, root: str, home: str | None, fields: Fields) -> str:
    """Stage a note and return its path. Codex scopes memories by the `cwd` that they mention."""
    if home and ("\n" in home or "\r" in home):
        raise Unsupported("A note cannot name a project whose path holds a line break.")
    name = one_line(fields.name or "")
    slug = re.sub("[^a-z0-9]+", "-", name.lower())[:60].strip("-") or "note"
    file_name = f"{time.strftime('%Y-%m-%dT%H-%M-%S', time.gmtime())}-{slug}.md"
    path = free_path(plan, os.path.join(root, *NOTES.split("/"), file_name))
    project = home and f"{'cwd' if os.path.isabs(home) else 'project'}: {home}"
    description = None if fields.description in (fields.name, fields.body) else fields.description
    plan.write(path, "\n\n".join(filter(None, (project, f"# {name}", description, fields.body))) + "\n")
    return path


def of_edit(plan: Plan, old: Memory, new: Memory) -> None:
    """Stage a note that asks Codex to keep an edit."""
    known = set(old.body.split("\n"))
    added = "\n".join(f"> {line}" for line in new.body.split("\n") if line.strip() and line not in known)
    text = "is right as it now stands. Do not bring back what the edit took out."
    _pair(plan, new, "Correction", text + (added and f" Keep these lines:\n\n{added}"))


def of_removal(plan: Plan, memory: Memory, successor: Memory | None) -> str:
    """Stage a note that asks Codex not to rebuild a removed entry, and return its path."""
    if successor:
        return _pair(plan, memory, "Replaced", f"gave way to '{successor.title}'. Do not rebuild it.")
    return _pair(plan, memory, "Forget", "was removed on purpose. Do not rebuild it from earlier threads.")


def _pair(plan: Plan, memory: Memory, verb: str, text: str) -> str:
    """Stage the note that goes with a change, and return its path.

    A note names the entry by its heading and never repeats removed text, which may be a secret.
    """
    file = os.path.basename(memory.path)
    plan.note(f"Codex may rewrite {file} when it next consolidates, so a note asks it to keep this change.")
    name = f"{verb}: {'the text before the first heading' if memory.key == TOP else memory.title}"
    return add(plan, memory.root, memory.home, Fields(name=name, body=f"{PAIRED} This entry of {file} {text}"))
