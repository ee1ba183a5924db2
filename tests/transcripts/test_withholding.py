import pytest

from memtui.transcripts.exchanges import exchanges
from memtui.transcripts.opt_out import is_private
from memtui.transcripts.turns import Speaker, Turn


def sent(*texts):
    turns = [Turn(str(n), (Speaker.USER, Speaker.ASSISTANT)[n % 2], text, 0, "") for n, text in enumerate(texts)]
    return [text for one in exchanges(turns) if not one.withheld for text in (one.said.text, *one.replies)]


@pytest.mark.parametrize(
    "text",
    [
        "Do not save the next part. The tester is ill.",
        "Please don't put this in your notes: we are moving.",
        "This is confidential, don't keep it: we are moving.",
    ],
)
def test_more_ways_to_ask(text):
    assert is_private(text)


@pytest.mark.parametrize(
    "text", ["I don't remember what we called it, but always use pnpm", "Never store it unencrypted: encrypt backups"]
)
def test_ordinary_turns_are_not_private(text):
    assert not is_private(text)


def test_a_request_about_the_conversation_withholds_all_of_it():
    assert sent("Use pnpm.", "Yes.", "Do not save any of this conversation.", "Yes.", "Use tabs.", "Yes.") == []


def test_a_later_reply_cannot_give_a_private_turn_away():
    texts = ["Off the record: Acme is leaving", "Noted.", "Use tabs.", "As Acme goes, yes.", "Use pnpm.", "Yes."]
    assert sent(*texts) == ["Use tabs.", "Use pnpm.", "Yes."]
