"""Several saves or links in one call, calls that name a project, and saves to the user scope without review."""

import os

from memtui.testing import add, ok, snapshot
from tests.agents.support import KEY, configure
from tests.agents.test_mcp import FACT, served
from tests.stores.homes import opencode2
from tests.support import claude_folder, write_memory


def facts(*names):
    return [FACT | {"name": name, "description": f"About {name}", "content": f"All about {name}."} for name in names]


def outcomes(answers):
    return [answer.get("result", "error") for answer in answers]


async def test_a_batch_is_one_operation_with_one_undo(home):
    prepared = opencode2.prepare(home)
    folder = claude_folder(home)
    os.chdir(prepared.project)
    write_memory(folder, "old")
    rows, files = prepared.contents(), snapshot(folder)
    async with served() as agent:
        saved = await agent("memory_save", memories=facts(*"abcdefghij"), store="opencode2")
        assert outcomes(saved) == ["created"] * 10 and len(prepared.contents()["notes"]) == len(rows["notes"]) + 10
        first, *others = [answer["id"] for answer in saved]
        links = [{"source": first, "target": other} for other in others] + [{"source": first, "target": "ffff"}]
        linked = await agent("memory_link", links=links, predicate="supports")
        assert outcomes(linked) == ["linked"] * 9 + ["error"]
        assert [link["relation"] for link in ok("show", first)["links"]] == ["supports"] * 9
        assert [entry["id"] for entry in ok("log")] == [linked[0]["operation"], saved[0]["operation"]]
        ok("undo", linked[0]["operation"])
        ok("undo", saved[0]["operation"])
        assert prepared.contents() == rows

        mixed = [
            *facts("one", "two", "one"),
            {"name": "old", "content": "Newer."},
            FACT | {"content": f"The key is {KEY}"},
            FACT | {"scope": "user"},
            FACT | {"store": "instructions"},
        ]
        saved = await agent("memory_save", memories=mixed)
        assert outcomes(saved) == ["created", "created", "error", "updated", "error", "waiting for review", "error"]
        index = (folder / "MEMORY.md").read_text()
        assert index.count("(one.md)") == index.count("(two.md)") == 1 and "Newer." in (folder / "old.md").read_text()
        links = [{"source": saved[0]["id"], "target": saved[place]["id"]} for place in (1, 3)]
        linked = await agent("memory_link", links=links)
        assert outcomes(linked) == ["linked"] * 2 and len(ok("show", saved[0]["id"])["links"]) == 2
        ok("undo", linked[0]["operation"])
        ok("undo", saved[0]["operation"])

        assert "1 to 10" in await agent.refused("memory_save", memories=facts(*"abcdefghijk"))
        assert "either" in await agent.refused("memory_save", memories=facts("a"), name="b")
        assert "body" in await agent.refused("memory_save", memories=[{"name": "a", "body": "Misnamed."}])
        assert "either" in await agent.refused("memory_link", source=first)
    assert snapshot(folder) == files


async def test_a_call_names_a_project_and_reaches_the_user_scope_only_where_that_is_allowed(home):
    prepared = opencode2.prepare(home)
    write_memory(mill := claude_folder(home, "work/mill"), "foreign", "Zebra elsewhere.")
    write_memory(claude_folder(home, "clients/bank"), "hushed", "Zebra in secret.")
    write_memory(claude_folder(home), "local", "Zebra here.")
    rule = add("brevity", "Be brief.", "--scope", "user")
    async with served() as agent:
        assert (await agent("memory_search", query="zebra", project="Shop"))["memories"][0]["name"] == "local"
        assert "serve_all_projects" in await agent.refused("memory_save", **FACT, project="mill")
        assert "serve_all_projects" in await agent.refused("memory_list", project="Atlas Maps")

        configure('serve_all_projects = true\nexclude = ["~/clients"]')
        found = await agent("memory_search", query="zebra", project="mill")
        assert [card["name"] for card in found["memories"]] == ["foreign"]
        assert "sees no project" in await agent.refused("memory_search", query="zebra", project="bank")
        await agent("memory_save", **FACT, project=str(home / "work/mill"))
        assert "npm breaks" in (mill / "pnpm.md").read_text() and not (claude_folder(home) / "pnpm.md").exists()
        before = (await agent("memory_list", project="atlas maps"))["total"]
        saved = await agent("memory_save", memories=facts("tiles", "zoom"), project="Atlas Maps")
        assert [ok("show", answer["id"])["project"] for answer in saved] == ["Atlas Maps"] * 2
        assert (await agent("memory_list", project="Atlas Maps"))["total"] == before + 2
        assert len(prepared.contents()["projects"]) == 2

        configure("approve_user_saves = false")
        for store in ("localmemory", "claude"):
            assert (await agent("memory_save", **FACT, scope="user", store=store))["result"] == "created"
        assert (await agent("memory_save", id=rule["id"], content="Be long."))["result"] == "updated"
        assert "npm breaks" in (home / ".config/opencode/localmemory/user/memory/pnpm.md").read_text()
        assert (home / ".claude/rules/pnpm.md").exists() and ok("review") == []
        configure("approve_user_saves = false\napprove_saves = true")
        assert (await agent("memory_save", id=rule["id"], content="Be odd."))["result"] == "waiting for review"
