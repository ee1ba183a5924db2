"""The real Gemini CLI against the stand-in. docs/gemini.md says how to run this."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from memtui.config import own_folders, save_setting
from memtui.errors import ModelError
from memtui.llm import Caps, Model
from memtui.testing import add, ok, run
from tests.clients.setups import INSTRUCTIONS, touch, write
from tests.clients.test_markers import set_up
from tests.clients.test_real_clients import PREFIX, SCHEMA, pytestmark  # noqa: F401
from tests.extract.scripts import fact
from tests.standin import Failure, StandIn, ToolCall
from tests.usage.support import authors, counts

QUESTION = "How is the kiosk deployed?"
CONTEXT = "Notes saved in earlier conversations"
SAVE = {"name": "tills", "description": "The tills", "type": "project", "content": "Tills close at six."}


class Gemini:
    def __init__(self, command, server):
        self.command, self.server = command, server

    def __call__(self, prompt, *answers, options=()):
        """Run it once. The model gives these answers, and then says that it is done."""
        waiting = list(answers)

        def answer(request):
            if request.path.endswith(":generateContent"):
                return "<state_snapshot>A summary.</state_snapshot>"
            return waiting.pop(0) if waiting else "Done, reply-canary."

        self.server.requests.clear()
        self.server.answer = answer
        ran = subprocess.run([*self.command, *options], input=prompt, text=True, capture_output=True, timeout=120)
        assert ran.returncode == 0, ran.stderr
        return list(self.server.requests)


@pytest.fixture
def gemini(home, tmp_path, monkeypatch):
    with StandIn(None) as server:
        node, script = command = set_up("gemini", home, server.url, tmp_path / "scratch", monkeypatch)
        (tmp_path / "scratch/node").symlink_to(node)
        (tmp_path / "scratch/gemini").symlink_to(script)
        monkeypatch.setenv("PATH", "/bin", prepend=os.pathsep)  # it runs hooks with bash
        subprocess.run(["git", "init", "-q", home / "kiosk"], check=True)
        monkeypatch.chdir(home / "kiosk")
        yield Gemini(command, server)


@pytest.fixture
def wired(gemini):
    assert run("install", "gemini").code == 0
    add("kiosk-deploy", "Run shipctl push --ring canary-7.", description="Kiosk deploys")
    return gemini


def result_in(request):
    return json.dumps(request.body["contents"][-1])


def test_it_gets_context_and_recall_once_and_again_after_a_compression(wired):
    (first,) = wired(QUESTION)
    assert first.prompt.count(CONTEXT) == 1 and first.prompt.count("canary-7") == 1
    assert counts() == {"kiosk-deploy": (0, 0, 1)}

    (resumed,) = wired(f"Once more: {QUESTION}", options=["-r", "latest"])
    assert resumed.prompt.count(QUESTION) == 2  # it drops a prompt that starts with a hook's text
    assert resumed.prompt.count(CONTEXT) == 1 and resumed.prompt.count("canary-7") == 1

    Path("big.txt").write_text("Some words.\n")
    wired("Read big.txt.", ToolCall("read_file", {"file_path": "big.txt"}, 900_000), options=["-r", "latest"])
    (compressed,) = wired(f"Lastly: {QUESTION}", options=["-r", "latest"])
    assert "A summary." in compressed.prompt
    assert CONTEXT in result_in(compressed) and "canary-7" in result_in(compressed)
    assert counts() == {"kiosk-deploy": (0, 0, 1)}


def test_it_saves_through_our_tools_and_a_subagent_cannot(wired):
    child = ToolCall("invoke_agent", {"agent_name": "generalist", "prompt": "Save something."})
    calls = (
        ToolCall("mcp_memtui_memory_save", SAVE),
        child,
        ToolCall("mcp_memtui_memory_save", SAVE | {"name": "by-the-child"}),
        ToolCall("complete_task", {"result": {"response": "Tried."}}),
        ToolCall("mcp_memtui_project_delete", {"name": "kiosk", "confirmation": "yes"}),
    )
    requests = wired("Good morning.", *calls)
    assert "denied by policy" in result_in(requests[5])  # headless, there is no one to ask
    assert "Subagents cannot change memory" in result_in(requests[3])
    assert {memory["name"] for memory in ok("list")} == {"kiosk-deploy", "tills"}
    assert ok("log")[0]["actor"] == "gemini"
    assert authors("tills")[0][0] == "gemini"


def test_it_takes_an_answer_that_is_a_list(wired):
    (known,) = ok("list")
    _, after = wired("Good morning.", ToolCall("mcp_memtui_memory_read", {"id": known["id"]}))
    assert "canary-7" in result_in(after) and counts() == {"kiosk-deploy": (1, 0, 0)}


def test_it_loads_and_opens_a_memory_that_we_wrote_before_its_first_launch(gemini, home):
    made = add("Ferry times", "The last boat goes at nine.", "--store", "gemini", description="With @types/boat")
    assert run("install", "gemini").code == 0
    (first,) = gemini("Hello.")
    line = re.search(r"- \[Ferry times\]\((.*)\) — With `@types/boat`", first.system + first.prompt)
    assert line[1] == made["path"] and first.text.count("Ferry times") == 1  # our context does not repeat it
    assert len(list((home / ".gemini/tmp").glob("*/.project_root"))) == 1

    shell = ToolCall("run_shell_command", {"command": f"cat {made['path']}"})
    _, after = gemini("Open it.", ToolCall("read_file", {"file_path": line[1]}))
    assert "goes at nine" in result_in(after)
    gemini("Print it.", shell, options=["--approval-mode", "yolo"])
    assert counts() == {"Ferry times": (2, 0, 0)}


def test_what_it_writes_itself_is_shown_with_its_author_unless_saves_need_approval(gemini):
    folder = Path(add("Ferry times", "At nine.", "--store", "gemini")["path"]).parent
    ok("activity")

    def writes(path):
        call = ToolCall("write_file", {"file_path": str(path), "content": f"# {path.stem}\n\nA fact.\n"})
        return result_in(gemini("Note it.", call, options=["--approval-mode", "yolo"])[1])

    writes(folder / "Tides.md")
    assert authors("Tides")[0][0] == "gemini"
    save_setting(own_folders(), "approve_saves", True)
    assert run("install", "gemini").code == 0
    assert "memory_save" in writes(folder / "Fares.md") and not (folder / "Fares.md").exists()
    writes(Path("plain.md").absolute())
    assert Path("plain.md").exists()


def test_a_conversation_is_mined_without_our_recall_and_with_it_as_the_model(wired, home):
    rule = "Always write dates with the year first."
    assert "canary-7" in wired(f"{QUESTION} {rule}")[0].prompt
    before = sorted((home / ".gemini").rglob("*"))

    wired.server.requests.clear()
    wired.server.answer = lambda request: {"memories": [fact(rule, relation="new", note=0)]}
    report = ok("extract", "--model", "gemini")
    assert (report["calls"], len(report["applied"])) == (1, 1)
    (request,) = wired.server.requests
    conversation = request.prompt.partition("<memtui-task>")[2].rpartition("</note>")[2]
    assert rule in conversation and "reply-canary" in conversation
    assert "canary-7" not in conversation and "hook_context" not in request.text and CONTEXT not in request.text

    (memory,) = [memory for memory in ok("list") if memory["name"] != "kiosk-deploy"]
    origin = ok("source", memory["id"])
    assert memory["project"] == str(home / "kiosk") and origin["turns"][origin["at"]]["text"] == f"{QUESTION} {rule}"
    assert ok("extract", "--all", "--model", "gemini")["calls"] == 0
    assert sorted((home / ".gemini").rglob("*")) == before


def model(spec, **caps):
    return Model(spec, Caps(**caps), own_folders().cache)


def test_as_a_model_it_gets_no_tool_file_hook_or_instructions(gemini, home, tmp_path, monkeypatch):
    marks, settings = tmp_path / "marks", home / ".gemini/settings.json"
    marks.mkdir()
    program, *arguments = touch(marks, "server")
    hook = {"hooks": [{"type": "command", "command": f": > '{marks / 'hook'}'"}]}
    theirs = {"hooks": {"BeforeAgent": [hook]}, "mcpServers": {"other": {"command": program, "args": arguments}}}
    write(settings, "// mine\n" + json.dumps(json.loads(settings.read_text()) | theirs))
    for path in (home / ".gemini/GEMINI.md", home / "kiosk/notes.txt", tmp_path / "scratch/GEMINI.md"):
        write(path, INSTRUCTIONS)
    (tmp_path / "scratch/.git").mkdir()  # which holds the temporary folder
    monkeypatch.setenv("GEMINI_CLI_IDE_WORKSPACE_PATH", str(home / "kiosk"))
    write(home / ".gemini/.env", f"GEMINI_API_KEY={os.environ['GEMINI_API_KEY']}\n")
    monkeypatch.delenv("GEMINI_API_KEY")

    gemini.server.answer = lambda request: {"word": "answer-canary"}
    prompt = f"/help with @{home}/kiosk/notes.txt and @../.env,\n  @types/node or me@example.org\n\n@ \\@x end"
    asked = model("gemini:gemini-2.5-pro")
    assert asked.ask("The system text costs ${5}.", prompt, SCHEMA) == {"word": "answer-canary"}
    (request,) = gemini.server.requests
    assert "gemini-2.5-pro" in request.path and request.system.startswith("The system text costs ${5}.")
    assert request.prompt.endswith(prompt)
    assert not request.tools and INSTRUCTIONS not in request.text and not any(marks.iterdir())
    assert asked.usage[:4] == (1, 0, 100, 20)


@pytest.mark.parametrize(("status", "message"), [(401, "bad key"), (503, "overloaded")])
def test_as_a_model_it_asks_once_and_its_failure_is_reported(gemini, status, message):
    gemini.server.answer = lambda request: Failure(status, message)
    with pytest.raises(ModelError, match=message):
        model("gemini", retries=0).ask("s", "p", SCHEMA)
    assert len(gemini.server.requests) == 1
