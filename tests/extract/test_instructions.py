"""Extracted facts against CLAUDE.md and AGENTS.md."""

import pytest

from memtui.testing import ok, run
from tests.extract.scripts import fact, finding
from tests.support import write_memory
from tests.transcripts.homes import talk

pytestmark = pytest.mark.usefixtures("memories")
RULE = "Run the linter before every commit."


def extracted(home, model, said, **view):
    talk(home, said)
    model.answer = finding(fact(said, **view))
    return ok("extract")


@pytest.mark.parametrize("name", ["work/shop/CLAUDE.md", "work/shop/AGENTS.md", ".claude/CLAUDE.md"])
def test_a_fact_that_the_instructions_state_is_refused(home, model, name):
    (home / name).write_text(f"# Rules\n\n- {RULE}\n")
    (refused,) = extracted(home, model, RULE)["rejected"]
    assert "says so already, in line 3" in refused["reason"] and ok("list") == []


def test_a_rule_that_the_agent_does_not_load_is_saved(home, model):
    (home / "work/shop/CLAUDE.md").write_text("Be kind.\n")
    (home / "work/shop/AGENTS.md").write_text(RULE)
    assert len(extracted(home, model, RULE)["applied"]) == 1


def test_a_fact_that_contradicts_the_instructions_waits(home, model):
    (home / "work/shop/CLAUDE.md").write_text(RULE)
    assert extracted(home, model, "Never run the linter before a commit.")["applied"] == []
    assert "CLAUDE.md, line 1" in run("review").out


def test_a_memory_is_corrected_though_the_instructions_are_right(home, model, memories):
    write_memory(memories, "port", "Staging runs on port 5432.")
    (home / "work/shop/CLAUDE.md").write_text("Staging runs on port 5433.")
    (proposal,) = extracted(home, model, "Staging runs on port 5433.", relation="update", note=1)["pending"]
    assert proposal["kind"] == "edit"
