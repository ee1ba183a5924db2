"""What makes HarnMem notice a change. It trusts a search index until its counter moves, and never checks mtimes."""

import json
import os
from contextlib import suppress
from typing import Any

from memtui.errors import Unsupported
from memtui.file_state import FileState
from memtui.integrations.harnmem import records
from memtui.integrations.harnmem.layout import Layout
from memtui.markdown.links import stem
from memtui.memory import Status
from memtui.plan import FileEdit, Plan
from memtui.stores.files import json_object
from memtui.text import decode, encode, readable

RESTART = "Agent sessions that are running see a change to HarnMem only after a restart."


def announce(layout: Layout, plan: Plan, edits: list[tuple[str, FileEdit]]) -> None:
    """Count and log each (shard, edit), and drop the search indexes. Counters only ever rise, on undo too."""
    if reason := layout.newer():
        raise Unsupported(reason)
    path = layout.path("state", "seq.json")
    counters: dict[str, Any] = {}
    with suppress(ValueError, RecursionError):  # HarnMem starts from zero then, too
        counters = json_object(json.loads(readable(plan.text(path))))
    shards, log = json_object(counters.get("shards")), ""
    trashed = {stem(edit.path).partition("-")[2] for edit in plan.files if _in(layout, "trash", edit)}
    for shard, edit in edits:
        counters["seq"], shards[shard] = _next(counters.get("seq")), _next(shards.get(shard))
        plan.delete(layout.path("index", f"{shard}.json"))
        entry = {"seq": counters["seq"], "ts": records.now(), **_event(layout, edit, trashed), "harness": "memtui"}
        log += json.dumps(entry, separators=(",", ":")) + "\n"
    plan.write(path, json.dumps(counters | {"shards": shards}, indent=2) + "\n")
    _append(plan, layout.path("state", "audit.jsonl"), log)
    plan.note(RESTART)


def _event(layout: Layout, edit: FileEdit, trashed: set[str]) -> dict[str, Any]:
    name = stem(edit.path)
    if _in(layout, "digests", edit):
        return {"kind": "digest", "name": name}
    if edit.after is None:
        return {"kind": "forget", "id": name, "mode": "trash" if name in trashed else "hard"}
    if edit.before is None:
        return ({"kind": "restore"} if name in trashed else {"kind": "write", "action": "NEW"}) | {"id": name}
    before, after = (records.stored(decode(side.data)) for side in (edit.before, edit.after))
    if before.status != after.status == Status.ARCHIVED:
        return {"kind": "archive", "ids": [name], "reason": "manual"}
    if before.status != after.status == Status.SUPERSEDED:
        return {"kind": "write", "action": "SUPERSEDE", "id": after.text("superseded_by"), "superseded": [name]}
    return {"kind": "update", "id": name}


def _in(layout: Layout, folder: str, edit: FileEdit) -> bool:
    return edit.path.startswith(layout.path(folder, ""))


def _next(counter: object) -> int:
    return counter + 1 if isinstance(counter, int) else 1


def _append(plan: Plan, path: str, lines: str) -> None:
    """Stage more lines at the end of a log.

    It may outgrow the limit for a memory file, so `plan.write` would not do.
    """
    path = os.path.realpath(path)
    old = plan.entry(path) or FileState(b"")
    gap = b"\n" if old.data and not old.data.endswith(b"\n") else b""
    plan.put(path, FileState(old.data + gap + encode(lines), None, old.mode))
