"""Promote: move memories into a file of standing instructions, and say which agents will load them there."""

import os
from typing import Any, NamedTuple

from memtui.changes.promoted_text import passage_of
from memtui.changes.promotion import Addition, add_to_instructions
from memtui.engine.core import Engine
from memtui.engine.describe import named, project_name, tilde
from memtui.engine.loading import launches
from memtui.engine.operations import Request
from memtui.engine.promotion_effects import Reach, reach_of
from memtui.errors import MemtuiError, UsageError
from memtui.loading.contract import When
from memtui.memory import Memory, Status
from memtui.plan import Plan
from memtui.projects import checkout_of, real_folder
from memtui.registry import AGENTS, INSTRUCTION_FILES, INSTRUCTION_STORES
from memtui.search.selection import Selection
from memtui.stores import instruction_files
from memtui.stores.files import is_inside
from memtui.text import one_line, readable

UNTITLED = "Notes"  # the heading for entries that have no title, when the user names none


class Promoted(NamedTuple):
    path: str
    memories: list[Memory]  # as they lie in the archive
    reach: Reach

    def to_json(self) -> dict[str, Any]:
        return {"path": self.path, "memories": [memory.to_json() for memory in self.memories]} | self.reach.to_json()


class Candidate(NamedTuple):
    """A file that memories could go to."""

    path: str
    shown: str
    agents: list[str]  # the labels of those that load it now


def promote(engine: Engine, memories: list[Memory], path: str, heading: str = "") -> Request[Promoted]:
    """Move memories to a file that `target` gave. Without a heading, each gets its own."""
    heading = one_line(readable(heading)).lstrip("#").strip()

    def stage(plan: Plan) -> Promoted:
        additions = []
        plan.file(path)  # so that the diff starts with it
        for seen in memories:
            require_promotable(seen)
            if os.path.realpath(seen.path) == os.path.realpath(path):
                raise MemtuiError(f"'{seen.title}' is in {path} already.")
            memory = engine.editor.unchanged(plan, seen)
            passage = passage_of(memory)
            if not passage.text:
                raise MemtuiError(f"'{memory.title}' has no text to promote.")
            text = passage.under_a_heading if heading else passage.text
            additions.append(Addition(memory, text, heading or passage.title or UNTITLED))
        texts = add_to_instructions(plan, path, additions)
        archived = engine.editor.archive_all(plan, memories)
        reach = reach_of(engine, plan, memories, path, texts)
        plan.notes[:0] = [
            *reach.notes,
            f"{'The originals go' if memories[1:] else 'The original goes'} to the archive.",
        ]
        return Promoted(path, archived, reach)

    new = "" if os.path.exists(path) else "a new "
    return Request(f"Promote {named(memories)} to {new}{tilde(path)}", stage)


def require_promotable(memory: Memory) -> None:
    if memory.store in INSTRUCTION_STORES:
        raise MemtuiError(f"'{memory.title}' is among the instructions already.")
    if memory.status != Status.ACTIVE:
        raise MemtuiError(f"'{memory.title}' cannot be promoted, since it is {memory.status} and not active.")


def target(engine: Engine, memories: list[Memory], file: str, folder: str) -> str:
    """Return the path that a user in `folder` means by FILE. Raises unless it is, or can be, an instruction file.

    A relative name starts at the top of the memories' project. It starts at `folder` if it says so with `./` or `../`,
    or if `folder` lies in that project and has such a file or subfolder.
    """
    spelt, folder = os.path.expanduser(file), real_folder(folder)
    if not spelt.strip() or "\0" in spelt:
        raise UsageError("Name the file to promote to, such as CLAUDE.md.")
    first = spelt.replace(os.sep, "/").partition("/")[0]
    if os.path.isabs(spelt) or first in (".", ".."):
        start, top = folder, checkout_of(folder)
    else:
        top = project_folder(engine, memories, folder)
        near = spelt if first.startswith(".") else first
        start = folder if is_inside(folder, top) and os.path.lexists(os.path.join(folder, near)) else top
    path = os.path.normpath(os.path.join(start, spelt))
    known = instruction_files.named(path)
    if os.path.isdir(path) or not (known or _is_imported(engine, path)):
        names = ", ".join(instruction_files.PROJECT_NAMES)
        raise UsageError(f"{path} is no instruction file. Those are named {names}, or are imported by one.")
    if not (known and known.is_users):
        base = known.folder if known else os.path.dirname(path)
        if not os.path.isdir(base):
            raise MemtuiError(f"The folder {base} does not exist.")
        own = top if top and is_inside(path, top) else checkout_of(base) or base
        if not instruction_files.may_follow(path, map(real_folder, (own, *engine.settings.trusted_memory_dirs))):
            raise MemtuiError(f"A symlink leads {path} to {os.path.realpath(path)}, and memtui does not follow it.")
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _is_imported(engine: Engine, path: str) -> bool:
    collections = (collection for collection in engine.catalog.collections() if collection.store in INSTRUCTION_STORES)
    return any(
        os.path.realpath(path) in engine.stores[collection.store].sources(collection) for collection in collections
    )


def project_folder(engine: Engine, memories: list[Memory], folder: str) -> str:
    """Return the top of the memories' project, or of its worktree if `folder` lies in one."""
    current = engine.project_at(folder)
    project, *others = {memory.project for memory in memories if memory.project} or {current}
    if others:
        raise UsageError("These memories are of several projects. Promote them apart, or give the file's whole path.")
    if project == current:
        return checkout_of(real_folder(folder)) or project
    if not (os.path.isabs(project) and os.path.isdir(project)):
        raise MemtuiError(
            f"memtui knows no folder for the project {project_name(project)}. Give the file's whole path."
        )
    return project


def candidates(engine: Engine, top: str) -> list[Candidate]:
    """Return the files of a project and of the user, with the usual ones that do not exist yet."""
    found = launches(engine, top, deep=False)
    used = [launch for launch in found if launch.is_used] or found
    tools = [files for name, files in INSTRUCTION_FILES.items() if any(launch.agent == name for launch in used)]
    usual = [os.path.join(top, files.project[0]) for files in (*tools, *map(INSTRUCTION_FILES.__getitem__, AGENTS))]
    usual += [os.path.join(os.path.realpath(files.folder()), files.user[0]) for files in tools if files.folder]
    selections = (Selection(engine.project_at(top), store) for store in INSTRUCTION_STORES)
    sections = (section for selection in selections for section in engine.catalog.memories(selection, bodies=False))
    present = (os.path.join(top, os.path.relpath(s.path, s.root)) if s.project else s.path for s in sections)

    def candidate(path: str) -> Candidate:
        rows = ((launch.label, launch.row_of(path)) for launch in used)
        agents = [label for label, row in rows if row and row.when is When.START]
        return Candidate(path, os.path.relpath(path, top) if is_inside(path, top) else tilde(path), agents)

    def order(one: Candidate) -> tuple[bool, bool, bool, int, str]:
        is_minor = not one.agents and one.path not in usual
        return is_minor, not is_inside(one.path, top), not one.agents, one.path.count(os.sep), one.path

    return sorted(map(candidate, {*usual, *present}), key=order)
