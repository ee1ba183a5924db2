"""Apply an agent's requests as one operation, and queue those that the policy wants a person to see first."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from memtui.engine import review
from memtui.engine.describe import project_name
from memtui.engine.serving.answers import Json, check_count, explained
from memtui.engine.serving.view import AgentView
from memtui.errors import MemtuiError, UsageError
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.review.finding import Code, Finding, Source, accepted, option, propose
from memtui.review.policy import Policy
from memtui.review.preview import plan_diff
from memtui.review.staging import stage_one
from memtui.review.steps import Create, Edit, Step
from memtui.text import counted

T = TypeVar("T")
WAITING = "Nothing changes until the user accepts it in memtui's Inbox, or with `memtui review`. Tell them."
APPROVAL = "The user approves every change to memory."


class AgentRequest(NamedTuple):
    """One change that an agent asks for."""

    code: Code
    memories: list[Memory]
    summary: str
    step: Step
    result: str  # what the agent is told once it is done
    more: Mapping[str, Any] = {}  # and in any case


def submit(view: AgentView, request: AgentRequest) -> Json:
    """Return the answer to one request. Raises if it cannot be carried out."""
    finding = _finding(view, request)
    if answer := _unless_applied(view, request, finding):
        return {**request.more, **answer}
    editor = view.engine.editor
    written, outcome = change(view, request.summary, lambda plan: stage_one(editor, plan, accepted(finding)))
    return _done(request, written) | outcome


def submit_all(view: AgentView, makers: Sequence[Callable[[], AgentRequest]]) -> list[Json]:
    """Return an answer for each request, in order. A failure is that one's own, and one undo reverses the rest."""
    check_count(makers)
    answers: dict[int, Json] = {}
    due: dict[int, tuple[AgentRequest, Finding]] = {}
    subjects: list[object] = []
    for place, make in enumerate(makers):
        try:
            request = make()
            if _subject(request) in subjects:
                raise UsageError("An earlier item of this batch is about the same memory or link.")
            finding = _finding(view, request)
            answer = _unless_applied(view, request, finding)
        except (MemtuiError, OSError) as error:
            answers[place] = {"error": explained(error)}
            continue
        subjects.append(_subject(request))
        if answer:
            answers[place] = {**request.more, **answer}
        else:
            due[place] = request, finding

    def stage(plan: Plan) -> list[int]:
        staged = []
        for place, (request, finding) in due.items():
            try:
                with plan.attempt():
                    answers[place] = _done(request, stage_one(view.engine.editor, plan, accepted(finding)))
                staged.append(place)
            except MemtuiError as error:
                answers[place] = {"error": explained(error)}
        if staged:
            others = f" and {counted(len(staged) - 1, 'more change')}" if len(staged) > 1 else ""
            plan.summary = due[staged[0]][0].summary + others
        return staged

    if due:
        staged, outcome = change(view, "", stage)
        answers |= {place: answers[place] | outcome for place in staged}
    return [answers[place] for place in sorted(answers)]


def change(view: AgentView, summary: str, stage: Callable[[Plan], T]) -> tuple[T, Json]:
    """Apply one operation. Returns what `stage` does, and what the agent is told of the operation."""
    result, plan, operation = view.engine.change(summary, stage)
    view.refresh()
    notes = {"notes": list(map(explained, plan.notes))} if plan.notes else {}
    return result, ({"operation": operation.id} if operation else {"result": "unchanged"}) | notes


def _finding(view: AgentView, request: AgentRequest) -> Finding:
    message = f"{request.summary}. {view.engine.actor} asked for this in {project_name(view.project)}."
    return propose(Source.AGENT, request.code, request.memories, message, option(request.summary, request.step))


def _unless_applied(view: AgentView, request: AgentRequest, finding: Finding) -> Json | None:
    """Return the answer if the request changes nothing or now waits for review, and None if it is to be applied."""
    engine = view.engine
    project = next(iter(finding.projects), view.project)
    if closed := engine.stores[finding.collection.store].why_closed(project):
        raise MemtuiError(closed)
    trial = Plan(engine.state)
    written = stage_one(engine.editor, trial, accepted(finding))
    if trial.empty:
        return {"result": "unchanged"}
    policy = Policy(engine.editor, engine.state, request.memories)
    why = policy.needs_review(finding, trial, written, trusts_agents=not view.settings.approve_user_saves)
    why = why or (APPROVAL if view.settings.approve_saves else None)
    if not why:
        return None
    queue = review.queue(engine)
    if not queue.is_open(finding):
        raise MemtuiError("The user has already decided on this very change, so it was not proposed again.")
    earlier = [waiting for waiting in queue.waiting() if _is_redone(waiting, finding)]
    queue.update(add=[replace(finding, message=f"{finding.message} {why}", diff=plan_diff(trial))], drop=earlier)
    return {"result": "waiting for review", "proposal": finding.id, "advice": f"{why} {WAITING}"}


def _done(request: AgentRequest, written: list[Memory]) -> Json:
    place = {"id": written[0].id, "store": written[0].store} if written else {}
    return {"result": request.result, **place, **request.more}


def _subject(request: AgentRequest) -> object:
    """Return what two requests of one batch must not share, since each was judged without the other."""
    step = request.step
    if isinstance(step, Create):
        return step.to, (step.fields.name or "").strip()
    return step.memory if isinstance(step, Edit) else step


def _is_redone(old: Finding, new: Finding) -> bool:
    """Return whether an agent saves a new memory again, under the name of one that still waits."""
    if (old.source, old.code, old.collection) != (Source.AGENT, Code.CREATE, new.collection) or new.code != Code.CREATE:
        return False
    return bool(old.draft and new.draft and old.draft.name == new.draft.name)
