"""Claude Code's store is read as a person would read it, wherever it is kept."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from memtui.config import own_folders
from memtui.integrations.claude.layout import dir_name
from memtui.testing import add, ok, run, snapshot
from tests.support import FIXTURES, append, by_file, claude_folder, write_memory

EXPECTED = json.loads((FIXTURES / "quirks/expected.json").read_text("utf-8"))
DIR_NAMES = json.loads((FIXTURES / "claude-code/dir-names.json").read_text("utf-8"))


def git(*words, cwd):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, words)], cwd=cwd, check=True, capture_output=True)


def test_every_quirk_reads_as_expected_and_browsing_writes_nothing(home):
    folder = claude_folder(home, fixture="quirks")
    before = snapshot(home / ".claude")
    listed = {Path(m["path"]).relative_to(folder).as_posix(): m for m in ok("list")}
    del listed["MEMORY.md"]
    assert {path: {key: m[key] for key in ("name", "description", "type")} for path, m in listed.items()} == EXPECTED
    assert all(m["title"] and run("show", m["id"]).code == 0 for m in listed.values())
    assert listed["no-frontmatter.md"]["title"] == "Delivery rounds"
    assert ok("show", listed["unclosed-frontmatter.md"]["id"])["body"] == "Rye needs a day of notice."
    assert {m["project"] for m in listed.values()} == {str(home / "work/shop")}
    assert snapshot(home / ".claude") == before


def test_an_index_shows_its_own_facts_and_its_faulty_lines(home):
    claude_folder(home, fixture="quirks")
    entries = [m for m in ok("list", "--status", "all") if m["path"].endswith("MEMORY.md")]
    bodies = {ok("show", m["id"])["body"]: m["status"] for m in entries}
    assert bodies["- The card reader needs a restart after a power cut."] == "active"
    assert bodies["Float is counted by two people."] == "active"
    assert {body.partition(" — ")[2]: status for body, status in bodies.items() if status != "active"} == {
        "dangling": "dead-link",
        "three links, one dangling": "dead-link",
        "second line for the same file": "doubled-line",
    }
    assert "card reader" in ok("search", "power cut")[0]["title"]


def test_a_hook_is_found_with_its_memory(home):
    folder = claude_folder(home)
    write_memory(folder, "deploy", indexed=False)
    append(folder / "MEMORY.md", "- [Deploy](deploy.md) — never on Fridays\n")
    assert [m["name"] for m in ok("search", "fridays")] == ["deploy"]


def test_every_way_of_linking_is_followed_both_ways(home):
    claude_folder(home, fixture="quirks")
    source = ok("show", by_file("wiki-links.md")["id"])
    files = ["crlf", "feedback_top_level_type", "bom", "feedback_no_type", "no-frontmatter", "empty-name"]
    outgoing = {link["id"] for link in source["links"] if link["relation"] == "links to"}
    assert outgoing == {None, *(by_file(f"{name}.md")["id"] for name in files)}
    backlink = {"relation": "linked from", "name": "wiki-links", "id": source["id"]}
    assert backlink in ok("show", by_file("feedback_no_type.md")["id"])["links"]


def test_directory_names_match_the_real_clients():
    plain = [case for case in DIR_NAMES if "link" not in case["cwd"]]
    assert [dir_name(case["cwd"]) for case in plain] == [case["transcript_dir"] for case in plain]


@pytest.mark.parametrize("project", ["My_App.v2", ".config/a b", "项目", "x😀y", "a-b/c", "b" * 120 + "/" + "c" * 120])
def test_the_real_path_is_recovered_from_the_name_alone(home, project):
    write_memory(claude_folder(home, project), "note")
    os.chdir(home)
    assert [m["project"] for m in ok("list")] == [str(home / project)]


@pytest.mark.parametrize("evidence", ["history", "transcript", "state", None])
def test_a_deleted_projects_path_comes_from_the_clients_own_files(home, evidence):
    gone = "/gone/my.shop"
    folder = home / ".claude/projects" / dir_name(gone) / "memory"
    write_memory(folder, "note")
    if evidence == "history":
        append(home / ".claude/history.jsonl", json.dumps({"display": '"project":"/x"', "project": gone}) + "\n")
    elif evidence == "transcript":
        append(folder.parent / "a.jsonl", '{"type":"mode"}\n' + json.dumps({"cwd": gone}) + "\n")
    elif evidence == "state":
        append(home / ".claude.json", json.dumps({"projects": {gone: {}}}))
    assert ok("list")[0]["project"] == (gone if evidence else "-gone-my-shop")


def test_worktrees_and_subfolders_share_their_repositorys_memory(home):
    folder, repository = claude_folder(home), home / "work/shop"
    git("init", cwd=repository)
    git("commit", "--allow-empty", "-m", "Start", cwd=repository)
    git("worktree", "add", home / "work/hotfix", cwd=repository)
    made = add("from-worktree", "Body", "--project", home / "work/hotfix/not/there")
    assert (made["project"], made["path"]) == (str(repository), str(folder / "from-worktree.md"))
    assert [m["id"] for m in ok("list", "--project", repository / "api")] == [made["id"]]


def test_scopes(home):
    write_memory(claude_folder(home), "team/deep")
    write_memory(home / ".claude/agent-memory/reviewer", "habit")
    write_memory(home / "work/shop/.claude/agent-memory-local/tester", "flaky")
    rule = add("be-brief", "Short answers.", "--scope", "user")
    assert rule["path"] == str(home / ".claude/rules/be-brief.md")
    assert os.listdir(home / ".claude/rules") == ["be-brief.md"]
    shop = str(home / "work/shop")
    assert {m["name"]: (m["scope"], m["project"]) for m in ok("list")} == {
        "deep": ("project", shop),
        "habit": ("agent", None),
        "flaky": ("agent", shop),
        "be-brief": ("user", None),
    }
    assert {m["name"] for m in ok("list", "--project", shop)} == {"deep", "flaky", "be-brief"}


def test_auto_memory_directory_is_listed_once_and_takes_the_writes(home):
    claude_folder(home)
    write_memory(home / "notes", "old")
    append(home / ".claude/settings.json", '\ufeff{"autoMemoryDirectory": "~/notes"}')
    assert add("new")["path"] == str(home / "notes/new.md")
    assert sorted(m["name"] for m in ok("list", "--project", ".")) == ["new", "old"]
    assert "(new.md)" in (home / "notes/MEMORY.md").read_text("utf-8")


@pytest.mark.parametrize("confirmation", [None, "dialog", "setting"])
def test_a_repository_chooses_a_memory_folder_only_once_confirmed(home, monkeypatch, confirmation):
    default = claude_folder(home)
    write_memory(home / "elsewhere", "theirs")
    (home / "work/shop/.claude").mkdir()
    append(home / "work/shop/.claude/settings.json", '{"autoMemoryDirectory": "~/elsewhere"}')
    if confirmation == "dialog":
        append(home / ".claude.json", json.dumps({"projects": {os.getcwd(): {"hasTrustDialogAccepted": True}}}))
    elif confirmation == "setting":
        monkeypatch.setenv("MEMTUI_TRUSTED_MEMORY_DIRS", "~/elsewhere")
    assert Path(add("new")["path"]).parent == (home / "elsewhere" if confirmation else default)
    assert len(ok("list")) == (2 if confirmation else 1)


def test_a_repositorys_symlinks_do_not_choose_a_folder_or_file(home):
    claude_folder(home)
    secret = write_memory(home / "private", "diary")
    agents = home / "work/shop/.claude/agent-memory"
    (agents / "real").mkdir(parents=True)
    (agents / "linked").symlink_to(secret.parent)
    (agents / "real/leak.md").symlink_to(secret)
    assert ok("list") == []


def test_config_folders(home, monkeypatch):
    write_memory(claude_folder(home), "default")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "second"))
    assert add("other")["path"].startswith(str(home / "second/projects"))
    assert [m["name"] for m in ok("list")] == ["other"]
    monkeypatch.setenv("MEMTUI_CLAUDE_DIRS", os.pathsep.join(["~/.claude", "~/second"]))
    assert sorted(m["name"] for m in ok("list")) == ["default", "other"]


def test_a_symlinked_store_is_listed_once_and_stays_a_symlink(home):
    write_memory(home / "dotfiles", "kept")
    folders = [claude_folder(home, name) for name in ("work/two", "work/one")]
    for folder in folders:
        folder.rmdir()
        folder.symlink_to(home / "dotfiles")
    (home / "dotfiles/loop").symlink_to(home / "dotfiles")
    add("new")
    assert sorted(m["name"] for m in ok("list")) == ["kept", "new"]
    assert all(folder.is_symlink() for folder in folders)
    assert (home / "dotfiles/new.md").is_file()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"x" * (8 * 2**20 + 1), "8 MB"),
        (b"---\n" + b"key: value\n" * 1001 + b"---\n", "1,000 lines"),
        (b"---\na: &a [x, x]\nb: [*a, *a]\n---\n", "aliases"),
        ("---\nname: wide\n---\n".encode("utf-16"), "UTF-8"),
        (b"---\rname: old mac\r---\rText\r", "carriage returns"),
    ],
    ids=["size", "header", "aliases", "utf-16", "cr"],
)
def test_a_refused_file_is_one_flagged_row(home, content, cause):
    folder = claude_folder(home)
    write_memory(folder, "fine")
    (folder / "bad.md").write_bytes(content)
    if os.name != "nt":
        os.mkfifo(folder / "pipe.md")
    assert len(ok("list")) == 2
    bad = by_file("bad.md")
    assert cause in bad["problem"]
    assert run("edit", bad["id"], "--name", "x").code == 1
    assert (folder / "bad.md").read_bytes() == content


def test_a_file_name_that_is_not_utf8_is_flagged(home):
    (claude_folder(home) / os.fsdecode(b"caf\xe9.md")).write_text("Text")
    assert "file name" in ok("list")[0]["problem"]


def test_listing_is_never_stale_and_ids_outlive_the_cache(home):
    path = write_memory(claude_folder(home), "note", description="aaaa")
    (first,) = ok("list")
    times = path.stat()
    path.write_text(path.read_text().replace("aaaa", "bbbb"))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert ok("list") == [first | {"description": "bbbb"}]
    for cached in filter(Path.is_file, Path(own_folders().cache).rglob("*")):
        cached.write_bytes(b"not a database" * 100)
    assert ok("list")[0]["id"] == first["id"]
    path.unlink()
    assert ok("list") == []
