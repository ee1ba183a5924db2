"""The day from which "tomorrow" counts."""

import os
import subprocess
from datetime import date

import pytest

from memtui.language.dates import made_absolute, relative_phrases
from memtui.testing import ok
from tests.dream.helpers import MODEL, answering, kinds, note

PLAN = "The glaze arrives tomorrow."


def proposed(server):
    server.answer = answering(lambda sheet: {"dates": [{"note": 1}]})
    return "".join(found["diff"] for found in ok("dream", *MODEL)["pending"] if found["kind"] == "dates")


@pytest.mark.parametrize(
    ("name", "body", "day", "meant"),
    [
        ("glaze", PLAN, None, None),
        ("glaze", f"The fair is on 2026-05-09. {PLAN}", None, None),
        ("glaze", f"## 2026-05-09\nFired.\n## 2026-06-09\n{PLAN}", None, None),
        ("glaze", f"## 2026-05-09\n{PLAN}", None, "2026-05-10"),
        ("glaze", f"As of 9 May 2026: {PLAN}", None, "2026-05-10"),
        ("glaze_2026_05_09", PLAN, None, "2026-05-10"),
        ("glaze-20260509", PLAN, "2026-08-01", "2026-05-10"),
        ("glaze", PLAN, "2026-08-01", "2026-08-02"),
    ],
)
def test_it_comes_from_the_text_or_the_name_and_never_from_the_mtime(server, folder, name, body, day, meant):
    os.utime(note(folder, name, body, day=day), (1.7e9, 1.7e9))
    diff = proposed(server)
    assert f"arrives on {meant}" in diff if meant else not diff
    assert not any("2023-11" in request.text for request in server.requests)


def test_it_comes_from_the_commit_that_added_the_sentence(server, folder):
    git = ["git", "-C", folder, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    subprocess.run([*git, "init", "-q"], check=True)
    for body, day in (("Ordered.", "2026-01-05"), (PLAN, "2026-02-05"), (f"{PLAN}\nIt is blue.", "2026-03-05")):
        note(folder, "glaze", body, day=None)
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", "x", f"--date={day}T12:00:00Z"], check=True)
    assert "arrives on 2026-02-06" in proposed(server)


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("Yesterday it broke.", "On 2026-01-06 it broke."),
        ("Frozen until tomorrow.", "Frozen until 2026-01-08."),
        ("It starts next week, on Tuesday.", "It starts in the week of 2026-01-12, on Tuesday."),
        ("Fixed three days ago and last month.", "Fixed on 2026-01-04 and in December 2025."),
        ("Run git log --since yesterday.\n\n    date -d yesterday\n\n<code>at tomorrow</code>", None),
        ("Call `today()` for today's list in the last week, see [[today]] or logs/today.", None),
    ],
)
def test_code_works_out_absolute_dates(text, fixed):
    assert made_absolute(text, relative_phrases(text), date(2026, 1, 7)) == (fixed or text)


def test_a_date_fix_is_applied_unasked_only_with_a_recorded_date(server, folder):
    dated = note(folder, "dated", "The stocktake began yesterday.", day="2026-08-12")
    undated = note(folder, "undated", "The van broke down yesterday.", day=None)
    server.answer = answering(lambda sheet: {"dates": [{"note": 1}, {"note": 2}]})
    report = ok("dream", *MODEL, "--apply", "checked")
    assert (kinds(report["applied"]), kinds(report["pending"])) == (["dates"], [])
    assert "The stocktake began on 2026-08-11." in dated.read_text()
    assert "yesterday" in undated.read_text()
