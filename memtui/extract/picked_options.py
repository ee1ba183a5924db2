"""Facts that the user states by picking among the agent's options, or by agreeing to its proposal."""

import re

from memtui.extract.windows import Piece
from memtui.language.tokens import sentences, share, stems, words
from memtui.text import one_line, printable

PICKS = re.compile(
    r"(?i)\b(?:first|second|third|fourth|fifth|last|1st|2nd|3rd|[45]th|former|latter|option|approach|alternative"
    r"|number \d|yes|yep|yeah|agreed?|go (?:with|for|ahead)|do (?:that|it)|(?:that|this|other) one|both"
    r"|your (?:suggestion|proposal|recommendation|way))\b"
)
OFFERS = re.compile(r"(?m)[?？]|^\W*(?:\d|[A-Ea-e])[.):]\W*\s|\b[Oo]ption\b")
SHORT_ANSWER = 12  # words; after a question or a list, one this short is taken for a choice in any language
FROM_THE_OFFER = 0.5  # of a fact's words
SHOWN_CHARS = 400


def offer_behind(topic: set[str], quote: str, piece: Piece) -> str:
    """Return the agent's sentences that a fact about `topic` is taken from, if the quote picks them, else ""."""
    is_short = len(words(piece.said.text)) <= SHORT_ANSWER
    if not (PICKS.search(quote) or (is_short and OFFERS.search(piece.before))):
        return ""
    borrowed = topic - stems(piece.said.text)
    if share(topic, stems(piece.said.text)) >= FROM_THE_OFFER or share(borrowed, stems(piece.before)) < FROM_THE_OFFER:
        return ""
    # A line keeps its number, which shows a person whether the model took the right option.
    lines = [one_line(printable(line)) for line in piece.before.split("\n")]
    parts = [part for line in lines for part in ([line] if len(line) <= SHOWN_CHARS else sentences(line))]
    return max(parts, key=lambda part: len(topic & stems(part)))[:SHOWN_CHARS]
