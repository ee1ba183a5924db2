"""What a sync leaves to a person."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from memtui.changes.incoming_files import Arrival
from memtui.memory import Collection, Memory, short_id
from memtui.review.finding import Check, Code, Finding, Option, Source, option
from memtui.review.steps import Trash
from memtui.review.sync_steps import AllowRemoval, Receive, TakeOther
from memtui.storage.records import Records
from memtui.sync.folders import SyncedFolder
from memtui.text import beginning, counted, decode, encode, one_line, readable

SHOWN_CHARACTERS, NAMED = 300, 8


class Disagreement(NamedTuple):
    """Lines that two machines changed in different ways."""

    root: str
    name: str  # of the file, in the tree
    kept: str
    other: str

    @property
    def id(self) -> str:
        return short_id(Code.CONFLICT, *self)


DISAGREEMENTS = Records[Disagreement]("sync-conflict", lambda stored: Disagreement(*stored), list)  # by id


def conflict(folder: SyncedFolder, found: Disagreement) -> Finding:
    path = folder.path_of(found.name)
    kept, other = (decode(folder.store.local_text(folder.collection, encode(text))) for text in found[2:])
    sides = (beginning(one_line(readable(text)), SHOWN_CHARACTERS) for text in (kept, other))
    return Finding(
        found.id,
        Code.CONFLICT,
        Source.SYNC,
        f"Two machines changed the same lines of {os.path.basename(path)}.",
        *_place(folder, path),
        options=option("Take the other text", TakeOther(path, kept, other)),
        evidence=(f"Now: {next(sides)}", f"The other text: {next(sides)}"),
        advice="Accept to take the other text, or reject to keep the present one. That settles it on every machine.",
    )


def arrival(folder: SyncedFolder, source: Source, name: str, change: Arrival) -> Finding:
    """Return the finding for a change to the user scope or to instructions. `name` is its id."""
    verb = {"added": "Add", "changed": "Change", "moved": "Move", "removed": "Trash"}[change.kind]
    file = os.path.basename(change.path)
    return Finding(
        name,
        Code.ARRIVAL,
        source,
        f"{file} was {change.kind} on another machine.",
        *_place(folder, change.path),
        options=option(f"{verb} {file} here too", Receive(folder.collection, change)),
        advice="If you reject it, this machine keeps what it has.",
    )


def removal(
    folder: SyncedFolder, name: str, files: Sequence[str], among: int, here: Sequence[Memory] | None
) -> Finding:
    """Return the finding for the removal of many files. `here` has their memories if another machine removed them."""
    where = "here, outside memtui" if here is None else "on another machine"
    if here is None:
        fix = Option("Remove them on the other machines too", (AllowRemoval(name),))
    else:
        fix = Option("Move them to the trash here too", (*(Trash(memory.id) for memory in here), AllowRemoval(name)))
    names = ", ".join(files[:NAMED]) + (f" and {len(files) - NAMED:,} more" if files[NAMED:] else "")
    return Finding(
        name,
        Code.REMOVAL,
        Source.SYNC,
        f"{len(files):,} of a folder's {counted(among, 'file')} were removed {where}.",
        *_place(folder, folder.collection.root),
        memories=tuple(here or ()),
        options=(fix,),
        evidence=(names,),
        checks=(Check(False, "That is over a quarter of it, and may be an accident."),),
        advice="If you reject it, the next sync brings them back on every machine. Until you decide, the folder waits.",
    )


def _place(folder: SyncedFolder, path: str) -> tuple[Collection, str, tuple[str, ...]]:
    return folder.collection, path, (folder.project,) if folder.project else ()
