"""The sample home shows what goes wrong in a real one."""

import json
import os
from collections import Counter

from memtui.demo import sample_home
from memtui.registry import location_variables
from memtui.testing import ok, run
from tests.stores.homes import gemini


def test_the_demo_leaves_a_moved_home_of_gemini_cli_alone(home, monkeypatch):
    gemini.lay(home / "elsewhere")
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "elsewhere"))
    assert ok("list", "--store", "gemini")
    with sample_home():
        assert ok("list", "--store", "gemini") == []


def test_the_demo_has_a_real_folders_troubles(home):
    with sample_home() as project:
        os.chdir(project)
        found = Counter(finding["code"] for finding in json.loads(run("doctor", "--json").out))
        proposed = Counter(proposal["kind"] for proposal in ok("dream", "--dry-run")["pending"])
        memories, changes, use = ok("list"), ok("activity"), ok("use", "--project", ".")
        stores = {store["store"] for store in ok("status")["stores"] if store["memories"]}
        os.chdir(home)
    assert found.keys() >= {"secret", "diary", "stale-hook", "hidden-instructions", "lost-project", "dead-link"}
    assert found["not-loaded"] >= 5 and proposed["archive"] >= 50
    assert stores >= {"claude", "localmemory", "memsearch", "opencode2", "harnmem", "codex", "instructions"}
    assert any(memory["scope"] == "agent" for memory in memories)
    assert any(memory["path"].endswith("MEMORY.md") and memory["store"] == "claude" for memory in memories)
    assert {change["change"] for change in changes} == {"created", "edited", "deleted"}
    assert {change["change"] for change in changes if change["agent"] == "claude"} >= {"created", "edited"}
    assert {memory["use"]["verdict"] for memory in use} >= {"used", "unused"}


def test_the_demo_leaves_every_moved_store_alone(home, monkeypatch):
    for name in (*location_variables(), "APPDATA"):
        monkeypatch.setenv(name, str(home / "elsewhere"))
    with sample_home():
        assert [name for name, value in os.environ.items() if value == str(home / "elsewhere")] == []
