"""Several homes that share a bare repository. A test is on one of them at a time."""

import os
import subprocess
from pathlib import Path

from memtui.integrations.claude.layout import dir_name
from memtui.testing import ok, run
from tests.support import write_memory

ORIGIN = "git@git.example:quay/ferry.git"
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
NOTHING = {"sent": [], "received": [], "conflicts": [], "held": [], "operations": []}


def git(folder, *words, stdin=None):
    who = "-c", "user.name=Test", "-c", "user.email=test@example.org"
    command = ["git", *who, "-C", str(folder), *map(str, words)]
    return subprocess.run(command, input=stdin, check=True, capture_output=True, encoding="utf-8").stdout


class Machine:
    def __init__(self, home, remote, origin=ORIGIN, project="ferry"):
        self.home, self.remote = home, remote
        self.project = self.clone(project, origin)
        self.folder = self.folder_of(self.project)

    def clone(self, name, origin):
        project = self.home / f"src-{self.home.name}" / name
        project.mkdir(parents=True)
        if origin:
            git(project, "init", "-q", "--template=")
            git(project, "config", "remote.origin.url", origin)
        return project

    def folder_of(self, project):
        return self.home / ".claude/projects" / dir_name(str(project)) / "memory"

    def enter(self):
        """The `home` fixture puts the variables and the working folder back."""
        os.environ.update(HOME=str(self.home), USERPROFILE=str(self.home))
        if os.name == "nt":
            os.environ["MEMTUI_HOME"] = str(self.home / "memtui")
        os.chdir(self.project)
        return self

    def ok(self, *words, **more):
        self.enter()
        return ok(*words, **more)

    def run(self, *words, **more):
        self.enter()
        return run(*words, **more)

    def sync(self):
        return self.ok("sync", "--remote", self.remote)

    def write(self, name, body=None, **more):
        return write_memory(self.folder, name, body or f"All about {name}.", **more)

    def replace(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))

    def text(self, name):
        return (self.folder / name).read_text()

    def files(self, folder=None):
        folder = folder or self.folder
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    def id_of(self, name):
        (found,) = [m["id"] for m in self.ok("list", "--status", "all") if Path(m["path"]).stem == name]
        return found

    def trash(self):
        return sorted(memory["title"] for memory in self.ok("trash"))

    def waiting(self, kind):
        return [proposal for proposal in self.ok("review") if proposal["kind"] == kind]

    def configure(self, **settings):
        from memtui.config import own_folders, save_setting

        self.enter()
        for key, value in settings.items():
            save_setting(own_folders(), key, value)


def bare(path):
    path.mkdir()
    git(path, "init", "-q", "--bare", "--template=")
    return path


def everything_in(remote):
    """All of its history, as text."""
    return git(remote, "log", "--all", "-p", "--text")


def push_files(remote, files):
    """Commit to the remote as another program might. A value is a text, or a mode and a text."""
    branch, tip = git(remote, "symbolic-ref", "HEAD").strip(), git(remote, "rev-parse", "HEAD").strip()
    stream = f"commit {branch}\ncommitter X <x@example.org> 1 +0000\ndata 1\nx\nfrom {tip}\n"
    for path, value in files.items():
        mode, text = value if isinstance(value, tuple) else ("100644", value)
        stream += f"M {mode} inline {path}\ndata {len(text.encode())}\n{text}\n"
    subprocess.run(["git", "-C", remote, "fast-import", "--quiet"], input=stream.encode(), check=True)


def settle(*machines):
    for machine in (*machines, *machines):
        machine.sync()
