"""With `approve_saves`, an agent's save waits for a person."""

import json
import os

import pytest

from memtui.config import own_folders, save_setting
from memtui.testing import ok, run, snapshot
from tests.agents.test_mcp import FACT, served
from tests.support import claude_folder, write_memory


def decision(path, tool="Write"):
    event = {"hook_event_name": "PreToolUse", "cwd": os.getcwd(), "session_id": "s", "tool_name": tool}
    ran = run("hook", "claude", stdin=json.dumps(event | {"tool_input": {"file_path": str(path)}}))
    assert (ran.code, ran.err) == (0, "")
    return ran.out and json.loads(ran.out)["hookSpecificOutput"]["permissionDecision"]


async def test_every_change_through_the_tools_becomes_a_proposal(home):
    folder = claude_folder(home)
    write_memory(folder, "kiln")
    (kiln,), before = ok("list"), snapshot(folder)
    save_setting(own_folders(), "approve_saves", True)
    async with served() as agent:
        answers = [
            await agent("memory_save", **FACT),
            await agent("memory_save", **FACT | {"content": "npm breaks the lock file."}),
            *await agent("memory_delete", ids=[kiln["id"]]),
        ]
    assert {answer["result"] for answer in answers} == {"waiting for review"} and snapshot(folder) == before
    assert sorted(proposal["kind"] for proposal in ok("review")) == ["create", "trash"]
    ok("review", "accept", "--kind", "create")
    assert "the lock file" in (folder / "pnpm.md").read_text()


@pytest.mark.parametrize("tool", ["Write", "Edit"])
def test_claude_code_is_told_to_ask_for_its_memory_and_for_nothing_else(home, tool):
    other, folder = claude_folder(home, "work/mill"), claude_folder(home)
    assert decision(folder / "kiln.md", tool) == ""
    save_setting(own_folders(), "approve_saves", True)
    memory = [folder / "kiln.md", folder / "a/../MEMORY.md", other / "new.md", ".claude/agent-memory/potter/MEMORY.md"]
    assert [decision(path, tool) for path in memory] == ["ask"] * 4
    assert [decision(path, tool) for path in ("kiln.py", "memory/notes.md", folder / "../log.md")] == [""] * 3


def test_the_hook_sees_file_edits_only_while_the_setting_is_on(home):
    claude_folder(home)
    settings = home / ".claude/settings.json"
    settings.write_text("{}\n")
    assert run("install", "claude").code == 0 and "^Write$" not in settings.read_text()
    save_setting(own_folders(), "approve_saves", True)
    assert "memtui install claude" in run("status").out
    assert run("install", "claude").code == 0 and settings.read_text().count("^Write$") == 1
    assert run("uninstall", "claude").code == 0 and settings.read_text() == "{}\n"
