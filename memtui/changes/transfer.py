"""Move or copy a memory to another project, scope or store."""

from typing import NamedTuple

from memtui.changes.editor import Editor
from memtui.errors import MemtuiError
from memtui.identity import ids
from memtui.memory import Fields, Memory, MemoryKind, Scope, Status
from memtui.plan import Plan
from memtui.stores.abilities import Writable, require
from memtui.stores.contract import Store
from memtui.stores.sectioned import SectionedStore

NEAREST_TYPES = {
    "user": "preference",
    "feedback": "preference",
    "project": "fact",
    "reference": "procedure",
    "preference": "feedback",
    "procedure": "reference",
    "research": "reference",
}


class Destination(NamedTuple):
    """Where a new memory goes."""

    store: str
    scope: str
    project: str | None

    @classmethod
    def of(cls, memory: Memory) -> "Destination":
        """Return where a memory is."""
        return cls(memory.store, memory.scope, memory.project)


def nearest_type(store: Store, kind: str | None) -> str | None:
    """Return the store's type that is closest to this one."""
    fitting = (kind, NEAREST_TYPES.get(kind or ""), "project", "fact")
    return next((kind for kind in fitting if kind in store.types), None)


def transfer(editor: Editor, plan: Plan, memory: Memory, to: Destination, *, keep: bool) -> Memory:
    """Stage a move or, with `keep`, a copy, and return the new memory.

    What the destination cannot hold is named in the plan's notes. A moved original goes to the trash.
    """
    project = None if to.scope == Scope.USER else to.project
    if (memory.store, memory.scope, memory.project) == (to.store, to.scope, project):
        raise MemtuiError(f"'{memory.title}' is there already.")
    if memory.kind == MemoryKind.UNREADABLE:
        raise MemtuiError(memory.problem)
    memory = memory if keep else editor.unchanged(plan, memory)
    made = None
    if to.store == memory.store:
        made = require(editor.stores[to.store], Writable).duplicate(plan, memory, to.scope, to.project)
    if made:
        made = ids.attach(plan, ids.with_new_id(plan, made))._replace(project=to.project if made.home else None)
        made = editor.edit(plan, made, Fields(pinned=memory.pinned))
    else:
        made = _remade(editor, plan, memory, to)
    if keep:
        return made
    if made.project != memory.project:
        plan.note("Links never cross projects, so any to or from a moved memory now lead nowhere.")
    return editor.hand_over(plan, memory, made)


def _remade(editor: Editor, plan: Plan, memory: Memory, to: Destination) -> Memory:
    store = editor.stores[to.store]
    if memory.sensitive:
        raise MemtuiError(f"'{memory.title}' is marked sensitive, and a copy would lose that mark.")
    kind = nearest_type(store, memory.type)
    lost = [
        f"the type '{memory.type}'" + (f" (it becomes '{kind}')" if kind else "")
        if memory.type not in (None, kind)
        else "",
        f"the tags {', '.join(memory.tags)}" if memory.tags and "tags" not in store.holds else "",
        "its links" if memory.links else "",
        f"the status '{memory.status}'" if memory.status != Status.ACTIVE else "",
        "its index line" if memory.index_line and (memory.description or "")[:100] not in memory.index_line else "",
        "the bytes that are not UTF-8" if "\ufffd" in memory.body else "",
        *(f"its {label}" for label, _ in memory.details),
    ]
    if any(lost):
        plan.note(f"In {store.label}, '{memory.title}' goes without {', '.join(filter(None, lost))}.")
    name = memory.name or memory.title[:80]
    description = None if memory.kind == MemoryKind.INSTRUCTIONS else memory.description
    # A section's text starts with its description, unless that only repeats the name.
    stand_in = name if isinstance(store, SectionedStore) else memory.title
    fields = Fields(
        name=name,
        description=description or stand_in,
        type=kind,
        tags=memory.tags if "tags" in store.holds else None,
        body=memory.body or memory.description or memory.title,
        pinned=memory.pinned,
    )
    return editor.create(plan, to.store, to.scope, to.project, fields)
