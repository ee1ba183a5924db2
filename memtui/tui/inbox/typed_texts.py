"""The texts that a user types for decisions. Each is a draft on disk until its decision is applied."""

import asyncio
from collections.abc import Iterable

from memtui.engine import review
from memtui.engine.drafts import Draft, Subject, kept_for
from memtui.memory import Fields
from memtui.review.finding import Decision, Finding, answering
from memtui.review.steps import Create
from memtui.tui.base_app import BaseApp
from memtui.tui.screens.dialogs import Prompt
from memtui.tui.screens.form import Form


class TypedTexts:
    """Asks for answers and edited texts, and holds their drafts."""

    def __init__(self, app: BaseApp) -> None:
        self._app, self._folder = app, app.engine.folders.data
        self.drafts: dict[str, Draft] = {}  # by finding

    async def answer(self, question: Finding, resumed: Draft | None = None) -> Decision | None:
        """Ask for the answer to a dream's question."""
        subject = Subject(f"Answer: {question.message}", Fields(body=""), question.memories[0].id, None, question.id)
        subject = subject.based_on(*question.memories)
        draft = resumed or self.drafts.get(question.id) or self._kept(subject)
        prompt = Prompt("Your answer", "\n".join((question.message, *question.evidence)), draft.recovered().body or "")
        answer = await self._app.ask(prompt)
        if not (answer and answer.strip()):
            return None
        self.drafts[question.id] = draft
        draft.write(Fields(body=answer))
        return answering(question, answer)

    async def edit(
        self, finding: Finding, proposed: Fields, earlier: Decision | None, resumed: Draft | None = None
    ) -> Decision | None:
        """Let the user edit the text that a finding would write."""
        engine, usual = self._app.engine, finding.options[0]
        to = next((step.to for step in usual.steps if isinstance(step, Create)), None)
        title = ", ".join(memory.title for memory in finding.memories) or proposed.name
        subject = Subject(
            f"Review: {title}", proposed, finding.memories[0].id if finding.memories else "", to, finding.id
        ).based_on(*finding.memories)
        decision = None

        async def decide(form: Form, fields: Fields) -> bool:
            nonlocal decision
            decision = Decision(finding, usual.with_draft(fields))
            await asyncio.to_thread(review.preview, engine, decision)
            self.drafts.setdefault(finding.id, Draft(self._folder, subject)).write(fields)
            return True

        start = (earlier and earlier.option and earlier.option.draft) or proposed
        draft = resumed or self._kept(subject._replace(start=start))
        types = engine.stores[(to or finding.collection).store].types
        return decision if await self._app.ask(Form("Edit the text that will be kept", draft, types, decide)) else None

    def _kept(self, subject: Subject) -> Draft:
        """Return the draft that an earlier visit left for a finding, or else a new one."""
        return kept_for(self._folder, finding=subject.finding) or Draft(self._folder, subject)

    def discard(self, finding_ids: Iterable[str]) -> None:
        for finding_id in self.drafts.keys() & set(finding_ids):
            self.drafts.pop(finding_id).discard()

    def release(self, finding_ids: Iterable[str]) -> None:
        """Leave these on disk, where the list of drafts finds them."""
        for finding_id in self.drafts.keys() & set(finding_ids):
            self.drafts.pop(finding_id).release()
