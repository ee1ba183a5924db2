"""Journal mode: an entry for each turn, as memsearch's own plugins write them."""

import os
import time
from collections.abc import Iterable

from memtui.errors import Unsupported
from memtui.integrations.memsearch.store import JOURNALS, MemsearchStore
from memtui.memory import Memory
from memtui.plan import Plan
from memtui.secrets import redact
from memtui.text import one_line, printable
from memtui.transcripts.turns import TurnSummary

PATH_FIELDS = {"opencode": "db", "codex": "rollout"}


def stage(plan: Plan, store: MemsearchStore, entries: Iterable[TurnSummary], saved: Iterable[Memory]) -> int:
    """Stage a journal entry for each summary, and return how many were added.

    `saved` shows what a plugin has captured; one without turn ids has it all.
    """
    anchors = (dict(memory.details) for memory in saved)
    captured = {(anchor.get("session"), anchor.get("turn")) for anchor in anchors}
    added = 0
    for conversation, turn, project, bullets in sorted(entries, key=lambda entry: entry.turn.time):
        try:
            collection = store.collection_for(plan, project)
        except Unsupported as error:
            plan.note(str(error))
            continue
        day, minute = time.strftime("%Y-%m-%d %H:%M", time.localtime(turn.time)).split()
        path = os.path.join(collection.root, JOURNALS, f"{day}.md")
        document, text = store.document(plan, collection, path), plan.text(path)
        session = f"<!-- session:{_inert(conversation.id)} "
        start = f"{session}turn:{_inert(turn.id)} "
        if captured & {(conversation.id, turn.id), (conversation.id, None)} or start in text:
            continue
        anchor = f"{start}{PATH_FIELDS.get(conversation.agent, 'transcript')}:{_inert(conversation.paths[0])} -->"
        heading = f"### {minute}\n{anchor}"
        if session not in text:
            heading = f"\n## Session {minute}\n\n{heading}"
        lines = (_inert(redact(bullet)).removeprefix("- ") for bullet in bullets)
        document.append(plan, heading, "\n".join(f"- {line}" for line in lines if line))
        added += 1
    return added


def _inert(text: str) -> str:
    """Return the text in a form that can neither start an entry nor open or close an anchor."""
    return one_line(printable(text)).replace("<!--", "<! --").replace("-->", "-- >")
