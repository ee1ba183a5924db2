"""Ordinary life at random, under a handful of names: ids stay unique, and no text that was not purged is lost."""

import os
import random
import re
import shutil
from pathlib import Path

import pytest

from memtui.changes.diff import diff_of
from memtui.engine import Engine
from memtui.testing import ok, run
from tests.stores.homes.opencode2 import sql
from tests.stores.test_contract import adding

NAMES = ("plan", "ferry", "kiln")
STEPS = int(os.environ.get("LIFE_STEPS", 30))
SEEDS = range(int(os.environ.get("MEMTUI_TEST_SEEDS", "1")))
WORD = re.compile(r"zq\d+x\d+")  # zq<memory>x<version>


class Life:
    """Each memory's text holds a word that tells which memory it is, and which version."""

    def __init__(self, store_name, store, home, seed):
        self.name, self.store, self.home, self.random = store_name, store, home, random.Random(seed)
        self.count = 0
        self.ids = {}  # by memory number
        self.written = set()  # every version's word
        self.purged = set()  # memory numbers
        self.live, self.trashed = {}, {}  # what commands list, by memory number

    def attempt(self, *words, stdin=""):
        """A refusal is allowed, such as for a name that is taken. A traceback is not."""
        ran = run(*words, stdin=stdin)
        print(*words, stdin, ran.code, ran.err)
        return ran.code == 0

    def word(self, number=None):
        self.count += 1
        return f"zq{number or self.count}x{self.count}"

    def one(self, memories, *statuses):
        fitting = [item for item in sorted(memories.items()) if item[1]["status"] in (statuses or [item[1]["status"]])]
        return self.random.choice(fitting) if fitting else (None, None)

    def add(self):
        word, title = self.word(), self.random.choice(NAMES)
        fields = ("--name", title, "--description", "Notes", "--type", self.store.type)
        if self.attempt("add", "--store", self.name, *fields, stdin=f"- It says {word} here."):
            self.written.add(word)

    def edit(self):
        number, memory = self.one(self.live, "active")
        if memory and self.attempt("edit", memory["id"], "--body-file", "-", stdin=f"- {(word := self.word(number))}."):
            self.written.add(word)

    def rename(self):
        if self.store.has_header and (memory := self.one(self.live, "active")[1]):
            self.attempt("edit", memory["id"], "--name", self.random.choice(NAMES))

    def trash(self):
        if memory := self.one(self.live)[1]:
            assert self.attempt("rm", memory["id"])

    def restore(self):
        inactive = {number: memory for number, memory in self.live.items() if memory["status"] != "active"}
        if memory := self.one(self.trashed | inactive)[1]:
            self.attempt("restore", memory["id"])

    def archive(self):
        if memory := self.one(self.live, "active")[1]:
            assert self.attempt("archive", memory["id"])

    def purge(self):
        number, memory = self.one(self.live | self.trashed)
        if memory:
            self.attempt("purge", memory["id"], "--yes")
            self.purged.add(number)

    def undo(self):
        if not self.attempt("undo"):
            self.attempt("undo", "--skip-conflicts")

    def edit_outside(self):
        number, memory = self.one(self.live, "active")
        if memory:
            self.store.outside_edit(memory, memory["word"], word := self.word(number))
            print("outside edit", memory["id"], word)
            self.written.add(word)

    def delete_outside(self):
        _, memory = self.one(self.live, "active")
        if not memory:
            return
        print("outside delete", memory["id"])
        if self.name == "opencode2":
            for table in ("notes", "notes_fts"):
                sql(memory["path"], f"DELETE FROM {table} WHERE instr(content, ?)", memory["word"])
        elif self.name == "memsearch":
            entries = re.split(r"(?m)^(?=### )", Path(memory["path"]).read_text("utf-8"))
            left = "".join(entry for entry in entries if memory["word"] not in WORD.findall(entry))
            Path(memory["path"]).write_text(left, "utf-8", newline="")
        else:
            os.remove(memory["path"])

    def rename_outside(self):
        _, memory = self.one(self.live, "active")
        if memory and self.name == "claude":
            target = Path(memory["path"]).with_stem(self.random.choice(NAMES))
            if not target.exists():
                print("outside rename", memory["id"], target.name)
                os.rename(memory["path"], target)

    def move_folder(self):
        """A project is renamed, or the tool's folder goes into dotfiles and leaves a link."""
        self.count += 1
        if self.name in ("memsearch", "memory-bank"):
            os.chdir(self.home)
            project = self.store.project.rename(self.store.project.with_name(f"shop{self.count}"))
            self.store = self.store._replace(project=project)
            os.chdir(project)
        elif os.name != "nt":
            engine = Engine()
            folder = Path(engine.stores[self.name].search_paths()[0])
            if self.name == "claude":
                folder = next(folder.iterdir()) / "memory"
            real = folder.resolve()
            shutil.move(real, target := self.home / f"dotfiles{self.count}")
            real.symlink_to(target)
        print("folder moved")

    def check(self):
        listed, trash = ok("list", "--status", "all"), ok("trash")
        everything = [memory["id"] for memory in listed + trash]
        assert len(everything) == len(set(everything))
        engine = Engine()
        self.live = self.ours(memory | {"body": engine.find(memory["id"]).body} for memory in listed)
        self.trashed = self.ours(trash)
        assert not self.live.keys() & self.trashed.keys()
        for number, memory in (self.live | self.trashed).items():
            assert self.ids.setdefault(number, memory["id"]) == memory["id"]
            assert number not in self.purged
        assert len(set(self.ids.values())) == len(self.ids)
        others = {memory["id"] for memory in listed + trash} - {m["id"] for m in (self.live | self.trashed).values()}
        assert not others & set(self.ids.values())

    @staticmethod
    def ours(memories):
        found = [(WORD.search(memory["body"]), memory) for memory in memories]
        found = [(word[0], memory) for word, memory in found if word and memory["status"] != "dead-link"]
        by_number = {int(word[2:].partition("x")[0]): memory | {"word": word} for word, memory in found}
        assert len(by_number) == len(found)
        return by_number

    def reachable(self):
        """The words in the memories, the trash, their versions, others' changes and the journal."""
        memories = [*self.live.values(), *self.trashed.values()]
        texts = [memory["body"] for memory in memories]
        for memory in memories:
            for version in ok("history", memory["id"]):
                texts.append(ok("history", memory["id"], "--show", version["version"])["diff"])
        texts += [change["diff"] for change in ok("activity", "--all")]
        journal = Engine().journal
        texts += [diff_of(*journal.edits(operation.id)[:2]) for operation in journal.operations()]
        return set(WORD.findall("\n".join(texts)))


ACTIONS = (
    *(Life.add,) * 4,
    *(Life.trash, Life.restore, Life.undo, Life.rename) * 2,
    *(Life.edit, Life.archive, Life.purge, Life.move_folder),
    *(Life.edit_outside, Life.delete_outside, Life.rename_outside),
)


@pytest.mark.parametrize("seed", SEEDS)
@adding
def test_ids_stay_unique_and_every_text_stays_reachable(name, store, home, seed):
    life = Life(name, store, home, f"{name} {seed}")
    life.check()
    for _ in range(STEPS):
        life.random.choice(ACTIONS)(life)
        life.check()
    kept = {word for word in life.written if int(word[2:].partition("x")[0]) not in life.purged}
    assert life.reachable() == kept
