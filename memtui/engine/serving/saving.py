"""What an agent may change. The user scope reaches every project, so a change there waits for a person."""

import re
from collections.abc import Callable
from typing import Any, TypeVar

from memtui.changes.transfer import Destination, nearest_type
from memtui.engine import dreams, named_projects
from memtui.engine.describe import named, project_name
from memtui.engine.serving.lookup import Json, cards, explained
from memtui.engine.serving.view import View
from memtui.errors import MemtuiError, UsageError
from memtui.language.tokens import share, stems
from memtui.memory import TYPES, Fields, Memory, short_id
from memtui.plan import Plan
from memtui.projects import ASSIGNED
from memtui.secrets import find_secrets
from memtui.secrets.placeholders import PLACEHOLDER

T = TypeVar("T")
NEARLY_THE_SAME = 0.6  # of the shorter text's words
WAITING = "This reaches every project, so nothing changes until the user accepts it with `memtui review`. Tell them."
CONFIRMATION = "delete {} and all its memories"


def save(view: View, fields: Fields, memory_id: str | None, scope: str, store: str | None) -> Json:
    """Patch the memory with this id, else the one with this name; else create one."""
    _refuse_secrets(fields)
    if memory_id is not None:
        return patch(view, view.find(memory_id), fields)
    if not (fields.name or "").strip():
        raise UsageError("Give `name` for a new memory, or `id` to change one.")
    engine, name = view.engine, (fields.name or "").strip()
    place = view.selection._replace(project=view.project, scope=scope, store=store)
    same = {row: m for row, m in view.at(engine.catalog.rows(place), bodies=False).items() if m.name == name}
    if len(same) > 1:
        choices = "; ".join(f"{memory.id} in {memory.store}" for memory in same.values())
        raise UsageError(f"Several memories have that name ({choices}). Give the `id` of the one to change.")
    if same:
        return patch(view, next(iter(view.at(same).values())), fields)
    if not ((fields.description or "").strip() and fields.type and (fields.body or "").strip()):
        raise UsageError(f"No memory is named '{name}', and a new one needs `description`, `type` and `content`.")
    to = Destination(store or engine.settings.save_store, scope, view.project)
    if to.store not in engine.stores:
        raise UsageError(f"There is no store '{to.store}'. The stores are: {', '.join(engine.stores)}.")
    fields = _typed(view, to.store, fields)

    def create(plan: Plan) -> Memory:
        return engine.editor.create(plan, *to, fields)

    draft = create(Plan(engine.state))  # a store may keep a project's memories where every project reads them
    alike = _near_duplicates(view, draft)
    if draft.scope == "user":
        return _propose(view, "create", [], draft=fields, destination=to) | alike
    made, outcome = _change(view, f"Add '{name}'", create)
    return {"result": "created", "id": made.id, "store": made.store} | outcome | alike


def patch(view: View, memory: Memory, fields: Fields) -> Json:
    if fields.body is not None and not fields.body.strip():
        raise MemtuiError("The content is empty. Leave it out to keep the text, or use memory_delete.")
    (screened,) = view.screened([memory])
    if fields.body is not None and screened.body != memory.body:
        raise MemtuiError(
            "Part of this memory is hidden from agents, and new content would erase it. "
            "Save a separate memory, or ask the user to edit this one in memtui."
        )
    fields = _typed(view, memory.store, fields)
    plan = Plan(view.engine.state)
    view.engine.editor.edit(plan, memory, fields)
    if plan.empty:
        return {"result": "unchanged", "id": memory.id}
    if memory.scope == "user":
        return _propose(view, "edit", [memory], draft=fields)
    verb = {True: "Pin", False: "Unpin", None: "Edit"}[fields.pinned]
    made, outcome = _change(view, f"{verb} {named([memory])}", lambda p: view.engine.editor.edit(p, memory, fields))
    return {"result": "updated", "id": made.id} | outcome


def delete(view: View, memory: Memory) -> Json:
    if memory.scope == "user":
        return _propose(view, "trash", [memory])
    _, outcome = _change(view, f"Trash {named([memory])}", lambda plan: view.engine.editor.trash(plan, memory))
    return {"result": "moved to the trash"} | outcome


def link(view: View, source: Memory, predicate: str, target: Memory, present: bool) -> Json:
    def stage(plan: Plan) -> None:
        view.engine.editor.link(plan, source, predicate, target, present)

    summary = f"{'Link' if present else 'Unlink'} {named([source])} {predicate} {named([target])}"
    if "user" in (source.scope, target.scope):
        stage(plan := Plan(view.engine.state))
        if plan.empty:
            return {"result": "unchanged"}
        return _propose(
            view, "link", [source, target], f"{summary}. ", extra={"predicate": predicate, "present": present}
        )
    _, outcome = _change(view, summary, stage)
    return {"result": "linked" if present else "unlinked"} | outcome


def create_project(view: View, name: str) -> Json:
    def stage(plan: Plan) -> None:
        named_projects.create(view.engine, plan, None, name)
        if not view.everywhere:
            plan.put_record(ASSIGNED, " ".join(name.split()), view.project)  # or this server could not see it

    _refuse_secrets(Fields(name=name))
    return {"result": "created"} | _change(view, f"Create the project '{name}'", stage)[1]


def rename_project(view: View, name: str, new_name: str) -> Json:
    _require_project(view, name)
    _refuse_secrets(Fields(name=new_name))
    summary = f"Rename the project '{name}' to '{new_name}'"
    _, outcome = _change(view, summary, lambda plan: named_projects.rename(view.engine, plan, name, new_name))
    return {"result": "renamed"} | outcome


def delete_project(view: View, name: str, confirmation: str) -> Json:
    _require_project(view, name)
    if confirmation != (phrase := CONFIRMATION.format(name)):
        raise UsageError(f"Nothing was deleted. If the user asked for this, set `confirmation` to: {phrase}")
    summary = f"Delete the project '{name}'"
    _, outcome = _change(view, summary, lambda plan: named_projects.delete(view.engine, plan, name, name))
    return {"result": "deleted"} | outcome


def _require_project(view: View, name: str) -> None:
    owners = {known: entry.project for entry in named_projects.projects(view.engine) for known in entry.names}
    if name not in owners or not (view.everywhere or owners[name] == view.project):
        raise MemtuiError(f"No project that this server sees is named exactly '{name}'. project_list gives the names.")


def _change(view: View, summary: str, stage: Callable[[Plan], T]) -> tuple[T, Json]:
    result, plan, operation = view.engine.change(summary, stage)
    view.refresh()
    notes = {"notes": list(map(explained, plan.notes))} if plan.notes else {}
    return result, ({"operation": operation.id} if operation else {"result": "unchanged"}) | notes


def _propose(view: View, kind: str, memories: list[Memory], what: str = "", **more: Any) -> Json:
    """`what` tells a change that has no diff."""
    reason = f"{what}{view.engine.actor} asked for this in {project_name(view.project)}. It would reach every project."
    proposal = dreams.proposed_by("agent", kind, memories, reason, **more)
    if proposal.extra:  # a link's direction and kind tell it from others between the same two
        proposal = proposal._replace(id=short_id(proposal.id, memories[0].id, repr(proposal.extra)))
    if queued := dreams.propose(view.engine, [proposal]):
        return {"result": "waiting for review", "proposal": queued[0].id, "advice": WAITING}
    raise MemtuiError("The user has already decided on this very change, so it was not proposed again.")


def _typed(view: View, store: str, fields: Fields) -> Fields:
    """Agents are taught four types, and one store has its own."""
    nearest = fields.type in TYPES and nearest_type(view.engine.stores[store], fields.type)
    return fields._replace(type=nearest or fields.type)


def _refuse_secrets(fields: Fields) -> None:
    text = "\n".join(filter(None, (fields.name, fields.description, fields.type, *(fields.tags or ()), fields.body)))
    if found := find_secrets(text):
        raise UsageError(
            f"Not saved: it holds what looks like a secret ({found[0].kind}). "
            "Save it again without the value, saying only where that is kept."
        )
    if re.search(PLACEHOLDER, text):
        raise UsageError("Not saved: it holds a [REDACTED] marker, which stands for a hidden value. Leave that out.")


def _near_duplicates(view: View, draft: Memory) -> Json:
    def words(memory: Memory) -> set[str]:
        return stems(f"{memory.description or ''} {memory.body}")

    own, similar = words(draft), view.at(hit.row for hit in view.engine.finder.similar(draft, 5)).values()
    alike = [m for m in similar if min(share(own, words(m)), share(words(m), own)) >= NEARLY_THE_SAME / 2]
    alike = [m for m in alike if max(share(own, words(m)), share(words(m), own)) >= NEARLY_THE_SAME]
    advice = "If a near-duplicate states the same fact, patch that one and delete this one."
    return {"near_duplicates": cards(view, alike[:3]), "advice": advice} if alike else {}
