"""One run's use of one model: redaction, caps, checks and the cache, the same for every back end."""

import json
import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from memtui.config import Settings
from memtui.errors import ModelError
from memtui.invisible import stripped
from memtui.llm import answers, specs
from memtui.llm.cache import AnswerCache
from memtui.llm.call import Backend, Call, CapReached, Json, PromptTooLarge, Reply, TimeUp, Usage
from memtui.secrets import find_secrets, redact
from memtui.secrets.placeholders import Placeholders, strings

FORMAT_NOTE = "\n\nReply with one JSON object and nothing else. It must fit this JSON Schema:\n"
PLACEHOLDER_NOTE = (
    "\n\nA marker such as [REDACTED_1] stands for a hidden value. Markers with different numbers are "
    "different values. Copy a marker exactly wherever its value belongs."
)
RETRY_NOTE = (  # not every server enforces a schema's lengths
    "\n\nAn earlier reply to this was refused. Reply in full, with only the JSON object, "
    "and keep within every maxLength and maxItems."
)


class Caps(NamedTuple):
    max_calls: int = Settings().max_calls  # retries included
    timeout: float = Settings().timeout  # seconds for the whole run, from when the Model is made
    call_timeout: float = 180
    max_prompt_chars: int = 60_000  # system text and prompt together

    @classmethod
    def for_run(cls, max_calls: int, timeout: float) -> "Caps":
        """A long run is for a slow model, so one call may take a third of it."""
        return cls(max_calls, timeout, max(cls().call_timeout, timeout / 3))


class Model:
    def __init__(self, spec: str, caps: Caps, cache_dir: str, cancelled: Callable[[], bool] = lambda: False) -> None:
        self.spec = spec
        self.caps = caps
        self.usage = Usage()
        self._backend_name, self._model_name = specs.parse(spec)
        self._backend: Backend | None = None
        self._cache = AnswerCache(cache_dir)
        self._cancelled = cancelled
        self._stopped = False
        self._deadline = time.monotonic() + caps.timeout
        self._lock = threading.Lock()

    def ask(self, system: str, prompt: str, schema: Json, check: Callable[[Json], object] | None = None) -> Json:
        """The model's answer, which fits `schema` and has its secrets put back. Safe to call from threads.

        `check` sees each answer, cached ones too. If it raises ModelError, the answer counts as bad and is
        asked for once more; anything else that it raises passes through. A refused answer is not cached.
        """
        self._stop_if_cancelled()
        if len(system) + len(prompt) > self.caps.max_prompt_chars:
            raise PromptTooLarge(f"The prompt is over the cap of {self.caps.max_prompt_chars:,} characters.")
        placeholders = Placeholders([stripped(system), stripped(prompt), schema])
        # The key is what the model sees, so no digest of a secret is stored. Questions that differ only in
        # their secrets share an answer, and each gets its own secrets back.
        server = specs.base_url(self._backend_name) if self._backend_name in specs.APIS else ""
        question = [self.spec, redact(server), placeholders.hidden]

        def accept(hidden_answer: Json) -> Json:
            answer: Json = placeholders.restore(hidden_answer)
            answers.validate(answer, schema)
            if check:
                check(answer)
            return answer

        if cached := self._cache.get(question):
            with suppress(ModelError):
                answer = accept(answers.parse(cached))
                self._count(Usage(cached=1))
                return answer
        for note in ("", RETRY_NOTE):
            reply = self._call(placeholders, note)
            try:
                hidden_answer = answers.parse(reply.text)
                answer = accept(hidden_answer)
            except ModelError as error:
                failure = self._failure(error, placeholders)
                if self.usage.calls >= self.caps.max_calls:
                    break
            else:
                if not any(map(find_secrets, strings(hidden_answer))):
                    self._cache.put(question, json.dumps(hidden_answer))
                return answer
        raise failure

    def stop(self) -> None:
        """End the calls in flight, and refuse further ones."""
        self._stopped = True

    def _call(self, placeholders: Placeholders, note: str) -> Reply:
        system, prompt, schema = placeholders.hidden
        system += (PLACEHOLDER_NOTE if placeholders.used else "") + FORMAT_NOTE + json.dumps(schema) + note
        call_deadline = time.monotonic() + self.caps.call_timeout

        def checkpoint() -> None:
            self._stop_if_cancelled()
            if time.monotonic() >= self._deadline:
                raise TimeUp(f"The run reached its time cap of {self.caps.timeout:g} seconds.")
            if time.monotonic() >= call_deadline:
                raise ModelError(f"no answer came within {self.caps.call_timeout:g} seconds")

        try:
            checkpoint()
            with self._lock:
                if self.usage.calls >= self.caps.max_calls:
                    raise CapReached(f"The run reached its cap of {self.caps.max_calls} model calls.")
                backend = self._backend = self._backend or _load(self._backend_name)
                self.usage = self.usage.plus(Usage(calls=1))
            reply = backend(Call(self._model_name, _encodable(system), _encodable(prompt), schema, checkpoint))
            self._count(reply.usage)
            if reply.error:
                raise ModelError(reply.error)
            return reply
        except ModelError as error:
            failure = self._failure(error, placeholders)
        raise failure  # outside the handler, so that no traceback carries the unredacted error

    def _count(self, usage: Usage) -> None:
        with self._lock:
            self.usage = self.usage.plus(usage)

    def _stop_if_cancelled(self) -> None:
        if self._stopped or self._cancelled():
            raise CapReached("The run was cancelled.")

    def _failure(self, error: ModelError, placeholders: Placeholders) -> ModelError:
        """Servers, programs and checks quote secrets in their errors, and may print terminal escapes."""
        message = str(error)
        keys = {value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSWORD", name)}
        for secret in sorted(placeholders.secrets | {key for key in keys if len(key) >= 8}, key=len, reverse=True):
            message = message.replace(secret, "[REDACTED]")
        message = redact(re.sub(r"\x1b\[[\d;]*m", "", message))
        message = " ".join("".join(char if char.isprintable() else " " for char in message[:2000]).split())
        return ModelError(f"{self.spec}: {message[:400]}")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _load(name: str) -> Backend:
    from importlib import import_module

    backend: Backend = import_module(f"memtui.llm.backends.{name}").connect()
    return backend
