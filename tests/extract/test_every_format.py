"""Caps, background calls, repeats and secrets, in every agent's transcripts."""

import json
import re

import pytest

from memtui.testing import ok, run
from tests.extract.scripts import fact, finding, sent
from tests.support import write_memory
from tests.transcripts.formats import FORMATS, converse

PNPM = "No, this repo uses pnpm, never npm."
pytestmark = [pytest.mark.usefixtures("memories"), pytest.mark.parametrize("form", FORMATS)]


def test_the_cap_counts_retries_and_the_next_run_goes_on(home, model, form):
    for number in range(12):
        converse(form, home, f"c{number}", f"Topic {number} here.")
    model.answer = lambda request: "not JSON" if len(model.requests) == 2 else {"memories": []}
    assert [ok("extract", "--days", 1, "--max-calls", 5)["calls"] for _ in range(4)] == [5, 5, 3, 0]
    assert len(model.requests) == 13
    assert {int(number) for number in re.findall(r"Topic (\d+)", sent(model))} == set(range(12))


def test_a_memory_tools_conversation_is_neither_mined_nor_counted(home, model, form):
    def answer(request):
        converse(form, home, "ours", f"Input:\n\n{request.prompt}")
        return {"memories": []}

    model.answer = answer
    converse(form, home, "chat", "Always deploy from the release branch.")
    converse(form, home, "dreaming", '<note number="1">', folder=home / "tmp/memtui-model-x/empty")
    converse(form, home, "theirs", "You are a third-person note-taker. Summarise: always use tabs.")
    if form in ("v1", "v2", "codex", "gemini"):
        converse(form, home, "job", "Sum this up.", job=True)
    assert [ok("extract", "--all")["calls"] for _ in range(2)] == [1, 0]
    assert "1 new conversation," in ok("dream", "--if-due")["skipped"][0]


def test_a_repeated_correction_is_shown_with_whether_it_loads(home, model, memories, form):
    write_memory(memories, "package-manager", "The repo uses pnpm. Never npm: it rewrites the lock file.")
    model.answer = finding(fact(PNPM))
    for name in ("one", "two"):
        converse(form, home, name, f"{PNPM} Take {name}.")
    report = ok("extract")
    assert report["applied"] == report["pending"] == [] and len(ok("list")) == 1
    (problem,) = json.loads(run("doctor", "--json").out)
    assert "again 2 times. It is inside the part of the index that loads" in problem["message"]


def test_secrets_reach_no_request_output_or_file_of_ours(home, model, form):
    secrets = key, password, replied = "ghp_" + "a1B2c3D4e5F6" * 3, "Tr0ub4dor&3x", "Fr0mTheReply"
    prompts = (
        f"The login is admin / {password}",
        f"Try {password} again.",
        f"Deploys always use the bastion: {key}",
    )
    converse(form, home, "chat", *prompts, "The token budget is 4000.", reply=f"I set DB_PASSWORD={replied}")
    theirs = set(home.rglob("*"))

    def answer(request):
        quote = re.search(r"Deploys always.*", request.prompt)[0]
        return finding(fact(quote, "Deploys always use the bastion."))(request)

    model.answer = answer
    printed = [*run("extract")[1:], run("source", ok("list")[0]["id"]).out, run("log").out]
    ours = [path.read_bytes().decode("latin-1") for path in set(home.rglob("*")) - theirs if path.is_file()]
    everything = "".join([model.requests[0].text, *printed, *ours])
    assert [secret for secret in secrets if secret in everything] == []
    assert "token budget is 4000" in sent(model)
