"""From a memory back to the conversation, and the turn, that it came from."""

from collections import deque
from collections.abc import Iterable
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from memtui.changes.history.versions import VersionKind
from memtui.engine.core import Engine
from memtui.errors import MemtuiError
from memtui.extract.fact import Fact
from memtui.language.tokens import stems
from memtui.memory import Memory, Status, iso, text_of
from memtui.review.steps import REPEAT
from memtui.review.workspace import PROVENANCE
from memtui.secrets.redaction import Placeholders
from memtui.text import counted
from memtui.transcripts import sources
from memtui.transcripts.exchanges import Exchange, exchanges
from memtui.transcripts.turns import Conversation, Speaker, Turn

if TYPE_CHECKING:
    from memtui.changes.history.changes import Change

AROUND = 40  # turns on each side
SHORTEST_ID = 8  # Claude Code's store gives only the start of a session's id


class Provenance(NamedTuple):
    agent: str | None
    conversation: str
    path: str | None  # None: the agent no longer has the transcript
    quote: str | None
    time: float | None
    turns: list[Turn]  # with secrets redacted
    at: int | None  # the source among `turns`
    repeats: list[dict[str, Any]]
    branch: str | None

    def to_json(self) -> dict[str, Any]:
        turns = [{"id": turn.id, "role": turn.role, "text": turn.text, "time": iso(turn.time)} for turn in self.turns]
        repeats = [repeat | {"time": iso(repeat["time"])} for repeat in self.repeats]
        return self._asdict() | {"time": self.time and iso(self.time), "turns": turns, "repeats": repeats}


def session_of(engine: Engine, memory: Memory) -> str | None:
    """The id of the conversation that it came from, or the start of it."""
    if conversation := (engine.state.record(PROVENANCE, memory.id) or {}).get("conversation"):
        return str(conversation).partition(":")[2]
    return memory.session


def origin_of(engine: Engine, change: "Change") -> str:
    """Return the part of a memory's origin that came with this change. The rest tells who wrote it earlier."""
    if change.memory is None or change.after is None or change.kind == VersionKind.DELETED:
        return ""
    known = {part for memory in _before(engine, change) for part in (memory.origin or "").split(", ")}
    return ", ".join(part for part in (change.memory.origin or "").split(", ") if part not in known)


def _before(engine: Engine, change: "Change") -> list[Memory]:
    """Return what a changed memory was before, or all that its file held if that is unclear."""
    from memtui.changes.history.old_versions import differences, memories_in

    store, version = engine.stores[change.collection.store], change.version
    old = memories_in(engine.state, store, change.collection, change.source, version.key, change.before)
    new = memories_in(engine.state, store, change.collection, version.path, version.key, change.after)
    key = change.memory and change.memory.key
    earlier = [before for before, after in differences(old, new) if after and after.key == key] or old
    return [memory for memory in earlier if memory]


def source_of_change(engine: Engine, change: "Change", memory: Memory) -> Provenance:
    """Return the conversation that made a change to this memory, as its transcript or the memory itself names it."""
    if change.author:
        return _source_in(engine, change.author.conversation, change.memory or memory, {})
    session = change.memory.session if change.memory and change.kind != VersionKind.DELETED else None
    names_another = session and all(earlier.session != session for earlier in _before(engine, change))
    if change.kind not in (VersionKind.CREATED, VersionKind.FOUND) and not names_another:
        raise MemtuiError(f"Nothing records which conversation made this change to '{memory.title}'.")
    return source_of(engine, memory)


def source_of(engine: Engine, memory: Memory) -> Provenance:
    """An anchor lies in a repository, so only its ids are used: its path never chooses a file to open."""
    if (session := session_of(engine, memory)) is None:
        raise MemtuiError(f"Nothing records which conversation '{memory.title}' came from.")
    return _source_in(engine, session, memory, engine.state.record(PROVENANCE, memory.id) or {})


def _source_in(engine: Engine, session: str, memory: Memory, kept: dict[str, Any]) -> Provenance:
    agent = kept.get("conversation", "").partition(":")[0] or None
    repeats = engine.state.record(REPEAT, memory.id) or []
    gone = Provenance(
        agent, session, None, kept.get("quote"), kept.get("time"), [], None, repeats, kept.get("branch") or None
    )
    for conversation in sources.conversations(engine.settings):
        if conversation.id == session or (len(session) == SHORTEST_ID and conversation.id.startswith(session)):
            turn_id = kept.get("turn") or dict(memory.details).get("turn")
            turns, at = _around(conversation, _source_turn(conversation, turn_id, gone.quote or text_of(memory)))
            found = gone._replace(agent=conversation.agent, conversation=conversation.id, path=conversation.paths[-1])
            return found._replace(turns=turns, at=at, time=gone.time if at is None else turns[at].time)
    if gone.quote is None:
        raise MemtuiError(f"'{memory.title}' came from the conversation {session}, which its agent no longer has.")
    return gone


def note_repeats(engine: Engine, facts: Iterable[Fact], *, dry_run: bool) -> list[str]:
    """Record that the user said again what is saved, and say so. The turn that it came from does not count."""
    records: dict[str, Any] = {}
    titles = {}
    for fact in facts:
        memory, source = fact.known, fact.source
        if fact.kind != "repeat" or not (memory and source and memory.status == Status.ACTIVE):
            continue
        turn = (engine.state.record(PROVENANCE, memory.id) or {}).get("turn")
        session = session_of(engine, memory)
        if session and f":{session}" in source.conversation and turn in (None, source.turn):
            continue
        repeat = {"conversation": source.conversation, "time": source.time, "quote": source.quote}
        earlier = records.get(memory.id) or engine.state.record(REPEAT, memory.id) or []
        records[memory.id], titles[memory.id] = earlier + [repeat] * (repeat not in earlier), memory.title
    if not dry_run:
        engine.state.keep(REPEAT, records)
    return [
        f"'{titles[key]}' is saved, yet you said it again ({counted(len(repeats), 'time')} so far). "
        "`memtui doctor` tells whether the agent loads it."
        for key, repeats in records.items()
    ]


def _source_turn(conversation: Conversation, turn_id: str | None, text: str) -> Turn | None:
    """The turn of that id; else the one that shares most words, counted double where the agent saved a memory."""
    wanted = stems(text)

    def fit(exchange: Exchange) -> tuple[bool, int, bool]:
        shared = len(wanted & stems(exchange.said.text)) * 2 + len(wanted & stems(" ".join(exchange.replies)))
        return exchange.said.id == turn_id, shared * (1 + exchange.saved), exchange.saved

    best = max(exchanges(sources.turns(conversation)), key=fit, default=None)
    return best.said if best else None


def _around(conversation: Conversation, source: Turn | None) -> tuple[list[Turn], int | None]:
    before: deque[Turn] = deque(maxlen=AROUND)
    turns = (turn for turn in sources.turns(conversation) if turn.role != Speaker.SAVED)
    for turn in turns:
        if turn == source:
            shown = [*before, turn, *islice(turns, AROUND)]
            texts = Placeholders([turn.text for turn in shown]).hidden
            return [turn._replace(text=text) for turn, text in zip(shown, texts, strict=True)], len(before)
        before.append(turn)
    return [], None
