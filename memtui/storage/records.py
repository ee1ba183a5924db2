"""The kinds of record in our data. Each is declared once, by its owner, with the type of its values."""

from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")


class Records(NamedTuple, Generic[T]):
    """Values by key, stored as JSON. Changing what a kind stores takes a migration."""

    kind: str
    load: Callable[[Any], T] = lambda stored: stored
    dump: Callable[[T], Any] = lambda value: value
