"""What recall chooses, and which part of it the agent gets."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine.serving.context import size
from memtui.engine.serving.passages import GAP, best_passages
from tests.support import claude_folder, run, write_memory

FILLER = "The greenhouse was swept and the benches were washed down again in the afternoon. "


@pytest.fixture
def folder(home):
    folder = claude_folder(home)
    write_memory(folder, "compost", "Turn the heap weekly.", "How compost is made", kind="project")
    write_memory(folder, "frost", "Cover the beds below two degrees.", "Frost protection", kind="project")
    return folder


def context(prompt):
    return run("context", "--query", prompt).out


def recalled(prompt):
    return re.findall(r"(?m)^- (\S+) \(", context(prompt))


def test_one_word_in_passing_is_too_little(folder):
    write_memory(folder, "diary", f"{FILLER * 20} We sat at a table.", "A day in spring")
    assert recalled("put those numbers in a table") == recalled("table") == []


def test_a_terse_prompt_recalls_the_one_memory_that_it_names(folder):
    write_memory(folder, "pump", f"{FILLER * 20} It shows E4021 when dry.", "The irrigation pump")
    assert recalled("irrigation") == recalled("what is E4021?") == ["pump"]


def test_a_weaker_match_does_not_ride_along(folder):
    write_memory(folder, "grafting", "Cut the scion in winter and bind it with tape.", "Grafting apple trees")
    write_memory(folder, "harvest", "Pick in September.", "Harvest of the apple trees")
    assert recalled("bind the scion for grafting the apple trees") == ["grafting"]


def test_a_rule_comes_before_a_report_that_says_as_much(folder):
    for name, kind in (("alpha", "project"), ("beta", "feedback"), ("gamma", "project")):
        write_memory(folder, name, f"Water seedlings from below, says {name}.", "Watering seedlings", kind=kind)
    assert recalled("water the seedlings")[0] == "beta"


@pytest.mark.parametrize(
    ("note", "idle", "needy"),
    [
        ("Het is niet zo dat een roos ook veel mest wil", "dat is het ook niet", "hoeveel mest wil een roos"),
        ("Це не для того, щоб троянди були у тіні", "це не для того", "чи можна троянди у тіні"),
        ("这个是我们的玫瑰施肥方法", "这个是我们的", "玫瑰怎么施肥"),
    ],
)
def test_stop_words_of_other_languages_recall_nothing(folder, note, idle, needy):
    write_memory(folder, "roses", f"{note}.", note)
    assert (recalled(idle), recalled(needy)) == ([], ["roses"])


def test_a_long_memory_is_given_by_the_passages_that_match(folder):
    body = f"Start with this.\n\n{FILLER * 60}\n\nAphids on tomatoes need soap, never oil.\n\n{FILLER * 60}"
    write_memory(folder, "pests", body, "Pests on tomatoes")
    text = context("the tomatoes have pests, probably aphids")
    assert text.index("Start with this.") < text.index(GAP) < text.index("need soap, never oil.")
    assert len(text.encode()) < 1_600


@given(st.lists(st.sampled_from(["word ", "End. ", "\n", "\n\n- ", "<", "植" * 90, "x" * 350]), max_size=60))
def test_passages_fit_and_invent_nothing(parts):
    body = "".join(parts)
    lines = best_passages(body, [], 400)
    assert size(lines) <= 400
    assert all(line.startswith("  ") and (line == GAP or line.strip() in body) for line in lines)
    assert any(line != GAP for line in lines) == bool(body.strip())
