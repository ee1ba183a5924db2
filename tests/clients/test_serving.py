"""The real agent programs, wired up by `memtui install`, against the stand-in. docs/agents.md says how to run this."""

import asyncio
import json
import os
import re
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from memtui.config import own_folders
from memtui.engine import Engine
from memtui.engine.serving.idle import idle_status
from memtui.engine.serving.sessions import Sessions
from memtui.testing import add, ok, run
from tests import standin
from tests.agents.support import eventually
from tests.clients import setups
from tests.conftest import REAL_ENV
from tests.support import claude_folder, write_memory
from tests.tui.driver import opened

PREFIX = REAL_ENV.get("MEMTUI_TEST_CLIENTS")
RUN = {
    "claude": ["-p"],
    "opencode1": ["run"],
    "opencode2": ["run", "--standalone"],
    "codex": ["exec", "--skip-git-repo-check"],
}
RESUME = {"claude": ["-c"], "opencode1": ["-c"], "opencode2": ["-c"], "codex": ["resume", "--last"]}
SUBAGENT = {
    "claude": ("Agent", {"description": "d", "subagent_type": "general-purpose", "run_in_background": False}, "prompt"),
    "opencode1": ("task", {"description": "d", "subagent_type": "general"}, "prompt"),
    "opencode2": ("subagent", {"description": "d", "agent": "general"}, "prompt"),
    "codex": ("multi_agent_v1.spawn_agent", {}, "message"),
}
TOOL_PREFIX = {"claude": "mcp__memtui__", "opencode1": "memtui_", "opencode2": "memtui_", "codex": "mcp__memtui."}
FACTS = {"claude": "walrus", "opencode1": "pelican", "opencode2": "gecko", "codex": "marmot"}
QUESTION = "How is the kiosk deployed?"
pytestmark = pytest.mark.skipif(not PREFIX, reason="MEMTUI_TEST_CLIENTS names no folder of real clients")


class Call(NamedTuple):
    name: str
    arguments: dict
    tokens: int = standin.INPUT_TOKENS


def events_of(path, call, number):
    arguments, usage = json.dumps(call.arguments), {"input_tokens": call.tokens, "output_tokens": 1}
    _, events = standin.PROTOCOLS[path]("")
    if path == "/v1/messages":
        events[1]["content_block"] = {"type": "tool_use", "id": f"call_{number}", "name": call.name, "input": {}}
        events[2]["delta"] = {"type": "input_json_delta", "partial_json": arguments}
        events[4]["delta"]["stop_reason"] = "tool_use"
        events[0]["message"]["id"] = f"m{number}"
    elif path == "/v1/responses":
        namespace, _, name = call.name.rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name, "namespace": namespace}
        events[1]["item"] = item | {"arguments": arguments}
        events[2]["response"] = {"id": "r1", "usage": usage | {"total_tokens": call.tokens + 1}}
    else:
        function = {"index": 0, "id": f"call_{number}", "function": {"name": call.name, "arguments": arguments}}
        events[0]["choices"][0]["delta"] = {"role": "assistant", "tool_calls": [function | {"type": "function"}]}
        events[1]["choices"][0]["finish_reason"] = "tool_calls"
        events[1]["usage"] = {"prompt_tokens": call.tokens, "completion_tokens": 1}
    return events


class Calling(standin.Handler):
    """Lets the stand-in answer with a tool call."""

    def reply(self, status, content_type, text):
        if call := self.server.calls.pop(next((key for key in self.server.calls if key in text), None), None):
            events = events_of(self.path.partition("?")[0], call, len(self.server.requests))
            text = "".join(map(standin.server_sent, events))
        super().reply(status, content_type, text)


class World:
    """One home in which every client is installed."""

    def __init__(self, home, scratch, server, monkeypatch):
        self.server, self.script, self.own_calls = server, None, []
        server.RequestHandlerClass, server.calls, server.answer = Calling, {}, self.answer
        self.programs = {name: next(Path(PREFIX).glob(found)) for name, found in setups.PROGRAMS.items()}
        for folder in ("bin", "marks", "tmp"):
            (scratch / folder).mkdir()
        for name in ("claude", "codex"):
            (scratch / "bin" / name).symlink_to(self.programs[name])
        monkeypatch.setenv("PATH", str(scratch / "bin"), prepend=os.pathsep)
        monkeypatch.setenv("TMPDIR", str(scratch / "tmp"))
        monkeypatch.setenv("MEMTUI_HOME", str(home / "moved"))  # which Codex hides from a server unless told
        for setup in (setups.claude, setups.opencode, setups.codex):
            for name, value in setup(home, server.url, scratch / "marks").items():
                monkeypatch.setenv(name, value)
        (home / ".config/opencode/plugins/memtui.js").unlink()
        settings = home / ".codex/config.toml"
        settings.write_text(settings.read_text().partition("[hooks.state")[0])
        claude_folder(home)
        for agent in ("claude", "opencode", "codex"):
            assert run("install", agent).code == 0
        setups.trust_codex_hooks(home)  # as the user does with /hooks
        add("kiosk-deploy", "Run shipctl push --ring canary-7.", "--store", "localmemory", description="Kiosk deploys")

    def answer(self, request):
        if "Reply with one JSON object" in request.text:
            self.own_calls.append(request)
            return {"memories": []}
        answer = (
            self.script(request) if request.tools else "## Objective\nNone.\n## Next Move\n<summary>Go on.</summary>"
        )
        if isinstance(answer, Call):
            self.server.calls[key := f"tool-call-{len(self.server.requests)}-"] = answer
            return key
        return answer

    def ask(self, client, prompt, *steps, more=(), script=None):
        """The requests that offered tools. The model takes the steps, and then says that it is done."""
        steps, before = list(steps), len(self.server.requests)
        self.script = script or (lambda request: steps.pop(0) if steps else "Done.")
        ran = subprocess.run(
            [self.programs[client], *RUN[client], *more, *(["-"] if client == "codex" else [])],
            input=prompt,
            env=os.environ | {"OPENCODE_DB": f"{client}.db", "PWD": os.getcwd()},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert ran.returncode == 0, ran
        return [request for request in self.server.requests[before:] if request.tools]


@pytest.fixture
def world(home, tmp_path, monkeypatch):
    with standin.StandIn(None) as server:
        yield World(home, tmp_path, server, monkeypatch)


def told(request):
    return json.dumps(request.body.get("messages") or request.body["input"])


def saving(client, word):
    fields = {"name": f"{word}-rule", "description": f"About the {word}", "content": f"It is called {word}-4711."}
    return Call(f"{TOOL_PREFIX[client]}memory_save", fields | {"type": "project"})


def once_offered(client, call):
    """OpenCode 2 does not wait for a server to start, so the model passes the time until the tool is there."""
    waiting = [call]

    def script(request):
        if waiting and client == "opencode2" and "memtui_memory_save" not in request.tools:
            time.sleep(1)
            return Call("glob", {"pattern": f"*{time.time()}"})
        return waiting.pop() if waiting else "Done."

    return script


async def test_each_recalls_saves_and_reaches_the_others(world):
    async with opened() as app:
        for client, word in FACTS.items():
            script = once_offered(client, saving(client, word))
            requests = await asyncio.to_thread(world.ask, client, QUESTION, script=script)
            assert "canary-7" in requests[0].text, client
            saved = [memory for memory in ok("list") if memory["name"] == f"{word}-rule"]
            assert saved, (client, requests[-1].tools, told(requests[-1])[-1000:])
            assert f"{word}-4711" in Path(saved[0]["path"]).read_text()
            assert ok("log")[0]["actor"] == client.rstrip("12")
            await app.sees(f"{word}-rule")
    for client in FACTS:
        others = [word for saver, word in FACTS.items() if saver != client]
        first, *_ = world.ask(client, f"Tell me of the {', the '.join(others)}.")
        assert [word for word in others if f"{word}-4711" not in first.text] == [], client


@pytest.mark.parametrize("client", RUN)
def test_a_resumed_conversation_keeps_one_copy_of_what_it_was_given(world, client):
    world.ask(client, QUESTION)
    first, *_ = world.ask(client, QUESTION, more=RESUME[client])
    assert first.text.count("canary-7") == 1
    assert first.text.count("Notes saved in earlier conversations") == 1


@pytest.mark.parametrize("client", RUN)
def test_a_subagent_gets_none_of_the_main_recall_and_cannot_save(world, client):
    name, arguments, key = SUBAGENT[client]
    spawn = once_offered(client, Call(name, arguments | {key: f"child-brief: {QUESTION}"}))
    save, children = [saving(client, "heron")], []

    def script(request):
        if "child-brief" in request.prompt:
            children.append(request)
            return save.pop() if save else "Done."
        answer, deadline = spawn(request), time.monotonic() + 30
        while answer == "Done." and len(children) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)  # a parent that ends takes its child along
        return answer

    world.ask(client, "Hand this to a helper.", script=script)
    assert "canary-7" not in children[0].text
    assert "Subagents cannot change memory" in children[-1].text
    assert [memory["name"] for memory in ok("list") if "heron" in memory["title"]] == []


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_a_subagent_recalls_its_own_memory(world, client):
    role = {"claude": "porter", "codex": "worker"}[client]  # Codex has this one built in
    definition = "---\nname: porter\ndescription: Carries things\nmemory: project\n---\nCarry things.\n"
    setups.write(Path(".claude/agents/porter.md"), definition)
    write_memory(Path(".claude/agent-memory", role), "crates", "Stack them oriole-3 high.", "Stacking wooden crates")
    name, arguments, key = SUBAGENT[client]
    chosen = {"subagent_type" if client == "claude" else "agent_type": role}
    spawn, children = [Call(name, arguments | chosen | {key: "child-brief: stack the wooden crates"})], []

    def script(request):
        if "parent-brief" not in request.text:
            children.append(request)
        elif spawn:
            return spawn.pop()
        eventually(lambda: children)  # a parent that ends takes its child along
        return "Done."

    requests = world.ask(client, "parent-brief: have the wooden crates stacked", script=script)
    assert children[0].text.count("oriole-3") == 1
    assert not any("oriole-3" in request.text for request in requests if "parent-brief" in request.text)


@pytest.mark.parametrize("client", RUN)
def test_compaction_renews_the_context_and_the_recall(world, client):
    if client == "claude":
        world.ask(client, QUESTION)
        world.ask(client, "/compact", more=RESUME[client], script=lambda request: "<summary>Go on.</summary>")
    else:
        call = Call(f"{TOOL_PREFIX[client]}memory_status", {}, 250_000 if client == "codex" else 99_000)
        status = once_offered(client, call)
        summary = "## Objective\nNone.\n## Next Move\nGo on."
        world.ask(client, QUESTION, script=lambda request: summary if (step := status(request)) == "Done." else step)
    first, *_ = world.ask(client, QUESTION, more=RESUME[client])
    assert "Notes saved in earlier conversations" in first.text
    assert "canary-7" in first.text
    assert [use.times for use in Sessions(own_folders()).uses().values()] == [1]  # one conversation


@pytest.mark.parametrize("client", RUN)
def test_an_idle_agent_is_learned_from_once_with_itself_as_the_model(world, client, tmp_path, monkeypatch):
    agent = client.rstrip("12")
    if agent == "opencode":
        (tmp_path / "bin/opencode").symlink_to(world.programs[client])
    monkeypatch.setenv("MEMTUI_MODEL", agent)
    monkeypatch.setenv("OPENCODE_DB", f"{client}.db")
    ok("install", agent, "--on-idle")
    world.ask(client, f"From now on always use pnpm, never npm. {QUESTION}")
    assert eventually(lambda: idle_status(Engine())["last_run"], 90)["errors"] == []
    time.sleep(12)  # for any process that its own call might have started
    (call,) = world.own_calls
    assert "always use pnpm" in call.text and "Saved notes that may bear" not in call.text


@pytest.mark.parametrize("client", FACTS)
def test_each_can_be_the_model_of_a_dream(world, client):
    add("kiln", "The kiln fires to cone 6.\n\nThe element burnt out once." + " It was fixed again." * 3000)
    tool = f"{TOOL_PREFIX[client]}memory_"
    start, proposed = once_offered(client, Call(f"{tool}consolidate", {})), []

    def script(request):
        batch = re.search(r"batch\W+([0-9a-f]{10})", told(request))
        if not batch or proposed:
            return start(request)
        if "[3002] " not in told(request):
            return Call(f"{tool}consolidate", {"page": told(request).count("This is page") + 1})
        proposed.append(told(request))
        drop = {"note": 1, "first": 2, "last": 3002, "words": "The element burnt"}
        return Call(f"{tool}propose", {"batch": batch[1], "operations": {"condense": [{"note": 1, "drop": [drop]}]}})

    world.ask(client, "Tidy your memory.", script=script)
    assert [proposal["kind"] for proposal in ok("review")] == ["condense"]
    assert "truncated" not in proposed[0][proposed[0].index("[1] The kiln") :] and "[1500] " in proposed[0]


@pytest.mark.parametrize("mode", ["default", "acceptEdits"])
def test_claude_code_asks_before_it_saves_only_where_that_is_wanted(world, home, mode):
    def is_written(path):
        call = Call("Write", {"file_path": str(path), "content": "The kiosk opens at nine.\n"})
        world.ask("claude", "Remember the hours.", call, more=("--permission-mode", mode))
        return path.exists()

    folder = claude_folder(home)
    assert is_written(folder / "hours.md")
    Path(own_folders().config_file).write_text("approve_saves = true\n")
    assert run("install", "claude").code == 0
    assert not is_written(folder / "opening.md")  # with no one to ask, it does not write
    assert "approve_saves" in told(world.server.requests[-1])
    assert is_written(Path.cwd() / "notes.md") == (mode == "acceptEdits")
