"""Recover the folders behind the names in `projects/`, which cannot be inverted."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice

from memtui.integrations.claude.layout import NAME_LIMIT, Layout, dashed, dir_name
from memtui.projects import project_root
from memtui.stores.files import json_file, json_object, scan, subfolders

Children = Callable[[str], dict[str, list[str]]]
HEAD_LINES = 40
MAX_LINE = 1 << 20
TRANSCRIPTS_TRIED = 5


def folders_behind(layout: Layout, project_dirs: list[str]) -> list[str]:
    """Return the folders that may be behind these directories.

    They come from the client's state and history, then transcripts' heads, then a walk guided by the name.
    """
    found = [folder for path in layout.state_files for folder in json_object(json_file(path).get("projects"))]
    for config in layout.configs:
        found += _values(os.path.join(config, "history.jsonl"), "project", None)
    named = set(map(dir_name, found))
    children = cache(_children)
    for project_dir in project_dirs:
        name = os.path.basename(project_dir)
        if name in named:
            continue
        transcripts = islice(scan(project_dir, (".jsonl",), deep=False), TRANSCRIPTS_TRIED)
        launched = [folder for path in transcripts for folder in _values(path, "cwd", HEAD_LINES)]
        found += launched
        if not any(name in (dir_name(folder), dir_name(project_root(folder))) for folder in launched):
            found += _walked(name, children) or _removed_worktrees(name, children)
    return found


def folder_of_origin(root: str, text: str) -> str | None:
    """Return the project of the conversation that a memory's header names, while its transcript lasts."""
    session = re.search(r"""(?m)^\s*originSessionId: *["']?([\w-]+)""", text[:4000])
    launched = _values(os.path.join(os.path.dirname(root), f"{session[1]}.jsonl"), "cwd", HEAD_LINES) if session else []
    return project_root(launched[0]) if launched else None


def _walked(name: str, children: Children) -> list[str]:
    drive = re.match("([A-Za-z])--", name) if os.name == "nt" else None
    found, stack = [], [f"{drive[1]}:\\" if drive else os.sep]
    while stack:
        folder = stack.pop()
        if dir_name(folder) == name:
            found.append(folder)
        stack += _steps(children(folder), name[len(dashed(os.path.join(folder, ""))) : NAME_LIMIT], name)
    return found


def _removed_worktrees(name: str, children: Children) -> list[str]:
    """Return the path of a worktree that is gone.

    One that Claude Code made lay inside its repository, so the name still leads there.
    """
    repository, _, worktree = name.partition("--claude-worktrees-")
    roots = _walked(repository, children) if worktree else []
    return [os.path.join(root, ".claude", "worktrees", worktree) for root in roots]


def _steps(children: dict[str, list[str]], rest: str, name: str) -> Iterator[str]:
    for end in range(1, len(rest) + 1):
        if rest[end : end + 1] in ("-", ""):
            yield from children.get(rest[:end], ())
    if rest and len(name) > NAME_LIMIT:  # the name was cut, perhaps in the middle of this step
        yield from (path for step, paths in children.items() if step.startswith(rest) for path in paths)


def _children(folder: str) -> dict[str, list[str]]:
    children: dict[str, list[str]] = {}
    with suppress(OSError):
        for path in subfolders(folder):
            children.setdefault(dashed(os.path.basename(path)), []).append(path)
    return children


def _values(path: str, key: str, lines: int | None) -> list[str]:
    """Return the distinct values of a key in a JSON-lines file, without parsing the rest of each line."""
    pattern = re.compile(rb'"%b": ?("(?:[^"\\]|\\.)*+")' % key.encode())
    with suppress(OSError, ValueError), open(path, "rb") as file:
        head = islice(iter(lambda: file.readline(MAX_LINE), b""), lines)
        written = dict.fromkeys(match[1] for line in head if (match := pattern.search(line)))
        return [folder for value in written if "\0" not in (folder := json.loads(value))]
    return []
