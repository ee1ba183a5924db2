"""Extracted facts as findings."""

from datetime import date

from msgspec.structs import replace

from memtui.changes.transfer import Destination, nearest_type
from memtui.extract.fact import Fact, FactKind
from memtui.extract.grounding import on_branch
from memtui.extract.prompt import NOTE_CHARS
from memtui.memory import Fields, Scope, short_id
from memtui.review.finding import Code, Finding, Source, option, propose
from memtui.review.steps import Create, Edit
from memtui.stores.contract import Store
from memtui.transcripts.turns import SOURCES


def finding_for(fact: Fact, stores: dict[str, Store], store_name: str) -> Finding:
    """Return the finding that saves a new fact in this store, or updates the memory that it changes."""
    assert fact.source
    source, draft, known = fact.source, fact.draft, fact.known
    agent = SOURCES[source.conversation.partition(":")[0]]
    when = f"{date.fromtimestamp(source.time)}{on_branch(source)}"
    message = f'{draft.name}: You said in {agent} on {when}: "{source.quote}"'
    if fact.offer:
        message += f', in answer to: "{fact.offer}"'
    if fact.kind == FactKind.UPDATE and known:
        replaces = "description" in stores[known.store].editable(known) and len(known.body) <= NOTE_CHARS
        fields = Fields(description=draft.description if replaces else None, body=draft.body)
        fix = option(f"Update '{known.title}'", Edit(known.id, fields, source._asdict()))
        return propose(Source.EXTRACT, Code.EDIT, [known], message, fix, by_model=True, checks=fact.checks)
    store = stores[store_name]
    scope = fact.scope if fact.scope in store.scopes else Scope.PROJECT
    if scope != fact.scope:
        fact = fact.flagged(f"It concerns every project, and {store.label} has no place for that.")
    to = Destination(store_name, scope, fact.project if scope == Scope.PROJECT else None)
    fields = draft._replace(type=nearest_type(store, draft.type))
    fix = option(f"Save '{draft.name}'", Create(to, fields, source._asdict()))
    return propose(Source.EXTRACT, Code.CREATE, [], message, fix, by_model=True, checks=fact.checks)


def refusal(fact: Fact) -> Finding:
    finding = propose(Source.EXTRACT, Code.CREATE, [], f"{fact.checks[0].text} ({fact.draft.name})")
    return replace(finding, id=short_id(repr(fact.draft)))
