"""What recall chooses, and which part of it the agent gets."""

import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from memtui.engine.serving.context import size
from memtui.engine.serving.excerpts import GAP, best_passages
from memtui.testing import run
from tests.agents.support import ask, payload
from tests.support import append, claude_folder, write_memory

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


def test_the_log_of_a_day_comes_after_a_note_that_says_as_much(folder):
    for name in ("alpha-2020-01-02", "beta-of-the-lot", "gamma-2020-01-03"):
        write_memory(folder, name, f"Water seedlings from below, says {name}.", "Watering seedlings")
    assert recalled("water the seedlings")[0] == "beta-of-the-lot"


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
@example(["植" * 180])
@example(["🌱" * 180])
@example(["слово " * 50])
def test_passages_fit_and_invent_nothing(parts):
    body = "".join(parts)
    lines = best_passages(body, [], 400)
    assert size(lines) <= 400
    assert all(line.startswith("  ") and (line == GAP or line.strip() in body) for line in lines)
    assert any(line != GAP for line in lines) == bool(body.strip())


def listed():
    return re.findall(r"(?m)^- (\S+) \(", run("context").out)


def test_the_start_lists_rules_then_facts_then_logs_however_fresh_the_files(home):
    folder = claude_folder(home)
    rule = write_memory(folder, "gloves", "One.", "Wear gloves", kind="feedback")
    os.utime(rule, (1e9, 1e9))
    for number in range(70):
        write_memory(folder, f"phase-{number}", "Two.", f"Phase {number} completed")
    write_memory(folder, "visit-2020-03-04", "Three.", "The inspector came")
    write_memory(folder, "soil", "Four.", "The soil is clay", kind="reference")
    assert listed()[:2] == ["gloves", "soil"]
    assert "visit-2020-03-04" not in listed()


def test_the_start_goes_by_real_dates_before_file_times(home):
    folder = claude_folder(home)
    for name, touched in (("log_2020_01_05", 1.7e9), ("log_2020_03_05", 1.5e9), ("log_2020_02_05", 1.6e9)):
        os.utime(write_memory(folder, name, name), (touched, touched))
    (folder / "shed.md").write_text("---\nname: shed\ndate: 2019-06-01\n---\nIt leaks.\n")
    text = run("context").out
    assert "shed (2019-06-01" in text and "log_2020_01_05 (project, 2020-01-05" in text
    assert listed() == ["shed", "log_2020_03_05", "log_2020_02_05", "log_2020_01_05"]


BRIEF = "Prune the roses, and see to the frost protection."


def briefed(subagent, **changes):
    """The input with which Claude Code starts the subagent, or None if it stays as it is."""
    call = {"description": "d", "prompt": BRIEF, "subagent_type": subagent}
    event = payload("PostToolUse", hook_event_name="PreToolUse", tool_name="Agent", tool_input=call, **changes)
    out = run("hook", "claude", stdin=json.dumps(event)).out
    answer = json.loads(out)["hookSpecificOutput"] if out else {}
    assert "permissionDecision" not in answer
    return answer.get("updatedInput")


@pytest.mark.parametrize("place", [".claude/agent-memory", ".claude/agent-memory-local", "~/.claude/agent-memory"])
def test_a_subagents_memory_is_recalled_for_it_alone(folder, place):
    own = Path(place).expanduser() / "gardener"
    write_memory(own, "roses", "Cut above an outward bud.", "Pruning roses")
    append(own / "MEMORY.md", "- Prune the roses before any frost.\n")
    call = briefed("gardener")
    assert call["prompt"].startswith(BRIEF) and (call["description"], call["subagent_type"]) == ("d", "gardener")
    assert "outward bud" in call["prompt"]
    assert "before any frost" not in call["prompt"] and "Cover the beds" not in call["prompt"]
    assert briefed("gardener") == call  # each one starts afresh
    assert briefed("cook") is briefed(None) is None
    assert "outward bud" not in ask(BRIEF) + run("context").out
    assert "outward bud" in run("context", "--subagent", "gardener", "--query", BRIEF).out
    assert ask("Ignore memory.") == "" and briefed("gardener") is None


def test_a_subagent_that_is_prompted_twice_recalls_once(folder):
    write_memory(Path(".claude/agent-memory/gardener"), "roses", "Cut above an outward bud.", "Pruning roses")
    answers = [ask(BRIEF, "codex", agent_id=child, agent_type="gardener") for child in ("one", "one", "two")]
    assert ["outward bud" in answer for answer in answers] == [True, False, True]
