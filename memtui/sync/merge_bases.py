"""What each folder and the remote last agreed on, against which both sides' changes are told apart."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import msgspec

from memtui.storage.records import Records
from memtui.storage.state import State

SUMMARY = "Sync: "  # starts the journal's summary of what arrives


class Base(NamedTuple):
    folder: str  # its name in the tree
    files: dict[str, str]  # the blobs, by name
    records: list[str]  # a digest of each
    generation: int = 0  # rises with every change
    # By name: for a file in which a person rejected an arrival, the text here that goes with the base's blob.
    declined: dict[str, str] = {}


class Pending(NamedTuple):
    """Bases that hold if an operation or a push came to its end, which a kill may leave open."""

    bases: dict[str, Base]
    journal_mark: int | None = None  # the operation follows this one
    commit: str | None = None


BASES = Records[Base]("sync-base", lambda stored: Base(*stored), list)  # by the collection's root
PENDING = Records[Pending]("sync-pending", lambda stored: msgspec.convert(stored, Pending), msgspec.to_builtins)
HEAD = Records[str]("sync-head")  # the newest commit on which the bases rest
ONLY = "only"


def expect(state: State, pending: Pending) -> None:
    """Record the bases that hold once an operation or a push has ended."""
    state.keep(PENDING, {ONLY: pending})


def adopt(state: State, bases: Mapping[str, Base], head: str | None = None) -> None:
    """Store these bases. Each step may be repeated, so a kill in between does no harm."""
    if head:
        state.keep(HEAD, {ONLY: head})
    state.keep(BASES, bases)
    state.keep(PENDING, {ONLY: None})


def settle(state: State, is_in_history: Callable[[str], bool]) -> bool:
    """Bring the bases in step with what really happened. Return whether the remote has their history."""
    if pending := state.record(PENDING, ONLY):
        if pending.commit:
            has_ended = is_in_history(pending.commit)
        else:
            query = "SELECT 1 FROM operations WHERE finished AND id > CAST(? AS INTEGER) AND summary LIKE ?"
            has_ended = bool(state.rows(query, str(pending.journal_mark), f"{SUMMARY}%"))
        adopt(state, pending.bases if has_ended else {}, pending.commit if has_ended else None)
    head = state.record(HEAD, ONLY)
    return head is None or is_in_history(head)


def rest_on(state: State, tip: str | None, *, keep: bool) -> None:
    """Note the commit that an exchange starts from. The bases of another history are dropped first."""
    if not keep:
        state.keep(BASES, dict.fromkeys(state.records(BASES)))
    if state.record(HEAD, ONLY) != tip:
        state.keep(HEAD, {ONLY: tip})
