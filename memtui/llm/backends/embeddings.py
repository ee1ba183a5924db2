"""Embeddings from OpenAI, Ollama or any other server that speaks OpenAI's protocol."""

import os
import re
import time

from memtui.errors import ModelError, UsageError
from memtui.llm import specs

OLLAMA_PORT = 11434
KEY_VARIABLE = "MEMTUI_EMBEDDING_KEY"
TOO_LONG = r"(?i)too (?:large|long)|context[ _](?:length|size|window)|too many tokens"
HALVINGS = 2


class Embeddings:
    """A client for one model on one embedding server. Call it to get vectors."""

    def __init__(self, spec: str, url: str) -> None:
        """Check the address and pick the key.

        `spec` is `openai:MODEL` or `ollama:MODEL`. An empty `url` stands for that kind's usual address.
        """
        kind, _, self.model = spec.partition(":")
        self.url = (url or (_ollama_url() if kind == "ollama" else specs.base_url("openai"))).rstrip("/")
        self.host = _host(self.url)
        if kind == "ollama" and not self.url.endswith("/v1"):
            self.url += "/v1"
        if not self.model:
            raise UsageError(f"'embedding_model' must name the server's model, as in {kind}:nomic-embed-text.")
        self._key = os.environ.get(KEY_VARIABLE)
        if self.url == specs.base_url("openai").rstrip("/"):  # that key is for no other server
            self._key = self._key or os.environ.get("OPENAI_API_KEY")

    def __call__(self, texts: list[str], seconds: float) -> list[list[float]]:
        """Return a vector for each text. Texts that are too long for the model are shortened."""
        if self.host == "api.openai.com" and not self._key:
            raise ModelError("set OPENAI_API_KEY, or `embedding_url` for a server of your own")
        for _ in range(HALVINGS):
            try:
                return self._request(texts, seconds)
            except ModelError as error:
                if not re.search(TOO_LONG, str(error)):
                    raise
            half = max(len(text.encode()) for text in texts) // 2
            texts = [text.encode()[:half].decode(errors="ignore") if len(text) > 100 else text for text in texts]
        return self._request(texts, seconds)

    def _request(self, texts: list[str], seconds: float) -> list[list[float]]:
        from memtui.llm.backends.http import post_to

        deadline = time.monotonic() + seconds

        def checkpoint() -> None:
            if time.monotonic() > deadline:
                raise ModelError(f"{self.host} gave no answer within {seconds:g} seconds")

        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        reply = post_to(f"{self.url}/embeddings", headers, {"model": self.model, "input": texts}, checkpoint)
        try:
            items = sorted(reply["data"], key=lambda item: item.get("index", 0))
            vectors = [list(map(float, item["embedding"])) for item in items]
        except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
            vectors = []
        if len(vectors) != len(texts) or len(set(map(len, vectors))) != 1 or not vectors[0]:
            raise ModelError(f"{self.host} did not answer with one vector for each text")
        return vectors


def _ollama_url() -> str:
    """Return the address that Ollama's own clients would use. Its variable may lack the scheme and the port."""
    address = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/") or "127.0.0.1"
    if "://" not in address:
        address = f"http://{address}" if re.search(r":\d+$", address) else f"http://{address}:{OLLAMA_PORT}"
    return address.replace("//0.0.0.0", "//127.0.0.1")  # a server that listens everywhere


def _host(url: str) -> str:
    if name := specs.hostname(url):
        return name
    raise UsageError("The embedding server needs an address such as http://localhost:8080/v1. Set `embedding_url`.")
