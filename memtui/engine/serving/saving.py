"""What an agent may change. The user scope reaches every project, so a change there always waits for a person."""

import re
from collections.abc import Callable
from typing import TypeVar

from msgspec.structs import replace

from memtui.changes.transfer import Destination, nearest_type
from memtui.engine import named_projects, operations, review
from memtui.engine.describe import named, project_name
from memtui.engine.serving.lookup import Json, cards, explained
from memtui.engine.serving.view import View
from memtui.errors import MemtuiError, UsageError
from memtui.language.tokens import share, stems
from memtui.memory import TYPES, Fields, Memory
from memtui.plan import Plan
from memtui.projects import ASSIGNED
from memtui.review.finding import Code, Finding, Source, accepted, option, propose
from memtui.review.policy import Policy
from memtui.review.preview import plan_diff
from memtui.review.staging import stage_one
from memtui.review.steps import Create, Edit, Link, Step, Trash
from memtui.secrets import find_secrets
from memtui.secrets.placeholders import PLACEHOLDER

T = TypeVar("T")
NEARLY_THE_SAME = 0.6  # of the shorter text's words
WAITING = "Nothing changes until the user accepts it in memtui's Inbox, or with `memtui review`. Tell them."
APPROVAL = "The user approves every change to memory."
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
    if why := view.why_excluded(view.project):
        raise MemtuiError(f"Not saved: {why}")
    alike = _near_duplicates(view, engine.editor.create(Plan(engine.state), *to, fields))
    return _submit(view, Code.CREATE, [], f"Add '{name}'", Create(to, fields), "created") | alike


def patch(view: View, memory: Memory, fields: Fields) -> Json:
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
    return {"id": memory.id} | _submit(view, Code.EDIT, [memory], f"{verb} {named([memory])}", step, "updated")


def delete(view: View, memory: Memory) -> Json:
    return _submit(view, Code.TRASH, [memory], f"Trash {named([memory])}", Trash(memory.id), "moved to the trash")


def link(view: View, source: Memory, predicate: str, target: Memory, present: bool) -> Json:
    summary = operations.link(view.engine, [source], predicate, target, present=present).summary
    step = Link(source.id, predicate, target.id, present)
    return _submit(view, Code.LINK, [source, target], summary, step, "linked" if present else "unlinked")


def create_project(view: View, name: str) -> Json:
    request = operations.create_project(view.engine, None, name)

    def stage(plan: Plan) -> None:
        request.stage(plan)
        if not view.everywhere:
            plan.put_record(ASSIGNED, " ".join(name.split()), view.project)  # or this server could not see it

    _refuse_secrets(Fields(name=name))
    return {"result": "created"} | _change(view, request.summary, stage)[1]


def rename_project(view: View, name: str, new_name: str) -> Json:
    _require_project(view, name)
    _refuse_secrets(Fields(name=new_name))
    return {"result": "renamed"} | _change(view, *operations.rename_project(view.engine, name, new_name))[1]


def delete_project(view: View, name: str, confirmation: str) -> Json:
    _require_project(view, name)
    if confirmation != (phrase := CONFIRMATION.format(name)):
        raise UsageError(f"Nothing was deleted. If the user asked for this, set `confirmation` to: {phrase}")
    return {"result": "deleted"} | _change(view, *operations.delete_project(view.engine, name, name))[1]


def _require_project(view: View, name: str) -> None:
    owners = {known: entry.project for entry in named_projects.projects(view.engine) for known in entry.names}
    if name not in owners or not (view.everywhere or owners[name] == view.project):
        raise MemtuiError(f"No project that this server sees is named exactly '{name}'. project_list gives the names.")


def _change(view: View, summary: str, stage: Callable[[Plan], T]) -> tuple[T, Json]:
    result, plan, operation = view.engine.change(summary, stage)
    view.refresh()
    notes = {"notes": list(map(explained, plan.notes))} if plan.notes else {}
    return result, ({"operation": operation.id} if operation else {"result": "unchanged"}) | notes


def _submit(view: View, code: Code, memories: list[Memory], summary: str, step: Step, result: str) -> Json:
    """Apply what an agent asked for, or queue it if the policy wants a person to see it first."""
    engine = view.engine
    message = f"{summary}. {engine.actor} asked for this in {project_name(view.project)}."
    finding = propose(Source.AGENT, code, memories, message, option(summary, step))
    trial = Plan(engine.state)
    written = stage_one(engine.editor, trial, accepted(finding))
    if trial.empty:
        return {"result": "unchanged"}
    why = Policy(engine.editor, engine.state, memories).needs_review(finding, trial, written)
    if why := why or (APPROVAL if engine.settings.approve_saves else None):
        queue = review.queue(engine)
        if not queue.is_open(finding):
            raise MemtuiError("The user has already decided on this very change, so it was not proposed again.")
        earlier = [waiting for waiting in queue.waiting() if _is_redone(waiting, finding)]
        queue.update(add=[replace(finding, message=f"{message} {why}", diff=plan_diff(trial))], drop=earlier)
        return {"result": "waiting for review", "proposal": finding.id, "advice": f"{why} {WAITING}"}
    written, outcome = _change(view, summary, lambda plan: stage_one(engine.editor, plan, accepted(finding)))
    place = {"id": written[0].id, "store": written[0].store} if written else {}
    return {"result": result} | place | outcome


def _is_redone(old: Finding, new: Finding) -> bool:
    """Whether an agent saves a new memory again, under the name of one that still waits."""
    if (old.source, old.code, old.shelf) != (Source.AGENT, Code.CREATE, new.shelf) or new.code != Code.CREATE:
        return False
    return bool(old.draft and new.draft and old.draft.name == new.draft.name)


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
