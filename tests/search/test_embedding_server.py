"""Search by meaning with vectors from a server. The stand-in knows a few synonyms, and no more."""

import json
import os
import re
import socket
import sys
import zlib
from pathlib import Path

import pytest

from memtui import daemon_client
from memtui.agents.tools import Tools
from memtui.config import own_folders
from memtui.engine import Engine
from memtui.search import finder
from memtui.search.selection import Selection
from memtui.testing import ok, run
from tests import standin
from tests.agents.support import KEY, ask, configure, make_sensitive
from tests.agents.test_watch import watching
from tests.support import claude_folder, write_memory

SYNONYMS = {"puppy": "dog", "hound": "dog", "stroll": "walk", "oven": "kiln"}


class Embedding(standin.Handler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(standin.Request(self.path, dict(self.headers), body))
        status, answer = self.server.answer(body["input"])
        self.reply(status, "application/json", json.dumps(answer))


def vectors(texts, size=256):
    data = []
    for index, text in enumerate(texts):
        vector = [0.2] * size  # as with real models, even unrelated texts are alike
        for word in re.findall(r"\w{3,}", text.lower()):
            vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % size] += 1
        data.append({"index": index, "embedding": vector})
    return 200, {"data": data[::-1]}


@pytest.fixture
def server(folder):
    write_memory(folder, "dog", "Walk the dog.", "Dog walk", indexed=False)
    write_memory(folder, "kiln", "Fire the kiln slowly.", "Kiln", indexed=False)
    with standin.StandIn(vectors) as server:
        server.RequestHandlerClass = Embedding
        server.settings = f'embedding_model = "openai:tiny"\nembedding_url = "{server.url}/v1"\n'
        configure(server.settings)
        yield server


def found(*words):
    return [memory["title"] for memory in ok("search", *words)]


def sent(server):
    return " ".join(request.text for request in server.requests)


def test_nothing_is_sent_until_it_is_turned_on_and_then_meaning_finds(server, folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-another-server")
    for name in ("onnxruntime", "tokenizers", "huggingface_hub"):
        monkeypatch.setitem(sys.modules, name, None)
    assert found("puppy stroll") == [] and not ok("status")["semantic"] and not server.requests
    ran = run("index", "--semantic")
    assert ran.code == 0 and "server at 127.0.0.1" in ran.err
    assert found("puppy stroll") == ["dog"] and found("volcano") == []
    assert sent(server).count("Walk the dog") == 1
    write_memory(folder, "dog", "Light the oven.", "Oven", indexed=False)
    assert found("puppy stroll") == [] and "dog" in found("kiln")
    assert {(one.path, one.body["model"], one.headers.get("Authorization")) for one in server.requests} == {
        ("/v1/embeddings", "tiny", None)
    }


@pytest.mark.parametrize("kind", ["ollama", "openai"])
def test_the_usual_variables_give_the_address_and_the_key(server, monkeypatch, kind):
    configure(f'embedding_model = "{kind}:tiny:latest"\nsemantic = true')
    monkeypatch.setenv("OLLAMA_HOST", server.url.removeprefix("http://"))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1" if kind == "openai" else f"{server.url}/other")
    monkeypatch.setenv("OPENAI_API_KEY", "mine")
    assert found("puppy stroll") == ["dog"]
    last = server.requests[-1]
    assert (last.path, last.body["model"]) == ("/v1/embeddings", "tiny:latest")
    assert last.headers.get("Authorization") == ("Bearer mine" if kind == "openai" else None)


def test_secrets_sensitive_memories_and_excluded_projects_are_never_sent(home, server, folder, monkeypatch):
    here = os.getcwd()
    write_memory(folder, "billing", "Pad. " * 170 + f"The password is hunter2x9 and the key {KEY}", indexed=False)
    make_sensitive(write_memory(folder, "pay", "Okapi salary.", "Okapi", indexed=False))
    write_memory(claude_folder(home, "clients/bank"), "vault", "Tapir merger.", "Tapir")
    write_memory(claude_folder(home, "clients/bank"), "teller", "Tapir counter hours.", "Hours")
    configure(server.settings + 'exclude = ["~/clients"]')
    ok("index", "--semantic")
    assert "vault" in found("tapir merger")
    os.chdir(here)
    assert found("tapir merger", "--project", home / "clients/bank")[0] == found("tapir project:bank merger")[0]
    assert found("is:pinned okapi") == [] and found("pay")[0] == "pay"
    found(f'stroll with "{KEY}"')
    found('stroll password: "hunter2x9"')
    assert not any(proposal["kind"] == "similar" for proposal in ok("dream", "--all", "--dry-run")["pending"])
    engine = Engine()
    assert engine.finder.similar(engine.find(ok("search", "pay")[0]["id"]), 3) == []
    if sys.platform != "win32":
        monkeypatch.setattr(daemon_client, "PATIENCE_SECONDS", 30)
        with watching():
            assert "Walk the dog" in ask(f"Does the puppy get a stroll? {KEY}")
            ask("stroll " * 39 + "password: hunter2x9 " + "stroll " * 29, session_id="cut")
            ask("Off the record: my puppy is called Quagga.")
            ask("What about the tapir merger?", cwd=str(home / "clients/bank"))
            run("search", "tapir merger", "--project", home / "clients/bank")
        assert "Does the puppy get a stroll? [REDACTED_1]" in sent(server)
    assert "The password is [REDACTED" in sent(server)
    assert re.findall(rf"(?i){KEY[-12:]}|hunter2x9|okapi|salary|tapir|quagga", sent(server)) == []


def test_nothing_is_sent_while_the_settings_are_half_typed(server, folder):
    ok("index", "--semantic")
    engine = Engine()
    write_memory(folder, "new", "Tapir merger.", indexed=False)
    engine.refresh()
    configure(Path(own_folders().config_file).read_text() + '\nexclude = ["~/wo')
    engine.finder.embed(None, lambda: False)
    assert "Tapir" not in sent(server) and "not valid" in engine.finder.warning


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (None, "request to 127.0.0.1 failed"),
        ((404, {"error": {"message": "no model tiny"}}), "answered 404: no model tiny"),
        ((200, {"data": [{"embedding": "abc"}]}), "one vector for each text"),
        ((200, {"data": [{"embedding": [float("nan")]}]}), "not finite"),
    ],
)
def test_words_go_on_working_and_the_reason_is_given(server, answer, why):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and nobody listens there
        server.answer = lambda texts: answer
        port = server.server_port if answer else closed.getsockname()[1]
        settings = server.settings.replace(str(server.server_port), str(port))
        configure(settings)
        refused = run("index", "--semantic")
        assert refused.code == 1 and why in refused.err and not Engine().settings.semantic
        configure(settings + "semantic = true")
        ran = run("search", "fire", "slowly")
        assert ran.code == 0 and "kiln" in ran.out and "by words only" in ran.err and why in ran.err
        assert why in ok("status")["semantic_problem"] and why in run("context", "--query", "kiln").err
        (tools := Tools(None, read_only=True)).view.catch_up()
        assert why in tools.memory_search("fire slowly")["warning"]


def test_a_server_that_returns_or_changes_its_model_is_used_again(server, monkeypatch):
    monkeypatch.setattr(finder, "RETRY_SECONDS", 0)
    ok("index", "--semantic")
    engine, totals = Engine(), []
    for server.answer in (vectors, lambda _: (503, {}), vectors, *[lambda texts: vectors(texts, 300)] * 2):
        totals.append(engine.finder.search("puppy stroll", Selection(), 5).total)
    assert totals == [1, 0, 1, 0, 1] and engine.finder.problem is None


def test_texts_are_shortened_for_a_model_with_a_small_context(server, folder):
    write_memory(folder, "long", "Brush the horse daily. " * 100, indexed=False)
    too_long = 500, {"error": {"message": "input is too large to process"}}
    server.answer = lambda texts: too_long if max(map(len, texts)) > 500 else vectors(texts)
    assert ok("index", "--semantic")["semantic"] and found("puppy stroll") == ["dog"]


@pytest.mark.parametrize(
    ("old", "new", "named"), [("tiny", "", "name the server's model"), ("http:", "", "an address")]
)
def test_a_wrong_name_or_address_is_explained(server, old, new, named):
    configure(server.settings.replace(old, new) + "semantic = true")
    assert named in run("index", "--semantic").err and named in run("search", "kiln", "fire").err
