"""The homes that benchmarks run in: generated ones, or scratch copies of any real one."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections import Counter
from functools import cached_property
from pathlib import Path

from memtui.integrations.claude.layout import dir_name
from tests.benchmarks.harness import MEMTUI, environment, make_home

USUAL = 3000  # memories, up to which the smaller targets hold


class Home:
    """A scratch home, with what its memories say, from which queries and prompts are drawn."""

    def __init__(self, path):
        self.path, self.random = path, random.Random()
        self.memories = listed(path, path / ".memtui-for-listing")
        shutil.rmtree(path / ".memtui-for-listing")
        self.size = len(self.memories)
        self.is_large = self.size > USUAL
        self.project = Path(Counter(filter(None, (m["project"] for m in self.memories))).most_common(1)[0][0])

    @cached_property
    def _words(self):
        texts = (f"{memory['title']} {memory['description'] or ''}".lower() for memory in self.memories)
        counts = Counter(word for text in texts for word in set(re.findall("[a-z]{3,}", text)))
        return [word for word, _ in counts.most_common(1500)[30:]]

    def query(self, words):
        return " ".join(self.random.sample(self._words, words))

    def prompts(self, count):
        """Return prompts that are each about one memory of the largest project."""
        own = [memory for memory in self.memories if memory["project"] == str(self.project)]
        return [f"{re.sub('[-_]', ' ', m['title'])} {self.query(4)}" for m in self.random.choices(own, k=count)]

    def target(self, usual, large):
        return large if self.is_large else usual


def listed(home, own_folder):
    variables = environment(home) | {"MEMTUI_HOME": str(own_folder)}
    return json.loads(subprocess.check_output([MEMTUI, "list", "--json"], env=variables, cwd=home))


def copy_home(source, target, times):
    """Copy Claude Code's memory and its projects. Each further copy of a project is a repository of its own."""
    with tempfile.TemporaryDirectory() as own_folder:
        projects = {memory["project"] for memory in listed(source, own_folder)}
    for project in map(Path, filter(os.path.isdir, filter(None, projects - {str(source)}))):
        for number in range(times):
            copy = target / "work" / f"{project.name}-{number}"
            shutil.copytree(project, copy, ignore=_symlinks, copy_function=_link_unless_text, dirs_exist_ok=True)
            if (copy / ".git").is_dir():
                remote = ["git", "config", "remote.origin.url", f"git@git.example:team/{copy.name}"]
                subprocess.run(remote, cwd=copy, env=environment(target), check=True)
            old, new = (
                home / ".claude/projects" / dir_name(str(at)) for home, at in ((source, project), (target, copy))
            )
            new.mkdir(parents=True, exist_ok=True)
            if (old / "memory").is_dir():
                shutil.copytree(old / "memory", new / "memory", dirs_exist_ok=True)
    (target / ".config/memtui").mkdir(parents=True)
    (target / ".config/memtui/config.toml").write_text('roots = ["~/work"]\n')


def _symlinks(folder, names):
    """Return those to leave out, since a change could reach the original through them."""
    return [name for name in names if os.path.islink(os.path.join(folder, name))]


def _link_unless_text(source, target):
    """A benchmark changes only Markdown files, so the others can be shared with the original."""
    try:
        (shutil.copy2 if source.endswith(".md") else os.link)(source, target)
    except OSError:
        shutil.copy2(source, target)


def options(description, *flags):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sizes", nargs="*", type=int, help="memories in a generated home, or copies of --home")
    parser.add_argument("--home", type=Path, help="a home folder to copy; it is not changed")
    for flag in flags:
        parser.add_argument(flag, action="store_true")
    return parser.parse_args()


def homes(chosen):
    """Yield a new `Home` for each size."""
    for size in chosen.sizes or ((1, 10) if chosen.home else (2000, 20_000)):
        with tempfile.TemporaryDirectory() as scratch:
            (path := Path(scratch).resolve() / "home").mkdir()
            if chosen.home:
                copy_home(chosen.home.resolve(), path, size)
            else:
                make_home(path, size, seed=random.randrange(10**6))
            yield Home(path)
