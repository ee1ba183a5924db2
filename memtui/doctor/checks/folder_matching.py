"""Which folder a missing one has become. No single weak sign is enough, and a tie suggests nothing."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property

from rapidfuzz.distance import OSA

from memtui.doctor.checks.stale_paths import mentioned
from memtui.doctor.context import CheckContext, quoted
from memtui.file_state import text_in
from memtui.memory import Collection, Memory, MemoryKind, Status, grouped
from memtui.projects import project_root
from memtui.stores.files import subfolders
from memtui.text import counted

ENOUGH = 2
LEAD = 1  # over the next best
PATHS_TRIED = 30
MOST_NEIGHBOURS = 300  # more, and the parent is a scratch folder
LONG_WORD = re.compile(r"\D{5,}")  # in a short word or a number, one character tells projects apart
Sign = tuple[float, str]


class MovedFolders:
    """Scores the existing folders as the new place of one that is gone."""

    def __init__(self, context: CheckContext) -> None:
        self.context = context
        self._git = cache(_git_traces)
        self._beside = cache(_projects_in)
        self._top = cache(_top_level)

    def of(self, collection: Collection, home: str) -> tuple[str | None, list[str]]:
        """Return the folder that `home` has become, or None, and the reasons."""
        memories = [memory for memory in self.context.collections[collection] if memory.status == Status.ACTIVE]
        candidates = set(self.context.folders)
        if os.path.isabs(home):
            candidates.update(self._beside(os.path.dirname(home)))
        signs = {folder: list(self._by_name(home, folder)) for folder in sorted(candidates)}
        for folder, sign in (*self._by_paths(memories, candidates), *self._by_file_names(collection, memories)):
            signs.setdefault(folder, []).append(sign)
        last = max(memory.modified for memory in memories if memory.kind != MemoryKind.INDEX) if memories else 0
        for folder, found in signs.items():
            theirs = (
                [m.modified for m in self.context.facts.get(folder, ()) if m.kind == MemoryKind.MEMORY] if found else []
            )
            if found and min(theirs, default=last) >= last - 1:
                found.append((0.5, "It has no memory from before the old folder's last one."))
        ranked = sorted(((sum(weight for weight, _ in found), folder) for folder, found in signs.items()), reverse=True)
        (best, folder), (second, _) = [*ranked, (0, ""), (0, "")][:2]
        if best < ENOUGH or best - second < LEAD:
            return None, []
        gone = f"{home} is gone." if os.path.isabs(home) else f"No folder fits the name {home}."
        reasons = [text for _, text in sorted(signs[folder], reverse=True)]
        return folder, [f"{gone} It seems to be {folder} now:", *reasons]

    def _by_name(self, home: str, folder: str) -> Iterator[Sign]:
        """Yield the signs that the names give.

        `home` may be a path, or a store's name for one, so both are compared with dashes for all marks.
        """
        old, name = _flat(home), _flat(os.path.basename(folder))
        parent = _flat(os.path.join(os.path.dirname(folder), ""))
        is_beside = os.path.dirname(home) == os.path.dirname(folder) if os.path.isabs(home) else old.startswith(parent)
        old_name = _flat(os.path.basename(home)) if os.path.isabs(home) else old.removeprefix(parent)
        worktrees, branches, remotes = self._git(folder)
        if old in worktrees:
            yield 4, "Git still lists the old folder as one of its worktrees."
        if old_name != name and old_name in remotes:
            yield 2, "Its git remote has the old folder's name."
        if name.strip("-") and (old_name == name or (not is_beside and old_name.endswith(f"-{name}"))):
            yield 1.5, "The folder has the same name."
        if _is_misspelling(old, _flat(folder)):
            yield 2, "Its name is that folder's path but for case, punctuation or one letter."
        if not is_beside:
            return
        yield 0.5, "It lies in the same parent folder."
        if old_name.startswith(f"{name}-") or name.startswith(f"{old_name}-"):
            yield 0.75, "One folder's name starts with the other's."
        if old_name in branches or (old_name.startswith(f"{name}-") and old_name[len(name) + 1 :] in branches):
            yield 1.5, "The old folder is named after one of its branches."
        elif old_name.startswith(f"{name}-") and worktrees:
            yield 0.75, "It has other worktrees."

    def _by_paths(self, memories: list[Memory], candidates: set[str]) -> Iterator[tuple[str, Sign]]:
        held: dict[str, list[str]] = {}
        for path in list(dict.fromkeys(path for memory in memories for path in mentioned(memory)))[:PATHS_TRIED]:
            likely = (folder for folder in candidates if path.partition("/")[0] in self._top(folder))
            holders = [folder for folder in likely if os.path.exists(os.path.join(folder, path))]
            if len(holders) == 1:
                held.setdefault(holders[0], []).append(path)
        for folder, paths in held.items():
            text = f"It alone has {counted(len(paths), 'file')} that the memories name, such as {quoted(paths[0])}."
            yield folder, (min(len(paths), 3), text)

    def _by_file_names(self, collection: Collection, memories: list[Memory]) -> Iterator[tuple[str, Sign]]:
        """Yield the folders that have memories of the same names.

        An agent that starts afresh soon learns the same things again. What it learns of the user fits anywhere.
        """
        shared: dict[str, list[str]] = {}
        for name in (os.path.basename(m.path) for m in memories if m.kind == MemoryKind.MEMORY and m.type != "user"):
            others = [m.project for m in self._by_file.get((collection.store, name), ()) if m.root != collection.root]
            if len(others) == 1 and others[0] in self.context.folders:
                shared.setdefault(others[0], []).append(name)
        for folder, names in shared.items():
            text = f"It alone has {counted(len(names), 'memory', 'memories')} of the same name: {quoted(names[0])}."
            yield folder, (min(1 + len(names) / 2, 3), text)

    @cached_property
    def _by_file(self) -> dict[tuple[str, str], list[Memory]]:
        return grouped(self.context.memories, lambda memory: (memory.store, os.path.basename(memory.path)))


def _is_misspelling(old: str, new: str) -> bool:
    """Return whether two flattened paths differ only as they do when a model or a person writes one out."""
    ours, theirs = (name.casefold().replace("-", " ").split() for name in (old, new))
    if "".join(ours) == "".join(theirs):
        return True
    differing = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b] if len(ours) == len(theirs) else []
    return len(differing) == 1 and all(map(LONG_WORD.fullmatch, differing[0])) and OSA.distance(*differing[0]) == 1


def _git_traces(folder: str) -> tuple[set[str], set[str], set[str]]:
    """Return its worktrees' paths, its branches' names and its remotes' names, each flattened."""
    git = os.path.join(folder, ".git")
    if not os.path.isdir(git):
        return set(), set(), set()
    listed = (text_in(os.path.join(entry, "gitdir")).strip() for entry in subfolders(os.path.join(git, "worktrees")))
    heads = os.path.join(git, "refs", "heads")
    branches = [os.path.relpath(os.path.join(at, name), heads) for at, _, names in os.walk(heads) for name in names]
    branches += re.findall(r" refs/heads/(.*)", text_in(os.path.join(git, "packed-refs")))
    remotes = re.findall(r"(?m)^\s*url *=.*[/:]([^/:\n]+?)(?:\.git)?/?\s*$", text_in(os.path.join(git, "config")))
    return (
        {_flat(os.path.dirname(path)) for path in listed if path},
        {_flat(name) for branch in branches for name in (branch, os.path.basename(branch))} - {"main", "master"},
        set(map(_flat, remotes)),
    )


def _projects_in(parent: str) -> list[str]:
    with suppress(OSError):
        if len(found := subfolders(parent)) <= MOST_NEIGHBOURS:
            return [project_root(os.path.realpath(folder)) for folder in found]
    return []


def _top_level(folder: str) -> set[str]:
    with suppress(OSError):
        return set(os.listdir(folder))
    return set()


@cache
def _flat(name: str) -> str:
    return re.sub(r"[\W_]", "-", name)
