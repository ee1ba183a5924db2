"""The agent back ends against fake programs. tests/clients/ runs the real ones."""

import json
import os
import sys
from pathlib import Path

import psutil
import pytest

from memtui.errors import ModelError
from memtui.llm import CapReached, available
from tests.llm.conftest import SCHEMA

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the fake programs are scripts with a #! line")
PRINT_MODE = Path(__file__).parents[1] / "fixtures/print-mode"
ANSWER = '{"text": "hi"}'
PROGRAM = """#!{python} -IS
import json, os, sys
run = dict(arguments=sys.argv[1:], stdin=sys.stdin.read(), env=dict(os.environ))
run.update(folder=os.getcwd(), files=os.listdir())
with open({log!r}, "a") as log:
    print(json.dumps(run), file=log)
side_answers = {side_answers!r}
if sys.argv[1] in side_answers:
    print(side_answers[sys.argv[1]])
else:
    {action}
"""


def lines(*events):
    return "\n".join(map(json.dumps, events))


def claude_says(text, **fields):
    return json.loads((PRINT_MODE / "ok-text.json").read_text()) | {"result": text} | fields


def opencode_says(text):
    tokens = {"input": 1000, "output": 40, "cache": {"read": 200, "write": 0}}
    return lines({"type": "text", "part": {"text": text}}, {"type": "step_finish", "part": {"tokens": tokens}})


def codex_says(text):
    return lines(
        {"type": "item.completed", "item": {"type": "error", "message": "only a warning"}},
        {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
        {"type": "turn.completed", "usage": {"input_tokens": 1200, "output_tokens": 40}},
    )


def gemini_says(text):
    used = {"api": {"totalRequests": 1}, "tokens": {"prompt": 1200, "candidates": 30, "thoughts": 10}}
    return "A warning.\n" + json.dumps({"response": text, "stats": {"models": {"m": used}}}, indent=2)


AGENTS = {
    "gemini": ("gemini", {}, gemini_says),
    "claude": ("claude", {}, lambda text: lines(claude_says(text))),
    "opencode1": ("opencode", {"--version": "1.19.5", "debug": "{}"}, opencode_says),
    "opencode2": ("opencode", {"--version": "opencode v2.2.5", "session": "deleted"}, opencode_says),
    "codex": ("codex", {"features": "hooks  stable  true", "mcp": '[{"name": "other"}]'}, codex_says),
}
every_agent = pytest.mark.parametrize("agent", AGENTS)


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Put a fake agent on PATH. Returns its spec and a function that lists its runs."""
    folder, log = tmp_path / "bin", tmp_path / "runs"
    folder.mkdir()
    log.touch()
    monkeypatch.setenv("PATH", str(folder))

    def install(agent, output="", code=0, then="pass"):
        name, side_answers, _ = AGENTS[agent]
        action = f"print({output!r}, flush=True); {then}; sys.exit({code})"
        script = PROGRAM.format(python=sys.executable, log=str(log), side_answers=side_answers, action=action)
        (folder / name).write_text(script)
        (folder / name).chmod(0o755)
        return name, lambda: [json.loads(line) for line in log.read_text().splitlines()]

    return install


@every_agent
def test_the_prompt_goes_to_stdin_in_an_empty_folder_with_our_hooks_off(install, make, agent):
    spec, runs = install(agent, AGENTS[agent][2](ANSWER))
    assert [offer.spec for offer in available()] == [spec]
    assert runs() == []
    model = make(f"{spec}:p/m")

    assert model.ask("the system text", "/a question; password: hunter2", SCHEMA) == {"text": "hi"}

    [call] = [run for run in runs() if run["stdin"]]
    assert call["stdin"].endswith("/a question; password: [REDACTED_1]")
    assert "--model p/m" in " ".join(call["arguments"])
    assert model.usage[:4] == (1, 0, 1200, 40)
    for run in runs():
        assert not any(text in str(run["arguments"]) for text in ("a question", "the system text"))
        assert (run["env"]["MEMTUI_DISABLE"], run["files"]) == ("1", [])
        assert not os.path.exists(run["folder"])


@every_agent
def test_a_notice_nothing_or_strange_output_with_exit_code_0_is_an_error(install, make, agent):
    strange = lines({"type": "text"}, {"type": "item.completed"}, {"type": "result", "usage": 1})
    for output in (AGENTS[agent][2]("Usage limit reached"), "", strange):
        spec, _ = install(agent, output)
        with pytest.raises(ModelError):
            make(spec).ask("s", "p", SCHEMA)


@pytest.mark.parametrize(
    ("agent", "output", "message"),
    [
        ("claude", (PRINT_MODE / "error-429.json").read_text(), "slow down"),
        ("claude", (PRINT_MODE / "error-not-logged-in.json").read_text(), "Not logged in"),
        ("opencode1", lines({"type": "error", "error": {"data": {"message": "no key"}}}), "no key"),
        ("opencode2", lines({"type": "error", "error": {"message": "no key"}}), "no key"),
        ("codex", lines({"type": "turn.failed", "error": {"message": "no key"}}), "no key"),
        ("codex", codex_says(ANSWER), "code 1"),
        (
            "gemini",
            "Error\n    at main\n" + json.dumps({"error": {"message": "no key", "code": 41}}, indent=2),
            "no key",
        ),
    ],
    ids=range(7),
)
def test_a_failure_gives_the_agents_reason(install, make, agent, output, message):
    model = make(install(agent, output, code=1)[0], retries=0)
    with pytest.raises(ModelError, match=message):
        model.ask("s", "p", SCHEMA)
    assert model.usage.calls == 1


@pytest.mark.parametrize(
    ("agent", "output"),
    [
        ("codex", '{"type":"error","message":"Reconnecting... 1/5 (overloaded)"}'),
        ("opencode1", 'level=ERROR message="stream error" mode=primary error.error="overloaded"'),
    ],
)
def test_an_agent_that_starts_retrying_is_stopped(install, make, agent, output):
    spec, _ = install(agent, output, then="import time; time.sleep(60)")
    with pytest.raises(ModelError, match=r"overloaded$"):
        make(spec, retries=0).ask("s", "p", SCHEMA)


@every_agent
def test_cancelling_kills_the_whole_tree(install, make, agent, tmp_path):
    pid = tmp_path / "pid"
    child = "subprocess.Popen([sys.executable, '-Sc', 'import time; time.sleep(60)'], start_new_session=True)"
    hang = f"import subprocess; child = {child}; open({str(pid)!r}, 'w').write(str(child.pid)); child.wait()"
    spec, runs = install(agent, then=hang)
    children = []

    def cancelled():
        if pid.exists() and pid.read_text():
            children.append(psutil.Process(int(pid.read_text())))
        return bool(children)

    with pytest.raises(CapReached, match="cancelled"):
        make(spec, cancelled).ask("s", "p", SCHEMA)
    _, alive = psutil.wait_procs(children, timeout=0.5)
    assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
    if agent == "opencode2":
        *_, call, cleanup = (run["arguments"] for run in runs())
        assert cleanup == ["session", "delete", "--standalone", call[call.index("--session") + 1]]


def test_claude_reads_no_attachment_and_its_budget_ends_it_after_one_reply(install, make):
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": ANSWER}]
    replies = [{"type": "assistant", "message": {"content": [block]}} for block in blocks]
    spent = claude_says(None, subtype="error_max_budget_usd", is_error=True)
    spec, runs = install("claude", json.dumps([{"type": "system"}, *replies, spent]), code=1)
    model = make(spec)
    assert model.ask("s", "/clear @notes.md", SCHEMA) == {"text": "hi"}
    [run] = runs()
    assert run["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert not run["stdin"].startswith("/")
    assert "--max-budget-usd" in run["arguments"]
    assert (model.usage.calls, model.usage.cost) == (1, 0.0056)


def test_codex_gets_a_home_with_its_login_and_without_instructions(install, make, home):
    folder = home / ".codex"
    folder.mkdir()
    for name in ("AGENTS.md", "AGENTS.override.md", "auth.json", "state_5.sqlite"):
        (folder / name).write_text("old")
    renew = "os.chdir(os.environ['CODEX_HOME']); open('auth.json', 'w').write(' '.join(os.listdir()))"
    spec, _ = install("codex", codex_says(ANSWER), then=renew)
    make(spec).ask("s", "p", SCHEMA)
    assert [(folder / name).read_text() for name in ("auth.json", "AGENTS.md")] == ["auth.json", "old"]

    (folder / "auth.json").unlink()
    (folder / "config.toml").write_text('cli_auth_credentials_store = "keyring"')
    with pytest.raises(ModelError, match="keyring"):
        make(spec).ask("s", "another", SCHEMA)


def test_opencode_1_gets_its_settings_without_the_instructions_that_they_list(install, make, home, tmp_path):
    settings, seen = home / ".config/opencode/opencode.jsonc", tmp_path / "seen"
    settings.parent.mkdir(parents=True)
    settings.write_text(text := '{"instructions": ["~/a].md", /* ] */ "~/b.md"], "model": "local/m"}')
    look = f"import shutil; shutil.copy(os.environ['XDG_CONFIG_HOME'] + '/opencode/opencode.jsonc', {str(seen)!r})"
    make(install("opencode1", opencode_says(ANSWER), then=look)[0]).ask("s", "p", SCHEMA)
    assert json.loads(seen.read_text()) == {"instructions": [], "model": "local/m"}
    assert settings.read_text() == text


def test_opencode_keeps_the_users_inline_settings_and_expands_nothing(install, make, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"model": "local/m"}')
    spec, runs = install("opencode1", opencode_says(ANSWER))
    make(spec).ask("see {file:notes.md}", "p", SCHEMA)
    raw = runs()[-1]["env"]["OPENCODE_CONFIG_CONTENT"]
    assert "{file:" not in raw
    assert json.loads(raw)["agent"]["memtui"]["prompt"].startswith("see {file:notes.md}")
    assert json.loads(raw)["model"] == "local/m"


def test_codex_is_told_only_of_features_and_servers_that_it_has(install, make):
    spec, runs = install("codex", codex_says(ANSWER))
    make(spec).ask("s", "p", SCHEMA)
    arguments = runs()[-1]["arguments"]
    assert [arguments[n + 1] for n, word in enumerate(arguments) if word == "--disable"] == ["hooks"]
    assert "mcp_servers.other.enabled=false" in arguments


def test_a_missing_agent_is_named(make):
    with pytest.raises(ModelError, match="`codex` is not on PATH"):
        make("codex").ask("s", "p", SCHEMA)


def test_opencode_1_is_not_called_while_its_merged_settings_list_instructions(install, make, monkeypatch):
    monkeypatch.setitem(AGENTS["opencode1"][1], "debug", '{"instructions": [\n "/etc/rules.md"]}')
    spec, runs = install("opencode1", opencode_says(ANSWER))
    with pytest.raises(ModelError, match="`instructions`"):
        make(spec).ask("s", "p", SCHEMA)
    assert not any(run["stdin"] for run in runs())


def test_the_403_of_opencodes_free_models_is_explained(install, make):
    denied = lines({"type": "error", "error": {"data": {"statusCode": 403, "message": "Not from here"}}})
    with pytest.raises(ModelError, match=r"offers no tools.*Not from here"):
        make(install("opencode2", denied, code=1)[0]).ask("s", "p", SCHEMA)


@pytest.mark.parametrize(
    ("agent", "output", "calls"),
    [
        ("claude", (PRINT_MODE / "error-429.json").read_text(), 2),
        ("codex", lines({"type": "turn.failed", "error": {"message": "unexpected status 503"}}), 2),
        ("codex", lines({"type": "turn.failed", "error": {"message": "429: you hit your usage limit"}}), 1),
        ("claude", lines(claude_says("", stop_reason="refusal")), 1),
    ],
    ids=range(4),
)
def test_an_agent_is_asked_again_only_after_a_passing_failure(install, make, monkeypatch, agent, output, calls):
    monkeypatch.setattr("memtui.llm.model.FIRST_WAIT_SECONDS", 0)
    model = make(install(agent, output, code=1)[0], retries=1)
    with pytest.raises(ModelError):
        model.ask("s", "p", SCHEMA)
    assert model.usage.calls == calls
