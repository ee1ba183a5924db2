"""Claude Code transcripts in which the sample's memories are read and written."""

import json
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from memtui.demo.writers import append, claude_folder
from memtui.memory import iso

STEP_SECONDS = 2


def session_of(prompt: str) -> str:
    """Return the id of the conversation that starts with this prompt."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, prompt))


def write_conversation(
    home: Path, project: Path, end: float, turns: list[str], calls: list[tuple[str, dict[str, str]]]
) -> None:
    """Write a transcript. The user and the agent take turns, and the tools are called just before the last reply."""
    messages = [(("user", "assistant")[number % 2], text) for number, text in enumerate(turns)]
    contents = [(role, text if role == "user" else [{"type": "text", "text": text}]) for role, text in messages]
    session = session_of(turns[0])
    steps = [*contents[:-1], *_exchanges(session, calls), contents[-1]]
    records = (
        {
            "type": role,
            "uuid": f"{session}-{number}",
            "parentUuid": f"{session}-{number - 1}" if number else None,
            "sessionId": session,
            "cwd": str(project),
            "timestamp": iso(end - STEP_SECONDS * (len(steps) - 1 - number)),
            "message": {"role": role, "content": content},
        }
        for number, (role, content) in enumerate(steps)
    )
    lines = "".join(json.dumps(record, separators=(",", ":")) + "\n" for record in records)
    append(claude_folder(home, project).parent / f"{session}.jsonl", lines, end)


def _exchanges(session: str, calls: list[tuple[str, dict[str, str]]]) -> Iterator[tuple[str, Any]]:
    for number, (tool, given) in enumerate(calls):
        call = f"toolu_{session[:8]}{number}"
        yield "assistant", [{"type": "tool_use", "id": call, "name": tool, "input": given}]
        yield "user", [{"type": "tool_result", "tool_use_id": call, "content": "Done."}]
