"""The manual says what the program does."""

import re
import shlex

from memtui.cli import parser
from memtui.cli.command_groups import TASKS, commands_of
from memtui.config import Settings
from memtui.review.finding import Code
from memtui.testing import run
from memtui.tui import keys
from tests.reference import DOCS, pages

ROOT = DOCS.parent
PAGES = (*DOCS.rglob("*.md"), ROOT / "README.md")
GUIDES = (DOCS / "tutorial.md", DOCS / "glossary.md", *DOCS.glob("tasks/*.md"))
FENCED = r"(?s)```.*?```"


def code_spans(page):
    return re.findall(r"`([^`]+)`", re.sub(FENCED, "", page.read_text("utf-8")))


def links(page):
    """Yield the file and the anchor of each link within the project."""
    prose = re.sub(FENCED + r"|`[^`\n]*`", "", page.read_text("utf-8"))
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", prose):
        yield (page.parent / target).resolve() if target else page, anchor


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(FENCED, "", page.read_text("utf-8")))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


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
    broken = [
        f"{page.name}: {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_links_every_page_and_every_picture_is_shown():
    assert set(DOCS.rglob("*.md")) <= {target for target, _ in links(ROOT / "README.md")}
    pictures = {path for path in (ROOT / "screenshots").iterdir() if path.suffix in (".svg", ".gif")}
    assert pictures <= {target for page in PAGES for target, _ in links(page)}


def test_the_guides_name_only_real_commands_and_options():
    for page in GUIDES:
        lines = re.findall(r"(?m)^(?:\$ )?(memtui .*)", "\n".join(re.findall(FENCED, page.read_text("utf-8"))))
        for line in (*lines, *(span for span in code_spans(page) if span.startswith("memtui "))):
            kind = getattr(parser.parse(shlex.split(line, comments=True)[1:]), "kind", None)
            assert not kind or kind in set(Code), f"{page.name}: {line}"


def test_the_guides_name_only_real_keys():
    bound = {name for listed in keys.KEYS.values() for key in listed for name in key.keys.split(",")}
    for page in GUIDES:
        named = {span for span in code_spans(page) if re.fullmatch(r"[!-~]|ctrl\+\w", span)}
        assert named <= {*bound, *keys.MOVING_KEYS}, page.name


def test_the_developer_pages_name_only_real_files():
    files = [path.as_posix() + "/" * path.is_dir() for top in ("memtui", "tests") for path in (ROOT / top).rglob("*")]
    for name in ("architecture.md", "contributing.md", "tuning.md"):
        for span in code_spans(DOCS / name):
            if re.fullmatch(r"[\w/]+(\.py|/)", span) and "unfinished" not in span:  # the recipe's own files
                assert (ROOT / span).exists() or any(file.endswith(f"/{span}") for file in files), f"{name}: {span}"
