"""Each operation of a model, from its answer to the files."""

import pytest

from memtui.engine import Engine
from memtui.engine.review import waiting
from memtui.testing import add, ok, run, snapshot
from tests.dream.helpers import MODEL, answering, archived_text, body_of, files, joining, kinds, note
from tests.support import append, by_file, write_memory

DIARY = """\
# Kiln

## 2026-02-01

The element burnt out. We ordered a spare.

## 2026-02-09

The spare arrived. Fitting took an hour.

## State

The kiln fires to cone 6. Never open it above 200 degrees."""
LOG = "## Move, 2026-02-03\n\nThe shelves were moved.\n\n**Lesson:** wash shelves before stacking. Dust ruins glaze."


@pytest.fixture
def dream(server, folder):
    def run_it(first, second=lambda sheet: {}):
        server.answer = answering(first, second)
        return ok("dream", *MODEL)

    return run_it


def index(folder):
    return (folder / "MEMORY.md").read_text(encoding="utf-8")


def flags():
    return " ".join(check.text for found in waiting(Engine()) for check in found.checks if not check.passed)


def test_a_diary_is_condensed_and_the_archive_keeps_all_of_it(dream, folder):
    kiln = note(folder, "kiln", DIARY)
    original, before = kiln.read_text(), snapshot(folder.parent)
    drop = lambda s: [s.at("kiln", "burnt out", "an hour")]  # noqa: E731
    report = dream(lambda s: {"condense": [{"note": 1, "drop": drop(s), "lead": "The kiln has a spare element."}]})
    assert (kinds(report["pending"]), report["calls"], snapshot(folder.parent)) == (["condense"], 2, before)
    assert "-The element burnt out" in report["pending"][0]["diff"] and "before-dream" not in str(report)
    ok("review", "accept", "--all")
    assert body_of(kiln) == f"# Kiln\n\nThe kiln has a spare element.\n\n{DIARY[DIARY.index('## State') :]}"
    assert original in archived_text(folder)
    assert [memory["title"] for memory in ok("list", "--status", "archived")] == ["kiln (before a dream)"]
    ok("undo")
    assert snapshot(folder.parent) == before and kinds(ok("review")) == ["condense"]


def test_a_section_is_brought_to_the_top_and_an_opening_is_not_cut_alone(dream, folder):
    kiln = note(folder, "kiln", DIARY)

    def first(s):
        drop = [s.at("kiln", "burnt out", "ordered"), s.at("kiln", "spare arrived")]
        return {"condense": [{"note": 1, "drop": drop, "top": [s.at("kiln", "State", "")]}]}

    dream(first)
    ok("review", "accept", "--all")
    state = DIARY[DIARY.index("## State") :]
    assert body_of(kiln) == f"# Kiln\n\n{state}\n\n## 2026-02-09\n\nThe spare arrived. Fitting took an hour."


def test_a_sentence_that_a_cut_leaves_dangling_is_mended_with_it(dream, folder):
    kiln = note(folder, "kiln", "First fix: a fuse.\n\nSecond fix: raise the kiln. Do not skip it.")
    first = lambda s: {"condense": [{"note": 1, "drop": [s.at("kiln")]}]}  # noqa: E731
    report = dream(first, lambda s: {"mend": [{"span": s.at("kiln", "Second"), "old": "Second fix", "new": "The fix"}]})
    assert kinds(report["pending"]) == ["condense"] and not flags()
    ok("review", "accept", "--all")
    assert body_of(kiln) == "The fix: raise the kiln. Do not skip it."


def test_a_fact_in_the_index_is_folded_together_with_the_note_that_it_links_to(dream, folder):
    home, _ = note(folder, "home", "Glaze is sieved."), note(folder, "tips", "Stir it first.")
    append(folder / "MEMORY.md", "\n## Studio habits\n\n- Before mixing, see [the tips](tips.md).\n")
    move = lambda s: [s.at(name) for name in reversed(s.due) if name != "home"]  # noqa: E731
    dream(
        lambda s: {
            "fold": [
                {"home": s["home"], "move": move(s)[:1]},
                {"home": s["home"], "move": move(s)[1:], "heading": "Studio habits"},
            ]
        }
    )
    assert kinds(ok("review", "accept", "--all")["applied"]) == ["fold", "fold"]
    assert "## Studio habits\n\n- Before mixing" in body_of(home) and "tips" not in index(folder)


def test_text_moves_corrected_and_a_new_home_joins_no_index_that_its_folder_does_without(dream, folder):
    for name, body in (("bisque", "Bisque goes to cone 02."), ("cone", "Bisque now goes to cone 04.")):
        write_memory(folder, name, body, indexed=False)

    def first(s):
        return {
            "create": [{"name": "firing", "type": "project", "description": "Bisque"}],
            "fold": [{"new_home": "firing", "heading": "Bisque", "move": s.all("bisque")}],
            "correct": [{"strike": s.all("bisque"), "by": s.all("cone"), "old": "02", "replacement": "04"}],
        }

    proposals = [found["id"] for found in dream(first)["pending"] if found["kind"] in ("create", "correct")]
    assert len(ok("review", "accept", *proposals)["applied"]) == 2
    assert body_of(folder / "firing.md") == "## Bisque\n\nBisque goes to cone 04."
    assert not [path for path in folder.glob("MEMORY.md") if "firing" in path.read_text()]


def test_a_log_is_archived_with_its_lesson_lifted_under_its_date(dream, folder):
    log, home = note(folder, "move", LOG), note(folder, "shelves", "Shelves are cordierite.")

    def first(s):
        lift = {"home": s["shelves"], "heading": "Stacking", "move": [s.at("move", "Lesson", "")]}
        return {"archive": [{"note": s["move"], "evidence": [s.at("move", "were moved")]}], "fold": [lift]}

    assert files(dream(first)["pending"], "archive") == [["move.md", "shelves.md"]]
    ok("review", "accept", "--kind", "archive")
    assert body_of(home) == f"Shelves are cordierite.\n\n## Stacking (2026-02-03)\n\n{LOG.split('moved.')[1].strip()}"
    assert not log.exists() and index(folder) == "- [shelves](shelves.md)\n" and LOG in archived_text(folder)


def test_a_fold_joins_two_notes_and_turns_links_and_the_hook(dream, folder):
    home = note(folder, "glaze", "Sieve glaze twice.", hook="sieving")
    note(folder, "mixing", "Sieve the glaze twice.\n\nStir from the bottom.", hook="stirring")
    other = note(folder, "other", "See [[mixing]] and [this](mixing.md).")

    def first(s):
        repeats = {"repeats": [s.at("mixing", "Sieve")], "covered_by": s.all("glaze"), "heading": "Mixing"}
        return {"fold": [joining(s, "mixing", "glaze", **repeats) | {"move": [s.at("mixing", "Stir")]}]}

    assert kinds(dream(first)["pending"]) == ["fold"]
    ok("review", "accept", "--all")
    assert body_of(home) == "Sieve glaze twice.\n\n## Mixing\n\nStir from the bottom."
    assert body_of(other) == "See [[glaze]] and [this](glaze.md)."
    assert index(folder) == "- [glaze](glaze.md) — sieving; stirring\n- [other](other.md)\n"
    ok("restore", by_file("mixing.md")["id"])
    assert "Stir from" in body_of(folder / "mixing.md") and "(mixing.md) — stirring" in index(folder)


def test_a_new_home_is_made_once_for_folds_that_are_accepted_apart(dream, server, folder):
    note(folder, "bisque", "Bisque firing goes to cone 04.")
    append(folder / "MEMORY.md", "- Glaze firing goes to cone 6.\n")

    def first(s):
        home = {"name": "firing", "type": "project", "title": "Firing", "description": "Bisque and glaze firing"}
        folds = [{"new_home": "firing", "heading": "Firing", "move": [s.at(name) for name in s.due]}]
        return {"create": [home | {"hook": "the cone for bisque and glaze"}], "fold": folds}

    for proposal in dream(first)["pending"]:
        ok("review", "accept", proposal["id"])
    assert index(folder) == "- [Firing](firing.md) — the cone for bisque and glaze\n"
    assert (
        body_of(folder / "firing.md") == "## Firing\n\n- Glaze firing goes to cone 6.\n\nBisque firing goes to cone 04."
    )
    assert dream(first)["calls"] == 0


@pytest.mark.parametrize(
    ("more", "left"),
    [
        ({}, "**Hours:** the studio shuts at 18:00 on Fridays."),
        (
            {"replacement": "Keys are now at the bakery."},
            "**Hours:** the studio shuts at 18:00 on Fridays. Keys are now at the bakery.",
        ),
        (
            {"old": "under the mat", "replacement": "at the bakery"},
            "**Hours:** the studio shuts at 18:00 on Fridays. Keys are at the bakery.",
        ),
    ],
)
def test_a_wrong_sentence_is_struck_replaced_or_mended(dream, folder, more, left):
    studio = note(folder, "studio", "**Hours:** the studio shuts at 18:00 on Fridays. Keys are under\nthe mat.")
    note(folder, "keys", "Keys are now kept at the bakery.", day="2026-05-01")
    report = dream(lambda s: {"correct": [{"strike": [s.at("studio", "Keys")], "by": s.all("keys"), **more}]})
    assert files(report["pending"], "correct") == [["studio.md", "keys.md"]]
    shown = run("review", "show", report["pending"][0]["id"]).out
    assert "Was (studio.md, 2026-03-01): 'Keys are under" in shown and "Now (keys.md, 2026-05-01)" in shown
    ok("review", "accept", "--all")
    assert body_of(studio) == left


def test_the_instructions_can_overrule_a_note_and_take_a_rule_from_one(dream, folder, home):
    (rules := home / "work/shop/CLAUDE.md").write_bytes(b"# Rules\r\n\r\nInstall with pnpm.\r\n")
    tools = note(folder, "tools", "The shop is Django. Install with npm.\n\nAlways ask before a release.\n\nIt is old.")

    def first(s):
        promote = {"passages": [s.at("tools", "Always")], "heading": "Release"}
        return {"correct": [{"strike": [s.at("tools", "npm")], "by": [s.at("CLAUDE", "pnpm")]}], "promote": [promote]}

    assert kinds(dream(first)["pending"]) == ["correct", "promote"]
    assert kinds(ok("review", "accept", "--all")["applied"]) == ["correct"]
    ok("review", "accept", ok("review", "--kind", "promote")[0]["id"])
    assert (
        rules.read_bytes()
        == b"# Rules\r\n\r\nInstall with pnpm.\r\n\r\n## Release\r\n\r\nAlways ask before a release.\r\n"
    )
    assert body_of(tools) == "The shop is Django.\n\nIt is old."


def test_a_rehook_changes_only_its_own_line_and_keeps_the_old_words(dream, folder):
    note(folder, "cutoff", "Orders close at 16:30.", "Orders close at 14:00", hook="at two, pending")
    note(folder, "vans", "Vans leave on Mondays.", hook="my own words")
    new = {"title": "Orders", "hook": "orders close at 16:30", "description": "Orders close at 16:30"}
    dream(lambda s: {"rehook": [{"note": s["cutoff"], **new}]})
    assert "Old hook: at two, pending" in run("review").out
    ok("review", "accept", "--all")
    assert index(folder) == "- [Orders](cutoff.md) — orders close at 16:30\n- [vans](vans.md) — my own words\n"
    assert by_file("memory/cutoff.md")["description"] == new["description"] and ok("review") == []
    assert all(old in archived_text(folder) for old in ("close at 14:00", "at two, pending"))


def test_a_question_takes_an_answer_and_the_next_dream_reads_it(dream, server, folder):
    first, _ = note(folder, "a", "Invoices go out on Fridays."), note(folder, "b", "Post bills each Monday.")
    ask = lambda s: {"ask": [{"passages": [s.at("a"), s.at("b")], "question": "Which day?"}]}  # noqa: E731
    (question,) = dream(ask)["pending"]
    assert ok("review", "accept", "--all")["applied"] == [] and run("review", "accept", question["id"]).code == 1
    assert run("review", "accept", question["id"], "--answer", " ").code == 2
    ok("review", "accept", question["id"], "--answer", "Mondays.")
    assert body_of(first).endswith(":** Which day? Mondays.")
    assert dream(ask)["pending"] == [] and "Mondays." in server.requests[-1].prompt


@pytest.mark.parametrize("order", [("condense", "correct", "rehook"), ("rehook", "correct", "condense")])
def test_operations_on_one_note_outlast_each_other_but_no_outside_edit(dream, folder, order):
    kiln, cone = note(folder, "kiln", DIARY, "Repairs"), note(folder, "cone", "The kiln now fires to cone 8.")

    def first(s):
        return {
            "condense": [{"note": s["kiln"], "drop": [s.at("kiln", "burnt out", "an hour")]}],
            "correct": [{"strike": [s.at("kiln", "cone 6")], "by": s.all("cone"), "old": "6", "replacement": "8"}],
            "rehook": [{"note": s["kiln"], "description": "The kiln fires to cone 8"}],
        }

    dream(first)
    for kind in order:
        assert kinds(ok("review", "accept", "--kind", kind)["applied"]) == [kind]
    assert body_of(kiln) == "# Kiln\n\n## State\n\nThe kiln fires to cone 8. Never open it above 200 degrees."
    ok("undo")
    ok("undo")
    append(cone, "Unless it is raku.\n")
    assert kinds(ok("review")) == [order[2]]
    append(kiln, "An agent added this.\n")
    assert ok("review") == []


def test_the_model_can_keep_what_the_rules_call_finished(dream, server, folder):
    note(folder, "fans", "Run the fans below 2 degrees.", "Frost fans: shipped.")
    assert kinds(ok("dream")["pending"]) == ["archive"]
    assert dream(lambda s: {"keep": [{"note": 1}]})["pending"] == [] == ok("dream")["pending"]
    assert "hint: 'fans' is a log of finished work" in server.requests[0].prompt


@pytest.fixture
def journal(folder, home):
    path = home / "work/shop/.memsearch/memory/2026-03-02.md"
    path.parent.mkdir(parents=True)
    path.write_text("# 2026-03-02\n\n### 09:15\n- Fixed a typo.\n- Invoices keep gapless numbers, for the auditor.\n")
    return path


def distilling(sheet):
    fact = {"name": "gapless", "description": "Gapless invoices", "type": "project"}
    return {"distil": [fact | {"passages": [sheet.at(sheet.due[0], "gapless")]}]}


def test_a_journal_entry_is_distilled_once_and_stays_as_it_is(dream, folder, journal):
    before = journal.read_bytes()
    assert kinds(dream(distilling)["pending"]) == ["distil"]
    ok("review", "accept", "--all")
    assert body_of(folder / "gapless.md") == "- Invoices keep gapless numbers, for the auditor."
    assert journal.read_bytes() == before and dream(distilling)["pending"] == []


def test_a_trashed_fact_is_not_brought_back_from_a_journal(dream, journal):
    ok("rm", add("numbers", "Our invoices keep gapless numbers for the auditor.")["id"])
    report = dream(distilling)
    assert report["pending"] == [] and "trashed" in report["rejected"][0]["reason"]


def test_a_purge_leaves_no_copy_that_a_dream_made(dream, folder, home):
    note(folder, "kiln", DIARY)
    dream(lambda s: {"condense": [{"note": 1, "drop": [s.at("kiln", "burnt out", "an hour")]}]})
    ok("review", "accept", "--all")
    assert run("purge", by_file("memory/kiln.md")["id"], "--yes").code == 0
    left = [path.name for path in home.rglob("*") if path.is_file() and b"element burnt out" in path.read_bytes()]
    assert left == [] and ok("list", "--status", "all") == []


@pytest.mark.parametrize(
    ("above", "arrives"),
    [("Never do these:\n", "Never do these:\n"), ("## What to avoid\n\n", "### What to avoid\n\n"), ("Tips:\n", "")],
)
def test_what_negates_an_item_moves_with_it(dream, folder, above, arrives):
    home = note(folder, "deploy", "Deploys are weekly.")
    note(folder, "list", f"{above}- Push to main.\n- Skip the tests.")
    dream(lambda s: {"fold": [{"home": s["deploy"], "heading": "Steps", "move": [s.at("list", "Push")]}]})
    assert ok("dream", "--apply", "checked")["applied"] == []
    ok("review", "accept", "--all")
    assert body_of(home) == f"Deploys are weekly.\n\n## Steps\n\n{arrives}- Push to main."


def test_a_new_hook_voids_the_proposal_to_archive_its_note(dream, folder):
    note(folder, "move", LOG, hook="the move")
    assert kinds(dream(lambda s: {"archive": [{"note": 1, "evidence": [s.at("move")]}]})["pending"]) == ["archive"]
    (folder / "MEMORY.md").write_text("- [move](move.md) — REOPENED\n", encoding="utf-8")
    assert ok("review") == []


def test_a_moved_heading_does_not_stand_under_its_twin(dream, folder):
    home = note(folder, "glaze", "Sieve glaze twice.")
    note(folder, "mixing", "Mix on Mondays.\n\n## Facts not in the book\n\nStir from the bottom.")

    def first(s):
        return {"fold": [{"home": s["glaze"], "heading": "Facts not in the book", "move": [s.at("mixing", "Stir")]}]}

    ok("review", "accept", *(found["id"] for found in dream(first)["pending"]))
    assert body_of(home) == "Sieve glaze twice.\n\n## Facts not in the book\n\nStir from the bottom."
