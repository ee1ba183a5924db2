"""Context and recall over the course of one conversation."""

import sys
from functools import partial
from typing import TYPE_CHECKING

from memtui.engine.serving.context import Served, start_context
from memtui.engine.serving.recall import Pick, recall, recall_picked
from memtui.engine.serving.sessions import Session
from memtui.engine.serving.view import AgentView
from memtui.memory import Act
from memtui.registry import AGENTS
from memtui.transcripts.opt_out import is_private, memory_switch

if TYPE_CHECKING:
    from memtui.engine.serving.late_recall import LateRecall

# Our plugin for these agents finds PENDING on stderr, and then sends an empty prompt before each model call.
ASKING_AGAIN = ("opencode",)
PENDING = "memtui: recall is pending"


def on_start(view: AgentView, agent: str, session: str, *, afresh: bool) -> str:
    """Return a conversation's start context.

    It is the same each time, until compaction (`afresh`) has dropped what the conversation was given.
    """
    _start_watch(view)
    key = f"{agent} {session}"
    conversation = view.sessions.conversation(key)
    if conversation.context is None and view.settings.on_idle:
        from memtui.engine.serving import catch_up

        catch_up.start(view.engine, agent, session)
    if afresh or conversation.context is None:
        view.refresh()
        served = view.engine.catalog.with_rebuild(lambda: start_context(view, agent))
        kept = () if afresh else conversation.given
        conversation = Session(served.text, (*kept, *served.whole), conversation.listening)
        view.sessions.keep_conversation(key, conversation)
    elif AGENTS[agent].repeats_context:
        return ""  # it still has the text
    return conversation.context or "" if conversation.listening else ""


def on_brief(view: AgentView, agent: str, session: str, brief: str, child: str | None) -> str:
    """Return what the view's subagent recalls. `child` is its id, if it has one yet and so may be prompted again."""
    if not view.sessions.conversation(f"{agent} {session}").listening:
        return ""
    key = f"{agent} {session} {child}"
    given = view.sessions.conversation(key).given
    view.refresh()
    served = view.engine.catalog.with_rebuild(lambda: recall(view, agent, brief, given))
    if served.whole and child:
        view.sessions.keep_conversation(key, Session(given=(*given, *served.whole)))
    if served.whole:
        view.sessions.count_use(agent, session, Act.RECALLED, served.whole)
    return served.text


def on_prompt(view: AgentView, agent: str, session: str, prompt: str) -> str:
    """Return what is recalled for a prompt, after what a model picked too late for the one before."""
    key = f"{agent} {session}"
    conversation = view.sessions.conversation(key)
    switch = memory_switch(prompt)
    if switch not in (None, conversation.listening):
        conversation = conversation._replace(listening=bool(switch))
        view.sessions.keep_conversation(key, conversation)
    if not (conversation.listening and view.settings.recall):
        return ""
    _start_watch(view)
    view.refresh()
    late, with_rebuild = _late_recall(view, agent, key), view.engine.catalog.with_rebuild
    earlier = Served()
    if late and (picked := late.take()):
        ids, request = picked
        earlier = with_rebuild(
            lambda: recall_picked(view, request, [name for name in ids if name not in conversation.given])
        )
    given = (*conversation.given, *earlier.whole)
    served = with_rebuild(lambda: recall(view, agent, prompt, given, _picker(view, prompt, late)))
    if recalled := (*earlier.whole, *served.whole):
        if prompt:  # what answers an empty one stays only for the rest of the turn
            view.sessions.keep_conversation(key, conversation._replace(given=(*given, *served.whole)))
        view.sessions.count_use(agent, session, Act.RECALLED, recalled)
    if late and late.is_pending():
        print(PENDING, file=sys.stderr, flush=True)
    return "\n".join(filter(None, (earlier.text, served.text)))


def _late_recall(view: AgentView, agent: str, key: str) -> "LateRecall | None":
    if not (view.settings.recall_model and agent in ASKING_AGAIN):
        return None
    from memtui.engine.serving.late_recall import LateRecall

    return LateRecall(view.sessions, key)


def _picker(view: AgentView, prompt: str, late: "LateRecall | None") -> Pick | None:
    if not view.settings.recall_model or is_private(prompt):
        return None
    from memtui.engine.serving.model_recall import pick_in_time

    return late.pick if late else partial(pick_in_time, view.engine.folders)


def _start_watch(view: AgentView) -> None:
    if view.settings.start_watch:
        from memtui.engine.serving.autostart import start_watch

        start_watch()
