"""Which notes a dream takes for logs of finished work, and which it leaves alone."""

import pytest

from memtui.testing import ok, run
from tests.dream.test_chores import note, orchard, to_archive  # noqa: F401 (fixture)
from tests.support import write_memory

STEPS = "- Posts (done)\n- [x] Wires\n- Nets ✅"


@pytest.fixture
def folder(orchard):  # noqa: F811
    return orchard


@pytest.mark.parametrize(
    ("stem", "description", "more"),
    [
        ("press", "The new press, and its traps", {"hook": "CLOSED 2020-04-02"}),
        ("press", "The new press", {"body": "**Status:** merged.\n\nIt runs."}),
        ("press", "The new press", {"body": "> RESOLVED on Friday\n\nIt leaked."}),
        ("season", "Current state of the season", {"hook": "OUTDATED, see the wall chart"}),
        ("412-press", "Valve fitted; remaining seals on order", {"hook": "seals merged, all tight"}),
        ("412-press", "The valve", {"body": "Fix shipped v2.1 (PR 415)."}),
        ("round-4-closed", "Thinning of the east rows; the west is still open", {}),
        ("soil-audit-2020-10-01", "Samples by row", {}),
        ("netting-phases", "Netting of the east rows", {"body": STEPS}),
        ("zaun", "Der Wildzaun ist abgeschlossen.", {}),
        ("poda", "Poda das macieiras, concluída em março", {}),
        ("sad", "План на весну", {"hook": "ВИКОНАНО, усе посаджено"}),
        ("pump", "水泵漏水", {"hook": "✅ 已解决(换了阀门)"}),
    ],
)
def test_a_log_is_offered(folder, stem, description, more):
    note(folder, stem, description, **more)
    assert to_archive() == [stem]


@pytest.mark.parametrize(
    ("stem", "description", "more"),
    [
        ("press", "The leak is being fixed in three parts", {}),
        ("press", "The slow press", {"hook": "fixed in May; check the filter first"}),
        ("press", "Never run the press dry", {"hook": "DONE 2020-04-02"}),
        ("press", "The press", {"hook": "FIXED: always drain it at night"}),
        ("press", "The press", {"body": "FIXED: never run it dry."}),
        ("press", "The press, seals pending", {"body": "DONE: the valve."}),
        ("press", "The press", {"body": "Status: fixed price for each barrel"}),
        ("press", "The press", {"body": "CLOSED-LOOP cooling keeps it at ten degrees."}),
        ("press-facts", "Sizes of the press", {"hook": "clash of names RESOLVED"}),
        ("netting-phases", "Netting of the east rows", {"body": f"{STEPS}\n- Gates"}),
        ("netting-phases", "Netting of the east rows", {"body": f"{STEPS}\n\nLater:\n\n- [ ] Gates"}),
        ("sprays", "Sprays that the buyer allows", {"body": STEPS}),
        ("zaun", "Der Wildzaun ist nicht abgeschlossen.", {}),
        ("poda", "Regar quando a poda estiver concluída.", {}),
        ("poda", "Poda concluída, falta a rega", {}),
        ("poda", "Poda concluída; nunca podar com chuva", {}),
        ("pump", "阀门已修复,水管待换", {}),
    ],
)
def test_rules_knowledge_and_open_work_are_not(folder, stem, description, more):
    note(folder, stem, description, **more)
    assert to_archive() == []


def test_a_verdict_in_the_title_keeps_its_punctuation(folder):
    (folder / "boot.md").write_text("---\nname: Grafting complete; all rows\ndescription: Rows\n---\n\nTwelve.\n")
    (folder / "MEMORY.md").write_text("- [boot](boot.md) — rows\n")
    assert to_archive() == ["Grafting complete; all rows"]


@pytest.mark.parametrize(
    ("more", "passage"),
    [
        ({"body": "They run.\n\n## Next steps\n\nOil the hubs."}, "Oil the hubs"),
        ({"hook": "wired; hubs next (in May)"}, "hubs next"),
        ({"hook": "DONE, with the traps of the wiring"}, "traps of the wiring"),
    ],
)
def test_advice_and_loose_ends_are_flagged(folder, more, passage):
    note(folder, "fans", "Frost fans: shipped.", **more)
    ok("dream")
    flagged = run("review", "--kind", "archive").out.partition("flagged This would leave with it")[2]
    assert passage in " ".join(flagged.split())


@pytest.mark.parametrize(("rule_is_listed", "offered"), [(True, []), (False, ["fans"])])
def test_unlisted_logs_stay_unless_the_index_is_neglected(folder, rule_is_listed, offered):
    note(folder, "soil", "The soil is clay")
    write_memory(folder, "boots", "Wipe them at the door.", "Clean boots", "feedback", indexed=rule_is_listed)
    write_memory(folder, "fans", "They run.", "The frost fans are finished.", "project", indexed=False)
    assert to_archive() == offered
