"""The Anthropic Messages API."""

import os
import re

from memtui.errors import ModelError
from memtui.llm.backends.http import Rejected, post
from memtui.llm.call import Adapted, Backend, Call, Json, Reply, Stop, Usage
from memtui.llm.schemas import without_bounds

STOPS = {"max_tokens": Stop.LENGTH, "refusal": Stop.REFUSAL, "model_context_window_exceeded": Stop.CONTEXT}
INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
ABOUT_FORMAT = r"(?i)output.(?:config|format)|structured.output|json.schema|grammar"
HIGHEST_CAP = r"max_tokens: \d+ > (\d+)"


def connect() -> Backend:
    """Return the function that calls the API, or raise ModelError if no key is set."""
    lines = (line.partition(":") for line in os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines())
    custom = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    key, token = os.environ.get("ANTHROPIC_API_KEY"), os.environ.get("ANTHROPIC_AUTH_TOKEN")
    if not (key or token):
        raise ModelError("set ANTHROPIC_API_KEY")
    headers = {"anthropic-version": "2023-06-01", "x-api-key": key, "authorization": token and f"Bearer {token}"}
    return AnthropicClient({name: value for name, value in headers.items() if value} | custom).ask


class AnthropicClient:
    """Asks the Messages API. Learns from the server's complaints what an older model, or a gateway, does not take."""

    def __init__(self, headers: dict[str, str]) -> None:
        self._headers = headers
        self._takes_schema = True
        self._highest_cap: int | None = None

    def ask(self, call: Call) -> Reply:
        body: Json = {
            "model": call.model,
            "system": call.system,
            "messages": [{"role": "user", "content": call.prompt}],
            "max_tokens": min(call.max_tokens, self._highest_cap or call.max_tokens),
        }
        if self._takes_schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": without_bounds(call.schema)}}
        try:
            message = post("anthropic", "/v1/messages", self._headers, body, call)
        except Rejected as error:
            if self._adapt(body, str(error)):
                raise Adapted(str(error)) from None
            raise error.explained() from None
        try:
            return _reply(message)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ModelError(f"the reply is not a message: {message}") from None

    def _adapt(self, body: Json, complaint: str) -> bool:
        """Change what the server complained of in this request, and return whether there was such a thing."""
        highest = re.search(HIGHEST_CAP, complaint)
        if highest and int(highest[1]) < body["max_tokens"]:
            self._highest_cap = int(highest[1])
        elif "output_config" in body and re.search(ABOUT_FORMAT, complaint):
            self._takes_schema = False
        else:
            return False
        return True


def _reply(message: Json) -> Reply:
    used = message.get("usage") or {}
    usage = Usage(0, 0, sum(int(used.get(kind) or 0) for kind in INPUT), int(used.get("output_tokens") or 0))
    text = "".join(block["text"] for block in message["content"] if block["type"] == "text")
    return Reply(text, usage, STOPS.get(message.get("stop_reason") or "", Stop.DONE))
