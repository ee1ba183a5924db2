"""Memory that was meant for Claude Code, in places where it does not look."""

import os
import re
from collections.abc import Iterator, Mapping

from memtui.file_state import text_in
from memtui.integrations.claude.layout import Layout, dir_name, memory_setting, project_setting
from memtui.markdown import header
from memtui.memory import Collection, Scope
from memtui.projects import project_root
from memtui.stores.files import is_index, is_inside, json_file, scan, symlink_targets
from memtui.stores.misplaced import Cause, Collections, Misplaced, count_of
from memtui.text import counted

SETTING = "autoMemoryDirectory"
IN_PROJECT = ("memory", os.path.join(".claude", "memory"))
INSTRUCTIONS = ("CLAUDE.md", os.path.join(".claude", "CLAUDE.md"), "CLAUDE.local.md", "AGENTS.md")
EXAMPLES = 3
POINT_AT_IT = "In .claude/settings.local.json, set {} to {}."
NO_USER_MEMORY = "Claude Code has no memory for all projects. Move what holds everywhere into {}."


def ignored_settings(layout: Layout, folders: list[str]) -> Iterator[Misplaced]:
    """Yield each memory folder that a setting names in a form that Claude Code passes over."""
    places: list[tuple[str, str, str | None]] = [(config, "settings.json", None) for config in layout.configs]
    for folder in folders:
        if os.path.realpath(own := os.path.join(folder, ".claude")) not in layout.configs:
            places += [(own, name, folder) for name in ("settings.json", "settings.local.json")]
    for own, name, home in places:
        path = os.path.join(own, name)
        if (value := json_file(path).get(SETTING)) and not memory_setting(own, name):
            collection = layout.collection_for(Scope.PROJECT, home)
            message = f"Claude Code ignores {SETTING} in {name}, and keeps memory in its usual place."
            advice = "Give a folder's absolute path, or one that starts with ~/."
            yield Misplaced(Cause.IGNORED_SETTING, collection, path, message, (f"{path} says {value!r}.",), advice)


def stranded(layout: Layout, collections: Collections, projects: Mapping[str, str]) -> Iterator[Misplaced]:
    """Yield the collections of live projects for which Claude Code now reads another folder."""
    for collection, memories in collections.items():
        project, count = projects.get(collection.home or "", ""), count_of(memories)
        config = next((c for c in layout.configs if is_inside(collection.root, os.path.join(c, "projects"))), None)
        if not (count and config and collection.scope == Scope.PROJECT and os.path.isdir(project)) or collection.shared:
            continue
        if not (why := _why_unread(layout, collection, project, config)):
            continue
        target = layout.collection_for(Scope.PROJECT, project, config)
        if target.root != collection.root:
            held = counted(count, "memory", "memories")
            message = f"Claude Code does not read {held} of {os.path.basename(project)}."
            evidence = why, f"They are in {collection.root}, and it reads {target.root}."
            # One folder for all projects would take in every project's facts.
            advice = "" if target.home else f"Remove {SETTING}, or move the memories that hold everywhere."
            yield Misplaced(
                Cause.STRANDED, collection, collection.root, message, evidence, advice, target if target.home else None
            )


def _why_unread(layout: Layout, collection: Collection, project: str, config: str) -> str | None:
    home = collection.home or ""
    if home == project:
        is_moved = layout.moved_by(project) or memory_setting(config, "settings.json")
        return f"{SETTING} moves this project's memory." if is_moved else None
    is_link = os.path.isabs(home) and os.path.realpath(home) == project
    return f"{home} is a link, which Claude Code follows." if is_link else None


def misplaced(layout: Layout, collections: Collections, folders: list[str]) -> Iterator[Misplaced]:
    """Yield the folders that look like Claude Code's memory, if nothing reads them and they are no copy of any."""
    paths = {memory.path for memories in collections.values() for memory in memories}
    held = {each.root: {os.path.basename(m.path) for m in memories} for each, memories in collections.items()}
    read = {*(collection.root for collection in collections), *map(os.path.dirname, symlink_targets(paths).values())}
    for place, home, target in _likely_places(layout, folders):
        if not os.path.isdir(place) or os.path.realpath(place) in read:
            continue
        files = sorted(scan(place, deep=False, symlinks=False))
        there = held.get(target.root, ()) if target else ()
        notes = [path for path in files if os.path.basename(path) not in there and _is_note(path)]
        names = set(map(os.path.basename, notes))
        is_backup = any(2 * len(names & others) > len(names) for others in held.values())
        if not notes or is_backup:
            continue
        instructions, hooks = _standing_texts(layout, home)
        name = _pattern(place, home)
        is_named = bool(re.search(name, instructions))
        if re.search(rf"@\S*?{name}", instructions) or re.search(name, hooks) or (is_named and (there or not target)):
            continue  # its owner has agents read it, beside their own memory
        read.add(os.path.realpath(place))
        message = f"No agent loads the {counted(len(notes), 'memory', 'memories')} in {place}."
        evidence = [f"Among them: {', '.join(sorted(names)[:EXAMPLES])}."]
        collection = target or layout.collection_for(Scope.USER, None)
        found = Misplaced(Cause.MISPLACED, collection, place, message, files=tuple(notes))
        if not target:
            yield found._replace(evidence=tuple(evidence), advice=NO_USER_MEMORY.format(collection.root))
        elif is_named:  # it is meant to be the memory, as where a link was never made on this machine
            evidence.append(f"The instructions name that folder, but Claude Code reads {target.root}, which is empty.")
            yield found._replace(evidence=tuple(evidence), advice=POINT_AT_IT.format(SETTING, place))
        else:
            yield found._replace(evidence=(*evidence, f"Claude Code reads {target.root}."), target=target)


def _likely_places(layout: Layout, folders: list[str]) -> Iterator[tuple[str, str | None, Collection | None]]:
    """Yield where agents and people put memory by mistake, the folder that it is about, and where it belongs."""
    for config in layout.configs:
        yield os.path.join(config, "memory"), None, None
        yield os.path.join(config, "projects", "memory"), None, None
    for folder in folders:
        places = [os.path.join(folder, name) for name in IN_PROJECT]
        places += [os.path.join(config, "projects", dir_name(folder)) for config in layout.configs]
        for place in filter(os.path.isdir, places):
            # A repository's symlink does not choose what we read.
            if not is_inside(place, folder) or is_inside(os.path.realpath(place), os.path.realpath(folder)):
                yield place, folder, layout.collection_for(Scope.PROJECT, project_root(folder))


def _is_note(path: str) -> bool:
    """Return whether the file has the header of a memory, which a README or a diary of another tool lacks."""
    keys = {key.removeprefix("metadata.") for key in header.parse(text_in(path))[0]}
    return not is_index(path) and {"name", "description", "type"} <= keys


def _standing_texts(layout: Layout, home: str | None) -> tuple[str, str]:
    """Return the instructions and the hooks of the user and of a project."""
    files = [os.path.join(config, "CLAUDE.md") for config in layout.configs]
    hooks = [json_file(os.path.join(config, "settings.json")).get("hooks") for config in layout.configs]
    if home:
        files += [*(os.path.join(home, name) for name in INSTRUCTIONS), *scan(os.path.join(home, ".claude", "rules"))]
        hooks.append(project_setting(home, "hooks"))
    return "\n".join(map(text_in, files)), repr(hooks)


def _pattern(place: str, home: str | None) -> str:
    """Return a pattern for a folder as someone would name it, from the project or from the home folder."""
    base = home if home and is_inside(place, home) else os.path.expanduser("~")
    name = re.escape(os.path.relpath(place, base).replace(os.sep, "/")) if is_inside(place, base) else re.escape(place)
    return rf"{name}\b" if "/" in name else rf"(?<![\w/.-])(?:\./)?{name}/"
