"""What a model may answer, and the JSON Schema for it."""

from collections.abc import Iterable
from typing import Any, get_args, get_origin, get_type_hints

from msgspec import Struct
from msgspec.structs import replace

from memtui.llm.call import Json
from memtui.llm.schemas import array, line, record

LONGEST_TEXT, MOST_ITEMS = 400, 200


class Passage(Struct, forbid_unknown_fields=True):
    """A run of spans in one note."""

    note: int
    first: int
    last: int
    words: str  # with which the first span starts, to catch a wrong number


class Operation(Struct, forbid_unknown_fields=True):
    """One item of a model's answer. instructions.toml describes each kind and its fields."""

    why: str = ""


class Create(Operation, kw_only=True):
    """Declare a new note, which folds then fill."""

    name: str
    type: str
    title: str = ""
    description: str
    hook: str = ""


class Fold(Operation, kw_only=True):
    """Move passages to another note, and drop those that repeat it."""

    home: int = 0
    new_home: str = ""
    heading: str = ""
    lead: str = ""
    move: list[Passage] = []
    repeats: list[Passage] = []
    covered_by: list[Passage] = []

    def by_note(self) -> "list[Fold]":
        """Return a fold for each note that it takes text from. The first has the lead."""
        folds: list[Fold] = []
        for note in dict.fromkeys(passage.note for passage in (*self.move, *self.repeats)):
            move, repeats = ([p for p in passages if p.note == note] for passages in (self.move, self.repeats))
            folds.append(replace(self, move=move, repeats=repeats, lead="" if folds else self.lead))
        return folds or [self]


class Correct(Operation, kw_only=True):
    """Strike or reword a passage that another one overrules."""

    strike: list[Passage]
    by: list[Passage]
    old: str = ""
    replacement: str = ""


class Refute(Operation, kw_only=True):
    """Replace words that a probe showed to be false."""

    span: Passage
    probe: int
    old: str
    new: str = ""


class Archive(Operation, kw_only=True):
    """Archive a note, on the evidence of some passages."""

    note: int
    evidence: list[Passage]


class Condense(Operation, kw_only=True):
    """Drop passages from a note, and put others first."""

    note: int
    drop: list[Passage]
    lead: str = ""
    top: list[Passage] = []


class Mend(Operation, kw_only=True):
    """Reword one span."""

    span: Passage
    old: str = ""
    new: str = ""


class Dates(Operation, kw_only=True):
    """Write out a note's relative dates."""

    note: int


class Rehook(Operation, kw_only=True):
    """Give a note a new index line or description."""

    note: int
    title: str = ""
    hook: str = ""
    description: str = ""


class Promote(Operation, kw_only=True):
    """Move a rule to the project's instructions."""

    passages: list[Passage]
    heading: str


class Ask(Operation, kw_only=True):
    """Put a question about some passages to the user."""

    passages: list[Passage]
    question: str


class Keep(Operation, kw_only=True):
    """Say that a note must stay, though it looks like finished work."""

    note: int


class Distil(Operation, kw_only=True):
    """Make a memory from passages of a journal."""

    name: str
    type: str
    description: str
    passages: list[Passage]


class Probe(Struct, forbid_unknown_fields=True):
    """A question to the repository about a path or a text."""

    note: int
    path: str = ""
    text: str = ""


# In the order in which they are checked: a later one may rest on an earlier one.
KINDS = (Create, Fold, Correct, Refute, Archive, Condense, Mend, Dates, Rehook, Promote, Ask, Keep, Distil)
OPERATIONS: dict[str, type[Operation]] = {kind.__name__.lower(): kind for kind in KINDS}
LISTS: dict[str, Any] = OPERATIONS | {"probe": Probe, "withdraw": str}


def subject(operation: Operation) -> int:
    """Return the number of the note that an operation changes, or 0."""
    match operation:
        case Fold():
            passages = [*operation.move, *operation.repeats]
        case Correct():
            passages = operation.strike
        case Refute() | Mend():
            passages = [operation.span]
        case Promote() | Ask() | Distil():
            passages = operation.passages
        case _:
            return getattr(operation, "note", 0)
    return passages[0].note if passages else 0


def schema(lists: Iterable[str]) -> Json:
    """Return the schema of an answer that holds these lists."""
    return record(**{name: array(_schema_of(LISTS[name]), MOST_ITEMS) for name in lists})


def _schema_of(kind: Any) -> Json:
    if get_origin(kind) is list:
        return array(_schema_of(get_args(kind)[0]), MOST_ITEMS)
    if issubclass(kind, Struct):
        types = get_type_hints(kind)
        return record(**{name: _schema_of(types[name]) for name in kind.__struct_fields__})
    return {"type": "integer"} if kind is int else line(LONGEST_TEXT)
