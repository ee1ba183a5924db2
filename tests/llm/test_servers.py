"""The ways in which real servers answer, through the commands."""

import json
import select
import threading
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.llm import Caps, answers
from memtui.testing import ok, run
from tests.dream.helpers import answering, note
from tests.extract.scripts import fact
from tests.llm.conftest import SCHEMA
from tests.standin import HANG, PROTOCOLS, Failure, Handler, Whole, anthropic_message, chat_completion
from tests.support import claude_folder
from tests.transcripts.homes import talk

RULE = "Always glaze the tiles before the second firing."
ANSWER = json.dumps({"memories": [fact(RULE)]})
both_apis = pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])


@pytest.fixture(autouse=True)
def folder(home):
    folder = claude_folder(home)
    talk(home, RULE)
    return folder


def extract(spec="openai:m", *more):
    return json.loads(run("extract", "--model", spec, "--json", *more).out)


def in_turn(server, *replies):
    waiting = list(replies)
    server.answer = lambda request: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def completion(content=ANSWER, finish_reason="stop", prompt_tokens=100, **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return Whole({"choices": [choice], "usage": {"prompt_tokens": prompt_tokens}})


def message(text, stop_reason):
    return Whole(anthropic_message(text)[0] | {"stop_reason": stop_reason})


@pytest.mark.parametrize(
    "reply",
    [
        f'<think>Perhaps {{"memories": []}} or {{"mem</think>\n{ANSWER}',
        f'The template opened this. {{"memories": []}}\n</think>\n\n```json\n{ANSWER}\n```',
        f"[THINK]Hm {{.[/THINK]{ANSWER}",
        f'Here is the {{result}}, in the form {{"memories": [...]}}:\n{ANSWER}\nIt has no {{"note": 1}}.',
        f"```JSON {ANSWER}```",
        ANSWER.replace('"feedback"', '"Feedback", "confidence": 1'),
        completion(
            [{"type": "thinking", "thinking": []}, *({"type": "text", "text": part} for part in ANSWER.partition(":"))]
        ),
        completion(reasoning_content='{"memories": []}'),
        completion(finish_reason="length"),
    ],
    ids=range(9),
)
def test_an_answer_is_found_however_it_is_wrapped(server, reply):
    in_turn(server, reply)
    report = extract()
    assert (len(report["applied"]), report["calls"]) == (1, 1)


@given(st.text(), st.text(st.characters(exclude_characters="{<[")), st.sampled_from(["", "<think>{</think>"]))
def test_prose_and_thinking_never_change_an_answer(value, prose, thinking):
    assert answers.parse(thinking + prose + json.dumps({"text": value}) + prose, SCHEMA) == {"text": value}


@pytest.mark.parametrize("reply", [f"<think>Perhaps {ANSWER}", f'Such as {{"memories": []}}. So: {ANSWER[:-30]}'])
def test_a_draft_or_an_example_is_not_taken_for_the_answer(server, reply):
    in_turn(server, reply, reply, ANSWER)
    assert extract()["errors"] and extract()["applied"]


@both_apis
@pytest.mark.parametrize("status", [408, 429, 500, 502, 503, 529])
def test_a_burst_is_waited_out_and_counted(server, spec, status):
    in_turn(server, Failure(status, "busy"), Failure(status, "busy", formatdate(0, usegmt=True)), ANSWER)
    report = extract(spec)
    assert (len(report["applied"]), report["calls"], report["errors"]) == (1, 3, [])


def test_an_error_inside_a_200_and_a_dropped_connection_are_retried(server, monkeypatch):
    monkeypatch.setattr("memtui.llm.model.FIRST_WAIT_SECONDS", 0.01)
    reply = Handler.reply
    monkeypatch.setattr(Handler, "reply", lambda *given: len(server.requests) == 2 or reply(*given))
    in_turn(server, Whole({"error": {"code": 502, "message": "upstream"}}), ANSWER)
    report = extract()
    assert (len(report["applied"]), report["calls"]) == (1, 3)


def test_retries_stay_within_the_caps(home, server):
    talk(home, "Another.", name="other")
    in_turn(server, Failure(429, "busy"))
    assert "429" in extract("openai:m", "--max-calls", 2)["errors"][0] and len(server.requests) == 2
    in_turn(server, Failure(429, "busy", "3600"))
    assert "3,600 seconds" in extract()["errors"][0] and len(server.requests) == 3


def test_a_server_that_loads_its_model_is_given_longer(server):
    in_turn(server, Failure(503, "Loading model", None))
    assert "in 10 seconds" in extract("openai:m", "--timeout", 9)["errors"][0]


def test_spent_credit_is_not_retried(server):
    in_turn(server, Failure(429, "insufficient_quota"))
    assert extract()["calls"] == 1


def test_a_dream_outlasts_a_burst_and_its_first_call_runs_alone(server, folder, monkeypatch):
    monkeypatch.setenv("MEMTUI_DREAM_CONTEXT", "8000")
    for number in range(20):
        note(folder, f"shelf-{number}", f"Shelf {number} is closed until {'abcdefghijklmnopqrst'[number] * 5}. " * 30)
    second, alone = threading.Event(), []

    def answer(request):
        if request is server.requests[0]:
            alone.append(not second.wait(0.2))
        second.set()
        return Failure(529, "busy") if len(server.requests) in (2, 3, 4, 5) else answering()(request)

    server.answer = answer
    assert ok("dream", "--model", "openai:m")["calls"] >= 8 and alone == [True]


@pytest.mark.parametrize(
    ("spec", "cut"), [("openai:m", completion("<think>So", "length")), ("anthropic:m", message("", "max_tokens"))]
)
def test_a_cut_off_answer_is_named_and_asked_for_with_a_higher_cap(server, spec, cut):
    in_turn(server, cut, cut, cut, ANSWER)
    assert "cut off" in extract(spec)["errors"][0] and extract(spec)["applied"]
    assert [request.body["max_tokens"] for request in server.requests[:2]] == [16_000, 32_000]


@pytest.mark.parametrize(
    ("spec", "refusal"),
    [
        ("openai:m", completion(None, refusal="I decline.")),
        ("openai:m", completion([{"type": "refusal", "refusal": "I decline."}])),
        ("openai:m", completion("", "content_filter")),
        ("openai:m", Failure(400, "content_filter")),
        ("anthropic:m", message("", "refusal")),
    ],
)
def test_a_refusal_is_named_and_never_repeated(server, folder, spec, refusal):
    note(folder, "kiln", "The kiln is closed until the repair.")
    in_turn(server, refusal)
    for command in ("extract", "dream"):
        first, second = (run(command, "--model", spec) for _ in range(2))
        assert (first.code, second.code) == (1, 0) and "refus" in second.err
        assert "refus" in first.err or "content_filter" in first.err
    assert len(server.requests) == 2
    in_turn(server, {"memories": []})
    assert extract("openai:other")["calls"] == 1


@pytest.mark.parametrize(
    ("field", "refused", "complaint", "calls"),
    [
        ("response_format", "json_schema", "This response_format type is unavailable now", 2),
        ("response_format", "json_", "Unknown field: response_format", 3),
        ("max_tokens", "1", "'max_tokens' is not supported with this model. Use 'max_completion_tokens'.", 2),
        ("max_tokens", "1", "'max_tokens' or 'max_completion_tokens' is too large. The context length is 8192", 2),
        ("max_tokens", "1", "Invalid max_tokens value, the valid range is [1, 8192]", 2),
    ],
)
def test_the_request_is_put_as_the_server_takes_it_once_for_the_run(home, server, field, refused, complaint, calls):
    talk(home, "Another.", name="other")
    server.answer = lambda r: Failure(400, complaint) if refused in str(r.body.get(field)) else {"memories": []}
    report = extract()
    assert (report["errors"], report["calls"]) == ([], calls + 1)
    assert ("max_completion_tokens" in server.requests[-1].body) == ("Use" in complaint)


def test_anthropic_gets_its_headers_and_only_what_its_model_takes(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_AUTH_TOKEN", "a-token")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Team: pottery")
    in_turn(server, Failure(400, "max_tokens: 16000 > 8192"), Failure(400, "output_config: not permitted"), ANSWER)
    assert extract("anthropic:m")["applied"]
    first, _, last = server.requests
    assert "max" not in json.dumps(first.schema) and (last.schema, last.body["max_tokens"]) == (None, 8192)
    wanted = {"x-api-key": "stand-in-key", "authorization": "Bearer a-token", "x-team": "pottery"}
    assert first.headers.items() >= (wanted | {"anthropic-version": "2023-06-01"}).items()


@pytest.mark.parametrize(
    ("words", "reply", "calls"),
    [
        (2200, completion(prompt_tokens=1500), 1),
        (0, completion(prompt_tokens=4096), 2),
        (0, completion(prompt_tokens=2050), 2),
        (0, Failure(400, "request (5000 tokens) exceeds the available context size (4096 tokens)"), 1),
    ],
)
def test_a_prompt_over_the_context_fails_with_the_cure_and_is_read_after_it(home, server, words, reply, calls):
    talk(home, "kiln " * words)
    in_turn(server, reply)
    for _ in range(3):
        report = extract()
        assert "OLLAMA_CONTEXT_LENGTH" in report["errors"][0] and (report["applied"], report["calls"]) == ([], calls)
    in_turn(server, ANSWER)
    assert extract()["applied"]


@pytest.mark.parametrize(("written", "fits"), [(100, True), (300, False)])
def test_an_answer_that_runs_past_ollamas_context_fails_with_the_cure(server, monkeypatch, written, fits):
    loaded = json.dumps({"models": [{"name": "m:latest", "context_length": 4096}]})
    monkeypatch.setattr(Handler, "do_GET", lambda handler: handler.reply(200, "application/json", loaded))
    more = {"system_fingerprint": "fp_ollama", "usage": {"prompt_tokens": 3900, "completion_tokens": written}}
    in_turn(server, Whole(completion().body | more))
    report = extract()
    assert report["applied"] if fits else "OLLAMA_CONTEXT_LENGTH" in report["errors"][0]


def test_a_long_prompt_that_ollama_never_answers_gets_the_cure_too(home, server, monkeypatch):
    loaded = json.dumps({"models": [{"name": "m", "context_length": 2048}]})
    monkeypatch.setattr(Handler, "do_GET", lambda handler: handler.reply(200, "application/json", loaded))
    monkeypatch.setattr(Caps, "for_run", lambda max_calls, timeout: Caps(call_timeout=0.2))
    talk(home, "kiln " * 1500)
    in_turn(server, HANG)
    assert "OLLAMA_CONTEXT_LENGTH" in extract()["errors"][0]


def test_a_prompt_that_has_4096_tokens_by_chance_is_answered(server):
    in_turn(server, completion(prompt_tokens=4096), completion(prompt_tokens=4125))
    assert extract()["applied"]


@both_apis
@pytest.mark.parametrize("body", [[], {}, {"choices": [], "content": 3}, {"choices": [{"message": {"content": [1]}}]}])
def test_a_reply_of_another_shape_is_an_error(server, spec, body):
    in_turn(server, Whole(body))
    assert extract(spec)["errors"]


def test_another_machine_is_reached_through_the_proxy(home, server, monkeypatch):
    monkeypatch.setitem(PROTOCOLS, f"{server.url}/v1/chat/completions", chat_completion)
    monkeypatch.setattr("memtui.llm.specs.LOOPBACK", "none")  # so the stand-in is another machine
    monkeypatch.setenv("HTTP_PROXY", server.url.replace("//", "//me:a%40b@"))
    in_turn(server, {"memories": []})
    extract()
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    talk(home, "Another.")
    extract()
    assert [request.headers.get("proxy-authorization") for request in server.requests] == ["Basic bWU6YUBi", None]


def test_openai_itself_gets_the_newer_name_of_the_cap(server, monkeypatch):
    monkeypatch.setattr("memtui.llm.specs.host", lambda api: "api.openai.com")  # the address stays the stand-in's
    monkeypatch.setenv("OPENAI_API_KEY", "a-key")
    in_turn(server, ANSWER)
    assert extract()["applied"]
    (request,) = server.requests
    assert "max_completion_tokens" in request.body and "max_tokens" not in request.body


def test_the_time_cap_closes_the_connection(server, monkeypatch):
    closed = threading.Event()

    def wait_for_the_end(handler):
        handler.rfile.read(int(handler.headers["Content-Length"]))
        select.select([handler.connection], [], [], 30)
        closed.set()

    monkeypatch.setattr(Handler, "do_POST", wait_for_the_end)
    assert "time cap" in extract("openai:m", "--timeout", 1)["errors"][0] and closed.wait(10)
