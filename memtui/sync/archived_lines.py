"""Keep an index line that was reworded and then archived, when another machine brings its memory back."""

import posixpath
from collections.abc import Iterator, Mapping

from memtui.changes.archive import ARCHIVED
from memtui.file_state import FileState
from memtui.identity import ids
from memtui.sync.findings import Disagreement
from memtui.sync.merging import POINTER, index_entries, plain_text
from memtui.sync.sides import Sides, Track
from memtui.text import encode


def unsent_lines(sides: Sides, track: Track, files: Mapping[str, FileState]) -> Iterator[Disagreement]:
    """Yield a conflict for each line of an archived file that was never sent. `files` are as they will be."""
    state, folder = sides.context.state, sides.folder
    for known in ids.where(state, "path = ? AND gone IS NULL", folder.path_of(track.ours)):
        for path, cut, left in (state.record(ARCHIVED, known.id) or {}).get("keepsake", {}).get("cuts", ()):
            if left or not (index := folder.name_of(path)) or index not in files:
                continue
            key = POINTER, track.final.removeprefix(posixpath.join(posixpath.dirname(index), "")), 0
            now = index_entries(plain_text(files[index].data)).get(key, "").strip()
            own = plain_text(folder.store.portable_text(folder.collection, encode(cut))).strip()
            versions = sides.context.tree.versions_of(sides.in_tree(index))
            if now and own and now != own and not any(own in plain_text(sides.content(blob)) for blob in versions):
                yield Disagreement(folder.collection.root, index, now, own, own="other")
