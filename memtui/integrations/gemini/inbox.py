"""The patches that auto memory proposes. Each waits in `memory/.inbox` until the user applies or drops it."""

import os
import time
from contextlib import suppress
from typing import Any

from memtui.errors import Conflict, MemtuiError
from memtui.file_state import text_in
from memtui.integrations.gemini import layout, patches
from memtui.integrations.gemini.patches import FilePatch
from memtui.memory import MemoryKind, Status, parse_time
from memtui.plan import Plan
from memtui.stores.files import json_file
from memtui.text import decode, readable, trimmed

LOCK, LOCK_SECONDS = ".extraction.lock", 35 * 60
ORIGIN = "proposed by Gemini CLI's auto memory. Restore it to apply it, or trash it to drop it"


def describe(root: str, path: str, text: str) -> dict[str, Any]:
    """Return a patch's fields as a `Memory`."""
    fields = {"kind": MemoryKind.PROPOSAL, "status": Status.PROPOSED, "origin": ORIGIN, "body": trimmed(text)}
    try:
        names = dict.fromkeys(os.path.basename(change.path) for change in _changes(root, path, text))
    except MemtuiError as error:
        return fields | {"title": "Proposal that cannot be applied", "problem": str(error)}
    return fields | {"title": f"Proposal for {', '.join(names)}"}


def apply(plan: Plan, root: str, path: str) -> list[str]:
    """Stage a patch's changes and its removal, and return the paths of the files that it makes."""
    if not plan.exists(path):
        raise Conflict(f"{path} is no longer in Gemini CLI's inbox.")
    try:
        changes = _changes(root, path, readable(plan.text(path)))
    except MemtuiError as error:
        raise MemtuiError(f"{path} cannot be applied. {error}") from None
    for change in changes:
        text = patches.applied(change, plan.text(change.path))
        if text is None:
            raise MemtuiError(f"The proposal no longer fits {change.path}. Make its change by hand, and trash it.")
        plan.write(change.path, text)
    plan.delete(path)
    return [change.path for change in changes if change.is_new]


def note_if_spoiled(plan: Plan, root: str, path: str) -> None:
    """Tell the user if a plan's edits keep this waiting patch from applying."""
    edits = {os.path.realpath(edit.path): edit for edit in plan.files}
    with suppress(MemtuiError):
        for change in _changes(root, path, text_in(path)) if plan.exists(path) else ():
            if edit := edits.get(os.path.realpath(change.path)):
                texts = (decode(side.data) if side else "" for side in (edit.before, edit.after))
                before, after = (patches.applied(change, text) for text in texts)
                if before is not None and after is None:
                    plan.note(f"A proposal in Gemini CLI's inbox no longer fits {change.path}: {path}.")


def why_busy(root: str) -> str | None:
    """Return why the inbox must be left alone, if auto memory is writing to it."""
    lock = json_file(os.path.join(root, LOCK))
    started, pid = parse_time(lock.get("startedAt")), lock.get("pid")
    if not (started and time.time() - started < LOCK_SECONDS and isinstance(pid, int) and 0 < pid < 2**31):
        return None
    import psutil

    return f"Gemini CLI's auto memory is at work in {root}. Try again later." if psutil.pid_exists(pid) else None


def _changes(root: str, path: str, text: str) -> list[FilePatch]:
    """Return a patch's changes. A model wrote their paths, so any but those that Gemini CLI allows is an error."""
    is_global = os.path.basename(os.path.dirname(path)) == "global"
    folder = os.path.realpath(os.path.dirname(layout.user_file())) if is_global else root
    found = []
    for change in patches.parse(text):
        parent, name = os.path.split(change.path)
        is_allowed = name == layout.CONTEXT_FILE if is_global else name.endswith(".md") and not name.startswith(".")
        if not (
            is_allowed and os.path.isabs(parent) and "\0" not in change.path and os.path.realpath(parent) == folder
        ):
            raise MemtuiError(f"It would change {change.path}, which is not its to change.")
        found.append(change._replace(path=os.path.join(folder, name)))
    return found
