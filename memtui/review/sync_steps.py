"""The steps that settle what a sync or an import has left to a person."""

from msgspec import field

from memtui.changes.incoming_files import Arrival, stage_arrivals
from memtui.errors import Conflict
from memtui.memory import Collection
from memtui.review.workspace import BaseStep, Workspace
from memtui.storage.records import Records
from memtui.text import line_end

ACCEPTED = Records[bool]("sync-accepted")  # by the finding's id


class Receive(BaseStep, frozen=True):
    """Make another machine's change to one file."""

    collection: Collection = field(name="shelf")  # as stored
    arrival: Arrival
    finding: str = ""

    def stage(self, on: Workspace) -> None:
        on.plan.put_record(ACCEPTED, self.finding, True)
        stage_arrivals(on.plan, on.editor.stores[self.collection.store], self.collection, [self.arrival])


class AllowRemoval(BaseStep, frozen=True):
    """Let the next sync carry a removal of many files or index entries."""

    finding: str

    def stage(self, on: Workspace) -> None:
        on.plan.put_record(ACCEPTED, self.finding, True)
        on.plan.note("The next sync carries the removal.")


class AllowReturn(BaseStep, frozen=True):
    """Let the next sync or import bring a file or an entry that was purged here."""

    finding: str

    def stage(self, on: Workspace) -> None:
        on.plan.put_record(ACCEPTED, self.finding, True)
        on.plan.note("It arrives when you sync or import again.")


class TakeOther(BaseStep, frozen=True):
    """Replace the lines that stayed in a conflict by the other side's."""

    path: str
    kept: str
    other: str
    own: str = ""  # which of the two is this machine's, if one is

    def stage(self, on: Workspace) -> None:
        if (text := with_replaced(on.plan.text(self.path), self.kept, self.other)) is None:
            raise Conflict(f"{self.path} has changed since the conflict. Edit it by hand, and then reject this.")
        on.plan.write(self.path, text)


def with_replaced(text: str, old: str, new: str) -> str | None:
    """Return a text with some whole lines replaced, or None unless it has them exactly once."""
    mark, ending = "\ufeff" * text.startswith("\ufeff"), line_end(text)
    old, new = (f"\n{side}\n".replace("\n", ending) for side in (old, new))
    lines = ending + text.removeprefix(mark) + ending
    return mark + lines.replace(old, new).removeprefix(ending).removesuffix(ending) if lines.count(old) == 1 else None


SyncStep = Receive | AllowRemoval | AllowReturn | TakeOther
