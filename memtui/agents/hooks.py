"""Answer an agent's hook. Whatever state memtui is in, this ends soon, exits 0 and prints an answer or nothing."""

import json
import os
import sys
import threading
from functools import partial
from typing import TYPE_CHECKING, Any

from memtui import speed_settings
from memtui.errors import EXPECTED
from memtui.install.event_and_tool_names import EVENTS, WRITING
from memtui.registry import AGENTS
from memtui.text import printable

if TYPE_CHECKING:
    from memtui.engine.serving.view import AgentView

PATIENCE_SECONDS = 3.0
NO_WRITING = "Subagents cannot change memory. Put what is worth keeping in your report, and the main agent can save it."
APPROVE = "This changes memory, and memtui's setting approve_saves has that wait for your approval."
NOT_THE_USER = ("<task-notification>", "<subagent_notification>")


def run(argv: list[str]) -> int:
    """Read one event from stdin and print any answer. `argv` starts with the agent's name."""
    if os.environ.get("MEMTUI_DISABLE", "") not in ("", "0"):
        return 0
    answers: list[object] = []

    def work() -> None:
        try:
            # The raw file has no lock that a thread still waiting on it would hold at exit.
            event = json.loads(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer).read())
            if argv and argv[0] in AGENTS:
                answers.append(_output(argv[0], event))
        except Exception as error:
            answers.append(error)

    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join(PATIENCE_SECONDS)
    try:
        if answers and isinstance(answers[0], Exception):
            os.write(2, printable(f"memtui: {_explained(answers[0])}\n").encode())
        elif answers and answers[0]:
            print(json.dumps(answers[0]), flush=True)
    except OSError:  # the agent stopped listening
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    speed_settings.skip_collection_at_exit()
    return 0


def _explained(error: Exception) -> str:
    if isinstance(error, (*EXPECTED, json.JSONDecodeError)):
        return str(error)
    from memtui.storage import crash_log

    return crash_log.record(error, "hook")


def _output(agent: str, event: dict[str, Any]) -> dict[str, Any] | None:
    if adapter := AGENTS[agent].hook_adapter:
        return adapter()(event, partial(answer, agent))
    said = answer(agent, event)
    return {"hookSpecificOutput": said} if said else None


def answer(agent: str, event: dict[str, Any]) -> dict[str, Any] | None:
    """Return the answer to an event in Claude Code's form.

    An adapter adds `history_start` for an agent that takes its start context with a prompt. That number rises whenever
    the agent drops earlier turns.
    """
    name, is_subagent = event["hook_event_name"], bool(event.get("agent_id"))
    if is_subagent and name == "PreToolUse" and event["tool_name"].partition("memtui_")[2].lstrip("_") in WRITING:
        return {"hookEventName": name, "permissionDecision": "deny", "permissionDecisionReason": NO_WRITING}
    if name == "PreToolUse" and event["tool_name"] in AGENTS[agent].editing_tools:
        asking = {"hookEventName": name, "permissionDecision": "ask", "permissionDecisionReason": APPROVE}
        return asking if _needs_approval(agent, event) else None
    if name == "PreToolUse" and event["tool_name"] in AGENTS[agent].subagent_tools:
        # The hook at a subagent's start is not told its brief, so what it recalls goes with the call that starts it.
        call = event["tool_input"]
        brief = call.get("prompt") or ""
        text = _for_subagent(agent, event, call.get("subagent_type"), brief, None)
        return {"hookEventName": name, "updatedInput": call | {"prompt": f"{brief}\n\n{text}"}} if text else None
    if is_subagent and name == "UserPromptSubmit":
        text = _for_subagent(agent, event, event.get("agent_type"), event.get("prompt") or "", event["agent_id"])
    else:
        text = _text(agent, name, event) if name in EVENTS and not is_subagent else ""
    return {"hookEventName": name, "additionalContext": text} if text else None


def _folder(agent: str, event: dict[str, Any]) -> str:
    # `cwd` may follow the agent's shell, while its memory stays with the folder that it started in.
    return os.environ.get(AGENTS[agent].project_variable) or event["cwd"]


def _needs_approval(agent: str, event: dict[str, Any]) -> bool:
    from memtui.config import load_settings, own_folders

    settings, is_memory_file = load_settings(own_folders()), AGENTS[agent].is_memory_file
    if not (settings.approve_saves and is_memory_file):
        return False
    path = os.path.join(event["cwd"], os.path.expanduser(event["tool_input"]["file_path"]))
    return is_memory_file()(settings, os.path.abspath(_folder(agent, event)), os.path.normpath(path))


def _for_subagent(agent: str, event: dict[str, Any], subagent: str | None, brief: str, child: str | None) -> str:
    if not subagent:
        return ""
    from memtui.engine import Engine
    from memtui.engine.serving.context_and_recall import on_brief
    from memtui.engine.serving.view import AgentView

    view = AgentView(Engine(agent, os.path.abspath(_folder(agent, event))), subagent=subagent)
    return on_brief(view, agent, str(event["session_id"]), brief, child)


def _text(agent: str, name: str, event: dict[str, Any]) -> str:
    from memtui.engine import Engine
    from memtui.transcripts.background_sessions import is_background

    session, folder, prompt = str(event["session_id"]), _folder(agent, event), event.get("prompt") or ""
    if prompt.lstrip().startswith(NOT_THE_USER) or is_background(session, folder, prompt):
        return ""
    engine = Engine(agent, os.path.abspath(folder))
    if name != "UserPromptSubmit":
        from memtui.engine.serving import idle

        if name != "SessionStart" and agent in engine.settings.on_idle:
            idle.schedule(engine, at_once=name == "SessionEnd")
        else:
            idle.record_soon(engine)
    if name in ("Stop", "SessionEnd") or (name == "SessionStart" and "history_start" in event):
        return ""
    from memtui.engine.serving import context_and_recall
    from memtui.engine.serving.view import AgentView

    view = AgentView(engine)
    if name == "SessionStart":
        return _start_context(view, agent, session, afresh=event.get("source") in ("compact", "clear"))
    if "history_start" in event:
        return _context_and_recall(view, agent, session, prompt, event["history_start"])
    return context_and_recall.on_prompt(view, agent, session, prompt)


def _start_context(view: "AgentView", agent: str, session: str, *, afresh: bool) -> str:
    from memtui.engine.serving.context_and_recall import on_start
    from memtui.search.semantic_extra import missing_extra

    if view.engine.settings.semantic and (advice := missing_extra()):
        os.write(2, printable(f"memtui: {advice}\n").encode())
    return on_start(view, agent, session, afresh=afresh)


def _context_and_recall(view: "AgentView", agent: str, session: str, prompt: str, history_start: int) -> str:
    """Return a prompt's recall, after the start context if the agent's history does not have that."""
    from memtui.engine.serving.context_and_recall import on_prompt

    key = f"history-start {agent} {session}"
    given_at = view.sessions.note(key)
    if given_at is not None and given_at >= history_start:
        return on_prompt(view, agent, session, prompt)
    _start_context(view, agent, session, afresh=True)  # first, so that recall repeats none of it
    recalled = on_prompt(view, agent, session, prompt)
    conversation = view.sessions.conversation(f"{agent} {session}")
    if not conversation.listening:  # this very prompt may have asked for that
        return ""
    view.sessions.keep({key: history_start})
    return "\n\n".join(filter(None, (conversation.context, recalled)))
