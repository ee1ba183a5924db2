"""The user's own agent as the model, through MCP."""

import json

from memtui.testing import ok, snapshot
from tests.agents.test_mcp import served
from tests.dream.helpers import MODEL, Sheet, body_of, kinds, note


async def test_an_agent_proposes_under_the_same_guards_and_the_user_decides(folder, server):
    kiln = note(folder, "kiln", "The password is Xk29fj3Lq8vz for the kiln.\n\nThe element burnt out.", hook="repairs")
    note(folder, "leave", "Odile is away.", more="sensitive: true")
    before = snapshot(folder)
    async with served("--agent", "codex") as agent:
        given = await agent("memory_consolidate")
        assert "Xk29" not in json.dumps(given) and "Odile" not in json.dumps(given) and given["batches"] == 1
        sheet, batch = Sheet(given["notes"]), given["batch"]
        condense = {"note": 1, "drop": [sheet.at("kiln", "burnt")]}
        first = await agent(
            "memory_propose",
            batch=batch,
            operations={"condense": [condense], "rehook": [{"note": 1, "hook": "by Bram"}]},
        )
        assert (first["waiting_for_review"], first["refused"]) == (1, 1)
        assert "lacks: Bram" in first["results"] and "•••• for the kiln.\n</result>" in first["results"]
        for bad, why in (({"delete": []}, "no list 'delete'"), ({"archive": [{"note": "one"}]}, "Expected `int`")):
            assert why in await agent.refused("memory_propose", batch=batch, operations=bad)
        assert "no such batch" in await agent.refused("memory_propose", batch="0", operations={})
        await agent("memory_propose", batch=batch, operations={"rehook": [{"note": 1, "hook": "the kiln"}]})
        assert kinds(ok("review")) == ["condense", "rehook"]
        await agent("memory_propose", batch=batch, operations={"withdraw": ["rehook-2"]})
        assert "Nothing is due" in (await agent("memory_consolidate"))["instructions"]
    assert kinds(ok("review")) == ["condense"] and snapshot(folder) == before
    assert ok("dream", *MODEL)["calls"] == 0
    ok("review", "accept", "--all")
    assert body_of(kiln) == "The password is Xk29fj3Lq8vz for the kiln."


async def test_a_large_folder_comes_in_batches_whose_pages_fit_a_tool_result(folder):
    for number in range(12):
        note(folder, f"note{number}", f"Subject{number} is long. " * 400)
    seen = []
    async with served() as agent:
        while "batch" in (given := await agent("memory_consolidate")):
            if "more" in given:
                assert "Read page 2" in await agent.refused("memory_propose", batch=given["batch"], operations={})
            pages = [given]
            while "more" in pages[-1]:
                pages.append(await agent("memory_consolidate", page=len(pages) + 1))
            assert max(len(json.dumps(page)) for page in pages) < 37_000
            seen.append(Sheet("".join(page["notes"] for page in pages)).due)
            await agent("memory_propose", batch=given["batch"], operations={})
        assert "no page 9" in await agent.refused("memory_consolidate", page=9)
    assert len(seen) > 1 and sorted(name for due in seen for name in due) == sorted(
        f"note{number}" for number in range(12)
    )
