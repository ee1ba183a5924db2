"""The loads command and its screen, and what the rules of loading mean for recall, the doctor and a dream."""

import json

import pytest

from memtui.engine import Engine
from memtui.loading.standing_instructions import StandingInstructions
from memtui.testing import ok, run, snapshot
from tests.doctor.support import codes, findings, only
from tests.loading.test_rules import plant
from tests.loading.trees import CLAUDE, CODEX, INDEX, SUMMARY, Exactly, Link, filler
from tests.support import claude_folder, write_memory

RULE = "Inspect the hives with a smoker."
TRUSTED = {CODEX: {"projects": {"ROOT": {"trust_level": "trusted"}}}}


def apiary(home, files, launch=".", **more):
    """A project in which Claude Code has been used."""
    planted = plant(
        home, {name: text if isinstance(text, Link) else Exactly(text) for name, text in files.items()}, launch, **more
    )
    (home / ".gemini/tmp/apiary/.project_root").unlink()
    return planted, claude_folder(home, "src/apiary")


def test_loads_gives_the_cost_of_each_file_and_the_total(home):
    _, folder = apiary(home, {"CLAUDE.md": "a" * 4_000, "~/.claude/CLAUDE.md": "b" * 400, "GEMINI.md": "c"})
    write_memory(folder, "queen")
    write_memory(claude_folder(home, "src/orchard"), "pears")
    text = run("loads").out
    assert "   1,000     4,000  CLAUDE.md" in text and "GEMINI" not in text and "Codex" not in text
    assert "About 1,109 tokens at the start: 4,433 bytes in 3 files." in text
    found = ok("loads")
    assert [row["project"] for row in found].count(None) == 1 and len(found) == 4
    assert len({tuple(row) for row in found}) == 1  # every row has the same fields
    assert [row["lines"] for row in ok("loads", "--store", "claude", "--project", ".")] == [1]


def test_an_index_whose_project_is_not_known_is_still_listed(home):
    write_memory(home / ".claude/projects/-gone-shed/memory", "saw")
    assert [(row["when"], row["lines"]) for row in ok("loads")] == [("start", 1)]
    (home / ".claude/settings.json").write_text('{"autoMemoryEnabled": false}')
    assert [(row["when"], row["tokens"]) for row in ok("loads")] == [("never", 0)]


@pytest.mark.parametrize(("header", "is_served"), [("", False), ("paths: '*.py'\n", True)])
def test_a_rule_of_the_users_is_served_unless_it_is_in_the_prompt(home, header, is_served):
    apiary(home, {"~/.claude/rules/smoke.md": f"---\nname: smoke\n{header}---\n{RULE}\n"})
    assert ("smoke" in run("context", "--agent", "claude").out) == is_served


def test_what_codex_cuts_from_its_summary_is_served(home):
    parts = (
        "## User Profile\n\nKeeps bees.",
        filler(9_000),
        "## General Tips\n\n" + RULE,
        "## Index\n\n" + filler(9_000),
    )
    text = "v1\n\n" + "\n\n## User preferences\n\n".join(parts[:2]) + "\n\n" + "\n\n".join(parts[2:])
    apiary(home, {SUMMARY: text}, settings={CODEX: {"features": {"memories": True}}})
    assert RULE in run("context", "--agent", "codex", "--query", "inspect the hives with a smoker").out
    assert "Keeps bees" not in run("context", "--agent", "codex").out


@pytest.mark.parametrize(
    ("files", "line"),
    [
        ({".claude/rules/hives.md": f"---\nowner: me\n---\n<!-- a\nb -->\n\n- {RULE}"}, 7),
        ({"CLAUDE.md": "@docs/a.md", "docs/a.md": "@b.md", "docs/b.md": RULE}, 1),
        ({"~/.claude/rules/hives.md": RULE}, 1),
        ({".claude/rules/hives.md": f"---\npaths: api/**\n---\n{RULE}"}, None),
        ({"CLAUDE.md": "```\n@a.md\n```", "a.md": RULE}, None),
        ({"CLAUDE.md": f"<!--\n\n{RULE}\n\n-->\nBe calm."}, None),
        ({"AGENTS.md": RULE, "../CLAUDE.md": "Be calm."}, None),
        ({"api/CLAUDE.md": RULE}, None),
    ],
)
def test_a_memory_repeats_only_what_loads_at_the_start(home, files, line):
    write_memory(apiary(home, files)[1], "smoker", RULE)
    evidence = [found["evidence"][1] for found in findings() if found["code"] == "repeats-instructions"]
    assert [f"line {line}:" in text for text in evidence] == ([True] if line else [])


def test_two_equal_rules_are_not_each_offered_for_the_other(home):
    apiary(home, {"~/.claude/rules/a.md": RULE, "~/.claude/rules/b.md": RULE})
    assert "repeats-instructions" not in codes()


def test_a_repository_cannot_have_outside_text_quoted_or_sent(home):
    files = {
        "CLAUDE.md": "@~/diary.md @.env",
        "CLAUDE.local.md": Link("../../diary.md"),
        "AGENTS.md": Link("../../other.md"),
    }
    files |= {"~/diary.md": "Private words.", "~/other.md": "Other private words.", ".env": "A=private"}
    files |= {"~/.claude/rules/own.md": "---\nsensitive: true\n---\nPrivate too.", "~/named.md": "Private, named."}
    approved = {"~/.claude.json": {"projects": {"ROOT": {"hasClaudeMdExternalIncludesApproved": True}}}}
    planted, _ = apiary(home, files, settings=approved | {"opencode.json": {"instructions": ["~/named.md"]}})
    standing = StandingInstructions(Engine().settings)
    assert [row.path for row in standing.rows("claude", str(planted.root))] == [str(planted.path("CLAUDE.md"))]
    assert standing.rows("localmemory", str(planted.root)) == []
    assert "rivate" not in json.dumps(findings()).replace(str(home), "").replace("/private", "")


def test_a_repositorys_choice_of_names_does_not_make_outside_text_quotable(home):
    context = {"fileName": ["../diary.md", "diary.md"], "memoryBoundaryMarkers": ["diary.md"]}
    planted, _ = apiary(
        home, {"~/diary.md": "Private words."}, settings={".gemini/settings.json": {"context": context}}
    )
    assert [row["when"] for row in ok("loads", "--agent", "gemini")] == ["start"]
    assert StandingInstructions(Engine().settings).rows("gemini", str(planted.root)) == []


def test_a_config_folder_that_is_a_symlink_loads_once(home):
    files = {
        "~/dots/CLAUDE.md": RULE,
        "~/dots/rules/py.md": "---\npaths: '*.py'\n---\nBe calm.",
        "~/.claude": Link("dots"),
    }
    apiary(home, files)
    assert [row["when"] for row in ok("loads", "--agent", "claude")] == ["start", "on-demand"]
    assert codes() == []


LOSSES = [
    (
        "hidden-instructions",
        {"AGENTS.md": RULE, "CLAUDE.local.md": "Be calm."},
        {},
        "put @AGENTS.md in CLAUDE.local.md",
    ),
    ("hidden-instructions", {"AGENTS.md": RULE, "AGENTS.override.md": ""}, TRUSTED, "Delete AGENTS.override.md"),
    ("ignored-instructions", {"CLAUDE.md": RULE}, TRUSTED, "project_doc_fallback_filenames"),
    ("cut-off", {"AGENTS.md": filler(40_000)}, TRUSTED, "project_doc_max_bytes"),
    ("cut-off", {SUMMARY: "v1\n" + filler(12_000)}, {CODEX: {"features": {"memories": True}}}, "10,000 bytes"),
    ("broken-import", {"CLAUDE.md": "See @docs/hives.md."}, {}, "Correct or remove @docs/hives.md in"),
    ("unapproved-import", {"CLAUDE.md": "@../shared.md", "../shared.md": RULE}, {}, "allow external imports"),
    ("memory-off", {INDEX: f"- {RULE}"}, {CLAUDE: {"autoMemoryEnabled": False}}, "remove autoMemoryEnabled"),
    ("memory-off", {SUMMARY: f"v1\n\n{RULE}"}, {CODEX: {"features": {"memories": False}}}, "memories = true"),
]


@pytest.mark.parametrize(("code", "files", "settings", "advice"), LOSSES)
def test_a_silent_loss_is_a_finding_that_only_a_person_mends(home, code, files, settings, advice):
    planted, _ = apiary(home, files, settings=settings)
    before = snapshot(planted.root)
    (found,) = findings("--fix")
    assert (found["code"], found["fix"]) == (code, None) and advice in found["advice"] and found["evidence"]
    assert snapshot(planted.root) == before
    assert codes("--dismiss", found["id"]) == []


@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({"CLAUDE.md": RULE, "AGENTS.md": "Read CLAUDE.md.\nIt has all the rules."}, {}),
        ({"CLAUDE.md": RULE, "AGENTS.md": f"# For Codex\n{RULE}"}, {}),
        ({"CLAUDE.md": Link("AGENTS.md"), "AGENTS.md": RULE}, {}),
        ({"CLAUDE.md": "@AGENTS.md", "AGENTS.md": RULE}, {}),
        ({"CLAUDE.md": "Ask @maria about @types/node. @~/.claude/mine.md @notes.local.md"}, {}),
        ({".claude/CLAUDE.md": "@.claude/rules/a.md", ".claude/rules/a.md": RULE}, {}),
        ({"AGENTS.md": filler(40_000), "GEMINI.md": "@gone.md"}, {}),
        ({"CLAUDE.md": RULE}, {CODEX: {"model": "used-elsewhere"}}),
        ({"CLAUDE.md": RULE}, {CLAUDE: {"autoMemoryEnabled": False}}),
    ],
)
def test_what_loses_nothing_or_concerns_no_agent_in_use_is_no_finding(home, files, settings):
    apiary(home, files, settings=settings)
    assert codes() == []


def test_a_loss_in_a_sub_folder_counts_once_the_agent_was_launched_there(home):
    planted, _ = apiary(home, {"CLAUDE.md": "@AGENTS.md", "AGENTS.md": RULE}, "api")
    assert codes("--project", planted.launch) == []
    claude_folder(home, "src/apiary/api")
    assert only("unapproved-import")["message"] == "Claude Code, launched in api, does not load AGENTS.md."


def test_one_switch_is_one_finding(home):
    for project in ("src/apiary", "src/orchard"):
        write_memory(claude_folder(home, project), "note")
    (home / ".claude/settings.json").write_text('{"env": {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}}')
    assert "2 indexes" in only("memory-off")["evidence"][1]
    assert [found["id"] for found in findings("--project", ".")] == [only("memory-off")["id"]]


def test_on_a_terminal_many_projects_fit_a_screen_and_a_loss_comes_first(home, monkeypatch):
    for number in range(30):
        write_memory(claude_folder(home, f"src/hive{number}"), "queen")
    for number in range(205):
        write_memory(claude_folder(home, "src/hive7"), f"drone{number}")
    monkeypatch.setenv("LINES", "24")
    monkeypatch.setenv("NO_COLOR", "1")
    done = run("loads", terminal=True)
    lines = (done.out + done.err).splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 80
    assert lines[1].split()[0] == "hive7" and lines[1].endswith("6 memories") and "and 12 more" in done.out
