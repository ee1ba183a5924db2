import json
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.config import Settings
from memtui.errors import MemtuiError
from memtui.integrations.opencode import transcripts as opencode
from memtui.testing import snapshot
from memtui.transcripts import lines, sources
from memtui.transcripts.exchanges import exchanges
from memtui.transcripts.grep import holding
from tests.support import append
from tests.transcripts.homes import REAL, assistant, database, lay, sql, talk, user

V1, V2 = "ses_d2a704be7ffePDPF6YE7ly26RP", "ses_d2a704baeffe2iXRqc70vivuG0"


def conversation(part):
    (found,) = [one for one in sources.conversations(Settings()) if part in one.id]
    return found


def said(part, role="user"):
    return [turn.text for turn in sources.turns(conversation(part)) if turn.role == role and not turn.copied]


def people():
    return sorted(one.id for one in sources.since(Settings(), 0))


def compress(path):
    packed = path.with_name(f"{path.name}.zst")
    packed.write_bytes(lines.zstd.compress(path.read_bytes()))
    path.unlink()
    return packed


def test_claude_gives_only_what_the_user_typed(home):
    lay(home, "claude")
    typed = said("a9c6b85b")
    assert "https://tracker.example.com/PAY" in typed.pop(4)
    assert typed == [
        "Have a subagent check whether refunds are retried.",
        "Do not add a retry. The gateway is not idempotent, so a retry can pay a customer twice.",
        "/check shop/mail.py",
        "! git status -sb",
        "Run the slow check.",
        "By the way, always use British spelling in customer emails.",
    ]
    assert len(said("fe439eb0")) == 3
    assert [one[:4] for one in people()] == ["79ea", "7c49", "7f5f", "a9c6", "fe43"]
    assert [exchange.saved for exchange in exchanges(sources.turns(conversation("79ea")))] == [0, 0, 1, 0]


def test_a_reason_for_refusing_a_tool_is_the_users_and_an_api_error_is_nobodys(home):
    talk(home).write_bytes((REAL / "claude/rare-records.jsonl").read_bytes())
    assert [(turn.role, turn.text) for turn in sources.turns(conversation("chat"))] == [
        ("user", "never touch files here")
    ]


@pytest.mark.parametrize(
    "injected",
    [
        "<memtui-memory>\nUse tabs.\n</memtui-memory>",
        "<system-reminder>Use tabs.</system-reminder>",
        '<file name="a.txt">\nUse tabs.\n</file>',
        "<memtui-memory>Use tabs, cut off",
    ],
)
def test_injected_text_is_taken_out_of_a_turn(home, injected):
    talk(home, user([{"type": "text", "text": "Hello"}, {"type": "text", "text": injected}]), assistant(injected))
    assert (said("chat"), said("chat", "assistant")) == (["Hello"], [])


@pytest.mark.parametrize(("layout", "session"), [("v1", V1), ("v2", V2)])
def test_opencode_leaves_out_attachments_summaries_children_and_a_forks_history(home, layout, session):
    lay(home, layout)
    before = snapshot(database(home).parent)
    assert len(said(session)) == 5 and said(session)[0].startswith("How ")
    everything = " ".join(said(session) + said(session, "assistant"))
    assert not [text for text in ("9414290", "50 at a time", "## Objective", "vendor text") if text in everything]
    assert len(people()) == 3
    assert sum(len(said(one)) for one in people()) == 5 + 1 + 2
    assert snapshot(database(home).parent) == before


def test_a_session_in_both_layouts_counts_once(home):
    lay(home, "mixed")
    assert [len(said(one)) for one in people()] == [1, 1, 1]


def test_opencode_2_prefers_its_part_rows(home):
    lay(home, "v2")
    [(message,)] = sql(
        home, "SELECT id FROM session_message WHERE session_id = ? AND type = 'assistant' ORDER BY seq LIMIT 1", V2
    )
    part = json.dumps({"text": "From a part."})
    sql(
        home,
        "INSERT INTO session_part (message_id, session_id, ordinal, type, data, time_created, time_updated) "
        "VALUES (?, ?, 0, 'text', ?, 0, 0)",
        message,
        V2,
        part,
    )
    assert said(V2, "assistant")[0] == "From a part."


def test_codex_reads_the_same_when_archived_and_compressed(home):
    lay(home, "codex")
    plain = said("0767e2")
    assert len(plain) == 5 and len(people()) == 3 and said("1b442a") == []
    (home / ".codex/archived_sessions").mkdir()
    path = next(home.glob(".codex/sessions/**/*0767e2.jsonl"))
    packed = compress(path.rename(home / ".codex/archived_sessions" / path.name))
    assert said("0767e2") == plain
    packed.write_bytes(packed.read_bytes()[:300])
    with pytest.raises(MemtuiError, match="Cannot read"):
        said("0767e2")


def test_an_old_codex_fork_gives_its_copied_turns_the_same_ids(home):
    (home / ".codex/sessions").mkdir(parents=True)
    history = [{"type": "user_message", "message": "Use pnpm."}, {"type": "agent_message", "message": "Yes."}]
    for name, meta in (("one", {}), ("two", {"forked_from_id": "one"})):
        records = [{"type": "session_meta", "payload": {"id": name, "cwd": "/p"} | meta}]
        records += [{"type": "event_msg", "payload": event} for event in history]
        path = home / f".codex/sessions/rollout-2025-01-01T00-00-00-{name}.jsonl"
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
    one, two = (list(sources.turns(conversation(name))) for name in ("one", "two"))
    assert one == two and [turn.text for turn in one] == ["Use pnpm.", "Yes."]


def test_a_harnmem_journal_spans_days_and_gives_way_to_the_original(home):
    lay(home, "harnmem", "v1")
    (first,) = home.glob(".harnmem/sessions/*/*")
    later = home / ".harnmem/sessions/20261230"
    later.mkdir()
    more = json.dumps({"ts": 1798638625000, "role": "user", "text": "One more."})
    (later / first.name).write_text(f"\ufeff{more}\n{first.read_text()}", encoding="utf-8")
    (later / f"opencode_{V1}.jsonl").write_text(more)
    assert len(said("0d6e4079")) == 4 and said("0d6e4079")[-1] == "One more."
    assert conversation(V1).agent == "opencode"


def test_damage_costs_only_its_own_line(home, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE", 2000)
    path = talk(home, "First \ud83d", {"type": "novel", "message": 3}, "x" * 200_000, user(7), "Last")
    append(path, '["message"]\n{"type":"user","message":{"content":"Half')
    warnings = []
    texts = [turn.text for turn in sources.turns(conversation("chat"), warnings.append) if turn.role == "user"]
    assert texts == ["First \ufffd", "Last"]
    assert len(warnings) == 1 and "64 MB" in warnings[0]


def test_a_damaged_database_is_named_and_the_rest_is_listed(home):
    lay(home, "v1", "codex")
    database(home).write_bytes(b"no database" * 100)
    warnings = []
    assert len(sources.conversations(Settings(), warnings.append)) == 4
    assert "opencode.db" in warnings[0]


ODD = [None, 1e99, -1, "", [], {}, [None], True, "\0", "\ud83d", "9999-12-31T23:59:59-23:59", "0001-01-01"]


def spoiled(value, pick):
    if pick.random() < 0.08:
        return pick.choice(ODD)
    if isinstance(value, dict):
        return {key: spoiled(item, pick) for key, item in value.items()}
    return [spoiled(item, pick) for item in value] if isinstance(value, list) else value


def assert_readable(conversation):
    for turn in sources.turns(conversation):
        assert 0 <= turn.time < 1e11
        json.dumps([turn.id + turn.text + turn.folder], ensure_ascii=False).encode()  # as it is stored and sent
    list(exchanges(sources.turns(conversation)))


@given(pick=st.randoms(use_true_random=True), noise=st.binary(max_size=20))
def test_wrong_types_and_stray_bytes_in_a_file_are_survived(home, pick, noise):
    agent = pick.choice(["claude", "codex", "harnmem"])
    real = pick.choice(sorted((REAL / agent).rglob("*.jsonl")))
    data = "".join(json.dumps(spoiled(json.loads(line), pick)) + "\n" for line in real.read_bytes().splitlines())
    at, path = pick.randrange(len(data)), home / "spoiled.jsonl"
    path.write_bytes(data[:at].encode() + noise + data[at + pick.randrange(50) :].encode())
    assert_readable(sources.Conversation(agent, "id", (str(path),), 0, ""))


@given(pick=st.randoms(use_true_random=True))
def test_wrong_types_in_a_database_are_survived(home, pick):
    lay(home, pick.choice(["v1", "v2", "mixed"]))
    with closing(sqlite3.connect(database(home))) as db, db:
        db.execute("PRAGMA synchronous = OFF")
        db.create_function("spoil", 1, lambda data: json.dumps(spoiled(json.loads(data), pick)))
        db.create_function("odd", 1, lambda value: pick.choice([value] * 20 + ["x", b"\xff", -1, 1e99]))
        for table in opencode.tables(db) & {"message", "part", "session_message"}:
            db.execute(f"UPDATE {table} SET data = odd(spoil(data)), time_created = odd(time_created)")
    for found in sources.conversations(Settings()):
        assert_readable(found)


def test_half_an_emoji_in_any_field_can_be_stored(home):
    talk(home, user("Hi \ud83d", uuid="\ud83d", cwd="/\ud83d"))
    assert_readable(conversation("chat"))


def test_holding_finds_text_in_tool_output_subagents_archives_and_the_database(home):
    lay(home, "claude", "codex", "v1")
    compress(next(home.glob(".codex/sessions/**/*cca2fb.jsonl")))
    talk(home, 'The word is "p\\ss" é')
    wanted = ["No rule to make target", "List the functions", "13 times 29", "9414290", '"p\\ss" é']
    found = holding(Settings(), wanted, pytest.fail)
    for part in ("79ea5591", "agent-a11233", ".zst", "opencode.db", "chat.jsonl"):
        assert any(part in path for path in found), part
    assert holding(Settings(), ["said by nobody", ""], pytest.fail) == []
