import json
import os
import time

from memtui.config import own_folders, private_file
from memtui.testing import run
from tests.support import FIXTURES

KEY = "sk-ant-api03-" + "Zq8xW2vB7nM4kL9pR3tY6uJ1" * 2


def payload(name, **changes):
    """A captured payload of Claude Code's, moved to the current folder."""
    return json.loads((FIXTURES / f"hooks/{name}.json").read_text()) | {"cwd": os.getcwd(), "session_id": "s"} | changes


def hook(name, agent="claude", **changes):
    """The text that the hook adds to the conversation."""
    event = payload(name, **changes)
    ran = run("hook", agent, stdin=json.dumps(event))
    assert ran.code == 0
    if not ran.out:
        return ""
    answer = json.loads(ran.out)["hookSpecificOutput"]
    assert answer["hookEventName"] == event["hook_event_name"]
    return answer["additionalContext"]


def ask(prompt, agent="claude", **changes):
    return hook("UserPromptSubmit", agent, prompt=prompt, **changes)


def configure(text):
    """Replace config.toml whole, so that a process which follows it never sees a part."""
    folders = own_folders()
    with open(draft := private_file(folders.config, "draft"), "w", encoding="utf-8", newline="") as file:
        file.write(text)
    os.replace(draft, folders.config_file)


def make_sensitive(path):
    path.write_text(path.read_text().replace("metadata:", "metadata:\n  sensitive: true"))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found
