"""Findings as proposals of the review queue."""

from datetime import date

from memtui.changes.editor import Editor
from memtui.changes.transfer import Destination, nearest_type
from memtui.dream.proposal import Proposal, proposed_by
from memtui.extract.finding import Finding
from memtui.extract.prompt import NOTE_CHARS
from memtui.memory import Fields
from memtui.plan import Plan
from memtui.transcripts.turns import AGENTS

PROPOSER = "extract"


def proposal_for(finding: Finding, editor: Editor, store_name: str, scratch: Plan) -> Proposal:
    """Raises if the store cannot take it."""
    assert finding.source
    source, draft, known = finding.source, finding.draft, finding.known
    agent = AGENTS[source.conversation.partition(":")[0]]
    said = f'You said in {agent} on {date.fromtimestamp(source.time)}: "{source.quote}"'
    if finding.kind == "update" and known:
        replaces = "description" in editor.stores[known.store].editable(known) and len(known.body) <= NOTE_CHARS
        draft = Fields(description=draft.description if replaces else None, body=draft.body)
        kind, memories, destination = "edit", [known], None
    else:
        store = editor.stores[store_name]
        scope = finding.scope if finding.scope in store.scopes else "project"
        draft = draft._replace(type=nearest_type(store, draft.type))
        kind, memories = "create", []
        destination = Destination(store_name, scope, finding.project if scope == "project" else None)
        # A store may keep a project's memories in a folder that every project shares.
        if "user" in (finding.scope, editor.create(scratch, *destination, draft).scope):
            finding = finding.flagged("It concerns every project, so it waits for you.")
    details = {"draft": draft, "destination": destination, "checks": finding.checks, "extra": source._asdict()}
    return proposed_by(PROPOSER, kind, memories, f"{finding.draft.name}: {said}", by_model=True, **details)


def refusal(finding: Finding) -> Proposal:
    return proposed_by(PROPOSER, "create", [], f"{finding.checks[0].text} ({finding.draft.name})", draft=finding.draft)
