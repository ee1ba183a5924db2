"""A purge succeeds only if the text is gone, and a removal names the files that still say it."""

import os
import subprocess
from importlib import import_module

import pytest

from memtui.testing import add, ok, run
from tests.support import append, by_file, claude_folder, write_memory

SECRET = "Zq7xvKw93hTplm"
BODY = f"The kiln's controller opens with {SECRET} each morning."
FACT = "- The glaze supplier delivers on Thursdays."


def commit(folder):
    for words in (["init"], ["add", "."], ["-c", "user.name=A", "-c", "user.email=a@example.org", "commit", "-m", "x"]):
        subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)


@pytest.fixture(params=["secret", "memory"])
def purge(request):
    def purge():
        target = ["--secret"] if request.param == "secret" else [by_file("kiln.md", "--store", "claude")["id"]]
        return run("purge", *target, "--yes", stdin=SECRET)

    return purge


@pytest.mark.parametrize("linked", ["folder", "file", "nothing"])
def test_commits_are_named_wherever_the_file_really_lies(home, purge, linked):
    folder, repository = claude_folder(home), home / (".claude" if linked == "nothing" else "dotfiles")
    real = write_memory(folder if linked == "nothing" else repository / "notes", "kiln", BODY)
    if linked == "folder":
        folder.rmdir()
        folder.symlink_to(real.parent)
    elif linked == "file":
        (folder / "kiln.md").symlink_to(real)
    commit(repository)
    ran = purge()
    assert (ran.code, f"commits or the index of {repository} (" in ran.err) == (1, True)
    assert SECRET not in ran.out + ran.err


def test_a_repository_that_never_had_it_is_no_obstacle(home, purge):
    write_memory(folder := claude_folder(home), "glaze")
    commit(folder)
    write_memory(folder, "kiln", BODY)
    assert purge().code == 0


def test_a_secret_that_is_only_in_an_old_commit_is_named(home):
    write_memory(folder := claude_folder(home), "kiln", BODY)
    commit(folder)
    write_memory(folder, "kiln")
    commit(folder)
    ran = run("purge", "--secret", "--yes", stdin=SECRET)
    assert (ran.code, "kiln.md" in ran.err) == (1, True)


@pytest.mark.parametrize(
    ("codec", "mark"), [("utf-16-le", "\ufeff"), ("utf-16-be", "\ufeff"), ("utf-16-le", ""), ("cp1252", "")]
)
@pytest.mark.parametrize("secret", [SECRET, "geheimnüß-42"])
def test_a_secret_goes_from_a_file_in_another_encoding(home, codec, mark, secret):
    text = mark + "Café: {}é\r\n"
    (path := claude_folder(home) / "kiln.md").write_bytes(text.format(secret).encode(codec))
    ok("purge", "--secret", "--yes", stdin=secret)
    assert path.read_bytes() == text.format("PURGED").encode(codec)


def test_a_secret_goes_from_a_file_that_is_too_large_to_show(home):
    (path := claude_folder(home) / "log.md").write_text("filler " * 1_200_000 + SECRET)
    ok("purge", "--secret", "--yes", stdin=SECRET)
    assert path.read_text().endswith(" PURGED")


@pytest.mark.parametrize(
    "place",
    [
        "memory/.kiln.md.swp",
        "memory/.stversions/kiln~1.md",
        "memory/kiln.txt",
        "memory-archive/mine/kiln.md",
        "../../file-history/1/kiln@v1",
    ],
)
@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_backup_is_named(home, purge, place, codec):
    write_memory(folder := claude_folder(home), "kiln", BODY)
    (copy := (folder.parent / place).resolve()).parent.mkdir(parents=True, exist_ok=True)
    copy.write_text(BODY, encoding=codec)
    ran = purge()
    assert (ran.code, f"{copy} still holds it" in ran.err) == (1, True)


def test_a_backup_beside_the_file_behind_a_symlink_is_named(home, purge):
    real = write_memory(home / "dotfiles", "kiln", BODY)
    (claude_folder(home) / "kiln.md").symlink_to(real)
    real.with_name("kiln.md~").write_text(BODY)
    ran = purge()
    assert (ran.code, "kiln.md~ still holds it" in ran.err) == (1, True)


def test_another_name_of_a_purged_file_is_told_of(home):
    (home / "other.md").hardlink_to(write_memory(claude_folder(home), "kiln", BODY))
    ran = run("purge", by_file("kiln.md")["id"], "--yes")
    assert (ran.code, "Another hard link" in ran.err) == (1, True)


def test_hubs_second_indexes_and_conflict_copies_are_cleaned_or_named(home):
    path = write_memory(folder := claude_folder(home), "kiln", BODY)
    copy = folder / "kiln.sync-conflict-20270101-101010-ABC.md"
    copy.write_bytes(path.read_bytes())
    hub = write_memory(folder, "hub", "Ask about the oven's code, which [[kiln]] has.")
    append(second := folder / "MEMORY-old.md", "- [kiln](kiln.md) — the oven's code\n")
    assert set(ok("purge", by_file("kiln.md")["id"], "--yes")["also_in"]) == {str(copy), str(hub)}
    assert second.read_text() == ""


@pytest.mark.parametrize(
    ("name", "derived"),
    [
        ("codex", ".codex/memories/memory_summary.md"),
        ("memsearch", "**/shop/.memsearch/PROJECT.md"),
        ("harnmem", ".harnmem/digests/shop-*/state.md"),
    ],
)
def test_a_derived_file_that_still_says_a_removed_fact_is_named(home, name, derived):
    store = import_module(f"tests.stores.homes.{name}").prepare(home)
    os.chdir(store.project)
    made = add("Field notes", f"{FACT}\n- Aprons hang by the door.", "--store", name, kind=store.type)
    append(path := next(home.glob(derived)), "\n- Thursdays are when the supplier of glaze comes.\n")
    body = ok("show", made["id"])["body"]

    def notes(old, new):
        return run("edit", made["id"], "--body-file", "-", "--dry-run", stdin=body.replace(old, new)).err

    assert str(path) in notes("Thursdays", "Mondays")
    assert str(path) not in notes("door", "sink") + notes("delivers", "always delivers")
    assert str(path) in run("rm", made["id"]).err
