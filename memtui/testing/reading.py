"""What every store must do."""

import os
import re
import shutil
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.testing.commands import Json, body, ids, ok, run
from memtui.testing.sample import Sample

SYSTEM_VARIABLES = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "TEMP", "PYTEST_CURRENT_TEST")
WORD = re.compile(r"(?<![\w'’-])[a-z]{4,}(?![\w'’-])")


class ReadingContract:
    """Tests that a subclass runs on a store. It sets `store_name`, and writes `prepare`."""

    store_name: str

    def prepare(self, home: Path) -> Sample:
        """Lay out the store's files in an empty home folder."""
        raise NotImplementedError

    @pytest.fixture
    def home(self, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
        """An empty home folder, with no variable left that leads to the real one."""
        home = tmp_path.resolve() / "home"
        home.mkdir()
        for variable in os.environ.keys() - SYSTEM_VARIABLES:
            monkeypatch.delenv(variable)
        for variable in ("HOME", "USERPROFILE"):
            monkeypatch.setenv(variable, str(home))
        monkeypatch.setenv("MEMTUI_HOME", str(home / ".memtui"))
        return home

    @pytest.fixture
    def name(self) -> str:
        return self.store_name

    @pytest.fixture
    def sample(self, name: str, home: Path, monkeypatch: pytest.MonkeyPatch) -> Sample:
        sample = self.prepare(home)
        monkeypatch.chdir(sample.project)
        return sample

    @pytest.fixture
    def listed(self, name: str, sample: Sample) -> list[Json]:
        """The sample's active memories, all of which could be read."""
        (status,) = ok("status", "--store", name)["stores"]
        assert status["problems"] == []
        memories: list[Json] = ok("list", "--store", name)
        assert len(memories) > 1, f"memtui looked in {status['looked']}"
        return memories

    def test_it_finds_nothing_in_an_empty_home(self, name: str, home: Path, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.chdir(home)
        assert run("list", "--store", name).code in (0, 2) and ok("list") == []  # 2: the sample would set it up

    def test_reading_writes_nothing(self, name: str, sample: Sample) -> None:
        before = sample.contents()
        memories = ok("list", "--store", name, "--status", "all")
        assert memories and all(ok("show", memory["id"])["store"] == name for memory in memories)
        assert run("doctor").code in (0, 1) and run("dream", "--dry-run").code == 0
        assert sample.contents() == before

    def test_each_memory_has_an_id_a_title_and_its_project(self, sample: Sample, listed: list[Json]) -> None:
        assert len({memory["id"] for memory in listed}) == len(listed)
        assert all(memory["title"] and os.path.isfile(memory["path"]) for memory in listed)
        assert sample.expected_project in {memory["project"] for memory in listed}
        assert {memory["project"] for memory in listed if memory["scope"] == "user"} <= {None}

    def test_a_new_cache_gives_the_same(self, name: str, listed: list[Json]) -> None:
        shutil.rmtree(own_folders().cache)
        assert {memory["id"]: memory for memory in ok("list", "--store", name)} == {m["id"]: m for m in listed}

    def test_a_change_by_its_tool_is_found_at_once(self, sample: Sample, listed: list[Json]) -> None:
        memory, word = _with_a_word(listed)
        assert memory["id"] in ids("search", word, "--limit", 1000)
        sample.outside_edit(memory, word, "zygomorphic")
        found = ok("search", "zygomorphic")
        assert any("zygomorphic" in body(memory) for memory in found), "does the sample need its own `outside_edit`?"

    def test_a_memory_can_be_pinned_and_copied_out(self, sample: Sample, listed: list[Json]) -> None:
        memory, before = _with_a_word([m for m in listed if not m["pinned"]])[0], sample.contents()
        ok("pin", memory["id"])
        assert ok("show", memory["id"])["pinned"]
        ok("undo")
        assert not ok("show", memory["id"])["pinned"] and sample.contents() == before
        copy = ok("copy", memory["id"], "--to-store", "claude", "--to-project", Path.home() / "elsewhere")
        assert body(copy) == body(memory) and sample.contents() == before


def _with_a_word(memories: list[Json]) -> tuple[Json, str]:
    """Return a memory that is not sensitive, with the longest plain word of its body."""
    shown = (ok("show", memory["id"]) for memory in memories)
    words = [(memory, word) for memory in shown if not memory.get("sensitive") for word in WORD.findall(memory["body"])]
    assert words, "the sample needs a memory whose body has a word of four lower-case letters or more"
    return max(words, key=lambda pair: (len(pair[1]), pair[1]))
