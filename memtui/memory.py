"""The plain data that every layer shares."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Any, NamedTuple, TypeVar

K = TypeVar("K")
T = TypeVar("T")
TYPES = ("user", "feedback", "project", "reference")
RULE_TYPES = ("user", "feedback")


class Word(StrEnum):
    """One of a closed set of words that are stored as plain text, so that a value which was read back is a `str`."""

    __repr__ = str.__repr__  # the ids of findings are made from reprs, which must not tell the two apart


class Scope(Word):
    """Whom a memory is for."""

    USER = "user"  # every project
    PROJECT = "project"
    AGENT = "agent"  # one subagent


class MemoryKind(Word):
    """What sort of entry a `Memory` is."""

    MEMORY = "memory"
    JOURNAL = "journal"  # an entry of a tool's own log of conversations
    DIGEST = "digest"  # a summary that the tool generates
    INDEX = "index"  # a whole second index
    INDEX_LINE = "index-line"  # a fact that is written straight into an index
    INSTRUCTIONS = "instructions"  # a section of standing instructions
    UNREADABLE = "unreadable"  # a flagged row
    CONFLICT = "conflict"  # a file with conflict markers, or a sync tool's copy
    PROPOSAL = "proposal"  # a change that waits in the tool's own inbox


class Status(Word):
    """Whether a memory is in use."""

    ACTIVE = "active"
    SUPERSEDED = "superseded"
    ARCHIVED = "archived"
    LEGACY = "legacy"  # in a format that its tool no longer reads
    PROPOSED = "proposed"
    DEAD_LINK = "dead-link"
    DOUBLED_LINE = "doubled-line"
    TRASHED = "trashed"


class Predicate(Word):
    """How a link's source relates to its target."""

    ABOUT = "ABOUT"
    SUPPORTS = "SUPPORTS"
    DERIVED_FROM = "DERIVED_FROM"
    PART_OF = "PART_OF"
    PRECEDES = "PRECEDES"
    SUPERSEDES = "SUPERSEDES"
    SUPERSEDED_BY = "SUPERSEDED_BY"  # only read from a tool's own header


SCOPES = tuple(Scope)
PREDICATES = tuple(predicate for predicate in Predicate if predicate != Predicate.SUPERSEDED_BY)  # that a user can set
RESTORABLE = (Status.SUPERSEDED, Status.ARCHIVED, Status.LEGACY, Status.PROPOSED)
INDEX_FAULTS = (Status.DEAD_LINK, Status.DOUBLED_LINE)  # they say something about an index, but are no facts


class Act(StrEnum):
    """What a conversation did with a memory."""

    OPENED = "opened"  # the model asked for it
    CITED = "cited"  # the model says that it relied on it
    RECALLED = "recalled"  # the client or our hook put it in the prompt
    WRITTEN = "written"
    DELETED = "deleted"


STRENGTHS = (Act.OPENED, Act.CITED, Act.RECALLED)  # the acts that are use


class Author(NamedTuple):
    """The conversation that wrote a version."""

    agent: str
    conversation: str


class Collection(NamedTuple):
    """One folder or database in which a store keeps memories."""

    store: str
    root: str
    scope: str
    home: str | None  # what the store ties it to: a folder, else the best name it has
    label: str = ""  # tells apart collections of one project, such as a subagent's name
    shared: bool = False  # unrelated folders use it, since the tool gives them one name


class Loads(StrEnum):
    """Whether an agent hears of a memory at the start of a conversation. The worst comes first."""

    CUT_OFF = "cut off"  # its line lies past what the agent reads of the index
    UNINDEXED = "unindexed"
    PARKED = "parked"
    ON_DEMAND = "on demand"  # it is searched for, or another file leads to it
    YES = "yes"


class Link(NamedTuple):
    """A typed link from one memory to another."""

    predicate: str
    target: str  # a memory's id; a store that knows no id gives a name or file name


class Memory(NamedTuple):
    """One memory as every layer sees it, whatever its store."""

    id: str
    store: str
    root: str  # of its collection
    path: str
    scope: str
    home: str | None
    title: str
    modified: float
    key: str = ""  # which entry, in a file that holds many
    kind: str = MemoryKind.MEMORY
    status: str = Status.ACTIVE
    project: str | None = None  # the one repository that `home` stands for, across stores
    name: str | None = None
    description: str | None = None
    type: str | None = None
    tags: tuple[str, ...] = ()
    pinned: bool = False
    sensitive: bool = False
    dated: bool = False  # `modified` is recorded by the store, not taken from the file's mtime
    origin: str | None = None
    index_line: str | None = None
    unindexed: bool = False
    links: tuple[Link, ...] = ()
    details: tuple[tuple[str, str], ...] = ()  # what else the store knows, as (label, value)
    problem: str | None = None
    readonly: str | None = None  # why it cannot be changed
    parked: bool = False  # its line is in a second index, such as MEMORY-archive.md, and not in the one that loads
    importance: float | None = None  # from 0 to 10, where the store keeps it
    uses: float = 0  # as the owning tool counts them
    expires: str | None = None  # the last day on which it holds, in ISO form
    loads: str = Loads.ON_DEMAND.value  # short of `parked` and `unindexed`
    heading: str = ""  # under which a fact stands in an index
    session: str | None = None  # the id of the conversation that wrote it, or its start, where the store says
    body: str = ""  # last, since the cache keeps it apart

    @property
    def collection(self) -> Collection:
        return Collection(self.store, self.root, self.scope, self.home)

    def to_json(self) -> dict[str, Any]:
        """Return the `memory` object of the command contract."""
        plain = ("id", "store", "scope", "project", "path", "name", "description", "type", "title")
        return {field: getattr(self, field) for field in plain} | {
            "tags": list(self.tags),
            "pinned": self.pinned,
            "status": self.status,
            "modified": iso(self.modified),
            "problem": self.problem,
        }

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Memory":
        return cls(**values).with_tuples()

    def with_tuples(self, **changes: Any) -> "Memory":
        """Return the memory with these changes, and with tuples again where JSON has lists."""
        links, details = tuple(map(Link._make, self.links)), tuple((label, value) for label, value in self.details)
        return self._replace(tags=tuple(self.tags), links=links, details=details, **changes)


class Fields(NamedTuple):
    """What to write into a memory. None leaves a field as it is."""

    name: str | None = None
    description: str | None = None
    type: str | None = None
    tags: tuple[str, ...] | None = None
    body: str | None = None
    pinned: bool | None = None
    index_line: str | None = None

    def given(self) -> dict[str, Any]:
        """Return the fields that are not None, by name."""
        return {field: value for field, value in self._asdict().items() if value is not None}


def text_of(memory: Memory | Fields) -> str:
    """Return a memory's description and its body."""
    return f"{memory.description or ''}\n\n{memory.body or ''}".strip()


def gist(memory: Memory) -> str:
    """Return what stays the same when a memory is renamed or moved."""
    return memory.body or memory.description or memory.title


def is_fixed(memory: Memory) -> bool:
    """Return whether it is pinned or read-only, and so must stay as it is."""
    return memory.pinned or bool(memory.readonly)


def has_expired(memory: Memory) -> bool:
    return memory.expires is not None and memory.expires < date.today().isoformat()


def is_replaced(memory: Memory) -> bool:
    """Return whether its header names a memory that supersedes it."""
    return any(link.predicate == Predicate.SUPERSEDED_BY for link in memory.links)


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    """Return the items by key, in their order."""
    groups: dict[K, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def short_id(*parts: str) -> str:
    """Return a digest of these texts, in ten hexadecimal digits."""
    import hashlib  # it loads OpenSSL, which a search that `watch` answers can do without

    return hashlib.sha256("\0".join(parts).encode("utf-8", "surrogatepass")).hexdigest()[:10]


def iso(moment: float) -> str:
    """Return a time in ISO 8601, in UTC and to the millisecond."""
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def parse_time(text: object) -> float | None:
    """Return the time that an ISO 8601 text gives, or None if it is not plausible. Without a zone, it is in UTC."""
    try:
        moment = datetime.fromisoformat(str(text))
    except ValueError:
        return None
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return moment.timestamp() if 1970 < moment.year < 3000 else None
