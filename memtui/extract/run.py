"""Ask about each waiting window in turn, so that every call sees what the earlier ones found."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial

from memtui.errors import MemtuiError, ModelError, Withdrawn
from memtui.extract.backlog import Backlog
from memtui.extract.existing_memories import WAITING, ExistingMemories
from memtui.extract.fact import Fact, FactKind
from memtui.extract.grounding import grounded, is_whole
from memtui.extract.prompt import question
from memtui.extract.windows import Window
from memtui.llm import CapReached, Model
from memtui.llm.call import BadAnswer, TimeUp
from memtui.memory import Fields, Memory, Scope, text_of
from memtui.projects import real_folder
from memtui.review.report import Progress
from memtui.secrets import redact
from memtui.transcripts.turns import Conversation, TurnSummary

ERRORS_UNTIL_STOP = 3  # in a row

Job = tuple[Conversation, str | None]  # with its project
# Entering it raises Withdrawn if these memories, or the conversations of these folders, may no longer be used.
Guard = Callable[[list[Memory], set[str | None]], AbstractContextManager[object]]


class Extraction:
    """One run over some conversations, with the facts and errors that it gathers."""

    def __init__(
        self,
        model: Model,
        backlog: Backlog,
        known_in: Callable[[str | None], ExistingMemories],
        journal: bool,
        guard: Guard = lambda memories, folders: nullcontext(),
    ) -> None:
        """`known_in` gives the same object for a project each time."""
        self.model, self._backlog, self._known_in, self._journal = model, backlog, known_in, journal
        self._guard = guard
        self.shown: dict[str, Memory] = {}  # by id, the memories that its answers rest on
        self.folders: set[str | None] = set()  # of the conversations that they rest on
        self.facts: list[Fact] = []
        self.entries: list[TurnSummary] = []
        self.errors: list[str] = []
        self.skipped: list[str] = []
        self._asked = self._errors_in_a_row = 0

    def over(self, jobs: Sequence[Job], calls: int, progress: Progress) -> None:
        """Read these conversations until a cap or too many errors. `calls` is the expected number."""
        for conversation, project in jobs:
            try:
                self._read(conversation, project, calls, progress)
            except (CapReached, Withdrawn) as error:
                messages = self.errors if isinstance(error, TimeUp) else self.skipped
                messages.append(f"{error} The next run goes on from there.")
                break
            except MemtuiError as error:
                self.errors.append(str(error))
            if self._errors_in_a_row == ERRORS_UNTIL_STOP:
                break
        self.errors = list(dict.fromkeys(self.errors))
        self.skipped += dict.fromkeys(self.model.dropped)

    def _read(self, conversation: Conversation, project: str | None, calls: int, progress: Progress) -> None:
        """Ask about each of its windows. One that fails stays unread, and the rest go on."""
        failures, is_complete = self._backlog.failures, True
        for window in self._backlog.waiting(conversation):
            progress("Asking the model", self._asked, max(calls, self._asked + 1))
            self._asked += 1
            try:
                self._ask(conversation, project, window)
            except ModelError as error:
                self.errors.append(str(error))
                is_complete = False
                # A bad answer, or a window that failed before, is no sign that the model is down.
                self._errors_in_a_row += not (isinstance(error, BadAnswer) or failures.has_failed(window))
                failures.add(window, error)
                if self._errors_in_a_row == ERRORS_UNTIL_STOP:
                    return
            else:
                self._errors_in_a_row = 0
                self._backlog.advance(conversation, window, finished=False)
        self._backlog.advance(conversation, [], finished=is_complete)

    def _ask(self, conversation: Conversation, project: str | None, window: Window) -> None:
        known = self._known_in(project)
        notes = known.related(window)
        # Earlier calls count too, since their facts are shown to later ones.
        shown = self.shown | {note.id: note for note in notes if note.status != WAITING}
        folders = self.folders | {project, real_folder(conversation.folder) if project else None}
        guard = partial(self._guard, list(shown.values()), folders)
        answer = self.model.ask(*question(window, notes, self._journal), partial(is_whole, window=window), guard=guard)
        self.shown, self.folders = shown, folders
        for item in answer["memories"]:
            relation = item.get("relation", FactKind.NEW)
            named = notes[item["note"] - 1] if relation != FactKind.NEW and item["note"] else None
            fact = grounded(item, window, conversation.key, redact(text_of(named)) if named else "")
            fact = fact._replace(project=project, scope=fact.scope if project else Scope.USER)
            if fact.kind == FactKind.NEW:
                fact = known.classify(fact, relation, named)
                if named and fact.kind == FactKind.NEW and not fact.known:
                    fact = fact.flagged(f"The model took it for a change to '{named.title}'.")
            self._keep(fact, known)
        for number, piece in enumerate(window, 1):
            if bullets := answer.get("journal", {}).get(f"turn_{number}"):
                self.entries.append(TurnSummary(conversation, piece.said, project, bullets))

    def _keep(self, fact: Fact, known: ExistingMemories) -> None:
        if fact.kind == FactKind.NEW:
            if fact.known and fact.known.status == WAITING:
                why = f"The user changed this later: see '{fact.draft.name}'."
                older = fact.known.body
                self.facts = [found.flagged(why) if found.draft.body == older else found for found in self.facts]
            known.add(as_memory(fact.draft))
        self.facts.append(fact)


def as_memory(draft: Fields) -> Memory:
    """Return a draft as a memory that has no place yet."""
    unplaced = Memory("", "", "", "", Scope.PROJECT, None, draft.name or "", 0, status=WAITING)
    return unplaced._replace(name=draft.name, description=draft.description, body=draft.body or "")
