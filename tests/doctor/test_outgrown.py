"""Hooks that no longer fit their note, and notes that have become diaries."""

import pytest

from tests.doctor.support import codes, only
from tests.dream.test_chores import note
from tests.support import claude_folder

FILLER = "The blossom was checked again. " * 45


def entries(start, count=5, text=FILLER):
    return "\n\n".join(f"{start.format(number)}\n{text}" for number in range(1, count + 1))


@pytest.mark.parametrize(
    "start", ["## Round {}: the east rows", "**Poda (0{}/ago):**", "**Row {} SHIPPED**", "**Row {}** (v2, 2020-05-01)"]
)
def test_five_entries_make_a_diary_whatever_days_they_span(home, start):
    note(claude_folder(home), "blossom", "The season", entries(start))
    found = only("diary")
    assert "5 entries" in found["message"] and start.format(5) in found["evidence"][1]


@pytest.mark.parametrize(
    ("stem", "body", "kind"),
    [
        ("blossom", entries("## Round {}", 4, FILLER * 2), "project"),
        ("blossom", entries("## Step {}"), "project"),
        ("blossom", entries("## Round {}", 200, "Checked again, as usual."), "project"),
        ("walk-2020-05-01", entries("## Round {}"), "project"),
        ("soils", entries("## Soil (checked 2020-05-0{})", 3, FILLER * 3), "reference"),
    ],
    ids=["few entries", "instructions", "catalogue", "one day's log", "reference"],
)
def test_other_long_notes_are_no_diaries(home, stem, body, kind):
    note(claude_folder(home), stem, "The season", body, kind=kind)
    assert "diary" not in codes()


@pytest.mark.parametrize(
    ("description", "more", "quotation"),
    [
        ("Trench dug, done; the pipe remains", {"hook": "COMPLETE: pipe laid"}, "The index line: 'COMPLETE"),
        ("The pipe is pending", {"body": "**RESOLVED** on Friday.\n\nClay."}, "The first line: '**RESOLVED"),
        ("Leiding gepland", {"hook": "AFGEROND in mei"}, "The index line: 'AFGEROND"),
    ],
)
def test_a_verdict_overtakes_an_open_description(home, description, more, quotation):
    note(claude_folder(home), "trench", description, **more)
    assert only("stale-hook")["evidence"][1].startswith(quotation)


@pytest.mark.parametrize(
    ("description", "more"),
    [
        ("The pipe is pending", {"hook": "DONE: the trench; pipe pending"}),
        ("Trench done; the pipe is pending", {"body": "DONE: the trench."}),
        ("The pipe is pending", {"body": "2020-03-01. The trench is finished."}),
        ("Drainage", {"hook": "the pipe to the lower field"}),
    ],
)
def test_a_summary_that_still_fits_is_left(home, description, more):
    note(claude_folder(home), "trench", description, **more)
    assert "stale-hook" not in codes()


def test_a_stump_is_found_where_the_text_does_not_repeat_it(home):
    note(claude_folder(home), "wasps", "Issue", "They nest in the eaves.", hook="wasps in the press room")
    assert "cut short" in only("stale-hook")["message"]
