"""Plugins, as pip leaves them: a module and a dist-info folder on the path. Each command is a process of its own."""

import json
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from memtui.config import own_folders
from tests.support import MEMTUI, claude_folder, write_memory

GUIDE = (Path(__file__).parents[2] / "docs/plugins.md").read_text("utf-8")
JOT, JOT_TESTS, PAD = re.findall(r"```python\n(.*?)```", GUIDE, re.S)
PROJECT, OPTIONS = re.findall(r"```toml\n(.*?)```", GUIDE, re.S)
PAD_TESTS = """
from memtui.testing import Sample, WritingContract, snapshot

class TestPad(WritingContract):
    store_name = "pad"

    def prepare(self, home):
        (notes := home / "shop/.pad/notes").mkdir(parents=True)
        (notes / "deploys.md").write_text("Deploy only from the main branch.\\n")
        (notes / "prices.md").write_text("Prices are whole cents.\\n")
        return Sample(home / "shop", lambda: snapshot(notes), has_header=False)
"""


@pytest.fixture
def install(home, monkeypatch):
    site = home.parent / "site"
    monkeypatch.setenv("PYTHONPATH", str(site))

    def install(source, version="1.0", name="jot"):
        for old in site.glob("*.dist-info"):
            old.rename(site / f"memtui_jot-{version}.dist-info")
        (info := site / f"memtui_jot-{version}.dist-info").mkdir(parents=True, exist_ok=True)
        ((group, points),) = tomllib.loads(PROJECT)["project"]["entry-points"].items()
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {points['jot']}\n\n[other]\nx = y:z\n")
        (site / "memtui_jot.py").write_text(source)
        shutil.rmtree(site / "__pycache__", ignore_errors=True)

    return install


@pytest.fixture
def jotted(home):
    write_memory(claude_folder(home), "kiln")
    notes = [{"id": "n1", "title": "Deploys", "text": "Deploy only from the main branch.", "tags": ["ops"]}]
    (home / ".jot").mkdir()
    (home / ".jot/shop.json").write_text(json.dumps({"project": str(home / "work/shop"), "notes": notes}))


def memtui(*words):
    return subprocess.run([*MEMTUI, *words], capture_output=True, encoding="utf-8")


def answer(*words):
    ran = memtui(*words, "--json")
    assert ran.returncode == 0, ran
    return json.loads(ran.stdout)


def titles():
    return {memory["title"] for memory in answer("list")}


def configure(text):
    Path(own_folders().config).mkdir(parents=True, exist_ok=True)
    Path(own_folders().config_file).write_text(text)


@pytest.mark.parametrize(
    ("name", "source", "tests"), [("jot", JOT, JOT_TESTS), ("pad", PAD, PAD_TESTS)], ids=["jot", "pad"]
)
def test_the_guides_plugins_pass_the_contract_tests(home, install, name, source, tests):
    install(source, name=name)
    (home / "test_it.py").write_text(tests)
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q", "test_it.py"], capture_output=True, encoding="utf-8")
    assert ran.returncode == 0 and " passed" in ran.stdout, ran.stdout


def test_its_memories_are_served_and_are_read_only(install, jotted):
    install(JOT)
    (found,) = answer("search", "deploy tag:ops store:jot")
    assert "main branch" in memtui("context", "--query", "Which branch do we deploy from?").stdout
    refused = memtui("rm", found["id"])
    assert refused.returncode == 1 and "only reads the memory of Jot" in refused.stderr
    assert answer("copy", found["id"])["store"] == "claude"


def test_a_new_version_or_setting_has_the_files_read_again(home, install, jotted):
    install(JOT)
    assert titles() == titles() == {"kiln", "Deploys"}
    install(JOT.replace('note["title"]', 'note["title"].upper()'), "1.1")
    assert titles() == {"kiln", "DEPLOYS"}
    configure(OPTIONS)
    assert titles() == {"kiln"}
    (home / "Documents").mkdir()
    (home / ".jot").rename(home / "Documents/jot")
    assert titles() == {"kiln", "DEPLOYS"}


@pytest.mark.parametrize(
    ("settings", "cause"),
    [("[plugins.jot]\nfoldr = 'x'", "foldr"), ("[plugins.jot]\nfolder = 1", "must be like"), ("[plugins.jto]", "jto")],
)
def test_a_wrong_setting_is_named(install, settings, cause):
    install(JOT)
    configure(settings)
    ran = memtui("list")
    assert ran.returncode == 2 and cause in ran.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("import json", "import jsno", "jsno"),
        ("import json", "raise SystemExit(3)", "SystemExit"),
        ('name = "jot"', 'name = "other"', "named 'jot'"),
        ("options={", "read_by=('claude',), options={", "not open to plugins"),
        ('self.options["folder"]', 'self.options["nothing"]', "KeyError"),
        ("Scope.PROJECT", "'planet'", "scope"),
        ('scan(collection.root, (".json",))', "[]", "in `live_sources`"),
        ('jotted["notes"]', 'jotted["items"]', "KeyError"),
        ('body=note["text"]', "body=5", "'body' is wrong"),
        ('key=note["id"]', "key=1", "key must be a str"),
        ("def parse(", "def read(", "needs `parse`"),
        ('name = "jot"', 'name = "jot"; storage = "database"', "needs `sources` and `read`"),
    ],
)
def test_a_failure_is_one_flagged_row(install, jotted, old, new, cause):
    install(JOT.replace(old, new))
    listed = answer("list")
    (flagged,) = [memory for memory in listed if memory["store"] == "jot"]
    assert len(listed) == 2 and cause in flagged["problem"] and "memtui_jot 1.0" in flagged["problem"]
    assert answer("rm", next(memory["id"] for memory in listed if memory != flagged))
    assert "unreadable" in memtui("doctor", "--json").stdout


def test_a_plugin_cannot_take_a_stores_name(install, jotted):
    install(JOT, name="claude")
    problems = {memory["title"]: memory["problem"] for memory in answer("list")}
    assert problems.pop("kiln") is None and "another store is named 'claude'" in problems.popitem()[1]


def test_a_file_that_is_no_markdown_comes_back_from_the_archive(home, install):
    install(PAD.replace('name = "pad"', 'name = "pad"; suffixes = (".txt",)'), name="pad")
    claude_folder(home)
    (notes := home / "work/shop/.pad/notes").mkdir(parents=True)
    (notes / "deploys.txt").write_text("Deploy only from the main branch.\n")
    (archived,) = answer("archive", answer("list")[0]["id"])
    assert [memory["id"] for memory in answer("list", "--status", "archived")] == [archived["id"]]
    answer("restore", archived["id"])
    assert (notes / "deploys.txt").read_text() == "Deploy only from the main branch.\n"


def test_what_it_deleted_stays_in_the_trash_when_the_plugin_is_gone(home, install, monkeypatch):
    install(PAD, name="pad")
    write_memory(claude_folder(home), "kiln")
    (notes := home / "work/shop/.pad/notes").mkdir(parents=True)
    (notes / "deploys.md").write_text("Deploy only from the main branch.\n")
    (removed,) = answer("rm", answer("list", "--store", "pad")[0]["id"])
    with monkeypatch.context() as without:
        without.delenv("PYTHONPATH")
        assert [memory["id"] for memory in answer("trash")] == [removed["id"]]
        assert "no longer set up" in memtui("restore", removed["id"]).stderr
    answer("restore", removed["id"])
    assert (notes / "deploys.md").read_text() == "Deploy only from the main branch.\n"
