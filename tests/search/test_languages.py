"""Notes that are not in English."""

import shutil

import pytest

from memtui.engine import Engine
from memtui.errors import MemtuiError
from memtui.search import model_download
from memtui.search.language_detection import is_foreign
from memtui.search.model_files import DEFAULT_MODEL, MULTILINGUAL_MODEL
from memtui.testing import ok, run
from tests.agents.test_watch import watching
from tests.search.support import found, store
from tests.support import claude_folder
from tests.tui.driver import opened

GERMAN = {
    "eins": "Der Hund muss jeden Morgen und jeden Abend mit der Leine spazieren gehen.",
    "zwei": "Die Rechnungen werden immer am Ende des Monats von der Bank bezahlt.",
    "drei": "Das Brot wird mit Mehl und Hefe gemacht und dann für eine Stunde gebacken.",
}
ENGLISH = {"buttons": "Buttons are blue with rounded corners.", "keys": "Passwords are kept in the safe."}


@pytest.mark.parametrize(
    "text", [*GERMAN.values(), "Полив щоранку", "毎朝水をやる", "รดน้ำทุกเช้า", "regar as plantas de manhã com água"]
)
def test_other_languages_are_told(text):
    assert is_foreign(text)


@pytest.mark.parametrize(
    "text", ["", "pin port, fix CI", "die cast model via DE OS", "Jürgen Müller owns the café — ask him", "a → b ✅"]
)
def test_terse_english_is_not_taken_for_one(text):
    assert not is_foreign(text)


def fitting():
    engine = Engine()
    engine.refresh()
    return engine.finder.fitting_model()


def test_one_project_in_another_language_calls_for_the_multilingual_model(home, folder, monkeypatch):
    store(folder, **{f"note{number}": f"The lamp in room {number} is off." for number in range(20)}, **GERMAN)
    assert fitting() == DEFAULT_MODEL
    store(claude_folder(home, "work/other"), **GERMAN)
    assert fitting() == MULTILINGUAL_MODEL
    monkeypatch.setenv("MEMTUI_EMBEDDING_MODEL", DEFAULT_MODEL)
    assert fitting() == DEFAULT_MODEL


@pytest.mark.downloads
def test_the_english_model_stands_in_and_never_matches_on_language(folder, monkeypatch):
    def fetch(name, *more, real=model_download.fetch):
        if name == MULTILINGUAL_MODEL:
            raise MemtuiError("The hub is down.")
        return real(name, *more)

    monkeypatch.setattr(model_download, "fetch", fetch)
    store(folder, **GERMAN, **ENGLISH)
    ran = run("index", "--semantic")
    assert (ran.code, Engine().settings.embedding_model) == (0, "")
    assert "The hub is down." in ran.err
    assert found("login secret") == ["keys"]
    assert found("wann kommt nun eigentlich mein Zug") == found("Fahrkarten kaufen") == []
    assert found("Rechnungen") == ["zwei"]
    engine = Engine()
    (dog,) = (memory for memory in engine.catalog.neighbours(engine.here) if memory.title == "eins")
    assert engine.finder.similar(dog, 5) == []


@pytest.mark.downloads
def test_the_multilingual_model_finds_and_recalls_across_languages(folder):
    store(folder, **GERMAN, **ENGLISH)
    ran = run("index", "--semantic")
    if "stands in" in ran.err:
        pytest.skip("the multilingual model cannot be fetched")
    assert Engine().settings.embedding_model == MULTILINGUAL_MODEL
    shutil.rmtree(Engine().folders.cache)
    with watching():
        assert found("baking bread")[0] == "drei"
        assert found("коли вигулювати собаку")[0] == "eins"
        assert len(ok("context", "--query", "when does the bank pay our invoices each month?")["memories"]) == 1
        assert ok("context", "--query", "danke, das war schon alles")["memories"] == []


@pytest.mark.downloads
async def test_the_app_offers_both_models(folder):
    store(folder, **GERMAN)
    async with opened() as app:
        await app.press("S")
        await app.sees("not in English", "Multilingual", "223 MB")
        await app.press("e")
        await app.sees("Search by meaning is on")
    assert (Engine().settings.semantic, Engine().settings.embedding_model) == (True, "")
