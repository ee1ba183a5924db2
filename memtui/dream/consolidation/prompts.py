"""What a model is told, from instructions.toml."""

import tomllib
from collections.abc import Collection
from importlib.resources import files

TEXTS = tomllib.loads(files(__package__).joinpath("instructions.toml").read_text(encoding="utf-8"))
VERSION: int = TEXTS["version"]
CHECKING: str = TEXTS["checking"]


def instructions(lists: Collection[str], types: Collection[str]) -> str:
    """Return the task, with an account of these lists of the answer."""
    accounts = (f"- {name}: {text}" for name, text in TEXTS["lists"].items() if name in lists)
    task = TEXTS["distilling" if "distil" in lists else "tidying"]
    return "\n".join([task, "", TEXTS["citing"], *accounts]).replace("{types}", ", ".join(types))
