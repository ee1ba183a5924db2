"""The server that makes vectors, where the user has chosen one, and what may be sent to it."""

from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

from memtui.config import Settings, load_settings
from memtui.engine.core import Engine
from memtui.engine.exclusion import why_kept_from_models
from memtui.errors import ModelError
from memtui.memory import Memory
from memtui.projects import real_folder

if TYPE_CHECKING:
    from memtui.llm.backends.embeddings import Embeddings

SENT_STATUSES = ("active", "superseded")
KEPT_KINDS = ("index", "unreadable", "conflict")  # they may describe or hold a sensitive memory


class EmbeddingServer:
    """The engine's side of `search.server_meaning.Server`. It judges by config.toml as it is at each moment."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._chosen = engine, _choice(engine.settings)

    @cached_property
    def _client(self) -> "Embeddings":
        from memtui.llm.backends.embeddings import Embeddings

        return Embeddings(*self._chosen)

    @property
    def identity(self) -> str:
        return f"{self._client.url} {self._client.model}"

    @property
    def host(self) -> str:
        return self._client.host

    def embed(self, texts: list[str], seconds: float) -> list[list[float]]:
        from memtui.secrets import redact

        try:
            return self._client(texts, seconds)
        except ModelError as error:
            why = redact(" ".join(str(error).split())[:2000])[:300].rstrip(".")
            raise ModelError(f"The embedding server failed: {why}.") from None

    def memory_filter(self) -> Callable[[Memory], bool]:
        why_kept = cache(partial(why_kept_from_models, self._settings()))

        def may_send(memory: Memory) -> bool:
            is_hidden = memory.sensitive or memory.kind in KEPT_KINDS or memory.status not in SENT_STATUSES
            return not (is_hidden or why_kept(memory.project) or why_kept(memory.home))

        return may_send

    def takes_queries(self, project: str | None) -> bool:
        engine, settings = self._engine, self._settings()
        folders = (project, engine.here, real_folder(engine.folder))
        return not any(why_kept_from_models(settings, folder) for folder in folders)

    def _settings(self) -> Settings:
        """Return those in the file. Raises while it is invalid, since the line being typed may exclude a project."""
        settings = load_settings(self._engine.folders)
        if _choice(settings) != self._chosen or not settings.semantic:
            raise ModelError("The settings no longer choose this embedding server.")
        return settings


def _choice(settings: Settings) -> tuple[str, str]:
    return settings.embedding_model, settings.embedding_url
