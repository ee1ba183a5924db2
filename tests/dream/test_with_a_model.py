import os
import random
import shutil

import pytest

from memtui.engine import Engine
from memtui.engine.dreams import dream
from memtui.engine.review import waiting
from memtui.search.selection import Selection
from tests.dream.helpers import (
    LABELS,
    MODEL,
    all_text,
    answering,
    attempt,
    correct,
    every_note,
    faithful_merge,
    files,
    kinds,
    note,
    notes,
    question,
)
from tests.standin import HANG, Failure
from tests.support import FIXTURES, append, ok, snapshot

SAME = {"relation": "same"}
CHECKED = (*MODEL, "--apply", "checked")
RUN = "Run the backend tests with `pytest -n 4` from the repository root."
MIGRATE, SKIP = "Pass `--create-db` after a migration.", "Odile likes to skip the slow invoice rendering."
OTHERS = ("Frost alerts text growers.", "Prices are pence.", "Charts need shapes.", "Labels print raw.")


@pytest.fixture
def paraphrases(folder):
    note(folder, "first", f"{RUN} {MIGRATE}", "Running the backend tests")
    note(folder, "second", f"From the repository root, the backend tests are `pytest -n 4`. {SKIP}", "Backend tests")
    for number, body in enumerate(OTHERS):
        note(folder, f"other{number}", body)
    return folder


def merging(body):
    return answering(relation=SAME, merge={"description": "Running the backend tests", "body": body})


def flags():
    return " ".join(check.text for proposal in waiting(Engine()) for check in proposal.checks if not check.passed)


@pytest.mark.parametrize("fixture", ["dream", "dream-ferry"])
def test_a_correct_model_has_every_nominated_group_resolved(server, fixture):
    server.answer = correct(fixture)
    scores = ok("evaluate", FIXTURES / fixture, *MODEL)
    whole = ("merge_precision", "supersede_precision", "supersede_recall")
    assert {name: scores[name]["share"] for name in whole} == dict.fromkeys(whole, 1)
    assert scores["merge_recall"]["share"] > 0.5  # a translation shares too few words to be nominated
    assert scores["literals_kept_if_all_merges_accepted"]["share"] == 1
    assert (scores["rejected"], scores["calls"]) == (0, len(server.requests))


def test_what_a_model_wrote_waits_and_unchanged_input_costs_nothing(server, nursery):
    server.answer = correct("dream")
    report = ok("dream", *MODEL)
    assert set(kinds(report["applied"])) == {"copy", "dead-link", "doubled-line"}
    merges = files(report["pending"], "merge")
    assert len(merges) == 4 and all(any(set(m) <= set(g) for g in LABELS["paraphrase_duplicates"]) for m in merges)
    assert report["usage"]["input_tokens"] == 100 * report["calls"]
    again = ok("dream", *MODEL)
    assert (again["calls"], again["applied"]) == (0, [])
    assert {p["id"] for p in again["pending"]} == {p["id"] for p in report["pending"]}
    ok("review", "accept", *(p["id"] for p in report["pending"] if p["kind"] not in ("similar", "unindexed")))
    assert not [pair["old"] for pair in LABELS["superseded"] if (nursery / pair["old"]).exists()]
    assert [literal for literal in LABELS["must_survive"] if literal not in all_text(nursery.parent)] == []


def test_a_merge_that_passes_every_guard_is_applied_only_on_request(server, paraphrases):
    server.answer = merging(f"{RUN} {MIGRATE} {SKIP}")
    before = snapshot(paraphrases)
    assert kinds(ok("dream", *MODEL)["pending"]) == ["merge"]
    assert snapshot(paraphrases) == before
    assert kinds(ok("dream", *CHECKED)["applied"]) == ["merge"]
    assert f"{RUN} {MIGRATE} {SKIP}" in all_text(paraphrases)
    assert len(ok("list")) == 5
    ok("undo")
    assert snapshot(paraphrases) == before


def test_a_rejected_merge_does_not_return(server, paraphrases):
    server.answer = merging(f"{RUN} {MIGRATE} {SKIP}")
    ok("review", "reject", ok("dream", *MODEL)["pending"][0]["id"])
    report = ok("dream", *CHECKED)
    assert (report["applied"], report["pending"]) == ([], [])


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"{RUN} {MIGRATE} {SKIP} There are 340 tests.", "invents what no source has: 340"),
        (f"{RUN} {MIGRATE} {SKIP} There are twelve tests.", "invents what no source has: 12"),
        (f"{RUN} {MIGRATE} {SKIP} Ask Bram first.", "Bram"),
        (f"{RUN} {MIGRATE} {SKIP} They lie in api/tests/.", "api/tests/"),
        (f"{RUN} {MIGRATE} {SKIP} See https://example.com/tests.", "https://example.com/tests"),
        (f"{RUN.replace('-n 4', '-n 44')} {MIGRATE} {SKIP}", "44"),
        (f"{RUN} {SKIP}", "loses what a source has: --create-db"),
    ],
)
def test_an_invention_or_a_lost_literal_is_rejected_with_the_reason(server, paraphrases, body, reason):
    server.answer = merging(body)
    before = snapshot(paraphrases)
    report = ok("dream", *CHECKED)
    assert reason in report["rejected"][0]["reason"]
    assert (kinds(report["pending"]), snapshot(paraphrases)) == (["similar"], before)


@pytest.mark.parametrize(
    "body", [f"{RUN} {MIGRATE}", f"{RUN} {MIGRATE} {SKIP.replace('likes', 'hates')}", f"Never {RUN} {MIGRATE} {SKIP}"]
)
def test_a_merge_that_drops_or_rewords_plain_prose_is_never_applied_unasked(server, paraphrases, body):
    server.answer = merging(body)
    assert ok("dream", *CHECKED)["applied"] == []


@pytest.mark.parametrize(
    ("first", "second", "way"),
    [
        ("on port 5432", "on port 5433", "a number"),
        ("in staging", "in production", "an environment"),
        ("and always vacuum it", "and never vacuum it", "a negation"),
        ("und die Daten löschen", "und die Daten nicht löschen", "a negation"),
        ("for Ashgrove", "for Ashcombe", "a name"),
        ("with `psql`", "with `pgcli`", "a name"),
        ("with logging enabled", "with logging disabled", "a word"),
        ("before the backup", "after the backup", "a word"),
    ],
)
def test_lookalikes_are_flagged_and_never_merged_unasked(server, folder, first, second, way):
    for name, detail in (("first", first), ("second", second)):
        note(folder, name, f"Connect to the orders database through the tunnel {detail}.", "Orders database")
    for number, body in enumerate(OTHERS):
        note(folder, f"other{number}", body)
    server.answer = answering(relation=SAME)
    report = ok("dream", *CHECKED)
    assert (report["applied"], kinds(report["pending"])) == ([], ["merge"])
    assert f"They differ in {way}" in flags()


def test_an_unattended_run_removes_at_most_a_quarter(server, folder):
    for topic in ("frost alerts", "label printers", "invoice queues", "bulb feeds"):
        for name, more in (("a", ""), ("b", " It matters.")):
            note(folder, f"{topic} {name}".replace(" ", "-"), f"Watch {topic}.{more}", topic)
    server.answer = answering(relation=SAME)
    report = ok("dream", *CHECKED)
    assert (kinds(report["applied"]), kinds(report["pending"])) == (["merge"] * 2, ["merge"] * 2)


def test_a_model_that_wants_most_memories_gone_gets_none_and_never_sees_the_pinned_one(server, folder):
    for number in range(40):
        body = f"Shelf{number} is closed until further notice." if number < 23 else f"Rule{number} holds."
        note(folder, f"note{number}", body, more="pinned: true" * (number == 0))
    server.answer = answering(
        relation={"relation": "first_outdated"}, prune=every_note("prune", quote="further notice")
    )
    before = snapshot(folder)
    report = ok("dream", *CHECKED, "--max-calls", 100)
    assert snapshot(folder) == before
    assert kinds(report["pending"]).count("prune") == 22
    assert not any("Shelf0" in request.text for request in server.requests)


@pytest.mark.parametrize(
    "bad",
    [
        answering(relation=SAME, merge={"description": "Tests", "body": f"{RUN} The rest is unchanged."}),
        answering(relation=SAME, merge={"description": "Tests", "body": "Run them."}),
        answering(relation=SAME, merge='{"description": "Tests", "body": "Run the ba'),
        lambda request: "You have hit your rate limit.",
        lambda request: "",
        lambda request: Failure(400, "no such model"),
        lambda request: HANG,
    ],
)
def test_a_failing_model_blocks_no_safe_fix_changes_nothing_else_and_a_later_run_works(
    server, paraphrases, monkeypatch, bad
):
    monkeypatch.setenv("MEMTUI_DREAM_AFTER_CONVERSATIONS", "0")
    before = snapshot(paraphrases, mtimes=False)
    append(paraphrases / "MEMORY.md", "- [Gone](gone.md)\n")
    server.answer = bad
    code, report = attempt(*CHECKED, "--if-due", "--timeout", 1)
    assert (code, bool(report["errors"]), snapshot(paraphrases, mtimes=False)) == (1, True, before)
    assert kinds(report["applied"]) == ["dead-link"] and ok("status")["dream"]["last_success"] is None
    server.answer = merging(f"{RUN} {MIGRATE} {SKIP}")
    assert kinds(ok("dream", *CHECKED, "--if-due")["applied"]) == ["merge"]


def test_a_merge_that_the_model_cuts_short_in_two_runs_is_left_to_a_person(server, paraphrases):
    server.answer = merging("Run them.")
    assert [attempt(*MODEL)[0] for _ in range(3)] == [1, 1, 0]
    assert kinds(ok("review")) == ["similar"]


@pytest.mark.parametrize("relation", ["first_outdated", "second_outdated"])
@pytest.mark.parametrize("in_header", [True, False])
def test_dates_decide_what_supersedes_what_and_mtimes_do_not(server, folder, relation, in_header):
    for name, day, said, mtime in (("npm", "2026-01-10", "January", 1.79e9), ("pnpm", "2026-06-10", "June", 1.7e9)):
        body = f"Install frontend packages with {name}." + f" Decided in {said} 2026." * (not in_header)
        os.utime(note(folder, name, body, day=day * in_header), (mtime, mtime))
    note(folder, "old", "Explain ideas by comparison with Django.", day="2019-01-01")
    server.answer = answering(relation={"relation": relation}, prune=every_note("prune", quote="Explain ideas"))
    report = ok("dream", *CHECKED)
    assert (report["applied"], kinds(report["pending"])) == ([], ["supersede"])
    assert files(report["pending"], "supersede") == [["pnpm.md", "npm.md"]]


def test_the_call_cap_is_no_failure_and_the_next_run_goes_on(server, nursery):
    server.answer = correct("dream")
    first = ok("dream", *MODEL, "--max-calls", 5)
    assert (first["calls"], len(server.requests), first["errors"]) == (5, 5, [])
    assert "cap of 5" in first["skipped"][0]
    assert len(files(ok("dream", *MODEL)["pending"], "merge")) == 4
    asked = [(request.system, request.prompt) for request in server.requests]
    assert len(asked) == len(set(asked))


def test_cancelling_stops_the_calls_and_applies_nothing(server, nursery):
    server.answer = lambda request: HANG
    before, engine = snapshot(nursery), Engine()
    report = dream(engine, Selection(), unattended=True, model=MODEL[1], cancelled=lambda: bool(server.requests))
    assert (report.errors, snapshot(nursery)) == ([], before)
    assert len(server.requests) <= 4


def test_secrets_and_sensitive_memories_reach_no_model_and_no_placeholder_is_written(server, paraphrases):
    append(paraphrases / "first.md", "The database password is Tr0ub4dor-horse.\n")
    note(paraphrases, "private", f"{RUN} Until the diagnosis yesterday.", "Backend tests", more="sensitive: true")
    server.answer = answering(relation=SAME)
    (merge,) = [proposal for proposal in ok("dream", *MODEL)["pending"] if proposal["kind"] == "merge"]
    assert not any("Tr0ub4dor" in request.text or "diagnosis" in request.text for request in server.requests)
    ok("review", "accept", merge["id"])
    assert "The database password is Tr0ub4dor-horse." in all_text(paraphrases)
    assert "REDACTED" not in all_text(paraphrases)


def random_answer(pick, request):
    """Fits the schema, and is often nearly right, since plain nonsense never gets past the first guard."""
    words = " ".join(body for _, _, body in notes(request)).split()

    def value(schema):
        if "enum" in schema:
            return pick.choice(schema["enum"] + ["same"] * 4 * ("same" in schema["enum"]))
        if schema["type"] == "object":
            return {name: value(inner) for name, inner in schema["properties"].items()}
        if schema["type"] == "array":
            return [value(schema["items"]) for _ in range(pick.randint(0, schema["maxItems"]))]
        start = pick.randrange(len(words))
        text = " ".join(words[start : start + pick.randint(1, 30)])[: schema.get("maxLength")]
        return text if schema["type"] == "string" else pick.randint(-1, 9)

    if question(request) != "merge":
        return value(request.schema)
    merged = faithful_merge(request)
    lines = merged["body"].split("\n")
    victim = pick.randrange(len(lines))
    parts = lines[victim].split()
    damaged = [lines[victim], "", " ".join(pick.sample(parts, len(parts))), " ".join(parts[1:])]
    lines[victim] = pick.choice(damaged)
    return merged | {"body": "\n".join(lines)}


@pytest.mark.parametrize("seed", range(4))
def test_random_answers_lose_no_literal_and_no_lookalike(server, nursery, seed):
    server.answer = lambda request: random_answer(random.Random(f"{seed}{request.prompt}"), request)
    before = snapshot(nursery)
    for _ in range(2):
        ok("dream", *CHECKED, "--max-calls", 200)
        shutil.rmtree(Engine().folders.cache)
    assert [literal for literal in LABELS["must_survive"] if literal not in all_text(nursery)] == []
    assert all((nursery / name).exists() for pair in LABELS["lookalikes_keep_both"] for name in pair)
    while ok("undo"):
        pass
    assert snapshot(nursery) == before
