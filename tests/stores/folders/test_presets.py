"""What is particular to Copilot, memory banks, OpenClaw and basic-memory."""

import json
import os
from importlib import import_module
from pathlib import Path

import pytest

from memtui.testing import add, ok, run
from tests.doctor.support import codes
from tests.dream.helpers import MODEL, answering
from tests.stores.folders.support import adding, id_of, is_served, prepared, refused, titles, write
from tests.stores.homes import copilot
from tests.support import append


def test_copilot_shows_each_workspace_under_its_project_and_no_session_notes(home):
    copilot.prepare(home, home / "my orchard")
    storage = home / copilot.BASE / "Code - Insiders/User/workspaceStorage"
    remote = "vscode-remote://ssh-remote+barn/srv/my orchard"
    write(storage / "a/workspace.json", json.dumps({"folder": remote.replace(" ", "%20")}))
    for name in ("notes.txt", ".hidden", "below/more.md"):
        write(storage / "a/github.copilot-chat/memory-tool/memories/repo" / name, "A quokka.")
    projects = {memory["title"]: memory["project"] for memory in ok("list")}
    assert projects == {"preferences": None, "conventions": str(home / "my orchard"), "notes": remote}
    assert ok("edit", id_of("notes"), "--name", "barn notes")["path"].endswith("barn-notes.txt")
    ok("archive", id_of("barn-notes"))
    assert ok("restore", id_of("barn-notes"))[0]["path"].endswith("barn-notes.txt")
    assert "no folder of GitHub Copilot" in refused(*adding("copilot", "Never opened"))


def test_a_memory_bank_keeps_its_files_and_their_titles(home):
    bank = prepared("memory-bank", home).project / "memory-bank"
    before = {path.name: path.read_text() for path in bank.iterdir()}
    ok("edit", id_of("progress: Risks"), "--name", "Dangers")
    assert (bank / "progress.md").read_text() == before["progress.md"].replace("Risks", "Dangers")
    add("Tax", "## Why\n\nThe law.\n\n```\n# code\n```", "--store", "memory-bank", description="Tax")
    added = "\n## Tax\n**Why**\n\nThe law.\n\n```\n# code\n```\n"
    assert (bank / "activeContext.md").read_text() == before["activeContext.md"] + added
    ok("rm", *(memory["id"] for memory in ok("list")))
    assert {p.name: p.read_text().split("\n")[0] for p in bank.iterdir()} == {
        n: t.split("\n")[0] for n, t in before.items()
    }
    assert "no folder of Memory bank" in refused(*adding("memory-bank", "Elsewhere", "--project", home))


def test_what_a_memory_bank_repeats_and_logs_is_no_finding(home):
    bank = prepared("memory-bank", home).project / "memory-bank"
    entries = (f"- [2026-03-{day:02}] {'The labels were redrawn once more. ' * 20}" for day in range(1, 15))
    write(bank / "decisionLog.md", "# Decision log\n\n" + "\n\n".join(entries))
    report = ok("dream")
    assert codes() == [] and report["applied"] == report["pending"] == []


@pytest.fixture
def workspace(home):
    prepared("openclaw", home)
    return home / ".openclaw/workspace"


def test_openclaws_comments_stay_with_their_bullets(workspace):
    memory, user = workspace / "MEMORY.md", workspace / "USER.md"
    before, preferences = memory.read_text(), user.read_text()
    prices = id_of("Prices are integer cents.")
    ok("edit", prices, "--body-file", "-", stdin="Prices are pence.")
    assert memory.read_text() == before.replace("integer cents", "pence")
    ok("rm", prices, short := id_of("Prefer short answers."))
    assert "<!--" not in memory.read_text() and "active" not in user.read_text() and "8081" in memory.read_text()
    ok("restore", short)
    assert user.read_text() == preferences and not is_served("explanations")
    ok("restore", id_of("Prefer long explanations."))
    assert user.read_text() == preferences.replace("superseded", "active")


def test_what_openclaw_writes_for_itself_is_read_only_or_left_out(workspace):
    block = "\n## Light Sleep\n<!-- openclaw:dreaming:light:start -->\n- A quokka.\n\n- More.\n"
    for name in ("MEMORY.md", "memory/2027-01-03.md"):
        append(workspace / name, f"{block}<!-- openclaw:dreaming:light:end -->\n")
    append(workspace / "MEMORY.md", "\n<!-- openclaw-memory-promotion:memory:a.md:1:2 -->\n- A quokka.\n- A wombat.\n")
    for name in ("DREAMS.md", "SOUL.md", "app/README.md", "memory/imports/codex/a.md", "memory/dreaming/rem/a.md"):
        write(workspace / name, "A quokka.\n")
    found = ok("search", "quokka")
    assert sorted(Path(m["path"]).name for m in found) == ["2027-01-03.md", "DREAMS.md", "MEMORY.md", "MEMORY.md"]
    assert all("OpenClaw's own dream" in refused("rm", memory["id"]) for memory in found)
    ok("rm", id_of("A wombat."))
    assert (workspace / "MEMORY.md").read_text().endswith(":1:2 -->\n- A quokka.\n")


def test_our_dream_stays_out_while_openclaws_is_on(home, workspace, server):
    append(workspace / "MEMORY.md", "- The health check listens on port 8081.\n")
    server.answer = answering()
    assert ok("dream", "--all", *MODEL)["pending"] == [] and not server.requests
    off = {"plugins": {"entries": {"memory-core": {"config": {"dreaming": {"enabled": False}}}}}}
    write(home / ".openclaw/openclaw.json", json.dumps(off))
    assert [proposal["kind"] for proposal in ok("dream", "--all")["pending"]] == ["copy"]


def test_openclaws_workspaces_are_found_by_its_settings_and_variables(home, workspace):
    for folder in ("elsewhere", ".openclaw/workspace-work", "scout", ".openclaw-lab/workspace"):
        write(home / folder / "MEMORY.md", f"- In {folder}\n")
    agents = "{defaults: {workspace: '~/elsewhere'}, /* } */ list: [{id: \"a//b\", workspace: '~/scout',}]}"
    write(home / ".openclaw/openclaw.json", f"// Mine\n{{agents: {agents}}}")
    assert titles() == ["In .openclaw/workspace-work", "In elsewhere", "In scout"]
    os.environ["OPENCLAW_PROFILE"] = "lab"
    assert titles() == ["In .openclaw-lab/workspace"]


def test_basic_memory_keeps_a_permalink_and_follows_a_title(home):
    prepared("basic-memory", home)
    old = (home / "basic-memory/stock/Rootstocks.md").read_text()
    ok("edit", id_of("Rootstocks"), "--name", "Roots: dwarfing")
    new = home / "basic-memory/stock/Roots dwarfing.md"
    assert new.read_text() == old.replace("title: Rootstocks", 'title: "Roots: dwarfing"')
    assert "- needs [[Roots: dwarfing]]" in (home / "basic-memory/Grafting.md").read_text()
    ok("edit", id_of("Roots: dwarfing"), "--name", "Roots")
    assert "permalink: main/stock/rootstocks" in new.with_name("Roots.md").read_text()
    add("Frost", "- [risk] In May.", "--store", "basic-memory", "--scope", "user", "--tag", "cold", kind="note")
    made = "---\ntitle: Frost\ntype: note\ntags: [cold]\n---\n\nAbout it\n\n- [risk] In May.\n"
    assert (home / "basic-memory/Frost.md").read_text() == made


def test_basic_memory_leaves_out_the_cloud_and_what_it_ignores(home):
    prepared("basic-memory", home)
    for name in ("node_modules/a.md", "drafts/b.md", "stock/c.tmp.md", "stock/own/d.md"):
        write(home / "basic-memory" / name, "Text.")
    write(home / "basic-memory/.gitignore", "# Mine\n/drafts/\n*.tmp.md\nown\n")
    assert titles() == ["Grafting", "Pressing", "Rootstocks"]
    write(home / ".basic-memory/config.json", json.dumps({"projects": {"old": str(home / "mirror")}}))
    assert titles() == ["Shared"]


def test_openclaws_notes_reach_coding_agents_only_when_asked(home, monkeypatch):
    os.chdir(import_module("tests.stores.homes.openclaw").prepare(home).project)
    add("Dentist", "The quokka dentist is on Friday.", "--store", "openclaw", "--scope", "user")
    assert "quokka" in run("context", "--query", "quokka dentist").out
    monkeypatch.delenv("MEMTUI_SERVE_OPENCLAW")
    assert run("context").out + run("context", "--query", "quokka dentist").out == "" and ok("search", "quokka")
