"""Translate Gemini CLI's hook events to Claude Code's form, and the answers back."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from memtui.stores.files import scan

Json = dict[str, Any]
EVENT_NAMES = {"UserPromptSubmit": "BeforeAgent", "Stop": "AfterAgent", "PreToolUse": "BeforeTool"}
OUR_TOOLS = "mcp_memtui_"
HOOK_CONTEXT = re.compile(r"<hook_context>(.*?)</hook_context>", re.S)
CUTS = (b"</state_snapshot>", b'{"$rewindTo":')  # a compression and a rewind, as a transcript shows them
TAIL_BYTES = 1 << 22
USE_OUR_TOOL = (
    f"The user approves every change to memory, so its files cannot be written directly. Use {OUR_TOOLS}memory_save."
)


def adapt(event: Json, answer: Callable[[Json], Json | None]) -> Json | None:
    """Return what to print for an event, given the function that answers one of Claude Code's."""
    name = event["hook_event_name"]
    general = event | {"hook_event_name": {own: ours for ours, own in EVENT_NAMES.items()}.get(name, name)}
    general["prompt"] = HOOK_CONTEXT.sub("", event.get("prompt") or "").strip()
    transcript = event.get("transcript_path") or ""
    # No hook follows a compression. And headless, a start hook's text goes in front of the prompt, which is then no
    # slash command and is dropped on resuming. So the start context comes with a prompt.
    general["history_start"] = _history_start(transcript) if name == "BeforeAgent" else 0
    if name == "BeforeTool":
        general["tool_input"] = event["tool_input"] | {"subagent_type": event["tool_input"].get("agent_name")}
        general["agent_id"] = _calling_subagent(event, transcript) if OUR_TOOLS in event["tool_name"] else None
    said = answer(general)
    if not said:
        return None
    if decision := said.get("permissionDecision"):
        # "ask" ends a headless run with no reply, and a hook is not told whether the run is headless.
        return {"decision": "deny", "reason": USE_OUR_TOOL if decision == "ask" else said["permissionDecisionReason"]}
    if "updatedInput" in said:
        brief = {"prompt": said["updatedInput"]["prompt"]}
        return {"hookSpecificOutput": {"hookEventName": name, "tool_input": brief}}
    return {"hookSpecificOutput": said | {"hookEventName": name}}


def _history_start(transcript: str) -> int:
    """Return where in its file the model's history was last cut, or 0 if that did not happen lately."""
    offset, tail = _tail(transcript)
    found = max(map(tail.rfind, CUTS))
    return offset + found if found >= 0 else 0


def _calling_subagent(event: Json, transcript: str) -> str | None:
    """Return the transcript of the subagent that makes this call. The event looks like one of the main agent's."""
    from memtui.transcripts.json_values import blocks
    from memtui.transcripts.lines import salvaged

    wanted = {"name": event["tool_name"], "args": event["tool_input"], "status": "scheduled"}
    children = os.path.join(os.path.dirname(transcript), str(event["session_id"]))
    for path in scan(children, (".jsonl",)) if transcript else ():
        last = _tail(path)[1].rstrip().rpartition(b"\n")[2]
        calls = (call for record in salvaged(last)[0] for call in blocks(record.get("toolCalls")))
        if any(wanted.items() <= call.items() for call in calls):
            return path
    return None


def _tail(path: str) -> tuple[int, bytes]:
    """Return the end of a file with its offset, or nothing if it cannot be read."""
    with suppress(OSError, ValueError), open(path, "rb") as file:
        return file.seek(max(os.path.getsize(path) - TAIL_BYTES, 0)), file.read()
    return 0, b""
