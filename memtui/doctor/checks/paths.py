"""Files that a memory names and its repository no longer has."""

import os
import re
from collections.abc import Iterator
from functools import partial

from memtui.doctor.finding import Finding
from memtui.doctor.patient import Patient, quoted, titled
from memtui.memory import Memory

# Relative, with a folder and a suffix: no address, pattern, placeholder or bare file name.
PATH = re.compile(r"(?:\./)?((?:\.?\w[\w.-]*/)+\w[\w.-]*\.[a-z]\w{0,5})(?::\d[\d:-]*|#L\d+|::\w+)?", re.A)
MARKS = "`'\"()[]*,;:.!?"
# The line itself says that the file is gone, elsewhere or yet to come.
NOT_HERE = re.compile(
    r"\b(?:remov|delet|renam|mov(?:ed|e to)|replac|former|old|was|no longer|not|never|creat|add|will|plan|todo|"
    r"generat|writes?|output|ignor|e\.g|example|such as|branch|upstream|repo\b)|n't",
    re.I,
)
NOT_SOURCE = frozenset(
    {".git", "node_modules", "__pycache__", ".venv", "venv", "build", "dist", "target", "out", "tmp"}
)
MOST_FILES = 100_000


def paths(patient: Patient) -> Iterator[Finding]:
    for project in patient.folders:
        doubtful = [
            (memory, path)
            for memory in patient.facts.get(project, ())
            for path in mentioned(memory)
            if _seems_gone(project, path)
        ]
        tree = _tree(project) if doubtful and os.path.exists(os.path.join(project, ".git")) else None
        if tree is None:
            continue
        for memory, path in doubtful:
            namesakes = tree.get(path.rpartition("/")[2], [])
            if not any(f"/{found}".endswith(f"/{path}") for found in namesakes):
                yield _stale(patient, memory, path, namesakes)


def mentioned(memory: Memory) -> list[str]:
    """The paths of files that it takes to exist."""
    text = f"{memory.description or ''}\n{memory.body}"
    found = []
    for line in text.split("\n") if "/" in text else ():
        words = [word for word in line.split() if "/" in word] if "/" in line else []
        named = [path[1] for word in words if (path := PATH.fullmatch(word.rstrip(MARKS).lstrip("`'\"([*")))]
        if named and not NOT_HERE.search(re.sub(r"\S*/\S*", "", line)):
            found += named
    return list(dict.fromkeys(found))


def _seems_gone(project: str, path: str) -> bool:
    """Its top folder has to exist, or the path may well belong to another repository."""
    parts = path.split("/")
    is_ours = NOT_SOURCE.isdisjoint(parts) and os.path.isdir(os.path.join(project, parts[0]))
    return is_ours and not os.path.lexists(os.path.join(project, path))


def _tree(project: str) -> dict[str, list[str]] | None:
    """Relative paths by file name; None if too many. Git is not asked: a repository's config can run programs."""
    tree: dict[str, list[str]] = {}
    count = 0
    for folder, folders, names in os.walk(project):
        folders[:] = [name for name in folders if name not in NOT_SOURCE]
        if folder != project and ".git" in names and os.sep + "worktrees" + os.sep in folder:
            folders.clear()  # another branch's copy
            continue
        prefix = os.path.join(folder, "")[len(os.path.join(project, "")) :].replace(os.sep, "/")
        for name in names:
            tree.setdefault(name, []).append(prefix + name)
        if (count := count + len(names)) > MOST_FILES:
            return None
    return tree


def _stale(patient: Patient, memory: Memory, path: str, namesakes: list[str]) -> Finding:
    message = f"{titled(memory)} names {quoted(path)}, which is not in the repository."
    if len(namesakes) != 1:
        return patient.finding("stale-path", memory, message, key=path, advice="Correct the memory, or trash it.")
    change = partial(re.compile(rf"(?<![\w-])(?<![^.]/){re.escape(path)}(?![\w/-])").sub, lambda _: namesakes[0])
    fix = patient.rewording(memory, f"Change the path to {quoted(namesakes[0])}", change)
    evidence = [f"The only file of that name is {quoted(namesakes[0])}."]
    return patient.finding("stale-path", memory, message, key=path, evidence=evidence, fix=fix)
