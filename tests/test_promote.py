"""Moving memories into instruction files."""

import os
import random
from importlib import import_module

import pytest

from memtui.changes.promoted_text import without_imports
from memtui.changes.promotion import Addition, add_to_instructions
from memtui.engine import Engine
from memtui.file_state import FileState
from memtui.integrations.claude.imports import imports_in
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.registry import MEMORY_STORES
from memtui.stores.instruction_text import heading_of, owner_of, split
from memtui.testing import add, ok, run, snapshot
from tests.doctor.support import codes
from tests.dream.helpers import note
from tests.stores.test_instructions import BLOCK, GUIDE, KEY, git, put
from tests.support import append, by_file, claude_folder, write_memory
from tests.tui.driver import opened

RULE = "Keep the smoker lit.\n\n**Why:** Relighting takes ten minutes."


@pytest.fixture
def folder(home):
    return claude_folder(home, "apiary")


@pytest.fixture
def project(home, folder):
    (home / "apiary/.git").mkdir()
    return home / "apiary"


@pytest.fixture
def rule(folder, project):
    return remember(folder, "feedback_smoker_lit", RULE)


def remember(folder, name, body, description="About it"):
    write_memory(folder, name, body, description, "feedback")
    return by_file(f"{name}.md")["id"]


def when(answer):
    return {verdict["agent"]: verdict["when"] for verdict in answer["agents"]}


def test_a_memory_moves_with_its_index_line_and_one_undo_brings_it_back(home, project, folder, rule):
    path = put(project / "CLAUDE.md", GUIDE)
    other = remember(folder, "visits", "See [[feedback_smoker_lit]] and [this](feedback_smoker_lit.md).")
    before = snapshot(project), snapshot(home / ".claude")
    ran = run("promote", rule, "--to", "CLAUDE.md", "--dry-run")
    assert "+## Smoker lit" in ran.out and "at the start by Claude Code" in ran.err and "Warning" not in ran.err
    assert (snapshot(project), snapshot(home / ".claude")) == before

    answer = ok("promote", rule, "--to", "CLAUDE.md")
    assert (answer["path"], when(answer)["claude"], when(answer)["codex"]) == (str(path), "start", "never")
    assert path.read_text() == f"{GUIDE}\n## Smoker lit\n\n{RULE}\n"
    assert "smoker" not in (folder / "MEMORY.md").read_text() and ok("show", rule)["status"] == "archived"
    assert {link["id"] for link in ok("show", other)["links"]} == {rule} and codes() == []
    assert [found["store"] for found in ok("search", "relighting")] == ["instructions"]
    ok("undo")
    assert (snapshot(project), snapshot(home / ".claude")) == before and ok("trash") == []


@pytest.mark.parametrize(
    ("name", "description", "body", "written"),
    [
        ("gloves", "About it", "Wear gloves.", "- Wear gloves."),
        ("best_hour", "About it", "Around noon,\nin sun.", "- **Best hour:** Around noon,\n  in sun."),
        (
            "wind",
            "Never open a hive in strong wind",
            "Bees get cross.",
            "- Never open a hive in strong wind. Bees get cross.",
        ),
        ("syrup", "Feed syrup", "**Why:** Stores run low.", "### Syrup\n\nFeed syrup.\n\n**Why:** Stores run low."),
        (
            "q",
            "About it",
            "# Queens\n\nMark them.\n\n## Colour\n\nBy year.",
            "### Queens\n\nMark them.\n\n#### Colour\n\nBy year.",
        ),
        (
            "wax",
            "About it",
            "Melt wax as in [[feedback_low_heat]].\n\nRelated: [[a]], [[b]]",
            '- Melt wax as in "low heat".',
        ),
        ("comb", "About it", "Cut comb. Siehe auch: [[a]] und [[b]].", "- Cut comb."),
        ("comb", "About it", "Cut comb.\n\n## Related\n- [[a]]\n- [[b]]", "- Cut comb."),
        ("comb", "About it", "Cut comb, as in\n[[a|the rule]].", "- Cut comb, as in\n  the rule."),
        ("ask", "About it", "Ask @bram, or a@b.test. Use `@x/y`.", "- Ask `@bram`, or a@b.test. Use `@x/y`."),
        ("count", "About it", "Run:\n\n```sh\n# all\ncount", "### Count\n\nRun:\n\n```sh\n# all\ncount\n```"),
    ],
)
def test_it_reads_as_part_of_the_section(project, folder, name, description, body, written):
    path = put(project / "CLAUDE.md", GUIDE)
    ok("promote", remember(folder, name, body, description), "--to", "CLAUDE.md", "--heading", "## smoke")
    assert path.read_text() == GUIDE.replace("## Frames", f"{written}\n\n## Frames")


@pytest.mark.parametrize("saved", [str.encode, lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode()])
def test_bullets_join_the_list_and_subsections_follow_the_others_in_the_files_own_line_ends(
    project, folder, rule, saved
):
    text = "---\npaths: **/*.hive\n---\n## 🐝 Visits\n\n* Walk slowly.\n{}\n### Notes\n\nIn pencil.\n{}" + BLOCK
    path = put(project / ".claude/rules/visits.md", saved(text.format("", "")))
    gloves = remember(folder, "gloves", "Wear gloves.")
    answer = ok("promote", rule, gloves, "--to", ".claude/rules/visits.md", "--heading", "Visits")
    assert path.read_bytes() == saved(text.format("* Wear gloves.\n", f"\n### Smoker lit\n\n{RULE}\n\n"))
    assert when(answer)["claude"] == "on-demand"


def test_a_heading_in_another_tools_block_is_not_used_and_nothing_is_written_twice(project, folder, rule):
    path = put(project / "CLAUDE.md", BLOCK.rstrip())
    for _ in range(2):
        ok("promote", rule, "--to", "CLAUDE.md", "--heading", "Lately")
        ok("restore", rule)
    assert path.read_text() == f"{BLOCK}\n## Lately\n\n### Smoker lit\n\n{RULE}\n"


@pytest.mark.parametrize(
    ("file", "start", "agent"),
    [
        (".claude/rules/smoke/lit.md", "## Smoker", "claude"),
        ("AGENTS.md", "## Smoker", "codex"),
        (".cursor/rules/smoke.mdc", "---\nalwaysApply: true\n---\n\n## Smoker", "cursor"),
        (".github/instructions/smoke.instructions.md", '---\napplyTo: "**"\n---\n\n## Smoker', "copilot"),
        ("~/.claude/CLAUDE.md", "## Smoker", "claude"),
        ("~/.claude/rules/smoke.md", "## Smoker", "claude"),
        ("~/.gemini/GEMINI.md", "## Smoker", "gemini"),
    ],
)
def test_a_new_file_is_one_that_loads(project, rule, file, start, agent):
    answer = ok("promote", rule, "--to", file)
    path = project / os.path.expanduser(file)
    assert path.read_text().startswith(start) and when(answer)[agent] == "start"
    ok("undo")
    assert not path.exists()


@pytest.mark.parametrize(
    ("here", "file", "meant"),
    [
        ("apiary/api", "CLAUDE.md", "apiary/CLAUDE.md"),
        ("apiary/api", "AGENTS.md", "apiary/api/AGENTS.md"),
        ("apiary/api", "./CLAUDE.md", "apiary/api/CLAUDE.md"),
        ("apiary/api", ".claude/rules/a.md", "apiary/.claude/rules/a.md"),
        ("apiary", "api/CLAUDE.md", "apiary/api/CLAUDE.md"),
        ("elsewhere", "CLAUDE.md", "apiary/CLAUDE.md"),
    ],
)
def test_what_a_relative_file_means(home, project, rule, here, file, meant):
    put(project / "api/AGENTS.md")
    put(home / "elsewhere/CLAUDE.md")
    os.chdir(home / here)
    assert ok("promote", rule, "--to", file, "--dry-run")["path"] == str(home / meant)


def test_in_a_worktree_it_is_that_worktrees_file(home, project, rule):
    git("init")
    git("commit", "--allow-empty", "-m", "Start")
    git("worktree", "add", str(home / "branch"))
    os.chdir(home / "branch")
    assert ok("promote", rule, "--to", "CLAUDE.md")["path"] == str(home / "branch/CLAUDE.md")


@pytest.mark.parametrize(
    ("present", "file", "warning"),
    [
        ({"AGENTS.md": "Text."}, "CLAUDE.md", "Claude Code will no longer load"),
        ({"CLAUDE.md": "Text."}, "AGENTS.md", "Claude Code had 'feedback_smoker_lit', and will not load it"),
        ({"AGENTS.md": "Text.\n" * 5460}, "AGENTS.md", "Codex will cut it off"),
        ({"AGENTS.md": "Text."}, "AGENTS.override.md", "Codex will no longer load"),
        ({"CLAUDE.md": "Text."}, ".claude/AGENTS.md", "No agent will load it"),
    ],
    ids=["hides", "hidden", "cut", "override", "none"],
)
def test_a_silent_loss_is_warned_of(project, rule, present, file, warning):
    for name, text in present.items():
        put(project / name, text)
    assert f"Warning: {warning}" in run("promote", rule, "--to", file, "--dry-run").err


def test_a_narrower_scope_and_a_lost_expiry_are_warned_of(project):
    made = add("tone", "Be brief.", "--scope", "user")
    ok("edit", made["id"], "--expires", "2999-01-01")
    narrower, lasting = ok("promote", made["id"], "--to", "CLAUDE.md")["warnings"]
    assert "only in apiary" in narrower and "do not expire" in lasting


def test_what_must_not_be_shared_or_written_to_is_refused(home, project, folder, rule):
    note(folder, "leave", "Odile is away.", more="sensitive: true")
    secret = remember(folder, "scale", f"The scale's password is {KEY}")
    hidden = remember(folder, "hidden", "Wear gloves.\U000e0073\U000e0065\U000e006c\U000e006c")
    put(project / "README.md")
    put(project / "GEMINI.md", "<<<<<<< HEAD\nA\n=======\nB\n>>>>>>> theirs\n")
    put(project / "CLAUDE.local.md", GUIDE.encode("utf-16"))
    (project / "AGENTS.md").symlink_to(put(home / "outside/AGENTS.md"))
    (project / "docs").symlink_to(home / "outside")
    refusals = [
        (secret, "CLAUDE.md", "holds a secret"),
        (by_file("leave.md")["id"], "CLAUDE.md", "sensitive"),
        (hidden, "CLAUDE.md", "cannot see"),
        (rule, "README.md", "no instruction file"),
        (rule, ".claude/rules", "no instruction file"),
        (rule, "", "Name the file"),
        (rule, "typo/CLAUDE.md", "does not exist"),
        (rule, "AGENTS.md", "symlink"),
        (rule, "docs/CLAUDE.md", "symlink"),
        (rule, "GEMINI.md", "conflict"),
        (rule, "CLAUDE.local.md", "UTF-8"),
    ]
    before = [snapshot(place) for place in (project, folder, home / "outside")]
    for memory, file, why in refusals:
        ran = run("promote", rule, memory, "--to", file)
        assert ran.code and why in ran.err and KEY not in ran.err, file
    assert [snapshot(place) for place in (project, folder, home / "outside")] == before


def test_a_fact_in_the_index_goes_to_an_imported_file(project, folder):
    append(folder / "MEMORY.md", "- Hives face south.\n")
    put(project / "CLAUDE.md", "@docs/site.md\n")
    path = put(project / "docs/site.md", "")
    answer = ok("promote", by_file("MEMORY.md")["id"], "--to", "docs/site.md")
    assert path.read_text() == "## Notes\n\n- Hives face south.\n" and when(answer)["claude"] == "start"
    assert (folder / "MEMORY.md").read_text() == ""


def test_a_fact_in_the_index_keeps_a_heading_that_gives_it_its_meaning(project, folder):
    append(
        folder / "MEMORY.md",
        "## Never\n- Open hives at night.\n\n## Sites\n| Name | Soil |\n|---|---|\n| Dell | clay |\n",
    )
    facts = sorted(ok("list"), key=lambda fact: "night" in fact["title"])
    ok("promote", *(fact["id"] for fact in facts), "--to", "CLAUDE.md", "--heading", "Field")
    assert (project / "CLAUDE.md").read_text() == "## Field\n\n- Dell — clay\n- **Never:** Open hives at night.\n"


@pytest.mark.parametrize("name", MEMORY_STORES)
def test_every_stores_memories_can_be_promoted_and_undone(home, name):
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    made = add("Smoker", "Keep the smoker lit.", "--store", name, kind=store.type)
    before = store.contents()
    ok("promote", made["id"], "--to", "AGENTS.md")
    assert "Keep the smoker lit." in (store.project / "AGENTS.md").read_text()
    assert ok("show", made["id"])["status"] == "archived"
    ok("undo")
    assert store.contents() == before and not (store.project / "AGENTS.md").exists()


def test_whatever_the_file_holds_its_lines_stay_and_the_text_is_under_its_heading(home):
    pieces = ["# A", "## B", "### B", "## C ", "", "", "text", "* item", "<!-- x start -->", "<!-- x end -->"]
    chance, engine, path = random.Random(8), Engine(), str(home / "CLAUDE.md")
    source = Memory("0", "claude", "", str(home / "note.md"), "user", None, "Note", 0)
    for _ in range(400):
        stored = chance.choice(["\n", "\r\n"]).join(chance.choices(pieces, k=chance.randrange(9)))
        plan, heading = Plan(engine.state), chance.choice("ABCD")
        plan.assume(path, FileState(stored.encode()))
        add_to_instructions(plan, path, [Addition(source, text, heading) for text in ("# Long\n\nNew.", "- new")])
        written = iter(plan.text(path).splitlines())
        assert all(line in written for line in stored.splitlines()), stored
        (section,) = [section for section in split(plan.text(path)) if " new" in section.body]
        assert (heading_of(section)[1], owner_of(section)) == (heading, ""), stored


def test_no_text_becomes_an_import():
    pieces = [
        "@a.md",
        "@b/c",
        " ",
        " ",
        "\n",
        "\n\n",
        "**",
        "word",
        "- ",
        "> ",
        ".",
        "(",
        ")",
        " `@code` ",
        "[",
        "](x)",
    ]
    chance = random.Random(3)
    for _ in range(1000):
        text = "".join(chance.choices(pieces, k=8))
        assert imports_in(protected := without_imports(text)) == [], text
        assert protected.replace("`", "") == text.replace("`", "")


async def test_the_app_promotes_the_marked_memories_after_showing_the_diff(project, folder, rule):
    path = put(project / "CLAUDE.md", GUIDE)
    remember(folder, "gloves", "Wear gloves.")
    async with opened((120, 40)) as app:
        await app.press("a", "C")
        await app.sees("Promote 2 memories", "CLAUDE.md", "AGENTS.md", "~/.claude/CLAUDE.md")
        await app.press("1")
        await app.sees("Its own heading", "Frames")
        await app.press("4")
        await app.sees("Loaded at the start by Claude Code", "Keep the smoker lit.")
        assert path.read_text() == GUIDE
        await app.press("p")
        await app.until(lambda: not app.browser.marks)
        assert "### Smoker lit" in path.read_text() and "- Wear gloves." in path.read_text()
        await app.press("u")
        await app.sees("Undo: Promote")
        await app.press("C")
        await app.sees("5 Another file")
        await app.press("5")
        await app.sees(".claude/rules/")
        await app.press("enter")
        await app.sees("A new heading")
        await app.press("2")
        await app.sees("end of the file")
        await app.type("Kit\n")
        await app.sees("~/apiary/.claude/rules/", "+ ## Kit")
        await app.press("escape")
    assert path.read_text() == GUIDE and not (project / ".claude").exists()
