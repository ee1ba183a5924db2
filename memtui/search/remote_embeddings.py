"""Meaning from a server's model, which gives one vector for a whole text."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, Protocol

import numpy as np

from memtui.config import private_file
from memtui.errors import ModelError
from memtui.invisible import stripped
from memtui.memory import Memory, short_id
from memtui.search import vectors
from memtui.search.catalog import Catalog, digest
from memtui.search.encoder import Array, unit
from memtui.search.filters import Condition
from memtui.search.semantic import SemanticIndex
from memtui.secrets import find_secrets, redact
from memtui.secrets.redaction import Placeholders
from memtui.text import beginning, readable

PIECE_BYTES, MOST_PIECES = 900, 8  # a piece fits the 512 tokens of most small models
SCANNED_CHARS = 40_000  # for secrets
REQUEST_TEXTS = 32
QUERY_SECONDS, BATCH_SECONDS = 15, 120  # a server may first have to load its model
SAME_MODEL = 0.98  # a cosine, between two vectors for one text
# Models differ in how alike they find unrelated texts. Taking away the mean of these puts all on one scale.
UNRELATED = (
    *("The kettle is boiling.", "A heron stood in the reeds.", "Who won the chess final?", "Knit two rows, then purl."),
    *("The tenor missed his cue.", "Granite weathers slowly.", "Is the ferry on time?", "Prune the roses in March."),
    *("Her ankle is still swollen.", "Saturn has many moons.", "The jury was dismissed.", "Fold in the egg whites."),
    *("Rents rose again last year.", "The treaty ended a long war.", "My bicycle needs oil.", "It snowed all night."),
    *("Sharpen the chisel first.", "The novel has a sad ending.", "Bees swarm in early summer.", "Hang the mirror."),
    *("Twelve is not a prime.", "The baby has a new tooth.", "Camels cross the dunes.", "We danced until dawn."),
)


class VectorSource(Protocol):
    @property
    def identity(self) -> str:
        """Its address and its model's name."""

    @property
    def host(self) -> str: ...

    def embed(self, texts: list[str], seconds: float) -> list[list[float]]:
        """Return a vector for each text, or raise ModelError."""

    def memory_filter(self) -> Callable[[Memory], bool]:
        """Return the test of whether a memory may be sent."""

    def takes_queries(self, project: str | None) -> bool:
        """Return whether a query about this project, from where the user is, may be sent."""


class Calibration(NamedTuple):
    first: Array  # the vector of the first unrelated text, by which the model is recognised
    centre: Array


class ServerSemanticIndex(SemanticIndex):
    def __init__(self, catalog: Catalog, server: VectorSource) -> None:
        """Raises if the server does not answer."""
        self._server = server
        self._calibration = self._calibrated(catalog.cache.folder)
        super().__init__(catalog, short_id(server.identity, self._calibration.first.tobytes().hex()))

    @property
    def dimensions(self) -> int:
        return len(self._calibration.centre)

    def takes(self, query: str, project: str | None) -> bool:
        # Taking a query apart could part a secret from its label, so it is not enough to redact what is left.
        return self._server.takes_queries(project) and not find_secrets(stripped(query))

    def similar(self, memory: Memory, within: Condition) -> dict[int, float] | None:
        return super().similar(memory, within) if self._server.memory_filter()(memory) else None

    def question(self, text: str) -> Array | None:
        if len(text) > SCANNED_CHARS or not self._server.takes_queries(None):
            return None
        data, half = _plain(redact(stripped(text))).encode(), PIECE_BYTES // 2
        ends = data if len(data) <= PIECE_BYTES else data[:half] + b" " + data[-half:]  # around what was pasted
        return self._centred([ends.decode(errors="ignore")], QUERY_SECONDS)[0] if data else None

    def _digests(self, within: Condition) -> dict[int, bytes]:
        found, may_send = super()._digests(within), self._server.memory_filter()
        return {row: found[row] for row, memory in self.catalog.at(found, bodies=False).items() if may_send(memory)}

    def _embeddings(self, memories: list[Memory], workers: int) -> dict[bytes, vectors.Embedding]:
        pieces = {digest(memory): _pieces(memory) for memory in filter(self._server.memory_filter(), memories)}
        texts = [text for own in pieces.values() for text in own]
        batches = (texts[start : start + REQUEST_TEXTS] for start in range(0, len(texts), REQUEST_TEXTS))
        made = (vector for batch in batches for vector in self._centred(batch, BATCH_SECONDS))
        return {name: vectors.without_tokens(np.array([next(made) for _ in own])) for name, own in pieces.items()}

    def _centred(self, texts: list[str], seconds: float) -> Array:
        """Return unit vectors. A known text goes along, since a server may swap its model and keep the name."""
        made = self._vectors([UNRELATED[0], *texts], seconds)
        if not _is_same(made[0], self._calibration.first):
            raise ModelError("The embedding server now has another model. `memtui index` makes the vectors again.")
        return unit(made[1:] - self._calibration.centre)

    def _vectors(self, texts: list[str], seconds: float) -> Array:
        made = np.array(self._server.embed(texts, seconds))
        if not np.isfinite(made).all():
            raise ModelError("The embedding server answered with numbers that are not finite.")
        return unit(made).astype(np.float32)

    def _calibrated(self, folder: str) -> Calibration:
        """Return the calibration that the cache holds for the server's present model, or make one."""
        (first,) = self._vectors([UNRELATED[0]], QUERY_SECONDS)
        name = f"server-{short_id(self._server.identity)}.json"
        with suppress(OSError, ValueError, TypeError), open(os.path.join(folder, name), encoding="utf-8") as file:
            kept = Calibration(*np.array(json.load(file), np.float32))
            if _is_same(first, kept.first):
                return kept
        made = Calibration(first, self._vectors(list(UNRELATED), BATCH_SECONDS).mean(0))
        with open(private_file(folder, name), "w", encoding="utf-8") as file:
            json.dump([part.tolist() for part in made], file)
        return made


def _is_same(one: Array, other: Array) -> bool:
    return bool(one.shape == other.shape and one @ other >= SAME_MODEL)


def _pieces(memory: Memory) -> list[str]:
    """Return the start of a memory in pieces. Secrets are hidden first, since a cut could part one from its label."""
    texts = memory.title, memory.description or "", beginning(memory.body, SCANNED_CHARS)
    hidden = Placeholders([stripped(text) for text in dict.fromkeys(texts)]).hidden
    rest = _plain(" ".join(hidden))
    pieces: list[str] = []
    while rest and len(pieces) < MOST_PIECES:
        piece = rest.encode()[:PIECE_BYTES].decode(errors="ignore")
        if piece != rest and " " in piece[len(piece) // 2 :]:
            piece = piece.rpartition(" ")[0]
        pieces.append(piece)
        rest = rest[len(piece) :].lstrip()
    return pieces or ["-"]  # servers refuse an empty text


def _plain(text: str) -> str:
    return " ".join(readable(text).split())
