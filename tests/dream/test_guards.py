"""What code refuses or flags in a model's operations."""

import pytest

from memtui.testing import ok
from tests.dream.helpers import MODEL, answering, joining, kinds, note
from tests.dream.test_operations import flags
from tests.support import by_file

PORTS = "| Service | Port |\n|---|---|\n| api | 8000 |\n| web | 3000 |"


@pytest.fixture
def shop(folder):
    note(folder, "deploy", "Deploys run from `bin/ship`. They take 5 minutes.\n\nThe queue is Redis.", hook="how")
    note(folder, "queue", "The queue moved to Postgres.\n\nWorkers poll it.", day="2026-05-01")
    note(folder, "ports", f"Ports are fixed.\n\n{PORTS}")
    note(folder, "tone", "Keep answers short. Never pad them.", kind="feedback")
    return folder


def correcting(s, words="Redis", **more):
    return {"strike": [s.at("deploy", words)], "by": [s.at("queue", "Postgres")], **more}


def rehooking(hook):
    return lambda s: {"rehook": [{"note": s["deploy"], "hook": hook}]}


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (rehooking("deploys take 7 minutes"), "lacks: 7"),
        (rehooking("deploys take 55 minutes"), "lacks: 55"),
        (rehooking("deploys run from `bin/shipit`"), "bin/shipit"),
        (rehooking("deploys run from bin/queue.redis"), "bin/queue.redis"),
        (rehooking("deploys run by Bram"), "Bram"),
        (rehooking("deploys never run"), "negation"),
        (rehooking("workers poll postgres tables"), "not in its source's words"),
        (rehooking("deploys \u202erun"), "plain text"),
        (rehooking("deploys run, see [this](https://example.com/x)"), "example.com"),
        (rehooking("deploys run " * 20), "over 200"),
        (lambda s: {"correct": [correcting(s, replacement="The queue is Kafka.")]}, "Kafka"),
        (lambda s: {"correct": [correcting(s, "Deploys run")]}, "opens text that stays"),
        (lambda s: {"correct": [correcting(s, old="Rabbit", replacement="Postgres")]}, "exactly once"),
        (lambda s: {"correct": [correcting(s, "Deploys", old="`bin", replacement="")]}, "unclosed"),
        (lambda s: {"correct": [correcting(s) | {"by": []}]}, "cites no passage"),
        (lambda s: {"correct": [correcting(s) | {"by": [s.at("deploy", "Redis")]}]}, "overrule itself"),
        (lambda s: {"correct": [correcting(s) | {"strike": [s.at("ports", "api")]}]}, "row of a table"),
        (lambda s: {"correct": [correcting(s) | {"strike": [s.at("deploy", "Redis") | {"first": 2}]}]}, "other words"),
        (lambda s: {"correct": [correcting(s) | {"strike": [s.at("deploy", "Redis") | {"last": 9}]}]}, "no spans"),
        (lambda s: {"condense": [{"note": s["deploy"], "drop": s.all("deploy")}]}, "leave nothing"),
        (lambda s: {"condense": [{"note": s["deploy"], "drop": s.all("queue")}]}, "must all lie in"),
        (lambda s: {"archive": [{"note": 99, "evidence": s.all("deploy")}]}, "no note 99"),
        (lambda s: {"archive": [{"note": s["tone"], "evidence": s.all("tone")}]}, "A rule needs"),
        (lambda s: {"fold": [joining(s, "deploy", "deploy")]}, "Its home"),
        (lambda s: {"fold": [joining(s, "deploy", "queue") | {"move": [s.at("deploy", "They take")]}]}, "needs a lead"),
        (lambda s: {"fold": [joining(s, "deploy", "queue") | {"move": [s.at("deploy", "run")]}]}, "opens text"),
        (lambda s: {"create": [{"name": "../../evil", "type": "project"}]}, "plain words"),
        (lambda s: {"create": [{"name": "queue", "type": "project"}]}, "taken"),
    ],
)
def test_it_is_refused_and_the_model_is_told_why(server, shop, answer, reason):
    server.answer = answering(answer, answer)
    report = ok("dream", *MODEL, "--apply", "all")
    assert (report["applied"], report["pending"]) == ([], [])
    assert reason in report["rejected"][0]["reason"] and reason in server.requests[1].prompt


def test_words_joined_by_a_slash_are_no_path(server, shop):
    server.answer = answering(rehooking("deploys/queue"))
    assert kinds(ok("dream", *MODEL)["pending"]) == ["rehook"]


def test_the_second_round_shows_the_result_and_takes_withdrawals_and_mends(server, shop):
    first = lambda s: {"correct": [correcting(s)], **rehooking("by Bram")(s)}  # noqa: E731
    server.answer = answering(first, lambda s: {"withdraw": ["correct-1"], **rehooking("deploys take 5 minutes")(s)})
    report = ok("dream", *MODEL)
    assert (kinds(report["pending"]), report["rejected"]) == (["rehook"], [])
    assert "Deploys run from `bin/ship`. They take 5 minutes.\n</result>" in server.requests[1].prompt


@pytest.mark.parametrize("fate", ["archive", "condense", "fold"])
def test_what_overrules_must_be_live_in_the_end(server, shop, fate):
    def first(s):
        evidence = [s.at("queue", "Postgres")]
        operation = joining(s, "queue", "ports") | {"note": s["queue"], "evidence": evidence, "drop": evidence}
        return {"correct": [correcting(s)], fate: [operation]}

    server.answer = answering(first)
    expected = {"archive": ["archive"], "condense": ["correct"], "fold": ["correct", "fold"]}
    assert kinds(ok("dream", *MODEL)["pending"]) == expected[fate]


def test_two_rules_cannot_each_go_because_of_the_other(server, folder):
    for name, rule in (("a", "Keep answers short."), ("b", "Be brief, always.")):
        note(folder, name, rule, kind="feedback")
    server.answer = answering(lambda s: {"archive": [{"note": s[a], "evidence": s.all(b)} for a, b in ("ab", "ba")]})
    assert kinds(ok("dream", *MODEL)["pending"]) == ["archive"]


def test_a_note_is_not_archived_while_the_fold_of_its_lesson_is_refused(server, shop):
    def first(s):
        fold = joining(s, "deploy", "queue", heading="Kubernetes 9")
        return {"fold": [fold], "archive": [{"note": s["deploy"], "evidence": s.all("deploy")}]}

    server.answer = answering(first, lambda s: {"archive": first(s)["archive"]})
    assert ok("dream", *MODEL)["pending"] == []


@pytest.mark.parametrize(
    ("answer", "flag"),
    [
        (lambda s: {"correct": [correcting(s) | {"by": s.all("tone")}]}, "no telling word"),
        (lambda s: {"correct": [{"strike": [s.at("queue", "moved")], "by": [s.at("deploy", "Redis")]}]}, "earlier"),
        (
            lambda s: {"correct": [correcting(s, replacement="Pad them.") | {"by": [s.at("tone", "Never")]}]},
            "the opposite of its source",
        ),
        (lambda s: {"archive": [{"note": s["tone"], "evidence": [s.at("queue")]}]}, "share no telling word"),
        (
            lambda s: {"fold": [{"home": s["queue"], "repeats": s.all("tone"), "covered_by": [s.at("queue")]}]},
            "may be no repeat",
        ),
        (lambda s: {"mend": [{"span": s.at("tone", "Never"), "old": "Never"}]}, "takes a negation"),
        (lambda s: {"archive": [{"note": s["ports"], "evidence": [s.at("ports")]}]}, "CLAUDE.md names this file"),
    ],
)
def test_a_doubtful_operation_is_flagged_and_never_applied_unasked(server, shop, home, answer, flag):
    (home / "work/shop/CLAUDE.md").write_text("Update ports.md after each change.\n")
    server.answer = answering(answer)
    report = ok("dream", *MODEL, "--apply", "all")
    assert (report["applied"], len(report["pending"])) == ([], 1) and flag in flags()


def test_a_rejected_operation_does_not_return_when_its_note_changes(server, shop):
    server.answer = answering(lambda s: {"correct": [correcting(s, why=str(len(server.requests)))]})
    ok("review", "reject", ok("dream", *MODEL)["pending"][0]["id"])
    note(shop, "deploy", "Deploys are manual.\n\nThe queue is Redis.")
    report = ok("dream", *MODEL)
    assert report["calls"] and "correct" not in kinds(report["pending"])


def test_the_second_round_names_the_rules_that_would_leave(server, folder):
    note(folder, "move", "The racks were moved.\n\nNever lift a rack alone.\n\nThe labels are still open.")
    server.answer = answering(lambda s: {"archive": [{"note": 1, "evidence": [s.at("move")]}]})
    ok("dream", *MODEL)
    leaving = "<leaving>\nnote 1 [2] Never lift a rack alone.\nnote 1 [3] The labels are still open.\n</leaving>"
    assert leaving in server.requests[1].prompt


def test_an_operation_lapses_when_what_it_needs_is_archived(server, shop):
    server.answer = answering(lambda s: {"correct": [correcting(s)], "fold": [joining(s, "tone", "queue")]})
    assert kinds(ok("dream", *MODEL)["pending"]) == ["correct", "fold"]
    ok("archive", by_file("queue.md")["id"])
    assert ok("review") == []


def test_a_rule_is_no_repeat_of_its_opposite(server, folder):
    for name in ("Always", "Never"):
        note(folder, name, f"{name} force push to the release branch.")
    fold = lambda s: {"home": s["Always"], "repeats": s.all("Never"), "covered_by": s.all("Always")}  # noqa: E731
    server.answer = answering(lambda s: {"fold": [fold(s)]})
    ok("dream", *MODEL)
    assert "may be no repeat" in flags()


def test_a_condense_that_can_drop_nothing_is_refused(server, folder):
    note(folder, "steps", "- Prepare the kiln.\n  - Sweep it.")
    server.answer = answering(lambda s: {"condense": [{"note": 1, "drop": [s.at("steps")]}]})
    assert "drops nothing" in ok("dream", *MODEL)["rejected"][0]["reason"]
