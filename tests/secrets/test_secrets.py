import json
import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.secrets import find_secrets, redact
from memtui.secrets.redaction import Placeholders


def noise(length, alphabet=string.ascii_letters + string.digits):
    """Keys are made here, so that no scanner finds one in this file."""
    return "".join(random.Random(length).choices(alphabet, k=length))


HEX = "0123456789abcdef"
KEY_BODY = f"{noise(64)}\n{noise(63)}=\n"
KEYS = [
    "ghp_" + noise(36),
    "github_pat_" + noise(22) + "_" + noise(59),
    "sk-ant-api03-" + noise(93) + "AA",
    "sk-proj-" + noise(24),
    "sk_live_" + noise(30),
    "AKIA" + noise(16, string.ascii_uppercase),
    "AIza" + noise(35),
    "glpat-" + noise(20),
    "hf_" + noise(34, string.ascii_letters),
    "npm_" + noise(36),
    "xoxb-1234567890-1234567890123-" + noise(24),
    f"SG.{noise(22)}.{noise(43)}",
    "SK" + noise(32, HEX),
    noise(32, HEX) + "-us12",
    f"eyJ{noise(17)}.eyJ{noise(30)}.{noise(43)}",
    "https://hooks.slack.com/services/T0000/B0000/" + noise(24),
    noise(40),
    f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}-----END RSA PRIVATE KEY-----",
    f"-----BEGIN OPENSSH PRIVATE KEY-----\n{KEY_BODY}".strip(),
]
LABELLED = [
    ("The password is {}.", "hunter2"),
    ("the password is {}", "swordfish"),
    ("The password for the staging database is {}, so use that.", "Tr0ub4dor&3"),
    ("the admin password was changed to {} yesterday", "Winter2026!"),
    ("the login is admin / {}", "hunter2"),
    ("the login is {}", "Tr0ub4dor"),
    ("The Grafana login is ops@example.com / {}.", "swordfish"),
    ("credentials: deploy:{}", "s3cretpw"),
    ("Log in to the router with admin and {}", "hunter2!"),
    ("use {} as the password", "hunter2"),
    ("user admin, password {}, port 22", "hunter2"),
    ("the passphrase is {}.", "purple horse battery staple"),
    ("the passphrase is {}.", "correct horse battery staple"),
    ("the password for access to prod is {}", "hunter2"),
    ("I set the root password to {} today", "hunter2"),
    ("| password | {} |", "hunter2"),
    ("Password:\n  {}", "hunter2"),
    ("the PIN is {}", "493817"),
    ("**Password:** `{}`", "swordfish"),
    ("password: {}", "swordfish"),
    ("password: {}", "sunflowering"),
    ('password = "{}"', "two words"),
    ('{{"db_password": "{}", "port": 1}}', "swordfish"),
    ("PGPASSWORD={} psql", "swordfish"),
    ("DB_PASS={}", "enchanted"),
    ("Server=db;Pwd={};", "s3cretpw"),
    ("<password>{}</password>", "swordfish"),
    ("export SECRET_KEY={}", noise(32, HEX)),
    ("SECRET_KEY_BASE={}", noise(64, HEX)),
    ("the API key is {}", noise(32, HEX)),
    ("the deploy token for CI is {}", "3f2b8c1e-77aa-4c1d-9e0f-0a1b2c3d4e5f"),
    ("https://example.com/hook?access_token={}", noise(14)),
    ("Authorization: Bearer {}", noise(20)),
    ("Authorization: Basic {}", "YWRtaW46aHVudGVyMg=="),
    ("AccountKey={};", noise(86) + "=="),
    ("postgres://app:{}@db.internal:5432/app", "swordfish"),
    ("redis://:{}@cache", "p@ss!w0rd"),
    ("curl -s -u admin:{} https://example.com", "swordfish"),
    ("mysql -u root -p{} shop", "swordfish"),
    ("tool --password {} --verbose", "swordfish"),
]
HARMLESS = [
    "Token budget: 4000 tokens. The token budget is 200k. max_tokens=4096, max_token: 8192",
    f"Fixed in commit {noise(40, HEX)}, image sha256:{noise(64, HEX)}",
    f"integrity sha512-{noise(86)}==",
    f"https://docs.example.com/document/d/{noise(44)}/edit",
    "id 3f2b8c1e-77aa-4c1d-9e0f-0a1b2c3d4e5f",
    "The password is stored in 1Password. The password is required. The password is in the vault.",
    "The password reset flow is broken; the login is slow and the token is expired.",
    "The login page is at https://example.com/login. The login is handled by Auth0.",
    "password: $DB_PASSWORD, token: ${{ secrets.TOKEN }}, api_key=<your key>, PASSWORD=********",
    'password = os.environ["DB_PASSWORD"]; token = get_token(); password: str',
    "The API key is in ~/.config/tool/key.json and the secret is STRIPE_SECRET_KEY.",
    "The cache key is user_id_v2. The primary key is uuid7. Pin to 3.11.4; we pin numpy2.",
    "postgres://app:${PASSWORD}@db/app and http://localhost:3000/@scope/name and git@example.com:a/b.git",
    "AbstractSingletonProxyFactoryBean2Configuration and src/components/UserProfile2/SettingsPanelHeader.tsx",
    "sk-learn-compatible-estimators, task-1234567890123456789, mysql -P3306, mysql -u root -p shop",
    "All tests pass: 412/412. Run pwd to see where you are. The password is [REDACTED_1].",
    "The passphrase is kept in the safe. Users are identified by email. Use bcrypt for the password.",
    "The secret is to run it twice. The token is valid for 24h.",
]


@pytest.mark.parametrize("key", KEYS, ids=lambda key: key[:12])
@pytest.mark.parametrize("around", ["{}", "Use {} from now on.", "é `{}`", '"x\\n{}"'])
def test_a_key_is_hidden_whole(key, around):
    assert redact(around.format(key)) == around.format("[REDACTED_1]")


@pytest.mark.parametrize(("sentence", "secret"), LABELLED)
def test_a_labelled_secret_is_hidden_whole(sentence, secret):
    assert redact(sentence.format(secret)) == sentence.format("[REDACTED_1]")
    assert secret not in redact(json.dumps({"body": f"Note\n{sentence.format(secret)}\nMore"}))
    assert find_secrets(sentence.format("[REDACTED_1]")) == []


@pytest.mark.parametrize("text", HARMLESS)
def test_ordinary_text_is_not_flagged(text):
    assert [text[start:end] for start, end, _ in find_secrets(text)] == []


def test_equal_secrets_share_a_number_even_where_unlabelled():
    text = "Type hunter2. The old password was hunter2 and the new password is hunter3."
    assert redact(text) == "Type [REDACTED_1]. The old password was [REDACTED_1] and the new password is [REDACTED_2]."


@pytest.mark.parametrize(
    "piece",
    [
        "eyJ",
        "eyJ=",
        "artif ",
        "a",
        "A1b",
        "sk-",
        "://a:",
        "password ",
        "password=",
        "-----BEGIN PRIVATE KEY-----",
        " ",
        "xoxb-1-",
        "\\neyJ",
    ],
)
def test_long_repetitive_text_is_scanned_to_its_end(piece):
    """A pattern that took quadratic time would not finish."""
    assert redact(piece * (50_000 // len(piece)) + f"\n\n. {KEYS[0]}").endswith("]")


@given(
    st.lists(st.sampled_from([*KEYS, "password: ", "hunter2", "[REDACTED_1]", "redacted-2", "[", "]", " "]) | st.text())
)
def test_restoring_gives_back_the_exact_text(pieces):
    placeholders = Placeholders("".join(pieces))
    assert placeholders.restore(placeholders.hidden) == "".join(pieces)
