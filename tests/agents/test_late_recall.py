"""A choice that the `recall_model` makes after the prompt's hook has answered."""

import json
import re
import threading

import pytest

from memtui.engine.serving.context_and_recall import PENDING
from memtui.integrations import opencode
from memtui.testing import ok, run
from tests.agents.support import KEY, ask, configure, eventually, make_sensitive, payload
from tests.standin import Failure, StandIn
from tests.support import claude_folder, write_memory

PROMPT = f"How hot is the glaze kiln fired? My key is {KEY}"


@pytest.fixture
def model(home, monkeypatch):
    """It picks the memory that words alone do not recall, once `model.go` is set."""
    folder = claude_folder(home)
    write_memory(folder, "kiln", "The glaze kiln is fired hot, to cone 6.", "Firing the glaze kiln", indexed=False)
    write_memory(folder, "gloves", "Wear the leather pair near anything hot.", "Protecting hands", indexed=False)
    configure('recall_model = "openai:any"\nrecall_wait_ms = 0')

    def answer(request):
        server.go.wait(60)
        return server.failure or {"notes": [int(re.search(r"(?m)^(\d+) - gloves", request.prompt)[1])]}

    with StandIn(answer) as server:
        server.go, server.failure = threading.Event(), None
        server.install(monkeypatch)
        yield server
        server.go.set()


def send(prompt):
    """The text, and whether the plugin is told to ask again."""
    ran = run("hook", "opencode", stdin=json.dumps(payload("UserPromptSubmit", prompt=prompt)))
    return ran.out, PENDING in ran.err


def last_answer():
    return eventually(lambda: (answer := send(""))[1] is False and answer)[0]


def test_it_comes_with_the_next_model_call_and_only_once(model):
    first, is_pending = send(PROMPT)
    assert "cone 6" in first and "leather" not in first and is_pending
    assert send("") == ("", True)
    model.go.set()
    assert "leather" in last_answer()
    assert send("") == ("", False)
    (request,) = model.requests
    assert KEY not in request.text and ok("status")["recall"]["fallbacks"] == 0


def test_after_the_turn_it_comes_with_the_next_prompt(model):
    send(PROMPT)
    model.go.set()
    assert "leather" in eventually(lambda: ask("Thanks.", "opencode"))
    assert ask("Thanks.", "opencode") == ""


@pytest.mark.parametrize("mishap", ["sensitive", "failure"])
def test_nothing_comes_if_the_memory_turned_sensitive_or_the_model_failed(home, model, mishap):
    send(PROMPT)
    if mishap == "sensitive":
        make_sensitive(claude_folder(home) / "gloves.md")
    else:
        model.failure = Failure(500, "down")
    model.go.set()
    assert last_answer() == "" and ok("status")["recall"]["fallbacks"] == (mishap == "failure")


def test_the_plugin_looks_for_the_words_that_the_hook_says():
    with open(f"{opencode.__path__[0]}/plugin.js", encoding="utf-8") as plugin:
        assert json.dumps(PENDING) in plugin.read()
