"""The manual says what the program does."""

import re
import shlex

from memtui.cli import parser
from memtui.cli.command_groups import TASKS, commands_of
from memtui.config import Settings
from memtui.testing import run
from tests.reference import DOCS, pages


def test_the_generated_references_are_current():
    for path, text in pages():
        assert path.read_text("utf-8") == text, "run: python -m tests.reference"


def test_every_setting_is_documented():
    documented = re.findall(r"^\| `([a-z_]+)` \|", (DOCS / "configuration.md").read_text("utf-8"), re.M)
    assert sorted(documented) == sorted(Settings._fields)


def test_every_example_is_a_valid_command():
    for name in parser.COMMANDS:
        for line in parser.EXAMPLES[name].splitlines():
            words = shlex.split(re.split(" [<>] ", line.rpartition("memtui ")[2])[0])
            assert parser.parse(words).command == name


def test_the_help_has_every_command_under_one_task():
    grouped = [name for task in TASKS for name in commands_of(task)]
    assert sorted(grouped) == sorted(parser.COMMANDS), "give it a line in memtui/cli/command_groups.py"
    lines = run("--help").out.splitlines()
    assert len(lines) <= 30 and max(map(len, lines)) <= 80
    assert set(re.findall(r"[\w-]+", " ".join(lines))) >= {*grouped, *parser.ALIASES, "--demo", "--version"}
    assert "--since" in run("activity", "--help").out


def test_links_between_pages_lead_somewhere():
    for page in (*DOCS.glob("*.md"), DOCS.parent / "README.md"):
        prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name}: {target}"
