"""What counts as use in Claude Code's transcripts, and who wrote a version."""

import json
import os
import time

import pytest

from memtui.agents.tools import Tools
from memtui.testing import ok, run
from tests.agents.support import ask, hook
from tests.support import append, claude_folder, write_memory
from tests.usage.support import Chat, authors, clearly_after, counts, titled, use_of


def test_the_strengths_stay_apart_and_count_once_for_a_conversation(home, kiln, glaze):
    Chat(home, "one").read(kiln).read(kiln).cite("kiln.md, glaze.md").cite("kiln.md")
    recall = {"type": "relevant_memories", "memories": [{"path": str(glaze), "content": "Sieve"}]}
    Chat(home, "two").read(kiln).add("attachment", attachment=recall)
    Chat(home, "three")
    assert counts() == {"kiln": (2, 1, 0), "glaze": (0, 1, 1)}
    use = use_of("kiln")
    assert use["summary"] == "opened in 2, cited in 1 of 3 conversations, last just now"
    assert use["last"] == max(use["last_opened"], use["last_cited"]) and use["last_recalled"] is None
    assert use["summary"] in run("show", titled("kiln")).out


def test_a_read_that_only_precedes_an_edit_is_no_use(home, kiln, glaze):
    chat = Chat(home, "one").read(kiln).read(glaze)
    assert counts() == {"kiln": (1, 0, 0), "glaze": (1, 0, 0)}
    chat.edit(kiln)
    assert counts() == {"glaze": (1, 0, 0)}
    Chat(home, "other").edit(glaze)
    chat.read(kiln)
    assert counts() == {"kiln": (1, 0, 0), "glaze": (1, 0, 0)}


def test_a_call_that_failed_or_was_only_quoted_is_no_use(home, kiln):
    chat = Chat(home, "one").ask("Read", file_path=str(kiln)).answer("Refused.", failed=True)
    chat.ask("Read", file_path="notes.md").answer(chat.path.read_text() + '<cc-memory filenames="kiln.md">')
    chat.ask("Read", file_path=str(kiln))
    assert counts() == {}


@pytest.mark.parametrize(
    ("command", "opened"),
    [
        ("cat {kiln}", ["kiln"]),
        ("cd {folder} && head -n 5 'kiln.md' | wc -l; sed -n 1,9p glaze.md 2>&1", ["glaze", "kiln"]),
        ("cat ~/{within}/*.md", ["glaze", "kiln"]),
        ("cat {kiln}; cat {glaze}\necho more >> {glaze}", ["kiln"]),
        ("cat > notes.md <<'END'\ncat {kiln}\nEND\ncat {glaze}", ["glaze"]),
        ("ls {kiln}; grep -l cone {glaze}", []),
        ("sed -i s/a/b/ {kiln}", []),
        ("cat '{kiln}", []),
    ],
)
def test_a_shell_command_that_prints_a_memory_opens_it(home, folder, kiln, glaze, command, opened):
    paths = {"kiln": kiln, "glaze": glaze, "folder": folder, "within": folder.relative_to(home)}
    Chat(home, "one").ask("Bash", command=command.format(**{n: p.as_posix() for n, p in paths.items()})).answer()
    assert sorted(counts()) == opened


def test_a_subagent_counts_for_its_parent(home, kiln, glaze):
    parent = Chat(home, "one").read(kiln)
    child = Chat(home, "one/subagents/agent-1").read(kiln).read(glaze)
    assert child.path.is_relative_to(parent.path.parent)
    assert counts() == {"kiln": (1, 0, 0), "glaze": (1, 0, 0)}
    assert use_of("kiln")["conversations"] == 1


@pytest.mark.parametrize("newer", ["parent", "fork"])
def test_a_forks_copies_stay_with_the_original(home, kiln, glaze, newer):
    parent = Chat(home, "parent").read(kiln).edit(glaze)
    fork = Chat(home, "fork", prompt="")
    fork.clock = parent.clock
    append(fork.path, parent.path.read_text().partition("\n")[2])
    append(fork.path, json.dumps({"type": "queue-operation", "timestamp": fork.tick()}, separators=",:") + "\n")
    parent.read(kiln)
    os.utime({"parent": parent, "fork": fork}[newer].path, (time.time() + 5,) * 2)
    assert counts() == {"kiln": (1, 0, 0)}
    assert authors("glaze") == [("claude", "parent")]
    fork.read(kiln)
    assert counts() == {"kiln": (2, 0, 0)}


def test_our_hook_is_counted_once_and_the_list_at_the_start_is_no_recall(home, kiln, glaze):
    start, recalled = hook("SessionStart.startup", "codex"), ask("How is the kiln fired?", session_id="one")
    assert titled("glaze") in start
    assert use_of("kiln")["summary"] == "recalled in 1 conversation, last just now"
    Chat(home, "one").given(start).given(recalled)
    assert counts() == {"kiln": (0, 0, 1)}
    Chat(home, "two").given(recalled)
    assert counts() == {"kiln": (0, 0, 2)}


def test_our_tools_read_and_write_for_a_conversation(home, folder, kiln, glaze):
    write_memory(folder, "wheel", "See [[glaze]].")
    tools, chat = Tools(None, read_only=False), Chat(home, "one")
    tools.view.engine.actor = "claude"

    def call(tool, **arguments):
        tools.view.catch_up()
        chat.ask(f"mcp__notes__{tool}", **arguments)
        chat.answer([{"type": "text", "text": json.dumps(getattr(tools, tool)(**arguments))}])

    call("memory_search", query="celadon")
    call("memory_read", ids=[titled("wheel")[:5], titled("kiln"), "nothing"])
    call("memory_save", id=titled("kiln"), content="Fire it at cone ten.")
    call("memory_save", name="clay", description="Which clay", type="project", content="Buy the grey one.")
    assert counts() == {"wheel": (1, 0, 0)}
    assert authors("kiln") == [("claude", "one"), (None, None)] and authors("clay") == [("claude", "one")]
    call("memory_delete", id=titled("clay")[:4])
    assert {(change["agent"], change["conversation"]) for change in ok("activity")} == {("claude", "one")}


def test_a_client_without_transcripts_is_counted_by_our_server(kiln):
    tools = Tools(None, read_only=True)
    tools.view.engine.actor = "some-editor"
    tools.view.catch_up()
    for _ in range(2):
        tools.memory_read(titled("kiln"))
    assert counts() == {"kiln": (1, 0, 0)}


def test_each_version_has_the_conversation_that_wrote_it(home, kiln):
    os.utime(kiln, (time.time() - 600,) * 2)
    ok("activity")
    first = Chat(home, "one").edit(kiln)
    ok("activity", "--dry-run")
    clearly_after(first.clock)
    append(kiln, "By hand.\n")
    ok("activity", "--dry-run")
    ok("edit", titled("kiln"), "--description", "Firing")
    last = Chat(home, "two")
    clearly_after(last.clock)
    last.edit(kiln)
    assert authors("kiln") == [("claude", "two"), (None, None), (None, None), ("claude", "one"), (None, None)]
    assert run("history", titled("kiln")).out.splitlines()[0].split("\t")[2::3] == ["claude", "two"]
    last.ask("Bash", command=f"rm {kiln.as_posix()}")
    kiln.unlink()
    last.answer()
    assert [(c["change"], c["conversation"]) for c in ok("activity")][:2] == [("deleted", "two"), ("edited", "two")]


def test_the_very_text_names_its_author_though_the_file_was_copied(home, kiln):
    chat = Chat(home, "one", at=time.time() - 86400).ask("Write", file_path=str(kiln))
    chat.answer(toolUseResult={"type": "create", "content": kiln.read_text()})
    Chat(home, "two", at=time.time() - 3600)
    assert authors("kiln") == [("claude", "one")]
    assert use_of("kiln")["summary"] == "not opened in 1 conversation"


def test_excluded_projects_and_our_own_calls_are_left_out(home, kiln, monkeypatch):
    Chat(home, "ours", prompt="<memtui-task>Tidy these.").read(kiln)
    secret = write_memory(claude_folder(home, "work/private"), "wages")
    Chat(home, "private").read(kiln).read(secret)
    (settings := home / "own/config.toml").parent.mkdir()
    monkeypatch.setenv("MEMTUI_HOME", str(settings.parent))
    settings.write_text('exclude = ["~/work/private"]\n')
    assert counts() == {}
    assert (use_of("wages")["verdict"], use_of("kiln")["verdict"]) == ("excluded", "unknown")
    settings.write_text("")
    assert counts() == {"kiln": (1, 0, 0), "wages": (1, 0, 0)}
