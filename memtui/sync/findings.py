"""What a sync leaves to a person."""

import os
from collections.abc import Container, Sequence
from typing import NamedTuple

from memtui.changes.incoming_files import Arrival
from memtui.memory import Collection, Memory, short_id
from memtui.review.finding import Check, Code, Finding, Option, Source, option
from memtui.review.steps import Trash
from memtui.review.sync_steps import AllowRemoval, AllowReturn, Receive, TakeOther
from memtui.secrets import redact
from memtui.storage.records import Records
from memtui.storage.state import State
from memtui.sync.folders import SyncedFolder
from memtui.text import beginning, counted, decode, encode, one_line, readable

SHOWN_CHARACTERS, NAMED = 100, 8


class Disagreement(NamedTuple):
    """Lines that two machines changed in different ways."""

    root: str
    name: str  # of the file, in the tree
    kept: str
    other: str
    own: str = ""  # which of the two is this machine's, "kept" or "other", if one is

    @property
    def id(self) -> str:
        return short_id(Code.CONFLICT, *self[:4])


DISAGREEMENTS = Records[Disagreement]("sync-conflict", lambda stored: Disagreement(*stored), list)  # by id


def open_disagreements(state: State, decided: Container[str]) -> dict[str, Disagreement]:
    """Return those that no one has decided on, by their keys. A purge changes the id of one, and not its key."""
    stored = state.records(DISAGREEMENTS).items()
    return {key: found for key, found in stored if key not in decided and found.id not in decided}


def conflict(folder: SyncedFolder, found: Disagreement) -> Finding:
    """Return the finding for a conflict. Its evidence is made when it is shown, from the file as it is then."""
    path = folder.path_of(found.name)
    kept, other = (decode(folder.store.local_text(folder.collection, encode(text))) for text in found[2:4])
    return Finding(
        found.id,
        Code.CONFLICT,
        Source.SYNC,
        f"Two machines changed the same lines of {os.path.basename(path)}.",
        *_place(folder, path),
        options=option("Take the other text", TakeOther(path, kept, other, found.own)),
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
        options=option(f"{verb} {file} here too", Receive(folder.collection, change, name)),
        advice="If you reject it, this machine keeps what it has, and the others keep the change.",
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


def lost_index(
    folder: SyncedFolder, name: str, index: str, lost: Sequence[str], among: int, *, is_ours: bool, is_gone: bool
) -> Finding:
    """Return the finding for an index that was deleted, or has lost many entries whose files are still there."""
    what = "was deleted" if is_gone else f"has lost {len(lost):,} of its {counted(among, 'entry', 'entries')}"
    where, others = ("here, outside memtui", "on the other machines") if is_ours else ("on another machine", "here")
    shown = [beginning(one_line(readable(redact(entry))), SHOWN_CHARACTERS) for entry in lost[:NAMED]]
    return Finding(
        name,
        Code.REMOVAL,
        Source.SYNC,
        f"{index} {what} {where}.",
        *_place(folder, folder.path_of(index)),
        options=option(f"Remove {'it' if is_gone else 'them'} {others} too", AllowRemoval(name)),
        evidence=(*shown, *([f"and {len(lost) - NAMED:,} more"] if lost[NAMED:] else [])),
        checks=(Check(False, "An agent no longer sees these at its start, which may be an accident."),),
        advice="If you reject it, the next sync brings them back on every machine. Until you decide, the folder waits.",
    )


def purged(folder: SyncedFolder, source: Source, name: str, file: str) -> Finding:
    """Return the finding for a file that was purged here, and would come back. It holds none of the file's text."""
    rejected = "it stays out" if source is Source.IMPORT else "the next sync moves it to the other machines' trash"
    return Finding(
        name,
        Code.CONFLICT,
        source,
        f"{file} was purged here, but another machine has edited it or still has it.",
        *_place(folder, folder.path_of(file)),
        options=option("Let it come back", AllowReturn(name)),
        checks=(Check(False, "It may hold all that you purged."),),
        advice=f"If you reject it, {rejected}. Until you decide, the folder waits.",
    )


def purged_entries(folder: SyncedFolder, source: Source, name: str, file: str, count: int) -> Finding:
    """Return the finding for entries that may be ones that were purged here. It holds none of their text."""
    entries, them = counted(count, "entry", "entries"), "it" if count == 1 else "them"
    rejected = (
        "the next import leaves {} out" if source is Source.IMPORT else "the next sync moves {} to the trash there"
    )
    return Finding(
        name,
        Code.CONFLICT,
        source,
        f"An entry was purged here, and another machine has {entries} in {file} that may bring it back.",
        *_place(folder, folder.path_of(file)),
        options=option(f"Let {them} arrive", AllowReturn(name)),
        checks=(Check(False, "That may hold all that you purged."),),
        advice=f"If you reject this, {rejected.format(them)}. Until you decide, the folder waits.",
    )


def _place(folder: SyncedFolder, path: str) -> tuple[Collection, str, tuple[str, ...]]:
    return folder.collection, path, (folder.project,) if folder.project else ()
