"""Context and recall over the course of one conversation."""

from memtui.engine.serving.context import start_context
from memtui.engine.serving.ledger import Conversation
from memtui.engine.serving.recall import recall
from memtui.engine.serving.view import View
from memtui.memory import Act
from memtui.registry import AGENTS
from memtui.transcripts.wishes import is_private, memory_switch


def on_start(view: View, agent: str, session: str, *, afresh: bool) -> str:
    """The same bytes each time, until compaction (`afresh`) has dropped what the conversation was given."""
    conversation = view.ledger.conversation(key := f"{agent} {session}")
    if afresh or conversation.context is None:
        view.refresh()
        served = view.engine.catalog.healed(lambda: start_context(view, agent))
        kept = () if afresh else conversation.given
        conversation = Conversation(served.text, (*kept, *served.whole), conversation.listening)
        view.ledger.keep_conversation(key, conversation)
    elif AGENTS[agent].repeats_context:
        return ""  # it still has the text
    return conversation.context or "" if conversation.listening else ""


def on_brief(view: View, agent: str, session: str, brief: str, child: str | None) -> str:
    """Return what the view's subagent recalls. `child` is its id, if it has one yet and so may be prompted again."""
    if not view.ledger.conversation(f"{agent} {session}").listening:
        return ""
    key = f"{agent} {session} {child}"
    given = view.ledger.conversation(key).given
    view.refresh()
    served = view.engine.catalog.healed(lambda: recall(view, agent, brief, given))
    if served.whole and child:
        view.ledger.keep_conversation(key, Conversation(given=(*given, *served.whole)))
    if served.whole:
        view.ledger.count_use(agent, session, Act.RECALLED, served.whole)
    return served.text


def on_prompt(view: View, agent: str, session: str, prompt: str) -> str:
    conversation = view.ledger.conversation(key := f"{agent} {session}")
    if (switch := memory_switch(prompt)) not in (None, conversation.listening):
        view.ledger.keep_conversation(key, conversation := conversation._replace(listening=bool(switch)))
    if not conversation.listening:
        return ""
    model = view.engine.settings.recall_model
    model = model if model and not is_private(prompt) else ""
    view.refresh()
    served = view.engine.catalog.healed(lambda: recall(view, agent, prompt, conversation.given, model))
    if served.whole:
        view.ledger.keep_conversation(key, conversation._replace(given=(*conversation.given, *served.whole)))
        view.ledger.count_use(agent, session, Act.RECALLED, served.whole)
    return served.text
