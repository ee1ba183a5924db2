"""One run's use of one model: redaction, caps, checks and the cache, the same for every back end."""

import json
import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import NamedTuple

from memtui.config import Settings
from memtui.errors import ModelError
from memtui.invisible import stripped
from memtui.llm import answers, specs, truncation
from memtui.llm.cache import AnswerCache
from memtui.llm.call import (
    Adapted,
    Backend,
    BadAnswer,
    Call,
    CapReached,
    Guard,
    Json,
    NoAnswer,
    Overloaded,
    PromptTooLarge,
    Refusal,
    RefusedBefore,
    Reply,
    Stop,
    TimeUp,
    TooLong,
    Usage,
)
from memtui.llm.rate_limit import Pacer
from memtui.registry import BACKENDS
from memtui.secrets import find_secrets, redact
from memtui.secrets.redaction import Placeholders, strings

FORMAT_NOTE = "\n\nReply with one JSON object and nothing else. It must fit this JSON Schema:\n"
PLACEHOLDER_NOTE = (
    "\n\nA marker such as [REDACTED_1] stands for a hidden value. Markers with different numbers are "
    "different values. Copy a marker exactly wherever its value belongs."
)
RETRY_NOTE = (  # not every server enforces a schema's lengths
    "\n\nAn earlier reply to this was refused. Reply in full, with only the JSON object, "
    "and keep within every maxLength and maxItems."
)
MAX_TOKENS = 16_000  # doubled for a second try at an answer that reached it
SHORTEST_KEY = 8  # characters; a variable with a shorter value is not taken for a secret
LONGEST_ERROR = 400  # characters
FIRST_WAIT_SECONDS = 0.5  # doubled after each failure, where the server names no time


class Caps(NamedTuple):
    """The limits on one run."""

    max_calls: int = Settings().max_calls  # retries included
    timeout: float = Settings().timeout  # seconds for the whole run, from when the Model is made
    call_timeout: float = 180
    max_prompt_chars: int = 600_000  # system text and prompt together
    retries: int = 4  # of one request, while the server is overloaded

    @classmethod
    def for_run(cls, max_calls: int, timeout: float) -> "Caps":
        """Return the caps for a run of this size.

        A long run is for a slow model, so one call may take a third of it.
        """
        return cls(max_calls, timeout, max(cls().call_timeout, timeout / 3))


class Model:
    """Asks one model questions, within the caps of one run."""

    def __init__(self, spec: str, caps: Caps, cache_dir: str, cancelled: Callable[[], bool] = lambda: False) -> None:
        self.spec = spec
        self.caps = caps
        self.usage = Usage()
        self.dropped: list[str] = []  # a sentence for each faulty item that was left out of an answer
        self._backend_name, self._model_name = specs.parse(spec)
        self._backend: Backend | None = None
        self._cache = AnswerCache(cache_dir)
        self._cancelled = cancelled
        self._stopped = False
        self._deadline = time.monotonic() + caps.timeout
        self._lock = threading.Lock()
        self._pacer = Pacer()

    def ask(
        self,
        system: str,
        prompt: str,
        schema: Json,
        check: Callable[[Json], object] | None = None,
        *,
        max_tokens: int = MAX_TOKENS,
        guard: Guard = nullcontext,
    ) -> Json:
        """Return the model's answer, which fits `schema` and has its secrets put back. Safe to call from threads.

        `check` sees each answer, cached ones too. If it raises ModelError, the answer counts as bad and is
        asked for once more; anything else that it raises passes through. A bad answer is not cached.
        `guard` is entered before each request, retries included, and while the answer is stored.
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
            answer, dropped = answers.checked(hidden_answer, schema, placeholders.restore)
            if check:
                check(answer)
            self.dropped += [f"One item of an answer was dropped, since {why}." for why in dropped]
            return answer

        if cached := self._cache.get(question):
            with suppress(ModelError):
                answer = accept(answers.parse(cached, schema))
                self._count(Usage(cached=1))
                return answer
        if self._cache.get(["refused", question]):
            raise RefusedBefore(f"{self.spec} refused a question before, so it was not asked again.")
        try:
            hidden_answer, answer = self._answer(placeholders, accept, max_tokens, guard)
        except ModelError as error:
            failure = self._redacted(error, placeholders)
        else:
            with guard():
                if not any(map(find_secrets, strings(hidden_answer))):
                    self._cache.put(question, json.dumps(hidden_answer))
            return answer
        with guard():  # an error may quote the question too
            if isinstance(failure, Refusal):
                self._cache.put(["refused", question], "yes")
        raise failure  # outside the handler, so that no traceback carries the unredacted error

    def stop(self) -> None:
        """End the calls in flight, and refuse further ones."""
        self._stopped = True

    def _answer(
        self, placeholders: Placeholders, accept: Callable[[Json], Json], max_tokens: int, guard: Guard
    ) -> tuple[Json, Json]:
        """Return the answer as it came, and as `accept` gives it. A bad one is asked for once more."""
        system, prompt, schema = placeholders.hidden
        system += (PLACEHOLDER_NOTE if placeholders.used else "") + FORMAT_NOTE + json.dumps(schema)
        call = Call(self._model_name, _encodable(system), _encodable(prompt), schema, max_tokens, self._check_run)
        counts: list[int] = []
        for _ in range(2):
            reply = self._request(call, guard)
            counts.append(reply.usage.input_tokens)
            failure: ModelError
            if reply.stop is Stop.REFUSAL:
                raise Refusal(f"the model refused to answer (stop reason: refusal or content filter). {reply.text}")
            if reply.stop is Stop.CONTEXT:
                raise TooLong("the answer was cut off at the end of the model's context window")
            if truncation.is_cut(system + prompt, counts):
                raise TooLong(f"the server read only {counts[-1]:,} tokens of the prompt, and cut off the rest")
            if truncation.is_at_a_limit(counts):
                failure = TooLong(f"the server seems to have cut the prompt to {counts[-1]:,} tokens")
            else:
                try:
                    hidden_answer = answers.parse(reply.text, schema)
                    return hidden_answer, accept(hidden_answer)
                except ModelError as error:
                    failure = BadAnswer(str(error))
                if reply.stop is Stop.LENGTH:
                    failure = BadAnswer(
                        f"the answer was cut off after {reply.usage.output_tokens:,} tokens, thinking included (stop "
                        "reason: length, max_tokens). Raise the server's context, or pick a model that thinks less"
                    )
                    call = call._replace(max_tokens=2 * max_tokens)
            if self.usage.calls >= self.caps.max_calls:
                break
            call = call._replace(system=call.system + RETRY_NOTE)
        raise failure

    def _request(self, call: Call, guard: Guard) -> Reply:
        """Return a reply, asking again while the server is overloaded and the caps allow it."""
        failures = 0
        while True:
            try:
                with self._pacer.slot(self._check_pause):
                    try:
                        return self._call(call, guard)
                    except Overloaded as error:  # within the slot, or the next thread would not wait
                        self._pacer.pause(FIRST_WAIT_SECONDS * 2**failures if error.wait is None else error.wait)
                        raise
            except (Overloaded, Adapted) as error:
                failures += isinstance(error, Overloaded)
                if failures > self.caps.retries or self.usage.calls >= self.caps.max_calls:
                    raise
                if self._pacer.resume_at >= self._deadline:
                    raise ModelError(f"{error} ({self._too_late()})") from None

    def _call(self, call: Call, guard: Guard) -> Reply:
        with guard():
            pass  # a guard may hold a lock, which must not wait for the model
        deadline = time.monotonic() + self.caps.call_timeout

        def checkpoint() -> None:
            self._check_run()
            if time.monotonic() >= deadline:
                raise NoAnswer(
                    f"no answer came within {self.caps.call_timeout:g} seconds. A slow model needs a longer --timeout"
                )

        with self._lock:
            backend = self._backend = self._backend or _load(self._backend_name)
            self._check_calls()
            self.usage = self.usage.plus(Usage(calls=1))
        reply = backend(call._replace(checkpoint=checkpoint))
        self._count(reply.usage)
        if reply.error:
            raise reply.error
        return reply

    def _check_run(self) -> None:
        self._stop_if_cancelled()
        if time.monotonic() >= self._deadline:
            raise TimeUp(f"The run reached its time cap of {self.caps.timeout:g} seconds.")

    def _check_calls(self) -> None:
        if self.usage.calls >= self.caps.max_calls:
            raise CapReached(f"The run reached its cap of {self.caps.max_calls} model calls.")

    def _check_pause(self) -> None:
        """Raise if waiting for a slot is in vain."""
        self._check_run()
        self._check_calls()
        if self._pacer.resume_at >= self._deadline:
            raise TimeUp(f"The run ends here, since {self._too_late()}.")

    def _too_late(self) -> str:
        return f"the next try, in {self._pacer.resume_at - time.monotonic():,.0f} seconds, would pass the time cap"

    def _count(self, usage: Usage) -> None:
        with self._lock:
            self.usage = self.usage.plus(usage)

    def _stop_if_cancelled(self) -> None:
        if self._stopped or self._cancelled():
            raise CapReached("The run was cancelled.")

    def _redacted(self, error: ModelError, placeholders: Placeholders) -> ModelError:
        """Return the error in a form that may be shown.

        Servers, programs and checks quote secrets in their errors, and may print terminal escapes.
        """
        message = str(error)
        keys = {value for name, value in os.environ.items() if re.search("KEY|TOKEN|SECRET|PASSWORD", name)}
        for secret in sorted(
            placeholders.secrets | {key for key in keys if len(key) >= SHORTEST_KEY}, key=len, reverse=True
        ):
            message = message.replace(secret, "[REDACTED]")
        message = redact(re.sub(r"\x1b\[[\d;]*m", "", message))
        message = " ".join("".join(char if char.isprintable() else " " for char in message[:2000]).split())
        if isinstance(error, TooLong):
            return TooLong(f"{self.spec}: {message[:LONGEST_ERROR].rstrip('.')}. {truncation.CURE}")
        kind = type(error) if isinstance(error, BadAnswer) else ModelError
        return kind(f"{self.spec}: {message[:LONGEST_ERROR]}")


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _load(name: str) -> Backend:
    from importlib import import_module

    connect = BACKENDS[name]() if name in BACKENDS else import_module(f"memtui.llm.backends.{name}").connect
    return connect()
