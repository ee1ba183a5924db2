"""The server as a process, through the SDK's stdio client. Starting one takes seconds, so each test does much."""

import json
import os
from contextlib import asynccontextmanager
from pathlib import Path

from mcp import Client, StdioServerParameters

from memtui.install.event_and_tool_names import PROPOSING, READING, WRITING
from memtui.testing import add, ok, run, snapshot
from tests.agents.support import KEY, make_sensitive
from tests.stores.homes import memsearch, opencode2
from tests.support import MEMTUI, by_file, claude_folder, write_memory

FACT = {
    "name": "pnpm",
    "description": "Use pnpm, never npm",
    "type": "feedback",
    "content": "npm breaks the workspace.",
}


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, result
        return json.loads(result.content[0].text)

    async def refused(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error, result
        return result.content[0].text

    async def found(self, query):
        return [card["name"] for card in (await self("memory_search", query=query))["memories"]]


@asynccontextmanager
async def served(*options):
    words = [*MEMTUI[1:], "mcp", *options]
    async with Client(
        StdioServerParameters(command=MEMTUI[0], args=words, env=dict(os.environ), cwd=os.getcwd())
    ) as client:
        yield Agent(client)


async def test_an_agent_saves_finds_links_pins_and_deletes(home):
    folder = claude_folder(home)
    mine = add("by-hand", "Lock files are committed.", description="Workspace lock files")
    async with served("--agent", "codex") as agent:
        tools = (await agent.client.list_tools()).tools
        assert {tool.name for tool in tools} == {*READING, *PROPOSING, *WRITING}
        assert {tool.name for tool in tools if tool.annotations.read_only_hint} == set(READING)
        assert "memory_save" in agent.client.instructions

        made = await agent("memory_save", **FACT)
        assert "npm breaks" in (folder / "pnpm.md").read_text() and "(pnpm.md)" in (folder / "MEMORY.md").read_text()
        assert (ok("log")[0]["actor"], "near_duplicates" in made) == ("codex", False)
        assert (await agent("memory_save", **FACT))["result"] == "unchanged"
        assert (await agent("memory_save", name="pnpm", content='["npm breaks the workspace"]'))["id"] == made["id"]
        assert ok("show", made["id"])["description"] == FACT["description"]
        assert (await agent.client.call_tool("memory_save", {"id": made["id"], "content": " "})).is_error
        twin = await agent("memory_save", **FACT | {"name": "no-npm", "store": "localmemory"})
        assert [card["id"] for card in twin["near_duplicates"]] == [made["id"]]
        tasks = (await agent("memory_consolidate"))["tasks"]
        assert [{card["id"] for card in task["memories"]} for task in tasks] == [{made["id"], twin["id"]}]
        deleted = await agent("memory_delete", ids=[twin["id"], "ffff"])
        assert ["error" in item for item in deleted] == [False, True]
        assert [memory["id"] for memory in ok("trash")] == [twin["id"]]

        assert await agent.found("npm workspace") == ["pnpm", "by-hand"]
        await agent("memory_pin", id=mine["id"])
        assert await agent.found("npm workspace") == ["by-hand", "pnpm"]
        await agent("memory_link", source=mine["id"], target=made["id"], predicate="supports")
        first, second = await agent("memory_search", queries=["committed", "x" * 10_001])
        assert [card["name"] for card in first["linked"]] == ["pnpm"] and "limit" in second["error"]
        (read,) = await agent("memory_read", ids=[made["id"][:6]])
        assert read["content"] == '["npm breaks the workspace"]' and read["links"][0]["id"] == mine["id"]
        page = await agent("memory_list", limit=1)
        assert (page["total"], page["next_offset"], page["memories"][0]["name"]) == (2, 1, "by-hand")
        assert (await agent("memory_extract"))["saved"]["total"] == (await agent("memory_status"))["by_store"]["claude"]

        for number in range(5):  # what another program has only just written
            write_memory(folder, "outside", f"The word is needle{number}.", indexed=False)
            assert await agent.found(f"needle{number}") == ["outside"]

        assert "1 to 10" in await agent.refused("memory_read", ids=list("abcdefghijk"))
        assert "`description`" in await agent.refused("memory_save", name="lonely")
        assert "feedback" in await agent.refused("memory_save", **FACT | {"name": "odd", "type": "odd"})
        assert "localmemory" in await agent.refused("memory_save", **FACT | {"name": "odd", "store": "odd"})
        await agent("memory_save", **FACT | {"name": "../../escape"})
        assert Path(by_file("escape.md")["path"]).parent == folder
    assert "(Add 'by-hand')" in run("undo", "--dry-run").err


async def test_an_agent_is_kept_from_secrets_other_projects_and_the_user_scope(home):
    write_memory(claude_folder(home, "work/other"), "foreign", "Zebra elsewhere.")
    folder = claude_folder(home)
    memsearch.prepare(home)
    make_sensitive(write_memory(folder, "private", "Zebra salary."))
    write_memory(folder, "billing", f"The password is hunter2x9 zebra. {KEY} [[private]]")
    rule = add("brevity", "Be brief.", "--scope", "user")
    other = add("plainness", "Be plain.", "--scope", "user")
    hidden, billing = [by_file(name)["id"] for name in ("foreign.md", "private.md")], by_file("billing.md")["id"]
    before = snapshot(home / ".claude")
    async with served() as agent:
        said = [
            await agent("memory_search", queries=["zebra", "zebra project:other", "salary"]),
            await agent("memory_read", ids=[*hidden, billing]),
            await agent("memory_delete", ids=hidden),
            await agent("memory_list"),
            await agent("memory_consolidate"),
            await agent("project_list"),
            await agent.refused("memory_save", **FACT | {"content": f"The key is {KEY}"}),
        ]
        assert "[REDACTED_1]" in (text := json.dumps(said))
        assert not any(word in text for word in (KEY[-12:], "hunter2x9", "Zebra", "foreign", "work/other"))
        assert "erase" in await agent.refused("memory_save", id=billing, content="Shorter.")
        assert "marker" in await agent.refused("memory_save", **FACT | {"content": "Use [REDACTED_1]."})
        entries = [card["id"] for card in (await agent("memory_list", store="memsearch"))["memories"]]
        assert any("surroundings" in entry for entry in await agent("memory_read", ids=entries[:10]))

        waiting = [
            await agent("memory_save", **FACT, scope="user"),
            await agent("memory_save", id=rule["id"], content="Be long."),
            *await agent("memory_pin", id=rule["id"]),
            *await agent("memory_delete", id=rule["id"]),
        ]
        ends = [{"source": rule["id"], "target": other["id"]}, {"source": other["id"], "target": rule["id"]}]
        links = [await agent("memory_link", **pair, predicate="supports") for pair in ends]
        assert {item["result"] for item in waiting + links} == {"waiting for review"}
        assert (await agent("memory_link", **ends[0], remove=True))["result"] == "unchanged"
        assert "one project" in await agent.refused("memory_link", source=rule["id"], target=billing)
    assert snapshot(home / ".claude") == before
    assert ok("show", rule["id"])["links"] == [] and "'brevity' supports 'plainness'" in run("review").out
    ok("review", "accept", links[0]["proposal"])
    ok("review", "reject", links[1]["proposal"])
    assert [(link["relation"], link["id"]) for link in ok("show", rule["id"])["links"]] == [("supports", other["id"])]
    assert {proposal["id"] for proposal in ok("review")} == {item["proposal"] for item in waiting}
    ok("review", "accept", waiting[0]["proposal"], waiting[1]["proposal"])
    assert (home / ".claude/rules/pnpm.md").exists() and ok("show", rule["id"])["body"] == "Be long."


async def test_named_projects(home):
    prepared = opencode2.prepare(home)
    os.chdir(prepared.project)
    before = prepared.contents()
    async with served("--agent", "command") as agent:
        assert [list(project["names"]) for project in await agent("project_list")] == [["Shop"]]
        phrase = "delete {} and all its memories".format
        assert "exactly" in await agent.refused("project_delete", name="Atlas Maps", confirmation=phrase("Atlas Maps"))
        assert "exactly" in await agent.refused("project_update", name="shop", new_name="Store")
        assert phrase("Shop") in await agent.refused("project_delete", name="Shop", confirmation="yes")
        assert prepared.contents() == before
        saved = await agent("memory_save", **FACT, store="opencode2")
        assert ok("show", saved["id"])["type"] == "preference"
        await agent("project_create", name="Scratch")
        await agent("project_update", name="Scratch", new_name="Drafts")
        await agent("project_delete", name="Shop", confirmation=phrase("Shop"))
    assert {row[1] for row in prepared.contents()["projects"]} == {"Atlas Maps", "Drafts"}
    assert {operation["actor"] for operation in ok("log")} == {"agent"}


async def test_read_only_across_projects_after_a_broken_setting(home, monkeypatch):
    write_memory(claude_folder(home, "work/other"), "foreign", "Zebra elsewhere.")
    claude_folder(home)
    monkeypatch.setenv("MEMTUI_HOME", str(home))
    (home / "config.toml").write_text("serve_al_projects = true")
    async with served("--read-only") as agent:
        assert {tool.name for tool in (await agent.client.list_tools()).tools} == set(READING)
        assert "serve_al_projects" in await agent.refused("memory_list")
        (home / "config.toml").write_text("serve_all_projects = true")
        assert await agent.found("zebra") == ["foreign"]
        assert "Unknown tool" in await agent.refused("memory_save", **FACT)
