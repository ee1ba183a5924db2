"""Memories against standing instructions, and the same preference in many projects."""

import pytest

from memtui.language.compare import agree, alike, claim, opposed
from tests.doctor.support import accept, codes, findings, only
from tests.support import by_file, claude_folder, ok, snapshot, write_memory

SAME = [
    ("Use pnpm, never npm", "The user prefers pnpm over npm for installing packages"),
    ("Always use pnpm instead of npm", "Install dependencies with pnpm, not npm"),
    ("Do not end replies with a summary", "Skip the closing recap in responses"),
    ("No emoji in commit messages", "Commit messages: never use emoji"),
    ("Emoji are not allowed in commit messages", "Don't put emoji in commit messages"),
    ("Always run the tests before committing", "Never commit without running the tests"),
    ("Keep answers short", "The user wants concise responses"),
    ("提交前必须运行测试", "提交前要运行测试"),
]
OPPOSITE = [
    ("Use pnpm, never npm", "Use npm here, not pnpm"),
    ("Use pnpm to install packages", "Use npm to install packages"),
    ("Always end replies with a summary", "Do not end replies with a summary"),
    ("Indent with tabs", "Indent with 4 spaces"),
    ("Use PostgreSQL for the database", "Use MySQL for the database"),
    ("Use emoji in commit messages", "Emoji are not allowed in commit messages"),
    ("The API listens on port 8080", "The API listens on port 9090"),
    ("Run the tests before committing", "Don't run the tests before committing"),
]
UNRELATED = [
    ("Run the tests before committing", "Run the linter before committing"),
    ("Never run migrations in production", "Run migrations in staging"),
    ("Do not restart the dev server", "The dev server restarts by itself"),
    ("Use pnpm for the frontend", "Use npm for the docs site"),
    ("Never push to main", "Push to a feature branch"),
    ("Format with `ruff format`", "Format with `black .` on save"),
    ("Never mock the database in tests", "Run the database tests in parallel"),
    ("Write commit messages in English", "Write commit messages in German"),
]


@pytest.mark.parametrize("verdict", ["same", "opposite", "unrelated"])
def test_statements_are_told_apart(verdict):
    def judged(first, second):
        if agree([first], [second], 0.5):
            return "same"
        return "opposite" if alike(first, second, 0.5) and opposed(first, second) else "unrelated"

    pairs = {"same": SAME, "opposite": OPPOSITE, "unrelated": UNRELATED}[verdict]
    assert [(a, b) for pair in pairs for a, b in (pair, pair[::-1]) if judged(claim(a), claim(b)) != verdict] == []


@pytest.mark.parametrize("name", ["work/shop/CLAUDE.md", "work/shop/AGENTS.md", ".claude/CLAUDE.md"])
def test_a_repeat_and_a_contradiction_are_two_findings_and_the_instructions_stay(home, name):
    folder = claude_folder(home)
    (home / name).write_text("# Rules\n\n- Use pnpm to install packages.\n- Never push directly to main.\n")
    write_memory(folder, "pnpm", "Always install packages with pnpm.\n\n**Why:** The lock file.", "Package manager")
    write_memory(folder, "push", "Push directly to main.", "How changes land")
    before = (home / name).read_bytes(), (home / name).stat().st_mtime_ns

    clash, echo = findings("--fix")
    assert (clash["code"], clash["memory"]) == ("contradicts-instructions", by_file("push.md")["id"])
    assert (echo["code"], echo["memory"]) == ("repeats-instructions", by_file("pnpm.md")["id"])
    assert "line 4" in clash["evidence"][1]
    assert codes("--accept", clash["id"], echo["id"]) == []
    assert ((home / name).read_bytes(), (home / name).stat().st_mtime_ns) == before


def test_a_rule_that_the_agent_does_not_load_is_no_reason_to_drop_a_memory(home):
    write_memory(claude_folder(home), "pnpm", "Use pnpm to install packages.")
    (home / "work/shop/AGENTS.md").write_text("Use pnpm to install packages.\n")
    (home / "work/shop/CLAUDE.md").write_text("Be kind.\n")
    assert codes() == []
    (home / "work/shop/CLAUDE.md").write_text("@AGENTS.md\n")
    assert codes() == ["repeats-instructions"]


def teach(home):
    wordings = {
        "shop": ("Use pnpm, never npm", "Install packages with pnpm."),
        "atlas": ("The user prefers pnpm over npm for installing packages", "They corrected this twice."),
        "blog": ("Package manager", "Always use pnpm instead of npm."),
        "legacy": ("Use npm here, not pnpm", "The build server has nothing else."),
    }
    for project, (description, body) in wordings.items():
        write_memory(claude_folder(home, f"work/{project}"), f"{project}-tool", body, description, "feedback")


def test_one_preference_in_three_wordings_is_promoted_and_its_opposite_kept(home):
    teach(home)
    before = snapshot(home / ".claude")
    offer = only("promotion")
    assert [line.partition(":")[0] for line in offer["evidence"]] == ["atlas", "blog", "shop", "legacy"]
    assert codes("--fix") == ["promotion"] and snapshot(home / ".claude") == before
    assert codes("--project", home / "work/blog") == ["promotion"] and codes("--project", home / "work/new") == []

    assert accept("promotion") == []
    (rule,) = (home / ".claude/rules").iterdir()
    assert "pnpm over npm" in rule.read_text().rpartition("---")[2]
    assert {m["name"] for m in ok("list", "--scope", "project")} == {"legacy-tool"}
    ok("undo")
    assert snapshot(home / ".claude") == before and ok("trash") == []


def test_a_wording_that_says_more_stays_and_is_not_offered_again(home):
    teach(home)
    for name in ("one", "two", "three"):
        write_memory(claude_folder(home, name), name, f"Pass `--filter {name}`.", "Use pnpm, not npm", "feedback")
    assert accept("promotion") == []
    assert {m["name"] for m in ok("list", "--scope", "project")} == {"legacy-tool", "one", "two", "three"}


def test_rules_that_only_look_alike_are_not_offered(home):
    for tool in ("tests", "linter", "formatter"):
        rule = f"Run the {tool} before committing"
        write_memory(claude_folder(home, f"work/{tool}"), tool, f"{rule}.", rule, "feedback")
    assert codes() == []


def test_a_rival_choice_contradicts_without_any_negation(home):
    write_memory(claude_folder(home), "indent", "Use tabs for indentation.")
    (home / "work/shop/CLAUDE.md").write_text("Use 4 spaces for indentation.\n")
    assert codes() == ["contradicts-instructions"]
