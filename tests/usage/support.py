"""Invented transcripts, of the real shapes, in which agents use memories, and the counts that commands give."""

import json
import os
import time
import uuid

from memtui.integrations.claude.layout import dir_name
from memtui.memory import iso
from memtui.testing import ok
from tests.support import append

BLOCKS = """# Task Group: Tide tables
scope: tide tables
applies_to: cwd={0}

- Heights are stored in centimetres.

# Task Group: Ferry times
scope: ferry times
applies_to: cwd={0}

- The winter timetable starts in November.

# Task Group: Moorings
scope: moorings
applies_to: cwd={0}

- Berth numbers skip thirteen.
"""


def counts():
    """By title, in how many conversations each memory that was used was opened, cited and recalled."""
    found = {m["title"]: (m["use"]["opened"], m["use"]["cited"], m["use"]["recalled"]) for m in ok("use")}
    return {title: numbers for title, numbers in found.items() if any(numbers)}


def titled(title):
    (found,) = [memory for memory in ok("list") if memory["title"] == title]
    return found["id"]


def use_of(title):
    return ok("show", titled(title))["use"]


def authors(title):
    """The agent and the conversation of each version, the newest first."""
    return [(version["agent"], version["conversation"]) for version in ok("history", titled(title))]


def clearly_after(moment):
    """Return once a file that is written gets a later time, though the file system's clock lags."""
    while time.time() < moment + 0.04:
        time.sleep(0.01)


def line(record):
    return json.dumps(record, separators=(",", ":")) + "\n"


class Chat:
    """A conversation of Claude Code's. Each record is a millisecond later than the last, and not before now."""

    def __init__(self, home, name, prompt="Hello.", folder=None, at=None):
        self.folder, self.is_past, self.clock = str(folder or os.getcwd()), at is not None, at or 0
        self.path = home / ".claude/projects" / dir_name(self.folder) / f"{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        if prompt:
            append(self.path, line({"type": "queue-operation", "timestamp": self.tick()}))
            self.add("user", message={"role": "user", "content": prompt})

    def tick(self):
        self.clock = self.clock + 0.001 if self.is_past else max(self.clock, time.time()) + 0.001
        return iso(self.clock)

    def add(self, kind, **fields):
        append(
            self.path,
            line(fields | {"type": kind, "uuid": str(uuid.uuid4()), "timestamp": self.tick(), "cwd": self.folder}),
        )
        return self

    def say(self, *content):
        return self.add("assistant", message={"role": "assistant", "content": content})

    def ask(self, tool, **given):
        self.call = f"toolu_{uuid.uuid4().hex}"
        return self.say({"type": "tool_use", "id": self.call, "name": tool, "input": given})

    def answer(self, text="Done.", failed=False, **more):
        result = {"tool_use_id": self.call, "type": "tool_result", "content": text, "is_error": failed}
        return self.add("user", message={"role": "user", "content": [result]}, **more)

    def read(self, path):
        return self.ask("Read", file_path=str(path)).answer("1\t---")

    def edit(self, path, more="More.\n"):
        self.ask("Edit", file_path=str(path))
        append(path, more)
        return self.answer()

    def cite(self, names):
        return self.say({"type": "text", "text": f'<cc-memory filenames="{names}">So it is.</cc-memory>'})

    def given(self, text):
        return self.add("attachment", attachment={"type": "hook_additional_context", "content": [text]})


class Rollout:
    """A thread of Codex's."""

    def __init__(self, home, name, **header):
        self.path = home / f".codex/sessions/2027/01/02/rollout-2027-01-02T09-00-00-{name}.jsonl"
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.add("session_meta", **{"id": name, "cwd": os.getcwd(), "source": "cli", "thread_source": "user"} | header)
        self.item("UserMessage", content=[{"type": "text", "text": "Hello."}])

    def add(self, kind, **payload):
        append(self.path, line({"timestamp": iso(time.time() + 0.001), "type": kind, "payload": payload}))
        return self

    def item(self, kind, **fields):
        return self.add("event_msg", type="item_completed", item={"type": kind, "id": str(uuid.uuid4())} | fields)

    def print(self, path, output="", exit_code=0):
        read = {"type": "read", "path": path.name}
        fields = {"command": ["sh", "-c", "Get-Content it"], "cwd": path.parent.as_uri(), "parsed_cmd": [read]}
        return self.item("CommandExecution", **fields, aggregated_output=output, exit_code=exit_code)

    def cite(self, first, last, *threads):
        entries = [{"path": "MEMORY.md", "lineStart": first, "lineEnd": last}]
        return self.item("AgentMessage", memory_citation={"entries": entries, "rolloutIds": threads})

    def call(self, name, output, **arguments):
        call = {"name": name, "namespace": "memories", "arguments": json.dumps(arguments), "call_id": "call_1"}
        self.add("response_item", type="function_call", **call)
        return self.add("response_item", type="function_call_output", call_id="call_1", output=output)
