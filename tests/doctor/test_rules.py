"""Memories against standing instructions, and the same preference in many projects."""

import pytest

from memtui.testing import ok, snapshot
from tests.doctor.support import accept, codes, findings, only
from tests.support import by_file, claude_folder, write_memory


@pytest.mark.parametrize("name", ["work/shop/CLAUDE.md", "work/shop/AGENTS.md", ".claude/CLAUDE.md"])
def test_a_repeat_and_a_contradiction_are_two_findings_and_the_instructions_stay(home, name):
    folder = claude_folder(home)
    (home / name).write_text("# Rules\n\n- Use pnpm to install packages.\n- Never push directly to main.\n")
    write_memory(folder, "pnpm", "Always install packages with pnpm.", "Package manager")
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
    assert codes() == ["hidden-instructions"]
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


REPEATS, CONTRADICTS = ["repeats-instructions"], ["contradicts-instructions"]


@pytest.mark.parametrize(
    ("rules", "body", "expected"),
    [
        ("- Run the linter\n  before every commit.", "Always run the linter before\ncommitting.", REPEATS),
        ("Use pnpm, never npm.", "Use pnpm instead of npm.", REPEATS),
        ("Sign each release tag, because the mirror checks.", "Sign release tags.", REPEATS),
        ("- Sign release tags.\n- Squash fixup commits.", "Squash fixup commits. Sign release tags.", REPEATS),
        ("- **Never:** push to main.", "Never push to main.", REPEATS),
        # The memory says more, or something else.
        ("Sign release tags.", "Sign release tags.\n\n**Why:** The mirror drops the others.", []),
        ("Sign release tags.", "Sign release tags. The key is on the blue token.", []),
        ("Raised beds with drip lines.", "One tunnel, raised beds, drip lines", []),
        ("In the frontend, install packages with pnpm.", "Install packages with pnpm.", []),
        ("Never deploy the shop on Fridays.", "Never deploy the shop.", []),
        ("Sign release tags, except for betas.", "Sign release tags.", []),
        ("Retry failed uploads.", "Retry failed uploads 3 times.", []),
        ("Alert when latency > 200 ms.", "Alert when latency < 200 ms.", []),
        ("Copy from the primary to the replica.", "Copy from the replica to the primary.", []),
        ("## What to avoid\n\n- Push to main.", "Push to main.", []),
        ("Do not use Widget Kit (`widget-kit`).", "Use Widget Kit (`widget-kit`).", []),
        # They agree, or hold under different conditions.
        ("Do not do these:\n\n- Push to main.", "Never push to main.", []),
        ("No crate may ship until it carries a packing slip.", "Every crate carries a packing slip.", []),
        ("Water all the benches — never water only one bench.", "Water all the benches first.", []),
        ("Only run `make release` when asked.", "Never run `make release`.", []),
        ("Use tabs for indentation.\n\nUse spaces for indentation of YAML.", "Indent YAML with 2 spaces.", []),
        ("Orders are cached in the gateway.", "Orders are not cached\nby the billing export job or its workers.", []),
        ("Never push directly to main.", "Push to main.", CONTRADICTS),
        ("Never push without asking.", "Push without asking.", CONTRADICTS),
        ("The API listens on port 8080.", "The API listens on port 9090.", CONTRADICTS),
        ("Use pnpm, never npm.", "Use npm instead of pnpm.\n\n**Why:** The build server.", CONTRADICTS),
    ],
)
def test_a_memory_is_reported_only_if_it_adds_nothing_to_a_rule_or_opposes_it(home, rules, body, expected):
    write_memory(claude_folder(home), "note", body)
    (home / "work/shop/CLAUDE.md").write_text(f"{rules}\n", encoding="utf-8")
    assert codes() == expected


def test_a_description_that_says_more_keeps_a_memory(home):
    write_memory(claude_folder(home), "tags", "Sign release tags.", "The mirror drops tags that lack a signature")
    (home / "work/shop/CLAUDE.md").write_text("Sign release tags.\n")
    assert codes() == []
