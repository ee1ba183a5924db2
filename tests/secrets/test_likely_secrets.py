"""The level behind the doctor's finding, and what both levels do with links."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.secrets import find_likely_secrets, find_secrets, redact, redact_likely
from memtui.secrets.redaction import Placeholders
from tests.doctor.support import codes, findings
from tests.secrets.test_secrets import HARMLESS, HEX, KEYS, LABELLED, noise
from tests.support import append, claude_folder, write_memory

DRIVE_ID = "1" + noise(43)
SECRETS = [
    ("Demo logins: owner kim@shop.example / {}; guests need none", "Harbor@2031"),
    ("- **QA account:** `qa@shop.example` / `{}`", "lantern482"),
    ("Grafana runs on port 3000 (admin / {})", "Gr4phs-4all"),
    ("Het wachtwoord van de router is {}.", "Tulp3nveld"),
    ("Mật khẩu: {}", "HoaSen2031"),
    ("Hasło do bazy: `{}`", "Zubr0wka77"),
    ("Token do bot: `{}`", "loja_bot_" + noise(16, HEX)),
    ("Токен для бота: {}", noise(24)),
    ("密钥：{}", noise(24, HEX)),
    ("| Usuário | Senha |\n|---|---|\n| ana | {} |", "Praia2031x"),
    ("| Service | API key |\n|---|---|\n| Maps | `{}` |", noise(24, HEX)),
    ("| Docs | Password |\n|---|---|\n| [NAS](nas.md) | {} |", "N4s-b0x-77"),
    ("Shown once at creation: `{}`", "shp_" + noise(64, HEX)),
    ("Alerts go to https://discord.com/api/webhooks/123456789012345678/{}", noise(68)),
    ("## API keys\n- Weather: {}", noise(36)),
    ("client_secret={}", "1" + noise(43)),
    ("{} works for an hour", "ya29." + noise(24)),
    ("Private key: {}", "0x" + noise(64, HEX)),
    ("docker login -u ci -p {}", "Dock3rPw9"),
    ("machine api.example.com login ci password {}", "netrcsecret"),
    ("db.example.com:5432:shop:ci:{}", "Pgp4ssLine"),
    ("Cookie: sessionid={}", noise(32, HEX)),
    ("DATADOG key {}", noise(32, HEX)),
    ("the db password is {} so use it", "correcthorse"),
    ("Use sudo password {} when asked", "marmalade"),
    ("Das Passwort ist {}", "Sommer2026x"),
]
NOT_SECRETS = [
    f"The budget is in Google Sheets `{DRIVE_ID}`.",
    f"The key figures are in the sheet {DRIVE_ID}",
    f"The API key is in the vault. Folder id: {noise(36)}",
    f"Payouts go to {noise(44)}",
    f"The token's mint address is {noise(44)}",
    f"WireGuard public key: {noise(43)}=",
    "| Treasury | 0x1a2B3c4D5e6F7a8B9c0D1e2F3a4B5c6D7e8F9a0B |",
    "Reward token: 0x1a2B3c4D5e6F7a8B9c0D1e2F3a4B5c6D7e8F9a0B",
    f"STRIPE_API_KEY=pk_live_{noise(30)}",
    f"The image is sha256_{noise(64, HEX)}",
    "The key test is TestCartAddsItemOnceIfOk_WhenUserIsNew",
    "The model notes are in hf_transformers_v2_upgrade_notes, see a1B2c3D4e5F6g7H8i9",
    "The labels get a second pass: rotate(0.25) before printing.",
    "Found in the same pass: `BUG-417`",
    "The render pass is shadow2d, then lighting.",
    "It prints `lint PASS: warnings=0, errors=0`",
    "A cron job's pwd is unusual, so give whole paths.",
    "Ticket for the ferry token — ACCEPTED-2031-01-04",
    "The hash covers the token's *fingerprint* and not its value.",
    "Each smoke test plants the token walrus-marker-b2 in a draft.",
    "Accent token: #1a2b3c80",
    "LED PIN: GPIO17",
    "The SSH key is ~/.ssh/deploy_ed25519 and the private key: keys/prod2.pem",
    "Copy it with the `-----BEGIN OPENSSH PRIVATE KEY-----` and `-----END OPENSSH PRIVATE KEY-----` lines.",
    "JwtSecret = <base64 value>",
    "API_KEY=sk-ant-api03-...",
    "GITHUB_TOKEN=ghp_" + "x" * 36,
    "AKIA" + "IOSFODNN7EXAMPLE",
    "DB_PASSWORD=changeme",
    "postgres://postgres:postgres@localhost/shop and mysql://shopdb:shopdb@localhost/shop",
    "The password is vendor-issued in the warehouse.",
    "Password: encrypted",
    "Password: Doppler",
    "Das Passwort ist abgelaufen.",
    "Change Password = second button on the kiosk",
    "password: hashedValue",
    "Receipts hide `password=` in `printSlip` too.",
    'export PW=$(sed -n "s/^TILL_PASSWORD=//p" till.conf); echo "ready"',
    "- **Till password:** `awk /TILL_PW/ till.conf | tail -n1`",
    "Kiosk login: `http://localhost:8123/start`",
    "Covers sessions, password resets, and roles.",
    "Ask kim@shop.example / lee2@shop.example",
    "密码：保存在第2个保险库里",
]
LINKS = [
    "- [Step 3/3 session token — APPROVED](gate_token_part3_approved.md) — closes the series",
    "- [Card token (2031-01-04)](session_2031-01-04_card-token.md): darker",
    "- [Password: rules](password_v2_rules.md) — read first",
    "The password is [here](https://wiki.example/page2).",
    'password: "see [the note](db2.md) first"',
    "The passphrase is written down [somewhere](safe2.md)",
    f"[Export]({noise(40)}.md#top) and [[{noise(41)}]] and [[hf_transformers_v2_notes|models]]",
    "[password]: vault2-notes.md",
    "The password is hunter2, see [why](hunter2.md) and [[hunter2]].",
    "The password is hunter2, see [the log](redacted-2031.md).",
    "-----BEGIN PRIVATE KEY----- starts it, see [keys](keys.md), and -----END PRIVATE KEY----- ends it",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:12])
def test_a_key_is_likely(key):
    assert redact_likely(f"Use {key} from now on.") == "Use [REDACTED_1] from now on."


@pytest.mark.parametrize(("sentence", "secret"), LABELLED + SECRETS)
@pytest.mark.parametrize("hide", [redact, redact_likely])
def test_a_labelled_secret_is_hidden_at_both_levels(hide, sentence, secret):
    assert hide(sentence.format(secret)) == sentence.format("[REDACTED_1]")
    assert find_likely_secrets(sentence.format("[REDACTED_1]")) == []


@pytest.mark.parametrize("name", ["notes.txt", "notes-held-out.txt"])
def test_everyday_secrets_that_are_hidden_are_likely_too(name):
    notes = [line.replace("\\n", "\n") for line in Path(__file__).with_name(name).read_text("utf-8").splitlines()[1:]]
    texts = [re.sub("[«»]", "", note) for note in notes if "«" in note]
    assert [redact_likely(text) for text in texts] == [redact(text) for text in texts]


@pytest.mark.parametrize("text", HARMLESS + NOT_SECRETS)
def test_ids_prose_code_and_stand_ins_are_not_likely(text):
    assert redact_likely(text) == text


@pytest.mark.parametrize("text", [f"Use {noise(44)} there", f"POST to https://hook.eu1.example/{noise(32).lower()}"])
def test_a_doubtful_value_is_still_kept_from_models(text):
    assert find_secrets(text) and not find_likely_secrets(text)


def test_a_fix_spares_the_settings_after_a_password():
    assert redact_likely("Server=db;Pwd=s3cretpw;Database=shop") == "Server=db;Pwd=[REDACTED_1];Database=shop"


@pytest.mark.parametrize("text", LINKS)
@pytest.mark.parametrize("hide", [redact, redact_likely])
def test_no_redaction_swallows_a_links_target(hide, text):
    targets = re.findall(r"\]\(.*?\)|\[\[.*?\]\]|\]: .*", text)
    assert targets and all(target in hide(text) for target in targets)
    placeholders = Placeholders(text)
    assert placeholders.restore(placeholders.hidden) == text


@pytest.mark.parametrize(
    "text",
    [
        "- [The password is {}](db.md) — staging",
        "Password: [{}](https://wiki.example/db)",
        "[Report](https://shop.example/report?token={}),[next](next.md)",
        "[Database](postgres://app:{}@db.internal/shop)",
    ],
)
@pytest.mark.parametrize("hide", [redact, redact_likely])
def test_a_secret_in_a_link_goes_and_the_link_stays(hide, text):
    assert hide(text.format("Zebra9xyz1")) == text.format("[REDACTED_1]")


@given(st.lists(st.sampled_from([*KEYS, *NOT_SECRETS, *LINKS, "password=", "hunter2", ";Port=1", " ", "\n"])))
def test_every_likely_secret_is_hidden_at_the_cautious_level(pieces):
    text = "".join(pieces)
    hidden = find_secrets(text)
    assert all(any(a <= start and end <= b for a, b, _ in hidden) for start, end, _ in find_likely_secrets(text))


@pytest.mark.parametrize("piece", ["](", "](a.b", "[[", "[[a", "]: ", "password: [", "@a.bc", "a_", "| pw ", "key A1b"])
def test_long_repetitive_text_is_scanned_to_its_end(piece):
    assert redact_likely(piece * (50_000 // len(piece)) + f"\n\n. {KEYS[0]}").endswith("]")


def test_the_doctor_reports_no_false_secret(home):
    for number, text in enumerate(NOT_SECRETS):
        write_memory(claude_folder(home), f"note{number}", text)
    assert "secret" not in codes()


def test_the_fix_takes_the_secret_and_leaves_ids_and_the_index_link(home):
    folder = claude_folder(home)
    note = write_memory(folder, "db", f"The password is Zebra9xyz1. The sheet is {DRIVE_ID}.", indexed=False)
    append(folder / "MEMORY.md", "- [The password is Zebra9xyz1](db.md) — staging\n")
    assert codes("--accept", findings()[0]["id"]) == []
    assert f"The password is [REDACTED_1]. The sheet is {DRIVE_ID}." in note.read_text()
    assert "- [The password is [REDACTED_1]](db.md) — staging\n" in (folder / "MEMORY.md").read_text()


@pytest.mark.parametrize("form", ["See [[{}]].", "- [Key]({}.md) — staging"])
def test_a_key_that_a_file_was_named_after_reaches_no_model(form):
    key = f"ghp_{noise(36)}"
    assert key not in redact(form.format(key))


@pytest.mark.parametrize("text", ["It held `db_pass:xk4TRq...` on that line", "password: Zebra9xy..."])
def test_a_password_that_its_author_cut_off_is_hidden_but_not_reported(text):
    assert find_secrets(text) and not find_likely_secrets(text)
