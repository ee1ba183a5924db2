"""Extraction from Gemini CLI's transcripts, and the use that they show."""

import json
import os
import time

import pytest

from memtui.config import own_folders, save_setting
from memtui.engine import Engine, operations
from memtui.memory import Fields, iso
from memtui.testing import add, ok, run
from memtui.transcripts import sources
from tests.agents.support import ask
from tests.extract.scripts import fact, finding, sent
from tests.standin import StandIn
from tests.stores.homes.gemini import lay
from tests.support import append
from tests.transcripts.formats import converse
from tests.usage.support import authors, counts, line

SESSION = "4cb4cf33-59c2-4a49-8a0c-2f2262fa9ea2"


@pytest.fixture
def chats(home):
    chats = lay(home).parent / "chats"
    os.chdir(home / "src/orchard")
    return chats


@pytest.fixture
def model(monkeypatch):
    with StandIn(lambda request: {"memories": []}) as server:
        server.install(monkeypatch)
        monkeypatch.setenv("MEMTUI_MODEL", "openai:any")
        yield server


def said(name, warn=sources.ignore):
    (conversation,) = [found for found in sources.conversations(Engine().settings) if found.id.startswith(name)]
    return [(turn.role, turn.text) for turn in sources.turns(conversation, warn)]


def prompt(name, *texts):
    return line({"id": name, "type": "user", "content": [{"text": text} for text in texts]}) + line({"$set": {}})


def test_each_turn_comes_once_through_resuming_and_compression(chats):
    (chats / "session-2027-01-04T11-28-4cb4cf33.jsonl").write_text(line({"sessionId": SESSION}))  # left by resuming
    assert [turn for turn in said(SESSION) if turn[0] != "saved"] == [
        ("user", "No, we use uv here, never pip. Remember that for this project."),
        ("assistant", "Saved: uv, never pip."),
        ("user", "Look at @prices.py and the API. We decided that prices stay integer cents."),
        ("assistant", "Noted: integer cents."),
        ("user", "In every project, keep answers short. Also have a subagent list the files."),
        ("assistant", "Two files: prices.py and api/app.py."),
        ("user", "Now check the price list once more."),
        ("assistant", "It is in cents."),
    ]
    assert said("c6898c5d") == []  # its one request failed


def test_rewound_turns_the_clients_own_words_and_damage_are_left_out(chats):
    lines = [line({"sessionId": "rewound"}), prompt("1", "Kept."), prompt("2", "Undone."), prompt("3", "Undone too.")]
    lines += [line({"$rewindTo": "2"}), prompt("4", "I ran the following shell command:\nls"), "{cut off\n"]
    lines += [line({"id": [], "type": "user", "content": 5, "$rewindTo": {}}), prompt("5", "Also kept.")]
    (chats / "session-x.jsonl").write_text("".join(lines))
    warnings = []
    assert said("rewound", warnings.append) == [("user", "Kept."), ("user", "Also kept.")] and len(warnings) == 1


def test_an_older_versions_file_and_its_copy_are_one_conversation(chats):
    first = {"id": "1", "type": "user", "content": "Tabs, please."}
    (chats / "session-old.json").write_text(json.dumps({"sessionId": "old", "messages": [first]}, indent=2))
    (chats / "session-old.jsonl").write_text(line({"sessionId": "old"}) + line(first) + prompt("2", "Thanks."))
    assert said("old") == [("user", "Tabs, please."), ("user", "Thanks.")]


def test_extraction_skips_our_recall_and_what_it_saved_itself_and_names_the_source(home, chats, model):
    rule = "Always prune the pear trees in February."
    converse("gemini", home, "chat", f"{rule}<hook_context>&lt;memtui-memory&gt;\nRecalled-canary.</hook_context>")
    model.answer = finding(fact(rule))
    assert len(ok("extract", "--days", 10_000)["applied"]) == 1
    assert "price list once more" in sent(model)
    assert not any(text in sent(model) for text in ("Recalled", "Remember that", "APPLE", "state_snapshot"))
    (memory,) = ok("list", "--store", "claude")
    assert "Gemini CLI" in run("source", memory["id"]).out


def test_an_excluded_projects_conversations_reach_no_model(home, chats, model):
    os.makedirs(own_folders().config, exist_ok=True)
    save_setting(own_folders(), "exclude", [os.getcwd()])
    assert ok("extract", "--all", "--days", 10_000)["calls"] == 0


def test_a_change_through_our_tools_is_its_conversations(home, chats):
    made, engine = add("kiln", "Cone six."), Engine("gemini")
    ok("activity")
    engine.refresh()
    operation = engine.change(*operations.edit(engine, engine.find(made["id"]), Fields(body="Cone ten.")))[2]
    result = json.dumps({"id": made["id"], "result": "updated", "operation": operation.id})
    response = {"response": {"output": f"<untrusted_context>\n{result}\n</untrusted_context>"}}
    call = {"name": "mcp_memtui_memory_save", "status": "success", "result": [{"functionResponse": response}]}
    converse("gemini", home, "chat", "It is cone ten.")
    record = {"id": "1", "type": "gemini", "timestamp": iso(time.time()), "toolCalls": [call]}
    append(next(chats.glob("*-chat.jsonl")), line(record))
    assert authors("kiln")[0] == ("gemini", "chat")


def test_use_is_counted_once_from_the_escaped_recall_and_from_reads(home, chats):
    add("kiln", "Fire the stoneware at cone six.", description="How the kiln is fired")
    add("glaze", "Sieve the celadon twice.", description="Mixing a glaze")
    recalled = ask("How is the kiln fired?", "codex").replace("<", "&lt;").replace(">", "&gt;")
    assert counts() == {"kiln": (0, 0, 1), "Tooling": (1, 0, 0)}
    converse("gemini", home, "chat", *[f"Hello.<hook_context>{recalled}</hook_context>"] * 2)
    converse("gemini", home, "pasted", f"What is this? {recalled}")
    assert counts() == {"kiln": (0, 0, 2), "Tooling": (1, 0, 0)}

    def read(status):
        call = {"id": status, "name": "read_file", "args": {"file_path": str(chats.parent / "memory/tooling.md")}}
        return line({"id": "1", "type": "gemini", "toolCalls": [call | {"status": status}]})

    (chats / "chat").mkdir()
    append(chats / "chat/child.jsonl", read("scheduled") + read("error"))
    assert counts()["Tooling"] == (1, 0, 0)
    append(chats / "chat/child.jsonl", read("success"))
    assert counts()["Tooling"] == (2, 0, 0)
