"""The steps that cut, move and mend passages. They name spans by key, so that any of them can be accepted alone."""

import os
from datetime import date
from functools import partial

from msgspec import Struct

from memtui.changes.moved_links import rebased
from memtui.changes.promoted_text import without_links
from memtui.changes.promotion import Addition, add_to_instructions
from memtui.errors import Conflict, MemtuiError
from memtui.identity import ids
from memtui.language.dates import made_absolute
from memtui.memory import Fields, Memory, MemoryKind, Status, short_id
from memtui.review import dream_edits
from memtui.review.combined_edits import with_section
from memtui.review.workspace import BaseStep, Phase, Workspace
from memtui.storage.records import Records
from memtui.stores.abilities import Indexed
from memtui.stores.folder import FolderStore

HOMES = Records[str]("new-home")  # by folder and name: the id of a memory that a dream made for moved text
Keys = tuple[str, ...]


class NewHome(Struct, frozen=True):
    """A memory that is made when the first passage moves there."""

    name: str
    kind: str
    title: str
    description: str
    hook: str
    is_listed: bool


class Cut(BaseStep, frozen=True):
    """Mark spans to go. One that an earlier decision has taken is passed over."""

    phase = Phase.MARK
    memory: str
    spans: Keys
    moved: bool = False  # a later step puts them elsewhere

    def stage(self, on: Workspace) -> None:
        revision = on.revision(self.memory)
        spans = revision.spans(key for key in self.spans if self.moved or key in revision.by_key)
        (revision.moved if self.moved else revision.cut).update(spans)


class Reword(BaseStep, frozen=True):
    """Replace a fragment of one span or, without `old`, all of it."""

    phase = Phase.MARK
    memory: str
    span: str
    old: str
    new: str

    def stage(self, on: Workspace) -> None:
        revision = on.revision(self.memory)
        (span,) = revision.spans([self.span])
        if self in revision.rewordings:  # a fold carries the corrections of what it moves
            return
        revision.rewordings.add(self)
        text = revision.texts.get(span, revision.outline.text(span))
        if self.old and text.count(self.old) != 1:
            raise Conflict("Another decision changes the same words.")
        revision.texts[span] = text.replace(self.old, self.new) if self.old else self.new


class Lead(BaseStep, frozen=True):
    """Open a memory with a new line, and then with some of its own spans."""

    phase = Phase.MARK
    memory: str
    text: str
    top: Keys

    def stage(self, on: Workspace) -> None:
        revision = on.revision(self.memory)
        revision.lead, revision.top = self.text, set(revision.spans(self.top))


class Save(BaseStep, frozen=True):
    """Write what has been marked in a memory. One that leaves goes to the archive as it was."""

    phase = Phase.SAVE
    memory: str

    def stage(self, on: Workspace) -> None:
        if self.memory not in on.leaving:
            if not (body := on.revision(self.memory).body()):
                raise Conflict(f"It would leave '{on.memories[self.memory].title}' empty.")
            if body != on.memories[self.memory].body:
                on.revise(self.memory, Fields(body=body))


class Move(BaseStep, frozen=True):
    """Put spans under a heading in another memory of the same folder."""

    memory: str
    spans: Keys
    home: str | NewHome
    heading: str
    lead: str = ""

    def stage(self, on: Workspace) -> None:
        revision = on.revision(self.memory)
        source, home = revision.memory, home_of(on, revision.memory, self.home)
        text = "\n\n".join(filter(None, (self.lead, revision.passage(revision.spans(self.spans)))))
        if home:
            text = rebased(on.plan, text, source.path, home.path) if source.path != home.path else text
            on.revise(home.id, Fields(body=with_section(home.body, self.heading, text)), loses_text=False)
        elif isinstance(self.home, NewHome):
            _create(on, source, self.home, with_section("", self.heading, text))


class Promote(BaseStep, frozen=True):
    """Put spans under a heading in a file of standing instructions."""

    memory: str
    spans: Keys
    path: str
    heading: str

    def stage(self, on: Workspace) -> None:
        revision = on.revision(self.memory)
        if os.path.realpath(self.path) != self.path:
            raise Conflict(f"{self.path} has become a symlink in the meantime.")
        text = without_links(revision.passage(revision.spans(self.spans)), revision.memory)
        add_to_instructions(on.plan, self.path, [Addition(revision.memory, text, self.heading)])


class Append(BaseStep, frozen=True):
    """Add a person's paragraph to a memory."""

    memory: str
    text: str

    def stage(self, on: Workspace) -> None:
        on.edit(self.memory, Fields(body=f"{on.current(self.memory).body}\n\n{self.text}"))


class WriteDates(BaseStep, frozen=True):
    """Replace phrases such as "yesterday" by the days that they meant."""

    memory: str
    phrases: tuple[str, ...]
    written: date

    def stage(self, on: Workspace) -> None:
        change = partial(made_absolute, phrases=list(self.phrases), anchor=self.written)
        on.revise(self.memory, on.reworded(self.memory, change))


class Rehook(BaseStep, frozen=True):
    """Give a memory a new description, or its index line a new title or hook. An empty text changes nothing."""

    phase = Phase.FINISH
    memory: str
    description: str
    title: str
    hook: str
    old_hook: str

    def stage(self, on: Workspace) -> None:
        memory = on.current(self.memory)
        if self.title or self.hook:
            store = on.editor.stores[memory.store]
            if isinstance(store, Indexed):
                store.rehook(on.plan, memory, self.title, self.hook, was=self.old_hook)
        on.revise(self.memory, Fields(description=self.description or None))


class Need(BaseStep, frozen=True):
    """Fail unless a memory, or these spans of it wherever they move, will still be live."""

    phase = Phase.FINISH
    memory: str
    spans: Keys = ()

    def stage(self, on: Workspace) -> None:
        revision = on.revision(self.memory)
        is_live = self.memory in on.memories and revision.memory.status == Status.ACTIVE
        live = (revision.moved - revision.cut) | (revision.staying() if is_live else set())
        if not (live.issuperset(revision.spans(self.spans)) if self.spans else is_live):
            raise Conflict(f"It rests on text of '{revision.memory.title}' that would leave live memory.")


def home_of(on: Workspace, source: Memory, home: str | NewHome) -> Memory | None:
    """Return the memory that takes moved text, or None if it has yet to be made."""
    if isinstance(home, str):
        if home in on.leaving:
            raise Conflict("Another decision removes the memory that this text would move to.")
        return on.current(home)
    made = on.plan.record(HOMES, short_id(source.root, home.name))
    if not (made and (place := ids.registered(on.plan, made))) or place.gone:
        return None
    if made not in on.memories:
        on.memories[made] = source._replace(
            id=made, path=place.path, key=place.key, kind=MemoryKind.MEMORY, index_line=None
        )
    return on.current(made)


def _create(on: Workspace, source: Memory, home: NewHome, body: str) -> None:
    fields = Fields(home.name, home.description, home.kind, body=body)
    store, notes = on.editor.stores[source.store], len(on.plan.notes)
    made = on.editor.create(on.plan, source.store, source.scope, source.project, fields)
    del on.plan.notes[notes:]  # they speak of an index that has yet to lose the lines of what moves here
    if made.root != source.root:
        raise MemtuiError(f"A new memory would not lie beside '{source.title}'.")
    if isinstance(store, Indexed):
        store.rehook(on.plan, made, home.title, home.hook)
    if isinstance(store, FolderStore) and not home.is_listed:
        store.index_file(made.collection).unlist(on.plan, made, None)
    on.plan.put_record(HOMES, short_id(source.root, home.name), made.id)
    dream_edits.extend(on.plan, made._replace(description=None, body=""), made)
    on.wrote(made)


SpanStep = Cut | Reword | Lead | Save | Move | Promote | Append | WriteDates | Rehook | Need
