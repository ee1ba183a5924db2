"""One comparison, and the same answer from everything that depends on it."""

import pytest

from memtui.dream.exact_copies import say_the_same
from memtui.language.compare import Difference, agree, compare, contradicts, differences
from memtui.memory import Memory
from tests.language.pairs import OPPOSITE, PAIRS, SAME

BOTH_WAYS = [*PAIRS, *((relation, second, first) for relation, first, second in PAIRS)]


@pytest.mark.parametrize(("relation", "first", "second"), BOTH_WAYS)
def test_statements_are_told_apart(relation, first, second):
    assert compare(first, second).relation is relation
    assert agree([first], [second], 0.5) == (relation is SAME)


@pytest.mark.parametrize(("relation", "first", "second"), [row for row in BOTH_WAYS if row[0] in (SAME, OPPOSITE)])
def test_texts_are_judged_by_their_sentences(relation, first, second):
    texts = [f"Agreed at the kick-off.\n\n{first}.", f"{second}. Agreed at the kick-off."]
    assert contradicts(*texts) == (relation is OPPOSITE)
    if relation is OPPOSITE:
        assert differences(texts)
    else:
        assert not any("a negation" in sentence for sentence in differences(texts))


@pytest.mark.parametrize(("first", "second"), [row[1:] for row in BOTH_WAYS if row[0] is OPPOSITE])
def test_one_body_under_opposite_descriptions_is_no_copy(first, second):
    body = "This was agreed with the whole team after a long discussion, and it holds until further notice. " * 2
    memories = (
        Memory(d, "claude", "", "", "project", None, "Note", 0, description=d, body=body) for d in (first, second)
    )
    assert not say_the_same(*memories)


@pytest.mark.parametrize(
    ("difference", "first", "second"),
    [
        (Difference.NEGATION, "Vacuum the orders table", "Never vacuum the orders table"),
        (Difference.NUMBER, "Retry uploads 3 times", "Retry uploads five times"),
        (Difference.ENVIRONMENT, "Wipe the cache in staging", "Wipe the cache in prod"),
        (Difference.NAME, "Open the database with `psql`", "Open the database with `pgcli`"),
        (Difference.WORD, "Migrate before the backup", "Migrate after the backup"),
    ],
)
def test_a_difference_is_named(difference, first, second):
    assert list(compare(first, second).differences) == [difference]


def test_a_negation_that_changes_no_term_still_stops_a_removal():
    assert differences(["The charts need a redesign soon; not now.", "The charts need a redesign soon; now."])
