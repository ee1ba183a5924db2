"""Keeps a dream or an extraction from using text that the user has withdrawn since the run read it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from memtui.config import load_settings
from memtui.engine.core import Engine
from memtui.engine.exclusion import why_kept_from_models
from memtui.engine.purge_marks import purge_mark
from memtui.errors import EXPECTED, Withdrawn
from memtui.memory import Memory, is_fixed


class PrivacyGuard:
    """Compares what a run has read with the memories and the settings as they are now."""

    def __init__(self, engine: Engine, sees: Callable[[Memory], object] = bool) -> None:
        """Make it before the run reads anything. `sees` is a further test that each memory must still pass."""
        self._engine, self._sees = engine, sees
        self._purge_mark, self._settings = purge_mark(engine.state), self._privacy_settings()

    @contextmanager
    def using(self, memories: Sequence[Memory] = (), folders: Iterable[str | None] = ()) -> Iterator[None]:
        """Raise Withdrawn unless these memories, and the conversations of these folders, may still be used.

        It holds the write lock, so a purge comes either before the check or after what is stored inside.
        """
        with self._engine.writer.lock():
            if why := self._why_stopped() or self._why_private(memories, folders) or self._why_outdated(memories):
                raise Withdrawn(why)
            yield

    def _why_stopped(self) -> str | None:
        # A purged text can also be in a transcript, in instructions or in an answer, so nothing that was read is safe.
        if purge_mark(self._engine.state) != self._purge_mark:
            return "Something was purged in the meantime."
        if self._privacy_settings() != self._settings:
            return "The setting 'exclude' or a [[folders]] table was changed in the meantime."
        return None

    def _why_private(self, memories: Sequence[Memory], folders: Iterable[str | None]) -> str | None:
        places = {*folders, *(memory.project for memory in memories)}
        return next(filter(None, (why_kept_from_models(self._engine.settings, place) for place in places)), None)

    def _why_outdated(self, memories: Sequence[Memory]) -> str | None:
        if memories:
            self._engine.refresh({memory.root for memory in memories})
        if all(map(self._still_stands, memories)):
            return None
        return "A memory was changed, removed, pinned or marked sensitive in the meantime."  # its title may be private

    def _still_stands(self, seen: Memory) -> bool:
        """Return whether it is as it was read. One that is given without its body may have another by now."""
        now = next(iter(self._engine.catalog.with_prefix(seen.id).values()), None)
        if now is None or now.sensitive or (is_fixed(now) and not is_fixed(seen)) or not self._sees(now):
            return False
        has_same_head = (now.status, now.title, now.description) == (seen.status, seen.title, seen.description)
        return has_same_head and seen.body in ("", now.body)

    def _privacy_settings(self) -> object:
        """Return the settings that keep text from models, from the file, which the engine may not have read again."""
        with suppress(*EXPECTED):
            settings = load_settings(self._engine.folders)
            return settings.exclude, settings.folders
        return None
