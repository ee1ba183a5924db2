import re
from pathlib import Path

import pytest

from memtui.dream.consolidation.batches import Part
from memtui.dream.consolidation.notes import Notes
from memtui.llm.notes import shown
from memtui.memory import Memory
from memtui.secrets import redact
from memtui.testing import ok, run
from tests.support import append, claude_folder

HEX = "0123456789abcdef" * 2


@pytest.mark.parametrize(("name", "hidden", "alarms"), [("notes.txt", 60, 2), ("notes-held-out.txt", 27, 1)])
def test_everyday_notes_lose_their_secrets_and_little_else(name, hidden, alarms):
    notes = [line.replace("\\n", "\n") for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()[1:]]
    right = [note for note in notes if redact(re.sub("[«»]", "", note)) == re.sub("«.*»", "[REDACTED_1]", note)]
    assert sum("«" in note for note in right) >= hidden
    assert sum("«" not in note for note in notes if note not in right) <= alarms


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("docker login -u ci -p {}", "Dock3rPw9"),
        ("redis-cli -h cache -a {} ping", "S3cr3tRedis"),
        ("machine api.example.com login ci password {}", "netrcsecret"),
        ("db.example.com:5432:shop:ci:{}", "Pgp4ssLine"),
        ("Cookie: sessionid={}", HEX),
        ("DATADOG key {}", HEX),
        ("the db password is {} so use it", "correcthorse"),
        ("Use sudo password {} when asked", "marmalade"),
        ("Das Passwort ist {}", "Sommer2026x"),
    ],
)
def test_it_is_hidden(text, secret):
    assert redact(text.format(secret)) == text.format("[REDACTED_1]")


@pytest.mark.parametrize(
    "text",
    [
        "The S3 key is uploads2024",
        "The partition key is tenant#id",
        "Auth is Keycloak22",
        "The login is SSO/SAML",
        "Use the password manager for that.",
        "Log in with password authentication.",
        "See app.py:1234:12: unused import",
        "docker run -p 8080:80 web",
    ],
)
def test_it_is_left(text):
    assert redact(text) == text


@pytest.mark.parametrize("shift", range(0, 40, 3))
def test_cutting_a_long_note_never_parts_a_password_from_its_label(shift):
    said, filler = "The password is Hunter2xyz9.", "word " * 394
    body = f"{filler}{'y' * shift} {said} {filler} {said} {'x' * shift} {filler}"
    sent = redact(shown(Memory("id", "claude", "", "", "project", None, "Long", 0, body=body), 1))
    assert "Hunt" not in sent and "xyz9" not in sent


def test_the_log_and_a_dreams_report_quote_no_secret(home):
    lines = "- The prod password is Zebra9xyz1\n- [Gone](gone.md) — the password is Lion7abc22\n"
    append(claude_folder(home) / "MEMORY.md", lines)
    ok("rm", ok("list")[0]["id"])
    printed = run("dream", "--dry-run").out + run("dream", "--json").out + run("log").out
    assert "gone.md" in printed and "Zebra9" not in printed and "Lion7" not in printed


def test_a_purge_refuses_a_narrowing_that_it_would_ignore():
    assert run("purge", "--secret", "--yes", "--store", "codex", stdin="Zebra9xyz1").code == 2


def test_numbered_notes_hide_a_secret_wherever_it_recurs():
    body = "The database password is Tr0ub4dor-horse9\n\nIt works. Log in with Tr0ub4dor-horse9 and wait."
    notes = Notes([Part(Memory("id", "claude", "", "", "project", None, "Long", 0, body=body), True, 0)], [])
    assert "[3] Log in with •••• and wait." in notes.shown({}) and "Tr0ub" not in notes.shown({})


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("The staging database password:\n\n```\n{}\n```\n", "Xk29fjqLp0"),
        ("The staging database password is\n~~~text\n{}\n~~~\n", "marmalade"),
        ("## Staging password\n\n{}\n\nAsk before you change it.", "Xk29fjqLp0"),
        ("Staging password\n----\n\n    {}", "Xk29fjqLp0"),
        ("Password for staging:\n\n`{}`", "Xk29fjqLp0"),
        ("**Password** that the night shift uses:\n- **{}** (since May)", "Xk29fjqLp0"),
        ("---\ndescription: The staging password\ntype: project\n---\n\n{}\n", "Xk29fjqLp0"),
        ("## API key\n\n> {}\n", "q8Zr41mmTy07bbXw2"),
    ],
)
def test_it_is_hidden_below_its_label(text, secret, ending):
    text = text.replace("\n", ending)
    assert redact(text.format(secret)) == text.format("[REDACTED_1]")


@pytest.mark.parametrize(
    "below", ["Ask the captain.", "Rotated", "```\nmake password2\n```", "`src/auth2.py`", "PORT=8080", "`$DB_PASS`"]
)
def test_other_things_below_a_label_stay(below):
    assert redact(text := f"## Staging password\n\n{below}\n") == text
