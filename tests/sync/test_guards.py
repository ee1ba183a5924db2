"""What must not leave, what must not arrive, and remotes that fail."""

import http.server
import itertools
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from memtui.sync import repository
from memtui.testing import snapshot
from tests.support import append, write_memory
from tests.sync.machines import NOTHING, TOKEN, bare, everything_in, git, push_files, settle

FOLDER = "projects/git.example+quay+ferry/claude/memory"


def held(report):
    return {Path(each["path"]).name: each["reason"] for each in report["held"]}


def test_secrets_and_sensitive_memories_stay_here_with_their_lines(pair, remote):
    laptop, desktop = pair
    laptop.write("deploy", f"The token is {TOKEN}.")
    laptop.write("captain", "Her knee is bad.", kind="project\nsensitive: true")
    append(laptop.folder / "MEMORY.md", f"- Log in with {TOKEN}\n- The ramp sticks.\n")
    laptop.ok("pin", laptop.id_of("captain"))
    assert set(held(laptop.sync())) == {"deploy.md", "captain.md", "MEMORY.md"}
    desktop.write("dock")
    settle(desktop, laptop)
    history = everything_in(remote)
    assert not any(words in history for words in (TOKEN, "deploy", "captain", "knee")) and "ramp sticks" in history
    assert all(words in laptop.text("MEMORY.md") for words in ("(deploy.md)", "(captain.md)", TOKEN, "(dock.md)"))
    assert laptop.sync()["sent"] == []
    laptop.replace("deploy.md", TOKEN, "in the safe")
    settle(laptop, desktop)
    assert "in the safe" in desktop.text("deploy.md") and "(deploy.md)" in desktop.text("MEMORY.md")


def test_a_memory_that_gains_a_secret_is_not_removed_elsewhere_nor_quoted_in_a_conflict(pair, remote):
    laptop, desktop = pair
    laptop.replace("tides.md", "Second about tides", TOKEN)
    laptop.replace("MEMORY.md", "(tides.md) — see there", "(tides.md) — private words")
    desktop.replace("tides.md", "Second about tides", "High at one")
    desktop.replace("MEMORY.md", "(tides.md) — see there", "(tides.md) — at one")
    before = desktop.files()
    settle(desktop, laptop)
    assert desktop.files() == before and TOKEN in laptop.text("tides.md")
    assert TOKEN not in everything_in(remote) and "private words" not in everything_in(remote)


def test_what_only_looks_like_a_secret_can_be_let_go_but_not_the_next_one(pair):
    laptop, desktop = pair
    path = laptop.write("sample", f"The manual's example is {TOKEN}.")
    assert "--allow FILE" in laptop.run("sync").out
    assert not laptop.ok("sync", "--allow", path)["held"]
    desktop.sync()
    append(desktop.folder / "sample.md", "It is on page 3.\n")
    assert len(desktop.sync()["sent"]) == 1
    append(path, f"Ours is {TOKEN[:-4]}Zz9x.\n")
    assert set(held(laptop.sync())) == {"sample.md"}


def test_an_excluded_project_is_neither_sent_nor_received(pair, remote):
    laptop, desktop = pair
    laptop.configure(exclude=[str(laptop.project)])
    laptop.write("payroll")
    desktop.write("dock")
    desktop.sync()
    report = laptop.sync()
    assert held(report) == {"memory": "its project is excluded"} and not report["received"]
    assert "payroll" not in everything_in(remote)


def test_conflict_debris_and_symlinks_are_not_sent(pair, remote):
    laptop, _ = pair
    (laptop.home / "private.md").write_text("Not a memory.")
    (laptop.folder / "link.md").symlink_to(laptop.home / "private.md")
    (laptop.folder / "wide.md").write_bytes(TOKEN.encode("utf-16"))
    append(laptop.folder / "crew.md", "<<<<<<< HEAD\nOne.\n=======\nTwo.\n>>>>>>> other\n")
    shutil.copy(laptop.folder / "fuel.md", laptop.folder / "fuel.sync-conflict-20260101-101010-ABCDEFG.md")
    report = laptop.sync()
    assert report["sent"] == [] and len(report["held"]) == 4


def test_purge_says_that_the_remote_holds_a_copy_and_removes_ours(pair):
    laptop, _ = pair
    laptop.write("unsent", "A sentence that never left this machine at all.")
    assert laptop.ok("purge", laptop.id_of("unsent"), "--yes")["complete"]
    said = laptop.run("purge", "--secret", "--yes", stdin="Second about crew")
    assert "history of the remote" in said.out + said.err and "crew.md" in said.out + said.err
    assert not list(laptop.home.rglob(repository.COPY))
    assert [Path(each["path"]).name for each in laptop.sync()["sent"]] == ["crew.md"]


def test_what_arrives_cannot_leave_its_store_or_be_a_link_or_too_large(pair, remote, home):
    _, desktop = pair
    (home.parent / "outside").mkdir()
    (desktop.folder / "linked").symlink_to(home.parent / "outside")
    (desktop.folder / "notes.txt").write_text("In the way.")
    bad = {
        "../../escape.md": "x",
        "..\\escape.md": "x",
        ".git/hooks/x.md": "x",
        ".archive/../../x.md": "x",
        ".archive/undated/x.md": "x",
        "linked/x.md": "x",
        "notes.txt/x.md": "x",
        "settings.json": "{}",
        "bell\a.md": "x",
        "n" * 300 + ".md": "x",
        "link.md": ("120000", "/etc/passwd"),
        "tides.md": ("120000", "fares.md"),
        "large.md": "x" * (8 * 1024 * 1024 + 1),
        "marked.md": "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n",
    }
    records = (
        '["pin"]\n[]\n{\n["conflict", "../../x.md", "a", "b"]\n["expires", "fuel.md", "", "soon"]\n["new", "kind"]\n'
    )
    files = {f"{FOLDER}/{name}": value for name, value in {**bad, ".records": records, ".modified": "x\n-1 a"}.items()}
    elsewhere = ("user/claude/agent-memory../x.md", "user/claude/../x.md", "user/instructions/claude/settings.json")
    push_files(remote, files | dict.fromkeys((*elsewhere, "user/nothing/memory/x.md", "README.md"), "x"))
    before = snapshot(desktop.home / ".claude")
    report = desktop.sync()
    assert report["received"] == report["sent"] == [] and len(report["held"]) == len(bad) + 1
    assert snapshot(desktop.home / ".claude") == before and not any((home.parent / "outside").iterdir())
    assert desktop.ok("review") == []


def test_a_newer_format_is_refused(pair, remote):
    push_files(remote, {"memtui.json": '{"format": 2}'})
    assert "newer memtui" in pair[0].run("sync").err


def test_a_rewritten_remote_removes_nothing(pair, remote):
    laptop, desktop = pair
    first = git(remote, "rev-parse", "HEAD").strip()
    laptop.write("dock")
    settle(laptop, desktop)
    before = desktop.files()
    git(remote, "update-ref", "HEAD", first)
    assert "not the one that this machine last saw" in desktop.run("sync").err
    git(remote, "update-ref", "-d", "HEAD")
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() == before and laptop.sync() == NOTHING and "dock" in everything_in(remote)


def test_a_lost_remote_and_a_rejected_push_leave_both_sides_whole(pair, remote):
    laptop, desktop = pair
    laptop.write("dock")
    desktop.write("deck")
    desktop.sync()
    remote.rename(away := remote.with_name("away"))
    assert "Cannot read" in laptop.run("sync").err and "failed just now: Cannot read" in laptop.run("status").out
    away.rename(remote)
    (hook := remote / "hooks/pre-receive").parent.mkdir()
    hook.write_text("#!/bin/sh\necho The branch is locked. >&2\nexit 1\n")
    hook.chmod(0o755)
    failed = laptop.run("sync")
    assert failed.code == 1 and "The branch is locked." in failed.err and "deck.md" in laptop.files()
    hook.unlink()
    settle(laptop, desktop)
    assert laptop.files() == desktop.files() and len(laptop.files()) == 11


def test_another_machine_may_push_first(pair, monkeypatch):
    laptop, desktop = pair
    laptop.write("dock")
    desktop.write("deck")
    push = repository.Remote.push

    def overtaken(self, commit):
        monkeypatch.setattr(repository.Remote, "push", push)
        desktop.sync()
        laptop.enter()
        push(self, commit)

    monkeypatch.setattr(repository.Remote, "push", overtaken)
    assert len(laptop.sync()["sent"]) == 2
    desktop.sync()
    assert laptop.files() == desktop.files() and laptop.text("MEMORY.md").count("\n") == 10


def test_a_damaged_copy_of_the_remote_is_made_again(pair):
    laptop, desktop = pair
    desktop.write("dock")
    desktop.sync()
    (copy,) = laptop.home.rglob(repository.COPY)
    repository.remove_copy(copy / "objects")
    assert len(laptop.sync()["received"]) == 2


@pytest.mark.skipif(os.name == "nt", reason="forks")
def test_a_kill_at_every_step_loses_and_doubles_nothing(pair, killed, home):
    laptop, desktop = pair
    append(laptop.folder / "tides.md", "From the laptop.\n")
    laptop.ok("rm", laptop.id_of("crew"))
    laptop.sync()
    append(desktop.folder / "tides.md", "From the desktop.\n")
    desktop.write("deck")
    shutil.copytree(desktop.home, saved := home.parent / "saved")
    tip = git(desktop.remote, "rev-parse", "HEAD").strip()
    for step in itertools.count(1, 2):
        desktop.enter()
        was_killed = killed(step, "sync")
        assert not desktop.ok("sync")["conflicts"], step
        assert desktop.text("tides.md").endswith("tides.\nFrom the desktop.\nFrom the laptop.\n"), step
        assert desktop.trash() == ["crew"] and git(desktop.remote, "rev-list", "--count", f"{tip}..HEAD") == "1\n"
        if not was_killed:
            break
        os.chdir(home)
        shutil.rmtree(desktop.home)
        shutil.copytree(saved, desktop.home)
        git(desktop.remote, "update-ref", "HEAD", tip)
    assert step > 10


def test_a_credential_in_the_address_is_used_once_and_never_stored_and_nothing_prompts(laptop):
    offered = []

    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            offered.append(self.headers["Authorization"])
            self.send_response(401)
            self.send_header("WWW-Authenticate", "Basic")
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        plain = laptop.run("sync", "--remote", f"http://127.0.0.1:{server.server_port}/m.git")
        assert plain.code == 1 and not any(offered)
        failed = laptop.run("sync", "--remote", f"http://me:s3cr3tword@127.0.0.1:{server.server_port}/m.git")
        server.shutdown()
    assert failed.code == 1 and any(offered) and "s3cr3tword" not in failed.err
    assert not any(b"s3cr3tword" in data for data in laptop.files(laptop.home).values())


@pytest.mark.parametrize(
    "given, plain",
    [
        ("https://token@host.example/a.git?key=x", "https://host.example/a.git"),
        ("https://me:p@s/s@host.example/a", "https://host.example/a"),
        ("ssh://git:word@host.example:22/a", "ssh://git@host.example:22/a"),
        (" git@host.example:me/a.git\n", "git@host.example:me/a.git"),
    ],
)
def test_an_address_loses_only_its_credential(given, plain):
    assert repository.Address.of(given).plain == plain


def test_an_address_is_no_option_and_a_silent_server_is_given_up(laptop, monkeypatch):
    assert laptop.run("sync", "--remote=--upload-pack=x").code == 2
    monkeypatch.setattr(repository, "PATIENCE_SECONDS", 0.3)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        failed = laptop.run("sync", "--remote", f"git://127.0.0.1:{silent.getsockname()[1]}/m.git")
    assert failed.code == 1 and "no answer" in failed.err


@pytest.mark.skipif(os.name == "nt", reason="git daemon cannot take a push there")
def test_over_git_daemon(laptop, desktop, home):
    bare(home.parent / "served.git")
    with socket.create_server(("127.0.0.1", 0)) as server:
        options = (
            "--inetd",
            "--export-all",
            "--enable=receive-pack",
            f"--base-path={home.parent}",
            "--log-destination=none",
        )

        def serve():
            while True:
                try:
                    connection = server.accept()[0]
                except OSError:
                    return
                with connection:
                    subprocess.run(["git", "daemon", *options], stdin=connection, stdout=connection, check=False)

        threading.Thread(target=serve, daemon=True).start()
        laptop.remote = desktop.remote = f"git://127.0.0.1:{server.getsockname()[1]}/served.git"
        laptop.write("tides")
        write_memory(desktop.folder, "fares")
        settle(laptop, desktop)
        server.shutdown(socket.SHUT_RDWR) if os.uname().sysname == "Linux" else None
    assert laptop.files() == desktop.files() and len(laptop.files()) == 3


def test_a_held_file_is_named_with_the_line_of_its_secret(pair):
    laptop, _ = pair
    laptop.write("deploy", f"Deploy at noon.\nThe token is {TOKEN}.")
    line = laptop.text("deploy.md").split("\n").index(f"The token is {TOKEN}.") + 1
    said = laptop.run("sync")
    assert f"deploy.md (line {line}: " in said.out + said.err and TOKEN not in said.out + said.err
