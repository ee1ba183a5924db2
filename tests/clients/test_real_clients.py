"""The real agent programs as back ends, against the stand-in. docs/models.md says how to run this."""

import json
import os
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import pytest

from memtui.dream.consolidation.folders import ON_ANY_NOTE
from memtui.dream.consolidation.operations import schema
from memtui.errors import ModelError
from memtui.llm import CapReached, Caps, Model
from memtui.testing import ok
from tests.clients.setups import INSTRUCTIONS, PROGRAMS, SETUPS, write
from tests.conftest import REAL_ENV
from tests.dream.helpers import filled
from tests.standin import HANG, PROTOCOLS, Failure, StandIn, anthropic_message
from tests.support import claude_folder, write_memory

PREFIX = REAL_ENV.get("MEMTUI_TEST_CLIENTS")
SCHEMA = {
    "type": "object",
    "properties": {"word": {"type": "string"}},
    "required": ["word"],
    "additionalProperties": False,
}
PLAIN_RUN = {
    "claude": ["claude", "-p"],
    "opencode1": ["opencode", "run"],
    "opencode2": ["opencode", "run", "--standalone"],
    "codex": ["codex", "exec", "--skip-git-repo-check", "-"],
}
pytestmark = pytest.mark.skipif(not PREFIX, reason="MEMTUI_TEST_CLIENTS names no folder of real clients")


class Client(NamedTuple):
    name: str
    spec: str
    server: StandIn
    marks: Path


@pytest.fixture(params=PROGRAMS)
def client(request, home, tmp_path, monkeypatch):
    program = next(Path(PREFIX).glob(PROGRAMS[request.param]))
    for folder in ("bin", "marks", "tmp"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin" / program.name).symlink_to(program)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=os.pathsep)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    with StandIn(lambda request: {"word": "answer-canary"}) as server:
        for name, value in SETUPS[request.param](home, server.url, tmp_path / "marks").items():
            monkeypatch.setenv(name, value)
        yield Client(request.param, program.name, server, tmp_path / "marks")


def transcripts(home):
    """The files that hold the conversation. In a database only rows count, and not deleted pages."""
    found = []
    for path in [path for path in home.rglob("*") if path.is_file() and path.name[-4:] not in ("-wal", "-shm")]:
        content = path.read_bytes()
        if content.startswith(b"SQLite format 3"):
            with closing(sqlite3.connect(path)) as database:
                content = "".join(database.iterdump()).encode()
        if b"prompt-canary" in content or b"answer-canary" in content:
            found.append(path)
    return found


def test_a_plain_run_trips_what_the_other_tests_look_for(client, home):
    subprocess.run(PLAIN_RUN[client.name], input=b"prompt-canary", capture_output=True, check=True, timeout=90)
    assert {"hook", "other-plugin"} & set(os.listdir(client.marks))
    assert any(request.tools and INSTRUCTIONS in request.text for request in client.server.requests)
    assert transcripts(home)


def test_one_call_with_no_tools_files_hooks_or_transcript(client, home, tmp_path):
    private = tmp_path / "private.txt"
    write(private, "file-canary")
    text = f"/help prompt-canary é @{private} {{file:{private}}} !`cat {private}`"
    model = Model(client.spec, Caps(), str(tmp_path / "cache"))

    assert model.ask(f"system-canary {text}", text, SCHEMA) == {"word": "answer-canary"}

    [request] = client.server.requests
    assert text in request.prompt
    assert "system-canary" in request.text
    assert request.tools == []
    assert "file-canary" not in request.text
    assert INSTRUCTIONS not in request.text
    assert os.listdir(client.marks) == (["server"] if client.name == "opencode1" else [])
    assert transcripts(home) == []
    assert model.usage[:4] == (1, 0, 100, 20)


@pytest.mark.parametrize("answer", [Failure(401, "no"), Failure(429, "wait"), Failure(500, "oops"), ""], ids=str)
def test_every_request_of_a_failing_call_is_counted(client, home, tmp_path, answer):
    client.server.answer = lambda request: answer
    model = Model(client.spec, Caps(retries=0), str(tmp_path / "cache"))
    with pytest.raises(ModelError):
        model.ask("system", "prompt-canary", SCHEMA)
    assert len(client.server.requests) == model.usage.calls
    assert model.usage.calls == 1 + (answer == "")
    assert transcripts(home) == []


def test_no_text_of_the_users_own_settings_is_sent(client, home, tmp_path, monkeypatch):
    for name in ("listed.md", "own/AGENTS.md", ".codex/AGENTS.override.md", ".claude/rules/rule.md"):
        write(home / name, INSTRUCTIONS)
    write(home / ".agents/skills/one/SKILL.md", f"---\nname: one\ndescription: {INSTRUCTIONS}\n---\n")
    for name in ("AGENTS.md", "CLAUDE.md", ".git/HEAD"):  # temporary folders lie inside a repository
        write(tmp_path / "tmp" / name, INSTRUCTIONS)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "tmp"))
    if client.name == "claude":
        write(home / ".claude/settings.json", {"language": INSTRUCTIONS})
    elif client.name == "codex":
        settings = home / ".codex/config.toml"
        write(settings, f'developer_instructions = "{INSTRUCTIONS}"\n{settings.read_text()}')
    else:
        settings, listed = home / ".config/opencode/opencode.json", {"instructions": [str(home / "listed.md")]}
        more = {"references": {"docs": {"path": str(home), "description": INSTRUCTIONS}}}
        write(settings, json.loads(settings.read_text()) | listed | more)
        write(home / "extra.json", '{"instructions": [ // a comment]\n "~/listed.md",\n]}')
        monkeypatch.setenv("OPENCODE_CONFIG", str(home / "extra.json"))
        monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", json.dumps(listed))
        write(home / "own/opencode.jsonc", settings.read_text())
        write(home / ".opencode/opencode.json", listed)
        monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home / "own"))
    Model(client.spec, Caps(), str(tmp_path / "cache")).ask("system", "prompt-canary", SCHEMA)
    [request] = client.server.requests
    assert INSTRUCTIONS not in request.text
    assert (home / "own/AGENTS.md").read_text() == (home / ".codex/AGENTS.override.md").read_text() == INSTRUCTIONS


@pytest.mark.parametrize("client", ["opencode1"], indirect=True)
def test_opencode_1_is_not_called_while_an_organisation_lists_instructions(client, home, tmp_path, monkeypatch):
    write(home / "managed/opencode.json", {"instructions": [str(home / "listed.md")]})
    monkeypatch.setenv("OPENCODE_TEST_MANAGED_CONFIG_DIR", str(home / "managed"))
    with pytest.raises(ModelError, match="`instructions`"):
        Model(client.spec, Caps(), str(tmp_path / "cache")).ask("system", "prompt-canary", SCHEMA)
    assert not client.server.requests


@pytest.mark.parametrize("client", ["opencode1", "opencode2"], indirect=True)
def test_a_free_models_403_is_explained(client, tmp_path):
    client.server.answer = lambda request: Failure(403, "The free tier is not for this request")
    with pytest.raises(ModelError, match="offers no tools"):
        Model(client.spec, Caps(), str(tmp_path / "cache")).ask("system", "prompt-canary", SCHEMA)


@pytest.mark.parametrize("client", ["claude"], indirect=True)
@pytest.mark.parametrize("reason", ["end_turn", "max_tokens", "tool_use", "refusal"])
def test_claude_code_follows_up_no_reply(client, tmp_path, monkeypatch, reason):
    def ending(text):
        whole, events = anthropic_message("" if reason == "end_turn" else text[:9])
        events[-2]["delta"]["stop_reason"] = reason
        return whole, events

    monkeypatch.setitem(PROTOCOLS, "/v1/messages", ending)
    with pytest.raises(ModelError):
        Model("claude:a-gateways-own-model", Caps(max_calls=1), str(tmp_path / "cache")).ask("system", "hi", SCHEMA)
    assert len(client.server.requests) == 1


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_codex_finds_its_stored_login_without_its_instructions(client, home, tmp_path):
    settings = f'openai_base_url = "{client.server.url}/v1"\nanalytics = {{ enabled = false }}'
    write(home / ".codex/config.toml", settings)
    subprocess.run(["codex", "login", "--with-api-key"], input=b"stored-key", capture_output=True, check=True)
    Model("codex:gpt-6.1-terra", Caps(), str(tmp_path / "cache")).ask("system", "prompt-canary", SCHEMA)
    [request] = client.server.requests
    assert request.headers["authorization"] == "Bearer stored-key"
    assert INSTRUCTIONS not in request.text


def test_cancelling_leaves_no_transcript(client, home, tmp_path):
    client.server.answer = lambda request: HANG
    model = Model(client.spec, Caps(), str(tmp_path / "cache"), lambda: bool(client.server.requests))
    with pytest.raises(CapReached, match="cancelled"):
        model.ask("system", "prompt-canary", SCHEMA)
    assert transcripts(home) == []


def test_several_calls_at_once(client, home, tmp_path):
    model = Model(client.spec, Caps(), str(tmp_path / "cache"))
    with ThreadPoolExecutor(3) as pool:
        answers = list(pool.map(lambda n: model.ask("system", f"prompt-canary {n}", SCHEMA), range(3)))
    assert answers == [{"word": "answer-canary"}] * 3
    assert len(client.server.requests) == 3
    assert transcripts(home) == []


@pytest.mark.parametrize("client", ["codex"], indirect=True)
def test_what_is_left_with_codexs_own_provider_and_models(client, home, tmp_path, monkeypatch):
    settings = f'openai_base_url = "{client.server.url}/v1"\nanalytics = {{ enabled = false }}'
    write(home / ".codex/config.toml", settings)
    monkeypatch.setenv("CODEX_API_KEY", "dummy")
    model = Model("codex:gpt-6.1-terra", Caps(), str(tmp_path / "cache"))
    assert model.ask("system", "prompt-canary", SCHEMA) == {"word": "answer-canary"}
    [request] = client.server.requests
    assert set(request.tools) <= {"exec", "wait"}
    assert transcripts(home) == []


def test_a_whole_dream_through_the_agent(client, home):
    folder = claude_folder(home)
    write_memory(folder, "one", "Run the backend tests with `pytest -n 4` from the root.", "Backend tests")
    write_memory(folder, "two", "Run the backend tests with `pytest -n 4`.", "Backend tests")
    schemas = iter([schema([*ON_ANY_NOTE, "create", "rehook"]), schema([*ON_ANY_NOTE, "create", "rehook", "withdraw"])])
    answers = iter([{"fold": [{"home": 1, "move": [{"note": 2, "first": 1, "last": 1, "words": "Run the"}]}]}, {}])
    client.server.answer = lambda request: filled(next(answers), next(schemas))
    report = ok("dream", "--model", client.spec)
    assert [proposal["kind"] for proposal in report["pending"]] == ["fold"]
    assert report["calls"] == len(client.server.requests) == 2
