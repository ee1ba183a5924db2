"""Text that the user hides or purges while a dream or an extraction is under way."""

import subprocess
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.testing import ok, snapshot
from tests.agents.test_mcp import served
from tests.dream.helpers import MODEL, Sheet, answering, joining, note
from tests.extract.scripts import fact, finding
from tests.standin import Failure
from tests.support import MEMTUI
from tests.transcripts.homes import talk

EELS = "Eels are priced by weight."
WAYS = ["sensitive", "pin", "exclude", "switch off", "edit", "purge"]


def fold(sheet):
    return {"fold": [joining(sheet, "eels", "apples", heading="More", why=EELS)]}


@pytest.fixture
def withdraw(folder):
    """Takes the note on eels away in one of the ways, from outside this process."""
    for name in ("apples", "boats", "cranes", "docks", "ferries"):
        note(folder, name, f"The {name} need a yearly inspection, says the {name} handbook.")
    path = note(folder, "eels", EELS)
    (memory,) = [memory for memory in ok("list") if memory["name"] == "eels"]

    def write(file, text):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)

    def command(*words):
        subprocess.run([*MEMTUI, *words, memory["id"]], capture_output=True, check=True)

    ways = {
        "sensitive": lambda: write(path, path.read_text().replace("type:", "sensitive: true\ntype:")),
        "pin": lambda: command("pin"),
        "exclude": lambda: write(Path(own_folders().config_file), f"exclude = ['{Path.cwd()}']"),
        "switch off": lambda: write(Path.cwd() / ".claude/settings.json", '{"env": {"MEMTUI_DISABLE": "1"}}'),
        "edit": lambda: write(path, path.read_text().replace(EELS, "Ask at the desk.")),
        "purge": lambda: command("purge", "--yes"),
    }
    return lambda way: ways[way]()


def meanwhile(server, act, answer, call=1):
    """Have the model answer so, but only after `act` if this is the call's number."""

    def answer_late(request):
        if len(server.requests) == call:
            act()
        return answer(request)

    server.answer = answer_late


def holders(text):
    folders = own_folders()
    files = (path for top in (folders.data, folders.cache) for path in Path(top).rglob("*") if path.is_file())
    # Another process reads them, since closing a file would drop this one's SQLite locks on it.
    script = "import sys; print(*(p for p in sys.argv[2:] if sys.argv[1].encode() in open(p, 'rb').read()))"
    return subprocess.check_output([MEMTUI[0], "-c", script, text, *files], text=True).split()


@pytest.mark.parametrize(("way", "call"), [*((way, 1) for way in WAYS), ("sensitive", 2), ("purge", 2)])
def test_a_dream_neither_sends_nor_applies_it(server, folder, withdraw, way, call):
    meanwhile(server, lambda: withdraw(way), answering(fold), call)
    report = ok("dream", *MODEL, "--apply", "all")
    assert len(server.requests) == call and report["skipped"]
    assert not report["applied"] and not report["pending"] and EELS not in (folder / "apples.md").read_text()
    assert way != "purge" or holders("priced by") == []


def test_a_retry_is_checked_too(server, withdraw):
    meanwhile(server, lambda: withdraw("sensitive"), lambda request: Failure(503, "busy", "0"))
    assert "marked sensitive" in ok("dream", *MODEL)["skipped"][0] and len(server.requests) == 1


def test_the_next_dream_goes_on_without_it(server, withdraw):
    meanwhile(server, lambda: withdraw("sensitive"), answering())
    ok("dream", *MODEL)
    assert ok("dream", *MODEL)["calls"] == 1 and "eels" not in server.requests[1].prompt.lower()


def test_a_finished_batch_is_not_applied_once_its_source_is_sensitive(server, folder, withdraw, monkeypatch):
    from memtui.engine import review

    server.answer, outcome = answering(fold), review.outcome
    monkeypatch.setattr(review, "outcome", lambda *given: withdraw("sensitive") or outcome(*given))
    report = ok("dream", *MODEL, "--apply", "all")
    assert "marked sensitive" in report["skipped"][0] and EELS not in (folder / "apples.md").read_text()


@pytest.mark.parametrize("way", ["sensitive", "exclude", "purge"])
def test_an_extraction_stops_and_saves_nothing(home, server, folder, withdraw, way):
    said = "Always weigh the eels before they are priced."
    talk(home, said, name="first", mtime=1000)
    talk(home, "Never sell eels by the piece, only by weight.", name="second", mtime=2000)
    meanwhile(server, lambda: withdraw(way), finding(fact(said, why=EELS)))
    report = ok("extract", *MODEL)
    assert len(server.requests) == 1 and EELS in server.requests[0].prompt
    assert not report["applied"] and not ok("review") and report["skipped"]
    assert way != "purge" or holders("priced by") == []
    if way != "exclude":
        server.answer = finding()
        assert ok("extract", *MODEL)["calls"] == 2 and not any(EELS in later.prompt for later in server.requests[1:])


def test_an_extraction_drops_the_facts_of_its_earlier_calls(home, server, folder, withdraw):
    said = "Always weigh the eels before they are priced."
    talk(home, said, name="first", mtime=1000)
    talk(home, "Never paint the hull in the rain.", name="second", mtime=2000)
    meanwhile(server, lambda: withdraw("purge"), finding(fact(said, why=EELS)), call=2)
    assert "Nothing was saved" in ok("extract", *MODEL)["skipped"][0] and holders("priced by") == []


@pytest.mark.parametrize("way", ["sensitive", "purge"])
async def test_an_agents_batch_is_closed(folder, withdraw, way):
    async with served() as agent:
        given = await agent("memory_consolidate")
        withdraw(way)
        before = snapshot(folder)
        why = await agent.refused("memory_propose", batch=given["batch"], operations=fold(Sheet(given["notes"])))
        assert "batch is closed" in why and EELS not in (await agent("memory_consolidate"))["notes"]
    assert ok("review") == [] and snapshot(folder) == before


async def test_an_agent_gets_no_further_page(folder, withdraw):
    for number in range(5):
        note(folder, f"long{number}", f"Subject{number} is long. " * 400)
    async with served() as agent:
        assert "more" in await agent("memory_consolidate")
        withdraw("sensitive")
        assert "batch is closed" in await agent.refused("memory_consolidate", page=2)
