"""The bases of an import between two machines that also sync, which tell an old text from a changed one."""

from collections.abc import Callable

import msgspec

from memtui.file_state import FileState
from memtui.memory import short_id
from memtui.storage.state import State
from memtui.sync.merge_bases import BASES, HEAD, ONLY, Base
from memtui.sync.remote_tree import Tree

SYNCED = "synced.json"  # in an export


class LastSync(msgspec.Struct):
    """What a machine and its remote last agreed on."""

    first_commit: str  # tells one remote's history from another's
    head: str
    folders: dict[str, dict[str, str]]  # the blobs, by a folder's name and a file's


def last_sync(state: State, first_commit: Callable[[str], str | None]) -> LastSync | None:
    """Return this machine's last sync, if our copy of the remote has it."""
    if not ((head := state.record(HEAD, ONLY)) and (first := first_commit(head))):
        return None
    return LastSync(first, head, {base.folder: _without_declined(base) for base in state.records(BASES).values()})


def export_file(own: LastSync) -> FileState:
    """Return the file that records a last sync in an export. It has digests for names, since some may be held back."""
    folders = {short_id(f): {short_id(name): blob for name, blob in files.items()} for f, files in own.folders.items()}
    return FileState(msgspec.json.encode(LastSync(own.first_commit, own.head, folders)) + b"\n")


def common_bases(own: LastSync | None, tree: Tree, precedes: Callable[[str, str], bool]) -> dict[str, Base]:
    """Return the bases of the earlier of the two machines' last syncs, by folder name, if they share a remote."""
    try:
        other = msgspec.json.decode(tree.content(SYNCED), type=LastSync)
    except (msgspec.DecodeError, UnicodeError, RecursionError):
        return {}
    if not own or own.first_commit != other.first_commit or not other.head.isalnum():
        return {}
    is_earlier, bases = precedes(other.head, own.head), {}
    for folder, files in own.folders.items():
        if (blobs := other.folders.get(short_id(folder))) is not None:
            names = (name for name in (*files, *tree.folders.get(folder, ())) if short_id(name) in blobs)
            bases[folder] = Base(folder, {name: blobs[short_id(name)] for name in names} if is_earlier else files, [])
    return bases


def _without_declined(base: Base) -> dict[str, str]:
    return {name: blob for name, blob in base.files.items() if name not in base.declined}
