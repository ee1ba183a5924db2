"""The places that a purge cannot clean: files that are not memtui's to write, and Git's commits."""

import io
import os
import stat
from collections import abc
from collections.abc import Iterator
from glob import escape, glob

from memtui.changes.purge.eraser import Eraser
from memtui.changes.purge.store_edits import StoredText
from memtui.file_state import is_hard_linked
from memtui.git import git, literal
from memtui.markdown.links import loose, references, stem
from memtui.memory import Collection, Memory, grouped
from memtui.plan import Plan
from memtui.projects import checkout_of
from memtui.registry import INSTRUCTION_STORES
from memtui.stores.contract import Store
from memtui.stores.files import is_inside, symlink_targets
from memtui.text import decode, encode, readable

CHUNK, OVERLAP = 1 << 23, 1 << 18  # bytes; the second is more than the longest secret takes in UTF-16
BLOBS_AT_ONCE = 500
MOST_NAMED = 3


def places_of(store: Store, collection: Collection) -> set[str]:
    """Return the real files and folders in which a collection's text, or a backup of it, may lie."""
    if collection.store in INSTRUCTION_STORES:  # the rest of a project is none of its affair
        places = {*store.sources(collection), *store.archive(collection).folders}
        return {os.path.realpath(place) for place in places if os.path.lexists(place)}
    places = {collection.root, *store.archive(collection).folders, *store.working_copies(collection)}
    if os.path.isfile(collection.root):  # a database, its log and its backups
        places.update(glob(escape(collection.root) + "*"))
    links = [path for path in _entries(collection.root, []) if os.path.islink(path)]
    for target in symlink_targets(links).values():  # with what an editor or a sync tool leaves beside it
        folder, name = os.path.split(target)
        if os.path.isfile(target):
            pattern = f"*{escape(os.path.splitext(name)[0])}*"
            places.update(glob(os.path.join(escape(folder), pattern), include_hidden=True))
    sources = {os.path.dirname(path) for path in store.sources(collection) if path.startswith(collection.root + os.sep)}
    return {os.path.realpath(place) for place in places | sources if os.path.lexists(place)}


def mentions(held: list[StoredText], memories: list[Memory]) -> list[str]:
    """Return the files of these memories' folders that still point to them. What they say there is in other words."""
    found = []
    for collection, own in grouped(
        (memory for memory in memories if not memory.key), lambda memory: memory.collection
    ).items():
        names = {loose(name) for memory in own for name in (stem(memory.path), memory.name) if name}
        for path, text, _ in held:
            links = references(text, bare=True) if is_inside(path, collection.root) else ()
            if any(loose(stem(link.target)) in names for link in links):
                found.append(path)
    return found


def in_files(places: abc.Collection[str], eraser: Eraser, known: abc.Collection[str]) -> Iterator[str]:
    """Yield a note for each file that holds it or cannot be searched, but for those that are named already."""
    failures: list[OSError] = []
    for path in sorted({path for place in places for path in _entries(place, failures)} - set(known)):
        try:
            if not os.path.islink(path) and _holds(path, eraser):
                yield f"{path} still holds it, and is no file that memtui may write. Remove it yourself."
        except FileNotFoundError:
            continue
        except OSError as error:
            failures.append(error)
    yield from (f"{error.filename} could not be searched: {error.strerror}." for error in failures)


def in_hard_links(plan: Plan) -> Iterator[str]:
    """Yield a note for each file that the plan removes, and whose text lives on under another name."""
    for edit in plan.files:
        if edit.after is None and is_hard_linked(edit.path):
            inode = os.stat(edit.path).st_ino
            yield f"Another hard link to {edit.path} still holds it. `find FOLDER -inum {inode}` looks for it."


def in_commits(places: abc.Collection[str], eraser: Eraser, own_files: abc.Collection[str]) -> Iterator[str]:
    """Yield a note for each repository that has it in some version of these places, or has one of `own_files`."""
    nested = {path for place in places for path in _entries(place, []) if os.path.basename(path) == ".git"}
    for checkout, held in grouped(sorted({*places, *map(os.path.dirname, nested)}), checkout_of).items():
        if checkout is None:
            continue
        names = _committed(checkout, held, eraser, own_files)
        if names is None:
            yield f"{checkout} is a Git repository that could not be searched. Its commits may still hold it."
        elif names:
            files = named(names)
            yield f"Git still holds it in the commits or the index of {checkout} ({files}), and so may every clone."


def in_history(repository: str, eraser: Eraser) -> list[str] | None:
    """Return the names of the files that hold it in any commit of a bare repository. None: git cannot tell."""
    listed = git(repository, "--git-dir=.", "rev-list", "--all", "--objects")
    return None if listed is None else _holding(repository, _object_names(listed), eraser, "--git-dir=.")


def versions_in(repository: str) -> Iterator[tuple[str, str]]:
    """Yield the id and text of every version of every file in a bare repository, as far as git can give them."""
    listed = git(repository, "--git-dir=.", "rev-list", "--all", "--objects") if os.path.isdir(repository) else None
    blobs = _blobs(repository, list(_object_names(listed or "")), "--git-dir=.")
    yield from ((sha, text) for sha, text in blobs if text is not None)


def named(files: list[str]) -> str:
    return ", ".join(files[:MOST_NAMED]) + (" and more" if files[MOST_NAMED:] else "")


def _object_names(listing: str) -> dict[str, str]:
    return dict(line.split(" ", 1) for line in listing.split("\n") if " " in line)


def _committed(checkout: str, places: list[str], eraser: Eraser, own_files: abc.Collection[str]) -> list[str] | None:
    """Return the names of the files that hold it in some version. None: git cannot tell."""
    paths = [literal(os.path.relpath(place, checkout).replace(os.sep, "/")) for place in places]
    listed = git(checkout, "rev-list", "--all", "--reflog", "--full-history", "--objects", "--", *paths)
    staged = git(checkout, "ls-files", "--stage", "-z", "--", *paths)
    if listed is None or staged is None:
        return None
    names = _object_names(listed)
    names |= {entry.split()[1]: entry.partition("\t")[2] for entry in staged.split("\0") if entry}
    own = {name for name in names.values() if os.path.normpath(os.path.join(checkout, name)) in own_files}
    holding = _holding(checkout, names, eraser)
    return None if holding is None else sorted(own.union(holding))


def _holding(repository: str, names: dict[str, str], eraser: Eraser, *options: str) -> list[str] | None:
    """Return the names of those of these objects that hold it, in their content or their name."""
    found = set()
    for sha, text in _blobs(repository, list(names), *options):
        if text is None:
            return None
        if eraser.holds(text):
            found.add(names[sha])
    return sorted(found | {name for name in names.values() if eraser.holds(name)})


def _blobs(repository: str, objects: list[str], *options: str) -> Iterator[tuple[str, str | None]]:
    """Yield the id and text of each blob among these objects. The text is None if git cannot give it."""
    for start in range(0, len(objects), BLOBS_AT_ONCE):
        asked = objects[start : start + BLOBS_AT_ONCE]
        contents = git(repository, *options, "cat-file", "--batch", stdin="\n".join(asked) + "\n")
        if contents is None:
            yield asked[0], None
            continue
        answer = io.BytesIO(encode(contents))
        for sha in asked:
            _, kind, *size = answer.readline().split()
            data = answer.read(int(size[0]) + 1) if size else b""  # a submodule's commit is "missing"
            if kind == b"blob":
                yield sha, decode(data[:-1])


def _entries(place: str, failures: list[OSError]) -> Iterator[str]:
    """Yield a file, or all the files and symlinks in a folder. A `.git` is yielded, but not entered."""
    if not os.path.isdir(place):
        yield place
        return
    for folder, subfolders, names in os.walk(place, onerror=failures.append):
        closed = [name for name in subfolders if name == ".git" or os.path.islink(os.path.join(folder, name))]
        subfolders[:] = [name for name in subfolders if name not in closed]
        yield from (os.path.join(folder, name) for name in (*names, *closed))


def _holds(path: str, eraser: Eraser) -> bool:
    if not stat.S_ISREG(os.stat(path).st_mode):
        return False
    window = b""
    with open(path, "rb") as file:
        while chunk := file.read(CHUNK):
            window = window[-OVERLAP:] + chunk
            if eraser.holds(text := decode(window)) or eraser.holds(readable(text)):
                return True
    return False
