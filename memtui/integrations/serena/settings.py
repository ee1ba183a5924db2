"""What Serena's YAML files say: its projects, and the patterns that protect memories."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from memtui.errors import EXPECTED, MemtuiError
from memtui.file_state import read_file
from memtui.stores.files import json_object
from memtui.text import decode, readable

READ_ONLY, IGNORED = "read_only_memory_patterns", "ignored_memory_patterns"
LARGEST = 100_000  # bytes; its templates have 15,000, and the parser is slow
SAYS_SOMETHING = re.compile(r"(?m)^[^#\n]*(?:_memory_patterns(?!: *\[\] *$)|edit_global_memories)")
UNKNOWN = "memtui cannot tell which memories Serena protects. {}"
Test = Callable[[str], bool]


def listed_projects(config: str) -> list[str]:
    """Return the existing folders that Serena's settings list as projects."""
    projects = _loaded(config, _text(config)).get("projects")
    paths = [path for path in projects if isinstance(path, str)] if isinstance(projects, list) else []
    return [path for path in map(os.path.expanduser, paths) if os.path.isabs(path) and os.path.isdir(path)]


def location(config: str) -> str | None:
    """Return the template for a project's data folder. Serena does not start with a broken file, so that gives None."""
    with suppress(*EXPECTED):
        template = _loaded(config, _text(config)).get("project_serena_folder_location")
        is_usable = isinstance(template, str) and "\0" not in template and "$project" in template
        return str(template) if is_usable else None
    return None


def is_matched(key: str, name: str, config: str, project_files: tuple[str, ...]) -> bool:
    """Return whether the user's or a project's patterns under this key match a name.

    Raises MemtuiError if it cannot tell.
    """
    tests = (_tests(config, is_users=True).get(key), _projects_test(key, project_files))
    return any(test(name) for test in tests if test)


def is_matched_in_any(key: str, name: str, projects: Iterable[tuple[str, ...]]) -> bool:
    """Return whether any project's patterns match. One with broken settings has its own flagged rows."""
    for files in projects:
        with suppress(*EXPECTED):
            if (test := _projects_test(key, files)) and test(name):
                return True
    return False


def _projects_test(key: str, files: tuple[str, ...]) -> Test | None:
    """Return the test of the last file that has the key."""
    found = [_tests(path, is_users=False) for path in files]
    return next((tests[key] for tests in reversed(found) if key in tests), None)


def _tests(path: str, *, is_users: bool) -> dict[str, Test | None]:
    found = _compiled(path, _text(path), is_users)
    if isinstance(found, str):
        raise MemtuiError(UNKNOWN.format(found))
    return found


@lru_cache(maxsize=256)
def _compiled(path: str, text: str, is_users: bool) -> dict[str, Test | None] | str:
    """Return a test for each key that the file has, or why there is none. A fault is thus worked out only once."""
    if not SAYS_SOMETHING.search(text):
        return {key: None for key in (READ_ONLY, IGNORED) if f"\n{key}:" in f"\n{text}"}
    try:
        values = _loaded(path, text)
        lists = {key: values[key] or [] for key in (READ_ONLY, IGNORED) if key in values}
        if not all(isinstance(own, list) and all(isinstance(item, str) for item in own) for own in lists.values()):
            raise MemtuiError(f"The memory patterns in {path} are not lists of texts.")
        if is_users and values.get("edit_global_memories") is False:  # as older versions wrote it
            lists[READ_ONLY] = [*lists.get(READ_ONLY, ()), "global/.*"]
        make = _backtracking if is_users else _linear
        return {key: make(path, patterns) if patterns else None for key, patterns in lists.items()}
    except MemtuiError as error:
        return str(error)


def _backtracking(path: str, patterns: list[str]) -> Test:
    """Match as Serena does, which is safe for the user's own patterns."""
    try:
        compiled = [re.compile(pattern) for pattern in patterns]
    except (re.error, OverflowError, RecursionError) as error:
        raise MemtuiError(f"A memory pattern in {path} is not valid: {error}.") from None
    return lambda name: any(pattern.fullmatch(name) for pattern in compiled)


def _linear(path: str, patterns: list[str]) -> Test:
    """Match with Rust's engine, which pydantic brings along. No pattern from a repository can make it hang."""
    from pydantic_core import SchemaError, SchemaValidator, core_schema

    either = "|".join(f"(?:{pattern})" for pattern in patterns)
    try:
        return SchemaValidator(core_schema.str_schema(pattern=f"^(?:{either})$")).isinstance_python
    except (SchemaError, UnicodeError):
        raise MemtuiError(
            f"A memory pattern in {path} is not valid, or uses look-around or a back-reference, which could take "
            "for ever. Simplify it, or move it to serena_config.yml."
        ) from None


def _text(path: str) -> str:
    file = read_file(path)
    if file and len(file.data) > LARGEST:
        raise MemtuiError(UNKNOWN.format(f"{path} is over the limit of 100 kB."))
    return readable(decode(file.data)) if file else ""


def _loaded(path: str, text: str) -> dict[str, Any]:
    import yaml

    try:
        # Merge keys can multiply a small file's aliases, and only Serena's flat lists matter here.
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(text, yaml.SafeLoader)):
            raise MemtuiError(f"{path} uses YAML aliases, which are refused.")
        return json_object(yaml.safe_load(text))
    except (yaml.YAMLError, ValueError, RecursionError):
        raise MemtuiError(f"{path} is not valid YAML.") from None
