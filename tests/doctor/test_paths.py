"""Paths that git took away after a memory named them."""

import os
import shutil
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.doctor.checks.stale_paths import mentioned
from memtui.memory import Memory
from memtui.testing import ok, run, snapshot
from tests.doctor.support import accept, codes, findings, only
from tests.support import append, claude_folder, write_memory

needs_sh = pytest.mark.skipif(sys.platform == "win32", reason="runs shell scripts")
CODE = "".join(f"rate_{number} = {number}\n" for number in range(40))


def noon(day):
    return int(datetime(2025, 3, day, 12, tzinfo=UTC).timestamp())


class Shop:
    """A repository that has had src/tax.py since 1 March, and whose memories are written on the 10th."""

    def __init__(self, home):
        self.memories, self.root = claude_folder(home), home / "work/shop"
        self.git("init", "--initial-branch=main")
        self.write("src/main.py", "start()\n")
        self.write("src/tax.py")
        self.commit(1)

    def git(self, *words, day=1, stdin=None):
        env = dict(os.environ)
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "A", f"GIT_{role}_EMAIL": "a@example.com"}
            env[f"GIT_{role}_DATE"] = f"{noon(day)} +0000"
        options = {"cwd": self.root, "env": env, "input": stdin, "capture_output": True, "text": True}
        return subprocess.run(["git", *words], check=True, **options).stdout.strip()

    def write(self, path, text=CODE):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def commit(self, day, subject="Work"):
        self.git("add", "--all")
        self.git("commit", "-m", subject, day=day)
        return self.git("rev-parse", "HEAD")

    def remove(self, path="src/tax.py", day=20):
        (self.root / path).unlink()
        return self.commit(day, "Drop the tax table")

    def move(self, old, new, day=20):
        """With an edit, so that git needs both contents to see the rename."""
        self.write(new, (self.root / old).read_text() + "one_more = 1\n")
        return self.remove(old, day)

    def remember(self, body="Rates are in `src/tax.py:12`.", name="tax", folder=None, **header):
        path = write_memory(folder or self.memories, name, body, **header)
        os.utime(path, (noon(10), noon(10)))
        return path

    def object_file(self, name):
        sha = self.git("rev-parse", name)
        (path := self.root / ".git/objects" / sha[:2] / sha[2:]).chmod(0o600)
        return path


@pytest.fixture
def shop(home):
    return Shop(home)


def test_a_removal_is_cited_and_a_namesake_is_not_offered(shop):
    shop.remember()
    shop.write("lib/tax.py", "unrelated()\n")
    sha = shop.remove()
    found = only("stale-path")
    assert found["evidence"] == [f"'src/tax.py' was removed: commit {sha[:8]} of 2025-03-20, 'Drop the tax table'."]
    assert found["fix"] is None and found["advice"]


def test_renames_are_followed_to_the_file_of_today(shop):
    text = "See `./{0}:12` or [it](../../{0}), not vendor/src/tax.py or src/tax.py.orig."
    memory = shop.remember(text.format("src/tax.py"))
    first = shop.move("src/tax.py", "src/vat.py")
    shop.move("src/vat.py", "src/billing/vat.py", day=21)
    assert first[:8] in only("stale-path")["evidence"][0]
    assert codes("--fix") == ["stale-path"] and accept("stale-path") == []
    assert text.format("src/billing/vat.py") in memory.read_text()


@pytest.mark.parametrize("back", [False, True])
def test_renames_that_lead_nowhere_offer_nothing(shop, back):
    shop.remember()
    shop.move("src/tax.py", "src/vat.py")
    if back:
        shop.move("src/vat.py", "src/tax.py", day=21)
    shop.remove("src/tax.py" if back else "src/vat.py", day=22)
    assert only("stale-path")["fix"] is None


def test_a_memory_has_one_finding_and_a_further_path_outlives_its_dismissal(shop):
    shop.remember("Rates are in src/tax.py, which src/main.py loads.")
    shop.remove()
    assert codes("--dismiss", only("stale-path")["id"]) == []
    shop.remove("src/main.py", day=21)
    assert len(only("stale-path")["evidence"]) == 2


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("src/a.py", "Never edit src/a.py."),
        ("src/a.py", "税率在src/a.py里。"),
        ("src/a.py", "Read [the rates](src/a.py#L3)."),
        ("src/a.py", "- The fax module was removed.\n- Rates: **src/a.py**"),
        ("legacy/old.py", "Rates are in legacy/old.py."),
        ("app/(shop)/[id]/page.tsx", "Start from `app/(shop)/[id]/page.tsx`."),
    ],
)
def test_ways_to_name_a_file(shop, path, body):
    shop.write(path, "other()\n")
    shop.commit(2)
    shop.remember(body)
    shop.remove(path)
    assert path in only("stale-path")["message"]


@pytest.mark.parametrize(
    "memory",
    [
        {"body": "Rates are in src/never-tracked.py."},
        {"body": "See ../other/src/tax.py, ~/src/tax.py and https://example.com/src/tax.py."},
        {"body": "~~Rates are in src/tax.py.~~"},
        {"body": "We dropped the table\nin src/tax.py."},
        {"body": "Rates are in src/tax.py.\n\nUpdate: src/tax.py is gone."},
        {"body": "Round last.\n\n**Why:** src/tax.py lost a cent."},
        {"body": "On 2025-03-02, src/tax.py lost a cent."},
        {"body": "For src/tax.py, I wrote a table."},
        {"body": "Früher stand das in src/tax.py."},
        {"body": "Було: src/tax.py."},
        {"body": "src/tax.py 已删除"},
        {"name": "session_2025-03-10_rates"},
        {"description": "Rate lookup shipped"},
    ],
    ids=str,
)
def test_history_and_other_peoples_files_need_no_correction(shop, memory):
    shop.remember(**memory)
    shop.remove()
    assert codes() == []


def test_a_rule_is_no_log_whatever_it_is_called(shop):
    shop.remember(name="rates-2025-03-10", description="Check rates before work is done", kind="feedback")
    shop.remove()
    assert codes() == ["stale-path"]


def test_a_removal_before_the_memory_does_not_count_even_if_rebased(shop):
    shop.remember()
    shop.remove(day=5)
    shop.git("commit", "--amend", "--no-edit", day=20)
    assert codes() == []


def test_a_recorded_date_outranks_the_mtime(shop):
    memory = shop.remember()
    shop.remove()
    memory.write_text(memory.read_text().replace("  type:", "  modified: 2025-03-10T12:00:00Z\n  type:"))
    assert codes() == ["stale-path"]


def test_a_committed_memory_is_as_old_as_its_commit_until_it_is_edited(shop):
    memory = shop.remember(folder=shop.root / ".claude/agent-memory/reviewer")
    shop.commit(10)
    shop.remove()
    memory.touch()
    assert "stale-path" in codes("--project", shop.root)
    append(memory, "Checked again.\n")
    assert "stale-path" not in codes("--project", shop.root)


def test_a_file_that_is_back_in_the_work_tree_or_in_head_is_not_gone(shop):
    shop.remember()
    shop.remove()
    shop.write("src/tax.py")
    assert codes() == []
    shop.commit(21)
    (shop.root / "src/tax.py").unlink()
    assert codes() == []


@pytest.mark.parametrize("path", ["conf/local.toml", "data/rates.csv"])
def test_ignored_files_and_data_may_be_on_another_disk(shop, path):
    shop.write(path, "x\n")
    shop.commit(2)
    shop.remember(f"Rates are in {path}.")
    shop.write(".gitignore", "conf/\n")
    shop.remove(path)
    assert codes() == []


@pytest.mark.parametrize("fault", ["no git", "shallow", "blob", "tree", "commit", "head"])
def test_a_history_that_cannot_be_read_gives_no_finding_and_no_error(shop, monkeypatch, fault):
    shop.remember()
    shop.move("src/tax.py", "src/vat.py")
    if fault == "no git":
        monkeypatch.setenv("PATH", str(shop.root / "src"))
    elif fault == "shallow":
        shop.write(".git/shallow", shop.git("rev-parse", "HEAD~") + "\n")
    elif fault == "head":
        shop.write(".git/HEAD", "nonsense")
    elif fault == "blob":
        shop.object_file("HEAD~:src/tax.py").unlink()
    else:
        shop.object_file("HEAD~:src" if fault == "tree" else "HEAD~").write_text("nonsense")
    ran = run("doctor", "--json")
    assert (ran.code, ran.out.strip(), ran.err) == (0, "[]", "")


def wrap_git(home, monkeypatch, first):
    """Put a git on the PATH that runs this shell line before the real one."""
    (wrapper := home / "bin/git").parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\n{first}\nexec "{shutil.which("git")}" "$@"\n')
    wrapper.chmod(0o700)
    monkeypatch.setenv("PATH", f"{wrapper.parent}{os.pathsep}{os.environ['PATH']}")


@needs_sh
@pytest.mark.parametrize("first", ["export GIT_TEST_ASSUME_DIFFERENT_OWNER=1", "while :; do :; done"])
def test_a_git_that_refuses_or_hangs_gives_no_finding(shop, home, monkeypatch, first):
    shop.remember()
    shop.remove()
    wrap_git(home, monkeypatch, first)
    monkeypatch.setattr("memtui.git.TIMEOUT_SECONDS", 0.5)
    assert codes() == []


@needs_sh
def test_git_runs_only_for_a_missing_path_and_reads_each_history_once(shop, home, monkeypatch):
    shop.remember()
    wrap_git(home, monkeypatch, f'echo "$@" >> "{home}/calls"')
    assert codes() == [] and not (home / "calls").exists()
    shop.remove()
    assert findings() == findings() != []
    assert (home / "calls").read_text().count("rev-list") == 1
    (cached,) = Path(own_folders().cache).glob("removals-*")
    assert cached.stat().st_mode & 0o077 == 0
    for damage in ("", "[1]", cached.read_text()[:-9]):
        cached.write_text(damage)
        assert codes() == ["stale-path"]


def test_inherited_variables_and_replace_refs_do_not_redirect_git(shop, home, monkeypatch):
    shop.remember()
    shop.remove()
    shop.git("replace", "--graft", "HEAD")
    for name in ("GIT_DIR", "GIT_WORK_TREE", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_TRACE"):
        monkeypatch.setenv(name, str(home / "elsewhere"))
    assert codes() == ["stale-path"] and not (home / "elsewhere").exists()


@pytest.fixture
def program(home):
    """A program that leaves the file `ran` beside itself."""
    (path := home / "program").write_text(f'#!/bin/sh\necho "$@" >> "{home}/ran"\n')
    path.chmod(0o700)
    return path


@needs_sh
def test_no_setting_makes_git_run_a_program_or_write(shop, home, program):
    shop.remember("See src/tax.py and round_cents.", folder=shop.root / ".claude/agent-memory/reviewer")
    shop.write("src/main.py", "def round_cents(): ...\n")
    shop.commit(10)
    shop.write("src/main.py", "start()\n")
    shop.move("src/tax.py", "src/vat.py")
    signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n x\n -----END PGP SIGNATURE-----\n\n"
    signed = shop.git("cat-file", "commit", "HEAD").replace("\n\n", signature)
    shop.git("update-ref", "HEAD", shop.git("hash-object", "-w", "-t", "commit", "--stdin", stdin=signed))
    shop.write(".git/info/attributes", "* diff=x filter=x\n")
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc"):
        shutil.copy(program, shop.root / ".git/hooks" / hook)
    runners = (
        "core.fsmonitor core.pager pager.diff-tree diff.external diff.x.command diff.x.textconv gpg.program "
        "filter.x.clean filter.x.smudge filter.x.process core.alternateRefsCommand"
    )
    settings = dict.fromkeys(runners.split(), str(program))
    settings |= {f"alias.{name}": f"!{program}" for name in ("rev-parse", "diff-tree", "cat-file", "check-ignore")}
    settings |= {"log.showSignature": "true", "format.pretty": "%G?", "i18n.logOutputEncoding": "UTF-16"}
    settings |= {"diff.x.cachetextconv": "true", "diff.noprefix": "true", "color.ui": "always"}
    for name, value in settings.items():
        shop.git("config", name, value)
    before = snapshot(shop.root)
    ok("list", "--project", shop.root)
    assert only("stale-code")["fix"] and len(only("stale-code")["evidence"]) == 2
    assert not (home / "ran").exists() and snapshot(shop.root) == before
    shop.git("log", "-1", "--encoding=UTF-8")
    assert (home / "ran").exists()


@needs_sh
@pytest.mark.parametrize("first", ["", "unset GIT_NO_LAZY_FETCH"], ids=["new git", "older git"])
def test_a_partial_clone_fetches_nothing(shop, home, monkeypatch, program, first):
    shop.remember()
    shop.remember("Start from rate_12.", name="rate")
    shop.move("src/tax.py", "src/vat.py")
    shop.object_file("HEAD~:src/tax.py").unlink()
    shop.git("config", "remote.origin.url", f"ext::{program}")
    shop.git("config", "remote.origin.promisor", "true")
    shop.git("config", "protocol.ext.allow", "always")
    wrap_git(home, monkeypatch, first)
    before = snapshot(shop.root)
    assert codes() == [] and not (home / "ran").exists() and snapshot(shop.root) == before
    with pytest.raises(subprocess.CalledProcessError):
        shop.git("show")
    assert (home / "ran").exists()


@pytest.mark.parametrize("unit", ["a/", "(a)/", "[a.", "a.", "](../", "\n ", " "])
def test_a_long_run_of_near_paths_takes_little_time(unit):
    start = time.process_time()
    mentioned(Memory("", "", "", "", "", None, "", 0, body=f"x/{unit * 50_000}/"))
    assert time.process_time() - start < 2
