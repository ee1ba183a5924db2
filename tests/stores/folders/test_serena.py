import json
import shutil

import pytest

from memtui.testing import add, ok, snapshot
from tests.agents.support import ask
from tests.agents.test_mcp import served
from tests.doctor.support import codes
from tests.dream.helpers import MODEL, answering
from tests.stores.folders.support import adding, id_of, is_served, prepared, problems, refused, titles, write


@pytest.fixture
def memories(home):
    return prepared("serena", home).project / ".serena/memories"


def test_its_projects_are_found_and_the_home_folder_is_none(home, memories):
    assert titles("--project", home) == ["style"]
    assert titles() == ["api/prices", "core", "style", "suggested_commands"]


def test_a_new_memory_is_plain_text_under_a_name_that_links_can_hold(home, memories):
    assert add("api/Tax rules: VAT", "Seven percent.", "--store", "serena")["name"] == "api/Tax_rules_VAT"
    assert (memories / "api/Tax_rules_VAT.md").read_text() == "About it\n\nSeven percent.\n"
    made = add("global/tone", "Be kind.", "--store", "serena", "--scope", "user")
    assert made["path"] == str(home / ".serena/memories/global/tone.md")
    assert "user scope" in refused(*adding("serena", "global/tone")) and not (memories / "global").exists()


def test_a_rename_repairs_its_links_and_no_others(home, memories):
    text = "`mem:{}`, mem:api/prices_old, mem:api/prices/eu and mem:{}.\r\n"
    links = write(memories / "links.md", text.format("api/prices", "global/style"))
    write(memories / "api/prices.md", "See [the core](../core.md).")
    before = snapshot(memories)
    ok("edit", id_of("api/prices"), "--name", "money")
    ok("edit", id_of("style"), "--name", "tone")
    assert links.read_bytes().decode() == text.format("money", "global/tone")
    assert "`mem:money`" in (memories / "core.md").read_text()
    assert (memories / "money.md").read_text() == "See [the core](core.md)."
    ok("undo"), ok("undo")
    assert snapshot(memories) == before


def test_a_copy_that_a_dream_removes_hands_its_links_on(memories):
    for name in ("orders", "orders-2"):
        write(memories / f"{name}.md", "Orders close at noon on the day before the van leaves, as of 2 May.")
    links = write(memories / "links.md", "See mem:orders-2.")
    assert [proposal["kind"] for proposal in ok("dream")["applied"]] == ["copy"]
    assert links.read_text() == "See mem:orders."


async def test_protected_memories_reach_no_agent_or_model_and_stay_as_they_are(home, memories, server):
    write(memories / "own/diary.md", "The quokka is mine.")
    write(home / ".serena/memories/global/diary.md", "That quokka too.")
    assert "quokka" in ask("whose is the quokka diary")
    write(memories.parent / "project.yml", "ignored_memory_patterns: ['(own|global)/d.*']\n")
    write(home / ".serena/serena_config.yml", "read_only_memory_patterns:\n- (?!api|own|global).*\n")
    core, before = id_of("core"), (memories / "core.md").read_bytes()
    assert len(ok("search", "quokka")) == 2 and "quokka" not in ask("whose is the quokka diary", session_id="t")
    server.answer = answering()
    ok("dream", "--all", *MODEL)
    assert server.requests and not any("diary" in r.prompt or "quokka" in r.prompt for r in server.requests)
    async with served() as agent:
        assert await agent.found("quokka") == [] and "core" in await agent.found("price list")
        assert "read_only_memory_patterns" in await agent.refused("memory_save", id=core, content="Other.")
    assert "by its name" in refused("edit", id_of("own/diary"), "--name", "api/diary")
    assert "would ignore" in refused(*adding("serena", "own/days"))
    assert "read_only_memory_patterns" in refused(*adding("serena", "fresh"))
    ok("edit", id_of("api/prices"), "--name", "api/money")
    assert (memories / "core.md").read_bytes() == before
    ok("archive", id_of("own/diary"))
    assert "sensitive" in refused("copy", id_of("own/diary"), "--to-store", "claude")


def test_the_local_settings_replace_the_shared_ones(memories):
    write(memories.parent / "project.yml", "\ufeffignored_memory_patterns:\r\n  - core\r\n")
    assert not is_served("orchard")
    write(memories.parent / "project.local.yml", "ignored_memory_patterns: []\n")
    assert is_served("orchard")


def test_a_pattern_that_would_backtrack_for_ever_is_answered(memories):
    for name in ("a" * 60, "a" * 60 + "b"):
        write(memories / f"{name}.md", "A quokka." if name.endswith("b") else "A wombat.")
    write(memories.parent / "project.yml", "ignored_memory_patterns: ['(a+)+b', '(a|aa)*c']\n")
    assert is_served("wombat") and not is_served("quokka")


@pytest.mark.parametrize("value", ["['(?!x).*']", "['(']", "core", "[unclosed", "[&a x, *a]", "['(a{999}){999}']"])
def test_patterns_that_cannot_be_used_close_the_folder_until_they_are_mended(value, memories):
    settings = write(memories.parent / "project.yml", f"ignored_memory_patterns: {value}\n")
    assert problems() and all(str(settings) in problem for problem in problems())
    assert not is_served("orchard") and is_served("answers")
    settings.unlink()
    assert problems() == [] and is_served("orchard")


def test_a_data_folder_elsewhere_is_found(home, memories):
    template = json.dumps(str(home / "data/$projectFolderName"))
    write(home / ".serena/serena_config.yml", f"project_serena_folder_location: {template}\n")
    assert "core" in titles()
    shutil.move(memories.parent, home / "data/shop")
    assert "core" in titles() and add("new", "Text.", "--store", "serena")["path"].startswith(str(home / "data/shop"))


def test_a_data_folder_in_the_project_may_be_named_after_it(home, memories):
    write(home / ".serena/serena_config.yml", 'project_serena_folder_location: "$projectDir/.$projectFolderName"\n')
    shutil.move(memories.parent, memories.parent.with_name(".shop"))
    assert "core" in titles()


def test_what_onboarding_repeats_is_no_finding_and_other_repeats_are(memories):
    text = "Run `make check` and `make lint` before a commit, and `uv sync` after a pull."
    write(memories / "suggested_commands.md", f"# Commands\n\n{text}")
    write(memories / "task_completion_checklist.md", f"# When done\n\n{text}")
    write(memories / "memory_maintenance.md", f"# Guide\n\n{text}")
    assert codes() == [] and ok("dream", "--dry-run")["pending"] == []
    write(memories / "before_commit.md", text)
    assert {proposal["kind"] for proposal in ok("dream", "--dry-run")["pending"]} == {"similar"}


async def test_a_running_server_heeds_a_new_pattern(memories):
    async with served() as agent:
        assert (await agent.found("cents"), await agent.found("short")) == (["api/prices"], ["style"])
        write(memories.parent / "project.yml", "ignored_memory_patterns: ['api/.*', 'global/.*']\n")
        assert await agent.found("cents") == await agent.found("short") == []
