"""A finding, whoever made it: what is wrong, the evidence, and the options for putting it right."""

from collections.abc import Sequence
from datetime import date
from enum import StrEnum
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from memtui.changes.transfer import Destination
from memtui.errors import MemtuiError, UsageError
from memtui.markdown.links import without_targets
from memtui.memory import Collection, Fields, Memory, Scope, short_id
from memtui.review.span_steps import Append
from memtui.review.steps import Create, Edit, Link, Merge, Park, Step
from memtui.text import one_line


class Code(StrEnum):
    """The kinds of finding. The doctor's come first, worst first."""

    DELETED_STORE = "deleted-store"
    SECRET = "secret"
    HIDDEN_TEXT = "hidden-text"
    CONFLICT = "conflict"
    INDEX_HANGS = "index-hangs"
    UNREADABLE = "unreadable"
    LOST_PROJECT = "lost-project"
    SPLIT_MEMORY = "split-memory"
    MISPLACED = "misplaced"
    IGNORED_SETTING = "ignored-setting"
    MEMORY_OFF = "memory-off"
    CUT_OFF = "cut-off"
    BROKEN_IMPORT = "broken-import"
    SHARED_STORE = "shared-store"
    REPEATED = "repeated"
    NOT_LOADED = "not-loaded"
    INDEX_FULL = "index-full"
    HIDDEN_INSTRUCTIONS = "hidden-instructions"
    IGNORED_INSTRUCTIONS = "ignored-instructions"
    UNAPPROVED_IMPORT = "unapproved-import"
    CONTRADICTS_INSTRUCTIONS = "contradicts-instructions"
    CAME_BACK = "came-back"
    UNINDEXED = "unindexed"
    DEAD_LINK = "dead-link"
    NOT_UTF8 = "not-utf8"
    MISREAD_HEADER = "misread-header"
    EXPIRED = "expired"
    STALE_HOOK = "stale-hook"
    STALE_CODE = "stale-code"
    STALE_PATH = "stale-path"
    BROKEN_LINK = "broken-link"
    REPEATS_INSTRUCTIONS = "repeats-instructions"
    DIARY = "diary"
    DOUBLED_LINE = "doubled-line"
    EMPTY_HEADINGS = "empty-headings"
    STALE_LOCK = "stale-lock"
    PROMOTION = "promotion"
    COPY = "copy"
    SUPERSEDE = "supersede"
    ARCHIVE = "archive"
    SIMILAR = "similar"
    CORRECT = "correct"
    REFUTE = "refute"
    CONDENSE = "condense"
    FOLD = "fold"
    REHOOK = "rehook"
    DATES = "dates"
    DISTIL = "distil"
    CREATE = "create"
    PROMOTE = "promote"
    ASK = "ask"
    EDIT = "edit"
    TRASH = "trash"
    LINK = "link"
    WRITTEN = "written"
    ARRIVAL = "arrival"
    REMOVAL = "removal"
    # Nothing proposes these, but a stored queue may hold them.
    MERGE = "merge"
    PRUNE = "prune"
    DESCRIPTION = "description"
    SPLIT = "split"
    SHORTEN = "shorten"


RANK = {code: rank for rank, code in enumerate(Code)}
PAIRS = (Code.COPY, Code.SUPERSEDE, Code.SIMILAR, Code.MERGE)  # their first memory stays, and the others go


class Source(StrEnum):
    """Who made a finding."""

    DOCTOR = "doctor"
    DREAM = "dream"
    EXTRACT = "extract"
    AGENT = "agent"
    SYNC = "sync"
    IMPORT = "import"


class Check(NamedTuple):
    """One test of a finding, in words. One that did not pass is a flag."""

    passed: bool
    text: str


class Option(Struct, frozen=True):
    """One way to settle a finding."""

    label: str
    steps: tuple[Step, ...]

    @property
    def draft(self) -> Fields | None:
        """Return the text that it writes, which a person may edit."""
        return self.steps[0].fields if isinstance(self.steps[0], Create | Edit) else None

    def with_draft(self, fields: Fields) -> "Option":
        return replace(self, steps=(replace(self.steps[0], fields=fields), *self.steps[1:]))


class Finding(Struct, frozen=True):
    """Something that is wrong or proposed, with its evidence and its options."""

    id: str  # the same whoever finds it
    code: Code
    source: Source
    message: str
    collection: Collection = field(name="shelf")  # as stored
    path: str
    projects: tuple[str, ...]  # none: it concerns every project
    memories: tuple[Memory, ...] = ()  # as they were read; its steps are staged only while they still say the same
    options: tuple[Option, ...] = ()  # the usual one first; none: only a person can act on it
    evidence: tuple[str, ...] = ()
    advice: str = ""
    new_texts: tuple[str, ...] = ()  # what a model worded itself
    checks: tuple[Check, ...] = ()
    by_model: bool = False
    invents: bool = False  # it was refused, since its wording has what its source lacks
    safe: bool = False  # set by the policy: an unattended run applies it
    diff: str = ""  # of its first option, once that has been tried

    @property
    def draft(self) -> Fields | None:
        return self.options[0].draft if self.options else None

    @property
    def parks(self) -> tuple[str, ...]:
        """Return the index's entries that its usual option moves to the second index."""
        steps = self.options[0].steps if self.options else ()
        return steps[0].entries if len(steps) == 1 and isinstance(steps[0], Park) else ()

    @property
    def is_flagged(self) -> bool:
        """Return whether a check failed. A similar pair's checks only tell how the two differ."""
        return self.code != Code.SIMILAR and not all(check.passed for check in self.checks)

    @property
    def is_routine(self) -> bool:
        """Return whether it has one fix and no flag, so that it can be accepted with others of its kind."""
        return len(self.options) == 1 and self.code != Code.PROMOTE and all(check.passed for check in self.checks)


class Decision(NamedTuple):
    """The option that was chosen for a finding."""

    finding: Finding
    option: Option | None  # None: rejected for good


def accepted(finding: Finding) -> Decision:
    """Return the decision for its usual option. Raises if it has none."""
    if not finding.options:
        raise MemtuiError(f"Finding {finding.id} has no fix that memtui can apply. {finding.advice}".strip())
    return Decision(finding, finding.options[0])


def option(label: str, *steps: Step) -> tuple[Option]:
    """Return the options of a finding that has one."""
    return (Option(label, steps),)


def keeping(keeper: Memory, memories: Sequence[Memory]) -> Option:
    """Return the option that keeps one of several memories as it is, and retires the others."""
    return Option(f"Keep '{keeper.title}'", tuple(Merge(m.id, keeper.id) for m in memories if m.id != keeper.id))


def answering(question: Finding, answer: str) -> Decision:
    """Return the decision that writes a person's answer into the memory that a question is about."""
    if question.code != Code.ASK or not answer.strip():
        raise UsageError("An answer goes with one question, and cannot be empty.")
    text = f"**Settled by the user on {date.today()}:** {question.message} {one_line(answer)}"
    return Decision(question, Option("Save the answer", (Append(question.memories[0].id, text),)))


def propose(
    source: Source, code: Code, memories: Sequence[Memory], message: str, options: Sequence[Option] = (), **more: Any
) -> Finding:
    """Return a finding whose id holds until one of its memories changes. Without memories it must create one."""
    name = digest(code, memories)
    first = options[0].steps[0] if options else None
    to = first.to if isinstance(first, Create) else None
    if source != Source.DREAM:  # several changes to one memory can wait at once
        name = short_id(name, repr((options[0].draft if options else None, to)))
    if isinstance(first, Link):
        name = short_id(name, first.memory, repr({"predicate": first.predicate, "present": first.present}))
    if memories:
        collection, path, projects = memories[0].collection, memories[0].path, [memory.project for memory in memories]
    else:
        to = to or Destination("", Scope.USER, None)
        projects = [None if to.scope == Scope.USER else to.project]
        collection, path = Collection(to.store, projects[0] or "", to.scope, projects[0]), ""
    within = tuple(dict.fromkeys(filter(None, projects)))
    return Finding(name, code, source, message, collection, path, within, tuple(memories), tuple(options), **more)


def digest(code: Code, memories: Sequence[Memory]) -> str:
    """Return a name for what a finding of this kind rests on. Stored decisions and answers depend on it."""
    return short_id(code, *sorted(_fingerprint(code, memory) for memory in memories))


def _fingerprint(code: Code, memory: Memory) -> str:
    if code == Code.UNINDEXED:
        return f"{memory.id} {memory.unindexed}"
    if code in (Code.DEAD_LINK, Code.DOUBLED_LINE):
        return memory.id
    # A link that is repaired after some other merge changes nothing that matters here.
    body = memory.body if code == Code.COPY else without_targets(memory.body)
    line = memory.index_line if code in (Code.DATES, Code.SHORTEN) else None
    held = (memory.name, memory.description, memory.tags, memory.status, memory.pinned, memory.sensitive, line)
    return short_id(memory.id, repr(held), body)
