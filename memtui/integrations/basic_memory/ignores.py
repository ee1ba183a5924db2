"""The files that basic-memory leaves out, by its `.bmignore` and a notebook's `.gitignore`."""

import re
from collections.abc import Callable
from fnmatch import translate
from functools import lru_cache

# The folders among what it ignores until `.bmignore` says otherwise.
USUAL = ("__pycache__", "*.egg-info", "venv", "env", "node_modules", "build", "dist")
MOST_PATTERNS, LONGEST = 2000, 200


@lru_cache(maxsize=32)
def matcher(bmignore: str, gitignore: str) -> Callable[[str], object]:
    """Return a test for a path whose folders have passed it. As in basic-memory, `!` takes nothing back."""
    patterns = [*(_patterns(bmignore) or USUAL), *_patterns(gitignore)][:MOST_PATTERNS]
    # `translate` gives expressions that cannot backtrack without end.
    whole = re.compile("|".join(translate(pattern.strip("/")) for pattern in patterns))
    last = re.compile("|".join(translate(p.rstrip("/")) for p in patterns if not p.startswith("/")) or "(?!)")
    return lambda name: whole.match(name) or last.match(name.rpartition("/")[2])


def _patterns(text: str) -> list[str]:
    lines = (line.strip() for line in text.split("\n"))
    return [line.removeprefix("\\") for line in lines if line and line[0] != "#" and len(line) <= LONGEST]
