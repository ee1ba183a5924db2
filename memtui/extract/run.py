"""Ask about each waiting window in turn, so that every call sees what the earlier ones found."""

from collections.abc import Callable, Sequence
from functools import partial

from memtui.dream.proposal import Progress
from memtui.errors import MemtuiError
from memtui.extract.backlog import Backlog
from memtui.extract.finding import Finding
from memtui.extract.grounding import grounded, is_whole
from memtui.extract.journal import Entry
from memtui.extract.known import WAITING, Known
from memtui.extract.prompt import question
from memtui.extract.windows import Window
from memtui.llm import CapReached, Model
from memtui.llm.call import TimeUp
from memtui.memory import Fields, Memory, text_of
from memtui.secrets import redact
from memtui.transcripts.turns import Conversation

ERRORS_UNTIL_STOP = 3

Job = tuple[Conversation, str | None]  # with its project


class Extraction:
    def __init__(self, model: Model, backlog: Backlog, known_in: Callable[[str | None], Known], journal: bool) -> None:
        """`known_in` gives the same object for a project each time."""
        self.model, self._backlog, self._known_in, self._journal = model, backlog, known_in, journal
        self.findings: list[Finding] = []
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
        for fact in answer["memories"]:
            relation = fact.get("relation", "new")
            named = notes[fact["note"] - 1] if relation != "new" and fact["note"] else None
            finding = grounded(fact, window, conversation.key, redact(text_of(named)) if named else "")
            finding = finding._replace(project=project, scope=finding.scope if project else "user")
            if finding.kind == "new":
                finding = known.placed(finding, relation, named)
                if named and finding.kind == "new" and not finding.known:
                    finding = finding.flagged(f"The model took it for a change to '{named.title}'.")
            self._keep(finding, known)
        for number, piece in enumerate(window, 1):
            if bullets := answer.get("journal", {}).get(f"turn_{number}"):
                self.entries.append(Entry(conversation, piece.said, project, bullets))

    def _keep(self, finding: Finding, known: Known) -> None:
        if finding.kind == "new":
            if finding.known and finding.known.status == WAITING:
                why = f"The user changed this later: see '{finding.draft.name}'."
                older = finding.known.body
                self.findings = [found.flagged(why) if found.draft.body == older else found for found in self.findings]
            known.add(as_memory(finding.draft))
        self.findings.append(finding)


def as_memory(draft: Fields) -> Memory:
    """A draft among what is known, before it has a place."""
    unplaced = Memory("", "", "", "", "project", None, draft.name or "", 0, status=WAITING)
    return unplaced._replace(name=draft.name, description=draft.description, body=draft.body or "")
