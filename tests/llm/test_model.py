import hashlib
import os
import sqlite3
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from memtui.errors import ModelError
from memtui.llm.cache import AnswerCache
from memtui.llm.call import BadAnswer, CapReached, PromptTooLarge, Usage
from tests.llm.conftest import SCHEMA
from tests.standin import HANG, Failure, Handler

both_apis = pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])


@both_apis
def test_an_answer_arrives_and_is_then_free(server, make, spec):
    model = make(spec)
    assert model.ask("Be brief.", "héllo", SCHEMA) == {"text": "héllo"}
    [request] = server.requests
    assert (request.body["model"], request.schema, request.tools) == ("m", SCHEMA, [])
    assert request.system.startswith("Be brief.")
    assert model.usage == Usage(calls=1, input_tokens=100, output_tokens=20)

    later = make(spec, max_calls=0, timeout=0)
    assert later.ask("Be brief.", "héllo", SCHEMA) == {"text": "héllo"}
    assert later.usage == Usage(cached=1)


def test_any_change_to_the_question_is_asked_again(server, make, monkeypatch):
    make().ask("s", "p", SCHEMA)
    make("openai:other").ask("s", "p", SCHEMA)
    make().ask("s2", "p", SCHEMA)
    make().ask("s", "p2", SCHEMA)
    make().ask("s", "p", {"type": "object"})
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1/")
    make().ask("s", "p", SCHEMA)
    strict = [request.body["response_format"]["json_schema"]["strict"] for request in server.requests]
    assert strict == [True, True, True, True, False, True]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ('{"text": "cut of', "cut-off"),
        ("You have hit your usage limit.", "usage limit"),
        ("", "empty"),
        ("[]", "not JSON"),
        ('{"text": NaN}', "broken"),
        ('{"text": "\\ud800"}', "broken"),
        pytest.param("[" * 100_000, "not JSON", id="deep"),
        ({"text": 3}, "does not fit"),
        ({"text": "[REDACTED_7]"}, "stands for nothing"),
        ({"text": "REDACTED_1"}, "stands for nothing"),
        ({"text": "[redacted]"}, "stands for nothing"),
    ],
)
def test_a_bad_answer_is_retried_once_and_not_kept(server, make, answer, message):
    server.answer = lambda request: answer
    model = make()
    with pytest.raises(ModelError, match=message):
        model.ask("s", "password: hunter2", SCHEMA)
    assert len(server.requests) == model.usage.calls == 2

    server.answer = lambda request: 'Here it is:\n```json\n{"text": "fine"}\n```'
    assert make().ask("s", "password: hunter2", SCHEMA) == {"text": "fine"}


def test_check_keeps_an_unusable_answer_out_of_the_cache(server, make):
    def check(answer):
        if "unchanged" in answer["text"]:
            raise ModelError("the answer leaves text out")

    answers = iter(["the rest is unchanged"] * 3 + ["all of it"])
    server.answer = lambda request: {"text": next(answers)}
    with pytest.raises(ModelError, match="leaves text out"):
        make().ask("s", "p", SCHEMA, check)
    assert make().ask("s", "p", SCHEMA, check) == {"text": "all of it"}
    assert make(max_calls=0).ask("s", "p", SCHEMA, check) == {"text": "all of it"}


@both_apis
@pytest.mark.parametrize(("status", "tries"), [(400, 1), (401, 1), (429, 5), (500, 5)])
def test_a_failed_requests_error_holds_no_secret(server, make, spec, status, tries):
    server.answer = lambda request: Failure(status, "bad stand-in-key, \x1b]0;x\x07 password: hunter2")
    with pytest.raises(ModelError, match=str(status)) as caught:
        make(spec).ask("s", "p", SCHEMA)
    shown = "".join(traceback.format_exception(caught.value))
    assert not any(leak in shown for leak in ("stand-in-key", "hunter2", "\x1b"))
    assert len(server.requests) == tries


@both_apis
def test_a_missing_key_is_named_and_costs_no_call(make, spec):
    model = make(spec)
    with pytest.raises(ModelError, match="_API_KEY"):
        model.ask("s", "p", SCHEMA)
    assert model.usage.calls == 0


def test_the_call_cap_holds_across_threads_and_retries(server, make):
    server.answer = lambda request: "nonsense"
    model = make(max_calls=5)
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(model.ask, "s", f"p{number}", SCHEMA) for number in range(40)]
    assert {type(future.exception()) for future in futures} <= {CapReached, BadAnswer}
    assert isinstance(futures[-1].exception(), CapReached)
    assert len(server.requests) == model.usage.calls == 5


def test_an_oversized_prompt_is_refused_and_the_run_goes_on(server, make):
    model = make(max_prompt_chars=100)
    with pytest.raises(PromptTooLarge, match="100 characters"):
        model.ask("s", "p" * 100, SCHEMA)
    assert model.ask("s", "p", SCHEMA) == {"text": "p"}
    assert len(server.requests) == 1


@both_apis
def test_a_hang_ends_at_a_time_cap_or_on_cancel(server, make, spec):
    server.answer = lambda request: HANG
    with pytest.raises(CapReached, match="cancelled"):
        make(spec, cancelled=lambda: bool(server.requests)).ask("s", "p", SCHEMA)
    with pytest.raises(ModelError, match="no answer came"):
        make(spec, call_timeout=0.1).ask("s", "p", SCHEMA)
    with pytest.raises(CapReached, match="time cap"):
        make(spec, timeout=0.1).ask("s", "p", SCHEMA)


def test_secrets_reach_neither_the_request_nor_the_cache(server, make, home):
    schema = SCHEMA | {"description": "token=abc123def456"}
    for password in ("hunter2", "hunter3"):
        prompt = f"The password is {password}. Keep [REDACTED_1] as it is."
        assert make().ask("The PIN is 493817.", prompt, schema) == {"text": prompt}
    [request] = server.requests  # the second had the same shape, and got its own secret back
    server.answer = lambda request: {"text": "The password is hunter4."}
    make().ask("s", "p", SCHEMA)
    kept = b"".join(path.read_bytes() for path in (home / "cache").iterdir()).decode(errors="replace")
    assert not any(secret in request.text + kept for secret in ("hunter", "493817", "abc123def456"))


def test_invisible_text_is_not_sent(server, make):
    assert make().ask("s", "Fire\U000e0068\U000e0069 slowly.", SCHEMA) == {"text": "Fire slowly."}


def test_a_check_that_quotes_a_restored_secret_does_not_leak_it(server, make):
    def check(answer):
        raise ModelError(f"odd word: {answer['text'].split()[-1]}")

    with pytest.raises(ModelError, match=r"odd word: \[REDACTED_1\]$"):
        make().ask("s", "The password is swordfish", SCHEMA, check)


def test_equal_and_different_secrets_are_different_questions(server, make):
    make().ask("s", "A: password: hunter2\nB: password: hunter2", SCHEMA)
    make().ask("s", "A: password: hunter2\nB: password: hunter3", SCHEMA)
    assert [request.prompt[-12:] for request in server.requests] == ["[REDACTED_1]", "[REDACTED_2]"]


def test_the_cache_is_private_and_survives_damage_and_deletion(server, make, home):
    model, file = make(), home / "cache/answers.sqlite"
    model.ask("s", "p", SCHEMA)
    for harm in (lambda: file.write_bytes(b"garbage" * 999), file.unlink):
        with closing(sqlite3.connect(file)) as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # or the answer outlives the harm, in the log
        harm()
        assert model.ask("s", "p", SCHEMA) == model.ask("s", "p", SCHEMA) == {"text": "p"}
    assert (model.usage.calls, model.usage.cached) == (3, 2)
    assert os.name == "nt" or (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (
        0o600,
        0o700,
    )


def test_answers_that_release_0_1_cached_are_still_used(home):
    (home / "cache").mkdir()
    with closing(sqlite3.connect(home / "cache/answers.sqlite")) as db, db:
        db.execute("CREATE TABLE answers (question TEXT PRIMARY KEY, answer TEXT)")
        db.execute("INSERT INTO answers VALUES (?, 'yes')", [hashlib.sha256(b'"asked"').hexdigest()])
    assert AnswerCache(str(home / "cache")).get("asked") == "yes"


def test_a_run_goes_on_where_no_cache_can_be_made(server, make, home):
    (home / "cache").write_text("a file in place of the folder")
    assert make().ask("s", "p", SCHEMA) == {"text": "p"}


def test_only_the_newest_answers_are_kept(home, monkeypatch):
    monkeypatch.setattr("memtui.llm.cache.KEPT", 2)
    cache = AnswerCache(str(home / "cache"))
    for question in "abc":
        cache.put(question, question.upper())
    assert [cache.get(question) for question in "abc"] == [None, "B", "C"]


def test_a_local_server_is_reached_without_the_proxy(server, make, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", server.url)  # the stand-in answers a proxied request with 404
    assert make().ask("s", "p", SCHEMA) == {"text": "p"}


@both_apis
def test_a_redirect_is_not_followed(server, make, monkeypatch, spec):
    def redirect(handler, *reply):
        handler.send_response(307)
        handler.send_header("Location", f"{handler.path}?elsewhere")
        handler.end_headers()

    monkeypatch.setattr(Handler, "reply", redirect)
    with pytest.raises(ModelError, match="307"):
        make(spec).ask("s", "p", SCHEMA)
    assert len(server.requests) == 1


def test_importing_loads_no_heavy_library():
    heavy = "{'urllib3', 'jsonschema', 'detect_secrets', 'psutil'}"
    code = "import sys, memtui.llm as llm; llm.available(); import memtui.secrets as s; s.redact('a key')"
    code += f"; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
