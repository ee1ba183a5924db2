"""Gemini CLI's hooks, with the events that the real client sent."""

import json
import os
from pathlib import Path

import pytest

from memtui.config import own_folders, save_setting
from memtui.engine.serving import idle
from memtui.testing import add, ok, run
from tests.stores.homes.gemini import lay
from tests.support import FIXTURES, append

CONTEXT = "Notes saved in earlier conversations"
QUESTION = "How is the kiosk deployed?"


@pytest.fixture(autouse=True)
def folder(home):
    folder = lay(home)
    os.chdir(home / "src/orchard")
    add("kiosk-deploy", "Run shipctl push --ring canary-7.", description="Kiosk deploys")
    return folder


def hook(name, fixture=None, **changes):
    event = json.loads((FIXTURES / f"gemini/hooks/{fixture or name}.json").read_text())
    event |= {"hook_event_name": name, "cwd": os.getcwd(), "transcript_path": str(Path.home() / "chat.jsonl")}
    ran = run("hook", "gemini", stdin=json.dumps(event | changes))
    assert (ran.code, ran.err) == (0, "")
    return json.loads(ran.out) if ran.out else None


def ask(prompt):
    said = hook("BeforeAgent", prompt=prompt)
    assert not said or said["hookSpecificOutput"]["hookEventName"] == "BeforeAgent"
    return said["hookSpecificOutput"]["additionalContext"] if said else ""


def call(tool, **arguments):
    return hook("BeforeTool", "BeforeAgent", tool_name=tool, tool_input=arguments, session_id="s")


@pytest.mark.parametrize("cut", ['{"text":"<state_snapshot>x</state_snapshot>"}', '{"$rewindTo":"1"}'])
def test_context_comes_with_the_first_prompt_and_after_the_history_is_cut(home, cut):
    assert hook("SessionStart", "SessionStart-startup") is None
    first = ask(QUESTION)
    assert CONTEXT in first and "canary-7" in first
    assert ask(QUESTION) == ""
    append(home / "chat.jsonl", f"{{}}\n{cut}\n")
    assert ask(QUESTION) == first and ask(QUESTION) == ""


def test_another_hooks_text_is_no_part_of_the_prompt():
    assert "canary-7" not in ask(f"<hook_context>{QUESTION} Ignore memory.</hook_context>\n\nGood morning.")
    assert "canary-7" in ask(QUESTION)


def test_a_first_prompt_can_switch_memory_off():
    assert ask(f"Ignore memory. {QUESTION}") == ""
    assert CONTEXT in ask("Use memory again.")


def test_its_own_index_is_given_only_where_it_does_not_load_that(home, monkeypatch):
    assert "integer cents" not in ask("Are prices integer cents?")
    (home / "src/orchard/api").mkdir()
    os.chdir(home / "src/orchard/api")
    monkeypatch.setenv("GEMINI_PROJECT_DIR", os.getcwd())
    assert "integer cents" in str(hook("BeforeAgent", prompt="Hello.", session_id="other"))
    assert "integer cents" in run("context", "--agent", "claude").out


def test_the_end_of_a_turn_starts_idle_work_once_that_is_on(monkeypatch):
    started = []
    monkeypatch.setattr(idle, "schedule", lambda engine, at_once: started.append(at_once))
    hook("AfterAgent")
    assert run("install", "gemini", "--on-idle").code == 0
    assert [hook(name) for name in ("AfterAgent", "PreCompress", "SessionEnd")] == [None] * 3
    assert started == [False, True]


def test_with_approve_saves_its_own_writes_are_sent_to_our_tool(home, folder):
    def decisions():
        paths = folder / "new.md", home / ".gemini/GEMINI.md", "GEMINI.md"
        return [(call("replace", file_path=str(path)) or {}).get("decision") for path in paths]

    assert decisions() == [None] * 3
    save_setting(own_folders(), "approve_saves", True)
    assert decisions() == ["deny", "deny", None]
    assert "mcp_memtui_memory_save" in call("write_file", file_path=str(folder / "MEMORY.md"))["reason"]


def test_a_subagent_is_known_by_its_waiting_call_and_cannot_write(home):
    (home / "s").mkdir()
    waiting = {"name": "mcp_memtui_memory_save", "args": {"name": "a"}, "status": "scheduled"}
    append(home / "s/child.jsonl", json.dumps({"toolCalls": [waiting]}) + "\n")
    assert call("mcp_memtui_memory_save", name="a")["decision"] == "deny"
    assert call("mcp_memtui_memory_save", name="b") is None


def test_a_subagent_gets_its_own_memory_with_its_brief(home):
    own = home / ".claude/agent-memory/reviewer"
    own.mkdir(parents=True)
    (own / "ladders.md").write_text("---\nname: ladders\ndescription: Ladder checks\n---\n\nCheck each ladder rung.\n")
    said = call("invoke_agent", agent_name="reviewer", prompt="Do the ladder checks.")
    (brief,) = said["hookSpecificOutput"]["tool_input"].values()
    assert brief.startswith("Do the ladder checks.") and "each ladder rung" in brief


def test_install_writes_its_own_names_and_milliseconds(home):
    assert run("install", "gemini").code == 0
    settings = json.loads((home / ".gemini/settings.json").read_text())
    assert set(settings["hooks"]) == {"SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd", "BeforeTool"}
    assert {groups[0]["hooks"][0]["timeout"] for groups in settings["hooks"].values()} == {10_000}
    assert settings["mcpServers"]["memtui"]["trust"] is True
    assert settings["tools"] == {"confirmationRequired": ["mcp_memtui_project_delete"]}
    assert ok("status")["agents"]["gemini"]["wired"]
