"""The real Serena reads what memtui writes. docs/folders.md says how to run this."""

import os
import re
import subprocess

import pytest

from memtui.testing import add, ok
from tests.conftest import REAL_ENV
from tests.stores.folders.support import id_of, is_served, titles

PROGRAM = REAL_ENV.get("MEMTUI_TEST_SERENA")
pytestmark = pytest.mark.skipif(not PROGRAM, reason="MEMTUI_TEST_SERENA names no Serena program")


def serena(*words):
    environment = os.environ | {"SERENA_USAGE_REPORTING": "false"}
    ran = subprocess.run([PROGRAM, *words], env=environment, capture_output=True, text=True, input="", timeout=120)
    assert ran.returncode == 0, ran
    return ran.stdout


def listed():
    return sorted(re.findall(r"(?m)^ *- (.+)", serena("memories", "list")))


@pytest.fixture
def project(home):
    (project := home / "orchard").mkdir()
    os.chdir(project)
    serena("project", "create", "--language", "python")
    return project


def test_it_reads_what_is_created_edited_renamed_and_removed(home, project):
    serena("memories", "write", "core", "--content", "See `mem:api/prices` and `mem:global/tone`.")
    os.chdir(home)
    assert titles() == ["core"]  # by Serena's own list of projects
    os.chdir(project)
    prices = add("api/prices", "In cents, café.", "--store", "serena", description="Money")["id"]
    tone = add("tone", "Be brief.", "--store", "serena", "--scope", "user")["id"]
    assert serena("memories", "read", "api/prices").strip() == "Money\n\nIn cents, café."
    ok("edit", prices, "--name", "money rules", "--body-file", "-", stdin="In pence.")
    ok("edit", tone, "--name", "style")
    ok("archive", add("old", "Gone.", "--store", "serena")["id"])
    ok("archive", add("older", "Gone.", "--store", "serena", "--scope", "user")["id"])
    assert listed() == ["core", "global/style", "money_rules"]
    assert serena("memories", "read", "money_rules").strip() == "In pence."
    assert serena("memories", "read", "core").strip() == "See `mem:money_rules` and `mem:global/style`."
    serena("memories", "rename", "money_rules", "api/money")
    assert id_of("api/money") == prices


def test_it_ignores_the_same_memories(home, project):
    words = {"own/a": "quokka", "own": "wombat", "local": "numbat", "users": "bilby", "shared": "dingo"}
    for name, word in words.items():
        add(name, f"A {word}.", "--store", "serena")
    for path, pattern in ((project / ".serena/project.yml", "shared"), (home / ".serena/serena_config.yml", "users")):
        path.write_text(
            path.read_text().replace("ignored_memory_patterns: []", f"ignored_memory_patterns: [{pattern}]")
        )
    (project / ".serena/project.local.yml").write_text("ignored_memory_patterns: ['own/.*', 'lo\\w+']\n")
    served = sorted(name for name, word in words.items() if is_served(word))
    assert listed() == served == ["own", "shared"]
