"""What `--apply checked` and `--apply all` do without a person."""

import random
import shutil
from collections import Counter

import pytest

from memtui.engine import Engine
from memtui.language.tokens import sentences
from memtui.testing import ok, snapshot
from tests.doctor.support import local_folder, write_local
from tests.dream.helpers import LABELS, MODEL, Sheet, all_text, answering, filled, joining, kinds, note
from tests.dream.test_spans import BODY
from tests.tui.driver import opened

CHECKED, ALL = (*MODEL, "--apply", "checked"), (*MODEL, "--apply", "all")
RUN = "Run the backend tests from the repository root."


@pytest.fixture
def others(folder):
    for number, body in enumerate(("Frost alerts text growers.", "Prices are pence.", "Charts need shapes.") * 2):
        note(folder, f"other{number}", f"{body} Point {number} has held for long, and is not in doubt.")
    return folder


def folding(s):
    repeats = {"repeats": [s.at("second")], "covered_by": [s.at("first")], "heading": "Tests"}
    return {"fold": [joining(s, "second", "first", **repeats) | {"move": [s.at("second", "Skip")]}]}


@pytest.mark.parametrize(
    ("repeat", "description", "more", "is_applied"),
    [
        (RUN, "Backend tests", "", True),
        ("Run the backend tests.", None, "", True),
        ("Run the backend tests from the staging root.", None, "", False),
        ("Never run the backend tests from the repository root.", None, "", False),
        (RUN, "Odile hates these", "", False),
        (RUN, None, "owner: odile", False),
    ],
)
def test_checked_applies_a_fold_only_if_every_fact_stays(server, others, repeat, description, more, is_applied):
    note(others, "first", RUN, "Backend tests")
    note(others, "second", f"{repeat}\n\nSkip the slow ones.", description, more=more)
    server.answer = answering(folding)
    before = snapshot(others)
    assert "fold" in kinds(ok("dream", *MODEL)["pending"]) and snapshot(others) == before
    assert kinds(ok("dream", *CHECKED)["applied"]) == ["fold"] * is_applied


def archiving(sheet):
    return {"archive": [{"note": sheet[name], "evidence": [sheet.at(name)]} for name in sheet.due]}


async def test_all_takes_a_quarter_spares_pins_and_the_user_scope_and_tells_at_the_next_start(server, folder, home):
    for number in range(12):
        note(folder, f"note{number:02}", f"Shelf{number:02} was moved.", more="pinned: true" * (number == 0))
    for number in range(4):
        write_local(local_folder(home), f"mine{number}", f"Habit{number} is over.")
    server.answer = answering(archiving)
    before, user = snapshot(folder.parent), snapshot(local_folder(home))
    assert ok("dream", *CHECKED)["applied"] == []
    report = ok("dream", *ALL)
    assert (kinds(report["applied"]), snapshot(local_folder(home))) == (["archive"] * 3, user)
    assert (folder / "note00.md").exists() and report["notes"][0].startswith("12 → 9 memories")
    async with opened() as app:
        await app.sees("applied 3 changes: 12 → 9")
    assert ok("status")["dream"]["last_run"]["outcome"].startswith("12 → 9")
    ok("undo")
    assert snapshot(folder.parent) == before


def test_all_cuts_at_most_a_quarter_of_the_text(server, folder):
    for name in "abcd":
        note(folder, name, f"Rule {name * 9} holds.\n\nThe story{f' of {name * 9}' * 40}.")
    server.answer = answering(lambda s: {"condense": [{"note": s[n], "drop": [s.at(n, "story")]} for n in s.due]})
    assert kinds(ok("dream", *ALL)["applied"]) == ["condense"]


def test_all_needs_no_model_and_leaves_what_is_flagged(others):
    note(others, "fans", "Four stand by the pond.", "Frost fans: shipped.")
    note(others, "nets", "**Lesson:** hang them early.", "Hail nets: done.")
    assert kinds(ok("dream", "--apply", "all")["applied"]) == ["archive"]
    assert not (others / "fans.md").exists() and (others / "nets.md").exists()


def random_answer(pick, request):
    """Fits the schema and mostly cites real spans, since plain nonsense never gets past the first guard."""
    sheet = Sheet(request.prompt.partition("<operations>")[0])
    names = list(sheet.numbers)

    def passage(name):
        spans = sheet.spans[name]
        first = pick.choice([1, *spans])
        last = pick.choice([first, max(spans), pick.randint(first, max(spans))])
        return {"note": sheet[name], "first": first, "last": last, "words": spans[first][:30]}

    def operation(schema):
        name, other = pick.choice(names), pick.choice(names)
        words = " ".join(sheet.spans[name].values()).split()

        def value(key, inner):
            if key == "span":
                return passage(name)
            if inner["type"] == "array":
                source = other if key in ("by", "covered_by") else name
                return [passage(source) for _ in range(pick.choice([0, 1, 1, 1, 2]))]
            start = pick.randrange(len(words))
            text = pick.choice(["", "", " ".join(words[start : start + pick.randint(1, 5)])])
            fixed = {"note": sheet[name], "home": sheet[other], "probe": 1, "type": "project", "name": "gathered"}
            return fixed.get(key, pick.choice(["", "", "gathered"]) if key == "new_home" else text)

        return {key: value(key, inner) for key, inner in schema["properties"].items()}

    lists = {key: inner["items"] for key, inner in request.schema["properties"].items() if key != "withdraw"}
    answer = {key: [operation(items) for _ in range(pick.randint(2, 12))] for key, items in lists.items()}
    return filled(answer | {"withdraw": ["fold-1", "nothing"]}, request.schema)


@pytest.mark.parametrize("seed", range(4))
def test_random_answers_lose_no_sentence_and_one_undo_restores_every_byte(server, nursery, home, seed):
    (home / "work/shop/CLAUDE.md").write_text("Install with pnpm.\n")
    note(nursery, "kiln", BODY, "The kiln", hook="how to fire it")
    (nursery / "wrapped.md").write_bytes(
        b"---\r\nname: wrapped\r\n---\r\nOne goes\r\nfar. Two stays.\r\n\r\nCaf\xe9 shuts.\r\n"
    )
    ok("dream")
    texts = [path.read_text("utf-8", "replace") for path in nursery.rglob("*.md") if path.name != "MEMORY.md"]
    said = {sentence for text in texts for sentence in sentences(text.rpartition("---\n")[2]) if ".md" not in sentence}
    before = snapshot(home / ".claude"), snapshot(home / "work")
    server.answer = lambda request: random_answer(random.Random(f"{seed}{len(server.requests)}"), request)

    report = ok("dream", *ALL)

    assert len(Counter(kinds(report["applied"]))) > 1 and not {"promote", "ask"} & set(kinds(report["applied"]))
    now = " ".join(" ".join(path.read_text("utf-8", "replace").split()) for path in nursery.parent.rglob("*.md"))
    assert [sentence for sentence in said if sentence not in now and "[[" not in sentence] == []
    assert snapshot(home / "work") == before[1]
    ok("undo")
    assert (snapshot(home / ".claude"), snapshot(home / "work")) == before


@pytest.mark.parametrize("seed", range(2))
def test_under_checked_random_answers_take_no_literal_from_live_memory(server, nursery, seed):
    server.answer = lambda request: random_answer(random.Random(f"{seed}{len(server.requests)}"), request)
    for model in ("one", "two"):
        ok("dream", *CHECKED, "--model", f"openai:{model}")
        shutil.rmtree(Engine().folders.cache)
    assert [literal for literal in LABELS["must_survive"] if literal not in all_text(nursery)] == []
