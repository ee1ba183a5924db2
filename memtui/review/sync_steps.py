"""The steps that settle what a sync or an import has left to a person."""

from msgspec import field

from memtui.changes.incoming_files import Arrival, stage_arrivals
from memtui.errors import Conflict
from memtui.memory import Collection
from memtui.review.workspace import BaseStep, Workspace
from memtui.storage.records import Records
from memtui.text import line_end

ALLOWED = Records[bool]("allowed-removal")  # by the finding's id


class Receive(BaseStep, frozen=True):
    collection: Collection = field(name="shelf")  # as stored
    arrival: Arrival

    def stage(self, on: Workspace) -> None:
        stage_arrivals(on.plan, on.editor.stores[self.collection.store], self.collection, [self.arrival])


class AllowRemoval(BaseStep, frozen=True):
    """Let the next sync carry a removal of many files."""

    finding: str

    def stage(self, on: Workspace) -> None:
        on.plan.put_record(ALLOWED, self.finding, True)
        on.plan.note("The next sync carries the removal.")


class TakeOther(BaseStep, frozen=True):
    """Replace the lines that stayed in a conflict by the other side's."""

    path: str
    kept: str
    other: str

    def stage(self, on: Workspace) -> None:
        text = on.plan.text(self.path)
        mark = "\ufeff" * text.startswith("\ufeff")
        kept, other = (f"\n{side}\n".replace("\n", line_end(text)) for side in (self.kept, self.other))
        lines = line_end(text) + text.removeprefix(mark) + line_end(text)
        if lines.count(kept) != 1:
            raise Conflict(f"{self.path} has changed since the conflict. Edit it by hand, and then reject this.")
        on.plan.write(
            self.path, mark + lines.replace(kept, other).removeprefix(line_end(text)).removesuffix(line_end(text))
        )


SyncStep = Receive | AllowRemoval | TakeOther
