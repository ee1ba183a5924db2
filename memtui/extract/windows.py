"""The part of a conversation that one call shows: redacted first, then split."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from memtui.memory import short_id
from memtui.secrets import find_secrets
from memtui.secrets.redaction import Placeholders
from memtui.transcripts.exchanges import Exchange
from memtui.transcripts.turns import Turn

WINDOW_CHARS = 12_000  # with the task and related memories, this fits a local model's 8,192 tokens
WINDOW_PIECES = 20
PIECE_CHARS, OVERLAP = 9_000, 400
REPLY_CHARS = 1_200
BATCH_CHARS = 200_000  # redacted together


class Piece(NamedTuple):
    """An exchange, or part of a long one."""

    key: str  # for the watermark
    said: Turn
    before: str  # the reply that the user answers
    reply: str
    saved: bool
    last: bool


Window = list[Piece]


def key_of(turn: Turn) -> str:
    return short_id(turn.id or str(turn.time), turn.text)


def pieces(exchanges: Iterable[Exchange], is_new: Callable[[Exchange], bool], *, redacted: bool) -> Iterator[Piece]:
    """Yield the new exchanges in pieces, redacted if asked.

    Old and withheld prompts are searched too: a password that was named in one may stand alone in another.
    """
    batch: list[tuple[Exchange, list[str]]] = []
    telling: list[str] = []
    before, size = "", 0
    for exchange in exchanges:
        text, reply = exchange.said.text, "" if exchange.withheld else "\n\n".join(exchange.replies)
        if redacted and find_secrets(text):
            telling.append(text)
        if is_new(exchange) and not exchange.withheld:
            batch.append((exchange, [text, before, reply]))
            size += len(text) + len(reply)
        before = "" if exchange.saved else reply
        if size > BATCH_CHARS:
            yield from _split(batch, telling if redacted else None)
            batch, size = [], 0
    yield from _split(batch, telling if redacted else None)


def _split(batch: list[tuple[Exchange, list[str]]], telling: list[str] | None) -> Iterator[Piece]:
    texts = [three for _, three in batch]
    if texts and telling is not None:
        texts = Placeholders([texts, telling]).hidden[0]
    for (exchange, _), (text, before, reply) in zip(batch, texts, strict=True):
        key, starts = key_of(exchange.said), range(0, max(len(text) - OVERLAP, 1), PIECE_CHARS - OVERLAP)
        for start in starts:
            last, said = start == starts[-1], exchange.said._replace(text=text[start : start + PIECE_CHARS])
            context = _clipped(before) if start == 0 else "", _clipped(reply) if last else ""
            yield Piece(key if last else f"{key}+{start}", said, *context, exchange.saved, last)


def windows(some: Iterable[Piece]) -> Iterator[Window]:
    """Yield the pieces in groups that each fit one call."""
    window: Window = []
    size = 0
    for piece in some:
        length = len(piece.said.text) + len(piece.reply)
        if piece.before and not (window and window[-1].reply == piece.before):
            length += len(piece.before)
        if window and (size + length > WINDOW_CHARS or len(window) == WINDOW_PIECES):
            yield window
            window, size = [], 0
        window.append(piece)
        size += length
    if window:
        yield window


def _clipped(reply: str) -> str:
    """Return a long reply without its middle. A reply is only context, and its end is what the user answers."""
    third = REPLY_CHARS // 3
    return reply if len(reply) <= REPLY_CHARS else f"{reply[:third]}\n[…]\n{reply[-2 * third :]}"
