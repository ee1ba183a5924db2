"""Each agent's rules, through `loads --agent`. The lists in trees.py are those that the real clients confirm."""

import json
import os
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memtui.engine import Engine
from memtui.engine.loading import launches
from memtui.plan import Plan
from memtui.testing import ok, run
from tests.loading.trees import (
    CASES,
    CLAUDE,
    CODEX,
    GEMINI,
    INDEX,
    OPENCODE,
    SUMMARY,
    TREES,
    Exactly,
    Link,
    Planted,
    Tree,
    filler,
    marked,
)


def plant(home, files, launch=".", **more):
    return Planted(home, Tree(files, {}, launch, **more))


def rows(planted, agent):
    """The rows by their paths, as a tree spells them."""
    found = ok("loads", "--agent", agent, "--project", planted.launch)
    names = {str(planted.path(name)): name for name in planted.tree.files}
    return {names.get(row["path"], os.path.basename(row["path"])): row for row in found}


def when(planted, agent):
    return {name: row["when"] for name, row in rows(planted, agent).items()}


@pytest.mark.parametrize(("agent", "tree"), CASES)
def test_what_loads_at_the_start(home, agent, tree):
    planted = Planted(home, TREES[tree])
    found = ok("loads", "--agent", agent, "--project", planted.launch)
    assert planted.said_by(found) == planted.expected(agent)
    assert all(row["reason"] and (row["when"] == "never") == (row["bytes"] == 0) for row in found)


@pytest.mark.parametrize("git", [True, False])
def test_deeper_files_load_on_demand_or_never_even_if_git_ignores_them(home, git):
    files = marked("api/CLAUDE.md", "api/CLAUDE.local.md", "api/AGENTS.md", "web/CLAUDE.md", "web/GEMINI.md")
    files |= marked("web/.claude/rules/a.md", "node_modules/x/CLAUDE.md")
    planted = plant(home, files | {".gitignore": Exactly("node_modules\n*.local.md\n.claude\n")}, git=git)
    late = dict.fromkeys(
        ("api/CLAUDE.md", "api/CLAUDE.local.md", "web/CLAUDE.md", "web/.claude/rules/a.md"), "on-demand"
    )
    assert when(planted, "claude") == late | {"api/AGENTS.md": "never"}
    assert when(planted, "codex") == {"api/AGENTS.md": "never"}
    assert when(planted, "gemini") == {"web/GEMINI.md": "on-demand"}
    assert when(planted, "opencode1") == {
        "api/AGENTS.md": "on-demand",
        "web/CLAUDE.md": "on-demand",
        "api/CLAUDE.md": "never",
    }
    assert when(planted, "opencode2")["web/CLAUDE.md"] == "never"


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_only_the_bytes_that_claude_code_sends_are_counted(home, saved):
    text = "---\nowner: bees\n---\n<!-- For people. -->\nSmoke the hive first.\nWear a veil.\n"
    planted = plant(home, {"CLAUDE.md": Exactly(saved(text)), "CLAUDE.local.md": Exactly("x" * (4 * 2**20 + 1))})
    found = rows(planted, "claude")
    assert (found["CLAUDE.md"]["bytes"], found["CLAUDE.md"]["kind"]) == (34, "instructions")
    assert "4 MiB" in found["CLAUDE.local.md"]["reason"]


def test_codex_cuts_the_most_specific_file_and_the_middle_of_its_summary(home):
    files = {"AGENTS.md": Exactly("a" * 32_000), "api/AGENTS.md": Exactly("b" * 1_000), SUMMARY: filler(30_000)}
    found = rows(plant(home, files, "api", settings={CODEX: {"features": {"memories": True}}}), "codex")
    assert [(row["bytes"], row["kind"], row["loss"]) for row in found.values()] == [
        (32_000, "instructions", None),
        (768, "instructions", "cut"),
        (10_000, "index", "cut"),
    ]


def test_cursors_and_copilots_files_are_listed_by_their_headers(home):
    rules = {
        ".cursor/rules/always.mdc": "---\nalwaysApply: true\n---\nMARK",
        ".cursor/rules/globs.mdc": "---\nglobs: *.py,*.pyi\nalwaysApply: false\n---\nMARK",
        ".cursor/rules/asked.mdc": "---\ndescription: Swarms\nglobs:\n---\nMARK",
        ".cursor/rules/plain.md": "",
        ".github/instructions/all.instructions.md": '---\napplyTo: "**"\n---\nMARK',
        ".github/instructions/py.instructions.md": '---\napplyTo: "**/*.py"\n---\nMARK',
    }
    planted = plant(home, rules | marked(".cursorrules", ".github/copilot-instructions.md", "api/AGENTS.md"))
    cursor = rows(planted, "cursor")
    assert [row["when"] for row in cursor.values()] == ["start"] * 2 + ["on-demand"] * 3 + ["never"]
    assert "*.py, *.pyi" in cursor[".cursor/rules/globs.mdc"]["reason"]
    assert "model asks" in cursor[".cursor/rules/asked.mdc"]["reason"]
    assert list(when(planted, "copilot").values()) == ["start"] * 2 + ["on-demand"] * 2 + ["never"]


@pytest.mark.parametrize(
    ("sessions", "label"),
    [
        ({}, "1.x"),
        ({"session": 5}, "1.x"),
        ({"session": 5, "session_v2": 5}, "2.x"),
        ({"session": 6, "session_v2": 5}, "1.x"),
    ],
)
def test_plain_opencode_is_the_generation_that_wrote_last(home, sessions, label):
    planted = plant(home, marked("CLAUDE.md"))
    (home / ".local/share/opencode").mkdir(parents=True)
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as db, db:
        for table, time in sessions.items():
            db.execute(f"CREATE TABLE {table} AS SELECT 's' AS id, '/nowhere' AS directory, {time} AS time_updated")
    assert when(planted, "opencode") == {"CLAUDE.md": "start" if label == "1.x" else "never"}
    assert f"This is OpenCode {label}" in run("loads", "--agent", "opencode").err


def test_opencode_loads_an_index_only_through_a_plugin(home):
    planted = plant(home, marked(INDEX))
    assert when(planted, "opencode") == {}
    planted.configure(planted.path(OPENCODE), {"plugin": ["opencode-claude-memory", "opencode-localmemory"]})
    planted.write("~/.config/opencode/localmemory/user/memory/MEMORY.md", "")
    assert [(row["kind"], row["when"]) for row in rows(planted, "opencode").values()] == [("index", "start")] * 2


def test_gemini_loads_nothing_from_a_folder_that_is_not_trusted(home):
    trust = {"~/.gemini/trustedFolders.json": {str(home): "TRUST_FOLDER", "ROOT": "DO_NOT_TRUST"}}
    planted = plant(home, marked("GEMINI.md", "~/.gemini/GEMINI.md"), settings=trust)
    assert when(planted, "gemini") == {"~/.gemini/GEMINI.md": "start", "GEMINI.md": "never"}


def test_a_plan_says_who_will_load_a_file_that_does_not_exist_yet(home):
    planted, engine = plant(home, marked("AGENTS.md")), Engine()

    def loading(name, *written):
        plan = Plan(engine.state)
        for new in written:
            plan.write(str(planted.path(new)), "Feed syrup in autumn.\n")
        found = {at.agent: at.row_of(str(planted.path(name))) for at in launches(engine, str(planted.root), plan)}
        return {agent for agent, row in found.items() if row and row.when != "never"}

    assert loading("AGENTS.md") == {"claude", "codex", "opencode", "cursor", "copilot"}
    assert loading("AGENTS.md", "CLAUDE.md") == {"codex", "opencode", "cursor", "copilot"}
    assert loading(".claude/rules/feed.md", ".claude/rules/feed.md") == {"claude", "copilot"}
    assert loading("api/GEMINI.md", "api/GEMINI.md") == {"gemini"}
    assert sorted(os.listdir(planted.root)) == [".git", "AGENTS.md"]


def test_circles_and_odd_files_end(home):
    files = {
        "CLAUDE.md": "@a.md @loop.md @pipe.md @a\0.md",
        "GEMINI.md": "@a.md @loop.md @pipe.md",
        "loop.md": Link("loop.md"),
    }
    planted = plant(home, files | {"a.md": "@CLAUDE.md @GEMINI.md @a.md"})
    if hasattr(os, "mkfifo"):
        os.mkfifo(planted.path("pipe.md"))
    for agent in ("claude", "gemini"):
        assert {name for name, at in when(planted, agent).items() if at == "start"} == {
            "CLAUDE.md",
            "GEMINI.md",
            "a.md",
        }


ODD = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.sampled_from(["", "*", "{a,b}" * 20, "[", "\0", "~x", "/", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["fileName", "\0", "/"]), inner),
    max_leaves=4,
)


def test_no_setting_breaks_the_rules(home):
    planted, engine = (
        plant(
            home, marked("CLAUDE.md", "AGENTS.md", "GEMINI.md", INDEX) | {"CLAUDE.local.md": "@~/a.md", "~/a.md": ""}
        ),
        Engine(),
    )
    keys = ("claudeMdExcludes", "env", "pluginConfigs", "projects", "instructions", "plugin", "context", "security")

    @given(ODD)
    def check(value):
        for name in (CLAUDE, OPENCODE, GEMINI, "~/.claude.json"):
            planted.write(name, Exactly(json.dumps(dict.fromkeys(keys, value))))
        planted.write("~/.gemini/trustedFolders.json", Exactly(json.dumps(value)))
        assert launches(engine, str(planted.root), deep=False)

    check()
