"""What an agent may ask to change. `submitting` applies its requests, or has them wait for a person."""

import os
import re

from memtui.changes.transfer import Destination, nearest_type
from memtui.engine import operations, project_management
from memtui.engine.describe import named
from memtui.engine.serving.answers import Json, cards
from memtui.engine.serving.submitting import AgentRequest, change
from memtui.engine.serving.view import AgentView
from memtui.errors import MemtuiError, UsageError
from memtui.language.tokens import share, stems
from memtui.memory import TYPES, Fields, Memory
from memtui.plan import Plan
from memtui.projects import ASSIGNED
from memtui.review.finding import Code
from memtui.review.steps import Create, Edit, Link, Trash
from memtui.secrets import find_secrets
from memtui.secrets.redaction import PLACEHOLDER
from memtui.stores.abilities import project_names

NEARLY_THE_SAME = 0.6  # of the shorter text's words
CONFIRMATION = "delete {} and all its memories"


def save(view: AgentView, fields: Fields, memory_id: str | None, scope: str, store: str | None) -> AgentRequest:
    """Patch the memory with this id, else the one with this name; else create one."""
    _refuse_secrets(fields)
    view.check_store(store)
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
    to = Destination(store or _usual_store(view), scope, view.project)
    view.check_store(to.store)
    fields = _typed(view, to.store, fields)
    if why := view.why_excluded(view.project):
        raise MemtuiError(f"Not saved: {why}")
    alike = _near_duplicates(view, engine.editor.create(Plan(engine.state), *to, fields))
    return AgentRequest(Code.CREATE, [], f"Add '{name}'", Create(to, fields), "created", alike)


def patch(view: AgentView, memory: Memory, fields: Fields) -> AgentRequest:
    if fields.body is not None and not fields.body.strip():
        raise MemtuiError("The content is empty. Leave it out to keep the text, or use memory_delete.")
    (screened,) = view.screened([memory])
    if fields.body is not None and screened.body != memory.body:
        raise MemtuiError(
            "Part of this memory is hidden from agents, and new content would erase it. "
            "Save a separate memory, or ask the user to edit this one in memtui."
        )
    verb = {True: "Pin", False: "Unpin", None: "Edit"}[fields.pinned]
    step = Edit(memory.id, _typed(view, memory.store, fields))
    return AgentRequest(Code.EDIT, [memory], f"{verb} {named([memory])}", step, "updated", {"id": memory.id})


def delete(memory: Memory) -> AgentRequest:
    return AgentRequest(Code.TRASH, [memory], f"Trash {named([memory])}", Trash(memory.id), "moved to the trash")


def link(view: AgentView, source: Memory, predicate: str, target: Memory, present: bool) -> AgentRequest:
    summary = operations.link(view.engine, [source], predicate, target, present=present).summary
    step = Link(source.id, predicate, target.id, present)
    return AgentRequest(Code.LINK, [source, target], summary, step, "linked" if present else "unlinked")


def create_project(view: AgentView, name: str) -> Json:
    request = operations.create_project(view.engine, None, name)

    def stage(plan: Plan) -> None:
        request.stage(plan)
        if not view.everywhere:
            plan.put_record(ASSIGNED, " ".join(name.split()), view.project)  # or this server could not see it

    _refuse_secrets(Fields(name=name))
    return {"result": "created"} | change(view, request.summary, stage)[1]


def rename_project(view: AgentView, name: str, new_name: str) -> Json:
    _require_project(view, name)
    _refuse_secrets(Fields(name=new_name))
    return {"result": "renamed"} | change(view, *operations.rename_project(view.engine, name, new_name))[1]


def delete_project(view: AgentView, name: str, confirmation: str) -> Json:
    _require_project(view, name)
    if confirmation != (phrase := CONFIRMATION.format(name)):
        raise UsageError(f"Nothing was deleted. If the user asked for this, set `confirmation` to: {phrase}")
    return {"result": "deleted"} | change(view, *operations.delete_project(view.engine, name, name))[1]


def _require_project(view: AgentView, name: str) -> None:
    owners = {known: entry.project for entry in project_management.projects(view.engine) for known in entry.names}
    if name not in owners or not (view.everywhere or owners[name] == view.project):
        raise MemtuiError(f"No project that this server sees is named exactly '{name}'. project_list gives the names.")


def _usual_store(view: AgentView) -> str:
    """Return `save_store`, but for a project without a folder the store that has it by name."""
    if os.path.isabs(view.project):
        return view.settings.save_store
    naming = (store.name for store in view.engine.stores.values() if view.project in project_names(store))
    return next(naming, view.settings.save_store)


def _typed(view: AgentView, store: str, fields: Fields) -> Fields:
    """Return the fields with the store's nearest type. Agents are taught four types, and one store has its own."""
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


def _near_duplicates(view: AgentView, draft: Memory) -> Json:
    def words(memory: Memory) -> set[str]:
        return stems(f"{memory.description or ''} {memory.body}")

    own, similar = words(draft), view.at(hit.row for hit in view.engine.finder.similar(draft, 5)).values()
    alike = [m for m in similar if min(share(own, words(m)), share(words(m), own)) >= NEARLY_THE_SAME / 2]
    alike = [m for m in alike if max(share(own, words(m)), share(words(m), own)) >= NEARLY_THE_SAME]
    advice = "If a near-duplicate states the same fact, patch that one and delete this one."
    return {"near_duplicates": cards(view, alike[:3]), "advice": advice} if alike else {}
