"""Chat completions, at OpenAI or any server that speaks its protocol."""

import os
import re
import time
from contextlib import suppress

from memtui.errors import ModelError
from memtui.llm import specs
from memtui.llm.backends.http import OVER_CONTEXT, Rejected, get, post
from memtui.llm.call import Adapted, Backend, Call, Json, NoAnswer, Reply, Stop, TooLong, Usage
from memtui.llm.schemas import is_strict

HEADERS = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}
STOPS = {"length": Stop.LENGTH, "content_filter": Stop.REFUSAL}
ABOUT_FORMAT = r"(?i)response.format|json.(?:schema|object|mode)|structured.output|grammar"
ABOUT_CAP = r"max_(?:completion_|output_|new_)?tokens|output tokens|in the completion"
CHARS_PER_TOKEN = 2.5  # as in logs and code; prose has more
LOOK_UP_SECONDS = 3


def connect() -> Backend:
    """Return the function that calls the server, or raise ModelError if OpenAI's needs a key."""
    is_openai = specs.host("openai") == "api.openai.com"
    if is_openai and not os.environ.get("OPENAI_API_KEY"):
        raise ModelError("set OPENAI_API_KEY, or OPENAI_BASE_URL for a server of your own")
    # OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one.
    return OpenAIClient("max_completion_tokens" if is_openai else "max_tokens").ask


class OpenAIClient:
    """Learns from the server's complaints which form of a request it takes."""

    def __init__(self, cap_field: str) -> None:
        self._cap_field: str | None = cap_field
        self._format: str | None = "json_schema"

    def ask(self, call: Call) -> Reply:
        headers = {header: os.environ[name] for header, name in HEADERS.items() if os.environ.get(name)}
        headers["Authorization"] = f"Bearer {os.environ.get('OPENAI_API_KEY') or 'none'}"
        body = self._body(call)
        try:
            completion = post("openai", "/chat/completions", headers, body, call)
        except Rejected as error:
            if self._adapt(body, str(error)):
                raise Adapted(str(error)) from None
            raise error.explained() from None
        except NoAnswer as error:  # a model that has lost its task tends to ramble
            size = _ollamas_context(headers, call)
            if size and len(call.system + call.prompt) / CHARS_PER_TOKEN > size:
                raise TooLong(f"{error}. The prompt may also overflow Ollama's context of {size:,} tokens") from None
            raise
        try:
            reply = _reply(completion)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise ModelError(f"the reply is not a chat completion: {completion}") from None
        size = _ollamas_context(headers, call) if completion.get("system_fingerprint") == "fp_ollama" else None
        if size and reply.usage.input_tokens + reply.usage.output_tokens > size:
            cut = TooLong(f"the prompt and its answer overflow Ollama's context of {size:,} tokens, so it cut the task")
            return reply._replace(error=cut)
        return reply

    def _body(self, call: Call) -> Json:
        messages = [{"role": "system", "content": call.system}, {"role": "user", "content": call.prompt}]
        body: Json = {"model": call.model, "messages": messages}
        if self._cap_field:
            body[self._cap_field] = call.max_tokens
        if self._format == "json_schema":
            schema = {"name": "answer", "schema": call.schema, "strict": is_strict(call.schema)}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif self._format:
            body["response_format"] = {"type": self._format}
        return body

    def _adapt(self, body: Json, complaint: str) -> bool:
        """Change what the server complained of in this request, and return whether there was such a thing."""
        if "response_format" in body and re.search(ABOUT_FORMAT, complaint):
            self._format = "json_object" if "json_schema" in body["response_format"] else None
        elif "max_tokens" in body and "max_completion_tokens" in complaint and not re.search(OVER_CONTEXT, complaint):
            self._cap_field = "max_completion_tokens"
        elif body.keys() & {"max_tokens", "max_completion_tokens"} and re.search(ABOUT_CAP, complaint):
            self._cap_field = None  # vLLM refuses a cap that its context cannot hold, and without one uses what is left
        else:
            return False
        return True


def _ollamas_context(headers: dict[str, str], call: Call) -> int | None:
    """Return the size with which the model is loaded. Ollama also drops the prompt's start to go on with an answer."""
    url = specs.base_url("openai").rstrip("/").removesuffix("/v1") + "/api/ps"
    deadline = time.monotonic() + LOOK_UP_SECONDS

    def checkpoint() -> None:
        if time.monotonic() > deadline:
            raise NoAnswer

    with suppress(ModelError, LookupError, TypeError, AttributeError, ValueError):  # an older version, or a gateway
        for loaded in get("openai", url, headers, call._replace(checkpoint=checkpoint))["models"]:
            if loaded["name"].lower() in (call.model.lower(), f"{call.model.lower()}:latest"):
                return int(loaded["context_length"])
    return None


def _reply(completion: Json) -> Reply:
    choice, used = completion["choices"][0], completion.get("usage") or {}
    usage = Usage(0, 0, int(used.get("prompt_tokens") or 0), int(used.get("completion_tokens") or 0))
    content, refusal = choice["message"].get("content") or "", choice["message"].get("refusal")
    if not isinstance(content, str):
        refusal = refusal or "".join(part["refusal"] for part in content if part.get("type") == "refusal")
        content = "".join(part["text"] for part in content if part.get("type") in ("text", "output_text"))
    if refusal:
        return Reply(str(refusal), usage, Stop.REFUSAL)
    return Reply(content, usage, STOPS.get(choice.get("finish_reason"), Stop.DONE))
