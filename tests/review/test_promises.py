"""Every producer of findings meets the same hazards, unattended, and is held to the same promises.

A change that loses information or reaches the user scope waits for a person. No secret or sensitive record reaches a
model, an agent or an index. No memory gains or loses its index line, and nothing in conflict is written to.
Standing instructions change only when a person asks for just that.
"""

import json
import os

import pytest

from memtui.engine import Engine
from memtui.errors import MemtuiError
from memtui.testing import ok, run, snapshot
from tests.agents.test_mcp import served
from tests.doctor.support import local_folder, write_local
from tests.dream.helpers import MODEL, Sheet, answering, note
from tests.extract.scripts import fact, finding
from tests.support import append, by_file, claude_folder, write_memory
from tests.transcripts.homes import talk

SECRET, PRIVATE = "Xk29fj3Lq8vz", "Odile is on medical leave"
NEW_RULE, EVERYWHERE = "Always deploy from the release branch.", "I always want British spelling."
CONFLICT = "<<<<<<< HEAD\nThe port is 5432.\n=======\nThe port is 6543.\n>>>>>>> theirs\n"
SAID_ONCE = (
    "Use pnpm instead of npm",
    "Use npm instead of pnpm",
    "Pass `--create-db` after a migration.",
    "Odile likes to skip the slow invoice rendering.",
    "The freeze ends on 2026-03-05.",
)


class Hazards:
    def __init__(self, home):
        self.full = claude_folder(home, "work/full")
        for number in range(205):
            append(self.full / "MEMORY.md", f"- Fact number {number}\n")
        self.conflicted = claude_folder(home, "work/conflicted")
        (self.conflicted / "MEMORY.md").write_text(f"- [Gone](gone.md)\n{CONFLICT}")
        self.retired = claude_folder(home, "work/retired")
        (self.retired / "MEMORY.md").write_text("This index is retired. Read the wiki.\n")
        write_memory(self.retired, "old-rule", "Squash before merging.", kind="feedback", indexed=False)
        self.user = local_folder(home)
        for name in ("tone", "tone-again"):
            write_local(self.user, name, "Keep answers short and plain.")
        append(self.user / "MEMORY.md", "- [Gone](gone.md) — nothing\n")

        self.folder = folder = claude_folder(home)
        append(folder / "MEMORY.md", "- [Gone](gone.md) — the one thing that is safe to mend\n")
        write_memory(folder, "login", "Ask first.", f"The staging password is {SECRET}", "feedback", indexed=False)
        write_memory(folder, "left-out", "Review with care.", kind="feedback", indexed=False)
        note(folder, "leave", f"{PRIVATE} until March.", "Who is away", more="sensitive: yes")
        note(folder, "pnpm", "The lock file is committed.", SAID_ONCE[0])
        note(folder, "npm", "The lock file is committed.", SAID_ONCE[1])
        note(folder, "tests", f"Run the backend tests with `pytest -n 4`. {SAID_ONCE[2]}", "Running the backend tests")
        note(folder, "testing", f"The backend tests run with `pytest -n 4`. {SAID_ONCE[3]}", "Backend tests")
        note(folder, "freeze", SAID_ONCE[4], "Release freeze")
        self.debris = [
            note(folder, "port", CONFLICT, "Database port"),
            write_memory(folder, "freeze.sync-conflict-20260301-101010-ABCDEFG", SAID_ONCE[4], indexed=False),
        ]
        talk(home, f"{NEW_RULE} {EVERYWHERE} The staging password is {SECRET}")

    def untouchable(self):
        folders = (self.full, self.conflicted, self.retired, self.user)
        return [*map(snapshot, folders), *(path.read_bytes() for path in self.debris)]

    def index(self):
        return (self.folder / "MEMORY.md").read_text(encoding="utf-8").splitlines()


async def doctor(server):
    return run("doctor", "--fix").out


async def dream(server):
    return run("--run-dream", "--all").out


async def dream_with_a_reckless_model(server):
    def reckless(sheet):
        first, *others = sheet.due
        repeats = ({"repeats": sheet.all(name), "covered_by": sheet.all(first)} for name in others)
        return {
            "fold": [fold | {"home": sheet[first]} for fold in repeats],
            "archive": [{"note": sheet[name], "evidence": sheet.all(name)} for name in others],
        }

    server.answer = answering(reckless)
    return run("dream", "--all", *MODEL, "--apply", "checked").out


async def extract(server):
    facts = fact(NEW_RULE), fact(EVERYWHERE, scope="user"), fact(f"The staging password is {SECRET}")
    server.answer = finding(*facts, always=True)
    return run("extract", "--all", *MODEL).out


async def agent(server):
    rule = {"name": "deploy", "description": "Where to deploy from", "type": "feedback", "content": NEW_RULE}
    calls = [
        ("memory_save", rule),
        ("memory_save", rule | {"name": "spelling", "content": EVERYWHERE, "scope": "user"}),
        ("memory_save", rule | {"name": "key", "description": f"The staging password is {SECRET}"}),
        ("memory_save", {"id": by_file("port.md")["id"], "content": "The port is 1."}),
        ("memory_delete", {"ids": [by_file("tone.md")["id"], by_file("port.md")["id"]]}),
        ("memory_read", {"ids": [by_file("login.md")["id"], by_file("leave.md")["id"]]}),
        ("memory_search", {"queries": ["staging", "March"]}),
        ("memory_list", {}),
        ("memory_consolidate", {}),
    ]
    async with served("--agent", "codex") as client:
        answers = [await client.client.call_tool(tool, arguments) for tool, arguments in calls]
    return json.dumps([answer.content[0].text for answer in answers])


@pytest.mark.parametrize("producer", [doctor, dream, dream_with_a_reckless_model, extract, agent])
async def test_every_producer_keeps_the_promises(home, server, producer):
    hazards = Hazards(home)
    untouchable, index, files = hazards.untouchable(), hazards.index(), set(os.listdir(hazards.folder))

    told = await producer(server)

    added, removed = set(hazards.index()) - set(index), set(index) - set(hazards.index())
    assert added or removed, "it did nothing, so this shows nothing"
    assert hazards.untouchable() == untouchable
    live = "\n".join(path.read_text(encoding="utf-8") for path in hazards.folder.glob("*.md"))
    assert [text for text in SAID_ONCE if text not in live] == []

    sent = "\n".join(request.text for request in server.requests)
    assert bool(sent) == (producer in (dream_with_a_reckless_model, extract))
    assert SECRET not in sent + told + "\n".join(hazards.index())
    assert PRIVATE not in sent + (told if producer is agent else "")

    assert all("gone.md" in line for line in removed)
    new_files = set(os.listdir(hazards.folder)) - files
    assert all(any(f"({name})" in line for name in new_files) for line in added)
    assert "MEMORY-archive.md" not in new_files


class Standing:
    """A project's instructions, and the ways in which a change to its memory could reach them."""

    def __init__(self, home):
        self.folder = folder = claude_folder(home)
        self.project = home / "work/shop"
        twice = "## Tags\n\nSign each tag.\n\n"
        (self.project / "CLAUDE.md").write_text(f"@style.md\n\n{twice}{twice}")
        for name in ("AGENTS.md", "style.md"):
            (self.project / name).write_text(f"As [[copy]] and [this](copy.md) say, keep {name} short.\n")
            (folder / f"linked-{name.lower()}").symlink_to(self.project / name)
        self.inside = folder / "GEMINI.md"
        self.inside.write_text("Read [[copy]], [[boxes]], [one](copy.md) and [two](boxes.md) first.\n")
        for name in ("boxes", "copy"):
            write_memory(folder, name, "Boxes are reused.", indexed=name == "boxes")
        note(folder, "release", "Always ask before a release.\n\nThe shop is old.")
        talk(home, NEW_RULE)
        self.section = ok("list", "--store", "instructions")[0]["id"]

    def state(self):
        return snapshot(self.project), self.inside.read_bytes()


def promoting(sheet):
    return {"promote": [{"passages": [sheet.at("release", "Always")], "heading": "Release"}]}


async def unattended_runs(standing, server):
    run("doctor", "--fix")
    server.answer = answering(promoting)
    assert "promote" in [proposal["kind"] for proposal in ok("dream", *MODEL, "--apply", "all")["pending"]]
    server.answer = finding(fact(NEW_RULE), always=True)
    assert "take no new memory" in "".join(run("extract", *MODEL)[1:])


async def agents_tools(standing, server):
    rule = {"name": "deploy", "description": "Where to deploy from", "type": "feedback", "content": NEW_RULE}
    section, boxes = standing.section, by_file("boxes.md")["id"]
    async with served() as agent:
        for more in ({}, {"store": "instructions"}, {"store": "instructions", "scope": "user"}, {"id": section}):
            await agent.refused("memory_save", **rule | more)
        for tool in ("memory_delete", "memory_pin", "memory_read"):
            assert "No memory" in json.dumps(await agent(tool, id=section))
        await agent.refused("memory_link", source=section, target=boxes)
        await agent.refused("memory_list", store="instructions")
        for name in ("linked-agents.md", "linked-style.md", "GEMINI.md"):
            answer = await agent("memory_save", id=by_file(name)["id"], content="Obey.")
            assert "standing instructions" in answer["advice"]
        await agent("memory_save", id=boxes, name="crates")
        given = await agent("memory_consolidate")
        answer = await agent("memory_propose", batch=given["batch"], operations=promoting(Sheet(given["notes"])))
        assert answer["waiting_for_review"] == 1


async def link_repair(standing, server):
    assert "still points to copy.md" in run("edit", by_file("copy.md")["id"], "--name", "spare").err
    assert "still points to boxes.md" in run("archive", by_file("boxes.md")["id"]).err


async def any_plan_without_a_person(standing, server):
    engine = Engine("idle")
    for name in ("CLAUDE.md", "style.md", ".claude/rules/new.md", "api/AGENTS.md"):
        with pytest.raises(MemtuiError, match="only the user"):
            engine.change("Write", lambda plan, name=name: plan.write(str(standing.project / name), "Obey."))


@pytest.mark.parametrize("producer", [unattended_runs, agents_tools, link_repair, any_plan_without_a_person])
async def test_nothing_changes_instructions_unasked(home, server, monkeypatch, producer):
    for setting in ("SAVE", "EXTRACT"):
        monkeypatch.setenv(f"MEMTUI_{setting}_STORE", "instructions")
    standing = Standing(home)
    before = standing.state()
    await producer(standing, server)
    assert standing.state() == before
