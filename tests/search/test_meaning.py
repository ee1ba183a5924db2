import os
import shutil
from functools import partial
from itertools import count
from pathlib import Path

import pytest

from memtui.engine import Engine
from memtui.search.model_files import DEFAULT_MODEL, locate
from memtui.search.selection import Selection
from memtui.search.semantic_extra import missing_extra
from memtui.search.vectors import VectorStore
from memtui.testing import ok, run
from tests.benchmarks import search_quality
from tests.search.support import found, store
from tests.support import by_file

FILLER = "The parser reads each statement and builds a tree of nodes from its tokens. " * 40
MEMORIES = {
    "secrets": "Credentials live in Vault and are rotated every quarter.",
    "keys": "Passwords and API keys are stored in Vault.",
    "colours": "Buttons are blue with rounded corners.",
    "long": f"{FILLER}\n\nThe office dog is a friendly golden retriever that loves walks.\n\n{FILLER}",
}


@pytest.fixture
def semantic(folder):
    store(folder, **MEMORIES)
    assert ok("index", "--semantic")["semantic"]


def vector_files():
    return list(Path(Engine().folders.cache).glob("vectors-*.sqlite"))


@pytest.mark.downloads
@pytest.mark.parametrize(("name", "most_noise"), [("web_app", 0), ("video_editor", 2)])
def test_fusion_beats_words_alone_and_meaning_alone(home, name, most_noise):
    places, noise = search_quality.measure(home, search_quality.labelled(name))
    words, meaning, fused = (partial(search_quality.recall, places[name]) for name in ("words", "meaning", "fused"))
    assert fused(1) > max(words(1), meaning(1)) + 0.04
    assert fused(5) > words(5) + 0.15
    assert fused(5) >= meaning(5)
    assert set(places["fused"]["identifier"]) == {1}
    assert len(noise["fused"]["unanswerable"]) <= most_noise


@pytest.mark.downloads
def test_meaning_finds_any_part_and_obeys_the_query(semantic, folder, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    (folder / "d.md").touch()
    (hit,) = ok("search", "puppy")
    assert hit["title"] == "long"
    assert "golden retriever" in hit["snippet"]
    assert sorted(found("login secret")) == ["keys", "secrets"]
    assert found("login secret -quarter") == found('login secret "API keys"') == ["keys"]
    assert found("login secret type:user") == found("数据库") == found("ERR_77") == []

    store(folder, colours="Invoices are paid monthly.", code="E4021 " + FILLER, typo="Keep filling the tank.")
    assert found("billing")[0] == "colours"  # a real word is no typo of "filling"
    assert found("blue buttons") == []  # its old text
    assert found("where are passwords stored E4021")[0] == "code"

    engine = Engine()
    hits = engine.finder.similar(engine.find(by_file("secrets.md")["id"]), 1)
    assert [memory.title for memory in engine.catalog.at(hit.row for hit in hits).values()] == ["keys"]


@pytest.mark.downloads
def test_meaning_keeps_what_a_few_words_find_and_adds_no_foreign_text(semantic, folder):
    stack = "Authentication is by OAuth2. The frontend is TypeScript. We send e-mail through SES. Login needs 2FA."
    store(folder, stack=f"We use PostgreSQL 16 with pgbouncer. {stack}", owner="Jürgen Müller owns the warehouse sync")
    store(folder, ночь="Сервер перезапускается каждую ночь", 검토="코드검토는 반드시 두 명이 해야 합니다")
    assert "stack" in found("front end")
    assert found("Mueller") == ["owner"]
    assert not {"ночь", "검토"} & {title for query in ("postgres", "istanbul", "kuber") for title in found(query)}
    assert found("сервер") == ["ночь"]


@pytest.mark.downloads
@pytest.mark.parametrize("pattern", ["*", "vectors-*"])
def test_an_index_ends_whole_though_the_cache_is_deleted_under_it(semantic, folder, monkeypatch, pattern):
    store(folder, **{f"note{number}": f"Note {number} of many." for number in range(40)})
    put, calls = VectorStore.put, count()

    def put_then_delete(self, made):
        put(self, made)
        for path in Path(Engine().folders.cache).glob(pattern) if next(calls) == 0 else ():
            shutil.rmtree(path) if path.is_dir() else path.unlink()

    monkeypatch.setattr(VectorStore, "put", put_then_delete)
    assert ok("index")["memories"] == 44
    assert "only by words" not in run("search", "puppy").err


@pytest.mark.downloads
def test_vectors_resume_outlive_the_catalog_and_heal(semantic, folder, monkeypatch):
    monkeypatch.setattr("memtui.search.semantic.SHORTLIST", 8)
    store(folder, **{f"m{n}": f"Meeting room {n} has a projector." for n in range(20)})
    ran = run("search", "projector")
    assert "m7" in ran.out
    assert "20 memories can be found only by words" in ran.err

    engine, steps = Engine(), []
    for cancelled in (lambda: bool(steps), lambda: False):
        engine.finder.embed(lambda *step: steps.append(step), cancelled)
    os.remove(engine.catalog.cache.path)
    engine = Engine()
    engine.refresh()
    engine.finder.embed(lambda *step: steps.append(step), lambda: False)
    assert steps == [(16, 20), (4, 4)]
    assert engine.finder.search("puppy", Selection(), 5).total == 1

    (vectors,) = vector_files()
    for leftover in vectors.parent.glob("vectors-*"):
        leftover.unlink()
    vectors.write_bytes(b"not a database" * 99)
    ok("index")
    assert found("puppy") == ["long"]


@pytest.mark.downloads
def test_a_model_in_a_folder_has_vectors_of_its_own(semantic, home, monkeypatch):
    (home / "model").mkdir()
    for path in locate(DEFAULT_MODEL, Engine().folders.cache):
        shutil.copy(path, home / "model")
    monkeypatch.setenv("MEMTUI_EMBEDDING_MODEL", "~/model")
    assert found("puppy") == ["long"]
    assert len(vector_files()) == 2


@pytest.mark.skipif(bool(missing_extra()), reason="needs the `semantic` extra")
@pytest.mark.parametrize("files", [(), ("model.onnx", "tokenizer.json")])
def test_words_work_with_a_missing_or_broken_model(folder, home, monkeypatch, files):
    store(folder, **MEMORIES)
    for name in files:
        (home / name).write_text("broken")
    monkeypatch.setenv("MEMTUI_EMBEDDING_MODEL", str(home))
    refused = run("index", "--semantic")
    assert (refused.code, Engine().settings.semantic) == (1, False)
    assert "embedding model" in refused.err

    monkeypatch.setenv("MEMTUI_SEMANTIC", "1")
    ran = run("search", "buttons")
    assert (ran.code, "colours" in ran.out) == (0, True)
    assert "words only" in ran.err
