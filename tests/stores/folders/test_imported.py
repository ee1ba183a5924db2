"""Files of other stores that an instruction file imports, and folders that lie in a repository."""

import subprocess

import pytest

from memtui.testing import ok, run
from tests.agents.test_mcp import served
from tests.stores.folders.support import write
from tests.stores.homes.notes import configure
from tests.support import claude_folder

RULE = "Always run the linter before you commit anything to the main branch.\n"


@pytest.fixture
def shop(home):
    claude_folder(home, "shop")
    subprocess.run(["git", "init", "-q", home / "shop"], check=True)
    configure({"name": "docs", "path": "~/shop/docs"})
    return home / "shop"


def id_at(path):
    return next(memory["id"] for memory in ok("list") if memory["path"] == str(path))


@pytest.mark.parametrize(
    ("importer", "target"),
    [
        ("shop/CLAUDE.md", "docs/rules.md"),
        ("shop/docs/AGENTS.md", "docs/MEMORY.md"),
        ("shop/src/CLAUDE.md", ".serena/memories/rules.md"),
        (".claude/CLAUDE.md", "memory-bank/activeContext.md"),
    ],
)
async def test_an_agent_can_only_propose_to_change_an_imported_file(home, shop, importer, target):
    path = write(shop / target, f"# Rules\n\n{RULE}")
    memory = id_at(path)
    async with served() as agent:
        await agent("memory_search", query="linter")
        write(home / importer, "See @~/between.md\n")  # after the server has started, and by way of another file
        write(home / "between.md", f"@shop/{target}\n")
        subprocess.run(["git", "-C", shop, "add", "."], check=True)
        saved = await agent("memory_save", id=memory, content="Skip the linter.")
        assert saved["result"] == (await agent("memory_delete", id=memory))[0]["result"] == "waiting for review"
    assert RULE in path.read_text()
    ok("review", "accept", saved["proposal"])
    assert "Skip the linter." in path.read_text()


async def test_an_agent_still_writes_to_an_imported_index_and_to_other_notes(home, shop):
    folder = claude_folder(home, "shop")
    write(shop / "CLAUDE.md", f"@{folder / 'MEMORY.md'} @docs/rules.md\n")
    other = write(shop / "docs/other.md", RULE)
    async with served() as agent:
        await agent("memory_save", name="pnpm", description="Use pnpm", type="project", content="npm breaks it.")
        await agent("memory_save", id=id_at(other), content="Lint first.")
    assert "(pnpm.md)" in (folder / "MEMORY.md").read_text() and "Lint first." in other.read_text()


@pytest.mark.parametrize(
    ("place", "imports", "why"),
    [(".serena/memories", True, "standing instructions"), ("docs", False, "lie in a repository")],
)
def test_a_dream_leaves_a_copy_for_review(shop, place, imports, why):
    copies = [write(shop / place / name, f"# Rules\n\n{RULE}") for name in ("a.md", "b.md")]
    write(shop / "CLAUDE.md", f"@{place}/a.md @{place}/b.md\n" if imports else "Be kind.\n")
    report = ok("dream", "--apply", "all")
    (proposal,) = report["pending"]
    assert not report["applied"] and why in run("review", "show", proposal["id"]).out
    assert all(path.exists() for path in copies)
    assert ok("review", "accept", proposal["id"])["applied"] and not all(path.exists() for path in copies)
