"""Which pairs and supersessions are worth a person's attention, and which only look like it."""

import numpy as np
import pytest

from memtui.dream.candidates import similar_pairs, supersessions
from memtui.memory import Link, Memory
from memtui.testing import ok
from tests.dream.helpers import kinds
from tests.support import FIXTURES, claude_folder

RULE = "Never push to the release branch before the kiln report has been signed."
AGAIN = "The kiln report must be signed before anything is pushed to the release branch."
UNRELATED = ("Glazes are weighed dry.", "Prices are in pence.", "Charts need shapes.", "The van leaves at noon.")


def memory(name, body=RULE, root="/shop", **fields):
    usual = Memory(f"{root}/{name}", "claude", root, f"{root}/{name}.md", "project", None, name, 0)
    return usual._replace(**{"name": name, "type": "project", "body": body} | fields)


def of_subagent(subagent, name, body=RULE, **fields):
    return memory(name, body, f"/agents/{subagent}", scope="agent", **fields)


def line(key, body):
    return memory("MEMORY", body, id=key, key=key, kind="index-line", type=None)._replace(name=None)


def pairs(*memories, vectors=lambda _: None):
    others = [memory(f"other-{letter}", body) for letter, body in zip("wxyz", UNRELATED, strict=True)]
    return [{first.title, second.title} for first, second in similar_pairs([*memories, *others], vectors)]


def retired(*memories):
    return {claim.old.title: claim.new.title for claim in supersessions(list(memories))}


def replaced(name, successor, **fields):
    return memory(name, links=(Link("SUPERSEDED_BY", f"{successor}.md"),), **fields)


@pytest.mark.parametrize("fixture", ["dream", "dream-ferry"])
def test_most_labelled_groups_are_nominated(fixture):
    assert ok("evaluate", FIXTURES / fixture)["groups_nominated"]["share"] >= 0.75


def test_one_body_under_unrelated_descriptions_does_not_flood_the_queue(home):
    claude_folder(home, fixture="quirks")
    assert kinds(ok("dream", "--dry-run")["pending"]).count("similar") <= 5


@pytest.mark.parametrize(
    "second",
    [
        memory("signing", AGAIN),
        memory("signing", RULE.replace("Never", "Always")),
        memory("signing", f"{RULE} Odile signs it on Fridays."),
        memory("signing", root="/elsewhere", store="localmemory", description="Paperwork"),
        memory("signing", AGAIN, "/rules", scope="user", type=None),
        of_subagent("tester", "signing"),
    ],
)
def test_a_repeat_or_a_contradiction_is_nominated(second):
    assert pairs(memory("pushing"), second) == [{"pushing", "signing"}]


def test_a_subagent_can_repeat_itself():
    assert pairs(of_subagent("tester", "pushing"), of_subagent("tester", "signing", AGAIN)) == [{"pushing", "signing"}]


def test_file_names_that_are_ids_make_no_series():
    first = memory("pushing", store="harnmem", path="/shop/mem_01A7.md")
    assert pairs(first, memory("signing", AGAIN, store="harnmem", path="/shop/mem_01B9.md"))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (of_subagent("tester", "pushing"), of_subagent("writer", "pushing")),
        (of_subagent("tester", "pushing"), of_subagent("writer", "signing", AGAIN)),
        (memory("pushing"), of_subagent("writer", "signing", AGAIN)),
        (line("a", "| kiln | backed up nightly | shed |"), line("b", "| wheel | backed up nightly | shed |")),
        (line("a", RULE), line("b", RULE)),
        (memory("pushing"), line("a", f"See [pushing](pushing.md). {RULE}")),
        (memory("pushing"), memory("signing", f"{AGAIN} Related: [[pushing]].")),
        (memory("pushing"), memory("signing", f"{AGAIN} More in pushing.md.")),
        (memory("pushing"), memory("signing", AGAIN, links=(Link("ABOUT", "pushing.md"),))),
        (memory("log-2026-03-01"), memory("log-2026-03-02", AGAIN)),
        (memory("round7-closed"), memory("round8-closed", AGAIN)),
        (memory("pushing", type="feedback"), memory("session-2026-03-02", AGAIN)),
        (
            memory("kiln-north", "The north kiln holds 40 pots and must cool overnight before unloading."),
            memory("kiln-south", "The south kiln holds 25 pots and must cool overnight before unloading."),
        ),
        (memory("staging", "Safe to wipe."), memory("scratch-volume", "Safe to wipe.")),
    ],
)
def test_notes_that_are_alike_on_purpose_are_left_alone(first, second):
    assert pairs(first, second) == []


def test_long_notes_need_more_in_common_than_short_ones():
    def padded(name, body):
        return memory(name, " ".join([body, *(f"{name}{number}" for number in range(12))]))

    short = [padded("pushing", RULE), padded("signing", AGAIN)]
    assert pairs(*short)
    assert not pairs(*(note._replace(body=note.body + " and so on" * 60) for note in short))


def test_meaning_finds_a_paraphrase_without_a_shared_word():
    def vectors(memories):
        return np.eye(len(memories), dtype=np.float32)[[0, 0, *range(2, len(memories))]]

    notes = memory("brevity", "Keep answers short."), memory("terse", "Reply briefly.")
    assert (pairs(*notes), pairs(*notes, vectors=vectors)) == ([], [{"brevity", "terse"}])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("**SUPERSEDED 2026-04-04, see [[new]].**\n\nUse the script.", ""),
        ("# Deploying\n\n> Superseded by [the tags](new.md)\n\nUse the script.", ""),
        ("Status: replaced by `new.md`", ""),
        ("Use the script.\n\nThis note is superseded by [[new]].", ""),
        ("", "Push a tag. Supersedes [[old]]."),
        ("", "Push a tag.\n\nThis memory replaces [[old]] (the script is gone)."),
    ],
)
def test_prose_that_retires_a_whole_note_counts(old, new):
    assert retired(memory("old", old), memory("new", new)) == {"old": "new"}


@pytest.mark.parametrize(
    "body",
    [
        "The first layout is superseded for real data. Related: [[other]].",
        "The script was replaced by [[other]].",
        "Two ways.\n\n## The script\n\nSuperseded by [[other]].",
        "Superseded by [[other]] for the ports only.",
        "Partly superseded by [[other]].",
        "Not superseded by [[other]].",
        "This note supersedes the second step in [[other]].",
        "Supersedes [[other]]'s advice on ports.",
        "Write it so:\n```\nThis note is superseded by [[other]].\n```",
    ],
)
def test_prose_about_a_part_or_about_something_else_does_not(body):
    assert retired(memory("note", body), memory("other")) == {}


def test_the_evidence_names_the_file_and_what_it_says():
    notes = [replaced("a", "c"), memory("b"), memory("c", "Push a tag. Supersedes [[b]].")]
    evidence = [claim.evidence for claim in supersessions(notes)]
    assert evidence == ["a.md: superseded_by: c.md", "c.md: Supersedes [[b]]"]


def test_a_chain_leads_to_its_last_note_even_through_an_archived_one():
    assert retired(replaced("a", "b"), replaced("b", "c"), memory("c")) == {"a": "c", "b": "c"}
    assert retired(replaced("a", "b"), replaced("b", "c", status="archived"), memory("c")) == {"a": "c"}


@pytest.mark.parametrize(
    "memories",
    [
        [replaced("a", "gone")],
        [replaced("a", "a")],
        [replaced("a", "b"), replaced("b", "c"), replaced("c", "b")],
        [replaced("a", "b"), memory("b", status="archived")],
        [replaced("a", "b", body="Partially superseded: the ports still hold."), memory("b")],
        [replaced("a", "b", root="/rules", scope="user"), memory("b")],
        [replaced("a", "b", root="/agents/tester", scope="agent"), of_subagent("writer", "b")],
    ],
)
def test_a_note_stays_unless_its_readers_have_a_whole_successor(memories):
    assert retired(*memories) == {}
