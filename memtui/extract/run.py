"""Ask about each waiting window in turn, so that every call sees what the earlier ones found."""

from collections.abc import Callable, Sequence
from functools import partial

from memtui.errors import MemtuiError
from memtui.extract.backlog import Backlog
from memtui.extract.fact import Fact
from memtui.extract.grounding import grounded, is_whole
from memtui.extract.journal import Entry
from memtui.extract.known import WAITING, Known
from memtui.extract.prompt import question
from memtui.extract.windows import Window
from memtui.llm import CapReached, Model
from memtui.llm.call import TimeUp
from memtui.memory import Fields, Memory, text_of
from memtui.review.report import Progress
from memtui.secrets import redact
from memtui.transcripts.turns import Conversation

ERRORS_UNTIL_STOP = 3

Job = tuple[Conversation, str | None]  # with its project


class Extraction:
    def __init__(self, model: Model, backlog: Backlog, known_in: Callable[[str | None], Known], journal: bool) -> None:
        """`known_in` gives the same object for a project each time."""
        self.model, self._backlog, self._known_in, self._journal = model, backlog, known_in, journal
        self.facts: list[Fact] = []
        self.entries: list[Entry] = []
        self.errors: list[str] = []
        self.skipped: list[str] = []

    def over(self, jobs: Sequence[Job], calls: int, progress: Progress) -> None:
        done = failures = 0
        for conversation, project in jobs:
            try:
                for window in self._backlog.waiting(conversation):
                    progress("Asking the model", done, max(calls, done + 1))
                    self._ask(conversation, project, window)
                    self._backlog.advance(conversation, window, finished=False)
                    done += 1
                self._backlog.advance(conversation, [], finished=True)
            except CapReached as error:
                messages = self.errors if isinstance(error, TimeUp) else self.skipped
                messages.append(f"{error} The next run goes on from there.")
                return
            except MemtuiError as error:
                self.errors += [str(error)] * (str(error) not in self.errors)
                if (failures := failures + 1) == ERRORS_UNTIL_STOP:
                    return

    def _ask(self, conversation: Conversation, project: str | None, window: Window) -> None:
        known = self._known_in(project)
        notes = known.related(window)
        answer = self.model.ask(*question(window, notes, self._journal), partial(is_whole, window=window))
        for item in answer["memories"]:
            relation = item.get("relation", "new")
            named = notes[item["note"] - 1] if relation != "new" and item["note"] else None
            fact = grounded(item, window, conversation.key, redact(text_of(named)) if named else "")
            fact = fact._replace(project=project, scope=fact.scope if project else "user")
            if fact.kind == "new":
                fact = known.placed(fact, relation, named)
                if named and fact.kind == "new" and not fact.known:
                    fact = fact.flagged(f"The model took it for a change to '{named.title}'.")
            self._keep(fact, known)
        for number, piece in enumerate(window, 1):
            if bullets := answer.get("journal", {}).get(f"turn_{number}"):
                self.entries.append(Entry(conversation, piece.said, project, bullets))

    def _keep(self, fact: Fact, known: Known) -> None:
        if fact.kind == "new":
            if fact.known and fact.known.status == WAITING:
                why = f"The user changed this later: see '{fact.draft.name}'."
                older = fact.known.body
                self.facts = [found.flagged(why) if found.draft.body == older else found for found in self.facts]
            known.add(as_memory(fact.draft))
        self.facts.append(fact)


def as_memory(draft: Fields) -> Memory:
    """A draft among what is known, before it has a place."""
    unplaced = Memory("", "", "", "", "project", None, draft.name or "", 0, status=WAITING)
    return unplaced._replace(name=draft.name, description=draft.description, body=draft.body or "")
