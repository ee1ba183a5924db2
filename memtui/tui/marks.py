"""The marked rows of a list."""

from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")
VANISHED = "The marked rows are gone, so nothing was done. The next key acts on the row under the cursor."


class Marks(set[T]):
    """The keys of the marked rows. It remembers if they all vanished, since the next key may be meant for them."""

    _vanished = False

    def drop(self, gone: Iterable[T]) -> None:
        """Unmark rows that no longer exist."""
        if self:
            self.difference_update(gone)
            self._vanished = not self

    def take_vanished(self) -> bool:
        """Return whether the last marks vanished, rather than being used or cleared. It says so only once."""
        vanished, self._vanished = self._vanished and not self, False
        return vanished

    def toggle(self, keys: set[T]) -> None:
        """Mark these rows or, if all of them are marked, unmark them."""
        self._vanished = False
        if keys <= self:
            self.difference_update(keys)
        else:
            self.update(keys)

    def clear(self) -> None:
        self._vanished = False
        super().clear()
