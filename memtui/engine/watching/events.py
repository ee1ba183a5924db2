"""What a source of file events gives to the `ChangeMonitor`."""

from typing import NamedTuple, Protocol


class Spot(NamedTuple):
    """A folder to watch."""

    folder: str
    recursive: bool


class Heard(NamedTuple):
    spot: Spot | None  # None: events were lost, anywhere
    is_folder: bool  # it was a folder there that changed


class Events(Protocol):
    is_exact: bool  # `take` has the event of every write that has returned

    def watch(self, spot: Spot) -> None:
        """Start watching, or catch up with the spot's folders after an event there. Raises OSError."""

    def unwatch(self, spot: Spot) -> None: ...

    def take(self) -> set[Heard]:
        """Return what was heard since the last call."""

    def wait(self, seconds: float) -> bool:
        """Return True as soon as there is something to take or `wake` is called, and False after that long."""

    def wake(self) -> None: ...

    def close(self) -> None: ...
