"""What every store that is `Writable` must do."""

import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from memtui.config import own_folders
from memtui.engine import Engine
from memtui.errors import Conflict
from memtui.memory import Fields
from memtui.registry import INSTRUCTION_STORES
from memtui.stores.abilities import Writable, require
from memtui.testing.commands import Json, add, body, ids, ok, run
from memtui.testing.reading import ReadingContract
from memtui.testing.sample import Sample

BODY = "- The first line holds a quokka.\n- The second line.\n- The third line holds a wombat."
AWKWARD = ['Rule: keep "it" #1, it\'s 100%', "営業時間 🥐 café x", "a [b] `c` \\d {e} *f* | ../g"]
Adder = Callable[..., Json]


def adder(name: str, sample: Sample) -> Adder:
    """Return a function that adds a title and a body to a store, and returns the memory."""

    def added(title: str, text: str, description: str = "About it") -> Any:
        if sample.add:
            return sample.add(title, text)
        return add(title, text, "--store", name, description=description, kind=sample.type)

    return added


class WritingContract(ReadingContract):
    """The reading tests, and those of changes."""

    @pytest.fixture
    def new(self, name: str, sample: Sample) -> Adder:
        return adder(name, sample)

    @pytest.fixture
    def made(self, new: Adder) -> Json:
        return new("Field notes", BODY)

    @pytest.fixture
    def adds(self, sample: Sample) -> None:
        if sample.add:
            pytest.skip("`memtui add` cannot add to this store")

    def test_a_new_memory_is_listed_and_found(self, name: str, sample: Sample, made: Json) -> None:
        assert made["project"] == sample.expected_project
        assert made["id"] in ids("list", "--store", name, "--project", sample.project)
        assert ids("search", "quokka") == {made["id"]}
        assert BODY in body(made)

    @pytest.mark.usefixtures("adds")
    def test_a_dry_run_writes_nothing(self, name: str, sample: Sample) -> None:
        before = sample.contents()
        ran = run(
            "add", "--store", name, "--name", "N", "--description", "D", "--type", sample.type, "--dry-run", stdin=BODY
        )
        assert ran.code == 0 and "quokka" in ran.out
        assert sample.contents() == before and ok("log") == []

    def test_an_edit_keeps_the_id(self, sample: Sample, made: Json) -> None:
        wanted = body(made).replace("quokka", "numbat")
        assert ok("edit", made["id"], "--body-file", "-", stdin=wanted)["id"] == made["id"]
        assert body(made) == wanted
        assert ids("search", "numbat") == {made["id"]} and not ids("search", "quokka")
        if sample.has_header:
            ok("edit", made["id"], "--name", "Bush notes")
            assert ok("show", made["id"])["title"] == "Bush notes"

    def test_trash_and_restore(self, name: str, made: Json) -> None:
        text = body(made)
        ok("rm", made["id"])
        assert made["id"] not in ids("list", "--store", name) and made["id"] in ids("trash")
        ok("restore", made["id"])
        assert made["id"] in ids("list", "--store", name) and made["id"] not in ids("trash")
        assert body(made) == text

    def test_undo_walks_back_to_the_start(self, sample: Sample, new: Adder) -> None:
        states = [] if sample.add else [sample.contents()]
        made = new("Field notes", BODY)
        for words in (["edit", made["id"], "--body-file", "-"], ["pin", made["id"]], ["rm", made["id"]]):
            states.append(sample.contents())
            ok(*words, stdin="- Rewritten.")
        for state in reversed(states):
            ok("undo")
            assert sample.contents() == state

    def test_every_changeable_memory_can_be_trashed_and_brought_back(self, name: str, sample: Sample) -> None:
        engine, before = Engine(), sample.contents()
        engine.refresh()
        memories = [m for m in ok("list", "--store", name) if not engine.find(m["id"]).readonly]
        texts = [body(memory) for memory in memories]
        ok("rm", *(memory["id"] for memory in memories))
        assert not ids("list", "--store", name) & {memory["id"] for memory in memories}
        ok("restore", *(memory["id"] for memory in memories))
        assert [body(memory) for memory in memories] == texts
        ok("undo")
        ok("undo")
        assert sample.contents() == before

    def test_an_archived_memory_is_found_but_not_served(self, name: str, new: Adder, made: Json) -> None:
        other, text = new("Other notes", "- Another fact."), body(made)
        ok("pin", made["id"])
        ok("link", made["id"], "supports", other["id"])
        assert ("quokka" in run("context", "--query", "quokka wombat").out) != (name in INSTRUCTION_STORES)
        (archived,) = ok("archive", made["id"])
        shown = ok("show", made["id"])
        assert (archived["id"], archived["status"], archived["path"]) == (made["id"], "archived", shown["path"])
        assert (shown["body"], shown["title"], shown["project"]) == (text, made["title"], made["project"])
        assert shown["pinned"] and [link["id"] for link in shown["links"]] == [other["id"]]
        assert b"quokka" in Path(shown["path"]).read_bytes()
        assert made["id"] in ids("list", "--store", name, "--status", "archived") - ids("list") - ids("trash")
        assert ids("search", "quokka is:archived") == ids("search", "quokka", "--status", "archived") == {made["id"]}
        assert not ids("search", "quokka") and not ids("search", "quokka -is:archived", "--status", "all")
        for query in ("quokka wombat", "quokka wombat is:archived"):
            assert "quokka" not in run("context", "--query", query).out
        assert "Nothing to change" in run("archive", made["id"]).out

        shutil.rmtree(own_folders().cache)
        assert [memory["status"] for memory in ok("restore", made["id"])] == ["active"]
        assert ids("search", "quokka") == {made["id"]} and ok("show", made["id"])["pinned"] and body(made) == text

    def test_every_changeable_memory_can_be_archived_and_brought_back(self, name: str, sample: Sample) -> None:
        engine, before = Engine(), sample.contents()
        engine.refresh()
        memories = [m for m in map(engine.find, sorted(ids("list", "--store", name))) if not m.readonly]
        chosen = [memory.id for memory in memories if memory.kind != "index"]
        ok("activity")
        ok("archive", *chosen)
        archived = sample.contents()
        assert set(chosen) <= ids("list", "--store", name, "--status", "archived") - ids("list")
        assert ok("activity") == [] and not ids("trash") & set(chosen)
        ok("restore", *chosen)
        assert [body({"id": memory.id}) for memory in memories] == [memory.body for memory in memories]
        if not require(engine.stores[name], Writable).archives_itself:  # its own archive may record the return
            assert _without_mtimes(sample.contents()) == _without_mtimes(before)
        ok("undo")
        assert sample.contents() == archived
        ok("undo")
        assert sample.contents() == before and set(chosen) <= ids("list", "--store", name)

    def test_an_archived_memory_can_be_trashed_and_brought_back(self, made: Json) -> None:
        ok("archive", made["id"])
        ok("rm", made["id"])
        assert made["id"] in ids("trash") - ids("list", "--status", "all")
        if ok("restore", made["id"])[0]["status"] == "archived":
            ok("restore", made["id"])
        assert ids("search", "quokka") == {made["id"]}

    @pytest.mark.parametrize("whole", [True, False])
    def test_a_purge_reaches_the_archive(self, name: str, home: Path, new: Adder, whole: bool) -> None:
        made = new("Field notes", BODY, "Where the quokka lives")
        ok("activity")
        ok("archive", made["id"])
        ok("purge", "--yes", made["id"] if whole else "--secret", stdin="quokka")
        assert [path for path in home.rglob("*") if path.is_file() and b"quokka" in path.read_bytes()] == []
        assert (made["id"] in ids("list", "--store", name, "--status", "archived")) != whole

    def test_pins_and_links(self, new: Adder, made: Json) -> None:
        other = new("Other notes", "- Another fact.")
        ok("pin", made["id"])
        ok("link", made["id"], "supports", other["id"])
        assert ok("show", made["id"])["pinned"]
        assert made["id"] in [link["id"] for link in ok("show", other["id"])["links"]]
        ok("unpin", made["id"])
        ok("unlink", made["id"], "supports", other["id"])
        assert not ok("show", made["id"])["pinned"] and ok("show", other["id"])["links"] == []

    def test_an_outside_change_shows_at_once(self, sample: Sample, made: Json) -> None:
        sample.outside_edit(made, "quokka", "numbat")
        assert ids("search", "numbat") == {made["id"]} and not ids("search", "quokka")

    def test_an_outside_change_is_merged_or_reported_and_never_lost(self, sample: Sample, made: Json) -> None:
        engine = Engine()
        engine.refresh()
        seen = engine.find(made["id"])

        def edit(old: str, new: str) -> None:
            engine.change("Edit", lambda plan: engine.editor.edit(plan, seen, Fields(body=seen.body.replace(old, new))))

        sample.outside_edit(made, "wombat", "dingo")
        with pytest.raises(Conflict):
            edit("wombat", "emu")
        edit("quokka", "numbat")
        assert "numbat" in body(made) and "dingo" in body(made)
        sample.outside_edit(made, "numbat", "bilby")
        assert run("undo").code == 3
        assert "bilby" in body(made)

    @pytest.mark.parametrize("text", AWKWARD)
    @pytest.mark.usefixtures("adds")
    def test_awkward_text_stays_text(self, name: str, sample: Sample, text: str) -> None:
        count, content = len(ok("list")), f"- {text}\n- key: value #2\n\n- ---\n- 終わり"
        made = add(text, content, "--store", name, description=text, kind=sample.type)
        shown = ok("show", made["id"])
        assert content in shown["body"] and len(ok("list")) == count + 1
        if sample.has_header:
            assert (shown["title"], shown["description"]) == (text, text)

    @pytest.mark.usefixtures("adds")
    def test_a_newline_in_a_field_is_kept_or_refused(self, name: str, sample: Sample) -> None:
        before, text = sample.contents(), "one\n---\ntype: user\n### 10:00"
        ran = run("add", "--store", name, "--name", "Lines", "--description", text, "--type", sample.type, stdin=BODY)
        if ran.code:
            assert "line" in ran.err and sample.contents() == before
        else:
            (found,) = ok("search", "quokka")
            assert found["type"] != "user" and (found["description"] == text or not sample.has_header)

    @pytest.mark.usefixtures("adds")
    def test_a_memory_moves_in_from_another_store(self, name: str, sample: Sample) -> None:
        source = add("Travelling", BODY, "--scope", "user", "--tag", "trip")
        moved = ok("move", source["id"], "--to-store", name, "--to-scope", sample.scope)
        assert (moved["store"], moved["project"]) == (name, sample.expected_project)
        assert BODY in body(moved) and ids("search", "quokka") == {moved["id"]}
        ok("undo")
        assert ids("search", "quokka") == {source["id"]}


def _without_mtimes(contents: dict[str, Any]) -> dict[str, Any]:
    return {path: state and state[:2] for path, state in contents.items()}
